//! One running copy of the game: its loop, with the checks that go with each turn.

use std::collections::BTreeMap;
use std::time::Duration;

use muster::{Error, Event, Host, PlayerId, Session, Status, To, WorldError};

use super::check::{Checked, Identity, Promise, Snapshot, Violation, Witness, require};
use super::director::{Director, Viewpoints};
use super::game::{self, Note, Pad};
use super::recipe::{one_in, pick};
use super::stage::Context;
use crate::Machine;

/// One tick in this many, the host's world is also read before the rules run.
const AUDIT_INTERVAL: u32 = 8;

/// What a machine needs to take its seats again after a restart.
#[derive(Clone)]
pub struct Profile {
    pub machine: Machine,
    pub identity: Identity,
    pub secret: [u8; 32],
    pub players: usize,
    pub vested_seats: Option<Vec<PlayerId>>,
}

pub struct Actor {
    pub session: Session,
    pub profile: Profile,
    pub identity: Identity,
    pub witness: Witness,
    /// Its world after its last tick, while it hosts.
    pub snapshot: Option<Snapshot>,
    /// The seats that it is promised to keep.
    pub vested_seats: Option<Vec<PlayerId>>,
    pub paused_until: Duration,
    /// Its datagrams are forged, so nothing is promised to it.
    pub is_rogue: bool,
    /// It was asked to leave or was kicked, so its session may close.
    pub is_dismissed: bool,
    pub was_seated: bool,
    viewpoints: Viewpoints,
    pad: Pad,
    process: u32,
    notes_sent: u32,
    /// The last note read from each process.
    notes_read: BTreeMap<u32, u32>,
}

impl Actor {
    pub fn new(session: Session, profile: Profile, process: u32) -> Self {
        Self {
            session,
            identity: profile.identity,
            witness: Witness::new(profile.identity),
            vested_seats: profile.vested_seats.clone(),
            profile,
            snapshot: None,
            paused_until: Duration::ZERO,
            is_rogue: false,
            is_dismissed: false,
            was_seated: false,
            viewpoints: Viewpoints::new(),
            pad: Pad::default(),
            process,
            notes_sent: 0,
            notes_read: BTreeMap::new(),
        }
    }

    /// One turn of the game's loop.
    pub fn frame(&mut self, context: &mut Context) -> Checked {
        let was_synced = matches!(self.session.status(), Status::Live | Status::HostAway);
        self.session.update();
        // A world is dropped when the next host answers, and the event waits for that host's roster.
        if was_synced && matches!(self.session.status(), Status::Connecting | Status::Syncing) {
            self.witness.change_host();
        }
        self.read_events(context)?;
        match self.session.as_host() {
            None => (self.snapshot, self.viewpoints) = (None, Viewpoints::new()),
            // A newcomer may be sent the world before the next tick.
            Some(host) if (self.snapshot.as_ref()).is_some_and(|it| !it.has_same_seats(&host)) => {
                let world = Snapshot::take(&host, &self.viewpoints);
                (context.chronicle).add(
                    &world,
                    self.snapshot.as_ref(),
                    &context.recipe,
                    context.now,
                );
            }
            Some(_) => {}
        }
        self.act(context);
        let mut has_ticked = false;
        while let Some(mut tick) = self.session.next_tick() {
            match tick.as_host() {
                Some(mut host) => {
                    has_ticked = true;
                    host_tick(&mut host, &mut self.snapshot, &mut self.viewpoints, context)?;
                }
                None if self.is_rogue => drop(game::steer(&mut tick)),
                None => game::steer(&mut tick).map_err(refused)?,
            }
        }
        self.read_events(context)?;
        self.read_notes(context)?;
        // The host's own view is up to date when it has just sent the world.
        let last_tick = self.snapshot.as_ref().map(Snapshot::tick);
        let is_fresh = has_ticked && last_tick == Some(self.session.latest().tick());
        let is_watching = self.profile.players > 0
            && !matches!(self.session.status(), Status::Leaving | Status::Closed)
            && (is_fresh || !self.session.is_host());
        if self.is_rogue {
            // Whatever a forged host has told it, reading that must not panic.
            std::hint::black_box(self.session.view().iter::<game::Glide>().count());
        } else if is_watching {
            (self.witness).watch(&mut self.session, &context.chronicle, context.now)?;
        }
        Ok(())
    }

    pub fn leave(&mut self, context: &mut Context) {
        (self.is_dismissed, self.paused_until) = (true, Duration::ZERO);
        if let Some(world) = &self.snapshot {
            context.chronicle.add_farewell(world, context.now);
        }
        self.session.leave();
    }

    fn read_events(&mut self, context: &mut Context) -> Checked {
        while let Some(event) = self.session.next_event() {
            context.tell(format_args!("{}: {event:?}", self.identity));
            match event {
                Event::Connected => {
                    context.may_lose_notes |= self.was_seated;
                    self.was_seated = true;
                    self.witness.start_afresh();
                    (self.snapshot, self.viewpoints) = (None, Viewpoints::new());
                }
                Event::Hosting | Event::HostChanged { .. } => {
                    context.may_lose_notes |= matches!(event, Event::HostChanged { .. });
                    self.witness.change_host();
                    (self.snapshot, self.viewpoints) = (None, Viewpoints::new());
                }
                Event::MessagesLost => context.may_lose_notes = true,
                Event::Closed(error) => {
                    let is_allowed = self.may_close(&error, context);
                    require!(Seats, is_allowed, "was closed: {error}");
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn may_close(&self, error: &Error, context: &Context) -> bool {
        match error {
            _ if self.is_rogue || self.is_dismissed => true,
            Error::NoAnswer { .. } | Error::Unreachable { .. } => {
                !self.was_seated && context.has_stormed
            }
            Error::SeatLost | Error::HostLost => context.recipe.holds_seats_briefly,
            _ => false,
        }
    }

    /// The players' own doings: input and messages.
    fn act(&mut self, context: &mut Context) {
        let rng = &mut context.rng;
        if !context.is_lively {
            self.pad = Pad::default();
        } else if one_in(rng, 15) {
            self.pad.push = [(); 2].map(|()| pick(rng, &[0, 0, 127, -128, 33, -6]));
        }
        for player in self.session.local_players().to_vec() {
            let pad = Pad {
                fire: context.is_lively && one_in(rng, 25),
                turn: self.pad.push[1].into(),
                ..self.pad
            };
            self.session.set_input_for(player, pad);
        }
        if context.is_lively && one_in(rng, 20) && self.session.status() == Status::Live {
            let note = Note {
                process: self.process,
                number: self.notes_sent + 1,
                padding: vec![7; if one_in(rng, 20) { 2500 } else { 3 }],
            };
            self.notes_sent += u32::from(self.session.send(To::Everyone, &note).is_ok());
        }
    }

    fn read_notes(&mut self, context: &Context) -> Checked {
        while let Some(received) = self.session.next_message::<Note>() {
            let (process, number) = (received.message.process, received.message.number);
            let sender = received.from.and_then(|it| self.session.roster().get(it));
            let sender = sender.and_then(|player| Identity::of_player(player.name()));
            if self.is_rogue || sender.is_none_or(|it| context.rogues.contains(&it)) {
                // A sender who has since left the roster cannot be told from a rogue.
                self.notes_read.remove(&process);
                continue;
            }
            if let Some(last) = self.notes_read.insert(process, number) {
                let is_next = number == last + 1 || (number > last && context.may_lose_notes);
                require!(
                    Order,
                    is_next,
                    "read note {number} of process {process} after {last}"
                );
            }
        }
        Ok(())
    }

    /// Forgets the notes of processes that have long ended.
    pub fn forget_notes(&mut self, is_running: impl Fn(u32) -> bool) {
        self.notes_read.retain(|&process, _| is_running(process));
    }

    pub fn process(&self) -> u32 {
        self.process
    }
}

fn refused(error: WorldError) -> Violation {
    Promise::Authority.broken(format!("was refused a lawful change: {error}"))
}

fn host_tick(
    host: &mut Host<'_>,
    snapshot: &mut Option<Snapshot>,
    viewpoints: &mut Viewpoints,
    context: &mut Context,
) -> Checked {
    let is_due = !context.rogues.is_empty() || one_in(&mut context.rng, AUDIT_INTERVAL);
    match snapshot {
        None => (context.chronicle).check_inheritance(&Snapshot::take(host, viewpoints))?,
        Some(earlier) if is_due || !earlier.has_same_seats(host) => {
            Snapshot::take(host, viewpoints).check_follows(earlier, Promise::Authority)?;
            earlier.check_leavers_input(host)?;
        }
        Some(_) => {}
    }
    game::steer(host).map_err(refused)?;
    direct(host, viewpoints, context).map_err(refused)?;
    let world = Snapshot::take(host, viewpoints);
    world.check()?;
    (context.chronicle).add(&world, snapshot.as_ref(), &context.recipe, context.now);
    *snapshot = Some(world);
    Ok(())
}

fn direct(
    host: &mut Host<'_>,
    viewpoints: &mut Viewpoints,
    context: &mut Context,
) -> Result<(), WorldError> {
    viewpoints.retain(|&player, _| host.roster().get(player).is_some());
    let (tick, pace) = (host.tick(), context.recipe.pace * f64::from(host.dt()));
    let operations = (2.0 * pace * context.rng.f64() + context.rng.f64()) as usize;
    let mut director = Director {
        host,
        recipe: &context.recipe,
        rng: &mut context.rng,
        viewpoints,
    };
    let mut done = Vec::new();
    if context.is_lively {
        director.drift()?;
        for _ in 0..operations {
            done.push(director.operate()?);
        }
    }
    if !context.is_frozen {
        director.seat_players()?;
    }
    for (operation, id) in done {
        context.tell(format_args!("  tick {tick}: {operation:?} {id}"));
    }
    Ok(())
}
