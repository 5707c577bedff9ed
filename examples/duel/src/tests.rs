//! Two fighters on a simulated network with a round trip of 200 ms.

use std::time::Duration;

use muster::{Effect, Event, Rollback, Session, Status, View};
use muster_sim::{Conditions, Machine, Network};

use crate::rules::{self, Blow, FULL_HEALTH, Fighter, Pad};

const IDLE: Pad = Pad {
    walk: 0,
    guard: false,
    jump: false,
    punch: false,
};
const PUNCH: Pad = Pad {
    punch: true,
    ..IDLE
};
const GUARD: Pad = Pad {
    guard: true,
    ..IDLE
};

struct Ring {
    network: Network,
    host: Machine,
    rollback: Rollback,
    sessions: Vec<Session>,
}

impl Ring {
    /// Ada hosts, and she and Bo have walked up to each other.
    fn new(rollback: Rollback) -> Self {
        let network = Network::new(1);
        network.set_conditions(Conditions::new().delay(Duration::from_millis(100)));
        let host = network.machine();
        let session = Session::host(
            &rules::protocol(rollback),
            rules::settings(host.settings().player("Ada")),
        );
        let mut ring = Self {
            network,
            host,
            rollback,
            sessions: vec![session.unwrap()],
        };
        ring.join("Bo");
        ring.run(60, [1, -1].map(|walk| Pad { walk, ..IDLE }));
        ring.run(30, [IDLE; 2]);
        ring
    }

    /// Those after Bo watch.
    fn join(&mut self, name: &str) {
        let settings = self
            .network
            .machine()
            .settings()
            .player(name)
            .spectator(self.sessions.len() > 1);
        let session = Session::join(
            &rules::protocol(self.rollback),
            self.host.address(),
            rules::settings(settings),
        );
        self.sessions.push(session.unwrap());
        self.run(180, [IDLE; 2]);
    }

    fn run(&mut self, frames: u32, pads: [Pad; 2]) {
        for _ in 0..frames {
            self.network.advance(Duration::from_micros(16_667));
            for (index, session) in self.sessions.iter_mut().enumerate() {
                session.update();
                session.set_input(pads.get(index).copied().unwrap_or(IDLE));
                rules::run(session).unwrap();
                while let Some(event) = session.next_event() {
                    assert!(!matches!(event, Event::Desync(_)), "{event:?}");
                }
            }
        }
    }

    /// Ada steps up and punches, until Bo has been down for a while.
    fn knock_out(&mut self) {
        for _ in 0..FULL_HEALTH {
            self.run(10, [Pad { walk: 1, ..IDLE }, IDLE]);
            self.run(1, [PUNCH, IDLE]);
            self.run(20, [IDLE; 2]);
        }
        self.run(150, [IDLE; 2]);
    }
}

fn each<T>(view: View<'_>, part: fn(Fighter) -> T) -> Vec<T> {
    view.iter().map(|it| part(it.1)).collect()
}

#[test]
fn a_knockout_wins_a_round_and_the_rules_are_deterministic() {
    let mut ring = Ring::new(Rollback::new().check_determinism());
    ring.knock_out();
    for session in &ring.sessions {
        assert_eq!(
            each(session.latest(), |it| (it.rounds_won, it.health)),
            [(1, FULL_HEALTH), (0, FULL_HEALTH)]
        );
    }
}

#[test]
fn punches_in_one_frame_trade_because_the_host_has_no_advantage() {
    let mut ring = Ring::new(Rollback::new());
    ring.run(1, [PUNCH; 2]);
    ring.run(40, [IDLE; 2]);
    assert_eq!(
        each(ring.sessions[1].latest(), |it| it.health),
        [FULL_HEALTH - 1; 2]
    );
}

#[test]
fn a_hit_that_was_guessed_is_taken_back_when_the_guard_arrives() {
    let mut ring = Ring::new(Rollback::new().input_delay(0));
    ring.run(1, [PUNCH, IDLE]);
    ring.run(3, [IDLE; 2]);
    ring.run(5, [IDLE, GUARD]);
    let ada = &ring.sessions[0];
    assert_eq!(each(ada.view(), |it| it.health)[1], FULL_HEALTH - 1);
    assert_eq!(each(ada.latest(), |it| it.health)[1], FULL_HEALTH);
    ring.run(60, [IDLE, GUARD]);
    let ada = &mut ring.sessions[0];
    assert_eq!(each(ada.view(), |it| it.health), [FULL_HEALTH; 2]);
    let first = ada.next_effect();
    assert!(matches!(
        first,
        Some(Effect::Shown {
            effect: Blow::Hit,
            ..
        })
    ));
}

#[test]
fn a_spectator_comes_late_and_the_score_outlasts_the_host() {
    let mut ring = Ring::new(Rollback::new());
    ring.knock_out();
    ring.join("Cy");
    assert_eq!(each(ring.sessions[2].latest(), |it| it.rounds_won), [1, 0]);
    ring.host.crash();
    ring.sessions.remove(0);
    ring.run(480, [IDLE; 2]);
    for session in &ring.sessions {
        assert_eq!(
            (session.status(), each(session.latest(), |it| it.rounds_won)),
            (Status::Live, vec![1, 0])
        );
    }
}
