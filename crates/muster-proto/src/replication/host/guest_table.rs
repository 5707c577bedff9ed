//! Holds the host's guests, and runs each step over all of them, in parallel where that pays.

use std::collections::BTreeMap;
use std::time::Duration;

use super::context::SendContext;
use super::guest::RemoteGuest;
use super::schedule::SendPlan;
use super::send::SendWorker;
use super::state::{ReplicationState, StaleEntities};
use super::uplink::{Uplink, UplinkUser};
use crate::base::ids::{GuestId, PlayerId, Slot, TickNumber};
use crate::base::keys::PlayerKey;
use crate::base::prefetch::prefetch;
use crate::base::time::Time;
use crate::input::InputBuffer;
use crate::replication::interest::{RelevancyDelta, RelevancySet, ViewerId};
use crate::replication::threads::Threads;
use crate::session::links::{FlushTotals, Inbound, SyncLink};
use crate::world::World;

/// Reading fewer guests' packets than this is not worth waking another thread for.
const MIN_READ_JOB: usize = 32;

#[derive(Debug)]
pub(super) struct GuestTable {
    /// Indexed by [`GuestId`], as the session's links are.
    guests: Vec<Option<RemoteGuest>>,
    /// What the guest of each seat may hold from links that have closed.
    stale: BTreeMap<PlayerKey, Box<StaleEntities>>,
    /// One for each thread.
    workers: Vec<SendWorker>,
    uplink: Option<Uplink>,
    /// The tick of the world that this host began with.
    first_tick: TickNumber,
}

impl GuestTable {
    /// `uplink` is the most bytes a second for all guests together.
    pub fn new(world: &World, uplink: Option<u64>, threads: &Threads, now: Time) -> Self {
        let period = world.registry.tick_length() * world.registry.send_interval() as u32;
        Self {
            guests: Vec::new(),
            stale: BTreeMap::new(),
            workers: (0..threads.count()).map(SendWorker::new).collect(),
            uplink: uplink.map(|cap| Uplink::new(cap, period, now)),
            first_tick: world.now,
        }
    }

    pub fn get(&self, id: GuestId) -> Option<&RemoteGuest> {
        self.guests.get(id.0 as usize)?.as_ref()
    }

    pub fn get_mut(&mut self, id: GuestId) -> Option<&mut RemoteGuest> {
        self.guests.get_mut(id.0 as usize)?.as_mut()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut RemoteGuest> {
        self.guests.iter_mut().flatten()
    }

    /// A guest's view, unless it has yet to load.
    pub fn active_view(&self, id: GuestId) -> Option<&ReplicationState> {
        self.get(id)?.view().filter(|it| !it.sync().is_suspended())
    }

    pub fn viewers(&self) -> impl Iterator<Item = (ViewerId, &RelevancySet)> {
        let guests = self.guests.iter().flatten();
        guests.filter_map(|guest| Some((guest.viewer(), guest.view()?.relevancy())))
    }

    /// Adds a guest, which is sent nothing until its view is started. If it `resumes`, it holds
    /// what the seat's earlier links left.
    pub fn add(&mut self, id: GuestId, key: PlayerKey, players: &[PlayerId], resumes: bool) {
        let (index, stale) = (id.0 as usize, self.stale.remove(&key).filter(|_| resumes));
        (self.guests).resize_with(self.guests.len().max(index + 1), || None);
        self.guests[index] = Some(RemoteGuest::new(id, players, stale));
    }

    /// Forgets a guest, but for what it may go on holding. Its players stay, with neutral input.
    pub fn remove(
        &mut self,
        id: GuestId,
        key: PlayerKey,
        world: &mut World,
        last_send: TickNumber,
    ) {
        let Some(guest) = self.guests.get_mut(id.0 as usize).and_then(Option::take) else {
            return;
        };
        for player in guest.input().players() {
            clear_input(world, player);
            (world.players.entry(player)).and_modify(|player| player.leads.clear());
        }
        while self.guests.pop_if(|last| last.is_none()).is_some() {}
        if guest.is_heir() {
            self.count_heirs(world);
        }
        (self.stale).extend(guest.close(world, last_send).map(|stale| (key, stale)));
    }

    pub fn forget_seat(&mut self, key: PlayerKey) {
        self.stale.remove(&key);
    }

    /// Starts or stops sending a guest the whole world, beside its own view.
    pub fn set_heir(&mut self, id: GuestId, is_heir: bool, world: &mut World) {
        let first_tick = self.first_tick;
        if let Some(guest) = self.get_mut(id).filter(|it| it.is_heir() != is_heir) {
            guest.set_heir(is_heir, first_tick);
            self.count_heirs(world);
        }
    }

    fn count_heirs(&self, world: &mut World) {
        world.tracker.has_heirs = self.guests.iter().flatten().any(RemoteGuest::is_heir);
    }

    /// Makes a player's input neutral until more comes. What it pressed meanwhile does not count.
    pub fn set_away(&mut self, player: PlayerId, world: &mut World) {
        (self.iter_mut()).for_each(|guest| guest.input_mut().set_away(player));
        clear_input(world, player);
    }

    /// Reads the packets that guests have sent.
    pub fn read(
        &mut self,
        inbound: Inbound<'_>,
        world: &World,
        is_ticking: bool,
        threads: &Threads,
        now: Time,
    ) {
        let size = threads.job_size(self.guests.len(), MIN_READ_JOB);
        let jobs = self.guests.chunks_mut(size).zip(inbound.chunks(size));
        let read = |(guests, mut inbound): (&mut [Option<RemoteGuest>], Inbound<'_>)| {
            for index in 0..guests.len() {
                if let Some((later, link)) = pair(guests, inbound.links(), index + 2) {
                    prefetch(link);
                    prefetch(later.input());
                }
                if let Some((next, link)) = pair(guests, inbound.links(), index + 1) {
                    link.prefetch();
                    next.input().prefetch();
                }
                if let Some(guest) = &mut guests[index] {
                    inbound.read(index, now, &mut guest.reader(world, is_ticking));
                }
            }
        };
        threads.run(std::iter::repeat(()), jobs, |(), jobs| jobs.for_each(read));
    }

    /// Gives the world each remote player's input for the open tick.
    pub fn deliver_input(
        &mut self,
        world: &mut World,
        links: &[Option<SyncLink>],
        max_rewind: Duration,
    ) {
        let rate = world.ticks_per_second();
        for (index, link) in links.iter().enumerate() {
            if let Some(Some(later)) = self.guests.get(index + 4) {
                prefetch(later.input());
            }
            if let Some(Some(next)) = self.guests.get(index + 2) {
                next.input().prefetch();
            }
            if let (Some(guest), Some(link)) = (&mut self.guests[index], link) {
                guest.deliver(world, &link.stats(), rate, max_rewind);
            }
        }
    }

    /// Each remote player's input that waits for its tick.
    pub fn input_buffers(&self) -> impl Iterator<Item = (PlayerId, &InputBuffer)> {
        (self.guests.iter().flatten()).flat_map(|guest| guest.input().buffers())
    }

    /// How far beyond the host's tick the furthest guest will be by the time that it hears of it,
    /// at `rate` ticks a second. `None` with no guests.
    pub fn longest_lead(&self, links: &[Option<SyncLink>], rate: f64) -> Option<f64> {
        let leads = (0..links.len()).filter_map(|index| {
            let (guest, link) = pair(&self.guests, links, index)?;
            let waited = guest.input().buffers().map(|it| it.1.earliness()).max();
            let trip = link.stats().round_trip + 2 * link.stats().jitter;
            Some(trip.as_secs_f64() * rate + waited.unwrap_or(0) as f64)
        });
        leads.reduce(f64::max)
    }

    /// The entities that some guest cannot stop predicting until they have been published anew.
    pub fn take_stale(&mut self) -> impl Iterator<Item = Slot> {
        self.workers.iter_mut().flat_map(SendWorker::take_stale)
    }

    /// Divides the uplink for this tick, if it has a cap.
    pub fn plan_uplink(&mut self, plan: SendPlan) {
        match &mut self.uplink {
            Some(uplink) if plan.sends_views => uplink.plan(plan.now, &mut self.guests),
            Some(uplink) => uplink.plan_for_heirs(&mut self.guests),
            None => {}
        }
    }

    /// The calling thread's scratch for updating a relevancy set.
    pub fn scratch(&mut self) -> &mut RelevancyDelta {
        self.workers[0].delta()
    }

    /// Writes every guest's packets. Any number of threads gives the same bytes.
    pub fn serve(
        &mut self,
        cx: &SendContext<'_>,
        links: &mut [Option<SyncLink>],
        threads: &Threads,
    ) {
        let size = threads.job_size(self.guests.len(), 1);
        let jobs = self.guests.chunks_mut(size).zip(links.chunks_mut(size));
        threads.run(self.workers.iter_mut(), jobs, |worker, jobs| {
            worker.begin_tick(cx);
            jobs.for_each(|(guests, links)| serve_each(guests, links, cx, worker));
            worker.end_tick();
        });
    }

    /// Has the world keep rows for as long as guests turn out to need them as baselines.
    pub fn deepen_history(&mut self, world: &mut World) {
        let margin = 2 * world.registry.send_interval() + 1;
        let after_miss = 2 * world.tracker.depth();
        for worker in &mut self.workers {
            worker.deepen_history(&mut world.tracker, margin, after_miss);
        }
    }

    #[inline]
    pub fn take_packets(&mut self, id: GuestId, send: &mut dyn FnMut(&[u8])) {
        if let Some(later) = self.get_mut(GuestId(id.0 + 2)) {
            prefetch(later.datagrams());
        }
        if let Some(Some(guest)) = self.guests.get_mut(id.0 as usize) {
            (guest.datagrams()).drain(|thread| self.workers[thread].datagrams(), send);
        }
    }

    /// Every guest's packets have been taken.
    pub fn flushed(&mut self, totals: FlushTotals) {
        (self.workers.iter_mut()).for_each(SendWorker::clear_datagrams);
        if let Some(uplink) = &mut self.uplink {
            uplink.spend(totals);
        }
    }

    /// The bits of a field that have been sent to all guests together.
    pub fn field_bits(&self, field: usize) -> u64 {
        self.workers.iter().map(|it| it.field_bits(field)).sum()
    }
}

#[inline]
fn pair<'a>(
    guests: &'a [Option<RemoteGuest>],
    links: &'a [Option<SyncLink>],
    index: usize,
) -> Option<(&'a RemoteGuest, &'a SyncLink)> {
    guests.get(index)?.as_ref().zip(links.get(index)?.as_ref())
}

fn serve_each(
    guests: &mut [Option<RemoteGuest>],
    links: &mut [Option<SyncLink>],
    cx: &SendContext<'_>,
    worker: &mut SendWorker,
) {
    for index in 0..guests.len() {
        guests.get(index + 2).into_iter().for_each(prefetch);
        links.get(index + 2).into_iter().for_each(prefetch);
        if let Some((next, link)) = pair(guests, links, index + 1) {
            link.prefetch();
            if let Some(view) = next.view() {
                worker.prefetch(view, cx);
            }
        }
        if let (Some(guest), Some(link)) = (&mut guests[index], &mut links[index]) {
            guest.serve(link, cx, worker);
        }
    }
}

fn clear_input(world: &mut World, player: PlayerId) {
    if let Some(player) = world.players.get_mut(&player) {
        player.input.clear();
        (player.input_in_time, player.seen) = (false, None);
    }
}
