//! `rift sim`: runs a range of seeds, and reports those that fail.

mod check;
mod scenario;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::{panic, thread};

use scenario::{Fault, Scenario};

#[derive(clap::Args)]
pub struct Options {
    /// The seeds to run, from A up to but not including B.
    #[arg(long, value_name = "A..B", default_value = "0..200", value_parser = parse_seeds)]
    seeds: Range<u64>,

    /// Print one JSON object.
    #[arg(long)]
    json: bool,

    /// Write the wires of the first seed, as its first handheld sees them, for PulseView.
    #[arg(long, value_name = "FILE")]
    vcd: Option<PathBuf>,
}

fn parse_seeds(text: &str) -> Result<Range<u64>, String> {
    let ends = text
        .split_once("..")
        .and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    match ends {
        Some(seeds) if seeds.start < seeds.end => Ok(seeds),
        Some(_) => Err("the range is empty: B must be greater than A".into()),
        None => Err("expected two whole numbers, such as 0..2000".into()),
    }
}

#[derive(Default)]
struct Report {
    failures: BTreeMap<u64, String>,
    faults: BTreeMap<&'static str, u64>,
}

impl Report {
    fn of(seeds: impl Iterator<Item = u64>) -> Self {
        let mut report = Self::default();
        for seed in seeds {
            let outcome = panic::catch_unwind(|| Scenario::new(seed).play());
            let (faults, verdict) = outcome.unwrap_or_else(|_| (Vec::new(), Err("a panic".into())));
            report.count(faults.into_iter().map(|fault: Fault| (fault.name(), 1)));
            report
                .failures
                .extend(verdict.err().map(|cause| (seed, cause)));
        }
        report
    }

    fn count(&mut self, faults: impl IntoIterator<Item = (&'static str, u64)>) {
        for (name, count) in faults {
            *self.faults.entry(name).or_default() += count;
        }
    }

    fn on_all_cores(seeds: &Range<u64>) -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let share = |core| move || Self::of(seeds.clone().skip(core).step_by(cores));
        let mut total = Self::default();
        thread::scope(|scope| {
            let workers: Vec<_> = (0..cores).map(|core| scope.spawn(share(core))).collect();
            for worker in workers {
                let report = worker
                    .join()
                    .unwrap_or_else(|cause| panic::resume_unwind(cause));
                total.failures.extend(report.failures);
                total.count(report.faults);
            }
        });
        total
    }

    fn print(&self, runs: u64, json: bool) -> io::Result<()> {
        let mut out = io::stdout().lock();
        if json {
            let failed: Vec<_> = self.failures.keys().collect();
            let object =
                serde_json::json!({ "runs": runs, "failed_seeds": failed, "faults": self.faults });
            return writeln!(out, "{object}");
        }
        for (seed, cause) in &self.failures {
            writeln!(out, "seed {seed}: {cause}")?;
        }
        writeln!(out, "{runs} runs, {} failed", self.failures.len())?;
        self.faults
            .iter()
            .try_for_each(|(name, count)| writeln!(out, "{count:>9} {name}"))
    }
}

pub fn run(options: &Options) -> Result<(), String> {
    if let Some(path) = &options.vcd {
        let write = |file| {
            Scenario::new(options.seeds.start)
                .trace()
                .write_vcd(BufWriter::new(file))
        };
        let written = File::create(path).and_then(write);
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    let report = Report::on_all_cores(&options.seeds);
    match report.print(options.seeds.end - options.seeds.start, options.json) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            return Err(format!("cannot print the report: {error}"));
        }
        _ => {}
    }
    report
        .failures
        .first_key_value()
        .map_or(Ok(()), |(seed, cause)| {
            Err(format!(
                "{cause}; replay it with `rift sim --seeds {seed}..{}`",
                seed + 1
            ))
        })
}
