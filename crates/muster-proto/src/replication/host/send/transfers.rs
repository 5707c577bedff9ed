//! Hands the fragmenter what is too large for a packet: a creation, or one component beside its entity.

use super::encode_cache::EncodeCache;
use crate::base::bits::BitWriter;
use crate::base::ids::Slot;
use crate::replication::codec::fragment::{Fragmenter, Transfer};
use crate::replication::codec::metered::MeteredWriter;
use crate::replication::codec::slots::SlotCursor;
use crate::replication::codec::{creation, large_part};
use crate::replication::host::context::SendContext;
use crate::replication::host::state::ReplicationState;
use crate::schema::protocol::{AudienceMask, ComponentId};
use crate::world::curve;

pub(super) struct Transfers<'a> {
    pub cx: &'a SendContext<'a>,
    pub state: &'a mut ReplicationState,
    pub fragmenter: &'a mut Fragmenter,
    pub cache: &'a mut EncodeCache,
}

impl Transfers<'_> {
    fn push(
        &mut self,
        slot: Slot,
        part: Option<ComponentId>,
        write: impl FnOnce(&mut MeteredWriter<'_>),
    ) -> usize {
        let (stream, tick, mut out) = (self.state.stream(), self.cx.tick, BitWriter::new());
        out.number(stream.0);
        out.number(tick.0);
        out.bit(part.is_some());
        self.cache.write_once(&mut out, write);
        (self.fragmenter).push(
            Transfer {
                stream,
                tick,
                slot,
                part,
            },
            out.as_bytes(),
        );
        out.as_bytes().len()
    }

    /// Sends an entity's creation, if the fragmenter has room.
    #[cold]
    pub fn send_creation(&mut self, slot: Slot, audiences: AudienceMask) {
        if !self.fragmenter.has_room() {
            return;
        }
        let (cx, entity) = (self.cx, self.cx.entity(slot, audiences));
        let blobs = self.state.blobs_for_creation(cx, slot, audiences);
        let bytes = self.push(slot, None, |meter| {
            SlotCursor::default().write_any(slot, meter.out);
            meter.out.bit(false);
            let archetype = &cx.world.archetypes[entity.row.archetype()];
            creation::write(archetype, entity, None, &blobs, cx.tick, meter);
        });
        self.state.record_large_creation(slot, audiences, bytes);
    }

    /// Sends the components that wait to travel beside their entities, as far as there is room.
    #[inline]
    pub fn send_parts(&mut self) {
        while let Some((slot, component)) = self
            .state
            .waiting_part()
            .filter(|_| self.fragmenter.has_room())
        {
            let bytes = self.send_part(slot, component);
            self.state
                .record_part(slot, component, bytes.map(|bytes| (self.cx.tick, bytes)));
        }
    }

    /// Gives the bytes that it took, unless the guest is no longer sent the component.
    #[cold]
    fn send_part(&mut self, slot: Slot, component: ComponentId) -> Option<usize> {
        let (cx, mut settled) = (self.cx, Vec::new());
        let audiences = cx.audiences(self.state.relevancy().viewer(), slot);
        let blobs = self.state.lacked_blobs(cx, slot, audiences);
        let blob = blobs.iter().find(|it| it.component == component)?;
        let entity = cx.entity(slot, audiences);
        let archetype = &cx.world.archetypes[entity.row.archetype()];
        curve::settle_row(&archetype.plan, entity.row.lanes, cx.tick, &mut settled);
        let lanes = &settled[archetype.part(component)?.at..]
            [..cx.world.registry.component(component).layout.lanes];
        Some(self.push(slot, Some(component), |meter| {
            large_part::write(entity.id, lanes, blob, cx.tick, meter)
        }))
    }
}
