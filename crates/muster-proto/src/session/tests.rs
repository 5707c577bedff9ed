//! A second way to synchronise, which shares one counter, gets a whole session from the interface.

use std::cell::RefCell;
use std::mem;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::endpoint::Endpoint;
use super::event::Event;
use super::layer::{HostOrGuest, SessionLayer};
use super::links::{Inbound, PayloadReader, SyncLink};
use super::messages::To;
use super::options::SessionOptions;
use super::port::Port;
use super::sync::{
    GuestChange, GuestSync, HostChange, HostSync, ReplicaState, Synchroniser, ViewState,
};
use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::connection::{Address, ChannelBinding, ConnectionId, Fingerprint};
use crate::base::ids::{GuestId, TickNumber};
use crate::base::time::{Date, Time};
use crate::base::transport_error::TransportError;
use crate::link::{Arrival, Delivery};
use crate::schema::protocol::{Protocol, Registry};
use crate::schema::{Replicate, Typed};

/// Counts its ticks. The host sends the count in every packet, and any guest can take it over.
#[derive(Default)]
struct Counter {
    count: u64,
    now: Time,
    is_due: bool,
    packets: Vec<(GuestId, Vec<u8>)>,
    out: BitWriter,
}

impl Synchroniser for Counter {
    type Host = Self;
    type Guest = Self;

    fn take_over(guest: &mut Self, _: &Arc<Registry>, _: Time) -> Option<Self> {
        Some(mem::take(guest))
    }

    fn step_down(_: &mut Self, _: Time) -> Self {
        Self::default()
    }
}

impl PayloadReader for Counter {
    fn read_payload(
        &mut self,
        _: Arrival,
        bits: &mut BitReader<'_>,
        _: Time,
    ) -> Result<(), Malformed> {
        self.count = bits.number();
        bits.check()
    }

    fn read_messages(&mut self, _: &mut SyncLink) {}
}

impl HostSync for Counter {
    fn notify(&mut self, _: HostChange<'_>) {}

    fn advance(&mut self, now: Time) {
        (self.now, self.is_due) = (now, true);
    }

    fn read_packets(&mut self, mut inbound: Inbound<'_>, now: Time) {
        for index in 0..inbound.links().len() {
            inbound.read(index, now, &mut Self::default());
        }
    }

    fn begin_tick(&mut self, links: &mut [Option<SyncLink>]) -> bool {
        let is_due = mem::take(&mut self.is_due);
        self.count += u64::from(is_due);
        for (link, guest) in links.iter_mut().zip((0..).map(GuestId)).filter(|_| is_due) {
            if let Some(link) = link
                && link.begin_packet(&mut self.out, self.now).is_some()
            {
                self.out.number(self.count);
                link.end_packet(&self.out, self.now);
                self.packets.push((guest, self.out.as_bytes().to_vec()));
                while link.next_ack_status().is_some() {}
            }
        }
        is_due
    }

    fn end_tick(&mut self, _: &mut [Option<SyncLink>]) {}

    fn take_packets(&mut self, guest: GuestId, send: &mut dyn FnMut(&[u8])) {
        (self.packets.extract_if(.., |it| it.0 == guest)).for_each(|it| send(&it.1));
    }

    fn last_tick(&self) -> TickNumber {
        TickNumber(self.count)
    }

    fn next_tick_due(&self) -> Time {
        self.now
    }

    fn view_state(&self, _: GuestId) -> ViewState {
        ViewState::Synced
    }

    fn replica_state(&self, _: GuestId) -> ReplicaState {
        ReplicaState {
            is_whole: true,
            is_current: true,
            progress: 0,
        }
    }
}

impl GuestSync for Counter {
    fn notify(&mut self, _: GuestChange<'_>, _: Time) {}

    fn update(&mut self, link: &mut SyncLink, now: Time) {
        link.release(now, self);
    }

    fn begin_tick(&mut self, _: &SyncLink) -> bool {
        false
    }

    fn write_packet(&mut self, _: &mut SyncLink, _: Time) -> Option<&[u8]> {
        None
    }

    fn next_tick_due(&self) -> Time {
        self.now
    }

    fn next_event(&mut self) -> Option<Event> {
        None
    }

    fn drawn_tick(&self) -> TickNumber {
        TickNumber(self.count)
    }

    fn replica_tick(&self) -> Option<TickNumber> {
        Some(TickNumber(self.count))
    }
}

/// A perfect network. Both ends know a connection by the same id.
#[derive(Default)]
struct Network {
    connections: Vec<[usize; 2]>,
    /// What each machine has yet to be told: a datagram, or with `None` that a connection opened.
    waiting: Vec<(usize, ConnectionId, Option<Vec<u8>>)>,
}

struct MachinePort(usize, Rc<RefCell<Network>>);

fn address(machine: usize) -> Address {
    Address::new(machine.to_string())
}

impl Port for MachinePort {
    fn date(&self) -> Date {
        Date::default()
    }

    fn listen(&mut self) -> Result<Endpoint, TransportError> {
        Ok(Endpoint::new([address(self.0)], None))
    }

    fn dial(
        &mut self,
        to: &Address,
        _: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        let (network, ends) = (
            &mut *self.1.borrow_mut(),
            [self.0, to.as_str().parse().unwrap()],
        );
        let id = ConnectionId(network.connections.len() as u64);
        network.connections.push(ends);
        network.waiting.extend(ends.map(|end| (end, id, None)));
        Ok(id)
    }

    fn send(&mut self, id: ConnectionId, datagram: &[u8]) {
        let network = &mut *self.1.borrow_mut();
        let other = network.other_end(id, self.0);
        network.waiting.push((other, id, Some(datagram.to_vec())));
    }

    fn close(&mut self, _: ConnectionId) {}

    fn flush(&mut self) {}
}

impl Network {
    fn other_end(&self, id: ConnectionId, machine: usize) -> usize {
        self.connections[id.0 as usize].iter().sum::<usize>() - machine
    }
}

type Machine = (SessionLayer<Counter>, MachinePort);

fn run(machines: &mut [Machine], frames: usize) {
    for _ in 0..frames {
        for (session, port) in machines.iter_mut() {
            session.advance(session.now() + Duration::from_millis(20));
            let waiting: Vec<_> = (port
                .1
                .borrow_mut()
                .waiting
                .extract_if(.., |it| it.0 == port.0))
            .collect();
            for (_, id, datagram) in waiting {
                let other = address(port.1.borrow().other_end(id, port.0));
                match datagram {
                    Some(datagram) => session.receive(id, &datagram),
                    None => session.connected(id, other, ChannelBinding([id.0 as u8; 32]), None),
                }
            }
            session.update(port);
            while session.begin_tick() {}
            session.flush(port);
        }
    }
}

fn count(machine: &Machine) -> u64 {
    let (HostOrGuest::Host(counter) | HostOrGuest::Guest(counter)) = machine.0.sync();
    counter.count
}

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Chat(u8);

/// A host and two guests, after 50 frames.
fn gather(protocol: &Protocol) -> [Machine; 3] {
    let network = Rc::default();
    let mut machines = [0, 1, 2].map(|index| {
        let mut options = SessionOptions::default();
        (options.player.names, options.migration.is_on) = (vec![format!("P{index}")], true);
        let (registry, seed) = (protocol.compile().unwrap(), [index as u8; 32]);
        let session = SessionLayer::new(registry, options, Counter::default(), seed, Time::ZERO);
        (session, MachinePort(index, Rc::clone(&network)))
    });
    let [(host, port), guests @ ..] = &mut machines;
    let (snapshot, endpoint) = (
        host.new_snapshot(TickNumber(0)).unwrap(),
        port.listen().unwrap(),
    );
    (host.host(snapshot, Counter::default(), false, endpoint.clone())).unwrap();
    for (guest, port) in guests {
        guest.join(endpoint.clone(), port).unwrap();
    }
    run(&mut machines, 50);
    machines
}

#[test]
fn another_synchroniser_gets_seats_messages_and_a_change_of_host() {
    let mut machines = gather(&Protocol::new("counter").message::<Chat>());
    assert_eq!(
        machines
            .each_ref()
            .map(|it| (it.0.roster().len(), count(it))),
        [(3, 50); 3]
    );

    // The host is never heard again.
    let [_, survivors @ ..] = &mut machines;
    run(survivors, 300);
    let [heir, guest] = survivors;
    assert!(heir.0.is_host() && count(heir) > 50);
    assert_eq!(count(guest), count(heir));

    let from = guest.0.players().first().copied();
    guest.0.send(from, To::Host, &Chat(7)).unwrap();
    run(survivors, 2);
    let received = survivors[0].0.next_message(&Typed::NEW).unwrap();
    assert_eq!((received.from, received.message), (from, Chat(7)));
}

#[test]
fn a_host_stops_a_message_that_an_altered_guest_sends_the_wrong_way() {
    let game = || Protocol::new("counter");
    let open = game().message::<Chat>();
    let from_host = game().message_from_host::<Chat>(Delivery::Ordered);
    let to_host = game().message_to_host::<Chat>(Delivery::Ordered);
    for (protocol, to, readers) in [
        (&open, To::Everyone, [true, true]),
        (&from_host, To::Everyone, [false, false]),
        (&from_host, To::Host, [false, false]),
        (&to_host, To::Everyone, [false, false]),
        (&to_host, To::Host, [true, false]),
    ] {
        let mut machines = gather(protocol);
        let cheat = &mut machines[2].0;
        cheat.cheat_with(open.compile().unwrap());
        let from = cheat.players().first().copied();
        cheat.send(from, to, &Chat(7)).unwrap();
        run(&mut machines, 10);
        let has_read = [0, 1].map(|index| {
            machines[index]
                .0
                .next_message(&Typed::<Chat>::NEW)
                .is_some()
        });
        assert_eq!(has_read, readers, "{to:?}");
    }
}
