//! Which entities a guest predicts.

use muster::{Audience, Prediction, Protocol, Replicate, Sharing, WorldError};
use muster_sim::Conditions;

use crate::game::{Ball, Body, Car, body, by_position, protocol, protocol_with};
use crate::track::{DELAY, GUEST, HOST, OTHER, Track};

#[test]
fn a_guest_predicts_by_component_unless_the_entity_has_a_rule_of_its_own() {
    let mut track = Track::new(protocol(), 1);
    let ball = track.host().spawn((body(0.0, 20.0), Ball)).unwrap();
    let rock = track.host().spawn(body(0.0, 20.0)).unwrap();
    let leads = |track: &mut Track| {
        track.run(2.0);
        [ball, rock].map(|id| track.x(GUEST, id) > track.x(HOST, id))
    };
    assert_eq!(leads(&mut track), [true, false]);
    track.host().set_predicted(ball, Prediction::Owner).unwrap();
    track
        .host()
        .set_predicted(rock, Prediction::Everyone)
        .unwrap();
    assert_eq!(leads(&mut track), [false, true]);
    for id in [ball, rock] {
        track.host().set_predicted(id, None).unwrap();
    }
    assert_eq!(leads(&mut track), [true, false]);
    assert_eq!((track.predicted(GUEST), track.corrections(GUEST)), (1, 0));
}

#[test]
fn a_body_is_predicted_while_it_passes_and_never_jumps() {
    let protocol = protocol_with(Sharing::new().predicted_within(30.0)).interest(by_position());
    let mut track = Track::new(protocol, 2);
    track.give_car(GUEST, 0.0);
    track.give_car(OTHER, 500.0);
    let ball = track.host().spawn(body(-70.0, 20.0)).unwrap();
    track.run(0.5);
    let counts = [(); 7].map(|()| {
        track.expect_speed(GUEST, ball, 20.0, 1.0);
        [GUEST, OTHER].map(|member| track.predicted(member))
    });
    assert_eq!(counts.map(|it| it[0]), [1, 2, 2, 2, 1, 1, 1]);
    assert_eq!(counts.map(|it| it[1]), [1; 7]);
}

#[test]
fn a_predictor_gets_exact_values_and_none_of_the_owners_secrets() {
    #[derive(Replicate, Clone, Copy, Debug, PartialEq)]
    struct Fuel(u8);

    let protocol = protocol_with(Sharing::new().max_rate(2.0))
        .component_with::<Fuel>(Sharing::new().audience(Audience::Owner));
    let mut track = Track::new(protocol, 2);
    let owner = track.player(OTHER);
    let ball = track
        .host()
        .spawn_for(owner, (body(0.0, 20.0), Ball, Fuel(9)))
        .unwrap();
    track.rules = Box::new(move |_, tick| {
        crate::game::drive(tick);
        tick.set(ball, Fuel(9)).unwrap();
    });
    track
        .network
        .set_conditions(Conditions::new().delay(DELAY).loss(0.1));
    track.run(2.0);
    let replayed = track.replayed(GUEST);
    track.run(3.0);
    assert_eq!(
        (track.corrections(GUEST), track.replayed(GUEST)),
        (0, replayed)
    );
    assert!(track[GUEST].view().has::<Body>(ball) && !track[GUEST].view().has::<Fuel>(ball));
    assert!(track[OTHER].view().has::<Fuel>(ball));
}

#[test]
fn a_value_with_a_max_rate_does_not_go_back_when_its_entity_leaves_the_set() {
    let sharing = Sharing::new().max_rate(1.0).predicted_within(10.0);
    let mut track = Track::new(protocol_with(sharing).interest(by_position()), 1);
    track.give_car(GUEST, 0.0);
    let ball = track.host().spawn(body(0.0, 17.0)).unwrap();
    track.run(0.2);
    assert_eq!(track.predicted(GUEST), 2);
    let held = (0..180).map(|_| {
        track.step();
        track[GUEST].latest().get::<Body>(ball).unwrap().position[0]
    });
    assert!(held.is_sorted());
    assert_eq!(track.predicted(GUEST), 1);
}

#[test]
fn a_value_with_a_max_rate_does_not_go_back_when_it_is_hidden_from_its_owner_on_a_shared_screen() {
    let mut track = Track::new(protocol_with(Sharing::new().max_rate(1.0)), 1);
    let pair = track.add(|settings| settings.player("Bo"));
    track.run(2.0);
    let (owner, other) = (track.player(pair), track.player(GUEST));
    let ball = track.host().spawn_for(owner, body(0.0, 17.0)).unwrap();
    track.host().set_hidden(ball, other, true).unwrap();
    track.run(0.3);
    let held = (0..300).map(|frame| {
        track
            .host()
            .set_hidden(ball, owner, frame / 23 % 2 == 1)
            .unwrap();
        track.step();
        track[pair].latest().get::<Body>(ball).unwrap().position[0]
    });
    assert!(held.is_sorted());
}

#[test]
fn a_predicted_entity_that_is_despawned_goes_once_and_one_that_returns_is_shown() {
    let mut track = Track::new(protocol(), 1);
    let (player, ball) = (
        track.player(GUEST),
        track.host().spawn((body(0.0, 1.0), Ball)).unwrap(),
    );
    let shown = |track: &mut Track| {
        let mut shown = Vec::from_iter((0..60).map(|_| {
            track.step();
            track[GUEST].view().contains(ball)
        }));
        shown.dedup();
        shown
    };
    assert_eq!(shown(&mut track), [false, true]);
    track.host().set_hidden(ball, player, true).unwrap();
    assert_eq!(shown(&mut track), [true, false]);
    track.host().set_hidden(ball, player, false).unwrap();
    assert_eq!(shown(&mut track), [false, true]);
    track.host().despawn(ball);
    assert_eq!(shown(&mut track), [true, false]);
}

#[test]
fn an_entitys_rule_reaches_late_joiners_the_next_host_and_a_save() {
    let mut track = Track::with(protocol(), 1, |it| it.migration(true));
    let rock = track.host().spawn(body(0.0, 1.0)).unwrap();
    track
        .host()
        .set_predicted(rock, Prediction::Everyone)
        .unwrap();
    track.add(|it| it.migration(true));
    track.run(3.0);
    assert_eq!(track.predicted(OTHER), 1);
    let save = track[HOST].save().unwrap();
    track[HOST].leave();
    track.run(5.0);
    let guest = if track[GUEST].is_host() { OTHER } else { GUEST };
    assert_eq!(track.predicted(guest), 1);

    track.members.clear();
    track.add(|it| it.world(save.clone()));
    track.add(|it| it);
    track.run(2.0);
    assert_eq!(track.predicted(GUEST), 1);
}

#[test]
fn a_guest_that_runs_no_rules_is_sent_what_any_viewer_is() {
    let mut track = Track::new(protocol_with(Sharing::new().max_rate(2.0)), 1);
    track.add(|it| it.prediction(false));
    let ball = track.host().spawn((body(0.0, 20.0), Ball)).unwrap();
    track.run(3.0);
    track.expect_speed(OTHER, ball, 20.0, 2.0);
    assert_eq!([GUEST, OTHER].map(|it| track.predicted(it)), [1, 0]);
}

#[test]
fn prediction_that_cannot_work_is_refused() {
    let with = |sharing| Protocol::new("a").component_with::<Car>(sharing);
    let cases = [
        (
            with(Sharing::new().predicted_within(5.0)),
            "`Protocol::interest`",
        ),
        (
            with(Sharing::new().predicted_within(f32::NAN)),
            "above zero",
        ),
        (
            with(Sharing::new().predicted().audience(Audience::Team)),
            "not sent it",
        ),
        (
            protocol().replay_within(5.0),
            "needs a `Protocol::interest`",
        ),
    ];
    for (protocol, cause) in cases {
        let refusal = protocol.hash().unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let mut track = Track::new(protocol(), 0);
    let rock = track.host().spawn(Car).unwrap();
    let refusal = track.host().set_predicted(rock, Prediction::Within(5.0));
    assert!(matches!(refusal, Err(WorldError::Unpredictable(..))));
}
