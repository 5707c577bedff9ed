//! The roster as the rules see it. It changes at a certain tick, the same on every member.

use crate::base::bits::Malformed;
use crate::base::ids::PlayerId;
use crate::schema::{Replicate, from_bytes, to_bytes};
use crate::session::roster::{
    PlayerRecord, PlayerState, Role, Roster, RosterSnapshot, SessionConfig,
};
use crate::world::World;

/// Names the inputs of one player, from when it begins to play until it leaves or only watches.
/// A host counts them from 1.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct QueueId(pub u32);

#[derive(Replicate)]
struct LineupRecord {
    roster: RosterSnapshot,
    #[net(max_len = 2048)]
    queues: Vec<(PlayerId, QueueId)>,
}

#[derive(Debug, Default)]
pub(crate) struct Lineup {
    pub roster: Roster,
    /// The players who give input. Those from a save who have not come give none.
    pub(super) queues: Vec<(PlayerId, QueueId)>,
    /// As it travels.
    pub(super) bytes: Vec<u8>,
}

/// What rules may depend on: nothing about spectators, and only what a recording keeps.
fn for_rules(roster: &Roster) -> RosterSnapshot {
    let players = roster.players().filter(|it| it.role() == Role::Player);
    let players = players.map(|player| PlayerRecord {
        state: PlayerState {
            percent: 0,
            saved: false,
            ..player.state
        },
        ..PlayerRecord::of(player)
    });
    RosterSnapshot {
        config: SessionConfig {
            name: roster.name().into(),
            epoch: roster.epoch(),
            host_players: roster.host().into_iter().collect(),
            max_players: roster.config.max_players,
            teams: roster.teams(),
            ..SessionConfig::default()
        },
        phase: roster.phase(),
        properties: roster.properties().clone(),
        players: players.collect(),
        ..RosterSnapshot::default()
    }
}

impl Lineup {
    /// The host reads its own back, so that it holds exactly what its guests do.
    pub(super) fn of(roster: &Roster, queues: Vec<(PlayerId, QueueId)>) -> Option<Self> {
        let roster = for_rules(roster);
        Self::read(to_bytes(&LineupRecord { roster, queues }).ok()?).ok()
    }

    pub(super) fn read(bytes: Vec<u8>) -> Result<Self, Malformed> {
        let LineupRecord { roster, queues } = from_bytes(&bytes)?;
        Ok(Self {
            roster: Roster::of(roster),
            queues,
            bytes,
        })
    }

    pub(super) fn plays(&self, player: PlayerId) -> bool {
        self.queues.iter().any(|it| it.0 == player)
    }
}

/// Makes a roster's players those of the world, with no input yet.
pub(crate) fn seat_players(world: &mut World, roster: &Roster) {
    world.players.clear();
    for player in roster.players() {
        world.players.entry(player.id()).or_default().team = player.team();
    }
}
