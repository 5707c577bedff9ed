//! Run this in two terminals, or on two machines of one network. Each copy steers a dot, which it
//! predicts, and sees the others. Stop the one that hosts, and the game goes on.

use std::time::Duration;

use bevy_app::{ScheduleRunnerPlugin, TerminalCtrlCHandlerPlugin, prelude::*};
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use bevy_time::{common_conditions::on_timer, prelude::*};
use bevy_transform::prelude::*;
use muster_bevy::prelude::*;

/// Metres a second.
pub const SPEED: f32 = 5.0;

/// A player's piece. Its `Transform` is shared without being registered.
#[derive(Component, Replicate, Clone, PartialEq)]
#[require(Transform, Replicated)]
pub struct Dot;

/// What a player does.
#[derive(Replicate, Clone, Default)]
pub struct Controls {
    /// Left is -1 and right is 1.
    #[net(range = -1..=1)]
    pub stick: i8,
}

/// The whole game, for host and guest alike.
pub fn game(app: &mut App) {
    app.add_plugins(MusterPlugin::new(Protocol::new("bevy-dots")))
        .replicate::<Dot>()
        .add_input::<Controls>()
        .add_systems(FixedUpdate, (give_out_dots.run_if(is_host), steer).chain());
}

/// With migration, a guest takes over when the host goes.
pub fn settings(name: &str) -> Settings {
    Settings::new().player(name).migration(true)
}

fn give_out_dots(mut commands: Commands, players: Res<Players>, dots: Query<&Owner, With<Dot>>) {
    for player in players.playing() {
        if !dots.iter().any(|owner| owner.0 == player) {
            commands.spawn((Dot, Owner(player)));
        }
    }
}

/// Runs on the host for every dot, and on a guest to predict its own.
fn steer(
    mut dots: Query<(&mut Transform, &Owner), With<Simulated>>,
    inputs: Res<Inputs<Controls>>,
    time: Res<Time>,
) {
    for (mut transform, owner) in &mut dots {
        let stick = f32::from(inputs.get(owner.0).stick);
        transform.translation.x += stick * SPEED * time.delta_secs();
    }
}

fn join(mut muster: Muster) -> Result {
    let name = std::env::args().nth(1).unwrap_or_else(|| "Ada".into());
    Ok(muster.quick(settings(&name))?)
}

/// A game with a window would read `ButtonInput<KeyCode>` here.
fn push_the_stick(mut muster: Muster, time: Res<Time>) {
    let stick = if time.elapsed_secs() % 10.0 < 5.0 {
        1
    } else {
        -1
    };
    muster.set_input(Controls { stick });
}

fn show(dots: Query<(&Transform, &Owner), With<Dot>>, players: Res<Players>) {
    for (transform, owner) in &dots {
        let name = players.get(owner.0).map_or("?", |player| player.name());
        print!("{name} at {:<8.1}", transform.translation.x);
    }
    println!();
}

fn announce(event: On<SessionEvent>, mut exit: MessageWriter<AppExit>) {
    match &event.0 {
        muster::Event::Joined { name, .. } => println!("{name} joined"),
        muster::Event::Left { name, .. } => println!("{name} left"),
        muster::Event::HostChanged { name, .. } => println!("{name} hosts now"),
        muster::Event::Closed(error) => {
            eprintln!("{error}");
            exit.write(AppExit::error());
        }
        _ => {}
    }
}

fn main() -> AppExit {
    let frames = ScheduleRunnerPlugin::run_loop(Duration::from_millis(16));
    let each_second = on_timer(Duration::from_secs(1));
    App::new()
        .add_plugins((frames, TerminalCtrlCHandlerPlugin, game))
        .add_systems(Startup, join)
        .add_systems(PreUpdate, push_the_stick)
        .add_systems(Update, show.run_if(each_second))
        .add_systems(OnEnter(SessionRole::Host), || println!("hosting"))
        .add_observer(announce)
        .run()
}
