//! The rows of the comparison, and the worst result that each may give.

use std::path::{Path, PathBuf};

/// One run of a benchmark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub program: Program,
    pub words: &'static str,
    pub trace: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Muster,
    /// One that replicates.
    Peer,
    Ggrs,
}

/// What a row's result is, given Muster's figure and the other run's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// Muster's figure; less is better.
    Own,
    /// The other's over Muster's; more is better.
    Gain,
    /// Muster's over the other's; less is better.
    Share,
}

pub struct Row {
    pub label: &'static str,
    /// The JSON key of the figure.
    pub key: &'static str,
    pub measure: Measure,
    pub muster: Run,
    pub other: Option<Run>,
    /// The comparison fails on a result that is worse than this.
    pub bound: f64,
}

impl Row {
    pub fn workload(&self) -> String {
        let file = self.muster.trace.as_deref().and_then(Path::file_name);
        match file {
            Some(file) => format!("trace {}", file.display()),
            None => self.muster.words.into(),
        }
    }

    /// The JSON key under which `run` reports the figure.
    pub fn key_of(&self, run: &Run) -> &'static str {
        match (self.key, run.program) {
            (FRAME_KEY, Program::Peer) => GUEST.1,
            (key, _) => key,
        }
    }

    pub fn passes(&self, muster: f64, other: f64) -> bool {
        match self.measure {
            Measure::Own => muster <= self.bound,
            Measure::Gain => other / muster >= self.bound,
            Measure::Share => muster / other <= self.bound,
        }
    }
}

type Figure = (&'static str, &'static str, Measure);

const HOST: Figure = ("Host tick, µs", "server_us_per_tick", Measure::Gain);
const HOST_SHARE: Figure = ("Host tick, µs", "server_us_per_tick", Measure::Share);
const GUEST: Figure = ("Guest tick, µs", "client_us_per_tick", Measure::Gain);
/// A peer has no view to read, so this stands beside its guest's tick.
const FRAME: Figure = ("Guest frame, µs", FRAME_KEY, Measure::Gain);
const FRAME_KEY: &str = "client_frame_us";
const BYTES: Figure = ("Bytes a change", "bytes_per_changed_entity", Measure::Own);
const FEWER_BYTES: Figure = ("Bytes a change", "bytes_per_changed_entity", Measure::Gain);
const TICK_BYTES: Figure = (
    "Bytes a guest a tick",
    "bytes_per_client_tick",
    Measure::Own,
);
const EDIT_BYTES: Figure = ("Bytes an edit", "bytes_per_edit", Measure::Own);
const INPUT_BYTES: Figure = (
    "Bytes a player a tick",
    "bytes_per_player_tick",
    Measure::Gain,
);
const ROLLBACK: Figure = ("8 ticks back, µs", "library_us_per_rollback", Measure::Gain);
const ROLLBACK_FRAME: Figure = (
    "With the rules, µs",
    "frame_us_per_rollback",
    Measure::Share,
);
const JOIN_BYTES: Figure = ("Bytes to join", "join_bytes", Measure::Own);
const MEMORY: Figure = ("Memory, MB", "peak_rss_mb", Measure::Own);
const MEMORY_SHARE: Figure = ("Memory, MB", "peak_rss_mb", Measure::Share);

const BATTLE: &str = "battle --mode smooth --link wan";
/// The recorded match whose bound is in bytes. That of any other trace is a ratio.
const CAR_MATCH: &str = "car-match.csv";

pub fn all(traces: &[PathBuf]) -> Vec<Row> {
    let run = |program, words| Run {
        program,
        words,
        trace: None,
    };
    let peer = |words| Some(run(Program::Peer, words));
    let row = |words, (label, key, measure): Figure, other, bound| Row {
        label,
        key,
        measure,
        muster: run(Program::Muster, words),
        other,
        bound,
    };
    let one_thread = Some(run(Program::Muster, "battle"));
    let mut rows = vec![
        row("dogfight", HOST, peer("dogfight"), 12.0),
        row("dogfight", GUEST, peer("dogfight"), 1.5),
        row("dogfight", FRAME, peer("dogfight"), 1.0),
        row("dogfight", BYTES, peer("dogfight"), 2.9),
        row("dogfight --link wan", BYTES, None, 5.0),
        row("dogfight --link wan", HOST, peer("dogfight"), 6.0),
        row("dogfight --mode smooth", BYTES, None, 0.9),
        row(BATTLE, HOST_SHARE, peer("dogfight"), 2.0),
        row(BATTLE, TICK_BYTES, None, 200.0),
        row(BATTLE, MEMORY, None, 2048.0),
        row("battle --threads 2", HOST, one_thread, 1.4),
        row("idle", HOST, peer("idle"), 100.0),
        row("idle", MEMORY_SHARE, peer("idle"), 0.5),
        row("churn", HOST, peer("churn"), 10.0),
        row("churn", BYTES, peer("churn"), 3.2),
        row("scale", HOST, peer("scale"), 15.0),
        row("join", JOIN_BYTES, peer("join"), 140_000.0),
        row("voxel", HOST, peer("voxel"), 5.0),
        row("voxel", EDIT_BYTES, peer("voxel"), 8.0),
    ];
    for words in ["rollback", "rollback --players 4", "rollback --players 8"] {
        rows.push(row(
            words,
            INPUT_BYTES,
            Some(run(Program::Ggrs, words)),
            5.0,
        ));
    }
    rows.push(row(
        "rollback",
        ROLLBACK,
        Some(run(Program::Ggrs, "rollback")),
        1.0,
    ));
    rows.push(row(
        "rollback",
        ROLLBACK_FRAME,
        Some(run(Program::Ggrs, "rollback")),
        2.5,
    ));
    for trace in traces {
        let mut row = match trace.ends_with(CAR_MATCH) {
            true => row("trace", BYTES, peer("trace"), 9.7),
            false => row("trace", FEWER_BYTES, peer("trace"), 2.5),
        };
        for run in [&mut row.muster].into_iter().chain(&mut row.other) {
            run.trace = Some(trace.clone());
        }
        rows.push(row);
    }
    rows
}
