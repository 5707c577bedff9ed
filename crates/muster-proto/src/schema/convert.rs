//! Converts a [`Value`] to a type, which may differ from the one that it was read with.
//!
//! Fields and variants are matched by name. A field that the value lacks comes from its struct's
//! `Default`, or else is zero.

use std::cell::LazyCell;
use std::fmt;
use std::ops::RangeInclusive;

use super::attrs::Attrs;
use super::codec::Sink;
use super::data::Decode;
use super::names::intern;
use super::packed::{PackedSink, PackedSource, unpack};
use super::quantise::Span;
use super::rotation::Quaternion;
use super::scalars::CHAR;
use super::types::{Integer, Record, Type};
use super::value::{Value, read_fields};
use super::{Clamps, DefaultValue};
use crate::base::bits::BitWriter;
use crate::base::ids::EntityId;

/// Why a value does not fit a type.
#[derive(Debug)]
pub(crate) struct ConversionError {
    /// The names of the fields that lead to the part that does not fit, outermost first.
    path: Vec<String>,
    reason: String,
}

impl fmt::Display for ConversionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.is_empty() {
            true => write!(f, "it {}", self.reason),
            false => write!(f, "`{}` {}", self.path.join("."), self.reason),
        }
    }
}

/// What becomes of a number that is out of range.
#[derive(Clone, Copy)]
enum Overflow<'a> {
    Refused,
    /// With the names of the record and the field that it is in.
    Clamped(&'a str, &'a str),
}

impl<'a> Overflow<'a> {
    fn within(self, record: &'a Record, field: &'a str) -> Self {
        match self {
            Self::Clamped(..) if !record.name.is_empty() => Self::Clamped(&record.name, field),
            _ => self,
        }
    }

    /// Reports that `value` does not fit, or fails.
    #[cold]
    fn report(self, value: impl fmt::Debug, sink: &mut impl Sink) -> Result {
        match self {
            Self::Refused => fail(format!("holds {value:?}, which is outside its range now")),
            Self::Clamped(record, field) => {
                sink.clamped(intern(&format!("{record}.{field}")), &value);
                Ok(())
            }
        }
    }
}

type Result<T = ()> = std::result::Result<T, ConversionError>;

impl Value {
    /// Writes the value as a `ty`, making the calls on `sink` that derived code would. A number
    /// that is out of range is an error, and is never clamped.
    pub(crate) fn write(&self, ty: &Type, sink: &mut impl Sink) -> Result {
        write(ty, Some(self), Overflow::Refused, sink)
    }

    /// The same, but a number that is out of range is clamped and reported, as a Rust type's is.
    pub(super) fn write_clamped(&self, ty: &Type, sink: &mut impl Sink) -> Result {
        write(ty, Some(self), Overflow::Clamped("", ""), sink)
    }

    /// The value as `decoder` makes it, whose type is `ty`.
    pub(crate) fn read_by<D: Decode>(&self, decoder: &D, ty: &Type) -> Option<D::Output> {
        unpack(decoder, &self.to_packed(ty).ok()?).ok()
    }

    /// The value in the packed form of a `ty`.
    pub(crate) fn to_packed(&self, ty: &Type) -> Result<Vec<u8>> {
        let (mut packed, clamps) = (BitWriter::new(), Clamps::default());
        self.write(ty, &mut PackedSink::new(&mut packed, &clamps))?;
        Ok(packed.into_bytes())
    }

    /// The value that untrusted bytes hold, if they are exactly one packed `ty`.
    pub(crate) fn from_packed(ty: &Type, bytes: &[u8]) -> Option<Self> {
        let mut source = PackedSource::new(bytes);
        let value = Self::read(ty, &mut source);
        source.finish().ok().and(Some(value))
    }

    /// The path, such as `Cargo.hold.mass`, of the first field that [`write`](Self::write) would
    /// drop because `ty` lacks it, other than those in `ignored`. `path` is this value's own.
    pub(crate) fn dropped_field(
        &self,
        ty: &Type,
        path: &str,
        ignored: &[String],
    ) -> Option<String> {
        let among = |record: &Record, fields: &[(String, Self)], path: &str| {
            fields.iter().find_map(|(name, value)| {
                let path = format!("{path}.{name}");
                match record.field(name) {
                    Some(field) => value.dropped_field(&field.ty, &path, ignored),
                    None => (!ignored.contains(&path)).then_some(path),
                }
            })
        };
        let within = |value: &Self, item: &Type| value.dropped_field(item, path, ignored);
        match (ty, self) {
            (Type::Struct(record), Self::Record(fields)) => among(record, fields, path),
            (Type::Enum(_, variants), Self::Variant(name, fields)) => {
                let variant = variants.iter().find(|variant| variant.name == *name)?;
                among(variant, fields, &format!("{path}.{name}"))
            }
            (Type::Array(item, _) | Type::List(item, _), Self::List(items)) => {
                items.iter().find_map(|each| within(each, item))
            }
            (Type::Option(item), Self::Option(inner)) => within(inner.as_deref()?, item),
            (Type::Option(item), bare) => within(bare, item),
            _ => None,
        }
    }
}

fn fail<T>(reason: impl Into<String>) -> Result<T> {
    let (path, reason) = (Vec::new(), reason.into());
    Err(ConversionError { path, reason })
}

fn other_kind<T>(value: &Value, wanted: &str) -> Result<T> {
    let found = value.sort();
    fail(format!("was {found} and is now {wanted}"))
}

/// A `value` of `None` is missing, and is written as the zero of its type.
fn write(ty: &Type, value: Option<&Value>, overflow: Overflow<'_>, sink: &mut impl Sink) -> Result {
    match ty {
        Type::Struct(_) => write_to(ty, value, overflow, sink),
        _ if ty.is_fixed() => write_to(ty, value, overflow, sink),
        _ => write_to(ty, value, overflow, sink.packed()),
    }
}

fn write_to(
    ty: &Type,
    value: Option<&Value>,
    overflow: Overflow<'_>,
    sink: &mut impl Sink,
) -> Result {
    match (ty, value) {
        (Type::Bool, None) => sink.lane(0, Span::up_to(1)),
        (Type::Bool, Some(&Value::Bool(on))) => sink.lane(on.into(), Span::up_to(1)),
        (Type::Bool, Some(other)) => return other_kind(other, "a bool"),
        (Type::Char, _) => {
            let letter = text(value, 1)?.chars().next().unwrap_or_default();
            sink.lane(letter as i32, CHAR);
        }
        (Type::Integer(integer), _) => write_integer(*integer, value, overflow, sink)?,
        (Type::Bounded(bounds), _) => {
            let number = to_integer(value, bounds.low..=bounds.high, overflow, sink)?;
            sink.lane((number - bounds.origin()) as i32, bounds.span());
        }
        (Type::Float, _) => sink.lane((to_float(value)? as f32).to_bits() as i32, Span::FULL),
        (Type::Double, _) => sink.wide(to_float(value)?.to_bits() as i64),
        (Type::Scaled(scale), None) => sink.lane(0, scale.span),
        (Type::Scaled(scale), _) => match to_float(value)? {
            number if scale.accepts(number) => sink.scaled(number, &Attrs::PLAIN.with(*scale)),
            number => {
                overflow.report(format_args!("{number}"), sink)?;
                sink.lane(scale.lane(number), scale.span);
            }
        },
        (Type::Rotation(codec), _) => {
            const IDENTITY: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
            let mut elements = IDENTITY;
            for (element, item) in elements.iter_mut().zip(items(value, 4)?) {
                *element = to_float(Some(item))? as f32;
            }
            if codec.lanes(Quaternion(elements.map(f64::from))).is_none() {
                if matches!(overflow, Overflow::Clamped(..)) {
                    overflow.report(elements, sink)?;
                }
                elements = IDENTITY;
            }
            sink.rotation(elements, &Attrs::PLAIN.with(*codec));
        }
        (Type::Entity, None) => sink.entity(EntityId::default()),
        (Type::Entity, Some(&Value::Entity(id))) => sink.entity(id),
        (Type::Entity, Some(other)) => return other_kind(other, "an entity"),
        (Type::Text(max), _) => sink.text(text(value, *max)?, *max, Attrs::PLAIN.field),
        (Type::Array(item, len), _) => {
            let items = items(value, *len)?;
            (0..*len).try_for_each(|index| write(item, items.get(index), overflow, sink))?;
        }
        (Type::List(item, max), _) => {
            let items = items(value, *max)?;
            sink.length(items.len(), 1, *max, Attrs::PLAIN.field);
            (items.iter()).try_for_each(|each| write(item, Some(each), overflow, sink))?;
        }
        (Type::Option(item), None | Some(Value::Option(None))) => {
            sink.lane(0, Span::up_to(1));
            sink.pad(item.lanes());
        }
        (Type::Option(item), Some(value)) => {
            sink.lane(1, Span::up_to(1));
            match value {
                Value::Option(inner) => write(item, inner.as_deref(), overflow, sink)?,
                bare => write(item, Some(bare), overflow, sink)?,
            }
        }
        (Type::Struct(record), None) => write_fields(record, &record.default, &[], overflow, sink)?,
        (Type::Struct(record), Some(Value::Record(fields))) => {
            write_fields(record, &record.default, fields, overflow, sink)?
        }
        (Type::Struct(_), Some(other)) => return other_kind(other, "a struct"),
        (Type::Enum(_, variants), _) => write_variant(variants, value, overflow, sink)?,
        (Type::Recursive(_), _) => return fail("contains itself"),
    }
    Ok(())
}

fn write_fields(
    record: &Record,
    default: &DefaultValue,
    given: &[(String, Value)],
    overflow: Overflow<'_>,
    sink: &mut impl Sink,
) -> Result {
    let defaults = LazyCell::new(|| {
        let packed = default.packed();
        packed.map_or(Vec::new(), |it| {
            read_fields(record, &mut PackedSource::new(&it))
        })
    });
    record.fields.iter().try_for_each(|field| {
        let has_name = |(name, _): &&(String, Value)| *name == field.name;
        let value = (given.iter().find(has_name)).or_else(|| defaults.iter().find(has_name));
        let overflow = overflow.within(record, &field.name);
        write(&field.ty, value.map(|(_, value)| value), overflow, sink).map_err(|mut error| {
            error.path.insert(0, field.name.clone());
            error
        })
    })
}

fn write_variant(
    variants: &[Record],
    value: Option<&Value>,
    overflow: Overflow<'_>,
    sink: &mut impl Sink,
) -> Result {
    let (tag, fields) = match value {
        None => (0, &[][..]),
        Some(Value::Variant(name, fields)) => {
            match variants.iter().position(|variant| variant.name == *name) {
                Some(tag) => (tag, &fields[..]),
                None => return fail(format!("holds the variant `{name}`, which is gone")),
            }
        }
        Some(other) => return other_kind(other, "an enum"),
    };
    sink.lane(tag as i32, Span::up_to(variants.len() as i32 - 1));
    sink.pad(Record::lanes_of(&variants[..tag]));
    write_fields(&variants[tag], &DefaultValue::NONE, fields, overflow, sink)?;
    sink.pad(Record::lanes_of(&variants[tag + 1..]));
    Ok(())
}

fn write_integer(
    integer: Integer,
    value: Option<&Value>,
    overflow: Overflow<'_>,
    sink: &mut impl Sink,
) -> Result {
    let spare = 128 - integer.bits;
    let number = match (value, integer.signed) {
        (Some(&Value::Huge(number)), false) if spare == 0 => number as i128,
        (_, true) => to_integer(
            value,
            i128::MIN >> spare..=i128::MAX >> spare,
            overflow,
            sink,
        )?,
        (_, false) => to_integer(
            value,
            0..=(u128::MAX >> spare.max(1)) as i128,
            overflow,
            sink,
        )?,
    };
    match integer.bits {
        ..=32 => sink.lane(number as i32, integer.span()),
        64 => sink.wide(number as i64),
        _ => {
            sink.wide(number as i64);
            sink.wide((number >> 64) as i64);
        }
    }
    Ok(())
}

fn to_integer(
    value: Option<&Value>,
    range: RangeInclusive<i128>,
    overflow: Overflow<'_>,
    sink: &mut impl Sink,
) -> Result<i128> {
    let (low, high) = (*range.start(), *range.end());
    match value {
        None => Ok(0.clamp(low, high)),
        Some(&Value::Integer(number)) if range.contains(&number) => Ok(number),
        Some(&Value::Integer(it)) => overflow.report(it, sink).map(|()| it.clamp(low, high)),
        Some(Value::Huge(number)) => overflow.report(number, sink).map(|()| high),
        Some(other) => other_kind(other, "an integer"),
    }
}

fn to_float(value: Option<&Value>) -> Result<f64> {
    match value {
        None => Ok(0.0),
        Some(&Value::Float(number)) => Ok(number.into()),
        Some(&Value::Double(number)) => Ok(number),
        Some(&Value::Integer(number)) => Ok(number as f64),
        Some(other) => other_kind(other, "a float"),
    }
}

fn text(value: Option<&Value>, max: usize) -> Result<&str> {
    match value {
        None => Ok(""),
        Some(Value::Text(text)) => match text.chars().count() {
            len if len > max => fail(format!("holds {len} characters, and has room for {max}")),
            _ => Ok(text),
        },
        Some(other) => other_kind(other, "text"),
    }
}

fn items(value: Option<&Value>, max: usize) -> Result<&[Value]> {
    match value {
        None => Ok(&[]),
        Some(Value::List(items)) => match items.len() {
            len if len > max => fail(format!("holds {len} items, and has room for {max}")),
            _ => Ok(items),
        },
        Some(other) => other_kind(other, "a list"),
    }
}
