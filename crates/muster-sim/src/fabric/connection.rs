//! Connections: how they open, close, move and time out.
//!
//! They behave as QUIC's do. Opening takes a round trip and is retried, a goodbye is sent once and
//! may be lost, and an end times out unless both processes keep running and can reach each other.

use std::time::Duration;

use muster::transport::{
    Address, ChannelBinding, CloseReason, ConnectionId, Fingerprint, TransportEvent,
};

use super::{Fabric, Inbox, Kind, Outcome, Process, Route};
use crate::{MachineId, Verdict};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// How often hellos are repeated and time-outs checked.
const TIMER_INTERVAL: Duration = Duration::from_millis(200);
/// An id is a serial number, then this many bits of table index, then one bit for the side.
const INDEX_BITS: u32 = 20;
const DIALLER: usize = 0;
const ACCEPTOR: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The dialler has had no answer, or the acceptor no hello.
    Opening,
    Open,
    /// Timed out, which the process has yet to read.
    Expiring,
    Closed,
}

#[derive(Clone, Copy)]
struct End {
    /// `None` if no machine has the address that was dialled.
    machine: Option<MachineId>,
    state: State,
    last_contact: Duration,
    last_arrival: Duration,
}

struct Connection {
    /// The dialler's name for it. The acceptor's is one more.
    id: ConnectionId,
    ends: [End; 2],
    /// An end changed its address, and the other's packets no longer find it.
    severed: bool,
    binding: ChannelBinding,
    expected: Option<Fingerprint>,
    proved: Fingerprint,
}

impl Connection {
    fn id_at(&self, side: usize) -> ConnectionId {
        ConnectionId(self.id.0 + side as u64)
    }

    #[inline]
    fn route_from(&self, side: usize) -> Option<Route> {
        let route = Route {
            from: self.ends[side].machine?,
            to: self.ends[1 - side].machine?,
            connection: self.id_at(1 - side),
        };
        (!self.severed).then_some(route)
    }

    fn side_of(&self, machine: MachineId) -> Option<usize> {
        (self.ends.iter()).position(|end| end.machine == Some(machine))
    }
}

pub(crate) struct Connections {
    table: Vec<Option<Connection>>,
    free: Vec<usize>,
    serial: u64,
    timers_due: Duration,
    pub timeout: Duration,
}

impl Connections {
    pub(super) fn new() -> Self {
        Self {
            table: Vec::new(),
            free: Vec::new(),
            serial: 0,
            timers_due: Duration::ZERO,
            timeout: DEFAULT_TIMEOUT,
        }
    }

    /// The connection, and which side of it `id` names.
    #[inline]
    fn get(&mut self, id: ConnectionId) -> Option<(&mut Connection, usize)> {
        let index = (id.0 >> 1) as usize % (1 << INDEX_BITS);
        let connection = self.table.get_mut(index)?.as_mut()?;
        (connection.id.0 == id.0 & !1).then_some((connection, id.0 as usize & 1))
    }

    #[inline]
    pub(super) fn open_route(&mut self, id: ConnectionId) -> Option<Route> {
        let (connection, side) = self.get(id)?;
        let is_open = connection.ends[side].state == State::Open;
        connection.route_from(side).filter(|_| is_open)
    }

    /// Delays an arrival at the end `id` until those sent before it are in.
    #[inline]
    pub(super) fn keep_order(&mut self, id: ConnectionId, arrival: Duration) -> Duration {
        let Some((connection, side)) = self.get(id) else {
            return arrival;
        };
        let last = &mut connection.ends[side].last_arrival;
        *last = arrival.max(*last);
        *last
    }

    pub(super) fn newest_open(&self, at: MachineId, with: MachineId) -> Option<ConnectionId> {
        let open = self.table.iter().flatten().filter_map(|connection| {
            let side = connection.side_of(at)?;
            let (near, far) = (connection.ends[side], connection.ends[1 - side]);
            (near.state == State::Open && far.machine == Some(with)).then(|| connection.id_at(side))
        });
        open.max()
    }

    /// The ids of all of a machine's ends.
    fn at(&self, machine: MachineId) -> Vec<ConnectionId> {
        let all = self.table.iter().flatten();
        let ends = all.flat_map(|connection| [DIALLER, ACCEPTOR].map(|side| (connection, side)));
        ends.filter(|(connection, side)| connection.ends[*side].machine == Some(machine))
            .map(|(connection, side)| connection.id_at(side))
            .collect()
    }
}

impl Fabric {
    pub fn dial(
        &mut self,
        process: Process,
        address: &Address,
        expected: Option<Fingerprint>,
    ) -> ConnectionId {
        let is_alive = self.node_of(process).is_some();
        let target = self.nodes.iter().find(|node| node.address == *address);
        let end = |machine: Option<MachineId>| End {
            machine: machine.filter(|_| is_alive),
            state: State::Opening,
            last_contact: self.now,
            last_arrival: self.now,
        };
        let ends = [Some(process), target.map(|node| node.process)];
        let ends = ends.map(|process| end(process.map(|process| process.machine)));
        let mut binding = ChannelBinding([0; 32]);
        self.rng.fill(&mut binding.0);
        let connections = &mut self.connections;
        let index = connections.free.pop().unwrap_or_else(|| {
            connections.table.push(None);
            connections.table.len() - 1
        });
        connections.serial += 1;
        let id = ConnectionId((connections.serial << INDEX_BITS | index as u64) << 1);
        connections.table[index] = Some(Connection {
            id,
            ends,
            severed: false,
            binding,
            expected,
            proved: Fingerprint::default(),
        });
        self.signal(id, Kind::Hello);
        id
    }

    /// Sends a packet of the transport's own from the end `id`.
    fn signal(&mut self, id: ConnectionId, kind: Kind) {
        let connection = self.connections.get(id);
        if let Some(route) = connection.and_then(|(connection, side)| connection.route_from(side)) {
            self.transmit(route, kind, &[], Verdict::Pass);
        }
    }

    pub fn close(&mut self, id: ConnectionId) {
        if let Some((connection, side)) = self.connections.get(id) {
            let was = std::mem::replace(&mut connection.ends[side].state, State::Closed);
            if was == State::Open || (was == State::Opening && side == DIALLER) {
                self.signal(id, Kind::Goodbye);
            }
        }
    }

    /// Ends the machine's process, which says goodbye if `cleanly`.
    pub fn stop(&mut self, machine: MachineId, cleanly: bool) {
        for id in self.connections.at(machine) {
            if cleanly {
                self.close(id);
            } else if let Some((connection, side)) = self.connections.get(id) {
                let state = &mut connection.ends[side].state;
                // A hello that nobody has answered can still reach the next process.
                if (side, *state) != (ACCEPTOR, State::Opening) {
                    *state = State::Closed;
                }
            }
        }
        let node = self.node(machine);
        node.process.number += 1;
        node.listening = false;
        node.announcements.clear();
        node.inbox.clear();
    }

    /// Restarts a sleeping machine's clock. Its time-outs count only the time that it was awake.
    pub fn wake(&mut self, machine: MachineId) {
        let now = self.now;
        let node = self.node(machine);
        let Some(since) = node.asleep_since.take() else {
            return;
        };
        (node.clock.reading, node.clock.set_at) = (node.clock.read(since), now);
        for id in self.connections.at(machine) {
            if let Some((connection, side)) = self.connections.get(id) {
                let contact = &mut connection.ends[side].last_contact;
                *contact = now.min(*contact + (now - since));
            }
        }
    }

    /// Gives a machine a new address. As in QUIC, only the dialling end of a connection can move.
    pub fn relocate(&mut self, machine: MachineId, keep_dialled: bool) {
        self.node(machine).take_new_address();
        for id in self.connections.at(machine) {
            let Some((connection, side)) = self.connections.get(id) else {
                continue;
            };
            connection.severed |= side == ACCEPTOR || !keep_dialled;
            if let Some(route) = connection.route_from(side) {
                let inbox = &mut self.node(route.to).inbox;
                inbox.push(route.connection, Kind::Moved, &[]);
            }
        }
    }

    pub(super) fn run_timers(&mut self) {
        if self.now < self.connections.timers_due {
            return;
        }
        self.connections.timers_due = self.now + TIMER_INTERVAL;
        for index in 0..self.connections.table.len() {
            let Some(mut connection) = self.connections.table[index].take() else {
                continue;
            };
            self.keep_alive(&mut connection);
            let (id, [dialler, acceptor]) = (connection.id, connection.ends);
            let is_over = |end: End| end.state == State::Closed || end.machine.is_none();
            if is_over(dialler) && (is_over(acceptor) || acceptor.state == State::Opening) {
                self.connections.free.push(index);
                continue;
            }
            self.connections.table[index] = Some(connection);
            if dialler.state == State::Opening {
                self.signal(id, Kind::Hello);
            }
        }
    }

    fn keep_alive(&mut self, connection: &mut Connection) {
        let both_open = connection.ends.iter().all(|end| end.state == State::Open);
        let route = connection.route_from(DIALLER).filter(|route| {
            both_open && self.reaches(route.from, route.to) && self.reaches(route.to, route.from)
        });
        let polled_at = |machine: MachineId| self.nodes[machine.index()].polled_at;
        let contact = route.map(|route| polled_at(route.from).min(polled_at(route.to)));
        for side in [DIALLER, ACCEPTOR] {
            let id = connection.id_at(side);
            let end = &mut connection.ends[side];
            end.last_contact = end.last_contact.max(contact.unwrap_or_default());
            let waits = end.state == State::Open || (side, end.state) == (DIALLER, State::Opening);
            if let Some(machine) = end.machine
                && waits
                && self.nodes[machine.index()].asleep_since.is_none()
                && self.now - end.last_contact > self.connections.timeout
            {
                end.state = State::Expiring;
                self.faults.timed_out += 1;
                self.node(machine).inbox.push(id, Kind::TimedOut, &[]);
            }
        }
    }

    /// Swaps the empty `inbox` for the process's own, and works out the outcome of each packet.
    #[inline]
    pub fn read(&mut self, process: Process, inbox: &mut Inbox) {
        let now = self.now;
        let Some(node) = self.node_of(process) else {
            return;
        };
        node.polled_at = now;
        if node.inbox.entries.is_empty() {
            return;
        }
        std::mem::swap(&mut node.inbox, inbox);
        for entry in &mut inbox.entries {
            if entry.kind != Kind::Data {
                let event = self.read_signal(process.machine, entry.connection, entry.kind);
                entry.outcome = event.map_or(Outcome::Nothing, |e| Outcome::Event(Box::new(e)));
            } else if let Some((connection, side)) = self.connections.get(entry.connection)
                && connection.ends[side].state == State::Open
            {
                entry.outcome = Outcome::Datagram;
                let traffic = &mut self.node(process.machine).traffic;
                traffic.bytes_received += entry.bytes.len() as u64;
                traffic.datagrams_received += 1;
            }
        }
    }

    fn read_signal(
        &mut self,
        machine: MachineId,
        id: ConnectionId,
        kind: Kind,
    ) -> Option<TransportEvent<'static>> {
        let (connection, side) = self.connections.get(id)?;
        let node = &self.nodes[machine.index()];
        let far = connection.ends[1 - side].machine;
        let address = far.map(|far| self.nodes[far.index()].address.clone());
        let (binding, proved) = (connection.binding, connection.proved);
        let is_impostor = connection.expected.is_some_and(|key| key != proved);
        let end = &mut connection.ends[side];
        let reason = match (kind, end.state) {
            (Kind::Hello, State::Open) => {
                self.signal(id, Kind::Welcome);
                return None;
            }
            (Kind::Hello, State::Opening) if !node.listening => {
                self.signal(id, Kind::Refusal);
                return None;
            }
            (Kind::Welcome, State::Opening) if is_impostor => {
                self.close(id);
                return Some(closed(id, CloseReason::WrongFingerprint));
            }
            (Kind::Hello | Kind::Welcome, State::Opening) => {
                (end.state, end.last_contact) = (State::Open, self.now);
                if kind == Kind::Hello {
                    connection.proved = node.fingerprint;
                    self.signal(id, Kind::Welcome);
                }
                return Some(TransportEvent::Connected {
                    connection: id,
                    address: address?,
                    binding,
                    fingerprint: (side == DIALLER).then_some(proved),
                });
            }
            (Kind::Moved, State::Open) => {
                return Some(TransportEvent::Moved {
                    connection: id,
                    address: address?,
                });
            }
            (Kind::Goodbye, State::Opening) if side == ACCEPTOR => {
                end.state = State::Closed;
                return None;
            }
            (Kind::Goodbye, State::Opening | State::Open) => CloseReason::ClosedByRemote,
            (Kind::Refusal, State::Opening) => CloseReason::Refused,
            (Kind::TimedOut, State::Expiring) => CloseReason::TimedOut,
            _ => return None,
        };
        end.state = State::Closed;
        Some(closed(id, reason))
    }
}

fn closed(connection: ConnectionId, reason: CloseReason) -> TransportEvent<'static> {
    TransportEvent::Closed { connection, reason }
}
