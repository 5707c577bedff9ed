//! Run this in two terminals, or on two machines of one network. Each copy steers a dot and sees
//! the others. Stop the one that hosts, and the game goes on.

use std::time::Duration;

use muster::{Error, Event, Host, Protocol, Replicate, Session, Settings, World};

#[derive(Replicate, Clone, Default)]
struct Dot {
    #[net(range = -100.0..100.0, step = 0.01)]
    x: f32,
}

#[derive(Replicate, Clone, Default)]
struct Controls {
    right: bool,
}

/// Runs on the host for every dot, and on a guest to predict its own.
fn steer(world: &mut World) -> Result<(), Error> {
    for (id, mut dot) in world.simulated::<Dot>() {
        let Some(player) = world.owner(id).filter(|&player| world.has_input(player)) else {
            continue;
        };
        let speed = if world.input::<Controls>(player).right {
            5.0
        } else {
            -5.0
        };
        dot.x = (dot.x + speed * world.dt()).clamp(-50.0, 50.0);
        world.set(id, dot)?;
    }
    Ok(())
}

/// Runs on the host alone.
fn give_out_dots(mut host: Host<'_>) -> Result<(), Error> {
    for player in host.players() {
        if host.owned_by(player).next().is_none() {
            host.spawn_for(player, Dot::default())?;
        }
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    let protocol = Protocol::new("dots").component::<Dot>().input::<Controls>();
    let mut session = Session::quick(&protocol, Settings::new().player("Ada").migration(true))?;
    let mut shown = 0;
    loop {
        session.update();
        let second = session.view().tick().0 / 30;
        session.set_input(Controls {
            right: second % 10 < 5,
        });
        while let Some(event) = session.next_event() {
            match event {
                Event::Joined { name, .. } => println!("{name} joined"),
                Event::HostChanged { name, .. } => println!("{name} hosts now"),
                Event::Closed(error) => return Err(error),
                _ => {}
            }
        }
        while let Some(mut tick) = session.next_tick() {
            steer(&mut tick)?;
            if let Some(host) = tick.as_host() {
                give_out_dots(host)?;
            }
        }
        if std::mem::replace(&mut shown, second) != second {
            let dots = session.view().iter::<Dot>().map(|(_, dot)| dot.x);
            println!("{:.1?}", dots.collect::<Vec<_>>());
        }
        session.wait(Duration::from_millis(16));
    }
}
