//! The iroh and WebTransport transports, with no relay or browser. The NAT suite runs this inside
//! a network namespace, and it and the browser suite play whole games.

use std::collections::HashSet;
use std::net::{Ipv4Addr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use data_encoding::BASE64URL_NOPAD;
use muster::transport::{
    CloseReason, ConnectionId, Iroh, IrohConfig, MAX_DATAGRAM, Transport, TransportError,
    TransportEvent, WebTransport, WebTransportConfig,
};
use wtransport::tls::Sha256Digest;
use wtransport::{ClientConfig, Connection, Endpoint};

const PATIENCE: Duration = Duration::from_secs(60);

/// The first event of which `pick` makes something.
fn wait_for<T>(
    transport: &mut impl Transport,
    mut pick: impl FnMut(TransportEvent<'_>) -> Option<T>,
) -> T {
    let (started, mut picked) = (Instant::now(), None);
    while picked.is_none() {
        assert!(started.elapsed() < PATIENCE, "the event never came");
        transport.wait(Duration::from_millis(100));
        transport.receive(&mut |event| picked = picked.take().or_else(|| pick(event)));
    }
    picked.unwrap()
}

fn web_host() -> WebTransport {
    let config = WebTransportConfig::new().ip(Ipv4Addr::LOCALHOST);
    let mut host = WebTransport::bind(config).unwrap();
    host.listen().unwrap();
    host
}

fn place_and_hashes(host: &WebTransport) -> (String, String) {
    let address = host.addresses()[0].to_string();
    let (place, hashes) = address["webtransport://".len()..].split_once('/').unwrap();
    (place.into(), hashes.into())
}

/// Dials as a browser does: it pins the address's first hash, and names `second` beside it.
async fn dial(host: &WebTransport, second: Option<&str>) -> Option<Connection> {
    let (place, hashes) = place_and_hashes(host);
    let (first, own_second) = hashes.split_once('.').unwrap();
    let pinned = BASE64URL_NOPAD.decode(first.as_bytes()).unwrap();
    let config = ClientConfig::builder()
        .with_bind_address((Ipv4Addr::LOCALHOST, 0).into())
        .with_server_certificate_hashes([Sha256Digest::new(pinned.try_into().unwrap())]);
    let url = format!(
        "https://{place}/muster/1/{first}.{}",
        second.unwrap_or(own_second)
    );
    let endpoint = Endpoint::client(config.build()).unwrap();
    endpoint.connect(url).await.ok()
}

fn connected(event: TransportEvent<'_>) -> Option<ConnectionId> {
    match event {
        TransportEvent::Connected { connection, .. } => Some(connection),
        _ => None,
    }
}

#[test]
fn a_web_guest_exchanges_the_largest_datagram_and_gets_the_last_one_before_a_close() {
    let (runtime, mut host) = (tokio::runtime::Runtime::new().unwrap(), web_host());
    let guest = runtime.block_on(dial(&host, None)).unwrap();
    let connection = wait_for(&mut host, connected);
    guest.send_datagram([1; MAX_DATAGRAM + 1]).unwrap();
    guest.send_datagram([2; MAX_DATAGRAM]).unwrap();
    let received = wait_for(&mut host, |event| match event {
        TransportEvent::Datagram { bytes, .. } => Some(bytes.to_vec()),
        _ => None,
    });
    assert_eq!((received, host.stats().dropped), (vec![2; MAX_DATAGRAM], 1));

    let last = runtime.spawn(async move { (guest.receive_datagram().await, guest.closed().await) });
    host.send(connection, &[3; MAX_DATAGRAM]);
    host.close(connection);
    let (last, _) = runtime.block_on(last).unwrap();
    assert_eq!(*last.unwrap(), [3; MAX_DATAGRAM]);
}

#[test]
fn a_web_guest_that_also_trusts_an_impostor_is_turned_away() {
    let (runtime, host) = (tokio::runtime::Runtime::new().unwrap(), web_host());
    let impostor = BASE64URL_NOPAD.encode(&[7; 32]);
    assert!(runtime.block_on(dial(&host, Some(&impostor))).is_none());
    assert!(runtime.block_on(dial(&host, None)).is_some());
}

#[test]
fn a_web_host_refuses_browsers_until_it_listens() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut host = WebTransport::bind(WebTransportConfig::new().ip(Ipv4Addr::LOCALHOST)).unwrap();
    assert!(runtime.block_on(dial(&host, None)).is_none());
    host.listen().unwrap();
    assert!(runtime.block_on(dial(&host, None)).is_some());
}

#[test]
fn a_web_guest_past_the_limit_for_its_address_is_told_that_the_host_is_busy() {
    let (runtime, host) = (tokio::runtime::Runtime::new().unwrap(), web_host());
    let mut guests = Vec::new();
    let mut greeting = async || {
        let guest = dial(&host, None).await.unwrap();
        let mut stream = guest.accept_uni().await.unwrap();
        guests.push(guest);
        stream.read(&mut [0; 32]).await.unwrap()
    };
    for _ in 0..256 {
        assert_eq!(runtime.block_on(greeting()), Some(32));
    }
    assert_eq!(runtime.block_on(greeting()), None);
}

#[test]
fn a_web_host_gives_no_two_dialling_guests_one_connection_id() {
    let (runtime, host) = (tokio::runtime::Runtime::new().unwrap(), web_host());
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    // The first packet of a real guest, which is caught by having it dial this socket.
    let url = format!("https://{}", socket.local_addr().unwrap());
    let config = ClientConfig::builder().with_bind_address((Ipv4Addr::LOCALHOST, 0).into());
    let config = config.with_server_certificate_hashes([]).build();
    runtime.spawn(async { Endpoint::client(config).unwrap().connect(url).await });
    let mut initial = [0; 1500];
    let length = socket.recv(&mut initial).unwrap();

    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.connect(place_and_hashes(&host).0).unwrap();
    // Among this many ids of 24 bits, about seven pairs would be equal.
    let mut ids = HashSet::new();
    for _ in 0..15_000 {
        socket.send(&initial[..length]).unwrap();
        let mut retry = [0; 1500];
        socket.recv(&mut retry).unwrap();
        // A Retry has flags and a version, then the guest's id and the host's, each after its length.
        let rest = &retry[6 + usize::from(retry[5])..];
        let id = &rest[1..=usize::from(rest[0])];
        assert!(ids.insert(id.to_vec()), "{id:?} was given twice");
    }
}

#[test]
fn a_web_host_names_a_port_in_use_and_advertises_what_it_is_told() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let config = WebTransportConfig::new().ip(Ipv4Addr::LOCALHOST);
    let outcome = WebTransport::bind(config.clone().port(port));
    assert_eq!(outcome.err(), Some(TransportError::PortInUse(port)));

    for wrong in [
        "play.example.com",
        "play.example.com:0",
        "fd00::1:443",
        "[play]:443",
    ] {
        assert!(
            WebTransport::bind(config.clone().advertise(wrong)).is_err(),
            "{wrong}"
        );
    }
    assert!(WebTransport::bind(config.clone().advertise("[fd00::1]:443")).is_ok());
    let mut host = WebTransport::bind(config.advertise("play.example.com:443")).unwrap();
    host.listen().unwrap();
    let address = host.addresses()[0].to_string();
    assert!(address.starts_with("webtransport://play.example.com:443/"));
}

#[test]
fn a_web_host_that_is_dropped_frees_its_port_at_once_and_panics_on_no_thread() {
    static PANICKED: AtomicBool = AtomicBool::new(false);
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_ours = std::thread::current().name() == Some("muster-web");
        PANICKED.fetch_or(is_ours, Ordering::Relaxed);
        usual(panic);
    }));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let free = std::net::UdpSocket::bind("127.0.0.1:0").and_then(|it| it.local_addr());
    let config = WebTransportConfig::new()
        .ip(Ipv4Addr::LOCALHOST)
        .port(free.unwrap().port());
    for round in 0..20 {
        let mut host = WebTransport::bind(config.clone()).unwrap();
        host.listen().unwrap();
        let _guest = (round % 10 == 0).then(|| runtime.block_on(dial(&host, None)).unwrap());
        // A game may well be inside async code of its own.
        runtime.block_on(async { drop(host) });
    }
    assert!(!PANICKED.load(Ordering::Relaxed));
}

#[test]
fn iroh_dials_only_through_the_games_own_relay_and_says_when_that_is_down() {
    let bind = |relay| Iroh::bind(IrohConfig::new(relay));
    let error = bind("127.0.0.1:1").err().unwrap().to_string();
    assert!(error.contains("must start with https://"), "{error}");

    let [mut guest, host, stranger] = [
        "http://127.0.0.1:1",
        "http://127.0.0.1:1/",
        "http://127.0.0.1:2",
    ]
    .map(|relay| bind(relay).unwrap());
    let error = guest.connect(&stranger.addresses()[0], None).unwrap_err();
    assert!(error.to_string().contains("not this game's"), "{error}");

    guest.connect(&host.addresses()[0], None).unwrap();
    let reason = wait_for(&mut guest, |event| match event {
        TransportEvent::Closed { reason, .. } => Some(reason),
        _ => None,
    });
    assert!(matches!(reason, CloseReason::Other(text) if text.contains("relay")));
}
