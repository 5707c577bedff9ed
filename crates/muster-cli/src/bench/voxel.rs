//! `muster bench voxel`: what it costs to change single blocks of large chunks.

use std::fmt;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use muster::{Budget, EntityId, Protocol, Replicate, Session, Status};
use muster_motion::{BlockEdit, MEASURED_TICKS, TICK, TICK_RATE, Terrain, WARM_UP_TICKS};
use muster_sim::{Machine, Network};
use serde::Serialize;

use super::run::{AMPLE_BUDGET, JOIN_TICKS, connect_by};
use super::{Args, Link, Name};
use crate::measure::{peak_rss_mb, percentile, rounded};
use crate::output;

/// Time for a last edit to be lost several times over on the longest round trip.
const QUIET_TICKS: usize = 90;

#[derive(Replicate)]
struct Chunk {
    blocks: Vec<u8>,
}

#[derive(Serialize)]
struct Figures {
    workload: Name,
    link: Link,
    seed: u64,
    clients: usize,
    ticks: usize,
    bytes_per_edit: f64,
    server_us_per_tick: f64,
    /// With each edit made by `modify`, which reads and writes its whole chunk.
    server_us_per_tick_by_modify: f64,
    client_us_per_tick: f64,
    join_bytes: u64,
    peak_rss_mb: Option<u64>,
    verified: bool,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (guests, chunks, ticks) = (self.clients, Terrain::CHUNKS, self.ticks);
        let (spliced, modified) = (self.server_us_per_tick, self.server_us_per_tick_by_modify);
        let plural = if guests == 1 { "" } else { "s" };
        writeln!(
            f,
            "voxel: {guests} guest{plural}, {chunks} chunks, {ticks} ticks"
        )?;
        writeln!(
            f,
            "  host's tick    {spliced:.1} µs by `splice`, {modified:.1} µs by `modify`"
        )?;
        writeln!(f, "  guest's tick   {:.1} µs", self.client_us_per_tick)?;
        writeln!(
            f,
            "  bytes          {:.2} an edit, to each guest",
            self.bytes_per_edit
        )?;
        writeln!(f, "  joining        {} bytes", self.join_bytes)?;
        write!(
            f,
            "  verified       {}",
            if self.verified { "yes" } else { "no" }
        )
    }
}

/// How the rules make an edit.
#[derive(Clone, Copy)]
enum Method {
    Splice,
    Modify,
}

struct Game {
    network: Network,
    machine: Machine,
    host: Session,
    guests: Vec<Session>,
    terrain: Terrain,
    chunks: Vec<EntityId>,
    host_micros: Vec<f64>,
    guest_micros: Vec<f64>,
}

impl Game {
    fn start(guests: usize, args: &Args) -> Result<Self> {
        let (network, terrain) = (Network::new(args.seed), Terrain::new(args.seed));
        let protocol = Protocol::new("muster-voxel")
            .tick_rate(TICK_RATE)
            .component::<Chunk>();
        let machine = network.machine();
        let settings = machine.settings().max_players(guests).threads(args.threads);
        let mut host = Session::host(&protocol, settings.budget(Budget::fixed(AMPLE_BUDGET)))?;
        let mut world = host.as_host().context("no host")?;
        let chunks = terrain
            .chunks
            .iter()
            .cloned()
            .map(|blocks| world.spawn(Chunk { blocks }));
        let chunks = chunks.collect::<Result<_, _>>()?;
        let mut rng = fastrand::Rng::with_seed(args.seed);
        let join = |_| {
            let settings = connect_by(args.link, &network, &mut rng)
                .settings()
                .player("Miner");
            Session::join(&protocol, machine.address(), settings)
        };
        Ok(Self {
            guests: (0..guests).map(join).collect::<Result<_, _>>()?,
            network,
            machine,
            host,
            terrain,
            chunks,
            host_micros: Vec::new(),
            guest_micros: Vec::new(),
        })
    }

    /// One tick of everyone, with edits if there is a `method` for them.
    fn tick(&mut self, method: Option<Method>) -> Result<()> {
        let mut edits = method.map(|_| self.terrain.step()).unwrap_or_default();
        self.network.advance(TICK);
        let start = Instant::now();
        self.host.update();
        while let Some(mut tick) = self.host.next_tick() {
            for BlockEdit { chunk, block, kind } in edits.drain(..) {
                let id = self.chunks[chunk];
                match method {
                    Some(Method::Modify) => {
                        tick.modify(id, |it: &mut Chunk| it.blocks[block] = kind)?
                    }
                    _ => tick.splice(id, |it: &mut Chunk| &mut it.blocks, block..=block, [kind])?,
                }
            }
        }
        self.host_micros.push(start.elapsed().as_secs_f64() * 1e6);
        ensure!(edits.is_empty(), "the host ran no tick");
        for guest in &mut self.guests {
            let start = Instant::now();
            guest.update();
            while guest.next_tick().is_some() {}
            self.guest_micros.push(start.elapsed().as_secs_f64() * 1e6);
        }
        Ok(())
    }

    /// Gives the median tick of the host and of a guest, and the bytes that the host sent.
    fn play(&mut self, ticks: usize, method: Option<Method>) -> Result<([f64; 2], u64)> {
        let before = self.machine.traffic().bytes_sent;
        (self.host_micros, self.guest_micros) = Default::default();
        (0..ticks).try_for_each(|_| self.tick(method))?;
        let medians =
            [&mut self.host_micros, &mut self.guest_micros].map(|it| rounded(percentile(it, 50)));
        Ok((medians, self.machine.traffic().bytes_sent - before))
    }

    fn is_exact(&self) -> bool {
        self.guests.iter().all(|guest| {
            let held = self
                .chunks
                .iter()
                .map(|&id| guest.latest().get::<Chunk>(id));
            held.zip(&self.terrain.chunks)
                .all(|(held, blocks)| held.is_some_and(|it| it.blocks == *blocks))
        })
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (guests, ticks) = (
        args.guests.unwrap_or(Terrain::GUESTS),
        args.ticks.unwrap_or(MEASURED_TICKS),
    );
    let mut game = Game::start(guests, args)?;
    let is_live = |game: &Game| game.guests.iter().all(|it| it.status() == Status::Live);
    for _ in 0..JOIN_TICKS {
        if !is_live(&game) {
            game.tick(None)?;
        }
    }
    ensure!(is_live(&game), "the world did not arrive");
    let join_bytes = game.machine.traffic().bytes_sent / guests as u64;
    game.play(WARM_UP_TICKS, Some(Method::Splice))?;
    let ([spliced, guest], bytes) = game.play(ticks, Some(Method::Splice))?;
    let ([modified, _], _) = game.play(ticks, Some(Method::Modify))?;
    game.play(QUIET_TICKS, None)?;
    let figures = Figures {
        workload: Name::Voxel,
        link: args.link,
        seed: args.seed,
        clients: guests,
        ticks,
        bytes_per_edit: rounded(bytes as f64 / (guests * ticks * Terrain::EDITS_PER_TICK) as f64),
        server_us_per_tick: spliced,
        server_us_per_tick_by_modify: modified,
        client_us_per_tick: guest,
        join_bytes,
        peak_rss_mb: peak_rss_mb(),
        verified: game.is_exact(),
    };
    match args.json {
        true => output::print(serde_json::to_string(&figures)?)?,
        false => output::print(&figures)?,
    }
    ensure!(
        figures.verified,
        "not verified: a guest has other blocks than the host"
    );
    Ok(())
}
