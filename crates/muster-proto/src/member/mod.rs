//! Composes the layers into one state machine: a session, replication on it, saves and recordings.

pub(crate) mod config;
mod effects;
mod host;
mod recording;
mod seats;
mod stats;
mod tick;

use std::sync::Arc;

pub use effects::Effect;
pub use host::Host;
pub use seats::Ban;
pub use stats::Stats;
pub use tick::Tick;

use crate::base::ids::PlayerId;
use crate::base::time::Time;
use crate::replication::{Replication, ReplicationConfig, ReplicationGuest, ReplicationHost};
use crate::schema::Replicate;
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
use effects::UnreadEffects;

/// One machine's part in a game, with no I/O.
///
/// Its owner calls [`advance`](Self::advance) with the time, hands its `session` what the transport
/// has received and updates that, and then runs [`next_tick`](Self::next_tick) until there is none.
pub struct Member {
    /// The lobby, messages and connections.
    pub session: SessionLayer<Replication>,
    replication: ReplicationConfig,
    /// The save to host from.
    saved: Option<SavedWorld>,
    recorder: Option<Box<Recorder>>,
    effects: UnreadEffects,
    watcher: ViewWatcher,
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
        let guest = ReplicationGuest::new(registry.clone(), config.replication, &[], now);
        Ok(Self {
            session: SessionLayer::new(registry, config.session, guest, seed, now),
            replication: config.replication,
            saved: config.world,
            recorder: None,
            effects: UnreadEffects::default(),
            watcher: ViewWatcher::default(),
        })
    }

    /// Opens a new session with an empty world, or the saved one.
    pub fn host(&mut self, port: &mut dyn Port) -> Result<(), Error> {
        let (endpoint, session) = (port.listen()?, &mut self.session);
        let (registry, now) = (session.registry().clone(), session.now());
        let Some(saved) = self.saved.take() else {
            let replication = ReplicationHost::new(registry, self.replication, now);
            let snapshot = session.new_snapshot(replication.last_tick())?;
            return session.host(snapshot, replication, false, endpoint);
        };
        let replication = saved.restore(registry, self.replication, now)?;
        let mut snapshot = session.new_snapshot(saved.tick())?;
        restore_session(&saved, &mut snapshot, session.options(), session.identity())?;
        session.host(snapshot, replication, true, endpoint)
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
        let tick = host.last_tick() + u64::from(host.is_ticking());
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
        self.observe();
        self.session.flush(port);
        self.collect_effects();
    }

    /// Leaves now, sending the last messages once and waiting for nothing.
    pub fn leave_at_once(&mut self, port: &mut dyn Port) {
        self.session.leave();
        self.flush(port);
        self.session.close_at_once(port);
    }

    /// The next tick that is due. With none, it flushes.
    ///
    /// While the game is paused, replication still needs ticks. Those are run here, and not given out.
    pub fn next_tick<'a>(&'a mut self, port: &'a mut dyn Port) -> Option<Tick<'a>> {
        loop {
            self.observe();
            if !self.session.begin_tick() {
                self.flush(port);
                return None;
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
            && let HostOrGuest::Guest(guest) = self.session.sync_mut()
        {
            guest.time_replays(clock());
        }
    }

    /// The world of the open tick.
    #[inline]
    fn world(&self) -> &World {
        match self.session.sync() {
            HostOrGuest::Host(host) => host.world(),
            HostOrGuest::Guest(guest) => guest.world(),
        }
    }

    /// The tick that [`next_tick`](Self::next_tick) gave, which the caller knows to be open still.
    pub fn current_tick<'a>(&'a mut self, port: &'a mut dyn Port) -> Tick<'a> {
        Tick { member: self, port }
    }

    /// The host's powers, if this member has them.
    #[inline]
    pub fn as_host<'a>(&'a mut self, port: &'a mut dyn Port) -> Option<Host<'a>> {
        let session = self
            .session
            .as_host()
            .filter(|it| it.membership.is_open())?;
        Some(Host { session, port })
    }

    /// Sets a local player's input. It is ignored for any other player.
    pub fn set_input<I: Replicate>(&mut self, player: PlayerId, input: &I) {
        if self.session.players().contains(&player) {
            match self.session.sync_mut() {
                HostOrGuest::Host(host) => host.set_input(player, input),
                HostOrGuest::Guest(guest) => guest.set_input(player, input),
            }
        }
    }

    /// The world as it should be drawn.
    pub fn view(&self) -> View<'_> {
        match self.session.sync() {
            HostOrGuest::Host(host) => host.view(),
            HostOrGuest::Guest(guest) => guest.view(),
        }
    }

    /// The newest confirmed state of the world.
    pub fn latest(&self) -> View<'_> {
        match self.session.sync() {
            HostOrGuest::Host(host) => host.latest(),
            HostOrGuest::Guest(guest) => guest.latest(),
        }
    }

    /// How [`view`](Self::view) differs from what it was at the last call.
    pub fn view_changes(&mut self) -> impl Iterator<Item = Change> {
        let stirred = match self.session.sync_mut() {
            HostOrGuest::Host(host) => host.stirred(),
            HostOrGuest::Guest(guest) => guest.stirred(),
        };
        let stirred = stirred.replace(SlotSet::default());
        let (view, latest) = match self.session.sync() {
            HostOrGuest::Host(host) => (host.view(), host.latest()),
            HostOrGuest::Guest(guest) => (guest.view(), guest.latest()),
        };
        self.watcher
            .changes(view, stirred.as_ref(), latest.time.tick)
    }

    /// What has happened to the world since the last call.
    pub fn changes(&mut self) -> impl Iterator<Item = Change> {
        let (as_host, as_guest) = match self.session.sync_mut() {
            HostOrGuest::Host(host) => (Some(host.changes()), None),
            HostOrGuest::Guest(guest) => (None, Some(guest.changes())),
        };
        (as_host.into_iter().flatten()).chain(as_guest.into_iter().flatten())
    }
}
