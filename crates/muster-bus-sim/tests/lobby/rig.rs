//! A small game, and a bench that makes a scenario ten lines.

use std::ops::{Index, IndexMut};
use std::time::Duration;

use muster_bus::twi::{Lines, Twi};
use muster_bus::{Game, Instant, Name, Phase, Session, Slot, Status, wire};
use muster_bus_sim::{Bench, Cable, Port, STEP, Timing};

wire! {
    #[derive(Debug, PartialEq)]
    pub struct World {
        pub hits: [u8; 8],
        pub pickups: u8,
        pub doors: u8,
    }
}

#[derive(Clone, Copy)]
pub enum Event {
    Hit,
    Take(u8),
    Open(u8),
}

pub struct Tag<const ID: u16 = 0x1234, const VERSION: u8 = 1>;

impl<const ID: u16, const VERSION: u8> Game for Tag<ID, VERSION> {
    const ID: u16 = ID;
    const VERSION: u8 = VERSION;
    type State = u16;
    type Shared = World;
    type Event = Event;

    fn begin(world: &mut World) {
        *world = World {
            hits: [0; 8],
            pickups: 0xFF,
            doors: 0,
        };
    }

    fn join(world: &mut World, slot: Slot) {
        world.hits[slot.index()] = 0;
    }

    fn apply(world: &mut World, from: Slot, event: Event) {
        match event {
            Event::Hit => world.hits[from.index()] += 1,
            Event::Take(pickup) => world.pickups &= !(1 << pickup),
            Event::Open(door) => world.doors |= 1 << door,
        }
    }
}

pub type Handheld<const N: usize = 4, G = Tag> = Session<G, Twi<Port>, N>;

pub const PORTS: usize = 9;
pub const NAMES: [&str; PORTS] = ["ADA", "BO", "CY", "DEE", "EVE", "FAY", "GUS", "HAL", "IVY"];

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn boot<G: Game, const N: usize>(port: Port, name: &str, seed: u16) -> Handheld<N, G> {
    let mut session = Session::new(Twi::new(port));
    session.join(Name::new(name.as_bytes()), seed, Instant::from_millis(0));
    session
}

pub struct Rig<const N: usize = 4> {
    pub bench: Bench,
    rng: fastrand::Rng,
}

impl<const N: usize> Rig<N> {
    pub fn new(seed: u64) -> Self {
        Self {
            bench: Bench::new(PORTS),
            rng: fastrand::Rng::with_seed(seed),
        }
    }

    /// The first `count` ports, each in the slot of its own number.
    pub fn lobby(count: usize) -> Self {
        let mut rig = Self::new(1);
        (0..count).for_each(|port| rig.add(port));
        rig
    }

    pub fn playing(count: usize) -> Self {
        let mut rig = Self::lobby(count);
        rig[0].start().unwrap();
        rig.run(200);
        rig
    }

    pub fn switch_on(&mut self, port: usize, timing: Timing) {
        let seed = self.rng.u16(..);
        self.bench
            .switch_on(port, timing, |twi| boot::<Tag, N>(twi, NAMES[port], seed));
    }

    /// Switches a device on, and gives it time to join. Frames of successive ones do not align.
    pub fn add(&mut self, port: usize) {
        self.switch_on(port, Timing::new());
        self.run(302);
    }

    pub fn run(&mut self, millis: u64) {
        self.bench.run(ms(millis));
    }

    /// Runs until a transfer begins, as `port` sees it, and then for so many steps more.
    pub fn run_into_transfer(&mut self, port: usize, steps: u32) {
        let pins = self.cable().port(port);
        let mut idle = 0;
        for _ in 0..200_000 {
            self.bench.run(STEP);
            match pins.lines() {
                Lines::IDLE => idle += 1,
                _ if idle > 20 => return self.bench.run(STEP * steps),
                _ => idle = 0,
            }
        }
        panic!("the bus stayed silent");
    }

    pub fn cable(&self) -> &Cable {
        self.bench.cable()
    }

    pub fn devices(&self) -> impl Iterator<Item = &Handheld<N>> {
        self.bench.devices()
    }

    pub fn slot(&self, port: usize) -> Option<usize> {
        match self[port].status() {
            Status::Joined(slot) => Some(slot.index()),
            _ => None,
        }
    }

    pub fn names(&self, port: usize) -> Vec<String> {
        let name = |name: Name| String::from_utf8_lossy(name.as_bytes()).into_owned();
        self[port]
            .players()
            .map(|player| name(player.name))
            .collect()
    }

    /// Checks that exactly `count` devices hold slots, all different, and that they agree.
    #[track_caller]
    pub fn assert_one_group(&self, count: usize, phase: Phase) {
        let statuses: Vec<_> = self.devices().map(Session::status).collect();
        let mut slots = Vec::new();
        for status in &statuses {
            if let Status::Joined(slot) = status {
                slots.push(*slot);
            }
        }
        slots.sort();
        assert_eq!(slots.len(), count, "{statuses:?}");
        let mut joined = self
            .devices()
            .filter(|d| matches!(d.status(), Status::Joined(_)))
            .peekable();
        let first = *joined.peek().unwrap();
        for device in joined {
            let roster: Vec<_> = device.players().map(|player| player.slot).collect();
            assert_eq!(roster, slots, "{statuses:?}");
            assert!(device.players().eq(first.players()));
            assert_eq!(device.phase(), phase);
            assert_eq!(device.shared(), first.shared());
        }
    }
}

impl<const N: usize> Index<usize> for Rig<N> {
    type Output = Handheld<N>;

    fn index(&self, port: usize) -> &Handheld<N> {
        self.bench.device(port).unwrap()
    }
}

impl<const N: usize> IndexMut<usize> for Rig<N> {
    fn index_mut(&mut self, port: usize) -> &mut Handheld<N> {
        self.bench.device_mut(port).unwrap()
    }
}
