//! A rollback game with the rest of the library: replication's settings, saves and servers.

use muster::{Effect, Replicate, Rollback, TickNumber};

use super::{Fighter, empty_table, protocol};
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

#[test]
fn effects_of_a_history_that_a_save_has_undone_hide_none_of_the_new_one() {
    #[derive(Replicate)]
    struct Beat(TickNumber);

    let mut table = empty_table(Rollback::new());
    table.protocol = protocol(Rollback::new()).effect::<Beat>();
    table.rules = |mut host| {
        let (first, beat) = (host.iter::<Fighter>().next(), Beat(host.tick()));
        if let Some((id, _)) = first {
            host.raise(id, beat).unwrap();
        }
        super::rules(host);
    };
    let key = || named("Ada").secret([1; 32]);
    let host = table.host(key());
    let guest = table.join(host, named("Bob"));
    table.set_delay(guest, 60);
    table.run(2.0);
    let save = table[host].save().unwrap();
    table.run(8.0);
    table.crash(host);
    table.run(2.0);
    while table[guest].next_effect::<Beat>().is_some() {}
    table.launch(host, key().world(save), muster::Session::host);
    let mut shown = Vec::new();
    for _ in 0..12 {
        table.run(1.0);
        while let Some(news) = table[guest].next_effect() {
            if let Effect::Shown {
                effect: Beat(tick), ..
            } = news
            {
                shown.push(tick.0);
            }
        }
    }
    let (first, last) = (shown[0], shown[shown.len() - 1]);
    assert!(first < 500 && last > 700, "{first} to {last}");
    assert_eq!(shown, Vec::from_iter(first..=last));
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
