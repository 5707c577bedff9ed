//! Flattens a type into fields, each a small group of lanes that replication encodes together.

use std::ops::Range;

use super::codec::Source;
use super::data::{Decode, Size};
use super::quantise::{Scale, Span};
use super::rotation::SmallestThree;
use super::scalars::CHAR;
use super::types::{FieldType, InputRole, Record, Type};
use super::value::Value;

/// The most lanes that are predicted and coded together.
pub(crate) const MAX_GROUP: usize = 3;

/// What a field's lanes stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FieldKind {
    Integer,
    /// Says which variant of an enum or option the following lanes hold.
    Tag,
    Entity,
    Float,
    Double,
    Scaled(Scale),
    Rotation(SmallestThree),
}

/// Up to [`MAX_GROUP`] lanes of one kind, or one rotation.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// The names that lead to it, with dots between.
    pub path: String,
    /// The index of its first lane.
    pub at: usize,
    pub lanes: usize,
    pub kind: FieldKind,
    pub span: Span,
    pub role: InputRole,
    /// The index of the field that is this one's change per second.
    pub rate: Option<usize>,
    pub tolerance: Option<f64>,
    pub snap: bool,
    /// Whether its lanes mean something only for one value of a tag.
    pub tagged: bool,
}

impl Field {
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.at..self.at + self.lanes
    }

    /// Whether it is the field with this path, or a part of that.
    pub fn is_within(&self, path: &str) -> bool {
        (self.path.strip_prefix(path)).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Whether a view shows values between those of two ticks.
    #[inline]
    pub fn is_blended(&self) -> bool {
        use FieldKind::{Double, Float, Rotation, Scaled};
        !self.snap && matches!(self.kind, Float | Double | Scaled(_) | Rotation(_))
    }

    #[inline]
    pub fn scale(&self) -> Option<Scale> {
        match self.kind {
            FieldKind::Scaled(scale) => Some(scale),
            _ => None,
        }
    }
}

/// The lanes of one type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub fields: Vec<Field>,
    pub lanes: usize,
    pub has_blob: bool,
}

/// What a field inherits from the fields around it.
#[derive(Clone)]
struct Context {
    path: String,
    role: InputRole,
    tolerance: Option<f64>,
    snap: bool,
    tagged: bool,
}

impl Context {
    fn within(&self, name: &str) -> Self {
        let path = match self.path.as_str() {
            "" => name.to_owned(),
            outer => format!("{outer}.{name}"),
        };
        Self { path, ..*self }
    }

    fn field(&self, field: &FieldType) -> Self {
        Self {
            role: match field.role {
                InputRole::Held => self.role,
                role => role,
            },
            tolerance: field.tolerance.or(self.tolerance),
            snap: field.snap || self.snap,
            ..self.within(&field.name)
        }
    }
}

/// The kind and span of a type that is one lane.
fn single_lane(ty: &Type) -> Option<(FieldKind, Span)> {
    Some(match ty {
        Type::Bool => (FieldKind::Integer, Span::up_to(1)),
        Type::Char => (FieldKind::Integer, CHAR),
        Type::Integer(integer) if integer.bits <= 32 => (FieldKind::Integer, integer.span()),
        Type::Bounded(bounds) => (FieldKind::Integer, bounds.span()),
        Type::Float => (FieldKind::Float, Span::FULL),
        Type::Scaled(scale) => (FieldKind::Scaled(*scale), scale.span),
        _ => return None,
    })
}

impl Layout {
    pub fn of(ty: &Type) -> Self {
        let mut layout = Self {
            has_blob: !ty.is_fixed(),
            ..Self::default()
        };
        let context = Context {
            path: String::new(),
            role: InputRole::Held,
            tolerance: None,
            snap: false,
            tagged: false,
        };
        layout.add(ty, &context);
        layout
    }

    /// Whether each lane is within its field's range.
    pub fn accepts(&self, lanes: &[i32]) -> bool {
        self.fields.iter().all(|field| {
            let mut lanes = lanes[field.range()].iter();
            let is_rotation = matches!(field.kind, FieldKind::Rotation(_));
            (!is_rotation
                || lanes
                    .next()
                    .is_some_and(|&axis| SmallestThree::AXIS.holds(axis)))
                && lanes.all(|&lane| field.span.holds(lane))
        })
    }

    fn add(&mut self, ty: &Type, context: &Context) {
        if let Some((kind, span)) = single_lane(ty) {
            return self.push(1, kind, span, context);
        }
        let tagged = |context: Context| Context {
            tagged: true,
            ..context
        };
        match ty {
            Type::Struct(record) => self.add_record(record, context),
            _ if !ty.is_fixed() => {}
            Type::Double => self.push(2, FieldKind::Double, Span::FULL, context),
            Type::Entity => self.push(2, FieldKind::Entity, Span::FULL, context),
            Type::Rotation(codec) => {
                self.push(4, FieldKind::Rotation(*codec), codec.span(), context)
            }
            Type::Array(item, len) => match single_lane(item) {
                Some((kind, span)) => self.push_groups(*len, kind, span, context),
                None => (0..*len).for_each(|_| self.add(item, context)),
            },
            Type::Option(item) => {
                self.push(1, FieldKind::Tag, Span::up_to(1), context);
                self.add(item, &tagged(context.clone()));
            }
            Type::Enum(_, variants) => {
                let tags = Span::up_to(variants.len() as i32 - 1);
                self.push(1, FieldKind::Tag, tags, context);
                for variant in variants {
                    self.add_record(variant, &tagged(context.within(&variant.name)));
                }
            }
            _ => self.push_groups(ty.lanes(), FieldKind::Integer, Span::FULL, context),
        }
    }

    fn add_record(&mut self, record: &Record, context: &Context) {
        let mut ranges = Vec::new();
        for field in &record.fields {
            let start = self.fields.len();
            self.add(&field.ty, &context.field(field));
            ranges.push(start..self.fields.len());
        }
        for (field, own) in record.fields.iter().zip(&ranges) {
            let is_rate = |other: &FieldType| Some(&other.name) == field.rate.as_ref();
            let rate = record.fields.iter().position(is_rate);
            let rates = rate.map_or(0..0, |rate| ranges[rate].clone());
            for (own, rate) in own.clone().zip(rates) {
                let (a, b) = (&self.fields[own], &self.fields[rate]);
                if a.scale().is_some() && b.scale().is_some() && a.lanes == b.lanes {
                    self.fields[own].rate = Some(rate);
                }
            }
        }
    }

    fn push_groups(&mut self, lanes: usize, kind: FieldKind, span: Span, context: &Context) {
        // The groups' errors add as squares, and must together stay within the tolerance.
        let share = (lanes.div_ceil(MAX_GROUP) as f64).sqrt();
        let context = Context {
            tolerance: context.tolerance.map(|all| all / share),
            ..context.clone()
        };
        for start in (0..lanes).step_by(MAX_GROUP) {
            self.push(MAX_GROUP.min(lanes - start), kind, span, &context);
        }
    }

    fn push(&mut self, lanes: usize, kind: FieldKind, span: Span, context: &Context) {
        let is_quantised = matches!(kind, FieldKind::Scaled(_) | FieldKind::Rotation(_));
        self.fields.push(Field {
            path: context.path.clone(),
            at: self.lanes,
            lanes,
            kind,
            span,
            role: context.role,
            rate: None,
            tolerance: context.tolerance.filter(|_| is_quantised),
            snap: context.snap,
            tagged: context.tagged,
        });
        self.lanes += lanes;
    }
}

/// A type's description, with the name and layout that follow from it. The registry and a file's
/// catalog both describe their types with this.
#[derive(Debug)]
pub(crate) struct TypeInfo {
    pub name: String,
    pub ty: Type,
    pub layout: Layout,
}

impl TypeInfo {
    pub fn new(ty: Type) -> Self {
        let (name, layout) = (ty.name(), Layout::of(&ty));
        Self { name, ty, layout }
    }
}

impl Decode for TypeInfo {
    type Output = Value;

    fn size(&self) -> Size {
        Size {
            lanes: self.layout.lanes,
            has_blob: self.layout.has_blob,
        }
    }

    fn decode(&self, source: &mut impl Source) -> Value {
        Value::read(&self.ty, source)
    }
}
