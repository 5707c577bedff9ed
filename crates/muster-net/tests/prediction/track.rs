//! A host and its guests at a round trip of 100 ms, each running the game's loop.

use std::ops::{Index, IndexMut};
use std::time::Duration;

use muster::{EntityId, Host, PlayerId, Protocol, Session, Settings, Status, Tick};
use muster_sim::{Conditions, Machine, Network};

use crate::game::{self, Car, Controls};

pub const HOST: usize = 0;
pub const GUEST: usize = 1;
pub const OTHER: usize = 2;
pub const DELAY: Duration = Duration::from_millis(50);

/// Takes the index of the member that runs the tick.
type Rules = Box<dyn FnMut(usize, &mut Tick<'_>)>;

pub struct Member {
    pub machine: Machine,
    pub session: Session,
    /// What it gives in each of its frames. Presses and sums are cleared once they are given.
    pub controls: Controls,
    /// It has a frame in one of this many of the track's.
    pub every: u32,
    pub is_stalled: bool,
}

pub struct Track {
    pub network: Network,
    pub protocol: Protocol,
    pub members: Vec<Member>,
    pub frame: Duration,
    pub rules: Rules,
    frames: u32,
}

impl Track {
    /// A host and guests who have been playing for three seconds, at 60 frames a second.
    pub fn new(protocol: Protocol, guests: usize) -> Self {
        Self::with(protocol, guests, |settings| settings)
    }

    pub fn with(protocol: Protocol, guests: usize, settings: fn(Settings) -> Settings) -> Self {
        let network = Network::new(1);
        network.set_conditions(Conditions::new().delay(DELAY));
        let mut track = Self {
            network,
            protocol,
            members: Vec::new(),
            frame: Duration::from_secs(1) / 60,
            rules: Box::new(|_, tick| game::drive(tick)),
            frames: 0,
        };
        (0..=guests).for_each(|_| _ = track.add(settings));
        track.run(3.0);
        assert!(
            track
                .members
                .iter()
                .all(|it| it.session.status() == Status::Live)
        );
        track
    }

    /// Starts a member: the host, if it is the first.
    pub fn add(&mut self, settings: impl Fn(Settings) -> Settings) -> usize {
        let machine = self.network.machine();
        let settings = settings(machine.settings().player("Ada"));
        let session = match self.members.first() {
            None => Session::host(&self.protocol, settings),
            Some(host) => Session::join(&self.protocol, host.machine.address(), settings),
        };
        self.members.push(Member {
            machine,
            session: session.unwrap(),
            controls: Controls::default(),
            every: 1,
            is_stalled: false,
        });
        self.members.len() - 1
    }

    pub fn host(&mut self) -> Host<'_> {
        self[HOST].as_host().unwrap()
    }

    pub fn player(&self, member: usize) -> PlayerId {
        self[member].player().unwrap()
    }

    /// Gives a member a car, and waits until it drives it.
    pub fn give_car(&mut self, member: usize, x: f32) -> EntityId {
        let player = self.player(member);
        let car = self.host().spawn((game::body(x, 0.0), Car)).unwrap();
        self.host().set_owner(car, Some(player)).unwrap();
        self.run(2.0);
        car
    }

    pub fn step(&mut self) {
        self.step_with(|_, _, _| {});
    }

    /// One frame, in which each member may `play` between its update and giving its input.
    pub fn step_with(&mut self, mut play: impl FnMut(usize, &mut Session, &mut Controls)) {
        self.network.advance(self.frame);
        self.frames += 1;
        for (index, member) in self.members.iter_mut().enumerate() {
            if member.is_stalled || !self.frames.is_multiple_of(member.every) {
                continue;
            }
            member.session.update();
            play(index, &mut member.session, &mut member.controls);
            member.session.set_input(member.controls);
            (member.controls.fire, member.controls.turn) = (false, 0.0);
            while let Some(mut tick) = member.session.next_tick() {
                (self.rules)(index, &mut tick);
            }
        }
    }

    pub fn frames_in(&self, seconds: f32) -> usize {
        (seconds / self.frame.as_secs_f32()).round() as usize
    }

    pub fn run(&mut self, seconds: f32) {
        (0..self.frames_in(seconds)).for_each(|_| self.step());
    }

    /// Where a member draws a body.
    #[track_caller]
    pub fn x(&self, member: usize, id: EntityId) -> f32 {
        game::x_in(self[member].view(), id).unwrap()
    }

    /// How far a member draws a body moving in each frame of the next seconds.
    #[track_caller]
    pub fn strides(&mut self, member: usize, id: EntityId, seconds: f32) -> Vec<f32> {
        let mut strides = Vec::new();
        for _ in 0..self.frames_in(seconds) {
            let before = self.x(member, id);
            self.step();
            strides.push(self.x(member, id) - before);
        }
        strides
    }

    /// Checks that a member draws a body within 25% of `speed` in each frame of the next seconds.
    #[track_caller]
    pub fn expect_speed(&mut self, member: usize, id: EntityId, speed: f32, seconds: f32) {
        let stride = speed * self.frame.as_secs_f32();
        let shares = self
            .strides(member, id, seconds)
            .into_iter()
            .map(|it| it / stride);
        let shares: Vec<_> = shares.collect();
        assert!(
            shares.iter().all(|it| (0.75..=1.25).contains(it)),
            "{shares:.2?}"
        );
    }

    /// How many entities a member predicts.
    pub fn predicted(&self, member: usize) -> usize {
        self[member].stats().prediction.entities
    }

    pub fn corrections(&self, member: usize) -> u64 {
        self[member].stats().prediction.corrections
    }

    pub fn replayed(&self, member: usize) -> u64 {
        self[member].stats().prediction.replayed_ticks
    }
}

impl Index<usize> for Track {
    type Output = Session;

    fn index(&self, member: usize) -> &Session {
        &self.members[member].session
    }
}

impl IndexMut<usize> for Track {
    fn index_mut(&mut self, member: usize) -> &mut Session {
        &mut self.members[member].session
    }
}
