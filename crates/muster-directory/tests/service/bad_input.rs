//! Each bad request gets a 4xx reply that names the cause.

use std::num::NonZeroU32;

use serde_json::{Value, json};

use crate::support::{Fixture, Host, Request, Store};

on_each_store!(
    a_listing_past_a_limit_is_refused_by_field,
    a_wrong_search_is_refused_by_field,
);

fn a_listing_past_a_limit_is_refused_by_field(store: Store) {
    let directory = Fixture::new(store);
    let many: serde_json::Map<_, _> = (0..33).map(|n| (n.to_string(), json!(n))).collect();
    let cases = [
        ("name", json!("\u{1b}[2J")),
        ("host", json!("x".repeat(256))),
        ("game", Value::Null),
        ("protocol", json!("aa")),
        ("session", json!("0000000000000002")),
        ("players", json!(-1)),
        ("free_seats", json!(9)),
        ("state", json!("paused")),
        ("properties", json!(many)),
        ("properties", json!({ "gravity": 9.8 })),
        ("properties", json!({ "limit": u64::MAX })),
        ("addresses", json!(vec!["127.0.0.1:9"; 33])),
    ];
    for (field, value) in cases {
        let mut host = Host::new(1, 1, json!({ field: value }));
        let reply = directory.send(&host.publish(&directory));
        assert!(
            reply.refused(400, "malformed").text.contains(field),
            "{}",
            reply.text
        );
    }
    assert!(directory.all_names().is_empty());
}

fn a_wrong_search_is_refused_by_field(store: Store) {
    let directory = Fixture::new(store);
    let quick = r#"{"filter":{},"max_players":4,"ticket":"00000000000000000000000000000000"}"#;
    for (path, body, cause) in [
        ("/v1/search", "{", "EOF"),
        ("/v1/search", "{} {}", "trailing"),
        ("/v1/search", r#"{"filter":{"free_seat":1}}"#, "free_seat"),
        ("/v1/search", r#"{"limit":0}"#, "limit"),
        ("/v1/search", r#"{"limit":101}"#, "limit"),
        ("/v1/search", r#"{"after":"7.YQ"}"#, "after"),
        ("/v1/search", r#"{"after":"0.eg"}"#, "after"),
        ("/v1/quick", "{}", "filter"),
        ("/v1/quick", quick, "protocol"),
    ] {
        let reply = directory.post(path, body);
        assert!(
            reply.refused(400, "malformed").text.contains(cause),
            "{}",
            reply.text
        );
    }
}

#[test]
fn a_request_that_fits_no_route_is_refused() {
    let directory = Fixture::new(Store::Memory);
    directory.get("/v2/search").refused(404, "no_such_route");
    directory.get("/v1/search").refused(405, "wrong_method");
    directory.get("/v1/listings/K7QM").refused(400, "malformed");
    directory.get("/v1/listings/%ff").refused(400, "malformed");
    let unsigned = Request::new("PUT", "/v1/listings/K7QM-2XPD", "{}");
    directory.send(&unsigned).refused(401, "unsigned");
    assert_eq!(
        directory
            .post("/v1/search", " ".repeat(32_766) + "{}")
            .status,
        200
    );
    (directory.post("/v1/search", " ".repeat(32_767) + "{}")).refused(413, "too_large");
}

#[test]
fn each_address_has_its_own_allowance_and_only_a_proxy_may_name_it() {
    for behind_proxy in [true, false] {
        let directory = Fixture::with(Store::Memory, |config| {
            config.rate(NonZeroU32::MIN).behind_proxy(behind_proxy)
        });
        let from = |forwarded: String| {
            let mut request = Request::new("GET", "/health", "");
            request.headers.push(("X-Forwarded-For", forwarded));
            directory.send(&request)
        };
        let one_home = (1..50).map(|n| from(format!("192.0.2.{n}, 2001:db8::{n}")));
        let refusal = one_home.into_iter().find(|reply| reply.status != 200);
        refusal.unwrap().refused(429, "too_often");
        let all_served = (1..50).all(|n| from(format!("192.0.2.{n}")).status == 200);
        assert_eq!(all_served, behind_proxy);
    }
}

#[test]
fn one_address_cannot_fill_the_directory() {
    let directory = Fixture::with(Store::Memory, |config| config.rate(NonZeroU32::MIN));
    let mut host = directory.list(1, json!({}));
    let reply = directory.send(&Host::new(2, 2, json!({})).publish(&directory));
    assert!(reply.refused(429, "too_often").text.contains("new games"));
    directory.send(&host.publish(&directory)).accepted();
}
