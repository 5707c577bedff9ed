//! Codes a component whose blob is too large for a packet, and so travels beside its entity.
//!
//! ```text
//! part = number(slot) number(generation) number(component) signed(lane)* blob
//! ```
//!
//! It has its lanes with it, so that a guest never holds half of one value and half of another.

use super::blob::{self, SentBlob};
use super::metered::MeteredWriter;
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::{EntityId, Generation, Slot, TickNumber};
use crate::schema::protocol::ComponentId;
use crate::world::World;
use crate::world::row_edit::LoosePart;

pub(crate) fn write(
    id: EntityId,
    lanes: &[i32],
    blob: &SentBlob<'_>,
    tick: TickNumber,
    meter: &mut MeteredWriter<'_>,
) {
    for number in [id.slot.0, id.generation.0, blob.component.0.into()] {
        meter.out.number(number.into());
    }
    lanes.iter().for_each(|&lane| meter.out.signed(lane.into()));
    blob.write(tick, meter);
}

/// Reads a part that was sent at `tick`. `None` if the guest has a later version of it.
pub(crate) fn read(
    world: &World,
    tick: TickNumber,
    bits: &mut BitReader<'_>,
) -> Result<Option<(EntityId, ComponentId, LoosePart)>, Malformed> {
    let [slot, generation] = [(); 2].map(|()| bits.number_up_to(u32::MAX.into()) as u32);
    let id = EntityId {
        slot: Slot(slot),
        generation: Generation(generation),
    };
    let component =
        ComponentId(bits.number_up_to(world.registry.components.len() as u64 - 1) as u16);
    let layout = &world.registry.component(component).layout;
    let lanes: Vec<_> = (0..layout.lanes).map(|_| bits.signed() as i32).collect();
    if !layout.has_blob || !layout.accepts(&lanes) {
        return Err(Malformed("a part that is not of its type"));
    }
    let held = (world.store.live(id))
        .and_then(|row| row.blob_of(world.archetypes[row.archetype()].part(component)?));
    if held.is_some_and(|held| held.changed > tick) {
        return Ok(None);
    }
    let blob = blob::read(held, tick, bits)?.ok_or(Malformed("a part that is behind itself"))?;
    bits.check()?;
    Ok(Some((id, component, LoosePart { lanes, blob })))
}
