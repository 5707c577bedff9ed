//! The run-time description of a replicated type. The derive makes one, and a file stores one.

use std::any::TypeId;
use std::fmt;

use super::attrs::{Attrs, Plain, UNBOUNDED};
use super::codec::{Net, stays_inline};
use super::default_value::DefaultValue;
use super::quantise::{IntRange, Scale, Span};
use super::rotation::SmallestThree;

/// The structure of a value, with its attributes.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// `bool`.
    Bool,
    /// `char`.
    Char,
    /// A lossless integer.
    Integer(Integer),
    /// An integer with a `range`.
    Bounded(IntRange),
    /// A lossless `f32`.
    Float,
    /// A lossless `f64`.
    Double,
    /// A quantised float.
    Scaled(Scale),
    /// A quantised rotation.
    Rotation(SmallestThree),
    /// An entity's id.
    Entity,
    /// A string of at most so many characters.
    Text(usize),
    /// So many items. Vectors are arrays.
    Array(Box<Type>, usize),
    /// At most so many items. A set is a sorted list, and a map is a sorted list of pairs.
    List(Box<Type>, usize),
    /// `Option`.
    Option(Box<Type>),
    /// A struct, or a tuple if it has no name.
    Struct(Record),
    /// An enum's name and variants.
    Enum(String, Vec<Record>),
    /// A type that contains itself, which no protocol accepts.
    Recursive(String),
}

/// The size and sign of a lossless integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    /// 8, 16, 32, 64 or 128.
    pub bits: u32,
    /// Whether it can be negative.
    pub signed: bool,
}

impl Integer {
    /// The span of each of its lanes.
    #[inline]
    pub const fn span(self) -> Span {
        match (self.bits, self.signed) {
            (32.., _) => Span::FULL,
            (bits, true) => Span {
                min: -(1 << (bits - 1)),
                max: (1 << (bits - 1)) - 1,
            },
            (bits, false) => Span::up_to((1 << bits) - 1),
        }
    }
}

/// A struct or a variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its name.
    pub name: String,
    /// Its fields, in order.
    pub fields: Vec<FieldType>,
    /// A struct's `Default`, for the fields that another build's value lacks. An enum's first
    /// variant has the enum's, for the variants that this build lacks.
    pub default: DefaultValue,
}

/// One field of a [`Record`].
#[derive(Clone, Debug, PartialEq)]
pub struct FieldType {
    /// Its name, or its index in a tuple.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// How it counts as input.
    pub role: InputRole,
    /// The sibling that is its change per second.
    pub rate: Option<String>,
    /// How far a guest's value may stray.
    pub tolerance: Option<f64>,
    /// Whether views never blend it.
    pub snap: bool,
}

impl Record {
    /// A record with no `Default`, whose fields have no attributes beyond their types.
    pub fn new(name: &str, fields: impl IntoIterator<Item = (impl Into<String>, Type)>) -> Self {
        let fields = fields.into_iter().map(|(name, ty)| FieldType {
            name: name.into(),
            ty,
            role: InputRole::Held,
            rate: None,
            tolerance: None,
            snap: false,
        });
        Self {
            name: name.to_owned(),
            fields: fields.collect(),
            default: DefaultValue::NONE,
        }
    }

    pub(super) fn field(&self, name: &str) -> Option<&FieldType> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The lanes that these variants take in their enum.
    pub(super) fn lanes_of(variants: &[Self]) -> usize {
        let fields = variants.iter().flat_map(|variant| &variant.fields);
        fields.map(|field| field.ty.lanes()).sum()
    }
}

/// How an input field counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputRole {
    /// The latest value counts.
    Held,
    /// Each `true` counts once.
    Press,
    /// Values add up.
    Sum,
}

impl Type {
    /// Whether a value is all lanes. It agrees with [`Net::FIXED`].
    pub fn is_fixed(&self) -> bool {
        match self {
            Self::Text(_) | Self::List(..) | Self::Recursive(_) => false,
            Self::Struct(_) => self.parts().all(Self::is_fixed),
            Self::Array(..) | Self::Option(_) | Self::Enum(..) => {
                stays_inline(self.parts().all(Self::is_fixed), self.inline_lanes())
            }
            _ => true,
        }
    }

    /// How many lanes a value takes. It agrees with [`Net::LANES`].
    pub fn lanes(&self) -> usize {
        if matches!(self, Self::Struct(_)) || self.is_fixed() {
            self.inline_lanes()
        } else {
            0
        }
    }

    fn inline_lanes(&self) -> usize {
        let parts = self.parts().map(Self::lanes).sum::<usize>();
        match self {
            Self::Integer(integer) => integer.bits.div_ceil(32) as usize,
            Self::Double | Self::Entity => 2,
            Self::Rotation(_) => 4,
            Self::Array(_, len) => parts.saturating_mul(*len),
            Self::Struct(_) => parts,
            _ => 1 + parts,
        }
    }

    /// The types directly inside this one.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let (item, records): (_, &[Record]) = match self {
            Self::Array(item, _) | Self::List(item, _) | Self::Option(item) => (Some(&**item), &[]),
            Self::Struct(record) => (None, std::slice::from_ref(record)),
            Self::Enum(_, variants) => (None, variants),
            _ => (None, &[]),
        };
        let fields = records.iter().flat_map(|record| &record.fields);
        item.into_iter().chain(fields.map(|field| &field.ty))
    }

    /// Visits each struct and variant in here, outermost first, until `visit` fails.
    pub(crate) fn try_for_each_record<E>(
        &mut self,
        visit: &mut impl FnMut(&mut Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let records = match self {
            Self::Array(item, _) | Self::List(item, _) | Self::Option(item) => {
                return item.try_for_each_record(visit);
            }
            Self::Struct(record) => std::slice::from_mut(record),
            Self::Enum(_, variants) => variants,
            _ => return Ok(()),
        };
        records.iter_mut().try_for_each(|record| {
            visit(record)?;
            (record.fields.iter_mut()).try_for_each(|it| it.ty.try_for_each_record(visit))
        })
    }

    /// How many nodes a value has, counting every item of an array and one item of each list.
    pub(super) fn weight(&self) -> usize {
        let parts = (self.parts().map(Self::weight)).fold(0, usize::saturating_add);
        let copies = match self {
            Self::Array(_, len) => (*len).max(1),
            _ => 1,
        };
        parts.saturating_mul(copies).saturating_add(1)
    }

    /// The name of a type in here that contains itself, if there is one.
    pub fn recursion(&self) -> Option<&str> {
        match self {
            Self::Recursive(name) => Some(name),
            _ => self.parts().find_map(Self::recursion),
        }
    }

    /// The name of a struct or enum, and the whole description of anything else.
    pub fn name(&self) -> String {
        match self {
            Self::Struct(Record { name, .. }) | Self::Enum(name, _) if !name.is_empty() => {
                name.clone()
            }
            _ => self.to_string(),
        }
    }
}

/// The canonical text, which the protocol's hash covers.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = |max: usize| match max {
            UNBOUNDED => String::new(),
            _ => max.to_string(),
        };
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Char => f.write_str("char"),
            Self::Integer(Integer { bits, signed }) => {
                write!(f, "{}{bits}", if *signed { 'i' } else { 'u' })
            }
            Self::Bounded(IntRange { low, high }) => write!(f, "int({low},{high})"),
            Self::Float => f.write_str("f32"),
            Self::Double => f.write_str("f64"),
            Self::Scaled(scale) => {
                let kind = if scale.ends.wrap { "circle" } else { "scaled" };
                let Span { min, max } = scale.span;
                write!(f, "{kind}({},{},{min},{max})", scale.origin, scale.step)
            }
            Self::Rotation(codec) => write!(f, "rotation({})", codec.bits),
            Self::Entity => f.write_str("entity"),
            Self::Text(max) => write!(f, "text({})", limit(*max)),
            Self::Array(item, len) => write!(f, "[{item};{len}]"),
            Self::List(item, max) => write!(f, "[{item};..{}]", limit(*max)),
            Self::Option(item) => write!(f, "?{item}"),
            Self::Struct(record) => record.fmt(f),
            Self::Enum(name, variants) => {
                write!(f, "{name}(")?;
                variants.iter().try_for_each(|variant| variant.fmt(f))?;
                f.write_str(")")
            }
            Self::Recursive(name) => f.write_str(name),
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{{", self.name)?;
        for field in &self.fields {
            write!(f, "{}:{}", field.name, field.ty)?;
            match field.role {
                InputRole::Held => {}
                InputRole::Press => f.write_str(" press")?,
                InputRole::Sum => f.write_str(" sum")?,
            }
            if let Some(rate) = &field.rate {
                write!(f, " rate={rate}")?;
            }
            if let Some(tolerance) = field.tolerance {
                write!(f, " tolerance={tolerance}")?;
            }
            f.write_str(";")?;
        }
        f.write_str("}")
    }
}

/// The types that are being described, outermost first, so that recursion ends.
#[derive(Debug, Default)]
pub struct TypeStack(Vec<TypeId>);

impl TypeStack {
    /// Describes `T`, unless that is already under way.
    pub fn enter<T: 'static>(
        &mut self,
        name: String,
        describe: impl FnOnce(String, &mut Self) -> Type,
    ) -> Type {
        if self.0.contains(&TypeId::of::<T>()) {
            return Type::Recursive(name);
        }
        self.0.push(TypeId::of::<T>());
        let ty = describe(name, self);
        self.0.pop();
        ty
    }
}

/// The name of a type parameter.
pub fn name_of<T: Net<Plain>>(stack: &mut TypeStack) -> String {
    T::describe(&Attrs::PLAIN, stack).name()
}

/// `name<parameters>`, or `name` if there are none.
pub fn generic_name(name: &str, parameters: &[String]) -> String {
    match parameters {
        [] => name.to_owned(),
        _ => format!("{name}<{}>", parameters.join(",")),
    }
}
