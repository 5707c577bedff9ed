//! Several copies on one Redis, and Redis going away.

use std::time::Duration;

use muster_directory::Server;
use serde_json::json;

use crate::support::{Fixture, Request, Store, eventually};

#[test]
#[ignore = "needs redis-server"]
fn copies_share_listings_and_refuse_each_others_replays() {
    let directory = Fixture::new(Store::Redis);
    let other = Server::start(directory.config.clone()).unwrap();
    let mut host = directory.list(1, json!({}));
    let look_up = Request::new("GET", host.path(), "");
    assert_eq!(directory.send_to(&other, &look_up).json(), host.listing);

    let renewal = host.publish(&directory);
    directory.send_to(&other, &renewal).accepted();
    directory.send(&renewal).refused(409, "replayed");
}

#[test]
#[ignore = "needs redis-server"]
fn the_directory_answers_503_without_redis_and_recovers_by_itself() {
    let mut directory = Fixture::new(Store::Redis);
    let mut host = directory.list(1, json!({}));
    directory.redis.as_mut().unwrap().stop();
    directory.get("/health").refused(503, "store_down");
    directory
        .post("/v1/search", "{}")
        .refused(503, "store_down");
    (directory.send(&host.publish(&directory))).refused(503, "store_down");
    let late = Server::start(directory.config.clone()).unwrap();
    let health = Request::new("GET", "/health", "");
    directory.send_to(&late, &health).refused(503, "store_down");

    directory.redis.as_mut().unwrap().restart_empty();
    for copy in [&directory.server, &late] {
        eventually("it recovers", || {
            directory.send_to(copy, &health).status == 200
        });
    }
    assert!(directory.all_names().is_empty());
    directory.send(&host.publish(&directory)).accepted();
    assert_eq!(directory.all_names(), ["game 1"]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_forgotten_game_leaves_nothing_in_redis() {
    let directory = Fixture::new(Store::Redis);
    let mut host = directory.list(1, json!({ "properties": { "map": "ice" } }));
    host.listing["free_seats"] = json!(2);
    directory.send(&host.publish(&directory)).accepted();
    let client = redis::Client::open(directory.redis.as_ref().unwrap().url()).unwrap();
    let mut connection = client.get_connection().unwrap();
    let mut keys = || {
        redis::cmd("DBSIZE")
            .query::<usize>(&mut connection)
            .unwrap()
    };
    assert_eq!(keys(), 3);

    directory.advance(Duration::from_secs(10));
    eventually("the index empties", || keys() == 2);
    directory.advance(Duration::from_secs(15 * 60));
    eventually("the record goes", || keys() == 0);
}
