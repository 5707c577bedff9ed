//! Each player's input for the tick that is running.

use bevy_ecs::prelude::*;
use muster::{PlayerId, Replicate};

use crate::Players;
use crate::link::Link;

/// The players' input, for systems in `FixedUpdate`. [`Muster::set_input`](crate::Muster::set_input)
/// feeds it.
#[derive(Resource, Debug, Default)]
pub struct Inputs<I: Send + Sync + 'static> {
    /// In the order of the players' ids.
    given: Vec<Given<I>>,
    neutral: I,
}

#[derive(Debug)]
struct Given<I> {
    player: PlayerId,
    input: I,
    arrived: bool,
}

impl<I: Send + Sync + 'static> Inputs<I> {
    /// A player's input for this tick. If that is late, held fields keep their last value. It is
    /// the default for a player who is away, and on a guest for other machines' players unless
    /// the protocol [shares input](muster::Protocol::share_input).
    pub fn get(&self, player: PlayerId) -> &I {
        self.find(player).map_or(&self.neutral, |it| &it.input)
    }

    /// Whether the player's input for this very tick has arrived.
    pub fn has_input(&self, player: PlayerId) -> bool {
        self.find(player).is_some_and(|given| given.arrived)
    }

    fn find(&self, player: PlayerId) -> Option<&Given<I>> {
        let index = self.given.binary_search_by_key(&player, |it| it.player);
        self.given.get(index.ok()?)
    }
}

pub(crate) fn read<I: Replicate + Send + Sync>(
    mut link: NonSendMut<Link>,
    players: Res<Players>,
    mut inputs: ResMut<Inputs<I>>,
) {
    inputs.given.clear();
    link.with_rules(|rules| {
        inputs.given.extend(players.iter().map(|player| Given {
            player: player.id(),
            input: rules.input(player.id()),
            arrived: rules.has_input(player.id()),
        }));
    });
}
