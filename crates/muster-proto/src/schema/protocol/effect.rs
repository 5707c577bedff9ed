//! The form in which an effect is registered, sent and recorded.
//!
//! The protocol lists an effect among its messages, as a struct of the entity that it happened to and
//! the effect itself. So it has a number, a description in files, and a place in recordings.

use crate::base::ids::EntityId;
use crate::schema::{
    Decode, Encode, Identify, Identity, Reader, Record, Sink, Size, Source, Type, generic_name,
};

pub(super) fn describe_effect(effect: Type) -> Type {
    let name = generic_name("muster::Effect", &[effect.name()]);
    Type::Struct(Record::new(
        &name,
        [("entity", Type::Entity), ("effect", effect)],
    ))
}

fn with_entity(size: Size) -> Size {
    let lanes = Type::Entity.lanes() + size.lanes;
    Size { lanes, ..size }
}

/// An effect, with the entity that it happened to.
pub(crate) struct OnEntity<'a, E>(pub EntityId, pub &'a E);

impl<E: Identify> Identify for OnEntity<'_, E> {
    fn identity(&self) -> Identity {
        self.1.identity().as_effect()
    }
}

impl<E: Encode> Encode for OnEntity<'_, E> {
    fn size(&self) -> Size {
        with_entity(self.1.size())
    }

    fn encode(&self, sink: &mut impl Sink) {
        sink.entity(self.0);
        self.1.encode(sink);
    }
}

/// Reads an entity, and then an effect with the reader that it holds.
pub(crate) struct EffectReader<'a, R>(pub &'a R);

impl<R: Reader> Reader for EffectReader<'_, R> {}

impl<R: Identify> Identify for EffectReader<'_, R> {
    fn identity(&self) -> Identity {
        self.0.identity().as_effect()
    }
}

impl<R: Decode> Decode for EffectReader<'_, R> {
    type Output = (EntityId, R::Output);

    fn size(&self) -> Size {
        with_entity(self.0.size())
    }

    fn decode(&self, source: &mut impl Source) -> Self::Output {
        (source.entity(), self.0.decode(source))
    }
}
