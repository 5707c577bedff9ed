//! Searches and renewals a second, with 10,000 and with 100,000 live listings, over HTTP on loopback.
//!
//! `cargo bench -p muster-directory -- [memory] [redis]`. It fails if a kind of search costs more
//! than three times as much in the larger directory. The directory's clock stands still, so every
//! listing stays live; the two sizes take turns, so that they share any noise.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/service/support.rs"]
mod support;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::{Fixture, Host, PROTOCOL, Request, Store};

const SIZES: [u64; 2] = [10_000, 100_000];
const CLIENTS: usize = 8;
const TURNS: u64 = 5;
const SEARCHES_A_TURN: u64 = 100;
const RENEWALS_A_TURN: u64 = 1000;
const MAX_RATIO: f64 = 3.0;

/// A number below `limit` that looks random, and is the same in every run.
fn draw(seed: u64, purpose: u64, limit: u64) -> u64 {
    fastrand::Rng::with_seed(seed << 8 | purpose).u64(..limit)
}

fn host(number: u64) -> Host {
    let free_seats = draw(number, 0, 9);
    let fields = json!({
        "protocol": if draw(number, 1, 4) == 0 { "00000000000000ab" } else { PROTOCOL },
        "players": 8 - free_seats,
        "free_seats": free_seats,
        "state": if draw(number, 2, 3) == 0 { "lobby" } else { "playing" },
        "has_password": draw(number, 3, 10) == 0,
        "properties": {
            "map": format!("map {}", draw(number, 4, 20)),
            "region": draw(number, 5, 8),
            "skill": draw(number, 6, 3000),
            "owner": format!("player {number}"),
        },
    });
    Host::new(number, draw(number, 7, u64::MAX), fields)
}

/// The conditions on properties of a kind of search, for a seed.
type Conditions = fn(u64) -> Value;

fn searches() -> [(&'static str, Conditions); 6] {
    fn equals(name: &str, value: impl Into<Value>) -> Value {
        json!({ "name": name, "equals": value.into() })
    }
    fn map(seed: u64) -> Value {
        equals("map", format!("map {}", seed % 20))
    }
    [
        ("protocol and a free seat", |_| json!([])),
        ("and one map of 20", |seed| json!([map(seed)])),
        ("and one region of 8 too", |seed| {
            json!([map(seed), equals("region", seed % 8)])
        }),
        ("a range of skill", |seed| {
            let least = draw(seed, 8, 2900);
            json!([{ "name": "skill", "at_least": least, "at_most": least + 100 }])
        }),
        ("one owner's game", |seed| {
            json!([equals("owner", format!("player {seed}"))])
        }),
        ("a map that nobody plays", |_| {
            json!([equals("map", "none")])
        }),
    ]
}

/// Sends the requests from several clients at once, and returns how long they took.
fn time(directory: &Fixture, requests: &[Request]) -> Duration {
    let started = Instant::now();
    std::thread::scope(|scope| {
        for share in requests.chunks(requests.len().div_ceil(CLIENTS)) {
            scope.spawn(move || {
                for reply in share.iter().map(|request| directory.send(request)) {
                    assert!(reply.status < 300, "{}", reply.text);
                }
            });
        }
    });
    started.elapsed()
}

fn filled(store: Store, size: u64) -> Fixture {
    let directory = Fixture::new(store);
    let requests: Vec<_> = (0..size).map(|n| host(n).publish(&directory)).collect();
    time(&directory, &requests);
    directory
}

/// Prints requests a second at each size, and returns how many times dearer one is at the larger.
fn compare(
    name: &str,
    directories: &[Fixture; 2],
    each_turn: u64,
    request: impl Fn(&Fixture, u64, u64) -> Request,
) -> f64 {
    let mut took = [Duration::ZERO; 2];
    for turn in 0..TURNS {
        for (place, directory) in directories.iter().enumerate() {
            directory.advance(Duration::from_millis(1));
            let seeds = turn * each_turn..(turn + 1) * each_turn;
            let requests = seeds.map(|seed| request(directory, SIZES[place], seed));
            took[place] += time(directory, &requests.collect::<Vec<_>>());
        }
    }
    let [small, large] = took.map(|took| (TURNS * each_turn) as f64 / took.as_secs_f64());
    println!(
        "{name:<26} {small:>9.0} {large:>9.0} {:>6.2}",
        small / large
    );
    small / large
}

fn run(name: &str, store: Store) -> bool {
    let directories = SIZES.map(|size| filled(store, size));
    println!("\n{name:<26} {:>9} {:>9} {:>6}", SIZES[0], SIZES[1], "cost");
    compare(
        "renewals",
        &directories,
        RENEWALS_A_TURN,
        |at, size, seed| host(seed * size / (TURNS * RENEWALS_A_TURN)).publish(at),
    );
    let ratios = searches().map(|(name, conditions)| {
        compare(name, &directories, SEARCHES_A_TURN, |_, _, seed| {
            let properties = conditions(seed);
            let filter = json!({ "protocol": PROTOCOL, "free_seats": 1, "properties": properties });
            Request::new("POST", "/v1/search", json!({ "filter": filter }))
        })
    });
    for (directory, size) in directories.iter().zip(SIZES) {
        assert_eq!(
            directory.all_names().len() as u64,
            size,
            "listings are live"
        );
    }
    ratios.iter().all(|ratio| *ratio <= MAX_RATIO)
}

fn main() -> ExitCode {
    let asked: Vec<_> = (std::env::args().skip(1).filter(|it| !it.starts_with('-'))).collect();
    let stores = [("memory", Store::Memory), ("redis", Store::Redis)];
    if let Some(unknown) = (asked.iter()).find(|it| stores.iter().all(|(name, _)| name != it)) {
        eprintln!("error: no store is called {unknown:?}: choose `memory` or `redis`");
        return ExitCode::from(2);
    }
    let mut holds = true;
    for (name, store) in stores {
        if asked.is_empty() || asked.iter().any(|it| it == name) {
            holds &= run(name, store);
        }
    }
    if !holds {
        eprintln!("error: a search costs more than {MAX_RATIO} times as much at the larger size");
    }
    ExitCode::from(u8::from(!holds))
}
