//! Rules that do not give the same world everywhere, and protocols that cannot roll back.

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::BTreeMap;

use muster::{Audience, Event, Host, Interest, Protocol, Replicate, Rollback, Sharing, TickNumber};

use super::{Fighter, Pad, bout, protocol, rules};

thread_local! {
    /// State that a game has wrongly kept outside the world.
    static RUNS: Cell<i32> = const { Cell::new(0) };
    static FAULTY_TICK: Cell<TickNumber> = const { Cell::new(TickNumber(0)) };
    /// Two heights at which the checksum has the same top 16 bits, which are those that travel.
    static TWINS: Cell<[i32; 2]> = const { Cell::new([0; 2]) };
}

/// In one tick, each run of these moves the first fighter further than the run before.
fn faulty_rules(mut host: Host<'_>) {
    let first = host
        .iter::<Fighter>()
        .next()
        .filter(|_| host.tick() == FAULTY_TICK.get());
    if let Some((id, _)) = first {
        RUNS.set(RUNS.get() + 1);
        host.modify(id, |it: &mut Fighter| it.position[1] = RUNS.get())
            .unwrap();
    }
    rules(host);
}

#[test]
fn a_desync_names_its_cause_on_both_sides_and_is_healed() {
    let (mut table, peers) = bout(Rollback::new().max_depth(0), &[40]);
    let tick = table[peers[0]].latest().tick() + 30;
    FAULTY_TICK.set(tick);
    table.rules = faulty_rules;
    table.forget_events();
    table.run(2.0);
    let (fighter, _) = table[peers[0]].latest().iter::<Fighter>().next().unwrap();
    let player = table.player(peers[1]);
    for &peer in &peers {
        let [Event::Desync(desync)] = &table.events(peer)[..] else {
            panic!("one desync, and no more")
        };
        assert_eq!(
            desync.to_string(),
            format!(
                "player {player} is out of sync from tick {tick}: `Fighter.position[1]` of entity {fighter} is 2, not 1"
            )
        );
    }
    table.spar(&peers, 1.0);
    assert_eq!(table.fighter(peers[1], peers[0]).position[1], 1);
}

/// Changes the height of the first fighter, and nothing else.
fn lift(mut host: Host<'_>, height: impl FnOnce(TickNumber, i32) -> i32) {
    let (id, mut fighter) = host.iter::<Fighter>().next().unwrap();
    fighter.position[1] = height(host.tick(), fighter.position[1]);
    host.set(id, fighter).unwrap();
}

#[test]
fn a_desync_is_traced_to_its_first_tick_though_the_checksums_matched_there() {
    let (mut table, peers) = bout(Rollback::new().max_depth(0), &[40]);
    table.rules = |host| lift(host, |tick, _| tick.0 as i32);
    table.run(1.0);
    let mut heights = BTreeMap::new();
    table.until(60.0, |table| {
        let height = table[peers[0]].latest().tick().0 as i32;
        let short = table.rollback(peers[0]).checksum >> 48;
        let first = *heights.entry(short).or_insert(height);
        TWINS.set([first, height]);
        first != height
    });
    let faulty = table[peers[0]].latest().tick() + 30;
    FAULTY_TICK.set(faulty);
    table.rules = |host| {
        lift(host, |tick, height| match tick.cmp(&FAULTY_TICK.get()) {
            Ordering::Less => tick.0 as i32,
            Ordering::Equal => TWINS.get()[RUNS.replace(1) as usize],
            Ordering::Greater => height * 2 % 1_000_003,
        })
    };
    table.forget_events();
    table.run(2.0);
    for &peer in &peers {
        let [Event::Desync(desync)] = &table.events(peer)[..] else {
            panic!("one desync, and no more")
        };
        let cause = desync.cause.clone().unwrap();
        assert_eq!(
            (desync.tick, [cause.expected, cause.found]),
            (faulty, TWINS.get().map(|it| it.to_string()))
        );
    }
}

#[test]
#[should_panic(expected = "the rules are not deterministic: when tick")]
fn the_test_mode_catches_state_outside_the_world_on_one_machine() {
    let (mut table, peers) = bout(Rollback::new().check_determinism(), &[]);
    FAULTY_TICK.set(table[peers[0]].latest().tick() + 30);
    table.rules = faulty_rules;
    table.run(1.0);
}

#[test]
fn the_test_mode_lets_sound_rules_pass() {
    let (mut table, peers) = bout(Rollback::new().check_determinism(), &[40]);
    table.spar(&peers, 1.0);
    let stats = table.rollback(peers[0]);
    assert!(stats.replayed_ticks >= 300, "{stats:?}");
}

#[test]
#[should_panic(expected = "do it between ticks")]
fn the_rules_cannot_read_what_only_the_host_knows() {
    let (mut table, _) = bout(Rollback::new(), &[]);
    table.rules = |host| drop(host.bans());
    table.run(1.0);
}

#[test]
fn an_entity_cannot_be_hidden() {
    let (mut table, peers) = bout(Rollback::new(), &[10]);
    let guest = table.player(peers[1]);
    let mut host = table.as_host(peers[0]);
    let id = host.spawn(Fighter::default()).unwrap();
    let refusal = Err(muster::WorldError::CannotHide(id));
    assert_eq!(host.set_hidden(id, guest, true), refusal);
    assert_eq!(
        host.set_visibility(id, muster::Visibility::Only(Audience::Owner)),
        refusal
    );
}

#[test]
fn a_protocol_that_cannot_roll_back_is_refused_with_the_reason() {
    #[derive(Replicate)]
    struct Hand([f32; 3]);

    let (rollback, base) = (Rollback::new(), || protocol(Rollback::new()));
    let hidden = Sharing::new().audience(Audience::Owner);
    let interest = Interest::by::<Hand>(|it| it.0).radius(10.0, 20.0);
    let cases = [
        (
            base().component_with::<Hand>(hidden),
            ["Hand", "every machine holds the whole world"],
        ),
        (
            base().component::<Hand>().interest(interest),
            ["interest", "every machine holds the whole world"],
        ),
        (
            base().version(2).accepts(1..),
            ["accepts", "the same rules"],
        ),
        (
            Protocol::new("bout").rollback(rollback),
            ["rollback", "`Protocol::input`"],
        ),
        (protocol(rollback.input_delay(121)), ["input_delay", "120"]),
        (protocol(rollback.max_depth(121)), ["max_depth", "120"]),
    ];
    for (protocol, words) in cases {
        let error = protocol.hash().unwrap_err().to_string();
        assert!(words.iter().all(|it| error.contains(it)), "{error}");
    }
    assert!(
        protocol(rollback.input_delay(120).max_depth(120))
            .hash()
            .is_ok()
    );
    let plain = Protocol::new("bout").input::<Pad>();
    assert_ne!(
        plain.clone().rollback(rollback).hash().unwrap(),
        plain.hash().unwrap()
    );
}
