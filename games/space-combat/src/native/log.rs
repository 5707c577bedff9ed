//! What a game prints: sentences for people, or with `--log-json` one object a line for scripts.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Write};

use serde::Serialize;

use crate::game::Game;
use crate::rules::standings;

/// Prints a line of results. Unlike `println!`, it does not panic on a closed pipe.
pub fn print(line: impl Display) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "{line}").and_then(|()| stdout.flush())
}

/// Prints a line on standard error, if anyone is reading it.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

#[derive(Clone, Copy)]
pub struct Log {
    json: bool,
}

impl Log {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    pub fn write(&self, entry: &(impl Serialize + Display)) -> io::Result<()> {
        if self.json {
            print(serde_json::to_string(entry)?)
        } else {
            print(entry)
        }
    }
}

/// The last line of a clean exit.
#[derive(Debug, Serialize)]
#[serde(tag = "event", rename = "summary")]
pub struct Summary {
    scores: BTreeMap<String, u16>,
    bytes_down: u64,
    bytes_up: u64,
}

impl Summary {
    pub fn of(game: &Game) -> Self {
        let session = game.session();
        let seated = session
            .roster()
            .players()
            .map(|player| (player.name().to_owned(), 0));
        let ranked = standings(&session.latest())
            .into_iter()
            .map(|line| (line.pilot.name, line.score.kills));
        let stats = session.stats();
        Self {
            scores: seated.chain(ranked).collect(),
            bytes_down: stats.bytes_received,
            bytes_up: stats.bytes_sent,
        }
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut scores: Vec<_> = self.scores.iter().collect();
        scores.sort_by_key(|&(_, kills)| std::cmp::Reverse(kills));
        writeln!(f, "\nKills  Pilot")?;
        for (name, kills) in scores {
            writeln!(f, "{kills:>5}  {}", name.replace(char::is_control, " "))?;
        }
        write!(
            f,
            "\nReceived {:.1} KB, sent {:.1} KB",
            self.bytes_down as f64 / 1e3,
            self.bytes_up as f64 / 1e3
        )
    }
}
