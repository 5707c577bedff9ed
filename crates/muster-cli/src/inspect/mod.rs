//! `muster inspect`: what a recording holds, with none of its game's code.

mod entities;
mod html;
mod json;
mod labels;
mod report;
mod text;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use muster_proto::__private::file_error;
use muster_proto::__private::storage::{Cursor, MAGIC, RecordingSummary};
use muster_proto::{FileProblem, TickNumber};

use crate::output::{note, print};

/// Summarise a recording, or print its entities at any tick
#[derive(clap::Args)]
pub struct Args {
    /// A file written by `Session::record`
    recording: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page with charts
    #[arg(long, value_name = "FILE", conflicts_with_all = ["tick", "entity"])]
    html: Option<PathBuf>,
    /// Print the world and each player's input at this tick
    #[arg(long, value_name = "N")]
    tick: Option<u64>,
    /// Print only this entity, such as 12v0, or 12 for whatever is in that slot; at the last tick
    /// unless --tick is given
    #[arg(long, value_name = "ID")]
    entity: Option<entities::EntitySelector>,
}

pub fn run(args: &Args) -> Result<()> {
    let path = &args.recording;
    let mut cursor = File::open(path)
        .map_err(FileProblem::from)
        .and_then(|file| Cursor::open(Box::new(file)))
        .map_err(|problem| file_error(problem, Some(path)))?;
    if args.tick.is_some() || args.entity.is_some() {
        let wanted = args.tick.map(TickNumber);
        let reached = cursor.go_to(wanted);
        warn(path, cursor.problems());
        return match (wanted, reached) {
            (_, None) => bail!("{} holds no tick that can be read", path.display()),
            (Some(wanted), Some(reached)) if wanted != reached && cursor.holds_only_input() => {
                bail!(
                    "{} is a rollback game's, and has the world only at keyframes; try tick {reached}",
                    path.display()
                )
            }
            (Some(wanted), Some(reached)) if wanted != reached => {
                bail!("tick {wanted} is not in {}; try {reached}", path.display())
            }
            (_, Some(tick)) => entities::show(&cursor, tick, args.entity, args.json),
        };
    }
    let summary = RecordingSummary::of(cursor);
    warn(path, &summary.problems);
    if let Some(page) = &args.html {
        if is_recording(page) {
            bail!(
                "{} is a recording; give --html another name",
                page.display()
            );
        }
        fs::write(page, html::Page(&summary).to_string())
            .with_context(|| format!("cannot write {}", page.display()))?;
    }
    match args.json {
        true => print(json::summary(&summary)),
        false => print(text::Terminal(&summary).to_string().trim_end()),
    }
}

fn warn(path: &Path, problems: &[FileProblem]) {
    for problem in problems {
        note(format_args!(
            "warning: {}: {problem}; skipped",
            path.display()
        ));
    }
}

fn is_recording(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    let read = |mut file: File| file.read_exact(&mut start);
    path.is_file() && File::open(path).and_then(read).is_ok() && start == *MAGIC
}
