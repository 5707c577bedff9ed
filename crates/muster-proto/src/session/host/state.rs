//! What only a host keeps, and the borrowed views through which each job works on it.

use crate::base::ids::TickNumber;
use crate::base::party::Party;
use crate::session::clock::{Clock, RunningTime};
use crate::session::endpoint::Endpoint;
use crate::session::handshake::Connections;
use crate::session::ids::Millis;
use crate::session::lobby::{ReadyCheck, RosterEditor, RosterLog};
use crate::session::messages::Mailbox;
use crate::session::migration::{
    Evidence, HandOver, HeirProgress, PotentialHosts, SplitBrain, SplitBrainResolver,
};
use crate::session::options::SessionOptions;
use crate::session::packets::DisconnectReason;
use crate::session::roster::Roster;
use crate::session::roster::membership::Membership;
use crate::session::routing::{Backlog, Router};
use crate::session::seats::{Applications, Capacity, Dismissals, Seats};
use crate::session::state::{MigrationLog, MigrationState};
use crate::session::sync::HostSync;

pub(crate) struct HostState {
    pub seats: Seats,
    pub migration: MigrationLog,
    pub roster_log: RosterLog,
    pub applications: Applications,
    /// This host's own party, and until when the game is kept for the rest of it.
    pub(super) gathering: Option<(Party, RunningTime)>,
    /// Set if it is leaving only to restart, which takes up to this long.
    pub restart: Option<Millis>,
    pub(super) dismissals: Dismissals,
    pub(super) backlog: Backlog,
    pub(super) ready_check: ReadyCheck,
    pub(super) potential_hosts: PotentialHosts,
    pub(super) split_brain: SplitBrain,
    pub(super) hand_over: HandOver,
    /// Whether something has happened that may change who should be heirs.
    pub(super) heirs_are_stale: bool,
    pub(super) next_heir_review: RunningTime,
    /// Where this host listens.
    pub(super) endpoint: Endpoint,
    pub(super) first_tick: TickNumber,
    /// The goodbye that every guest was sent, once this member has stopped hosting.
    pub(super) goodbye: Option<DisconnectReason>,
}

impl HostState {
    /// A host with no seats yet. The session's access becomes as strict as its own `options`.
    pub fn new(
        mut migration: MigrationState,
        options: &SessionOptions,
        endpoint: Endpoint,
        (last_tick, tick_rate): (TickNumber, u32),
        now: RunningTime,
    ) -> Self {
        let access = &mut migration.access;
        access.privacy = access.privacy.tightened(options.access.privacy);
        access.checks.password |= access.verifier.is_some();
        access.checks.admission_rule |= options.access.asks_game();
        access.checks.heir_rule |= options.migration.heir_rule.is_some();
        Self {
            seats: Seats::default(),
            migration: MigrationLog::new(migration, tick_rate),
            roster_log: RosterLog::default(),
            applications: Applications::default(),
            gathering: None,
            restart: None,
            dismissals: Dismissals::default(),
            backlog: Backlog::default(),
            ready_check: ReadyCheck::default(),
            potential_hosts: PotentialHosts::default(),
            split_brain: SplitBrain::new(now),
            hand_over: HandOver::default(),
            heirs_are_stale: true,
            next_heir_review: now,
            endpoint,
            first_tick: last_tick + 1,
            goodbye: None,
        }
    }

    pub fn capacity<'a>(&'a self, roster: &'a Roster, now: RunningTime) -> Capacity<'a> {
        Capacity {
            roster,
            seats: &self.seats,
            state: &self.migration,
            held_for: self.gathering.map(|it| it.0.id),
            now,
        }
    }

    pub fn heir_progress<'a>(
        &'a self,
        roster: &'a Roster,
        sync: &'a dyn HostSync,
    ) -> HeirProgress<'a> {
        HeirProgress {
            heirs: &roster.heirs,
            seats: &self.seats,
            sync,
            has_unsent: self.roster_log.has_unsent() || self.migration.has_unsent(),
        }
    }
}

/// A hosting member, borrowed from its [`SessionLayer`](crate::session::layer::SessionLayer).
pub(crate) struct HostSession<'a, S> {
    pub clock: &'a Clock,
    pub options: &'a mut SessionOptions,
    pub membership: &'a mut Membership,
    pub connections: &'a mut Connections,
    pub mailbox: &'a mut Mailbox,
    pub state: &'a mut HostState,
    pub sync: &'a mut S,
}

impl<S: HostSync> HostSession<'_, S> {
    #[inline]
    pub fn editor(&mut self) -> RosterEditor<'_> {
        RosterEditor {
            membership: self.membership,
            log: &mut self.state.roster_log,
            seats: &mut self.state.seats,
            sync: self.sync,
            now: self.clock.running,
        }
    }

    #[inline]
    pub fn router(&mut self) -> Router<'_> {
        Router {
            backlog: &mut self.state.backlog,
            seats: &mut self.state.seats,
            mailbox: self.mailbox,
            connections: self.connections,
            membership: self.membership,
            sync: self.sync,
            now: self.clock.running,
        }
    }

    pub fn resolver(&mut self) -> SplitBrainResolver<'_> {
        SplitBrainResolver {
            state: &mut self.state.split_brain,
            evidence: Evidence {
                membership: self.membership,
                seats: &self.state.seats,
                dismissals: &self.state.dismissals,
                log: &self.state.migration,
                potential_hosts: &self.state.potential_hosts,
                last_tick: self.sync.last_tick(),
            },
            connections: self.connections,
            endpoint: &self.state.endpoint,
            clock: self.clock,
        }
    }
}
