//! What a seed decides before play starts: the protocol, the settings and the kinds of fault.

use std::time::Duration;

use fastrand::Rng;
use muster::{Audience, Budget, Interest, Prediction, Protocol, Settings, Sharing, TickNumber};

use super::check::Fact;
use super::faults::Fault;
use super::game::{
    Aim, Badge, Cargo, Echo, Flash, Fuse, Gauge, Glide, Note, Pad, Papers, Pawn, Place, Plot,
    Score, Tag,
};

/// The library's own `seat_hold`.
const DEFAULT_HOLD: Duration = Duration::from_secs(15 * 60);

/// What a guest's clock loses to each replayed tick, for the sake of its replay budget.
pub const REPLAY_COST: Duration = Duration::from_micros(2);

pub fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

pub fn one_in(rng: &mut Rng, n: u32) -> bool {
    rng.u32(..n) == 0
}

/// How entities are placed for interest.
#[derive(Clone, Copy, Debug)]
pub struct Horizon {
    /// By `Glide`, or else by `Place`.
    pub is_smooth: bool,
    /// The distances of entering and leaving.
    pub radii: Option<(f32, f32)>,
}

/// How a game keeps strangers out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    Password,
    /// An admission rule that checks credentials.
    Ticket,
}

/// Whoever hosts has a frame of this length at this interval, on a healed network too.
#[derive(Clone, Copy, Debug)]
pub struct Hitch {
    pub length: Duration,
    pub interval: Duration,
}

/// What guests predict besides their own entities, and how.
#[derive(Clone, Copy, Debug)]
pub struct PredictedSets {
    /// By component: of pawns, and of everything that has a place.
    pawns: Prediction,
    places: Prediction,
    shares_input: bool,
    replay_distance: Option<f32>,
    has_replay_budget: bool,
}

impl PredictedSets {
    fn draw(rng: &mut Rng, horizon: Option<Horizon>) -> Self {
        Self {
            pawns: draw_prediction(rng, horizon),
            places: match one_in(rng, 3) {
                true => draw_prediction(rng, horizon),
                false => Prediction::Owner,
            },
            shares_input: rng.bool(),
            replay_distance: horizon.and(one_in(rng, 2).then(|| pick(rng, &[0.0, 60.0]))),
            has_replay_budget: one_in(rng, 4),
        }
    }
}

/// Any rule that a protocol with this `horizon` allows.
pub fn draw_prediction(rng: &mut Rng, horizon: Option<Horizon>) -> Prediction {
    let near = Prediction::Within(pick(rng, &[40.0, 150.0]));
    let near = horizon.map_or(Prediction::Everyone, |_| near);
    pick(rng, &[Prediction::Owner, Prediction::Everyone, near, near])
}

/// The sharing of a component that is for everyone, and is predicted so.
pub fn predicted(prediction: Prediction) -> Sharing {
    match prediction {
        Prediction::Everyone => Sharing::new().predicted(),
        Prediction::Within(distance) => Sharing::new().predicted_within(distance),
        _ => Sharing::new(),
    }
}

#[derive(Debug)]
pub struct Recipe {
    pub tick_rate: u32,
    pub send_rate: u32,
    /// For `Gauge`, `Cargo`, `Aim` and `Badge`.
    audiences: [Audience; 4],
    max_rates: [Option<f32>; 4],
    pub horizon: Option<Horizon>,
    /// Whether the host hides entities.
    pub has_secrets: bool,
    pub has_large_entities: bool,
    /// Whether most entities are larger than a packet.
    pub is_bulky: bool,
    /// Whether entities have values with a rate and a tolerance.
    pub has_smooth_values: bool,
    /// How many keys the entities compete for.
    pub keys: u64,
    /// How many entities the host aims for.
    pub population: usize,
    max_entities: Option<usize>,
    /// The world's operations in a second.
    pub pace: f64,
    pub guests: usize,
    /// The one-way delay of the healed network.
    pub calm_delay: Duration,
    /// What each machine's downlink carries in a second, on a healed network too.
    pub capacity: Option<u64>,
    pub longest_outage: Duration,
    pub hitch: Option<Hitch>,
    pub manual_loading: bool,
    pub lock: Option<Lock>,
    max_queued: Option<usize>,
    pub teams: u8,
    budget: Option<u64>,
    uplink: Option<u64>,
    threads: usize,
    prediction: bool,
    /// With none, guests predict only what they own.
    pub predicted_sets: Option<PredictedSets>,
    first_numbers: (u64, u64),
    pub migration: bool,
    pub heirs: usize,
    pub seat_hold: Duration,
    /// Whether everyone starts at once with `quick`.
    pub starts_quick: bool,
    /// A run draws from some kinds only, so that each kind is sometimes frequent and alone.
    pub faults: Vec<Fault>,
}

impl Recipe {
    pub fn draw(rng: &mut Rng) -> Self {
        use Audience::{Chosen, Everyone, Host, Owner, Team};
        let tick_rate = pick(rng, &[10, 20, 30, 30, 30, 60]);
        let has_secrets = rng.bool();
        let audiences: &[_] = match has_secrets {
            true => &[Everyone, Everyone, Owner, Owner, Team, Team, Chosen, Host],
            false => &[Everyone],
        };
        let enter = rng.f32() * 150.0 + 80.0;
        let radii = (enter, enter * pick(rng, &[1.0, 1.05, 1.2, 1.5]));
        let has_smooth_values = !one_in(rng, 3);
        let horizon = Horizon {
            is_smooth: has_smooth_values && rng.bool(),
            radii: (!one_in(rng, 4)).then_some(radii),
        };
        let population = pick(rng, &[4, 8, 8, 16, 16, 30, 90]);
        let near_wrap = |rng: &mut Rng| match pick(rng, &[0, 8, 15, 16, 24, 31, 32]) {
            0 => 0,
            bits => (1_u64 << bits) - rng.u64(..200),
        };
        let (ms, seconds) = (Duration::from_millis, Duration::from_secs);
        let hitch = Hitch {
            length: ms(pick(rng, &[300, 600, 1100])),
            interval: seconds(pick(rng, &[3, 4])),
        };
        let mut recipe = Self {
            tick_rate,
            send_rate: tick_rate / pick(rng, &[1, 1, 1, 2, 5]),
            audiences: [(); 4].map(|()| pick(rng, audiences)),
            max_rates: [(); 4].map(|()| one_in(rng, 6).then(|| pick(rng, &[1.0, 4.0]))),
            horizon: rng.bool().then_some(horizon),
            has_secrets,
            has_large_entities: one_in(rng, 3),
            is_bulky: false,
            has_smooth_values,
            keys: pick(rng, &[2, 20]),
            population,
            max_entities: one_in(rng, 3).then_some(population),
            pace: pick(rng, &[3.0, 15.0, 40.0, 120.0]),
            guests: pick(rng, &[1, 1, 2, 2, 3, 3, 4, 6]),
            calm_delay: Duration::from_millis(pick(rng, &[0, 5, 40])),
            capacity: one_in(rng, 10).then(|| pick(rng, &[30_000, 125_000])),
            longest_outage: seconds(14),
            hitch: one_in(rng, 16).then_some(hitch),
            manual_loading: one_in(rng, 3),
            // Passwords are slow to check on purpose.
            lock: one_in(rng, 5).then(|| match one_in(rng, 4) {
                true => Lock::Password,
                false => Lock::Ticket,
            }),
            max_queued: one_in(rng, 8).then_some(64 << 10),
            teams: pick(rng, &[0, 2, 3]),
            budget: one_in(rng, 3).then(|| pick(rng, &[4_000, 12_000, 1 << 30])),
            uplink: one_in(rng, 6).then_some(40_000),
            threads: if one_in(rng, 25) { 2 } else { 1 },
            prediction: !one_in(rng, 4),
            predicted_sets: None,
            first_numbers: (near_wrap(rng), near_wrap(rng)),
            migration: !one_in(rng, 3),
            heirs: rng.usize(1..=3),
            seat_hold: if one_in(rng, 8) {
                seconds(6)
            } else {
                DEFAULT_HOLD
            },
            starts_quick: one_in(rng, 8),
            faults: (Fault::ALL.into_iter().filter(|it| one_in(rng, it.rarity()))).collect(),
        };
        recipe.predicted_sets = rng.bool().then(|| PredictedSets::draw(rng, recipe.horizon));
        recipe.draw_extreme(rng);
        recipe
    }

    /// Gives a small share of runs one of the conditions that are slow to simulate.
    fn draw_extreme(&mut self, rng: &mut Rng) {
        match rng.u32(..400) {
            // A large world on a slow link.
            0..12 => {
                (self.is_bulky, self.has_large_entities) = (true, true);
                (self.population, self.max_entities) = (pick(rng, &[30, 60, 150]), None);
                self.capacity = Some(pick(rng, &[30_000, 125_000]));
                (self.budget, self.uplink) = (None, None);
                (self.pace, self.guests) = (self.pace.min(15.0), self.guests.min(3));
            }
            // An uplink that a packet a tick to each guest would fill.
            12..28 => {
                self.uplink = Some(self.guests as u64 * pick(rng, &[1_000, 2_000, 3_000]));
                self.has_large_entities = false;
                self.population = self.population.min(16);
            }
            // Outages that outlast the seats, or nearly.
            share @ 28..73 => {
                let (hold, outage) = match share {
                    28 => (DEFAULT_HOLD.as_secs(), 1200),
                    _ => (pick(rng, &[6, 30, DEFAULT_HOLD.as_secs()]), 75),
                };
                self.seat_hold = Duration::from_secs(hold);
                self.longest_outage = Duration::from_secs(outage);
                self.faults.retain(|_| rng.bool());
                self.faults.extend([Fault::Sleep, Fault::Partition]);
                self.migration |= rng.bool();
                self.heirs = self.heirs.max(rng.usize(1..=3));
            }
            _ => {}
        }
    }

    /// Whether a seat runs out while a run waits for everyone to agree.
    pub fn holds_seats_briefly(&self) -> bool {
        self.seat_hold < DEFAULT_HOLD
    }

    /// Whether an outage can cost a member its seat.
    pub fn may_lose_seats(&self) -> bool {
        self.holds_seats_briefly() || self.longest_outage > self.seat_hold
    }

    /// The bytes a second that a host is sure of towards each of so many guests, on a healed network.
    pub fn bandwidth(&self, guests: usize) -> u64 {
        let share = self.uplink.map(|uplink| uplink / guests.max(1) as u64);
        let limits = [self.budget, self.capacity, share].into_iter().flatten();
        limits.min().unwrap_or(u64::MAX)
    }

    pub fn tick(&self) -> Duration {
        Duration::from_secs(1) / self.tick_rate
    }

    /// A long run needs players who come and go, and a game that outlives them.
    pub fn make_fit_for_soak(&mut self) {
        self.seat_hold = DEFAULT_HOLD;
        self.longest_outage = self.longest_outage.min(Duration::from_secs(75));
        self.max_entities = None;
        self.faults = Fault::ALL.into();
    }

    pub fn audience(&self, fact: Fact) -> Audience {
        match fact {
            Fact::Gauge => self.audiences[0],
            Fact::Cargo => self.audiences[1],
            Fact::Aim => self.audiences[2],
            Fact::Badge => self.audiences[3],
            Fact::Papers | Fact::Plot => Audience::Host,
            _ => Audience::Everyone,
        }
    }

    /// For how many ticks after it was replaced a value may still be sent.
    pub fn lag(&self, fact: Fact) -> u64 {
        let limited = [Fact::Gauge, Fact::Cargo, Fact::Aim, Fact::Badge];
        let index = limited.iter().position(|&it| it == fact);
        let rate = index.and_then(|index| self.max_rates[index]);
        rate.map_or(0, |rate| (self.tick_rate as f32 / rate).ceil() as u64)
    }

    pub fn protocol(&self) -> Protocol {
        let sharing = |index: usize| {
            let sharing = Sharing::new().audience(self.audiences[index]);
            self.max_rates[index].map_or(sharing, |rate| sharing.max_rate(rate))
        };
        let sets = self.predicted_sets;
        let mut protocol = Protocol::new("muster-sim")
            .tick_rate(self.tick_rate)
            .send_rate(self.send_rate)
            .component::<Tag>()
            .component_with::<Place>(sets.map_or_else(Sharing::new, |it| predicted(it.places)))
            .component::<Glide>()
            .component_with::<Pawn>(sets.map_or_else(Sharing::new, |it| predicted(it.pawns)))
            .component::<Fuse>()
            .component_with::<Gauge>(sharing(0))
            .component_with::<Cargo>(sharing(1))
            .component_with::<Aim>(sharing(2))
            .component_with::<Badge>(sharing(3))
            .component_with::<Papers>(Sharing::new().audience(Audience::Host))
            .value::<Score>()
            .value_with::<Plot>(Sharing::new().audience(Audience::Host))
            .input::<Pad>()
            .message::<Note>()
            .effect::<Flash>()
            .request::<Echo>();
        if sets.is_some_and(|it| it.shares_input) {
            protocol = (protocol.share_input()).decay_input("push", Duration::from_millis(200));
        }
        if let Some(distance) = sets.and_then(|it| it.replay_distance) {
            protocol = protocol.replay_within(distance);
        }
        let Some(horizon) = self.horizon else {
            return protocol;
        };
        let interest = match horizon.is_smooth {
            true => Interest::by::<Glide>(|glide| glide.position),
            false => Interest::by::<Place>(|place| place.position),
        };
        protocol.interest(match horizon.radii {
            Some((enter, leave)) => interest.radius(enter, leave),
            None => interest,
        })
    }

    pub fn settings(&self) -> Settings {
        let (tick, sequence) = self.first_numbers;
        let mut settings = Settings::new()
            .max_players(256)
            .teams(self.teams)
            .threads(self.threads)
            .prediction(self.prediction)
            .migration(self.migration)
            .manual_loading(self.manual_loading)
            .heirs(self.heirs);
        settings = muster::__private::first_numbers(settings, TickNumber(tick), sequence);
        if self.predicted_sets.is_some_and(|it| it.has_replay_budget) {
            settings = settings.replay_budget(2 * REPLAY_COST);
        }
        if let Some(entities) = self.max_entities {
            settings = settings.max_entities(entities);
        }
        if let Some(bytes_per_second) = self.budget {
            settings = settings.budget(Budget::fixed(bytes_per_second));
        }
        if let Some(bytes_per_second) = self.uplink {
            settings = settings.uplink(bytes_per_second);
        }
        if let Some(bytes) = self.max_queued {
            settings = settings.max_queued(bytes);
        }
        if self.holds_seats_briefly() {
            settings = settings.seat_hold(self.seat_hold);
        }
        settings
    }
}
