//! A co-op game on rapier2d: push the crates into the dock. Every body is predicted, and
//! the game goes on when the host quits or crashes.
//!
//! Run `cargo run -p haul -- NAME` in one terminal for each player.

mod rules;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::time::Duration;

use example_terminal::{Key, Terminal};
use muster::{Session, Settings};

use rules::{Body, Controls, DOCK, Delivered, Kind, YARD};

fn main() {
    if let Err(error) = play(std::env::args().nth(1).unwrap_or("Player".into())) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn play(name: String) -> Result<(), Box<dyn Error>> {
    let settings = rules::settings(Settings::new().player(name));
    let mut session = Session::quick(&rules::protocol(), settings)?;
    let mut terminal = Terminal::open()?;
    let mut controls = Controls::default();
    loop {
        session.update();
        if let Some(error) = session.error() {
            return Err(error.clone().into());
        }
        // A terminal does not report a key's release, so a worker walks until it is stopped.
        while let Some(key) = terminal.next_key()? {
            controls.heading = match key {
                Key::Arrow(heading) => heading,
                Key::Space => [0, 0],
                Key::Quit => return Ok(()),
            };
        }
        session.set_input(controls);
        rules::run(&mut session)?;
        terminal.draw(screen(&session))?;
        session.wait(Duration::from_millis(16));
    }
}

fn screen(session: &Session) -> Vec<String> {
    let (view, roster) = (session.view(), session.roster());
    let name = |player: Option<_>| roster.get(player?).map(|player| player.name());
    let bodies: Vec<_> = view.iter::<(Body, Kind)>().collect();
    let cell = |x: f32, y: f32| {
        let covering = bodies.iter().find_map(|&(id, (body, kind))| {
            let (dx, dy) = (body.position[0] - x, body.position[1] - y);
            let within =
                |reach: f32| (-reach..reach).contains(&dx) && (-reach..reach).contains(&dy);
            match kind {
                Kind::Crate => within(1.0).then_some('▒'),
                Kind::Worker if !within(0.5) => None,
                Kind::Worker if view.owner(id) == session.player() => Some('@'),
                Kind::Worker => name(view.owner(id))?.chars().next(),
            }
        });
        covering.unwrap_or(if x > DOCK { '·' } else { ' ' })
    };
    let [width, height] = YARD.map(|half| half as i16);
    let wall = "─".repeat(4 * width as usize);
    let rows = (-height..height).map(|row| {
        let cells = (-2 * width..2 * width)
            .map(|column| cell(f32::from(column) / 2.0 + 0.25, f32::from(row) + 0.5));
        format!("│{}│", cells.collect::<String>())
    });
    let Delivered(delivered) = view.value().unwrap_or_default();
    let mut lines = vec![format!("┌{wall}┐")];
    lines.extend(rows);
    lines.push(format!("└{wall}┘"));
    let host = name(roster.host()).unwrap_or("nobody yet");
    lines.push(format!(
        "Delivered: {delivered}   Host: {host}   {:?}",
        session.status()
    ));
    lines.push("Push the crates onto the dots. Arrows walk, Space stops, Q quits.".into());
    lines
}
