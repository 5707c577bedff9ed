//! A struct or an enum that is defined at run time, and a value that is known to follow it.

use std::sync::Arc;

use super::check::check;
use super::field::Field;
use crate::base::bits::{BitReader, BitWriter};
use crate::base::hash::hash_of;
use crate::schema::{
    Clamps, CodecError, Data, Decode, DefaultValue, Encode, Identify, Identity, PackedSink, Reader,
    Record, Sink, Size, Source, Type, Value, intern, type_codec,
};

/// A definition that `#[derive(Replicate)]` would not compile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{path}` cannot be defined: {problem}")]
#[non_exhaustive]
pub struct DefinitionError {
    /// The type, or the field as `Type.field`.
    pub path: String,
    /// What is wrong.
    pub problem: String,
}

impl DefinitionError {
    pub(crate) fn new(name: &str, field: Option<&str>, problem: impl Into<String>) -> Self {
        Self {
            path: field.map_or_else(|| name.to_owned(), |field| format!("{name}.{field}")),
            problem: problem.into(),
        }
    }
}

/// A type that has no Rust type. It is the same to every member, save and recording as the derived
/// type with its name, fields and attributes. Clones are cheap, and equal definitions are one type.
#[derive(Clone, Debug)]
pub struct Definition {
    ty: Arc<Type>,
    identity: Identity,
    size: Size,
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty
    }
}

/// What the protocol knows of a definition.
pub fn type_of(definition: &Definition) -> &Type {
    &definition.ty
}

/// [`Definition::with_default`], for a value in any form.
pub fn with_default(
    mut definition: Definition,
    value: &impl Encode,
) -> Result<Definition, CodecError> {
    let (mut packed, clamps) = (BitWriter::new(), Clamps::default());
    let mut sink = PackedSink::new(&mut packed, &clamps);
    value.encode(&mut sink);
    sink.finish()?;
    let record = match Arc::make_mut(&mut definition.ty) {
        Type::Struct(record) => record,
        Type::Enum(_, variants) => &mut variants[0],
        _ => unreachable!("a definition is a struct or an enum"),
    };
    record.default = DefaultValue::received(packed.into_bytes());
    Ok(definition)
}

/// `owner` is what errors call it.
fn record(name: &str, owner: &str, fields: &[Field]) -> Result<Record, DefinitionError> {
    let describe = |field: &Field| {
        (field.describe(fields)).map_err(|it| DefinitionError::new(owner, Some(&field.name), it))
    };
    let record = Record {
        name: name.to_owned(),
        fields: fields.iter().map(describe).collect::<Result<_, _>>()?,
        default: DefaultValue::NONE,
    };
    match record.broken_rule() {
        Some((field, rule)) => Err(DefinitionError::new(owner, field, format!("it {rule}"))),
        None => Ok(record),
    }
}

impl Definition {
    /// A struct.
    pub fn record(
        name: &str,
        fields: impl IntoIterator<Item = Field>,
    ) -> Result<Self, DefinitionError> {
        Self::new(
            name,
            Type::Struct(record(name, name, &Vec::from_iter(fields))?),
        )
    }

    /// An enum, with the name and the fields of each variant.
    pub fn variants<'a>(
        name: &str,
        variants: impl IntoIterator<Item = (&'a str, Vec<Field>)>,
    ) -> Result<Self, DefinitionError> {
        let (mut records, mut names) = (Vec::new(), std::collections::BTreeSet::new());
        for (variant, fields) in variants {
            if !names.insert(variant) {
                return Err(DefinitionError::new(
                    name,
                    Some(variant),
                    "two variants have this name",
                ));
            }
            records.push(record(variant, &format!("{name}::{variant}"), &fields)?);
        }
        if records.is_empty() {
            return Err(DefinitionError::new(name, None, "an enum needs a variant"));
        }
        Self::new(name, Type::Enum(name.to_owned(), records))
    }

    fn new(name: &str, ty: Type) -> Result<Self, DefinitionError> {
        let mut stored = BitWriter::new();
        type_codec::write(&ty, &mut stored);
        let problem = match type_codec::read(&mut BitReader::new(stored.as_bytes())) {
            _ if name.is_empty() => "a type needs a name",
            Err(_) => "it nests over 20 deep, or its arrays hold over 2 million numbers",
            Ok(read) if !type_codec::is_same(&read, &ty) => "a name in it has a control character",
            Ok(_) => {
                return Ok(Self {
                    identity: Identity::defined(hash_of(ty.to_string().into_bytes()), intern(name)),
                    size: Size {
                        lanes: ty.lanes(),
                        has_blob: !ty.is_fixed(),
                    },
                    ty: ty.into(),
                });
            }
        };
        Err(DefinitionError::new(name, None, problem))
    }

    /// Gives it a `Default`: the input of a player who is away, and the source of the fields that a
    /// value, a save or another version lacks. Without one they are zero, or the nearest in range.
    pub fn with_default(self, value: Value) -> Result<Self, CodecError> {
        let value = self.with(value)?;
        with_default(self, &value)
    }

    /// The type's name.
    pub fn name(&self) -> &'static str {
        self.identity.name
    }

    /// A value of this type, to set, spawn, send, raise or give as input.
    ///
    /// It fails for a field that the type lacks, a value of another sort, or one that is too long.
    /// Numbers that are out of range are clamped when they are written, as a Rust type's are.
    pub fn with(&self, value: Value) -> Result<Dynamic, CodecError> {
        check(&self.ty, &value, self.name())?;
        let definition = self.clone();
        Ok(Dynamic { definition, value })
    }

    /// Its default value.
    pub(crate) fn neutral(&self) -> Dynamic {
        let value = match &*self.ty {
            Type::Enum(_, variants) => (variants[0].default.packed())
                .and_then(|packed| Value::from_packed(&self.ty, &packed))
                .unwrap_or_else(|| Value::Variant(variants[0].name.clone(), Vec::new())),
            _ => Value::Record(Vec::new()),
        };
        let definition = self.clone();
        Dynamic { definition, value }
    }
}

impl Reader for Definition {}

impl Identify for Definition {
    #[inline]
    fn identity(&self) -> Identity {
        self.identity
    }
}

impl Decode for Definition {
    type Output = Value;

    #[inline]
    fn size(&self) -> Size {
        self.size
    }

    fn decode(&self, source: &mut impl Source) -> Value {
        Value::read(&self.ty, source)
    }
}

/// A value with its [`Definition`]. It goes wherever a `Replicate` value does.
#[derive(Clone, Debug, PartialEq)]
pub struct Dynamic {
    definition: Definition,
    value: Value,
}

impl Data for Dynamic {}

impl Identify for Dynamic {
    fn identity(&self) -> Identity {
        self.definition.identity
    }
}

impl Encode for Dynamic {
    fn size(&self) -> Size {
        self.definition.size
    }

    fn encode(&self, sink: &mut impl Sink) {
        let written = self.value.write_clamped(&self.definition.ty, sink);
        debug_assert!(written.is_ok(), "the value was checked");
    }
}
