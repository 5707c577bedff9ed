//! One machine's game, which checks what it is shown and what it confirms.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use muster::{
    Change, Desync, Effect, EffectId, EntityId, Error, Event, Playback, Protocol, RollbackStats,
    Session, Status, TickNumber,
};
use muster_sim::Machine;

use super::game::{self, Bang, Memory, Pad, Pawn};
use super::ledger::{Ledger, Runs};
use crate::sim::scenario::check::{Checked, Promise, Sink, Violation, require};
use crate::sim::scenario::recipe::one_in;

pub const ROGUE: &str = "Rogue";

/// What outlasts a process.
#[derive(Clone)]
pub struct Profile {
    pub name: String,
    pub secret: [u8; 32],
    pub machine: Machine,
    pub watches: bool,
    pub shares_its_machine: bool,
}

/// What its players do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hands {
    Random,
    Still,
    /// They fire and turn in the next frame, and are then still.
    FireOnce,
}

/// How far its world can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Sound,
    /// Its rules move a pawn too far in this tick.
    Faulty(TickNumber, EntityId),
    /// Its datagrams are damaged, so anything may become of it.
    Forged,
}

pub struct Player {
    pub profile: Profile,
    pub session: Session,
    pub hands: Hands,
    pub health: Health,
    /// When its next frame is due.
    pub due: Duration,
    pub desyncs: Vec<Desync>,
    /// The effects that have been shown and not withdrawn.
    pub bangs: BTreeMap<EffectId, (EntityId, u32)>,
    recording: Option<Sink>,
    frame: Duration,
    step: i8,
    memory: Memory,
    runs: Runs,
    known: BTreeSet<EntityId>,
}

pub fn failed(error: impl Into<Error>) -> Violation {
    Promise::Authority.broken(format!("was refused a lawful call: {}", error.into()))
}

impl Player {
    pub fn new(profile: Profile, session: Session, frame: Duration) -> Self {
        Self {
            health: if profile.name == ROGUE {
                Health::Forged
            } else {
                Health::Sound
            },
            profile,
            session,
            hands: Hands::Random,
            due: Duration::ZERO,
            desyncs: Vec::new(),
            bangs: BTreeMap::new(),
            recording: None,
            frame,
            step: 0,
            memory: Memory::default(),
            runs: Runs::default(),
            known: BTreeSet::new(),
        }
    }

    pub fn stats(&self) -> RollbackStats {
        self.session.stats().rollback.unwrap_or_default()
    }

    fn give_input(&mut self, rng: &mut Rng) {
        let (step, fire, turn) = match self.hands {
            Hands::Random if one_in(rng, 8) => (rng.i8(-3..=3), rng.bool(), rng.i16(-9..=9)),
            Hands::Random => (self.step, false, 0),
            Hands::Still => (0, false, 0),
            Hands::FireOnce => {
                self.hands = Hands::Still;
                (0, true, 1)
            }
        };
        self.step = step;
        for player in self.session.local_players().to_vec() {
            self.session.set_input_for(player, Pad { step, fire, turn });
        }
    }

    fn run_ticks(&mut self) -> Checked {
        while let Some(mut tick) = self.session.next_tick() {
            let Some(mut host) = tick.as_host() else {
                return Err(Promise::Lockstep.broken("ran a tick with no powers".into()));
            };
            match game::rules(&mut host, &mut self.memory) {
                Ok(run) => self.runs.add(run),
                Err(_) if self.health == Health::Forged => {}
                Err(error) => return Err(failed(error)),
            }
            if let Health::Faulty(tick, id) = self.health
                && tick == host.tick()
            {
                host.modify(id, |it: &mut Pawn| it.x += 1000)
                    .map_err(failed)?;
            }
        }
        Ok(())
    }

    fn check(&mut self, ledger: &mut Ledger) -> Checked {
        for change in self.session.changes() {
            let is_in_order = match change {
                Change::Spawned(id) => self.known.insert(id),
                Change::Despawned(id) | Change::LeftView(id) => self.known.remove(&id),
                _ => true,
            };
            require!(Order, is_in_order, "was told of {change:?} out of turn");
        }
        let latest = self.session.latest();
        let held = BTreeSet::from_iter(latest.iter::<()>().map(|it| it.0));
        require!(
            Order,
            held == self.known,
            "holds {held:?}, and was told of {:?}",
            self.known
        );
        let mut confirmed = self.runs.take_confirmed(latest);
        if self.health != Health::Sound {
            return Ok(());
        }
        confirmed.try_for_each(|run| ledger.confirm(run))?;
        ledger.check_world(latest)
    }

    pub fn frame(
        &mut self,
        now: Duration,
        ledger: &mut Ledger,
        rng: &mut Rng,
        log: super::Log<'_>,
    ) -> Checked {
        self.due = now.max(self.due + self.frame);
        self.profile.machine.wake();
        self.session.update();
        while let Some(event) = self.session.next_event() {
            if !matches!(event, Event::OwnerChanged { .. } | Event::Leaving(_)) {
                log(format_args!("{now:.3?} {}: {event:?}", self.profile.name));
            }
            match event {
                Event::Hosting => {
                    if let Some(mut host) = self.session.as_host() {
                        host.set_value(ledger.next_term()).map_err(failed)?;
                    }
                }
                // The leaver's entities have gone.
                Event::Leaving(_) => {
                    if let Some(mut host) = self.session.as_host() {
                        game::note_edit(&mut host).map_err(failed)?;
                    }
                }
                Event::Desync(desync) if self.health != Health::Forged => {
                    self.desyncs.push(*desync)
                }
                _ => {}
            }
        }
        self.give_input(rng);
        self.run_ticks()?;
        while let Some(effect) = self.session.next_effect() {
            match effect {
                Effect::Shown {
                    id,
                    entity,
                    effect: Bang(shot),
                } => self.bangs.insert(id, (entity, shot)),
                Effect::Withdrawn(id) => self.bangs.remove(&id),
            };
        }
        std::hint::black_box(self.session.view().iter::<Pawn>().count());
        self.check(ledger)
    }

    pub fn start_recording(&mut self) -> Result<bool, Violation> {
        let may = self.recording.is_none()
            && self.health == Health::Sound
            && self.session.status() == Status::Live;
        if may {
            let sink = self.recording.insert(Sink::default()).clone();
            self.session.record_to(sink).map_err(failed)?;
        }
        Ok(may)
    }

    /// Plays back its recording, if it has one. The rules must run what they ran live.
    pub fn check_recording(
        &mut self,
        protocol: &Protocol,
        ledger: &mut Ledger,
        rng: &mut Rng,
    ) -> Checked {
        let Some(sink) = self.recording.take() else {
            return Ok(());
        };
        self.session.stop_recording().map_err(failed)?;
        let mut playback = Playback::from_bytes(protocol, sink.take()).map_err(failed)?;
        let (mut memory, mut has_sought) = (Memory::default(), false);
        loop {
            while let Some(mut tick) = playback.next_tick() {
                if let Some(mut host) = tick.as_host() {
                    ledger.confirm(game::rules(&mut host, &mut memory).map_err(failed)?)?;
                }
            }
            if playback.step() {
                continue;
            }
            if std::mem::replace(&mut has_sought, true) {
                break;
            }
            playback.seek(playback.duration().mul_f64(rng.f64()));
        }
        let problem = playback.problems().next();
        require!(Durability, problem.is_none(), "recorded with {problem:?}");
        Ok(())
    }
}
