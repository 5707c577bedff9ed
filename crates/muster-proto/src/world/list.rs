//! Edits a component's list in place, in time that follows the edit and not the list.
//!
//! The game names the list with a closure, which needs a value to point into. That value is the
//! component's *outline*: all of it, but with its lists empty. The new items are put into the
//! outline and packed by the type's own code, and their bits are spliced into the real blob.

use std::any::type_name;
use std::ops::{Bound, Range, RangeBounds};

use smallvec::SmallVec;

use super::component::id_of;
use super::{World, WorldError};
use crate::base::bits::{BitReader, BitWriter};
use crate::base::ids::EntityId;
use crate::base::rope::{MAX_ROPE_BITS, Patch, Rope};
use crate::schema::blob_reader::{BlobReader, blob_fields};
use crate::schema::lanes::{LaneSink, LaneSource};
use crate::schema::{
    Attrs, Clamps, CodecError, CollectionProbe, Identity, MAX_MEMORY, PackedSink, Replicate, Type,
    Value,
};

/// No smaller blob is taken to unpack to [`MAX_MEMORY`]: that needs items of 256 bytes in a bit.
const SURELY_SMALL_BITS: usize = MAX_MEMORY / 256;

/// One of a component's lists.
struct ListPlace<'a> {
    item: &'a Type,
    max_len: usize,
    len: usize,
    /// The bits of its length in the blob. Its items follow.
    length_bits: Range<usize>,
    /// Where its items end.
    end: usize,
    /// Where its length is in the outline.
    in_outline: usize,
}

/// Writes the blob of a component's outline, and gives its lists.
fn outline<'a>(ty: &'a Type, blob: &Rope, out: &mut BitWriter) -> SmallVec<[ListPlace<'a>; 2]> {
    let (fields, mut reader, mut lists) = (blob_fields(ty), BlobReader::new(blob), SmallVec::new());
    for (index, field) in fields.iter().enumerate() {
        let start = reader.position;
        let Type::List(item, max_len) = field.ty else {
            reader.skip(field.ty);
            blob.copy_to(start..reader.position, out);
            continue;
        };
        let len = reader.length();
        let length_bits = start..reader.position;
        match index + 1 == fields.len() {
            true => reader.position = reader.position.max(blob.len()),
            false => reader.skip_many(item, len),
        }
        if reader.is_good() {
            let (max_len, end, in_outline) = (*max_len, reader.position, out.len());
            lists.push(ListPlace {
                item,
                max_len,
                len,
                length_bits,
                end,
                in_outline,
            });
        }
        out.number(0);
    }
    lists
}

impl ListPlace<'_> {
    /// The bits of some items, unless the blob is malformed.
    fn bits_of(&self, blob: &Rope, items: &Range<usize>) -> Option<Range<usize>> {
        if items.start == self.len {
            return Some(self.end..self.end);
        }
        let mut reader = BlobReader {
            blob,
            position: self.length_bits.end,
        };
        reader.skip_many(self.item, items.start);
        let start = reader.position;
        reader.skip_many(self.item, items.len());
        (reader.position <= self.end).then_some(start..reader.position)
    }
}

fn count_lists(ty: &Type) -> usize {
    usize::from(matches!(ty, Type::List(..))) + ty.parts().map(count_lists).sum::<usize>()
}

impl World {
    /// Replaces a `range` of one of a component's lists with `items`, as [`Vec::splice`] does.
    ///
    /// It has the result of [`modify`](Self::modify), but does not read or write the other items.
    /// `list` picks a `Vec` or `VecDeque` that is a field of the component, or of a struct in it.
    ///
    /// ```
    /// # extern crate muster_proto as muster;
    /// # use muster::{EntityId, Replicate, World, WorldError};
    /// #[derive(Replicate)]
    /// struct Chunk {
    ///     blocks: Vec<u8>,
    /// }
    ///
    /// fn dig(world: &mut World, chunk: EntityId, at: usize) -> Result<(), WorldError> {
    ///     world.splice(chunk, |it: &mut Chunk| &mut it.blocks, at..=at, [0])
    /// }
    /// ```
    pub fn splice<T: Replicate, L: Extend<I> + Into<Vec<I>>, I>(
        &mut self,
        id: EntityId,
        list: impl FnOnce(&mut T) -> &mut L,
        range: impl RangeBounds<usize>,
        items: impl IntoIterator<Item = I>,
    ) -> Result<(), WorldError> {
        let start = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let range = |len| match range.end_bound() {
            Bound::Included(last) => start..last.saturating_add(1),
            Bound::Excluded(&end) => start..end,
            Bound::Unbounded => start..len,
        };
        self.edit_list(id, list, range, items)
    }

    /// Adds an item to the end of a list, as a [`splice`](Self::splice) there would.
    pub fn push<T: Replicate, L: Extend<I> + Into<Vec<I>>, I>(
        &mut self,
        id: EntityId,
        list: impl FnOnce(&mut T) -> &mut L,
        item: I,
    ) -> Result<(), WorldError> {
        self.edit_list(id, list, |len| len..len, [item])
    }

    /// `range` is given the list's length.
    fn edit_list<T: Replicate, L: Extend<I>, I>(
        &mut self,
        id: EntityId,
        list: impl FnOnce(&mut T) -> &mut L,
        range: impl FnOnce(usize) -> Range<usize>,
        items: impl IntoIterator<Item = I>,
    ) -> Result<(), WorldError> {
        let (typed, name) = (
            id_of(&self.registry, Identity::of::<T>())?,
            type_name::<T>(),
        );
        let Some((row, &part)) = self.simulated_part::<T>(id, typed.id)? else {
            return Ok(());
        };
        let (registry, component) = (&*self.registry, self.registry.component(typed.id));
        let converted = component.bridge.as_ref().map(|bridge| {
            let (lanes, blob) = bridge.own_row(&row.lanes[part.at..], &row.blob(&part));
            (&bridge.own, lanes, Rope::from(&blob))
        });
        let (ty, lanes, old) = match &converted {
            Some((ty, lanes, blob)) => (*ty, &lanes[..], blob),
            None => {
                let blob = row.blob_of(&part).ok_or(WorldError::NoList(name))?;
                (&component.ty, &row.lanes[part.at..][..T::LANES], &blob.bits)
            }
        };
        let new = Self::spliced((ty, lanes, old), &registry.clamps, list, range, items)?;
        if typed.is_bridged {
            let value = Value::read(ty, &mut LaneSource::new(lanes, &[], &new.bytes()));
            return self.set_own_value(id, typed.id, value, name);
        }
        if new != *old {
            self.set_blob(id, &part, new);
        }
        Ok(())
    }

    /// The blob that a `T` with this description, these lanes and this blob has after the edit.
    fn spliced<T: Replicate, L: Extend<I>, I>(
        (ty, lanes, old): (&Type, &[i32], &Rope),
        clamps: &Clamps,
        list: impl FnOnce(&mut T) -> &mut L,
        range: impl FnOnce(usize) -> Range<usize>,
        items: impl IntoIterator<Item = I>,
    ) -> Result<Rope, WorldError> {
        let (name, mut packed) = (type_name::<T>(), BitWriter::new());
        let lists = outline(ty, old, &mut packed);
        let mut value: T = LaneSource::new(lanes, &[], packed.as_bytes()).read();
        let list = list(&mut value);
        list.extend(items);
        let mut probe = CollectionProbe {
            address: std::ptr::from_mut(list).addr(),
            bits: None,
        };
        packed.clear();
        let mut scratch = SmallVec::<[i32; 16]>::from_slice(lanes);
        let blob = PackedSink::new(&mut packed, clamps).with_probe(&mut probe);
        let mut sink = LaneSink::new(&mut scratch, &mut [], blob);
        value.write(&Attrs::PLAIN, &mut sink);
        sink.finish()?;

        let found = probe
            .bits
            .and_then(|bits| Some((lists.iter().find(|it| it.in_outline == bits.start)?, bits)));
        let (list, bits) = found.ok_or(WorldError::NoList(name))?;
        let range = range(list.len);
        let is_within = range.start <= range.end && range.end <= list.len;
        let Some(removed) = is_within.then(|| list.bits_of(old, &range)).flatten() else {
            return Err(WorldError::OutOfRange {
                component: name,
                range,
                len: list.len,
            });
        };
        let mut reader = BitReader::new(packed.as_bytes());
        reader.skip(bits.start);
        let len = list.len - range.len() + reader.number() as usize;
        let (inserted, start) = (reader.position()..bits.end, packed.len());
        packed.number(len as u64);
        let length = (len != list.len).then(|| [list.length_bits.clone(), start..packed.len()]);
        let bytes = (old.len() - removed.len() + inserted.len()).div_ceil(8);
        let patch = Patch::new(&packed, length.into_iter().chain([[removed, inserted]]));
        let new = patch.apply(old).ok_or(WorldError::ComponentTooLarge(
            name,
            bytes.max(MAX_ROPE_BITS / 8),
        ))?;

        if len > list.max_len {
            return Err(CodecError::TooLong {
                field: name,
                len,
                max: list.max_len,
            }
            .into());
        }
        // With other collections in it, only reading all of it tells how much memory it takes.
        let may_be_too_large = new.len() > old.len().max(SURELY_SMALL_BITS) && count_lists(ty) > 1;
        if len.saturating_mul(size_of::<I>().max(1)) > MAX_MEMORY
            || may_be_too_large && !LaneSource::new(lanes, &[], &new.bytes()).holds::<T>()
        {
            return Err(CodecError::TooLarge { field: name }.into());
        }
        Ok(new)
    }
}
