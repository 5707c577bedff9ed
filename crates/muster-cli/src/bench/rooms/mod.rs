//! `muster bench rooms`: a server's share of a core, with guests on real encrypted sockets.
//!
//! It runs in real time. The guests take turns on this thread, so whatever the process's other
//! threads use is the server's: its sockets, its pool, and the rooms' own rules.

mod guests;
mod shared_socket;

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result, anyhow};
use clap::error::ErrorKind;
use muster::server::{Room, Server, ServerSettings};
use muster::transport::{Quic, QuicConfig};
use muster::{EntityId, Host, Invite, Protocol, RoomName, Session, Settings, Status};
use muster_motion::{
    BodyId, MEASURED_TICKS, Population, Pose, Simulation, Stage, TICK, WARM_UP_TICKS,
};
use serde::Serialize;

use super::{Args, Link, Mode, Name};
use crate::arena::game::{self, Body, Controls, ExactBody, Health, Kind};
use crate::measure::{cpu_time_of_other_threads, resident_kb, rounded};
use crate::output;
use guests::Guests;

const ROOMS: usize = 250;
const GUESTS_PER_ROOM: usize = 4;
const FLEET: Population = Population {
    ships: 50,
    at_rest: 0,
    bullets_per_tick: 0,
};
/// Long enough for an empty room to fall asleep, and for the last changes to reach every guest.
const QUIET: Duration = Duration::from_secs(2);
/// The share of their ticks that the rooms must run, and the guests see, for the figures to count.
const LEAST_PACE: f64 = 0.98;

#[derive(Serialize)]
struct Figures {
    workload: Name,
    rooms: usize,
    clients: usize,
    ticks: usize,
    core_share: f64,
    /// With its ships, and no guests.
    kb_per_empty_room: f64,
    /// While every room is empty.
    idle_core_share: f64,
    /// UDP payload.
    bytes_per_client_tick: f64,
    verified: bool,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rooms, guests) = (self.rooms, self.clients);
        writeln!(
            f,
            "{rooms} rooms and {guests} guests on one encrypted loopback port"
        )?;
        writeln!(
            f,
            "  server's share of a core  {:.1}%",
            self.core_share * 100.0
        )?;
        writeln!(
            f,
            "  with every room empty     {:.1}%",
            self.idle_core_share * 100.0
        )?;
        writeln!(
            f,
            "  an empty room             {:.0} KB",
            self.kb_per_empty_room
        )?;
        writeln!(
            f,
            "  bytes a guest a tick      {:.0}",
            self.bytes_per_client_tick
        )?;
        write!(
            f,
            "  verified                  {}",
            if self.verified { "yes" } else { "no" }
        )
    }
}

/// What the benchmark's thread and the server's tell each other.
#[derive(Default)]
struct Signals {
    is_at_rest: AtomicBool,
    is_over: AtomicBool,
    ticks: AtomicU64,
}

struct Ships<'a, 'b> {
    host: &'a mut Host<'b>,
    ids: &'a mut HashMap<BodyId, EntityId>,
}

impl Stage for Ships<'_, '_> {
    fn set(&mut self, body: BodyId, pose: Pose) {
        let (place, health) = (ExactBody::of(&pose), Health(pose.health));
        let done = match self.ids.get(&body) {
            Some(&id) => self
                .host
                .set(id, place)
                .and_then(|()| self.host.set(id, health)),
            None => (self.host.spawn((place, health, Kind(pose.kind))))
                .map(|id| _ = self.ids.insert(body, id)),
        };
        done.expect("the world has room for a few ships");
    }

    fn remove(&mut self, body: BodyId) {
        self.ids
            .remove(&body)
            .inspect(|&id| _ = self.host.despawn(id));
    }
}

struct Match {
    session: Session,
    motion: Simulation,
    ids: HashMap<BodyId, EntityId>,
    signals: Arc<Signals>,
}

impl Room for Match {
    fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    fn frame(&mut self) {
        self.session.update();
        while self.session.next_event().is_some() {}
        while let Some(mut tick) = self.session.next_tick() {
            self.signals.ticks.fetch_add(1, Relaxed);
            if let Some(host) = tick
                .as_host()
                .as_mut()
                .filter(|_| !self.signals.is_at_rest.load(Relaxed))
            {
                self.motion.step(&mut Ships {
                    host,
                    ids: &mut self.ids,
                });
            }
        }
    }
}

fn protocol() -> Protocol {
    game::protocol::<ExactBody>().input::<Controls>()
}

fn bind(seed: u64, signals: Arc<Signals>) -> Result<Server<Match>> {
    // All the guests come from one address.
    let quic = Quic::bind(
        QuicConfig::new()
            .ip(Ipv4Addr::LOCALHOST)
            .handshake_limits(4096, 4096),
    )?;
    let (settings, seeds) = (
        ServerSettings::new().transport(quic).spare_rooms(0),
        AtomicU64::new(seed),
    );
    Ok(Server::bind(settings, move |_, settings: Settings| {
        let mut session = Session::host(&protocol(), settings.max_players(GUESTS_PER_ROOM))?;
        let (mut ids, host) = (HashMap::new(), &mut session.as_host().ok_or("no host")?);
        let motion = Simulation::new(
            FLEET,
            seeds.fetch_add(1, Relaxed),
            &mut Ships {
                host,
                ids: &mut ids,
            },
        );
        Ok(Match {
            session,
            motion,
            ids,
            signals: signals.clone(),
        })
    })?)
}

fn ships(session: &Session) -> HashMap<EntityId, (ExactBody, Health, Kind)> {
    session.latest().iter().collect()
}

/// What the server's threads use while `wait` runs, as a share of one core, and how long that was.
fn core_share(wait: impl FnOnce()) -> Result<(f64, Duration)> {
    let used = || {
        cpu_time_of_other_threads().context("`rooms` needs Linux, which tells each thread's time")
    };
    let (before, began) = (used()?, Instant::now());
    wait();
    Ok((
        rounded(
            used()?
                .saturating_sub(before)
                .div_duration_f64(began.elapsed()),
        ),
        began.elapsed(),
    ))
}

/// Runs the server until the benchmark is over, and gives what each of `rooms` then holds.
fn serve(
    mut server: Server<Match>,
    rooms: &[RoomName],
    signals: &Signals,
) -> Vec<HashMap<EntityId, (ExactBody, Health, Kind)>> {
    while !signals.is_over.load(Relaxed) {
        server.update();
        server.wait(QUIET);
    }
    let held = rooms
        .iter()
        .map(|name| server.room(name).map(|it| ships(&it.session)));
    held.map(Option::unwrap_or_default).collect()
}

/// Fills in `figures`, and says whether the server and the guests kept their pace.
fn measure(
    figures: &mut Figures,
    invites: &[Invite],
    signals: &Signals,
    empty_kb: u64,
) -> Result<(Guests, Result<()>)> {
    let progress = output::progress(figures.ticks as u64, "empty rooms");
    thread::sleep(QUIET);
    figures.idle_core_share = core_share(|| thread::sleep(QUIET))?.0;
    let kilobytes = resident_kb().unwrap_or_default().saturating_sub(empty_kb);
    figures.kb_per_empty_room = rounded(kilobytes as f64 / figures.rooms as f64);

    progress.set_message("connecting");
    let mut guests = Guests::join(invites, figures.clients)?;
    (0..WARM_UP_TICKS).for_each(|_| guests.tick());
    guests.has_faltered = false;

    progress.set_message("measuring");
    let totals = |guests: &Guests| {
        [
            signals.ticks.load(Relaxed),
            guests.sessions().map(|it| it.latest().tick().0).sum(),
            guests.bytes_received(),
        ]
    };
    let before = totals(&guests);
    let (share, took) = core_share(|| {
        progress
            .wrap_iter(0..figures.ticks)
            .for_each(|_| guests.tick())
    })?;
    let after = totals(&guests);
    let [run, seen, bytes] = std::array::from_fn(|it| (after[it] - before[it]) as f64);
    let pace = took.div_duration_f64(TICK) - 1.0;
    (figures.core_share, figures.bytes_per_client_tick) = (share, rounded(bytes / seen));
    let kept_pace = run >= LEAST_PACE * pace * figures.rooms as f64
        && seen >= LEAST_PACE * pace * figures.clients as f64
        && figures.ticks as f64 >= LEAST_PACE * pace
        && !guests.has_faltered;

    signals.is_at_rest.store(true, Relaxed);
    (0..QUIET.div_duration_f64(TICK) as usize).for_each(|_| guests.tick());
    let too_slow = || {
        anyhow!(
            "not verified: this machine did not keep the rooms and the guests at their tick rate"
        )
    };
    Ok((guests, kept_pace.then_some(()).ok_or_else(too_slow)))
}

pub fn run(args: &Args) -> Result<()> {
    if args.link != Link::Perfect || args.mode != Mode::Exact {
        let message = "`rooms` runs on loopback in the exact mode, and takes no --link or --mode\n";
        clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
    }
    let clients = args.guests.unwrap_or(ROOMS * GUESTS_PER_ROOM);
    let mut figures = Figures {
        workload: Name::Rooms,
        rooms: clients.div_ceil(GUESTS_PER_ROOM),
        clients,
        ticks: args.ticks.unwrap_or(MEASURED_TICKS),
        core_share: 0.0,
        kb_per_empty_room: 0.0,
        idle_core_share: 0.0,
        bytes_per_client_tick: 0.0,
        verified: false,
    };
    let signals = Arc::new(Signals::default());
    let mut server = bind(args.seed, signals.clone())?;
    let empty_kb = resident_kb().unwrap_or_default();
    let rooms = (1..=figures.rooms).map(|it| server.open(&format!("match-{it}")));
    let rooms = rooms.collect::<Result<Vec<_>, _>>()?;
    let invites = Vec::from_iter(rooms.iter().map(|it| server.invite(it)));

    let verdict = thread::scope(|scope| {
        let server = scope.spawn(|| serve(server, &rooms, &signals));
        let measured = measure(&mut figures, &invites, &signals, empty_kb);
        signals.is_over.store(true, Relaxed);
        let (mut guests, kept_pace) = measured?;
        let held = Vec::from_iter(guests.sessions().map(ships));
        guests.until(Status::Closed)?;
        let hosted = server.join().map_err(|_| anyhow!("the server panicked"))?;
        let is_exact = (held.chunks(GUESTS_PER_ROOM).zip(&hosted)).all(|(held, hosted)| {
            hosted.len() == FLEET.ships && held.iter().all(|it| it == hosted)
        });
        let differs = || anyhow!("not verified: a guest has other ships than its room");
        Ok::<_, anyhow::Error>(is_exact.then_some(()).ok_or_else(differs).and(kept_pace))
    })?;
    figures.verified = verdict.is_ok();
    match args.json {
        true => output::print(serde_json::to_string(&figures)?)?,
        false => output::print(&figures)?,
    }
    verdict
}
