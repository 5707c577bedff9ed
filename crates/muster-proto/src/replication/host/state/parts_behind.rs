//! Tracks the components that are too large for a packet, and travel beside their entities.
//!
//! Such a component is *behind*: the guest holds an older version of it than of the rest of its row.
//! No change can build on that row, so the entity is sent as small creations that leave the component
//! out. That ends when the guest has acknowledged one that has it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::ReplicationState;
use crate::base::ids::{Slot, TickNumber};
use crate::replication::codec::MAX_ENTITY_BITS;
use crate::replication::codec::blob::{self, BlobForm, SentBlob, SentBlobs};
use crate::replication::codec::header::StreamId;
use crate::replication::host::context::SendContext;
use crate::schema::protocol::{AudienceMask, ComponentId};

/// Left over for what the estimate of a creation's lanes may miss.
const MARGIN_BITS: usize = 256;

type PartKey = (Slot, ComponentId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    /// For room in the fragmenter.
    Waiting,
    /// Its version of this tick.
    InFlight(TickNumber),
    /// The next creation will show whether it has changed much since.
    Arrived,
    /// Each creation from this tick on has had it.
    Rejoined(TickNumber),
}

#[derive(Debug)]
struct PartBehind {
    /// The tick of the version that the guest is known to have.
    held: Option<TickNumber>,
    progress: Progress,
}

#[derive(Debug, Default)]
pub(super) struct PartsBehind {
    all: BTreeMap<PartKey, PartBehind>,
    waiting: BTreeSet<PartKey>,
}

fn keys_of(slot: Slot) -> RangeInclusive<PartKey> {
    (slot, ComponentId(0))..=(slot, ComponentId(u16::MAX))
}

impl PartsBehind {
    pub fn contains(&self, slot: Slot) -> bool {
        self.all.range(keys_of(slot)).next().is_some()
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.all.keys().map(|key| key.0)
    }

    /// Forgets the parts of entities that have `left`, and those that the guest has `acked` again.
    /// True if any remain.
    pub fn retain(
        &mut self,
        left: impl Fn(Slot) -> bool,
        acked: impl Fn(Slot, TickNumber) -> bool,
    ) -> bool {
        self.waiting.retain(|key| !left(key.0));
        self.all.retain(|&(slot, _), part| match part.progress {
            Progress::Rejoined(tick) => !left(slot) && !acked(slot, tick),
            _ => !left(slot),
        });
        !self.all.is_empty()
    }

    /// The guest is to be sent other versions of an entity's components, so none that it has counts.
    pub fn restart(&mut self, slot: Slot) {
        for (_, part) in self.all.range_mut(keys_of(slot)) {
            (part.held, part.progress) = (None, Progress::Arrived);
        }
    }

    /// Takes the ack of a part's version of `tick`. True if that was still awaited.
    pub fn acknowledge(&mut self, key: PartKey, tick: TickNumber) -> bool {
        let part = self
            .all
            .get_mut(&key)
            .filter(|it| it.progress == Progress::InFlight(tick));
        part.map(|it| (it.held, it.progress) = (Some(tick), Progress::Arrived))
            .is_some()
    }
}

/// Choosing what a creation has of its blobs.
impl ReplicationState {
    #[inline]
    pub fn has_parts_behind(&self, slot: Slot) -> bool {
        self.behind.as_ref().is_some_and(|it| it.contains(slot))
    }

    /// The tick of the version of a component that the guest is known to have.
    fn held(&self, cx: &SendContext<'_>, slot: Slot, component: ComponentId) -> Option<TickNumber> {
        if let Some(part) = self
            .behind
            .as_ref()
            .and_then(|it| it.all.get(&(slot, component)))
        {
            return part.held;
        }
        let is_unsure = self.needs_creation.contains_key(&slot)
            && cx.world.registry.component(component).differs_by_viewer();
        Some(self.baselines.base(slot).filter(|_| !is_unsure)?.tick())
    }

    /// All that the guest lacks of an entity's blobs.
    pub fn lacked_blobs<'a>(
        &self,
        cx: &'a SendContext<'_>,
        slot: Slot,
        audiences: AudienceMask,
    ) -> SentBlobs<'a> {
        cx.blobs(slot, audiences, |component| self.held(cx, slot, component))
    }

    /// The same, but with the largest left behind until the creation fits in a packet. A spawn, a
    /// level that is being loaded and an heir's copy must be whole, so they leave nothing behind.
    pub fn blobs_for_creation<'a>(
        &self,
        cx: &'a SendContext<'_>,
        slot: Slot,
        audiences: AudienceMask,
    ) -> SentBlobs<'a> {
        let mut blobs = self.lacked_blobs(cx, slot, audiences);
        let lanes = cx.world.archetypes[cx.entity(slot, audiences).row.archetype()].spawn_bits;
        let room = MAX_ENTITY_BITS.saturating_sub(lanes + MARGIN_BITS);
        let is_playing = self.stream == StreamId::VIEW && self.sync.count() == 0;
        if is_playing && room > MARGIN_BITS && self.baselines.base(slot).is_some() {
            let len = |it: &&mut SentBlob<'_>| it.form.written_len(cx.tick, room);
            for _ in 0..blobs.len() {
                if blob::written_len(&blobs, cx.tick, room) == room
                    && let Some(largest) = blobs.iter_mut().max_by_key(len)
                {
                    largest.form = BlobForm::Behind;
                }
            }
        }
        blobs
    }

    /// Notes that an entity's creations now have these blobs.
    pub fn record_blobs(&mut self, cx: &SendContext<'_>, slot: Slot, blobs: &[SentBlob<'_>]) {
        let left_behind = || {
            blobs
                .iter()
                .filter(|it| matches!(it.form, BlobForm::Behind))
                .map(|it| it.component)
        };
        for component in left_behind() {
            let (key, held) = ((slot, component), self.held(cx, slot, component));
            let behind = self.behind.get_or_insert_default();
            let part = behind.all.entry(key).or_insert(PartBehind {
                held,
                progress: Progress::Arrived,
            });
            if !matches!(part.progress, Progress::InFlight(_)) {
                part.progress = Progress::Waiting;
                behind.waiting.insert(key);
            }
        }
        if let Some(PartsBehind { all, waiting }) = self.behind.as_deref_mut() {
            for (key, part) in all.range_mut(keys_of(slot)) {
                if !matches!(part.progress, Progress::Rejoined(_))
                    && left_behind().all(|it| it != key.1)
                {
                    part.progress = Progress::Rejoined(cx.tick);
                    waiting.remove(key);
                }
            }
        }
    }

    /// A part that waits for room in the fragmenter.
    #[inline]
    pub fn waiting_part(&self) -> Option<PartKey> {
        self.behind.as_ref()?.waiting.first().copied()
    }

    /// Notes the tick at which a waiting part was `sent` and its bytes, or that it is gone.
    pub fn record_part(
        &mut self,
        slot: Slot,
        component: ComponentId,
        sent: Option<(TickNumber, usize)>,
    ) {
        let (key, behind) = ((slot, component), self.behind.get_or_insert_default());
        behind.waiting.remove(&key);
        if let Some(part) = behind.all.get_mut(&key) {
            part.progress = sent.map_or(Progress::Arrived, |(tick, _)| Progress::InFlight(tick));
        }
        self.sent.count_bytes(sent.map_or(0, |(_, bytes)| bytes));
    }
}
