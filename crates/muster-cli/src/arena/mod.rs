//! A host and its guests on a simulated network, replicating motion through the public API.

mod check;
pub mod game;
mod ledger;

use std::marker::PhantomData;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use muster::{EntityId, Event, Host, Interest, PlayerId, Protocol, Session, Settings, Status};
use muster_motion::TICK;
use muster_sim::{Machine, Network};

pub use check::{Gaps, distance};
use game::{Body, Controls, Health, Kind};
use ledger::Edit;
pub use ledger::{Ledger, Slot};

/// The library's ceilings, so that no workload meets a limit.
const MAX_PLAYERS: usize = 2048;
const MAX_ENTITIES: usize = 1 << 20;
/// The ticks that connecting, or sending a whole world, may take.
const PATIENCE: usize = 3000;

/// What guests do and see.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// They watch everything.
    Watcher,
    /// Each controls a ship and sees everything, the nearest first.
    Pilot,
    /// Each controls a ship. It holds everything within `hold` of it, and nothing beyond `drop`.
    LocalPilot { hold: f32, drop: f32 },
}

pub struct Member {
    pub machine: Machine,
    pub session: Session,
}

/// Guest number `n`, if it is a pilot, flies the body in slot `n`.
pub struct Arena<B> {
    pub network: Network,
    pub host: Member,
    pub guests: Vec<Member>,
    pub ledger: Ledger,
    pub part: Part,
    /// Pilots' ticks for which the host had input.
    pub inputs_read: usize,
    /// Whether guests read every body from their views in each tick, as a game does to draw them.
    pub guests_draw: bool,
    pub protocol: Protocol,
    ids: Vec<EntityId>,
    pilots: Vec<PlayerId>,
    ticks: usize,
    body: PhantomData<B>,
}

impl<B: Body> Arena<B> {
    pub fn new(part: Part, settings: Settings, seed: u64) -> Result<Self> {
        let by_position = || Interest::by::<B>(|body| body.pose().position);
        let protocol = game::protocol::<B>();
        let protocol = match part {
            Part::Watcher => protocol,
            Part::Pilot => protocol.input::<Controls>().interest(by_position()),
            Part::LocalPilot { hold, drop } => {
                let interest = by_position().radius(hold, drop).full_rate_within(drop);
                protocol.input::<Controls>().interest(interest)
            }
        };
        let network = Network::new(seed);
        let machine = network.machine();
        let settings = settings.max_players(MAX_PLAYERS).max_entities(MAX_ENTITIES);
        // The motion is scripted, so there is no rule with which a guest could predict.
        let settings = settings.prediction(false).transport(machine.transport());
        let mut session = Session::host(&protocol, settings)?;
        // From here on, each step of a tick's length has one tick due in its middle.
        network.advance(TICK / 2);
        session.update();
        while session.next_tick().is_some() {}
        Ok(Self {
            network,
            host: Member { machine, session },
            guests: Vec::new(),
            ledger: Ledger::default(),
            part,
            inputs_read: 0,
            guests_draw: false,
            protocol,
            ids: Vec::new(),
            pilots: Vec::new(),
            ticks: 0,
            body: PhantomData,
        })
    }

    /// Starts a guest on `machine`.
    pub fn add_guest(&mut self, machine: Machine) -> Result<()> {
        let settings = Settings::new().player(format!("Guest {}", self.guests.len()));
        let settings = settings.max_entities(MAX_ENTITIES).prediction(false);
        let settings = settings.connect_timeout(TICK * PATIENCE as u32);
        let settings = settings.transport(machine.transport());
        let session = Session::join(&self.protocol, self.host.machine.address(), settings)?;
        self.guests.push(Member { machine, session });
        Ok(())
    }

    pub fn id(&self, slot: Slot) -> EntityId {
        self.ids[slot.0]
    }

    pub fn are_all_live(&self) -> bool {
        (self.guests.iter()).all(|guest| guest.session.status() == Status::Live)
    }

    /// Gives each pilot its ship, which the host must have spawned.
    pub fn assign_ships(&mut self) -> Result<()> {
        if let Some(mut host) = self.host.session.as_host()
            && self.part != Part::Watcher
        {
            let players = self.guests.iter().map(|guest| guest.session.player());
            self.pilots = players.flatten().collect();
            for (&ship, &pilot) in self.ids.iter().zip(&self.pilots) {
                host.set_owner(ship, Some(pilot))?;
            }
        }
        Ok(())
    }

    /// One turn of the host's loop. Returns how many ticks ran; the first makes the ledger's edits.
    pub fn run_host(&mut self) -> Result<usize> {
        let session = &mut self.host.session;
        session.update();
        drain_events(session)?;
        let mut ticks = 0;
        while let Some(mut tick) = session.next_tick() {
            if let Some(mut host) = tick.as_host() {
                for &pilot in &self.pilots {
                    std::hint::black_box(host.input::<Controls>(pilot));
                    self.inputs_read += usize::from(host.has_input(pilot));
                }
                apply::<B>(&mut host, &self.ledger.edits, &mut self.ids)?;
                self.ledger.edits.clear();
            }
            ticks += 1;
        }
        self.ticks += ticks;
        Ok(ticks)
    }

    /// One turn of a guest's loop.
    pub fn run_guest(&mut self, guest: usize) -> Result<()> {
        let session = &mut self.guests[guest].session;
        session.update();
        if self.part != Part::Watcher {
            session.set_input(Controls::at(self.ticks + guest));
        }
        drain_events(session)?;
        while session.next_tick().is_some() {}
        if self.guests_draw {
            (session.view().iter::<B>()).for_each(|body| _ = std::hint::black_box(body));
        }
        Ok(())
    }

    /// One tick of everyone, the host first. Reports how long the host took, then each guest.
    pub fn tick(&mut self, mut took: impl FnMut(Option<usize>, Duration)) -> Result<()> {
        self.ledger.changes.clear();
        self.network.advance(TICK);
        let start = Instant::now();
        let ticks = self.run_host()?;
        took(None, start.elapsed());
        ensure!(ticks == 1, "the host ran {ticks} ticks in the time of one");
        for guest in 0..self.guests.len() {
            let start = Instant::now();
            self.run_guest(guest)?;
            took(Some(guest), start.elapsed());
        }
        Ok(())
    }

    /// Runs ticks with no motion until `reached` has no complaint, and fails with its last one.
    pub fn settle(&mut self, mut reached: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        for _ in 0..PATIENCE {
            self.tick(|_, _| {})?;
            if reached(self).is_ok() {
                break;
            }
        }
        reached(self)
    }
}

fn apply<B: Body>(host: &mut Host<'_>, edits: &[Edit], ids: &mut Vec<EntityId>) -> Result<()> {
    for edit in edits {
        match edit {
            Edit::Move(slot, pose) => host.set(ids[slot.0], B::of(pose))?,
            Edit::SetHealth(slot, health) => host.set(ids[slot.0], Health(*health))?,
            Edit::Spawn(slot, pose) => {
                ids.resize(ids.len().max(slot.0 + 1), EntityId::default());
                ids[slot.0] = host.spawn((B::of(pose), Health(pose.health), Kind(pose.kind)))?;
            }
            Edit::Despawn(slot) => {
                host.despawn(ids[slot.0]);
            }
        }
    }
    Ok(())
}

fn drain_events(session: &mut Session) -> Result<()> {
    while let Some(event) = session.next_event() {
        match event {
            Event::Closed(error) => bail!("a session closed: {error}"),
            Event::Left { name, .. } => bail!("{name} lost its seat"),
            _ => {}
        }
    }
    Ok(())
}
