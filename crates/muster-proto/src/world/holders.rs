//! For each component, the entities that a view may show with it, so that a query visits no others.
//!
//! Views lag behind the newest rows. So an entity stays among a component's holders for a while
//! after it has lost the component or has gone, and a query still checks each one that it visits.

use super::World;
use super::archetype::Archetype;
use super::slot_set::SlotSet;
use super::store::StoreEntry;
use crate::base::ids::{EntityId, Slot, TickNumber};
use crate::schema::protocol::ComponentId;

/// Entries of a world's store, by their positions there. On a host those are their slots.
#[derive(Debug, Default)]
pub(crate) struct Entries {
    positions: SlotSet,
    len: usize,
}

impl Entries {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// In the store's order.
    #[inline]
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.positions.iter().map(Slot::index)
    }
}

#[derive(Debug)]
pub(crate) struct Holders {
    /// By component. Muster's own are never queried, and stay empty.
    sets: Vec<Entries>,
    /// The entries that may have lost a component in this period, and those of the last.
    doubtful: [SlotSet; 2],
    period_began: TickNumber,
}

impl Holders {
    pub fn new(components: usize) -> Self {
        Self {
            sets: std::iter::repeat_with(Entries::default)
                .take(components)
                .collect(),
            doubtful: Default::default(),
            period_began: TickNumber(0),
        }
    }

    #[inline]
    pub fn of(&self, component: ComponentId) -> &Entries {
        &self.sets[usize::from(component.0)]
    }

    /// Notes that the entry at `position` has got a row of this `archetype`, which `is_first` or
    /// follows others.
    #[inline]
    pub fn note(&mut self, position: usize, archetype: &Archetype, is_first: bool) {
        let position = Slot(position as u32);
        for part in archetype
            .parts
            .iter()
            .filter(|it| !it.component.is_builtin())
        {
            let set = &mut self.sets[usize::from(part.component.0)];
            if !set.positions.contains(position) {
                set.positions.insert(position);
                set.len += 1;
            }
        }
        if !is_first {
            self.doubtful[0].insert(position);
        }
    }
}

impl World {
    /// Notes the rows of an entity that a guest predicts. They may have components that the host's
    /// rows lack.
    pub(crate) fn note_prediction(&mut self, id: EntityId) {
        if let Some((position, predicted)) = self.store.position(id.slot).zip(self.overlay.get(id))
        {
            for row in predicted.history.rows() {
                (self.holders).note(position, &self.archetypes[row.archetype()], false);
            }
        }
    }

    /// Drops the holders that lost their components too long ago for any view to show that.
    #[inline]
    pub(crate) fn prune_holders(&mut self, now: TickNumber) {
        if now.0.abs_diff(self.holders.period_began.0) >= 2 * self.registry.horizon() {
            self.holders.period_began = now;
            self.end_period();
        }
    }

    #[cold]
    fn end_period(&mut self) {
        let [recent, earlier] = &mut self.holders.doubtful;
        let entry = |position: &Slot| &self.store.entries[position.index()];
        for entry in self
            .overlay
            .entries
            .iter()
            .filter(|it| it.history.len() > 0)
        {
            (self.store.position(entry.id.slot).into_iter())
                .for_each(|it| recent.insert(Slot(it as u32)));
        }
        for (set, component) in self.holders.sets.iter_mut().zip((0..).map(ComponentId)) {
            let lacks = |entry: &StoreEntry| {
                let row = entry.history.live();
                row.is_none_or(|row| self.archetypes.lanes(row, component).is_none())
            };
            let is_used = set.len > 0;
            for (block, mask) in earlier.blocks().take_while(|_| is_used) {
                let due = mask & set.positions.mask(block) & !recent.mask(block);
                let lost = block.filter(due, |position| lacks(entry(position)));
                set.positions.subtract(block, lost);
                set.len -= lost.count_ones() as usize;
            }
        }
        earlier.clear();
        std::mem::swap(recent, earlier);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Replicate;
    use crate::schema::protocol::Protocol;
    use crate::world::HostWorld;

    #[derive(Replicate)]
    struct Burning;

    #[test]
    fn those_that_lose_a_component_or_go_are_soon_not_visited() {
        let registry = Protocol::new("a").component::<Burning>().compile().unwrap();
        let (burning, horizon) = (
            registry.component_id::<Burning>().unwrap(),
            registry.horizon(),
        );
        let mut world = HostWorld(World::for_loading(registry));
        let ids = Vec::from_iter((0..300).map(|_| world.spawn(Burning).unwrap()));
        ids[10..200]
            .iter()
            .for_each(|&id| world.remove::<Burning>(id).unwrap());
        ids[200..].iter().for_each(|&id| _ = world.despawn(id));
        let mut holders_at = |tick| {
            world.prune_holders(TickNumber(tick));
            let holders = world.holders.of(burning);
            (holders.len(), holders.positions().count())
        };
        assert_eq!(holders_at(2 * horizon), (300, 300));
        assert_eq!(holders_at(4 * horizon), (10, 10));
    }
}
