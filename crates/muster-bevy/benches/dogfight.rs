//! The `dogfight` workload through the plugin, and through a bare session to compare the bytes.
//!
//! The host's time is all of `App::update`, with the system that moves the ships. Prints JSON.
//! `--guests N` changes the number of guests from 32.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use bevy_app::{TaskPoolPlugin, prelude::*};
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use bevy_time::TimeUpdateStrategy;
use muster::{Budget, EntityId, Session, Status};
use muster_bevy::prelude::*;
use muster_motion::{
    BodyId, DEFAULT_SEED, MEASURED_TICKS, Pose, Simulation, Stage, State, TICK, TICK_RATE,
    WARM_UP_TICKS, Workload,
};
use muster_sim::{Machine, Network};

/// Enough ticks to connect, to send the world, or for the views to catch up.
const SETTLING_TICKS: usize = 60;

#[derive(Component, Replicate, Clone, Copy, PartialEq)]
struct Body {
    #[net(range = -4096.0..4096.0, step = 1.0 / 64.0, rate = velocity)]
    position: [f32; 3],
    #[net(range = -256.0..256.0, step = 1.0 / 16.0)]
    velocity: [f32; 3],
    #[net(bits = 10)]
    rotation: [f32; 4],
}

#[derive(Component, Replicate, Clone, Copy, PartialEq)]
struct Health(u8);

#[derive(Component, Replicate, Clone, Copy, PartialEq)]
struct Kind(u8);

type Ship = (Body, Health, Kind);

fn ship(pose: &Pose) -> Ship {
    let body = Body {
        position: pose.position,
        velocity: pose.velocity,
        rotation: pose.rotation,
    };
    (body, Health(pose.health), Kind(pose.kind))
}

/// The generator's newest poses, and how many of them differed once quantised.
#[derive(Default)]
struct Fleet {
    poses: Vec<(BodyId, Pose)>,
    changes: usize,
}

impl Stage for Fleet {
    fn set(&mut self, id: BodyId, pose: Pose) {
        match self.poses.binary_search_by_key(&id, |&(id, _)| id) {
            Ok(index) => {
                let old = std::mem::replace(&mut self.poses[index].1, pose);
                self.changes += usize::from(State::from(old) != State::from(pose));
            }
            Err(index) => self.poses.insert(index, (id, pose)),
        }
    }

    fn remove(&mut self, _: BodyId) {
        unreachable!("no ship leaves a dogfight");
    }
}

/// A host or a guest, with or without Bevy.
trait Member {
    fn open(settings: Settings, host: Option<&Machine>) -> Self;
    /// One frame. A host's tick puts the ships at `poses`.
    fn frame(&mut self, poses: &[(BodyId, Pose)]) -> Duration;
    fn ships(&mut self) -> Vec<(EntityId, Ship)>;
}

fn protocol() -> Protocol {
    Protocol::new("muster-bench").tick_rate(TICK_RATE)
}

#[derive(Resource, Default)]
struct Poses(Vec<(BodyId, Pose)>);

fn fly(
    mut commands: Commands,
    poses: Res<Poses>,
    mut ships: Query<(&mut Body, &mut Health)>,
    mut entities: Local<Vec<Entity>>,
) -> Result {
    for (index, (_, pose)) in poses.0.iter().enumerate() {
        let new = ship(pose);
        match entities.get(index) {
            None => entities.push(commands.spawn((new, Replicated)).id()),
            Some(&entity) => {
                let (mut body, mut health) = ships.get_mut(entity)?;
                body.set_if_neq(new.0);
                health.set_if_neq(new.1);
            }
        }
    }
    Ok(())
}

impl Member for App {
    fn open(settings: Settings, host: Option<&Machine>) -> Self {
        let mut app = App::new();
        app.add_plugins((TaskPoolPlugin::default(), MusterPlugin::new(protocol())))
            .insert_resource(TimeUpdateStrategy::ManualDuration(TICK))
            .init_resource::<Poses>()
            .replicate::<Body>()
            .replicate::<Health>()
            .replicate::<Kind>()
            .add_systems(FixedUpdate, fly.run_if(is_host));
        let plan = std::sync::Mutex::new(Some((settings, host.map(Machine::address))));
        let open = move |mut muster: Muster| match plan.lock().unwrap().take().unwrap() {
            (settings, Some(address)) => muster.join(address, settings).unwrap(),
            (settings, None) => muster.host(settings).unwrap(),
        };
        app.world_mut().run_system_once(open).unwrap();
        app
    }

    fn frame(&mut self, poses: &[(BodyId, Pose)]) -> Duration {
        poses.clone_into(&mut self.world_mut().resource_mut::<Poses>().0);
        let start = Instant::now();
        self.update();
        start.elapsed()
    }

    fn ships(&mut self) -> Vec<(EntityId, Ship)> {
        let mut ships = self.world_mut().query::<(&NetId, &Body, &Health, &Kind)>();
        let ships = ships.iter(self.world());
        (ships.map(|(id, &body, &health, &kind)| (id.get(), (body, health, kind)))).collect()
    }
}

struct Bare {
    session: Session,
    ids: Vec<EntityId>,
}

impl Member for Bare {
    fn open(settings: Settings, host: Option<&Machine>) -> Self {
        let protocol = (protocol().component::<Body>().component::<Health>())
            .component::<Kind>()
            .component::<NetTransform>();
        let session = match host {
            Some(host) => Session::join(&protocol, host.address(), settings),
            None => Session::host(&protocol, settings),
        };
        let (session, ids) = (session.unwrap(), Vec::new());
        Self { session, ids }
    }

    fn frame(&mut self, poses: &[(BodyId, Pose)]) -> Duration {
        let start = Instant::now();
        self.session.update();
        while self.session.next_event().is_some() {}
        while let Some(mut tick) = self.session.next_tick() {
            let Some(mut host) = tick.as_host() else {
                continue;
            };
            for (index, (_, pose)) in poses.iter().enumerate() {
                let new = ship(pose);
                match self.ids.get(index) {
                    None => self.ids.push(host.spawn(new).unwrap()),
                    Some(&id) => host.set(id, new.0).and(host.set(id, new.1)).unwrap(),
                }
            }
        }
        start.elapsed()
    }

    fn ships(&mut self) -> Vec<(EntityId, Ship)> {
        assert_eq!(self.session.status(), Status::Live);
        self.session.latest().iter().collect()
    }
}

struct Figures {
    host_micros: f64,
    guest_micros: f64,
    bytes: u64,
    changes: usize,
    /// What the host ends with, and so does every guest.
    ships: Vec<(EntityId, Ship)>,
}

fn median_micros(mut times: Vec<Duration>) -> f64 {
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 1e6
}

fn play<M: Member>(workload: Workload) -> Figures {
    let network = Network::new(DEFAULT_SEED);
    let settings = |machine: &Machine| {
        (Settings::new().max_players(workload.guests).threads(1))
            .budget(Budget::fixed(1 << 30))
            .prediction(false)
            .transport(machine.transport())
    };
    let machine = network.machine();
    let mut host = M::open(settings(&machine), None);
    // From here on, each step of a tick's length has one tick due in its middle.
    network.advance(TICK / 2);
    host.frame(&[]);
    let join = |_| M::open(settings(&network.machine()), Some(&machine));
    let mut guests: Vec<_> = (0..workload.guests).map(join).collect();
    let mut tick = |fleet: &Fleet| {
        network.advance(TICK);
        let host = host.frame(&fleet.poses);
        let guests = guests.iter_mut().map(|guest| guest.frame(&[]));
        (host, guests.collect::<Vec<_>>())
    };

    let mut fleet = Fleet::default();
    (0..SETTLING_TICKS).for_each(|_| drop(tick(&fleet)));
    let mut motion = Simulation::new(workload.population, DEFAULT_SEED, &mut fleet);
    (0..SETTLING_TICKS).for_each(|_| drop(tick(&fleet)));
    for _ in 0..WARM_UP_TICKS {
        motion.step(&mut fleet);
        tick(&fleet);
    }
    fleet.changes = 0;
    let sent_before = machine.traffic().bytes_sent;
    let (mut host_times, mut guest_times) = (Vec::new(), Vec::new());
    for _ in 0..MEASURED_TICKS {
        motion.step(&mut fleet);
        let (host, guests) = tick(&fleet);
        host_times.push(host);
        guest_times.extend(guests);
    }
    let bytes = machine.traffic().bytes_sent - sent_before;
    (0..SETTLING_TICKS).for_each(|_| drop(tick(&fleet)));

    let sorted = |member: &mut M| {
        let mut ships = member.ships();
        ships.sort_unstable_by_key(|&(id, _)| id);
        ships
    };
    let ships = sorted(&mut host);
    assert_eq!(ships.len(), workload.population.ships);
    let agree = guests.iter_mut().all(|guest| sorted(guest) == ships);
    assert!(agree, "a guest's ships are not the host's");
    Figures {
        host_micros: median_micros(host_times),
        guest_micros: median_micros(guest_times),
        bytes,
        changes: fleet.changes * workload.guests,
        ships,
    }
}

fn main() {
    let mut workload = Workload::DOGFIGHT;
    if let Some(guests) = std::env::args().skip_while(|it| it != "--guests").nth(1) {
        let guests: NonZeroUsize = guests.parse().expect("--guests takes a number above 0");
        workload.guests = guests.get();
    }
    let bevy = play::<App>(workload);
    let bare = play::<Bare>(workload);
    for (through, figures) in [("bevy", &bevy), ("session", &bare)] {
        println!(
            r#"{{"through":"{through}","server_us_per_tick":{:.1},"client_us_per_tick":{:.1},"bytes":{},"bytes_per_changed_entity":{:.3}}}"#,
            figures.host_micros,
            figures.guest_micros,
            figures.bytes,
            figures.bytes as f64 / figures.changes as f64,
        );
    }
    assert!(bevy.ships == bare.ships, "the two runs ended differently");
    assert_eq!(bevy.bytes, bare.bytes, "the plugin changed the bytes");
}
