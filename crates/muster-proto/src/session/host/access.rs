//! Changes who may join while the session runs: bans, the password, and whether it is open.

use super::state::HostSession;
use crate::base::keys::PlayerKey;
use crate::base::time::Date;
use crate::session::auth::Verifier;
use crate::session::event::Departure;
use crate::session::packets::{DisconnectReason, FromHost, encode};
use crate::session::seats::SeatId;
use crate::session::state::{Access, BanRecord, MigrationUpdate};
use crate::session::sync::HostSync;

impl<S: HostSync> HostSession<'_, S> {
    pub fn ban(&mut self, key: PlayerKey, ban: BanRecord) {
        tracing::info!(%key, reason = ban.reason, is_for_good = ban.until.is_none(), "banned");
        let goodbye = DisconnectReason::Banned(ban.reason.clone());
        self.state.split_brain.note_ban(&self.state.migration, key);
        (self.state.migration).record(MigrationUpdate::Ban(key, ban));
        self.state.applications.recheck();
        self.release_saved(key, Departure::Banned);
        if let Some(id) = self.state.seats.of_key(key) {
            self.unseat(id, Departure::Banned, Some(goodbye));
        }
    }

    pub fn unban(&mut self, key: PlayerKey) {
        if self.state.migration.bans.contains_key(&key) {
            tracing::info!(%key, "unbanned");
            self.state.migration.record(MigrationUpdate::Unban(key));
        }
    }

    pub fn lift_expired_bans(&mut self, today: Date) {
        let bans = self.state.migration.bans.iter();
        let expired = bans.filter(|it| it.1.until.is_some_and(|until| until <= today));
        for key in Vec::from_iter(expired.map(|it| *it.0)) {
            self.unban(key);
        }
    }

    /// An empty password is none.
    pub fn set_password(&mut self, password: &str) {
        let game = self.mailbox.registry().name();
        let mut access = self.state.migration.access;
        access.verifier = (!password.is_empty()).then(|| Verifier::new(password, game));
        (access.checks.password, access.has_new_password) = (access.verifier.is_some(), true);
        tracing::info!(has_password = access.checks.password, "password changed");
        self.state.migration.record(MigrationUpdate::Access(access));
        self.connections.change_password(access.verifier);
        self.state.applications.recheck();
        self.state
            .seats
            .ids()
            .for_each(|id| self.send_new_password(id));
    }

    pub(super) fn send_new_password(&mut self, id: SeatId) {
        if let Access {
            has_new_password: true,
            verifier,
            ..
        } = self.state.migration.access
        {
            self.router()
                .send_control(id, &[encode(&FromHost::Password(verifier)).into()]);
        }
    }

    pub fn set_open(&mut self, is_open: bool) {
        let access = self.state.migration.access;
        if access.is_closed == is_open {
            let is_closed = !is_open;
            (self.state.migration).record(MigrationUpdate::Access(Access {
                is_closed,
                ..access
            }));
        }
    }
}
