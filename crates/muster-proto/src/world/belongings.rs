//! A copy of what a player owned, which outlasts its entities.

use std::fmt;
use std::sync::Arc;

use super::World;
use super::blob::Blob;
use crate::base::ids::{EntityId, PlayerId};
use crate::schema::lanes::LaneSource;
use crate::schema::protocol::{ComponentId, Registry};
use crate::schema::{Decode, Reader, Replicate, Typed};

struct CopiedComponent {
    entity: EntityId,
    component: ComponentId,
    lanes: Box<[i32]>,
    blob: Option<Blob>,
}

/// The entities that a player owned as it left, with every component.
#[derive(Clone, Default)]
pub struct Belongings(Option<Arc<(Arc<Registry>, Vec<CopiedComponent>)>>);

// Nothing can change a copy, so a panic cannot leave one half made. `Event` has these traits by them.
impl std::panic::UnwindSafe for Belongings {}
impl std::panic::RefUnwindSafe for Belongings {}

impl Belongings {
    pub(crate) fn of(world: &World, player: PlayerId) -> Self {
        let mut copies = Vec::new();
        for entity in world.relations.owned_by(player) {
            let row = world.store.live(entity);
            let parts = row
                .iter()
                .flat_map(|row| &world.archetypes[row.archetype()].parts);
            copies.extend(parts.filter_map(|part| {
                Some(CopiedComponent {
                    entity,
                    component: part.component,
                    lanes: row?.lanes[part.at..][..part.lanes].into(),
                    blob: row?.blob_of(part).cloned(),
                })
            }));
        }
        copies.sort_by_key(|it| (it.entity, it.component));
        Self(Some(Arc::new((world.registry.clone(), copies))))
    }

    fn copies(&self) -> &[CopiedComponent] {
        self.0.as_ref().map_or(&[], |it| &it.1)
    }

    /// About how much memory it keeps alive.
    pub(crate) fn bytes(&self) -> usize {
        let bytes = |it: &CopiedComponent| {
            let blob = it.blob.as_ref().map_or(0, |blob| blob.bits.len() / 8);
            size_of_val(it) + size_of_val(&*it.lanes) + blob
        };
        self.copies().iter().map(bytes).sum()
    }

    fn read<R: Reader>(&self, reader: &R, copy: &CopiedComponent) -> Option<R::Output> {
        let registry = &self.0.as_ref()?.0;
        let typed = registry
            .typed_id(reader.identity())
            .filter(|it| it.id == copy.component)?;
        let blob = copy
            .blob
            .as_ref()
            .map(|it| it.bits.bytes())
            .unwrap_or_default();
        let source = &mut LaneSource::new(&copy.lanes, &[], &blob);
        match typed.is_bridged {
            true => registry.to_own(
                reader,
                typed.id,
                registry.component(typed.id).decode(source),
            ),
            false => Some(reader.decode(source)),
        }
    }

    /// Each entity that had the component `T`, with its last value.
    pub fn iter<T: Replicate>(&self) -> impl Iterator<Item = (EntityId, T)> {
        self.iter_dynamic(&Typed::NEW)
    }

    /// [`iter`](Self::iter), for a type that is defined at run time.
    pub fn iter_dynamic<R: Reader>(
        &self,
        reader: &R,
    ) -> impl Iterator<Item = (EntityId, R::Output)> {
        (self.copies().iter()).filter_map(|it| Some((it.entity, self.read(reader, it)?)))
    }

    /// The last value of one entity's component.
    pub fn get<T: Replicate>(&self, id: EntityId) -> Option<T> {
        let rest = &self.copies()[self.copies().partition_point(|it| it.entity < id)..];
        (rest.iter().take_while(|it| it.entity == id)).find_map(|it| self.read(&Typed::NEW, it))
    }
}

/// Two are equal if one is a clone of the other, or if both are empty.
impl PartialEq for Belongings {
    fn eq(&self, other: &Self) -> bool {
        let (own, other) = (self.copies(), other.copies());
        std::ptr::eq(own, other) || own.is_empty() && other.is_empty()
    }
}

impl fmt::Debug for Belongings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entities = self.copies().chunk_by(|a, b| a.entity == b.entity);
        f.debug_set()
            .entries(entities.map(|it| it[0].entity))
            .finish()
    }
}
