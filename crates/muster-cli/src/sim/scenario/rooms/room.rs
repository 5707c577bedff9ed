//! A room that takes its time over tickets, and checks who gets in and what they bring.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fastrand::Rng;
use muster::server::{OpenError, Room};
use muster::{ApplicationId, Event, Grant, PlayerId, RoomName, Save, Session, Settings};

use super::game::Build;
use super::guest::Ticket;
use crate::sim::scenario::check::{Checked, Violation, require};
use crate::sim::scenario::hosting::refused;

/// Enough for everyone in any one room, so that only a bad ticket keeps a player out.
const SEATS: usize = 24;
const TICKS_BETWEEN_SAVES: u64 = 20;
const LONGEST_DELAY_IN_FRAMES: u32 = 150;

/// What outlasts the server's process.
#[derive(Default)]
pub struct Records {
    pub saves: BTreeMap<RoomName, Save>,
    /// The size of each party that no room has seated yet, by the name of its players.
    pub awaited: BTreeMap<String, usize>,
    pub violation: Option<Violation>,
}

#[derive(Clone, Default)]
pub struct Disk(Arc<Mutex<Records>>);

impl Disk {
    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct CheckedRoom {
    name: RoomName,
    pub build: Build,
    pub session: Session,
    disk: Disk,
    rng: Rng,
    /// The answers that it has yet to give, each after so many more frames. With no account it refuses.
    answers: Vec<(u32, ApplicationId, Option<String>)>,
    admitted: BTreeSet<String>,
    /// Whether its next frame is to panic.
    pub is_doomed: bool,
}

impl CheckedRoom {
    pub fn open(
        name: &RoomName,
        settings: Settings,
        build: Build,
        disk: Disk,
        seed: u64,
    ) -> Result<Self, OpenError> {
        let settings = settings
            .max_players(SEATS)
            .teams(2)
            .deferred_admission(true);
        let save = disk.records().saves.get(name).cloned();
        Ok(Self {
            name: name.clone(),
            build,
            session: Session::host(
                &build.protocol(),
                save.into_iter().fold(settings, Settings::world),
            )?,
            disk,
            rng: Rng::with_seed(seed),
            answers: Vec::new(),
            admitted: BTreeSet::new(),
            is_doomed: false,
        })
    }

    pub fn save(&self) {
        (self.disk.records().saves)
            .extend(self.session.save().ok().map(|it| (self.name.clone(), it)));
    }

    fn check_seat(&mut self, player: PlayerId, name: &str) -> Checked {
        let Some(host) = self
            .session
            .as_host()
            .filter(|it| it.roster().get(player).is_some_and(|it| it.has_seat()))
        else {
            return Ok(());
        };
        let account = host.account(player).unwrap_or_default();
        require!(
            Admission,
            self.admitted.contains(account),
            "{} seated {name} as {account:?} with no grant",
            self.name
        );
        let party = name.split(' ').next().unwrap_or_default();
        if let Some(size) = self.disk.records().awaited.remove(party) {
            let teams = Vec::from_iter(
                host.party_of(player)
                    .into_iter()
                    .map(|it| host.roster().get(it)?.team()),
            );
            require!(
                Party,
                teams == vec![teams[0]; size],
                "{} seated a party of {size} as {teams:?}",
                self.name
            );
        }
        Ok(())
    }

    fn checked_frame(&mut self) -> Checked {
        self.session.update();
        while let Some(event) = self.session.next_event() {
            match event {
                Event::Applied(application) => {
                    let ticket = Ticket::read(&application.credentials, application.key);
                    require!(
                        Admission,
                        ticket.is_some(),
                        "{} was given a ticket that its key never had",
                        self.name
                    );
                    let account =
                        (ticket == Some(Ticket::Good)).then(|| application.key.to_string());
                    self.answers.push((
                        self.rng.u32(..LONGEST_DELAY_IN_FRAMES),
                        application.id,
                        account,
                    ));
                }
                Event::Joined { player, name } | Event::Back { player, name } => {
                    self.check_seat(player, &name)?
                }
                _ => {}
            }
        }
        self.answers
            .iter_mut()
            .for_each(|it| it.0 = it.0.saturating_sub(1));
        for (_, id, account) in self.answers.extract_if(.., |it| it.0 == 0) {
            match (self.session.as_host(), account) {
                (Some(mut host), Some(account)) => {
                    let answered = host.admit(id, Grant::new().account(&account));
                    require!(
                        Admission,
                        answered.is_ok(),
                        "{} could not admit: {answered:?}",
                        self.name
                    );
                    self.admitted.insert(account);
                }
                (Some(mut host), None) => host.refuse(id, "forged"),
                (None, _) => {}
            }
        }
        while let Some(room) = self.build.next_note(&mut self.session) {
            require!(
                Isolation,
                room == self.name.as_str(),
                "{} read a note for {room}",
                self.name
            );
        }
        let mut is_due = false;
        while let Some(mut tick) = self.session.next_tick() {
            if let Some(mut host) = tick.as_host() {
                self.build
                    .run(&mut host, self.name.as_str())
                    .map_err(refused)?;
                is_due |= host.tick().0.is_multiple_of(TICKS_BETWEEN_SAVES);
            }
        }
        if is_due {
            self.save();
            self.build
                .tell_everyone(&mut self.session, self.name.to_string());
        }
        Ok(())
    }
}

impl Room for CheckedRoom {
    fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    fn frame(&mut self) {
        if self.is_doomed {
            // Unlike `panic!`, it prints nothing.
            std::panic::resume_unwind(Box::new("a planned panic"));
        }
        if let Err(violation) = self.checked_frame() {
            self.disk.records().violation.get_or_insert(violation);
        }
    }
}
