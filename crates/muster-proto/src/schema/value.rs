//! A value of any replicated type, for code that has the type's description but no Rust type.

use std::fmt;

use super::codec::Source;
use super::quantise::Span;
use super::scalars::CHAR;
use super::types::{Integer, Record, Type};
use crate::base::ids::EntityId;

/// A value with the names of its parts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A `bool`.
    Bool(bool),
    /// Any integer but a `u128` above `i128::MAX`.
    Integer(i128),
    /// Such a `u128`.
    Huge(u128),
    /// A lossless `f32`, or an element of a rotation.
    Float(f32),
    /// A lossless `f64`, or a quantised float.
    Double(f64),
    /// An entity's id.
    Entity(EntityId),
    /// A string or a `char`.
    Text(String),
    /// An array, a collection or a rotation.
    List(Vec<Value>),
    /// An `Option`.
    Option(Option<Box<Value>>),
    /// The fields of a struct or tuple.
    Record(Vec<(String, Value)>),
    /// A variant's name and fields.
    Variant(String, Vec<(String, Value)>),
}

impl Value {
    /// What sort of value it is, for an error.
    pub(super) fn sort(&self) -> &'static str {
        match self {
            Self::Bool(_) => "a bool",
            Self::Integer(_) | Self::Huge(_) => "an integer",
            Self::Float(_) | Self::Double(_) => "a float",
            Self::Entity(_) => "an entity",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Option(_) => "an option",
            Self::Record(_) => "a struct",
            Self::Variant(..) => "an enum",
        }
    }

    /// Reads a value of type `ty`, making the calls on `source` that derived code would.
    pub(crate) fn read(ty: &Type, source: &mut impl Source) -> Self {
        match ty {
            Type::Struct(_) => Self::read_from(ty, source),
            _ if ty.is_fixed() => Self::read_from(ty, source),
            _ => Self::read_from(ty, source.packed()),
        }
    }

    fn read_from(ty: &Type, source: &mut impl Source) -> Self {
        match ty {
            Type::Bool => Self::Bool(source.lane(Span::up_to(1)) != 0),
            Type::Char => {
                let code = source.lane(CHAR) as u32;
                Self::Text(char::from_u32(code).unwrap_or('\u{fffd}').into())
            }
            Type::Integer(integer) => read_integer(*integer, source),
            Type::Bounded(bounds) => {
                Self::Integer(bounds.origin() + i128::from(source.lane(bounds.span())))
            }
            Type::Float => Self::Float(source.float()),
            Type::Double => Self::Double(source.double()),
            Type::Scaled(scale) => Self::Double(source.scaled(scale)),
            Type::Rotation(codec) => Self::List(source.rotation(*codec).map(Self::Float).into()),
            Type::Entity => Self::Entity(source.entity()),
            Type::Text(max) => Self::Text(source.text(*max)),
            Type::Array(item, len) => {
                Self::List((0..*len).map(|_| Self::read(item, source)).collect())
            }
            Type::List(item, max) => {
                let len = source.length(item.weight().saturating_mul(8), *max);
                let items =
                    (0..len).map_while(|_| source.is_good().then(|| Self::read(item, source)));
                Self::List(items.collect())
            }
            Type::Option(item) if source.lane(Span::up_to(1)) == 0 => {
                source.pad(item.lanes());
                Self::Option(None)
            }
            Type::Option(item) => Self::Option(Some(Box::new(Self::read(item, source)))),
            Type::Struct(record) => Self::Record(read_fields(record, source)),
            Type::Enum(_, variants) => {
                let tag = source.lane(Span::up_to(variants.len() as i32 - 1)) as usize;
                source.pad(Record::lanes_of(&variants[..tag]));
                let fields = read_fields(&variants[tag], source);
                source.pad(Record::lanes_of(&variants[tag + 1..]));
                Self::Variant(variants[tag].name.clone(), fields)
            }
            Type::Recursive(_) => Self::Record(Vec::new()),
        }
    }
}

/// Much as `Debug` shows the Rust value.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut record = |name: &str, fields: &[(String, Self)]| {
            let mut record = f.debug_struct(name);
            for (name, value) in fields {
                record.field(name, &format_args!("{value}"));
            }
            record.finish()
        };
        match self {
            Self::Record(fields) => record("", fields),
            Self::Variant(name, fields) => record(name, fields),
            Self::Bool(it) => write!(f, "{it}"),
            Self::Integer(it) => write!(f, "{it}"),
            Self::Huge(it) => write!(f, "{it}"),
            Self::Float(it) => write!(f, "{it:?}"),
            Self::Double(it) => write!(f, "{it:?}"),
            Self::Entity(it) => write!(f, "{it}"),
            Self::Text(it) => write!(f, "{it:?}"),
            Self::Option(None) => f.write_str("None"),
            Self::Option(Some(it)) => write!(f, "Some({it})"),
            Self::List(items) => {
                let items = items
                    .iter()
                    .map(|it| fmt::from_fn(move |f| write!(f, "{it}")));
                f.debug_list().entries(items).finish()
            }
        }
    }
}

pub(super) fn read_fields(record: &Record, source: &mut impl Source) -> Vec<(String, Value)> {
    let fields = record.fields.iter();
    fields
        .map(|field| (field.name.clone(), Value::read(&field.ty, source)))
        .collect()
}

fn read_integer(integer: Integer, source: &mut impl Source) -> Value {
    Value::Integer(match (integer.bits, integer.signed) {
        (..=32, true) => source.lane(integer.span()).into(),
        (..=32, false) => (source.lane(integer.span()) as u32).into(),
        (64, true) => source.wide().into(),
        (64, false) => (source.wide() as u64).into(),
        (_, signed) => match i128::from(source.wide() as u64) | i128::from(source.wide()) << 64 {
            number @ ..0 if !signed => return Value::Huge(number as u128),
            number => number,
        },
    })
}
