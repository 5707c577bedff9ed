//! Messages between members, read and observed.

use bevy_app::prelude::*;
use bevy_ecs::entity::MapEntities;
use bevy_ecs::prelude::*;
use muster::{Delivery, Error};
use muster_bevy::prelude::*;

use crate::party::Party;

#[derive(Replicate, Clone)]
struct Chat(String);

#[derive(Replicate, MapEntities, Clone)]
struct Explode(
    #[entities]
    #[net(with = NetRef)]
    Entity,
);

#[derive(Component)]
struct Exploded;

#[derive(Resource, Default)]
struct Heard(Vec<(Option<PlayerId>, String)>);

fn game(app: &mut App) {
    let read = |mut chats: MessageReader<Received<Chat>>, mut heard: ResMut<Heard>| {
        (heard.0).extend(chats.read().map(|it| (it.from, it.message.0.clone())));
    };
    let explode = |incoming: On<Received<Explode>>, mut commands: Commands| {
        commands.entity(incoming.message.0).insert(Exploded);
    };
    app.add_plugins(MusterPlugin::new(Protocol::new("test")))
        .init_resource::<Heard>()
        .add_net_message::<Chat>(Delivery::Ordered)
        .add_mapped_net_message::<Explode>(Delivery::Ordered)
        .add_systems(Update, read)
        .add_observer(explode);
}

#[test]
fn everyone_reads_a_message_once_with_its_sender() {
    let (mut party, host, guest) = Party::pair(game);
    let sent = party[guest].muster(|muster| muster.send(To::Everyone, Chat("hello".into())));
    sent.unwrap();
    party.run(0.5);
    let expected = [(Some(party[guest].player()), "hello".to_owned())];
    for who in [host, guest] {
        assert_eq!(party[who].world().resource::<Heard>().0, expected);
    }
}

#[test]
fn a_timed_message_finds_the_entity_that_it_names() {
    let (mut party, host, guest) = Party::pair(game);
    party[guest].world().spawn_batch([(); 5]);
    let at_once = |added: On<Add, NetId>, mut muster: Muster| {
        (muster.send_timed(To::Everyone, Explode(added.entity))).unwrap();
    };
    party[host].app.add_observer(at_once);
    let mine = party[host].spawn(());
    party.run(0.5);
    assert_eq!(party[host].all::<Exploded>(), [mine]);
    let twin = party.twin(mine, host, guest).unwrap();
    assert_eq!(party[guest].all::<Exploded>(), [twin]);
}

#[test]
fn a_message_goes_only_the_way_that_it_was_added_for() {
    let (mut party, host, guest) = Party::pair(|app: &mut App| {
        let read = |chat: On<Received<Chat>>, mut heard: ResMut<Heard>| {
            heard.0.push((chat.from, chat.message.0.clone()));
        };
        let explode = |incoming: On<Received<Explode>>, mut commands: Commands| {
            commands.entity(incoming.message.0).insert(Exploded);
        };
        app.add_plugins(MusterPlugin::new(Protocol::new("test")))
            .init_resource::<Heard>()
            .add_net_message_to_host::<Chat>(Delivery::Ordered)
            .add_net_message_from_host::<Explode>(Delivery::Ordered)
            .map_net_message::<Explode>()
            .add_observer(read)
            .add_observer(explode);
    });
    party[guest].world().spawn_batch([(); 5]);
    let mine = party[host].spawn(());
    party.run(0.5);
    let twin = party.twin(mine, host, guest).unwrap();
    for outcome in [
        party[guest].muster(move |muster| muster.send(To::Everyone, Explode(twin))),
        party[guest].muster(|muster| muster.send(To::Everyone, Chat("no".into()))),
    ] {
        assert!(matches!(outcome, Err(Error::NotAllowed(_))));
    }
    (party[guest].muster(|muster| muster.send(To::Host, Chat("yes".into())))).unwrap();
    (party[host].muster(move |muster| muster.send(To::Everyone, Explode(mine)))).unwrap();
    party.run(0.5);
    let expected = [(Some(party[guest].player()), "yes".to_owned())];
    assert_eq!(party[host].world().resource::<Heard>().0, expected);
    assert_eq!(party[guest].all::<Exploded>(), [twin]);
}

#[test]
fn sending_with_no_session_fails() {
    let mut party = Party::new(game);
    let alone = party.add();
    let sent = party[alone].muster(|muster| muster.send(To::Host, Chat("anyone?".into())));
    assert_eq!(sent, Err(Error::NotConnected));
}
