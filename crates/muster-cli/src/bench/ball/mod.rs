//! `muster bench ball`: how far the ball is from the host's when a guest sees its car touch it.

mod game;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use muster::{EntityId, Session, Sharing, Status, TickNumber};
use muster_sim::{Conditions, Machine, Network};
use serde::Serialize;

use super::{Args, Name};
use crate::measure::{percentile, rounded};
use crate::output;
use game::{Body, HALF_PITCH, TICK_RATE, Vector};

const GUESTS: usize = 4;
const ROUND_TRIP: Duration = Duration::from_millis(100);
const WARM_UP_TICKS: usize = 3 * TICK_RATE as usize;
const MEASURED_TICKS: usize = 120 * TICK_RATE as usize;

#[derive(Serialize)]
struct Figures {
    workload: Name,
    seed: u64,
    clients: usize,
    ticks: usize,
    touches: usize,
    touch_error_m_p50: f64,
    touch_error_m_p95: f64,
    bytes_per_client_tick: f64,
    verified: bool,
    /// Why it is not verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<String>,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (guests, ticks, touches) = (self.clients, self.ticks, self.touches);
        let (median, p95) = (self.touch_error_m_p50, self.touch_error_m_p95);
        let plural = if guests == 1 { "" } else { "s" };
        writeln!(
            f,
            "ball: {guests} guest{plural}, {ticks} ticks, {touches} touches"
        )?;
        writeln!(
            f,
            "  ball's error   {median:.3} m, 95th percentile {p95:.3} m"
        )?;
        writeln!(
            f,
            "  bytes          {:.1} a guest a tick",
            self.bytes_per_client_tick
        )?;
        write!(
            f,
            "  verified       {}",
            if self.verified { "yes" } else { "no" }
        )
    }
}

struct Match {
    network: Network,
    machine: Machine,
    host: Session,
    guests: Vec<Session>,
    /// Each guest's car, once the match has begun.
    cars: Vec<EntityId>,
    ball: EntityId,
    rng: Rng,
    /// Where the host had the ball at the end of each tick.
    truth: BTreeMap<TickNumber, Vector>,
    /// Where a guest had it at the end of a tick in which its own car touched it. Only the first run
    /// of a tick counts, since that is what the player sees.
    touches: Vec<(TickNumber, Vector)>,
    fault: Option<String>,
}

impl Match {
    fn start(bodies: Sharing, guests: usize, seed: u64) -> Result<Self> {
        let (network, protocol) = (Network::new(seed), game::protocol(bodies));
        network.set_conditions(Conditions::new().delay(ROUND_TRIP / 2));
        let machine = network.machine();
        let mut host = Session::host(&protocol, machine.settings().max_players(guests))?;
        let ball = host.as_host().context("no host")?.spawn(Body::default())?;
        let join = |_| {
            let settings = network.machine().settings().player("Driver");
            Session::join(&protocol, machine.address(), settings)
        };
        let mut started = Self {
            guests: (0..guests).map(join).collect::<Result<_, _>>()?,
            network,
            machine,
            host,
            cars: Vec::new(),
            ball,
            rng: Rng::with_seed(seed),
            truth: BTreeMap::new(),
            touches: Vec::new(),
            fault: None,
        };
        (0..WARM_UP_TICKS).try_for_each(|_| started.frame())?;
        let mut host = started.host.as_host().context("no host")?;
        for guest in &started.guests {
            let player = guest.player().context("the guests did not all connect")?;
            let car = Body {
                position: HALF_PITCH.map(|half| (2.0 * started.rng.f32() - 1.0) * half),
                ..Body::default()
            };
            started.cars.push(host.spawn_for(player, car)?);
        }
        Ok(started)
    }

    /// One frame of every member, which is as long as a tick.
    fn frame(&mut self) -> Result<()> {
        self.network.advance(Duration::from_secs(1) / TICK_RATE);
        self.host.update();
        while let Some(mut tick) = self.host.next_tick() {
            game::play(&mut tick)?;
            let ball: Body = tick.get(self.ball).context("the host lost the ball")?;
            self.truth.insert(tick.tick(), ball.position);
        }
        for (index, guest) in self.guests.iter_mut().enumerate() {
            let car = self.cars.get(index);
            guest.update();
            if let Some(stick) =
                car.and_then(|&car| game::steer(guest.view(), car, self.ball, &mut self.rng))
            {
                guest.set_input(stick);
            }
            while let Some(mut tick) = guest.next_tick() {
                let touching = game::play(&mut tick)?;
                if !tick.is_replay() && car.is_some_and(|car| touching.contains(car)) {
                    let ball = tick.get::<Body>(self.ball);
                    (self.touches).extend(ball.map(|ball| (tick.tick(), ball.position)));
                }
            }
            let latest = guest.latest();
            let held = latest.get::<Body>(self.ball).map(|ball| ball.position);
            let is_right =
                guest.status() == Status::Live && held.as_ref() == self.truth.get(&latest.tick());
            if car.is_some() && !is_right {
                let fault = format!(
                    "guest {index} did not hold the host's ball of tick {}",
                    latest.tick()
                );
                self.fault.get_or_insert(fault);
            }
        }
        Ok(())
    }
}

fn measure(bodies: Sharing, guests: usize, ticks: usize, seed: u64) -> Result<Figures> {
    let mut played = Match::start(bodies, guests, seed)?;
    let before = played.machine.traffic().bytes_sent;
    (0..ticks).try_for_each(|_| played.frame())?;
    let bytes = played.machine.traffic().bytes_sent - before;
    let error =
        |(tick, ball): &(_, _)| Some(f64::from(game::distance(*ball, *played.truth.get(tick)?)));
    let mut errors: Vec<_> = played.touches.iter().filter_map(error).collect();
    let untouched = errors.is_empty().then(|| "no car touched the ball".into());
    let fault = played.fault.or(untouched);
    Ok(Figures {
        workload: Name::Ball,
        seed,
        clients: guests,
        ticks,
        touches: errors.len(),
        touch_error_m_p50: rounded(percentile(&mut errors, 50)),
        touch_error_m_p95: rounded(percentile(&mut errors, 95)),
        bytes_per_client_tick: rounded(bytes as f64 / (guests * ticks) as f64),
        verified: fault.is_none(),
        fault,
    })
}

pub fn run(args: &Args) -> Result<()> {
    let (guests, ticks) = (
        args.guests.unwrap_or(GUESTS),
        args.ticks.unwrap_or(MEASURED_TICKS),
    );
    let figures = measure(Sharing::new().predicted(), guests, ticks, args.seed)?;
    match args.json {
        true => output::print(serde_json::to_string(&figures)?)?,
        false => output::print(&figures)?,
    }
    ensure!(
        figures.verified,
        "not verified: {}",
        figures.fault.unwrap_or_default()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_predicted_ball_is_where_the_host_has_it_and_another_is_not() {
        let [predicted, delayed] = [Sharing::new().predicted(), Sharing::new()]
            .map(|bodies| measure(bodies, GUESTS, 1800, 1).unwrap());
        assert!(predicted.verified && predicted.touches > 20, "{predicted}");
        assert!(predicted.touch_error_m_p50 < 0.05, "{predicted}");
        assert!(predicted.touch_error_m_p95 < 0.8, "{predicted}");
        assert!(delayed.touch_error_m_p50 > 0.5, "{delayed}");
    }
}
