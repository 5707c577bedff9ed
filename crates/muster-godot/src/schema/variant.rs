//! The forms in which a Variant is sent.

use godot::global::{bytes_to_var, type_string, var_to_bytes};
use godot::prelude::*;
use muster::dynamic::{Kind, Value};

use super::Problem;

/// How the values of one Variant type are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Bool,
    Int,
    Float,
    Vector2,
    Vector3,
    Vector4,
    Vector2i,
    Vector3i,
    Color,
    Quaternion,
    Text,
    /// Any other Variant, as `var_to_bytes` gives it.
    Encoded,
}

pub fn type_name(ty: VariantType) -> GString {
    type_string(ty.ord().into())
}

fn floats<const LEN: usize>(value: &Value) -> [f32; LEN] {
    std::array::from_fn(|at| {
        value
            .items()
            .get(at)
            .and_then(Value::as_float)
            .unwrap_or_default() as f32
    })
}

fn integer(value: &Value) -> i64 {
    match value {
        &Value::Integer(number) => number as i64,
        _ => 0,
    }
}

fn integers<const LEN: usize>(value: &Value) -> [i32; LEN] {
    std::array::from_fn(|at| value.items().get(at).map_or(0, integer) as i32)
}

impl Form {
    pub fn of(ty: VariantType) -> Result<Self, Problem> {
        Ok(match ty {
            VariantType::BOOL => Self::Bool,
            VariantType::INT => Self::Int,
            VariantType::FLOAT => Self::Float,
            VariantType::VECTOR2 => Self::Vector2,
            VariantType::VECTOR3 => Self::Vector3,
            VariantType::VECTOR4 => Self::Vector4,
            VariantType::VECTOR2I => Self::Vector2i,
            VariantType::VECTOR3I => Self::Vector3i,
            VariantType::COLOR => Self::Color,
            VariantType::QUATERNION => Self::Quaternion,
            VariantType::STRING => Self::Text,
            VariantType::TRANSFORM2D | VariantType::TRANSFORM3D | VariantType::BASIS => {
                return Err(format!(
                    "a {} cannot be interpolated; share position, and rotation or quaternion",
                    type_name(ty)
                ));
            }
            VariantType::OBJECT
            | VariantType::CALLABLE
            | VariantType::SIGNAL
            | VariantType::RID => {
                return Err(format!(
                    "{} values mean nothing on another machine; share a name or a path",
                    type_name(ty)
                ));
            }
            _ => Self::Encoded,
        })
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Bool => Kind::Bool,
            Self::Int => Kind::I64,
            Self::Float => Kind::F64,
            Self::Vector2 => Kind::F32.array(2),
            Self::Vector3 => Kind::F32.array(3),
            Self::Vector4 | Self::Color | Self::Quaternion => Kind::F32.array(4),
            Self::Vector2i => Kind::I32.array(2),
            Self::Vector3i => Kind::I32.array(3),
            Self::Text => Kind::Text,
            Self::Encoded => Kind::U8.list(),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Vector2i | Self::Vector3i)
    }

    pub fn has_floats(self) -> bool {
        use Form::*;
        matches!(
            self,
            Float | Vector2 | Vector3 | Vector4 | Color | Quaternion
        )
    }

    pub fn value(self, variant: &Variant) -> Result<Value, Problem> {
        fn get<T: FromGodot>(variant: &Variant) -> Option<T> {
            variant.try_to().ok()
        }
        let value = match (self, variant.get_type()) {
            (Self::Bool, _) => get::<bool>(variant).map(Value::from),
            (Self::Int, _) | (Self::Float, VariantType::INT) => {
                get::<i64>(variant).map(Value::from)
            }
            (Self::Float, _) => get::<f64>(variant).map(Value::from),
            (Self::Vector2, _) => get(variant).map(|Vector2 { x, y }| [x, y].into()),
            (Self::Vector3, _) => get(variant).map(|Vector3 { x, y, z }| [x, y, z].into()),
            (Self::Vector4, _) => get(variant).map(|Vector4 { x, y, z, w }| [x, y, z, w].into()),
            (Self::Vector2i, _) => get(variant).map(|Vector2i { x, y }| [x, y].into()),
            (Self::Vector3i, _) => get(variant).map(|Vector3i { x, y, z }| [x, y, z].into()),
            (Self::Color, _) => get(variant).map(|Color { r, g, b, a }| [r, g, b, a].into()),
            (Self::Quaternion, _) => {
                get(variant).map(|Quaternion { x, y, z, w }| [x, y, z, w].into())
            }
            (Self::Text, VariantType::STRING | VariantType::STRING_NAME) => {
                Some(variant.to_string().into())
            }
            (Self::Text, _) | (Self::Encoded, VariantType::OBJECT) => None,
            (Self::Encoded, _) => Some(var_to_bytes(variant).as_slice().iter().copied().collect()),
        };
        value.ok_or_else(|| {
            let (found, shared) = (type_name(variant.get_type()), format!("{self:?}"));
            format!("its value is of type {found}, and it is shared as {shared}")
        })
    }

    pub fn variant(self, value: &Value) -> Variant {
        match (self, value) {
            (Self::Bool, _) => (*value == Value::Bool(true)).to_variant(),
            (Self::Int, _) => integer(value).to_variant(),
            (Self::Float, _) => value.as_float().unwrap_or_default().to_variant(),
            (Self::Vector2, _) => Vector2::from_array(floats(value)).to_variant(),
            (Self::Vector3, _) => Vector3::from_array(floats(value)).to_variant(),
            (Self::Vector4, _) => Vector4::from_array(floats(value)).to_variant(),
            (Self::Vector2i, _) => Vector2i::from_array(integers(value)).to_variant(),
            (Self::Vector3i, _) => Vector3i::from_array(integers(value)).to_variant(),
            (Self::Color, _) => {
                let [r, g, b, a] = floats(value);
                Color { r, g, b, a }.to_variant()
            }
            (Self::Quaternion, _) => {
                let [x, y, z, w] = floats(value);
                Quaternion { x, y, z, w }.to_variant()
            }
            (Self::Text, Value::Text(text)) => text.to_variant(),
            (Self::Text, _) => "".to_variant(),
            // It makes no objects, so another machine's bytes run no code.
            (Self::Encoded, _) => {
                bytes_to_var(&value.items().iter().map(|it| integer(it) as u8).collect())
            }
        }
    }
}
