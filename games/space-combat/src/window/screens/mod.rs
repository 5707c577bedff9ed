//! The screens, in the order that a player meets them: sign-in, the list of games, hosting
//! options, and then a visit to one game, with its loading, lobby, fight and rankings.

mod browser;
mod fight;
mod hangar;
mod hosting;
mod lobby;
mod menus;
mod visit;

use self::menus::Menus;
use self::visit::Visit;
use super::Shell;
use super::scene::Scene;
use crate::game::Game;

pub enum Screen {
    Menus(Box<Menus>),
    Visit(Box<Visit>),
    Closed,
}

impl Screen {
    pub fn first(shell: &mut Shell, game: Option<Game>) -> Self {
        match game {
            Some(game) => Visit::open(game, Scene::for_menus()),
            None => Menus::at_sign_in(shell),
        }
    }

    /// Draws one frame, and gives the screen for the next.
    pub fn frame(self, shell: &mut Shell) -> Self {
        match self {
            Self::Menus(menus) => menus.frame(shell),
            Self::Visit(visit) => visit.frame(shell),
            Self::Closed => self,
        }
    }

    pub fn close(self, shell: &mut Shell) -> Self {
        if let Self::Visit(visit) = self {
            visit.leave(shell);
        }
        Self::Closed
    }
}
