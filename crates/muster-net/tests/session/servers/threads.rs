//! A server in real time: its pool of threads, and its admin routes.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Mutex;

use muster::server::{Server, ServerError, ServerSettings};
use muster::transport::{Quic, QuicConfig};
use muster::{Status, To};

use super::{Arena, Live, metric};
use crate::game::{Clock, chat};

/// A room that hangs waits until the test lets go of this.
static GATE: Mutex<()> = Mutex::new(());

pub fn hang() {
    drop(GATE.lock());
}

#[test]
fn rooms_that_hang_or_panic_hold_up_no_other_though_there_is_one_thread() {
    let mut live = Live::new(
        ServerSettings::new()
            .threads(1)
            .spare_rooms(0)
            .on_demand(true),
    );
    let [hung, also_hung, faulty, sound] = ["a", "b", "c", "d"].map(|room| live.join(room));
    let gate = GATE.lock().unwrap();
    for (guest, order) in [(hung, "hang"), (also_hung, "hang"), (faulty, "panic")] {
        live.guests[guest].send(To::Host, &chat(order)).unwrap();
    }
    live.until(|it| {
        [hung, also_hung]
            .iter()
            .all(|&guest| it.guests[guest].status() == Status::HostAway)
    });
    let clock = |live: &Live| live.guests[sound].latest().value::<Clock>().unwrap().0;
    let before = clock(&live);
    live.until(|it| clock(it) > before + 15 && metric(&it.server.metrics(), "rooms_stuck") == 2.0);
    live.join("e");
    assert_eq!(metric(&live.server.metrics(), "panics_total"), 1.0);

    drop(gate);
    live.until(|it| it.guests.iter().all(|it| it.status() == Status::Live));
    assert_eq!(
        live.server
            .room(&"a".parse().unwrap())
            .unwrap()
            .session
            .roster()
            .len(),
        1
    );
    live.stop();
}

fn ask(address: SocketAddr, request: &str) -> String {
    let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
    write!(
        stream,
        "{request} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n"
    )
    .unwrap();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn health_and_metrics_are_served_only_when_asked_for() {
    assert_eq!(
        Live::new(ServerSettings::new()).server.admin_address(),
        None
    );
    let mut live = Live::new(
        ServerSettings::new()
            .on_demand(true)
            .admin(([127, 0, 0, 1], 0).into()),
    );
    let admin = live.server.admin_address().unwrap();
    // A client that says nothing holds nobody up.
    let _silent = TcpStream::connect(admin).unwrap();
    live.join("a");
    live.until(|_| metric(&ask(admin, "GET /metrics"), "players") == 1.0);
    let metrics = ask(admin, "GET /metrics");
    assert_eq!(
        ["rooms", "rooms_in_use", "joins_total"].map(|it| metric(&metrics, it)),
        [2.0, 1.0, 1.0]
    );
    assert!(
        metric(&metrics, "sent_bytes_total") > 0.0 && metric(&metrics, "frame_seconds_count") > 0.0
    );
    for (request, status) in [
        ("GET /health", "200"),
        ("POST /health", "405"),
        ("GET /", "404"),
    ] {
        assert!(
            ask(admin, request).starts_with(&format!("HTTP/1.1 {status}")),
            "{request}"
        );
    }
    live.server.drain();
    live.until(|_| ask(admin, "GET /health").ends_with("draining\n"));

    let taken = ServerSettings::new()
        .transport(Quic::bind(QuicConfig::loopback()).unwrap())
        .admin(admin);
    assert!(matches!(
        Server::bind(taken, Arena::open),
        Err(ServerError::Admin { .. })
    ));
    live.stop();
}
