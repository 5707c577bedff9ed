//! One stay in a game: loading, then the lobby or the fight as the session's phase says.

use macroquad::prelude::*;
use muster::{Phase, Status};

use super::Screen;
use super::fight::Fight;
use super::lobby;
use super::menus::Menus;
use crate::content::Fingerprint;
use crate::game::{Game, Helm as Who};
use crate::rules::Chat;
use crate::window::Shell;
use crate::window::helm::Helm;
use crate::window::hud::messages::{Messages, notice};
use crate::window::hud::network::NetworkPanel;
use crate::window::scene::Scene;
use crate::window::ui::theme::*;
use crate::window::ui::{Emphasis, Field, Ui};

/// What lasts from the lobby through each match and back.
pub struct Seat {
    pub game: Game,
    pub helm: Helm,
    pub messages: Messages,
    pub chat: Field,
    pub network: NetworkPanel,
}

impl Seat {
    /// Draws the chat field, and says what is in it on Enter. It gives whether Enter was pressed.
    pub fn chat_field(&mut self, ui: &mut Ui, area: Rect) -> bool {
        let entered = ui.field(area, &mut self.chat);
        if entered {
            let line = std::mem::take(&mut self.chat.text);
            if !line.trim().is_empty()
                && let Err(error) = self.game.say(&line)
            {
                self.messages.add(format!("Not sent: {error}"), DANGER);
            }
        }
        entered
    }
}

/// Whether the player stays in the game after this frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    Stay,
    Leave,
}

pub struct Visit {
    seat: Seat,
    scene: Scene,
    /// The content that the scenery was made for. Until it has loaded, the menu's scenery stays.
    made_for: Option<Fingerprint>,
    fight: Option<Fight>,
}

impl Visit {
    pub fn open(game: Game, scene: Scene) -> Screen {
        let chat = Field::new("Say something", Chat::MAX_LENGTH).focused();
        let seat = Seat {
            game,
            helm: Helm::default(),
            messages: Messages::default(),
            chat,
            network: NetworkPanel::default(),
        };
        Screen::Visit(Box::new(Self {
            seat,
            scene,
            made_for: None,
            fight: None,
        }))
    }

    pub fn frame(mut self: Box<Self>, shell: &mut Shell) -> Screen {
        let controls = match &mut self.fight {
            Some(fight) => fight.read_controls(&shell.ui, &mut self.seat),
            None => self.seat.helm.idle(),
        };
        let outcome = self.seat.game.update(if shell.autopilot {
            Who::Automatic
        } else {
            Who::Manual(controls)
        });
        while let Some(news) = self.seat.game.next_news() {
            shell.platform.hear(&news);
            self.seat.messages.hear(&news);
        }
        shell.platform.watch(&self.seat.game);
        self.seat.network.sample(self.seat.game.session());
        if outcome.is_ok() && self.draw(shell) == Wish::Stay {
            return Screen::Visit(self);
        }
        self.leave(shell);
        Menus::at_browser(outcome.err().map(|error| error.to_string()))
    }

    pub fn leave(self: Box<Self>, shell: &mut Shell) {
        shell.platform.leaving(&self.seat.game);
        shell.departing = Some(self.seat.game.leave());
    }

    fn draw(&mut self, shell: &mut Shell) -> Wish {
        let game = &self.seat.game;
        let (status, phase) = (game.session().status(), game.session().phase());
        if let Some(content) = game.content()
            && self.made_for.replace(content.fingerprint) != Some(content.fingerprint)
        {
            self.scene = Scene::of(content);
        }
        let scene = &mut self.scene;
        // A change of host passes through syncing, and the match stays on the screen meanwhile.
        let arrived = matches!(status, Status::Live | Status::HostAway) || self.fight.is_some();
        let wish = if !arrived || game.content().is_none() {
            scene.draw_empty(&mut shell.painter, shell.ui.dt);
            loading(&mut shell.ui, game)
        } else if phase == Phase::Lobby {
            if self.fight.take().is_some() {
                show_mouse(true);
                self.seat.chat.focused = true;
            }
            lobby::frame(shell, &mut self.seat, scene)
        } else {
            self.fight
                .get_or_insert_with(Fight::default)
                .frame(shell, &mut self.seat, scene)
        };
        if status == Status::HostAway {
            notice(&shell.ui, "The host has gone quiet. Your seat is safe.");
        }
        wish
    }
}

fn loading(ui: &mut Ui, game: &Game) -> Wish {
    let (progress, file) = game.progress();
    let doing = match (game.session().status(), file) {
        (_, Some(file)) => format!("Loading {file}"),
        (Status::Searching, _) => "Looking for a game".to_owned(),
        (Status::Connecting, _) => "Connecting".to_owned(),
        _ => "Receiving the world".to_owned(),
    };
    ui.veil(0.6);
    let area = ui.centred(560.0, 220.0);
    let title = game
        .options()
        .map_or("Space Combat", |options| &options.title);
    ui.text(
        &ui.fit(title, HEADING, area.w),
        area.point() + Vec2::Y * 20.0,
        HEADING,
    );
    ui.bar(
        Rect::new(area.x, area.y + 66.0, area.w, 6.0),
        progress,
        ACCENT,
    );
    ui.text(
        &ui.fit(&doing, SMALL, area.w - 60.0),
        area.point() + Vec2::Y * 94.0,
        SMALL,
    );
    ui.text(
        &format!("{:.0}%", progress * 100.0),
        area.point() + vec2(area.w, 94.0),
        SMALL.right(),
    );
    let cancel = ui.button(
        Rect::new(area.x, area.y + 150.0, 130.0, 42.0),
        "Cancel",
        Emphasis::Plain,
    );
    if cancel || is_key_pressed(KeyCode::Escape) {
        Wish::Leave
    } else {
        Wish::Stay
    }
}
