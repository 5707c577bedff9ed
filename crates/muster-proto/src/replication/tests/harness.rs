//! A host, its guests and the wires between them, in virtual time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::base::bits::BitWriter;
use crate::base::ids::{GuestId, PlayerId, Team};
use crate::base::keys::PlayerKey;
use crate::base::time::Time;
use crate::link::{Budget, Link, LinkConfig};
use crate::replication::ReplicationConfig;
use crate::replication::guest::ReplicationGuest;
use crate::replication::host::ReplicationHost;
use crate::schema::protocol::{Protocol, Registry};
use crate::session::links::Links;
use crate::session::links::SyncLink;
use crate::session::sync::{GuestChange, GuestSync, HostChange, HostSync};
use crate::world::changes::Change;
use crate::world::{HostWorld, World};

/// A small seeded generator.
pub struct Dice(pub u64);

impl Dice {
    pub fn roll(&mut self) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        self.0 >> 33
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.roll() as usize % limit
    }

    pub fn unit(&mut self) -> f64 {
        self.roll() as f64 / (1u64 << 31) as f64
    }
}

/// One direction of one guest's connection.
#[derive(Default)]
pub struct Wire {
    pub delay: Duration,
    pub jitter: Duration,
    pub loss: f64,
    pub bytes: usize,
    /// Everything sent, lost or not, while this is `Some`.
    pub capture: Option<Vec<Vec<u8>>>,
    queue: BTreeMap<(Time, usize), Vec<u8>>,
}

impl Wire {
    fn send(&mut self, datagram: &[u8], now: Time, dice: &mut Dice) {
        self.bytes += datagram.len();
        self.capture
            .iter_mut()
            .for_each(|capture| capture.push(datagram.to_vec()));
        if dice.unit() >= self.loss {
            self.queue.insert(
                (
                    now + self.delay + self.jitter.mul_f64(dice.unit()),
                    self.bytes,
                ),
                datagram.to_vec(),
            );
        }
    }

    fn receive(&mut self, now: Time) -> Option<Vec<u8>> {
        self.queue
            .first_entry()
            .filter(|entry| entry.key().0 <= now)
            .map(|entry| entry.remove())
    }
}

pub struct Guest {
    pub replication: ReplicationGuest,
    pub link: SyncLink,
    pub id: GuestId,
    pub player: PlayerId,
    pub down: Wire,
    pub up: Wire,
    pub stalled: bool,
    /// How fast its clock runs.
    pub pace: f64,
}

impl Guest {
    pub fn changes(&mut self) -> Vec<Change> {
        self.replication.changes().collect()
    }

    /// Gives both directions half of a round trip, and this loss.
    pub fn link(&mut self, round_trip_ms: u64, loss: f64) {
        for wire in [&mut self.down, &mut self.up] {
            (wire.delay, wire.loss) = (Duration::from_millis(round_trip_ms / 2), loss);
        }
    }
}

/// Hands out all that a guest has to send.
pub fn flush(
    guest: &mut ReplicationGuest,
    link: &mut SyncLink,
    now: Time,
    mut send: impl FnMut(&[u8]),
) {
    guest.write_packet(link, now).map(&mut send);
    link.transmit(&mut BitWriter::new(), now, send);
}

/// Shorthand for what a session would tell the host.
impl ReplicationHost {
    pub(super) fn add_player(&mut self, player: PlayerId, team: Option<Team>, is_local: bool) {
        self.notify(HostChange::PlayerJoined {
            player,
            team,
            is_local,
        });
    }

    pub(super) fn set_player_team(&mut self, player: PlayerId, team: Option<Team>) {
        self.notify(HostChange::TeamChanged(player, team));
    }

    pub(super) fn set_heir(&mut self, guest: GuestId, is_heir: bool) {
        self.notify(HostChange::HeirChanged { guest, is_heir });
    }
}

pub struct Game {
    pub registry: Arc<Registry>,
    pub config: ReplicationConfig,
    pub link: LinkConfig,
    pub host: ReplicationHost,
    pub links: Links,
    pub guests: Vec<Guest>,
    pub now: Time,
    /// The time that one [`frame`](Self::frame) takes.
    pub frame: Duration,
    pub dice: Dice,
}

impl Game {
    pub fn new(protocol: &Protocol, guests: usize) -> Self {
        Self::with(protocol, ReplicationConfig::default(), guests)
    }

    /// A game whose guests have joined on perfect links and have looked at their changes once.
    pub fn with(protocol: &Protocol, config: ReplicationConfig, guests: usize) -> Self {
        let registry = protocol.compile().unwrap();
        let first_sequence = config.first_tick.0;
        let link = LinkConfig {
            budget: Budget::fixed(100 << 20),
            first_sequence,
            ..LinkConfig::default()
        };
        let host = ReplicationHost::new(registry.clone(), config, Time::ZERO);
        let frame = registry.tick_length();
        let mut game = Self {
            registry,
            config,
            link,
            host,
            links: Links::default(),
            guests: Vec::new(),
            now: Time::ZERO,
            frame,
            dice: Dice(1),
        };
        (0..guests).for_each(|_| _ = game.join());
        game.run(8);
        game.guests.iter_mut().for_each(|guest| _ = guest.changes());
        game
    }

    pub fn join(&mut self) -> usize {
        let player = PlayerId::new(self.guests.len() as u32 + 1);
        self.host.add_player(player, None, false);
        let id = self.attach(player);
        self.host.notify(HostChange::GuestLoaded(id));
        let replication =
            ReplicationGuest::new(self.registry.clone(), self.config, &[player], self.now);
        self.guests.push(Guest {
            replication,
            link: SyncLink::new(Link::new(self.link, self.now)),
            id,
            player,
            down: Wire::default(),
            up: Wire::default(),
            stalled: false,
            pace: 1.0,
        });
        self.guests.len() - 1
    }

    /// Gives a player's machine a new link on the host.
    fn attach(&mut self, player: PlayerId) -> GuestId {
        let guest = self.links.open(Link::new(self.link, self.now));
        self.host.notify(HostChange::LinkOpened {
            guest,
            key: PlayerKey::default(),
            players: &[player],
            resumes: false,
        });
        guest
    }

    /// Has a guest take over as the host, with no players yet.
    pub fn take_over(&mut self, guest: usize) {
        let heir = &mut self.guests.remove(guest).replication;
        (self.host, self.links) = (
            ReplicationHost::inherit(heir, &heir.world().registry.clone(), self.now).unwrap(),
            Links::default(),
        );
    }

    /// Gives a guest a new link at both ends, on which it keeps its world.
    pub fn relink(&mut self, guest: usize) {
        let id = self.attach(self.player(guest));
        let guest = &mut self.guests[guest];
        (guest.id, guest.up, guest.down) = (id, Wire::default(), Wire::default());
        guest.link = SyncLink::new(Link::new(self.link, self.now));
        (guest.replication).notify(GuestChange::Relinked { keeps_world: true }, self.now);
        self.host.notify(HostChange::GuestLoaded(id));
    }

    /// Has the host read the datagrams that wait.
    pub fn update_host(&mut self) {
        self.host.end_tick(self.links.lend());
        self.host.advance(self.now);
        (self.links).read(|inbound| self.host.read_packets(inbound, self.now));
    }

    pub fn world(&mut self) -> &mut HostWorld {
        self.host.world_mut()
    }

    pub fn player(&self, guest: usize) -> PlayerId {
        self.guests[guest].player
    }

    /// Runs frames with no rules.
    pub fn run(&mut self, frames: usize) {
        (0..frames).for_each(|_| self.frame(|_| {}, |_| {}, |_| {}));
    }

    /// Runs frames in which only the host has rules.
    pub fn rule(&mut self, frames: usize, mut rules: impl FnMut(&mut HostWorld)) {
        (0..frames).for_each(|_| self.frame(|_| {}, |_| {}, &mut rules));
    }

    /// Runs frames in which everything sent to one guest is lost.
    pub fn lose(&mut self, guest: usize, frames: usize) {
        let usual = std::mem::replace(&mut self.guests[guest].down.loss, 1.0);
        self.run(frames);
        self.guests[guest].down.loss = usual;
    }

    /// One turn of every member's loop. Each guest `plays` before its ticks.
    pub fn frame(
        &mut self,
        mut play: impl FnMut(&mut Guest),
        mut shared: impl FnMut(&mut World),
        mut rules: impl FnMut(&mut HostWorld),
    ) {
        for guest in &mut self.guests {
            while let Some(datagram) = guest.up.receive(self.now) {
                self.links.push_datagram(guest.id, &datagram);
            }
        }
        self.update_host();
        let Self {
            host,
            links,
            guests,
            now,
            dice,
            ..
        } = self;
        while host.begin_tick(links.lend()) {
            shared(host.world_mut());
            rules(host.world_mut());
        }
        let totals = links.transmit(
            *now,
            |id, send| host.take_packets(id, send),
            |id, datagram| {
                guests
                    .iter_mut()
                    .filter(|guest| guest.id == id)
                    .for_each(|guest| guest.down.send(datagram, *now, dice));
            },
        );
        host.flushed(totals);
        for guest in guests.iter_mut().filter(|guest| !guest.stalled) {
            let local = if guest.pace == 1.0 {
                *now
            } else {
                Time::at(now.since(Time::ZERO).mul_f64(guest.pace))
            };
            while let Some(datagram) = guest.down.receive(*now) {
                _ = guest.link.receive(&datagram, local, &mut guest.replication);
            }
            guest.replication.update(&mut guest.link, local);
            play(guest);
            while guest.replication.begin_tick(&guest.link) {
                shared(guest.replication.world_mut());
            }
            flush(&mut guest.replication, &mut guest.link, local, |datagram| {
                guest.up.send(datagram, *now, dice)
            });
        }
        self.now += self.frame;
    }
}
