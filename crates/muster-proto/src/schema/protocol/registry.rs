//! A protocol that has been checked: the id and description of each of its types.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::hash::ManifestHash;
use super::interest::Interest;
use super::plan::{FieldId, Plan};
use super::sharing::{AudienceMask, Sharing};
use super::{Protocol, Rollback};
use crate::base::bits::BitWriter;
use crate::base::ids::EntityId;
use crate::base::version::Version;
use crate::link::Delivery;
use crate::schema::blend::BlendPlan;
use crate::schema::bridge::Bridge;
use crate::schema::layout::{Field, TypeInfo};
use crate::schema::{
    Clamps, CodecError, Decode, Encode, Identity, InputRole, PackedSink, Replicate, Type, TypeKey,
    Value, unpack,
};

/// A component type's number: Muster's own first, then the host's, sorted by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub u16);

/// The component that a Rust type stands for.
#[derive(Clone, Copy, Debug)]
pub struct TypedId {
    pub(crate) id: ComponentId,
    /// Whether the session has another version of the type, so that values must be converted.
    pub(crate) is_bridged: bool,
}

/// A message type's number, by sorted name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageKind(pub u16);

/// What is known about one component type.
#[derive(Debug)]
pub(crate) struct Component {
    pub info: TypeInfo,
    pub sharing: Sharing,
    pub bridge: Option<Arc<Bridge>>,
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
    pub id: Option<TypeKey>,
    pub bridge: Option<Arc<Bridge>>,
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

/// Who may send a message type to whom.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// Anyone, to anyone.
    Any,
    /// Only the host, so that a guest may believe it.
    FromHost,
    /// Only to the host, so that no guest reads it.
    ToHost,
}

/// What is known about one message type.
#[derive(Debug)]
pub(crate) struct MessageInfo {
    pub name: String,
    pub ty: Type,
    pub delivery: Delivery,
    pub direction: Direction,
    pub is_request: bool,
    /// Whether this build has the type.
    pub is_known: bool,
    pub(super) bridge: Option<Arc<Bridge>>,
    pub(super) reply_bridge: Option<Arc<Bridge>>,
    pub(super) validate: Option<fn(&[u8]) -> bool>,
}

impl MessageInfo {
    /// Whether untrusted bytes are one such message.
    pub fn is_valid(&self, bytes: &[u8]) -> bool {
        match self.validate {
            Some(validate) => validate(bytes),
            None => Value::from_packed(&self.ty, bytes).is_some(),
        }
    }
}

/// Which of a message type's two bodies is meant.
#[derive(Clone, Copy)]
pub(crate) enum Body {
    Message(MessageKind),
    Reply(MessageKind),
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
#[derive(Debug)]
pub struct Registry {
    /// This build's own protocol, sorted.
    pub(super) build: Arc<Protocol>,
    /// The session's, which all of the rest describes. On a guest it may be another build's.
    pub(super) types: Arc<Protocol>,
    /// Whether this build can read all that a host must.
    pub(crate) can_host: bool,
    pub(super) manifest: OnceLock<Vec<u8>>,
    pub(super) manifest_hash: OnceLock<ManifestHash>,
    pub(super) tick_rate: u32,
    pub(super) send_interval: u64,
    pub(crate) components: Vec<Component>,
    pub(super) component_ids: FxHashMap<TypeKey, TypedId>,
    pub(crate) input: Option<InputType>,
    pub(crate) messages: Vec<MessageInfo>,
    pub(super) message_kinds: FxHashMap<TypeKey, MessageKind>,
    pub(crate) interest: Option<(ComponentId, Interest)>,
    pub(crate) has_effects: bool,
    pub(crate) replay_distance: Option<f32>,
    pub(crate) rollback: Option<Rollback>,
    /// The longest interval of any sampled component.
    pub(crate) longest_sample_interval: u64,
    /// Whether far entities are left out of every second send.
    pub(crate) halves_far: bool,
    pub(crate) clamps: Clamps,
}

impl Registry {
    pub(super) fn empty(types: Arc<Protocol>, build: Arc<Protocol>) -> Self {
        Self {
            build,
            types,
            can_host: true,
            manifest: OnceLock::new(),
            manifest_hash: OnceLock::new(),
            tick_rate: 0,
            send_interval: 0,
            components: Vec::new(),
            component_ids: FxHashMap::default(),
            input: None,
            messages: Vec::new(),
            message_kinds: FxHashMap::default(),
            interest: None,
            has_effects: false,
            replay_distance: None,
            rollback: None,
            longest_sample_interval: 0,
            halves_far: false,
            clamps: Clamps::default(),
        }
    }

    /// The game's name.
    pub fn name(&self) -> &str {
        &self.build.name
    }

    /// This build's version.
    pub fn version(&self) -> Version {
        self.build.versions()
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
        Some(self.typed_id(Identity::of::<T>())?.id)
    }

    #[inline(always)]
    pub(crate) fn typed_id(&self, of: Identity) -> Option<TypedId> {
        self.component_ids.get(&of.key).copied()
    }

    /// The value of a bridged component as this build's type.
    #[cold]
    pub(crate) fn to_own<D: Decode>(
        &self,
        decoder: &D,
        id: ComponentId,
        value: Value,
    ) -> Option<D::Output> {
        self.component(id).bridge.as_ref()?.to_own(decoder, value)
    }

    #[inline]
    pub(crate) fn component(&self, id: ComponentId) -> &Component {
        &self.components[usize::from(id.0)]
    }

    /// The input type. Panics unless it is the one given, which is a mistake in the game's code.
    #[track_caller]
    #[inline]
    pub(crate) fn input_of(&self, Identity { key, name }: Identity) -> &InputType {
        match &self.input {
            Some(input) if input.id == Some(key) => input,
            _ => panic!("`{name}` is not the protocol's input; register it with `Protocol::input`"),
        }
    }

    /// How many [`FieldId`]s there are.
    pub(crate) fn field_count(&self) -> usize {
        let last = self.components.last();
        last.map_or(0, |last| last.blob_field().0 as usize + 1)
    }

    /// The number of a message type.
    pub(crate) fn message_kind(&self, of: Identity) -> Option<MessageKind> {
        self.message_kinds.get(&of.key).copied()
    }

    /// The error for a message type that has no number, if only the session's version lacks it.
    pub(crate) fn not_in_session(&self, of: Identity) -> Option<CodecError> {
        let mut own = self.build.messages.iter().map(|it| it.message.id);
        let is_left_out = self.message_kind(of).is_none() && own.any(|id| id == Some(of.key));
        is_left_out.then_some(CodecError::NotInSession { name: of.name })
    }

    /// What is known about a message type. `kind` may come from outside.
    pub(crate) fn message(&self, kind: MessageKind) -> Option<&MessageInfo> {
        self.messages.get(usize::from(kind.0))
    }

    fn bridge_of(&self, body: Body) -> Option<&Bridge> {
        match body {
            Body::Message(kind) => self.message(kind)?.bridge.as_deref(),
            Body::Reply(kind) => self.message(kind)?.reply_bridge.as_deref(),
        }
    }

    /// Packs a message or a reply as the session has it.
    pub(crate) fn encode(
        &self,
        body: Body,
        value: &impl Encode,
    ) -> Result<EncodedMessage, CodecError> {
        let (mut out, mut entities) = (BitWriter::new(), Vec::new());
        let mut sink = PackedSink::new(&mut out, &self.clamps).collecting_entities(&mut entities);
        value.encode(&mut sink);
        sink.finish()?;
        let (Body::Message(kind) | Body::Reply(kind)) = body;
        let bytes = match self.bridge_of(body) {
            None => out.as_bytes().to_vec(),
            Some(bridge) => repack(out.as_bytes(), &bridge.own, &bridge.session).ok_or(
                CodecError::NotInSession {
                    name: value.identity().name,
                },
            )?,
        };
        Ok(EncodedMessage {
            kind,
            bytes,
            entities,
        })
    }

    /// Unpacks a message or a reply, unless it is malformed or holds a variant that this build lacks.
    pub(crate) fn decode<D: Decode>(
        &self,
        decoder: &D,
        body: Body,
        bytes: &[u8],
    ) -> Option<D::Output> {
        match self.bridge_of(body) {
            None => unpack(decoder, bytes).ok(),
            Some(bridge) => unpack(decoder, &repack(bytes, &bridge.session, &bridge.own)?).ok(),
        }
    }

    /// The number and the bytes that a message of the registry `from` has in this one.
    pub(crate) fn carry_over(
        &self,
        from: &Self,
        kind: MessageKind,
        bytes: &[u8],
    ) -> Option<(MessageKind, Vec<u8>)> {
        let (old, mut all) = (from.message(kind)?, self.messages.iter().zip(0..=u16::MAX));
        let (new, kind) = all.find(|it| it.0.name == old.name)?;
        Some((MessageKind(kind), repack(bytes, &old.ty, &new.ty)?))
    }
}

fn repack(bytes: &[u8], from: &Type, to: &Type) -> Option<Vec<u8>> {
    Value::from_packed(from, bytes)?.to_packed(to).ok()
}
