//! What a session tells the game.

use std::collections::VecDeque;
use std::time::Duration;

use super::application::Application;
use super::error::{Error, Refusal};
use crate::base::connection::Address;
use crate::base::file_error::FileError;
use crate::base::ids::{EntityId, PlayerId};
use crate::base::keys::PlayerKey;
use crate::base::listing::{DiscoveryError, Phase};
use crate::base::permission::Permission;
use crate::schema::Replicate;
use crate::world::Belongings;
use crate::world::desync::Desync;

/// Something that happened in a session. A game may ignore any of them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// This machine has its seat, as host or guest, and the roster can be read.
    ///
    /// It comes again if a quick game merges into another, or if the seat had to be made anew.
    /// Player ids and the world then start afresh.
    Connected,
    /// This process hosts and accepts players, from the start or as an heir. It comes before
    /// the first tick as host.
    Hosting,
    /// On a host with `Settings::deferred_admission`, a machine has passed every other check, and
    /// waits for [`admit`](crate::Host::admit) or [`refuse`](crate::Host::refuse).
    Applied(Box<Application>),
    /// On the host, a machine was turned away.
    Refused {
        /// The key that it proved.
        key: PlayerKey,
        /// The name of its first player.
        name: String,
        /// Where it dialled from.
        address: Address,
        /// What it was told.
        reason: Refusal,
    },
    /// A player is in the session. It also comes for local players and those already there.
    Joined {
        /// The player.
        player: PlayerId,
        /// Its name.
        name: String,
    },
    /// A player's machine has loaded the game, so the player can be given an entity.
    Loaded {
        /// The player.
        player: PlayerId,
    },
    /// A player has been silent for a second. It keeps its seat.
    Away {
        /// The player.
        player: PlayerId,
        /// Its name.
        name: String,
    },
    /// A player who was away has been heard again.
    Back {
        /// The player.
        player: PlayerId,
        /// Its name.
        name: String,
    },
    /// On the host, a player is about to leave. It comes before [`Left`](Self::Left), and for every
    /// player when the host ends the session.
    Leaving(Box<Leaver>),
    /// A player gave up its seat, or lost it.
    Left {
        /// The player.
        player: PlayerId,
        /// Its name.
        name: String,
        /// Why.
        reason: Departure,
    },
    /// A player's name, team, role, ready box or progress changed.
    PlayerChanged {
        /// The player.
        player: PlayerId,
    },
    /// The session is now in this phase. It also follows [`Connected`](Self::Connected).
    PhaseChanged(Phase),
    /// Everyone is ready, and the match starts after this long.
    CountdownStarted(Duration),
    /// Someone is no longer ready.
    CountdownCancelled,
    /// The host changed the session's properties.
    PropertiesChanged,
    /// The host changed how many may play or watch.
    SeatsChanged,
    /// A game with manual loading must load what the properties name now, and call
    /// `finish_loading` again. The host has called [`reload`](crate::Host::reload), or a quick game
    /// has merged into one with other properties.
    Reload,
    /// The whole world has arrived.
    Synced,
    /// The host gave an entity to a player, or took it away.
    OwnerChanged {
        /// The entity, which has already been spawned.
        entity: EntityId,
        /// Who owns it now.
        owner: Option<PlayerId>,
    },
    /// The host has been silent for a second.
    HostAway,
    /// The host is restarting, and means to be back within this time. The session waits for it,
    /// and then resumes by itself.
    HostRestarting(Duration),
    /// The host has sent this machine on to another session. [`Connected`](Self::Connected) or
    /// [`Closed`](Self::Closed) follows.
    Transferred,
    /// A host has been heard again: the same one, or its heir.
    HostBack,
    /// Another member is now the host.
    HostChanged {
        /// The new host's first player.
        player: PlayerId,
        /// Its name.
        name: String,
    },
    /// Reliable messages to or from this machine may be missing: the host changed, more piled up
    /// than is kept, or one end went before they were delivered. The world and the roster are not
    /// affected. While losses go on, it comes once a second.
    MessagesLost,
    /// This machine wrote a value that its field cannot hold, in a component, an input or a message:
    /// a number out of range, NaN, or a rotation with no length. The nearest that fits took its
    /// place. It comes once for each field in a session.
    Clamped {
        /// The field, as `Type.field`.
        field: &'static str,
        /// The first such value, as `Debug` shows it.
        value: String,
    },
    /// In a rollback game, a guest's world has turned out to differ from the host's, which replaces
    /// it. It comes on both.
    Desync(Box<Desync>),
    /// A source of listings is out of order. The game goes on.
    ListingFailed(DiscoveryError),
    /// The system or the browser keeps this game from part of the network until the player allows
    /// it. Show the permission's text, which says how. It comes once in a session.
    PermissionNeeded(Permission),
    /// The recording could not go on. What was written opens, and the game goes on.
    RecordingStopped(FileError),
    /// An autosave could not be written. The earlier ones are kept, and the next is tried in its turn.
    AutosaveFailed(FileError),
    /// The session is over for this machine. It is the last event, and does not follow `leave`.
    Closed(Error),
}

/// Why a player left.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Departure {
    /// It chose to.
    #[default]
    Quit,
    /// The host removed it.
    Kicked,
    /// The host removed it for good.
    Banned,
    /// It was away for longer than seats are held.
    TimedOut,
    /// It was away, and a newcomer took its seat.
    Replaced,
    /// It left while this member was out of touch.
    Unknown,
    /// The host sent it on to another session.
    Transferred,
    /// The host ended the session.
    SessionEnded,
}

/// A player who is about to leave, with what the game may want to store of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Leaver {
    /// The player.
    pub player: PlayerId,
    /// Its name.
    pub name: String,
    /// The key of its machine.
    pub key: PlayerKey,
    /// The account that it was admitted with.
    pub account: Option<String>,
    /// Why it leaves.
    pub reason: Departure,
    /// Its entities, as they were before they were despawned or released.
    pub belongings: Belongings,
}

/// Events that the game has not read. A game that reads none costs a bounded amount of memory.
#[derive(Default)]
pub(crate) struct Events {
    queue: VecDeque<Event>,
    /// The permission that has been asked for. Whatever lacks it goes on reporting that.
    asked: Option<Permission>,
    updates_since_read: u32,
}

impl Events {
    const LIMIT: usize = 16_384;
    /// Room that is kept between bursts, so that a steady tick allocates nothing.
    const KEPT: usize = 256;

    /// What tickets and belongings may take up, once the game has not looked for this many updates.
    const UNREAD_BYTES: usize = 16 << 20;
    const UNREAD_UPDATES: u32 = 1024;

    /// Counts an update, and drops the oldest large events of a game that reads none.
    pub fn age(&mut self) {
        self.updates_since_read = (self.updates_since_read + 1) % Self::UNREAD_UPDATES;
        if self.updates_since_read == 0 {
            let bytes_of = |event: &Event| match event {
                Event::Applied(it) => it.credentials.len(),
                Event::Leaving(it) => it.belongings.bytes(),
                _ => 0,
            };
            let mut bytes: usize = self.queue.iter().map(bytes_of).sum();
            self.queue.retain(|event| {
                let (is_over, own) = (bytes > Self::UNREAD_BYTES, bytes_of(event));
                bytes -= own;
                !is_over || own == 0
            });
        }
    }

    pub fn push(&mut self, event: Event) {
        if let Event::PermissionNeeded(permission) = event
            && self.asked.replace(permission) == Some(permission)
        {
            return;
        }
        if self.queue.len() == Self::LIMIT {
            self.queue.pop_front();
        }
        self.queue.push_back(event);
    }

    /// Takes back the event that says that the session closed.
    pub fn retract_closure(&mut self) {
        self.queue
            .pop_back_if(|event| matches!(event, Event::Closed(_)));
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.updates_since_read = 0;
        let event = self.queue.pop_front();
        if event.is_none() {
            self.queue.shrink_to(Self::KEPT);
        }
        event
    }
}
