//! `cargo xtask compare`: Muster and another library on the same workloads, side by side.

pub mod plot;
mod rows;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell;
use rows::{Measure, Program, Row, Run};

#[derive(clap::Args)]
pub struct Args {
    /// Only the rows whose workload is one of these, such as `dogfight` or "dogfight --link wan".
    workloads: Vec<String>,
    /// A replicating peer's program, already built. By default peer-replicon is built from benches/peers.
    #[arg(long, value_name = "PROGRAM")]
    peer: Option<PathBuf>,
    /// The `muster` program, already built. By default it is built from this repository.
    #[arg(long, value_name = "PROGRAM")]
    muster: Option<PathBuf>,
    /// Add a row for this motion trace. May be repeated.
    #[arg(long, value_name = "FILE")]
    trace: Vec<PathBuf>,
    /// How many times to run each program.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(3..))]
    rounds: u8,
    /// Start each run through this command, such as "nice -n -5".
    #[arg(long, value_name = "COMMAND", default_value = "")]
    wrapper: String,
}

/// A run and what it printed in each round.
type Reports = Vec<(Run, Vec<Value>)>;

pub fn run(args: &Args) -> Result<()> {
    let rows = select(rows::all(&args.trace), &args.workloads)?;
    let mut reports = Reports::new();
    for run in rows.iter().flat_map(|r| r.other.iter().chain([&r.muster])) {
        if !reports.iter().any(|(known, _)| known == run) {
            reports.push((run.clone(), Vec::new()));
        }
    }
    let muster = built(args.muster.as_deref(), "", "muster-cli", "muster")?;
    let peer = |program, given, name| match reports.iter().any(|it| it.0.program == program) {
        true => built(given, "benches/peers", name, name),
        false => Ok(PathBuf::new()),
    };
    let ggrs = peer(Program::Ggrs, None, "peer-ggrs")?;
    let peer = peer(Program::Peer, args.peer.as_deref(), "peer-replicon")?;
    for round in 1..=args.rounds {
        for (run, printed) in &mut reports {
            let rounds = args.rounds;
            eprintln!("round {round} of {rounds}: {:?} {}", run.program, run.words);
            let program = match run.program {
                Program::Muster => &muster,
                Program::Peer => &peer,
                Program::Ggrs => &ggrs,
            };
            printed.push(measure(run, program, &args.wrapper)?);
        }
    }
    let mut failures = Vec::new();
    println!("| Workload | Figure | Muster | Beside | Ratio |");
    println!("|---|---|--:|--:|--:|");
    for row in &rows {
        let (line, passes) = line(row, &reports)?;
        println!("{line}");
        if !passes {
            failures.push(format!("{line} is worse than {}", row.bound));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn select(mut rows: Vec<Row>, names: &[String]) -> Result<Vec<Row>> {
    let matches = |row: &Row, name: &str| {
        row.muster.words == name || row.muster.words.split(' ').next() == Some(name)
    };
    for name in names {
        let mut known: Vec<_> = rows.iter().map(|row| row.muster.words).collect();
        known.dedup();
        ensure!(
            rows.iter().any(|row| matches(row, name)),
            "no row is named `{name}`; `trace` needs --trace FILE, and the others are: {}",
            known.join(", ")
        );
    }
    rows.retain(|row| names.is_empty() || names.iter().any(|name| matches(row, name)));
    Ok(rows)
}

/// The program that was given, or else a fresh release build in `workspace`.
fn built(given: Option<&Path>, workspace: &str, package: &str, name: &str) -> Result<PathBuf> {
    if let Some(path) = given {
        return Ok(path.to_owned());
    }
    let workspace = shell::root().join(workspace);
    let target = workspace.join("target");
    let mut cargo = shell::cargo();
    cargo.args(["build", "--release", "--package", package, "--target-dir"]);
    shell::run(cargo.arg(&target).current_dir(workspace))?;
    Ok(target.join("release").join(format!("{name}{EXE_SUFFIX}")))
}

/// Both programs fail if their guests end out of sync.
fn measure(run: &Run, program: &Path, wrapper: &str) -> Result<Value> {
    let mut words = wrapper.split_whitespace().map(Path::new).chain([program]);
    let mut command = Command::new(words.next().unwrap_or(program));
    command.args(words);
    if run.program == Program::Muster {
        command.args(["bench", "--json"]);
    }
    command.args(run.words.split(' '));
    if let Some(trace) = &run.trace {
        command.arg("--trace").arg(trace);
    }
    let printed = shell::output(&mut command)?;
    serde_json::from_str(&printed).with_context(|| format!("{} printed no JSON", program.display()))
}

/// A row of the table, and whether it is within its bound.
fn line(row: &Row, reports: &Reports) -> Result<(String, bool)> {
    let figures = |run: &Run| -> Result<Vec<f64>> {
        let printed = reports.iter().filter(|(known, _)| known == run);
        let figures = printed.flat_map(|(_, printed)| printed);
        let figures: Option<_> = figures
            .map(|report| report[row.key_of(run)].as_f64())
            .collect();
        figures.with_context(|| format!("`{}` did not report {}", run.words, row.key_of(run)))
    };
    let own = median(figures(&row.muster)?);
    let other = row.other.as_ref().map(figures).transpose()?.map(median);
    let ratio = other.map(|other| match row.measure {
        Measure::Share => format!("{} of it", rounded(own / other)),
        Measure::Own | Measure::Gain => format!("{}x less", rounded(other / own)),
    });
    let line = format!(
        "| `{}` | {} | {} | {} | {} |",
        row.workload(),
        row.label,
        rounded(own),
        other.map(rounded).unwrap_or_default(),
        ratio.unwrap_or_default(),
    );
    Ok((line, row.passes(own, other.unwrap_or(own))))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

fn rounded(value: f64) -> String {
    match value {
        100.0.. => format!("{value:.0}"),
        10.0.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_follows_from_the_two_medians_beside_it() {
        let rows = select(rows::all(&[]), &["scale".into()]).unwrap();
        let [row] = &rows[..] else { panic!("one row") };
        let ticks = |times: [u32; 3]| times.map(|time| serde_json::json!({ row.key: time }));
        let reports = vec![
            (row.muster.clone(), ticks([10, 20, 40]).into()),
            (row.other.clone().unwrap(), ticks([140, 800, 280]).into()),
        ];
        let expected = "| `scale` | Host tick, µs | 20.0 | 280 | 14.0x less |";
        assert_eq!(line(row, &reports).unwrap(), (expected.into(), false));
    }
}
