//! Datagrams that no member would send.

use muster::transport::{ConnectionId, Transport, TransportEvent};
use muster::{Error, Refusal, Status, To};
use muster_sim::SimTransport;

use crate::game::{Chat, Stick, chat};
use crate::table::{Peer, Table, named};

/// A connection to a host from something that is no session.
struct Stranger {
    transport: SimTransport,
    connection: ConnectionId,
}

impl Stranger {
    fn dial(table: &mut Table, host: Peer) -> Self {
        let mut transport = table.network.machine().transport();
        let connection = transport
            .connect(&table.machine(host).address(), None)
            .unwrap();
        let mut stranger = Self {
            transport,
            connection,
        };
        for _ in 0..3 {
            stranger.exchange(table, &[]);
        }
        stranger
    }

    /// Sends `datagrams`, and returns what comes back.
    fn exchange(&mut self, table: &mut Table, datagrams: &[Vec<u8>]) -> Vec<Vec<u8>> {
        datagrams
            .iter()
            .for_each(|datagram| self.transport.send(self.connection, datagram));
        self.transport.flush();
        table.run(0.1);
        let mut replies = Vec::new();
        self.transport.receive(&mut |event| {
            if let TransportEvent::Datagram { bytes, .. } = event {
                replies.push(bytes.to_vec());
            }
        });
        replies
    }
}

fn noise(rng: &mut fastrand::Rng, prefix: &[u8]) -> Vec<u8> {
    let rest: Vec<u8> = (0..rng.usize(..300)).map(|_| rng.u8(..)).collect();
    [prefix, &rest].concat()
}

/// A session with a guest, and all that the guest sent to join it.
fn captured(table: &mut Table) -> ([Peer; 2], Vec<Vec<u8>>) {
    table.network.start_capture();
    let peers = table.gather(|settings| settings.password("swordfish"));
    let mut sent = table.network.stop_capture();
    sent.retain(|datagram| datagram.from == table.machine(peers[1]).id());
    (
        peers,
        sent.into_iter().map(|datagram| datagram.bytes).collect(),
    )
}

#[test]
fn before_the_handshake_junk_is_counted_and_gets_no_answer() {
    let mut table = Table::new();
    let ([host, guest], sent) = captured(&mut table);
    let mut rng = fastrand::Rng::with_seed(1);
    let hello = &sent[0];
    let mut junk: Vec<_> = (0..hello.len()).map(|len| hello[..len].to_vec()).collect();
    junk.extend(
        (0..=255)
            .filter(|first| *first != 3)
            .map(|first| noise(&mut rng, &[first, 1, 1])),
    );
    junk.extend(
        sent[1..]
            .iter()
            .filter(|datagram| datagram[0] != 3)
            .cloned(),
    );

    let mut stranger = Stranger::dial(&mut table, host);
    let before = table[host].stats().dropped;
    assert_eq!(stranger.exchange(&mut table, &junk), [[0u8; 0]; 0]);
    assert_eq!(table[host].stats().dropped - before, junk.len() as u64);
    for _ in 0..20 {
        stranger.exchange(
            &mut table,
            &Vec::from_iter((0..200).map(|_| noise(&mut rng, &[3, 2]))),
        );
    }
    assert_eq!(table.names(guest), ["Ada", "Bob"]);
}

#[test]
fn a_hello_replayed_on_another_connection_gets_no_seat() {
    let mut table = Table::new();
    let ([host, guest], sent) = captured(&mut table);
    let mut stranger = Stranger::dial(&mut table, host);
    assert_eq!(stranger.exchange(&mut table, &sent[..1]), [[0u8; 0]; 0]);
    table.run(2.0);
    assert_eq!(table.comings_and_goings(host), [""; 0]);
    assert_eq!(table[guest].status(), Status::Live);
    assert!(!sent[0].windows(9).any(|window| window == b"swordfish"));
}

#[test]
fn after_the_handshake_replayed_empty_and_oversized_datagrams_change_nothing() {
    let mut table = Table::new();
    let ([host, guest], mut sent) = captured(&mut table);
    table[guest].send(To::Host, &chat("once")).unwrap();
    table.network.start_capture();
    table.run(0.5);
    let (from, to) = (table.machine(guest).id(), table.machine(host).id());
    sent.extend(
        table
            .network
            .stop_capture()
            .into_iter()
            .filter(|it| it.from == from)
            .map(|it| it.bytes),
    );
    sent.retain(|datagram| datagram[0] & 1 == 0);
    sent.extend([vec![], vec![0; 1101], vec![3; 60_000], vec![0xff; 20]]);

    let before = table[host].stats().dropped;
    sent.iter()
        .for_each(|datagram| assert!(table.network.inject(from, to, datagram)));
    table[guest].set_input(Stick(1));
    table.run(1.0);
    assert_eq!(table[host].stats().dropped - before, sent.len() as u64);
    assert_eq!(table.read::<Chat>(host), [chat("once")]);
    assert!(table.ships(guest)[1].2 > 0);
}

#[test]
fn a_member_that_sends_noise_harms_nobody_but_itself() {
    let mut table = Table::new();
    let [host, noisy, other] = table.gather(|settings| settings.migration(true));
    let (guest_id, host_id) = (table.machine(noisy).id(), table.machine(host).id());
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        for prefix in [&[][..], &[1], &[3, 2]].repeat(10) {
            table
                .network
                .inject(guest_id, host_id, &noise(&mut rng, prefix));
        }
        table.step();
    }
    table[other].set_input(Stick(1));
    let ship = table[other]
        .latest()
        .owned_by(table.player(other))
        .next()
        .unwrap();
    table.until(1.0, |table| {
        table.ships(other).iter().any(|it| it.0 == ship && it.2 > 0)
    });
    assert!(table[host].is_host());
}

#[test]
fn idle_connections_do_not_keep_a_player_out() {
    let mut table = Table::new();
    let host = table.host(named("Ada").join_limits(4, 256));
    let _idlers = [(); 8].map(|()| Stranger::dial(&mut table, host));
    table.join(host, named("Bob"));
}

#[test]
fn another_version_of_the_wire_format_is_told_so_in_both_directions() {
    let mut table = Table::new();
    let host = table.host(named("Ada"));
    let mut stranger = Stranger::dial(&mut table, host);
    assert_eq!(stranger.exchange(&mut table, &[vec![3, 1, 0, 0]]), [[5, 3]]);

    let machine = table.network.machine();
    let mut future_host = machine.transport();
    future_host.listen().unwrap();
    let guest = table.dial(machine.address(), named("Bob"));
    table.until(1.0, |table| {
        let mut greeted = Vec::new();
        future_host.receive(&mut |event| {
            if let TransportEvent::Datagram { connection, .. } = event {
                greeted.push(connection);
            }
        });
        greeted
            .into_iter()
            .for_each(|connection| future_host.send(connection, &[5, 4]));
        future_host.flush();
        table[guest].status() == Status::Closed
    });
    let Some(Error::Refused(Refusal::OtherVersion { difference })) = table[guest].error() else {
        panic!("{:?}", table[guest].error());
    };
    assert!(difference.contains("version 4"));
}
