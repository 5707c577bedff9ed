//! What a save keeps, and what happens to its file.

use std::fs;

use muster::{
    EntityId, Error, FileProblem, PlayerId, Protocol, Save, Settings, Status, Visibility,
};

use crate::game::*;

const ADA: PlayerId = PlayerId::new(1);
const BO: PlayerId = PlayerId::new(2);

struct Camp {
    party: Party,
    wagon: EntityId,
    hut: EntityId,
    unseen: EntityId,
    burnt: EntityId,
}

/// Ada hosts, and Bo has a wagon and a hut that stays.
fn camp() -> Camp {
    let mut party = Party::host(&protocol(), player("Ada").property("map", "dunes")).unwrap();
    party.join(player("Bo"));
    party.idle(1);
    let mut host = party.as_host();
    let burnt = host.spawn(body(0.0)).unwrap();
    host.spawn_for(ADA, body(1.0)).unwrap();
    let wagon = host.spawn_for(BO, (body(2.0), Secret(77))).unwrap();
    host.spawn_under(wagon, cargo(Order::Guard(wagon))).unwrap();
    let hut = host.spawn_for(BO, cargo(Order::Say("hi".into()))).unwrap();
    host.set_stays(hut, true).unwrap();
    host.set_key(hut, 1 << 50).unwrap();
    let unseen = host.spawn(body(4.0)).unwrap();
    host.set_visibility(unseen, Visibility::Everywhere).unwrap();
    host.set_hidden(unseen, BO, true).unwrap();
    host.set_value(Score(vec![(BO, 9)])).unwrap();
    party.idle(1);
    party.as_host().despawn(burnt);
    Camp {
        party,
        wagon,
        hut,
        unseen,
        burnt,
    }
}

fn save() -> Save {
    camp().party.sessions[0].save().unwrap()
}

#[test]
fn a_world_comes_back_whole_and_its_players_to_their_entities() {
    let mut camp = camp();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saves/camp.save");
    camp.party.sessions[0].save().unwrap().write(&path).unwrap();

    let settings = player("Ada").world(Save::open(&path).unwrap());
    let mut party = Party::host(&protocol(), settings).unwrap();
    let before = contents(camp.party.as_host().view());
    assert_eq!(before.len(), 6);
    assert_eq!(contents(party.as_host().view()), before);
    assert_eq!(party.as_host().tick(), camp.party.as_host().tick());
    assert_eq!(party.as_host().find(1 << 50), Some(camp.hut));
    let roster = party.sessions[0].roster();
    assert_eq!(roster.properties().text("map"), Some("dunes"));
    assert_eq!(roster.host(), Some(ADA));
    assert!(roster.get(BO).unwrap().is_away());

    party.join(player("Cy"));
    party.join(player("Bo"));
    party.idle(2);
    assert_eq!(party.sessions[1].player(), Some(PlayerId::new(3)));
    assert!(party.sessions[1].latest().contains(camp.unseen));
    let bo = &party.sessions[2];
    assert_eq!((bo.status(), bo.player()), (Status::Live, Some(BO)));
    assert_eq!(bo.latest().owner(camp.wagon), Some(BO));
    assert_eq!(bo.latest().get::<Secret>(camp.wagon), None);
    assert!(!bo.latest().contains(camp.unseen));
}

#[test]
fn the_id_of_a_despawned_entity_stays_unused_through_two_saves() {
    let camp = camp();
    let mut save = camp.party.sessions[0].save().unwrap();
    let mut used = vec![camp.burnt];
    for spawns in [true, false, true] {
        let mut party = Party::host(&protocol(), player("Ada").world(save)).unwrap();
        if spawns {
            let id = party.as_host().spawn(body(0.0)).unwrap();
            assert!(!used.contains(&id));
            used.push(id);
            party.as_host().despawn(id);
        }
        save = party.sessions[0].save().unwrap();
    }
}

#[test]
fn a_former_guest_hosts_from_its_own_seat_and_a_stranger_from_the_hosts() {
    for (name, seat, away) in [("Bo", BO, ADA), ("Zed", ADA, BO)] {
        let party = Party::host(&protocol(), player(name).world(save())).unwrap();
        let (session, roster) = (&party.sessions[0], party.sessions[0].roster());
        assert_eq!((session.player(), roster.host()), (Some(seat), Some(seat)));
        assert_eq!(roster.get(seat).unwrap().name(), name);
        assert!(roster.get(away).unwrap().is_away());
    }
}

#[test]
fn without_its_players_a_world_keeps_only_what_stays() {
    let camp = camp();
    let save = camp.party.sessions[0].save().unwrap().without_players();
    let mut party = Party::host(&protocol(), Settings::new().world(save)).unwrap();
    party.idle(1);
    let host = party.as_host();
    let left: Vec<_> = host.iter::<()>().map(|(id, ())| id).collect();
    assert_eq!(left, [camp.hut, camp.unseen]);
    assert_eq!((host.owner(camp.hut), host.roster().len()), (None, 0));
}

#[test]
fn a_guest_cannot_save_and_limits_are_named() {
    assert!(matches!(
        camp().party.sessions[1].save(),
        Err(Error::NotAllowed(_))
    ));
    let refusal = |protocol: Protocol, settings: Settings| {
        let party = Party::host(&protocol, settings.world(save()));
        party.err().unwrap().to_string()
    };
    assert!(refusal(protocol(), player("Ada").max_entities(2)).contains("max_entities"));
    assert!(refusal(Protocol::new("chess"), player("Ada")).contains("another game, \"caravan\""));
}

#[test]
fn any_damage_is_reported_by_path_and_the_file_is_never_overwritten() {
    let (save, folder) = (save(), tempfile::tempdir().unwrap());
    let (path, good) = (folder.path().join("camp.save"), save.as_bytes());
    let flipped = (0..good.len()).map(|at| {
        let mut bytes = good.to_vec();
        bytes[at] ^= 1 << (at % 8);
        bytes
    });
    let cut = (1..good.len()).step_by(7).map(|len| good[..len].to_vec());
    for bytes in flipped.chain(cut) {
        fs::write(&path, &bytes).unwrap();
        let message = Save::open(&path).unwrap_err().to_string();
        assert!(message.starts_with(path.to_str().unwrap()), "{message}");
        let refusal = save.write(&path).unwrap_err();
        assert!(matches!(refusal.problem, FileProblem::InTheWay(_)));
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn a_missing_foreign_or_newer_file_says_which_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let missing = Save::open(folder.path().join("none")).unwrap_err();
    assert_eq!(missing.problem, FileProblem::NotFound);
    let problem = |bytes: &[u8]| Save::from_bytes(bytes).unwrap_err().problem;
    assert_eq!(problem(b"Dear diary"), FileProblem::WrongKind("save"));
    assert_eq!(problem(b"MUSTSAVE\x06\0\0\0...."), FileProblem::Newer(6));
}

#[test]
fn a_save_replaces_an_earlier_one_and_leaves_no_draft() {
    let (mut camp, folder) = (camp(), tempfile::tempdir().unwrap());
    let path = folder.path().join("camp.save");
    save().write(&path).unwrap();
    camp.party.idle(1);
    let later = camp.party.sessions[0].save().unwrap();
    later.write(&path).unwrap();
    assert_eq!(Save::open(&path).unwrap().tick(), save().tick() + 25);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_save_of_format_1_opens() {
    let save = Save::from_bytes(include_bytes!("data/format-1.save")).unwrap();
    let mut party = Party::host(&protocol(), player("Ada").world(save)).unwrap();
    assert_eq!(
        contents(party.as_host().view()),
        contents(camp().party.as_host().view())
    );
    assert_eq!(party.sessions[0].roster().get(BO).unwrap().name(), "Bo");
}

#[test]
fn saving_clears_away_the_drafts_of_writers_that_were_killed_and_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    for process in 0..20 {
        fs::write(at(&format!(".muster-{process}-0.draft")), "half a save").unwrap();
    }
    fs::write(at(".muster-my-notes.draft"), "Dear diary").unwrap();
    let live_writer = fs::File::create(at(".muster-99-0.draft")).unwrap();
    live_writer.lock().unwrap();

    save().write(at("camp.save")).unwrap();
    let files = fs::read_dir(folder.path()).unwrap();
    let mut names: Vec<_> = files.map(|it| it.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(
        names,
        [".muster-99-0.draft", ".muster-my-notes.draft", "camp.save"]
    );
}

#[test]
fn writers_in_one_folder_leave_each_others_drafts_alone() {
    let (save, folder) = (save(), tempfile::tempdir().unwrap());
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let (save, path) = (&save, folder.path().join(format!("{}.save", writer % 2)));
            scope.spawn(move || (0..10).for_each(|_| save.write(&path).unwrap()));
        }
    });
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
