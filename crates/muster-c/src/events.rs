//! What a session tells the game.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use muster::Event;

use crate::args::{fixed_text, given};
use crate::result::{Failure, MusterOk, MusterResult, found, guard};
use crate::session::{MusterPlayer, MusterSession, number_of};
use crate::world::MusterEntity;

/// The room for an event's text.
pub const MUSTER_EVENT_TEXT_SIZE: usize = 1024;

/// What has happened.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MusterEventKind {
    /// This machine has its seat. If it comes again, ids and the world start afresh.
    Connected,
    /// This machine hosts, from the start or as an heir.
    Hosting,
    /// `player` is in the session. `text` is its name.
    Joined,
    /// `player` has been silent for a second. `text` is its name.
    Away,
    /// `player` has been heard again. `text` is its name.
    Back,
    /// `player` has given up its seat, or lost it. `text` is its name.
    Left,
    /// `player`'s name, team, ready box or loading has changed.
    PlayerChanged,
    /// The match is in another phase, or a countdown has begun or ended.
    PhaseChanged,
    /// The session's properties have changed.
    PropertiesChanged,
    /// A game with manual loading must load again.
    Reload,
    /// The whole world has arrived.
    Synced,
    /// `entity` now belongs to `player`, or to nobody.
    OwnerChanged,
    /// The host is silent, or restarting.
    HostAway,
    /// A host has been heard again: the same one, or its heir.
    HostBack,
    /// `player` is now the host. `text` is its name.
    HostChanged,
    /// Reliable messages to or from this machine may be missing.
    MessagesLost,
    /// Something has gone wrong, and the game goes on: a value was clamped, an autosave failed, the system
    /// withholds a permission. `text` says what.
    Warning,
    /// The session is over. `error` and `text` say why.
    Closed,
}

/// Something that has happened in a session. What its kind does not name is zero.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MusterEvent {
    /// What has happened.
    pub kind: MusterEventKind,
    /// The player that it concerns.
    pub player: MusterPlayer,
    /// The entity that it concerns.
    pub entity: MusterEntity,
    /// Why the session closed.
    pub error: MusterResult,
    /// A name, or words to show.
    pub text: [c_char; MUSTER_EVENT_TEXT_SIZE],
}

impl MusterEvent {
    fn of(kind: MusterEventKind, player: MusterPlayer, text: &str) -> Self {
        Self {
            kind,
            player,
            entity: 0,
            error: MusterOk,
            text: fixed_text(text),
        }
    }

    fn warning(words: impl ToString) -> Self {
        Self::of(MusterEventKind::Warning, 0, &words.to_string())
    }

    /// `None` for the events of features that C does not have.
    fn new(event: Event) -> Option<Self> {
        use MusterEventKind as Kind;
        Some(match event {
            Event::Connected => Self::of(Kind::Connected, 0, ""),
            Event::Hosting => Self::of(Kind::Hosting, 0, ""),
            Event::Joined { player, name } => Self::of(Kind::Joined, player.number(), &name),
            Event::Away { player, name } => Self::of(Kind::Away, player.number(), &name),
            Event::Back { player, name } => Self::of(Kind::Back, player.number(), &name),
            Event::Left { player, name, .. } => Self::of(Kind::Left, player.number(), &name),
            Event::PlayerChanged { player } | Event::Loaded { player } => {
                Self::of(Kind::PlayerChanged, player.number(), "")
            }
            Event::PhaseChanged(_) | Event::CountdownStarted(_) | Event::CountdownCancelled => {
                Self::of(Kind::PhaseChanged, 0, "")
            }
            Event::PropertiesChanged => Self::of(Kind::PropertiesChanged, 0, ""),
            Event::Reload => Self::of(Kind::Reload, 0, ""),
            Event::Synced => Self::of(Kind::Synced, 0, ""),
            Event::HostAway | Event::HostRestarting(_) => Self::of(Kind::HostAway, 0, ""),
            Event::HostBack => Self::of(Kind::HostBack, 0, ""),
            Event::HostChanged { player, name } => {
                Self::of(Kind::HostChanged, player.number(), &name)
            }
            Event::MessagesLost => Self::of(Kind::MessagesLost, 0, ""),
            Event::OwnerChanged { entity, owner } => Self {
                entity: entity.to_bits(),
                ..Self::of(Kind::OwnerChanged, number_of(owner), "")
            },
            Event::Clamped { field, value } => {
                Self::warning(format!("`{field}` cannot hold {value}, so it was clamped"))
            }
            Event::Desync(desync) => Self::warning(desync),
            Event::ListingFailed(error) => Self::warning(error),
            Event::PermissionNeeded(permission) => Self::warning(permission),
            Event::RecordingStopped(error) | Event::AutosaveFailed(error) => Self::warning(error),
            Event::Closed(error) => {
                let Failure { code, message } = error.into();
                Self {
                    error: code,
                    ..Self::of(Kind::Closed, 0, &message)
                }
            }
            _ => return None,
        })
    }
}

/// The next thing that has happened. A game may ignore them all.
#[unsafe(no_mangle)]
pub extern "C" fn muster_next_event(
    session: MusterSession,
    out: Option<&mut MaybeUninit<MusterEvent>>,
) -> MusterResult {
    guard(|| {
        let out = given(out, "out")?;
        out.write(
            session.with(|it| {
                found(std::iter::from_fn(|| it.next_event()).find_map(MusterEvent::new))
            })?,
        );
        Ok(())
    })
}
