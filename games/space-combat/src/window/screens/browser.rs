//! The main menu, with the live list of games.

use macroquad::prelude::*;
use muster::discovery::Listing;
use muster::{Phase, Settings};

use super::hosting::HostingForm;
use super::menus::{Choice, Page};
use super::settings::SettingsForm;
use crate::game::Game;
use crate::options::{Hosting, MatchOptions};
use crate::rules::is_compatible;
use crate::window::Shell;
use crate::window::ui::theme::*;
use crate::window::ui::{Emphasis, Field, Ui};

const ROWS: usize = 6;
const ROW: f32 = 60.0;

pub struct Browser {
    address: Field,
    password: Field,
    first_row: usize,
    /// Why the list may be incomplete, or what a game needs.
    remark: Option<String>,
}

impl Browser {
    pub fn new() -> Self {
        Self {
            address: Field::new("Address or invite code", 4000),
            password: Field::password("Password, if any"),
            first_row: 0,
            remark: None,
        }
    }

    pub fn frame(&mut self, shell: &mut Shell) -> Option<Choice> {
        let page = shell.ui.centred(1120.0, 560.0);
        let panel = Rect::new(page.x + 340.0, page.y, 780.0, page.h);
        let from_menu = menu(shell, page.point());
        shell.ui.panel(panel);
        from_menu
            .or(self.games(shell, panel))
            .or(self.direct(shell, panel))
    }

    fn settings(&self, shell: &mut Shell) -> Settings {
        let settings = shell.platform.settings();
        if self.password.text().is_empty() {
            settings
        } else {
            settings.password(self.password.text())
        }
    }

    fn games(&mut self, shell: &mut Shell, panel: Rect) -> Option<Choice> {
        let (listings, problem) = shell.platform.listings();
        self.remark = problem.or(self.remark.take());
        let ui = &mut shell.ui;
        ui.text("Games", panel.point() + vec2(24.0, 36.0), LARGE);
        for (label, x) in [("PLAYERS", 380.0), ("STATE", 490.0), ("PING", 596.0)] {
            ui.text(label, panel.point() + vec2(x, 40.0), LABEL);
        }
        if listings.is_empty() {
            let dots = ".".repeat(get_time() as usize % 4);
            let width = ui.width_of("Looking for games", LARGE);
            ui.text(
                &format!("Looking for games{dots}"),
                panel.center() - vec2(width / 2.0, 50.0),
                LARGE.coloured(DIM),
            );
            ui.text(
                "They appear here as soon as someone hosts.",
                panel.center() - Vec2::Y * 18.0,
                SMALL.centred(),
            );
        }
        let scroll = mouse_wheel().1;
        let scrolled = self
            .first_row
            .saturating_add_signed(isize::from(scroll < 0.0) - isize::from(scroll > 0.0));
        self.first_row = scrolled.min(listings.len().saturating_sub(ROWS));
        let more = Rect::new(panel.x + 110.0, panel.y + 20.0, 170.0, 32.0);
        if listings.len() > ROWS
            && ui.button(
                more,
                &format!("More ({} games)", listings.len()),
                Emphasis::Plain,
            )
        {
            let next = self.first_row + ROWS;
            self.first_row = if next < listings.len() {
                next.min(listings.len() - ROWS)
            } else {
                0
            };
        }
        if let Some(remark) = &self.remark {
            let at = vec2(panel.x + 24.0, panel.bottom() - 112.0);
            ui.text(
                &ui.fit(remark, SMALL, panel.w - 48.0),
                at,
                SMALL.coloured(WARNING),
            );
        }
        let mut chosen = None;
        for (index, listing) in listings.iter().skip(self.first_row).take(ROWS).enumerate() {
            let area = Rect::new(
                panel.x + 16.0,
                panel.y + 66.0 + index as f32 * ROW,
                panel.w - 32.0,
                ROW - 6.0,
            );
            chosen = chosen.or(row(ui, area, listing).then_some(listing));
        }
        let listing = chosen?;
        if listing.has_password && self.password.text().is_empty() {
            self.remark = Some(
                "That game needs a password. Type it below, then press Join again.".to_owned(),
            );
            return None;
        }
        Some(Game::join_listed(shell.folder.clone(), listing, self.settings(shell)).into())
    }

    fn direct(&mut self, shell: &mut Shell, panel: Rect) -> Option<Choice> {
        let ui = &mut shell.ui;
        let at = vec2(panel.x + 16.0, panel.bottom() - 62.0);
        ui.text("JOIN DIRECTLY", at + vec2(8.0, -18.0), LABEL);
        let entered = ui.field(Rect::new(at.x, at.y, 420.0, 44.0), &mut self.address)
            | ui.field(
                Rect::new(at.x + 430.0, at.y, 198.0, 44.0),
                &mut self.password,
            );
        let address = self.address.text().trim();
        let emphasis = if address.is_empty() {
            Emphasis::Disabled
        } else {
            Emphasis::Plain
        };
        let pressed = ui.button(
            Rect::new(at.x + 638.0, at.y, 110.0, 44.0),
            "Connect",
            emphasis,
        );
        (pressed || (entered && !address.is_empty()))
            .then(|| Game::join(shell.folder.clone(), address, self.settings(shell)).into())
    }
}

fn menu(shell: &mut Shell, corner: Vec2) -> Option<Choice> {
    let ui = &mut shell.ui;
    ui.text("SPACE", corner + vec2(-3.0, 24.0), TITLE);
    ui.text("COMBAT", corner + vec2(-3.0, 84.0), TITLE);
    ui.fill(Rect::new(corner.x, corner.y + 126.0, 72.0, 3.0), ACCENT);
    let name = shell.platform.remembered_name().unwrap_or_default();
    ui.text(
        &format!("Signed in as {}", ui.fit(&name, BODY, 200.0)),
        corner + Vec2::Y * 156.0,
        BODY.coloured(DIM),
    );
    let button = |index: f32| Rect::new(corner.x, corner.y + 220.0 + index * 68.0, 296.0, 54.0);
    let can_host = shell.platform.can_host();
    let quick = can_host && ui.button(button(0.0), "Quick play", Emphasis::Primary);
    let host = can_host && ui.button(button(1.0), "Host a game", Emphasis::Plain);
    let settings = ui.button(
        button(if can_host { 2.0 } else { 0.0 }),
        "Settings",
        Emphasis::Plain,
    );
    if shell.platform.can_quit() && ui.button(button(4.2), "Quit", Emphasis::Plain) {
        Some(Choice::Quit)
    } else if settings {
        Some(Choice::show(Page::Settings(SettingsForm::new(shell))))
    } else if host {
        Some(Choice::show(Page::Hosting(HostingForm::new(&shell.folder))))
    } else {
        quick.then(|| match Hosting::quick(&shell.folder) {
            Ok(hosting) => {
                Game::quick(shell.folder.clone(), &hosting, shell.platform.settings()).into()
            }
            Err(error) => Choice::Problem(error.to_string()),
        })
    }
}

/// Draws one game, and says whether the player chose it.
fn row(ui: &mut Ui, area: Rect, listing: &Listing) -> bool {
    let (state, colour, open) = match listing.phase {
        _ if !is_compatible(listing) => ("Other version", DANGER, false),
        Phase::Lobby => ("In the lobby", GOOD, true),
        Phase::Playing => ("Playing", WARNING, true),
        _ => ("Rankings", WARNING, true),
    };
    ui.fill(
        area,
        faded(ACCENT, if ui.hovers(area) { 0.12 } else { 0.05 }),
    );
    let at = |x: f32, y: f32| vec2(area.x + x, area.center().y + y);
    let width = ui.text(&ui.fit(&listing.name, BODY, 250.0), at(14.0, -10.0), BODY);
    if listing.has_password {
        ui.text("PASSWORD", at(26.0 + width, -9.0), LABEL.coloured(WARNING));
    }
    if let Some(options) = MatchOptions::from_properties(&listing.properties) {
        let line = format!("{}  ·  {}", options.title, super::lobby::limits(&options));
        ui.text(&ui.fit(&line, SMALL, 340.0), at(14.0, 12.0), SMALL);
    }
    ui.text(
        &format!("{} of {}", listing.players, listing.max_players),
        at(364.0, 0.0),
        BODY,
    );
    ui.text(state, at(474.0, 0.0), SMALL.coloured(colour));
    if let Some(round_trip) = listing.round_trip {
        ui.text(
            &format!("{} ms", round_trip.as_millis()),
            at(580.0, 0.0),
            SMALL,
        );
    }
    // A full game stays open to a try, since one of its seats may be this player's own.
    let label = if open && listing.free_seats == 0 {
        "Full"
    } else {
        "Join"
    };
    let emphasis = match (open, listing.free_seats) {
        (false, _) => Emphasis::Disabled,
        (true, 0) => Emphasis::Plain,
        (true, _) => Emphasis::Primary,
    };
    ui.button(
        Rect::new(area.right() - 98.0, area.y + 9.0, 88.0, area.h - 18.0),
        label,
        emphasis,
    )
}
