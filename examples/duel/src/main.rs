//! A fighting game for two, with rollback.
//!
//! Run `cargo run -p duel -- NAME` in one terminal for each player, and `cargo run -p duel -- NAME
//! watch` for a spectator.

mod rules;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::time::Duration;

use example_terminal::{Key, Terminal};
use muster::{Effect, Rollback, Session, Settings};
use rules::{Blow, FULL_HEALTH, Fighter, LANDS, Pad, RING, Stance};

const ROWS: usize = 8;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let settings = Settings::new().player(arguments.next().unwrap_or("Player".into()));
    if let Err(error) = play(settings.spectator(arguments.next().is_some_and(|it| it == "watch"))) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn play(settings: Settings) -> Result<(), Box<dyn Error>> {
    let mut session = Session::quick(&rules::protocol(Rollback::new()), rules::settings(settings))?;
    let mut terminal = Terminal::open()?;
    let (mut pad, mut last_blow) = (Pad::default(), None);
    loop {
        session.update();
        if let Some(error) = session.error() {
            return Err(error.clone().into());
        }
        // A terminal does not report a key's release, so a fighter walks or guards until told otherwise.
        (pad.jump, pad.punch) = (false, false);
        while let Some(key) = terminal.next_key()? {
            match key {
                Key::Arrow([_, -1]) => (pad.jump, pad.guard) = (true, false),
                Key::Arrow([walk, down]) => (pad.walk, pad.guard) = (walk, down == 1),
                Key::Space => {
                    pad = Pad {
                        punch: true,
                        ..Pad::default()
                    }
                }
                Key::Quit => return Ok(()),
            }
        }
        session.set_input(pad);
        rules::run(&mut session)?;
        while let Some(effect) = session.next_effect::<Blow>() {
            last_blow = match effect {
                Effect::Shown { effect, .. } => Some(effect),
                // It rested on a wrong guess at the opponent's input.
                Effect::Withdrawn(_) => None,
            };
        }
        terminal.draw(screen(&session, last_blow))?;
        session.wait(Duration::from_millis(16));
    }
}

fn figure(stance: Stance, faces_right: bool) -> [&'static str; 3] {
    let arms = match (stance, faces_right) {
        (Stance::Down(_), _) => return ["", "", " o__/_"],
        (Stance::Stunned(_), _) => return ["   @", "  \\|/", "  / \\"],
        (Stance::Punching(6..=LANDS), true) => "  /|==*",
        (Stance::Punching(6..=LANDS), false) => "*==|\\",
        (Stance::Guarding, true) => "   |]",
        (Stance::Guarding, false) => "  [|",
        _ => "  /|\\",
    };
    ["   o", arms, "  / \\"]
}

fn screen(session: &Session, last_blow: Option<Blow>) -> Vec<String> {
    let (view, width) = (session.view(), RING as usize / 16 + 7);
    let fighters: Vec<_> = view.iter::<Fighter>().collect();
    let (mut lines, mut ring) = (Vec::new(), vec![vec![' '; width]; ROWS]);
    for &(id, fighter) in &fighters {
        let player = view.owner(id).and_then(|it| session.roster().get(it));
        // A result is shown only once it is confirmed, so that it is never taken back.
        let won = session
            .latest()
            .get(id)
            .map_or(0, |it: Fighter| it.rounds_won);
        let (health, full) = ("█".repeat(fighter.health.into()), FULL_HEALTH.into());
        lines.push(format!(
            "{health:·<full$}  won {won}  {}",
            player.map_or("", |it| it.name())
        ));
        let faces_right = fighters.iter().any(|it| it.1.x > fighter.x);
        let rows = &mut ring[ROWS - 3 - (fighter.height as usize / 24).min(ROWS - 3)..];
        for (row, text) in rows.iter_mut().zip(figure(fighter.stance, faces_right)) {
            let cells = row[fighter.x as usize / 16..].iter_mut().zip(text.chars());
            cells
                .filter(|it| it.1 != ' ')
                .for_each(|(cell, it)| *cell = it);
        }
    }
    lines.resize(2, "Waiting for an opponent".into());
    lines.extend(ring.into_iter().map(String::from_iter));
    lines.push("▔".repeat(width));
    let stats = session.stats().rollback.unwrap_or_default();
    let blow = last_blow.map_or(String::new(), |it| format!("   {it:?}!"));
    lines.push(format!(
        "{:?}   delay {}   rollback {}{blow}",
        session.status(),
        stats.input_delay,
        stats.depth
    ));
    lines.push("Left and Right walk, Up jumps, Down guards, Space punches, Q quits.".into());
    lines
}
