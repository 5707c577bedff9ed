//! What replication reports about its traffic and its predictions.

use std::time::Duration;

use crate::schema::protocol::Component;

/// The bytes that the host has sent of one component type, to all guests together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ComponentBytes {
    /// The type's name.
    pub name: String,
    /// Its fields' bytes. Entity ids, flags and headers belong to no component.
    pub bytes: u64,
    /// Each field's name and bytes. Strings and collections count together, as `..`.
    pub fields: Vec<(String, u64)>,
}

impl ComponentBytes {
    /// `field_bits` gives the bits sent of a field, by its id.
    pub(super) fn of(component: &Component, field_bits: impl Fn(usize) -> u64) -> Self {
        let paths = component.layout.fields.iter().map(|it| it.path.as_str());
        let names = paths.chain(component.layout.has_blob.then_some(".."));
        let mut fields: Vec<(String, u64)> = Vec::new();
        for (name, field) in names.zip(component.first_field.0 as usize..) {
            match fields.iter_mut().find(|(known, _)| known == name) {
                Some((_, bits)) => *bits += field_bits(field),
                None => fields.push((name.to_owned(), field_bits(field))),
            }
        }
        fields.iter_mut().for_each(|(_, bits)| *bits /= 8);
        Self {
            name: component.name.clone(),
            bytes: fields.iter().map(|(_, bytes)| bytes).sum(),
            fields,
        }
    }
}

/// How well a guest's prediction is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PredictionStats {
    /// How often the host disagreed with something that this guest's rules had predicted.
    pub corrections: u64,
    /// The ticks that were run again, after a correction or a change that was not predicted.
    pub replayed_ticks: u64,
    /// How many entities the guest predicts now.
    pub entities: usize,
    /// How far those run ahead of the newest state from the host.
    pub lead: Duration,
    /// How far the view of everything else lies behind that state.
    pub delay: Duration,
}
