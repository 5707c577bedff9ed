//! `space-combat replay`: a window on a recording, or with none its outcome.

use anyhow::Result;

use super::cli::{self, Cli, Common};
use super::desktop::{self, Desktop};
use super::log::{note, print};
use crate::content::Folder;
use crate::game::Replay;
use crate::rules::standings;

pub fn run(cli: &Cli, folder: Folder, arguments: &cli::Replay) -> Result<()> {
    let mut replay = Replay::open(folder, &arguments.file)?;
    if !arguments.headless && desktop::has_display() {
        let common = Common {
            seconds: arguments.seconds,
            ..Common::default()
        };
        return Desktop::new(cli, &common)?.show_replay(replay);
    }
    if !arguments.headless {
        note("There is no display, so here is how the recording ends.");
    }
    let playback = &mut replay.playback;
    playback.advance(playback.duration());
    for problem in playback.problems() {
        note(format_args!(
            "warning: {}: {problem}; skipped",
            arguments.file.display()
        ));
    }
    let (scenario, seconds) = (&replay.options.scenario, playback.duration().as_secs_f32());
    print(format_args!(
        "{scenario}, {seconds:.1} s\n\nKills  Deaths  Pilot"
    ))?;
    for line in standings(&playback.latest()) {
        let (score, name) = (line.score, line.pilot.name.replace(char::is_control, " "));
        print(format_args!(
            "{:>5}  {:>6}  {name}",
            score.kills, score.deaths
        ))?;
    }
    Ok(())
}
