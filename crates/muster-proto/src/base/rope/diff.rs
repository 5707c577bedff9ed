//! Finds where two strings of bits differ, in about linear time.
//!
//! Items are packed at any bit, so an insertion shifts all that follows by any number of bits. Most
//! edits are found by trimming what both ends have in common. What is left is compared in place, and
//! if that costs much, it is also split at *anchors*: long runs that both have, wherever they lie.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::bits::{BitReader, MAX_BITS, low_mask};

/// About what a splice costs besides its bits. Differences that are closer than this are joined.
pub(super) const SPLICE_BITS: usize = 24;
/// A result that costs no more than this is not worth improving.
const CHEAP: usize = 8 * SPLICE_BITS;
const WORD: usize = MAX_BITS as usize;
/// Bytes that are compared at once, where both strings are aligned alike.
const STRIDE_BYTES: usize = 64;
const MIN_ANCHOR_BITS: usize = 2 * WORD;
/// How many times the parts between anchors are searched for shorter ones.
const DEPTH: u32 = 3;

/// A range of the old string, and the range of the new one that takes its place.
#[derive(Clone, Debug)]
pub(super) struct Splice {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub(super) type Splices = SmallVec<[Splice; 4]>;

/// A range of the bits of `bytes`.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    pub bytes: &'a [u8],
    start: usize,
    end: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8], end: usize) -> Self {
        Self {
            bytes,
            start: 0,
            end,
        }
    }

    fn len(self) -> usize {
        self.end - self.start
    }

    fn starting(self, start: usize) -> Self {
        Self { start, ..self }
    }

    fn ending(self, end: usize) -> Self {
        Self { end, ..self }
    }

    /// `count` bits from `position` on, at most a [`WORD`].
    #[inline]
    fn word(self, position: usize, count: usize) -> u64 {
        let mut bits = BitReader::new(self.bytes);
        bits.skip(position);
        bits.peek() & low_mask(count as u32)
    }
}

fn splice(old: Bits<'_>, new: Bits<'_>) -> Splice {
    Splice {
        old: old.start..old.end,
        new: new.start..new.end,
    }
}

fn cost(splices: &[Splice]) -> usize {
    splices.iter().map(|it| SPLICE_BITS + it.new.len()).sum()
}

/// Whether the [`STRIDE_BYTES`] from each position on are known to be the same.
#[inline]
fn is_same_stride(old: Bits<'_>, new: Bits<'_>, [a, b]: [usize; 2]) -> bool {
    let [old, new] =
        [&old.bytes[a / 8..], &new.bytes[b / 8..]].map(<[u8]>::first_chunk::<{ STRIDE_BYTES + 1 }>);
    a % 8 == b % 8 && old.is_some() && old == new
}

fn common_prefix(old: Bits<'_>, new: Bits<'_>) -> usize {
    let (most, mut same) = (old.len().min(new.len()), 0);
    while same < most {
        let [a, b] = [old.start + same, new.start + same];
        if is_same_stride(old, new, [a, b]) {
            same += 8 * STRIDE_BYTES;
            continue;
        }
        match old.word(a, WORD) ^ new.word(b, WORD) {
            0 => same += WORD,
            differs => return most.min(same + differs.trailing_zeros() as usize),
        }
    }
    most
}

fn common_suffix(old: Bits<'_>, new: Bits<'_>) -> usize {
    let (most, mut same) = (old.len().min(new.len()), 0);
    let behind = |bits: usize| [old.end - bits, new.end - bits];
    while same < most {
        let further = same + 8 * STRIDE_BYTES;
        if further <= most && is_same_stride(old, new, behind(further)) {
            same = further;
            continue;
        }
        let count = WORD.min(most - same);
        let [a, b] = behind(same + count);
        match old.word(a, count) ^ new.word(b, count) {
            0 => same += count,
            differs => return same + count - 1 - differs.ilog2() as usize,
        }
    }
    most
}

/// Appends the splices that turn `old` into `new`.
pub(super) fn compare(old: Bits<'_>, new: Bits<'_>, out: &mut Splices) {
    compare_within(DEPTH, old, new, out);
}

fn compare_within(depth: u32, old: Bits<'_>, new: Bits<'_>, out: &mut Splices) {
    let same = common_prefix(old, new);
    let (old, new) = (
        old.starting(old.start + same),
        new.starting(new.start + same),
    );
    let same = common_suffix(old, new);
    let (old, new) = (old.ending(old.end - same), new.ending(new.end - same));
    if old.len() == 0 && new.len() == 0 {
        return;
    }
    let mut best = Splices::from_iter([splice(old, new)]);
    let offer = |best: &mut Splices, other: Splices| {
        if cost(&other) < cost(best) {
            *best = other;
        }
    };
    // The bits that stayed may keep their distance from the start or from the end. A list's length
    // comes before its items, and takes two more bits each time that it doubles.
    let growth = new.len() as isize - old.len() as isize;
    for shift in [0, growth, 2, -2]
        .into_iter()
        .take(if growth == 0 { 1 } else { 4 })
    {
        if cost(&best) > 2 * SPLICE_BITS && shift.unsigned_abs() < old.len().max(new.len()) {
            let limit = cost(&best);
            if let Some(splices) = compare_in_place(old, new, shift, limit) {
                offer(&mut best, splices);
            }
        }
    }
    if cost(&best) > CHEAP && depth > 0 {
        offer(&mut best, compare_around_anchors(depth - 1, old, new));
    }
    out.extend(best);
}

/// Compares each bit with the one that is `shift` further on in `new`. It gives up once that costs
/// more than `limit`.
fn compare_in_place(old: Bits<'_>, new: Bits<'_>, shift: isize, limit: usize) -> Option<Splices> {
    let (mut out, mut spent) = (Splices::new(), 0);
    let mut add = |next: Splice| {
        match out.last_mut() {
            _ if next.old.is_empty() && next.new.is_empty() => {}
            Some(last) if next.new.start - last.new.end < SPLICE_BITS => {
                spent += next.new.end - last.new.end;
                (last.old.end, last.new.end) = (next.old.end, next.new.end);
            }
            _ => {
                spent += SPLICE_BITS + next.new.len();
                out.push(next);
            }
        }
        (spent <= limit).then_some(())
    };
    let mut a = old.end.min(old.start + (-shift).max(0) as usize);
    let mut b = new.end.min(new.start + shift.max(0) as usize);
    add(splice(old.ending(a), new.ending(b)))?;
    loop {
        let same = common_prefix(old.starting(a), new.starting(b));
        (a, b) = (a + same, b + same);
        let count = (old.end - a).min(new.end - b).min(SPLICE_BITS);
        let Some(last) = (old.word(a, count) ^ new.word(b, count)).checked_ilog2() else {
            add(splice(old.starting(a), new.starting(b)))?;
            return Some(out);
        };
        let len = last as usize + 1;
        add(Splice {
            old: a..a + len,
            new: b..b + len,
        })?;
        (a, b) = (a + len, b + len);
    }
}

/// A run of `len` bits that both strings have.
#[derive(Clone, Copy)]
struct Anchor {
    old: usize,
    new: usize,
    len: usize,
}

/// Samples the two at steps that differ by one. So whatever the shift of a run, two samples meet in
/// it if it is as long as the square of the step.
fn find_anchors(old: Bits<'_>, new: Bits<'_>) -> Vec<Anchor> {
    let step = (old.len().max(new.len()).isqrt() / 32).max(8);
    // A word that comes twice says nothing of where it belongs.
    let mut places = FxHashMap::<u64, Option<usize>>::default();
    for at in (old.start..old.end.saturating_sub(WORD)).step_by(step) {
        (places.entry(old.word(at, WORD)))
            .and_modify(|it| *it = None)
            .or_insert(Some(at));
    }
    let (mut anchors, mut covered) = (Vec::new(), new.start);
    for b in (new.start..new.end.saturating_sub(WORD)).step_by(step + 1) {
        if b >= covered
            && let Some(&Some(a)) = places.get(&new.word(b, WORD))
        {
            let before = common_suffix(old.ending(a), new.starting(covered).ending(b));
            let len = before + common_prefix(old.starting(a), new.starting(b));
            if len >= MIN_ANCHOR_BITS {
                anchors.push(Anchor {
                    old: a - before,
                    new: b - before,
                    len,
                });
                covered = b - before + len;
            }
        }
    }
    anchors
}

fn compare_around_anchors(depth: u32, old: Bits<'_>, new: Bits<'_>) -> Splices {
    let mut anchors = find_anchors(old, new);
    anchors.sort_unstable_by_key(|it| std::cmp::Reverse(it.len));
    // An item that has moved makes an anchor that is out of order. The longer ones stay.
    let mut chain = BTreeMap::<usize, Anchor>::new();
    for anchor in anchors {
        let earlier = chain.range(..anchor.new).next_back();
        let start = earlier.map_or(0, |(_, it)| it.old + it.len).max(anchor.old);
        let later = chain.range(anchor.new..).next();
        let end = later
            .map_or(usize::MAX, |(_, it)| it.old)
            .min(anchor.old + anchor.len);
        if start + WORD <= end {
            let (old, new, len) = (start, anchor.new + start - anchor.old, end - start);
            chain.insert(new, Anchor { old, new, len });
        }
    }
    if chain.is_empty() {
        return Splices::from_iter([splice(old, new)]);
    }
    let (mut out, mut a, mut b) = (Splices::new(), old, new);
    for anchor in chain.into_values() {
        compare_within(depth, a.ending(anchor.old), b.ending(anchor.new), &mut out);
        (a, b) = (
            a.starting(anchor.old + anchor.len),
            b.starting(anchor.new + anchor.len),
        );
    }
    compare_within(depth, a, b, &mut out);
    out
}
