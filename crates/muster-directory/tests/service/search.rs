//! Filters, pages and join codes.

use serde_json::{Value, json};

use crate::support::{Fixture, Host, PROTOCOL, Store};

on_each_store!(
    every_filter_finds_exactly_its_games_on_pages_of_any_size,
    a_match_beyond_what_one_page_examines_is_on_a_later_page,
    the_fullest_games_with_room_come_first_and_changes_show,
    only_its_code_finds_an_unlisted_game,
    names_stay_text,
);

fn every_filter_finds_exactly_its_games_on_pages_of_any_size(store: Store) {
    let directory = Fixture::new(store);
    let sessions = 0..120_i64;
    for n in sessions.clone() {
        let mut properties = json!({ "map": format!("map {}", n % 7), "limit": n - 60 });
        if n % 10 == 0 {
            properties["mode"] = if n % 20 == 0 { json!(1) } else { json!("1") };
        }
        let fields = json!({
            "game": if n % 4 == 0 { "duel" } else { "duel 2" },
            "protocol": if n % 2 == 0 { PROTOCOL } else { "00000000000000ab" },
            "free_seats": n % 5,
            "state": if n % 3 == 0 { "playing" } else { "lobby" },
            "has_password": n % 11 == 0,
            "properties": properties,
        });
        directory.list(n as u64, fields);
    }
    let test = |test: Value| json!({ "properties": [test] });
    let map = json!({ "name": "map", "equals": "map 3" });
    type Wanted = fn(i64) -> bool;
    let cases: [(Value, Wanted); 14] = [
        (json!({}), |_| true),
        (json!({ "game": "duel" }), |n| n % 4 == 0),
        (json!({ "protocol": PROTOCOL }), |n| n % 2 == 0),
        (json!({ "free_seats": 3 }), |n| n % 5 >= 3),
        (json!({ "free_seats": 65535 }), |_| false),
        (json!({ "state": "playing" }), |n| n % 3 == 0),
        (json!({ "without_password": true }), |n| n % 11 != 0),
        (test(json!({ "name": "mode" })), |n| n % 10 == 0),
        (test(json!({ "name": "mode", "equals": 1 })), |n| {
            n % 20 == 0
        }),
        (test(json!({ "name": "limit", "at_most": -7 })), |n| n <= 53),
        (
            test(json!({ "name": "limit", "at_least": -2, "at_most": 2 })),
            |n| (58..=62).contains(&n),
        ),
        (
            test(json!({ "name": "limit", "at_least": 2, "at_most": -2 })),
            |_| false,
        ),
        (test(json!({ "name": "map", "at_least": 0 })), |_| false),
        (
            json!({ "protocol": PROTOCOL, "free_seats": 1, "properties": [map] }),
            |n| n % 2 == 0 && n % 5 >= 1 && n % 7 == 3,
        ),
    ];
    for (filter, wanted) in cases {
        let expected = sessions.clone().filter(|n| wanted(*n));
        let mut expected: Vec<_> = expected.map(|n| format!("game {n}")).collect();
        expected.sort();
        for limit in [1, 7, 100] {
            let mut found = directory.names(filter.clone(), limit);
            found.sort();
            assert_eq!(found, expected, "{filter} by {limit}");
        }
    }
}

fn a_match_beyond_what_one_page_examines_is_on_a_later_page(store: Store) {
    let directory = Fixture::new(store);
    for n in 0..900 {
        let properties = json!({ "left": n % 2, "right": 1 - n % 2 });
        directory.list(n, json!({ "properties": properties }));
    }
    directory.list(900, json!({ "properties": { "left": 1, "right": 1 } }));
    let both = ["left", "right"].map(|name| json!({ "name": name, "equals": 1 }));
    let filter = json!({ "properties": both });

    let first = directory
        .post("/v1/search", json!({ "filter": filter }))
        .json();
    assert_eq!(first["listings"], json!([]));
    assert_eq!(directory.names(filter, 50), ["game 900"]);
}

fn the_fullest_games_with_room_come_first_and_changes_show(store: Store) {
    let directory = Fixture::new(store);
    directory.list(1, json!({ "free_seats": 0 }));
    directory.list(2, json!({ "free_seats": 5 }));
    let mut host = directory.list(3, json!({ "properties": { "map": "ice" } }));
    assert_eq!(directory.all_names(), ["game 2", "game 3", "game 1"]);

    host.listing["free_seats"] = json!(1);
    host.listing["properties"]["map"] = json!("sand");
    directory.send(&host.publish(&directory)).accepted();
    assert_eq!(directory.all_names(), ["game 3", "game 2", "game 1"]);
    let on = |map| json!({ "properties": [{ "name": "map", "equals": map }] });
    assert_eq!(directory.names(on("sand"), 9), ["game 3"]);
    assert!(directory.names(on("ice"), 9).is_empty());
}

fn only_its_code_finds_an_unlisted_game(store: Store) {
    let directory = Fixture::new(store);
    let mut host = Host::new(1, 0x00_443f_4a1f, json!({}));
    host.unlisted = true;
    directory.send(&host.publish(&directory)).accepted();
    assert!(directory.all_names().is_empty());
    assert_eq!(crate::quick::ask(&directory, 1, 1), "host");
    for typed in ["0123-YJGZ", "ol23%20yjgz"] {
        let found = directory.get(&format!("/v1/listings/{typed}"));
        assert_eq!(found.json(), host.listing);
    }
}

fn names_stay_text(store: Store) {
    let directory = Fixture::new(store);
    let names = [
        "\"},{\\",
        "<script>",
        "muster:v1:*",
        "') redis.call('FLUSHALL",
        "小行星 🚀",
        "[",
    ];
    for (n, name) in (0..).zip(names) {
        let fields = json!({ "game": name, "name": name, "properties": { name: name } });
        directory.list(n, fields);
    }
    for name in names {
        let property = json!({ "properties": [{ "name": name, "equals": name }] });
        assert_eq!(directory.names(property, 9), [name]);
        assert_eq!(directory.names(json!({ "game": name }), 9), [name]);
    }
}
