//! Where each shared member lies in a C struct, and how its numbers are encoded.

use std::sync::Arc;

use muster::__private::data::{intern, type_of};
use muster::__private::derive::{Attrs, IntRange, Scale, SmallestThree, Span, Type};
use muster::dynamic::Definition;

/// The C type of one value.
pub(super) enum Item {
    Bool,
    Integer {
        bytes: usize,
        signed: bool,
    },
    Float,
    Double,
    Entity,
    /// One char of some text.
    Text,
    Struct(Arc<Layout>),
}

impl Item {
    pub fn size(&self) -> usize {
        match self {
            Self::Bool | Self::Text => 1,
            Self::Integer { bytes, .. } => *bytes,
            Self::Float => 4,
            Self::Double | Self::Entity => 8,
            Self::Struct(inner) => inner.size,
        }
    }
}

/// How many items a member has.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    One,
    Array(usize),
    List { capacity: usize, length_at: usize },
}

/// A member, as C has it.
pub(super) struct Storage {
    pub offset: usize,
    pub item: Item,
    pub extent: Extent,
}

/// How one item is encoded.
pub(super) enum Codec {
    Bool,
    /// A lossless integer that takes one lane.
    Narrow {
        span: Span,
        signed: bool,
    },
    /// An integer of 64 bits.
    Wide,
    /// An integer with a range, or an enum.
    Bounded {
        range: IntRange,
        signed: bool,
    },
    Float,
    Double,
    ScaledFloat(Attrs<Scale>),
    ScaledDouble(Attrs<Scale>),
    Rotation(Attrs<SmallestThree>),
    Entity,
    Text,
    Struct(Arc<Layout>),
}

/// A shared member of a struct.
pub(super) struct Member {
    /// `Type.field`.
    pub name: &'static str,
    pub offset: usize,
    /// The bytes of one item. A rotation is one item, and so is a whole text.
    pub stride: usize,
    /// How many items the struct has room for.
    pub count: usize,
    /// Where a list's length lies.
    pub length_at: Option<usize>,
    pub max_len: usize,
    /// Whether it goes in a component's blob.
    pub is_packed: bool,
    pub codec: Codec,
}

/// A C struct that stands for a definition.
pub(crate) struct Layout {
    pub definition: Definition,
    pub size: usize,
    pub(super) members: Vec<Member>,
    /// Whether it has text or a list, which C may have filled wrongly.
    pub(super) needs_checks: bool,
}

impl Layout {
    /// `storage` has one entry for each of the definition's fields.
    pub(super) fn new(definition: Definition, size: usize, storage: Vec<Storage>) -> Self {
        let Type::Struct(record) = type_of(&definition) else {
            unreachable!("a C type is a struct");
        };
        let members = record.fields.iter().zip(storage).map(|(field, storage)| {
            Member::new(
                intern(&format!("{}.{}", record.name, field.name)),
                &field.ty,
                storage,
            )
        });
        Self {
            members: members.collect(),
            needs_checks: !type_of(&definition).is_fixed(),
            definition,
            size,
        }
    }
}

impl Member {
    fn new(
        name: &'static str,
        ty: &Type,
        Storage {
            offset,
            item,
            extent,
        }: Storage,
    ) -> Self {
        let (count, length_at) = match extent {
            Extent::One => (1, None),
            Extent::Array(count) => (count, None),
            Extent::List {
                capacity,
                length_at,
            } => (capacity, Some(length_at)),
        };
        let (item_type, max_len, stride, count) = match ty {
            Type::Text(max) => (ty, *max, count, 1),
            Type::Rotation(_) => (ty, 1, count * item.size(), 1),
            Type::Array(inner, max) | Type::List(inner, max) => {
                (&**inner, *max, item.size(), count)
            }
            _ => (ty, 1, item.size(), 1),
        };
        Self {
            name,
            offset,
            stride,
            count,
            length_at,
            max_len,
            is_packed: !matches!(ty, Type::Struct(_)) && !ty.is_fixed(),
            codec: Codec::new(name, item_type, item),
        }
    }
}

impl Codec {
    fn new(field: &'static str, ty: &Type, item: Item) -> Self {
        let attrs = Attrs {
            field,
            ..Attrs::PLAIN
        };
        match (item, ty) {
            (Item::Bool, _) => Self::Bool,
            (Item::Entity, _) => Self::Entity,
            (Item::Text, _) => Self::Text,
            (Item::Struct(inner), _) => Self::Struct(inner),
            (Item::Float, Type::Scaled(scale)) => Self::ScaledFloat(attrs.with(*scale)),
            (Item::Float, Type::Rotation(codec)) => Self::Rotation(attrs.with(*codec)),
            (Item::Float, _) => Self::Float,
            (Item::Double, Type::Scaled(scale)) => Self::ScaledDouble(attrs.with(*scale)),
            (Item::Double, _) => Self::Double,
            (Item::Integer { signed, .. }, &Type::Bounded(range)) => {
                Self::Bounded { range, signed }
            }
            (Item::Integer { signed, .. }, Type::Enum(_, variants)) => {
                let range = IntRange::new(0, variants.len() as i128, false);
                Self::Bounded { range, signed }
            }
            (Item::Integer { bytes: 8, .. }, _) => Self::Wide,
            (Item::Integer { signed, .. }, Type::Integer(it)) => Self::Narrow {
                span: it.span(),
                signed,
            },
            // A player's id.
            (Item::Integer { signed, .. }, _) => Self::Narrow {
                span: Span::FULL,
                signed,
            },
        }
    }
}
