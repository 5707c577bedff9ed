//! Connections: how they open, what they carry, and how they end.

use std::net::{Ipv6Addr, UdpSocket};
use std::time::Duration;

use muster::__private::Combined;
use muster::transport::{
    CloseReason, Fingerprint, MAX_DATAGRAM, Quic, QuicConfig, TimeMeter, TransportError,
};

use crate::end::{End, until};

fn impatient() -> QuicConfig {
    QuicConfig::loopback().timeout(Duration::from_millis(500))
}

#[test]
fn both_ends_share_a_binding_that_no_other_connection_has() {
    let (mut host, mut guest) = (End::host(), End::guest());
    guest.join(&mut host);
    guest.join(&mut host);
    assert_eq!(host.opened[0].1, guest.opened[0].1);
    assert_eq!(host.opened[1].1, guest.opened[1].1);
    assert_ne!(host.opened[0].1, host.opened[1].1);
    assert_eq!(guest.opened[0].2, host.transport.fingerprint());
}

#[test]
fn datagrams_of_every_size_up_to_the_limit_arrive_in_ipv4_and_ipv6() {
    let mut configs = vec![QuicConfig::loopback()];
    if UdpSocket::bind("[::1]:0").is_ok() {
        configs.push(QuicConfig::new().ip(Ipv6Addr::LOCALHOST));
    }
    for config in configs {
        let (mut host, mut guest) = (End::bind(config.clone()).listening(), End::bind(config));
        guest.join(&mut host);
        let sizes = [0, 1, 500, MAX_DATAGRAM - 10]
            .into_iter()
            .chain([MAX_DATAGRAM; 70]);
        let sent: Vec<_> = sizes
            .zip(0..)
            .map(|(size, fill)| vec![fill; size])
            .collect();
        host.send(&[0; MAX_DATAGRAM + 1]);
        sent.iter().for_each(|datagram| host.send(datagram));
        until([&mut host, &mut guest], |[_, guest]| {
            guest.datagrams.len() >= sent.len()
        });
        assert_eq!(guest.datagrams, sent);
    }
}

#[test]
fn quic_adds_few_bytes_and_no_packets_to_a_steady_exchange() {
    let meter = TimeMeter::new();
    let mut host = End::bind(QuicConfig::loopback().meter(&meter)).listening();
    let mut guest = End::guest();
    guest.join(&mut host);
    let mut exchange = |rounds: usize| {
        for _ in 0..rounds {
            let count = host.datagrams.len();
            host.send(&[1; 100]);
            guest.send(&[2; 10]);
            until([&mut host, &mut guest], |[host, _]| {
                host.datagrams.len() > count
            });
        }
        host.transport.stats()
    };
    let (before, after) = (exchange(20), exchange(300));
    // A test that is held up for a while lets QUIC send an ack or two by themselves.
    assert!((300..=310).contains(&(after.packets_sent - before.packets_sent)));
    assert!(after.bytes_sent - before.bytes_sent <= 300 * (100 + 32));
    assert!(meter.encryption() > Duration::ZERO && meter.system_calls() > Duration::ZERO);
}

#[test]
fn what_was_sent_before_closing_or_exiting_arrives() {
    for exits in [false, true] {
        let (mut host, mut guest) = (End::host(), End::guest());
        guest.join(&mut host);
        host.send(b"goodbye");
        if exits {
            host = End::host();
        } else {
            host.transport.close(host.connection());
        }
        until([&mut host, &mut guest], |[_, guest]| {
            !guest.closed.is_empty()
        });
        assert_eq!(guest.datagrams, [b"goodbye"]);
        assert_eq!(guest.closed, [CloseReason::ClosedByRemote]);
        assert_eq!(host.closed, []);
    }
}

#[test]
fn a_guest_can_start_to_listen_on_the_port_that_it_dialled_from() {
    let (mut host, mut heir, mut other) = (End::host(), End::guest(), End::guest());
    heir.join(&mut host);
    let mut heir = heir.listening();
    other.join(&mut heir);
    assert_eq!(heir.opened.len(), 2);
}

#[test]
fn a_silent_end_times_out_and_can_connect_again() {
    let (mut host, mut guest) = (End::bind(impatient()).listening(), End::guest());
    guest.join(&mut host);
    until([&mut host], |[host]| !host.closed.is_empty());
    until([&mut host, &mut guest], |[_, guest]| {
        guest.send(b"anyone?");
        !guest.closed.is_empty()
    });
    assert_eq!(
        [&host.closed[..], &guest.closed[..]],
        [const { [CloseReason::TimedOut] }; 2]
    );
    guest.join(&mut host);
}

#[test]
fn an_impostor_is_never_reported_as_connected() {
    let (mut host, mut guest) = (End::host(), End::guest());
    let expected = Some(Fingerprint([7; 32]));
    guest.transport.connect(&host.address(), expected).unwrap();
    until([&mut host, &mut guest], |[_, guest]| {
        !guest.closed.is_empty()
    });
    assert_eq!(guest.closed, [CloseReason::WrongFingerprint]);
    assert_eq!(guest.opened, []);
}

#[test]
fn a_host_that_does_not_answer_is_a_timeout() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut guest = End::bind(impatient());
    let address = silent.local_addr().unwrap().into();
    guest.transport.connect(&address, None).unwrap();
    until([&mut guest], |[guest]| !guest.closed.is_empty());
    assert_eq!(guest.closed, [CloseReason::TimedOut]);
}

#[test]
fn a_port_in_use_is_named() {
    let first = Quic::bind(QuicConfig::loopback()).unwrap();
    let second = Quic::bind(QuicConfig::loopback().port(first.port()));
    assert_eq!(second.unwrap_err(), TransportError::PortInUse(first.port()));
}

#[test]
fn names_resolve_or_are_named_in_the_error() {
    let (mut host, mut guest) = (End::host(), End::guest());
    let port = host.address().socket_addr().unwrap().port();
    for name in ["LocalHost", "nowhere.invalid"] {
        guest
            .transport
            .connect(&format!(" {name}:{port}\n").into(), None)
            .unwrap();
    }
    until([&mut host, &mut guest], |[_, guest]| {
        !guest.opened.is_empty()
    });
    assert_eq!(
        guest.closed,
        [CloseReason::Unresolved("nowhere.invalid".into())]
    );
}

#[test]
fn a_malformed_address_says_what_is_wrong() {
    let mut guest = End::guest();
    for (address, expected) in [
        ("", "host:port"),
        ("127.0.0.1", "host:port"),
        ("::1", "host:port"),
        ("localhost:70000", "1 to 65535"),
        ("127.0.0.1:0", "port"),
        ("steam://7", "no transport"),
    ] {
        let error = guest.transport.connect(&address.into(), None).unwrap_err();
        assert!(error.to_string().contains(expected), "{address}: {error}");
    }
}

#[test]
fn a_caller_past_the_limit_on_connections_is_refused() {
    let mut host = End::bind(QuicConfig::loopback().max_connections(1)).listening();
    let mut guest = End::guest();
    guest.join(&mut host);
    guest.dial(&host);
    until([&mut host, &mut guest], |[_, guest]| {
        !guest.closed.is_empty()
    });
    assert_eq!(guest.closed, [CloseReason::Busy]);
}

#[test]
fn callers_past_the_limit_on_handshakes_are_told_so_and_get_in_later() {
    let mut host = End::bind(QuicConfig::loopback().handshake_limits(2, 100)).listening();
    let mut guest = End::guest();
    (0..5).for_each(|_| guest.dial(&host));
    until([&mut host, &mut guest], |[host, guest]| {
        host.opened.len() == guest.opened.len() && guest.opened.len() + guest.closed.len() == 5
    });
    assert_eq!(guest.closed, [const { CloseReason::Busy }; 3]);
    guest.join(&mut host);
}

#[test]
fn combined_transports_keep_their_connections_apart() {
    let [first, second] = [(); 2].map(|()| Quic::bind(QuicConfig::loopback()).unwrap());
    let mut host = End::new(Combined::new(first).with(second)).listening();
    let mut guests = [End::guest(), End::guest()];
    for (index, guest) in guests.iter_mut().enumerate() {
        guest
            .transport
            .connect(&host.transport.addresses()[index], None)
            .unwrap();
        until([&mut host, guest], |[host, _]| host.opened.len() > index);
    }
    for (index, guest) in guests.iter_mut().enumerate() {
        host.transport.send(host.opened[index].0, &[index as u8]);
        until([&mut host, guest], |[_, guest]| !guest.datagrams.is_empty());
        assert_eq!(guest.datagrams, [[index as u8]]);
    }
}

#[test]
fn a_silent_address_is_only_probed_until_a_host_is_there() {
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let place = silent.local_addr().unwrap();
    let mut guest =
        End::bind(QuicConfig::loopback().timeout(std::time::Duration::from_millis(1200)));
    let mut dial_in_vain = || {
        let (sent, closed) = (guest.transport.stats().bytes_sent, guest.closed.len());
        guest.transport.connect(&place.into(), None).unwrap();
        until([&mut guest], |[guest]| guest.closed.len() > closed);
        guest.transport.stats().bytes_sent - sent
    };
    assert!(dial_in_vain() >= 1200);
    // The first attempt's goodbye may leave during the second.
    dial_in_vain();
    assert!((1..200).contains(&dial_in_vain()));
    assert_eq!(guest.closed, [const { CloseReason::TimedOut }; 3]);

    drop(silent);
    let mut host = End::bind(QuicConfig::loopback().port(place.port())).listening();
    guest.join(&mut host);
}
