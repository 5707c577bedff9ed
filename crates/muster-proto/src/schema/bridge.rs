//! Converts between a Rust type and another build's version of it, which a session uses.
//!
//! Two versions may differ in their fields and variants, and in nothing else. What one lacks reads
//! as its default, and a write leaves it as it was.

use super::lanes::{LaneSink, LaneSource};
use super::types::{Record, Type};
use super::{Clamps, CodecError, Decode, Encode, PackedSink, Value, type_codec};
use crate::base::bits::BitWriter;

type Fields = Vec<(String, Value)>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bridge {
    /// The description of the Rust type.
    pub own: Type,
    pub session: Type,
}

impl Bridge {
    /// `None` if values of the two have the same form. The error says what cannot be bridged.
    pub fn between(own: &Type, session: &Type) -> Result<Option<Self>, String> {
        check(own, session, &own.name())?;
        Ok((!type_codec::is_same(own, session)).then(|| Self {
            own: own.clone(),
            session: session.clone(),
        }))
    }

    /// A value of the session's type as the Rust type.
    #[cold]
    pub fn to_own<D: Decode>(&self, decoder: &D, value: Value) -> Option<D::Output> {
        known_part(value, &self.own)?.read_by(decoder, &self.own)
    }

    /// The lanes and the blob that some of the session's type are as the Rust type.
    #[cold]
    pub fn own_row(&self, lanes: &[i32], blob: &[u8]) -> (Vec<i32>, BitWriter) {
        let value = Value::read(&self.session, &mut LaneSource::new(lanes, &[], blob));
        row_of(value, &self.own)
    }

    /// The lanes that some of the Rust type have in the session. The type has no blob.
    pub fn session_lanes(&self, own: &[i32]) -> Vec<i32> {
        let value = Value::read(&self.own, &mut LaneSource::new(own, &[], &[]));
        row_of(value, &self.session).0
    }

    /// A Rust value, quantised.
    #[cold]
    pub fn value_of(&self, value: &impl Encode, clamps: &Clamps) -> Result<Value, CodecError> {
        let mut packed = BitWriter::new();
        let mut sink = PackedSink::new(&mut packed, clamps);
        value.encode(&mut sink);
        sink.finish()?;
        let field = value.identity().name;
        Value::from_packed(&self.own, packed.as_bytes()).ok_or(CodecError::TooLarge { field })
    }

    /// What the session holds once this build has written `new` over `stored`.
    pub fn to_session(&self, new: Value, stored: Option<Value>) -> Option<Value> {
        let seen = |stored: &Value| {
            let packed = known_part(stored.clone(), &self.own)?.to_packed(&self.own);
            Value::from_packed(&self.own, &packed.ok()?)
        };
        let merged = match stored.and_then(|stored| Some((seen(&stored)?, stored))) {
            Some((seen, stored)) => merge(stored, &seen, new),
            None => new,
        };
        known_part(merged, &self.session)
    }
}

fn row_of(value: Value, ty: &Type) -> (Vec<i32>, BitWriter) {
    let (mut lanes, mut blob, clamps) = (vec![0; ty.lanes()], BitWriter::new(), Clamps::default());
    let mut sink = LaneSink::new(&mut lanes, &mut [], PackedSink::new(&mut blob, &clamps));
    let written = known_part(value, ty).map(|it| it.write(ty, &mut sink));
    debug_assert!(
        written.is_none_or(|it| it.is_ok()),
        "the types were checked"
    );
    (lanes, blob)
}

/// Fails, naming the field, unless whatever both types have is the same in both.
fn check(own: &Type, theirs: &Type, path: &str) -> Result<(), String> {
    let check_fields = |own: &Record, theirs: &Record, path: &str| {
        let mut shared = (own.fields.iter()).filter_map(|it| Some((it, theirs.field(&it.name)?)));
        shared.try_for_each(|(own, theirs)| {
            let path = format!("{path}.{}", own.name);
            match own.role == theirs.role {
                true => check(&own.ty, &theirs.ty, &path),
                false => Err(format!(
                    "`{path}` is a `press` or a `sum` in only one build"
                )),
            }
        })
    };
    match (own, theirs) {
        (Type::Struct(own), Type::Struct(theirs)) => check_fields(own, theirs, path),
        (Type::Enum(_, own), Type::Enum(_, theirs)) => own.iter().try_for_each(|variant| {
            let other = theirs.iter().find(|it| it.name == variant.name);
            other.map_or(Ok(()), |it| {
                check_fields(variant, it, &format!("{path}.{}", it.name))
            })
        }),
        (Type::Option(own), Type::Option(theirs)) => check(own, theirs, path),
        (Type::Array(own, len), Type::Array(theirs, other))
        | (Type::List(own, len), Type::List(theirs, other))
            if len == other =>
        {
            check(own, theirs, path)
        }
        _ if type_codec::is_same(own, theirs) => Ok(()),
        _ => Err(format!(
            "`{path}` is {} here, but {} there",
            own.name(),
            theirs.name()
        )),
    }
}

/// `value` with the enum's default, or else its first variant, for each variant that `ty` lacks.
/// A float that a view has extrapolated is brought back into range.
pub(crate) fn known_part(value: Value, ty: &Type) -> Option<Value> {
    let known_fields = |fields: Fields, record: &Record| {
        let known = fields.into_iter().filter_map(|(name, value)| {
            let value = known_part(value, &record.field(&name)?.ty)?;
            Some((name, value))
        });
        known.collect()
    };
    Some(match (ty, value) {
        (Type::Struct(record), Value::Record(fields)) => {
            Value::Record(known_fields(fields, record))
        }
        (Type::Enum(_, variants), Value::Variant(name, fields)) => {
            let first = variants.first()?;
            match variants.iter().find(|it| it.name == name) {
                Some(variant) => Value::Variant(name, known_fields(fields, variant)),
                None => (first.default.packed())
                    .and_then(|packed| Value::from_packed(ty, &packed))
                    .unwrap_or_else(|| Value::Variant(first.name.clone(), Vec::new())),
            }
        }
        (Type::Array(item, _) | Type::List(item, _), Value::List(items)) => {
            let items = items.into_iter().map(|it| known_part(it, item));
            Value::List(items.collect::<Option<_>>()?)
        }
        (Type::Option(item), Value::Option(Some(inner))) => {
            Value::Option(Some(known_part(*inner, item)?.into()))
        }
        (Type::Scaled(scale), Value::Double(number)) if !scale.accepts(number) => {
            Value::Double(scale.value(scale.lane(number).into()))
        }
        (_, value) => value,
    })
}

/// Applies to `stored` the changes from `seen`, which is how this build reads it, to `new`.
fn merge(stored: Value, seen: &Value, new: Value) -> Value {
    match (stored, seen, new) {
        (stored, seen, new) if *seen == new => stored,
        (Value::Record(stored), Value::Record(seen), Value::Record(new)) => {
            Value::Record(merge_fields(stored, seen, new))
        }
        (Value::Variant(was, stored), Value::Variant(_, seen), Value::Variant(name, new))
            if was == name =>
        {
            Value::Variant(name, merge_fields(stored, seen, new))
        }
        (Value::Option(Some(stored)), Value::Option(Some(seen)), Value::Option(Some(new))) => {
            Value::Option(Some(merge(*stored, seen, *new).into()))
        }
        (Value::List(stored), Value::List(seen), Value::List(new)) => {
            Value::List(merge_items(stored, seen, new))
        }
        (.., new) => new,
    }
}

fn merge_fields(stored: Fields, seen: &Fields, mut new: Fields) -> Fields {
    let merged = stored.into_iter().map(|(name, stored)| {
        let place = new.iter().position(|it| it.0 == name);
        match place.zip(seen.iter().find(|it| it.0 == name)) {
            Some((place, (_, seen))) => (name, merge(stored, seen, new.swap_remove(place).1)),
            None => (name, stored),
        }
    });
    merged.collect()
}

/// Where the length has changed, the items before the first difference and after the last are taken
/// to be the ones that were there.
fn merge_items(mut stored: Vec<Value>, seen: &[Value], mut new: Vec<Value>) -> Vec<Value> {
    if seen.len() == new.len() {
        let all = stored.into_iter().zip(seen).zip(new);
        return all
            .map(|((stored, seen), new)| merge(stored, seen, new))
            .collect();
    }
    let is_same = |(seen, new): &(&Value, &Value)| seen == new;
    let before = seen.iter().zip(&new).take_while(is_same).count();
    let rest = (seen[before..].iter().rev()).zip(new[before..].iter().rev());
    let after = rest.take_while(is_same).count();
    stored.splice(
        before..seen.len() - after,
        new.drain(before..new.len() - after),
    );
    stored
}
