//! The roster as a resource.

use bevy_ecs::prelude::*;
use muster::{Player, PlayerId, Role, Roster, Session};

/// Who is in the session. It counts as changed when anyone joins, leaves or changes.
///
/// In the `FixedUpdate` of a rollback game it has the players of that tick, and no spectators.
#[derive(Resource, Debug, Default)]
pub struct Players {
    all: Vec<Player>,
    local: Vec<PlayerId>,
    host: Option<PlayerId>,
}

impl Players {
    /// Everyone, spectators included, in the order of their ids.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Player> {
        self.all.iter()
    }

    /// One player.
    pub fn get(&self, id: PlayerId) -> Option<&Player> {
        let index = self.all.binary_search_by_key(&id, Player::id).ok()?;
        self.all.get(index)
    }

    /// Those who should have an entity: loaded and not spectating, whether present or away.
    pub fn playing(&self) -> impl Iterator<Item = PlayerId> {
        let plays = |player: &&Player| player.is_loaded() && player.role() == Role::Player;
        self.iter().filter(plays).map(Player::id)
    }

    /// The players at this machine.
    pub fn local(&self) -> &[PlayerId] {
        &self.local
    }

    /// The host's first player. A dedicated server has none.
    pub fn host(&self) -> Option<PlayerId> {
        self.host
    }

    /// The players of one tick of a rollback game.
    pub(crate) fn in_tick(&self, roster: &Roster) -> Self {
        Self {
            all: roster.players().cloned().collect(),
            local: self.local.clone(),
            host: roster.host(),
        }
    }

    /// The session's players, if they are not these.
    pub(crate) fn news(&self, session: Option<&Session>) -> Option<Self> {
        let all = || session.into_iter().flat_map(|it| it.roster().players());
        let local = session.map_or(&[][..], Session::local_players);
        let host = session.and_then(|session| session.roster().host());
        (!self.iter().eq(all()) || self.local != local || self.host != host).then(|| Self {
            all: all().cloned().collect(),
            local: local.to_vec(),
            host,
        })
    }
}
