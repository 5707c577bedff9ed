//! A guest of the server, which checks that all that it is given is of the room that it is in.

use fastrand::Rng;
use muster::transport::Address;
use muster::{Error, Event, PlayerKey, Refusal, RoomName, Session, Status};
use muster_sim::Machine;

use super::game::Build;
use crate::sim::scenario::check::{Checked, Promise, Violation, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ticket {
    Good,
    Forged,
}

impl Ticket {
    /// Its kind, and then bytes that follow from the holder's key, as many as that picks.
    fn write(self, holder: PlayerKey) -> Vec<u8> {
        let mut rng = Rng::with_seed(u64::from_le_bytes(std::array::from_fn(|it| {
            holder.to_bytes()[it]
        })));
        let mut bytes = vec![0; rng.choice([1, 600, 1000, 1001, 8192]).unwrap_or(1)];
        rng.fill(&mut bytes);
        bytes[0] = self as u8;
        bytes
    }

    pub fn read(bytes: &[u8], holder: PlayerKey) -> Option<Self> {
        [Self::Good, Self::Forged]
            .into_iter()
            .find(|it| it.write(holder) == bytes)
    }
}

/// How a guest looks for its room.
#[derive(Clone, Debug)]
pub enum Way {
    Named(RoomName),
    AnyRoom,
    Quick,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// The same for all of a party, whose token it is.
    pub name: String,
    pub party_size: usize,
    pub secret: [u8; 32],
    pub build: Build,
    pub ticket: Ticket,
    /// Whether its own ticket and those of its party are all good.
    pub is_welcome: bool,
    pub way: Way,
}

pub struct Guest {
    pub plan: Plan,
    pub machine: Machine,
    pub session: Session,
    /// The notes that it has read since it last got a seat.
    pub notes: usize,
}

impl Guest {
    pub fn start(plan: Plan, machine: Machine, server: &Address) -> Result<Self, Violation> {
        let ticket = plan.ticket.write(PlayerKey::of_secret(&plan.secret));
        let mut settings = machine
            .settings()
            .player(&plan.name)
            .secret(plan.secret)
            .credentials(ticket);
        if plan.party_size > 1 {
            settings = settings.party(&plan.name, plan.party_size);
        }
        let (protocol, settings) = (
            plan.build.protocol(),
            settings.connect_timeout(super::PATIENCE / 3),
        );
        let session = match &plan.way {
            Way::Named(room) => Session::join(&protocol, format!("{server}#{room}"), settings),
            Way::AnyRoom => Session::join(&protocol, server, settings),
            Way::Quick => Session::quick(&protocol, settings.may_host(false)),
        };
        let session = session
            .map_err(|it| Promise::Seats.broken(format!("{} did not start: {it}", plan.name)))?;
        Ok(Self {
            plan,
            machine,
            session,
            notes: 0,
        })
    }

    pub fn room(&self) -> String {
        self.session
            .room()
            .map(RoomName::to_string)
            .unwrap_or_default()
    }

    /// Whether it has come to where its ticket should take it.
    pub fn is_settled(&self) -> bool {
        self.session.status()
            == if self.plan.is_welcome {
                Status::Live
            } else {
                Status::Closed
            }
    }

    pub fn frame(&mut self, step: i8, rng: &mut Rng) -> Checked {
        let (before, name, build) = (self.room(), &self.plan.name, self.plan.build);
        self.session.update();
        let room = self.room();
        while let Some(event) = self.session.next_event() {
            match event {
                Event::Connected => {
                    require!(
                        Admission,
                        self.plan.is_welcome,
                        "{name} got a seat in {room}"
                    );
                    self.notes = 0;
                }
                Event::Closed(error) => {
                    let is_due = matches!(
                        error,
                        Error::Refused(Refusal::Declined { .. } | Refusal::PartyIncomplete)
                    );
                    require!(
                        Seats,
                        is_due && !self.plan.is_welcome,
                        "{name} was closed: {error}"
                    );
                }
                _ => {}
            }
        }
        // The last notes of a room come with the word to leave it.
        while let Some(from) = build.next_note(&mut self.session) {
            require!(
                Isolation,
                from == room || from == before,
                "{name} in {room} read a note of {from}"
            );
            self.notes += 1;
        }
        build.steer(&mut self.session, step);
        if rng.u8(..16) == 0 {
            build.tell_everyone(&mut self.session, room.clone());
        }
        while self.session.next_tick().is_some() {}
        for ship in [self.session.view(), self.session.latest()]
            .into_iter()
            .flat_map(|it| build.ships(it))
        {
            require!(
                Isolation,
                ship.room == room,
                "{name} in {room} holds a ship of {}",
                ship.room
            );
        }
        Ok(())
    }
}
