//! `muster bench`: the speed, size and correctness of replication on fixed workloads.

mod ball;
mod figures;
mod rollback;
mod rooms;
mod run;
mod scaling;
mod sockets;
mod voxel;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use clap::{ValueEnum, error::ErrorKind};
use muster_motion::{DEFAULT_SEED, MEASURED_TICKS, Trace, Workload};
use serde::Serialize;

use crate::arena::Part;
use crate::output;
use run::{Plan, Script};

const BATTLE_SIGHT: Part = Part::LocalPilot {
    hold: 1000.0,
    drop: 1200.0,
};

/// Measure replication, with the host and all guests in this process.
#[derive(clap::Args)]
pub struct Args {
    workload: Name,
    /// How closely guests follow the host.
    #[arg(long, default_value = "exact")]
    mode: Mode,
    /// The network between them.
    #[arg(long, default_value = "perfect")]
    link: Link,
    /// The motion for `trace`: CSV with the columns tick,entity,x,y,z,qx,qy,qz,qw,vx,vy,vz.
    #[arg(long, value_name = "FILE", required_if_eq("workload", "trace"))]
    trace: Option<PathBuf>,
    /// The host's threads.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = up_to(256))]
    threads: usize,
    /// Picks the motion, and the links of `wan`.
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// Use this many guests in place of the workload's number.
    #[arg(long, value_name = "N", value_parser = up_to(2048))]
    guests: Option<usize>,
    /// The players of `rollback`, the host's among them. [default: 2]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(2..=16))]
    players: Option<usize>,
    /// Measure this many ticks in place of the workload's number.
    #[arg(long, value_name = "N", value_parser = up_to(1_000_000))]
    ticks: Option<usize>,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

fn up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Name {
    /// 32 guests; 1,000 ships, all moving.
    Dogfight,
    /// 32 guests; 20,000 entities, of which 200 move.
    Idle,
    /// 32 guests; 200 ships, and 100 new bullets a tick.
    Churn,
    /// 128 guests; 1,000 ships, all moving.
    Scale,
    /// One guest joins 10,000 entities at rest.
    Join,
    /// 32 guests; recorded motion from --trace.
    Trace,
    /// 1,000 guests, each flying one of 10,000 ships among 40,000 entities at rest.
    Battle,
    /// `battle` from 100 guests to 1,000; it and `idle` with ten times the entities at rest.
    Scaling,
    /// `battle` with 256 guests on real encrypted sockets, and the host's share of a core.
    Sockets,
    /// 4 guests drive cars at a ball for two minutes, at a round trip of 100 ms.
    Ball,
    /// 32 guests; 1,000 chunks of 4,096 blocks, of which 100 change in each tick.
    Voxel,
    /// 250 sessions on one port, each with 4 guests and 50 ships, on real encrypted sockets.
    Rooms,
    /// --players send only input, at a round trip of 100 ms; 1,000 bodies, all moving.
    Rollback,
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Mode {
    /// Every quantised change, in its tick.
    Exact,
    /// Position within 0.1 m, and rotation within 1°.
    Smooth,
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Link {
    /// Delivers within the tick.
    Perfect,
    /// Round trips of 20 to 200 ms, and 2% loss each way.
    Wan,
}

pub fn run(args: &Args) -> Result<()> {
    let conflict = match args.workload {
        name if args.trace.is_some() && name != Name::Trace => {
            Some("--trace goes with the `trace` workload only\n")
        }
        name if args.players.is_some() && name != Name::Rollback => {
            Some("--players goes with the `rollback` workload only\n")
        }
        Name::Rollback if args.guests.is_some() || args.link != Link::Perfect => {
            Some("`rollback` has a link of its own, and takes --players\n")
        }
        _ => None,
    };
    if let Some(message) = conflict {
        clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
    }
    let workload = match args.workload {
        Name::Dogfight => Workload::DOGFIGHT,
        Name::Idle => Workload::IDLE,
        Name::Churn => Workload::CHURN,
        Name::Scale => Workload::SCALE,
        Name::Join => Workload::JOIN,
        Name::Battle => Workload::BATTLE,
        Name::Scaling => return scaling::run(args),
        Name::Sockets => return sockets::run(args),
        Name::Ball => return ball::run(args),
        Name::Voxel => return voxel::run(args),
        Name::Rollback => return rollback::run(args),
        Name::Rooms => return rooms::run(args),
        Name::Trace => {
            let path = args.trace.as_ref().context("--trace is missing")?;
            let trace = Trace::load(path).with_context(|| path.display().to_string())?;
            let guests = args.guests.unwrap_or(Workload::TRACE_GUESTS);
            let ticks = trace.ticks().min(args.ticks.unwrap_or(usize::MAX));
            return report(args, args.plan(guests, Script::Recorded(trace), ticks));
        }
    };
    let guests = args.guests.unwrap_or(workload.guests);
    report(args, args.generated(Workload { guests, ..workload }))
}

impl Args {
    fn generated(&self, workload: Workload) -> Plan {
        let script = match self.workload {
            Name::Join => Script::Join(workload.population),
            _ => Script::Generated(workload.population),
        };
        let ticks = self.ticks.unwrap_or(MEASURED_TICKS);
        self.plan(workload.guests, script, ticks)
    }

    fn plan(&self, guests: usize, script: Script, ticks: usize) -> Plan {
        Plan {
            name: self.workload,
            mode: self.mode,
            link: self.link,
            threads: self.threads,
            seed: self.seed,
            part: match self.workload {
                Name::Battle | Name::Scaling => BATTLE_SIGHT,
                _ => Part::Watcher,
            },
            guests,
            script,
            ticks,
        }
    }
}

fn report(args: &Args, plan: Plan) -> Result<()> {
    let figures = plan.run()?;
    match args.json {
        true => output::print(serde_json::to_string(&figures)?)?,
        false => output::print(&figures)?,
    }
    figures.verdict()
}
