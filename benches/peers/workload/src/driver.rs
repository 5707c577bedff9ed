//! Runs one workload against a [`Peer`] and prints the figures as a line of JSON.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use muster_motion::{
    DEFAULT_SEED, MEASURED_TICKS, Simulation, State, Trace, WARM_UP_TICKS, Workload,
};

use crate::truth::{Change, Truth};

const USAGE: &str = "expected dogfight, idle, churn, scale, join or trace --trace FILE";
const MAX_QUIET_TICKS: usize = 3000;
const STALENESS_INTERVAL: usize = 10;
/// Warm-up, measurement and settling are each cut short when they take this long.
const WARM_UP_LIMIT: Duration = Duration::from_secs(30);
const MEASURE_LIMIT: Duration = Duration::from_secs(60);
const SETTLE_LIMIT: Duration = Duration::from_secs(30);

/// A server and its clients in one process, joined by a lossless in-memory link.
pub trait Peer {
    const NAME: &str;
    const VERSION: &str;

    /// Creates a server with no clients.
    fn new() -> Self;
    /// Adds a client and starts its handshake.
    fn add_client(&mut self);
    /// Whether every client has finished its handshake.
    fn connected(&mut self) -> bool;
    /// Timed: receives acks, applies `changes` and sends.
    fn server_tick(&mut self, changes: &[Change]);
    /// Untimed: carries packets both ways and returns the size of each one sent down.
    fn deliver(&mut self) -> Vec<usize>;
    /// Timed: receives, applies and acknowledges.
    fn client_tick(&mut self, client: usize);
    /// Every entity that a client holds, in any order; `None` if it lacks a component.
    fn client_states(&mut self, client: usize) -> Vec<Option<State>>;
}

#[derive(Default)]
struct Samples {
    server_us: Vec<f64>,
    client_us: Vec<f64>,
    stale: Vec<f64>,
    bytes: usize,
    packets: usize,
    changes: usize,
    entities: usize,
}

struct Bench<P> {
    peer: P,
    clients: usize,
    truth: Truth,
    samples: Samples,
}

impl<P: Peer> Bench<P> {
    fn tick(&mut self) {
        let samples = &mut self.samples;
        samples
            .server_us
            .push(time(|| self.peer.server_tick(&self.truth.changes)));
        let packets = self.peer.deliver();
        samples.bytes += packets.iter().sum::<usize>();
        samples.packets += packets.len();
        samples.changes += self.truth.changes.len();
        samples.entities += self.truth.len();
        self.truth.changes.clear();
        for client in 0..self.clients {
            samples
                .client_us
                .push(time(|| self.peer.client_tick(client)));
        }
        let late = self.peer.deliver();
        samples.bytes += late.iter().sum::<usize>();
        samples.packets += late.len();
    }

    /// Runs ticks with no changes until `done`; returns how many it took.
    fn quiet_until(&mut self, done: impl Fn(&mut Self) -> bool) -> Option<usize> {
        let start = Instant::now();
        for ticks in 0..MAX_QUIET_TICKS {
            if done(self) {
                return Some(ticks);
            }
            if start.elapsed() > SETTLE_LIMIT {
                break;
            }
            self.tick();
        }
        None
    }

    /// Whether every client holds exactly the server's entities and values.
    fn in_sync(&mut self) -> bool {
        let expected = self.truth.sorted_states();
        (0..self.clients).all(|client| self.sorted_states(client) == expected)
    }

    fn sorted_states(&mut self, client: usize) -> Vec<Option<State>> {
        let mut states = self.peer.client_states(client);
        states.sort_unstable();
        states
    }

    /// Records the share of the server's entities that are missing or out of date on a client.
    fn sample_staleness(&mut self) {
        let held = self.sorted_states(self.samples.stale.len() % self.clients);
        let mut stale = self.truth.sorted_states();
        stale.retain(|state| held.binary_search(state).is_err());
        let share = stale.len() as f64 / self.truth.len().max(1) as f64;
        self.samples.stale.push(share);
    }

    fn join(&mut self) -> (Samples, bool, String) {
        Simulation::new(Workload::JOIN.population, DEFAULT_SEED, &mut self.truth);
        (0..WARM_UP_TICKS).for_each(|_| self.tick());
        self.samples = Samples::default();
        self.peer.add_client();
        self.clients = 1;
        let handshake = self.quiet_until(|bench| bench.peer.connected());
        let transfer = self.quiet_until(Self::in_sync);
        let ticks = handshake.zip(transfer).map(|(a, b)| a + b);
        let samples = std::mem::take(&mut self.samples);
        let extra = format!(
            concat!(
                r#""join_bytes":{},"join_ticks":{},"handshake_ticks":{},"#,
                r#""join_server_us":{:.0},"join_client_us":{:.0}"#
            ),
            samples.bytes,
            or_null(ticks),
            or_null(handshake),
            samples.server_us.iter().sum::<f64>(),
            samples.client_us.iter().sum::<f64>(),
        );
        let changes = self.truth.len();
        (Samples { changes, ..samples }, ticks.is_some(), extra)
    }

    fn stream(
        &mut self,
        clients: usize,
        warm_up: usize,
        ticks: usize,
        mut step: impl FnMut(&mut Truth),
    ) -> Result<(Samples, bool, String), Box<dyn Error>> {
        let initial = std::mem::take(&mut self.truth);
        (0..clients).for_each(|_| self.peer.add_client());
        self.clients = clients;
        self.quiet_until(|bench| bench.peer.connected())
            .ok_or("clients did not connect")?;
        self.truth = initial;
        self.tick();
        self.quiet_until(Self::in_sync)
            .ok_or("the initial entities did not arrive")?;

        for (ticks, limit) in [(warm_up, WARM_UP_LIMIT), (ticks, MEASURE_LIMIT)] {
            self.samples = Samples::default();
            let start = Instant::now();
            for tick in (0..ticks).take_while(|_| start.elapsed() < limit) {
                step(&mut self.truth);
                self.tick();
                if tick % STALENESS_INTERVAL == 0 {
                    self.sample_staleness();
                }
            }
        }
        let samples = std::mem::take(&mut self.samples);
        let settle = self.quiet_until(Self::in_sync);
        let extra = format!(
            r#""stale_fraction":{:.4},"settle_ticks":{}"#,
            samples.stale.iter().sum::<f64>() / samples.stale.len() as f64,
            or_null(settle),
        );
        Ok((samples, settle.is_some(), extra))
    }

    fn simulate(&mut self, workload: Workload) -> Result<(Samples, bool, String), Box<dyn Error>> {
        let mut simulation = Simulation::new(workload.population, DEFAULT_SEED, &mut self.truth);
        self.stream(workload.guests, WARM_UP_TICKS, MEASURED_TICKS, |truth| {
            simulation.step(truth)
        })
    }
}

pub(crate) fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e6
}

pub(crate) fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}

fn or_null(value: Option<usize>) -> String {
    value.map_or("null".into(), |value| value.to_string())
}

/// Peak resident memory of the server and all clients together (Linux only).
fn peak_rss_mb() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split("VmHWM:").nth(1)?.split_whitespace().next()?;
    Some(kilobytes.parse::<usize>().ok()? / 1024)
}

fn run<P: Peer>(args: &[&str]) -> Result<bool, Box<dyn Error>> {
    let mut bench = Bench {
        peer: P::new(),
        clients: 0,
        truth: Truth::default(),
        samples: Samples::default(),
    };
    let (mut samples, verified, extra) = match args {
        ["dogfight"] => bench.simulate(Workload::DOGFIGHT)?,
        ["idle"] => bench.simulate(Workload::IDLE)?,
        ["churn"] => bench.simulate(Workload::CHURN)?,
        ["scale"] => bench.simulate(Workload::SCALE)?,
        ["join"] => bench.join(),
        ["trace", "--trace", path] => {
            let mut trace = Trace::load(path)?;
            bench.stream(Workload::TRACE_GUESTS, 0, trace.ticks(), |truth| {
                trace.step(truth)
            })?
        }
        _ => return Err(USAGE.into()),
    };
    let (ticks, clients) = (samples.server_us.len(), bench.clients);
    println!(
        concat!(
            r#"{{"peer":"{}","version":"{}","workload":"{}","clients":{},"entities":{},"#,
            r#""ticks":{},"server_us_per_tick":{:.1},"server_us_p99":{:.1},"#,
            r#""client_us_per_tick":{:.1},"bytes_per_client_tick":{:.1},"#,
            r#""packets_per_client_tick":{:.2},"bytes_per_changed_entity":{:.2},"#,
            r#""peak_rss_mb":{},{},"verified":{}}}"#,
        ),
        P::NAME,
        P::VERSION,
        args[0],
        clients,
        (samples.entities + ticks / 2) / ticks,
        ticks,
        percentile(&mut samples.server_us, 50),
        percentile(&mut samples.server_us, 99),
        percentile(&mut samples.client_us, 50),
        samples.bytes as f64 / (clients * ticks) as f64,
        samples.packets as f64 / (clients * ticks) as f64,
        samples.bytes as f64 / (clients * samples.changes.max(1)) as f64,
        or_null(peak_rss_mb()),
        extra,
        verified,
    );
    Ok(verified)
}

/// Runs the workload named on the command line. Fails if the clients end out of sync.
pub fn main<P: Peer>() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match run::<P>(&args.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Copies the server's store to its clients; client 31 can be given a stale entity.
    struct Mirror<const FAULTY: bool> {
        store: Vec<Option<State>>,
        first: Option<State>,
    }

    impl<const FAULTY: bool> Peer for Mirror<FAULTY> {
        const NAME: &str = "mirror";
        const VERSION: &str = "0";

        fn new() -> Self {
            Self {
                store: vec![None; 4096],
                first: None,
            }
        }

        fn add_client(&mut self) {}

        fn connected(&mut self) -> bool {
            true
        }

        fn server_tick(&mut self, changes: &[Change]) {
            for change in changes {
                match *change {
                    Change::Spawn { slot, state } => self.store[slot] = Some(state),
                    Change::Update { slot, new, .. } => self.store[slot] = Some(new),
                    Change::Despawn { slot } => self.store[slot] = None,
                }
            }
            self.first = self.first.or(self.store[0]);
        }

        fn deliver(&mut self) -> Vec<usize> {
            Vec::new()
        }

        fn client_tick(&mut self, _: usize) {}

        fn client_states(&mut self, client: usize) -> Vec<Option<State>> {
            let mut states = self.store.clone();
            if FAULTY && client == 31 {
                states[0] = self.first;
            }
            states.retain(Option::is_some);
            states
        }
    }

    #[test]
    fn one_stale_entity_on_one_client_fails_verification() {
        assert!(run::<Mirror<false>>(&["churn"]).unwrap());
        assert!(!run::<Mirror<true>>(&["churn"]).unwrap());
    }
}
