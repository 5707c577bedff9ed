//! The rules between a record's fields that `#[derive(Replicate)]` enforces, and that plans rely on.
//! Types from another build or from a definition are checked against them here.

use super::types::{FieldType, Record, Type};

/// Names are joined into a path for each number, so their length multiplies.
const MAX_NAME_BYTES: usize = 255;
const MAX_FIELDS: usize = 256;
const LONG_NAME: &str = "has a name of over 255 bytes";

fn is_quantised(ty: &Type) -> bool {
    match ty {
        Type::Scaled(_) | Type::Rotation(_) => true,
        Type::Struct(record) if !record.name.is_empty() => false,
        Type::Enum(..) => false,
        _ => ty.parts().all(is_quantised),
    }
}

impl Record {
    /// The first rule that it breaks, with the field at fault unless that is the whole record.
    pub(super) fn broken_rule(&self) -> Option<(Option<&str>, &'static str)> {
        if self.name.len() > MAX_NAME_BYTES {
            return Some((None, LONG_NAME));
        }
        if self.fields.len() > MAX_FIELDS {
            return Some((
                None,
                "has over 256 fields; group some in an array or a struct",
            ));
        }
        (self.fields.iter()).find_map(|it| Some((Some(&*it.name), self.rule_broken_by(it)?)))
    }

    fn rule_broken_by(&self, field: &FieldType) -> Option<&'static str> {
        let rate_of = |field: &FieldType| self.field(field.rate.as_ref()?);
        let mut rates = std::iter::successors(rate_of(field), |it| rate_of(it));
        let are_several =
            |is: &dyn Fn(&&FieldType) -> bool| self.fields.iter().filter(is).count() > 1;
        Some(match field.tolerance {
            _ if field.name.len() > MAX_NAME_BYTES => LONG_NAME,
            _ if are_several(&|it| it.name == field.name) => "is the name of two fields",
            _ if rates.nth(self.fields.len()).is_some() => "is its own `rate`",
            _ if rate_of(field).is_some_and(|rate| rate.tolerance.is_some()) => {
                "has a `rate` with a `tolerance`; put that on this field, and both follow one curve"
            }
            None => return None,
            Some(tolerance) if tolerance.is_nan() || tolerance <= 0.0 => {
                "needs a `tolerance` above zero"
            }
            Some(_) if !is_quantised(&field.ty) => {
                "has a `tolerance`, which needs a `range` with a `step` or `bits`, or a rotation's `bits`"
            }
            Some(_)
                if field.rate.is_some()
                    && are_several(&|it| it.tolerance.is_some() && it.rate == field.rate) =>
            {
                "shares its `rate` with another field that has a `tolerance`"
            }
            Some(_) => return None,
        })
    }
}
