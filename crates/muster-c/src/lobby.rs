//! A session's status, its roster and its lobby.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use muster::{Error, Phase, PlayerId, Role, Status, Team};

use crate::args::{fill, fixed_text, give_text, given, room, text};
use crate::result::{MusterResult, found, guard};
use crate::session::{MusterPlayer, MusterSession, number_of};

/// Room for any name of a player or a session, with its NUL.
pub const MUSTER_NAME_SIZE: usize = 260;

/// How far a session has come on this machine.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MusterStatus {
    /// Looking for a game to join.
    Searching,
    /// Asking a host for a seat.
    Connecting,
    /// Seated, and waiting for `muster_finish_loading`.
    Loading,
    /// Receiving the world.
    Syncing,
    /// In the game.
    Live,
    /// Waiting for a silent host, or for its heir.
    HostAway,
    /// Delivering its last messages.
    Leaving,
    /// Over, for this machine.
    Closed,
}

/// How far the match has come.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MusterPhase {
    /// It has not begun.
    Lobby,
    /// It is running.
    Playing,
    /// It is over.
    Ended,
}

impl From<Phase> for MusterPhase {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Lobby => Self::Lobby,
            Phase::Playing => Self::Playing,
            _ => Self::Ended,
        }
    }
}

impl From<Status> for MusterStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Searching => Self::Searching,
            Status::Connecting => Self::Connecting,
            Status::Loading => Self::Loading,
            Status::Syncing => Self::Syncing,
            Status::Live => Self::Live,
            Status::HostAway => Self::HostAway,
            Status::Leaving => Self::Leaving,
            _ => Self::Closed,
        }
    }
}

/// A session at one moment.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MusterSessionInfo {
    /// How far it has come.
    pub status: MusterStatus,
    /// How far the match has come.
    pub phase: MusterPhase,
    /// The local player, once it has a seat.
    pub player: MusterPlayer,
    /// The host's player. A dedicated server has none.
    pub host: MusterPlayer,
    /// Whether this machine hosts.
    pub is_host: bool,
    /// Whether this guest could take over now.
    pub is_heir: bool,
    /// The seconds until a ready check starts the match, or -1.
    pub countdown: f64,
    /// How much of the world has arrived, from 0 to 1.
    pub sync_progress: f32,
    /// The bytes that it has sent.
    pub bytes_sent: u64,
    /// The bytes that it has received.
    pub bytes_received: u64,
}

/// One player of the roster.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MusterPlayerInfo {
    /// Its id.
    pub id: MusterPlayer,
    /// Its team, or -1.
    pub team: i32,
    /// Whether it should have an entity: it has loaded, and is no spectator.
    pub plays: bool,
    /// Whether it has ticked the ready box.
    pub is_ready: bool,
    /// Whether it has fallen silent. It keeps its seat.
    pub is_away: bool,
    /// Its name, which no other player has.
    pub name: [c_char; MUSTER_NAME_SIZE],
}

/// The state of a session.
#[unsafe(no_mangle)]
pub extern "C" fn muster_session_info(
    session: MusterSession,
    out: Option<&mut MaybeUninit<MusterSessionInfo>>,
) -> MusterResult {
    guard(|| {
        session.with(|it| {
            let stats = it.stats();
            given(out, "out")?.write(MusterSessionInfo {
                status: it.status().into(),
                phase: it.phase().into(),
                player: number_of(it.player()),
                host: number_of(it.roster().host()),
                is_host: it.is_host(),
                is_heir: it.is_heir(),
                countdown: it.countdown().map_or(-1.0, |left| left.as_secs_f64()),
                sync_progress: it.sync_progress(),
                bytes_sent: stats.bytes_sent,
                bytes_received: stats.bytes_received,
            });
            Ok(())
        })
    })
}

/// The players, in the order in which they joined. `count` gets how many there are, even if that is more
/// than `capacity`. In a tick of a rollback game they are those of that tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_players(
    session: MusterSession,
    players: *mut MusterPlayerInfo,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let (players, count) = (
            unsafe { room(players, capacity, "players") }?,
            given(count, "count")?,
        );
        let mut list = |roster: &muster::Roster| {
            let all = roster.players().map(|it| MusterPlayerInfo {
                id: it.id().number(),
                team: it.team().map_or(-1, |Team(team)| team.into()),
                plays: it.is_loaded() && it.role() == Role::Player,
                is_ready: it.is_ready(),
                is_away: it.is_away(),
                name: fixed_text(it.name()),
            });
            fill(players, all, count)
        };
        session.with(|it| match it.current_tick() {
            Some(tick) => list(tick.roster()),
            None => list(it.roster()),
        })
    })
}

/// Ticks or clears the local player's ready box.
#[unsafe(no_mangle)]
pub extern "C" fn muster_set_ready(session: MusterSession, ready: bool) -> MusterResult {
    guard(|| {
        session.with(|it| {
            it.set_ready(ready);
            Ok(())
        })
    })
}

/// Asks to move the local player to a team. It is granted in the lobby, if that team is smaller.
#[unsafe(no_mangle)]
pub extern "C" fn muster_choose_team(session: MusterSession, team: u8) -> MusterResult {
    guard(|| {
        session.with(|it| {
            it.choose_team(it.player().ok_or(Error::NotConnected)?, Team(team));
            Ok(())
        })
    })
}

/// Says that the game has loaded and wants the world, with `manual_loading`.
#[unsafe(no_mangle)]
pub extern "C" fn muster_finish_loading(session: MusterSession) -> MusterResult {
    guard(|| {
        session.with(|it| {
            it.finish_loading();
            Ok(())
        })
    })
}

/// Starts the match from the lobby. A guest can only with `MUSTER_START_ANYONE`.
#[unsafe(no_mangle)]
pub extern "C" fn muster_start(session: MusterSession) -> MusterResult {
    guard(|| {
        session.with(|it| {
            match it.as_host() {
                Some(mut host) => host.start(),
                None => it.start()?,
            }
            Ok(())
        })
    })
}

/// The host ends the match.
#[unsafe(no_mangle)]
pub extern "C" fn muster_end(session: MusterSession) -> MusterResult {
    guard(|| {
        session.as_host(|host| {
            host.end();
            Ok(())
        })
    })
}

/// The host goes back to the lobby for a rematch.
#[unsafe(no_mangle)]
pub extern "C" fn muster_return_to_lobby(session: MusterSession) -> MusterResult {
    guard(|| {
        session.as_host(|host| {
            host.return_to_lobby();
            Ok(())
        })
    })
}

/// The host has every member load again, as for another map.
#[unsafe(no_mangle)]
pub extern "C" fn muster_reload(session: MusterSession) -> MusterResult {
    guard(|| {
        session.as_host(|host| {
            host.reload();
            Ok(())
        })
    })
}

/// The host pauses the game on every member, or lets it go on.
#[unsafe(no_mangle)]
pub extern "C" fn muster_set_paused(session: MusterSession, paused: bool) -> MusterResult {
    guard(|| session.as_host(|host| Ok(host.set_paused(paused)?)))
}

/// The host removes a player, and with `ban` keeps it out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_kick(
    session: MusterSession,
    player: MusterPlayer,
    reason: *const c_char,
    ban: bool,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let (player, reason) = (PlayerId::new(player), unsafe { text(reason, "reason") }?);
        session.as_host(|host| {
            Ok(match ban {
                true => host.ban(player, reason),
                false => host.kick(player, reason),
            }?)
        })
    })
}

/// The host sets a fact for the members and the listing, such as the map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_set_property(
    session: MusterSession,
    name: *const c_char,
    value: *const c_char,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let (name, value) = unsafe { (text(name, "name")?, text(value, "value")?) };
        session.as_host(|host| Ok(host.set_property(name, value)?))
    })
}

/// One of those facts. A number is given in decimal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_property(
    session: MusterSession,
    name: *const c_char,
    buffer: *mut c_char,
    capacity: usize,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let (name, buffer) = unsafe { (text(name, "name")?, room(buffer, capacity, "buffer")?) };
        session.with(|it| {
            give_text(
                &found(it.roster().properties().get(name))?.to_string(),
                buffer,
            )
        })
    })
}
