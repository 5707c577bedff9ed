//! `muster sim`: whole sessions under faults, checked against the library's promises.

mod mobile;
mod parallel;
mod scenario;
mod soak;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use muster_motion::DEFAULT_SEED;
use muster_sim::CapacityTrace;
use scenario::{Outcome, Scenario, Synchronisation};
use serde::Serialize;

use crate::measure::{percentile, rounded};
use crate::output;

const DEFAULT_SEEDS: Range<u64> = 0..100;

/// Play random sessions on a faulty network, and check that every promise holds.
#[derive(clap::Args)]
pub struct Args {
    /// The seeds to run, from A up to but not including B; or one seed. [default: 0..100]
    #[arg(long, value_name = "A..B", value_parser = parse_seeds)]
    seeds: Option<Range<u64>>,
    /// Replay a recorded downlink instead: on each line, a time in milliseconds at which 1,500
    /// bytes may leave. One seed runs, unless --seeds says otherwise.
    #[arg(long, value_name = "FILE")]
    link_trace: Option<PathBuf>,
    /// Make each run last this many simulated hours, at 25% loss and 25% duplication, with players
    /// coming and going. One seed runs, unless --seeds says otherwise.
    #[arg(long, value_name = "HOURS", conflicts_with = "link_trace", value_parser = parse_hours)]
    soak: Option<Duration>,
    /// Play a rollback game, and check that all members confirm the same input and state.
    #[arg(long, conflicts_with_all = ["link_trace", "soak"])]
    rollback: bool,
    /// Tell each run's story on standard error.
    #[arg(long, conflicts_with = "link_trace")]
    verbose: bool,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

fn parse_seeds(text: &str) -> Result<Range<u64>, String> {
    let number = |text: &str| {
        let parsed = text.trim().parse::<u64>();
        parsed.map_err(|_| format!("`{text}` is not a whole number; write A..B, such as 0..100"))
    };
    let seeds = match text.split_once("..") {
        Some((first, end)) => number(first)?..number(end)?,
        None => number(text).map(|seed| seed..seed.saturating_add(1))?,
    };
    match seeds.is_empty() {
        true => Err("that holds no seed: A..B stops before B".into()),
        false => Ok(seeds),
    }
}

fn parse_hours(text: &str) -> Result<Duration, String> {
    match text.trim().parse::<f64>() {
        Ok(hours) if hours > 0.0 && hours <= 10_000.0 => {
            Ok(Duration::from_secs_f64(hours * 3600.0))
        }
        _ => Err("expected a number of hours above 0 and up to 10000".into()),
    }
}

#[derive(Default, Serialize)]
struct Summary {
    runs: u64,
    failed_seeds: Vec<u64>,
    faults: BTreeMap<&'static str, u64>,
    #[serde(flatten)]
    mobile: Option<MobileFigures>,
    #[serde(flatten)]
    memory: Option<soak::Memory>,
}

#[derive(Serialize)]
struct MobileFigures {
    ships: usize,
    state_age_ms_p50: f64,
    state_age_ms_p95: f64,
    capacity_used: f64,
}

pub fn run(args: &Args) -> Result<()> {
    let is_long = args.link_trace.is_some() || args.soak.is_some();
    let default = match is_long {
        true => DEFAULT_SEED..DEFAULT_SEED + 1,
        false => DEFAULT_SEEDS,
    };
    let seeds = args.seeds.clone().unwrap_or(default);
    let summary = match &args.link_trace {
        Some(path) => replay_link(path, seeds)?,
        None => play_scenarios(args, seeds),
    };
    match args.json {
        true => output::print(serde_json::to_string(&summary)?)?,
        false => output::print(describe(&summary))?,
    }
    let (failed, runs) = (summary.failed_seeds.len(), summary.runs);
    ensure!(failed == 0, "{failed} of {runs} seeds failed");
    Ok(())
}

fn play_scenarios(args: &Args, seeds: Range<u64>) -> Summary {
    let mut summary = Summary::default();
    let (way, flag) = match args.rollback {
        true => (Synchronisation::Rollback, " --rollback"),
        false => (Synchronisation::Replication, ""),
    };
    let progress = match args.soak {
        Some(length) => output::progress(length.as_secs() / 60, "simulated minutes"),
        None => output::progress(seeds.end - seeds.start, "seeds"),
    };
    let mut tally = |seed: u64, outcome: Outcome, memory: Option<soak::Memory>| {
        progress.inc(1);
        summary.runs += 1;
        summary.memory = memory;
        for (kind, count) in outcome.faults() {
            *summary.faults.entry(kind).or_default() += count;
        }
        let violations = outcome.violations().iter().map(ToString::to_string);
        let failures = violations.chain(memory.and_then(soak::Memory::complaint));
        let failures: String = failures.map(|it| format!("seed {seed}: {it}\n")).collect();
        if !failures.is_empty() {
            summary.failed_seeds.push(seed);
            let hours = args.soak.map(|length| length.as_secs_f64() / 3600.0);
            let soak = hours.map_or_else(String::new, |hours| format!(" --soak {hours}"));
            let replay = format!(
                "muster sim{flag} --seeds {seed}..{}{soak} --verbose",
                seed + 1
            );
            let report = format!("{failures}  replay: {replay}");
            progress.suspend(|| output::note(report));
        }
    };
    // Stories would interleave, and a soak measures the memory of the whole process.
    if !args.verbose && args.soak.is_none() {
        parallel::run(seeds, way, |seed, outcome| tally(seed, outcome, None));
        return summary;
    }
    for seed in seeds {
        let mut scenario = Scenario::new(seed, way);
        if args.verbose {
            let progress = progress.clone();
            scenario = scenario.log_to(move |line| progress.suspend(|| output::note(line)));
        }
        let (outcome, memory) = match args.soak {
            Some(length) => soak::run(scenario, length, &progress),
            None => (scenario.run(), None),
        };
        tally(seed, outcome, memory);
    }
    summary
}

fn replay_link(path: &Path, seeds: Range<u64>) -> Result<Summary> {
    let file = path.display();
    let trace = CapacityTrace::load(path).with_context(|| file.to_string())?;
    let (mut summary, mut tally) = (Summary::default(), mobile::Tally::default());
    for seed in seeds {
        summary.runs += 1;
        if let Err(error) = mobile::run(&trace, seed, &mut tally) {
            summary.failed_seeds.push(seed);
            let replay = format!(
                "muster sim --seeds {seed}..{} --link-trace {file}",
                seed + 1
            );
            output::note(format_args!("seed {seed}: {error:#}\n  replay: {replay}"));
        }
    }
    ensure!(
        !tally.ages_ms.is_empty() || !summary.failed_seeds.is_empty(),
        "{file}: nothing to measure, because the trace is shorter than two ticks or all outages"
    );
    summary.faults.insert("outage", tally.outages);
    summary.mobile = Some(MobileFigures {
        ships: mobile::ships_for(&trace),
        state_age_ms_p50: percentile(&mut tally.ages_ms, 50).round(),
        state_age_ms_p95: percentile(&mut tally.ages_ms, 95).round(),
        capacity_used: rounded(tally.bytes_delivered as f64 / tally.bytes_offered.max(1) as f64),
    });
    Ok(summary)
}

fn describe(summary: &Summary) -> String {
    let (runs, failed) = (summary.runs, summary.failed_seeds.len());
    let plural = if runs == 1 { "" } else { "s" };
    let mut lines = vec![format!("{runs} run{plural}, {failed} failed")];
    let faults = summary.faults.iter();
    lines.extend(faults.map(|(kind, count)| format!("  {kind:<18} {count}")));
    if let Some(mobile) = &summary.mobile {
        let (median, p95) = (mobile.state_age_ms_p50, mobile.state_age_ms_p95);
        lines.extend([
            format!("  ships              {}", mobile.ships),
            format!("  age of state       {median} ms, 95th percentile {p95} ms"),
            format!("  capacity used      {:.0}%", mobile.capacity_used * 100.0),
        ]);
    }
    if let Some(memory) = summary.memory {
        let (early, last) = (memory.early_rss_mb, memory.peak_rss_mb);
        lines.push(format!(
            "  peak memory        {early} MB after a quarter, {last} MB at the end"
        ));
    }
    lines.join("\n")
}
