//! Entities as they travel in snapshots and edits.
//!
//! ```text
//! rows      = (1 number(slot - previous - 1) (0 | 1 number(generation) number(count) component*))* 0
//! component = number(type - previous - 1) lane* [0 rope | 1 0 | 1 1 patch]      1 0: the blob is as it was
//! ```

use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::ids::{EntityId, Generation, Slot, TickNumber};
use crate::base::rope::{Patch, Rope};
use crate::input::Counting;
use crate::schema::protocol::{ComponentId, Registry};
use crate::world::copy::{ComponentCopy, SlotCopy};
use crate::world::{MAX_ENTITIES, VALUES, World};

/// The world and the tick that blobs are patched from, if both sides have one.
pub(super) type Base<'a> = Option<(&'a World, TickNumber)>;

fn old_blob(base: Base<'_>, id: EntityId, component: ComponentId) -> Option<&Rope> {
    let (world, tick) = base?;
    let (_, row) = world.row_at(id.slot, tick).filter(|it| it.0 == id)?;
    let part = world.archetypes[row.archetype()].part(component)?;
    Some(&row.blob_of(part)?.bits)
}

fn write_blob(old: Option<&Rope>, new: &Rope, out: &mut BitWriter) {
    let patch = old.map(|old| Patch::between(old, new));
    let patch = patch.filter(|it| it.is_empty() || it.written_len() < new.len() / 2);
    out.bit(patch.is_some());
    let Some(patch) = patch else {
        return new.write(out);
    };
    out.bit(!patch.is_empty());
    if !patch.is_empty() {
        patch.write(out);
    }
}

fn read_blob(old: Option<&Rope>, bits: &mut BitReader<'_>) -> Result<Rope, Malformed> {
    if !bits.bit() {
        return Rope::read(bits);
    }
    let patch = bits.bit().then(|| Patch::read(bits)).transpose()?;
    let new = old.and_then(|old| patch.map_or_else(|| Some(old.clone()), |it| it.apply(old)));
    new.ok_or(Malformed("a patch that fits no blob"))
}

pub(super) fn write_rows(registry: &Registry, rows: &[SlotCopy], base: Base<'_>) -> Vec<u8> {
    let (mut out, mut next) = (BitWriter::new(), 0);
    for row in rows {
        out.bit(true);
        out.number((row.slot().0 - next).into());
        next = row.slot().0 + 1;
        out.bit(matches!(row, SlotCopy::Entity(..)));
        let SlotCopy::Entity(id, components) = row else {
            continue;
        };
        out.number(id.generation.0.into());
        out.number(components.len() as u64);
        let mut next_type = 0;
        for it in components {
            out.number((it.id.0 - next_type).into());
            next_type = it.id.0 + 1;
            for (lane, span) in Counting::OneTick.spans(&registry.component(it.id).layout) {
                span.write(it.lanes[lane], &mut out);
            }
            if let Some(blob) = &it.blob {
                write_blob(old_blob(base, *id, it.id), blob, &mut out);
            }
        }
    }
    out.bit(false);
    out.into_bytes()
}

fn read_entity(
    registry: &Registry,
    slot: Slot,
    base: Base<'_>,
    bits: &mut BitReader<'_>,
) -> Result<SlotCopy, Malformed> {
    let generation = Generation(bits.number_up_to(u32::MAX.into()) as u32);
    let (entity, mut next) = (EntityId { slot, generation }, 0);
    let components = bits.list(|bits| {
        next += bits.number_up_to(u16::MAX.into()) as usize + 1;
        let component = registry.components.get(next - 1);
        let layout = &component.ok_or(Malformed("a component of no type"))?.layout;
        let (id, mut lanes) = (ComponentId(next as u16 - 1), vec![0; layout.lanes]);
        (Counting::OneTick.spans(layout)).for_each(|(lane, span)| lanes[lane] = span.read(bits));
        let blob = (layout.has_blob).then(|| read_blob(old_blob(base, entity, id), bits));
        let (lanes, blob) = (lanes.into(), blob.transpose()?);
        bits.check().map(|()| ComponentCopy { id, lanes, blob })
    })?;
    Ok(SlotCopy::Entity(entity, components))
}

/// Whether a row leaves the one-per-world values their slot, and gives them nothing of an entity's.
fn spares_values(row: &SlotCopy) -> bool {
    let is_value = |it: &ComponentCopy| !it.id.is_builtin() || it.id == ComponentId::PACE;
    row.slot() != VALUES.slot
        || matches!(row, SlotCopy::Entity(VALUES, components) if components.iter().all(is_value))
}

pub(super) fn read_rows(
    registry: &Registry,
    bytes: &[u8],
    base: Base<'_>,
) -> Result<Vec<SlotCopy>, Malformed> {
    let (bits, mut rows, mut next) = (&mut BitReader::new(bytes), Vec::new(), 0);
    while bits.bit() {
        let slot = Slot(next + bits.number_up_to(MAX_ENTITIES as u64) as u32);
        next = slot.0 + 1;
        let row = match bits.bit() {
            true => read_entity(registry, slot, base, bits)?,
            false => SlotCopy::Empty(slot),
        };
        if slot.index() > MAX_ENTITIES || !spares_values(&row) {
            return Err(Malformed("an entity in a slot that cannot have it"));
        }
        rows.push(row);
    }
    bits.check().map(|()| rows)
}
