//! Recordings. An input is a row of heads and entries, which get their lengths and checksums here.
//! What opens is played by the game and by a later version, and read as `muster inspect` reads it.

use std::hint::black_box;
use std::io;
use std::time::Duration;

use muster::{Playback, TickNumber};
use muster_proto::__private::fuzzing::{BitReader, BitWriter};
use muster_proto::__private::storage::{Cursor, RecordingSummary};

use crate::game::{self, Chat, Pad, Pair, Way, later};
use crate::sections::{self, counted, take};

const START: &[u8] = b"MUSTRECD\x02\0\0\0";
const MARKER: &[u8] = b"\xb1BLK";
/// A head's fields from `kind` to `ticks`.
const FIELDS: usize = 25;
/// The most ticks that are looked at. A head can claim billions.
const MAX_STEPS: usize = 100;
const WAYS: [Way; 2] = [Way::Replication, Way::Rollback];

// The first byte of a section.
const HEAD: u8 = 0;
const TICK: u8 = 1;
const NOTE: u8 = 2;
const BODY: u8 = 3;
/// Bytes between blocks.
const JUNK: u8 = 4;

fn seal(fields: Option<[u8; FIELDS]>, body: &mut BitWriter, file: &mut Vec<u8>) {
    if let Some(fields) = fields {
        body.bit(false);
        let body = body.as_bytes();
        let seal = [body.len() as u32, crc32fast::hash(body)].map(u32::to_le_bytes);
        let head = [MARKER, &fields, seal.as_flattened()].concat();
        file.extend([&head, &crc32fast::hash(&head).to_le_bytes()[..], body].concat());
    }
    body.clear();
}

fn assemble(input: &[u8]) -> Vec<u8> {
    let (mut file, mut head, mut body) = (START.to_vec(), None, BitWriter::new());
    for mut section in sections::split(input) {
        let [kind] = take(&mut section);
        match kind % 5 {
            HEAD => seal(head.replace(take(&mut section)), &mut body, &mut file),
            TICK => {
                body.bits(0b11, 2);
                body.number(u8::from_le_bytes(take(&mut section)).into());
                counted::write(section, &mut body);
            }
            NOTE => {
                body.bits(0b01, 2);
                counted::write(section, &mut body);
            }
            BODY => body.bytes(section),
            JUNK.. => file.extend(section),
        }
    }
    seal(head, &mut body, &mut file);
    file
}

fn take_apart(file: &[u8]) -> Vec<u8> {
    let (mut rest, mut parts) = (&file[START.len()..], Vec::new());
    while let Some(head) = rest.strip_prefix(MARKER) {
        rest = head;
        let (fields, length, _checksums) = (
            take::<FIELDS>(&mut rest),
            u32::from_le_bytes(take(&mut rest)),
            take::<8>(&mut rest),
        );
        let body = rest.split_off(..length as usize).unwrap();
        let (is_catalog, bits) = (parts.is_empty(), &mut BitReader::new(body));
        parts.push([&[HEAD], &fields[..]].concat());
        parts.extend(is_catalog.then(|| [&[BODY], body].concat()));
        while !is_catalog && bits.bit() {
            let start = match bits.bit() {
                true => vec![TICK, bits.number() as u8],
                false => vec![NOTE],
            };
            parts.push([start, counted::read(bits)].concat());
        }
    }
    sections::join(&parts)
}

fn catch_up(playback: &mut Playback) {
    while let Some(mut tick) = playback.next_tick() {
        game::run(&mut tick);
    }
}

fn watch(mut playback: Playback) {
    for _ in 0..MAX_STEPS {
        playback.advance(game::FRAME / 2);
        catch_up(&mut playback);
        game::look(playback.view());
        black_box(playback.changes().count());
        for player in playback.roster().players() {
            black_box(playback.input::<Pad>(player.id()));
        }
        while playback.next_event().is_some() || playback.next_message::<Chat>().is_some() {}
        if !playback.step() {
            break;
        }
    }
    playback.seek(playback.duration() / 2);
    catch_up(&mut playback);
    game::look(playback.view());
    black_box((playback.position(), playback.problems().count()));
}

pub fn run(input: &[u8]) {
    _ = Playback::from_bytes(&game::protocol(Way::Replication), input);
    let file = assemble(input);
    let open = || Cursor::open(Box::new(io::Cursor::new(file.clone())));
    let Ok(mut cursor) = open() else { return };
    cursor.go_to(None);
    let inputs = cursor.players().filter_map(|(id, _)| cursor.input(id));
    black_box((cursor.entities().count(), inputs.count()));
    black_box(RecordingSummary::of(open().unwrap()).bytes.total());
    let playbacks = WAYS.map(|way| Playback::from_bytes(&game::protocol(way), file.clone()));
    playbacks.into_iter().flatten().for_each(watch);
    if let Ok(mut playback) = Playback::from_bytes(&later::protocol(), file) {
        playback.advance(Duration::from_secs(1));
        while playback.next_message::<later::Chat>().is_some() {}
        playback.seek_tick(TickNumber(3));
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let (folder, mut seeds) = (tempfile::tempdir().unwrap(), Vec::new());
    let spans = [(0, 3), (8, 12), (4, 46)];
    for (way, (before, frames)) in WAYS.into_iter().flat_map(|way| spans.map(|it| (way, it))) {
        let mut pair = Pair::new(&game::protocol(way), game::settings("Ada")).unwrap();
        let paths = ["host", "guest"].map(|name| folder.path().join(name));
        pair.play(before);
        for (game, path) in pair.games.iter_mut().zip(&paths) {
            game.session.record(path).unwrap();
        }
        pair.play(frames);
        for (game, path) in pair.games.iter_mut().zip(&paths) {
            game.session.stop_recording().unwrap();
            let seed = take_apart(&std::fs::read(path).unwrap());
            let playback = Playback::from_bytes(&game::protocol(way), assemble(&seed)).unwrap();
            assert!(playback.is_complete() && playback.problems().count() == 0);
            seeds.push(seed);
        }
    }
    seeds
}
