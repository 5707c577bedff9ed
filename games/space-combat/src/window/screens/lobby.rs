//! The lobby: who is here, chat, the choice of ship, and getting ready.

use macroquad::miniquad::window::clipboard_set;
use macroquad::prelude::*;
use muster::{Player, Session, Team};

use super::hangar;
use super::visit::{Seat, Wish};
use crate::options::MatchOptions;
use crate::rules::team_name;
use crate::window::Shell;
use crate::window::hud::help;
use crate::window::scene::Scene;
use crate::window::ui::theme::*;
use crate::window::ui::{Emphasis, Ui, clock};

const ROWS: usize = 7;

/// A match's limits in a few words.
pub fn limits(options: &MatchOptions) -> String {
    let parts = [
        (options.score_limit > 0).then(|| format!("first to {}", options.score_limit)),
        (options.time_limit > 0).then(|| clock(options.time_limit.into())),
        (options.bots > 0).then(|| {
            format!(
                "{} bot{}",
                options.bots,
                if options.bots == 1 { "" } else { "s" }
            )
        }),
    ];
    parts
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("  ·  ")
}

pub fn frame(shell: &mut Shell, seat: &mut Seat, scene: &mut Scene) -> Wish {
    let page = shell.ui.centred(1200.0, 660.0);
    showroom(shell, seat, scene, page);
    let ui = &mut shell.ui;
    players(
        ui,
        Rect::new(page.x, page.y + 96.0, 400.0, 270.0),
        seat.game.session(),
    );
    let chat = Rect::new(page.x, page.y + 378.0, 400.0, 214.0);
    ui.panel(chat);
    seat.messages.draw(
        ui,
        Rect::new(chat.x + 16.0, chat.y + 12.0, chat.w - 32.0, 140.0),
        f64::INFINITY,
    );
    seat.chat.focused |= ui.pressed_enter();
    seat.chat_field(
        ui,
        Rect::new(chat.x + 10.0, chat.bottom() - 50.0, chat.w - 20.0, 40.0),
    );
    help::list(ui, vec2(page.right() - help::SIZE.x, page.y + 96.0));
    if let Some(invite) = seat.game.session().invite()
        && ui.button(
            Rect::new(page.right() - 150.0, page.y + 10.0, 150.0, 38.0),
            "Copy invite",
            Emphasis::Plain,
        )
    {
        clipboard_set(&invite.to_string());
        seat.messages
            .add("The invite code is on your clipboard".to_owned(), ACCENT);
    }
    buttons(
        ui,
        Rect::new(page.x, page.bottom() - 54.0, page.w, 54.0),
        seat,
    )
}

fn me(session: &Session) -> Option<&Player> {
    session.roster().get(session.player()?)
}

fn showroom(shell: &mut Shell, seat: &mut Seat, scene: &mut Scene, page: Rect) {
    let (Some(content), Some(options)) = (seat.game.content(), seat.game.options()) else {
        return;
    };
    let (ui, team) = (
        &mut shell.ui,
        me(seat.game.session()).and_then(Player::team),
    );
    let choices = hangar::choices(content, team);
    let parade = choices.get((get_time() / 6.0) as usize % choices.len().max(1));
    let ship = content.ship(seat.helm.next_ship.or(parade.copied()).unwrap_or_default());
    scene.draw_showroom(
        &mut shell.painter,
        ship,
        livery(team, None),
        vec2(45.0, -80.0) / ui.size.y,
        ui.dt,
    );

    let scenario = &content.scenario;
    let width = ui.text(&scenario.title, page.point() + Vec2::Y * 22.0, HEADING);
    let terms = format!("{}  ·  {}", scenario.mode.title(), limits(options));
    ui.text(
        terms.trim_end_matches([' ', '·']),
        page.point() + vec2(width + 24.0, 26.0),
        BODY.coloured(ACCENT),
    );
    ui.text(
        &ui.fit(&scenario.description, BODY, page.w),
        page.point() + Vec2::Y * 62.0,
        BODY.coloured(DIM),
    );

    let panel = Rect::new(page.x + 416.0, page.y + 424.0, 458.0, 168.0);
    ui.panel(panel);
    let inner = Rect::new(panel.x + 18.0, panel.y + 26.0, panel.w - 36.0, 38.0);
    ui.text(&ship.title, inner.point(), LARGE);
    ui.text(
        &ui.fit(&ship.description, SMALL, inner.w),
        inner.point() + Vec2::Y * 26.0,
        SMALL,
    );
    hangar::figures(ui, inner.offset(Vec2::Y * 54.0), content, team, ship);
    hangar::tabs(
        ui,
        inner.offset(Vec2::Y * 88.0),
        content,
        team,
        &mut seat.helm.next_ship,
    );
}

fn players(ui: &Ui, area: Rect, session: &Session) {
    let roster = session.roster();
    ui.panel(area);
    ui.text("PILOTS", area.point() + vec2(18.0, 24.0), LABEL);
    let seats = format!("{} of {}", roster.seats_taken(), roster.max_players());
    ui.text(
        &seats,
        area.point() + vec2(area.w - 18.0, 24.0),
        BODY.right(),
    );
    let mut players: Vec<&Player> = roster.players().collect();
    players.sort_by_key(|player| player.team());
    // A crowd is shown a page at a time.
    let page = (get_time() / 4.0) as usize % players.len().div_ceil(ROWS).max(1);
    for (row, player) in players.into_iter().skip(page * ROWS).take(ROWS).enumerate() {
        let line = Rect::new(
            area.x + 10.0,
            area.y + 46.0 + row as f32 * 31.0,
            area.w - 20.0,
            28.0,
        );
        ui.fill(
            line,
            faded(
                ACCENT,
                if Some(player.id()) == session.player() {
                    0.16
                } else {
                    0.04
                },
            ),
        );
        ui.fill(
            Rect { w: 4.0, ..line },
            player
                .team()
                .map_or(DIM, |team| name_colour(Some(team), None)),
        );
        let at = vec2(line.x + 16.0, line.center().y);
        let width = ui.text(&ui.fit(player.name(), BODY, 190.0), at, BODY);
        if roster.host() == Some(player.id()) {
            ui.text(
                "HOST",
                at + Vec2::X * (width + 12.0),
                LABEL.coloured(ACCENT),
            );
        }
        let (state, colour) = match player {
            it if it.is_away() => ("AWAY".to_owned(), WARNING),
            it if !it.is_loaded() => (format!("LOADING {:.0}%", it.progress() * 100.0), DIM),
            it if it.is_ready() => ("READY".to_owned(), GOOD),
            _ => ("NOT READY".to_owned(), DIM),
        };
        ui.text(
            &state,
            vec2(line.right() - 10.0, at.y),
            LABEL.coloured(colour).right(),
        );
    }
}

fn buttons(ui: &mut Ui, row: Rect, seat: &mut Seat) -> Wish {
    let session = seat.game.session_mut();
    let Some((id, ready, team)) = me(session).map(|me| (me.id(), me.is_ready(), me.team())) else {
        return Wish::Stay;
    };
    let (label, emphasis) = if ready {
        ("Not ready", Emphasis::Plain)
    } else {
        ("Ready", Emphasis::Primary)
    };
    if ui.button(
        Rect {
            x: row.right() - help::SIZE.x,
            w: help::SIZE.x,
            ..row
        },
        label,
        emphasis,
    ) {
        session.set_ready(!ready);
    }
    if let Some(left) = session.countdown() {
        let line = format!("Launch in {}", left.as_secs() + 1);
        ui.text(
            &line,
            vec2(row.right() - help::SIZE.x / 2.0, row.y - 56.0),
            HEADING.coloured(GOOD).centred(),
        );
    } else {
        let at = vec2(row.right() - help::SIZE.x / 2.0, row.y - 24.0);
        ui.text(
            "The match starts when everyone is ready",
            at,
            SMALL.centred(),
        );
    }
    if session.is_host()
        && ui.button(
            Rect {
                x: row.x + 694.0,
                w: 180.0,
                ..row
            },
            "Start now",
            Emphasis::Plain,
        )
        && let Some(mut host) = session.as_host()
    {
        host.start();
    }
    if let Some(team) = team {
        let other = Team(1 - team.0.min(1));
        let size = |team| {
            session
                .roster()
                .players()
                .filter(|player| player.team() == Some(team))
                .count()
        };
        let emphasis = if size(other) < size(team) {
            Emphasis::Plain
        } else {
            Emphasis::Disabled
        };
        if ui.button(
            Rect {
                x: row.x + 166.0,
                w: 234.0,
                ..row
            },
            &format!("Join {}", team_name(other)),
            emphasis,
        ) {
            session.choose_team(id, other);
        }
    }
    if ui.button(Rect { w: 150.0, ..row }, "Leave", Emphasis::Plain) {
        Wish::Leave
    } else {
        Wish::Stay
    }
}
