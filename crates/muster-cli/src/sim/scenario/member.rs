//! One running copy of the game: its loop, and the checks that run in each frame.

use std::collections::BTreeMap;
use std::time::Duration;

use muster::{Error, Event, PlayerId, Refusal, Session, Status};
use muster_sim::Machine;

use super::admission::Pass;
use super::check::{Checked, Identity, Replica, ShownEffects, ViewChecker, loss, require};
use super::game::{self, Pad, Process};
use super::hosting::{Hosting, refused};
use super::messenger::Messenger;
use super::recipe::{REPLAY_COST, one_in, pick};
use super::restart::SavedGame;
use super::simulation::Context;

/// A host skips the ticks of a longer frame.
const LONGEST_CATCH_UP: Duration = Duration::from_millis(250);

/// Tells apart the players who share a machine. It is the end of a player's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalName(pub u8);

/// What a machine needs to take its seats again after a restart.
#[derive(Clone)]
pub struct Profile {
    pub machine: Machine,
    pub identity: Identity,
    pub secret: [u8; 32],
    /// A dedicated server has none.
    pub names: Vec<LocalName>,
    pub pass: Option<Pass>,
    /// The seats that it must keep.
    pub promised_seats: BTreeMap<LocalName, PlayerId>,
    pub was_banned: bool,
}

pub struct Member {
    pub session: Session,
    pub profile: Profile,
    pub identity: Identity,
    pub view_checker: ViewChecker,
    pub effects: ShownEffects,
    pub replica: Replica,
    pub messenger: Messenger,
    /// While it hosts, and while it leaves after that.
    pub hosting: Option<Hosting>,
    /// What it was started from, until it hosts.
    pub save: Option<SavedGame>,
    pub paused_until: Duration,
    /// Its connections may be broken until then, without anyone having noticed.
    pub unsettled_until: Duration,
    /// Its datagrams are forged, so nothing is promised to it.
    pub is_forged: bool,
    /// It was asked to leave or was kicked, so its session may close.
    pub is_dismissed: bool,
    /// It is a guest that has been told to reload, and not yet that the world has arrived.
    pub awaits_sync: bool,
    was_seated: bool,
    loads_until: Option<Duration>,
    next_hitch: Duration,
    last_frame: Duration,
    pad: Pad,
}

impl Member {
    pub fn new(session: Session, profile: Profile, process: Process) -> Self {
        Self {
            session,
            identity: profile.identity,
            view_checker: ViewChecker::new(profile.identity),
            effects: ShownEffects::default(),
            replica: Replica::default(),
            messenger: Messenger::new(process, profile.identity),
            profile,
            hosting: None,
            save: None,
            paused_until: Duration::ZERO,
            unsettled_until: Duration::ZERO,
            is_forged: false,
            is_dismissed: false,
            awaits_sync: false,
            was_seated: false,
            loads_until: None,
            next_hitch: Duration::ZERO,
            last_frame: Duration::ZERO,
            pad: Pad::default(),
        }
    }

    /// One turn of the game's loop.
    pub fn frame(&mut self, context: &mut Context) -> Checked {
        let was_synced = matches!(self.session.status(), Status::Live | Status::HostAway);
        self.session.update();
        self.read_events(context)?;
        // A world is dropped when the next host answers, and the event waits for that host's roster.
        let is_syncing = matches!(self.session.status(), Status::Connecting | Status::Syncing);
        if was_synced && is_syncing && !self.awaits_sync {
            self.view_checker.change_host();
        }
        self.load(context);
        self.follow_role(context)?;
        self.act(context);
        let mut has_ticked = false;
        while let Some(mut tick) = self.session.next_tick() {
            if tick.is_replay() {
                self.profile.machine.skip_clock(REPLAY_COST);
            }
            match tick.as_host().zip(self.hosting.as_mut()) {
                Some((mut host, hosting)) => {
                    has_ticked = true;
                    hosting.tick(&mut host, context)?;
                }
                None if self.is_forged => drop(game::steer(&mut tick)),
                None => drop(game::steer(&mut tick).map_err(refused)?),
            }
        }
        self.follow_pause(has_ticked, context)?;
        self.read_events(context)?;
        self.messenger
            .read(&mut self.session, self.is_forged, context)?;
        (context.messages).observe(self.messenger.process, self.identity, &self.session);
        self.watch(has_ticked, context)?;
        if let Some(hitch) = context.recipe.hitch
            && self.session.is_host()
            && context.now >= self.next_hitch
        {
            (self.paused_until, self.next_hitch) =
                (context.now + hitch.length, context.now + hitch.interval);
        }
        let recording = self.hosting.as_ref().and_then(|it| it.recording.as_ref());
        match recording.is_some_and(|it| it.is_long_enough()) {
            true => self.finish_recording(context),
            false => Ok(()),
        }
    }

    fn watch(&mut self, has_ticked: bool, context: &mut Context) -> Checked {
        if self.is_forged {
            // Whatever a forged host has told it, reading that must not panic.
            std::hint::black_box(self.session.view().iter::<game::Glide>().count());
            return Ok(());
        }
        if self.profile.names.is_empty() {
            return Ok(());
        }
        let status = self.session.status();
        if context.leak.is_none() {
            let secrecy = (self.view_checker).check_secrecy(
                &self.session,
                &context.value_log,
                &context.recipe,
            );
            context.leak = secrecy
                .err()
                .map(|it| it.during(status).by(self.identity).at(context.now));
        }
        let known = (&context.value_log, &context.recipe);
        // A host's changes are reported when it sends the world.
        let is_fresh = |it: &Hosting| has_ticked && it.world.tick() == self.session.latest().tick();
        if status != Status::Closed && self.hosting.as_ref().is_none_or(is_fresh) {
            (self.view_checker).watch(&mut self.session, known, context.now)?;
        }
        (self.effects).read(&mut self.session, self.identity, known)
    }

    /// A host counts the time of a pause, and ends it once the storm is over.
    fn follow_pause(&mut self, has_ticked: bool, context: &mut Context) -> Checked {
        let elapsed = context.now - std::mem::replace(&mut self.last_frame, context.now);
        let host = self.session.as_host().filter(|host| host.is_paused());
        let Some((mut host, hosting)) = host.zip(self.hosting.as_mut()) else {
            return Ok(());
        };
        if !has_ticked && elapsed < LONGEST_CATCH_UP {
            hosting.wait(elapsed, context);
        }
        host.set_paused(context.is_active).map_err(refused)
    }

    /// Simulates the time that loading a level takes.
    fn load(&mut self, context: &mut Context) {
        if context.recipe.manual_loading && self.session.status() == Status::Loading {
            let time = Duration::from_millis(pick(&mut context.rng, &[0, 100, 500, 2000]));
            if *self.loads_until.get_or_insert(context.now + time) <= context.now {
                self.loads_until = None;
                self.session.finish_loading();
                context.log(format_args!("{} has loaded", self.identity));
            }
        }
    }

    /// Notices that it has begun or ceased to host, and what has happened to its roster meanwhile.
    pub fn follow_role(&mut self, context: &mut Context) -> Checked {
        let is_leaving = matches!(self.session.status(), Status::Leaving | Status::Closed);
        match (&mut self.hosting, self.session.as_host()) {
            (None, None) => return Ok(()),
            (None, Some(host)) => {
                let origin = (self.save.take(), &self.replica);
                self.hosting = Some(Hosting::begin(&host, self.identity, origin, context)?);
                context.takeovers += 1;
            }
            (Some(hosting), Some(host)) if !hosting.world.has_same_seats(host.roster()) => {
                let earlier = hosting.world.clone();
                hosting.follow_roster(host.roster(), context);
                hosting.audit(&host, &earlier)?;
                earlier.check_leavers_input(&host)?;
            }
            (Some(_), Some(_)) => {}
            (Some(hosting), None) if is_leaving => {
                hosting.follow_roster(self.session.roster(), context);
            }
            (Some(hosting), None) => {
                let (term, session) = (hosting.term, self.session.roster().session());
                context.log(format_args!("{} gives way to another host", self.identity));
                loss::check_yield(&context.history, term, session, context.now)?;
                context.history.end(term, context.now);
                self.finish_recording(context)?;
                (self.hosting, self.replica) = (None, Replica::default());
                self.view_checker.change_host();
            }
        }
        self.hosting.as_ref().map_or(Ok(()), |hosting| {
            let state = &mut context.history.term(hosting.term).state;
            state.check_awaited(self.session.roster())?;
            context.admission.check(self.session.roster(), state)
        })
    }

    pub fn finish_recording(&mut self, context: &Context) -> Checked {
        let recording = self.hosting.as_mut().and_then(|it| it.recording.take());
        recording.map_or(Ok(()), |it| it.finish(&mut self.session, &context.protocol))
    }

    pub fn leave(&mut self, context: &mut Context) -> Checked {
        self.is_dismissed = true;
        self.paused_until = self.paused_until.min(context.now);
        self.profile.machine.wake();
        context.messages.leave(self.messenger.process);
        self.session.leave();
        if let Some(hosting) = &mut self.hosting {
            hosting.leave(self.session.roster(), context);
            context.has_host_left = true;
        }
        self.finish_recording(context)
    }

    fn read_events(&mut self, context: &mut Context) -> Checked {
        while let Some(event) = self.session.next_event() {
            context.log(format_args!("{}: {event:?}", self.identity));
            match event {
                Event::Connected => {
                    self.was_seated = true;
                    self.view_checker.start_afresh();
                    self.replica.complete_until = None;
                }
                Event::Hosting => {
                    self.effects.relink();
                    self.awaits_sync = false;
                    self.view_checker.change_host();
                }
                Event::HostChanged { .. } => self.view_checker.change_host(),
                Event::Reload => {
                    self.view_checker.reload();
                    (self.awaits_sync, self.loads_until) = (!self.session.is_host(), None);
                }
                Event::Synced => {
                    self.awaits_sync = false;
                    self.effects.relink();
                }
                Event::MessagesLost => {
                    context.messages.excuse(self.messenger.process);
                    // Another host has welcomed it as a newcomer, and its roster is still on the way.
                    if self.was_seated && self.session.status() == Status::Connecting {
                        self.view_checker.change_host();
                    }
                }
                Event::Closed(error) => {
                    context.messages.excuse(self.messenger.process);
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
            _ if self.is_forged || self.is_dismissed => true,
            Error::Refused(Refusal::Banned { .. }) | Error::Banned { .. } => {
                self.profile.was_banned
            }
            Error::Refused(_) => context.admission.may_refuse(self.identity),
            Error::NoAnswer { .. } | Error::Unreachable { .. } => {
                !self.was_seated && context.has_stormed
            }
            Error::HostLeft => context.has_host_left && !context.history.owes_hand_over(),
            Error::SeatLost | Error::HostLost => context.recipe.may_lose_seats(),
            _ => false,
        }
    }

    /// Generates the local players' input and messages.
    fn act(&mut self, context: &mut Context) {
        let rng = &mut context.rng;
        if !context.is_active {
            self.pad = Pad::default();
        } else if one_in(rng, 15) {
            self.pad.push = [(); 2].map(|()| pick(rng, &[0, 0, 127, -128, 33, -6]));
        }
        for index in 0..self.session.local_players().len() {
            let pad = Pad {
                fire: context.is_active && one_in(rng, 25),
                turn: self.pad.push[1].into(),
                ..self.pad
            };
            (self.session).set_input_for(self.session.local_players()[index], pad);
        }
        if context.is_active {
            self.messenger.chat(&mut self.session, context);
        }
    }
}
