//! Answers hellos: it seats those that admission lets in, holds some, and turns the rest away.

use super::state::HostSession;
use crate::base::connection::ConnectionId;
use crate::base::party::{PartyId, PartyTag};
use crate::base::text::clean_name;
use crate::session::application::ApplicationId;
use crate::session::auth::PasswordCheck;
use crate::session::error::Refusal;
use crate::session::event::Event;
use crate::session::grant::Grant;
use crate::session::handshake::{Connections, IncomingHello};
use crate::session::host::HostState;
use crate::session::packets::{DisconnectReason, HandshakePacket, Hello, Purpose, Standby};
use crate::session::port::Port;
use crate::session::seats::{Admission, Admitted, Capacity, Denial, Entrant};
use crate::session::sync::HostSync;

fn first_name(hello: &Hello) -> String {
    clean_name(hello.names.first().map_or("", |it| &it.0))
}

impl<S: HostSync> HostSession<'_, S> {
    pub(super) fn answer_hellos(&mut self, port: &mut dyn Port) {
        let hellos = self.connections.take_hellos(self.clock);
        if !hellos.is_empty() {
            self.lift_expired_bans(port.date());
            if let Ok(endpoint) = port.listen() {
                self.state.endpoint = endpoint;
            }
        }
        for incoming in hellos {
            // It may have been answered along with another of its party.
            let is_open = self
                .connections
                .acceptor()
                .unanswered(incoming.connection)
                .is_some();
            if is_open && self.may_answer(&incoming) {
                self.answer_hello(incoming);
            }
        }
        while let Some((incoming, refusal)) =
            self.state.applications.next_overdue(self.clock.running)
        {
            self.refuse(&incoming, refusal);
        }
        let (log, now) = (&self.state.migration, self.clock.running);
        (self.state.gathering).take_if(|(party, until)| {
            now >= *until || log.seated_with(party.id).count() >= party.size.into()
        });
    }

    /// A hello that wants the host to prove the password is held back until both have, since its
    /// sender would believe no other answer.
    fn may_answer(&mut self, incoming: &IncomingHello) -> bool {
        if !incoming.hello.password.is_some_and(|offer| offer.is_mutual) {
            return true;
        }
        let verifier = self.state.migration.access.verifier;
        let check = verifier.map_or(PasswordCheck::Wrong, |it| {
            self.connections.check_password(incoming, &it)
        });
        if check == PasswordCheck::Wrong {
            self.refuse(incoming, Refusal::WrongPassword);
        }
        check == PasswordCheck::Proved
    }

    fn answer_hello(&mut self, incoming: IncomingHello) {
        let (hello, own) = (&incoming.hello, self.membership.roster().session());
        if hello.purpose.session().is_some_and(|it| it != own) {
            let refusal = HandshakePacket::Goodbye(DisconnectReason::OtherSession);
            self.connections.refuse(incoming.connection, &refusal);
        } else if matches!(hello.purpose, Purpose::SplitBrain(..))
            && !self.resolver().is_barred(hello.key)
        {
            self.resolver().answer(&incoming);
        } else if self.resolver().evidence.is_behind(hello) {
            let standby = Standby {
                is_behind: true,
                ..Standby::default()
            };
            (self.connections).send(incoming.connection, &HandshakePacket::Standby(standby));
        } else if hello.manifest != self.mailbox.registry().manifest_hash() {
            self.connections
                .send_manifest(incoming.connection, self.mailbox.registry());
        } else if self.membership.is_open() || self.state.seats.of_key(hello.key).is_some() {
            // A newcomer to a host that is leaving keeps asking, and is then told where to go.
            self.answer_applicant(incoming);
        }
    }

    fn answer_applicant(&mut self, incoming: IncomingHello) {
        let state = &mut *self.state;
        let admission = Admission {
            capacity: Capacity {
                roster: self.membership.roster(),
                seats: &state.seats,
                state: &state.migration,
                held_for: state.gathering.map(|it| it.0.id),
                now: self.clock.running,
            },
            dismissals: &state.dismissals,
            applications: &mut state.applications,
            options: self.options,
            connections: self.connections,
        };
        match admission.decide(&incoming) {
            Ok(Admitted::Resumed(id)) => {
                self.stop_yielding_to(&incoming.hello);
                self.connect(id, incoming);
            }
            Ok(Admitted::New(entrants)) => entrants.into_iter().for_each(|it| self.let_in(it)),
            Err(Denial::Void) => self.connections.dismiss(incoming.connection),
            Err(Denial::Pending) => {}
            Err(Denial::Held(application)) => {
                application
                    .into_iter()
                    .for_each(|it| self.membership.raise(Event::Applied(it)));
                self.connections
                    .send(incoming.connection, &HandshakePacket::Waiting);
            }
            Err(Denial::Crowded(other)) => {
                self.refuse(&other, Refusal::TooManyApplications);
                self.answer_applicant(incoming);
            }
            Err(Denial::Refused(refusal)) => {
                self.stop_yielding_to(&incoming.hello);
                self.refuse(&incoming, refusal);
            }
            Err(Denial::Dismissed(reason)) => {
                self.stop_yielding_to(&incoming.hello);
                (self.connections).refuse(incoming.connection, &HandshakePacket::Goodbye(*reason));
            }
        }
    }

    /// An applicant that hosts stops when it is answered, so this host must not stop as well.
    fn stop_yielding_to(&mut self, hello: &Hello) {
        if hello.purpose.is_from_host() {
            self.connections.hang_up();
        }
    }

    fn let_in(&mut self, Entrant { incoming, grant }: Entrant) {
        let hello = &incoming.hello;
        self.stop_yielding_to(hello);
        self.state.applications.remove(hello);
        let placement = match self
            .state
            .capacity(self.membership.roster(), self.clock.running)
            .place(hello)
        {
            Ok(placement) => placement,
            Err(refusal) => return self.refuse(&incoming, refusal),
        };
        let id = self.seat(hello, placement, grant);
        self.connections.joins += 1;
        tracing::info!(
            player = first_name(hello),
            key = %hello.key,
            address = %incoming.address,
            account = self.state.migration.account_of(hello.key),
            "joined"
        );
        self.connect(id, incoming);
    }

    /// Turns an applicant away, and with it those of its party that wait.
    fn refuse(&mut self, incoming: &IncomingHello, reason: Refusal) {
        let (hello, address) = (&incoming.hello, incoming.address.clone());
        self.state.applications.remove(hello);
        (self.connections).refuse(
            incoming.connection,
            &HandshakePacket::Refuse(reason.clone()),
        );
        self.connections.refusals += 1;
        let (key, name) = (hello.key, first_name(hello));
        tracing::info!(player = name, %key, %address, %reason, "refused");
        // A player who has mistyped the password may try again while the others wait.
        let party = hello.party.filter(|_| reason != Refusal::WrongPassword);
        let for_mates = match reason {
            Refusal::Full | Refusal::Started | Refusal::Ended | Refusal::Closed => reason.clone(),
            _ => Refusal::PartyIncomplete,
        };
        self.membership.raise(Event::Refused {
            key,
            name,
            address,
            reason,
        });
        for mate in party
            .map(|it| self.state.applications.take_party(it.id))
            .unwrap_or_default()
        {
            self.refuse(&mate, for_mates.clone());
        }
    }

    /// A guest has found that it cannot play with this host's types. Only it can tell why.
    pub fn note_other_version(&mut self, connection: ConnectionId, refusal: Refusal) {
        if let Some(incoming) = self.connections.acceptor().unanswered(connection) {
            self.refuse(&incoming, refusal.cleaned());
        }
    }

    /// Takes the game's answer to an application, which the next update acts on.
    pub fn answer_application(&mut self, id: ApplicationId, verdict: Result<Grant, Refusal>) {
        if let Some(connection) = self.state.applications.answer(id, verdict) {
            self.connections.answer_again(connection);
        }
    }
}

impl HostState {
    /// The parties that are gathering here, for the rest of their players to find.
    pub fn awaited_parties(&self, connections: &Connections) -> Vec<PartyTag> {
        let waiting = self
            .applications
            .parties()
            .filter(|it| connections.acceptor().has(it.1));
        let (own, others) = (
            self.gathering.map(|it| it.0.id),
            self.migration.incomplete_parties(),
        );
        let both_tags = |party: PartyId| [party.tag(), party.tag().seated()];
        let all = (own.into_iter().flat_map(both_tags))
            .chain(waiting.map(|it| it.0.tag()))
            .chain(others.flat_map(both_tags));
        let mut tags = Vec::new();
        for tag in all {
            if tags.len() == PartyTag::MAX_LISTED {
                break;
            }
            tags.extend((!tags.contains(&tag)).then_some(tag));
        }
        tags
    }
}
