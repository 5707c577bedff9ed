//! Divides a cap on the host's whole uplink among its guests.
//!
//! A packet costs its headers even when it is empty. So when the cap is short, guests first take
//! turns at being sent a packet at all, down to the rate of the keep-alives that their links would
//! send anyway. The rest of the cap is granted as payload, with max-min fairness: modest guests get
//! what they need, and the others split what is left.

use std::cmp::Reverse;
use std::time::Duration;

use crate::base::time::Time;
use crate::link::LinkStats;
use crate::session::links::FlushTotals;
use crate::session::links::fragment::FRAGMENT_BYTES;

/// Unused bytes accrue for this long.
const BURST: Duration = Duration::from_millis(100);
/// Packets further apart than this would have a keep-alive between them, which costs as much.
const LONGEST_GAP: Duration = Duration::from_millis(120);
/// What QUIC, UDP and IP add to a datagram.
const TRANSPORT_HEADERS: usize = 60;
/// About what a packet with no entities costs.
pub(super) const EMPTY_PACKET: usize = TRANSPORT_HEADERS + 6;
/// What a fragment costs, with the two small packets that follow it.
pub(super) const FRAGMENT_COST: usize = FRAGMENT_BYTES + 3 * EMPTY_PACKET;
/// The bytes a second that keep one guest's link alive.
const KEEP_ALIVE_RATE: f64 = 10.0 * EMPTY_PACKET as f64;
/// The bytes a second of payload that a guest gets at any cap.
const MIN_PAYLOAD_RATE: f64 = 100.0;
/// A single entity would overdraw a smaller grant many times.
pub(super) const MIN_GRANT: usize = 32;

/// What the packets that a link sent between two readings cost, less one empty packet, which a turn
/// has paid for.
pub(super) fn payload_cost(before: &LinkStats, after: &LinkStats) -> usize {
    let further_packets = (after.packets_sent - before.packets_sent).saturating_sub(1) as usize;
    let bytes = (after.bytes_sent - before.bytes_sent) as usize;
    bytes.saturating_sub(EMPTY_PACKET - TRANSPORT_HEADERS) + further_packets * TRANSPORT_HEADERS
}

/// A guest, as the uplink sees it.
pub(super) trait UplinkUser {
    /// Whether it is being sent a world.
    fn has_stream(&self) -> bool;
    fn is_heir(&self) -> bool;
    fn share(&mut self) -> &mut UplinkShare;
}

/// One guest's part of the cap.
#[derive(Debug, Default)]
pub(super) struct UplinkShare {
    /// Whether it is sent a packet in this tick.
    has_turn: bool,
    /// The bytes of payload that it may use at its next turn.
    grant: usize,
    /// The bytes that it used at its last turn; `usize::MAX` if it wanted more than its grant.
    demand: usize,
    /// The smallest grant that is of use to it, if that is above [`MIN_GRANT`].
    min_grant: usize,
    /// The bytes of payload that it used in the last send tick.
    used: usize,
    /// The send ticks since its last turn.
    waited: u64,
    /// The number of its last grant, among all guests'.
    last_grant: u64,
}

impl UplinkShare {
    /// Takes its grant, if it has a turn.
    pub fn begin_turn(&mut self) -> Option<usize> {
        self.has_turn.then(|| std::mem::take(&mut self.grant))
    }

    pub fn end_turn(&mut self, used: usize, wants_more: bool, min_grant: usize) {
        (self.used, self.min_grant) = (used, min_grant);
        self.demand = if wants_more { usize::MAX } else { used };
    }

    /// How much more it should be granted, with room for its demand to grow.
    fn need(&self) -> usize {
        let wanted = self.demand.saturating_mul(2).saturating_add(MIN_GRANT);
        wanted.saturating_sub(self.grant)
    }
}

/// Bytes that accrue with time. The balance is below zero after more was taken than there was.
#[derive(Debug, Default)]
struct TokenBucket(f64);

impl TokenBucket {
    fn fill(&mut self, rate: f64, elapsed: Duration, burst: Duration) {
        // Debt is forgiven after a second, so that a flood of messages is not paid for long after.
        let balance = self.0.max(-rate.max(4096.0)) + rate * elapsed.as_secs_f64();
        self.0 = balance.min(rate * burst.as_secs_f64());
    }

    fn balance(&self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Default)]
pub(super) struct Uplink {
    bytes_per_second: f64,
    /// The time from one send tick to the next.
    period: Duration,
    /// Pays for everything that is sent.
    credit: TokenBucket,
    /// Guarantees some payload, even when headers and messages take all the credit.
    reserve: TokenBucket,
    updated: Time,
    grants: u64,
    /// Scratch: the indexes of the guests that have a stream.
    order: Vec<usize>,
}

fn share(guests: &mut [Option<impl UplinkUser>], index: usize) -> &mut UplinkShare {
    let guest = guests[index].as_mut();
    guest.expect("`order` lists only guests that exist").share()
}

impl Uplink {
    pub fn new(bytes_per_second: u64, period: Duration, now: Time) -> Self {
        Self {
            bytes_per_second: bytes_per_second as f64,
            period,
            updated: now,
            ..Self::default()
        }
    }

    pub fn spend(&mut self, sent: FlushTotals) {
        self.credit.0 -= (sent.bytes + sent.datagrams * TRANSPORT_HEADERS) as f64;
    }

    /// Decides whose turn it is in the send tick at `now`, and how much each may send.
    pub fn plan<G: UplinkUser>(&mut self, now: Time, guests: &mut [Option<G>]) {
        self.order.clear();
        let has_stream = |&index: &usize| guests[index].as_ref().is_some_and(G::has_stream);
        self.order.extend((0..guests.len()).filter(has_stream));
        let (mut promised, mut need) = (0, 0_usize);
        for &index in &self.order {
            let share = share(guests, index);
            self.reserve.0 -= std::mem::take(&mut share.used) as f64;
            (promised, need) = (promised + share.grant, need.saturating_add(share.need()));
        }
        let (cap, count) = (self.bytes_per_second, self.order.len() as f64);
        let reserved = ((cap - count * KEEP_ALIVE_RATE) / 2.0).max(count * MIN_PAYLOAD_RATE);
        let elapsed = now.since(std::mem::replace(&mut self.updated, now));
        self.credit.fill(cap, elapsed, BURST.max(self.period));
        self.reserve.fill(reserved, elapsed, BURST.max(self.period));

        let free = self.credit.balance().saturating_sub(promised);
        let affordable = (free - need.min(free / 2)) / EMPTY_PACKET;
        let headers = EMPTY_PACKET * self.give_turns(affordable, guests);
        let reserve = self.reserve.balance().saturating_sub(promised);
        self.grant(free.saturating_sub(headers).max(reserve), guests);
    }

    /// Between two send ticks, gives heirs a turn if much of the cap is unused.
    pub fn plan_for_heirs(&self, guests: &mut [Option<impl UplinkUser>]) {
        let kept = self.bytes_per_second * BURST.max(self.period).as_secs_f64() / 2.0;
        let count = guests.iter().flatten().filter(|it| it.is_heir()).count();
        let spare = (self.credit.0 - kept) as usize / count.max(1);
        for heir in guests.iter_mut().flatten().filter(|it| it.is_heir()) {
            let share = heir.share();
            share.has_turn = spare > EMPTY_PACKET + MIN_GRANT;
            if share.has_turn {
                share.grant = share.grant.max(spare - EMPTY_PACKET);
            }
        }
    }

    /// Gives turns to those who have waited longest, and says how many.
    fn give_turns(&mut self, affordable: usize, guests: &mut [Option<impl UplinkUser>]) -> usize {
        let longest_wait = (LONGEST_GAP.div_duration_f64(self.period) as u64).max(1);
        (self.order).sort_unstable_by_key(|&index| (Reverse(share(guests, index).waited), index));
        let mut turns = 0;
        for &index in &self.order {
            let share = share(guests, index);
            share.has_turn = turns < affordable || share.waited + 1 >= longest_wait;
            share.waited = if share.has_turn { 0 } else { share.waited + 1 };
            turns += usize::from(share.has_turn);
        }
        turns
    }

    /// Grants `bytes`. If they are too few for all, those whose last grant is oldest come first.
    fn grant(&mut self, bytes: usize, guests: &mut [Option<impl UplinkUser>]) {
        let (level, bonus) = self.fair_level(bytes, guests);
        (self.order).sort_unstable_by_key(|&index| (share(guests, index).last_grant, index));
        let mut left = bytes;
        for &index in &self.order {
            if left == 0 {
                break;
            }
            let share = share(guests, index);
            let lacking = share.min_grant.max(MIN_GRANT).saturating_sub(share.grant);
            let more = (share.need().min(level) + bonus).max(lacking);
            self.grants += 1;
            (share.grant, share.last_grant) = (share.grant + more, self.grants);
            left = left.saturating_sub(more);
        }
    }

    /// The most that a guest gets of what it needs, and what each gets on top if all needs are met.
    fn fair_level(
        &mut self,
        bytes: usize,
        guests: &mut [Option<impl UplinkUser>],
    ) -> (usize, usize) {
        (self.order).sort_unstable_by_key(|&index| share(guests, index).need());
        let mut left = bytes;
        for (served, &index) in self.order.iter().enumerate() {
            let need = share(guests, index).need();
            let level = left / (self.order.len() - served);
            if need > level {
                return (level, 0);
            }
            left -= need;
        }
        (bytes, left / self.order.len().max(1))
    }
}
