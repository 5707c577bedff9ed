//! `MusterSession`'s list of games.

use godot::prelude::*;
use muster::discovery::{Filter, Listing, Search};

use super::MusterSession;
use crate::game::phase_number;

#[godot_api(secondary)]
impl MusterSession {
    /// Starts or stops looking for games on the local network. See `get_games`.
    #[func(gd_self)]
    fn set_searching(mut this: Gd<Self>, on: bool) {
        let protocol = on.then(|| {
            Self::catalog(&this)
                .map_err(|it| this.bind().complain(it))
                .ok()
        });
        this.bind_mut().search = protocol.flatten().and_then(|(catalog, _)| {
            let filter = Filter::new()
                .game(catalog.protocol.name())
                .version(catalog.protocol.versions());
            Some(Search::lan(
                filter.protocol_hash(catalog.protocol.hash().ok()?),
            ))
        });
    }

    /// The games that have been found, the fullest with room first. Each has `name`, `players`,
    /// `max_players`, `phase`, `has_password` and `code`.
    #[func]
    fn get_games(&self) -> Array<VarDictionary> {
        let describe = |it: &Listing| {
            vdict! {
                "name" => it.name.as_str(), "players" => it.players, "max_players" => it.max_players,
                "phase" => phase_number(it.phase), "has_password" => it.has_password, "code" => code_of(it),
            }
        };
        self.games.iter().map(describe).collect()
    }
}

pub(super) fn code_of(listing: &Listing) -> String {
    muster::discovery::JoinCode::of(listing.session).to_string()
}

impl MusterSession {
    /// Returns whether the games have changed in more than their round trips.
    pub(super) fn update_search(&mut self) -> bool {
        if let Some(Err(error)) = self.search.as_mut().map(Search::update) {
            self.complain(error);
        }
        let found = self.search.as_ref().map_or(&[][..], Search::listings);
        if found == self.games {
            return false;
        }
        let before = self.get_games();
        self.games = found.to_vec();
        before != self.get_games()
    }
}
