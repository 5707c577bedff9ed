//! Checks a rollback session: under every fault, all members confirm the same input and the same
//! world at every tick. As in the other scenario, storms and calms take turns.

mod calm;
mod faults;
mod game;
mod ledger;
mod player;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use muster::transport::Address;
use muster::{Protocol, Rollback, Save, Session, Settings, Status};
use muster_sim::{Conditions, Network};

use super::check::{Checked, require};
use super::faults::Fault;
use super::recipe::{one_in, pick};
use ledger::Ledger;
use player::{Health, Player, Profile, ROGUE, failed};

/// The network moves in these steps, and each machine has a frame rate of its own.
const STEP: Duration = Duration::from_micros(8333);
const LONGEST_FRAME: Duration = Duration::from_millis(34);
/// With two players on each, they fill the seats.
const MAX_MACHINES: u8 = 8;
const ROUNDS: usize = 2;

type Log<'a> = &'a mut dyn FnMut(fmt::Arguments<'_>);

struct Match<'a> {
    rng: Rng,
    network: Network,
    protocol: Protocol,
    tick_rate: u32,
    /// The share of its rate that the game must keep up in a calm.
    least_pace: f64,
    players: Vec<Player>,
    /// Hosts that have left, and are handing over.
    leaving: Vec<Player>,
    crashed: Vec<Profile>,
    profiles: u8,
    /// Whether this storm has taken a host already.
    has_lost_host: bool,
    ledger: Ledger,
    faults: &'a mut BTreeMap<&'static str, u64>,
    log: Log<'a>,
}

impl Match<'_> {
    fn new_profile(&mut self, is_rogue: bool) -> Profile {
        self.profiles += 1;
        let machine = self.network.machine();
        machine.set_clock_rate(pick(&mut self.rng, &[1.0, 0.998, 1.002]));
        Profile {
            name: if is_rogue {
                ROGUE.into()
            } else {
                format!("P{}", self.profiles)
            },
            secret: [self.profiles; 32],
            machine,
            watches: self.profiles > 1 && one_in(&mut self.rng, 6),
            shares_its_machine: !is_rogue && one_in(&mut self.rng, 6),
        }
    }

    fn start(
        &mut self,
        profile: Profile,
        make: impl FnOnce(&Protocol, Settings) -> Result<Session, muster::Error>,
    ) -> Checked {
        profile.machine.wake();
        let settings = profile
            .machine
            .settings()
            .player(&profile.name)
            .secret(profile.secret);
        let mut settings = settings
            .spectator(profile.watches)
            .max_players(16)
            .max_spectators(16)
            .migration(true);
        if profile.shares_its_machine && !profile.watches {
            settings = settings.player(format!("{}b", profile.name));
        }
        // The rogue's name may arrive damaged, but not this short.
        let settings = settings.heir_rule(|it| it.name().starts_with('P') && it.name().len() <= 3);
        let session = make(&self.protocol, settings).map_err(failed)?;
        let frame = STEP * pick(&mut self.rng, &[1, 2, 2, 2, 4]);
        self.players.push(Player::new(profile, session, frame));
        Ok(())
    }

    fn start_host(&mut self, profile: Profile, save: Option<Save>) -> Checked {
        self.start(profile, |protocol, it| {
            Session::host(protocol, save.into_iter().fold(it, Settings::world))
        })
    }

    fn join(&mut self, profile: Profile, host: &Address) -> Checked {
        self.start(profile, |protocol, it| Session::join(protocol, host, it))
    }

    /// The one member that hosts.
    fn host(&self) -> Option<usize> {
        let mut hosts = (0..self.players.len()).filter(|&it| self.players[it].session.is_host());
        hosts.next().filter(|_| hosts.next().is_none())
    }

    /// Those who were dialling a host as it went, or were cut off from it, try again.
    fn rejoin_the_closed(&mut self) -> Checked {
        let Some(host) = self
            .host()
            .map(|it| self.players[it].profile.machine.address())
        else {
            return Ok(());
        };
        let closed = Vec::from_iter(
            self.players
                .extract_if(.., |it| it.session.status() == Status::Closed),
        );
        closed
            .into_iter()
            .try_for_each(|it| self.join(it.profile, &host))
    }

    fn step(&mut self) -> Checked {
        self.network.advance(STEP);
        let now = self.network.elapsed();
        for player in self
            .players
            .iter_mut()
            .chain(&mut self.leaving)
            .filter(|it| it.due <= now)
        {
            let name = player.profile.name.clone();
            (player.frame(now, &mut self.ledger, &mut self.rng, self.log))
                .map_err(|it| it.by(&name))?;
        }
        self.leaving
            .retain(|it| it.session.status() != Status::Closed);
        self.check_no_desync()
    }

    /// Only a rogue, and a guest whose rules are made faulty, may be out of sync.
    fn check_no_desync(&mut self) -> Checked {
        if self
            .players
            .iter()
            .any(|it| matches!(it.health, Health::Faulty(..)))
        {
            return Ok(());
        }
        let desyncs = Vec::from_iter(self.players.iter_mut().flat_map(|it| it.desyncs.drain(..)));
        for desync in desyncs {
            let is_its = |it: &Player| {
                it.health == Health::Sound && it.session.player() == Some(desync.player)
            };
            require!(Lockstep, !self.players.iter().any(is_its), "{desync}");
        }
        Ok(())
    }

    fn play(&mut self, time: Duration) -> Checked {
        (0..time.div_duration_f64(STEP) as u32).try_for_each(|_| self.step())
    }

    fn storm(&mut self, kinds: &[Fault]) -> Checked {
        self.has_lost_host = false;
        let steps = self.rng.u32(100..800);
        for _ in 0..steps {
            if one_in(&mut self.rng, 60)
                && let Some(&fault) = self.rng.choice(kinds)
            {
                self.inject(fault)?;
            }
            self.step_with_forgeries()?;
        }
        (self.log)(format_args!(
            "{:.3?} the storm ends",
            self.network.elapsed()
        ));
        self.network.heal();
        self.players.retain(|it| it.health != Health::Forged);
        let machines = self
            .players
            .iter()
            .chain(&self.leaving)
            .map(|it| &it.profile);
        for Profile { machine, .. } in machines.chain(&self.crashed) {
            machine.set_conditions(Conditions::new());
        }
        Ok(())
    }

    fn run(&mut self) -> Checked {
        let host = self.new_profile(false);
        let address = host.machine.address();
        self.start_host(host, None)?;
        for _ in 0..pick(&mut self.rng, &[1, 1, 2, 2, 3, 4]) {
            let guest = self.new_profile(false);
            self.join(guest, &address)?;
        }
        self.until(Self::are_united)?;
        self.play(Duration::from_millis(500))?;
        let kinds = Vec::from_iter(Fault::ALL.into_iter().filter(|_| self.rng.bool()));
        for _ in 0..ROUNDS {
            self.storm(&kinds)?;
            self.settle()?;
            self.check_presses()?;
        }
        if one_in(&mut self.rng, 3) {
            self.check_desync()?;
        }
        for player in &mut self.players {
            (player.check_recording(&self.protocol, &mut self.ledger, &mut self.rng))
                .map_err(|it| it.by(format!("the recording of {}", player.profile.name)))?;
        }
        require!(
            Lockstep,
            self.ledger.comparisons > 0,
            "no two members confirmed one tick"
        );
        Ok(())
    }
}

/// Plays the session of this seed on `network`, and adds its faults to `faults`.
pub fn check(
    seed: u64,
    network: Network,
    faults: &mut BTreeMap<&'static str, u64>,
    log: Log<'_>,
) -> Checked {
    let mut rng = Rng::with_seed(seed).fork();
    let (tick_rate, depth) = (
        pick(&mut rng, &[20, 30, 60]),
        pick(&mut rng, &[0, 3, 8, 8, 20]),
    );
    let mut rollback = Rollback::new().max_depth(depth);
    rollback = rollback.max_stall(Duration::from_millis(pick(&mut rng, &[0, 250, 250, 2000])));
    let has_fixed_delay = one_in(&mut rng, 4);
    if has_fixed_delay {
        rollback = rollback.input_delay(rng.u32(..6));
    }
    if one_in(&mut rng, 8) {
        rollback = rollback.check_determinism();
    }
    let delay = Duration::from_millis(rng.u64(..80));
    let loss = pick(&mut rng, &[0.0, 0.0, 0.03]);
    log(format_args!(
        "{rollback:?} at {tick_rate} Hz, with a delay of {delay:?} and a loss of {loss}"
    ));
    network.set_conditions(Conditions::new().delay(delay).jitter(delay / 8).loss(loss));
    Match {
        rng,
        network,
        protocol: game::protocol(tick_rate, rollback),
        tick_rate,
        // A fixed delay that is too short for the link slows the game, as its author has chosen.
        least_pace: if has_fixed_delay { 0.05 } else { 0.75 },
        players: Vec::new(),
        leaving: Vec::new(),
        crashed: Vec::new(),
        profiles: 0,
        has_lost_host: false,
        ledger: Ledger::default(),
        faults,
        log,
    }
    .run()
}
