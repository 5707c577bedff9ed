//! A view's calls for types that are defined at run time.

use super::View;
use super::entity::EntityView;
use crate::base::ids::EntityId;
use crate::schema::Reader;
use crate::world::VALUES;
use crate::world::changes::ChangedSet;

/// Types that are [defined at run time](crate::dynamic).
impl<'a> View<'a> {
    /// One of an entity's components.
    pub fn get_dynamic<R: Reader>(&self, id: EntityId, component: &R) -> Option<R::Output> {
        let of = self.world.registry.typed_id(component.identity())?;
        let entry = self.entry(id).filter(|_| id != VALUES)?;
        EntityView::with(self, entry, |entity| entity.read_own(component, of))
    }

    /// Every entity that has a component.
    pub fn iter_dynamic<'r, R: Reader>(
        &self,
        component: &'r R,
    ) -> impl Iterator<Item = (EntityId, R::Output)> + use<'a, 'r, R> {
        let (of, mut rarest) = (self.world.registry.typed_id(component.identity()), None);
        of.inspect(|it| self.note_rarest(it.id, &mut rarest));
        self.visit(rarest, move |entity| entity.read_own(component, of?))
    }

    /// A one-per-world value, once the host has set it.
    pub fn value_dynamic<R: Reader>(&self, value: &R) -> Option<R::Output> {
        let of = self.world.registry.typed_id(value.identity())?;
        EntityView::of(self, self.world.store.get(VALUES)?)?.read_own(value, of)
    }

    /// Whether a component is among those that a [`Change::Changed`](crate::Change::Changed) reports.
    pub fn changed_dynamic(&self, set: ChangedSet, component: &impl Reader) -> bool {
        (self.world.registry.typed_id(component.identity())).is_some_and(|it| set.contains(it.id))
    }
}
