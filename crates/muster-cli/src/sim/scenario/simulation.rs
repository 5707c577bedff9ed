//! The simulated network and its members, stepped one frame at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use muster::{PlayerId, Protocol, Session, Status};
use muster_sim::{Machine, Network};

use super::admission::{Admission, Pass, Policy};
use super::check::{
    Checked, History, Identity, Messages, Promise, RaisedEffects, ValueLog, Violation, sample,
};
use super::faults::network_faults;
use super::forgery::Stranger;
use super::game::Process;
use super::member::{LocalName, Member, Profile};
use super::recipe::{Recipe, one_in};
use super::restart::SavedGame;

const MAX_MEMBERS: usize = 8;
/// The greatest length of a frame while nothing is going on. A host still runs every tick in it.
const IDLE_FRAME: Duration = Duration::from_millis(200);

pub type Logger = Box<dyn FnMut(&str)>;

/// The state that all members' frames share.
pub struct Context {
    pub recipe: Recipe,
    pub protocol: Protocol,
    pub rng: Rng,
    pub value_log: ValueLog,
    pub history: History,
    pub messages: Messages,
    pub effects: RaisedEffects,
    pub admission: Admission,
    /// Players of a loaded save who may not have come yet. They stay in the roster until they do.
    pub saved_players: BTreeSet<PlayerId>,
    /// The first secret that a view has shown. It harms nothing else, so the run goes on.
    pub leak: Option<Violation>,
    pub now: Duration,
    /// Whether players and the host's rules are doing things.
    pub is_active: bool,
    pub has_stormed: bool,
    /// Whether anyone's datagrams are being forged.
    pub has_forgeries: bool,
    /// Whether a host has called `leave` since everyone last agreed.
    pub has_host_left: bool,
    /// How often a process has begun to host.
    pub takeovers: usize,
    logger: Option<Logger>,
}

impl Context {
    pub fn log(&mut self, line: fmt::Arguments<'_>) {
        if let Some(logger) = &mut self.logger {
            logger(&format!("{:9.3} {line}", self.now.as_secs_f64()));
        }
    }
}

/// How a process gets into the game.
pub enum StartMode {
    Host,
    Load(Box<SavedGame>),
    Join,
    Quick,
}

/// A process that crashed, and may start again.
pub struct Crashed {
    pub profile: Profile,
    pub at: Duration,
}

pub struct Simulation {
    pub network: Network,
    pub context: Context,
    pub soak: Option<Duration>,
    pub members: Vec<Member>,
    pub crashed: Vec<Crashed>,
    /// The latest save.
    pub saved: Option<SavedGame>,
    pub strangers: Vec<Stranger>,
    pub spare_machines: Vec<Machine>,
    /// How many keys have been made.
    pub identities: u32,
    processes: u32,
    counts: BTreeMap<&'static str, u64>,
}

impl Simulation {
    pub fn new(seed: u64, soak: Option<Duration>, logger: Option<Logger>) -> Self {
        let mut rng = Rng::with_seed(seed).fork();
        let mut recipe = Recipe::draw(&mut rng);
        if soak.is_some() {
            recipe.make_fit_for_soak();
        }
        let mut admission = Admission::default();
        admission.policy = recipe.lock.map_or(Policy::Open, |_| Policy::Asks(Pass(0)));
        Self {
            network: Network::new(rng.u64(..)),
            context: Context {
                protocol: recipe.protocol(),
                recipe,
                rng,
                value_log: ValueLog::default(),
                history: History::default(),
                messages: Messages::default(),
                effects: RaisedEffects::default(),
                admission,
                saved_players: BTreeSet::new(),
                leak: None,
                now: Duration::ZERO,
                is_active: false,
                has_stormed: false,
                has_forgeries: false,
                has_host_left: false,
                takeovers: 0,
                logger,
            },
            soak,
            members: Vec::new(),
            crashed: Vec::new(),
            saved: None,
            strangers: Vec::new(),
            spare_machines: Vec::new(),
            identities: 0,
            processes: 0,
            counts: BTreeMap::new(),
        }
    }

    pub fn count(&mut self, kind: &'static str) {
        *self.counts.entry(kind).or_default() += 1;
    }

    pub fn fault_counts(&self) -> BTreeMap<&'static str, u64> {
        let mut counts = self.counts.clone();
        counts.extend(network_faults(&self.network));
        counts
    }

    pub fn has_room(&self) -> bool {
        self.members.len() < MAX_MEMBERS
    }

    /// The indices of those who host.
    pub fn hosts(&self) -> Vec<usize> {
        let is_host =
            |&it: &usize| self.members[it].session.is_host() && self.members[it].hosting.is_some();
        (0..self.members.len()).filter(is_host).collect()
    }

    /// A new key, often on a machine that others may still be dialling for its last process.
    pub fn new_profile(&mut self) -> Profile {
        let rng = &mut self.context.rng;
        let machine = self.spare_machines.pop().unwrap_or_else(|| {
            let machine = self.network.machine();
            machine.skip_clock(Duration::from_millis(rng.u64(..1 << 32)));
            machine.set_clock_rate(1.0 + (rng.f64() - 0.5) / 500.0);
            machine
        });
        self.identities += 1;
        Profile {
            machine,
            identity: Identity(self.identities - 1),
            secret: std::array::from_fn(|_| rng.u8(..)),
            names: (0..if one_in(rng, 6) { 2 } else { 1 })
                .map(LocalName)
                .collect(),
            pass: None,
            promised_seats: BTreeMap::new(),
            was_banned: false,
        }
    }

    /// Starts a process, unless it is to join and nobody hosts.
    pub fn start(&mut self, mut profile: Profile, mode: StartMode, is_forged: bool) -> Checked {
        let host = self.context.rng.choice(self.hosts());
        let host = host.map(|it| self.members[it].profile.machine.address());
        let (context, identity) = (&mut self.context, profile.identity);
        if matches!(mode, StartMode::Join) && host.is_none() {
            let at = context.now;
            profile.promised_seats.clear();
            self.crashed.push(Crashed { profile, at });
            return Ok(());
        }
        // Some who come later have not been told the password.
        let is_guessing =
            matches!(mode, StartMode::Join) && context.has_stormed && one_in(&mut context.rng, 4);
        if !is_guessing || context.admission.pass().is_none() {
            profile.pass = context.admission.pass();
        }
        if matches!(mode, StartMode::Join) {
            (context.admission).judge(identity, profile.pass, context.recipe.may_lose_seats());
        }
        let settings = context.recipe.settings().secret(profile.secret);
        let names = profile
            .names
            .iter()
            .map(|name| format!("{identity}-{}", name.0));
        let mut settings = names.fold(settings, |settings, name| settings.player(name));
        if let Some((pass, lock)) = profile.pass.zip(context.recipe.lock) {
            settings = pass.apply(lock, settings);
        }
        if is_forged {
            settings = settings.migration(false);
        }
        profile.machine.wake();
        let settings = settings.transport(profile.machine.transport());
        let settings = settings.discovery(profile.machine.discovery());
        let (protocol, mut saved) = (&context.protocol, None);
        let (verb, session) = match (mode, host) {
            (StartMode::Join, Some(host)) => ("joins", Session::join(protocol, host, settings)),
            (StartMode::Quick, _) => ("looks for a game", Session::quick(protocol, settings)),
            (StartMode::Load(game), _) => {
                let settings = settings.world(saved.insert(*game).save.clone());
                ("hosts a save", Session::host(protocol, settings))
            }
            _ => ("hosts", Session::host(protocol, settings)),
        };
        let unstarted = |error| Promise::Seats.broken(format!("{identity} did not start: {error}"));
        let (names, pass) = (&profile.names, profile.pass);
        context.log(format_args!("{identity} {verb} as {names:?} with {pass:?}"));
        let process = Process(self.processes);
        self.processes += 1;
        let mut member = Member::new(session.map_err(unstarted)?, profile, process);
        (member.is_forged, member.save) = (is_forged, saved);
        if is_forged {
            context.has_forgeries = true;
            context.messages.add_forged(process);
        }
        let begun = member.follow_role(context);
        self.members.push(member);
        begun.map_err(|violation| violation.by(identity))
    }

    /// Removes a member.
    fn remove(&mut self, index: usize) -> Member {
        let member = self.members.remove(index);
        if let Some(hosting) = &member.hosting {
            self.context.history.end(hosting.term, self.context.now);
        }
        member
    }

    /// Kills a process, and returns its profile. If it `may_return`, it is among the crashed too.
    pub fn crash(&mut self, index: usize, may_return: bool) -> Profile {
        let member = self.remove(index);
        member.profile.machine.crash();
        self.context.messages.excuse(member.messenger.process);
        if let Some(hosting) = &member.hosting {
            self.context.history.cancel_hand_over(hosting.term);
        }
        let (mut profile, at) = (member.profile.clone(), self.context.now);
        if member.is_dismissed {
            profile.promised_seats.clear();
        }
        if may_return && !member.is_forged {
            let profile = profile.clone();
            self.crashed.push(Crashed { profile, at });
        }
        profile
    }

    /// Lets about a tick pass, and gives everyone who is not paused a turn.
    pub fn frame(&mut self) -> Checked {
        let step = (self.context.recipe.tick()).mul_f64(0.4 + self.context.rng.f64());
        self.step(step)
    }

    /// A long frame, for stretches in which everyone only waits.
    pub fn idle_frame(&mut self) -> Checked {
        let step = IDLE_FRAME.mul_f64(1.0 - self.context.rng.f64() / 4.0);
        self.step(step)
    }

    fn step(&mut self, step: Duration) -> Checked {
        let context = &mut self.context;
        self.network.advance(step);
        context.now = self.network.elapsed();
        for member in &mut self.members {
            if member.paused_until <= context.now {
                member.profile.machine.wake();
                let turn = member.frame(context);
                turn.map_err(|violation| violation.by(member.identity))?;
            }
        }
        self.sample(step);
        let is_closed = |member: &Member| member.session.status() == Status::Closed;
        while let Some(index) = self.members.iter().position(is_closed) {
            let (mut profile, at) = (self.remove(index).profile.clone(), self.context.now);
            if profile.was_banned || self.context.admission.may_refuse(profile.identity) {
                // It will try again.
                profile.promised_seats.clear();
                self.crashed.push(Crashed { profile, at });
            } else {
                self.spare_machines.push(profile.machine);
            }
        }
        Ok(())
    }

    /// Lets the checkers see the state of the network, `step` after they last did.
    pub fn sample(&mut self, step: Duration) {
        let Context {
            history, recipe, ..
        } = &mut self.context;
        if recipe.migration {
            sample(&mut self.members, history, &self.network, recipe, step);
        }
    }

    pub fn run_for(&mut self, time: Duration) -> Checked {
        let end = self.context.now + time;
        while self.context.now < end {
            self.frame()?;
        }
        Ok(())
    }
}
