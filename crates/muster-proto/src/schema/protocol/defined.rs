//! Registers types that are defined at run time.

use super::registry::Direction;
use super::{DeclaredMessage, Described, Protocol, Sharing};
use crate::link::Delivery;
use crate::schema::Identify;
use crate::schema::dynamic::{Definition, type_of};

impl Described {
    fn defined(definition: &Definition) -> Self {
        Self {
            id: Some(definition.identity().key),
            ..Self::untyped(type_of(definition).clone())
        }
    }
}

/// Types that are [defined at run time](crate::dynamic).
impl Protocol {
    /// Adds a component or a one-per-world value, as [`component_with`](Self::component_with) does.
    pub fn component_dynamic(mut self, component: &Definition, sharing: Sharing) -> Self {
        self.components
            .push((Described::defined(component), sharing));
        self
    }

    /// Sets the type of a player's input, as [`input`](Self::input) does.
    pub fn input_dynamic(self, input: &Definition) -> Self {
        self.add_input(Described::defined(input), &input.neutral())
    }

    /// Adds a message, as [`message_with`](Self::message_with) and its neighbours do.
    pub fn message_dynamic(
        mut self,
        message: &Definition,
        delivery: Delivery,
        direction: Direction,
    ) -> Self {
        self.messages.push(DeclaredMessage {
            message: Described::defined(message),
            reply: None,
            delivery,
            direction,
            validate: None,
        });
        self
    }

    /// Adds an effect, as [`effect`](Self::effect) does.
    pub fn effect_dynamic(self, effect: &Definition) -> Self {
        self.add_effect(effect.identity(), type_of(effect).clone(), None)
    }
}
