//! Machines on one simulated network, each running the game's loop.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use muster::{
    Application, Change, EntityId, Error, Event, Host, Player, PlayerId, Protocol, Refusal,
    Replicate, Session, Settings, Status, Target,
};
use muster_sim::{Conditions, Machine, Network};

use crate::game::{self, Ship};

/// One machine of a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer(usize);

struct Computer {
    machine: Machine,
    session: Option<Session>,
    events: Vec<Event>,
    paused: bool,
    /// The most ticks that it has hosted in one frame.
    longest_burst: usize,
}

pub struct Table {
    pub network: Network,
    /// What the next session is made with.
    pub protocol: Protocol,
    pub frame: Duration,
    /// Whether the next session can find games and be found.
    pub listings: bool,
    /// What every host runs in each tick.
    pub rules: fn(Host<'_>),
    /// What else runs in each frame, such as a server.
    pub each_frame: Box<dyn FnMut()>,
    computers: Vec<Computer>,
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// A key that nobody has.
pub fn numbered_key(number: u16) -> muster::PlayerKey {
    let mut bytes = [1; 32];
    bytes[..2].copy_from_slice(&number.to_le_bytes());
    muster::PlayerKey::from_bytes(bytes)
}

pub fn named(name: &str) -> Settings {
    Settings::new().player(name)
}

/// A round trip of 100 ms and this share of datagrams lost.
pub fn lossy(loss: f64) -> Conditions {
    Conditions::new().delay(seconds(0.05)).loss(loss)
}

impl Table {
    /// A network with a round trip of 20 ms and no loss.
    pub fn new() -> Self {
        Self::with(1, Conditions::new().delay(seconds(0.01)))
    }

    pub fn with(seed: u64, conditions: Conditions) -> Self {
        let network = Network::new(seed);
        network.set_conditions(conditions);
        Self {
            network,
            protocol: game::protocol(),
            frame: seconds(1.0 / 60.0),
            listings: false,
            rules: game::rules,
            each_frame: Box::new(|| {}),
            computers: Vec::new(),
        }
    }

    pub fn machine(&self, peer: Peer) -> &Machine {
        &self.computers[peer.0].machine
    }

    pub fn add_machine(&mut self) -> Peer {
        self.computers.push(Computer {
            machine: self.network.machine(),
            session: None,
            events: Vec::new(),
            paused: false,
            longest_burst: 0,
        });
        Peer(self.computers.len() - 1)
    }

    /// Starts a process on `peer`, killing any that runs there.
    pub fn launch(
        &mut self,
        peer: Peer,
        settings: Settings,
        make: impl FnOnce(&Protocol, Settings) -> Result<Session, Error>,
    ) -> Peer {
        let computer = &mut self.computers[peer.0];
        let mut settings = settings.transport(computer.machine.transport());
        if self.listings {
            settings = settings.discovery(computer.machine.discovery());
        }
        computer.session = Some(make(&self.protocol, settings).unwrap());
        computer.events.clear();
        computer.paused = false;
        peer
    }

    pub fn host(&mut self, settings: Settings) -> Peer {
        let peer = self.add_machine();
        self.launch(peer, settings, Session::host)
    }

    pub fn quick(&mut self, settings: Settings) -> Peer {
        let peer = self.add_machine();
        self.launch(peer, settings, Session::quick)
    }

    /// Starts to join, and does not wait.
    pub fn dial(&mut self, target: impl Into<Target>, settings: Settings) -> Peer {
        let peer = self.add_machine();
        self.launch(peer, settings, |protocol, settings| {
            Session::join(protocol, target, settings)
        })
    }

    pub fn knock(&mut self, host: Peer, settings: Settings) -> Peer {
        self.dial(self.machine(host).address(), settings)
    }

    /// Joins, and waits for the world.
    #[track_caller]
    pub fn join(&mut self, host: Peer, settings: Settings) -> Peer {
        let guest = self.knock(host, settings);
        self.until_live(guest);
        guest
    }

    /// Joins again from a new process on the same machine.
    pub fn restart(&mut self, peer: Peer, host: Peer, settings: Settings) {
        let address = self.machine(host).address();
        self.launch(peer, settings, |protocol, settings| {
            Session::join(protocol, address, settings)
        });
    }

    /// Tries to join, and returns why that failed.
    #[track_caller]
    pub fn turned_away(&mut self, host: Peer, settings: Settings) -> Error {
        let guest = self.knock(host, settings);
        let error = self.until_closed(guest).unwrap();
        assert_eq!(self.events(guest), [Event::Closed(error.clone())]);
        error
    }

    pub fn pause(&mut self, peer: Peer) {
        self.computers[peer.0].paused = true;
    }

    pub fn resume(&mut self, peer: Peer) {
        self.computers[peer.0].paused = false;
    }

    pub fn crash(&mut self, peer: Peer) {
        self.machine(peer).crash();
        self.drop_session(peer);
    }

    pub fn drop_session(&mut self, peer: Peer) {
        self.computers[peer.0].session = None;
    }

    pub fn partition(&self, peers: &[Peer]) {
        self.network
            .partition(peers.iter().map(|&peer| self.machine(peer)));
    }

    pub fn step(&mut self) {
        self.network.advance(self.frame);
        (self.each_frame)();
        for computer in self
            .computers
            .iter_mut()
            .filter(|computer| !computer.paused)
        {
            let Some(session) = &mut computer.session else {
                continue;
            };
            session.update();
            computer
                .events
                .extend(std::iter::from_fn(|| session.next_event()));
            let mut hosted = 0;
            while let Some(mut tick) = session.next_tick() {
                if let Some(host) = tick.as_host() {
                    (self.rules)(host);
                    hosted += 1;
                }
            }
            computer.longest_burst = computer.longest_burst.max(hosted);
        }
    }

    pub fn run(&mut self, time: f64) {
        let end = self.network.elapsed() + seconds(time);
        while self.network.elapsed() < end {
            self.step();
        }
    }

    /// Runs until `done`, for at most `limit` seconds, and returns how long that took.
    #[track_caller]
    pub fn until(&mut self, limit: f64, mut done: impl FnMut(&mut Self) -> bool) -> f64 {
        let start = self.network.elapsed();
        loop {
            let took = (self.network.elapsed() - start).as_secs_f64();
            if done(self) {
                return took;
            }
            let sessions = || {
                self.computers.iter().map(|computer| {
                    computer
                        .session
                        .as_ref()
                        .map(|session| (session, session.error()))
                })
            };
            assert!(
                took < limit,
                "not within {limit} s: {:?}",
                sessions().collect::<Vec<_>>()
            );
            self.step();
        }
    }

    #[track_caller]
    pub fn until_live(&mut self, peer: Peer) {
        self.until(10.0, |table| table[peer].status() == Status::Live);
    }

    #[track_caller]
    pub fn until_closed(&mut self, peer: Peer) -> Option<Error> {
        self.until(12.0, |table| table[peer].status() == Status::Closed);
        self[peer].error().cloned()
    }

    /// Runs until exactly one of `peers` hosts and all are in its game, and returns it.
    #[track_caller]
    pub fn until_united(&mut self, limit: f64, peers: &[Peer]) -> Peer {
        self.until(limit, |table| {
            let hosts: Vec<_> = peers
                .iter()
                .filter(|&&peer| table[peer].is_host())
                .collect();
            let &[&host] = &hosts[..] else { return false };
            let reign = |peer: Peer| {
                (
                    table[peer].roster().session(),
                    table[peer].roster().epoch(),
                    table[peer].roster().host(),
                )
            };
            peers.iter().all(|&peer| {
                let seat = table[peer]
                    .player()
                    .and_then(|player| table[host].roster().get(player));
                table[peer].status() == Status::Live
                    && reign(peer) == reign(host)
                    && seat.is_some_and(|seat| !seat.is_away())
            })
        });
        *peers.iter().find(|&&peer| self[peer].is_host()).unwrap()
    }

    /// The events since the last call.
    pub fn events(&mut self, peer: Peer) -> Vec<Event> {
        std::mem::take(&mut self.computers[peer.0].events)
    }

    /// The applications since the last look at events.
    pub fn applications(&mut self, host: Peer) -> Vec<Application> {
        let applied = |event| match event {
            Event::Applied(application) => Some(*application),
            _ => None,
        };
        self.events(host).into_iter().filter_map(applied).collect()
    }

    /// Waits for a peer to be turned away, and says why it was.
    #[track_caller]
    pub fn until_refused(&mut self, limit: f64, peer: Peer) -> Refusal {
        self.until(limit, |table| table[peer].status() == Status::Closed);
        match self[peer].error() {
            Some(Error::Refused(refusal)) => refusal.clone(),
            other => panic!("closed with {other:?}"),
        }
    }

    /// Who came and went since the last look at events, as in "away Ada".
    pub fn comings_and_goings(&mut self, peer: Peer) -> Vec<String> {
        let tell = |event| match event {
            Event::Joined { name, .. } => Some(format!("joined {name}")),
            Event::Away { name, .. } => Some(format!("away {name}")),
            Event::Back { name, .. } => Some(format!("back {name}")),
            Event::Left { name, reason, .. } => Some(format!("left {name}: {reason:?}")),
            Event::HostChanged { name, .. } => Some(format!("host {name}")),
            _ => None,
        };
        self.events(peer).into_iter().filter_map(tell).collect()
    }

    /// Applies a peer's changes to the entities that it knew of. None may come or go twice.
    #[track_caller]
    pub fn follow_changes(&mut self, peer: Peer, known: &mut BTreeSet<EntityId>) {
        for change in self[peer].changes() {
            match change {
                Change::Spawned(id) => assert!(known.insert(id)),
                Change::Despawned(id) | Change::LeftView(id) => assert!(known.remove(&id)),
                _ => {}
            }
        }
    }

    pub fn forget_events(&mut self) {
        self.computers
            .iter_mut()
            .for_each(|computer| computer.events.clear());
    }

    pub fn longest_burst(&self, peer: Peer) -> usize {
        self.computers[peer.0].longest_burst
    }

    #[track_caller]
    pub fn as_host(&mut self, peer: Peer) -> Host<'_> {
        self[peer].as_host().unwrap()
    }

    #[track_caller]
    pub fn player(&self, peer: Peer) -> PlayerId {
        self[peer].player().unwrap()
    }

    /// `of`'s first player, in the roster of `seen_by`.
    #[track_caller]
    pub fn seat(&self, seen_by: Peer, of: Peer) -> &Player {
        self[seen_by].roster().get(self.player(of)).unwrap()
    }

    pub fn names(&self, peer: Peer) -> Vec<&str> {
        self[peer].roster().players().map(Player::name).collect()
    }

    /// Every ship that `peer` holds, in order.
    pub fn ships(&self, peer: Peer) -> Vec<(EntityId, Option<PlayerId>, i32)> {
        let world = self[peer].latest();
        let mut ships: Vec<_> = world
            .iter::<Ship>()
            .map(|(id, ship)| (id, world.owner(id), ship.x))
            .collect();
        ships.sort();
        ships
    }

    /// The messages of one type that have arrived.
    pub fn read<M: Replicate>(&mut self, peer: Peer) -> Vec<M> {
        std::iter::from_fn(|| self[peer].next_message().map(|received| received.message)).collect()
    }

    /// Ada hosting, and a guest for each further name, all with their ships.
    #[track_caller]
    pub fn gather<const N: usize>(&mut self, settings: impl Fn(Settings) -> Settings) -> [Peer; N] {
        const NAMES: [&str; 6] = ["Ada", "Bob", "Cy", "Di", "Eve", "Flo"];
        let host = self.host(settings(named(NAMES[0])));
        let peers = std::array::from_fn(|index| match index {
            0 => host,
            _ => self.join(host, settings(named(NAMES[index]))),
        });
        self.run(1.0);
        self.until(10.0, |table| {
            peers.iter().all(|&peer| table.ships(peer).len() == N)
        });
        self.forget_events();
        peers
    }
}

impl Index<Peer> for Table {
    type Output = Session;

    fn index(&self, peer: Peer) -> &Session {
        self.computers[peer.0].session.as_ref().unwrap()
    }
}

impl IndexMut<Peer> for Table {
    fn index_mut(&mut self, peer: Peer) -> &mut Session {
        self.computers[peer.0].session.as_mut().unwrap()
    }
}
