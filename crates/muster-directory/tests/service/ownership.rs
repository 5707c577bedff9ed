//! Who may change a listing, and for how long it lasts.

use std::time::Duration;

use serde_json::json;

use crate::support::{Fixture, Host, Store, eventually};

on_each_store!(
    a_listing_lasts_while_it_is_renewed,
    a_stranger_can_neither_change_nor_remove_a_listing,
    a_signature_covers_the_method_the_code_and_the_body,
    a_replayed_request_is_refused,
    a_named_heir_takes_the_listing_over,
    an_heir_who_is_no_longer_named_has_no_right,
    a_paused_host_keeps_its_code_until_it_is_forgotten,
);

const SECOND: Duration = Duration::from_secs(1);

fn a_listing_lasts_while_it_is_renewed(store: Store) {
    let directory = Fixture::new(store);
    let mut host = directory.list(1, json!({}));
    directory.advance(9 * SECOND);
    directory.send(&host.publish(&directory)).accepted();
    directory.advance(9 * SECOND);
    assert_eq!(directory.get(&host.path()).json(), host.listing);

    directory.advance(SECOND);
    assert!(directory.all_names().is_empty());
    directory.get(&host.path()).refused(404, "no_such_game");
}

fn a_stranger_can_neither_change_nor_remove_a_listing(store: Store) {
    let directory = Fixture::new(store);
    let host = directory.list(1, json!({}));
    let mut stranger = Host::new(2, 1, json!({ "name": "mine", "epoch": 9 }));
    (directory.send(&stranger.publish(&directory))).refused(403, "not_yours");
    (directory.send(&stranger.withdraw(&directory))).refused(403, "not_yours");

    let mut in_the_hosts_name = stranger.publish(&directory);
    in_the_hosts_name.headers[0].1 = host.key();
    directory.send(&in_the_hosts_name).refused(401, "forged");
    assert_eq!(directory.all_names(), ["game 1"]);
}

fn a_signature_covers_the_method_the_code_and_the_body(store: Store) {
    let directory = Fixture::new(store);
    let signed = directory.list(1, json!({})).publish(&directory);
    let [mut method, mut code, mut body] = [signed.clone(), signed.clone(), signed.clone()];
    method.method = "DELETE";
    code.path = "/v1/listings/0000-0002".into();
    body.body = body.body.replace("Ada", "Eve");
    for altered in [method, code, body] {
        directory.send(&altered).refused(401, "forged");
    }
    directory.send(&signed).accepted();
}

fn a_replayed_request_is_refused(store: Store) {
    let directory = Fixture::new(store);
    let mut host = Host::new(1, 1, json!({}));
    let (publish, withdraw) = (host.publish(&directory), host.withdraw(&directory));
    directory.send(&publish).accepted();
    directory.send(&publish).refused(409, "replayed");
    directory.send(&withdraw).accepted();
    directory.send(&publish).refused(409, "replayed");
    assert!(directory.all_names().is_empty());

    directory.send(&host.publish(&directory)).accepted();
    directory.send(&withdraw).refused(409, "replayed");
    directory.advance(3600 * SECOND);
    let reply = directory.send(&publish);
    assert_eq!(reply.refused(409, "stale").json()["now"], directory.now());
}

fn a_named_heir_takes_the_listing_over(store: Store) {
    let directory = Fixture::new(store);
    let mut heir = Host::new(2, 1, json!({ "name": "the heir's" }));
    let mut host = Host::new(1, 1, json!({}));
    host.heirs = vec![heir.key()];
    let first = host.publish(&directory);
    directory.send(&first).accepted();
    (directory.send(&heir.publish(&directory))).refused(403, "not_yours");
    (directory.send(&heir.withdraw(&directory))).refused(403, "not_yours");

    heir.listing["epoch"] = json!(2);
    directory.send(&heir.publish(&directory)).accepted();
    (directory.send(&host.withdraw(&directory))).refused(403, "not_yours");
    assert_eq!(directory.all_names(), ["the heir's"]);

    // The two hosts meet, and the first one stays.
    directory.send(&heir.withdraw(&directory)).accepted();
    directory.send(&first).refused(409, "replayed");
    directory.send(&host.publish(&directory)).accepted();
    assert_eq!(directory.all_names(), ["game 1"]);
}

fn an_heir_who_is_no_longer_named_has_no_right(store: Store) {
    let directory = Fixture::new(store);
    let mut kicked = Host::new(2, 1, json!({ "epoch": 2 }));
    let mut host = Host::new(1, 1, json!({}));
    for heirs in [vec![kicked.key()], vec![]] {
        host.heirs = heirs;
        directory.send(&host.publish(&directory)).accepted();
    }
    directory.advance(20 * SECOND);
    (directory.send(&kicked.publish(&directory))).refused(403, "not_yours");
}

fn a_paused_host_keeps_its_code_until_it_is_forgotten(store: Store) {
    let directory = Fixture::with(store, |config| config.max_games(1));
    let mut host = directory.list(1, json!({}));
    let mut squatter = Host::new(2, 1, json!({}));
    let mut newcomer = Host::new(3, 3, json!({}));
    directory.advance(14 * 60 * SECOND);
    (directory.send(&squatter.publish(&directory))).refused(403, "not_yours");
    (directory.send(&newcomer.publish(&directory))).refused(503, "full");
    directory.send(&host.publish(&directory)).accepted();
    assert_eq!(directory.all_names(), ["game 1"]);

    directory.advance(15 * 60 * SECOND);
    eventually("the sweep makes room", || {
        directory.send(&newcomer.publish(&directory)).status == 204
    });
    assert_eq!(directory.all_names(), ["game 3"]);
}
