//! Each limit, met exactly and then passed by one. The ignored tests take seconds and gigabytes:
//!
//! ```text
//! cargo test -p muster-net --test session limits -- --ignored --test-threads 1
//! ```

use muster::transport::{Transport, TransportEvent};
use muster::{
    Error, Protocol, ProtocolError, Refusal, Replicate, Session, Settings, Status, To, WorldError,
};

use crate::game::{self, Blob, Buy, Label, Ship};
use crate::table::{Peer, Table, named, numbered_key, seconds};

fn fills_every_seat(seats: usize, settings: Settings) {
    let mut table = Table::new();
    table.frame = seconds(0.1);
    let host = table.host(settings.player("Ada"));
    let guests: Vec<_> = (1..seats)
        .map(|number| table.knock(host, named(&number.to_string())))
        .collect();
    table.until(60.0, |table| {
        table.forget_events();
        let has_all = |it: &Session| it.roster().len() == seats && it.latest().len() == seats;
        guests.iter().all(|&guest| has_all(&table[guest]))
    });
    assert_eq!(table.turned_away(host, named("Zed")), Refusal::Full.into());
}

#[test]
fn sixteen_players_by_default() {
    fills_every_seat(16, Settings::new());
}

#[test]
#[ignore = "heavy"]
fn at_most_2048_players() {
    fills_every_seat(2048, Settings::new().max_players(2048));
}

#[test]
fn four_players_on_one_machine() {
    let mut table = Table::new();
    let [host] = table.gather(|settings| settings);
    let crowd = |count| (0..count).fold(Settings::new(), |it, _| it.player("Bob"));
    let guest = table.join(host, crowd(4));
    assert_eq!(table[guest].local_players().len(), 4);
    let five = crowd(5).transport(table.network.machine().transport());
    let refusal = Session::join(&table.protocol, table.machine(host).address(), five);
    let text = refusal.unwrap_err().to_string();
    assert!(text.contains("players on one machine"), "{text}");
}

fn fills_the_world(limit: usize, settings: impl Fn(Settings) -> Settings) {
    let mut table = Table::new();
    let [host, guest] = table.gather(settings);
    let mut world = table.as_host(host);
    let spawned: Vec<_> = (2..limit as i32)
        .map(|x| world.spawn(Ship { x }).unwrap())
        .collect();
    let one_more = world.spawn(Ship::default());
    assert_eq!(one_more, Err(WorldError::TooManyEntities(limit)));
    world.despawn(spawned[0]);
    world.spawn(Ship::default()).unwrap();
    let last = *spawned.last().unwrap();
    table.until(600.0, |table| table[guest].latest().contains(last));
    table.run(1.0);
    assert!(table.ships(guest) == table.ships(host));

    let save = table[host].save().unwrap();
    let heir = table.host(named("Ada").max_entities(limit).world(save));
    assert_eq!(table.as_host(heir).view().len(), limit);
}

#[test]
fn entities_65536_by_default() {
    fills_the_world(1 << 16, |settings| settings);
}

#[test]
#[ignore = "heavy"]
fn at_most_1048576_entities() {
    fills_the_world(1 << 20, |settings| settings.max_entities(1 << 20));
}

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Part<const ROW: u8, const COLUMN: u8>(bool);

/// Calls a macro for each of 16 numbers.
macro_rules! sixteen {
    ($each:ident $(, $first:literal)?) => {
        sixteen!(@ $each [$($first)?] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@ $each:ident $first:tt $($number:literal)*) => {{ $($each!($first $number);)* }};
}

#[test]
fn component_types_256() {
    let mut protocol = Protocol::new("parts");
    macro_rules! register {
        ([$row:literal] $column:literal) => {
            protocol = protocol.component::<Part<$row, $column>>()
        };
        ([] $row:literal) => {
            sixteen!(register, $row)
        };
    }
    sixteen!(register);
    let network = muster_sim::Network::new(1);
    let (desk, lap) = (network.machine(), network.machine());
    let mut host = Session::host(&protocol, desk.settings()).unwrap();
    let mut guest = Session::join(&protocol, desk.address(), lap.settings()).unwrap();
    // The first and last by name.
    let parts = (Part::<0, 0>(true), Part::<9, 9>(true));
    let id = host.as_host().unwrap().spawn(parts.clone()).unwrap();
    for _ in 0..30 {
        network.advance(seconds(0.02));
        for session in [&mut host, &mut guest] {
            session.update();
            while session.next_tick().is_some() {}
        }
    }
    assert_eq!(guest.latest().get(id), Some(parts));
    let refusal = Session::host(&protocol.component::<Ship>(), desk.settings()).unwrap_err();
    assert_eq!(refusal, ProtocolError::TooManyComponents(257).into());
}

/// Gives an entity the parts of row 0 that are set in `bits`.
fn dress(world: &mut muster::Host<'_>, id: muster::EntityId, bits: u32) -> Result<(), WorldError> {
    macro_rules! choose {
        ([] $column:literal) => {
            match bits >> $column & 1 {
                0 => world.remove::<Part<0, $column>>(id)?,
                _ => world.set(id, Part::<0, $column>(true))?,
            }
        };
    }
    sixteen!(choose);
    Ok(())
}

fn table_with_parts() -> Table {
    let mut table = Table::new();
    macro_rules! register {
        ([] $column:literal) => {
            table.protocol = table.protocol.component::<Part<0, $column>>()
        };
    }
    sixteen!(register);
    table
}

#[test]
fn sets_of_components_that_are_no_longer_used_do_not_count() {
    let mut table = table_with_parts();
    let [host, guest] = table.gather(|settings| settings.migration(true));
    let ids = [(); 32].map(|()| table.as_host(host).spawn(()).unwrap());
    // Each of the 65,536 sets once, each a single change from the one before.
    let mut sets = (0..1 << 16).map(|count| count ^ count >> 1);
    for round in 0..64 {
        for &id in &ids {
            for bits in sets.by_ref().take(32) {
                dress(&mut table.as_host(host), id, bits).unwrap();
            }
        }
        table.run(if round == 63 { 1.0 } else { 0.03 });
    }
    let worn = |peer| ids.map(|id| table[peer].latest().has::<Part<0, 6>>(id));
    assert!(worn(host).contains(&true) && worn(guest) == worn(host));
}

#[test]
fn sets_of_components_8192_at_once() {
    let mut table = table_with_parts();
    let [host] = table.gather(|settings| settings);
    let mut world = table.as_host(host);
    let refused = (0..1 << 16).find_map(|bits| {
        let id = world.spawn(()).unwrap();
        Some(bits).zip(dress(&mut world, id, bits).err())
    });
    // The ship has one, and the one-per-world values another.
    assert_eq!(
        refused,
        Some((8190, WorldError::TooManyComponentSets(8192)))
    );
}

#[test]
fn a_component_of_16_mib() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings);
    let label = |bytes: usize| Label("x".repeat(bytes));
    let id = table.as_host(host).spawn(label(16 << 20)).unwrap();
    // The limit has 4 KiB more, for the lengths of what is packed.
    let refusal = table.as_host(host).set(id, label((16 << 20) + 4096));
    let is_named = matches!(refusal, Err(WorldError::ComponentTooLarge(_, 16_781_313..)));
    assert!(is_named, "{refusal:?}");
    table.until(10.0, |table| table[guest].latest().contains(id));
    assert!(table[guest].latest().get(id) == Some(label(16 << 20)));
}

#[test]
fn a_component_of_16384_numbers() {
    #[derive(Replicate, Clone, PartialEq)]
    struct Four<T>(T, T, T, T);
    // A longer array would be packed as a collection is.
    type Grid = Four<Four<Four<Four<[u8; 64]>>>>;
    #[derive(Replicate, Clone)]
    struct Larger(Grid, bool);
    fn four<T: Clone>(each: T) -> Four<T> {
        Four(each.clone(), each.clone(), each.clone(), each)
    }

    let mut table = Table::new();
    table.protocol = game::protocol().component::<Grid>();
    let [host, guest] = table.gather(|settings| settings);
    let grid = four(four(four(four([7_u8; 64]))));
    let id = table.as_host(host).spawn(grid.clone()).unwrap();
    table.until(10.0, |table| table[guest].latest().contains(id));
    assert!(table[guest].latest().get(id) == Some(grid));
    let protocol = game::protocol().component::<Larger>();
    let refusal = Session::host(&protocol, table.network.machine().settings());
    let text = refusal.unwrap_err().to_string();
    assert!(text.contains("Larger") && text.contains("64 KiB"), "{text}");
}

/// A message that is encoded in this many bytes, its length included.
fn blob(size: usize) -> Blob {
    let length_bytes = |len: usize| (2 * (len + 1).ilog2() as usize + 1).div_ceil(8);
    let len = (0..=size)
        .rev()
        .find(|&len| len + length_bytes(len) == size);
    Blob(vec![7; len.unwrap()])
}

fn carries_a_message_of(limit: usize, settings: impl Fn(Settings) -> Settings) {
    let mut table = Table::new();
    let [host, guest] = table.gather(settings);
    let (largest, too_large) = (blob(limit), blob(limit + 1));
    for (from, to) in [(host, guest), (guest, host)] {
        let address = To::Player(table.player(to));
        let refusal = table[from].send(address, &too_large).unwrap_err();
        let is_named = matches!(refusal, Error::MessageTooLarge { size, .. } if size == limit + 1);
        assert!(is_named, "{refusal}");
        table[from].send(address, &largest).unwrap();
        let mut read = Vec::new();
        table.until(600.0, |table| {
            read = table.read::<Blob>(to);
            !read.is_empty()
        });
        assert!(read.len() == 1 && read[0] == largest);
    }
}

#[test]
fn a_message_of_1_mib_by_default() {
    carries_a_message_of(1 << 20, |settings| settings);
}

#[test]
#[ignore = "heavy"]
fn at_most_a_message_of_64_mib() {
    carries_a_message_of(64 << 20, |settings| settings.max_message(64 << 20));
}

#[test]
fn a_queue_of_8_mib_each_way() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings);
    // Eight leave under 2,000 bytes, since each has an envelope and counts for 64 bytes more.
    let (large, small) = (blob((1 << 20) - 250), blob(2000));
    for (from, to) in [(host, guest), (guest, host)] {
        let address = To::Player(table.player(to));
        (0..8).for_each(|_| table[from].send(address, &large).unwrap());
        let refusal = table[from].send(address, &small).unwrap_err();
        assert!(matches!(refusal, Error::QueueFull { limit, .. } if limit == 8 << 20));
        let mut read = 0;
        table.until(600.0, |table| {
            read += table.read::<Blob>(to).len();
            read == 8
        });
        table[from].send(address, &Blob(Vec::new())).unwrap();
        table.until(600.0, |table| table.read::<Blob>(to) == [Blob(Vec::new())]);
    }
}

#[test]
fn a_name_of_32_characters_in_any_script() {
    let mut table = Table::new();
    let longest = "名🚀éЖ".repeat(8);
    let host = table.host(named(&longest));
    let guest = table.join(host, named(&format!("\u{1b}a{longest}")));
    let cut: String = format!("a{longest}").chars().take(32).collect();
    assert_eq!(table.names(guest), [&longest, &cut]);
}

#[test]
fn properties_32_with_names_of_32_bytes_and_strings_of_128() {
    let mut table = Table::new();
    let (name, text) = (|index| format!("{index:032}"), "é".repeat(64));
    let full = (0..32).fold(named("Ada"), |it, index| it.property(name(index), &text));
    let host = table.host(full);
    let guest = table.join(host, named("Bob"));
    for (name, text, limit) in [
        (name(32), text.clone(), "32"),
        (name(0) + "x", text.clone(), "32 bytes"),
        (name(0), text.clone() + "x", "128 bytes"),
    ] {
        let refusal = table.as_host(host).set_property(&name, text).unwrap_err();
        let is_named = matches!(refusal, Error::Property(_)) && refusal.to_string().contains(limit);
        assert!(is_named, "{refusal}");
    }
    table.run(0.5);
    let properties = table[guest].roster().properties();
    assert!((0..32).all(|index| properties.text(&name(index)) == Some(&text)));
}

#[test]
fn requests_1024_awaiting_a_reply() {
    let mut table = Table::new();
    let [_, guest] = table.gather(|settings| settings);
    (0..1024).for_each(|number| _ = table[guest].request(&Buy(number)).unwrap());
    let text = table[guest].request(&Buy(0)).unwrap_err().to_string();
    assert!(text.contains("1,024"), "{text}");
}

/// Opens `count` connections to `host` from one machine and says `words` on each. Gives how many
/// were then answered, and how many closed.
fn crowd(table: &mut Table, host: Peer, count: usize, words: Option<&[u8]>) -> (usize, usize) {
    let mut transport = table.network.machine().transport();
    let address = table.machine(host).address();
    (0..count).for_each(|_| _ = transport.connect(&address, None).unwrap());
    let (mut answered, mut closed) = (0, 0);
    for _ in 0..30 {
        let mut opened = Vec::new();
        transport.receive(&mut |event| match event {
            TransportEvent::Connected { connection, .. } => opened.push(connection),
            TransportEvent::Datagram { .. } => answered += 1,
            TransportEvent::Closed { .. } => closed += 1,
            _ => {}
        });
        for (connection, words) in opened.into_iter().filter_map(|it| Some(it).zip(words)) {
            transport.send(connection, words);
        }
        table.step();
    }
    (answered, closed)
}

#[test]
fn handshakes_4096_in_progress() {
    for (count, turned_away) in [(4096, 0), (4097, 1)] {
        let mut table = Table::new();
        let host = table.host(named("Ada"));
        let outcome = crowd(&mut table, host, count, None);
        assert_eq!(outcome, (turned_away, turned_away));
    }
}

#[test]
fn joins_256_a_second_from_one_address() {
    for (count, told_to_wait) in [(256, 0), (257, 1)] {
        let mut table = Table::new();
        let host = table.host(named("Ada"));
        table.network.start_capture();
        let guest = table.join(host, named("Bob"));
        let hello = table.network.stop_capture().remove(0).bytes;
        // Its proof is for another connection, so each one that is looked at is closed.
        let outcome = crowd(&mut table, host, count, Some(&hello));
        assert_eq!(outcome, (told_to_wait, 256));
        assert_eq!(table[guest].status(), Status::Live);
    }
}

#[test]
fn reservations_2048() {
    let mut table = Table::new();
    let [host] = table.gather(|settings| settings);
    let mut rules = table.as_host(host);
    (0..2048).for_each(|number| rules.reserve(numbered_key(number)).unwrap());
    let text = rules.reserve(numbered_key(2048)).unwrap_err().to_string();
    assert!(text.contains("2,048"), "{text}");
    assert_eq!(rules.reserve(numbered_key(0)), Ok(()));
    rules.unreserve(numbered_key(0));
    assert_eq!(rules.reserve(numbered_key(2048)), Ok(()));
}
