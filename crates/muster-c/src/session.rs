//! Opening a session, running its loop, saving it and leaving it.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use muster::dynamic::Definition;
use muster::{Error, Host, PlayerId, Protocol, Session, Settings, World};

use crate::args::{duration, give_text, given, offer, room, text};
use crate::handles::Table;
use crate::protocol::{MusterProtocol, PROTOCOLS};
use crate::result::{MusterNotAllowed, MusterResult, Outcome, found, guard};
use crate::settings::MusterSettings;

/// One machine's part in a game, as host or guest.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MusterSession {
    /// Opaque.
    pub id: u64,
}

/// Names a player. Zero is nobody.
pub type MusterPlayer = u32;

pub(crate) fn player_of(player: MusterPlayer) -> Option<PlayerId> {
    (player != 0).then_some(PlayerId::new(player))
}

pub(crate) fn number_of(player: Option<PlayerId>) -> MusterPlayer {
    player.map_or(0, PlayerId::number)
}

/// A session, with what its calls from C need besides.
pub(crate) struct Member {
    pub session: Session,
    pub input: Option<Definition>,
    /// The changes that have been taken from the session and not given out, last first.
    pub changes: Vec<muster::Change>,
    /// Whether those of this frame have been taken.
    pub has_changes: bool,
}

pub(crate) static SESSIONS: Table<Member> = Table::new("session");

impl MusterSession {
    pub(crate) fn with<R>(self, call: impl FnOnce(&mut Session) -> Outcome<R>) -> Outcome<R> {
        SESSIONS.with(self.id, |member| call(&mut member.session))
    }

    /// Lends the host's powers: those of the open tick, or else those between ticks.
    pub(crate) fn as_host<R>(self, call: impl FnOnce(&mut Host<'_>) -> Outcome<R>) -> Outcome<R> {
        let refusal = || MusterNotAllowed.because("only the host can do this");
        self.with(|session| call(&mut session.as_host().ok_or_else(refusal)?))
    }

    /// Lends the world that the rules change.
    pub(crate) fn in_rules<R>(self, call: impl FnOnce(&mut World) -> Outcome<R>) -> Outcome<R> {
        self.with(|session| rules_of(session, call))
    }
}

pub(crate) fn rules_of<R>(
    session: &mut Session,
    call: impl FnOnce(&mut World) -> Outcome<R>,
) -> Outcome<R> {
    if let Some(mut tick) = session.current_tick() {
        return call(&mut tick);
    }
    let refusal = || {
        MusterNotAllowed
            .because("a guest can do this only in a tick that `muster_next_tick` has opened")
    };
    let mut host = session.as_host().ok_or_else(refusal)?;
    call(&mut host)
}

/// The pointers in `settings` are as their comments say.
pub(crate) unsafe fn open(
    protocol: MusterProtocol,
    settings: Option<&MusterSettings>,
    out: Option<&mut MaybeUninit<MusterSession>>,
    start: impl FnOnce(&Protocol, Settings) -> Result<Session, Error>,
) -> Outcome {
    let (game, out) = (PROTOCOLS.cloned(protocol.id)?, given(out, "out")?);
    // SAFETY: the caller's promise.
    let settings = unsafe { given(settings, "settings")?.read(game.protocol.name()) }?;
    let id = SESSIONS.insert(Member {
        session: start(&game.protocol, settings)?,
        input: game.input,
        changes: Vec::new(),
        has_changes: false,
    });
    out.write(MusterSession { id });
    Ok(())
}

/// A tick for the rules to run.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MusterTick {
    /// Its number.
    pub number: u64,
    /// Its length in seconds.
    pub dt: f32,
    /// Whether the rules have the host's powers in it.
    pub is_host: bool,
    /// Whether the match is running in it.
    pub is_playing: bool,
    /// Whether a guest is running it again after a correction.
    pub is_replay: bool,
    /// Whether the predicted entities have just been reset, so that state outside the world is stale.
    pub rewound: bool,
}

/// Opens a game and hosts it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_host(
    protocol: MusterProtocol,
    settings: Option<&MusterSettings>,
    out: Option<&mut MaybeUninit<MusterSession>>,
) -> MusterResult {
    // SAFETY: the caller's promise.
    guard(|| unsafe { open(protocol, settings, out, Session::host) })
}

/// Starts to join the game at an address, an invite or a join code. `MUSTER_EVENT_KIND_CONNECTED` or
/// `MUSTER_EVENT_KIND_CLOSED` follows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_join(
    protocol: MusterProtocol,
    target: *const c_char,
    settings: Option<&MusterSettings>,
    out: Option<&mut MaybeUninit<MusterSession>>,
) -> MusterResult {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let target = text(target, "target")?;
        open(protocol, settings, out, |protocol, settings| {
            Session::join(protocol, target, settings)
        })
    })
}

/// Starts to join the fullest game on the local network that has room, or hosts one if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_quick(
    protocol: MusterProtocol,
    settings: Option<&MusterSettings>,
    out: Option<&mut MaybeUninit<MusterSession>>,
) -> MusterResult {
    // SAFETY: the caller's promise.
    guard(|| unsafe { open(protocol, settings, out, Session::quick) })
}

/// Takes in what has arrived. Call it once a frame. It never blocks.
#[unsafe(no_mangle)]
pub extern "C" fn muster_update(session: MusterSession) -> MusterResult {
    guard(|| {
        SESSIONS.with(session.id, |member| {
            member.has_changes = false;
            member.session.update();
            Ok(())
        })
    })
}

/// Opens the next tick for the rules. Call it until it gives `MUSTER_NONE`, which also sends all that the
/// frame has made. `out` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn muster_next_tick(
    session: MusterSession,
    out: Option<&mut MaybeUninit<MusterTick>>,
) -> MusterResult {
    guard(|| {
        session.with(|it| {
            let mut tick = found(it.next_tick())?;
            let tick = MusterTick {
                is_host: tick.as_host().is_some(),
                number: tick.tick().0,
                dt: tick.dt(),
                is_playing: tick.phase() == muster::Phase::Playing,
                is_replay: tick.is_replay(),
                rewound: tick.rewound(),
            };
            offer(out, tick);
            Ok(())
        })
    })
}

/// Sleeps until something arrives or a tick is due, for at most so many seconds.
#[unsafe(no_mangle)]
pub extern "C" fn muster_wait(session: MusterSession, seconds: f64) -> MusterResult {
    guard(|| {
        session.with(|it| {
            it.wait(duration(seconds, "seconds")?);
            Ok(())
        })
    })
}

/// Starts to leave. Go on calling `muster_update` until the status is closed, or destroy the session.
#[unsafe(no_mangle)]
pub extern "C" fn muster_leave(session: MusterSession) -> MusterResult {
    guard(|| {
        session.with(|it| {
            it.leave();
            Ok(())
        })
    })
}

/// Leaves, waits for the others to hear, and frees the session.
#[unsafe(no_mangle)]
pub extern "C" fn muster_session_destroy(session: MusterSession) -> MusterResult {
    guard(|| {
        let mut removed = SESSIONS.remove(session.id)?;
        if removed.is_poisoned {
            muster::__private::abandon(&mut removed.object.session);
        }
        Ok(())
    })
}

/// Writes the host's whole world to a file, which `MusterSettings.save` hosts from. It waits for the disk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_save(session: MusterSession, path: *const c_char) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let path = unsafe { text(path, "path") }?;
        Ok(session.with(|it| Ok(it.save()?))?.write(path)?)
    })
}

/// Records the session from now on, for `muster inspect`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_record(
    session: MusterSession,
    path: *const c_char,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let path = unsafe { text(path, "path") }?;
        session.with(|it| Ok(it.record(path)?))
    })
}

/// `buffer` is NULL, or has room for `capacity` chars.
unsafe fn give<T: ToString>(
    session: MusterSession,
    buffer: *mut c_char,
    capacity: usize,
    get: fn(&Session) -> Option<T>,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let buffer = unsafe { room(buffer, capacity, "buffer") }?;
        give_text(&session.with(|it| found(get(it)))?.to_string(), buffer)
    })
}

/// The host's address, once it is known.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_address(
    session: MusterSession,
    buffer: *mut c_char,
    capacity: usize,
) -> MusterResult {
    // SAFETY: the caller's promise.
    unsafe { give(session, buffer, capacity, Session::address) }
}

/// A code that leads a friend to the present host, and to no impostor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_invite(
    session: MusterSession,
    buffer: *mut c_char,
    capacity: usize,
) -> MusterResult {
    // SAFETY: the caller's promise.
    unsafe { give(session, buffer, capacity, Session::invite) }
}

/// A short code that finds this game in listings, whoever hosts it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_join_code(
    session: MusterSession,
    buffer: *mut c_char,
    capacity: usize,
) -> MusterResult {
    // SAFETY: the caller's promise.
    unsafe { give(session, buffer, capacity, Session::join_code) }
}
