//! Components, hierarchies, references, resources and interest.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use muster::{Audience, Interest, Sharing, Visibility, WorldError};
use muster_bevy::ShareError;
use muster_bevy::prelude::*;

use crate::party::Party;

#[derive(Component, Replicate, Clone, Debug, PartialEq)]
struct Health(u8);

#[derive(Component, Replicate, Clone, Debug, PartialEq)]
struct Hand(String);

#[derive(Component, Replicate, Clone, Debug, PartialEq)]
struct Aim {
    #[entities]
    #[net(with = NetRef)]
    at: Entity,
    #[entities]
    #[net(with = NetRef)]
    next: Option<Entity>,
    #[entities]
    #[net(with = NetRefs)]
    friends: Vec<Entity>,
}

#[derive(Resource, Replicate, Clone, Debug, PartialEq)]
struct Score(u32);

#[derive(Resource, Default)]
struct Log(Vec<u8>);

fn game(app: &mut App) {
    app.add_plugins(MusterPlugin::new(Protocol::new("test")))
        .init_resource::<Log>()
        .replicate::<Health>()
        .replicate::<Aim>()
        .replicate_with::<Hand, Hand>(Sharing::new().audience(Audience::Owner))
        .replicate_resource::<Score>();
}

#[test]
fn spawns_changes_insertions_removals_and_despawns_arrive() {
    let (mut party, host, guest) = Party::pair(game);
    let there = party[host].spawn(Health(100));
    party[host].world().spawn(Health(1));
    party.run(0.5);
    let here = party.twin(there, host, guest).unwrap();
    assert_eq!(party[guest].all::<Health>(), [here]);
    assert_eq!(party[guest].get(here), Some(Health(100)));

    let mut placed = Transform::from_xyz(1.0001, 2.0, 3.0);
    placed.rotate_y(1.0);
    let mut entity = party[host].world().entity_mut(there);
    entity.insert(placed).remove::<Health>();
    party.run(0.5);
    let arrived = party[guest].get::<Transform>(here).unwrap();
    assert_eq!(Some(arrived), party[host].get(there));
    assert_eq!(arrived.translation.to_array(), [1.0, 2.0, 3.0]);
    assert!(arrived.rotation.abs_diff_eq(placed.rotation, 1e-4));
    assert_eq!(party[guest].get::<Health>(here), None);

    party[host].world().despawn(there);
    party.run(0.5);
    assert!(party[guest].world().get_entity(here).is_err());
}

#[test]
fn change_detection_fires_once_for_each_change_on_every_member() {
    let (mut party, host, guest) = Party::pair(|app| {
        let note = |changed: Query<&Health, Changed<Health>>, mut log: ResMut<Log>| {
            log.0.extend(changed.iter().map(|health| health.0));
        };
        app.add_plugins(game).add_systems(Update, note);
    });
    let owner = Owner(party[guest].player());
    let entities = [
        party[host].spawn(Health(100)),
        party[host].spawn((Health(50), owner)),
    ];
    for entity in entities {
        party.run(0.5);
        party[host].world().get_mut::<Health>(entity).unwrap().0 -= 1;
    }
    party.run(1.0);
    for who in [host, guest] {
        let log = &mut party[who].world().resource_mut::<Log>().0;
        log.sort_unstable();
        assert_eq!(*log, [49, 50, 99, 100]);
    }
}

#[test]
fn an_observer_finds_an_arrival_whole_and_what_it_adds_stays() {
    let (mut party, host, guest) = Party::pair(game);
    let dress = |added: On<Add, Replicated>, all: Query<&Health>, mut commands: Commands| {
        let height = all.get(added.entity).unwrap().0.into();
        (commands.entity(added.entity)).insert(Transform::from_xyz(height, 0.0, 0.0));
    };
    party[guest].app.add_observer(dress);
    let owner = Owner(party[guest].player());
    let entities = [
        party[host].spawn(Health(7)),
        party[host].spawn((Health(7), owner)),
    ];
    party.run(0.5);
    for entity in entities {
        party[host].world().entity_mut(entity).insert(Health(8));
        party.run(0.5);
        assert_eq!(
            party[guest].x(party.twin(entity, host, guest).unwrap()),
            7.0
        );
    }
}

#[test]
fn hierarchies_follow_the_hosts() {
    let (mut party, host, guest) = Party::pair(game);
    let gun = party[host].spawn(Health(1));
    let [ship, wreck] = [2, 3].map(|health| party[host].spawn(Health(health)));
    party[host].world().entity_mut(gun).insert(ChildOf(ship));
    party.run(0.5);
    let twins = [gun, ship, wreck].map(|it| party.twin(it, host, guest).unwrap());
    assert_eq!(party[guest].get(twins[0]), Some(ChildOf(twins[1])));

    party[host].world().entity_mut(gun).insert(ChildOf(wreck));
    party[host].world().despawn(ship);
    party.run(0.5);
    assert_eq!(party[guest].get(twins[0]), Some(ChildOf(twins[2])));
    assert_eq!(party[guest].all::<Health>().len(), 2);

    party[host].world().entity_mut(wreck).remove::<Replicated>();
    party.run(0.5);
    assert_eq!(party[guest].all::<Health>(), [twins[0]]);
    assert_eq!(party[host].all::<Health>().len(), 2);
}

#[test]
fn an_owner_takes_the_children_too_and_they_all_go_when_it_leaves() {
    let (mut party, host, guest) = Party::pair(game);
    let ship = party[host].spawn((Health(1), children![(Replicated, Health(2))]));
    party.run(0.5);
    let owner = Owner(party[guest].player());
    party[host].world().entity_mut(ship).insert(owner);
    party.run(0.5);
    assert_eq!(party[host].all::<Owner>().len(), 2);
    assert_eq!(party[guest].all::<Simulated>().len(), 2);

    party[guest].muster(|muster| muster.leave());
    party.run(4.0);
    assert_eq!(party[host].all::<Health>(), []);
    assert_eq!(party[guest].all::<Health>(), []);
    assert_eq!(party[guest].state::<SessionState>(), SessionState::Offline);
}

#[test]
fn entity_fields_name_the_same_entities_in_another_world() {
    let (mut party, host, guest) = Party::pair(game);
    party[guest].world().spawn_batch([(); 5]);
    let hunter = party[host].spawn(());
    let prey = party[host].spawn(Health(1));
    let aim = |at, hunter| Aim {
        at,
        next: None,
        friends: vec![hunter, at],
    };
    party[host]
        .world()
        .entity_mut(hunter)
        .insert(aim(prey, hunter));
    party.run(0.5);
    let twins = [hunter, prey].map(|it| party.twin(it, host, guest).unwrap());
    assert_ne!(twins, [hunter, prey]);
    assert_eq!(party[host].get(hunter), Some(aim(prey, hunter)));
    assert_eq!(party[guest].get(twins[0]), Some(aim(twins[1], twins[0])));

    let private = party[host].world().spawn_empty().id();
    party[host]
        .world()
        .entity_mut(hunter)
        .insert(aim(private, hunter));
    party.run(0.5);
    assert_eq!(party[host].get(hunter), Some(aim(private, hunter)));
    let unknown = aim(Entity::PLACEHOLDER, twins[0]);
    assert_eq!(party[guest].get(twins[0]), Some(unknown));
}

#[test]
fn a_resource_follows_the_hosts() {
    let (mut party, host, guest) = Party::pair(game);
    for score in [1, 2] {
        party[host].world().insert_resource(Score(score));
        party.run(0.5);
        assert_eq!(party[guest].world().get_resource(), Some(&Score(score)));
    }
    party[host].world().remove_resource::<Score>();
    party.run(0.5);
    assert!(!party[guest].world().contains_resource::<Score>());
}

#[test]
fn a_guests_own_edits_do_not_last() {
    let (mut party, host, guest) = Party::pair(game);
    let [kept, lost] = [1, 2].map(|health| party[host].spawn(Health(health)));
    party.run(0.5);
    let twins = [kept, lost].map(|it| party.twin(it, host, guest).unwrap());
    party[guest].world().entity_mut(twins[0]).insert(Health(9));
    party[guest].world().despawn(twins[1]);
    party[guest].spawn(Health(3));
    party.run(0.1);
    assert_eq!(party[guest].get(twins[0]), Some(Health(1)));
    let back = party.twin(lost, host, guest).unwrap();
    assert_eq!(party[guest].get(back), Some(Health(2)));
    assert_eq!(party[guest].all::<Health>().len(), 2);
}

#[test]
fn a_level_that_every_app_spawns_at_startup_exists_once() {
    let (mut party, host, guest) = Party::pair(|app| {
        let level = |mut commands: Commands| _ = commands.spawn((Replicated, Health(5)));
        app.add_plugins(game).add_systems(Startup, level);
    });
    let there = party[host].all::<Health>();
    assert_eq!(there.len(), 1);
    let here = party.twin(there[0], host, guest).unwrap();
    assert_eq!(party[guest].all::<Health>(), [here]);
}

#[test]
fn audiences_and_visibility_hold_from_the_spawn() {
    let (mut party, host, guest) = Party::pair(game);
    let hide = |added: On<Add, NetId>, ids: Query<&NetId, With<Health>>, mut muster: Muster| {
        if let (Ok(id), Some(mut host)) = (ids.get(added.entity), muster.as_host()) {
            (host.set_visibility(id.get(), Visibility::Only(Audience::Host))).unwrap();
        }
    };
    party[host].app.add_observer(hide);
    party[host].spawn(Health(1));
    for (who, cards) in [(host, "ace"), (guest, "two")] {
        let owner = Owner(party[who].player());
        party[host].spawn((owner, Hand(cards.into())));
    }
    for _ in 0..30 {
        party.frame();
        assert_eq!(party[guest].all::<Health>(), []);
    }
    assert_eq!(party[guest].all::<Replicated>().len(), 2);
    let hands = party[guest].all::<Hand>();
    assert_eq!(hands.len(), 1);
    assert_eq!(party[guest].get(hands[0]), Some(Hand("two".into())));
}

#[test]
fn entities_come_and_go_with_distance() {
    let (mut party, host, guest) = Party::pair(|app| {
        let interest = Interest::by::<NetTransform>(|at| at.translation.into());
        let protocol = Protocol::new("test").interest(interest.radius(100.0, 120.0));
        app.add_plugins(MusterPlugin::new(protocol));
    });
    let owner = Owner(party[guest].player());
    party[host].spawn((owner, Transform::IDENTITY));
    let rock = party[host].spawn(());
    for (x, is_seen) in [(500.0, false), (50.0, true), (500.0, false)] {
        let place = Transform::from_xyz(x, 0.0, 0.0);
        party[host].world().entity_mut(rock).insert(place);
        party.run(1.0);
        assert_eq!(party.twin(rock, host, guest).is_some(), is_seen);
        assert_eq!(party[host].x(rock), x);
    }
}

#[test]
fn a_refused_spawn_is_reported_and_stays_on_the_host() {
    let (mut party, host, _) = Party::pair(game);
    let stranger = PlayerId::new(99);
    let entity = party[host].spawn((Health(1), Owner(stranger)));
    party.frame();
    let mut errors = party[host].world().resource_mut::<Messages<ShareError>>();
    let errors: Vec<_> = errors.drain().map(|it| (it.entity, it.error)).collect();
    assert_eq!(errors, [(Some(entity), WorldError::NoPlayer(stranger))]);
    assert_eq!(party[host].all::<Health>(), [entity]);
    assert_eq!(party[host].all::<Replicated>(), []);
}

#[test]
fn an_heir_gains_what_was_hidden_from_it_and_keeps_the_resources() {
    let mut party = Party::new(game);
    let host = party.host(Settings::new().player("Ada").migration(true));
    let heir = party.join(host, Settings::new().player("Bo").migration(true));
    let deck = party[host].spawn(Hand("king".into()));
    party[host].world().insert_resource(Score(3));
    party.run(2.0);
    let twin = party.twin(deck, host, heir).unwrap();
    assert_eq!(party[heir].get::<Hand>(twin), None);

    party[host].muster(|muster| muster.leave());
    party.run(4.0);
    assert_eq!(party[heir].state::<SessionRole>(), SessionRole::Host);
    assert_eq!(party[heir].get(twin), Some(Hand("king".into())));
    assert_eq!(party[heir].world().get_resource(), Some(&Score(3)));
}
