//! Joining while the system waits for the player to allow it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use muster::transport::{
    Address, CloseReason, ConnectionId, Fingerprint, Time, Transport, TransportError,
    TransportEvent,
};
use muster::{Error, Event, Permission, Session, Status};
use muster_sim::{Machine, SimTransport};

use crate::game;
use crate::table::{Table, named};

const PERMISSION: Permission = Permission::LocalNetwork;

/// A transport whose dials go nowhere until it is allowed.
struct Guarded {
    inner: SimTransport,
    is_allowed: Arc<AtomicBool>,
    held: Vec<ConnectionId>,
    next_id: ConnectionId,
}

impl Transport for Guarded {
    fn now(&self) -> Time {
        self.inner.now()
    }

    fn listen(&mut self) -> Result<(), TransportError> {
        self.inner.listen()
    }

    fn addresses(&self) -> Vec<Address> {
        self.inner.addresses()
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        self.inner.fingerprint()
    }

    fn connect(
        &mut self,
        to: &Address,
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        if self.is_allowed.load(Ordering::Relaxed) {
            return self.inner.connect(to, expected);
        }
        self.next_id.0 += 1;
        self.held.push(self.next_id);
        Ok(self.next_id)
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        let is_asking = !self.is_allowed.load(Ordering::Relaxed);
        for &connection in self.held.iter().filter(|_| is_asking) {
            handle(TransportEvent::NeedsPermission {
                connection,
                permission: PERMISSION,
            });
        }
        self.inner.receive(handle);
    }

    fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        self.inner.send(connection, datagram);
    }

    fn flush(&mut self) {}

    fn close(&mut self, connection: ConnectionId) {
        if self.held.extract_if(.., |it| *it == connection).count() == 0 {
            self.inner.close(connection);
        }
    }
}

struct Visit {
    table: Table,
    host: Machine,
    guest: Session,
    is_allowed: Arc<AtomicBool>,
}

impl Visit {
    fn new() -> Self {
        let (mut table, is_allowed) = (Table::new(), Arc::<AtomicBool>::default());
        let host = table.host(named("Ada"));
        let transport = Guarded {
            inner: table.network.machine().transport(),
            is_allowed: is_allowed.clone(),
            held: Vec::new(),
            next_id: ConnectionId(1 << 40),
        };
        let (host, settings) = (
            table.machine(host).clone(),
            named("Bo").transport(transport),
        );
        let guest = Session::join(&game::protocol(), host.address(), settings).unwrap();
        Self {
            table,
            host,
            guest,
            is_allowed,
        }
    }

    fn run(&mut self, seconds: u32) -> Vec<Event> {
        for _ in 0..seconds * 60 {
            self.table.step();
            self.guest.update();
            while self.guest.next_tick().is_some() {}
        }
        std::iter::from_fn(|| self.guest.next_event()).collect()
    }
}

#[test]
fn a_player_who_takes_a_minute_to_allow_it_is_told_once_and_joins() {
    let mut visit = Visit::new();
    assert_eq!(visit.run(60), [Event::PermissionNeeded(PERMISSION)]);
    visit.is_allowed.store(true, Ordering::Relaxed);
    visit.run(7);
    assert_eq!(visit.guest.status(), Status::Live);
}

#[test]
fn a_player_who_never_allows_it_gets_an_error_with_the_cure() {
    let mut visit = Visit::new();
    visit.run(121);
    let error = visit.guest.error().unwrap();
    assert!(matches!(
        error,
        Error::Unreachable {
            reason: CloseReason::NotPermitted(PERMISSION),
            ..
        }
    ));
    assert!(error.to_string().contains("System Settings"), "{error}");
}

#[test]
fn once_it_is_allowed_a_host_that_is_gone_times_out_as_usual() {
    let mut visit = Visit::new();
    visit.run(30);
    visit.host.crash();
    visit.is_allowed.store(true, Ordering::Relaxed);
    assert_eq!(visit.run(9), []);
    assert!(matches!(
        visit.run(2)[..],
        [Event::Closed(Error::NoAnswer { .. })]
    ));
}
