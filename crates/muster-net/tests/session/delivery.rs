//! A reliable message arrives or someone is told, and bulk holds up nothing else.

use muster::{Change, Error, Event, RequestFailure, Settings, Status, To};
use muster_sim::Conditions;

use crate::game::{self, Blob, Boom, Buy, Chat, Label, Nudge, Ping, chat};
use crate::table::{Peer, Table, lossy, named, seconds};

fn send_blobs(table: &mut Table, from: Peer, to: To, count: usize) {
    for number in 0..count {
        let blob = Blob(vec![number as u8; 1000]);
        table[from].send(to, &blob).unwrap();
    }
}

#[track_caller]
fn expect_blobs(table: &mut Table, peer: Peer, count: usize) {
    let firsts = Vec::from_iter(table.read::<Blob>(peer).iter().map(|blob| blob.0[0]));
    assert_eq!(firsts.len(), count);
    assert!(firsts.into_iter().eq((0..count).map(|it| it as u8)));
    assert!(!was_told(table, peer));
}

fn was_told(table: &mut Table, peer: Peer) -> bool {
    table.events(peer).contains(&Event::MessagesLost)
}

fn slow() -> Conditions {
    Conditions::new().delay(seconds(0.02)).capacity(100_000)
}

#[test]
fn all_that_a_guest_sent_before_leaving_arrives() {
    for (count, conditions, afterwards) in [
        (400, lossy(0.0), 1.0),
        (400, slow(), 2.0),
        (2000, lossy(0.1), 30.0),
    ] {
        let mut table = Table::with(1, conditions);
        let [host, leaver, other] = table.gather(|settings| settings);
        send_blobs(&mut table, leaver, To::Everyone, count);
        table[leaver].leave();
        table.until(60.0, |table| table[leaver].status() == Status::Closed);
        table.run(afterwards);
        expect_blobs(&mut table, host, count);
        expect_blobs(&mut table, other, count);
        assert!(!was_told(&mut table, leaver));
    }
}

#[test]
fn a_leaving_host_delivers_its_own_messages_and_those_that_it_was_passing_on() {
    for migration in [false, true] {
        let mut table = Table::with(1, slow());
        let [host, bob, cy] = table.gather(|settings| settings.migration(migration));
        let to = To::Player(table.player(cy));
        send_blobs(&mut table, bob, to, 1500);
        table.until(30.0, |table| table[bob].stats().link.unwrap().queued == 0);
        let to = To::Player(table.player(bob));
        send_blobs(&mut table, host, to, 800);
        table[host].leave();
        table.until(60.0, |table| table[host].status() == Status::Closed);
        assert_eq!(table.read::<Blob>(bob).len(), 800);
        assert_eq!(table.read::<Blob>(cy).len(), 1500);
        assert!(!was_told(&mut table, host));
    }
}

#[test]
fn one_who_leaves_and_cannot_deliver_is_told_and_does_not_wait_long() {
    for leaver in 0..2 {
        let mut table = Table::new();
        let peers: [Peer; 2] = table.gather(|settings| settings);
        let leaver = peers[leaver];
        table.partition(&[leaver]);
        table[leaver].send(To::Everyone, &chat("bye")).unwrap();
        table[leaver].leave();
        table.until(3.0, |table| table[leaver].status() == Status::Closed);
        assert!(was_told(&mut table, leaver));
    }
}

#[test]
fn the_others_are_told_if_a_session_is_dropped_with_messages_unsent() {
    for (dropped, count) in [(0, 1), (1, 1), (0, 400), (1, 400)] {
        let mut table = Table::new();
        let mut peers = table.gather::<3>(|settings| settings).to_vec();
        let dropped = peers.remove(dropped);
        table.step();
        send_blobs(&mut table, dropped, To::Everyone, count);
        table.drop_session(dropped);
        table.run(2.0);
        for peer in peers {
            let is_short = table.read::<Blob>(peer).len() < count;
            assert_eq!(
                (is_short, was_told(&mut table, peer)),
                (count > 1, count > 1)
            );
        }
    }
}

#[test]
fn a_kicked_guest_gets_all_that_was_sent_to_it_however_long_that_takes() {
    let mut table = Table::with(1, slow());
    let [host, guest] = table.gather(|settings| settings);
    let player = table.player(guest);
    send_blobs(&mut table, host, To::Player(player), 1500);
    table.as_host(host).kick(player, "").unwrap();
    table.until(30.0, |table| table[guest].status() == Status::Closed);
    expect_blobs(&mut table, guest, 1500);
}

#[test]
fn a_guest_is_told_of_messages_that_its_removal_or_the_hosts_leaving_cut_off() {
    let endings: [fn(&mut Table, Peer, Peer); 3] = [
        |table, host, guest| {
            let player = table.player(guest);
            table.as_host(host).kick(player, "").unwrap()
        },
        |table, host, guest| {
            let player = table.player(guest);
            table.as_host(host).ban(player, "").unwrap()
        },
        |table, host, _| table[host].leave(),
    ];
    for (end, busy) in endings.into_iter().flat_map(|end| [(end, 0), (end, 100)]) {
        let mut table = Table::with(1, slow());
        let [host, guest] = table.gather(|settings| settings);
        // While the host still delivers these, its link acknowledges what the guest sends.
        send_blobs(&mut table, host, To::Everyone, busy);
        end(&mut table, host, guest);
        table[guest].send(To::Host, &chat("wait")).unwrap();
        assert!(table.until_closed(guest).is_some());
        assert_eq!(table.read::<Chat>(host), []);
        let events = table.events(guest);
        assert!(events.contains(&Event::MessagesLost));
        assert!(matches!(events.last(), Some(Event::Closed(_))));
    }
}

#[test]
fn someone_is_told_if_a_kick_cuts_off_what_a_leaving_guest_sent() {
    for seed in 0..60 {
        let mut table = Table::with(seed, lossy(0.3));
        let [host, guest] = table.gather(|settings| settings);
        let player = table.player(guest);
        // These keep the host's link acknowledging after the kick.
        send_blobs(&mut table, host, To::Player(player), 20);
        table[guest].send(To::Host, &Nudge).unwrap();
        table[guest].leave();
        table.as_host(host).kick(player, "").unwrap();
        table.run(15.0);
        let is_reported = was_told(&mut table, guest) || was_told(&mut table, host);
        assert!(is_reported, "seed {seed}");
    }
}

/// A host, a guest whose `blobs` for everyone have all reached the host, and another guest.
fn flooded(blobs: usize) -> (Table, [Peer; 3]) {
    let mut table = Table::new();
    let peers @ [_, flooder, _] = table.gather(|settings| settings);
    send_blobs(&mut table, flooder, To::Everyone, blobs);
    table.until(10.0, |table| {
        table[flooder].stats().link.unwrap().queued == 0
    });
    (table, peers)
}

#[test]
fn a_flood_ends_with_its_senders_kick_and_the_sender_is_told() {
    let (mut table, [host, flooder, other]) = flooded(2000);
    let player = table.player(flooder);
    table.as_host(host).kick(player, "spam").unwrap();
    table.run(30.0);
    assert!(table.read::<Blob>(other).len() < 1000);
    assert!(was_told(&mut table, flooder));
}

#[test]
fn someone_is_told_if_a_flooder_is_kicked_at_any_moment_of_its_leaving() {
    for frames in 0..12 {
        let (mut table, [host, flooder, other]) = flooded(500);
        let player = table.player(flooder);
        table[flooder].leave();
        (0..frames).for_each(|_| table.step());
        // In the later rounds it has gone already.
        let _ = table.as_host(host).kick(player, "spam");
        table.run(30.0);
        let is_reported = was_told(&mut table, flooder) || was_told(&mut table, other);
        let arrived = table.read::<Blob>(other).len();
        assert!(
            is_reported || arrived == 500,
            "{arrived} after {frames} frames"
        );
    }
}

#[test]
fn a_sender_is_told_if_its_recipient_goes_first() {
    let mut table = Table::new();
    let peers = table.gather(|settings| settings.seat_hold(seconds(5.0)));
    let [host, sender, bystander, quitter, crasher] = peers;
    let [to_quitter, to_crasher] = [quitter, crasher].map(|it| To::Player(table.player(it)));
    table.drop_session(quitter);
    table[sender].send(to_quitter, &Nudge).unwrap();
    table.run(2.0);
    let told = |table: &mut Table| [host, sender, bystander].map(|peer| was_told(table, peer));
    assert_eq!(told(&mut table), [false, true, false]);

    table.crash(crasher);
    table.run(2.0);
    table[sender].send(to_crasher, &Nudge).unwrap();
    table.run(2.0);
    assert_eq!(told(&mut table), [false; 3]);
    table.run(2.0);
    assert_eq!(told(&mut table), [true, true, false]);
}

#[test]
fn a_restarted_player_is_told_of_what_was_sent_to_its_last_run() {
    for is_sent in [false, true] {
        let mut table = Table::new();
        let host = table.host(named("Ada"));
        let bob = || named("Bob").secret([2; 32]);
        let guest = table.join(host, bob());
        table.pause(guest);
        if is_sent {
            table[host].send(To::Everyone, &Nudge).unwrap();
        }
        table.run(2.0);
        table.restart(guest, host, bob());
        table.run(2.0);
        assert_eq!(was_told(&mut table, guest), is_sent);
    }
}

#[test]
fn a_new_host_keeps_messages_for_a_guest_that_it_has_not_met() {
    let mut table = Table::new();
    let [host, heir, _, absent] = table.gather(|settings| settings.migration(true));
    table.pause(absent);
    table.run(2.0);
    table[host].leave();
    table.until(5.0, |table| table[heir].is_host());
    table[heir].send(To::Everyone, &chat("new rules")).unwrap();
    table.run(5.0);
    table.resume(absent);
    table.until(15.0, |table| {
        table.read::<Chat>(absent) == [chat("new rules")]
    });
}

#[test]
fn a_game_is_told_when_its_own_inbox_drops_reliable_messages() {
    let mut table = Table::new();
    let [host] = table.gather(|settings| settings.max_queued(1 << 16));
    send_blobs(&mut table, host, To::Everyone, 100);
    table.step();
    assert!(was_told(&mut table, host));

    let [host, guest] = table.gather(|settings| settings.max_queued(1 << 16));
    let to = To::Player(table.player(guest));
    for _ in 0..5 {
        send_blobs(&mut table, host, to, 20);
        table.run(1.0);
    }
    assert!(!was_told(&mut table, guest));
    table.run(7.0);
    assert!(was_told(&mut table, guest));
}

#[test]
fn a_timed_message_waits_out_a_reload_and_a_newcomer_is_told_that_it_missed_one() {
    let mut table = Table::new();
    let host = table.host(named("Ada"));
    let guest = table.knock(host, named("Bob").manual_loading(true));
    table.run(1.0);
    table
        .as_host(host)
        .send_timed(To::Everyone, &Nudge)
        .unwrap();
    table[guest].finish_loading();
    table.run(1.0);
    assert!(table.read::<Nudge>(guest).is_empty() && was_told(&mut table, guest));

    let mut rules = table.as_host(host);
    rules.reload();
    let gate = rules.spawn(Label::default()).unwrap();
    rules.send_timed(To::Everyone, &Boom(gate)).unwrap();
    table.run(3.0);
    assert_eq!(table.read::<Boom>(guest), []);
    table[guest].finish_loading();
    table.until(1.0, |table| table.read::<Boom>(guest) == [Boom(gate)]);
    assert!(table[guest].view().contains(gate) && !was_told(&mut table, guest));
}

#[test]
fn one_who_comes_to_see_an_entity_gets_every_message_of_that_tick() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings);
    let player = table.player(guest);
    let id = table.as_host(host).spawn(Label::default()).unwrap();
    table.as_host(host).set_hidden(id, player, true).unwrap();
    table.run(0.5);
    table.step();
    for attempt in 0..2 {
        let mut rules = table.as_host(host);
        rules.set_hidden(id, player, false).unwrap();
        (0..3000).for_each(|_| rules.send(To::Viewers(id), &Nudge).unwrap());
        table.run(2.0);
        assert_eq!(table.read::<Nudge>(guest).len(), 3000, "{attempt}");
        table.as_host(host).set_hidden(id, player, true).unwrap();
        // The second time, a frame with no tick comes first, or the other way round.
        (0..31).for_each(|_| table.step());
    }
}

/// How long `sender` takes to reach the host with a request, and `other` with unreliable talk.
fn delay_of_talk(table: &mut Table, [host, sender, other]: [Peer; 3]) -> f64 {
    table[sender].send(To::Everyone, &Ping(1)).unwrap();
    table[sender].request(&Buy(1)).unwrap();
    let mut arrived = [false; 2];
    table.until(20.0, |table| {
        arrived[0] |= !table.read::<Ping>(other).is_empty();
        arrived[1] |= table.as_host(host).next_request::<Buy>().is_some();
        arrived == [true; 2]
    })
}

#[test]
fn talk_and_requests_do_not_wait_for_a_guests_bulk() {
    for (count, size) in [(1, 1_000_000), (3, 1_000_000), (2000, 1000)] {
        let mut table = Table::new();
        let peers @ [host, sender, other] = table.gather(|settings| settings);
        for _ in 0..count {
            let blob = Blob(vec![1; size]);
            table[sender].send(To::Everyone, &blob).unwrap();
        }
        table.run(0.1);
        assert!(delay_of_talk(&mut table, peers) < 0.3);
        table.until(10.0, |table| {
            table[sender].stats().link.unwrap().queued == 0
        });
        table.run(1.0);
        assert!(delay_of_talk(&mut table, peers) < 0.3);
        table[sender].send(To::Host, &Nudge).unwrap();
        table.until(0.3, |table| table.read::<Nudge>(host) == [Nudge]);

        // An ordered message waits for the earlier ones, of any type, and for nothing else.
        table[sender].send(To::Everyone, &chat("done")).unwrap();
        let limit = if count == 1 { 0.3 } else { 40.0 };
        table.until(limit, |table| !table.read::<Chat>(other).is_empty());
        assert_eq!(table.read::<Blob>(other).len(), count);
    }
}

#[test]
fn talk_and_requests_pass_queues_that_are_full() {
    let mut table = Table::new();
    let peers @ [host, sender, other] = table.gather(|settings| settings.max_queued(1 << 16));
    let blob = Blob(vec![1; 1000]);
    let to = To::Player(table.player(other));
    for _ in 0..240 {
        while table[sender].send(To::Host, &blob).is_ok() {}
        while table[host].send(to, &blob).is_ok() {}
        table.step();
    }
    let refusal = table[sender].send(To::Host, &blob);
    assert!(matches!(refusal, Err(Error::QueueFull { .. })));
    assert!(delay_of_talk(&mut table, peers) < 0.3);
}

#[test]
fn a_request_that_timed_out_unread_never_reaches_the_rules() {
    for seed in 0..8 {
        let mut table = Table::with(seed, lossy(0.2));
        let peers @ [host, _] = table.gather(|it| it.request_timeout(seconds(1.0)));
        let mut asked = Vec::new();
        for number in 0..120 {
            let peer = peers[number as usize % 2];
            asked.push((peer, number, table[peer].request(&Buy(number)).unwrap()));
            table.step();
        }
        let mut read = Vec::new();
        for _ in 0..180 {
            for (peer, number, id) in asked.clone() {
                match table[peer].take_reply(id) {
                    Some(Err(RequestFailure::TimedOut)) => assert!(!read.contains(&number)),
                    Some(outcome) => assert_eq!(outcome, Ok(game::Receipt(number))),
                    None => continue,
                }
                asked.retain(|it| it.1 != number);
            }
            let mut rules = table.as_host(host);
            while let Some(request) = rules.next_request::<Buy>() {
                let Buy(number) = request.message;
                assert!(asked.iter().any(|it| it.1 == number), "{number} had failed");
                read.push(number);
                rules.reply(request.id, &game::Receipt(number)).unwrap();
            }
            table.step();
        }
        assert!(
            asked.is_empty() && (30..100).contains(&read.len()),
            "{}",
            read.len()
        );
    }
}

#[test]
fn the_unread_requests_of_a_guest_that_is_removed_never_reach_the_rules() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings);
    let (player, id) = (table.player(guest), table[guest].request(&Buy(1)).unwrap());
    table.run(0.5);
    table.as_host(host).ban(player, "").unwrap();
    table.until_closed(guest);
    assert_eq!(table[guest].take_reply(id), Some(Err(RequestFailure::Lost)));
    assert_eq!(table.as_host(host).next_request::<Buy>(), None);
}

#[test]
fn a_dedicated_server_keeps_little_of_what_visitors_said_to_each_other() {
    for reliably in [false, true] {
        let mut table = Table::new();
        let server = table.host(Settings::new());
        let visitor = table.add_machine();
        let growth = allocation_counter::measure(|| {
            for _ in 0..20 {
                table.restart(visitor, server, named("Bob"));
                table.until_live(visitor);
                for _ in 0..120 {
                    match reliably {
                        true => send_blobs(&mut table, visitor, To::Everyone, 1),
                        false => (0..12)
                            .for_each(|it| table[visitor].send(To::Everyone, &Ping(it)).unwrap()),
                    }
                    table.step();
                }
                table[visitor].leave();
                table.until_closed(visitor);
            }
            table.drop_session(visitor);
            table.run(1.0);
        });
        assert!(growth.bytes_current < 1_000_000, "{}", growth.bytes_current);
        assert_eq!(was_told(&mut table, server), reliably);
    }
}

#[test]
fn a_guest_whose_queue_overflowed_learns_what_was_despawned_and_what_left_view() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.max_queued(1 << 16));
    let [despawned, hidden] = ["a", "b"].map(|it| table.as_host(host).spawn(Label(it.into())));
    let (despawned, hidden) = (despawned.unwrap(), hidden.unwrap());
    table.run(0.5);
    assert!(
        table[guest]
            .changes()
            .any(|it| it == Change::Spawned(hidden))
    );
    table.pause(guest);
    table.run(2.0);
    for _ in 0..5 {
        send_blobs(&mut table, host, To::Everyone, 20);
        table.step();
        table.read::<Blob>(host);
    }
    let player = table.player(guest);
    assert!(table.as_host(host).despawn(despawned));
    table
        .as_host(host)
        .set_hidden(hidden, player, true)
        .unwrap();
    table.resume(guest);
    table.run(5.0);
    assert!(was_told(&mut table, guest));
    let changes: Vec<_> = table[guest].changes().collect();
    assert!(changes.contains(&Change::Despawned(despawned)));
    assert!(changes.contains(&Change::LeftView(hidden)));
}
