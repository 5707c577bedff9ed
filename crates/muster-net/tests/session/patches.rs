//! Builds of a game that differ, and play together or are told why they cannot.

use muster::{
    Audience, Delivery, Effect, EntityId, Error, Event, Host, Playback, Protocol, Refusal,
    Replicate, Request, Session, Settings, Sharing, Status, To,
};

use crate::game::{self, Label, Secret};
use crate::table::{Peer, Table, lossy, named};

mod v1 {
    use super::*;

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub struct Hero {
        #[net(range = -512.0..512.0, step = 0.25)]
        pub x: f32,
        pub name: String,
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub enum Weapon {
        #[default]
        Fist,
        Sword(u8),
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub struct Pad {
        pub walk: i8,
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub struct Say {
        pub text: String,
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub struct Price {
        pub coins: u32,
    }

    impl Request for Say {
        type Reply = Price;
    }

    pub fn protocol() -> Protocol {
        let protocol = Protocol::new("patches")
            .version(1)
            .component::<Weapon>()
            .input::<Pad>();
        let protocol = protocol.component_with::<Hero>(Sharing::new().predicted());
        protocol
            .request::<Say>()
            .message::<Price>()
            .effect::<Price>()
    }
}

mod v2 {
    use super::*;

    #[derive(Replicate, Clone, Debug, PartialEq)]
    pub struct Hero {
        pub armour: u8,
        #[net(range = -512.0..512.0, step = 0.25)]
        pub x: f32,
        pub titles: Vec<u16>,
        pub name: String,
    }

    impl Default for Hero {
        fn default() -> Self {
            Self {
                armour: 5,
                x: 0.0,
                titles: vec![1],
                name: String::new(),
            }
        }
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub enum Weapon {
        #[default]
        Fist,
        Bow {
            arrows: u16,
        },
        Sword(u8),
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub struct Aura(pub u8);

    #[derive(Replicate, Clone, Debug, PartialEq)]
    pub struct Pad {
        pub pace: u8,
        pub walk: i8,
    }

    impl Default for Pad {
        fn default() -> Self {
            Self { pace: 1, walk: 0 }
        }
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub struct Say {
        pub is_loud: bool,
        pub text: String,
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub struct Price {
        pub gems: u8,
        pub coins: u32,
    }

    impl Request for Say {
        type Reply = Price;
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    pub struct Emote(pub u8);

    pub fn protocol() -> Protocol {
        let protocol = Protocol::new("patches")
            .version(2)
            .accepts(1..)
            .component::<Weapon>();
        let protocol = protocol
            .component::<Aura>()
            .input::<Pad>()
            .message::<Emote>();
        let protocol = protocol.component_with::<Hero>(Sharing::new().predicted());
        protocol
            .request::<Say>()
            .message::<Price>()
            .effect::<Price>()
    }

    pub fn hero() -> (Hero, Weapon, Aura) {
        let hero = Hero {
            armour: 9,
            x: 1.5,
            titles: vec![7, 8],
            name: "Kay".into(),
        };
        (hero, Weapon::Sword(3), Aura(4))
    }
}

fn table() -> Table {
    let mut table = Table::with(1, lossy(0.05));
    table.rules = |_| {};
    table
}

impl Table {
    fn with_build(&mut self, protocol: Protocol) -> &mut Self {
        self.protocol = protocol;
        self
    }

    fn component<T: Replicate>(&self, peer: Peer, id: EntityId) -> Option<T> {
        assert_eq!(
            self[peer].view().get::<T>(id).is_some(),
            self[peer].latest().get::<T>(id).is_some()
        );
        self[peer].latest().get(id)
    }
}

fn difference(error: Error) -> String {
    match error {
        Error::Refused(Refusal::OtherVersion { difference }) => difference,
        other => panic!("{other}"),
    }
}

#[test]
fn what_only_the_host_uses_locks_nobody_out() {
    let mut table = Table::new();
    let base = || {
        Protocol::new("g")
            .component::<game::Ship>()
            .value::<game::Clock>()
            .input::<game::Stick>()
    };
    let hosts = base()
        .send_rate(10)
        .component_with::<Secret>(Sharing::new().audience(Audience::Host));
    let hosts = hosts.component_with::<Label>(Sharing::new().max_rate(2.0));
    let guests = base().component::<Label>();
    assert_eq!(hosts.hash(), guests.hash());
    let ada = table.with_build(hosts).host(named("Ada"));
    let label = table.as_host(ada).spawn(Label("here".into())).unwrap();
    let bob = table.with_build(guests).join(ada, named("Bob"));
    table[bob].set_input(game::Stick(1));
    table.run(1.0);
    table[bob].set_input(game::Stick(0));
    table.run(1.0);
    assert!(table.ships(ada)[1].2 > 20);
    assert_eq!(table.ships(bob), table.ships(ada));
    assert_eq!(table.component(bob, label), Some(Label("here".into())));
}

#[test]
fn an_older_guest_plays_with_a_newer_host() {
    let mut table = table();
    let ada = table.with_build(v2::protocol()).host(named("Ada"));
    let cy = table.join(ada, named("Cy"));
    let bob = table.with_build(v1::protocol()).join(ada, named("Bob"));
    let id = table.as_host(ada).spawn(v2::hero()).unwrap();
    let archer = table
        .as_host(ada)
        .spawn(v2::Weapon::Bow { arrows: 9 })
        .unwrap();
    table[bob].set_input(v1::Pad { walk: -3 });
    table[bob]
        .send(To::Everyone, &v1::Price { coins: 70 })
        .unwrap();
    table[cy].send(To::Everyone, &v2::Emote(1)).unwrap();
    table[cy]
        .send(To::Everyone, &v2::Price { gems: 2, coins: 80 })
        .unwrap();
    let asked = table[bob]
        .request(&v1::Say {
            text: "how much?".into(),
        })
        .unwrap();
    table.run(1.5);

    assert_eq!(
        table.component(bob, id),
        Some(v1::Hero {
            x: 1.5,
            name: "Kay".into()
        })
    );
    assert_eq!(table.component(bob, id), Some(v1::Weapon::Sword(3)));
    assert_eq!(table.component(bob, archer), Some(v1::Weapon::default()));
    assert_eq!(
        table[bob].view().iter::<(v1::Hero, v1::Weapon)>().count(),
        1
    );
    assert_eq!(table.component(cy, id), Some(v2::hero().0));
    let player = table.player(bob);
    assert_eq!(
        table.as_host(ada).input::<v2::Pad>(player),
        v2::Pad { pace: 1, walk: -3 }
    );
    assert!(table.read(cy).contains(&v2::Price { gems: 0, coins: 70 }));
    assert!(table.read(bob).contains(&v1::Price { coins: 80 }));

    let request = table.as_host(ada).next_request::<v2::Say>().unwrap();
    assert_eq!(
        request.message,
        v2::Say {
            is_loud: false,
            text: "how much?".into()
        }
    );
    table
        .as_host(ada)
        .reply(request.id, &v2::Price { gems: 1, coins: 12 })
        .unwrap();
    table
        .as_host(ada)
        .raise(id, v2::Price { gems: 1, coins: 13 })
        .unwrap();
    table.run(1.0);
    assert_eq!(
        table[bob].take_reply(asked),
        Some(Ok(v1::Price { coins: 12 }))
    );
    assert!(matches!(
        table[bob].next_effect(),
        Some(Effect::Shown {
            effect: v1::Price { coins: 13 },
            ..
        })
    ));
    assert!(!table.events(bob).contains(&Event::MessagesLost));
}

#[test]
fn a_newer_guest_plays_with_an_older_host() {
    let mut table = table();
    let ada = table.with_build(v1::protocol()).host(named("Ada"));
    let id = table
        .as_host(ada)
        .spawn((
            v1::Hero {
                x: 2.0,
                name: "Kay".into(),
            },
            v1::Weapon::Sword(1),
        ))
        .unwrap();
    let bob = table.with_build(v2::protocol()).join(ada, named("Bob"));
    table[bob].set_input(v2::Pad { pace: 3, walk: 2 });
    table.run(1.0);
    assert_eq!(
        table.component(bob, id),
        Some(v2::Hero {
            x: 2.0,
            name: "Kay".into(),
            ..Default::default()
        })
    );
    assert_eq!(
        (
            table.component(bob, id),
            table.component::<v2::Aura>(bob, id)
        ),
        (Some(v2::Weapon::Sword(1)), None)
    );
    let player = table.player(bob);
    assert_eq!(
        table.as_host(ada).input::<v1::Pad>(player),
        v1::Pad { walk: 2 }
    );
    let error = table[bob].send(To::Everyone, &v2::Emote(1)).unwrap_err();
    assert!(error.to_string().contains("Emote"), "{error}");
}

#[test]
fn an_older_guest_predicts_its_own_entity_and_leaves_the_new_fields_alone() {
    let network = muster_sim::Network::new(1);
    network.set_conditions(lossy(0.0));
    let machine = network.machine();
    let mut host = Session::host(&v2::protocol(), machine.settings()).unwrap();
    let mut guest = Session::join(
        &v1::protocol(),
        machine.address(),
        network.machine().settings(),
    )
    .unwrap();
    let mut id = None;
    for frame in 0..600 {
        network.advance(crate::table::seconds(1.0 / 60.0));
        host.update();
        while let Some(mut tick) = host.next_tick() {
            for (id, hero) in tick.simulated::<v2::Hero>() {
                let pad: v2::Pad = tick.input(tick.owner(id).unwrap());
                tick.set(
                    id,
                    v2::Hero {
                        x: hero.x + f32::from(pad.walk),
                        ..hero
                    },
                )
                .unwrap();
            }
            if let (Some(mut host), None) = (tick.as_host(), id) {
                id = host
                    .players()
                    .first()
                    .map(|&it| host.spawn_for(it, v2::hero()).unwrap());
            }
        }
        guest.update();
        guest.set_input(v1::Pad {
            walk: (frame > 200).into(),
        });
        while let Some(mut tick) = guest.next_tick() {
            for (id, hero) in tick.simulated::<v1::Hero>() {
                let pad: v1::Pad = tick.input(tick.owner(id).unwrap());
                tick.set(
                    id,
                    v1::Hero {
                        x: hero.x + f32::from(pad.walk),
                        ..hero
                    },
                )
                .unwrap();
            }
        }
    }
    let x = |view: muster::View<'_>| view.get::<v1::Hero>(id.unwrap()).unwrap().x;
    assert!(x(guest.view()) > x(guest.latest()) + 2.0 && x(guest.latest()) > 150.0);
    assert_eq!(guest.stats().prediction.corrections, 0);
}

#[test]
fn a_change_that_cannot_be_bridged_is_refused_with_its_name_at_both_ends() {
    #[derive(Replicate, Default)]
    #[net(name = "Hero")]
    struct Retyped {
        x: String,
    }
    let next = || {
        Protocol::new("patches")
            .version(2)
            .accepts(1..)
            .input::<v1::Pad>()
    };
    let cases = [
        (next().component::<Retyped>(), "Hero"),
        (
            next().message_with::<v1::Price>(Delivery::Unreliable),
            "Price",
        ),
        (next().tick_rate(60), "tick rate"),
        (v2::protocol().accepts(2..), "version 2"),
        (v2::protocol().version(1), "Hero"),
    ];
    for (protocol, name) in cases {
        let mut table = Table::new();
        table.rules = |_| {};
        let host = table.with_build(protocol).host(named("Ada"));
        let told = difference(
            table
                .with_build(v1::protocol())
                .turned_away(host, named("Bob")),
        );
        assert!(
            told.contains(name) || name == "Hero" && told.contains("Aura"),
            "{told}"
        );
        table.run(0.1);
        let reason = Refusal::OtherVersion { difference: told };
        assert!(
            table
                .events(host)
                .iter()
                .any(|it| matches!(it, Event::Refused { reason: logged, .. } if *logged == reason))
        );
    }
}

fn heir(name: &str) -> Settings {
    named(name).migration(true)
}

#[test]
fn an_older_heir_keeps_what_it_cannot_read() {
    let mut table = table();
    let ada = table.with_build(v2::protocol()).host(heir("Ada"));
    let id = table.as_host(ada).spawn(v2::hero()).unwrap();
    let cy = table.join(ada, named("Cy"));
    let bob = table.with_build(v1::protocol()).join(ada, heir("Bob"));
    table.run(2.0);
    table.crash(ada);
    assert_eq!(table.until_united(15.0, &[bob, cy]), bob);
    table
        .as_host(bob)
        .modify(id, |it: &mut v1::Hero| it.x = 4.0)
        .unwrap();
    table[cy].send(To::Everyone, &v2::Emote(6)).unwrap();
    table.run(1.0);
    let (hero, _, aura) = v2::hero();
    assert_eq!(
        table.component(cy, id),
        Some(v2::Hero {
            x: 4.0,
            ..hero.clone()
        })
    );
    assert_eq!(
        (table.component(cy, id), table.read::<v2::Emote>(cy)),
        (Some(aura.clone()), vec![v2::Emote(6)])
    );

    let save = table[bob].save().unwrap();
    let di = table
        .with_build(v2::protocol())
        .host(named("Di").world(save));
    let host: Host<'_> = table.as_host(di);
    assert_eq!(
        (host.get(id), host.get(id)),
        (Some(v2::Hero { x: 4.0, ..hero }), Some(aura))
    );
}

#[test]
fn a_newer_heir_brings_its_types_and_its_guests_follow_or_are_told_why_not() {
    for (accepted, can_follow) in [(1.., true), (2.., false)] {
        let mut table = table();
        let ada = table
            .with_build(v1::protocol().version(2).accepts(1..))
            .host(heir("Ada"));
        let id = table
            .as_host(ada)
            .spawn(v1::Hero {
                x: 2.0,
                name: "Kay".into(),
            })
            .unwrap();
        let cy = table.with_build(v1::protocol()).join(ada, named("Cy"));
        let bob = table
            .with_build(v2::protocol().version(3).accepts(accepted))
            .join(ada, heir("Bob"));
        table
            .as_host(ada)
            .send(To::Everyone, &v1::Price { coins: 3 })
            .unwrap();
        table.run(2.0);
        table[ada].leave();
        table.until_united(15.0, &[bob]);
        table
            .as_host(bob)
            .set(id, v2::Weapon::Bow { arrows: 1 })
            .unwrap();
        table
            .as_host(bob)
            .modify(id, |it: &mut v2::Hero| it.armour += 1)
            .unwrap();
        assert_eq!(table.as_host(bob).get::<v2::Hero>(id).unwrap().armour, 6);
        assert_eq!(
            table.read::<v2::Price>(bob),
            [v2::Price { gems: 0, coins: 3 }]
        );
        table.run(3.0);
        if can_follow {
            assert_eq!(table[cy].status(), Status::Live);
            assert_eq!(
                table.component(cy, id),
                Some(v1::Hero {
                    x: 2.0,
                    name: "Kay".into()
                })
            );
        } else {
            assert!(difference(table[cy].error().unwrap().clone()).contains("version 3"));
        }
        assert_eq!(table.read::<v1::Price>(cy), [v1::Price { coins: 3 }]);
    }
}

#[test]
fn guests_play_on_when_their_server_restarts_with_a_patch() {
    let mut table = table();
    let server = || Settings::new().secret([1; 32]);
    let host = table.with_build(v1::protocol()).host(server());
    let bob = table.join(host, named("Bob"));
    let player = table.player(bob);
    let id = table
        .as_host(host)
        .spawn_for(
            player,
            v1::Hero {
                x: 2.0,
                name: "Kay".into(),
            },
        )
        .unwrap();
    table.run(1.0);
    let save = table[host].save().unwrap();
    table
        .with_build(v2::protocol())
        .launch(host, server().world(save), Session::host);
    table
        .as_host(host)
        .modify(id, |it: &mut v2::Hero| it.x = 3.0)
        .unwrap();
    table.run(6.0);
    assert_eq!(
        (table[bob].status(), table.player(bob)),
        (Status::Live, player)
    );
    assert_eq!(
        table.component(bob, id),
        Some(v1::Hero {
            x: 3.0,
            name: "Kay".into()
        })
    );
}

#[test]
fn quick_match_passes_over_a_version_that_it_cannot_play_with() {
    let mut table = table();
    table.listings = true;
    let strict = table
        .with_build(v2::protocol().accepts(2..))
        .host(named("Strict"));
    table.join(strict, named("Crowd"));
    let kind = table.with_build(v2::protocol()).host(named("Kind"));
    let old = table.with_build(v1::protocol()).quick(named("Old"));
    assert_eq!(table.until_united(3.0, &[kind, old]), kind);
    assert_eq!(table[strict].stats().refusals, 0);
}

#[test]
fn an_older_guests_recording_holds_all_that_the_newer_host_sent() {
    let (mut table, folder) = (table(), tempfile::tempdir().unwrap());
    let path = folder.path().join("match.rec");
    let ada = table.with_build(v2::protocol()).host(named("Ada"));
    let id = table.as_host(ada).spawn(v2::hero()).unwrap();
    let bob = table.with_build(v1::protocol()).knock(ada, named("Bob"));
    table[bob].record(&path).unwrap();
    table[bob].record_message(&v1::Price { coins: 5 }).unwrap();
    table.run(3.0);
    table[bob].stop_recording().unwrap();

    let mut playback = Playback::open(&v2::protocol(), &path).unwrap();
    while playback.step() {}
    assert_eq!(playback.latest().get(id), Some(v2::hero().0));
    assert_eq!(
        playback.next_message().map(|it| it.message),
        Some(v2::Price { gems: 0, coins: 5 })
    );
    let mut playback = Playback::open(&v1::protocol(), &path).unwrap();
    while playback.step() {}
    assert_eq!(
        playback.latest().get(id),
        Some(v1::Hero {
            x: 1.5,
            name: "Kay".into()
        })
    );
}

#[test]
fn a_reply_with_a_newer_variant_fails_with_that_cause() {
    #[derive(Replicate)]
    #[net(name = "Forge")]
    struct OldForge;
    #[derive(Replicate)]
    struct Forge;
    impl Request for OldForge {
        type Reply = v1::Weapon;
    }
    impl Request for Forge {
        type Reply = v2::Weapon;
    }

    let mut table = Table::new();
    table.rules = |mut host| {
        while let Some(request) = host.next_request::<Forge>() {
            host.reply(request.id, &v2::Weapon::Bow { arrows: 3 })
                .unwrap();
        }
    };
    table.protocol = v2::protocol().request::<Forge>();
    let host = table.host(named("Ada"));
    table.protocol = v1::protocol().request::<OldForge>();
    let guest = table.join(host, named("Bob"));
    let asked = table[guest].request(&OldForge).unwrap();
    table.run(1.0);
    let failure = muster::RequestFailure::Unreadable;
    assert_eq!(table[guest].take_reply(asked), Some(Err(failure)));
}
