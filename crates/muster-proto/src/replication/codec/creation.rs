//! Codes an entity's whole row. It needs no baseline, only the creation before it in the packet.
//!
//! ```text
//! creation  = (1 | 0 head) lanes* blob*      1: the same head as the creation before
//! head      = signed(generation - previous) (1 | 0 archetype) differs:1*
//! archetype = smooth:1 number(count) number(gap between component ids)*
//! ```
//!
//! There is one `differs` bit for each *unit*: a field, or a curve's coefficients or anchor. A unit
//! that does not differ is the previous creation's if the archetype is the same, and otherwise
//! zero.

use std::ops::Range;

use smallvec::SmallVec;

use super::blob::{self, SentBlob};
use super::field::{read_anchor, write_anchor};
use super::metered::MeteredWriter;
use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::ids::{EntityId, Generation, Slot, TickNumber};
use crate::schema::SmallestThree;
use crate::schema::protocol::plan::{SpawnEncoding, SpawnField};
use crate::schema::protocol::{AudienceMask, ComponentId};
use crate::world::World;
use crate::world::archetype::{Archetype, ArchetypeId, MAX_GUEST_ARCHETYPES, Part};
use crate::world::blob::Blobs;
use crate::world::history::Row;

/// An entity as one viewer is sent it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SentEntity<'a> {
    pub id: EntityId,
    pub row: Row<'a>,
    pub audiences: AudienceMask,
}

/// The components of an archetype that a viewer in `audiences` is sent.
#[inline]
pub(crate) fn visible_parts(
    archetype: &Archetype,
    audiences: AudienceMask,
) -> impl Iterator<Item = &Part> {
    (archetype.parts.iter()).filter(move |part| part.audience.meets(audiences))
}

fn write_archetype(archetype: &Archetype, audiences: AudienceMask, out: &mut BitWriter) {
    let seen = || {
        let ids = || visible_parts(archetype, audiences).map(|part| part.component);
        let mark = (audiences.meets(AudienceMask::PREDICTORS)).then_some(ComponentId::PREDICTED);
        // The mark is the last of Muster's own components, and has no lanes.
        let own = ids().filter(|id| id.is_builtin()).chain(mark);
        own.chain(ids().filter(|id| !id.is_builtin()))
    };
    out.bit(archetype.smooth);
    out.number(seen().count() as u64);
    seen().fold(0, |next, id| {
        out.number((id.0 - next).into());
        id.0 + 1
    });
}

fn write_unit(unit: &SpawnField, lanes: &[i32], tick: TickNumber, out: &mut BitWriter) {
    match unit.form {
        SpawnEncoding::Lanes(span) => lanes.iter().for_each(|&lane| span.write(lane, out)),
        SpawnEncoding::Anchor => write_anchor(lanes[0], tick, out),
        SpawnEncoding::Rotation(turn) => {
            SmallestThree::AXIS.write(lanes[0], out);
            (lanes[1..].iter()).for_each(|&lane| turn.span().write(lane, out));
        }
    }
}

fn read_unit(unit: &SpawnField, lanes: &mut [i32], tick: TickNumber, bits: &mut BitReader<'_>) {
    for (index, lane) in lanes.iter_mut().enumerate() {
        *lane = match unit.form {
            SpawnEncoding::Lanes(span) => span.read(bits),
            SpawnEncoding::Anchor => read_anchor(tick, bits),
            SpawnEncoding::Rotation(turn) => if index == 0 {
                SmallestThree::AXIS
            } else {
                turn.span()
            }
            .read(bits),
        };
    }
}

/// Writes a creation's head and the rest, and gives the length of the head.
pub(crate) fn write(
    archetype: &Archetype,
    entity: SentEntity<'_>,
    previous: Option<SentEntity<'_>>,
    blobs: &[SentBlob<'_>],
    tick: TickNumber,
    meter: &mut MeteredWriter<'_>,
) -> usize {
    let SentEntity { id, row, audiences } = entity;
    let start = meter.out.len();
    let earlier = previous.map_or(0, |previous| previous.id.generation.0);
    let generation_step = id.generation.0.wrapping_sub(earlier) as i32;
    meter.out.signed(generation_step.into());
    let like = previous.filter(|previous| {
        previous.row.archetype() == row.archetype() && previous.audiences == audiences
    });
    meter.out.bit(like.is_some());
    if like.is_none() {
        write_archetype(archetype, audiences, meter.out);
    }
    let units =
        || (archetype.plan.spawn_fields.iter()).filter(|it| it.place.audience.meets(audiences));
    let reference = |lane: usize| like.map_or(0, |like| like.row.lanes[lane]);
    let differs = |unit: &SpawnField| unit.place.range().any(|i| row.lanes[i] != reference(i));
    units().for_each(|unit| meter.out.bit(differs(unit)));
    let head = meter.out.len() - start;
    for unit in units().filter(|unit| differs(unit)) {
        meter.field(unit.place.field, |out| {
            write_unit(unit, &row.lanes[unit.place.range()], tick, out)
        });
    }
    blobs.iter().for_each(|blob| blob.write(tick, meter));
    head
}

#[derive(Debug)]
pub(crate) struct DecodedCreation {
    pub id: EntityId,
    pub archetype: ArchetypeId,
    /// Where its lanes were appended.
    pub lanes: Range<usize>,
    pub blobs: Blobs,
    /// The components that travel beside it. What it has of those means nothing.
    pub behind: SmallVec<[ComponentId; 2]>,
}

/// Reads the creations of one packet.
#[derive(Debug, Default)]
pub(crate) struct CreationReader {
    previous: Option<(Generation, ArchetypeId, Range<usize>)>,
    /// This and the next two fields are the latest head, which a creation may repeat.
    generation_step: u32,
    own_archetype: Option<ArchetypeId>,
    differs: Vec<bool>,
    components: Vec<ComponentId>,
}

impl CreationReader {
    pub fn restart(&mut self) {
        self.previous = None;
    }

    fn read_archetype(
        &mut self,
        world: &mut World,
        bits: &mut BitReader<'_>,
    ) -> Result<ArchetypeId, Malformed> {
        let (smooth, known) = (bits.bit(), world.registry.components.len() as u64);
        self.components.clear();
        for _ in 0..bits.number_up_to(known) {
            let next = self.components.last().map_or(0, |it| u64::from(it.0) + 1);
            let id = next + bits.number_up_to(known);
            if id >= known {
                return Err(Malformed("an unknown component"));
            }
            self.components.push(ComponentId(id as u16));
        }
        bits.check()?;
        let (archetypes, registry) = (&mut world.archetypes, &world.registry);
        let id = archetypes.intern(registry, &self.components, smooth, MAX_GUEST_ARCHETYPES);
        id.ok_or(Malformed("too many archetypes"))
    }

    fn archetype(&self) -> Result<ArchetypeId, Malformed> {
        let previous = self.previous.as_ref().map(|previous| previous.1);
        (self.own_archetype.or(previous)).ok_or(Malformed("no creation to copy from"))
    }

    fn read_head(&mut self, world: &mut World, bits: &mut BitReader<'_>) -> Result<(), Malformed> {
        if bits.bit() {
            let previous = self.previous.as_ref().map(drop);
            return previous.ok_or(Malformed("no head to repeat"));
        }
        self.generation_step = bits.signed() as u32;
        self.own_archetype = match bits.bit() {
            true => None,
            false => Some(self.read_archetype(world, bits)?),
        };
        let units = world.archetypes[self.archetype()?].plan.spawn_fields.len();
        self.differs.clear();
        self.differs.extend((0..units).map(|_| bits.bit()));
        Ok(())
    }

    /// Reads one creation, and appends its lanes to `buffer`. It may add an archetype.
    pub fn read(
        &mut self,
        world: &mut World,
        slot: Slot,
        tick: TickNumber,
        buffer: &mut Vec<i32>,
        bits: &mut BitReader<'_>,
    ) -> Result<DecodedCreation, Malformed> {
        self.read_head(world, bits)?;
        let (archetype_id, start) = (self.archetype()?, buffer.len());
        let archetype = &world.archetypes[archetype_id];
        let earlier = self.previous.as_ref().map_or(0, |previous| previous.0.0);
        let generation = Generation(earlier.wrapping_add(self.generation_step));
        let id = EntityId { slot, generation };
        let previous = self.previous.take();
        match previous.filter(|_| self.own_archetype.is_none()) {
            Some((_, _, lanes)) => buffer.extend_from_within(lanes),
            None => buffer.resize(start + archetype.plan.lanes, 0),
        }
        let units = archetype.plan.spawn_fields.iter().zip(&self.differs);
        for (unit, _) in units.filter(|(_, differs)| **differs) {
            read_unit(unit, &mut buffer[start..][unit.place.range()], tick, bits);
        }
        let held = |component| {
            let row = world.store.get(id)?.history.last_live()?;
            row.blob_of(world.archetypes[row.archetype()].part(component)?)
        };
        let parts = archetype.parts.iter().filter(|part| part.blob.is_some());
        let mut behind = SmallVec::new();
        let blobs = parts.map(|part| {
            let blob = blob::read(held(part.component), tick, bits)?;
            behind.extend(blob.is_none().then_some(part.component));
            Ok(blob.unwrap_or_default())
        });
        let blobs = (archetype.blobs > 0).then(|| blobs.collect()).transpose()?;
        bits.check()?;
        self.previous = Some((id.generation, archetype_id, start..buffer.len()));
        Ok(DecodedCreation {
            id,
            archetype: archetype_id,
            lanes: start..buffer.len(),
            blobs,
            behind,
        })
    }
}
