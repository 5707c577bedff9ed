//! Compares this host's history with another host's claim. The one with more play time stays.
//!
//! A claim is believed only as far as members attest to it: each of them, and the claimant itself,
//! counts as one machine from when the two sides parted.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use super::potential_hosts::{PotentialHosts, absent_hosts};
use crate::base::connection::ChannelBinding;
use crate::base::ids::TickNumber;
use crate::base::keys::PlayerKey;
use crate::session::auth::Attestation;
use crate::session::clock::{AWAY_AFTER, RunningTime};
use crate::session::endpoint::Endpoint;
use crate::session::packets::{Claim, Hello, Purpose, Stance};
use crate::session::roster::membership::Membership;
use crate::session::seats::{Dismissals, Seat, SeatId, Seats};
use crate::session::state::{HistoryPoint, MAX_BANS, MigrationLog, PlayTime, PotentialHost};

/// What each machine that is present adds to its side. It settles close cases for the side where
/// more people would be disturbed, and makes up for the time that an heir waits to take over.
const PRESENCE: Duration = Duration::from_secs(5);

/// What a host knows of its own history, and of who took part in it.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    pub membership: &'a Membership,
    pub seats: &'a Seats,
    pub dismissals: &'a Dismissals,
    pub log: &'a MigrationLog,
    pub potential_hosts: &'a PotentialHosts,
    pub last_tick: TickNumber,
}

impl<'a> Evidence<'a> {
    fn played(self) -> PlayTime {
        self.log.point_at(self.last_tick).played
    }

    pub(super) fn absent_hosts(self) -> impl Iterator<Item = (PlayerKey, &'a PotentialHost)> {
        absent_hosts(self.membership, self.seats, self.log)
    }

    /// This host's claim, for the connection with `binding`.
    pub(super) fn claim(
        self,
        endpoint: &Endpoint,
        binding: &ChannelBinding,
        stance: Stance,
    ) -> Claim {
        let key = self.membership.key();
        let others = self.log.attestations.values().filter(|it| it.key != key);
        let mut attestations: Vec<_> = others.copied().collect();
        attestations.sort_by_key(|it| std::cmp::Reverse(it.epoch));
        attestations.truncate(Claim::MAX_ATTESTATIONS);
        Claim {
            key,
            host_proof: self.log.access.secret.host_proof(key, Some(binding)),
            fingerprint: endpoint.fingerprint(),
            epoch: self.membership.roster().epoch(),
            history: self.log.point_at(self.last_tick),
            present: self.seats.present() as u16,
            attestations,
            stance,
        }
    }

    /// Whether the claimant's history has more play time than this host's. There is no answer
    /// while the claimant is a guest here, or early in the `contest` if this host may not yet have
    /// missed all who have gone.
    pub(super) fn is_outplayed_by(
        self,
        claim: &Claim,
        contest: Range<RunningTime>,
    ) -> Option<bool> {
        if (self.seats.with_key(claim.key))
            .and_then(Seat::live_link)
            .is_some()
        {
            return None;
        }
        let attesting = self.attesting_members(claim);
        // A host that was stopped misses its heir late, and by then other guests have dialled again.
        let forks = self.absent_hosts().map(|(key, host)| {
            let heard = self.seats.with_key(key).and_then(|it| it.heard_after);
            (
                host.parted,
                heard.map_or(host.parted.tick, |it| host.parted.tick.min(it - 1)),
            )
        });
        let believed = (forks.chain(self.log.forked_at.map(|it| (it, it.tick))))
            .map(|(fork, together)| self.believe(claim, &attesting, fork, together))
            .max();
        // A host whose clock stopped while it slept takes a second to miss anyone.
        // Until then they would pass for witnesses that it was never stopped.
        let has_waited = contest.end.since(contest.start) >= 2 * AWAY_AFTER;
        let is_accounted_for = |seat: &Seat| seat.away || seat.heard > contest.start;
        let is_sure = believed.is_some() && self.seats.iter().all(|it| is_accounted_for(it.1));
        let own = self.played().plus(PRESENCE, self.seats.present());
        let has_lost = believed > Some(own);
        (has_lost || is_sure || has_waited).then_some(has_lost)
    }

    /// Whether `hello` is from an heir whose copy has more play time than this host's world, as
    /// after a restart from an old save. It would lose that copy if it were seated.
    pub fn is_behind(self, hello: &Hello) -> bool {
        let Purpose::Resume { link, copy, .. } = hello.purpose else {
            return false;
        };
        let own = (self.seats.with_key(hello.key)).and_then(|it| it.link.as_ref());
        own.is_none_or(|own| own.token != link) && copy > Some(self.played().plus(PRESENCE, 1))
    }

    /// Whether to take up a ban of `key` that the guest in seat `by` made while it hosted. It holds
    /// only for someone who was not here during the partition.
    pub fn accepts_ban(self, by: SeatId, key: PlayerKey) -> bool {
        let loser = self.seats.get(by).filter(|seat| seat.has_yielded);
        let Some(host) = loser.and_then(|seat| self.log.potential_hosts.get(&seat.key)) else {
            return false;
        };
        let was_here = |seat: &Seat| !seat.away && seat.present_since <= host.parted.tick;
        !self.seats.with_key(key).is_some_and(was_here)
            && key != self.membership.key()
            && self.log.bans.len() < MAX_BANS
    }

    /// The members that have signed for an epoch which this host had no part in.
    fn attesting_members(self, claim: &Claim) -> BTreeSet<PlayerKey> {
        let roster = self.membership.roster();
        let own = roster.epoch();
        let is_sibling = claim.epoch == own && !self.potential_hosts.has_been_guest(claim.key);
        let counts = |it: &&Attestation| {
            (it.epoch > own || is_sibling && it.epoch == own)
                && ![claim.key, self.membership.key()].contains(&it.key)
                && it.is_genuine(roster.session())
        };
        claim
            .attestations
            .iter()
            .filter(counts)
            .map(|it| it.key)
            .collect()
    }

    /// What a claim is worth if its history left this one at `fork`. The two sides were still
    /// `together` at that tick.
    fn believe(
        self,
        claim: &Claim,
        attesting: &BTreeSet<PlayerKey>,
        fork: HistoryPoint,
        together: TickNumber,
    ) -> PlayTime {
        let was_elsewhere = |key: &&PlayerKey| {
            !(self.seats.with_key(**key)).is_some_and(|seat| is_witness(seat, together))
        };
        let is_known = |key: &&PlayerKey| {
            self.log.players_of(**key).next().is_some()
                || self.log.potential_hosts.contains_key(key)
                || self.dismissals.has(**key)
        };
        let attesting: Vec<_> = attesting.iter().filter(was_elsewhere).collect();
        let known = 1 + attesting.iter().copied().filter(is_known).count();
        // Keys are free, so members that this host has never seen can at most double a claim.
        let machines = match (1 + attesting.len()).min(2 * known) {
            all if all > Claim::MAX_ATTESTATIONS => all.max(self.absent_machines() + 1),
            some => some,
        };
        // If a guest was here throughout, this host was never stopped, so the other side had no more time.
        let tick = match self
            .seats
            .iter()
            .any(|(_, seat)| is_witness(seat, together))
        {
            true => claim.history.tick.min(self.last_tick),
            false => claim.history.tick,
        };
        let possible = self.log.reachable_from(fork, tick, machines);
        (claim.history.played.min(possible.played))
            .plus(PRESENCE, machines.min(claim.present.into()))
    }

    /// The machines that have been members and are not here.
    fn absent_machines(self) -> usize {
        self.seats.iter().filter(|(_, seat)| seat.away).count() + self.dismissals.count()
    }
}

/// Whether a guest has been with this host, without a break, since `tick`.
fn is_witness(seat: &Seat, tick: TickNumber) -> bool {
    seat.live_link().is_some() && seat.present_since <= tick
}
