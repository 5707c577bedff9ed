//! A recorded match plays back as it happened.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use muster::{Event, Host, Playback, PlayerId, Protocol, Replicate, TickNumber, To};
use muster_sim::Conditions;

use crate::game::*;

pub const BO: PlayerId = PlayerId::new(2);

/// A file in memory.
#[derive(Clone, Default)]
pub struct Shared(pub Arc<Mutex<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Moves, spawns, despawns, attaches and reshapes entities, by the tick's number alone.
pub fn churn(host: &mut Host<'_>) {
    let tick = host.tick().0;
    let bodies = host.simulated::<Body>();
    for (id, old) in bodies
        .iter()
        .filter(|(id, _)| (id.to_bits() + tick / 20).is_multiple_of(2))
    {
        host.set(*id, body(old.position[0] + 0.25)).unwrap();
    }
    let chosen = bodies.get(tick as usize % 7).map(|it| it.0);
    match (tick % 11, chosen) {
        (0, Some(id)) => drop(host.despawn(id)),
        (3, Some(id)) => drop(host.spawn_under(id, cargo(Order::Guard(id))).unwrap()),
        (5, Some(id)) => host.set(id, cargo(Order::Say(tick.to_string()))).unwrap(),
        (7, Some(id)) => host.remove::<Cargo>(id).unwrap(),
        (8, _) => host.set_value(Score(vec![(BO, tick as u32)])).unwrap(),
        (_, None) => {
            let id = host.spawn((body(0.0), Secret(tick as u32))).unwrap();
            host.set_key(id, tick).unwrap();
            let newest = host.players().pop();
            host.set_owner(id, newest).unwrap();
        }
        _ => {}
    }
}

/// The world and Bo's input at the end of each tick.
pub type Truth = BTreeMap<TickNumber, (Vec<String>, Stick)>;

/// Eight seconds on a lossy network. Bo joins after one, chats, and leaves after six.
pub fn recorded_match() -> (Vec<u8>, Truth) {
    let mut party = Party::host(&protocol(), player("Ada").password("open sesame")).unwrap();
    party
        .network
        .set_conditions(Conditions::new().delay(FRAME).loss(0.1));
    party.play(1, |mut host| churn(&mut host));
    let (file, mut truth) = (Shared::default(), Truth::new());
    party.sessions[0].record_to(file.clone()).unwrap();
    for second in 0..8 {
        match second {
            1 => party.join(player("Bo").password("open sesame")),
            3 => party.sessions[1]
                .send(To::Everyone, &Chat("hello".into()))
                .unwrap(),
            4 => party.sessions[1].set_input(Stick(-9)),
            5 => party
                .as_host()
                .send(To::Player(BO), &Chat("bye".into()))
                .unwrap(),
            6 => party.sessions[1].leave(),
            _ => {}
        }
        party.play(1, |mut host| {
            churn(&mut host);
            truth.insert(host.tick(), (contents(host.view()), host.input(BO)));
        });
    }
    party.sessions[0].stop_recording().unwrap();
    let bytes = file.0.lock().unwrap().clone();
    (bytes, truth)
}

fn open(bytes: &[u8]) -> Playback {
    Playback::from_bytes(&protocol(), bytes).unwrap()
}

/// Steps to the end, and checks each tick that is shown. Gives how many there were.
pub fn check_every_tick(playback: &mut Playback, truth: &Truth) -> usize {
    let check = |playback: &Playback| {
        let (world, input) = &truth[&playback.latest().tick()];
        assert_eq!(contents(playback.latest()), *world);
        assert_eq!(contents(playback.view()), *world);
        assert_eq!(playback.input(BO).as_ref().unwrap_or(&Stick(0)), input);
    };
    check(playback);
    1 + std::iter::from_fn(|| playback.step().then(|| check(playback))).count()
}

#[test]
fn every_tick_replays_exactly_with_its_input_messages_and_roster() {
    let (bytes, truth) = recorded_match();
    assert!(truth.values().any(|(_, input)| *input == Stick(-9)));
    let mut playback = open(&bytes);
    assert_eq!(check_every_tick(&mut playback, &truth), 200);
    assert!(playback.is_finished() && playback.is_complete());
    assert_eq!(playback.problems().count(), 0);

    let said = std::iter::from_fn(|| playback.next_message::<Chat>());
    let said: Vec<_> = said.map(|it| (it.from, it.to, it.message.0)).collect();
    let expected = [
        (Some(BO), To::Everyone, "hello".into()),
        (None, To::Player(BO), "bye".into()),
    ];
    assert_eq!(said, expected);
    let events: Vec<_> = std::iter::from_fn(|| playback.next_event()).collect();
    assert!(matches!(
        events[..],
        [
            Event::Joined { player: BO, .. },
            ..,
            Event::Left { player: BO, .. }
        ]
    ));
}

#[test]
fn a_seek_to_any_tick_gives_the_world_that_playing_does() {
    let (bytes, truth) = recorded_match();
    let mut playback = open(&bytes);
    for (&tick, (world, _)) in truth.iter().rev() {
        assert!(playback.seek_tick(tick));
        assert_eq!(contents(playback.latest()), *world);
    }
    assert!(!playback.seek_tick(TickNumber(9999)) && playback.is_finished());
    playback.seek(Duration::from_millis(4410));
    let mut played = open(&bytes);
    (0..441).for_each(|_| played.advance(Duration::from_millis(10)));
    assert_eq!(contents(playback.latest()), contents(played.latest()));
    assert!((playback.view().fraction() - 0.25).abs() < 1e-3);
    assert_eq!(playback.roster().get(BO).unwrap().name(), "Bo");
}

#[test]
fn it_pauses_changes_speed_and_blends_between_ticks() {
    let mut playback = open(&recorded_match().0);
    playback.set_paused(true);
    playback.advance(Duration::from_secs(1));
    assert_eq!(playback.position(), Duration::ZERO);
    playback.set_paused(false);
    playback.set_speed(4.0);
    playback.advance(Duration::from_secs(1));
    assert_eq!(playback.position(), Duration::from_secs(4));

    let before: Vec<_> = playback.latest().iter::<Body>().collect();
    playback.set_speed(0.5);
    playback.advance(Duration::from_millis(40));
    let mut moved = 0;
    for (id, from) in before {
        let (to, shown) = (
            playback.latest().get::<Body>(id),
            playback.view().get::<Body>(id),
        );
        let (from, to) = (from.position[0], to.unwrap_or(from).position[0]);
        assert_eq!(shown.unwrap().position[0], (from + to) / 2.0);
        moved += usize::from(from != to);
    }
    assert!(moved > 0);
}

#[test]
fn a_later_build_plays_what_it_can_and_names_the_rest() {
    #[derive(Replicate, Clone)]
    struct Secret(u64, String);
    let protocol = Protocol::new("caravan")
        .component::<Secret>()
        .component::<Body>();
    let playback = Playback::from_bytes(&protocol, recorded_match().0).unwrap();
    let view = playback.latest();
    assert!(view.iter::<Secret>().count() > 3);
    assert!(
        view.iter()
            .all(|(id, Secret(tick, _))| view.key(id) == Some(tick))
    );
    assert!(
        playback
            .problems()
            .any(|it| it.to_string().contains("`Cargo`"))
    );
}

#[test]
fn a_recording_of_format_1_plays() {
    let mut playback = open(include_bytes!("data/format-1.rec"));
    let mut ticks = 1;
    while playback.step() {
        ticks += 1;
        let view = playback.latest();
        assert!(
            view.iter()
                .all(|(id, Secret(tick))| view.key(id) == Some(tick.into()))
        );
    }
    assert_eq!((ticks, playback.latest().tick()), (200, TickNumber(226)));
    assert_eq!(playback.latest().value(), Some(Score(vec![(BO, 217)])));
    assert_eq!(playback.next_message::<Chat>().unwrap().message.0, "hello");
    assert_eq!(playback.problems().count(), 0);
}
