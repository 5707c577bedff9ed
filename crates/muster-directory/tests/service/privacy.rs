//! Who is shown a host's private addresses. Clients' addresses are only text in a proxy's header.

use serde_json::{Value, json};

use crate::support::{Fixture, Host, PROTOCOL, Request, Store};

on_each_store!(
    only_a_client_at_the_hosts_public_address_sees_its_private_ones,
    clients_of_a_proxy_that_was_not_declared_are_not_taken_for_one_home,
    clients_of_a_load_balancer_that_adds_its_own_address_are_not_taken_for_one_home,
    a_directory_on_a_local_network_shows_that_network_where_it_saw_the_host,
    quick_match_passes_over_a_game_that_it_could_give_no_address_for,
);

const PUBLIC: [&str; 4] = [
    "203.0.113.7:9",
    "[2001:db8::7]:9",
    "webtransport://games.example.com:9/a.b",
    "iroh://key@https://relay.example.com/",
];
const PRIVATE: [&str; 10] = [
    "192.168.1.7:9",
    "10.0.0.7:9",
    "100.64.0.7:9",
    "127.0.0.1:9",
    "[fd00::7]:9",
    "[fe80::7%2]:9",
    "[::ffff:172.16.0.7]:9",
    "adas-laptop.local:9",
    "webtransport://192.168.1.7:9/a.b",
    "webtransport://[fd00::7]:9/a.b",
];

fn from(address: &str, mut request: Request) -> Request {
    request.headers.push(("X-Forwarded-For", address.into()));
    request
}

fn host_at(directory: &Fixture, address: &str, addresses: &[&str]) -> Host {
    let mut host = Host::new(1, 1, json!({ "addresses": addresses }));
    directory
        .send(&from(address, host.publish(directory)))
        .accepted();
    host
}

/// The addresses that a search, a join code and quick match each give a client.
fn seen_from(directory: &Fixture, address: &str, host: &Host) -> [Value; 3] {
    let ask = |method, path: &str, body: String| {
        directory
            .send(&from(address, Request::new(method, path, body)))
            .json()
    };
    let quick =
        json!({ "filter": { "protocol": PROTOCOL }, "max_players": 8, "ticket": "0".repeat(32) });
    [
        ask("POST", "/v1/search", "{}".into())["listings"][0]["addresses"].take(),
        ask("GET", &host.path(), String::new())["addresses"].take(),
        ask("POST", "/v1/quick", quick.to_string())["listing"]["addresses"].take(),
    ]
}

fn on_every_route(addresses: &[&str]) -> [Value; 3] {
    [(); 3].map(|()| json!(addresses))
}

fn only_a_client_at_the_hosts_public_address_sees_its_private_ones(store: Store) {
    let all = [&PRIVATE[..], &PUBLIC].concat();
    for (home, housemate, stranger) in [
        ("203.0.113.7", "::ffff:203.0.113.7", "203.0.113.8"),
        ("2001:db8::7", "2001:db8::8", "2001:db8:0:1::7"),
    ] {
        let directory = Fixture::with(store, |config| config.behind_proxy(true));
        let host = host_at(&directory, home, &all);
        assert_eq!(
            seen_from(&directory, housemate, &host),
            on_every_route(&all)
        );
        assert_eq!(
            seen_from(&directory, stranger, &host),
            on_every_route(&PUBLIC)
        );
    }
}

fn clients_of_a_proxy_that_was_not_declared_are_not_taken_for_one_home(store: Store) {
    let directory = Fixture::new(store);
    let host = host_at(&directory, "203.0.113.7", &[&PRIVATE[..], &PUBLIC].concat());
    assert_eq!(
        seen_from(&directory, "203.0.113.8", &host),
        on_every_route(&PUBLIC)
    );
}

fn clients_of_a_load_balancer_that_adds_its_own_address_are_not_taken_for_one_home(store: Store) {
    let all = [&PRIVATE[..], &PUBLIC].concat();
    let by_way = |client| format!("{client}, 198.51.100.9, 10.1.2.3");
    for names in [&[][..], &["198.51.100.9", " 10.0.0.0/8"]] {
        let proxies = names.iter().map(|it| it.parse().unwrap());
        let directory = Fixture::with(store, |it| {
            proxies.fold(it.behind_proxy(true), |it, name| it.proxy(name))
        });
        let host = host_at(&directory, &by_way("203.0.113.7"), &all);
        let seen = |client| seen_from(&directory, &by_way(client), &host);
        assert_eq!(seen("203.0.113.8"), on_every_route(&PUBLIC));
        assert_eq!(
            seen("203.0.113.7, 203.0.113.8"),
            on_every_route(&PUBLIC),
            "a false entry"
        );
        let at_home = if names.is_empty() { &PUBLIC[..] } else { &all };
        assert_eq!(seen("203.0.113.7"), on_every_route(at_home));
    }
}

fn a_directory_on_a_local_network_shows_that_network_where_it_saw_the_host(store: Store) {
    let directory = Fixture::with(store, |config| config.behind_proxy(true));
    let host = host_at(&directory, "10.0.0.7", &PRIVATE);
    assert_eq!(
        seen_from(&directory, "10.0.0.8", &host),
        on_every_route(&["10.0.0.7:9"])
    );
    assert_eq!(seen_from(&directory, "203.0.113.8", &host)[0], json!([]));
}

fn quick_match_passes_over_a_game_that_it_could_give_no_address_for(store: Store) {
    let directory = Fixture::with(store, |config| config.behind_proxy(true));
    let host = host_at(&directory, "203.0.113.7", &PRIVATE);
    assert_eq!(
        seen_from(&directory, "203.0.113.8", &host),
        [json!([]), json!([]), Value::Null]
    );
}
