//! A protocol that has been checked: the id and description of each of its types.

use std::any::{TypeId, type_name};
use std::ops::Deref;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::interest::Interest;
use super::plan::{FieldId, Plan};
use super::sharing::{AudienceMask, Sharing};
use crate::base::bits::BitWriter;
use crate::base::ids::EntityId;
use crate::link::Delivery;
use crate::schema::blend::BlendPlan;
use crate::schema::layout::{Field, TypeInfo};
use crate::schema::{Attrs, Clamps, CodecError, InputRole, Net, PackedSink, Plain, Type};

/// A component type's number: Muster's own first, then the author's, sorted by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub u16);

/// A message type's number, by sorted name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageKind(pub u16);

/// What is known about one component type.
#[derive(Debug)]
pub(crate) struct Component {
    pub info: TypeInfo,
    pub sharing: Sharing,
    pub audience: AudienceMask,
    /// The fewest ticks between two published values.
    pub interval: u64,
    /// Whether views blend it between those values. Its `smooth` plan then ends with one more
    /// lane: the low bits of the tick at which the value was sampled.
    pub is_sampled: bool,
    pub blend: BlendPlan,
    /// Whether its blob has floats or rotations to blend too.
    pub blends_blob: bool,
    /// How it is encoded when every field is sent exactly.
    pub exact: Plan,
    /// How it is encoded when the fields with a tolerance are sent as curves, or when it is
    /// sampled.
    pub smooth: Plan,
    /// Its fields have the ids from here on, and its blob the one after those.
    pub first_field: FieldId,
}

impl Deref for Component {
    type Target = TypeInfo;

    #[inline]
    fn deref(&self) -> &TypeInfo {
        &self.info
    }
}

impl Component {
    /// Whether some who see its entity are not sent it, or are sent other versions of it.
    pub fn differs_by_viewer(&self) -> bool {
        self.audience != AudienceMask::EVERYONE || self.interval > 1
    }

    pub fn blob_field(&self) -> FieldId {
        FieldId(self.first_field.0 + self.layout.fields.len() as u32)
    }
}

/// What is known about the input type.
#[derive(Debug)]
pub(crate) struct InputType {
    pub id: Option<TypeId>,
    pub info: TypeInfo,
    /// The lanes of its default, which is the input of a player who gives none.
    pub neutral: Vec<i32>,
    /// Whether the host relays it to other guests.
    pub is_shared: bool,
    /// Fields that decay while another player's input is missing, by index, each with the share
    /// that is left after one tick.
    pub decays: Vec<(usize, f64)>,
}

impl InputType {
    /// The `press` and `sum` fields, which accumulate between ticks.
    #[inline]
    pub fn accumulated(&self) -> impl Iterator<Item = &Field> {
        let fields = self.info.layout.fields.iter();
        fields.filter(|field| field.role != InputRole::Held)
    }
}

/// What is known about one message type.
#[derive(Debug)]
pub struct MessageInfo {
    /// Its name.
    pub name: String,
    /// Its description.
    pub ty: Type,
    /// How it arrives.
    pub delivery: Delivery,
    /// The type of its reply, if it is a request.
    pub reply: Option<TypeId>,
    /// The description of its reply, if it is a request.
    pub reply_ty: Option<Type>,
    /// Whether bytes are one such message.
    pub validate: fn(&[u8]) -> bool,
    /// Whether bytes are one reply to it.
    pub validate_reply: fn(&[u8]) -> bool,
}

/// A message, ready to send.
#[derive(Clone, Debug)]
pub struct EncodedMessage {
    /// Its type.
    pub kind: MessageKind,
    /// Its value.
    pub bytes: Vec<u8>,
    /// The entities that it names.
    pub entities: Vec<EntityId>,
}

/// A protocol, ready for use.
#[derive(Debug, Default)]
pub struct Registry {
    pub(super) name: String,
    pub(super) tick_rate: u32,
    pub(super) send_interval: u64,
    pub(crate) components: Vec<Component>,
    pub(super) component_ids: FxHashMap<TypeId, ComponentId>,
    pub(crate) input: Option<InputType>,
    pub(crate) messages: Vec<MessageInfo>,
    pub(super) message_kinds: FxHashMap<TypeId, MessageKind>,
    pub(crate) interest: Option<(ComponentId, Interest)>,
    pub(crate) has_effects: bool,
    pub(crate) replay_distance: Option<f32>,
    /// The longest interval of any sampled component.
    pub(crate) longest_sample_interval: u64,
    /// Whether far entities are left out of every second send.
    pub(crate) halves_far: bool,
    pub(crate) clamps: Clamps,
}

impl Registry {
    /// The game's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Ticks in a second.
    pub fn tick_rate(&self) -> u32 {
        self.tick_rate
    }

    /// The length of a tick, rounded down.
    pub fn tick_length(&self) -> Duration {
        Duration::from_secs(1) / self.tick_rate
    }

    /// The ticks from one sending of the world to the next.
    pub fn send_interval(&self) -> u64 {
        self.send_interval
    }

    /// How many ticks back a baseline may lie, and so how much history each side keeps.
    pub(crate) fn horizon(&self) -> u64 {
        (u64::from(self.tick_rate) * 3 / 2)
            .max(4 * self.send_interval)
            .max(16)
    }

    /// The longest gap between two of an entity's rows, in ticks, that a view interpolates across.
    /// It also extrapolates no further than this.
    pub(crate) fn max_blend_gap(&self) -> u64 {
        u64::from(self.tick_rate / 4).max(2 * self.send_interval + 1)
    }

    /// The most ticks between two rows of a moving entity, when no packet is lost.
    #[inline]
    pub(crate) fn longest_send_gap(&self) -> u64 {
        self.send_interval << u32::from(self.halves_far)
    }

    #[inline]
    pub(crate) fn shares_input(&self) -> bool {
        self.input.as_ref().is_some_and(|input| input.is_shared)
    }

    /// Whether the host's packets can carry relayed input or effects after their state.
    #[inline]
    pub(crate) fn has_trailers(&self) -> bool {
        self.has_effects || self.shares_input()
    }

    /// The fields that were given values that they cannot hold.
    pub fn clamps(&self) -> &Clamps {
        &self.clamps
    }

    /// The id of the component type that has this name in the protocol.
    pub(crate) fn component_named(&self, name: &str) -> Option<ComponentId> {
        let index = self.components.iter().position(|it| it.name == name)?;
        Some(ComponentId(index as u16))
    }

    /// The id of a component type.
    #[inline]
    pub fn component_id<T: 'static>(&self) -> Option<ComponentId> {
        self.component_ids.get(&TypeId::of::<T>()).copied()
    }

    #[inline]
    pub(crate) fn component(&self, id: ComponentId) -> &Component {
        &self.components[usize::from(id.0)]
    }

    /// The input type. Panics unless that is `I`, which is a mistake in the game's code.
    #[track_caller]
    #[inline]
    pub(crate) fn input_of<I: 'static>(&self) -> &InputType {
        let name = type_name::<I>();
        match &self.input {
            Some(input) if input.id == Some(TypeId::of::<I>()) => input,
            _ => panic!("`{name}` is not the protocol's input; register it with `Protocol::input`"),
        }
    }

    /// How many [`FieldId`]s there are.
    pub(crate) fn field_count(&self) -> usize {
        let last = self.components.last();
        last.map_or(0, |last| last.blob_field().0 as usize + 1)
    }

    /// The number of a message type.
    pub fn message_kind<M: 'static>(&self) -> Option<MessageKind> {
        self.message_kinds.get(&TypeId::of::<M>()).copied()
    }

    /// What is known about a message type. `kind` may come from outside.
    pub fn message(&self, kind: MessageKind) -> Option<&MessageInfo> {
        self.messages.get(usize::from(kind.0))
    }

    /// Packs a message or a reply under the number `kind`.
    pub fn encode_as<T: Net<Plain>>(
        &self,
        kind: MessageKind,
        value: &T,
    ) -> Result<EncodedMessage, CodecError> {
        let (mut out, mut entities) = (BitWriter::new(), Vec::new());
        let mut sink = PackedSink::new(&mut out, &self.clamps).collecting_entities(&mut entities);
        value.write(&Attrs::PLAIN, &mut sink);
        sink.finish()?;
        Ok(EncodedMessage {
            kind,
            bytes: out.as_bytes().to_vec(),
            entities,
        })
    }
}
