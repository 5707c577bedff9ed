//! The Rust program of `play.py`.

use std::time::Duration;

use muster::{Error, Protocol, Replicate, Session, Settings, To};

#[derive(Replicate, Default)]
struct Runner {
    #[net(range = 0.0..=100_000.0, step = 0.5)]
    position: [f32; 2],
}

#[derive(Replicate, Default)]
struct Input {
    #[net(range = 0.0..=1.0, step = 1.0 / 63.0)]
    right: f32,
    #[net(press)]
    right_pressed: bool,
}

#[derive(Replicate)]
struct Chat {
    value: String,
}

fn rules(session: &mut Session) -> Result<(), Error> {
    while let Some(mut tick) = session.next_tick() {
        for (id, mut runner) in tick.simulated::<Runner>() {
            runner.position[0] += tick
                .owner(id)
                .map_or(0.0, |it| tick.input::<Input>(it).right);
            tick.set(id, runner)?;
        }
        if let Some(mut host) = tick.as_host() {
            for player in host.players() {
                if host.owned_by(player).next().is_none() {
                    host.spawn_for(player, Runner::default())?;
                }
            }
        }
    }
    Ok(())
}

fn report(session: &Session) {
    let guest = if session.is_heir() { "heir" } else { "guest" };
    println!("role {}", if session.is_host() { "host" } else { guest });
    session
        .invite()
        .inspect(|invite| println!("invite {invite}"));
    for (id, runner) in session.view().iter::<Runner>() {
        let owner = session
            .view()
            .owner(id)
            .and_then(|it| session.roster().get(it));
        owner.inspect(|it| println!("{} {}", it.name(), runner.position[0]));
    }
}

fn main() -> Result<(), Error> {
    let protocol = Protocol::new("trio")
        .tick_rate(60)
        .component::<Runner>()
        .input::<Input>()
        .message::<Chat>();
    let settings = Settings::new()
        .player("Rust")
        .migration(true)
        .bind(([127, 0, 0, 1], 0).into());
    let mut session = match std::env::args().nth(1) {
        Some(invite) => Session::join(&protocol, invite, settings)?,
        None => Session::host(&protocol, settings)?,
    };
    for frame in 0u64.. {
        session.update();
        session.error().cloned().map_or(Ok(()), Err)?;
        session.set_input(Input {
            right: 1.0,
            right_pressed: false,
        });
        while let Some(chat) = session.next_message::<Chat>() {
            println!("heard {}", chat.message.value);
        }
        rules(&mut session)?;
        if frame % 15 == 0 && session.player().is_some() {
            session.send(
                To::Everyone,
                &Chat {
                    value: "Rust".into(),
                },
            )?;
            report(&session);
        }
        std::thread::sleep(Duration::from_millis(16));
    }
    Ok(())
}
