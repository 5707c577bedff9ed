//! Types that are defined at run time, beside the derived ones that they stand for.

use std::time::Duration;

use muster::dynamic::{Definition, Direction, Field, Kind, Value};
use muster::{
    Delivery, Effect, EntityId, Event, Interest, Playback, PlayerId, Protocol, ProtocolError,
    Replicate, Save, Session, Settings, Sharing, Status, To,
};
use muster_sim::{Conditions, Machine, Network};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
enum Mood {
    #[default]
    Calm,
    Angry(#[net(range = 1..=9)] u8),
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Beast {
    #[net(range = -100.0..100.0, step = 0.25, rate = speed)]
    place: [f32; 2],
    #[net(range = -8.0..=8.0, bits = 8)]
    speed: [f32; 2],
    #[net(range = 0.0..6.0, step = 0.5, wrap, tolerance = 0.5)]
    heading: f64,
    #[net(max_len = 8)]
    name: String,
    moods: Vec<Mood>,
    keeper: Option<(PlayerId, i64)>,
}

#[derive(Replicate, Default)]
struct Stick {
    #[net(press)]
    step: bool,
    #[net(sum)]
    look: f32,
}

#[derive(Replicate, Debug, PartialEq)]
struct Roar(u8);

fn derived() -> Protocol {
    let protocol = Protocol::new("zoo").component::<Beast>().input::<Stick>();
    protocol.message::<Roar>().effect::<Roar>()
}

struct Types {
    beast: Definition,
    stick: Definition,
    roar: Definition,
}

fn beast_fields() -> Vec<Field> {
    let anger = Field::new("0", Kind::U8).range(1.0..=9.0);
    let mood = Definition::variants("Mood", [("Calm", vec![]), ("Angry", vec![anger])]).unwrap();
    vec![
        Field::new("place", Kind::F32.array(2))
            .range(-100.0..100.0)
            .step(0.25)
            .rate("speed"),
        Field::new("speed", Kind::F32.array(2))
            .range(-8.0..=8.0)
            .bits(8),
        Field::new("heading", Kind::F64)
            .range(0.0..6.0)
            .step(0.5)
            .wrap()
            .tolerance(0.5),
        Field::new("name", Kind::Text).max_len(8),
        Field::new("moods", Kind::Defined(mood).list()),
        Field::new(
            "keeper",
            Kind::Tuple(vec![Kind::Player, Kind::I64]).option(),
        ),
    ]
}

impl Types {
    fn new() -> Self {
        let stick = [
            Field::new("step", Kind::Bool).press(),
            Field::new("look", Kind::F32).sum(),
        ];
        Self {
            beast: Definition::record("Beast", beast_fields()).unwrap(),
            stick: Definition::record("Stick", stick).unwrap(),
            roar: Definition::record("Roar", [Field::new("0", Kind::U8)]).unwrap(),
        }
    }

    fn protocol(&self) -> Protocol {
        Protocol::new("zoo")
            .component_dynamic(&self.beast, Sharing::new())
            .input_dynamic(&self.stick)
            .message_dynamic(&self.roar, Delivery::Ordered, Direction::Any)
            .effect_dynamic(&self.roar)
    }

    /// Each press moves a beast one to the east, with a roar.
    fn frame(&self, session: &mut Session, presses: bool) {
        session.update();
        session.set_input(
            self.stick
                .with(Value::record([("step", presses.into())]))
                .unwrap(),
        );
        while let Some(mut tick) = session.next_tick() {
            for (id, beast) in tick.simulated_dynamic(&self.beast) {
                let input = tick.owner(id).map(|it| tick.input_dynamic(it, &self.stick));
                if input.is_some_and(|it| it.field("step") == Some(&true.into())) {
                    let Value::Record(mut fields) = beast.clone() else {
                        panic!("{beast}")
                    };
                    fields[0].1 = [east_of(&beast) + 1.0, 0.0].into();
                    tick.set(id, self.beast.with(Value::Record(fields)).unwrap())
                        .unwrap();
                    tick.raise(id, self.roar.with(roar(7)).unwrap()).unwrap();
                }
            }
        }
    }
}

fn roar(loudness: u8) -> Value {
    Value::record([("0", loudness.into())])
}

fn east_of(beast: &Value) -> f64 {
    beast.field("place").unwrap().items()[0].as_float().unwrap()
}

fn derived_frame(session: &mut Session) {
    session.update();
    while let Some(mut tick) = session.next_tick() {
        for (id, mut beast) in tick.simulated::<Beast>() {
            if tick
                .owner(id)
                .is_some_and(|it| tick.input::<Stick>(it).step)
            {
                beast.place[0] += 1.0;
                tick.set(id, beast).unwrap();
                tick.raise(id, Roar(7)).unwrap();
            }
        }
    }
}

fn rex() -> Beast {
    Beast {
        name: "Rex".into(),
        moods: vec![Mood::Angry(3), Mood::Calm],
        keeper: Some((PlayerId::new(9), -5)),
        ..Beast::default()
    }
}

/// A host with derived types, and a guest with defined ones that owns Rex.
struct Zoo {
    network: Network,
    machine: Machine,
    types: Types,
    host: Session,
    guest: Session,
    rex: EntityId,
}

impl Zoo {
    fn new(of_host: Protocol, types: Types, of_guest: impl Fn(Protocol) -> Protocol) -> Self {
        let network = Network::new(3);
        network.set_conditions(
            Conditions::new()
                .delay(Duration::from_millis(40))
                .loss(0.05),
        );
        let machine = network.machine();
        let host =
            Session::host(&of_host, machine.settings().player("Ada").migration(true)).unwrap();
        let settings = network.machine().settings().migration(true);
        let guest =
            Session::join(&of_guest(types.protocol()), machine.address(), settings).unwrap();
        let mut zoo = Self {
            network,
            machine,
            types,
            host,
            guest,
            rex: EntityId::default(),
        };
        zoo.run(100, false);
        assert_eq!(zoo.guest.status(), Status::Live);
        zoo.rex = zoo
            .host
            .as_host()
            .unwrap()
            .spawn_for(zoo.guest.player().unwrap(), rex())
            .unwrap();
        zoo.run(50, false);
        zoo
    }

    fn run(&mut self, frames: usize, presses: bool) {
        for _ in 0..frames {
            self.network.advance(Duration::from_millis(34));
            derived_frame(&mut self.host);
            self.types.frame(&mut self.guest, presses);
        }
    }
}

#[test]
fn a_defined_protocol_has_the_hash_of_the_derived_one() {
    assert_eq!(
        Types::new().protocol().hash(),
        Ok(derived().hash().unwrap())
    );
    let both = derived().component_dynamic(&Types::new().beast, Sharing::new());
    assert_eq!(both.hash(), Err(ProtocolError::NameTaken("Beast".into())));
}

#[test]
fn a_defined_guest_predicts_talks_and_takes_over_from_a_derived_host() {
    let mut zoo = Zoo::new(derived(), Types::new(), |it| it);
    zoo.run(2, true);
    let predicted = zoo
        .guest
        .view()
        .get_dynamic(zoo.rex, &zoo.types.beast)
        .unwrap();
    assert!(east_of(&predicted) > 0.0);
    assert_eq!(zoo.host.latest().get(zoo.rex), Some(rex()));

    zoo.guest
        .send(To::Everyone, &zoo.types.roar.with(roar(200)).unwrap())
        .unwrap();
    zoo.run(60, false);
    let moved = Beast {
        place: [2.0, 0.0],
        ..rex()
    };
    assert_eq!(zoo.host.latest().get(zoo.rex), Some(moved.clone()));
    assert_eq!(zoo.host.next_message::<Roar>().unwrap().message, Roar(200));
    assert_eq!(
        zoo.guest
            .next_message_dynamic(&zoo.types.roar)
            .unwrap()
            .message,
        roar(200)
    );
    let effects = std::iter::from_fn(|| zoo.guest.next_effect_dynamic(&zoo.types.roar));
    let shown = effects.map(|it| matches!(it, Effect::Shown { effect, .. } if effect == roar(7)));
    assert_eq!(Vec::from_iter(shown), [true, true]);

    zoo.machine.crash();
    zoo.run(500, false);
    let save = Save::from_bytes(zoo.guest.save().unwrap().as_bytes()).unwrap();
    let restored = Session::host(&derived(), zoo.network.machine().settings().world(save));
    assert_eq!(
        restored.unwrap().as_host().unwrap().get(zoo.rex),
        Some(moved)
    );
}

#[test]
fn a_definition_may_be_an_older_version_of_the_hosts_type() {
    let mut types = Types::new();
    types.beast = Definition::record("Beast", beast_fields().into_iter().take(4)).unwrap();
    let mut zoo = Zoo::new(derived().version(2).accepts(1..), types, |it| it.version(1));
    zoo.run(3, true);
    zoo.run(60, false);
    let seen = Vec::from_iter(zoo.guest.view().iter_dynamic(&zoo.types.beast));
    assert_eq!((seen.len(), east_of(&seen[0].1)), (1, 3.0));
    assert_eq!(seen[0].1.field("moods"), None);
    assert_eq!(
        zoo.host.latest().get(zoo.rex),
        Some(Beast {
            place: [3.0, 0.0],
            ..rex()
        })
    );
}

#[test]
fn a_derived_recording_plays_back_through_definitions() {
    let (mut zoo, folder) = (
        Zoo::new(derived(), Types::new(), |it| it),
        tempfile::tempdir().unwrap(),
    );
    let path = folder.path().join("zoo.rec");
    zoo.host.record(&path).unwrap();
    zoo.run(1, true);
    zoo.host.send(To::Everyone, &Roar(9)).unwrap();
    zoo.run(30, false);
    zoo.host.stop_recording().unwrap();

    let (mut playback, types) = (
        Playback::open(&zoo.types.protocol(), path).unwrap(),
        &zoo.types,
    );
    let mut presses = 0;
    while playback.step() {
        let input = playback.input_dynamic(zoo.guest.player().unwrap(), &types.stick);
        presses += usize::from(input.is_some_and(|it| it.field("step") == Some(&true.into())));
    }
    assert_eq!(presses, 1);
    assert_eq!(
        east_of(
            &playback
                .latest()
                .get_dynamic(zoo.rex, &types.beast)
                .unwrap()
        ),
        1.0
    );
    assert_eq!(
        playback.next_message_dynamic(&types.roar).unwrap().message,
        roar(9)
    );
    let Some(Effect::Shown { entity, effect, .. }) = playback.next_effect_dynamic(&types.roar)
    else {
        panic!("no effect was played");
    };
    assert_eq!((entity, effect), (zoo.rex, roar(7)));
}

fn alone(protocol: &Protocol) -> Session {
    Session::host(protocol, Network::new(1).machine().settings().player("Ada")).unwrap()
}

#[test]
fn a_number_out_of_range_is_clamped_and_reported_and_a_missing_one_is_the_default() {
    let fields = [
        Field::new("open", Kind::F32).range(0.0..=1.0).step(0.25),
        Field::new("keys", Kind::U8),
        Field::new("label", Kind::Text),
    ];
    let door = Definition::record("Door", fields).unwrap();
    let door = door
        .with_default(Value::record([("label", "oak".into())]))
        .unwrap();
    let mut session = alone(&Protocol::new("a").component_dynamic(&door, Sharing::new()));
    let mut host = session.as_host().unwrap();
    let given = Value::record([("open", 3.0.into()), ("keys", 300.into())]);
    host.set_value(door.with(given).unwrap()).unwrap();
    let kept = Value::record([
        ("open", 1.0.into()),
        ("keys", 255.into()),
        ("label", "oak".into()),
    ]);
    assert_eq!(host.view().value_dynamic(&door), Some(kept));
    host.remove_value_dynamic(&door).unwrap();
    assert_eq!(host.view().value_dynamic(&door), None);

    session.update();
    let clamped = std::iter::from_fn(|| session.next_event()).filter_map(|it| match it {
        Event::Clamped { field, value } => Some(format!("{field} {value}")),
        _ => None,
    });
    assert_eq!(Vec::from_iter(clamped), ["Door.open 3", "Door.keys 300"]);
}

#[test]
fn a_value_that_does_not_follow_its_definition_is_refused_by_field() {
    let angry = |level: Value| Value::Variant("Angry".into(), vec![("0".into(), level)]);
    for (field, value, words) in [
        ("tail", 1.into(), "`Beast.tail` is not a field of this type"),
        (
            "name",
            1.into(),
            "`Beast.name` holds text, and was given an integer",
        ),
        (
            "name",
            "Bartholomew".into(),
            "`Beast.name` has a length of 11, over its `max_len` of 8",
        ),
        (
            "place",
            [1.0].into(),
            "`Beast.place` holds 2 items, and was given 1",
        ),
        (
            "moods",
            [angry(0.5.into())].into(),
            "`Beast.moods.0` holds an integer, and was given a float",
        ),
    ] {
        let refusal = Types::new()
            .beast
            .with(Value::record([(field, value)]))
            .unwrap_err();
        assert_eq!(refusal.to_string(), words);
    }
}

#[test]
fn a_value_that_is_too_large_is_refused_and_changes_nothing() {
    let fields = [Field::new("x", Kind::U8), Field::new("text", Kind::Text)];
    let sign = Definition::record("Sign", fields).unwrap();
    let saying = |x: i32, text: &str| Value::record([("x", x.into()), ("text", text.into())]);
    let mut session = alone(&Protocol::new("a").component_dynamic(&sign, Sharing::new()));
    let mut host = session.as_host().unwrap();
    let id = host.spawn(sign.with(saying(1, "tea")).unwrap()).unwrap();
    let huge = sign.with(saying(2, &"x".repeat(17 << 20))).unwrap();
    let refusal = host.set(id, huge).unwrap_err().to_string();
    assert!(refusal.contains("Sign"), "{refusal}");
    assert_eq!(host.view().get_dynamic(id, &sign), Some(saying(1, "tea")));
}

#[test]
fn a_change_names_the_defined_components_that_it_touched() {
    let [left, right] = ["Left", "Right"]
        .map(|name| Definition::record(name, [Field::new("x", Kind::U8)]).unwrap());
    let at = |side: &Definition, x: i32| side.with(Value::record([("x", x.into())])).unwrap();
    let protocol = (Protocol::new("a").component_dynamic(&left, Sharing::new()))
        .component_dynamic(&right, Sharing::new());
    let network = Network::new(1);
    let mut session = Session::host(&protocol, network.machine().settings()).unwrap();
    let changes_of_a_tick = |session: &mut Session| {
        network.advance(Duration::from_millis(100));
        session.update();
        while session.next_tick().is_some() {}
        Vec::from_iter(session.changes())
    };
    let both = (at(&left, 1), at(&right, 1));
    let id = session.as_host().unwrap().spawn(both).unwrap();
    changes_of_a_tick(&mut session);
    session.as_host().unwrap().set(id, at(&right, 2)).unwrap();
    let [muster::Change::Changed(_, set)] = changes_of_a_tick(&mut session)[..] else {
        panic!("there was not just one change");
    };
    let touched = [&left, &right].map(|it| session.latest().changed_dynamic(set, it));
    assert_eq!(touched, [false, true]);
}

#[test]
fn a_definition_that_would_not_compile_is_refused_by_field() {
    let (float, scaled) = (
        || Field::new("x", Kind::F32),
        |name| Field::new(name, Kind::F32).range(0.0..1.0).bits(4),
    );
    for (fields, words) in [
        (
            vec![float().range(0.0..1.0)],
            "floats take `range` with `step`",
        ),
        (
            vec![float().range(1.0..0.0).step(0.1)],
            "start below its end",
        ),
        (vec![float().range(0.0..f64::NAN).bits(8)], "must be finite"),
        (vec![float().range(0.0..).step(0.1)], "needs both ends"),
        (vec![float().bits(10)], "rotations take `bits` alone"),
        (vec![float().press()], "only a bool"),
        (vec![float().max_len(3)], "for text and lists"),
        (vec![float().tolerance(0.1)], "a `tolerance` needs"),
        (vec![float(), float()], "two fields"),
        (vec![scaled("x").rate("y")], "not a field"),
        (
            vec![scaled("x").rate("y"), scaled("y").rate("x")],
            "its own `rate`",
        ),
        (
            vec![Field::new("x", Kind::U8).range(0.0..=256.0)],
            "does not fit",
        ),
        (
            vec![Field::new("x", Kind::I64).range(0.0..=1e300)],
            "at most 2^31",
        ),
    ] {
        let refusal = Definition::record("T", fields).unwrap_err();
        assert!(
            refusal.path == "T.x" && refusal.problem.contains(words),
            "{refusal}"
        );
    }
    let huge = Field::new("x", Kind::U8.array(usize::MAX).array(usize::MAX));
    assert!(
        Definition::record("T", [huge])
            .unwrap_err()
            .problem
            .contains("2 million")
    );
}

#[test]
fn a_field_gives_entities_their_place() {
    let types = Types::new();
    assert_eq!(
        Interest::by_field(&types.beast, "heading")
            .unwrap_err()
            .path,
        "Beast.heading"
    );
    let interest = Interest::by_field(&types.beast, "place")
        .unwrap()
        .radius(10.0, 12.0);
    let (network, protocol) = (Network::new(1), types.protocol().interest(interest));
    let mut session = Session::host(&protocol, network.machine().settings().player("Ada")).unwrap();
    let at = |north: f32| {
        types
            .beast
            .with(Value::record([("place", [0.0, north].into())]))
            .unwrap()
    };
    let (ada, mut host) = (session.player().unwrap(), session.as_host().unwrap());
    let near = [
        host.spawn_for(ada, at(50.0)).unwrap(),
        host.spawn(at(45.0)).unwrap(),
    ];
    host.spawn(at(0.0)).unwrap();
    for _ in 0..5 {
        network.advance(Duration::from_millis(34));
        types.frame(&mut session, false);
    }
    assert_eq!(
        Vec::from_iter(session.view().iter_dynamic(&types.beast).map(|it| it.0)),
        near
    );
}

#[test]
fn fixed_steps_that_come_in_bunches_get_one_tick_each() {
    let (network, step) = (Network::new(1), Duration::from_secs(1) / 50);
    let settings = Settings::new().transport(network.machine().transport());
    let mut session = Session::host(&Protocol::new("a").tick_rate(50), settings).unwrap();
    let mut bunch = |steps: u32, after: Duration| {
        network.advance(after);
        Vec::from_iter((0..steps).map(|_| {
            session.update_by(step);
            std::iter::from_fn(|| session.next_tick().map(drop)).count()
        }))
    };
    bunch(1, step / 2);
    for steps in [3, 1, 2, 4] {
        assert_eq!(bunch(steps, step * steps), vec![1; steps as usize]);
    }
    assert_eq!(bunch(2, step), [1, 0], "the clock passed the real one");
    assert!(bunch(1, step * 10)[0] > 1, "the clock stayed behind");
}
