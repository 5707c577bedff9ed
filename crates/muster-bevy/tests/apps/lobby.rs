//! Finding a game, its lobby, and the states and clocks that follow a session.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use bevy_time::prelude::*;
use muster::discovery::{Filter, Search};
use muster::{Error, Refusal, Start};
use muster_bevy::prelude::*;

use crate::party::Party;

#[derive(Resource, Default)]
struct Story {
    phases: Vec<SessionPhase>,
    events: Vec<muster::Event>,
    steps: Vec<Duration>,
}

fn game(app: &mut App) {
    let events = |mut events: MessageReader<SessionEvent>, mut story: ResMut<Story>| {
        story.events.extend(events.read().map(|it| it.0.clone()));
    };
    let step = |time: Res<Time>, mut story: ResMut<Story>| story.steps.push(time.delta());
    app.add_plugins(MusterPlugin::new(Protocol::new("test").tick_rate(20)))
        .init_resource::<Story>()
        .add_systems(Update, events)
        .add_systems(FixedUpdate, step);
    for phase in [
        SessionPhase::Lobby,
        SessionPhase::Playing,
        SessionPhase::Ended,
    ] {
        app.add_systems(OnEnter(phase), move |mut story: ResMut<Story>| {
            story.phases.push(phase);
        });
    }
}

#[test]
fn a_player_finds_a_game_readies_up_and_plays_it_to_the_end() {
    let mut party = Party::new(game);
    let start = Start::ReadyCheck {
        countdown: Duration::from_secs(1),
        min_players: 2,
    };
    let host = party.host(Settings::new().player("Ada").name("Friday").lobby(start));
    let guest = party.add();
    let settings = party[guest].wired(Settings::new().player("Bo"));
    let search = Search::new(Filter::new().game("test")).source(party[guest].machine.discovery());
    party[guest].muster(|muster| muster.browse(search));
    party.run(2.0);
    let found = party[guest].world().resource::<Games>().listings().to_vec();
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it.name)), ["Friday"]);

    party[guest].muster(move |muster| {
        muster.stop_browsing();
        muster.join(&found[0], settings).unwrap();
    });
    party.run(2.0);
    assert_eq!(party[guest].world().resource::<Games>().listings(), []);
    let players = party[guest].world().resource::<Players>();
    assert!(players.iter().map(|it| it.name()).eq(["Ada", "Bo"]));
    assert_eq!(party[guest].state::<SessionPhase>(), SessionPhase::Lobby);

    for who in [host, guest] {
        party[who].muster(|muster| muster.session_mut().unwrap().set_ready(true));
    }
    party.run(2.0);
    party[host].muster(|muster| muster.as_host().unwrap().end());
    party.run(0.5);
    for who in [host, guest] {
        use SessionPhase::{Ended, Lobby, Playing};
        let story = party[who].world().resource::<Story>();
        assert_eq!(story.phases, [Lobby, Playing, Ended]);
    }
}

#[test]
fn a_refused_player_is_told_why_and_is_offline_again() {
    let mut party = Party::new(game);
    let host = party.host(Settings::new().password("swordfish"));
    let guest = party.join(host, Settings::new().password("trout"));
    party.frame();
    assert_eq!(
        party[guest].state::<SessionState>(),
        SessionState::Connecting
    );
    party.run(2.0);
    assert_eq!(party[guest].state::<SessionState>(), SessionState::Offline);
    let refusal = muster::Event::Closed(Error::Refused(Refusal::WrongPassword));
    assert_eq!(party[guest].world().resource::<Story>().events, [refusal]);
}

#[test]
fn fixed_update_keeps_the_sessions_rate_and_bevys_own_without_one() {
    let (mut party, host, guest) = Party::pair(game);
    let alone = party.add();
    for (who, rate) in [(host, 20), (guest, 20), (alone, 64)] {
        party[who].world().resource_mut::<Story>().steps.clear();
        party.run(2.0);
        let steps = &party[who].world().resource::<Story>().steps;
        assert!(steps.len().abs_diff(2 * rate) <= 2, "{} steps", steps.len());
        let is_one_step = |step: &Duration| (step.as_secs_f32() * rate as f32 - 1.0).abs() < 1e-4;
        assert!(steps.iter().all(is_one_step));
    }
}

#[test]
fn a_guest_that_runs_no_ticks_still_drops_old_bevy_messages() {
    let mut party = Party::new(game);
    let host = party.host(Settings::new());
    let guest = party.join(host, Settings::new().prediction(false));
    party.run(4.0);
    assert_eq!(party[guest].state::<SessionState>(), SessionState::Live);
    let unread = party[guest].world().resource::<Messages<SessionEvent>>();
    assert!(unread.is_empty());
}
