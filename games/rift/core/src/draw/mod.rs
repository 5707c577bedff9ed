//! Draws each scene.

mod art;
mod font;
mod hud;
mod menus;
mod screen;
mod sprites;
mod stretch;
mod walls;

pub use screen::Screen;

use crate::Rift;
use crate::game::{MAP_MILLIS, Scene};

impl Rift {
    /// Draws the whole screen.
    pub fn draw(&self, screen: &mut Screen) {
        screen.clear();
        match self.scene {
            Scene::Title => menus::title(screen, self.now),
            Scene::Searching => menus::searching(screen, self.now),
            Scene::Full => menus::full(screen),
            Scene::Lobby(me) => menus::lobby(screen, &self.view, me, self.now),
            Scene::Rankings(me) => menus::rankings(screen, &self.view, me),
            Scene::Match(me) if self.b_held >= MAP_MILLIS => hud::map(screen, self, me),
            Scene::Match(me) => {
                let mut depths = [0; screen::WIDTH as usize];
                walls::draw(screen, &self.play.eye, &self.play.gaps, &mut depths);
                sprites::draw(screen, self, &depths);
                hud::draw(screen, self, me);
            }
        }
    }
}
