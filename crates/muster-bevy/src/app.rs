//! Registering the types that a game shares.

use bevy_app::App;
use bevy_ecs::component::Mutable;
use bevy_ecs::entity::MapEntities;
use bevy_ecs::prelude::*;
use muster::{Delivery, Protocol, Replicate, Sharing};

use crate::link::Link;
use crate::messages::{self, Deliver, Mapping};
use crate::mirror::merge::Merge;
use crate::mirror::{components, resources};
use crate::ticks::BeginTick;
use crate::{Inputs, NetEffect, Received, effects, input, rewind};

/// Adds types to the protocol. Every member must register the same ones, in any order.
///
/// # Panics
/// Each method panics if [`MusterPlugin`](crate::MusterPlugin) has not been added.
pub trait AppExt: sealed::Sealed {
    /// Shares a component of every [`Replicated`](crate::Replicated) entity.
    fn replicate<C>(&mut self) -> &mut Self
    where
        C: Component<Mutability = Mutable> + Replicate + Clone + PartialEq,
    {
        self.replicate_with::<C, C>(Sharing::new())
    }

    /// Shares a component as the type `W`, such as one from another crate. What `W` leaves out is
    /// left alone by whoever simulates the entity, and of a `Transform` by everyone. Elsewhere a
    /// change of `W` makes any other `C` anew: [`replicate_onto`](Self::replicate_onto) does not.
    fn replicate_as<C, W>(&mut self) -> &mut Self
    where
        C: Component<Mutability = Mutable> + Clone + PartialEq + From<W>,
        W: Replicate + From<C>,
    {
        self.replicate_with::<C, W>(Sharing::new())
    }

    /// Shares a component as `W`, which may be `C` itself, with a narrower audience, a highest rate
    /// or a rule for who predicts the entities that have it.
    fn replicate_with<C, W>(&mut self, sharing: Sharing) -> &mut Self
    where
        C: Component<Mutability = Mutable> + Clone + PartialEq + From<W>,
        W: Replicate + From<C>,
    {
        declare(self.app(), |it| it.component_with::<W>(sharing));
        components::register::<C, W>(self.app(), Merge::by_conversion());
        self
    }

    /// Shares the part `W` of a component. `apply` writes a `W` over the fields that it carries,
    /// and each member keeps the others. `From<W>` makes the component where there is none yet.
    fn replicate_onto<C, W>(&mut self, sharing: Sharing, apply: fn(&mut C, W)) -> &mut Self
    where
        C: Component<Mutability = Mutable> + Clone + PartialEq + From<W>,
        W: Replicate + From<C>,
    {
        declare(self.app(), |it| it.component_with::<W>(sharing));
        components::register(self.app(), Merge::Apply(apply));
        self
    }

    /// Draws a shared component between ticks on [`Simulated`](crate::Simulated) entities too, and
    /// fades out its corrections. A guest does so for all other entities in any case.
    fn interpolate<C: Component>(&mut self) -> &mut Self {
        components::interpolate::<C>(self.app());
        self
    }

    /// Shares a resource, such as the score. Only the host changes it.
    fn replicate_resource<R>(&mut self) -> &mut Self
    where
        R: Resource<Mutability = Mutable> + Replicate + Clone + PartialEq,
    {
        declare(self.app(), Protocol::value::<R>);
        resources::register::<R, R>(self.app(), Merge::Replace);
        self
    }

    /// Shares the part `W` of a resource, as [`replicate_onto`](Self::replicate_onto) does of a
    /// component.
    fn replicate_resource_onto<R, W>(&mut self, apply: fn(&mut R, W)) -> &mut Self
    where
        R: Resource<Mutability = Mutable> + Clone + PartialEq + From<W>,
        W: Replicate + From<R>,
    {
        declare(self.app(), Protocol::value::<W>);
        resources::register(self.app(), Merge::Apply(apply));
        self
    }

    /// Sets the type of a player's input, and adds [`Inputs`] of it.
    fn add_input<I: Replicate + Default + Send + Sync>(&mut self) -> &mut Self {
        declare(self.app(), Protocol::input::<I>);
        (self.app().init_resource::<Inputs<I>>()).add_systems(BeginTick, input::read::<I>);
        self
    }

    /// Adds a message for [`Muster::send`](crate::Muster::send), which arrives as a [`Received`].
    fn add_net_message<M>(&mut self, delivery: Delivery) -> &mut Self
    where
        M: Replicate + Clone + Send + Sync,
    {
        declare_message::<M>(self.app(), |it| it.message_with::<M>(delivery));
        self
    }

    /// Adds a message that only the host can send.
    fn add_net_message_from_host<M>(&mut self, delivery: Delivery) -> &mut Self
    where
        M: Replicate + Clone + Send + Sync,
    {
        declare_message::<M>(self.app(), |it| it.message_from_host::<M>(delivery));
        self
    }

    /// Adds a message that can be sent only to the host.
    fn add_net_message_to_host<M>(&mut self, delivery: Delivery) -> &mut Self
    where
        M: Replicate + Clone + Send + Sync,
    {
        declare_message::<M>(self.app(), |it| it.message_to_host::<M>(delivery));
        self
    }

    /// Has the entity fields of a message translated between members, however it was added.
    fn map_net_message<M: MapEntities + 'static>(&mut self) -> &mut Self {
        self.app().world_mut().resource_mut::<Mapping>().add::<M>();
        self
    }

    /// Adds a message that has entity fields.
    fn add_mapped_net_message<M>(&mut self, delivery: Delivery) -> &mut Self
    where
        M: Replicate + MapEntities + Clone + Send + Sync,
    {
        self.add_net_message::<M>(delivery).map_net_message::<M>()
    }

    /// Adds an effect for [`Muster::raise`](crate::Muster::raise), which is shown as a [`NetEffect`].
    fn add_effect<E: Replicate + Clone + Send + Sync>(&mut self) -> &mut Self {
        declare(self.app(), Protocol::effect::<E>);
        (self.app().add_message::<NetEffect<E>>()).add_systems(Deliver, effects::deliver::<E>);
        self
    }

    /// Adds an effect that has entity fields.
    fn add_mapped_effect<E: Replicate + MapEntities + Clone + Send + Sync>(&mut self) -> &mut Self {
        let world = self.add_effect::<E>().app().world_mut();
        world.resource_mut::<Mapping>().add::<E>();
        self
    }

    /// Has a guest save a resource before each tick, and restore it before a replay. It is for
    /// state that is not shared, such as a physics engine's contacts.
    fn rewind_resource<R: Resource<Mutability = Mutable> + Clone>(&mut self) -> &mut Self {
        self.app().add_systems(BeginTick, rewind::follow::<R>);
        self
    }
}

impl AppExt for App {}

fn declare(app: &mut App, add: impl FnOnce(Protocol) -> Protocol) {
    let link = app.world_mut().get_non_send_mut::<Link>();
    link.expect("add `MusterPlugin` before registering the types that it shares")
        .declare(add);
}

fn declare_message<M>(app: &mut App, add: impl FnOnce(Protocol) -> Protocol)
where
    M: Replicate + Clone + Send + Sync,
{
    declare(app, add);
    (app.add_message::<Received<M>>()).add_systems(Deliver, messages::deliver::<M>);
}

mod sealed {
    use bevy_app::App;

    pub trait Sealed {
        fn app(&mut self) -> &mut App;
    }

    impl Sealed for App {
        fn app(&mut self) -> &mut App {
            self
        }
    }
}
