//! Checks that a value has the structure of its type, before any of it is written.

use crate::schema::{CodecError, Record, Type, Value};

/// The path from the value that was checked to the part at fault, and what is wrong with that.
type Mismatch = (String, String);

/// `name` is what the error calls the whole value.
pub(super) fn check(ty: &Type, value: &Value, name: &str) -> Result<(), CodecError> {
    check_part(ty, value).map_err(|(path, problem)| CodecError::Mismatch {
        field: format!("{name}{path}").into(),
        problem: problem.into(),
    })
}

fn fail(problem: String) -> Result<(), Mismatch> {
    Err((String::new(), problem))
}

fn check_part(ty: &Type, value: &Value) -> Result<(), Mismatch> {
    use Value::{Double, Float, Huge, Integer};
    let each = |item, items: &[Value]| items.iter().try_for_each(|it| check_part(item, it));
    let over = |len: usize, max: usize| match len > max {
        true => fail(format!(
            "has a length of {len}, over its `max_len` of {max}"
        )),
        false => Ok(()),
    };
    let wanted = match (ty, value) {
        (Type::Bool, Value::Bool(_))
        | (Type::Entity, Value::Entity(_))
        | (Type::Option(_), Value::Option(None))
        | (Type::Integer(_) | Type::Bounded(_), Integer(_) | Huge(_))
        | (Type::Float | Type::Double | Type::Scaled(_), Integer(_) | Float(_) | Double(_)) => {
            return Ok(());
        }
        (Type::Char, Value::Text(text)) => return over(text.chars().count(), 1),
        (Type::Text(max), Value::Text(text)) => return over(text.chars().count(), *max),
        (Type::List(item, max), Value::List(items)) => {
            return over(items.len(), *max).and_then(|()| each(item, items));
        }
        (Type::Rotation(_), Value::List(items)) if items.len() == 4 => {
            return each(&Type::Float, items);
        }
        (Type::Array(item, len), Value::List(items)) if items.len() == *len => {
            return each(item, items);
        }
        (Type::Array(_, len), Value::List(items)) => {
            return fail(format!("holds {len} items, and was given {}", items.len()));
        }
        (Type::Option(item), Value::Option(Some(inner))) => return check_part(item, inner),
        (Type::Struct(record), Value::Record(fields)) => return check_fields(record, fields),
        (Type::Enum(_, variants), Value::Variant(name, fields)) => {
            return match variants.iter().find(|it| it.name == *name) {
                Some(variant) => check_fields(variant, fields),
                None => fail(format!("has no variant `{name}`")),
            };
        }
        (Type::Bool, _) => "a bool",
        (Type::Entity, _) => "an entity",
        (Type::Option(_), _) => "an option",
        (Type::Integer(_) | Type::Bounded(_), _) => "an integer",
        (Type::Float | Type::Double | Type::Scaled(_), _) => "a float",
        (Type::Char | Type::Text(_), _) => "text",
        (Type::Rotation(_), _) => "a list of four floats",
        (Type::Array(..) | Type::List(..), _) => "a list",
        (Type::Struct(_) | Type::Recursive(_), _) => "a struct",
        (Type::Enum(..), _) => "an enum",
    };
    fail(format!("holds {wanted}, and was given {}", value.sort()))
}

fn check_fields(record: &Record, fields: &[(String, Value)]) -> Result<(), Mismatch> {
    fields
        .iter()
        .enumerate()
        .try_for_each(|(index, (name, value))| {
            let checked = match record.field(name) {
                Some(_) if fields[..index].iter().any(|it| it.0 == *name) => {
                    fail("is given twice".into())
                }
                Some(field) => check_part(&field.ty, value),
                None => fail("is not a field of this type".into()),
            };
            checked.map_err(|(path, problem)| (format!(".{name}{path}"), problem))
        })
}
