//! The reported changes add up to the latest state, and give the true reason for each removal.

use super::harness::Game;
use super::types::*;
use crate::base::ids::{EntityId, PlayerId, Team};
use crate::replication::host::ReplicationHost;
use crate::schema::protocol::Interest;
use crate::session::sync::{GuestChange, GuestSync};
use crate::world::changes::Change;

const LOCAL: PlayerId = PlayerId::new(90);

#[test]
fn the_hosts_latest_state_waits_for_its_changes_at_a_low_send_rate() {
    let mut game = Game::new(&protocol().send_rate(6), 0);
    game.host.add_player(LOCAL, None, true);
    let id = game.world().spawn(Health(0)).unwrap();
    game.run(1);
    assert!(game.host.changes().eq([Change::Spawned(id)]));
    let mut known = Health(0);
    for health in 1..=20 {
        game.world().set(id, Health(health)).unwrap();
        game.run(1);
        if game.host.changes().count() > 0 {
            known = game.host.latest().get(id).unwrap();
        }
        assert_eq!(game.host.latest().get(id), Some(known));
    }
    assert!(known.0 > 15);
}

#[test]
fn the_hosts_player_is_told_what_it_loses_by_changing_sides() {
    let mut game = Game::new(&protocol(), 0);
    game.host.add_player(LOCAL, Some(Team(0)), true);
    let id = game.world().spawn(Orders(1)).unwrap();
    game.world().set_team(id, Some(Team(0))).unwrap();
    game.run(2);
    assert_eq!(game.host.changes().count(), 1);
    game.host.set_player_team(LOCAL, Some(Team(1)));
    game.run(2);
    let changes: Vec<_> = game.host.changes().collect();
    let latest = game.host.latest();
    assert!(matches!(changes[..], [Change::Changed(_, set)] if latest.changed::<Orders>(set)));
    assert!(!latest.has::<Orders>(id));
}

#[test]
fn an_heir_is_told_of_a_component_that_is_gone_by_its_first_tick() {
    let mut game = Game::new(&protocol(), 1);
    let id = game
        .world()
        .spawn((Health(1), Aim(EntityId::default())))
        .unwrap();
    game.host.set_heir(game.guests[0].id, true);
    game.run(30);
    game.guests[0].changes();
    let heir = game.player(0);
    game.take_over(0);
    game.host.add_player(heir, None, true);
    game.world().remove::<Aim>(id).unwrap();
    game.run(1);
    let changes: Vec<_> = game.host.changes().collect();
    let latest = game.host.latest();
    let tells = |it: &Change| matches!(*it, Change::Changed(_, set) if latest.changed::<Aim>(set));
    assert!(changes.iter().any(tells), "{changes:?}");
}

#[test]
fn a_guest_that_drops_its_world_is_told_that_the_values_went() {
    let mut game = Game::new(&protocol(), 1);
    game.world().set_value(Clock(5)).unwrap();
    game.run(30);
    let guest = &mut game.guests[0];
    guest.changes();
    guest
        .replication
        .notify(GuestChange::Relinked { keeps_world: false }, game.now);
    assert_eq!(guest.replication.latest().value::<Clock>(), None);
    assert!(matches!(guest.changes()[..], [Change::Values(_)]));
}

#[test]
fn a_child_that_leaves_view_as_its_old_parent_dies_is_not_reported_dead() {
    for lost_frames in [0, 1, 3] {
        let mut game = Game::new(&protocol(), 1);
        game.guests[0].link(100, 0.0);
        let carrier = game.world().spawn(Health(1)).unwrap();
        let flag = game.world().spawn_under(carrier, Health(2)).unwrap();
        game.run(10);
        game.guests[0].changes();
        let player = game.player(0);
        game.world().set_parent(flag, None).unwrap();
        game.world().set_hidden(flag, player, true).unwrap();
        game.lose(0, lost_frames);
        game.world().despawn(carrier);
        game.run(30);
        let expected = [Change::LeftView(flag), Change::Despawned(carrier)];
        assert_eq!(game.guests[0].changes(), expected);
    }
}

#[test]
fn a_child_spawned_as_its_parent_and_the_viewpoint_jump_together_is_seen() {
    let interest = Interest::by(|body: &Body| body.position).radius(100.0, 120.0);
    let mut game = Game::new(&protocol().interest(interest), 1);
    let player = game.player(0);
    let ship = game.world().spawn_for(player, at(0.0)).unwrap();
    let escort = game.world().spawn(at(10.0)).unwrap();
    game.run(10);
    game.world().set(ship, at(2000.0)).unwrap();
    game.world().set(escort, at(2010.0)).unwrap();
    game.world().set(escort, Health(1)).unwrap();
    let turret = game.world().spawn_under(escort, Health(2)).unwrap();
    game.run(10);
    assert!(game.guests[0].replication.latest().contains(turret));
}

#[test]
fn a_child_put_under_a_far_entity_of_ones_own_is_seen() {
    let interest = Interest::by(|body: &Body| body.position).radius(100.0, 120.0);
    let mut game = Game::new(&protocol().interest(interest), 1);
    let player = game.player(0);
    let ship = game.world().spawn_for(player, at(2000.0)).unwrap();
    let mine = game.world().spawn(at(2000.0)).unwrap();
    game.world().set_viewpoint(player, Some([0.0; 3])).unwrap();
    game.run(10);
    game.world().set_parent(mine, Some(ship)).unwrap();
    game.run(10);
    assert!(game.guests[0].replication.latest().contains(mine));
}

#[test]
fn a_large_child_on_its_way_does_not_come_back_from_its_old_parents_despawn() {
    let mut game = Game::new(&protocol(), 1);
    game.guests[0].link(100, 0.0);
    let carrier = game.world().spawn(Health(1)).unwrap();
    let barge = game.world().spawn_under(carrier, Health(2)).unwrap();
    game.run(10);
    let mut changes = game.guests[0].changes();
    game.world().set(barge, Cargo(vec![1; 5000])).unwrap();
    game.world().set_parent(barge, None).unwrap();
    game.lose(0, 2);
    game.world().despawn(barge);
    game.world().despawn(carrier);
    for _ in 0..60 {
        game.run(1);
        changes.extend(game.guests[0].changes());
    }
    changes.retain(
        |change| matches!(*change, Change::Spawned(id) | Change::Despawned(id) if id == barge),
    );
    assert_eq!(changes, [Change::Spawned(barge), Change::Despawned(barge)]);
}

#[test]
fn two_heirs_of_one_world_give_new_entities_different_ids() {
    let mut game = Game::new(&protocol(), 2);
    (0..2).for_each(|heir| game.host.set_heir(game.guests[heir].id, true));
    game.run(30);
    let [first, second] = [0, 1].map(|heir| {
        let replication = &mut game.guests[heir].replication;
        let mut host =
            ReplicationHost::inherit(replication, &game.host.world().registry, game.now).unwrap();
        host.world_mut().spawn(Health(1)).unwrap()
    });
    assert_ne!(first, second);
}
