//! The form in which an effect is registered, sent and recorded.

use crate::base::ids::EntityId;
use crate::schema::Replicate;

/// An effect, with the entity that it happened to. The protocol lists it among its messages, so
/// that it has a number, a description in files, and a place in recordings.
#[derive(Replicate)]
#[net(name = "muster::Effect")]
pub(crate) struct OnEntity<E> {
    pub entity: EntityId,
    pub effect: E,
}
