//! Sessions over real QUIC, on loopback.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use muster::transport::TransportError;
use muster::{Error, Session, Settings, Status, To};

use crate::game::{self, Chat, Label, chat, protocol};
use crate::table::named;

fn on_loopback(settings: Settings) -> Settings {
    settings
        .bind((Ipv4Addr::LOCALHOST, 0).into())
        .announced(false)
}

fn frame(session: &mut Session) {
    session.update();
    while let Some(mut tick) = session.next_tick() {
        tick.as_host().map(game::rules);
    }
    session.wait(Duration::from_millis(1));
}

/// Repeats `step` until it gives true. The limit only ends a test that has hung.
#[track_caller]
fn until(mut step: impl FnMut() -> bool) {
    let start = Instant::now();
    while !step() {
        assert!(start.elapsed() < Duration::from_secs(60));
    }
}

/// Passes datagrams between one guest and its host, and keeps them all.
struct Relay {
    socket: UdpSocket,
    host: SocketAddr,
    guest: Option<SocketAddr>,
    seen: Vec<Vec<u8>>,
}

impl Relay {
    fn to(host: SocketAddr) -> Self {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        socket.set_nonblocking(true).unwrap();
        Self {
            socket,
            host,
            guest: None,
            seen: Vec::new(),
        }
    }

    fn pass_on(&mut self) {
        let mut buffer = [0; 2048];
        while let Ok((len, from)) = self.socket.recv_from(&mut buffer) {
            let to = if from == self.host {
                self.guest.unwrap()
            } else {
                self.host
            };
            self.guest.get_or_insert(from);
            self.socket.send_to(&buffer[..len], to).unwrap();
            self.seen.push(buffer[..len].to_vec());
        }
    }
}

/// Whether `text` is in any datagram, starting at any bit, since values are not packed by the byte.
fn shows(datagrams: &[Vec<u8>], text: &str) -> bool {
    let shifted = |datagram: &[u8], bits: u32| -> Vec<u8> {
        let pairs = datagram.iter().zip(datagram.iter().skip(1).chain(&[0]));
        pairs
            .map(|(&low, &high)| (u16::from_le_bytes([low, high]) >> bits) as u8)
            .collect()
    };
    let holds = |bytes: Vec<u8>| {
        bytes
            .windows(text.len())
            .any(|window| window == text.as_bytes())
    };
    datagrams
        .iter()
        .any(|datagram| (0..8).any(|bits| holds(shifted(datagram, bits))))
}

const SECRETS: [&str; 5] = [
    "Adalbertina",
    "Bartholomew",
    "component value",
    "private message",
    "swordfish",
];

fn say_secrets(host: &mut Session) {
    let mut rules = host.as_host().unwrap();
    rules.spawn(Label(SECRETS[2].into())).unwrap();
    rules.send(To::Everyone, &chat(SECRETS[3])).unwrap();
}

#[test]
fn a_capture_of_a_whole_session_holds_no_name_password_or_value_in_the_clear() {
    let settings = |name| on_loopback(named(name).password(SECRETS[4]));
    let mut host = Session::host(&protocol(), settings(SECRETS[0])).unwrap();
    let mut relay = Relay::to(host.address().unwrap().socket_addr().unwrap());
    let mut guest = Session::join(
        &protocol(),
        relay.socket.local_addr().unwrap(),
        settings(SECRETS[1]),
    )
    .unwrap();
    let mut run = |host: &mut Session, guest: &mut Session, done: fn(&mut Session) -> bool| {
        until(|| {
            for session in [&mut *host, &mut *guest] {
                frame(session);
                relay.pass_on();
            }
            done(guest)
        });
    };
    run(&mut host, &mut guest, |guest| {
        guest.status() == Status::Live
    });
    say_secrets(&mut host);
    run(&mut host, &mut guest, |guest| {
        guest.latest().iter::<Label>().count() == 1 && guest.next_message::<Chat>().is_some()
    });
    host.leave();
    run(&mut host, &mut guest, |guest| {
        guest.error() == Some(&Error::HostLeft)
    });

    assert!(relay.seen.len() > 10);
    for secret in SECRETS {
        assert!(!shows(&relay.seen, secret), "{secret}");
    }
}

#[test]
fn the_same_search_finds_all_but_the_password_where_nothing_is_encrypted() {
    let mut table = crate::table::Table::new();
    table.network.start_capture();
    let host = table.host(named(SECRETS[0]).password(SECRETS[4]));
    table.join(host, named(SECRETS[1]).password(SECRETS[4]));
    say_secrets(&mut table[host]);
    table.run(1.0);
    let seen: Vec<_> = table
        .network
        .stop_capture()
        .into_iter()
        .map(|datagram| datagram.bytes)
        .collect();
    assert_eq!(
        SECRETS.map(|secret| shows(&seen, secret)),
        [true, true, true, true, false]
    );
}

#[test]
fn a_host_that_is_dropped_hands_over_and_a_guest_that_is_dropped_frees_its_seat() {
    let settings = |name| on_loopback(named(name).migration(true));
    let mut host = Session::host(&protocol(), settings("Ada")).unwrap();
    let mut heir = Session::join(&protocol(), host.invite().unwrap(), settings("Bob")).unwrap();
    until(|| {
        frame(&mut host);
        frame(&mut heir);
        heir.latest().len() == 2
    });
    std::thread::scope(|scope| {
        scope.spawn(|| drop(host));
        until(|| {
            frame(&mut heir);
            heir.is_host()
        });
    });
    let mut guest = Session::join(&protocol(), heir.invite().unwrap(), settings("Cy")).unwrap();
    until(|| {
        frame(&mut heir);
        frame(&mut guest);
        guest.status() == Status::Live
    });
    assert!(guest.stats().bytes_received > 1200 && guest.stats().link.is_some());
    drop(guest);
    until(|| {
        frame(&mut heir);
        heir.roster().len() == 1
    });
}

#[test]
fn a_port_in_use_and_a_target_that_names_nothing_are_errors_at_once() {
    let host = Session::host(&protocol(), on_loopback(Settings::new())).unwrap();
    let address = host.address().unwrap().socket_addr().unwrap();
    let error = Session::host(&protocol(), Settings::new().bind(address)).unwrap_err();
    assert_eq!(error, TransportError::PortInUse(address.port()).into());
    for (target, expected) in [
        ("", "nothing to join"),
        ("MUSTER-ABCDE-FG", "cut short"),
        ("pigeon://loft", "pigeon://loft"),
    ] {
        let error = Session::join(&protocol(), target, on_loopback(Settings::new())).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn every_guest_past_the_limit_on_joins_is_told_that_the_host_is_busy() {
    let mut host =
        Session::host(&protocol(), on_loopback(named("Ada").join_limits(4096, 1))).unwrap();
    let join = |_| {
        let settings = on_loopback(named("Bob")).connect_timeout(Duration::from_millis(1500));
        Session::join(&protocol(), host.invite().unwrap(), settings).unwrap()
    };
    let mut guests: Vec<_> = (0..8).map(join).collect();
    until(|| {
        frame(&mut host);
        guests.iter_mut().for_each(frame);
        guests.iter().all(|it| it.status() != Status::Connecting)
    });
    let errors: Vec<_> = guests.iter().filter_map(Session::error).collect();
    assert!(!errors.is_empty());
    assert!(
        errors.iter().all(|it| **it == muster::Refusal::Busy.into()),
        "{errors:?}"
    );
}

/// Games move these to other threads or into `catch_unwind`, so no release may take that away.
const _: () = {
    const fn send<T: Send>() {}
    const fn send_and_sync<T: Send + Sync>() {}
    const fn unwind_safe<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    unwind_safe::<(muster::Error, muster::Event)>();
    send::<(
        Session,
        Settings,
        muster::Playback,
        muster::discovery::Search,
    )>();
    send_and_sync::<(
        muster::Protocol,
        muster::Save,
        muster::Profile,
        muster::Error,
        muster::Event,
    )>();
};
