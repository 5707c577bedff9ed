//! Tests that need the transport's insides. Those of its public behaviour are in `tests/transport`.

use super::*;
use crate::transport::CloseReason;
use crate::transport::limiter::Initiator;

fn confined() -> Quic {
    Quic::bind_within(QuicConfig::new(), InterfaceFilter::parse("lo")).unwrap()
}

#[test]
fn a_confined_transport_binds_and_dials_only_its_interfaces() {
    let mut quic = confined();
    assert!(quic.sockets.iter().all(|it| it.local().ip().is_loopback()));
    let elsewhere = resolve::Remote::parse(&"198.51.100.1:7".into());
    let Ok(resolve::Remote::Ip(elsewhere)) = elsewhere else {
        panic!("not an IP address");
    };
    assert!(
        quic.sockets
            .iter()
            .all(|it| it.reach(elsewhere.ip()).is_none())
    );
    assert!(quic.connect(&quic.addresses()[0], None).is_ok());

    let outside = QuicConfig::new().ip(elsewhere.ip());
    let error = Quic::bind_within(outside, InterfaceFilter::parse("lo")).unwrap_err();
    assert!(error.to_string().contains("MUSTER_INTERFACES"), "{error}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_reset_reported_on_the_hosts_socket_harms_no_other_guest() {
    let (mut host, mut guests) = (confined(), [confined(), confined()]);
    host.listen().unwrap();
    host.sockets[0].report_resets();
    let began = Instant::now();
    let (mut accepted, mut dialled) = (Vec::new(), ConnectionId(0));
    for (count, guest) in guests.iter_mut().enumerate() {
        dialled = guest.connect(&host.addresses()[0], None).unwrap();
        while accepted.len() == count {
            assert!(began.elapsed() < Duration::from_secs(60));
            guest.receive(&mut |_| {});
            host.receive(&mut |event| {
                if let TransportEvent::Connected { connection, .. } = event {
                    accepted.push(connection);
                }
            });
        }
    }
    let [mut vanished, mut staying] = guests;
    vanished.peers.clear();
    drop(vanished);

    let (mut up, mut down) = (0, 0);
    let count = |total: &mut u32, event: TransportEvent<'_>| match event {
        TransportEvent::Datagram { .. } => *total += 1,
        other => panic!("{other:?}"),
    };
    for round in 0..50 {
        // The error meets a send in one order, and a receive in the other.
        accepted.reverse();
        accepted
            .iter()
            .for_each(|&guest| host.send(guest, &[round]));
        host.flush();
        staying.send(dialled, &[round]);
        staying.flush();
        host.receive(&mut |event| count(&mut up, event));
        staying.receive(&mut |event| count(&mut down, event));
    }
    while (up, down) != (50, 50) {
        assert!(
            began.elapsed() < Duration::from_secs(60),
            "{up} up, {down} down"
        );
        host.receive(&mut |event| count(&mut up, event));
        staying.receive(&mut |event| count(&mut down, event));
    }
}

fn loopback(config: QuicConfig) -> Quic {
    Quic::bind_within(config.ip([127, 0, 0, 1]), InterfaceFilter::parse("lo")).unwrap()
}

/// A host and a guest that has begun to dial it, on a clock that the test moves.
struct Pair {
    host: Quic,
    guest: Quic,
    now: Instant,
    /// What the guest was told: `None` for a connection that opened.
    told: Vec<Option<CloseReason>>,
}

impl Pair {
    fn new(mut host: Quic) -> Self {
        let mut guest = loopback(QuicConfig::new());
        host.listen().unwrap();
        guest.connect(&host.addresses()[0], None).unwrap();
        guest.flush();
        let (now, told) = (Instant::now(), Vec::new());
        Self {
            host,
            guest,
            now,
            told,
        }
    }

    /// The host reads what the guest has sent.
    fn host_after(&mut self, seconds: u64) -> &mut Self {
        self.now += Duration::from_secs(seconds);
        udp::wait(&self.host.sockets, Duration::from_millis(100));
        self.host.receive_at(self.now, &mut |_| {});
        self
    }

    fn guest_after(&mut self, seconds: u64) -> &mut Self {
        self.now += Duration::from_secs(seconds);
        udp::wait(&self.guest.sockets, Duration::from_millis(100));
        self.guest.receive_at(self.now, &mut |event| match event {
            TransportEvent::Connected { .. } => self.told.push(None),
            TransportEvent::Closed { reason, .. } => self.told.push(Some(reason)),
            _ => {}
        });
        self
    }
}

#[test]
fn packets_that_trickle_in_do_not_prolong_a_dial() {
    let mut pair = Pair::new(loopback(QuicConfig::new()));
    pair.host_after(0).guest_after(7);
    assert_eq!(pair.told, [], "the Retry came in time");
    pair.guest_after(4);
    assert_eq!(pair.told, [Some(CloseReason::TimedOut)]);
}

#[test]
fn packets_that_trickle_in_do_not_keep_a_handshake_permit() {
    let mut pair = Pair::new(loopback(QuicConfig::new().handshake_limits(1, 1)));
    pair.host_after(0).guest_after(0).host_after(0);
    // The guest hears nothing more, and so repeats itself.
    while pair.guest.sockets[0].as_ref().recv(&mut [0; 2048]).is_ok() {}
    pair.guest_after(7).host_after(0);
    let other = Initiator::at([127, 0, 0, 2].into());
    assert!(!pair.host.limiter.try_acquire(other, pair.now));
    pair.host_after(4);
    assert!(pair.host.limiter.try_acquire(other, pair.now));
}

#[test]
fn a_slow_remote_end_does_not_keep_a_closed_connection_counted() {
    let mut pair = Pair::new(loopback(QuicConfig::new()));
    pair.host_after(0).guest_after(0).host_after(0);
    pair.guest_after(0).host_after(8);
    assert_eq!(pair.told, [None]);
    let peer = pair.host.peers[0].as_mut().unwrap();
    assert!(peer.state == PeerState::Open && peer.quic.rtt() > Duration::from_secs(7));
    peer.close(pair.now);
    pair.host_after(3);
    assert_eq!(
        (
            pair.host.handles.len(),
            pair.host.endpoint.open_connections()
        ),
        (0, 0)
    );
}

#[test]
fn a_retry_that_is_answered_too_late_is_a_timeout() {
    let mut host = loopback(QuicConfig::new());
    (Arc::get_mut(&mut host.server).unwrap()).retry_token_lifetime(Duration::ZERO);
    let mut pair = Pair::new(host);
    pair.host_after(0)
        .guest_after(0)
        .host_after(0)
        .guest_after(0);
    assert_eq!(pair.told, [Some(CloseReason::TimedOut)]);
}

#[test]
fn tls_data_after_the_handshake_ends_the_connection() {
    let mut host = loopback(QuicConfig::new());
    let with_tickets = tls::Tls::new(&[7; 32], |server| {
        server.send_tls13_tickets = 1;
        server.session_storage = rustls::server::ServerSessionMemoryCache::new(4);
    });
    Arc::get_mut(&mut host.server).unwrap().crypto = with_tickets.unwrap().server;
    let mut pair = Pair::new(host);
    for _ in 0..4 {
        pair.host_after(0).guest_after(0);
    }
    let [None, Some(CloseReason::Other(cause))] = &pair.told[..] else {
        panic!("{:?}", pair.told);
    };
    assert!(cause.contains("after the handshake"));
}

#[test]
fn a_dial_that_the_system_forbids_is_reported_and_no_other() {
    let (mut guest, hosts) = (confined(), [confined(), confined()]);
    let [forbidden, other] = hosts.each_ref().map(|it| it.addresses().remove(0));
    let connection = guest.connect(&forbidden, None).unwrap();
    guest.connect(&other, None).unwrap();
    let permission = crate::Permission::LocalNetwork;
    (guest.sockets[0].forbidden).push((forbidden.socket_addr().unwrap(), permission));
    let mut events = Vec::new();
    (0..2).for_each(|_| guest.receive(&mut |it| events.push(it.without_datagram().unwrap())));
    assert_eq!(
        events,
        [TransportEvent::NeedsPermission {
            connection,
            permission
        }]
    );
}
