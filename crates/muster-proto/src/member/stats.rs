//! What a member reports of its traffic and its progress.

use super::Member;
use super::sides::{Either, Keeper};
use crate::link::LinkStats;
use crate::replication::{ComponentBytes, PredictionStats};
use crate::rollback::RollbackStats;
use crate::session::layer::HostOrGuest;

/// A member's traffic since it began.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Bytes sent, the transport's headers included. On QUIC, the UDP payload.
    pub bytes_sent: u64,
    /// Bytes received, counted in the same way.
    pub bytes_received: u64,
    /// Datagrams thrown away: malformed, replayed, oversized or late.
    pub dropped: u64,
    /// Messages thrown away: malformed, forbidden, or of a type that the game never reads.
    pub dropped_messages: u64,
    /// Machines that it has given a seat as a host.
    pub joins: u64,
    /// Machines that it has turned away as a host.
    pub refusals: u64,
    /// A guest's link to its host.
    pub link: Option<LinkStats>,
    /// How well a guest predicts.
    pub prediction: PredictionStats,
    /// How a rollback game is doing.
    pub rollback: Option<RollbackStats>,
}

impl Member {
    /// Its traffic, but for what only the transport counts.
    pub fn stats(&self) -> Stats {
        let ((dropped, dropped_messages), link) =
            (self.session.dropped(), self.session.link_stats());
        let prediction = match self.session.keeper() {
            Keeper::Guest(guest) if link.is_some() => guest.prediction_stats(),
            _ => PredictionStats::default(),
        };
        let rollback = match self.session.keeper() {
            Keeper::Rollback(side) => Some(side.stats()),
            _ => None,
        };
        let (joins, refusals) = self.session.admissions();
        Stats {
            joins,
            refusals,
            dropped,
            dropped_messages,
            link,
            prediction,
            rollback,
            ..Stats::default()
        }
    }

    /// How much of the world has arrived, from 0 to 1.
    pub fn sync_progress(&self) -> f32 {
        match self.session.sync() {
            HostOrGuest::Host(_) => 1.0,
            HostOrGuest::Guest(Either::Replication(guest)) => guest.sync_progress(),
            HostOrGuest::Guest(Either::Rollback(guest, _)) => u8::from(guest.is_synced()).into(),
        }
    }

    /// What a host has sent of each component type.
    pub fn component_bytes(&self) -> Vec<ComponentBytes> {
        match self.session.keeper() {
            Keeper::Host(host) => host.component_bytes(),
            Keeper::Guest(_) | Keeper::Rollback(_) => Vec::new(),
        }
    }
}
