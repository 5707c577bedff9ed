//! What a host knows of one guest machine, and of its present link.

use crate::base::connection::Address;
use crate::base::ids::{GuestId, PlayerId, TickNumber};
use crate::base::keys::PlayerKey;
use crate::session::auth::Instance;
use crate::session::clock::RunningTime;
use crate::session::endpoint::Endpoint;
use crate::session::ids::{LinkToken, RequestNumber};
use crate::session::messages::{SeatQueue, Sender};
use crate::session::rate_limit::RateLimit;

pub(crate) struct Seat {
    pub key: PlayerKey,
    /// Never empty.
    pub players: Vec<PlayerId>,
    pub link: Option<GuestLink>,
    pub heard: RunningTime,
    /// The last tick before this host last heard from it.
    pub heard_after: Option<TickNumber>,
    pub away: bool,
    /// Whether it is away, and the roster has yet to say so.
    pub owes_away: bool,
    /// The last tick before it last came, came back or had to dial again.
    pub present_since: TickNumber,
    /// Whether it was away before the last reload, so that loading is not what keeps it silent.
    pub missed_reload: bool,
    /// When it finished reloading, until the new level has reached it.
    pub resyncing_since: Option<RunningTime>,
    /// The run of the program that holds the seat, and its newest attempt at a connection.
    pub holder: Option<(Instance, u32)>,
    /// When the holder's newest connection opened.
    pub dialled_at: RunningTime,
    /// The run that it took the seat from, which may not take it back.
    pub displaced: Option<Instance>,
    /// Whether it came as a host of this session that had lost to this one.
    pub has_yielded: bool,
    /// Where it listens, if it would be an heir.
    pub heir_endpoint: Option<Endpoint>,
    /// Whether that, or its address, may have changed since the heirs were told.
    pub owes_offer: bool,
    pub messages: SeatQueue,
    /// Limits its control messages. It belongs to the seat, since a guest can ask for a new link at will.
    pub control_limit: RateLimit,
}

impl Seat {
    pub fn new(key: PlayerKey, players: Vec<PlayerId>, heard: RunningTime) -> Self {
        Self {
            key,
            players,
            link: None,
            heard,
            heard_after: None,
            away: false,
            owes_away: false,
            present_since: TickNumber::default(),
            missed_reload: false,
            resyncing_since: None,
            holder: None,
            dialled_at: RunningTime::default(),
            displaced: None,
            has_yielded: false,
            heir_endpoint: None,
            owes_offer: false,
            messages: SeatQueue::default(),
            control_limit: RateLimit::default(),
        }
    }

    /// Who its messages are charged to.
    pub fn sender(&self) -> Sender {
        Sender::Guest(self.players[0])
    }

    #[inline]
    pub fn guest(&self) -> Option<GuestId> {
        self.link.as_ref().map(|link| link.guest)
    }

    /// Where it listens if it would be an heir, led by the address at which it is seen.
    pub fn offer(&self) -> Option<Endpoint> {
        Some((self.heir_endpoint.as_ref()?).seen_at(&self.link.as_ref()?.address))
    }

    /// The seat's link, if the guest is there.
    pub fn live_link(&self) -> Option<&GuestLink> {
        self.link.as_ref().filter(|_| !self.away)
    }
}

/// The session's state for one link to a guest.
pub(crate) struct GuestLink {
    pub guest: GuestId,
    pub token: LinkToken,
    /// The guest's address, as the host sees it.
    pub address: Address,
    pub owes_welcome: bool,
    pub owes_roster: bool,
    pub owes_migration_state: bool,
    /// Whether its game has loaded at some time. A reload does not clear it, so heirs stay heirs.
    pub loaded: bool,
    /// Whether it has said if it would be an heir.
    pub has_offered: bool,
    /// Whether it is being sent an heir's copy of the world and the migration state.
    pub is_heir: bool,
    /// Requests up to this one have timed out, though some may still be on their way.
    pub expired: RequestNumber,
}

impl GuestLink {
    pub fn new(guest: GuestId, token: LinkToken, address: Address) -> Self {
        Self {
            guest,
            token,
            address,
            owes_welcome: true,
            owes_roster: true,
            owes_migration_state: false,
            loaded: false,
            has_offered: false,
            is_heir: false,
            expired: RequestNumber::default(),
        }
    }
}
