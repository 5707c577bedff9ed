//! One member of a C struct, as its author describes it.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Arc;

use muster::dynamic::{Definition, Field, Kind};

use super::layout::{Extent, Item, Layout, Storage};
use crate::args::{Setting, apply, array, choices, chosen, optional_text, text};
use crate::handles::Table;
use crate::result::{MusterBadType, Outcome};

/// A struct that has been described to Muster.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MusterType {
    /// Opaque.
    pub id: u64,
}

pub(super) static TYPES: Table<Arc<Layout>> = Table::new("type");

impl MusterType {
    pub(crate) fn layout(self) -> Outcome<Arc<Layout>> {
        TYPES.cloned(self.id)
    }
}

/// The C type of a field, or of each of its items.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MusterKind {
    /// Not a kind, so that a field cannot be left without one.
    Unset,
    /// `bool`.
    Bool,
    /// `uint8_t`.
    U8,
    /// `int8_t`.
    I8,
    /// `uint16_t`.
    U16,
    /// `int16_t`.
    I16,
    /// `uint32_t`.
    U32,
    /// `int32_t`.
    I32,
    /// `uint64_t`.
    U64,
    /// `int64_t`.
    I64,
    /// `float`.
    F32,
    /// `double`.
    F64,
    /// `MusterEntity`.
    Entity,
    /// `MusterPlayer`.
    Player,
    /// An array of `count` chars, which holds text that ends in NUL.
    Text,
    /// An enum of 32 bits, whose values count its `variants` from zero.
    Enum,
    /// A struct of the field's `type`.
    Struct,
}

choices!(MusterKind::Struct);

/// A shared member of a struct. From `min` on, each setting is the attribute of that name in Rust.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MusterField {
    /// Its name. `MUSTER_FIELD` fills in this and the offset.
    pub name: *const c_char,
    /// Its `offsetof`.
    pub offset: usize,
    /// Its type.
    pub kind: MaybeUninit<MusterKind>,
    /// The length of an array, or zero for one value.
    pub count: usize,
    /// Whether only the first items of the array are in use, and are sent.
    pub is_list: bool,
    /// For a list: the offset of the `uint32_t` that says how many.
    pub length_offset: usize,
    /// For a struct: its type.
    pub r#type: MusterType,
    /// For an enum: its name.
    pub enum_name: *const c_char,
    /// For an enum: the names of its values.
    pub variants: *const *const c_char,
    /// How many `variants` there are.
    pub variant_count: usize,
    /// The least value. With `min` and `max` both zero there is no range, and numbers are sent whole.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// Whether `max` itself is left out of the range.
    pub excludes_max: bool,
    /// Floats in a range are rounded to a multiple of this.
    pub step: f64,
    /// With a range, the step that fits so many bits. With none, four floats are a quaternion: x, y, z, w.
    pub bits: u32,
    /// NULL, or the field that is this one's change per second.
    pub rate: *const c_char,
    /// If above zero, it is sent only when a guest's curve would be off by more than this.
    pub tolerance: f64,
    /// Whether the range is a circle, as for an angle.
    pub wrap: bool,
    /// Whether views never blend it.
    pub snap: bool,
    /// The most characters or items, if not as many as the array holds. SIZE_MAX is no limit. A value
    /// that then arrives and does not fit is cut short, and its reader gets `MUSTER_TOO_SMALL`.
    pub max_len: usize,
    /// In input, whether each `true` counts once.
    pub press: bool,
    /// In input, whether values add up between ticks.
    pub sum: bool,
}

impl MusterField {
    /// The field of the struct `owner` of `size` bytes, and where it lies there. Its pointers are
    /// as their comments say.
    pub(super) unsafe fn read(&self, owner: &str, size: usize) -> Outcome<(Field, Storage)> {
        // SAFETY: the caller's promise.
        let name = unsafe { text(self.name, &format!("the name of a field of {owner}")) }?;
        // SAFETY: the same.
        unsafe { self.read_named(name, size) }.map_err(|it| {
            it.code.because(format!(
                "`{owner}.{name}` cannot be defined: {}",
                it.message
            ))
        })
    }

    unsafe fn read_named(&self, name: &str, size: usize) -> Outcome<(Field, Storage)> {
        // SAFETY: the caller's promise.
        let ((kind, item), rate) = unsafe { (self.item()?, optional_text(self.rate, "rate")?) };
        let (kind, extent, room) = match (&item, self.is_list, self.count) {
            (Item::Text, true, _) => return Err(MusterBadType.because("text cannot be a list")),
            (Item::Text, _, 0) | (_, true, 0) => {
                return Err(MusterBadType.because("it needs a `count`, the length of its array"));
            }
            (Item::Text, _, count) => (kind, Extent::Array(count), Some(count - 1)),
            (_, true, capacity) => {
                let length_at = self.length_offset;
                (
                    kind.list(),
                    Extent::List {
                        capacity,
                        length_at,
                    },
                    Some(capacity),
                )
            }
            (_, _, 0) => (kind, Extent::One, None),
            (_, _, count) => (kind.array(count), Extent::Array(count), None),
        };
        let end = self
            .offset
            .saturating_add(item.size().saturating_mul(self.count.max(1)));
        let length = self.length_offset..self.length_offset.saturating_add(size_of::<u32>());
        if end > size || self.is_list && length.end > size {
            return Err(
                MusterBadType.because(format!("it does not lie within the struct's {size} bytes"))
            );
        }
        if self.is_list && length.start < end && self.offset < length.end {
            return Err(MusterBadType.because("its `length_offset` lies among its items"));
        }
        let max_len = (self.max_len > 0).then_some(self.max_len).or(room);
        let field = max_len
            .into_iter()
            .fold(Field::new(name, kind), Field::max_len);
        let field = rate
            .into_iter()
            .fold(self.with_attributes(field), Field::rate);
        let offset = self.offset;
        Ok((
            field,
            Storage {
                offset,
                item,
                extent,
            },
        ))
    }

    unsafe fn item(&self) -> Outcome<(Kind, Item)> {
        let integer = |kind, bytes, signed| (kind, Item::Integer { bytes, signed });
        Ok(match chosen(self.kind, "kind")? {
            MusterKind::Unset => return Err(MusterBadType.because("it needs a `kind`")),
            MusterKind::Bool => (Kind::Bool, Item::Bool),
            MusterKind::U8 => integer(Kind::U8, 1, false),
            MusterKind::I8 => integer(Kind::I8, 1, true),
            MusterKind::U16 => integer(Kind::U16, 2, false),
            MusterKind::I16 => integer(Kind::I16, 2, true),
            MusterKind::U32 => integer(Kind::U32, 4, false),
            MusterKind::I32 => integer(Kind::I32, 4, true),
            MusterKind::U64 => integer(Kind::U64, 8, false),
            MusterKind::I64 => integer(Kind::I64, 8, true),
            MusterKind::Player => integer(Kind::Player, 4, false),
            MusterKind::F32 => (Kind::F32, Item::Float),
            MusterKind::F64 => (Kind::F64, Item::Double),
            MusterKind::Entity => (Kind::Entity, Item::Entity),
            MusterKind::Text => (Kind::Text, Item::Text),
            // SAFETY: the caller's promise.
            MusterKind::Enum => integer(Kind::Defined(unsafe { self.enumeration() }?), 4, false),
            MusterKind::Struct => {
                let inner = self.r#type.layout()?;
                (Kind::Defined(inner.definition.clone()), Item::Struct(inner))
            }
        })
    }

    unsafe fn enumeration(&self) -> Outcome<Definition> {
        // SAFETY: the caller's promise.
        let (name, variants) = unsafe {
            (
                text(self.enum_name, "enum_name")?,
                array(self.variants, self.variant_count, "variants")?,
            )
        };
        // SAFETY: the same.
        let variants = variants
            .iter()
            .map(|&it| Ok((unsafe { text(it, "variants") }?, Vec::new())));
        Ok(Definition::variants(
            name,
            variants.collect::<Outcome<Vec<_>>>()?,
        )?)
    }

    fn with_attributes(&self, mut field: Field) -> Field {
        field = match (self.min == 0.0 && self.max == 0.0, self.excludes_max) {
            (true, _) => field,
            (false, true) => field.range(self.min..self.max),
            (false, false) => field.range(self.min..=self.max),
        };
        let settings: [Setting<'_, Field>; _] = [
            (self.step != 0.0, &|it| it.step(self.step)),
            (self.bits != 0, &|it| it.bits(self.bits)),
            (self.tolerance != 0.0, &|it| it.tolerance(self.tolerance)),
            (self.wrap, &Field::wrap),
            (self.snap, &Field::snap),
            (self.press, &Field::press),
            (self.sum, &Field::sum),
        ];
        apply(field, &settings)
    }
}
