//! The host's time in `dogfight`, through the C API and through the Rust one, tick by tick in turn.
//!
//! Each host has 32 guests in Rust or C as it is, and must send the same bytes. Prints JSON.

use std::ffi::{CStr, c_char};
use std::hint::black_box;
use std::mem::{MaybeUninit, offset_of};
use std::time::{Duration, Instant};

use muster::{Budget, EntityId, Protocol, Replicate, Session};
use muster_c::*;
use muster_motion::{
    BodyId, DEFAULT_SEED, MEASURED_TICKS, Pose, Simulation, Stage, TICK, TICK_RATE, WARM_UP_TICKS,
    Workload,
};
use muster_sim::Network;

const AMPLE_BUDGET: u64 = 1 << 30;
/// Enough to connect, or to send the world.
const SETTLING_TICKS: usize = 60;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
struct Body {
    #[net(range = -4096.0..4096.0, step = 1.0 / 64.0, rate = velocity)]
    position: [f32; 3],
    #[net(range = -256.0..256.0, step = 1.0 / 16.0)]
    velocity: [f32; 3],
    #[net(bits = 10)]
    rotation: [f32; 4],
}

#[derive(Replicate, Clone, Copy)]
#[repr(C)]
struct Health(u8);

#[derive(Replicate, Clone, Copy)]
#[repr(C)]
struct Kind(u8);

/// The ships, as a game that writes in batches keeps them.
#[derive(Default)]
struct Fleet {
    ids: Vec<BodyId>,
    bodies: Vec<Body>,
    others: Vec<(Health, Kind)>,
    /// The ships whose health has changed in this tick.
    hurt: Vec<usize>,
}

impl Stage for Fleet {
    fn set(
        &mut self,
        id: BodyId,
        Pose {
            position,
            velocity,
            rotation,
            health,
            kind,
        }: Pose,
    ) {
        let body = Body {
            position,
            velocity,
            rotation,
        };
        let Ok(index) = self.ids.binary_search(&id) else {
            self.ids.push(id);
            self.bodies.push(body);
            return self.others.push((Health(health), Kind(kind)));
        };
        self.bodies[index] = body;
        if std::mem::replace(&mut self.others[index].0, Health(health)).0 != health {
            self.hurt.push(index);
        }
    }

    fn remove(&mut self, _: BodyId) {
        unreachable!("no ship leaves a dogfight");
    }
}

/// A host with its guests.
trait Match {
    /// Runs one tick everywhere, and gives the host's time.
    fn tick(&mut self, fleet: &Fleet) -> Duration;
    /// The host's bytes, and what its last guest holds.
    fn outcome(&self, ships: usize) -> (u64, Vec<Body>);
}

struct InRust {
    network: Network,
    members: Vec<Session>,
    ids: Vec<EntityId>,
}

impl InRust {
    fn new(guests: usize) -> Self {
        let protocol = Protocol::new("muster-bench").tick_rate(TICK_RATE);
        let protocol = protocol
            .component::<Body>()
            .component::<Health>()
            .component::<Kind>();
        let network = Network::new(DEFAULT_SEED);
        let host = network.machine();
        let settings = host
            .settings()
            .max_players(guests)
            .budget(Budget::fixed(AMPLE_BUDGET));
        let mut members = vec![Session::host(&protocol, settings).unwrap()];
        members.extend((0..guests).map(|_| {
            Session::join(
                &protocol,
                host.address(),
                network.machine().settings().prediction(false),
            )
            .unwrap()
        }));
        network.advance(TICK / 2);
        Self {
            network,
            members,
            ids: Vec::new(),
        }
    }
}

impl Match for InRust {
    fn tick(&mut self, fleet: &Fleet) -> Duration {
        self.network.advance(TICK);
        let (start, session) = (Instant::now(), &mut self.members[0]);
        session.update();
        while session.next_event().is_some() {}
        while let Some(mut tick) = session.next_tick() {
            let mut host = tick.as_host().unwrap();
            for new in self.ids.len()..fleet.ids.len() {
                self.ids
                    .push(host.spawn((fleet.bodies[new], fleet.others[new])).unwrap());
            }
            (self.ids.iter().zip(&fleet.bodies))
                .for_each(|(&id, &body)| host.set(id, body).unwrap());
            (fleet.hurt.iter()).for_each(|&it| host.set(self.ids[it], fleet.others[it].0).unwrap());
        }
        let took = start.elapsed();
        for guest in &mut self.members[1..] {
            guest.update();
            while guest.next_tick().is_some() {}
        }
        took
    }

    fn outcome(&self, _: usize) -> (u64, Vec<Body>) {
        let held = self.members.last().unwrap().latest().iter().map(|it| it.1);
        (self.members[0].stats().bytes_sent, held.collect())
    }
}

struct InC {
    network: MusterNetwork,
    members: Vec<MusterSession>,
    types: [MusterType; 3],
    ids: Vec<MusterEntity>,
}

fn ok(result: MusterResult) {
    assert_eq!(result, MusterResult::MusterOk);
}

#[allow(
    unsafe_code,
    clippy::undocumented_unsafe_blocks,
    reason = "it is written as C would be"
)]
mod in_c {
    use super::*;

    fn made<T>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> MusterResult) -> T {
        let mut out = MaybeUninit::uninit();
        ok(call(Some(&mut out)));
        unsafe { out.assume_init() }
    }

    fn zero<T: Copy>() -> T {
        unsafe { std::mem::zeroed() }
    }

    fn field(name: &'static CStr, offset: usize, kind: MusterKind, count: usize) -> MusterField {
        MusterField {
            name: name.as_ptr(),
            offset,
            kind: MaybeUninit::new(kind),
            count,
            ..zero()
        }
    }

    fn describe<T>(name: &CStr, fields: &[MusterField]) -> MusterType {
        let info = MusterTypeInfo {
            name: name.as_ptr(),
            size: size_of::<T>(),
            fields: fields.as_ptr(),
            field_count: fields.len(),
            ..zero()
        };
        made(|out| unsafe { muster_type_create(Some(&info), out) })
    }

    fn types() -> [MusterType; 3] {
        let vector = |name, offset, max: f64, step| MusterField {
            min: -max,
            max,
            excludes_max: true,
            step,
            ..field(name, offset, MusterKind::F32, 3)
        };
        let body = [
            MusterField {
                rate: c"velocity".as_ptr(),
                ..vector(c"position", offset_of!(Body, position), 4096.0, 1.0 / 64.0)
            },
            vector(c"velocity", offset_of!(Body, velocity), 256.0, 1.0 / 16.0),
            MusterField {
                bits: 10,
                ..field(c"rotation", offset_of!(Body, rotation), MusterKind::F32, 4)
            },
        ];
        let byte = [field(c"0", 0, MusterKind::U8, 0)];
        [
            describe::<Body>(c"Body", &body),
            describe::<Health>(c"Health", &byte),
            describe::<Kind>(c"Kind", &byte),
        ]
    }

    impl InC {
        pub fn new(guests: usize) -> Self {
            let types = types();
            let components = types.map(|r#type| MusterComponentInfo { r#type, ..zero() });
            let info = MusterProtocolInfo {
                name: c"muster-bench".as_ptr(),
                tick_rate: TICK_RATE,
                components: components.as_ptr(),
                component_count: components.len(),
                ..zero()
            };
            let protocol = made(|out| unsafe { muster_protocol_create(Some(&info), out) });
            let network = made(|out| muster_network_create(DEFAULT_SEED, out));
            let settings = || MusterSettings {
                machine: made(|out| muster_machine_create(network, out)),
                ..zero()
            };
            let host = MusterSettings {
                max_players: guests,
                budget: AMPLE_BUDGET,
                ..settings()
            };
            let mut address = [0 as c_char; 64];
            ok(unsafe {
                muster_machine_address(host.machine, address.as_mut_ptr(), address.len())
            });
            let mut members = vec![made(|out| unsafe {
                muster_host(protocol, Some(&host), out)
            })];
            members.extend((0..guests).map(|_| {
                let guest = MusterSettings {
                    no_prediction: true,
                    ..settings()
                };
                made(|out| unsafe { muster_join(protocol, address.as_ptr(), Some(&guest), out) })
            }));
            ok(muster_network_advance(network, (TICK / 2).as_secs_f64()));
            Self {
                network,
                members,
                types,
                ids: Vec::new(),
            }
        }

        fn rules(&mut self, fleet: &Fleet) {
            // Called through a pointer, as from another language, so that nothing is inlined.
            let (set, host) = (
                black_box(muster_set as unsafe extern "C" fn(_, _, _, _, _) -> _),
                self.members[0],
            );
            for new in self.ids.len()..fleet.ids.len() {
                let (body, (health, kind)) = (&fleet.bodies[new], &fleet.others[new]);
                let values = [
                    (&raw const *body).cast(),
                    (&raw const *health).cast(),
                    (&raw const *kind).cast(),
                ];
                let all = [0, 1, 2].map(|it| MusterComponent {
                    r#type: self.types[it],
                    value: values[it],
                });
                self.ids.push(made(|out| unsafe {
                    muster_spawn(host, 0, all.as_ptr(), all.len(), out)
                }));
            }
            ok(unsafe {
                set(
                    host,
                    self.types[0],
                    self.ids.as_ptr(),
                    fleet.bodies.as_ptr().cast(),
                    self.ids.len(),
                )
            });
            let (ids, healths): (Vec<_>, Vec<_>) = fleet
                .hurt
                .iter()
                .map(|&it| (self.ids[it], fleet.others[it].0))
                .unzip();
            ok(unsafe {
                set(
                    host,
                    self.types[1],
                    ids.as_ptr(),
                    healths.as_ptr().cast(),
                    ids.len(),
                )
            });
        }
    }

    impl Match for InC {
        fn tick(&mut self, fleet: &Fleet) -> Duration {
            ok(muster_network_advance(self.network, TICK.as_secs_f64()));
            let (start, host) = (Instant::now(), self.members[0]);
            ok(muster_update(host));
            while muster_next_event(host, Some(&mut MaybeUninit::uninit()))
                == MusterResult::MusterOk
            {}
            while muster_next_tick(host, None) == MusterResult::MusterOk {
                self.rules(fleet);
            }
            let took = start.elapsed();
            for &guest in &self.members[1..] {
                ok(muster_update(guest));
                while muster_next_tick(guest, None) == MusterResult::MusterOk {}
            }
            took
        }

        fn outcome(&self, ships: usize) -> (u64, Vec<Body>) {
            let (mut ids, mut bodies) = (vec![0; ships], vec![Body::default(); ships]);
            let view = muster_latest(*self.members.last().unwrap());
            let count = made(|out| unsafe {
                muster_query(
                    view,
                    self.types[0],
                    ids.as_mut_ptr(),
                    bodies.as_mut_ptr().cast(),
                    ships,
                    out,
                )
            });
            bodies.truncate(count);
            (
                made(|out| muster_session_info(self.members[0], out)).bytes_sent,
                bodies,
            )
        }
    }
}

fn main() {
    let Workload { guests, population } = Workload::DOGFIGHT;
    let mut matches: [Box<dyn Match>; 2] =
        [Box::new(InRust::new(guests)), Box::new(InC::new(guests))];
    let (mut fleet, mut times) = (Fleet::default(), [Vec::new(), Vec::new()]);
    let mut tick = |fleet: &Fleet| matches.each_mut().map(|it| it.tick(fleet));
    (0..SETTLING_TICKS).for_each(|_| _ = tick(&fleet));
    let mut motion = Simulation::new(population, DEFAULT_SEED, &mut fleet);
    (0..SETTLING_TICKS).for_each(|_| _ = tick(&fleet));
    for count in 0..WARM_UP_TICKS + MEASURED_TICKS {
        fleet.hurt.clear();
        motion.step(&mut fleet);
        for (times, took) in times
            .iter_mut()
            .zip(tick(&fleet))
            .filter(|_| count >= WARM_UP_TICKS)
        {
            times.push(took);
        }
    }
    let [rust, c] = matches.map(|it| it.outcome(fleet.ids.len()));
    let verified = rust == c && rust.1.len() == fleet.ids.len();
    let [rust, c] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e6
    });
    println!(
        r#"{{"rust_us_per_tick":{rust:.1},"c_us_per_tick":{c:.1},"ratio":{:.3},"verified":{verified}}}"#,
        c / rust
    );
    assert!(
        verified,
        "the two hosts' bytes or their guests' worlds differ"
    );
}
