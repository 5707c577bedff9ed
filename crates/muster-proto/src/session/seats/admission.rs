//! Decides who gets a seat. New, returning, saved and merged players all take the same steps:
//! bans, the password, room, the game's own say, and the rest of their party.

use super::applications::{Applications, Entrant};
use super::capacity::Capacity;
use super::dismissals::Dismissals;
use super::table::SeatId;
use crate::base::party::Party;
use crate::base::text::{clean_name, clean_reason};
use crate::session::application::{Application, ApplicationId};
use crate::session::auth::PasswordCheck;
use crate::session::error::Refusal;
use crate::session::grant::Grant;
use crate::session::handshake::{Connections, IncomingHello};
use crate::session::options::{Applicant, SessionOptions};
use crate::session::packets::{DisconnectReason, Hello, Purpose};
use crate::session::roster::Role;

/// How an applicant gets in.
pub(crate) enum Admitted {
    /// The same run of its program holds this seat, and has only paused.
    Resumed(SeatId),
    /// It gets a seat now, and so does the rest of its party.
    New(Vec<Entrant>),
}

/// Why an applicant has no seat yet.
pub(crate) enum Denial {
    /// Its hello has outlived its program, or names no player.
    Void,
    /// It has been asked for the password or its ticket.
    Pending,
    /// It waits for the game or its party. The game has yet to be told of this application.
    Held(Option<Box<Application>>),
    /// It could be held in the place of this other applicant.
    Crowded(Box<IncomingHello>),
    Refused(Refusal),
    /// It had a seat, and is told how it lost that.
    Dismissed(Box<DisconnectReason>),
}

impl From<Refusal> for Denial {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<DisconnectReason> for Denial {
    fn from(reason: DisconnectReason) -> Self {
        Self::Dismissed(reason.into())
    }
}

fn only_known_players(lacking: &str) -> Denial {
    let reason = format!("its host lacks the game's {lacking}, so only its own players can join");
    Refusal::Declined { reason }.into()
}

/// The state that admission reads. It changes no seat, so a denial cannot cost a key the seat that it has.
pub(crate) struct Admission<'a> {
    pub capacity: Capacity<'a>,
    pub dismissals: &'a Dismissals,
    pub applications: &'a mut Applications,
    pub options: &'a mut SessionOptions,
    pub connections: &'a mut Connections,
}

impl Admission<'_> {
    pub fn decide(mut self, incoming: &IncomingHello) -> Result<Admitted, Denial> {
        let (hello, seats) = (&incoming.hello, self.capacity.seats);
        let seat = seats.of_key(hello.key).zip(seats.with_key(hello.key));
        // A hello may outlive its program, and must not take the seat from the run that came after.
        // One that still runs dials again.
        let is_overtaken = seat.is_some_and(|(_, seat)| {
            seat.holder.is_some_and(|(run, _)| run != hello.instance)
                && incoming.opened_at < seat.dialled_at
        });
        if hello.names.is_empty() || is_overtaken {
            return Err(Denial::Void);
        }
        self.check_standing(hello)?;
        if let Some((id, seat)) = seat {
            if seat.displaced == Some(hello.instance) {
                return Err(DisconnectReason::SeatTakenOver.into());
            }
            if seat.holder.is_some_and(|(run, _)| run == hello.instance) {
                return Ok(Admitted::Resumed(id));
            }
        }
        let is_returning = self.capacity.state.players_of(hello.key).next().is_some();
        // A key with a seat has proved the password, and keeps its seat when that changes.
        if seat.is_none() {
            self.check_password(incoming, is_returning)?;
        }
        self.capacity.place(hello)?;
        let party = hello
            .party
            .filter(|_| !is_returning && hello.role == Role::Player);
        // One who has played here before, or whose party has got in, waits for nobody.
        let gathering = party
            .filter(|it| hello.purpose.session().is_none() && !self.capacity.has_seated(it.id));
        if let Some(Party { id, size }) = gathering {
            self.capacity.check_room_for(id, size.into())?;
        }
        let grant = self.ask_game(incoming, is_returning, gathering.is_some())?;
        let mut entrants = match gathering {
            Some(party) => self.gather(party, incoming)?,
            None => vec![Entrant {
                incoming: incoming.clone(),
                grant,
            }],
        };
        if let Some(party) = party {
            self.capacity.place_party(party.id, &mut entrants)?;
        }
        Ok(Admitted::New(entrants))
    }

    /// Turns away the host's own key, a key that is banned, and a program that was removed.
    fn check_standing(&self, hello: &Hello) -> Result<(), Denial> {
        if hello.key == self.connections.identity.key {
            return Err(Refusal::HostsOwnKey.into());
        }
        match (
            (self.capacity.state.bans.get(&hello.key)).map(|it| it.reason.clone()),
            hello.purpose,
        ) {
            (Some(reason), Purpose::Resume { .. }) => Err(DisconnectReason::Banned(reason).into()),
            (Some(reason), _) => Err(Refusal::Banned { reason }.into()),
            (None, _) => match self.dismissals.answer(hello) {
                Some(reason) => Err(reason.clone().into()),
                None => Ok(()),
            },
        }
    }

    fn check_password(
        &mut self,
        incoming: &IncomingHello,
        is_returning: bool,
    ) -> Result<(), Denial> {
        let access = &self.capacity.state.access;
        match (access.verifier).map(|it| self.connections.check_password(incoming, &it)) {
            Some(PasswordCheck::Proved) => Ok(()),
            Some(PasswordCheck::Pending) => Err(Denial::Pending),
            None if is_returning || !access.checks.password => Ok(()),
            None if incoming.hello.password.is_some() => Err(only_known_players("password")),
            Some(PasswordCheck::Wrong) | None => Err(Refusal::WrongPassword.into()),
        }
    }

    /// The game's say, for which it is asked once. An applicant that `must_wait` is held in any case.
    fn ask_game(
        &mut self,
        incoming: &IncomingHello,
        is_returning: bool,
        must_wait: bool,
    ) -> Result<Grant, Denial> {
        let (state, now) = (self.capacity.state, self.capacity.now);
        if let Some(pending) = self.applications.renew(incoming, now) {
            return Ok(pending.verdict.clone().ok_or(Denial::Held(None))??);
        }
        let (asks_game, defers) = (
            self.options.access.asks_game(),
            self.options.access.defers_admission,
        );
        if !asks_game && state.access.checks.admission_rule && !is_returning {
            return Err(only_known_players("admission rule"));
        }
        if (defers || must_wait)
            && self.applications.len() >= self.options.handshake.max_applications
        {
            let other = self.applications.crowding_out(incoming);
            return Err(other.map_or(Refusal::TooManyApplications.into(), |it| {
                Denial::Crowded(it.into())
            }));
        }
        let credentials = match asks_game {
            true => self
                .connections
                .take_ticket(incoming)
                .ok_or(Denial::Pending)?,
            false => Vec::new(),
        };
        let hello = &incoming.hello;
        let names: Vec<_> = hello.names.iter().map(|name| clean_name(&name.0)).collect();
        if let Some(rule) = &mut self.options.access.admission {
            let applicant = Applicant {
                key: hello.key,
                names: &names,
                credentials: &credentials,
                role: hello.role,
                is_returning,
                roster: self.capacity.roster,
            };
            rule(&applicant).map_err(|reason| Refusal::Declined {
                reason: clean_reason(&reason),
            })?;
        }
        if defers || must_wait {
            let id = ApplicationId(self.connections.identity.draw());
            self.applications.add(id, incoming, now).verdict = (!defers).then(|| Ok(Grant::new()));
            if defers {
                return Err(Denial::Held(Some(Box::new(Application {
                    id,
                    key: hello.key,
                    names,
                    credentials,
                    role: hello.role,
                    address: incoming.address.clone(),
                    is_returning,
                    account: state.account_of(hello.key).map(String::from),
                    party: hello.party.map(|it| it.id.tag()),
                }))));
            }
        }
        Ok(Grant::new())
    }

    /// The whole party, once all of it has passed every check and is still connected.
    fn gather(&mut self, party: Party, incoming: &IncomingHello) -> Result<Vec<Entrant>, Denial> {
        let now = self.capacity.now;
        if let Some(pending) = self.applications.renew(incoming, now) {
            pending.passed = Some(now);
        }
        let mut ready = self.applications.ready_with(party.id, now);
        ready.retain(|it| self.connections.acceptor().has(it.incoming.connection));
        let players: usize = ready.iter().map(|it| it.incoming.hello.names.len()).sum();
        (players >= party.size.into())
            .then_some(ready)
            .ok_or(Denial::Held(None))
    }
}
