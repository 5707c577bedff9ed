//! Checks a server of several rooms, whose guests come alone and in parties, with tickets that take
//! time to check, in two versions of the game. Then rooms and the server fail, and guests move.

mod game;
mod guest;
mod room;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use muster::server::{Server, ServerSettings};
use muster::{Destination, RoomName};
use muster_sim::{Conditions, Machine, Network};

use super::check::{Checked, Promise, require};
use super::recipe::{one_in, pick};
use game::Build;
use guest::{Guest, Plan, Ticket, Way};
use room::{CheckedRoom, Disk};

const FRAME: Duration = Duration::from_millis(33);
/// How long everyone has to settle. A party whose refused member came first waits for 30 s.
const PATIENCE: Duration = Duration::from_secs(60);
const ROOMS: [&str; 3] = ["red", "green", "blue"];
const GROUPS: usize = 4;
const FAULTS: usize = 2;

type Log<'a> = &'a mut dyn FnMut(fmt::Arguments<'_>);

#[derive(Clone, Copy, Debug)]
enum Fault {
    Transfer,
    GuestCrash,
    RoomPanic,
    Kill,
    Restart,
    /// A planned restart into the second version.
    Patch,
}

impl Fault {
    const ALL: [Self; 7] = [
        Self::Transfer,
        Self::Transfer,
        Self::GuestCrash,
        Self::RoomPanic,
        Self::Kill,
        Self::Restart,
        Self::Patch,
    ];

    fn kind(self) -> &'static str {
        match self {
            Self::Transfer => "transfer",
            Self::GuestCrash => "room_guest_crash",
            Self::RoomPanic => "room_panic",
            Self::Kill => "server_kill",
            Self::Restart => "server_restart",
            Self::Patch => "server_patch",
        }
    }
}

struct Farm {
    rng: Rng,
    network: Network,
    machine: Machine,
    build: Build,
    disk: Disk,
    server: Option<Server<CheckedRoom>>,
    guests: Vec<Guest>,
    /// How far each guest moves its ship in a tick.
    step: i8,
}

fn any_room(rng: &mut Rng) -> RoomName {
    pick(rng, &ROOMS).parse().expect("the names are valid")
}

impl Farm {
    fn start_server(&mut self) -> Checked {
        let settings = ServerSettings::new()
            .secret([1; 32])
            .on_demand(true)
            .spare_rooms(2);
        let settings = settings
            .transport(self.machine.transport())
            .discovery(self.machine.discovery());
        let (build, disk, seed) = (self.build, self.disk.clone(), self.rng.u64(..));
        let server = Server::bind(settings, move |name, it| {
            CheckedRoom::open(name, it, build, disk.clone(), seed)
        });
        self.server = Some(
            server
                .map_err(|it| Promise::Seats.broken(format!("the server did not start: {it}")))?,
        );
        Ok(())
    }

    fn frame(&mut self) -> Checked {
        self.network.advance(FRAME);
        self.server.iter_mut().for_each(Server::update);
        self.disk.records().violation.take().map_or(Ok(()), Err)?;
        (self.guests.iter_mut()).try_for_each(|it| it.frame(self.step, &mut self.rng))
    }

    /// Plays for a random time, of up to this many milliseconds.
    fn play(&mut self, longest: u64) -> Checked {
        let end = self.network.elapsed() + Duration::from_millis(self.rng.u64(..=longest));
        while self.network.elapsed() < end {
            self.frame()?;
        }
        Ok(())
    }

    /// Plays until `holds` has no complaint, and fails with its last one.
    fn until(&mut self, holds: impl Fn(&mut Self) -> Checked) -> Checked {
        let end = self.network.elapsed() + PATIENCE;
        loop {
            (0..8).try_for_each(|_| self.frame())?;
            match holds(self) {
                Err(_) if self.network.elapsed() < end => {}
                outcome => return outcome,
            }
        }
    }

    /// A player alone or a party, whose machines start a little apart.
    fn add_group(&mut self, number: usize, log: Log<'_>) -> Checked {
        let (name, party_size) = (
            format!("Group-{number}"),
            pick(&mut self.rng, &[1, 1, 2, 3]),
        );
        let way = match self.rng.u8(..4) {
            0 => Way::AnyRoom,
            1 => Way::Quick,
            _ => Way::Named(any_room(&mut self.rng)),
        };
        // One who is refused by quick match goes on to every other room, which takes long to play.
        let may_forge = number > 0 && !matches!(way, Way::Quick);
        let forger = (may_forge && one_in(&mut self.rng, 6)).then(|| self.rng.usize(..party_size));
        self.disk.records().awaited.insert(name.clone(), party_size);
        for place in 0..party_size {
            let plan = Plan {
                name: name.clone(),
                party_size,
                secret: [10 + self.guests.len() as u8; 32],
                build: pick(&mut self.rng, &[Build::First, Build::Second]),
                ticket: if forger == Some(place) {
                    Ticket::Forged
                } else {
                    Ticket::Good
                },
                is_welcome: forger.is_none(),
                way: way.clone(),
            };
            log(format_args!(
                "  {name} of {party_size} comes: {:?}, {:?}, {way:?}",
                plan.build, plan.ticket
            ));
            self.guests.push(Guest::start(
                plan,
                self.network.machine(),
                &self.machine.address(),
            )?);
            self.play(300)?;
        }
        Ok(())
    }

    fn room_of(&mut self, guest: usize) -> Option<&mut CheckedRoom> {
        self.server
            .as_mut()?
            .room(self.guests[guest].session.room()?)
    }

    /// Fails unless each guest has its seat and its room's world, and each party one room and team.
    fn agree(&mut self) -> Checked {
        for index in 0..self.guests.len() {
            let guest = &self.guests[index];
            let (name, status) = (guest.plan.name.clone(), guest.session.status());
            require!(Seats, guest.is_settled(), "{name} is {status:?}");
            let Some(player) = guest.session.player().filter(|_| guest.plan.is_welcome) else {
                continue;
            };
            let place = |it: &Guest| {
                (
                    it.room(),
                    it.session
                        .player()
                        .and_then(|id| it.session.roster().get(id)?.team()),
                )
            };
            let mates = self.guests.iter().filter(|it| it.plan.name == name);
            require!(
                Party,
                mates.map(place).all(|it| it == place(guest)),
                "{name} is split"
            );
            require!(Delivery, guest.notes > 0, "{name} reads no notes");
            let (held, key) = (
                guest.plan.build.ships(guest.session.latest()),
                guest.session.player_key(),
            );
            let room = self
                .room_of(index)
                .map(|it| (it.build, it.session.as_host()));
            let Some((build, Some(host))) = room else {
                return Err(Promise::Seats.broken(format!("the room of {name} is not open")));
            };
            let is_present = host.roster().get(player).is_some_and(|it| !it.is_away())
                && host.player_key(player) == Some(key);
            require!(
                Seats,
                is_present && host.owned_by(player).count() == 1,
                "{name} has no seat with a ship"
            );
            require!(
                Admission,
                host.account(player) == Some(&key.to_string()),
                "{name} has lost its account"
            );
            let hosted = build.ships(host.view());
            require!(
                Convergence,
                held == hosted,
                "{name} holds {held:?}, and its room {hosted:?}"
            );
        }
        Ok(())
    }

    fn settle(&mut self) -> Checked {
        self.step = 0;
        self.until(Self::agree)?;
        self.step = 1;
        self.play(700)
    }

    fn inject(&mut self, fault: Fault) -> Checked {
        let seated = (0..self.guests.len()).filter(|&it| self.guests[it].plan.is_welcome);
        let index = self
            .rng
            .choice(Vec::from_iter(seated))
            .expect("the first group is welcome");
        match fault {
            Fault::Transfer => {
                let (to, player) = (any_room(&mut self.rng), self.guests[index].session.player());
                if let Some((mut host, player)) = self
                    .room_of(index)
                    .and_then(|it| it.session.as_host())
                    .zip(player)
                {
                    let sent = host.transfer(&host.party_of(player), Destination::room(to));
                    require!(Seats, sent.is_ok(), "a transfer failed: {sent:?}");
                }
            }
            Fault::GuestCrash => {
                let Guest {
                    mut plan,
                    machine,
                    session,
                    ..
                } = self.guests.remove(index);
                plan.way = session.room().cloned().map_or(plan.way, Way::Named);
                machine.crash();
                self.play(2000)?;
                self.guests
                    .push(Guest::start(plan, machine, &self.machine.address())?);
            }
            Fault::RoomPanic => self
                .room_of(index)
                .into_iter()
                .for_each(|it| it.is_doomed = true),
            Fault::Kill | Fault::Restart | Fault::Patch => {
                if !matches!(fault, Fault::Kill) {
                    self.server.iter_mut().for_each(|it| it.restart(PATIENCE));
                    self.play(1000)?;
                }
                if matches!(fault, Fault::Patch) {
                    self.build = Build::Second;
                }
                self.machine.crash();
                self.server = None;
                self.play(3000)?;
                self.start_server()?;
            }
        }
        Ok(())
    }

    fn run(&mut self, counts: &mut BTreeMap<&'static str, u64>, log: Log<'_>) -> Checked {
        self.start_server()?;
        (0..GROUPS).try_for_each(|number| self.add_group(number, log))?;
        self.settle()?;
        for _ in 0..FAULTS {
            let fault = pick(&mut self.rng, &Fault::ALL);
            log(format_args!(
                "  at {:.3?}: {fault:?}",
                self.network.elapsed()
            ));
            *counts.entry(fault.kind()).or_default() += 1;
            self.inject(fault)?;
            self.settle()?;
        }
        Ok(())
    }
}

/// Plays the server of this seed, and adds its faults to `counts`.
pub fn check(seed: u64, counts: &mut BTreeMap<&'static str, u64>, log: Log<'_>) -> Checked {
    let (mut rng, network) = (
        Rng::with_seed(seed.rotate_left(32)).fork(),
        Network::new(seed),
    );
    let (delay, loss) = (
        Duration::from_millis(rng.u64(..80)),
        pick(&mut rng, &[0.0, 0.02, 0.15]),
    );
    let build = pick(&mut rng, &[Build::First, Build::Second]);
    log(format_args!(
        "a server of the {build:?} version, at a delay of {delay:?} and a loss of {loss}"
    ));
    network.set_conditions(
        Conditions::new()
            .delay(delay)
            .jitter(delay / 2)
            .loss(loss)
            .duplication(loss),
    );
    let mut farm = Farm {
        rng,
        machine: network.machine(),
        network,
        build,
        disk: Disk::default(),
        server: None,
        guests: Vec::new(),
        step: 1,
    };
    farm.run(counts, log)
        .map_err(|it| it.in_rooms_check(farm.network.elapsed()))
}
