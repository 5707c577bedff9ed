//! Tests that need the transport's insides. Those of its public behaviour are in `tests/quic.rs`.

use super::*;

fn confined() -> Quic {
    Quic::bind_within(QuicConfig::new(), Permitted::parse("lo")).unwrap()
}

#[test]
fn a_confined_transport_binds_and_dials_only_its_interfaces() {
    let mut quic = confined();
    assert!(quic.sockets.iter().all(|it| it.local().ip().is_loopback()));
    let elsewhere = resolve::Target::parse(&"198.51.100.1:7".into());
    let Ok(resolve::Target::Ip(elsewhere)) = elsewhere else {
        panic!("not an IP address");
    };
    assert!(
        quic.sockets
            .iter()
            .all(|it| it.reach(elsewhere.ip()).is_none())
    );
    assert!(quic.connect(&quic.addresses()[0], None).is_ok());

    let outside = QuicConfig::new().ip(elsewhere.ip());
    let error = Quic::bind_within(outside, Permitted::parse("lo")).unwrap_err();
    assert!(error.to_string().contains("MUSTER_INTERFACES"), "{error}");
}

#[cfg(target_os = "linux")]
#[test]
fn l4_a_reset_reported_on_the_hosts_socket_harms_no_other_guest() {
    let (mut host, mut guests) = (confined(), [confined(), confined()]);
    host.listen().unwrap();
    host.sockets[0].report_resets();
    let (mut accepted, mut dialled) = (Vec::new(), ConnectionId(0));
    for (count, guest) in guests.iter_mut().enumerate() {
        dialled = guest.connect(&host.addresses()[0], None).unwrap();
        while accepted.len() == count {
            assert!(host.origin.elapsed() < Duration::from_secs(60));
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
            host.origin.elapsed() < Duration::from_secs(60),
            "{up} up, {down} down"
        );
        host.receive(&mut |event| count(&mut up, event));
        staying.receive(&mut |event| count(&mut down, event));
    }
}
