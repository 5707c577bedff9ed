//! The [`Session`] facade: making a session, running it and leaving it.

mod discovery_set;
mod lobby;
mod messages;
pub(crate) mod network;
mod party_search;
mod quick_match;
mod rejoin;
mod saving;
mod search_state;
mod settings;
mod status;
mod target;

use std::fmt;
use std::time::Duration;

use muster_proto::__private::Member;
use muster_proto::__private::compile;
use muster_proto::__private::data::Typed;
pub use settings::Settings;
pub use target::Target;

use crate::dynamic::{Data, Reader};
use crate::storage::HeldSeatFile;
use crate::{
    Change, Effect, Error, Event, Host, PlayerId, Profile, Protocol, Replicate, Tick, View,
};
use discovery_set::DiscoverySet;
use network::Network;
use quick_match::QuickMatch;
use search_state::SearchState;
use target::Route;

/// The longest that dropping a session waits for its last messages to be delivered.
const MAX_LEAVE_TIME: Duration = Duration::from_secs(30);

/// One machine's part in a game, as host or guest. The same loop serves both:
///
/// ```no_run
/// # use muster::{Protocol, Replicate, Session, Settings};
/// # #[derive(Replicate, Clone, Default)] struct Position(f32, f32);
/// # #[derive(Replicate, Clone, Default)] struct Controls(i8, i8);
/// let protocol = Protocol::new("my-game").component::<Position>().input::<Controls>();
/// let mut session = Session::quick(&protocol, Settings::new().player("Ada"))?;
/// loop {
///     session.update();
///     session.set_input(Controls(1, 0));
///     while let Some(event) = session.next_event() {
///         println!("{event:?}");
///     }
///     while let Some(mut tick) = session.next_tick() {
///         // Rules that guests predict go here.
///         if let Some(host) = tick.as_host() {
///             // Rules for the host alone go here.
///         }
///     }
///     for (id, position) in session.view().iter::<Position>() {
///         // Draw it.
///     }
/// }
/// # Ok::<(), muster::Error>(())
/// ```
///
/// Dropping a session leaves it. That waits for the others to hear, which takes a few round trips,
/// or longer while much is still being delivered. In virtual time and in a browser it cannot
/// wait, so call [`leave`](Self::leave) first and go on updating.
pub struct Session {
    pub(crate) member: Member,
    network: Network,
    discovery: DiscoverySet,
    search: SearchState,
    tick_is_open: bool,
    /// Set after a panic, which may have left the state half updated. It is then neither run nor saved.
    pub(crate) is_abandoned: bool,
    held_seat: Option<HeldSeatFile>,
    #[cfg(not(target_family = "wasm"))]
    pub(crate) autosaver: Option<crate::storage::Autosaver>,
    _profile: Option<Profile>,
}

impl Session {
    /// Opens a game and hosts it. With no [`player`](Settings::player) it is a dedicated server.
    pub fn host(protocol: &Protocol, settings: Settings) -> Result<Self, Error> {
        let mut session = Self::new(protocol, settings)?;
        session.member.host(&mut session.network)?;
        Ok(session)
    }

    /// Starts to join a game, and returns at once. [`Event::Connected`] or [`Event::Closed`]
    /// follows.
    pub fn join(
        protocol: &Protocol,
        target: impl Into<Target>,
        settings: Settings,
    ) -> Result<Self, Error> {
        let destination = target.into().0?;
        let timeout = settings.config.session.handshake.connect_timeout;
        let mut settings = with_a_player(settings);
        if let Route::At(endpoint) | Route::WithPassword(endpoint) = &destination {
            settings.network.ip = settings.network.ip.or(endpoint.only_loopback());
        }
        let mut session = Self::new(protocol, settings)?;
        let (member, network) = (&mut session.member, &mut session.network);
        match destination {
            Route::At(endpoint) => member.session.join(endpoint, network)?,
            Route::WithPassword(endpoint) => {
                member.session.expect_password();
                member.session.join(endpoint, network)?;
            }
            Route::Listed(code) => {
                let until = network.now() + timeout;
                session.search = SearchState::code(code, member, &mut session.discovery, until);
            }
        }
        network.transport.flush();
        Ok(session)
    }

    /// Starts to look for a game, and returns at once. It joins the fullest that has room, or
    /// hosts one if there is none. Copies that start together end up in one game.
    ///
    /// A player who crashed out of a game that still holds its seat goes back to that one.
    pub fn quick(protocol: &Protocol, settings: Settings) -> Result<Self, Error> {
        let settings = with_a_player(settings);
        let mut quick = QuickMatch::new(&settings);
        let mut session = Self::new(protocol, settings)?;
        let now = session.network.now();
        let seat = session.held_seat.as_ref();
        quick.begin(&session.member, seat, &mut session.discovery, now);
        session.search = SearchState::Quick(Box::new(quick));
        Ok(session)
    }

    fn new(protocol: &Protocol, mut settings: Settings) -> Result<Self, Error> {
        settings.error.map_or(Ok(()), Err)?;
        let registry = compile(protocol)?;
        let (mut network, sources) = settings.network.open(&settings.config)?;
        let mut seed = [0; 32];
        network.transport.random(&mut seed);
        let discovery = DiscoverySet::new(sources, &mut settings.config.session.access.privacy);
        let has_lasting_key = settings.config.session.player.secret.is_some();
        let member = Member::new(registry, settings.config, seed, network.now())?;
        if has_lasting_key {
            (network.transport).set_key(&member.session.transport_seed())?;
        }
        Ok(Self {
            member,
            network,
            discovery,
            search: SearchState::None,
            tick_is_open: false,
            is_abandoned: false,
            held_seat: settings.profile.as_ref().and_then(HeldSeatFile::of),
            #[cfg(not(target_family = "wasm"))]
            autosaver: settings
                .autosave
                .map(crate::storage::Autosaver::new)
                .transpose()?,
            _profile: settings.profile,
        })
    }

    /// Takes in what has arrived and does what is due. Call it once a frame. It never blocks.
    pub fn update(&mut self) {
        self.network.follow_real_time();
        self.catch_up();
    }

    /// [`update`](Self::update), for an engine that calls it once in each fixed `step` of its own.
    ///
    /// Such steps come in bunches, a few in one frame and none in the next. This moves the session's
    /// clock by exactly `step`, so that ticks and the view move evenly from one step to the next.
    /// The clock never passes the real one, and jumps to it if it falls 150 ms behind.
    pub fn update_by(&mut self, step: Duration) {
        self.network.step(step);
        self.catch_up();
    }

    fn catch_up(&mut self) {
        self.tick_is_open = false;
        #[cfg(not(target_family = "wasm"))]
        self.autosave_if_due();
        let (member, network) = (&mut self.member, &mut self.network);
        let now = network.now();
        member.advance(now, network);
        network.deliver_to(member);
        member.session.update(network);
        let is_quick = matches!(self.search, SearchState::Quick(_));
        self.discovery.update(member, network, is_quick, now);
        (self.search).update(member, &mut self.discovery, network, now);
        if let Some(file) = &mut self.held_seat {
            rejoin::remember_seat(member, file);
        }
    }

    /// Sleeps until something arrives or a tick is due, for at most `at_most`. It paces a loop
    /// that draws no frames. In virtual time and in a browser it returns at once.
    pub fn wait(&mut self, at_most: Duration) {
        self.sleep(at_most);
    }

    fn sleep(&mut self, at_most: Duration) -> bool {
        self.tick_is_open = false;
        self.member.flush_if_due(&mut self.network);
        let until_due = self
            .member
            .session
            .next_deadline()
            .since(self.network.transport.now());
        self.network.transport.wait(at_most.min(until_due))
    }

    /// Sets the first local player's input. It is ignored until that player has a seat.
    ///
    /// # Panics
    /// If `I` is not the protocol's input type.
    pub fn set_input<I: Data>(&mut self, input: I) {
        if let Some(player) = self.player() {
            self.set_input_for(player, input);
        }
    }

    /// Sets the input of one of the [`local_players`](Self::local_players).
    ///
    /// # Panics
    /// If `I` is not the protocol's input type.
    pub fn set_input_for<I: Data>(&mut self, player: PlayerId, input: I) {
        self.member.set_input(player, &input);
    }

    /// The next thing that has happened. The newest 16,384 unread events are kept.
    pub fn next_event(&mut self) -> Option<Event> {
        self.member.session.next_event()
    }

    /// The next tick for the game's rules to run. Call it until it gives `None`, which also sends
    /// all that the frame has made.
    ///
    /// ```
    /// # use muster::{Protocol, Replicate, Session};
    /// #[derive(Replicate, Clone)]
    /// struct Height(f32);
    /// #[derive(Replicate, Default)]
    /// struct Climbing(bool);
    ///
    /// # let protocol = Protocol::new("my-game").component::<Height>().input::<Climbing>();
    /// # let network = muster_sim::Network::new(1);
    /// # let settings = network.machine().settings();
    /// # let mut session = Session::host(&protocol, settings.player("Ada"))?;
    /// # let ada = session.player().unwrap();
    /// # let id = session.as_host().unwrap().spawn_for(ada, Height(0.0))?;
    /// # for _ in 0..10 { network.advance(std::time::Duration::from_millis(30));
    /// session.update();
    /// session.set_input(Climbing(true));
    /// while let Some(mut tick) = session.next_tick() {
    ///     // Every entity on the host, and its own on a guest, which predicts them.
    ///     for (id, Height(height)) in tick.simulated::<Height>() {
    ///         if tick.owner(id).is_some_and(|player| tick.input::<Climbing>(player).0) {
    ///             let height = Height(height + tick.dt());
    ///             tick.set(id, height)?;
    ///         }
    ///     }
    /// }
    /// # }
    /// # assert!(session.latest().get::<Height>(id).unwrap().0 > 0.0);
    /// # Ok::<(), muster::Error>(())
    /// ```
    pub fn next_tick(&mut self) -> Option<Tick<'_>> {
        self.member.time_replays(|| self.network.transport.now());
        let tick = self.member.next_tick(&mut self.network);
        self.tick_is_open = tick.is_some();
        tick
    }

    /// The tick that [`next_tick`](Self::next_tick) last gave, until the next call of that, of
    /// `update` or of `wait`. It is for engines whose rules cannot hold one borrow for a whole tick.
    pub fn current_tick(&mut self) -> Option<Tick<'_>> {
        (self.tick_is_open).then(|| self.member.current_tick(&mut self.network))
    }

    /// The next news of an effect of this type, which the rules have [raised](crate::World::raise).
    /// Read them after a frame's ticks. The newest 1,024 unread ones of each type are kept.
    pub fn next_effect<E: Replicate>(&mut self) -> Option<Effect<E>> {
        self.member.next_effect(&Typed::NEW)
    }

    /// [`next_effect`](Self::next_effect), for a type that is defined at run time.
    pub fn next_effect_dynamic<R: Reader>(&mut self, effect: &R) -> Option<Effect<R::Output>> {
        self.member.next_effect(effect)
    }

    /// The host's powers between ticks, if this machine hosts. What it does to the world is sent
    /// with the next tick.
    ///
    /// ```
    /// # use muster::{Phase, Protocol, Replicate, Session, Start};
    /// # #[derive(Replicate, Clone)] struct Health(u8);
    /// # let protocol = Protocol::new("my-game").component::<Health>();
    /// # let network = muster_sim::Network::new(1);
    /// # let settings = network.machine().settings();
    /// let mut session = Session::host(&protocol, settings.player("Ada").lobby(Start::Host))?;
    /// if let Some(mut host) = session.as_host() {
    ///     for player in host.players() {
    ///         host.spawn_for(player, Health(100))?;
    ///     }
    ///     host.set_property("map", "moon")?;
    ///     host.start();
    /// }
    /// assert_eq!(session.phase(), Phase::Playing);
    /// # Ok::<(), muster::Error>(())
    /// ```
    pub fn as_host(&mut self) -> Option<Host<'_>> {
        self.member.as_host(&mut self.network)
    }

    /// The world as it should be drawn now: interpolated, with a guest's predicted entities ahead
    /// of the rest. A host's is filtered as a guest's is. It is empty until the world arrives, and
    /// moves on when [`next_tick`](Self::next_tick) gives `None`.
    ///
    /// ```
    /// # use muster::{Protocol, Replicate, Session};
    /// # #[derive(Replicate, Clone)] struct Place(f32, f32);
    /// # #[derive(Replicate, Clone)] struct Shield(u8);
    /// # let protocol = Protocol::new("my-game").component::<Place>().component::<Shield>();
    /// # let network = muster_sim::Network::new(1);
    /// # let settings = network.machine().settings();
    /// # let mut session = Session::host(&protocol, settings.player("Ada"))?;
    /// # session.as_host().unwrap().spawn(Place(1.0, 2.0))?;
    /// # for _ in 0..10 {
    /// #     network.advance(std::time::Duration::from_millis(30));
    /// #     session.update();
    /// #     while session.next_tick().is_some() {}
    /// # }
    /// let view = session.view();
    /// for (id, (Place(x, y), shield)) in view.iter::<(Place, Option<Shield>)>() {
    ///     let is_mine = view.owner(id).is_some_and(|owner| session.player() == Some(owner));
    ///     println!("{id} at {x}, {y}; shielded: {}; mine: {is_mine}", shield.is_some());
    /// }
    /// # assert_eq!(view.len(), 1);
    /// # Ok::<(), muster::Error>(())
    /// ```
    pub fn view(&self) -> View<'_> {
        self.member.view()
    }

    /// The newest state of the world that the host has confirmed.
    pub fn latest(&self) -> View<'_> {
        self.member.latest()
    }

    /// What was spawned, changed and despawned in [`latest`](Self::latest) since the last call. The
    /// first call gives everything that exists.
    pub fn changes(&mut self) -> impl Iterator<Item = Change> {
        self.member.changes()
    }

    /// What has changed in the [`view`](Self::view) since the last call, so that an engine updates
    /// only that. Call it once a frame, after the ticks. Its cost follows what moves.
    ///
    /// It starts with all that is in view. An entity that is no longer drawn has
    /// [`LeftView`](Change::LeftView), whatever the reason. A component may be named though it looks
    /// the same, but none that looks different is left out.
    pub fn view_changes(&mut self) -> impl Iterator<Item = Change> {
        self.member.view_changes()
    }

    /// Starts to leave, and frees the seat. Go on calling [`update`](Self::update) until the
    /// [`status`](Self::status) is `Closed`, or drop the session.
    ///
    /// Reliable messages already sent are delivered first, for as long as that makes progress. If
    /// it stops, [`Event::MessagesLost`] says so. A host with migration hands over.
    pub fn leave(&mut self) {
        #[cfg(not(target_family = "wasm"))]
        self.autosave();
        self.discovery.name_heirs(&self.member);
        self.member.session.leave();
    }

    /// Leaves as a host that means to be back `within` this time, with the same key and port and from
    /// its save. Its guests get [`Event::HostRestarting`], wait for it rather than for an heir, and
    /// resume. On a guest it is [`leave`](Self::leave).
    pub fn leave_to_restart(&mut self, within: Duration) {
        #[cfg(not(target_family = "wasm"))]
        self.autosave();
        self.member.session.leave_to_restart(within);
    }

    /// Leaves, and waits for the others to hear if the transport can wait.
    fn leave_and_wait(&mut self) {
        self.network.follow_real_time();
        self.leave();
        let mut deadline = self.network.now() + MAX_LEAVE_TIME;
        // After a panic the state may be half updated, so the session is not run any further.
        let mut can_wait = !std::thread::panicking() && self.network.transport.wait(Duration::ZERO);
        while can_wait && self.network.now() < deadline {
            self.update();
            // Cutting a hand-over short would lose the world. One that stalls has its own timeout.
            if self.member.session.heirs_lag() {
                deadline = self.network.now() + MAX_LEAVE_TIME;
            }
            can_wait = !self.member.session.is_finished() && self.sleep(Duration::from_millis(10));
        }
        self.member.leave_at_once(&mut self.network);
    }
}

fn with_a_player(settings: Settings) -> Settings {
    match settings.config.session.player.names.is_empty() {
        true => settings.player("Player"),
        false => settings,
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.is_abandoned {
            self.leave_and_wait();
        }
        self.discovery.withdraw();
        #[cfg(not(target_family = "wasm"))]
        if let Some(Err(error)) = self.autosaver.as_mut().map(|it| it.finish()) {
            tracing::warn!("the last autosave failed: {error}");
        }
        if let Err(error) = self.stop_recording() {
            tracing::warn!("the recording is incomplete: {error}");
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("status", &self.status())
            .field("is_host", &self.is_host())
            .field("players", &self.local_players())
            .finish_non_exhaustive()
    }
}
