//! A server that drains, restarts or is killed.

use std::path::Path;

use muster::server::{ServerError, ServerSettings};
use muster::{Autosave, Error, Event, Refusal, RoomName, Save, Settings, Status};

use super::Farm;
use crate::game::Stick;
use crate::table::{named, seconds};

/// Has each room go on from its file in `folder`, and save there as it closes.
pub fn saved_in(folder: &Path) -> impl Fn(&RoomName, Settings) -> Settings + Send + Sync + use<> {
    let folder = folder.to_owned();
    move |name, settings| {
        let path = folder.join(name.as_str());
        let settings = Save::open(&path)
            .into_iter()
            .fold(settings.max_players(2), Settings::world);
        settings.autosave(Autosave::to(path).every(seconds(3600.0)))
    }
}

#[test]
fn a_draining_server_takes_no_newcomers_and_lets_its_matches_finish() {
    let mut farm = Farm::new(
        ServerSettings::new()
            .drain_timeout(seconds(100.0))
            .on_demand(true),
        |_, it| it,
    );
    let [ada, bob] =
        [("a", 1), ("b", 2)].map(|(room, key)| farm.join(room, named("Ada").secret([key; 32])));
    farm.server().drain();
    for room in ["a", "new", ""] {
        let guest = farm.knock(room, named("Eve"));
        assert_eq!(farm.table.until_refused(0.3, guest), Refusal::Closed);
    }
    assert_eq!(farm.server().open("c"), Err(ServerError::ShuttingDown));
    assert!(farm.room("a").is_draining);
    farm.table.crash(ada);
    let ada = farm.join("a", named("Ada").secret([1; 32]));
    farm.table[bob].leave();
    farm.table.run(90.0);
    assert_eq!(
        (farm.rooms(), farm.room_of(ada)),
        (vec!["a".into()], "a".into())
    );
    assert_eq!(farm.table.until_closed(ada), Some(Error::HostLeft));
    farm.table.run(1.0);
    assert!(farm.server().is_finished());
}

#[test]
fn the_guests_of_50_rooms_have_their_ships_again_after_a_restart_or_a_kill() {
    for is_planned in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let mut farm = Farm::new(ServerSettings::new(), saved_in(folder.path()));
        let guests = Vec::from_iter((0..100).map(|_| farm.knock("", named("Pilot"))));
        farm.table.until(10.0, |table| {
            guests.iter().all(|&it| table.ships(it).len() == 2)
        });
        for step in [1, 0] {
            guests
                .iter()
                .for_each(|&it| farm.table[it].set_input(Stick(step)));
            farm.table.run(0.5);
        }
        let state = |farm: &Farm| {
            Vec::from_iter(
                guests
                    .iter()
                    .map(|&it| (farm.room_of(it), farm.table.ships(it))),
            )
        };
        let before = state(&farm);
        if is_planned {
            farm.server().restart(seconds(20.0));
            farm.table.run(1.0);
            assert!(farm.server().is_finished());
        } else {
            for name in farm.rooms() {
                farm.room(&name)
                    .session
                    .save()
                    .unwrap()
                    .write(folder.path().join(&name))
                    .unwrap();
            }
            farm.machine.crash();
        }
        farm.table.run(3.0);
        for &guest in &guests {
            assert_eq!(
                farm.table
                    .events(guest)
                    .contains(&Event::HostRestarting(seconds(20.0))),
                is_planned
            );
        }
        farm.start(ServerSettings::new(), saved_in(folder.path()));
        farm.table.until(10.0, |table| {
            guests.iter().all(|&it| table[it].status() == Status::Live)
        });
        farm.table.run(0.5);
        assert_eq!(state(&farm), before);
    }
}

#[test]
fn with_no_save_a_restarted_server_seats_its_guests_in_the_same_rooms_afresh() {
    let mut farm = Farm::new(ServerSettings::new(), |_, it| it.max_players(2));
    let guests = [(); 5].map(|()| farm.join("", named("Pilot")));
    let rooms = guests.map(|it| farm.room_of(it));
    farm.start(ServerSettings::new(), |_, it| it.max_players(2));
    farm.table.run(8.0);
    assert_eq!(guests.map(|it| farm.room_of(it)), rooms);
    for guest in guests {
        assert!(
            farm.table
                .ships(guest)
                .iter()
                .any(|it| it.1 == farm.table[guest].player())
        );
    }
}

#[test]
fn a_room_that_would_overwrite_the_saves_of_another_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.save");
    let autosave = Autosave::to(&path);
    let mut farm = Farm::new(ServerSettings::new().spare_rooms(0), move |_, it| {
        it.autosave(autosave.clone())
    });
    let first = farm.server().open("first").unwrap();
    let refusal = farm.server().open("second").unwrap_err().to_string();
    assert!(refusal.contains("the room first autosaves to"), "{refusal}");
    assert!(!path.exists(), "the refused room has saved");

    farm.server().close(&first);
    farm.table.run(1.0);
    assert!(path.exists());
    farm.server().open("second").unwrap();
}
