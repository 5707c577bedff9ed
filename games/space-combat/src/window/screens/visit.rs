//! One stay in a game: loading, then the lobby or the fight as the session's phase says.

use std::time::Duration;

use macroquad::prelude::*;
use muster::transport::CloseReason;
use muster::{Phase, PlayerId, Status};

use super::fight::Fight;
use super::menus::Menus;
use super::pilots::{self, PilotList};
use super::settings::SettingsForm;
use super::{Screen, lobby, silence};
use crate::content::Fingerprint;
use crate::game::{Game, GameError, Helm as Who, News};
use crate::options::BotSkill;
use crate::rules::{Chat, Controls};
use crate::window::Shell;
use crate::window::helm::Helm;
use crate::window::hud::messages::Messages;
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
    pub pilots: PilotList,
}

impl Seat {
    /// Draws the chat field, and says what is in it on Enter. It gives whether Enter was pressed.
    pub fn chat_field(&mut self, ui: &mut Ui, area: Rect) -> bool {
        let entered = ui.field(area, &mut self.chat);
        if entered {
            let line = self.chat.text().to_owned();
            self.chat.set_text("");
            if !line.trim().is_empty()
                && let Err(error) = self.game.say(&line)
            {
                self.messages.add(format!("Not sent: {error}"), DANGER);
            }
        }
        entered
    }
}

/// What the player asks for in this frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    Stay,
    Leave,
    Settings,
    Remove(PlayerId),
}

/// What lies over the lobby or the match.
enum Dialog {
    Settings(Box<SettingsForm>),
    Removal(PlayerId),
}

pub struct Visit {
    seat: Seat,
    scene: Scene,
    /// The content that the scenery was made for. Until it has loaded, the menu's scenery stays.
    made_for: Option<Fingerprint>,
    fight: Option<Fight>,
    dialog: Option<Dialog>,
    /// The player's choice of bot skill when it was last acted on.
    bot_skill: Option<BotSkill>,
    /// What the player must do for the game to connect.
    advice: Option<String>,
}

impl Visit {
    pub fn open(game: Game, scene: Scene, bad_settings: bool) -> Screen {
        let mut chat = Field::new("Say something", Chat::MAX_LENGTH);
        chat.focus();
        let mut messages = Messages::default();
        if bad_settings {
            messages.add(
                "Your settings file cannot be read. Open Settings to see why.".to_owned(),
                DANGER,
            );
        }
        let seat = Seat {
            game,
            helm: Helm::default(),
            messages,
            chat,
            network: NetworkPanel::default(),
            pilots: PilotList::default(),
        };
        Screen::Visit(Box::new(Self {
            seat,
            scene,
            made_for: None,
            fight: None,
            dialog: None,
            bot_skill: None,
            advice: None,
        }))
    }

    pub fn frame(mut self: Box<Self>, shell: &mut Shell) -> Screen {
        let is_stranded = self.silence().is_some_and(|it| it >= silence::PATIENCE);
        shell.ui.set_covered(self.dialog.is_some() || is_stranded);
        let controls = match &mut self.fight {
            Some(fight) => fight.read_controls(&shell.ui, shell.preferences.get(), &mut self.seat),
            None => self.seat.helm.idle(),
        };
        let outcome = self.update(shell, controls);
        self.seat.network.sample(self.seat.game.session());
        self.set_bot_skill(shell.preferences.get().bot_skill);
        let wish = if outcome.is_ok() {
            self.draw(shell)
        } else {
            Wish::Leave
        };
        shell.ui.set_covered(false);
        if wish != Wish::Leave && self.draw_dialog(shell, wish, is_stranded) == Wish::Stay {
            return Screen::Visit(self);
        }
        self.leave(shell);
        Menus::at_browser(outcome.err().map(explain))
    }

    /// Keeps a hosted game going while its window cannot be seen. A guest pauses, or the odd frame
    /// that Firefox gives a hidden tab would have it come and go.
    pub fn unseen_frame(&mut self, shell: &mut Shell) {
        if self.seat.game.session().is_host() {
            let controls = self.seat.helm.idle();
            // An error stays, for the next frame to show.
            let _ = self.update(shell, controls);
        }
    }

    fn update(&mut self, shell: &mut Shell, controls: Controls) -> Result<(), GameError> {
        let outcome = self.seat.game.update(if shell.autopilot {
            Who::Automatic
        } else {
            Who::Manual(controls)
        });
        while let Some(news) = self.seat.game.next_news() {
            shell.platform.hear(&news);
            self.seat.messages.hear(&news);
            if let News::PermissionNeeded { .. } = news {
                self.advice = Some(news.to_string());
            }
        }
        shell.platform.watch(&self.seat.game);
        outcome
    }

    fn silence(&self) -> Option<Duration> {
        self.seat.game.session().host_silence()
    }

    /// Gives the bots of a game that this player opened their choice of skill. An heir leaves the
    /// bots as they were, until it changes the setting.
    fn set_bot_skill(&mut self, skill: BotSkill) {
        let session = self.seat.game.session_mut();
        if session.status() == Status::Live
            && self.bot_skill.replace(skill) != Some(skill)
            && let Some(mut host) = session.as_host()
            && let Err(error) = skill.apply(&mut host)
        {
            self.seat
                .messages
                .add(format!("The bots keep their skill: {error}"), DANGER);
        }
    }

    /// Draws the dialog that is open, and opens the one that `wish` asks for.
    fn draw_dialog(&mut self, shell: &mut Shell, wish: Wish, is_stranded: bool) -> Wish {
        let silence = self.silence();
        let closed = match (&mut self.dialog, silence) {
            (Some(Dialog::Settings(form)), _) => form.frame(shell),
            (Some(Dialog::Removal(player)), _) => {
                pilots::removal(&mut shell.ui, &mut self.seat, *player)
            }
            (None, Some(silence)) if is_stranded => {
                let leaves = silence::dialog(&mut shell.ui, silence);
                return if leaves { Wish::Leave } else { Wish::Stay };
            }
            (None, silence) => {
                silence.inspect(|&silence| silence::brief(&shell.ui, silence));
                false
            }
        };
        self.dialog = match wish {
            Wish::Settings => Some(Dialog::Settings(Box::new(SettingsForm::new(shell)))),
            Wish::Remove(player) => Some(Dialog::Removal(player)),
            _ => self.dialog.take().filter(|_| !closed),
        };
        Wish::Stay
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
        if !arrived || game.content().is_none() {
            scene.draw_empty(&mut shell.painter, shell.ui.dt);
            loading(&mut shell.ui, game, self.advice.as_deref())
        } else if phase == Phase::Lobby {
            if self.fight.take().is_some() {
                self.seat.chat.focus();
            }
            lobby::frame(shell, &mut self.seat, scene)
        } else {
            self.fight
                .get_or_insert_with(Fight::default)
                .frame(shell, &mut self.seat, scene)
        }
    }
}

/// An error as the player is told it. A missing permission has nothing to do with the address.
fn explain(error: GameError) -> String {
    match error {
        GameError::Session(muster::Error::Unreachable {
            reason: CloseReason::NotPermitted(cure),
            ..
        }) => cure.to_string(),
        other => other.to_string(),
    }
}

fn loading(ui: &mut Ui, game: &Game, advice: Option<&str>) -> Wish {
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
    if let Some(advice) = advice {
        ui.paragraph(
            advice,
            area.point() + Vec2::Y * 224.0,
            BODY.coloured(WARNING),
            area.w,
            4,
        );
    }
    let cancel = ui.button(
        Rect::new(area.x, area.y + 150.0, 130.0, 42.0),
        "Cancel",
        Emphasis::Plain,
    );
    if cancel || ui.pressed_back() {
        Wish::Leave
    } else {
        Wish::Stay
    }
}
