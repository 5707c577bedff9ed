//! Composes the layers into one state machine: a session, replication or rollback on it, saves and recordings.

pub(crate) mod config;
mod deferred;
mod effects;
mod host;
mod recording;
mod seats;
mod sides;
mod stats;
mod tick;

use std::sync::Arc;

pub use host::Host;
pub use seats::Ban;
pub use stats::Stats;
pub use tick::{Tick, next_replayed_tick};

use crate::base::ids::PlayerId;
use crate::base::time::Time;
use crate::input::Screen;
use crate::replication::{ReplicationConfig, ReplicationHost};
use crate::rollback::Simulation;
use crate::schema::Data;
use crate::schema::protocol::Registry;
use crate::session::error::Error;
use crate::session::layer::{HostOrGuest, SessionLayer};
use crate::session::port::Port;
use crate::session::sync::HostSync;
use crate::storage::recording::Recorder;
use crate::storage::store_session;
use crate::storage::{SavedWorld, restore_session};
use crate::world::World;
use crate::world::changes::Change;
use crate::world::slot_set::SlotSet;
use crate::world::view::View;
use crate::world::view::watcher::ViewWatcher;
use config::Config;
use deferred::{DeferredActions, SharedTick};
use effects::UnreadEffects;
use host::Powers;
use sides::{AnyGuest, AnyHost, Either, Keeper, Synchronisation};
use tick::TickOf;

/// One machine's part in a game, with no I/O.
///
/// Its owner calls [`advance`](Self::advance) with the time, hands its `session` what the transport
/// has received and updates that, and then runs [`next_tick`](Self::next_tick) until there is none.
pub struct Member {
    /// The lobby, messages and connections.
    pub session: SessionLayer<Synchronisation>,
    replication: ReplicationConfig,
    /// The save to host from.
    saved: Option<SavedWorld>,
    recorder: Option<Box<Recorder>>,
    effects: UnreadEffects,
    watcher: ViewWatcher,
    deferred: DeferredActions,
}

impl Member {
    /// A member that has yet to [`host`](Self::host) or join. `seed` is random.
    pub fn new(
        registry: Arc<Registry>,
        config: Config,
        seed: [u8; 32],
        now: Time,
    ) -> Result<Self, Error> {
        let config = config.checked(&registry)?;
        let guest = AnyGuest::new(registry.clone(), config.replication, now);
        Ok(Self {
            session: SessionLayer::new(registry, config.session, guest, seed, now),
            replication: config.replication,
            saved: config.world,
            recorder: None,
            effects: UnreadEffects::default(),
            watcher: ViewWatcher::default(),
            deferred: DeferredActions::default(),
        })
    }

    /// Opens a new session with an empty world, or the saved one.
    pub fn host(&mut self, port: &mut dyn Port) -> Result<(), Error> {
        let (endpoint, session) = (port.listen()?, &mut self.session);
        let (registry, now) = (session.registry().clone(), session.now());
        let config = self.replication;
        let Some(saved) = self.saved.take() else {
            let host = AnyHost::new(registry, config, now);
            let snapshot = session.new_snapshot(host.last_tick())?;
            return session.host(snapshot, host, false, endpoint);
        };
        let (mut world, highest) = saved.restore(registry, config.max_entities)?;
        let host = match world.registry.rollback {
            None => Either::Replication(ReplicationHost::restore(&world, highest, config, now)),
            Some(_) => {
                AnyHost::rolling_back(Simulation::restore(&mut world), config.max_entities, now)
            }
        };
        let mut snapshot = session.new_snapshot(saved.tick())?;
        restore_session(&saved, &mut snapshot, session.options(), session.identity())?;
        session.host(snapshot, host, true, endpoint)
    }

    /// The host's world as it is now.
    pub fn save(&self) -> Result<SavedWorld, Error> {
        let (HostOrGuest::Host(host), Some(snapshot)) =
            (self.session.sync(), self.session.snapshot())
        else {
            return Err(Error::NotAllowed(
                "only the host holds the whole world, so only it can save",
            ));
        };
        let is_ticking = matches!(host, Either::Replication(it) if it.is_ticking());
        let tick = host.last_tick() + u64::from(is_ticking);
        let stored = store_session(&snapshot, self.session.identity(), host.world(), tick);
        SavedWorld::of((host.world(), tick), &snapshot.roster.properties, stored)
            .map_err(|problem| problem.at(None).into())
    }

    /// Sends what the last frame left unsent, and moves the clock on.
    pub fn advance(&mut self, now: Time, port: &mut dyn Port) {
        self.flush_if_due(port);
        self.session.advance(now);
    }

    /// Flushes, unless that has been done since the last update.
    pub fn flush_if_due(&mut self, port: &mut dyn Port) {
        if !self.session.is_flushed() {
            self.flush(port);
        }
    }

    /// Ends the open tick, if there is one, and sends all that waits.
    pub fn flush(&mut self, port: &mut dyn Port) {
        self.act_on_confirmed_ticks(port);
        self.observe();
        self.session.flush(port);
        self.collect_effects();
    }

    /// In a rollback game, does what the rules of confirmed ticks have asked of the session.
    #[inline]
    fn act_on_confirmed_ticks(&mut self, port: &mut dyn Port) {
        let Keeper::Rollback(side) = self.session.keeper_mut() else {
            return;
        };
        side.finish_tick();
        let confirmed = side.simulation().confirmed_tick();
        while let Some(action) = self.deferred.next_due(confirmed) {
            if let Some(Err(error)) = self.as_host(port).map(|mut host| action(&mut host)) {
                tracing::warn!("what the rules asked of the session has failed: {error}");
            }
        }
        self.session.share_roster();
    }

    /// Leaves now, sending the last messages once and waiting for nothing.
    pub fn leave_at_once(&mut self, port: &mut dyn Port) {
        self.session.leave();
        self.flush(port);
        self.session.close_at_once(port);
    }

    /// The next tick that is due. With none, it flushes.
    ///
    /// While the game is paused, synchronisation still needs ticks. Those are run here, and not given out.
    pub fn next_tick<'a>(&'a mut self, port: &'a mut dyn Port) -> Option<Tick<'a>> {
        loop {
            self.observe();
            let rolls_back = matches!(self.session.keeper(), Keeper::Rollback(_));
            if rolls_back {
                self.session.share_roster();
            }
            if !self.session.begin_tick() {
                self.flush(port);
                return None;
            }
            if rolls_back {
                self.deferred.forget_from(self.world().now);
            }
            let world = self.world();
            if !world.pace().skips(world.now) {
                return Some(self.current_tick(port));
            }
        }
    }

    /// Reads the clock between two ticks, if this is a guest whose replays have a budget.
    #[inline]
    pub fn time_replays(&mut self, clock: impl FnOnce() -> Time) {
        if self.replication.replay_budget.is_some()
            && let Keeper::Guest(guest) = self.session.keeper_mut()
        {
            guest.time_replays(clock());
        }
    }

    /// The world of the open tick.
    #[inline]
    fn world(&self) -> &World {
        match self.session.keeper() {
            Keeper::Host(host) => host.world(),
            Keeper::Guest(guest) => guest.world(),
            Keeper::Rollback(side) => side.simulation().present(),
        }
    }

    /// The tick that [`next_tick`](Self::next_tick) gave, which the caller knows to be open still.
    #[inline]
    pub fn current_tick<'a>(&'a mut self, port: &'a mut dyn Port) -> Tick<'a> {
        Tick(match self.has_shared_tick() {
            true => TickOf::Rollback(self.shared_tick()),
            false => TickOf::Replication(self, port),
        })
    }

    /// Whether a tick of a rollback game is open.
    #[inline]
    fn has_shared_tick(&self) -> bool {
        matches!(self.session.keeper(), Keeper::Rollback(side) if side.simulation().is_ticking())
    }

    fn shared_tick(&mut self) -> SharedTick<'_> {
        let deferred = self.session.is_host().then_some(&mut self.deferred);
        let Keeper::Rollback(side) = self.session.keeper_mut() else {
            unreachable!("only a rollback game has shared ticks");
        };
        let (world, roster) = side.simulation_mut().for_rules();
        SharedTick {
            world,
            roster,
            deferred,
        }
    }

    /// The host's powers, if this member has them. In a tick of a rollback game they are the tick's.
    #[inline]
    pub fn as_host<'a>(&'a mut self, port: &'a mut dyn Port) -> Option<Host<'a>> {
        if self.has_shared_tick() {
            return Some(Host(Powers::Rules(self.shared_tick())));
        }
        let session = self
            .session
            .as_host()
            .filter(|it| it.membership.is_open())?;
        Some(Host(Powers::Session(session, port)))
    }

    /// Whether it hosts, and has not begun to leave.
    pub fn is_hosting(&mut self) -> bool {
        self.session
            .as_host()
            .is_some_and(|it| it.membership.is_open())
    }

    /// Sets a local player's input. It is ignored for any other player.
    pub fn set_input<I: Data>(&mut self, player: PlayerId, input: &I) {
        if self.session.players().contains(&player) {
            match self.session.keeper_mut() {
                Keeper::Host(host) => host.set_input(player, input),
                Keeper::Guest(guest) => guest.set_input(player, input),
                Keeper::Rollback(side) => {
                    let registry = side.simulation().present().registry.clone();
                    if let Some(sampler) = side.sampler(player) {
                        sampler.set(&registry, input, Screen::default());
                    }
                }
            }
        }
    }

    /// The world as it should be drawn.
    pub fn view(&self) -> View<'_> {
        Self::view_of(&self.session)
    }

    fn view_of(session: &SessionLayer<Synchronisation>) -> View<'_> {
        match session.keeper() {
            Keeper::Host(host) => host.view(),
            Keeper::Guest(guest) => guest.view(),
            Keeper::Rollback(side) => side.simulation().view(),
        }
    }

    /// The newest confirmed state of the world.
    pub fn latest(&self) -> View<'_> {
        match self.session.keeper() {
            Keeper::Host(host) => host.latest(),
            Keeper::Guest(guest) => guest.latest(),
            Keeper::Rollback(side) => side.simulation().latest(),
        }
    }

    /// How [`view`](Self::view) differs from what it was at the last call.
    pub fn view_changes(&mut self) -> impl Iterator<Item = Change> {
        let (newest, stirred) = match self.session.keeper_mut() {
            Keeper::Host(host) => (host.latest().time.tick, host.stirred()),
            Keeper::Guest(guest) => (guest.latest().time.tick, guest.stirred()),
            Keeper::Rollback(side) => (
                side.simulation().last_run(),
                side.simulation_mut().stirred(),
            ),
        };
        let stirred = stirred.replace(SlotSet::default());
        (self.watcher).changes(Self::view_of(&self.session), stirred.as_ref(), newest)
    }

    /// What has happened to the world since the last call.
    pub fn changes(&mut self) -> impl Iterator<Item = Change> {
        let (as_host, as_guest, confirmed) = match self.session.keeper_mut() {
            Keeper::Host(host) => (Some(host.changes()), None, None),
            Keeper::Guest(guest) => (None, Some(guest.changes()), None),
            Keeper::Rollback(side) => (None, None, Some(side.simulation_mut().changes())),
        };
        (as_host.into_iter().flatten())
            .chain(as_guest.into_iter().flatten())
            .chain(confirmed.into_iter().flatten())
    }
}
