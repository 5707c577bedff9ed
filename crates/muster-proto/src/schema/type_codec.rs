//! Encodes a [`Type`] as bits, in the format of `docs/saves.md`.
//!
//! Attributes that do not affect the meaning of a value, such as `rate` and `tolerance`, are left
//! out.

use super::attrs::UNBOUNDED;
use super::quantise::{FloatRange, IntRange, Scale};
use super::rotation::SmallestThree;
use super::types::{Integer, Record, Type};
use crate::base::bits::{BitReader, BitWriter, Malformed};

/// How deep types may nest.
pub(crate) const MAX_DEPTH: usize = 20;
/// The greatest [`Type::weight`].
const MAX_WEIGHT: usize = 1 << 21;
const BAD_TYPE: Malformed = Malformed("a type that no game can have");

/// Reads a name. It may be shown to people, so its control characters are replaced.
pub(crate) fn read_name(bits: &mut BitReader<'_>) -> Result<String, Malformed> {
    Ok(String::from_utf8_lossy(&bits.prefixed_bytes()?).replace(char::is_control, "\u{fffd}"))
}

fn read_array<const N: usize>(bits: &mut BitReader<'_>) -> [u8; N] {
    [(); N].map(|()| bits.bits(8) as u8)
}

pub(crate) fn write(ty: &Type, out: &mut BitWriter) {
    let mut head = |tag, numbers: &[usize]| {
        out.number(tag);
        numbers.iter().for_each(|&number| out.number(number as u64));
    };
    match ty {
        Type::Bool => head(0, &[]),
        Type::Char => head(1, &[]),
        Type::Integer(integer) => head(2, &[integer.bits as usize, integer.signed.into()]),
        Type::Bounded(IntRange { low, high }) => {
            head(3, &[]);
            out.bytes([low, high].map(|end| end.to_le_bytes()).as_flattened());
        }
        Type::Float => head(4, &[]),
        Type::Double => head(5, &[]),
        Type::Scaled(Scale { ends, step, .. }) => {
            head(6, &[ends.closed.into(), ends.wrap.into()]);
            let numbers = [ends.low, ends.high, *step];
            out.bytes(numbers.map(f64::to_le_bytes).as_flattened());
        }
        Type::Rotation(codec) => head(7, &[codec.bits as usize]),
        Type::Entity => head(8, &[]),
        Type::Text(max) => head(9, &[*max]),
        Type::Array(_, len) => head(10, &[*len]),
        Type::List(_, max) => head(11, &[*max]),
        Type::Option(_) => head(12, &[]),
        Type::Struct(record) => {
            head(13, &[]);
            write_record(record, out);
        }
        Type::Enum(name, variants) => {
            head(14, &[]);
            out.prefixed_bytes(name.as_bytes());
            out.number(variants.len() as u64);
            variants.iter().for_each(|each| write_record(each, out));
        }
        Type::Recursive(_) => head(15, &[]),
    }
    if let Type::Array(item, _) | Type::List(item, _) | Type::Option(item) = ty {
        write(item, out);
    }
}

fn write_record(record: &Record, out: &mut BitWriter) {
    out.prefixed_bytes(record.name.as_bytes());
    out.number(record.fields.len() as u64);
    for field in &record.fields {
        out.prefixed_bytes(field.name.as_bytes());
        write(&field.ty, out);
    }
}

pub(crate) fn read(bits: &mut BitReader<'_>) -> Result<Type, Malformed> {
    let ty = read_within(MAX_DEPTH, bits)?;
    (ty.weight() <= MAX_WEIGHT).then_some(ty).ok_or(BAD_TYPE)
}

fn read_within(depth: usize, bits: &mut BitReader<'_>) -> Result<Type, Malformed> {
    let depth = depth.checked_sub(1).ok_or(BAD_TYPE)?;
    let size = |bits: &mut BitReader<'_>| bits.number_up_to(UNBOUNDED as u64) as usize;
    let ty = match bits.number() {
        0 => Type::Bool,
        1 => Type::Char,
        2 => match (bits.number(), bits.number() == 1) {
            (width @ (8 | 16 | 32 | 64 | 128), signed) => Type::Integer(Integer {
                bits: width as u32,
                signed,
            }),
            _ => return Err(BAD_TYPE),
        },
        3 => {
            let [low, high] = [(); 2].map(|()| i128::from_le_bytes(read_array(bits)));
            match high.checked_sub(low).map(i32::try_from) {
                Some(Ok(0..)) => Type::Bounded(IntRange { low, high }),
                _ => return Err(BAD_TYPE),
            }
        }
        4 => Type::Float,
        5 => Type::Double,
        6 => Type::Scaled(read_scale(bits)?),
        7 => match bits.number() {
            width @ 4..=20 => Type::Rotation(SmallestThree::new(width as u32)),
            _ => return Err(BAD_TYPE),
        },
        8 => Type::Entity,
        9 => Type::Text(size(bits)),
        tag @ (10 | 11) => {
            let (len, item) = (size(bits), Box::new(read_within(depth, bits)?));
            match tag {
                10 => Type::Array(item, len),
                _ => Type::List(item, len),
            }
        }
        12 => Type::Option(Box::new(read_within(depth, bits)?)),
        13 => Type::Struct(read_record(depth, bits)?),
        14 => {
            let name = read_name(bits)?;
            let variants = bits.list(|bits| read_record(depth, bits))?;
            if variants.is_empty() {
                return Err(BAD_TYPE);
            }
            Type::Enum(name, variants)
        }
        _ => return Err(BAD_TYPE),
    };
    bits.check().map(|()| ty)
}

fn read_scale(bits: &mut BitReader<'_>) -> Result<Scale, Malformed> {
    let [closed, wrap] = [(); 2].map(|()| bits.number() == 1);
    let [low, high, step] = [(); 3].map(|()| f64::from_le_bytes(read_array(bits)));
    let ends = FloatRange {
        low,
        high,
        closed,
        wrap,
    };
    Scale::checked_by_step(ends, step).or(Err(BAD_TYPE))
}

fn read_record(depth: usize, bits: &mut BitReader<'_>) -> Result<Record, Malformed> {
    let name = read_name(bits)?;
    let fields = bits.list(|bits| Ok((read_name(bits)?, read_within(depth, bits)?)))?;
    Ok(Record::new(&name, fields))
}

/// Whether values of the two types have the same lanes and blobs.
pub(crate) fn is_same(a: &Type, b: &Type) -> bool {
    let [a, b] = [a, b].map(|ty| {
        let mut out = BitWriter::new();
        write(ty, &mut out);
        out
    });
    a.as_bytes() == b.as_bytes()
}
