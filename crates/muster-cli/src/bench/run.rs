//! Plays one workload, timing it and checking it.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use muster::{Budget, Settings};
use muster_motion::{Population, Simulation, Trace, WARM_UP_TICKS};
use muster_sim::{Conditions, Machine, Network, Traffic};

use super::figures::{Errors, Figures, Join};
use super::{Link, Mode, Name};
use crate::arena::game::{Body, ExactBody, SmoothBody};
use crate::arena::{Arena, Gaps, Ledger, Part, Slot, distance};
use crate::measure::{peak_rss_mb, percentile, rounded};
use crate::output;

/// Bytes a second that no workload comes near.
pub const AMPLE_BUDGET: u64 = 1 << 30;
const WAN_ROUND_TRIP_MICROS: std::ops::RangeInclusive<u64> = 20_000..=200_000;
const WAN_LOSS: f64 = 0.02;
pub const JOIN_TICKS: usize = 3000;

/// A guest's machine, on a link of this kind.
pub fn connect_by(link: Link, network: &Network, rng: &mut fastrand::Rng) -> Machine {
    let machine = network.machine();
    if link == Link::Wan {
        let delay = Duration::from_micros(rng.u64(WAN_ROUND_TRIP_MICROS)) / 2;
        machine.set_conditions(Conditions::new().delay(delay).loss(WAN_LOSS));
    }
    machine
}

pub enum Script {
    Generated(Population),
    /// The world is there, at rest, before the guests.
    Join(Population),
    Recorded(Trace),
}

pub struct Plan {
    pub name: Name,
    pub mode: Mode,
    pub link: Link,
    pub part: Part,
    pub threads: usize,
    pub seed: u64,
    pub guests: usize,
    pub script: Script,
    pub ticks: usize,
}

impl Plan {
    pub fn run(&self) -> Result<Figures> {
        match self.mode {
            Mode::Exact => Run::<ExactBody>::new(self)?.play(),
            Mode::Smooth => Run::<SmoothBody>::new(self)?.play(),
        }
    }
}

/// Totals over the measured ticks.
#[derive(Default)]
struct Samples {
    host_micros: Vec<f64>,
    guest_micros: Vec<f64>,
    frame_micros: Vec<f64>,
    bytes: u64,
    datagrams: u64,
    /// Each change once for each guest that may see it.
    changes: usize,
    entities: usize,
    inputs: usize,
}

struct Run<'a, B> {
    plan: &'a Plan,
    arena: Arena<B>,
    samples: Samples,
    worst: Gaps,
    /// The first check that failed.
    fault: Option<String>,
    progress: ProgressBar,
}

impl<'a, B: Body> Run<'a, B> {
    fn new(plan: &'a Plan) -> Result<Self> {
        let settings = Settings::new().budget(Budget::fixed(AMPLE_BUDGET));
        Ok(Self {
            plan,
            arena: Arena::new(plan.part, settings.threads(plan.threads), plan.seed)?,
            samples: Samples::default(),
            worst: Gaps::default(),
            fault: None,
            progress: output::progress(plan.ticks as u64, "connecting"),
        })
    }

    fn play(mut self) -> Result<Figures> {
        match &self.plan.script {
            Script::Join(population) => return self.join(*population),
            Script::Generated(population) => {
                self.connect()?;
                let mut motion = self.populate(*population)?;
                self.progress.set_message("warming up");
                for _ in 0..WARM_UP_TICKS {
                    motion.step(&mut self.arena.ledger);
                    self.arena.tick(|_, _| {})?;
                }
                self.stream(|ledger| motion.step(ledger))?;
            }
            Script::Recorded(trace) => {
                self.connect()?;
                let mut trace = trace.clone();
                self.stream(|ledger| trace.step(ledger))?;
            }
        }
        Ok(self.figures(None))
    }

    fn add_guests(&mut self) -> Result<()> {
        let mut rng = fastrand::Rng::with_seed(self.plan.seed);
        for _ in 0..self.plan.guests {
            let machine = connect_by(self.plan.link, &self.arena.network, &mut rng);
            self.arena.add_guest(machine)?;
        }
        Ok(())
    }

    fn connect(&mut self) -> Result<()> {
        self.add_guests()?;
        self.arena.settle(|arena| {
            ensure!(arena.are_all_live(), "the guests did not all connect");
            Ok(())
        })
    }

    /// Spawns the first bodies, and waits until the guests hold them.
    fn populate(&mut self, population: Population) -> Result<Simulation> {
        self.progress.set_message("sending the world");
        let motion = Simulation::new(population, self.plan.seed, &mut self.arena.ledger);
        self.arena.tick(|_, _| {})?;
        self.arena.assign_ships()?;
        let mut done = 0;
        let arrived = self.arena.settle(|arena| {
            while done < arena.guests.len() {
                arena.check(done, &mut Gaps::default())?;
                done += 1;
            }
            Ok(())
        });
        arrived.context("the world did not arrive")?;
        Ok(motion)
    }

    fn join(mut self, population: Population) -> Result<Figures> {
        self.populate(population)?;
        for _ in 0..WARM_UP_TICKS {
            self.arena.tick(|_, _| {})?;
        }
        self.add_guests()?;
        for _ in 0..JOIN_TICKS {
            self.measure_tick()?;
            if self.arena.check_all(&mut Gaps::default()).is_ok() {
                break;
            }
        }
        self.samples.changes = self.arena.ledger.len() * self.plan.guests;
        self.verify_at_rest()?;
        let join = Join {
            join_bytes: self.samples.bytes / self.plan.guests as u64,
            join_ticks: self.samples.host_micros.len(),
        };
        Ok(self.figures(Some(join)))
    }

    /// The measured ticks, and then the quiet ones.
    fn stream(&mut self, mut step: impl FnMut(&mut Ledger)) -> Result<()> {
        self.progress.set_message("measuring");
        self.progress.reset();
        for tick in 0..self.plan.ticks {
            step(&mut self.arena.ledger);
            self.measure_tick()?;
            if self.plan.link == Link::Perfect {
                let checked = self.arena.check(tick % self.plan.guests, &mut self.worst);
                self.note(checked.with_context(|| format!("at measured tick {tick}")));
            }
            self.progress.inc(1);
        }
        let (read, sent) = (self.samples.inputs, self.plan.guests * self.plan.ticks);
        if self.plan.part != Part::Watcher && read * 10 < sent * 9 {
            let fault = format!("the host had only {read} of {sent} inputs in time");
            self.fault.get_or_insert(fault);
        }
        if self.plan.name == Name::Dogfight {
            self.measure_frames(step)?;
        }
        self.verify_at_rest()
    }

    /// As many ticks again, in which guests also draw. They come apart from the others, since here
    /// drawing takes its toll of the host's caches.
    fn measure_frames(&mut self, mut step: impl FnMut(&mut Ledger)) -> Result<()> {
        self.arena.guests_draw = true;
        for _ in 0..self.plan.ticks {
            step(&mut self.arena.ledger);
            let frames = &mut self.samples.frame_micros;
            (self.arena)
                .tick(|guest, took| frames.extend(guest.map(|_| took.as_secs_f64() * 1e6)))?;
        }
        Ok(())
    }

    fn measure_tick(&mut self) -> Result<()> {
        let (arena, samples) = (&mut self.arena, &mut self.samples);
        samples.changes += visible_changes(&arena.ledger, arena.part, arena.guests.len());
        samples.entities += arena.ledger.len();
        let before: Traffic = arena.host.machine.traffic();
        arena.inputs_read = 0;
        arena.tick(|guest, took| {
            let micros = took.as_secs_f64() * 1e6;
            match guest {
                None => samples.host_micros.push(micros),
                Some(_) => samples.guest_micros.push(micros),
            }
        })?;
        let after = arena.host.machine.traffic();
        samples.bytes += after.bytes_sent - before.bytes_sent;
        samples.datagrams += after.datagrams_sent - before.datagrams_sent;
        samples.inputs += arena.inputs_read;
        Ok(())
    }

    fn verify_at_rest(&mut self) -> Result<()> {
        self.progress.set_message("verifying");
        let quiet_ticks = match self.plan.link {
            Link::Perfect => 5,
            // Time for a last update to be lost several times over on the longest round trip.
            Link::Wan => 90,
        };
        for _ in 0..quiet_ticks {
            self.arena.tick(|_, _| {})?;
        }
        let checked = self.arena.check_all(&mut self.worst);
        self.note(checked.context("at rest"));
        Ok(())
    }

    fn note(&mut self, checked: Result<()>) {
        if let Err(fault) = checked {
            self.fault.get_or_insert(format!("{fault:#}"));
        }
    }

    fn figures(mut self, join: Option<Join>) -> Figures {
        let (plan, samples) = (self.plan, &mut self.samples);
        let ticks = samples.host_micros.len();
        let per_guest_tick = |total: f64| rounded(total / (plan.guests * ticks) as f64);
        Figures {
            workload: plan.name,
            mode: plan.mode,
            link: plan.link,
            threads: plan.threads,
            seed: plan.seed,
            clients: plan.guests,
            entities: (samples.entities + ticks / 2) / ticks,
            ticks,
            server_us_per_tick: rounded(percentile(&mut samples.host_micros, 50)),
            server_us_p99: rounded(percentile(&mut samples.host_micros, 99)),
            client_us_per_tick: rounded(percentile(&mut samples.guest_micros, 50)),
            client_frame_us: (!samples.frame_micros.is_empty())
                .then(|| rounded(percentile(&mut samples.frame_micros, 50))),
            bytes_per_client_tick: per_guest_tick(samples.bytes as f64),
            packets_per_client_tick: per_guest_tick(samples.datagrams as f64),
            changes_per_client_tick: per_guest_tick(samples.changes as f64),
            bytes_per_changed_entity: rounded(samples.bytes as f64 / samples.changes.max(1) as f64),
            peak_rss_mb: peak_rss_mb(),
            join,
            errors: B::IS_SMOOTH.then(|| Errors {
                max_position_error_m: rounded(self.worst.position.into()),
                max_rotation_error_deg: rounded(self.worst.rotation.to_degrees().into()),
            }),
            verified: self.fault.is_none(),
            fault: self.fault,
        }
    }
}

/// The ledger's pending changes, each counted for every guest that must hold the entity.
fn visible_changes(ledger: &Ledger, part: Part, guests: usize) -> usize {
    let Part::LocalPilot { hold, .. } = part else {
        return ledger.changes.len() * guests;
    };
    let cell = |position: [f32; 3]| position.map(|axis| (axis / hold).floor() as i32);
    let mut grid = HashMap::<_, Vec<_>>::new();
    for &position in &ledger.changes {
        grid.entry(cell(position)).or_default().push(position);
    }
    let ships = (0..guests).filter_map(|guest| ledger.pose(Slot(guest)));
    let seen = ships.map(|ship| {
        let [x, y, z] = cell(ship.position);
        let cells = (0..27).map(|n| [x + n % 3 - 1, y + n / 3 % 3 - 1, z + n / 9 - 1]);
        let near = cells.filter_map(|cell| grid.get(&cell)).flatten();
        near.filter(|&&at| distance(at, ship.position) <= hold)
            .count()
    });
    seen.sum()
}

#[cfg(test)]
mod tests {
    use muster_motion::{BodyId, Pose, Stage};

    use super::*;

    const GUESTS: usize = 4;

    /// Streams a ship whose health falls once, at tick 5, and returns why that is not verified.
    fn fault(link: Link, at_tick_5: impl Fn(&muster_sim::Machine)) -> Option<String> {
        let population = Population {
            ships: 0,
            at_rest: 20,
            bullets_per_tick: 0,
        };
        let plan = Plan {
            name: Name::Idle,
            mode: Mode::Exact,
            link,
            part: Part::Watcher,
            threads: 1,
            seed: 1,
            guests: GUESTS,
            script: Script::Generated(population),
            ticks: 8,
        };
        let mut run = Run::<ExactBody>::new(&plan).unwrap();
        run.connect().unwrap();
        run.populate(population).unwrap();
        let victim = run.arena.guests[5 % GUESTS].machine.clone();
        let mut ticks = 0..;
        let step = |ledger: &mut Ledger| {
            if ticks.next() == Some(5) {
                let pose = *ledger.pose(Slot(0)).unwrap();
                ledger.set(BodyId(1), Pose { health: 99, ..pose });
                at_tick_5(&victim);
            }
        };
        run.stream(step).unwrap();
        let figures = run.figures(None);
        assert_eq!(figures.verified, figures.fault.is_none());
        figures.fault
    }

    #[test]
    fn one_stale_value_on_one_guest_fails_verification() {
        assert_eq!(fault(Link::Wan, |_| {}), None);
        let fault = fault(Link::Wan, |guest| guest.drop_next_received(usize::MAX)).unwrap();
        assert!(fault.starts_with("at rest: guest 1 has a stale health"));
    }

    #[test]
    fn falling_a_tick_behind_on_the_perfect_link_fails_verification() {
        assert_eq!(fault(Link::Perfect, |_| {}), None);
        let fault = fault(Link::Perfect, |guest| guest.drop_next_received(1)).unwrap();
        assert!(fault.starts_with("at measured tick 5: guest 1 has a stale health"));
    }
}
