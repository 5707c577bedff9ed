//! Replaces one component of a row that a guest was sent, and leaves the others' curves as they are.

use super::archetype::{ArchetypeId, Archetypes, MAX_GUEST_ARCHETYPES};
use super::blob::{Blob, Blobs};
use super::history::{Row, Stamp};
use crate::base::ids::TickNumber;
use crate::schema::protocol::{ComponentId, Registry};

/// A component that has a blob, apart from any row.
#[derive(Clone, Debug)]
pub(crate) struct LoosePart {
    /// Without those of curves and of a sample's tick.
    pub lanes: Vec<i32>,
    pub blob: Blob,
}

/// A row that is in no history yet.
pub(crate) struct LooseRow {
    pub archetype: ArchetypeId,
    pub lanes: Vec<i32>,
    pub blobs: Blobs,
}

impl LooseRow {
    /// As if it had come whole at `tick`.
    pub fn row(&self, tick: TickNumber) -> Row<'_> {
        Row {
            stamp: Stamp::new(tick, self.archetype).without_trend(),
            lanes: &self.lanes,
            blobs: &self.blobs,
        }
    }
}

impl Archetypes {
    /// A copy of one of a row's components, if it has that and that has a blob.
    pub fn loose_part(
        &self,
        registry: &Registry,
        row: Row<'_>,
        id: ComponentId,
    ) -> Option<LoosePart> {
        let part = self[row.archetype()].part(id)?;
        let lanes = row.lanes[part.at..][..registry.component(id).layout.lanes].to_vec();
        Some(LoosePart {
            lanes,
            blob: row.blob_of(part)?.clone(),
        })
    }

    /// `row` with `new` as its component `id`, or without one. `None` if there are too many
    /// archetypes.
    pub fn with_part(
        &mut self,
        registry: &Registry,
        row: Row<'_>,
        id: ComponentId,
        new: Option<&LoosePart>,
    ) -> Option<LooseRow> {
        let old = &self[row.archetype()];
        let others = old
            .parts
            .iter()
            .map(|part| part.component)
            .filter(|&it| it != id);
        let mut components: Vec<_> = others.chain(new.map(|_| id)).collect();
        components.sort_unstable();
        let archetype = self.intern(registry, &components, old.smooth, MAX_GUEST_ARCHETYPES)?;
        let (mut lanes, mut blobs) = (Vec::new(), Vec::new());
        for part in &self[archetype].parts {
            let (own, blob) = match new.filter(|_| part.component == id) {
                Some(new) => (&new.lanes[..], Some(&new.blob)),
                None => {
                    let old = self[row.archetype()].part(part.component)?;
                    (&row.lanes[old.at..][..old.lanes], row.blob_of(old))
                }
            };
            lanes.extend_from_slice(own);
            lanes.resize(part.at + part.lanes, 0);
            blobs.extend(blob.cloned());
        }
        let blobs = (!blobs.is_empty()).then(|| blobs.into());
        Some(LooseRow {
            archetype,
            lanes,
            blobs,
        })
    }
}
