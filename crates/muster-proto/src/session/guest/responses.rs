//! What a guest does with the answers to its hellos, and with its host's goodbye.

use std::mem;
use std::sync::Arc;

use super::host_link::HostLink;
use super::state::{GuestSession, GuestState};
use crate::base::ids::PlayerId;
use crate::session::endpoint::Endpoint;
use crate::session::error::{Refusal, RequestFailure};
use crate::session::event::Event;
use crate::session::handshake::{ConnectAttempt, OpenConnection, Peer, SessionTypes};
use crate::session::messages::Intake;
use crate::session::options::{MAX_HEIRS, MESSAGE_CEILING};
use crate::session::packets::{DisconnectReason, Purpose, Redirect, Transfer, Welcome};
use crate::session::sync::{GuestChange, GuestSync};

impl<S: GuestSync> GuestSession<'_, S> {
    pub fn join(&mut self, host: Endpoint) {
        (self.connections.dialer).connect(Peer::Host, &host, Purpose::Join, self.clock.running);
        self.state.host = Some(host);
        self.state.presence.heard = self.clock.running;
    }

    /// Moves to the connection on which `welcome` came.
    pub fn welcomed(
        &mut self,
        open: OpenConnection,
        dialled: &Endpoint,
        welcome: Welcome,
        types: Option<SessionTypes>,
    ) {
        self.connections.hang_up();
        // The address that worked comes first. One that was typed may be a name, or a router's.
        let known = (dialled.addresses().iter().take(1)).chain(welcome.endpoint.addresses());
        let fingerprint = open.fingerprint.or(welcome.endpoint.fingerprint());
        let host =
            Endpoint::new(known.cloned(), fingerprint).in_room(welcome.endpoint.room().cloned());
        self.state.host = Some(host.seen_at(&open.address));
        match &mut self.state.link {
            Some(link) if link.welcome.link == welcome.link => link.has_offered = false,
            _ => {
                self.read(Intake::Share);
                let players = welcome.players.clone();
                self.take_link(welcome);
                types.into_iter().for_each(|it| self.adopt(it, &players));
            }
        }
        self.disconnect();
        self.state.connection = Some(open.connection);
        (
            self.state.presence.has_handed_over,
            self.state.presence.is_restarting,
        ) = (false, false);
        self.hear_host();
    }

    /// Plays with these types from now on. A world in any others must come anew.
    pub fn adopt(
        &mut self,
        SessionTypes { manifest, registry }: SessionTypes,
        players: &[PlayerId],
    ) {
        self.connections.set_manifest(manifest);
        if !Arc::ptr_eq(&registry, self.mailbox.registry()) {
            self.sync.notify(GuestChange::WorldDropped, self.clock.now);
            self.sync
                .notify(GuestChange::Adopted(&registry, players), self.clock.now);
            self.mailbox.change_types(registry, self.clock.running);
            self.state.is_synced = false;
        }
    }

    fn take_link(&mut self, welcome: Welcome) {
        let limits = &mut self.mailbox.limits;
        limits.max_message = (welcome.max_message as usize).min(MESSAGE_CEILING);
        limits.first_sequence = welcome.first_sequence.min(1 << 62);
        let link = limits.open_link(self.clock.now);
        let (was_seated, roster) = (self.membership.is_seated(), self.membership.roster());
        let is_same_seat =
            roster.session() == welcome.session && self.membership.players() == welcome.players;
        match self.state.link.take() {
            Some(old) if is_same_seat => self.carry_on(&old.welcome, &welcome),
            _ => {
                self.sync.notify(GuestChange::WorldDropped, self.clock.now);
                (self.sync).notify(GuestChange::Restart(&welcome.players), self.clock.now);
                self.state.is_synced = false;
                if was_seated {
                    self.abandon_messages(&RequestFailure::HostChanged);
                }
            }
        }
        if was_seated && !is_same_seat {
            self.state.loaded_for = Some(self.membership.roster().properties().clone());
            (self.state.failover.replica, self.state.presence.is_away) = Default::default();
            self.membership.change_seats(welcome.session);
        }
        self.state.presence.blocked_until = self.clock.running;
        self.state.link = Some(HostLink::new(link, welcome));
    }

    /// Keeps its seat on a new link, and its world if the new host has the same history.
    fn carry_on(&mut self, old: &Welcome, new: &Welcome) {
        let is_same_host = (old.instance, old.epoch) == (new.instance, new.epoch);
        // A host that has restarted has the world of its save, and perhaps another level.
        let has_restarted = old.host == new.host && old.instance != new.instance;
        if has_restarted {
            self.state.loaded_for = Some(self.membership.roster().properties().clone());
        }
        // A guest that played on with the old host after the heir took over holds another world.
        let slack = self.mailbox.registry().tick_rate().into();
        let is_successor = old.epoch.next() == new.epoch
            && !has_restarted
            && self.sync.drawn_tick() <= new.since + slack;
        let keeps_world = is_same_host || is_successor;
        (self.sync).notify(GuestChange::Relinked { keeps_world }, self.clock.now);
        self.state.is_synced &= keeps_world;
        self.abandon_messages(match is_same_host {
            true => &RequestFailure::Lost,
            false => &RequestFailure::HostChanged,
        });
    }

    /// Drops its seat and its world, to look for another game. With manual loading it loads again.
    pub fn abandon_seat(&mut self) {
        if self.membership.is_seated() || self.membership.is_between_seats() {
            self.sync.notify(GuestChange::WorldDropped, self.clock.now);
            self.abandon_messages(&RequestFailure::HostChanged);
            self.membership.forget_seat();
            self.membership.restart_loading();
            self.membership.replace_ready(None);
        }
    }

    /// A member that was only asked whether it hosts may since have become any other game's.
    pub fn refused(&mut self, peer: Peer, refusal: Refusal) {
        let is_last_hope = peer == Peer::Host && self.membership.roster().heirs.is_empty();
        if matches!(refusal, Refusal::OtherVersion { .. })
            && self.state.link.is_some()
            && !is_last_hope
        {
            self.dismissed(peer, DisconnectReason::OtherSession);
        } else {
            self.fail(refusal.into());
        }
    }

    /// Dials the member that `peer` says is the host.
    pub fn redirected(&mut self, peer: Peer, redirect: Redirect) {
        let is_own =
            (self.state.link.as_ref()).is_some_and(|it| it.welcome.session == redirect.session);
        // Only a host can take its guests to another session.
        if !is_own && matches!(peer, Peer::Heir(_)) {
            return;
        }
        if let Some(policy) = &mut self.connections.dialer.redirect_policy
            && !is_own
            && policy.approved != Some(redirect.session)
        {
            policy.held = Some(redirect);
            return;
        }
        let purpose = if is_own {
            self.purpose(false)
        } else {
            Purpose::Join
        };
        let (peer, now) = (Peer::Redirect(redirect.session), self.clock.running);
        (self.connections).follow(ConnectAttempt::new(peer, redirect.endpoint, purpose, now));
    }

    /// Takes a goodbye from the host, or from a member that was dialled.
    pub fn dismissed(&mut self, peer: Peer, reason: DisconnectReason) {
        self.read(Intake::Everything);
        match reason {
            DisconnectReason::HandOver(heir) => {
                self.disconnect();
                self.connections.hang_up();
                if self.state.link.is_some() && self.membership.is_seated() {
                    let (heirs, host) = (self.membership.heirs_mut(), &mut self.state.presence);
                    heirs.retain(|other| other.key != heir.key && Peer::Heir(other.key) != peer);
                    heirs.insert(0, heir);
                    heirs.truncate(MAX_HEIRS);
                    (host.has_handed_over, host.heard) = (true, self.clock.running);
                } else {
                    self.state.host = Some(heir.endpoint);
                }
            }
            DisconnectReason::Moved(redirect) => {
                self.disconnect();
                self.membership.heirs_mut().clear();
                // Its host's history has lost, however much play is in it.
                self.state.failover.replica.whole = None;
                self.redirected(Peer::Host, redirect);
            }
            DisconnectReason::Restarting(time) if self.membership.is_open() => {
                self.disconnect();
                if self.membership.is_seated()
                    && !mem::replace(&mut self.state.presence.is_restarting, true)
                {
                    self.state.blocked(time, self.clock.running);
                    self.membership.raise(Event::HostRestarting(time.into()));
                }
            }
            DisconnectReason::Transferred(transfer) if self.membership.is_open() => {
                self.go_on_to(transfer)
            }
            DisconnectReason::OtherSession
                if peer != Peer::Host || !self.membership.roster().heirs.is_empty() => {}
            reason => self.fail(reason.into_error()),
        }
    }

    /// Leaves its session behind, and joins the one that its host has named as a newcomer.
    fn go_on_to(&mut self, Transfer { endpoint, party }: Transfer) {
        let endpoint = match &self.state.host {
            Some(host) if endpoint.addresses().is_empty() => {
                host.clone().in_room(endpoint.room().cloned())
            }
            _ => endpoint,
        };
        self.disconnect();
        self.connections.hang_up();
        self.read_last_messages();
        self.mailbox.inbox.release_all(self.clock.running);
        self.mailbox.requests.fail_all(&RequestFailure::HostChanged);
        self.sync.notify(GuestChange::WorldDropped, self.clock.now);
        self.sync.notify(GuestChange::Restart(&[]), self.clock.now);

        let old = mem::replace(self.state, GuestState::new(Vec::new(), self.clock));
        let properties = self
            .membership
            .is_seated()
            .then(|| self.membership.roster().properties().clone());
        self.state.loaded_for = properties.or(old.loaded_for);
        self.membership.forget_seat();
        self.membership.replace_ready(None);
        old.next_ticket
            .into_iter()
            .for_each(|it| self.connections.set_ticket(it));
        self.connections.set_party(party);
        self.connections.identity.reset_verifier();
        self.connections.dialer.expects_password = false;
        self.membership.raise(Event::Transferred);
        self.join(endpoint);
    }
}
