//! Archetypes: which components an entity has, and where each lies in its row.

use rustc_hash::FxHashMap;

use super::history::{History, Row};
use crate::base::ids::{EntityId, PlayerId, TickNumber};
use crate::schema::lanes::LaneSource;
use crate::schema::protocol::plan::{FieldId, Plan};
use crate::schema::protocol::{AudienceMask, ComponentId, Registry};
use crate::schema::{Replicate, widen};

/// The most sets of components that a host's rows may have at once.
pub(crate) const MAX_HOST_ARCHETYPES: usize = 1 << 13;
/// The most that a guest accepts: each of the host's, through several audiences.
pub(crate) const MAX_GUEST_ARCHETYPES: usize = 1 << 16;
/// Fewer archetypes than this are not worth a sweep.
const FEW_ARCHETYPES: usize = 256;

/// Numbers an archetype within one world, and is never sent. A [sweep](Archetypes::sweep) frees it
/// for another archetype once no row has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArchetypeId(pub u32);

impl ArchetypeId {
    /// The archetype of an entity that has been despawned or has left view.
    pub const GONE: Self = Self(0);
}

/// One component's place in an archetype.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub component: ComponentId,
    pub audience: AudienceMask,
    pub at: usize,
    pub lanes: usize,
    /// The index of its blob among the row's, and the id under which that blob's bytes are counted.
    pub blob: Option<(usize, FieldId)>,
}

#[derive(Debug, Default)]
pub(crate) struct Archetype {
    /// Sorted by component.
    pub parts: Vec<Part>,
    /// For each component id up to the highest here, its index in `parts`.
    index: Vec<u16>,
    pub plan: Plan,
    pub blobs: usize,
    /// The audiences of its components.
    pub audiences: AudienceMask,
    /// Whether its components follow their `smooth` plans, with curves and sample ticks.
    pub smooth: bool,
    /// Whether a change to it starts with a bit that says if any resting field has changed. That
    /// is not worth it for curves with little beside them. Only what every guest is sent counts,
    /// so that both ends agree.
    pub can_sleep: bool,
    /// Whether guests who do not own the entity may predict it.
    pub is_predictable: bool,
    /// Whether it has a parent or a count of teleports, a change of which is not blended.
    may_jump: bool,
    /// Whether any component has a `max_rate`.
    pub throttled: bool,
    /// On the host, the archetype of the rows that everyone but the owner is sent, if curves or a
    /// `max_rate` make those differ from the exact rows.
    pub published: Option<ArchetypeId>,
    /// The most bits that its lanes take in a spawn.
    pub spawn_bits: usize,
}

impl Archetype {
    fn new(registry: &Registry, components: &[ComponentId], smooth: bool) -> Self {
        let mut archetype = Self {
            smooth,
            ..Self::default()
        };
        for &id in components {
            let component = registry.component(id);
            let plan = match smooth {
                true => &component.smooth,
                false => &component.exact,
            };
            let blob =
                (component.layout.has_blob).then(|| (archetype.blobs, component.blob_field()));
            archetype.index.resize(id.0.into(), u16::MAX);
            archetype.index.push(archetype.parts.len() as u16);
            let (at, lanes, audience) = (archetype.plan.lanes, plan.lanes, component.audience);
            archetype.parts.push(Part {
                component: id,
                audience,
                at,
                lanes,
                blob,
            });
            archetype.plan.append(plan);
            archetype.blobs += usize::from(blob.is_some());
            archetype.audiences |= audience;
            archetype.may_jump |= id == ComponentId::PARENT || id == ComponentId::TELEPORTS;
            archetype.throttled |= component.interval > 1;
            archetype.is_predictable |=
                id == ComponentId::PREDICTION || component.sharing.prediction.reach().is_some();
        }
        let (plan, everyone) = (&archetype.plan, AudienceMask::EVERYONE);
        let fields = plan.held.iter().chain(&plan.moving);
        let blobs = archetype.parts_for(everyone).filter(|it| it.blob.is_some());
        let public = fields.filter(|it| it.place.audience == everyone).count() + blobs.count();
        archetype.can_sleep =
            public > 1 || !plan.curves.iter().any(|it| it.place.audience == everyone);
        let bits: usize = archetype
            .plan
            .spawn_fields
            .iter()
            .map(|it| it.max_bits())
            .sum();
        archetype.spawn_bits = 32 + 4 * components.len() + bits;
        archetype
    }

    /// The components that are shared with any of `audiences`.
    pub fn parts_for(&self, audiences: AudienceMask) -> impl Iterator<Item = &Part> {
        (self.parts.iter()).filter(move |part| part.audience.meets(audiences))
    }

    #[inline]
    pub fn part(&self, component: ComponentId) -> Option<&Part> {
        self.parts
            .get(usize::from(*self.index.get(usize::from(component.0))?))
    }
}

/// The archetypes of one world's rows, and those that have fallen out of use since the last sweep.
#[derive(Debug)]
pub(crate) struct Archetypes {
    all: Vec<Archetype>,
    /// Exact archetypes, then smooth ones.
    ids: [FxHashMap<Box<[ComponentId]>, ArchetypeId>; 2],
    free: Vec<ArchetypeId>,
    /// How many archetypes the last sweep kept, and its tick.
    swept: (usize, Option<TickNumber>),
    /// Whether an archetype has been refused since then.
    is_full: bool,
}

impl Archetypes {
    pub fn new() -> Self {
        Self {
            all: vec![Archetype::default()],
            ids: Default::default(),
            free: Vec::new(),
            swept: (0, None),
            is_full: false,
        }
    }

    /// A sweep reads every row, so it is due only once the number of archetypes has doubled, or at
    /// most once a tick after one has been refused.
    #[inline]
    pub fn wants_sweep(&self, now: TickNumber) -> bool {
        let (kept, tick) = self.swept;
        self.all.len() - self.free.len() >= FEW_ARCHETYPES.max(2 * kept)
            || self.is_full && tick != Some(now)
    }

    /// Frees the archetypes that no row of `histories` has. The caller must hold no other
    /// [`ArchetypeId`].
    #[cold]
    pub fn sweep<'a>(&mut self, histories: impl Iterator<Item = &'a History>, now: TickNumber) {
        let mut is_used = vec![false; self.all.len()];
        for id in histories.flat_map(History::rows).map(Row::archetype) {
            is_used[id.0 as usize] = true;
            is_used[self[id].published.unwrap_or(id).0 as usize] = true;
        }
        for ids in &mut self.ids {
            for (_, id) in ids.extract_if(|_, id| !is_used[id.0 as usize]) {
                self.all[id.0 as usize] = Archetype::default();
                self.free.push(id);
            }
        }
        self.swept = (self.all.len() - self.free.len(), Some(now));
        self.is_full = false;
    }

    /// Whether exact archetypes for all of these distinct `sets` of components fit within `limit`.
    pub fn has_room(&mut self, sets: &[Vec<ComponentId>], limit: usize) -> bool {
        let known = &self.ids[0];
        let new = sets.iter().filter(|set| !known.contains_key(&set[..]));
        let fits = new.count() <= limit.saturating_sub(known.len());
        self.is_full |= !fits;
        fits
    }

    /// The archetype with these sorted components, unless making it would pass `limit` archetypes.
    pub fn intern(
        &mut self,
        registry: &Registry,
        components: &[ComponentId],
        smooth: bool,
        limit: usize,
    ) -> Option<ArchetypeId> {
        if let Some(&id) = self.ids[usize::from(smooth)].get(components) {
            return Some(id);
        }
        let mut plans = components.iter().map(|&id| registry.component(id));
        let has_twin = plans.any(|it| it.smooth.lanes > it.exact.lanes);
        if smooth && !has_twin {
            return self.intern(registry, components, false, limit);
        }
        if self.ids[usize::from(smooth)].len() >= limit {
            self.is_full = true;
            return None;
        }
        let mut archetype = Archetype::new(registry, components, smooth);
        let smooth_twin = match has_twin && !smooth {
            true => Some(self.intern(registry, components, true, usize::MAX)?),
            false => None,
        };
        let id = self.free.pop().unwrap_or_else(|| {
            self.all.push(Archetype::default());
            ArchetypeId(self.all.len() as u32 - 1)
        });
        archetype.published = smooth_twin.or((archetype.throttled && !smooth).then_some(id));
        self.all[id.0 as usize] = archetype;
        self.ids[usize::from(smooth)].insert(components.into(), id);
        Some(id)
    }

    /// The lanes of one of a row's components.
    #[inline]
    pub fn lanes<'a>(&self, row: Row<'a>, component: ComponentId) -> Option<&'a [i32]> {
        let part = self[row.archetype()].part(component)?;
        Some(&row.lanes[part.at..part.at + part.lanes])
    }

    /// One of a row's components, with curves read at their start.
    #[inline]
    pub fn read<T: Replicate>(&self, row: Row<'_>, component: ComponentId) -> Option<T> {
        let part = self[row.archetype()].part(component)?;
        let lanes = &row.lanes[part.at..][..T::LANES];
        let blob = if T::FIXED {
            Default::default()
        } else {
            row.blob(part)
        };
        Some(LaneSource::new(lanes, &[], &blob).read())
    }

    #[inline]
    pub fn parent(&self, row: Row<'_>) -> Option<EntityId> {
        let lanes = self.lanes(row, ComponentId::PARENT)?;
        let [slot, generation] = [lanes[0], lanes[1]].map(|lane| u64::from(lane as u32));
        Some(EntityId::from_bits(generation << 32 | slot))
    }

    #[inline]
    pub fn owner(&self, row: Row<'_>) -> Option<PlayerId> {
        let lanes = self.lanes(row, ComponentId::OWNER)?;
        Some(PlayerId::new(lanes[0] as u32))
    }

    pub fn key(&self, row: Row<'_>) -> Option<u64> {
        self.lanes(row, ComponentId::KEY)
            .map(|lanes| widen(lanes[0], lanes[1]) as u64)
    }

    /// How many times the entity has been teleported, as far as that is counted.
    #[inline]
    pub fn teleports(&self, row: Row<'_>) -> Option<i32> {
        Some(self.lanes(row, ComponentId::TELEPORTS)?[0])
    }

    /// Whether the host has told this guest to predict an entity that it does not own.
    #[inline]
    pub fn is_marked(&self, row: Row<'_>) -> bool {
        self[row.archetype()].part(ComponentId::PREDICTED).is_some()
    }

    /// Whether two rows may be interpolated: the entity lives in both, and was neither teleported
    /// nor reparented between them.
    #[inline]
    pub fn is_continuous(&self, from: Row<'_>, to: Row<'_>) -> bool {
        let same = |component| self.lanes(from, component) == self.lanes(to, component);
        let cannot_differ = from.archetype() == to.archetype() && !self[to.archetype()].may_jump;
        from.is_live()
            && to.is_live()
            && (cannot_differ || same(ComponentId::TELEPORTS) && same(ComponentId::PARENT))
    }
}

impl std::ops::Index<ArchetypeId> for Archetypes {
    type Output = Archetype;

    #[inline]
    fn index(&self, id: ArchetypeId) -> &Archetype {
        &self.all[id.0 as usize]
    }
}
