//! One field of a definition, with the attributes that `#[net(...)]` would give it.

use std::ops::{Bound, RangeBounds};

use crate::base::ids::{PlayerId, Team, TickNumber};
use crate::schema::quantise::Checked;
use crate::schema::types::Integer;
use crate::schema::{
    FieldType, FloatRange, InputRole, IntRange, Record, Scale, SmallestThree, Summed, Type,
    UNBOUNDED, describe,
};

use super::definition::{Definition, type_of};

/// The type of a [`Field`]. Each stands for the Rust type of that name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the numbers need no words")]
pub enum Kind {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
    Char,
    /// A `String`.
    Text,
    /// An [`EntityId`](crate::EntityId).
    Entity,
    /// A [`PlayerId`]. Its value is a struct whose field `0` is the number, as are the next two.
    Player,
    /// A [`Team`].
    Team,
    /// A [`TickNumber`].
    Tick,
    /// So many items. Vectors and quaternions are arrays of `F32`.
    Array(Box<Kind>, usize),
    /// A `Vec`, or any other collection.
    List(Box<Kind>),
    Option(Box<Kind>),
    /// Its value is a struct whose fields are `0`, `1` and so on.
    Tuple(Vec<Kind>),
    /// Another struct or enum.
    Defined(Definition),
}

impl Kind {
    /// An array of these.
    pub fn array(self, len: usize) -> Self {
        Self::Array(self.into(), len)
    }

    /// A list of these.
    pub fn list(self) -> Self {
        Self::List(self.into())
    }

    /// One of these, or none.
    pub fn option(self) -> Self {
        Self::Option(self.into())
    }

    fn integer(&self) -> Option<Integer> {
        let (bits, signed) = match self {
            Self::U8 => (8, false),
            Self::I8 => (8, true),
            Self::U16 => (16, false),
            Self::I16 => (16, true),
            Self::U32 => (32, false),
            Self::I32 => (32, true),
            Self::U64 => (64, false),
            Self::I64 => (64, true),
            _ => return None,
        };
        Some(Integer { bits, signed })
    }

    fn describe(&self, numbers: Numbers, max_len: usize) -> Checked<Type> {
        let inner = |item: &Self| item.describe(numbers, max_len);
        Ok(match (self, numbers) {
            (Self::Array(item, 4), Numbers::Rotation(codec)) if **item == Self::F32 => {
                Type::Rotation(codec)
            }
            (Self::Array(item, len), _) => Type::Array(inner(item)?.into(), *len),
            (Self::List(item), _) => Type::List(inner(item)?.into(), max_len),
            (Self::Option(item), _) => Type::Option(inner(item)?.into()),
            (Self::Tuple(items), _) => {
                let items = items.iter().map(inner).collect::<Checked<Vec<_>>>()?;
                let names = (0..).map(|index: usize| index.to_string());
                Type::Struct(Record::new("", names.zip(items)))
            }
            (Self::F32 | Self::F64, Numbers::Scaled(scale)) => Type::Scaled(scale),
            (Self::F32 | Self::F64, Numbers::Summed) => Type::Scaled(Summed::SCALE),
            (Self::F32, Numbers::Lossless) => Type::Float,
            (Self::F64, Numbers::Lossless) => Type::Double,
            (Self::Bool, Numbers::Lossless) => Type::Bool,
            (Self::Char, Numbers::Lossless) => Type::Char,
            (Self::Text, Numbers::Lossless) => Type::Text(max_len),
            (Self::Entity, Numbers::Lossless) => Type::Entity,
            (Self::Player, Numbers::Lossless) => describe::<PlayerId>(),
            (Self::Team, Numbers::Lossless) => describe::<Team>(),
            (Self::Tick, Numbers::Lossless) => describe::<TickNumber>(),
            (Self::Defined(other), Numbers::Lossless) => type_of(other).clone(),
            _ => match (self.integer(), numbers) {
                (Some(it), Numbers::Lossless) => Type::Integer(it),
                (Some(it), Numbers::Summed) if it.bits <= 32 => Type::Integer(it),
                (Some(it), Numbers::Bounded(ends)) => Type::Bounded(bounds(it, ends)?),
                (_, Numbers::Summed) => {
                    return Err("only floats and integers of up to 32 bits can be a `sum`");
                }
                _ => return Err(UNSUITABLE),
            },
        })
    }
}

const UNSUITABLE: &str = "floats take `range` with `step` or `bits`, integers take `range` alone, and rotations take `bits` alone";

fn bounds(integer: Integer, ends: FloatRange) -> Checked<IntRange> {
    if ends.low.fract() != 0.0 || ends.high.fract() != 0.0 {
        return Err("an integer's `range` needs whole numbers");
    }
    let range = IntRange::checked(ends.low as i128, ends.high as i128, ends.closed)?;
    let low = -(i128::from(integer.signed) << (integer.bits - 1));
    let high = low + (1 << integer.bits) - 1;
    (range.fits(IntRange { low, high }).then_some(range))
        .ok_or("this `range` does not fit the field's type")
}

/// How a field's numbers are encoded.
#[derive(Clone, Copy)]
enum Numbers {
    Lossless,
    Scaled(Scale),
    Bounded(FloatRange),
    Rotation(SmallestThree),
    Summed,
}

/// A field of a [`Definition`]. Each method is the [`#[net(...)]`](trait@crate::Replicate)
/// attribute of that name.
#[derive(Clone, Debug)]
#[must_use]
pub struct Field {
    pub(super) name: String,
    kind: Kind,
    range: Option<(Bound<f64>, Bound<f64>)>,
    step: Option<f64>,
    bits: Option<u32>,
    rate: Option<String>,
    tolerance: Option<f64>,
    max_len: Option<usize>,
    wrap: bool,
    snap: bool,
    role: InputRole,
}

impl Field {
    /// A field that travels losslessly. Those of a tuple struct are named `0`, `1` and so on.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            range: None,
            step: None,
            bits: None,
            rate: None,
            tolerance: None,
            max_len: None,
            wrap: false,
            snap: false,
            role: InputRole::Held,
        }
    }

    /// The values that it holds, as `low..high` or `low..=high`. Floats also need a `step` or `bits`.
    pub fn range(mut self, range: impl RangeBounds<f64>) -> Self {
        self.range = Some((range.start_bound().cloned(), range.end_bound().cloned()));
        self
    }

    /// Rounds floats to a multiple of `step`.
    pub fn step(mut self, step: f64) -> Self {
        self.step = Some(step);
        self
    }

    /// With a `range`, the step that fits so many bits. With none, four `F32` are a rotation.
    pub fn bits(mut self, bits: u32) -> Self {
        self.bits = Some(bits);
        self
    }

    /// The sibling of this name is this field's change per second.
    pub fn rate(mut self, sibling: impl Into<String>) -> Self {
        self.rate = Some(sibling.into());
        self
    }

    /// Sends it only when a guest's curve would be off by more than this.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// At most so many characters or items.
    pub fn max_len(mut self, len: usize) -> Self {
        self.max_len = Some(u32::try_from(len).map_or(UNBOUNDED, |_| len));
        self
    }

    /// The range is a circle, as for an angle.
    pub fn wrap(mut self) -> Self {
        self.wrap = true;
        self
    }

    /// Views never blend between two values.
    pub fn snap(mut self) -> Self {
        self.snap = true;
        self
    }

    /// In input, each `true` counts once.
    pub fn press(mut self) -> Self {
        self.role = InputRole::Press;
        self
    }

    /// In input, values add up between ticks.
    pub fn sum(mut self) -> Self {
        self.role = InputRole::Sum;
        self
    }

    fn numbers(&self) -> Checked<Numbers> {
        let ends = match self.range {
            None => None,
            Some((Bound::Included(low), end @ (Bound::Included(high) | Bound::Excluded(high)))) => {
                let (closed, wrap) = (matches!(end, Bound::Included(_)), self.wrap);
                Some(FloatRange {
                    low,
                    high,
                    closed,
                    wrap,
                })
            }
            Some(_) => return Err("`range` needs both ends"),
        };
        Ok(match (ends, self.step, self.bits) {
            (_, Some(_), Some(_)) => return Err("give `step` or `bits`, not both"),
            (None, Some(_), _) => return Err("`step` needs a `range`"),
            (Some(ends), Some(step), _) => Numbers::Scaled(Scale::checked_by_step(ends, step)?),
            (Some(ends), _, Some(bits)) => Numbers::Scaled(Scale::checked_by_bits(ends, bits)?),
            (Some(ends), ..) => Numbers::Bounded(ends),
            (None, _, Some(bits)) => Numbers::Rotation(SmallestThree::checked(bits)?),
            _ if self.role == InputRole::Sum => Numbers::Summed,
            _ => Numbers::Lossless,
        })
    }

    fn ty(&self) -> Checked<Type> {
        self.kind
            .describe(self.numbers()?, self.max_len.unwrap_or(UNBOUNDED))
    }

    fn is_scaled(&self) -> bool {
        matches!(self.numbers(), Ok(Numbers::Scaled(_)))
    }

    /// Its description, as the derive would make it.
    pub(super) fn describe(&self, siblings: &[Self]) -> Checked<FieldType> {
        let ty = self.ty()?;
        let rate = (self.rate.as_ref()).map(|name| siblings.iter().find(|it| it.name == *name));
        let problem = match rate {
            _ if (self.wrap || rate.is_some()) && !self.is_scaled() => {
                "`wrap` and `rate` need a `range` with a `step` or `bits`"
            }
            Some(None) => "its `rate` is not a field of this type",
            Some(Some(rate)) if !rate.is_scaled() => {
                "its `rate` needs a `range` with a `step` or `bits`"
            }
            Some(Some(rate)) if rate.ty().is_ok_and(|it| it.lanes() != ty.lanes()) => {
                "a field and its `rate` must have as many numbers as each other"
            }
            _ if self.tolerance.is_some() && self.step.is_none() && self.bits.is_none() => {
                "a `tolerance` needs a `range` with a `step` or `bits`, or a rotation's `bits`"
            }
            _ if self.snap && self.tolerance.is_some() => {
                "a field with a `tolerance` follows a curve, so it cannot `snap`"
            }
            _ if self.role == InputRole::Press && ty != Type::Bool => {
                "only a bool can be a `press`"
            }
            _ if self.role == InputRole::Sum
                && (self.wrap || self.range.is_none() && self.bits.is_some()) =>
            {
                "a `sum` cannot `wrap` or be a rotation"
            }
            _ if self.max_len.is_some() && ty.is_fixed() => "`max_len` is for text and lists",
            _ => {
                return Ok(FieldType {
                    name: self.name.clone(),
                    ty,
                    role: self.role,
                    rate: self.rate.clone(),
                    tolerance: self.tolerance,
                    snap: self.snap,
                });
            }
        };
        Err(problem)
    }
}
