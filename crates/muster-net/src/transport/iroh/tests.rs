//! Direct paths, which a test can reach only from inside. The NAT suite has the relay.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Instant;

use super::*;

/// A host and a guest whose relay is down, and a socket that stands for it.
fn stranded() -> (Iroh, Iroh, UdpSocket) {
    let nothing = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let relay = format!("http://{}", nothing.local_addr().unwrap());
    let [mut host, guest] = [(); 2].map(|()| Iroh::bind(IrohConfig::new(&relay)).unwrap());
    host.listen().unwrap();
    (host, guest, nothing)
}

fn dial_directly(guest: &Iroh, host: &Iroh) -> Option<Connection> {
    let started = |it: &Iroh| it.endpoint.get().unwrap().clone().unwrap();
    let sockets = started(host).bound_sockets();
    let port = sockets.iter().find(|it| it.is_ipv4()).unwrap().port();
    let direct = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let remote = EndpointAddr::new(host.id).with_ip_addr(direct);
    let endpoint = started(guest);
    let dialling = async move { endpoint.connect(remote, ALPN).await.ok() };
    guest
        .adapter
        .executor
        .run(Duration::from_secs(60), dialling)
        .unwrap()
}

#[test]
fn the_same_seed_gives_the_same_address() {
    let (mut first, mut second, _relay) = stranded();
    assert_ne!(first.addresses(), second.addresses());
    for transport in [&mut first, &mut second] {
        transport.set_key(&[7; 32]).unwrap();
    }
    assert_eq!(first.addresses(), second.addresses());
}

#[test]
fn a_known_path_is_dialled_again_while_the_relay_is_down() {
    let (host, mut guest, _relay) = stranded();
    let _earlier = dial_directly(&guest, &host).unwrap();
    guest.connect(&host.addresses()[0], None).unwrap();
    let (began, mut is_open) = (Instant::now(), false);
    while !is_open {
        assert!(began.elapsed().as_secs() < 60);
        guest.wait(Duration::from_millis(100));
        guest.receive(&mut |event| match event {
            TransportEvent::Connected { .. } => is_open = true,
            other => panic!("{other:?}"),
        });
    }
}

#[test]
fn unproved_addresses_share_one_allowance_and_a_proved_one_has_its_own() {
    let (host, guest, _relay) = stranded();
    let use_up = |initiator| -> Vec<_> {
        (std::iter::from_fn(|| host.adapter.dispatcher.permit(initiator))).collect()
    };
    let unproved = use_up(Initiator::Unvalidated);
    assert_eq!(unproved.len(), async_adapter::MAX_PER_INITIATOR as usize);
    assert!(dial_directly(&guest, &host).is_some());

    let _proved = use_up(Initiator::at(Ipv4Addr::LOCALHOST.into()));
    let other = Iroh::bind(IrohConfig::new(host.relay.as_str())).unwrap();
    assert!(dial_directly(&other, &host).is_none());
}
