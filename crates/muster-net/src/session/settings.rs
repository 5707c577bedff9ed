//! What a game chooses when it hosts or joins.

use std::fmt;
#[cfg(not(target_family = "wasm"))]
use std::net::SocketAddr;
use std::time::Duration;

use muster_proto::__private::{Config, PartyId};

use super::network::NetworkSettings;
use crate::discovery::{Discovery, Filter};
use crate::transport::{Conditions, ConditionsError, Transport};
use crate::{
    Applicant, Budget, Error, Player, PlayerKey, Profile, Property, Role, Save, Start, Team,
};

/// The options of a [`Session`](crate::Session). Every one has a default.
///
/// Use the same settings to host and to join. A guest ignores those that describe the game, and
/// an heir keeps the first host's, except for its rules, which are code and so its own.
///
/// A value past a limit is reported when the session is made.
///
/// ```
/// # use muster::{Protocol, Session, Settings, Start};
/// # let protocol = Protocol::new("my-game");
/// let settings = Settings::new().player("Ada").lobby(Start::Host).max_players(8).teams(2);
/// # let settings = settings.transport(muster_sim::Network::new(1).machine().transport());
/// let session = Session::host(&protocol, settings.property("map", "moon"))?;
/// assert_eq!(session.roster().name(), "Ada's game");
/// # Ok::<(), muster::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Settings {
    pub(crate) config: Config,
    pub(crate) network: NetworkSettings,
    pub(crate) filter: Filter,
    pub(crate) never_hosts: bool,
    /// Held so that no other copy of the game signs in with it.
    pub(crate) profile: Option<Profile>,
    #[cfg(not(target_family = "wasm"))]
    pub(crate) autosave: Option<crate::Autosave>,
    pub(crate) error: Option<Error>,
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("players", &self.config.session.player.names)
            .finish_non_exhaustive()
    }
}

impl From<ConditionsError> for Error {
    fn from(error: ConditionsError) -> Self {
        Self::Setting {
            name: "the link conditions",
            problem: format!("cannot be used: {error}"),
        }
    }
}

impl Settings {
    /// Has making the session fail, unless an earlier setting does so already.
    fn refuse(mut self, name: &'static str, problem: &str) -> Self {
        let problem = problem.into();
        self.error.get_or_insert(Error::Setting { name, problem });
        self
    }

    /// A server has one key and one network for all of its rooms.
    fn not_for_a_room(self, name: &'static str) -> Self {
        match self.network.room {
            Some(_) => self.refuse(
                name,
                "cannot be set for one room; give it to ServerSettings",
            ),
            None => self,
        }
    }
}

/// Who plays here.
impl Settings {
    /// The defaults: no lobby, 16 seats, no password, no migration, and QUIC on a free port.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a local player; a machine has up to four. With none, a host is a dedicated server,
    /// and a guest plays as "Player".
    ///
    /// A name is cut to 32 characters and loses its control characters.
    pub fn player(mut self, name: impl Into<String>) -> Self {
        self.config.session.player.names.push(name.into());
        self
    }

    /// Adds the profile's player and uses its key, so that the seat survives a restart.
    pub fn profile(mut self, profile: &Profile) -> Self {
        self.profile = Some(profile.clone());
        self.player(profile.name()).secret(profile.secret())
    }

    /// The secret behind this machine's [`PlayerKey`]. It must be random. By default a new one is
    /// made for each session.
    pub fn secret(mut self, secret: [u8; 32]) -> Self {
        self.config.session.player.secret = Some(secret);
        self.not_for_a_room("secret")
    }

    /// Whether the local players only watch.
    pub fn spectator(mut self, on: bool) -> Self {
        self.config.session.player.role = if on { Role::Spectator } else { Role::Player };
        self
    }

    /// The team to join, if no other is smaller.
    pub fn team(mut self, team: Team) -> Self {
        self.config.session.player.team = Some(team);
        self
    }

    /// The password that a host requires, or that a guest proves. It is never sent. An empty one
    /// is none.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.config.session.access.password = Some(password.into());
        self
    }

    /// A ticket of up to 8 KiB, for a host with an [`admission`](Self::admission) rule or
    /// [`deferred_admission`](Self::deferred_admission). No other host is sent it.
    pub fn credentials(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.config.session.player.credentials = bytes.into();
        self
    }

    /// Joins as part of a party of `size` players, at most 16, who get in together and on one team,
    /// or not at all. Each of their machines gives the same `token`, which others must not be able
    /// to guess.
    pub fn party(mut self, token: impl AsRef<[u8]>, size: usize) -> Self {
        self.config.session.player.party = Some((PartyId::of(token.as_ref()), size));
        match token.as_ref() {
            [] => self.refuse("the token of a party", "must not be empty"),
            _ => self,
        }
    }

    /// Whether the game has something to load first. If so, nothing of the world comes until
    /// [`finish_loading`](crate::Session::finish_loading).
    pub fn manual_loading(mut self, on: bool) -> Self {
        self.config.session.player.manual_loading = on;
        self
    }
}

/// The game, when hosting.
impl Settings {
    /// Hosts a saved world instead of an empty one. Its players keep their entities, and are away
    /// until they join. A session that joins another's game ignores it.
    pub fn world(mut self, save: Save) -> Self {
        self.config.world = Some(save.0);
        self
    }

    /// Saves the world at intervals while this machine hosts, as an heir may come to, and once more
    /// when it leaves. A failure is an [`Event::AutosaveFailed`](crate::Event::AutosaveFailed).
    #[cfg(not(target_family = "wasm"))]
    pub fn autosave(mut self, autosave: crate::Autosave) -> Self {
        self.autosave = Some(autosave);
        self
    }

    /// The session's name in listings. By default it is "Ada's game".
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.session.lobby.name = Some(name.into());
        self
    }

    /// A fact for the listing and the roster, such as the map: an integer or a short string.
    pub fn property(mut self, name: impl AsRef<str>, value: impl Into<Property>) -> Self {
        let properties = &mut self.config.session.lobby.properties;
        if let Err(error) = properties.set(name.as_ref(), value) {
            self.error.get_or_insert(error.into());
        }
        self
    }

    /// The number of players' seats: 16 by default, and with the spectators at most 2,048.
    pub fn max_players(mut self, players: usize) -> Self {
        self.config.session.lobby.max_players = players;
        self
    }

    /// How many may watch without taking a player's seat. By default, none.
    pub fn max_spectators(mut self, spectators: usize) -> Self {
        self.config.session.lobby.max_spectators = spectators;
        self
    }

    /// The number of teams. Each newcomer joins the smallest. By default there are none.
    pub fn teams(mut self, teams: u8) -> Self {
        self.config.session.lobby.teams = teams;
        self
    }

    /// Begins in a lobby, which `start` ends. By default the match runs from the first tick.
    pub fn lobby(mut self, start: Start) -> Self {
        self.config.session.lobby.start = Some(start);
        self
    }

    /// How long the ready check waits for a player who has fallen silent while loading, as a game
    /// that blocks to load does: 60 s. The match can then start without that player.
    pub fn load_timeout(mut self, time: Duration) -> Self {
        self.config.session.lobby.load_timeout = time;
        self
    }

    /// Whether players can join a running match, as by default they can. Spectators and those
    /// with a reservation always can.
    pub fn late_join(mut self, on: bool) -> Self {
        self.config.session.lobby.late_join = on;
        self
    }

    /// Whether another match follows one that has ended. A newcomer then gets a seat while the
    /// results are shown, even without [`late_join`](Self::late_join). By default it is refused.
    pub fn rematches(mut self, on: bool) -> Self {
        self.config.session.lobby.rematches = on;
        self
    }

    /// Holds one seat for this key.
    pub fn reserve(mut self, key: PlayerKey) -> Self {
        self.config.session.access.reserved.push(key);
        self
    }

    /// The game's own say on each newcomer that passes every other check. An `Err` is shown to it.
    pub fn admission(
        mut self,
        rule: impl FnMut(&Applicant<'_>) -> Result<(), String> + Send + 'static,
    ) -> Self {
        self.config.session.access.admission = Some(Box::new(rule));
        self
    }

    /// Whether each newcomer that passes every other check waits for the game's answer, for up to
    /// 30 s. The host gets [`Event::Applied`](crate::Event::Applied), and calls
    /// [`admit`](crate::Host::admit) or [`refuse`](crate::Host::refuse) when it knows.
    pub fn deferred_admission(mut self, on: bool) -> Self {
        self.config.session.access.defers_admission = on;
        self
    }

    /// How long a silent member keeps its seat, and guests wait for a silent host: 15 minutes.
    /// Where there are heirs, guests wait at least 20 s, so that one can take over. A time beyond
    /// 49 days counts as that.
    pub fn seat_hold(mut self, time: Duration) -> Self {
        self.config.session.lobby.seat_hold = time;
        self
    }

    /// Whether a newcomer to a full game takes a seat that has been away for 30 s. Off by default.
    pub fn replace_away(mut self, on: bool) -> Self {
        self.config.session.lobby.replace_away = on;
        self
    }

    /// On a host, whether a guest takes over when it is lost. On a guest, whether to be a
    /// candidate. Off by default, because an heir is sent the whole world, hidden parts included.
    pub fn migration(mut self, on: bool) -> Self {
        self.config.session.migration.is_on = on;
        self
    }

    /// How many heirs the host names: 3 by default, and at most 8.
    pub fn heirs(mut self, heirs: usize) -> Self {
        self.config.session.migration.heirs = heirs;
        self
    }

    /// Which guests may be heirs, by their first player. By default, any that offers.
    pub fn heir_rule(mut self, rule: impl FnMut(&Player) -> bool + Send + 'static) -> Self {
        self.config.session.migration.heir_rule = Some(Box::new(rule));
        self
    }

    /// Whether guests can send messages to each other through the host, as by default they can.
    pub fn messages_between_guests(mut self, on: bool) -> Self {
        self.config.session.lobby.relay = on;
        self
    }

    /// Whether the game is announced, as by default it is. One that is not stays so through a change
    /// of host, and when its save is hosted without this setting.
    pub fn announced(mut self, on: bool) -> Self {
        self.config.session.access.announces = on;
        self.config.session.access.privacy.unannounced = !on;
        self
    }
}

/// The network.
impl Settings {
    /// Binds this address, and keeps discovery to its interface. By default it is every interface,
    /// or loopback alone for a guest that joins a loopback address.
    #[cfg(not(target_family = "wasm"))]
    pub fn bind(mut self, address: SocketAddr) -> Self {
        self.network.ip = Some(address.ip());
        self.port(address.port())
    }

    /// Binds this UDP port. 0, the default, picks a free one.
    #[cfg(not(target_family = "wasm"))]
    pub fn port(mut self, port: u16) -> Self {
        self.network.port = port;
        self.not_for_a_room("port")
    }

    /// Uses this transport instead of QUIC, and with it no discovery on the local network. If it
    /// overrides [`Transport::now`] and [`Transport::random`], the session uses those.
    pub fn transport(mut self, transport: impl Transport) -> Self {
        self.network.transport = Some(Box::new(transport));
        self.not_for_a_room("transport")
    }

    /// Uses this transport as well, to accept or reach members that the first cannot.
    pub fn extra_transport(mut self, transport: impl Transport) -> Self {
        self.network.extra_transports.push(Box::new(transport));
        self.not_for_a_room("extra_transport")
    }

    /// Adds delay, jitter and loss, to try a game on a bad link. The environment variable
    /// `MUSTER_CONDITIONS` does the same and comes first.
    pub fn conditions(mut self, conditions: Conditions) -> Self {
        self.network.conditions = Some(conditions);
        self
    }

    /// Finds and announces games here, instead of on the local network. It can be repeated.
    pub fn discovery(mut self, source: impl Discovery) -> Self {
        self.network.without_lan = true;
        self.extra_discovery(source)
    }

    /// Finds and announces games here as well.
    pub fn extra_discovery(mut self, source: impl Discovery) -> Self {
        self.network.sources.push(Box::new(source));
        self.not_for_a_room("discovery")
    }

    /// Which games [`quick`](crate::Session::quick) may join, of those with its protocol.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.filter = filter;
        self
    }

    /// Whether [`quick`](crate::Session::quick) hosts a game when it finds none, as by default it
    /// does. If not, it looks until the [`connect_timeout`](Self::connect_timeout), and then closes.
    pub fn may_host(mut self, on: bool) -> Self {
        self.never_hosts = !on;
        self
    }

    /// How long a host has to give a seat: 10 s, not counting time for which it holds the application.
    pub fn connect_timeout(mut self, time: Duration) -> Self {
        self.config.session.handshake.connect_timeout = time;
        self
    }

    /// How long a host has to answer a request: 10 s, not counting time when it is away.
    pub fn request_timeout(mut self, time: Duration) -> Self {
        self.config.session.link.request_timeout = time;
        self
    }

    /// How fast this machine sends to each other one. By default it follows the network.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.config.session.link.budget = budget;
        self
    }

    /// The most bytes a second that a host sends to all its guests together. Each guest gets up to
    /// 800 even if that passes it, to stay present. By default there is no cap.
    pub fn uplink(mut self, bytes_per_second: u64) -> Self {
        self.config.replication.uplink = Some(bytes_per_second);
        self
    }
}

/// Limits and tuning.
impl Settings {
    /// The longest message, encoded: 1 MiB by default, and at most 64 MiB. The host's value rules.
    pub fn max_message(mut self, bytes: usize) -> Self {
        self.config.session.link.max_message = bytes;
        self
    }

    /// The bytes of messages that may wait to go to one member, or lie unread from one: 8 MiB by
    /// default, and from 64 KiB to 1 GiB.
    pub fn max_queued(mut self, bytes: usize) -> Self {
        self.config.session.link.max_queued = bytes;
        self
    }

    /// The most live entities: 65,536 by default, and at most 1,048,576.
    pub fn max_entities(mut self, entities: usize) -> Self {
        self.config.replication.max_entities = entities;
        self
    }

    /// The most handshakes in progress (4,096), and joins a second from one address (256). A
    /// guest past either keeps trying until its timeout.
    pub fn join_limits(mut self, handshakes: usize, per_address_per_second: u32) -> Self {
        self.config.session.handshake.max_handshakes = handshakes;
        self.config.session.handshake.joins_per_address = per_address_per_second;
        self
    }

    /// The most applicants that wait for the game's answer or for their party: 256 by default, and
    /// at most 4,096. One more is refused, unless another address has more waiting than its own.
    pub fn max_applications(mut self, applications: usize) -> Self {
        self.config.session.handshake.max_applications = applications;
        self
    }

    /// How many threads a host spreads its guests over, with the feature `threads`: 1 by default.
    /// The bytes sent do not depend on it.
    pub fn threads(mut self, threads: usize) -> Self {
        self.config.replication.threads = threads;
        self
    }

    /// How far back lag compensation may look: 500 ms. Zero turns it off.
    pub fn max_rewind(mut self, time: Duration) -> Self {
        self.config.replication.max_rewind = time;
        self
    }

    /// Whether a guest runs ticks to predict entities, as by default it does.
    pub fn prediction(mut self, on: bool) -> Self {
        self.config.replication.prediction = on;
        self
    }

    /// The time that a guest's replays may take in each frame, on average. A guest that needs more
    /// replays less often, and stops predicting the furthest entities that it does not own. By
    /// default there is no limit.
    pub fn replay_budget(mut self, per_frame: Duration) -> Self {
        self.config.replication.replay_budget = Some(per_frame);
        self
    }
}
