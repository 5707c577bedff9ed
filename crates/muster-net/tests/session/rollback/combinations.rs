//! A rollback game beside the settings and services that were made for replication.

use muster::Rollback;

use super::{empty_table, protocol};
use crate::table::named;

#[test]
fn settings_that_only_tune_replication_change_nothing() {
    let mut table = empty_table(Rollback::new());
    table.protocol = protocol(Rollback::new()).send_rate(10).share_input();
    let tuned = |name| named(name).prediction(false).max_rewind(Default::default());
    let host = table.host(tuned("Ada"));
    let guest = table.join(host, tuned("Bob"));
    table.set_delay(guest, 50);
    table.spar(&[host, guest], 10.0);
    let stats = table.rollback(guest);
    assert!(stats.confirmed.0 > 550 && stats.rollbacks > 0, "{stats:?}");
}

#[cfg(feature = "server")]
#[test]
fn a_party_plays_in_a_servers_room() {
    use muster::Session;
    use muster::server::{Server, ServerSettings};

    let mut table = empty_table(Rollback::new());
    let rack = table.network.machine();
    let settings = ServerSettings::new().transport(rack.transport());
    let mut server = Server::bind(settings, |_, settings| {
        let session = Session::host(&protocol(Rollback::new()), settings)?;
        Ok((session, |session: &mut Session| {
            session.update();
            while let Some(mut tick) = session.next_tick() {
                tick.as_host().into_iter().for_each(super::rules);
            }
        }))
    })
    .unwrap();
    table.each_frame = Box::new(move || server.update());
    // The room falls asleep first.
    table.run(10.0);
    let pair = [(); 2].map(|()| table.dial(rack.address(), named("Mate").party("pair", 2)));
    table.set_delay(pair[1], 40);
    table.run(3.0);
    table.punch(pair[0]);
    table.spar(&pair, 5.0);
    assert_eq!(table.fighter(pair[1], pair[0]).punches, 1);
}
