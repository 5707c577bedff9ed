//! Assembles a row from components, for a spawn or a change of archetype.

use std::ops::Range;
use std::sync::Arc;

use super::archetype::{ArchetypeId, Archetypes, MAX_HOST_ARCHETYPES};
use super::blob::{Blob, Blobs};
use super::component::{ComponentData, id_of};
use super::curve;
use super::error::WorldError;
use super::history::Row;
use crate::base::bits::BitWriter;
use crate::base::ids::TickNumber;
use crate::base::rope::MAX_ROPE_BITS;
use crate::schema::lanes::LaneSink;
use crate::schema::protocol::{ComponentId, Registry};
use crate::schema::{Data, PackedSink, Size};

#[derive(Debug)]
struct AddedComponent {
    component: ComponentId,
    lanes: Range<usize>,
    blob: Option<Blob>,
}

/// Builds one row at a time, and reuses its buffers.
#[derive(Debug, Default)]
pub(crate) struct RowBuilder {
    /// Sorted by component.
    added: Vec<AddedComponent>,
    lanes: Vec<i32>,
    components: Vec<ComponentId>,
    /// The finished row, or the component that was last quantised.
    pub row: Vec<i32>,
    /// The blob of the component that was last quantised.
    pub blob: BitWriter,
}

impl RowBuilder {
    pub fn clear(&mut self) {
        self.added.clear();
        self.lanes.clear();
    }

    /// Starts from an existing row, with its curves read at `tick`.
    pub fn load(
        &mut self,
        archetypes: &Archetypes,
        registry: &Registry,
        row: Row<'_>,
        tick: TickNumber,
    ) {
        self.clear();
        let archetype = &archetypes[row.archetype()];
        curve::settle_row(&archetype.plan, row.lanes, tick, &mut self.lanes);
        self.added
            .extend(archetype.parts.iter().map(|part| AddedComponent {
                component: part.component,
                lanes: part.at..part.at + registry.component(part.component).layout.lanes,
                blob: row.blob_of(part).cloned(),
            }));
    }

    /// Quantises `value` into the start of `row`, and into `blob`. `old` is the lanes that it replaces.
    #[inline(always)]
    pub fn quantise<C: ComponentData>(
        &mut self,
        registry: &Registry,
        component: ComponentId,
        value: &C,
        old: Option<&[i32]>,
    ) -> Result<(), C::Error> {
        let Size {
            lanes: len,
            has_blob,
        } = value.size_in(registry, component);
        if self.row.len() < len {
            self.row.resize(len, 0);
        }
        let lanes = &mut self.row[..len];
        match old {
            Some(old) => lanes.copy_from_slice(&old[..len]),
            None => lanes.fill(0),
        }
        self.blob.clear();
        let blob = PackedSink::new(&mut self.blob, &registry.clamps);
        let mut sink = LaneSink::new(lanes, &mut [], blob);
        value.write_to(registry, component, &mut sink)?;
        sink.finish().map_err(WorldError::from)?;
        match self.blob.len() {
            bits if has_blob && bits > MAX_ROPE_BITS => Err(value.too_large(bits.div_ceil(8))),
            _ => Ok(()),
        }
    }

    /// Adds or replaces one of this build's components.
    pub fn add<T: Data>(
        &mut self,
        registry: &Registry,
        value: &T,
        now: TickNumber,
    ) -> Result<(), WorldError> {
        let typed = id_of(registry, value.identity())?;
        match typed.is_bridged {
            false => self.add_by_id(registry, typed.id, value, now),
            true => self.add_bridged(registry, typed.id, value, now),
        }
    }

    /// Adds or replaces a component.
    #[inline]
    pub fn add_by_id<C: ComponentData>(
        &mut self,
        registry: &Registry,
        component: ComponentId,
        value: &C,
        now: TickNumber,
    ) -> Result<(), C::Error> {
        self.quantise(registry, component, value, None)?;
        let Size {
            lanes: len,
            has_blob,
        } = value.size_in(registry, component);
        let blob = has_blob.then(|| Blob::new((&self.blob).into(), now));
        let row = std::mem::take(&mut self.row);
        self.add_raw(component, &row[..len], blob);
        self.row = row;
        Ok(())
    }

    /// Adds or replaces a component that is already quantised.
    pub fn add_raw(&mut self, component: ComponentId, lanes: &[i32], blob: Option<Blob>) {
        let part = AddedComponent {
            component,
            lanes: self.lanes.len()..self.lanes.len() + lanes.len(),
            blob,
        };
        self.lanes.extend_from_slice(lanes);
        match (self.added).binary_search_by_key(&component, |it| it.component) {
            Ok(index) => self.added[index] = part,
            Err(index) => self.added.insert(index, part),
        }
    }

    /// Empties the row, and gives its components.
    pub(super) fn take_components(&mut self) -> Vec<(ComponentId, Vec<i32>, Option<Blob>)> {
        let added = self.added.drain(..);
        added
            .map(|it| (it.component, self.lanes[it.lanes].to_vec(), it.blob))
            .collect()
    }

    pub fn has(&self, component: ComponentId) -> bool {
        self.added.iter().any(|part| part.component == component)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(ComponentId) -> bool) {
        self.added.retain(|part| keep(part.component));
    }

    /// Marks as new each blob that some of the entity's viewers may not have been sent.
    pub fn renew_blobs(&mut self, registry: &Registry, now: TickNumber) {
        let added = self.added.iter_mut();
        let private = added.filter(|it| registry.component(it.component).differs_by_viewer());
        (private.filter_map(|it| it.blob.as_mut())).for_each(|blob| blob.renewed = now);
    }

    /// Makes every blob as if it had been added at `tick`. Another host's ticks mean nothing here.
    pub fn restamp_blobs(&mut self, tick: TickNumber) {
        for blob in self.added.iter_mut().filter_map(|it| it.blob.as_mut()) {
            (blob.changed, blob.renewed) = (tick, tick);
        }
    }

    /// Lays the components out in `row`, and gives their archetype and blobs.
    pub fn finish(
        &mut self,
        archetypes: &mut Archetypes,
        registry: &Registry,
        limit: usize,
    ) -> Result<(ArchetypeId, Blobs), WorldError> {
        self.components.clear();
        self.row.clear();
        for part in &self.added {
            self.components.push(part.component);
            self.row.extend_from_slice(&self.lanes[part.lanes.clone()]);
        }
        let archetype = archetypes
            .intern(registry, &self.components, false, limit)
            .ok_or(WorldError::TooManyComponentSets(MAX_HOST_ARCHETYPES))?;
        let blobs = (archetypes[archetype].blobs > 0).then(|| {
            let blobs = self.added.drain(..).filter_map(|part| part.blob);
            blobs.collect::<Arc<[Blob]>>()
        });
        Ok((archetype, blobs))
    }
}
