//! `muster bench rollback`: the bytes of a game that sends only input, and the time to go back.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use muster::{
    EntityId, Event, Host, Protocol, Replicate, Rollback, RollbackStats, Session, Status,
    TickNumber,
};
use muster_motion::{Contest, Drifter};
use muster_sim::{Conditions, Machine, Network};
use serde::Serialize;

use super::{Args, Name};
use crate::measure::{percentile, rounded};
use crate::output;

#[derive(Replicate)]
struct Body {
    position: [i32; 3],
    velocity: [i32; 3],
}

#[derive(Replicate, Default)]
struct Pad(u32);

#[derive(Serialize)]
struct Figures {
    workload: Name,
    seed: u64,
    players: usize,
    ticks: usize,
    bytes_per_player_tick: f64,
    stalled_ticks: u64,
    library_us_per_rollback: f64,
    /// With the rules, whose reads and writes of the world are also how it is saved.
    frame_us_per_rollback: f64,
    verified: bool,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (library, frame) = (self.library_us_per_rollback, self.frame_us_per_rollback);
        writeln!(
            f,
            "rollback: {} players, {} ticks",
            self.players, self.ticks
        )?;
        writeln!(
            f,
            "  bytes          {:.1} a player a tick",
            self.bytes_per_player_tick
        )?;
        writeln!(f, "  stalled        {} ticks", self.stalled_ticks)?;
        writeln!(
            f,
            "  8 ticks back   {library:.1} µs, and {frame:.1} µs with the rules"
        )?;
        write!(
            f,
            "  verified       {}",
            if self.verified { "yes" } else { "no" }
        )
    }
}

struct Game {
    contest: Contest,
    network: Network,
    machines: Vec<Machine>,
    sessions: Vec<Session>,
    bodies: Vec<EntityId>,
    frames: usize,
    /// The microseconds of each frame that went back by the timed depth: the library's, and all.
    times: [Vec<f64>; 2],
    checksums: BTreeMap<TickNumber, u64>,
    is_in_step: bool,
}

fn rules(host: &mut Host<'_>, bodies: &[EntityId]) -> Result<()> {
    let players = host.players();
    for (index, &id) in bodies.iter().enumerate() {
        let input = players.get(index).map(|&it| host.input::<Pad>(it).0);
        host.modify(id, |Body { position, velocity }: &mut Body| {
            let mut body = Drifter {
                position: *position,
                velocity: *velocity,
            };
            body.step(input);
            (*position, *velocity) = (body.position, body.velocity);
        })?;
    }
    Ok(())
}

fn stats(session: &Session) -> RollbackStats {
    session.stats().rollback.unwrap_or_default()
}

impl Game {
    /// `one_way` is the link's delay in ticks. It plays until everyone is warm.
    fn start(seed: u64, players: usize, one_way: u32, max_depth: u32) -> Result<Self> {
        let (contest, network) = (Contest::new(seed), Network::new(seed));
        network.set_conditions(Conditions::new().delay(Contest::TICK * one_way));
        let rollback = Rollback::new()
            .input_delay(Contest::INPUT_DELAY)
            .max_depth(max_depth);
        let protocol = Protocol::new("muster-contest").tick_rate(Contest::TICK_RATE);
        let protocol = protocol
            .component::<Body>()
            .input::<Pad>()
            .rollback(rollback);
        let machines = Vec::from_iter((0..players).map(|_| network.machine()));
        let settings = |it: &Machine| it.settings().player("Player").max_players(players);
        let mut sessions = vec![Session::host(&protocol, settings(&machines[0]))?];
        let mut host = sessions[0].as_host().context("no host")?;
        let bodies = contest
            .bodies
            .iter()
            .map(|&Drifter { position, velocity }| host.spawn(Body { position, velocity }));
        let bodies = bodies.collect::<Result<_, _>>()?;
        for machine in &machines[1..] {
            sessions.push(Session::join(
                &protocol,
                machines[0].address(),
                settings(machine),
            )?);
        }
        let mut game = Self {
            contest,
            network,
            machines,
            sessions,
            bodies,
            frames: 0,
            times: Default::default(),
            checksums: BTreeMap::new(),
            is_in_step: true,
        };
        game.play(2 * Contest::WARM_UP)?;
        ensure!(
            game.sessions.iter().all(|it| it.status() == Status::Live),
            "the world did not arrive"
        );
        game.times = Default::default();
        Ok(game)
    }

    fn frame(&mut self, player: usize) -> Result<()> {
        let session = &mut self.sessions[player];
        let (before, input) = (stats(session), self.contest.input(player, self.frames));
        let (start, mut in_rules) = (Instant::now(), Duration::ZERO);
        session.update();
        session.set_input(Pad(input));
        while let Some(mut tick) = session.next_tick() {
            let start = Instant::now();
            // A guest has the bodies from its first tick on.
            rules(&mut tick.as_host().context("no powers")?, &self.bodies)?;
            in_rules += start.elapsed();
        }
        let (frame, after) = (start.elapsed(), stats(session));
        if after.replayed_ticks - before.replayed_ticks == u64::from(Contest::TIMED_DEPTH) {
            self.times[0].push((frame - in_rules).as_secs_f64() * 1e6);
            self.times[1].push(frame.as_secs_f64() * 1e6);
        }
        while let Some(event) = session.next_event() {
            self.is_in_step &= !matches!(event, Event::Desync(_));
        }
        if session.status() == Status::Live {
            self.is_in_step &= *self
                .checksums
                .entry(after.confirmed)
                .or_insert(after.checksum)
                == after.checksum;
        }
        Ok(())
    }

    fn play(&mut self, frames: usize) -> Result<()> {
        for _ in 0..frames {
            self.network.advance(Contest::TICK);
            (0..self.sessions.len()).try_for_each(|it| self.frame(it))?;
            self.frames += 1;
        }
        Ok(())
    }

    /// The bytes that all have sent, and the ticks for which all have stalled.
    fn totals(&self) -> [u64; 2] {
        [
            self.machines.iter().map(|it| it.traffic().bytes_sent).sum(),
            self.sessions.iter().map(|it| stats(it).stalled_ticks).sum(),
        ]
    }

    fn is_verified(&self) -> bool {
        let newest = stats(&self.sessions[0]).confirmed;
        self.is_in_step
            && self
                .sessions
                .iter()
                .all(|it| newest.since(stats(it).confirmed) < Contest::TICK_RATE.into())
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (players, ticks) = (
        args.players.unwrap_or(2),
        args.ticks.unwrap_or(Contest::TICKS),
    );
    let mut counted = Game::start(args.seed, players, Contest::ONE_WAY, Contest::TIMED_DEPTH)?;
    let before = counted.totals();
    counted.play(ticks)?;
    let after = counted.totals();

    // Another match has links so long that it goes back by the timed depth. Input from one guest
    // to another crosses two of them.
    let path = Contest::TIMED_DEPTH + Contest::INPUT_DELAY;
    let one_way = if players == 2 { path } else { path / 2 };
    let mut timed = Game::start(args.seed, players, one_way, 2 * Contest::TIMED_DEPTH)?;
    timed.play(ticks)?;
    ensure!(
        !timed.times[0].is_empty(),
        "no frame went back 8 ticks; measure more --ticks"
    );
    let [library, frame] = timed.times.each_mut().map(|it| rounded(percentile(it, 50)));

    let figures = Figures {
        workload: Name::Rollback,
        seed: args.seed,
        players,
        ticks,
        bytes_per_player_tick: rounded((after[0] - before[0]) as f64 / (players * ticks) as f64),
        stalled_ticks: after[1] - before[1],
        library_us_per_rollback: library,
        frame_us_per_rollback: frame,
        verified: counted.is_verified() && timed.is_verified(),
    };
    match args.json {
        true => output::print(serde_json::to_string(&figures)?)?,
        false => output::print(&figures)?,
    }
    ensure!(
        figures.verified,
        "not verified: the players have confirmed different worlds"
    );
    Ok(())
}
