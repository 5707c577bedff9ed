//! The library's `Directory` against the real service.

use std::net::TcpListener;
use std::time::Duration;

use muster::discovery::{Directory, Discovery, Filter, JoinCode, Listing, ListingSigner};
use muster::transport::{Fingerprint, Time};
use muster::{Epoch, PartyTag, SessionId, Version};
use muster_directory::Server;
use serde_json::json;

use crate::support::{Fixture, Store, eventually};

on_each_store!(
    a_game_is_found_as_announced_and_goes_with_its_host,
    a_search_follows_pages_up_to_its_limit,
    a_search_finds_games_by_version_and_by_party,
    an_heir_keeps_the_code_of_an_unlisted_game,
    of_two_quick_players_one_hosts_and_the_other_waits_for_it,
);

/// A game's loop, whose clock runs much faster than the real one.
pub struct Game {
    pub source: Directory,
    pub errors: Vec<String>,
    now: Time,
}

impl Game {
    pub fn new(source: Directory) -> Self {
        Self {
            source,
            errors: Vec::new(),
            now: Time::ZERO,
        }
    }

    fn at(url: &str) -> Self {
        Self::new(Directory::new(url).unwrap())
    }

    #[track_caller]
    pub fn run_until(&mut self, what: &str, mut done: impl FnMut(&Self) -> bool) {
        eventually(what, || {
            self.now += Duration::from_millis(50);
            let error = self.source.update(self.now).err();
            self.errors.extend(error.map(|error| error.to_string()));
            done(self)
        });
    }

    pub fn find(&mut self, filter: &Filter) -> Vec<Listing> {
        self.source.search(Some(filter));
        self.run_until("the search settles", |game| game.source.is_settled());
        self.source.listings().to_vec()
    }
}

fn listing(session: u64) -> Listing {
    let mut listing = Listing::new("duel", 0xaa, SessionId(session));
    (listing.name, listing.host) = ("Ada's game".into(), "Ada".into());
    (listing.epoch, listing.players, listing.present) = (Epoch(1), 3, 2);
    (listing.max_players, listing.free_seats, listing.quick) = (4, 1, true);
    listing.properties.set("map", "ice").unwrap();
    listing.properties.set("limit", i64::MIN).unwrap();
    listing.addresses = vec!["127.0.0.1:9".into(), "steam://7".into()];
    (listing.version, listing.room) = (Version::new(3, 2), "moon".parse().ok());
    listing.parties = vec![PartyTag(session), PartyTag(5)];
    listing.fingerprint = Some(Fingerprint([7; 32]));
    listing
}

fn a_game_is_found_as_announced_and_goes_with_its_host(store: Store) {
    let directory = Fixture::new(store);
    let mut host = Game::at(&format!(" {}/ ", directory.url().to_uppercase()));
    host.source.announce(Some(&listing(u64::MAX)));
    host.run_until("it is listed", |_| directory.all_names().len() == 1);
    let mut player = Game::at(&directory.url());
    let filter = Filter::new()
        .game("duel")
        .property("map", "ice")
        .at_most("limit", 0);
    assert_eq!(player.find(&filter), [listing(u64::MAX)]);
    assert_eq!(
        host.errors, [""; 0],
        "a wrong clock is corrected in silence"
    );

    drop(host);
    player.run_until("it is gone", |game| game.source.listings().is_empty());
}

fn a_search_finds_games_by_version_and_by_party(store: Store) {
    let directory = Fixture::new(store);
    let mut host = Game::at(&directory.url());
    host.source.announce(Some(&listing(5)));
    host.run_until("it is listed", |_| directory.all_names().len() == 1);
    let of_party = |tag| {
        let mut filter = Filter::new();
        filter.party = Some(PartyTag(tag));
        filter
    };
    let of_version = |number, oldest| Filter::new().version(Version::new(number, oldest));
    let filters = [
        of_party(5),
        of_party(6),
        of_version(2, 2),
        of_version(1, 1),
        of_version(4, 3),
        of_version(4, 4),
    ];
    let found = filters.map(|it| Game::at(&directory.url()).find(&it).len());
    assert_eq!(found, [1, 0, 1, 0, 1, 0]);
}

fn a_search_follows_pages_up_to_its_limit(store: Store) {
    let directory = Fixture::new(store);
    for session in 0..230 {
        directory.list(session, json!({}));
    }
    for (limit, found) in [(130, 130), (usize::MAX, 230)] {
        let source = Directory::new(&directory.url())
            .unwrap()
            .max_listings(limit);
        assert_eq!(Game::new(source).find(&Filter::new()).len(), found);
    }
}

fn an_heir_keeps_the_code_of_an_unlisted_game(store: Store) {
    let directory = Fixture::new(store);
    let mut host = Game::new(Directory::new(&directory.url()).unwrap().unlisted(true));
    let mut heir = Game::at(&directory.url());
    let [hosts_key, heirs_key] = [[1; 32], [2; 32]].map(|secret| ListingSigner::new(&secret));
    let code = JoinCode::of(SessionId(5));
    let epoch = || directory.get(&format!("/v1/listings/{code}")).json()["epoch"].as_u64();
    let mut player = Game::at(&directory.url());
    assert_eq!(player.find(&Filter::new().code(code)), []);

    let mut game = listing(5);
    host.source.set_keys(&hosts_key, &[heirs_key.key()]);
    host.source.announce(Some(&game));
    host.run_until("it is listed", |_| epoch() == Some(1));
    (game.epoch, game.unlisted) = (Epoch(2), true);
    heir.source.set_keys(&heirs_key, &[]);
    heir.source.announce(Some(&game));
    heir.run_until("it is taken over", |_| epoch() == Some(2));
    drop(host);

    game.unlisted = false;
    assert_eq!(player.find(&Filter::new()), []);
    assert_eq!(player.find(&Filter::new().code(code)), [game]);
    assert_eq!(player.errors, [""; 0]);
}

fn of_two_quick_players_one_hosts_and_the_other_waits_for_it(store: Store) {
    let directory = Fixture::new(store);
    let filter = Filter::new()
        .protocol_hash(0xaa)
        .free_seats(1)
        .without_password();
    let [mut first, mut second] = [(); 2].map(|()| Game::at(&directory.url()));
    first.source.search_for_seats(&filter, 4);
    first.run_until("it is told to host", |game| game.source.is_settled());
    assert_eq!(first.source.listings(), []);

    second.source.search_for_seats(&filter, 4);
    let asked_again = r#"requests_total{route="/v1/quick",outcome="ok"} 3"#;
    second.run_until("it waits", |_| {
        directory.get("/metrics").text.contains(asked_again)
    });
    assert!(!second.source.is_settled());
    first.source.announce(Some(&listing(1)));
    first.run_until("it is listed", |_| directory.all_names().len() == 1);
    second.run_until("it is sent there", |game| game.source.is_settled());
    assert_eq!(second.source.listings(), [listing(1)]);
}

#[test]
fn an_outage_is_reported_once_and_the_host_lists_itself_again() {
    let mut directory = Fixture::new(Store::Memory);
    let (url, address) = (directory.url(), directory.server.address());
    let mut host = Game::at(&url);
    host.source.announce(Some(&listing(1)));
    host.run_until("it is listed", |_| directory.all_names().len() == 1);

    directory.server = Server::start(directory.config.clone()).unwrap();
    host.run_until("it is reported", |game| !game.errors.is_empty());
    let later = host.now + Duration::from_secs(10);
    host.run_until("it keeps trying", |game| game.now > later);
    directory.server = Server::start(directory.config.clone().listen(address)).unwrap();
    host.run_until("it is listed again", |_| directory.all_names().len() == 1);
    assert_eq!(host.errors.len(), 1);
    assert!(host.errors[0].starts_with(&format!("the directory {url} cannot be reached")));
}

#[test]
fn a_directory_that_never_answers_is_reported_while_the_loop_runs() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut player = Game::at(&format!("http://{}", silent.local_addr().unwrap()));
    assert_eq!(player.find(&Filter::new()), []);
    assert!(
        player.errors[0].contains("did not answer"),
        "{:?}",
        player.errors
    );
    assert!(
        player.now > Time::at(Duration::from_millis(500)),
        "no frames ran"
    );
}

#[test]
fn a_wrong_url_is_refused_at_once() {
    for url in [
        "",
        "localhost:7780",
        "ftp://localhost",
        "http://",
        "http://localhost:99999",
    ] {
        let error = Directory::new(url).unwrap_err().to_string();
        assert!(
            error.contains(&format!("{url:?}")) && error.contains("URL"),
            "{error}"
        );
    }
}
