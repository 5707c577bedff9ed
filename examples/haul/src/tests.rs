//! A crew on a simulated network with a round trip of 200 ms.

use std::time::Duration;

use muster::{Session, Status, View};
use muster_sim::{Conditions, Machine, Network};

use crate::rules::{self, Body, Controls, Delivered, Kind};

const FRAMES_A_SECOND: u32 = 30;

struct Crew {
    network: Network,
    first_host: Machine,
    sessions: Vec<Session>,
}

impl Crew {
    /// The first of them hosts.
    fn of(names: &[&str]) -> Self {
        let network = Network::new(1);
        network.set_conditions(Conditions::new().delay(Duration::from_millis(100)));
        let first_host = network.machine();
        let settings = |machine: &Machine, name| rules::settings(machine.settings().player(name));
        let host = Session::host(&rules::protocol(), settings(&first_host, names[0]));
        let mut crew = Self {
            network,
            first_host,
            sessions: vec![host.unwrap()],
        };
        for name in &names[1..] {
            let settings = settings(&crew.network.machine(), name);
            let guest = Session::join(&rules::protocol(), crew.first_host.address(), settings);
            crew.sessions.push(guest.unwrap());
            crew.run(3 * FRAMES_A_SECOND, None);
        }
        crew
    }

    /// The `pusher` walks to the right, where a crate stands in each worker's way.
    fn run(&mut self, frames: u32, pusher: Option<usize>) {
        for _ in 0..frames {
            self.network
                .advance(Duration::from_secs(1) / FRAMES_A_SECOND);
            for (index, session) in self.sessions.iter_mut().enumerate() {
                session.update();
                let heading = [i8::from(pusher == Some(index)), 0];
                session.set_input(Controls { heading });
                rules::run(session).unwrap();
            }
        }
    }
}

/// How far to the right the body of this kind is that is in the session's own worker's row.
fn own(session: &Session, view: View<'_>, wanted: Kind) -> f32 {
    let worker = view.owned_by(session.player().unwrap()).next().unwrap();
    let row = view.get::<Body>(worker).unwrap().position[1];
    let mut bodies = view.iter::<(Body, Kind)>().map(|(_, it)| it);
    let is_wanted =
        |(body, kind): &(Body, Kind)| *kind == wanted && (body.position[1] - row).abs() < 1.0;
    bodies.find(is_wanted).unwrap().0.position[0]
}

#[test]
fn a_guest_sees_its_worker_and_its_crate_move_before_the_host_has_heard() {
    let mut crew = Crew::of(&["Ada", "Bo"]);
    crew.run(4, Some(1));
    let guest = &crew.sessions[1];
    assert_eq!(own(guest, guest.latest(), Kind::Worker), -14.0);
    assert!(own(guest, guest.view(), Kind::Worker) > -13.9);

    crew.run(2 * FRAMES_A_SECOND, Some(1));
    let guest = &crew.sessions[1];
    let lead = own(guest, guest.view(), Kind::Crate) - own(guest, guest.latest(), Kind::Crate);
    assert!(
        lead > 0.3,
        "the crate is drawn {lead} ahead of the host's word"
    );

    let corrections = guest.stats().prediction.corrections;
    crew.run(FRAMES_A_SECOND, Some(1));
    assert_eq!(crew.sessions[1].stats().prediction.corrections, corrections);
}

#[test]
fn a_guest_sees_another_players_push_as_early_as_its_own() {
    let mut crew = Crew::of(&["Ada", "Bo", "Cy"]);
    crew.run(2 * FRAMES_A_SECOND + 4, Some(1));
    let furthest = |session: &Session| {
        let bodies = session.view().iter::<(Body, Kind)>().map(|(_, it)| it);
        let crates = bodies.filter(|it| it.1 == Kind::Crate);
        crates.map(|it| it.0.position[0]).fold(f32::MIN, f32::max)
    };
    let [host, pusher, watcher] = [0, 1, 2].map(|it| furthest(&crew.sessions[it]));
    assert!(pusher > host + 0.2, "{pusher} against the host's {host}");
    assert!((watcher - pusher).abs() < 0.1, "{watcher} against {pusher}");
}

#[test]
fn the_crew_carries_on_after_the_host_crashes() {
    let mut crew = Crew::of(&["Ada", "Bo", "Cy"]);
    let delivered = |crew: &Crew| -> Vec<_> {
        crew.sessions
            .iter()
            .map(|it| it.view().value().map(|Delivered(count)| count))
            .collect()
    };
    crew.run(9 * FRAMES_A_SECOND, Some(0));
    assert_eq!(delivered(&crew), [Some(1); 3]);

    crew.first_host.crash();
    crew.sessions.remove(0);
    crew.run(7 * FRAMES_A_SECOND, None);
    assert!(crew.sessions.iter().all(|it| it.status() == Status::Live));
    let guest = crew.sessions.iter().position(|it| !it.is_host()).unwrap();
    assert!(crew.sessions[1 - guest].is_host());

    crew.run(9 * FRAMES_A_SECOND, Some(guest));
    assert_eq!(delivered(&crew), [Some(2); 2]);
}
