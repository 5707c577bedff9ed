//! Serves one guest: reads its packets, and divides its budget between its two streams.

use std::time::Duration;

use super::context::SendContext;
use super::heir::HeirStream;
use super::send::{DatagramList, Quota, SendWorker};
use super::state::{ReplicationState, StaleEntities};
use super::trailer::TrailerWriter;
use super::uplink::{FRAGMENT_COST, MIN_GRANT, UplinkShare, UplinkUser, payload_cost};
use crate::base::bits::{BitReader, MAX_DATAGRAM, Malformed};
use crate::base::ids::{GuestId, PlayerId, TickNumber};
use crate::base::time::Time;
use crate::input::InputReceiver;
use crate::link::{Arrival, LinkStats, Sequence};
use crate::replication::codec::fragment::Fragmenter;
use crate::replication::codec::header::StreamId;
use crate::replication::interest::ViewerId;
use crate::session::links::fragment::FRAGMENT_BYTES;
use crate::session::links::{PayloadReader, SyncLink};
use crate::session::stats::Traffic;
use crate::world::World;
use crate::world::participant::SHIFT_TIME;
use crate::world::viewer::Viewer;

/// The least that the headers leave of a datagram for entities.
const PAYLOAD_BYTES: usize = MAX_DATAGRAM - 100;
/// The entities that the guest predicts may take this much even when its link's budget has nothing left.
const PREDICTED_BYTES: usize = 200;

/// Everything that the host keeps for one guest.
#[derive(Debug)]
pub(super) struct RemoteGuest {
    viewer: ViewerId,
    input: InputReceiver,
    /// Whether it runs the rules, as its packets say.
    predicts: bool,
    /// If the protocol has trailers.
    trailer: Option<Box<TrailerWriter>>,
    /// What its players see, once it has loaded.
    view: Option<ReplicationState>,
    /// What it may hold from earlier links, until it has a view.
    stale: Option<Box<StaleEntities>>,
    heir: Option<Box<HeirStream>>,
    /// The newest stream that it was given.
    last_stream: StreamId,
    /// The bytes of its heir's streams that have ended.
    past_heir_bytes: u64,
    datagrams: DatagramList,
    fragmenter: Fragmenter,
    /// Its part of the uplink, if that has a cap.
    share: Option<Box<UplinkShare>>,
    /// The send ticks in which it had no turn at the uplink.
    skipped: u64,
    /// The last tick at which it had any budget.
    last_budget: TickNumber,
}

impl RemoteGuest {
    pub fn new(id: GuestId, players: &[PlayerId], stale: Option<Box<StaleEntities>>) -> Self {
        Self {
            viewer: ViewerId::of(id),
            input: InputReceiver::new(players),
            predicts: true,
            trailer: None,
            view: None,
            stale,
            heir: None,
            last_stream: StreamId::VIEW,
            past_heir_bytes: 0,
            datagrams: DatagramList::default(),
            fragmenter: Fragmenter::default(),
            share: None,
            skipped: 0,
            last_budget: TickNumber(0),
        }
    }

    /// Gives what the guest may go on holding. `tick` is the last send tick.
    pub fn close(self, world: &World, tick: TickNumber) -> Option<Box<StaleEntities>> {
        self.view.map(|view| view.close(world, tick)).or(self.stale)
    }

    pub fn viewer(&self) -> ViewerId {
        self.viewer
    }

    pub fn input(&self) -> &InputReceiver {
        &self.input
    }

    /// Gives the world its players' input for the open tick, and what they predict.
    #[inline]
    pub fn deliver(
        &mut self,
        world: &mut World,
        link: &LinkStats,
        rate: f64,
        max_rewind: Duration,
    ) {
        self.input.deliver(world, link, rate, max_rewind);
        let Some(switches) = self.view.as_mut().and_then(ReplicationState::take_switches) else {
            return;
        };
        let oldest = world.now - SHIFT_TIME.ceil() as u64 * world.registry.horizon();
        for player in self.input.players() {
            if let Some(player) = world.players.get_mut(&player) {
                for &(it, tick) in &switches {
                    player.set_lead(it.id, it.is_predicted, it.is_held, tick);
                }
                player.forget_leads(oldest);
            }
        }
    }

    pub fn input_mut(&mut self) -> &mut InputReceiver {
        &mut self.input
    }

    pub fn view(&self) -> Option<&ReplicationState> {
        self.view.as_ref()
    }

    pub fn heir(&self) -> Option<&HeirStream> {
        self.heir.as_deref()
    }

    pub fn datagrams(&mut self) -> &mut DatagramList {
        &mut self.datagrams
    }

    /// Starts sending its view at `tick`, or goes on after a suspension.
    pub fn start_view(&mut self, tick: TickNumber) {
        let view = self.view.get_or_insert_with(|| {
            let viewer = Viewer::Players(self.input.players().collect());
            ReplicationState::of_view(viewer, self.stale.take())
        });
        view.sync_mut().resume(tick);
    }

    pub fn suspend_view(&mut self) {
        if let Some(view) = &mut self.view {
            view.sync_mut().suspend();
        }
    }

    /// Starts or stops sending it the whole world. This host began with `first_tick`.
    pub fn set_heir(&mut self, is_heir: bool, first_tick: TickNumber) {
        if let Some(ended) = self.heir.take_if(|_| !is_heir) {
            self.past_heir_bytes += ended.state().sent().bytes();
        } else if is_heir && self.heir.is_none() {
            self.last_stream.0 += 1;
            self.heir = Some(Box::new(HeirStream::new(self.last_stream, first_tick)));
        }
    }

    /// Rises whenever the guest acknowledges a fragment, or an operation of its heir's stream.
    pub fn heir_progress(&self) -> u64 {
        let operations = self.heir().map(|it| it.state().sent().acked_operations());
        self.fragmenter.acked() + operations.unwrap_or(0)
    }

    pub fn traffic(&self) -> Traffic {
        let (view, heir) = (self.view(), self.heir().map(HeirStream::state));
        Traffic {
            view_bytes: view.map_or(0, |it| it.sent().bytes()),
            heir_bytes: self.past_heir_bytes + heir.map_or(0, |it| it.sent().bytes()),
            entities: view.map_or(0, |it| it.relevancy().slots().len().saturating_sub(1)),
            waiting: view.map_or(0, |it| it.queue().len()),
            late_inputs: self.input.late,
            rejected_inputs: self.input.rejected,
        }
    }

    /// Takes what its link receives: input, and an heir's digest.
    #[inline]
    pub fn reader<'a>(&'a mut self, world: &'a World, is_ticking: bool) -> impl PayloadReader {
        GuestReader {
            guest: self,
            world,
            is_ticking,
        }
    }

    /// Takes in acks and this tick's changes, and writes the guest's packets.
    pub fn serve(&mut self, link: &mut SyncLink, cx: &SendContext<'_>, worker: &mut SendWorker) {
        if !cx.plan.sends_views && cx.world.registry.shares_input() {
            self.relay_at_once(link, cx, worker);
        }
        if !cx.plan.sends_views && self.heir.is_none() {
            return;
        }
        self.read_acks(link, worker);
        let budget = self.budget(link, cx);
        match self.share.as_mut().map(|share| share.begin_turn()) {
            None => {
                self.send(link, cx, worker, Some((budget, PREDICTED_BYTES)));
                self.fragmenter.send(link, usize::MAX);
            }
            Some(Some(grant)) => self.spend_grant(link, cx, worker, budget, grant),
            Some(None) => {
                self.skipped += u64::from(cx.plan.sends_views);
                self.send(link, cx, worker, None);
            }
        }
    }

    /// Sends other players' input between two send ticks, unless bandwidth is scarce.
    fn relay_at_once(
        &mut self,
        link: &mut SyncLink,
        cx: &SendContext<'_>,
        worker: &mut SendWorker,
    ) {
        let is_free = |view: &ReplicationState| !view.is_short() && !view.sync().is_suspended();
        if self.share.is_none() && self.view.as_ref().is_some_and(is_free) {
            let budget = link.budget(PAYLOAD_BYTES, cx.plan.now);
            let has_news = self.write_trailer(cx, worker, budget / 2);
            self.finish_trailer(link, cx, worker, None, has_news);
        }
    }

    /// Gives the worker a trailer, and says whether it is worth a packet of its own.
    fn write_trailer(
        &mut self,
        cx: &SendContext<'_>,
        worker: &mut SendWorker,
        bytes: usize,
    ) -> bool {
        let players = (self.view.as_ref()).map_or(&[][..], ReplicationState::predicted_owners);
        (self.trailer.get_or_insert_default()).write(cx, players, bytes, worker.trailer())
    }

    /// Records the packet that was the trailer's `carrier`, or sends it alone if it `has_news`.
    fn finish_trailer(
        &mut self,
        link: &mut SyncLink,
        cx: &SendContext<'_>,
        worker: &mut SendWorker,
        carrier: Option<Sequence>,
        has_news: bool,
    ) {
        let alone = || has_news.then(|| worker.send_trailer(cx, link, &mut self.datagrams))?;
        if let Some((sequence, trailer)) = carrier.or_else(alone).zip(self.trailer.as_mut()) {
            trailer.record(sequence);
        }
        worker.trailer().clear();
    }

    fn read_acks(&mut self, link: &mut SyncLink, worker: &mut SendWorker) {
        let heir = self.heir.as_deref_mut().map(HeirStream::state_mut);
        let mut streams = [self.view.as_mut(), heir];
        while let Some((sequence, status)) = link.next_ack_status() {
            (streams.iter_mut().flatten()).any(|it| it.report(sequence, status));
            (self.trailer.iter_mut()).for_each(|it| it.report(sequence, status));
        }
        while let Some(transfer) = self.fragmenter.next_acked(link) {
            (streams.iter_mut().flatten()).for_each(|it| it.report_transfer(transfer));
        }
        (streams.into_iter().flatten()).for_each(|it| it.apply_reports(worker.groups()));
    }

    /// The bytes that the link has room for. Headers and predicted entities alone can use up
    /// a low budget, so every third of a horizon it gets a few bytes in any case.
    #[inline]
    fn budget(&mut self, link: &mut SyncLink, cx: &SendContext<'_>) -> usize {
        let budget = link.budget(PAYLOAD_BYTES, cx.plan.now);
        if budget == 0 && cx.tick.since(self.last_budget) < cx.horizon / 3 {
            return 0;
        }
        self.last_budget = cx.tick;
        if budget == 0 { MIN_GRANT } else { budget }
    }

    /// Spends a grant of the uplink on packets and fragments. Fragments are sure of about half.
    fn spend_grant(
        &mut self,
        link: &mut SyncLink,
        cx: &SendContext<'_>,
        worker: &mut SendWorker,
        budget: usize,
        grant: usize,
    ) {
        let min_fragments = match self.fragmenter.has_unsent() && grant > FRAGMENT_COST {
            true => (grant / 2 / FRAGMENT_COST).max(1),
            false => 0,
        };
        let (bytes, before) = (grant - min_fragments * FRAGMENT_COST, link.stats());
        let limits = (bytes.min(budget), bytes.min(PREDICTED_BYTES));
        self.send(link, cx, worker, Some(limits));
        let in_packets = payload_cost(&before, &link.stats());
        let fragments = min_fragments.max(grant.saturating_sub(in_packets) / FRAGMENT_COST);
        let in_fragments = self.fragmenter.send(link, fragments) * FRAGMENT_COST / FRAGMENT_BYTES;
        if cx.plan.sends_views {
            let mut streams = self.view.iter().chain(self.heir().map(HeirStream::state));
            let has_fragments = self.fragmenter.has_unsent();
            let is_backlogged = has_fragments
                || streams.any(|it| !it.sync().is_suspended() && it.queue().len() > 0);
            let wants_more = is_backlogged && bytes <= budget;
            let min_grant = usize::from(has_fragments) * (FRAGMENT_COST + PREDICTED_BYTES);
            (self.share()).end_turn(in_packets + in_fragments, wants_more, min_grant);
        }
    }

    /// Updates both streams and writes their packets. `limits` are the bytes for those, and for the
    /// entities that the guest predicts if that is more. With `None` no packet is written.
    #[inline]
    fn send(
        &mut self,
        link: &mut SyncLink,
        cx: &SendContext<'_>,
        worker: &mut SendWorker,
        limits: Option<(usize, usize)>,
    ) {
        let ((total, predicted_bytes), mut spent) = (limits.unwrap_or_default(), 0);
        // A busy view leaves a share for the heir's stream, so that neither starves.
        let for_heir = match self.heir().is_some_and(|heir| !heir.state().is_idle()) {
            true if cx.plan.hands_over => total,
            true => total / 4,
            false => 0,
        };
        let sends = cx.plan.sends.saturating_sub(self.skipped);
        let quota = |bytes| Quota {
            bytes,
            predicted_bytes,
            sends,
        };
        if cx.plan.sends_views
            && self.update_view(cx, worker)
            && limits.is_some()
            && !(cx.plan.hands_over && for_heir > 0)
        {
            spent = self.send_view(link, cx, worker, quota(total - for_heir));
        }
        let (fragmenter, datagrams) = (&mut self.fragmenter, &mut self.datagrams);
        if let Some(heir) = &mut self.heir {
            let cx = &cx.of_last_tick();
            let quota = quota(total.saturating_sub(spent).max(for_heir));
            heir.update(cx, worker.delta());
            worker.keep_baselines(heir.state(), cx);
            // Under a cap with no grant, an empty packet would use up what the next grant needs.
            if predicted_bytes > 0 && heir.is_due(cx, quota.bytes) {
                heir.use_spare_budget(quota.bytes);
                worker.send(heir.state_mut(), cx, quota, link, fragmenter, datagrams);
            }
        }
    }

    /// Takes in what has changed since the last send tick. False if the guest is sent no view.
    #[inline]
    fn update_view(&mut self, cx: &SendContext<'_>, worker: &mut SendWorker) -> bool {
        let Some(view) = &mut self.view else {
            return false;
        };
        // The effects since the last send may be older than a guest who has only just loaded.
        let was_present = view.sync().has_begun();
        view.update(cx, Some(self.viewer), worker.delta());
        view.update_predicted(cx, worker.for_update(), self.predicts);
        if view.sync().is_suspended() {
            return false;
        }
        for effect in cx.effects.iter().filter(|_| was_present) {
            let (relevancy, earlier) = (view.relevancy(), cx.plan.last_send);
            if relevancy.has_witnessed(&cx.interest(), worker.delta(), earlier, effect) {
                (self.trailer.get_or_insert_default()).push(effect.occurrence.clone());
            }
        }
        worker.keep_baselines(view, cx);
        true
    }

    /// Writes the view's packets, and gives their bytes. A trailer may take half of the quota.
    #[inline]
    fn send_view(
        &mut self,
        link: &mut SyncLink,
        cx: &SendContext<'_>,
        worker: &mut SendWorker,
        mut quota: Quota,
    ) -> usize {
        let (has_trailers, mut has_news) = (cx.world.registry.has_trailers(), false);
        if has_trailers {
            has_news = self.write_trailer(cx, worker, quota.bytes.max(quota.predicted_bytes) / 2);
            quota.bytes = quota.bytes.saturating_sub(worker.trailer().len() / 8);
        }
        let (fragmenter, datagrams) = (&mut self.fragmenter, &mut self.datagrams);
        let send = |view| worker.send(view, cx, quota, link, fragmenter, datagrams);
        let (spent, carrier) = self.view.as_mut().map(send).unwrap_or_default();
        if has_trailers {
            self.finish_trailer(link, cx, worker, carrier, has_news);
        }
        spent
    }
}

impl UplinkUser for RemoteGuest {
    fn has_stream(&self) -> bool {
        self.view.is_some() || self.heir.is_some()
    }

    fn is_heir(&self) -> bool {
        self.heir.is_some()
    }

    fn share(&mut self) -> &mut UplinkShare {
        self.share.get_or_insert_default()
    }
}

struct GuestReader<'a> {
    guest: &'a mut RemoteGuest,
    world: &'a World,
    is_ticking: bool,
}

impl PayloadReader for GuestReader<'_> {
    #[inline]
    fn read_payload(
        &mut self,
        _: Arrival,
        bits: &mut BitReader<'_>,
        _: Time,
    ) -> Result<(), Malformed> {
        let predicts = bits.bit();
        self.guest.input.read(self.world, self.is_ticking, bits)?;
        self.guest.predicts = predicts;
        Ok(())
    }

    #[inline]
    fn read_messages(&mut self, link: &mut SyncLink) {
        while let Some(bytes) = link.next_message() {
            if let Some(heir) = &mut self.guest.heir {
                heir.receive_digest(&bytes);
            }
        }
    }
}
