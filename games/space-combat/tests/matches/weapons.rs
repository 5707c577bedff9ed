//! Each weapon rule, with a guest's finger on the trigger.

use std::time::Duration;

use glam::{Quat, Vec3};
use muster_sim::Conditions;
use space_combat::game::News;
use space_combat::rules::{
    Aim, Beam, Body, Contact, Controls, Health, Magazine, Projectile, Selector,
};

use crate::harness::Match;
use crate::{ADA, BO};

/// A duel in which Bo faces empty space.
fn target_practice() -> Match {
    let mut duel = Match::duel(["Dart", "Dart"]);
    duel.stage(duel.truth(BO).unwrap().id, |body: &mut Body| {
        body.rotation = Quat::IDENTITY
    });
    duel.run(0.5);
    duel
}

fn rounds(duel: &Match) -> Vec<u16> {
    duel.members[BO]
        .guns()
        .iter()
        .map(|gun| gun.magazine.rounds)
        .collect()
}

/// The shots that Bo fires by holding the trigger for so long.
fn shots_in(duel: &mut Match, seconds: f32) -> u16 {
    let before: u16 = rounds(duel).iter().sum();
    duel.members[BO].controls().fire = true;
    duel.run(seconds);
    duel.members[BO].controls().fire = false;
    before - rounds(duel).iter().sum::<u16>()
}

fn count<T: muster::Replicate>(duel: &Match, member: usize) -> usize {
    duel.members[member].view().iter::<T>().count()
}

#[test]
fn a_gun_fires_only_while_it_has_ammunition() {
    let mut duel = target_practice();
    let guns: Vec<_> = duel.members[BO].guns().iter().map(|gun| gun.id).collect();
    for gun in guns {
        duel.stage(gun, |magazine: &mut Magazine| magazine.rounds = 2);
    }
    duel.run(0.5);
    assert_eq!(shots_in(&mut duel, 3.0), 4);
    assert_eq!(rounds(&duel), [0, 0, 2]);
}

#[test]
fn a_gun_rests_between_shots() {
    // Two guns with a rest of 8 ticks each, for 64 ticks.
    assert_eq!(shots_in(&mut target_practice(), 64.0 / 30.0), 16);
}

#[test]
fn overheating_cuts_the_rate_of_fire_until_the_guns_cool() {
    let mut duel = target_practice();
    let cold = shots_in(&mut duel, 2.0);
    shots_in(&mut duel, 6.0);
    let hot = shots_in(&mut duel, 2.0);
    duel.run(5.0);
    assert_eq!((cold, hot, shots_in(&mut duel, 2.0)), (15, 8, 15));
}

#[test]
fn the_briefest_tap_fires_one_shot() {
    let mut duel = target_practice();
    duel.members[BO].controls().tap = true;
    duel.frame();
    duel.members[BO].controls().tap = false;
    duel.run(1.0);
    assert_eq!(rounds(&duel), [299, 300, 3]);
}

#[test]
fn bullets_expire() {
    let mut duel = target_practice();
    shots_in(&mut duel, 0.6);
    assert!(count::<Projectile>(&duel, ADA) > 0 && count::<Projectile>(&duel, BO) > 0);
    duel.run(1.6);
    assert_eq!(
        [ADA, BO].map(|member| count::<Projectile>(&duel, member)),
        [0, 0]
    );
}

#[test]
fn a_remote_player_switches_groups_and_only_that_group_fires() {
    let mut duel = target_practice();
    duel.members[BO].controls().group = Some(1);
    assert_eq!(shots_in(&mut duel, 1.0), 1);
    duel.members[BO].controls().group = Some(3);
    duel.run(0.5);
    let ship = duel.truth(BO).unwrap().id;
    let on_host = duel.members[ADA]
        .game
        .session_mut()
        .as_host()
        .unwrap()
        .get::<Selector>(ship);
    assert_eq!(
        on_host,
        Some(Selector { group: 1 }),
        "a group that the ship lacks is ignored"
    );
    assert_eq!(rounds(&duel), [300, 300, 2]);
}

#[test]
fn the_shield_takes_damage_first_and_recharges_but_the_hull_does_not() {
    let mut duel = Match::duel(["Dart", "Dart"]);
    let shots = shots_in(&mut duel, 0.75);
    duel.run(1.0);
    let health = duel.truth(ADA).unwrap().health;
    assert_eq!(
        (shots, health.shield_when_hit, health.hull),
        (6, 0.0, 60.0 + 50.0 - 6.0 * 11.0)
    );
    duel.run(7.0);
    let (ada, ship) = (&duel.members[ADA], duel.truth(ADA).unwrap());
    let shield = ship
        .health
        .shield(ada.content().ship(ship.hull.kind), ada.view().tick());
    assert_eq!((shield, ship.health.hull), (50.0, health.hull));
}

#[test]
fn a_kill_is_credited_by_name_on_every_member() {
    let mut duel = Match::duel(["Dart", "Dart"]);
    shots_in(&mut duel, 2.5);
    for member in &duel.members {
        let kills: Vec<_> = member
            .news
            .iter()
            .filter(|news| matches!(news, News::Kill { .. }))
            .collect();
        assert_eq!(
            kills,
            [&News::Kill {
                killer: "Bo".into(),
                victim: "Ada".into()
            }]
        );
        assert_eq!(member.scores(), [("Bo".into(), 1, 0), ("Ada".into(), 0, 1)]);
    }
}

#[test]
fn a_beam_hits_a_fast_ship_where_its_pilot_saw_it() {
    let mut duel = Match::duel(["Dart", "Lancer"]);
    duel.network
        .set_conditions(Conditions::new().delay(Duration::from_millis(100)));
    duel.run(4.0);
    let target = duel.truth(ADA).unwrap().id;
    duel.members[ADA].controls().drift = true;
    duel.run(0.2);
    duel.stage(target, |body: &mut Body| {
        (body.position.x, body.velocity.x) = (-200.0, 110.0)
    });
    duel.run(0.8);
    let aim = |duel: &Match| {
        let (me, seen) = (
            duel.members[BO].ship()?,
            Contact::read(&duel.members[BO].view(), target)?,
        );
        Aim::at(me.body.to_local(seen.body.position), 3.5)
    };
    duel.until("Bo sees Ada in his sights", |it| aim(it).is_some());
    assert!(
        duel.truth(ADA).unwrap().body.position.x > 0.0,
        "on the host she has passed already"
    );
    while let Some(aim) = aim(&duel) {
        *duel.members[BO].controls() = Controls {
            fire: true,
            aim,
            ..Controls::default()
        };
        duel.frame();
    }
    duel.members[BO].controls().fire = false;
    duel.run(1.0);
    let health = duel.truth(ADA).unwrap().health;
    assert!(health.shield_when_hit < 35.0, "{health:?}");
}

#[test]
fn a_beam_dies_with_its_owner() {
    let mut duel = Match::duel(["Lancer", "Lancer"]);
    let bo = duel.truth(BO).unwrap().id;
    duel.stage(bo, |health: &mut Health| {
        *health = Health {
            hull: 1.0,
            hit_at: muster::TickNumber(u64::MAX >> 8),
            ..Health::default()
        }
    });
    duel.members[BO].controls().fire = true;
    duel.until("the beam burns Ada", |it| {
        it.truth(ADA).unwrap().health.hit_by.is_some()
    });
    duel.members[ADA].controls().tap = true;
    duel.until("Bo dies", |it| {
        !it.members[ADA].game.session().latest().contains(bo)
    });
    duel.members[ADA].controls().tap = false;
    let burnt = duel.truth(ADA).unwrap().health.shield_when_hit;
    duel.watch(1.0, |it| {
        for view in it.members.iter().map(|member| member.view()) {
            let has_a_ship = |beam| {
                view.parent(beam)
                    .and_then(|gun| view.parent(gun))
                    .is_some_and(|ship| view.contains(ship))
            };
            assert!(view.iter::<Beam>().all(|(beam, _)| has_a_ship(beam)));
        }
    });
    assert!(burnt > 45.0, "the beam was cut short");
    assert_eq!(duel.truth(ADA).unwrap().health.shield_when_hit, burnt);
}

#[test]
fn a_missile_chases_the_target_that_it_was_locked_on_and_no_other() {
    for locked in [true, false] {
        let mut duel = Match::duel(["Dart", "Dart"]);
        let ada = duel.truth(ADA).unwrap().id;
        duel.stage(ada, |body: &mut Body| {
            body.position += Vec3::new(80.0, 40.0, 0.0)
        });
        *duel.members[BO].controls() = Controls {
            group: Some(1),
            target: locked.then_some(ada),
            ..Controls::default()
        };
        shots_in(&mut duel, 0.2);
        duel.run(2.8);
        assert_eq!(
            duel.truth(ADA).unwrap().health.hull,
            if locked { 55.0 } else { 60.0 }
        );
    }
}

#[test]
fn shots_pass_through_team_mates() {
    let mut duel = Match::duel(["Dart", "Dart"]);
    duel.join("Cy");
    duel.until("Cy has a ship", |it| it.members[2].ship().is_some());
    let (ada, cy) = (duel.truth(ADA).unwrap(), duel.truth(2).unwrap());
    assert_eq!(ada.hull.team, cy.hull.team);
    duel.stage(cy.id, |body: &mut Body| body.position = Vec3::ZERO);
    duel.run(0.5);
    duel.members[ADA].controls().fire = true;
    duel.until("Bo is hit", |it| {
        it.truth(BO).unwrap().health.hit_by.is_some()
    });
    assert_eq!(duel.truth(2).unwrap().health, cy.health);
}
