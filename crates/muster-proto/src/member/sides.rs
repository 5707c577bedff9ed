//! Lets one session hold either way of keeping worlds in step: replication or rollback.

use std::sync::Arc;
use std::time::Duration;

use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::{EntityId, GuestId, PlayerId, TickNumber};
use crate::base::time::Time;
use crate::input::fits_a_packet;
use crate::link::Arrival;
use crate::replication::{ReplicationConfig, ReplicationGuest, ReplicationHost};
use crate::rollback::{RollbackGuest, RollbackHost, RollbackSide, Sides, Simulation};
use crate::schema::protocol::Registry;
use crate::session::event::Event;
use crate::session::layer::{HostOrGuest, SessionLayer};
use crate::session::links::{FlushTotals, Inbound, PayloadReader, SyncLink};
use crate::session::roster::Roster;
use crate::session::stats::Traffic;
use crate::session::sync::{
    GuestChange, GuestSync, HostChange, HostSync, ReplicaState, Synchroniser, ViewState,
};
use crate::world::{Belongings, HostWorld};

/// One side of the way that the protocol has chosen.
#[derive(Debug)]
pub enum Either<Replication, Rollback: ?Sized> {
    Replication(Replication),
    /// With the most entities that this member allows when it hosts.
    Rollback(Box<Rollback>, usize),
}

impl<Replication, Rollback: RollbackSide + ?Sized> Either<Replication, Rollback> {
    fn follow_roster(&mut self, roster: &Roster) {
        if let Self::Rollback(side, _) = self {
            side.follow_roster(roster);
        }
    }
}

pub type AnyHost = Either<ReplicationHost, dyn RollbackHost>;
pub type AnyGuest = Either<ReplicationGuest, dyn RollbackGuest>;

macro_rules! either {
    ($side:expr, $it:ident => $call:expr) => {
        match $side {
            Either::Replication($it) => $call,
            Either::Rollback($it, _) => $call,
        }
    };
}

#[derive(Debug)]
pub struct Synchronisation;

impl Synchroniser for Synchronisation {
    type Host = AnyHost;
    type Guest = AnyGuest;

    fn check_types(registry: &Registry, players: usize) -> Result<(), String> {
        let problem = || format!("its input for {players} local players does not fit a packet");
        fits_a_packet(registry, players)
            .then_some(())
            .ok_or_else(problem)
    }

    fn take_over(guest: &mut AnyGuest, registry: &Arc<Registry>, now: Time) -> Option<AnyHost> {
        match guest {
            Either::Replication(it) => {
                ReplicationHost::inherit(it, registry, now).map(Either::Replication)
            }
            Either::Rollback(it, max_entities) => {
                it.replica_tick()?;
                Some(AnyHost::rolling_back(
                    it.simulation_mut().take(),
                    *max_entities,
                    now,
                ))
            }
        }
    }

    fn step_down(host: &mut AnyHost, now: Time) -> AnyGuest {
        match host {
            Either::Replication(it) => Either::Replication(it.step_down(now)),
            Either::Rollback(it, max_entities) => {
                AnyGuest::rolling_back(it.simulation_mut().take(), *max_entities, now)
            }
        }
    }
}

impl AnyHost {
    /// With an empty world.
    pub(super) fn new(registry: Arc<Registry>, config: ReplicationConfig, now: Time) -> Self {
        if registry.rollback.is_none() {
            return Self::Replication(ReplicationHost::new(registry, config, now));
        }
        Self::rolling_back(
            Simulation::new(registry, config.first_tick() - 1),
            config.max_entities,
            now,
        )
    }

    pub(super) fn rolling_back(simulation: Simulation, max_entities: usize, now: Time) -> Self {
        Self::Rollback(
            (Sides::of(&simulation).host)(simulation, max_entities, now),
            max_entities,
        )
    }

    /// The world that the game changes between ticks.
    #[inline]
    pub(super) fn world(&self) -> &HostWorld {
        match self {
            Self::Replication(it) => it.world(),
            Self::Rollback(it, _) => &it.simulation().confirmed,
        }
    }

    #[inline]
    pub(super) fn world_mut(&mut self) -> &mut HostWorld {
        match self {
            Self::Replication(it) => it.world_mut(),
            Self::Rollback(it, _) => &mut it.simulation_mut().confirmed,
        }
    }
}

impl AnyGuest {
    /// With an empty world, and no players.
    pub(super) fn new(registry: Arc<Registry>, config: ReplicationConfig, now: Time) -> Self {
        if registry.rollback.is_none() {
            return Self::Replication(ReplicationGuest::new(registry, config, &[], now));
        }
        Self::rolling_back(
            Simulation::new(registry, TickNumber(0)),
            config.max_entities,
            now,
        )
    }

    fn rolling_back(simulation: Simulation, max_entities: usize, now: Time) -> Self {
        Self::Rollback(
            (Sides::of(&simulation).guest)(simulation, now),
            max_entities,
        )
    }
}

impl HostSync for AnyHost {
    #[inline]
    fn notify(&mut self, change: HostChange<'_>) {
        either!(self, it => it.notify(change))
    }

    #[inline]
    fn advance(&mut self, now: Time) {
        either!(self, it => it.advance(now))
    }

    #[inline]
    fn read_packets(&mut self, inbound: Inbound<'_>, now: Time) {
        either!(self, it => it.read_packets(inbound, now))
    }

    #[inline]
    fn begin_tick(&mut self, links: &mut [Option<SyncLink>]) -> bool {
        either!(self, it => it.begin_tick(links))
    }

    #[inline]
    fn end_tick(&mut self, links: &mut [Option<SyncLink>]) {
        either!(self, it => it.end_tick(links))
    }

    #[inline]
    fn take_packets(&mut self, guest: GuestId, send: &mut dyn FnMut(&[u8])) {
        either!(self, it => it.take_packets(guest, send))
    }

    #[inline]
    fn flushed(&mut self, totals: FlushTotals) {
        either!(self, it => it.flushed(totals))
    }

    #[inline]
    fn last_tick(&self) -> TickNumber {
        either!(self, it => it.last_tick())
    }

    #[inline]
    fn next_tick_due(&self) -> Time {
        either!(self, it => it.next_tick_due())
    }

    #[inline]
    fn poll_events(&mut self, raise: &mut dyn FnMut(Event)) -> Option<TickNumber> {
        either!(self, it => it.poll_events(raise))
    }

    #[inline]
    fn view_state(&self, guest: GuestId) -> ViewState {
        either!(self, it => it.view_state(guest))
    }

    #[inline]
    fn replica_state(&self, guest: GuestId) -> ReplicaState {
        either!(self, it => it.replica_state(guest))
    }

    #[inline]
    fn sees(&self, viewer: Option<GuestId>, entity: EntityId) -> bool {
        either!(self, it => it.sees(viewer, entity))
    }

    #[inline]
    fn has_arrived(&self, guest: GuestId, entity: EntityId) -> bool {
        either!(self, it => it.has_arrived(guest, entity))
    }

    #[inline]
    fn belongings(&self, player: PlayerId) -> Belongings {
        either!(self, it => it.belongings(player))
    }

    #[inline]
    fn traffic(&self, guest: GuestId) -> Traffic {
        either!(self, it => it.traffic(guest))
    }
}

impl PayloadReader for AnyGuest {
    #[inline]
    fn read_payload(
        &mut self,
        arrival: Arrival,
        bits: &mut BitReader<'_>,
        now: Time,
    ) -> Result<(), Malformed> {
        either!(self, it => it.read_payload(arrival, bits, now))
    }

    #[inline]
    fn read_messages(&mut self, link: &mut SyncLink) {
        either!(self, it => it.read_messages(link))
    }
}

impl GuestSync for AnyGuest {
    #[inline]
    fn notify(&mut self, change: GuestChange<'_>, now: Time) {
        either!(self, it => it.notify(change, now))
    }

    #[inline]
    fn update(&mut self, link: &mut SyncLink, now: Time) {
        either!(self, it => it.update(link, now))
    }

    #[inline]
    fn begin_tick(&mut self, link: &SyncLink) -> bool {
        either!(self, it => it.begin_tick(link))
    }

    #[inline]
    fn write_packet(&mut self, link: &mut SyncLink, now: Time) -> Option<&[u8]> {
        either!(self, it => it.write_packet(link, now))
    }

    #[inline]
    fn next_tick_due(&self) -> Time {
        either!(self, it => it.next_tick_due())
    }

    #[inline]
    fn next_event(&mut self) -> Option<Event> {
        either!(self, it => it.next_event())
    }

    #[inline]
    fn drawn_tick(&self) -> TickNumber {
        either!(self, it => it.drawn_tick())
    }

    #[inline]
    fn input_lead(&self) -> Option<(Duration, TickNumber)> {
        either!(self, it => it.input_lead())
    }

    #[inline]
    fn replica_tick(&self) -> Option<TickNumber> {
        either!(self, it => it.replica_tick())
    }
}

/// What keeps a member's world, borrowed. Rollback is much the same on both sides.
pub(super) enum Keeper<Host, Guest, Rollback> {
    Host(Host),
    Guest(Guest),
    Rollback(Rollback),
}

impl SessionLayer<Synchronisation> {
    #[inline]
    pub(super) fn keeper(&self) -> Keeper<&ReplicationHost, &ReplicationGuest, &dyn RollbackSide> {
        match self.sync() {
            HostOrGuest::Host(Either::Replication(it)) => Keeper::Host(it),
            HostOrGuest::Guest(Either::Replication(it)) => Keeper::Guest(it),
            HostOrGuest::Host(Either::Rollback(it, _)) => Keeper::Rollback(&**it),
            HostOrGuest::Guest(Either::Rollback(it, _)) => Keeper::Rollback(&**it),
        }
    }

    #[inline]
    pub(super) fn keeper_mut(
        &mut self,
    ) -> Keeper<&mut ReplicationHost, &mut ReplicationGuest, &mut dyn RollbackSide> {
        match self.sync_mut() {
            HostOrGuest::Host(Either::Replication(it)) => Keeper::Host(it),
            HostOrGuest::Guest(Either::Replication(it)) => Keeper::Guest(it),
            HostOrGuest::Host(Either::Rollback(it, _)) => Keeper::Rollback(&mut **it),
            HostOrGuest::Guest(Either::Rollback(it, _)) => Keeper::Rollback(&mut **it),
        }
    }

    /// Shows rollback the roster, which it makes part of its ticks.
    pub(super) fn share_roster(&mut self) {
        match self.side() {
            HostOrGuest::Host(it) => it.sync.follow_roster(it.membership.roster()),
            HostOrGuest::Guest(it) => it.sync.follow_roster(it.membership.roster()),
        }
    }
}
