//! The screens, in the order that a player meets them: sign-in, the list of games, hosting
//! options, and then a visit to one game, with its loading, lobby, fight and rankings.

mod browser;
mod fight;
mod hangar;
mod hosting;
mod lobby;
mod match_menu;
mod menus;
mod pilots;
mod settings;
mod sharing;
mod silence;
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
        let problem = (shell.preferences.problem()).map(|problem| {
            format!("{problem}. The file is left as it is, and the usual settings are in use.")
        });
        problem
            .iter()
            .for_each(|problem| shell.platform.warn(problem));
        match game {
            Some(game) => Visit::open(game, Scene::for_menus(), problem.is_some()),
            None => Menus::at_sign_in(shell, problem),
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

    /// Does a frame's work without drawing.
    pub fn unseen_frame(&mut self, shell: &mut Shell) {
        if let Self::Visit(visit) = self {
            visit.unseen_frame(shell);
        }
    }

    pub fn close(self, shell: &mut Shell) -> Self {
        if let Self::Visit(visit) = self {
            visit.leave(shell);
        }
        Self::Closed
    }
}
