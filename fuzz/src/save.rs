//! Saves. An input is a catalog, a session, its continuity and rows, which get their lengths and checksum here.
//! What opens is hosted, played with a guest, and saved again.

use muster::{Save, Session};
use muster_proto::__private::fuzzing::{BitReader, BitWriter};
use muster_sim::Network;

use crate::game::{self, Pair, Way};
use crate::sections::{self, counted};

const HEAD: &[u8] = b"MUSTSAVE\x04\0\0\0";

fn assemble(input: &[u8]) -> Vec<u8> {
    let mut parts: Vec<_> = sections::split(input).collect();
    let (rows, mut body) = (parts.pop().unwrap_or_default(), BitWriter::new());
    parts.iter().for_each(|it| counted::write(it, &mut body));
    body.bytes(rows);
    seal(&miniz_oxide::deflate::compress_to_vec(body.as_bytes(), 0))
}

fn seal(deflated: &[u8]) -> Vec<u8> {
    let crc = crc32fast::hash(&[&HEAD[8..], deflated].concat()).to_le_bytes();
    [HEAD, &crc, deflated].concat()
}

pub fn run(input: &[u8]) {
    _ = (Save::from_bytes(input), Save::from_bytes(&seal(input)));
    let Ok(save) = Save::from_bytes(&assemble(input)) else {
        return;
    };
    std::hint::black_box((save.tick(), save.properties()));
    let converted = save.clone().without_component("Cargo").without_players();
    let converted = converted.without_field("Gauge.age");
    let settings = game::settings("Ada").transport(Network::new(1).machine().transport());
    drop(Session::host(
        &game::later::protocol(),
        settings.world(converted),
    ));
    if let Some(mut pair) = Pair::new(
        &game::protocol(Way::Replication),
        game::settings("Ada").world(save),
    ) {
        pair.play(7);
        if let Ok(again) = pair.games[0].session.save() {
            Save::from_bytes(again.as_bytes()).expect("a save that was just made opens");
        }
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut pair = Pair::new(&game::protocol(Way::Replication), game::settings("Ada")).unwrap();
    let seed = |_| {
        pair.play(5);
        let save = pair.games[0].session.save().unwrap();
        let body =
            miniz_oxide::inflate::decompress_to_vec(&save.as_bytes()[HEAD.len() + 4..]).unwrap();
        let bits = &mut BitReader::new(&body);
        let parts = [(); 3].map(|()| counted::read(bits));
        let seed = sections::join(&[&parts[..], &[sections::rest_of(bits)]].concat());
        let settings = game::settings("Ada").world(Save::from_bytes(&assemble(&seed)).unwrap());
        assert!(Pair::new(&game::protocol(Way::Replication), settings).is_some());
        seed
    };
    (0..8).map(seed).collect()
}
