//! What a save holds besides its entities. These types are the file format, so their encoding must
//! never change.

use std::collections::BTreeSet;

use crate::base::bits::Malformed;
use crate::base::connection::{Address, Fingerprint};
use crate::base::ids::{PlayerId, Team, TickNumber};
use crate::base::keys::PlayerKey;
use crate::base::listing::{Phase, Properties};
use crate::base::time::Date;
use crate::schema::Replicate;
use crate::session::auth::Sealed;
use crate::session::roster::{MAX_LOCAL_PLAYERS, MAX_PLAYERS};
use crate::world::history::MAX_TICK;

#[derive(Replicate, Clone, Debug)]
pub(crate) struct SavedPlayer {
    pub id: PlayerId,
    pub name: String,
    pub team: Option<Team>,
}

/// One machine's players.
#[derive(Replicate, Clone, Debug)]
pub(crate) struct SavedSeat {
    pub key: PlayerKey,
    /// Whether this machine was the host.
    pub hosted: bool,
    pub players: Vec<SavedPlayer>,
}

/// Who played in a saved world.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Seating {
    /// The highest id that had been given.
    pub last_player: PlayerId,
    pub seats: Vec<SavedSeat>,
}

impl Seating {
    fn is_valid(&self) -> bool {
        let (mut keys, mut ids) = (BTreeSet::new(), BTreeSet::new());
        let is_valid = |seat: &SavedSeat| {
            let mut players = seat.players.iter();
            keys.insert(seat.key)
                && (1..=MAX_LOCAL_PLAYERS).contains(&players.len())
                && players.all(|player| player.id <= self.last_player && ids.insert(player.id))
        };
        self.seats.iter().all(is_valid) && ids.len() <= MAX_PLAYERS
    }
}

/// The `session` part of a save, which every format has.
#[derive(Replicate, Clone, Debug)]
pub(super) struct SaveHeader {
    /// The last tick that was run.
    pub tick: TickNumber,
    /// No entity, living or not, has had a higher generation.
    pub generation: u32,
    pub properties: Properties,
    pub seating: Seating,
}

impl SaveHeader {
    pub fn check(&self) -> Result<(), Malformed> {
        let is_valid = self.tick.0 < MAX_TICK / 4 && self.seating.is_valid();
        is_valid
            .then_some(())
            .ok_or(Malformed("a session that no game can have"))
    }
}

/// The session's access rules and history, from format 2 on. The default stands in for format 1.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Continuity {
    pub identity: Option<SavedIdentity>,
    pub played_millis: u64,
    /// Which of the saved players only watch.
    #[net(max_len = 2048)]
    pub spectators: Vec<PlayerId>,
    #[net(max_len = 4096)]
    pub bans: Vec<(PlayerKey, String)>,
    #[net(max_len = 2048)]
    pub reserved: Vec<PlayerKey>,
    pub has_password: bool,
    pub has_admission_rule: bool,
    pub unannounced: bool,
    pub unlisted: bool,
}

/// The session that was saved, for the same host to restart.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub(crate) struct SavedIdentity {
    pub session: u64,
    pub host: PlayerKey,
    pub secret: [u8; 32],
    pub epoch: u32,
    pub load: u32,
    pub phase: Phase,
}

/// The former hosts and heirs that were away, and so may have been hosting. From format 3 on a save
/// holds them sealed, since their addresses are no business of whoever it is passed on to.
#[derive(Replicate, Clone, Debug, Default)]
pub(super) struct AbsentHosts(#[net(max_len = 32)] pub Vec<AbsentHost>);

#[derive(Replicate, Clone, Debug)]
pub(super) struct AbsentHost {
    pub key: PlayerKey,
    #[net(max_len = 8)]
    pub addresses: Vec<Address>,
    pub fingerprint: Option<Fingerprint>,
    /// The tick and the play time at which it went away.
    pub parted: (TickNumber, u64),
}

/// What a save holds of keys, from format 4 on.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct KeyDetails {
    /// When those of the bans end that are not for good.
    #[net(max_len = 4096)]
    pub ban_ends: Vec<(PlayerKey, Date)>,
    #[net(max_len = 2048)]
    pub accounts: Vec<(PlayerKey, SavedAccount)>,
}

#[derive(Replicate, Clone, Debug)]
pub(crate) struct SavedAccount(#[net(max_len = 128)] pub String);

/// The keys that came with a party, from format 5 on.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct SavedParties(#[net(max_len = 2048)] pub Vec<PartyMember>);

#[derive(Replicate, Clone, Debug)]
pub(crate) struct PartyMember {
    pub key: PlayerKey,
    pub party: [u8; 16],
    pub size: u8,
}

/// All that a save holds of its session, apart from the properties.
pub(crate) struct StoredSession {
    pub seating: Seating,
    pub continuity: Continuity,
    pub absent_hosts: Option<Sealed>,
    pub keys: KeyDetails,
    pub parties: SavedParties,
}
