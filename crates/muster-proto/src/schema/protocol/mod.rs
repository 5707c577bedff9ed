//! A game's protocol: the types that it shares and its rates. [`Protocol`] is the author's list,
//! and [`Registry`] is that list checked, sorted and ready for use.

mod adopt;
pub(crate) mod builtin;
mod compile;
mod defined;
pub(crate) mod effect;
mod error;
mod hash;
mod interest;
mod manifest;
pub(crate) mod plan;
mod registry;
pub(crate) mod request;
mod rollback;
mod sharing;

use std::any::Any;
use std::ops::RangeFrom;
use std::sync::Arc;
use std::time::Duration;

pub use error::{
    MAX_COMPONENT_TYPES, MAX_EFFECT_BYTES, MAX_LANE_BYTES, MAX_TICK_RATE, ProtocolError,
};
pub(crate) use hash::{GameHash, ManifestHash};
pub use interest::Interest;
pub(crate) use interest::Radii;
pub(crate) use manifest::Manifest;
pub(crate) use registry::{Body, Component, InputType, MessageInfo};
pub use registry::{ComponentId, Direction, EncodedMessage, MessageKind, Registry, TypedId};
pub use rollback::Rollback;
pub(crate) use rollback::{MAX_INPUT_DELAY, MAX_ROLLBACK_PLAYERS, RollbackLimits};
pub(crate) use sharing::AudienceMask;
pub use sharing::{Audience, Prediction, Sharing};

use super::bridge::Bridge;
use super::lanes::LaneSink;
use super::{
    Clamps, Encode, Identity, Net, PackedSink, Plain, Replicate, Type, TypeKey, describe,
    from_bytes,
};
use crate::base::bits::BitWriter;
use crate::base::ids::EntityId;
use crate::base::version::Version;
use crate::link::Delivery;
use effect::describe_effect;
use request::Request;

/// A type as it is registered.
#[derive(Clone, Debug, PartialEq)]
struct Described {
    /// `None` for a type that only another build has.
    id: Option<TypeKey>,
    ty: Type,
    /// Given if the Rust type is another version of `ty`.
    bridge: Option<Arc<Bridge>>,
}

impl Described {
    fn untyped(ty: Type) -> Self {
        Self {
            id: None,
            ty,
            bridge: None,
        }
    }

    fn of<T: Net<Plain>>() -> Self {
        Self {
            id: Some(Identity::of::<T>().key),
            ..Self::untyped(describe::<T>())
        }
    }
}

#[derive(Clone, Debug)]
struct DeclaredMessage {
    message: Described,
    reply: Option<Described>,
    delivery: Delivery,
    direction: Direction,
    /// The Rust type's own check of untrusted bytes.
    validate: Option<fn(&[u8]) -> bool>,
}

fn is_valid<T: Net<Plain>>(bytes: &[u8]) -> bool {
    from_bytes::<T>(bytes).is_ok()
}

/// The types that a game shares, and how often it ticks. The order of registration does not matter.
///
/// Members of a session may differ in what only the host uses: [`send_rate`](Self::send_rate), a
/// `max_rate`, and components for [`Audience::Host`]. Any other difference needs a
/// [`version`](Self::version).
///
/// ```standalone_crate
/// # extern crate muster_proto as muster;
/// use muster::{Audience, Interest, Protocol, Replicate, Request, Sharing};
///
/// #[derive(Replicate)]
/// struct Place([f32; 3]);
/// #[derive(Replicate)]
/// struct Purse(u32);
/// #[derive(Replicate)]
/// struct Buy { item: u8 }
///
/// impl Request for Buy {
///     type Reply = bool;
/// }
///
/// let protocol = Protocol::new("my-game")
///     .component::<Place>()
///     .component_with::<Purse>(Sharing::new().audience(Audience::Owner))
///     .request::<Buy>()
///     .interest(Interest::by(|place: &Place| place.0).radius(100.0, 120.0));
/// assert_ne!(protocol.hash()?, protocol.clone().tick_rate(60).hash()?);
/// # Ok::<(), muster::ProtocolError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Protocol {
    name: String,
    version: u32,
    oldest_accepted: Option<u32>,
    tick_rate: u32,
    send_rate: Option<u32>,
    components: Vec<(Described, Sharing)>,
    /// Each with the lanes of its default.
    inputs: Vec<(Described, Vec<i32>)>,
    messages: Vec<DeclaredMessage>,
    interest: Option<Interest>,
    shares_input: bool,
    /// Fields of the input, each with its half-life.
    input_decays: Vec<(String, Duration)>,
    has_effects: bool,
    replay_distance: Option<f32>,
    rollback: Option<Rollback>,
    /// The code that runs a rollback game, which belongs to a higher layer.
    rollback_sides: Option<fn() -> &'static dyn Any>,
}

impl Protocol {
    /// An empty protocol at 30 ticks a second. Players find only games with the same `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: 0,
            oldest_accepted: None,
            tick_rate: 30,
            send_rate: None,
            components: Vec::new(),
            inputs: Vec::new(),
            messages: Vec::new(),
            interest: None,
            shares_input: false,
            input_decays: Vec::new(),
            has_effects: false,
            replay_distance: None,
            rollback: None,
            rollback_sides: None,
        }
    }

    /// Numbers this build, from 1. Raise it with each release that changes the types.
    pub fn version(mut self, version: u32) -> Self {
        self.version = version;
        self
    }

    /// Plays with older builds from this version on, as in `accepts(5..)`. By default it plays
    /// with none.
    ///
    /// Versions may differ by whole components, messages, fields and variants. What a build lacks
    /// is hidden from it, and what the host lacks reads as its default.
    pub fn accepts(mut self, versions: RangeFrom<u32>) -> Self {
        self.oldest_accepted = Some(versions.start);
        self
    }

    /// How many times a second the rules run, from 1 to 240.
    pub fn tick_rate(mut self, per_second: u32) -> Self {
        self.tick_rate = per_second;
        self
    }

    /// How many times a second the host sends the world, if that is less than every tick. It is
    /// rounded to every second tick, every third, and so on.
    pub fn send_rate(mut self, per_second: u32) -> Self {
        self.send_rate = Some(per_second);
        self
    }

    /// Adds a component that everyone who sees its entity gets.
    pub fn component<T: Replicate>(self) -> Self {
        self.component_with::<T>(Sharing::new())
    }

    /// Adds a component with a narrower audience, a `max_rate`, or more guests who predict it.
    pub fn component_with<T: Replicate>(mut self, sharing: Sharing) -> Self {
        self.components.push((Described::of::<T>(), sharing));
        self
    }

    /// Adds a one-per-world value, such as the score. It counts as a component type.
    pub fn value<T: Replicate>(self) -> Self {
        self.component::<T>()
    }

    /// Adds a one-per-world value that is for the host alone, or has a `max_rate`.
    pub fn value_with<T: Replicate>(self, sharing: Sharing) -> Self {
        self.component_with::<T>(sharing)
    }

    /// Sets the type of a player's input. Its default is the input of a player who is away.
    pub fn input<I: Replicate + Default>(self) -> Self {
        self.add_input(Described::of::<I>(), &I::default())
    }

    fn add_input(mut self, input: Described, default: &impl Encode) -> Self {
        let (mut lanes, mut blob, clamps) = (
            vec![0; default.size().lanes],
            BitWriter::new(),
            Clamps::default(),
        );
        default.encode(&mut LaneSink::new(
            &mut lanes,
            &mut [],
            PackedSink::new(&mut blob, &clamps),
        ));
        self.inputs.push((input, lanes));
        self
    }

    /// Relays each player's input to the guests who predict one of its entities, so that their
    /// rules can steer it. Where that input has yet to arrive, held fields repeat, and there are
    /// no presses and no sums.
    pub fn share_input(mut self) -> Self {
        self.shares_input = true;
        self
    }

    /// While another player's [shared](Self::share_input) input is missing, the held field of this
    /// name falls halfway to its default in each `half_life`, instead of repeating.
    pub fn decay_input(mut self, field: &str, half_life: Duration) -> Self {
        self.input_decays.push((field.to_owned(), half_life));
        self
    }

    /// Adds an effect, such as a sound or a spark, for the rules to [`raise`](crate::World::raise).
    pub fn effect<E: Replicate>(self) -> Self {
        self.add_effect(
            Identity::of::<E>(),
            describe::<E>(),
            Some(is_valid::<(EntityId, E)>),
        )
    }

    fn add_effect(
        mut self,
        effect: Identity,
        ty: Type,
        validate: Option<fn(&[u8]) -> bool>,
    ) -> Self {
        self.has_effects = true;
        self.messages.push(DeclaredMessage {
            message: Described {
                id: Some(effect.as_effect().key),
                ..Described::untyped(describe_effect(ty))
            },
            reply: None,
            delivery: Delivery::Ordered,
            direction: Direction::FromHost,
            validate,
        });
        self
    }

    /// Promises that entities affect each other only within `distance`, or through having one
    /// owner or being parent and child. A guest then replays only those that a correction can
    /// have reached. It needs an [`interest`](Self::interest).
    pub fn replay_within(mut self, distance: f32) -> Self {
        self.replay_distance = Some(distance);
        self
    }

    /// Adds a message that arrives reliably and in order.
    pub fn message<M: Replicate>(self) -> Self {
        self.message_with::<M>(Delivery::Ordered)
    }

    /// Adds a message that arrives as `delivery` says.
    pub fn message_with<M: Replicate>(self, delivery: Delivery) -> Self {
        self.add_message::<M>(delivery, Direction::Any)
    }

    /// Adds a message that only the host can send, so that a guest may believe it.
    pub fn message_from_host<M: Replicate>(self, delivery: Delivery) -> Self {
        self.add_message::<M>(delivery, Direction::FromHost)
    }

    /// Adds a message that can be sent only [`To::Host`](crate::To::Host), so that no guest reads it.
    pub fn message_to_host<M: Replicate>(self, delivery: Delivery) -> Self {
        self.add_message::<M>(delivery, Direction::ToHost)
    }

    fn add_message<M: Replicate>(mut self, delivery: Delivery, direction: Direction) -> Self {
        self.messages.push(DeclaredMessage {
            message: Described::of::<M>(),
            reply: None,
            delivery,
            direction,
            validate: Some(is_valid::<M>),
        });
        self
    }

    /// Adds a request, which gets one reply or an explicit failure.
    pub fn request<Q: Request>(mut self) -> Self {
        self.messages.push(DeclaredMessage {
            message: Described::of::<Q>(),
            reply: Some(Described::of::<Q::Reply>()),
            delivery: Delivery::Ordered,
            direction: Direction::ToHost,
            validate: Some(is_valid::<Q>),
        });
        self
    }

    /// Says where entities are, so that near ones go first and far ones are left out.
    pub fn interest(mut self, interest: Interest) -> Self {
        self.interest = Some(interest);
        self
    }

    /// The game's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a [rollback](Self::rollback) game.
    pub fn uses_rollback(&self) -> bool {
        self.rollback.is_some()
    }

    /// The number that listings show as their `protocol_hash`. Builds can play together only if
    /// theirs are equal, and their [`versions`](Self::versions) agree. It fails for a protocol
    /// that a session would refuse.
    pub fn hash(&self) -> Result<u64, ProtocolError> {
        Ok(Registry::new(self)?.hash())
    }

    /// This build's version, and the oldest that it accepts.
    pub fn versions(&self) -> Version {
        Version::new(self.version, self.oldest_accepted.unwrap_or(self.version))
    }

    /// Checks the protocol and prepares it for a session.
    pub(crate) fn compile(&self) -> Result<Arc<Registry>, ProtocolError> {
        Registry::new(self).map(Arc::new)
    }
}
