//! The front end with a window. What differs between a desktop and a browser is behind [`Platform`].

mod director;
mod helm;
mod hud;
mod input;
pub mod replay;
mod scene;
mod screens;
#[cfg(sound)]
pub(crate) mod sound;
mod ui;

use macroquad::miniquad::conf::LinuxBackend;
use macroquad::prelude::*;
use muster::discovery::Listing;
use muster::{Session, Settings, Status};

use self::scene::Painter;
use self::screens::Screen;
use self::ui::Ui;
use crate::content::Folder;
use crate::game::{Game, News};
use crate::preferences::{Storage, Store};

/// What the window needs from the system around it.
pub trait Platform {
    /// The name that the player last used, or why their profile cannot be read.
    fn remembered_name(&mut self) -> Result<String, String>;

    /// Makes `name` the player's, or says why it cannot be.
    fn sign_in(&mut self, name: &str) -> Result<(), String>;

    /// Where that player's settings are kept, if anywhere.
    fn storage(&mut self) -> Option<Box<dyn Storage>>;

    /// Something is wrong that the player is shown too.
    fn warn(&mut self, _problem: &str) {}

    /// The settings for entering a game as that player. Searching for games can stop.
    fn settings(&mut self) -> Settings;

    /// The games found so far, and any trouble in finding them. It is called every frame.
    fn listings(&mut self) -> (Vec<Listing>, Option<String>);

    /// Whether this system can open a game.
    fn can_host(&self) -> bool {
        true
    }

    /// Whether the game can close its own window.
    fn can_quit(&self) -> bool {
        true
    }

    /// Whether this frame will not be shown, as in a hidden tab.
    fn is_hidden(&self) -> bool {
        false
    }

    /// Something happened in the game.
    fn hear(&mut self, _news: &News) {}

    /// The game has been updated for this frame.
    fn watch(&mut self, _game: &Game) {}

    /// The player is about to leave `game`.
    fn leaving(&mut self, _game: &Game) {}

    /// A frame has been drawn. False closes the window.
    fn end_frame(&mut self) -> bool {
        true
    }
}

/// What the window starts with.
pub struct Launch {
    /// Where scenarios come from.
    pub folder: Folder,
    /// A game that has been entered already. With none, the player signs in.
    pub game: Option<Game>,
    /// Whether the computer flies the player's ship.
    pub autopilot: bool,
    /// The system around the window.
    pub platform: Box<dyn Platform>,
}

/// What every screen shares.
struct Shell {
    ui: Ui,
    painter: Painter,
    folder: Folder,
    autopilot: bool,
    platform: Box<dyn Platform>,
    preferences: Store,
    /// A session that has been left, and is still saying goodbye.
    departing: Option<Session>,
    #[cfg(sound)]
    sounds: sound::Sounds,
}

/// The window to open for [`run`]. `smooth` turns anti-aliasing on.
pub fn configuration(smooth: bool) -> Conf {
    let mut configuration = Conf {
        window_title: "Space Combat".to_owned(),
        window_width: 1280,
        window_height: 720,
        high_dpi: true,
        sample_count: if smooth { 4 } else { 1 },
        icon: None,
        ..Conf::default()
    };
    configuration.platform.linux_backend = LinuxBackend::X11WithWaylandFallback;
    configuration
}

/// Shows screens until the window is closed, and leaves any game cleanly.
pub async fn run(launch: Launch) -> Result<(), macroquad::Error> {
    prevent_quit();
    let Launch {
        folder,
        game,
        autopilot,
        mut platform,
    } = launch;
    let mut shell = Shell {
        ui: Ui::new(),
        preferences: platform.storage().map(Store::open).unwrap_or_default(),
        painter: Painter::new()?,
        folder,
        autopilot,
        platform,
        departing: None,
        #[cfg(sound)]
        sounds: sound::Sounds::new().await?,
    };
    let mut screen = Screen::first(&mut shell, game);
    let mut fullscreen = false;
    while !matches!(screen, Screen::Closed) {
        if shell.platform.is_hidden() {
            screen.unseen_frame(&mut shell);
        } else {
            clear_background(BLACK);
            shell.ui.begin_frame();
            if is_key_pressed(KeyCode::F11) {
                fullscreen = !fullscreen;
                set_fullscreen(fullscreen);
            }
            screen = screen.frame(&mut shell);
            shell.ui.end_frame();
        }
        shell.departing.take_if(|session| {
            session.update();
            session.status() == Status::Closed
        });
        next_frame().await;
        if is_quit_requested() || !shell.platform.end_frame() {
            screen = screen.close(&mut shell);
        }
    }
    Ok(())
}
