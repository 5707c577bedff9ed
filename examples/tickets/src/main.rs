//! A server that admits players by signed tokens, and two players who try it: Ada with her own
//! ticket, and Eve with a copy of Ada's. All of it stays on this machine.

mod room;
mod tokens;

use std::error::Error;
use std::time::Duration;

use muster::server::{Server, ServerSettings};
use muster::{Profile, Session, Settings, Status};

use room::{Checker, Club, protocol};
use tokens::AccountService;

const TICKET_LIFE: Duration = Duration::from_secs(600);

fn serve(
    settings: ServerSettings,
    service: &AccountService,
) -> Result<Server<Club>, Box<dyn Error>> {
    let checker = Checker::start(service.key());
    Ok(Server::bind(settings, move |_, settings| {
        Club::open(settings, checker.clone())
    })?)
}

/// Runs everyone until no player is joining or leaving. `pause` lets some time pass.
fn settle(server: &mut Server<Club>, players: &mut [Session], mut pause: impl FnMut()) {
    while players
        .iter()
        .any(|it| !matches!(it.status(), Status::Live | Status::Closed))
    {
        server.update();
        for player in &mut *players {
            player.update();
            while player.next_tick().is_some() {}
        }
        pause();
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let service = AccountService::new()?;
    let mut server = serve(ServerSettings::new().bind("127.0.0.1:0".parse()?), &service)?;
    let address = server.address().ok_or("the server has no address")?.clone();

    let (ada, eve) = (Profile::ephemeral("Ada")?, Profile::ephemeral("Eve")?);
    let ticket = service.issue("ada@example.com", ada.player_key(), TICKET_LIFE)?;
    let join = |profile| {
        Session::join(
            &protocol(),
            &address,
            Settings::new().profile(profile).credentials(&*ticket),
        )
    };
    let mut players = [join(&ada)?, join(&eve)?];
    let pause = || std::thread::sleep(Duration::from_millis(5));
    settle(&mut server, &mut players, pause);
    for (profile, player) in [&ada, &eve].into_iter().zip(&mut players) {
        match player.error() {
            None => println!("{}: seated in {}", profile.name(), player.roster().name()),
            Some(error) => println!("{}: {error}", profile.name()),
        }
        player.leave();
    }
    settle(&mut server, &mut players, pause);
    Ok(())
}

#[test]
fn only_a_fresh_ticket_from_the_service_for_the_players_own_key_gets_a_seat() {
    use muster::server::Room;

    let (network, [service, forger]) = (
        muster_sim::Network::new(1),
        [(); 2].map(|()| AccountService::new().unwrap()),
    );
    let machine = network.machine();
    let mut server = serve(
        ServerSettings::new().transport(machine.transport()),
        &service,
    )
    .unwrap();
    let profiles = [1, 2, 3, 4, 5].map(|it| Profile::new("Player", [it; 32]));
    let issue = |by: &AccountService, holder: usize, life| {
        by.issue("ada", profiles[holder].player_key(), life)
            .unwrap()
    };
    let tickets = [
        issue(&service, 0, TICKET_LIFE),
        issue(&service, 0, TICKET_LIFE),
        issue(&forger, 2, TICKET_LIFE),
        issue(&service, 3, Duration::ZERO),
        String::new(),
    ];
    let join = |(profile, ticket): (&Profile, String)| {
        let settings = network
            .machine()
            .settings()
            .profile(profile)
            .credentials(ticket);
        Session::join(&protocol(), machine.address(), settings).unwrap()
    };
    let mut players = Vec::from_iter(profiles.iter().zip(tickets).map(join));
    settle(&mut server, &mut players, || {
        // The checker runs in real time, which must not fall far behind the network's.
        std::thread::sleep(Duration::from_millis(5));
        network.advance(Duration::from_millis(5));
    });

    let refusal = muster::Error::from(muster::Refusal::Declined {
        reason: "sign in again".into(),
    });
    assert!(players[1..].iter().all(|it| it.error() == Some(&refusal)));
    let room = server.room(players[0].room().unwrap()).unwrap();
    assert_eq!(
        room.session()
            .as_host()
            .unwrap()
            .account(players[0].player().unwrap()),
        Some("ada")
    );
}
