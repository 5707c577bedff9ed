//! How a member comes to host or to join, and changes from one to the other.

use super::{HostOrGuest, SessionLayer};
use crate::base::ids::TickNumber;
use crate::base::listing::{Phase, SessionId};
use crate::session::auth::SessionSecret;
use crate::session::endpoint::Endpoint;
use crate::session::error::Error;
use crate::session::guest::GuestState;
use crate::session::handshake::{Peer, RedirectPolicy, SessionTypes};
use crate::session::host::{HostSession, HostState, claim_saved_players};
use crate::session::options::{SessionOptions, check_ticket};
use crate::session::packets::{Purpose, Redirect};
use crate::session::port::Port;
use crate::session::roster::RosterSnapshot;
use crate::session::state::{Access, AccessChecks, MigrationState, SeatRecord, SessionSnapshot};
use crate::session::sync::{GuestChange, Synchroniser};
use crate::session::sync::{GuestSync, HostSync};

impl<S: Synchroniser> SessionLayer<S> {
    pub(crate) fn options(&self) -> &SessionOptions {
        &self.options
    }

    /// A session that has not begun, as this member's options describe it, for a world at `tick`.
    pub(crate) fn new_snapshot(&mut self, tick: TickNumber) -> Result<SessionSnapshot, Error> {
        let (options, identity) = (&self.options, &mut self.connections.identity);
        let mut migration = MigrationState::default();
        migration.reserved.extend(&options.access.reserved);
        migration.attendance.since.tick = tick;
        migration.access = Access {
            verifier: identity.verifier(),
            checks: AccessChecks::default(),
            privacy: options.access.privacy,
            secret: SessionSecret::draw(identity),
            ..Access::default()
        };
        let roster = RosterSnapshot {
            config: options.session_config(SessionId(identity.draw()))?,
            phase: options.lobby.start.map_or(Phase::Playing, |_| Phase::Lobby),
            properties: options.lobby.properties.clone(),
            ..RosterSnapshot::default()
        };
        Ok(SessionSnapshot { roster, migration })
    }

    /// A host's session as it is now. If it has left, its players still own their entities.
    pub(crate) fn snapshot(&self) -> Option<SessionSnapshot> {
        let HostOrGuest::Host(host) = &self.side else {
            return None;
        };
        let mut roster = self.roster().snapshot(self.clock.running);
        let (mut migration, departed) = (
            MigrationState::clone(&host.0.migration),
            host.0.roster_log.departed(),
        );
        if !departed.is_empty() {
            roster.players.extend_from_slice(departed);
            roster.players.sort_by_key(|it| it.id);
            let (players, instance) = (self.players().to_vec(), self.connections.identity.instance);
            (migration.seats).insert(self.key(), SeatRecord { players, instance });
        }
        Some(SessionSnapshot { roster, migration })
    }

    /// Hosts a new session or a saved one, listening at `endpoint`.
    pub(crate) fn host(
        &mut self,
        mut snapshot: SessionSnapshot,
        sync: S::Host,
        is_saved: bool,
        endpoint: Endpoint,
    ) -> Result<(), Error> {
        let own = claim_saved_players(self.connections.own_hello(), &mut snapshot)?;
        if let Some(mut host) = self.become_host(snapshot.migration, sync, endpoint) {
            host.open(snapshot.roster, &own, is_saved);
        }
        Ok(())
    }

    /// Makes an heir that has been elected the host.
    pub(super) fn take_over(&mut self, port: &mut dyn Port) {
        if let Ok(endpoint) = port.listen()
            && let Some(mut guest) = self.as_guest()
            && let registry = guest.mailbox.registry().for_hosting()
            && let Some(mut sync) = S::take_over(guest.sync, &registry, guest.clock.now)
            && let Some((snapshot, past)) = guest.take_over(&mut sync)
            && let Some(mut host) = self.become_host(snapshot.migration, sync, endpoint)
        {
            host.connections.set_manifest(registry.manifest_hash());
            host.mailbox.change_types(registry, host.clock.running);
            host.inherit(snapshot.roster, past);
            host.update(port);
        }
    }

    fn become_host(
        &mut self,
        migration: MigrationState,
        sync: S::Host,
        endpoint: Endpoint,
    ) -> Option<HostSession<'_, S::Host>> {
        let ticks = (sync.last_tick(), self.registry().tick_rate());
        let state = HostState::new(
            migration,
            &self.options,
            endpoint,
            ticks,
            self.clock.running,
        );
        self.side = HostOrGuest::Host(Box::new((state, sync)));
        self.as_host()
    }

    /// Makes a host a guest, and sends its guests to the host that stays.
    pub(super) fn step_down(&mut self, to: Redirect) {
        if let Some(mut host) = self.as_host() {
            let bans = host.step_down(to);
            let sync = S::step_down(host.sync, host.clock.now);
            self.side = HostOrGuest::Guest(Box::new((GuestState::new(bans, &self.clock), sync)));
        }
    }

    /// Starts to ask the host at `endpoint` for a seat. It fails if no address can be dialled.
    pub fn join(&mut self, endpoint: Endpoint, port: &mut dyn Port) -> Result<(), Error> {
        if let Some(mut guest) = self.as_guest() {
            guest.join(endpoint);
            self.connections.drive_attempts(&self.clock, port);
        }
        let attempt = self.connections.dialer.get(Peer::Host);
        (attempt.and_then(|it| it.fatal_error.clone())).map_or(Ok(()), Err)
    }

    /// Forgets a guest's attempt to join, so that another can be made.
    pub fn start_over(&mut self) {
        let (manifest, registry) = (self.build.manifest_hash(), self.build.clone());
        if let Some(mut guest) = self.as_guest() {
            guest.say_goodbye();
            guest.membership.reopen();
            guest.adopt(SessionTypes { manifest, registry }, &[]);
            guest.connections.identity.reset_verifier();
            guest
                .sync
                .notify(GuestChange::Restart(&[]), guest.clock.now);
            *guest.state = GuestState::new(Vec::new(), guest.clock);
        }
    }

    /// Closes a member that has found no game.
    pub fn give_up(&mut self, error: Error) {
        self.shutdown().fail(error);
    }

    /// Takes a host that is listed for this session. Anyone can list one, so it only adds addresses
    /// to an attempt to the same member, unless this is a guest that may not know the present host.
    pub fn suggest(&mut self, endpoint: Endpoint) {
        let session = self.roster().session();
        if !self.connections.dialer.hint(&endpoint, Some(session))
            && self.roster().config.heirs > 0
            && let Some(mut guest) = self.as_guest()
        {
            guest.redirected(Peer::Host, Redirect { session, endpoint });
        }
    }

    /// Has a host move with its guests to the session at `endpoint`, or with `None` stop trying.
    pub fn yield_to(&mut self, endpoint: Option<&Endpoint>) {
        if !self.is_host() {
            return;
        }
        let purpose = Purpose::Yield(None);
        self.connections.retain_attempts(|it| {
            it.purpose != purpose || endpoint.is_some_and(|to| to.is_same_member(&it.endpoint))
        });
        if let Some(endpoint) = endpoint {
            (self.connections.dialer).connect(Peer::Winner, endpoint, purpose, self.clock.running);
        }
    }

    /// Sets the ticket that it shows to hosts from now on.
    pub fn set_credentials(&mut self, ticket: Vec<u8>) -> Result<(), Error> {
        check_ticket(&ticket).map(|()| self.connections.set_ticket(ticket))
    }

    /// Has a member with a password take a seat only from a host that proves it too.
    pub fn expect_password(&mut self) {
        self.connections.dialer.expects_password = true;
    }

    /// Whether the host at `endpoint` has been dialled, and did not know this member's password.
    pub fn is_impostor(&self, endpoint: &Endpoint) -> bool {
        self.connections.dialer.is_impostor(endpoint)
    }

    /// From now on, follows redirects only within its own session and to `approved`. Any other is
    /// [held](Self::held_redirect), so that a guest that joined under conditions can check them.
    pub fn restrict_redirects(&mut self, approved: Option<SessionId>) {
        let policy = RedirectPolicy {
            approved,
            held: None,
        };
        let earlier = self.connections.dialer.redirect_policy.replace(policy);
        if let Some(redirect) = earlier.and_then(|policy| policy.held)
            && Some(redirect.session) == approved
            && let Some(mut guest) = self.as_guest()
        {
            guest.redirected(Peer::Host, redirect);
        }
    }

    /// The session that this member has been sent to, and waits for approval to go to.
    pub fn held_redirect(&self) -> Option<SessionId> {
        let policy = self.connections.dialer.redirect_policy.as_ref()?;
        Some(policy.held.as_ref()?.session)
    }

    /// Drops the held redirect and what is left of its own session, to look for another game.
    pub fn decline_redirect(&mut self) {
        self.restrict_redirects(None);
        if let Some(mut guest) = self.as_guest() {
            guest.abandon_seat();
        }
        self.start_over();
    }
}
