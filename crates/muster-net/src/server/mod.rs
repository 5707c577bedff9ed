//! Many sessions on one port: the [`Server`], and the [`Room`]s that it runs.
//!
//! The caller's thread does all of the I/O. Each room is a [`Session`](crate::Session) like any
//! other, whose transport is a queue to that thread, and whose frames run on a shared pool.

mod admin;
#[cfg(feature = "agones")]
mod agones;
mod channel;
mod error;
mod frames;
mod keys;
mod lifecycle;
mod listings;
mod metrics;
mod placement;
mod pool;
mod promises;
mod room;
mod router;
mod settings;
mod signals;
mod slot;
mod table;
mod upkeep;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, thread};

#[cfg(feature = "agones")]
pub use agones::Agones;
pub use error::ServerError;
use muster_proto::__private::HandshakeOptions;
pub use room::{OpenError, Room};
pub use settings::ServerSettings;

use crate::discovery::JoinCode;
use crate::transport::{Address, Time, Transport};
use crate::{Error, Invite, RoomName, Settings};
use frames::Job;
use room::{End, Opener, Order};
use slot::{Origin, RoomId, State};

const MAX_ROOMS: usize = 1 << 16;
const MAX_CONNECTIONS: usize = 1 << 16;
/// Frames that fall due within one *round* are started together, which saves waking threads and lets
/// datagrams be read and sent in batches. A busier server gains more by that, so its rounds are longer.
const ROUND_PER_CONNECTION: Duration = Duration::from_micros(4);
const SHORTEST_ROUND: Duration = Duration::from_millis(1);
const LONGEST_ROUND: Duration = Duration::from_millis(4);
const UPKEEP_EVERY: Duration = Duration::from_millis(100);
/// How long [`Server::room`] waits for a frame to end.
const LONGEST_FRAME: Duration = Duration::from_secs(5);

/// Nothing that is locked here is left half changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Serving,
    /// It stops at this time, if its matches have not ended by then.
    Draining(Time),
    Stopping,
    Restarting,
}

/// A dedicated server, which runs many sessions on one port.
///
/// ```no_run
/// # use muster::{Protocol, Session};
/// use muster::server::{Server, ServerSettings};
///
/// # let protocol = Protocol::new("my-game");
/// let mut server = Server::bind(ServerSettings::new().port(7777), move |_name, settings| {
///     let session = Session::host(&protocol, settings.max_players(4))?;
///     Ok((session, |session: &mut Session| {
///         session.update();
///         while let Some(tick) = session.next_tick() {
///             // The game's rules go here.
///         }
///     }))
/// })?;
/// server.run()?;
/// # Ok::<(), muster::server::ServerError>(())
/// ```
///
/// Dropping a server [stops](Self::stop) it, and waits for that. In virtual time it cannot wait, so
/// call `stop` first and go on updating.
pub struct Server<R: Room> {
    transport: Box<dyn Transport>,
    opener: Arc<Opener<R>>,
    secret: keys::Secret,
    policy: settings::RoomPolicy,
    handshake: HandshakeOptions,
    stage: Stage,
    rooms: table::RoomTable<R>,
    router: router::Router,
    party_rooms: placement::PartyRooms,
    pool: pool::Pool<Job<R>>,
    /// The rooms that the pool has, and one that it is not to be given because the caller wants it.
    running: Vec<RoomId>,
    held: Option<RoomId>,
    jobs: Vec<Job<R>>,
    is_real_time: bool,
    next_round: Time,
    next_upkeep: Time,
    advertised: Vec<Address>,
    location: Arc<channel::Location>,
    sources: listings::Sources,
    next_complaint: Time,
    metrics: Arc<metrics::Metrics>,
    admin: Option<admin::Admin>,
    signals: Option<signals::Signals>,
    #[cfg(feature = "agones")]
    fleet: Option<agones::Fleet>,
    _profile: Option<crate::Profile>,
}

impl<R: Room> Server<R> {
    /// Binds the port. `open` makes a room from its name, by hosting a session with the settings
    /// that it is given and any that it adds. It is called on any thread, whenever a room opens.
    pub fn bind(
        settings: ServerSettings,
        open: impl Fn(&RoomName, Settings) -> Result<R, OpenError> + Send + Sync + 'static,
    ) -> Result<Self, ServerError> {
        let (mut shared, policy) = (settings.shared, settings.policy);
        if !(1..=MAX_ROOMS).contains(&policy.max_rooms) {
            let problem = format!("must be from 1 to {MAX_ROOMS}, not {}", policy.max_rooms);
            return Err(ServerError::setting("max_rooms", problem));
        }
        shared.network.max_connections = Some(MAX_CONNECTIONS);
        let (network, sources) = shared.network.open(&shared.config)?;
        let mut transport = network.transport;
        let secret = keys::Secret::new(&shared.config.session.player.secret.unwrap_or_else(|| {
            let mut secret = [0; 32];
            transport.random(&mut secret);
            secret
        }));
        transport
            .set_key(&secret.transport_seed())
            .map_err(Error::from)?;
        transport.listen().map_err(Error::from)?;
        let is_real_time = transport.wait(Duration::ZERO);
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        let threads = if is_real_time {
            settings.threads.unwrap_or_else(cores)
        } else {
            0
        };
        let metrics = Arc::new(metrics::Metrics::new());
        let mut server = Self {
            transport,
            opener: Arc::new(open),
            secret,
            policy,
            handshake: shared.config.session.handshake,
            stage: Stage::Serving,
            rooms: table::RoomTable::new(),
            router: Default::default(),
            party_rooms: Default::default(),
            pool: pool::Pool::new(threads, |job: &mut Job<R>| job.runner.run()),
            running: Vec::new(),
            held: None,
            jobs: Vec::new(),
            is_real_time,
            next_round: Time::ZERO,
            next_upkeep: Time::ZERO,
            advertised: settings.advertised,
            location: Arc::default(),
            sources: listings::Sources::new(sources)?,
            next_complaint: Time::ZERO,
            admin: (settings
                .admin
                .map(|it| admin::Admin::bind(it, metrics.clone())))
            .transpose()?,
            signals: None,
            #[cfg(feature = "agones")]
            fleet: (settings
                .agones
                .map(|it| agones::Fleet::join(it, metrics.clone(), policy.max_rooms)))
            .transpose()?,
            metrics,
            _profile: shared.profile,
        };
        server.locate();
        tracing::info!(
            address = server.address().map(|it| it.as_str()),
            "listening"
        );
        Ok(server)
    }

    /// Serves until a signal or a call has stopped it, and every room has closed.
    pub fn run(&mut self) -> Result<(), ServerError> {
        self.watch_signals()?;
        while !self.is_finished() {
            self.update();
            self.wait(UPKEEP_EVERY);
        }
        Ok(())
    }

    /// Has [`update`](Self::update) act on the process's signals from now on, as `run` does. SIGTERM
    /// drains, and a second one or SIGINT stops. On Unix, SIGUSR1 stops for a restart.
    pub fn watch_signals(&mut self) -> Result<(), ServerError> {
        if self.signals.is_none() {
            self.signals = Some(signals::Signals::watch().map_err(ServerError::system)?);
        }
        Ok(())
    }

    /// Sends what the rooms have made, takes in what has arrived, and starts the frames that are
    /// due. It is for a loop of the program's own, with [`wait`](Self::wait) between calls.
    pub fn update(&mut self) {
        let now = self.transport.now();
        self.finish_frames(now);
        if now >= self.next_round {
            self.next_round = now + self.round();
            self.router
                .receive(&mut *self.transport, &mut self.rooms, now);
            if now >= self.next_upkeep {
                self.next_upkeep = now + UPKEEP_EVERY;
                self.upkeep(now);
            }
            self.update_listings(now, |it| it.sources.update(now));
            self.place_arrivals(now);
            self.start_due_frames(now);
            self.finish_frames(now);
        }
        self.router.flush(&mut *self.transport);
    }

    fn round(&self) -> Duration {
        let round = ROUND_PER_CONNECTION * self.router.connections() as u32;
        match self.is_real_time {
            true => round.clamp(SHORTEST_ROUND, LONGEST_ROUND),
            false => Duration::ZERO,
        }
    }

    /// Sleeps until there is more to do, for at most `at_most`. In virtual time it returns at once.
    pub fn wait(&mut self, at_most: Duration) {
        if !self.is_real_time || self.pool.wait(at_most.min(LONGEST_ROUND)) {
            return;
        }
        let now = self.transport.now();
        let busy_until =
            (!self.running.is_empty() || !self.router.greeted.is_empty()).then_some(now);
        let due = [self.rooms.next_due(), busy_until]
            .into_iter()
            .flatten()
            .fold(self.next_upkeep, Time::min);
        // Until the next round nothing is read, so a datagram is no reason to wake.
        let rest = self.next_round.since(now).min(at_most);
        thread::sleep(rest);
        if due > self.next_round {
            self.transport
                .wait(due.since(now).min(at_most).saturating_sub(rest));
        }
    }
}

/// Rooms.
impl<R: Room> Server<R> {
    /// Opens a room now, on this thread, and keeps it open until [`close`](Self::close). If its
    /// session ends or it panics, it is opened again.
    pub fn open(&mut self, name: &str) -> Result<RoomName, ServerError> {
        let (room, now) = (name.parse::<RoomName>()?, self.transport.now());
        let id = self.add_room(room.clone(), Origin::Program, now)?;
        let mut job = self
            .check_out(id, (now, self.transport.date()))
            .expect("a new room is ready");
        job.runner.run();
        let cause = match self.check_in(job, now) {
            None => return Ok(room),
            Some((_, End::Closed)) => "its session closed at once".into(),
            Some((_, End::NotOpened(cause) | End::Panicked(cause))) => cause,
        };
        self.remove_room(id);
        Err(ServerError::Opening { room, cause })
    }

    /// Has a room's session leave, which ends it for its guests. False if there is no such room.
    pub fn close(&mut self, name: &RoomName) -> bool {
        let id = self.rooms.named(name);
        id.inspect(|&id| self.close_room(id, Order::Leave, self.transport.now()))
            .is_some()
    }

    /// The names of the rooms, in order.
    pub fn rooms(&self) -> impl Iterator<Item = &RoomName> {
        self.rooms.iter().map(|it| &it.1.name)
    }

    /// A room between two of its frames, as for an operator's command. While a frame is running
    /// this serves the other rooms, and gives `None` if that takes 5 s.
    pub fn room(&mut self, name: &RoomName) -> Option<&mut R> {
        let deadline = self.transport.now() + LONGEST_FRAME;
        self.held = self.rooms.named(name);
        let is_running = |it: &Self| {
            (it.rooms.named(name)).is_some_and(|id| matches!(it.rooms[id].state, State::Running(_)))
        };
        while is_running(self) && self.transport.now() < deadline {
            self.wait(LONGEST_ROUND);
            self.update();
        }
        self.held = None;
        let id = self.rooms.named(name)?;
        // It must run on long enough to act on whatever the caller does, and then save it.
        let now = self.transport.now();
        self.rooms.wake(id, now);
        let slot = &mut self.rooms[id];
        (slot.touched, slot.is_unsaved) = (now, true);
        match &mut slot.state {
            State::Ready(runner) => runner.room.as_mut(),
            State::Running(_) | State::Down(_) => None,
        }
    }

    /// The best address at which it accepts players. A guest that joins it is given a room.
    pub fn address(&self) -> Option<&Address> {
        self.location.addresses.first()
    }

    /// A code that leads to a room, whether or not that is open yet.
    pub fn invite(&self, room: &RoomName) -> Invite {
        Invite::new(self.location.addresses.clone(), self.location.fingerprint)
            .in_room(room.clone())
    }

    /// The short code by which a source of listings finds a room while it is open.
    pub fn join_code(&self, room: &RoomName) -> JoinCode {
        JoinCode::of(self.secret.room_session(room))
    }

    /// Where `/health` and `/metrics` are served, if they are.
    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.admin.as_ref().map(|it| it.address)
    }

    /// What `/metrics` would give, in Prometheus' text format.
    pub fn metrics(&self) -> String {
        self.metrics.text()
    }
}

/// Shutting down. Go on updating until it [`is_finished`](Self::is_finished).
impl<R: Room> Server<R> {
    /// Takes no more newcomers, and closes each room once it is empty. After the
    /// [`drain_timeout`](ServerSettings::drain_timeout) it stops.
    pub fn drain(&mut self) {
        if self.stage == Stage::Serving {
            let now = self.transport.now();
            tracing::info!(timeout = ?self.policy.drain_timeout, "draining");
            self.stage = Stage::Draining(now + self.policy.drain_timeout);
            self.rooms
                .ids()
                .into_iter()
                .for_each(|id| self.order(id, Order::Drain, now));
        }
    }

    /// Closes every room now. Each autosaves, and its guests are told that the session has ended.
    pub fn stop(&mut self) {
        self.close_all(Stage::Stopping, Order::Leave);
    }

    /// Closes every room for a planned restart. Each autosaves, and its guests are told to wait
    /// for up to `within` or for as long as seats are held. The program then exits, to be started again.
    pub fn restart(&mut self, within: Duration) {
        self.close_all(Stage::Restarting, Order::Restart(within));
    }

    fn close_all(&mut self, stage: Stage, order: Order) {
        if matches!(self.stage, Stage::Serving | Stage::Draining(_)) {
            tracing::info!(?stage, "closing every room");
            self.stage = stage;
            let now = self.transport.now();
            self.rooms
                .ids()
                .into_iter()
                .for_each(|id| self.close_room(id, order, now));
        }
    }

    /// Whether it is shutting down, and its last room has closed.
    pub fn is_finished(&self) -> bool {
        self.stage != Stage::Serving && self.rooms.len() == 0
    }
}

impl<R: Room> Drop for Server<R> {
    fn drop(&mut self) {
        self.stop();
        while self.is_real_time && !self.is_finished() && !thread::panicking() {
            self.update();
            self.wait(LONGEST_ROUND);
        }
        #[cfg(feature = "agones")]
        if let Some(fleet) = self
            .fleet
            .as_mut()
            .filter(|_| self.stage != Stage::Restarting)
        {
            fleet.shut_down();
        }
    }
}

impl<R: Room> fmt::Debug for Server<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("address", &self.address())
            .field("rooms", &self.rooms.len())
            .finish_non_exhaustive()
    }
}
