//! A guest's end of the session's messages: it reads what its link has brought, and tells its host
//! what the host must know.

use super::host_link::HostLink;
use super::state::GuestSession;
use crate::link::Channel;
use crate::schema;
use crate::session::auth::Attestation;
use crate::session::event::Event;
use crate::session::messages::{Intake, MessageClass, Sender};
use crate::session::packets::{FromGuest, FromHost};
use crate::session::port::Port;
use crate::session::roster::{RosterChange, RosterSnapshot};
use crate::session::state::{MAX_POTENTIAL_HOSTS, MigrationReplica};
use crate::session::sync::{GuestChange, GuestSync};

impl<S: GuestSync> GuestSession<'_, S> {
    pub(super) fn read(&mut self, intake: Intake) {
        while let Some(bytes) =
            (self.state.link.as_mut()).and_then(|it| it.link.0.next_message(Channel::Control))
        {
            match schema::from_bytes(&bytes) {
                Ok(message) => self.handle_control(message),
                Err(_) => self.mailbox.inbox.dropped += 1,
            }
        }
        // A message names its sender, so the roster comes first.
        let Some(link) = self.state.link.as_mut().filter(|it| it.has_roster) else {
            return;
        };
        let (link, mailbox, now) = (&mut link.link.0, &mut *self.mailbox, self.clock.running);
        for class in MessageClass::ALL {
            let is_limited = class == MessageClass::Reliable && intake == Intake::Share;
            while link.has_unread()
                && (!is_limited || mailbox.inbox.has_room(Sender::Host, class, now))
                && let Some(bytes) = class.next_on(link)
            {
                mailbox.receive_from_host(bytes, class, now);
            }
        }
        mailbox.inbox.release(|| self.sync.drawn_tick(), now);
        while let Some(event) = self.sync.next_event() {
            self.state.is_synced |= matches!(event, Event::Synced);
            self.membership.raise(event);
        }
    }

    /// Takes the last of what the link has brought, and reports what it did not carry, either way.
    pub(super) fn read_last_messages(&mut self) {
        if self.membership.is_active() {
            self.read(Intake::Everything);
            if let Some(HostLink { link, .. }) = &self.state.link
                && (link.0.has_undelivered(Channel::Game) || link.0.was_cut_short())
            {
                self.mailbox.inbox.losses.owe();
            }
        }
    }

    fn handle_control(&mut self, message: FromHost) {
        match message {
            FromHost::Roster(snapshot) => self.take_roster(snapshot),
            FromHost::Changes(changes) => {
                for change in changes {
                    match (&change, &mut self.state.link) {
                        (RosterChange::Phase(_), Some(link)) => link.requests.phase_changed(),
                        (RosterChange::Reload(_), _) => self.begin_reload(),
                        _ => {}
                    }
                    self.membership.apply(change, self.clock.running);
                }
            }
            FromHost::Migration(updates) => {
                let replica = &mut self.state.failover.replica;
                updates.into_iter().for_each(|it| replica.apply(it));
            }
            FromHost::Block(time) => self.state.blocked(time, self.clock.running),
            FromHost::MessagesLost => self.mailbox.inbox.losses.owe(),
            FromHost::Password(verifier) => self.connections.change_password(verifier),
            FromHost::Ticket(ticket) => self.state.next_ticket = Some(ticket),
        }
        if !self.membership.is_named_heir() {
            self.state.failover.replica = MigrationReplica::default();
        }
    }

    fn begin_reload(&mut self) {
        self.state.is_synced = false;
        self.sync.notify(GuestChange::Reload, self.clock.now);
        if let Some(link) = &mut self.state.link {
            link.requests.reload();
        }
    }

    fn take_roster(&mut self, snapshot: RosterSnapshot) {
        let Some(link) = &mut self.state.link else {
            return;
        };
        link.has_roster = true;
        let (is_first, roster) = (!self.membership.is_seated(), self.membership.roster());
        let (old, new) = (&roster.config, &snapshot.config);
        let host_changed =
            !is_first && (old.epoch, &old.host_players) != (new.epoch, &new.host_players);
        let missed_reload = !is_first && old.load != new.load;
        if host_changed {
            let former = &mut self.state.failover.former_heirs;
            former.splice(..0, roster.heirs.iter().cloned());
            former.truncate(MAX_POTENTIAL_HOSTS);
        }
        if is_first {
            self.membership.sit_as_guest(link.welcome.players.clone());
            self.membership.raise(Event::Connected);
        } else if roster.phase() != snapshot.phase {
            self.membership.replace_ready(None);
        }
        let loaded_another =
            (self.state.loaded_for.take()).is_some_and(|it| it != snapshot.properties);
        let reloads = missed_reload || loaded_another && self.membership.loads_manually();
        if reloads {
            self.membership.restart_loading();
            self.begin_reload();
        }
        (self.membership).replace_roster(snapshot, is_first, self.clock.running);
        if reloads {
            self.membership.raise(Event::Reload);
        }
        if host_changed {
            self.membership.announce_host();
        }
    }

    pub(super) fn send_requests(&mut self, port: &mut dyn Port) {
        let Some(link) = self.state.link.as_mut().filter(|it| it.has_roster) else {
            return;
        };
        link.send_lobby_requests(self.membership, self.clock.running);
        let config = &self.membership.roster().config;
        if config.heirs > 0 && !link.has_offered {
            // A transport that cannot listen, such as a browser's, has nothing to offer.
            let offers = self.options.migration.is_on
                && self.membership.is_open()
                && self.mailbox.registry().can_host;
            let endpoint = offers.then(|| port.listen().ok()).flatten();
            let own = Attestation::new(&self.connections.identity, config.session, config.epoch);
            link.has_offered = link.send_control(&FromGuest::Offer(endpoint))
                && link.send_control(&FromGuest::Attest(own));
        }
        let bans = &mut self.state.failover.bans;
        while let Some((key, ban)) = bans.last().cloned()
            && link.send_control(&FromGuest::Ban(key, ban))
        {
            bans.pop();
        }
    }
}
