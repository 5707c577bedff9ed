//! A world's entities as a file holds them, and the delta encoding of changes to them.
//!
//! ```text
//! rows   = (1 number(slot - previous - 1) row)* 0
//! row    = 1 (0 | 1 values)*                                     a change, by component
//!        | 0 1 number(generation) number(count) number(type - previous - 1)* values*
//!        | 0 0                                                   the entity is gone
//! values = signed(lane - old lane - last step)* [0 | 1 blob]
//! blob   = number(length) bytes   or, by the file's format,   1 patch | 0 rope
//! ```

use super::catalog::{Catalog, is_for_entities, is_pace};
use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::ids::{EntityId, Generation, Slot, TickNumber};
use crate::base::rope::{MAX_ROPE_BITS, Patch, Rope};
use crate::schema::blob_reader::blob_from_bytes;
use crate::schema::lanes::LaneSource;
use crate::schema::protocol::builtin::Pace;
use crate::schema::{Source, Value, describe};
use crate::world::copy::SlotCopy;
use crate::world::snapshot::{CopiedComponent, Snapshot};
use crate::world::{MAX_ENTITIES, VALUES, World, curve};

/// How a file holds a blob that is new or has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BlobCoding {
    /// As its bytes: in saves, which are compressed as a whole, and in recordings of format 1.
    Bytes,
    /// As a patch, or as compressed pages if those are smaller.
    Patches,
}

/// One component of a stored entity.
#[derive(Debug)]
pub(super) struct StoredComponent {
    /// Its type's index in the catalog.
    pub component: usize,
    pub lanes: Box<[i32]>,
    /// How far each lane moved when the component last changed.
    pub steps: Box<[i32]>,
    pub blob: Option<Rope>,
}

impl StoredComponent {
    fn blank(component: usize, catalog: &Catalog) -> Self {
        let layout = &catalog.components[component].layout;
        Self {
            component,
            lanes: vec![0; layout.lanes].into(),
            steps: vec![0; layout.lanes].into(),
            blob: layout.has_blob.then(Rope::default),
        }
    }

    /// Its value, and whether that is whole. A damaged or huge one is cut short.
    pub fn value(&self, catalog: &Catalog) -> (Value, bool) {
        let blob = self.blob.as_ref().map(Rope::bytes).unwrap_or_default();
        let mut source = LaneSource::new(&self.lanes, &[], &blob);
        let value = Value::read(&catalog.components[self.component].ty, &mut source);
        (value, source.is_good())
    }

    fn holds(&self, lanes: &[i32], blob: Option<&Rope>) -> bool {
        *self.lanes == *lanes && self.blob.as_ref() == blob
    }

    fn write(&mut self, lanes: &[i32], blob: Option<&Rope>, out: &mut BitWriter) {
        for ((old, last), &new) in self.lanes.iter_mut().zip(&mut self.steps).zip(lanes) {
            let step = new.wrapping_sub(*old);
            out.signed(step.wrapping_sub(*last).into());
            (*old, *last) = (new, step);
        }
        if let Some((old, new)) = self.blob.as_mut().zip(blob) {
            write_blob(old, new, out);
            *old = new.clone();
        }
    }

    /// Returns whether the blob changed.
    fn read(
        &mut self,
        catalog: &Catalog,
        coding: BlobCoding,
        bits: &mut BitReader<'_>,
    ) -> Result<bool, Malformed> {
        for (lane, step) in self.lanes.iter_mut().zip(&mut self.steps) {
            *step = step.wrapping_add(bits.signed() as i32);
            *lane = lane.wrapping_add(*step);
        }
        let info = &catalog.components[self.component];
        if !info.layout.accepts(&self.lanes) {
            self.lanes.fill(0);
            return Err(Malformed("a value outside its type's range"));
        }
        let blob_changed = self.blob.is_some() && bits.bit();
        if let Some(blob) = self.blob.as_mut().filter(|_| blob_changed) {
            let new = match coding {
                BlobCoding::Bytes => Some(blob_from_bytes(&info.ty, &bits.prefixed_bytes()?)),
                BlobCoding::Patches if bits.bit() => Patch::read(bits)?.apply(blob),
                BlobCoding::Patches => Some(Rope::read(bits)?),
            };
            *blob = (new.filter(|it| it.len() <= MAX_ROPE_BITS))
                .ok_or(Malformed("a blob of the wrong size"))?;
        }
        bits.check().map(|()| blob_changed)
    }
}

/// Writes whether a blob has changed, and if so how, in [`BlobCoding::Patches`].
fn write_blob(old: &Rope, new: &Rope, out: &mut BitWriter) {
    out.bit(old != new);
    if old != new {
        let patch = (old.len() > 0).then(|| Patch::between(old, new));
        let patch = patch.filter(|it| it.written_len() < new.len() / 2);
        out.bit(patch.is_some());
        match patch {
            Some(patch) => patch.write(out),
            None => new.write(out),
        }
    }
}

/// Writes the start of a row that holds a whole entity, after its first bit.
fn write_head(id: EntityId, types: impl ExactSizeIterator<Item = usize>, out: &mut BitWriter) {
    out.bit(true);
    out.number(id.generation.0.into());
    out.number(types.len() as u64);
    types.fold(0, |next, component| {
        out.number((component - next) as u64);
        component + 1
    });
}

/// Writes the rows of a whole world, in [`BlobCoding::Bytes`].
pub(super) fn write_snapshot(snapshot: &Snapshot, out: &mut BitWriter) {
    let mut next = 0;
    snapshot.for_each(|id, components| {
        out.bit(true);
        out.number((id.slot.0 - std::mem::replace(&mut next, id.slot.0 + 1)).into());
        out.bit(false);
        write_head(id, components.iter().map(|it| it.id.0.into()), out);
        for CopiedComponent { lanes, blob, .. } in components {
            lanes.iter().for_each(|&lane| out.signed(lane.into()));
            if let Some(blob) = blob {
                out.bit(true);
                out.prefixed_bytes(&blob.bytes());
            }
        }
    });
    out.bit(false);
}

#[derive(Debug)]
pub(super) struct StoredEntity {
    pub id: EntityId,
    /// In the order of their types.
    pub components: Vec<StoredComponent>,
}

impl StoredEntity {
    /// The game's number for `tick`, which leaves out pauses, if this holds that tick's
    /// one-per-world values.
    pub fn game_tick(&self, catalog: &Catalog, tick: TickNumber) -> TickNumber {
        let pace = (self.components.iter()).find(|it| is_pace(&catalog.components[it.component]));
        let pace = pace.and_then(|it| {
            it.value(catalog)
                .0
                .read_by(&crate::schema::Typed::<Pace>::NEW, &describe::<Pace>())
        });
        pace.map_or(tick, |pace| pace.game_tick(tick))
    }
}

/// What reading did to one slot.
pub(super) enum SlotEdit<'a> {
    /// Its entity is new, has other components, or is gone.
    Replaced,
    /// One of its entity's components changed, and perhaps that component's blob.
    Changed {
        component: &'a StoredComponent,
        blob: bool,
    },
}

/// The entities, by slot, as the writer and the reader of a file both hold them. Each change is
/// encoded against this.
#[derive(Debug, Default)]
pub(super) struct EntityTable {
    entities: Vec<Option<StoredEntity>>,
    /// Scratch space for one row with its curves evaluated.
    settled: Vec<i32>,
}

impl EntityTable {
    pub fn get(&self, slot: Slot) -> Option<&StoredEntity> {
        self.entities.get(slot.index())?.as_ref()
    }

    pub fn entities(&self) -> impl Iterator<Item = &StoredEntity> {
        self.entities.iter().flatten()
    }

    pub fn clear(&mut self) {
        self.entities.clear();
    }

    /// Every slot that is in use here or in `world`, in order.
    pub fn slots_with(&self, world: &World) -> impl Iterator<Item = Slot> + use<> {
        let ends = world.store.entries.iter().map(|entry| entry.id.slot.0 + 1);
        (0..ends.fold(self.entities.len() as u32, u32::max)).map(Slot)
    }

    fn entry(entities: &mut Vec<Option<StoredEntity>>, slot: Slot) -> &mut Option<StoredEntity> {
        if slot.index() >= entities.len() {
            entities.resize_with(slot.index() + 1, || None);
        }
        &mut entities[slot.index()]
    }

    /// Writes how `world` differs from the table in the ascending `slots`, and updates the table to
    /// match. `catalog` is the world's own. A guest's curves are evaluated at `tick`.
    pub fn write(
        &mut self,
        catalog: &Catalog,
        (world, tick): (&World, TickNumber),
        slots: impl Iterator<Item = Slot>,
        out: &mut BitWriter,
    ) {
        let mut next = 0;
        for slot in slots {
            let entry = world.store.at(slot);
            let new = entry.and_then(|entry| Some((entry.id, entry.history.live()?)));
            if new.is_none() && self.get(slot).is_none() {
                continue;
            }
            let start = out.len();
            out.bit(true);
            out.number((slot.0 - next).into());
            let changed = match new {
                Some((id, row)) => {
                    let archetype = &world.archetypes[row.archetype()];
                    curve::settle_row(&archetype.plan, row.lanes, tick, &mut self.settled);
                    let parts = archetype.parts.iter().map(|part| {
                        (
                            part.component.0.into(),
                            &self.settled[part.at..],
                            row.blob_of(part).map(|it| &it.bits),
                        )
                    });
                    write_entity(
                        Self::entry(&mut self.entities, slot),
                        catalog,
                        id,
                        parts,
                        out,
                    )
                }
                None => {
                    out.bits(0, 2);
                    self.entities[slot.index()].take().is_some()
                }
            };
            match changed {
                true => next = slot.0 + 1,
                false => out.truncate(start),
            }
        }
        out.bit(false);
    }

    /// Writes each of `rows`, even where the table holds the same, and updates the table to match.
    pub fn write_copies(&mut self, catalog: &Catalog, rows: &[SlotCopy], out: &mut BitWriter) {
        let mut next = 0;
        for row in rows {
            out.bit(true);
            out.number((row.slot().0 - std::mem::replace(&mut next, row.slot().0 + 1)).into());
            let (start, entry) = (out.len(), Self::entry(&mut self.entities, row.slot()));
            let SlotCopy::Entity(id, components) = row else {
                *entry = None;
                out.bits(0, 2);
                continue;
            };
            let parts = components
                .iter()
                .map(|it| (it.id.0.into(), &*it.lanes, it.blob.as_ref()));
            if !write_entity(entry, catalog, *id, parts.clone(), out) {
                out.truncate(start);
                *entry = None;
                write_entity(entry, catalog, *id, parts, out);
            }
        }
        out.bit(false);
    }

    /// Reads only the one-per-world values of a save, which come first.
    pub fn read_values(catalog: &Catalog, bits: &mut BitReader<'_>) -> Option<StoredEntity> {
        let is_there = bits.bit() && bits.number() == 0 && !bits.bit() && bits.bit();
        is_there.then(|| read_entity(VALUES.slot, catalog, BlobCoding::Bytes, bits).ok())?
    }

    /// Applies what [`write`](Self::write) wrote. After a failure the table's contents are
    /// meaningless.
    pub fn read(
        &mut self,
        catalog: &Catalog,
        coding: BlobCoding,
        bits: &mut BitReader<'_>,
        mut edited: impl FnMut(Slot, SlotEdit<'_>),
    ) -> Result<(), Malformed> {
        let mut next = 0;
        while bits.bit() {
            let slot = Slot(next + bits.number_up_to(MAX_ENTITIES as u64) as u32);
            if slot.index() > MAX_ENTITIES {
                return Err(Malformed("an entity past the limit"));
            }
            next = slot.0 + 1;
            let entry = Self::entry(&mut self.entities, slot);
            if !bits.bit() {
                *entry =
                    (bits.bit().then(|| read_entity(slot, catalog, coding, bits))).transpose()?;
                edited(slot, SlotEdit::Replaced);
                continue;
            }
            let entity = entry.as_mut().ok_or(Malformed("a change to no entity"))?;
            for component in &mut entity.components {
                if bits.bit() {
                    let blob = component.read(catalog, coding, bits)?;
                    edited(slot, SlotEdit::Changed { component, blob });
                }
            }
        }
        bits.check()
    }
}

/// Writes an entity against the table's `entry`, and returns whether it differs from that. Each of
/// its `parts` is a component's type, its lanes and any that follow those, and its blob.
fn write_entity<'a>(
    entry: &mut Option<StoredEntity>,
    catalog: &Catalog,
    id: EntityId,
    parts: impl ExactSizeIterator<Item = (usize, &'a [i32], Option<&'a Rope>)> + Clone,
    out: &mut BitWriter,
) -> bool {
    let types = || parts.clone().map(|it| it.0);
    entry.take_if(|entity| {
        entity.id != id || types().ne(entity.components.iter().map(|it| it.component))
    });
    let is_new = entry.is_none();
    out.bit(!is_new);
    let entity = entry.get_or_insert_with(|| {
        write_head(id, types(), out);
        let blank = |component| StoredComponent::blank(component, catalog);
        let components = types().map(blank).collect();
        StoredEntity { id, components }
    });
    let mut changed = is_new;
    for (stored, (_, lanes, blob)) in entity.components.iter_mut().zip(parts) {
        let lanes = &lanes[..stored.lanes.len()];
        if is_new {
            stored.write(lanes, blob, out);
            stored.steps.fill(0);
        } else if stored.holds(lanes, blob) {
            out.bit(false);
        } else {
            out.bit(true);
            stored.write(lanes, blob, out);
            changed = true;
        }
    }
    changed
}

fn read_entity(
    slot: Slot,
    catalog: &Catalog,
    coding: BlobCoding,
    bits: &mut BitReader<'_>,
) -> Result<StoredEntity, Malformed> {
    let generation = Generation(bits.number_up_to(u32::MAX.into()) as u32);
    let mut next = 0;
    let components = bits.list(|bits| {
        next += bits.number_up_to(u16::MAX.into()) as usize + 1;
        let known = (next <= catalog.components.len()).then_some(next - 1);
        known.ok_or(Malformed("a component of no type"))
    })?;
    let id = EntityId { slot, generation };
    let is_misplaced = |&component: &usize| is_for_entities(&catalog.components[component]);
    if slot == VALUES.slot && (id != VALUES || components.iter().any(is_misplaced)) {
        return Err(Malformed(
            "an entity in the place of the one-per-world values",
        ));
    }
    let components = components.into_iter().map(|component| {
        let mut stored = StoredComponent::blank(component, catalog);
        stored.read(catalog, coding, bits)?;
        stored.steps.fill(0);
        Ok(stored)
    });
    let components = components.collect::<Result<_, _>>()?;
    Ok(StoredEntity { id, components })
}
