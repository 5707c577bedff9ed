//! What a game chooses when it hosts or joins.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use muster::{Autosave, Budget, Profile, Save, Settings, Start};

use crate::args::{Setting, apply, choices, chosen, duration, optional_text};
use crate::network::{MACHINES, MusterMachine};
use crate::result::{MusterBadArgument, Outcome};

/// When the match begins.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum MusterStart {
    /// At once: there is no lobby.
    AtOnce,
    /// When the host calls `muster_start`.
    Host,
    /// When any player does.
    Anyone,
    /// When all players have stayed ready through the countdown.
    ReadyCheck,
}

choices!(MusterStart::ReadyCheck);

/// The options of a session. Use the same to host and to join. Any pointer may be NULL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MusterSettings {
    /// The local player's name. A host with no player is a dedicated server.
    pub player: *const c_char,
    /// Whether to keep the player's key in a profile on disk, so that its seat survives a restart.
    pub profile: bool,
    /// Whether the player only watches.
    pub spectator: bool,
    /// The password that a host requires, or that a guest proves.
    pub password: *const c_char,
    /// The session's name in listings.
    pub name: *const c_char,
    /// The number of players' seats: 16 by default.
    pub max_players: usize,
    /// How many may watch.
    pub max_spectators: usize,
    /// The number of teams.
    pub teams: u8,
    /// When the match begins.
    pub start: MaybeUninit<MusterStart>,
    /// For a ready check: its countdown, in seconds.
    pub countdown: f64,
    /// For a ready check: the fewest players.
    pub min_players: usize,
    /// Whether a running match refuses newcomers.
    pub no_late_join: bool,
    /// Whether a guest takes over when the host is lost. An heir is sent hidden state too.
    pub migration: bool,
    /// Whether the game is left out of listings.
    pub unannounced: bool,
    /// Whether the world waits for `muster_finish_loading`.
    pub manual_loading: bool,
    /// Whether a guest runs no ticks, and predicts nothing.
    pub no_prediction: bool,
    /// The most live entities: 65,536 by default.
    pub max_entities: usize,
    /// The bytes a second to each other member. By default it follows the network.
    pub budget: u64,
    /// The path of a save to host from.
    pub save: *const c_char,
    /// The path to which a host saves at intervals, and when it leaves.
    pub autosave: *const c_char,
    /// The address to bind, as in "127.0.0.1:4000". By default it is a free port on every interface.
    pub bind: *const c_char,
    /// A simulated machine to run on, in place of the real network.
    pub machine: MusterMachine,
}

impl MusterSettings {
    /// Its pointers are as their comments say. `game` is the protocol's name.
    pub(crate) unsafe fn read(&self, game: &str) -> Outcome<Settings> {
        // SAFETY: the caller's promise.
        let text = |pointer, name| unsafe { optional_text(pointer, name) };
        let mut settings = match (text(self.player, "player")?, self.profile) {
            (None, false) => Settings::new(),
            (Some(name), false) => Settings::new().player(name),
            (None, true) => Settings::new().profile(&Profile::sign_in(game)?),
            (Some(name), true) => Settings::new().profile(&Profile::sign_in_as(game, name)?),
        };
        settings = text(self.password, "password")?
            .into_iter()
            .fold(settings, Settings::password);
        settings = text(self.name, "name")?
            .into_iter()
            .fold(settings, Settings::name);
        settings = self.start()?.into_iter().fold(settings, Settings::lobby);
        if let Some(path) = text(self.save, "save")? {
            settings = settings.world(Save::open(path)?);
        }
        if let Some(path) = text(self.autosave, "autosave")? {
            settings = settings.autosave(Autosave::to(path));
        }
        if let Some(address) = text(self.bind, "bind")? {
            let problem = || {
                MusterBadArgument.because(format!(
                    "`bind` is {address:?}, and must be an IP address with a port"
                ))
            };
            settings = settings.bind(address.parse().map_err(|_| problem())?);
        }
        // This comes last, because it ends whatever ran on the machine.
        if self.machine.id != 0 {
            let machine = MACHINES.cloned(self.machine.id)?;
            settings = settings
                .transport(machine.transport())
                .discovery(machine.discovery());
        }
        Ok(self.with_numbers(settings))
    }

    fn start(&self) -> Outcome<Option<Start>> {
        Ok(match chosen(self.start, "start")? {
            MusterStart::AtOnce => None,
            MusterStart::Host => Some(Start::Host),
            MusterStart::Anyone => Some(Start::Anyone),
            MusterStart::ReadyCheck => Some(Start::ReadyCheck {
                countdown: duration(self.countdown, "countdown")?,
                min_players: self.min_players.max(1),
            }),
        })
    }

    fn with_numbers(&self, settings: Settings) -> Settings {
        let changed: [Setting<'_, Settings>; _] = [
            (self.max_players != 0, &|it| {
                it.max_players(self.max_players)
            }),
            (self.max_entities != 0, &|it| {
                it.max_entities(self.max_entities)
            }),
            (self.budget != 0, &|it| {
                it.budget(Budget::fixed(self.budget))
            }),
            (self.unannounced, &|it| it.announced(false)),
        ];
        apply(settings, &changed)
            .spectator(self.spectator)
            .max_spectators(self.max_spectators)
            .teams(self.teams)
            .late_join(!self.no_late_join)
            .migration(self.migration)
            .manual_loading(self.manual_loading)
            .prediction(!self.no_prediction)
    }
}
