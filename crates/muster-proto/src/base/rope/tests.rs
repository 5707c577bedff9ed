//! Random edits of ropes, against a plain list of bits.

use fastrand::Rng;

use super::*;

fn written(bits: &[bool]) -> BitWriter {
    let mut out = BitWriter::new();
    bits.iter().for_each(|&bit| out.bit(bit));
    out
}

/// Noise, or long runs of one byte.
fn draw(rng: &mut Rng, len: usize, is_noise: bool) -> Vec<bool> {
    let mut byte = rng.u8(..);
    let bit = |at: usize| {
        if at.is_multiple_of(8) && (is_noise || rng.u8(..50) == 0) {
            byte = rng.u8(..);
        }
        byte >> (at % 8) & 1 == 1
    };
    (0..len).map(bit).collect()
}

fn sent(patch: &Patch) -> Patch {
    let mut out = BitWriter::new();
    patch.write(&mut out);
    Patch::read(&mut BitReader::new(out.as_bytes())).unwrap()
}

#[test]
fn any_edits_come_back_from_their_patch_and_shifts_in_noise_cost_little() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (len, is_noise) = ([0, 9, 700, 40_000, 300_000][rng.usize(..5)], rng.bool());
        let mut model = draw(rng, len, is_noise);
        let (mut ours, mut theirs) = (Rope::from(&written(&model)), Rope::from(&written(&model)));
        for _ in 0..4 {
            let mut needed = 0;
            for _ in 0..rng.usize(1..6) {
                let (at, most) = (
                    rng.usize(..=model.len()),
                    [1, 9, 90, 70_000][rng.usize(..4)],
                );
                let end = rng.usize(at..=model.len().min(at + most));
                let count = if rng.bool() {
                    end - at
                } else {
                    rng.usize(..=most)
                };
                model.splice(at..end, draw(rng, count, is_noise));
                needed += count + 400;
            }
            let bits = written(&model);
            let Some(next) = ours.changed_to(&bits) else {
                assert_eq!(ours.bytes(), bits.as_bytes());
                continue;
            };
            let patch = Patch::between(&ours, &next);
            assert!(!is_noise || patch.written_len() <= needed, "seed {seed}");
            assert!(ours != next);
            (ours, theirs) = (next, sent(&patch).apply(&theirs).unwrap());
            assert_eq!(
                (theirs.len(), &*theirs.bytes()),
                (bits.len(), bits.as_bytes())
            );
            assert!(ours == theirs);
            let mut out = BitWriter::new();
            ours.write(&mut out);
            assert_eq!(ours.written_len(usize::MAX), Some(out.len()));
            assert!(Rope::read(&mut BitReader::new(out.as_bytes())).unwrap() == ours);
            let (at, mut reader) = (rng.usize(..=model.len()), BitReader::new(bits.as_bytes()));
            reader.skip(at);
            assert_eq!(theirs.peek(at), reader.bits(MAX_BITS));
        }
    }
}

#[test]
fn an_edit_shares_all_pages_but_its_own() {
    let mut model = draw(&mut Rng::with_seed(1), 20 * MAX_PAGE_BITS, true);
    let old = Rope::from(&written(&model));
    model.insert(5 * MAX_PAGE_BITS + 3, true);
    let new = old.changed_to(&written(&model)).unwrap();
    let is_shared = |it: &&Placed| {
        new.pages()
            .iter()
            .any(|new| Arc::ptr_eq(&it.page, &new.page))
    };
    assert_eq!(old.pages().iter().filter(is_shared).count(), 19);
}

#[test]
fn a_page_may_not_inflate_past_its_stated_length_nor_a_patch_reach_past_the_end() {
    let mut out = BitWriter::new();
    out.number(MAX_PAGE_BITS as u64);
    out.bit(true);
    out.prefixed_bytes(&miniz_oxide::deflate::compress_to_vec(&[0; 1 << 20], 1));
    assert!(Rope::read(&mut BitReader::new(out.as_bytes())).is_err());
    let patch = Patch::new(&out, [[8..17, 0..0]]);
    assert!(patch.apply(&Rope::new(&[1, 2], 16)).is_none());
}
