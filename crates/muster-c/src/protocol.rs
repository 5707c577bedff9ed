//! A game's protocol: its types, and how each is shared.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use muster::dynamic::{Definition, Direction};
use muster::{Audience, Delivery, Interest, Protocol, Rollback, Sharing};

use crate::args::{Setting, apply, array, choices, chosen, given, optional_text, text};
use crate::handles::Table;
use crate::result::{MusterBadType, MusterResult, Outcome, guard};
use crate::types::{Layout, MusterType};

/// A game's types and rates.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MusterProtocol {
    /// Opaque.
    pub id: u64,
}

/// Who gets a component, among those who see its entity.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum MusterAudience {
    /// All of them.
    Everyone,
    /// The entity's owner.
    Owner,
    /// Its owner's team.
    Team,
    /// The players from `muster_set_chosen`.
    Chosen,
    /// No player: only the host's rules read it.
    Host,
}

/// How a message arrives.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum MusterDelivery {
    /// Once, and in order.
    Ordered,
    /// Once, in any order.
    Reliable,
    /// At most once, and never after a later one.
    Sequenced,
    /// At most once.
    Unreliable,
}

/// Who may send a message to whom.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum MusterDirection {
    /// Anyone, to anyone.
    Any,
    /// Only the host.
    FromHost,
    /// Only to the host.
    ToHost,
}

choices!(
    MusterAudience::Host,
    MusterDelivery::Unreliable,
    MusterDirection::ToHost
);

/// A component or a one-per-world value.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MusterComponentInfo {
    /// Its type.
    pub r#type: MusterType,
    /// Who gets it.
    pub audience: MaybeUninit<MusterAudience>,
    /// If above zero, the most changes a second that are sent.
    pub max_rate: f32,
    /// Whether every guest predicts the entities that have it, and not only their owners.
    pub predicted: bool,
}

/// A message.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MusterMessageInfo {
    /// Its type.
    pub r#type: MusterType,
    /// How it arrives.
    pub delivery: MaybeUninit<MusterDelivery>,
    /// Who may send it.
    pub direction: MaybeUninit<MusterDirection>,
}

/// What a game shares. Each setting is the method of `Protocol` with that name in Rust.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MusterProtocolInfo {
    /// The game's name. Players find only games with the same.
    pub name: *const c_char,
    /// This build's number, or zero if builds are not numbered.
    pub version: u32,
    /// The oldest version that it plays with, or zero for its own.
    pub accepts: u32,
    /// Ticks in a second: 30 by default.
    pub tick_rate: u32,
    /// How many times a second the world is sent: by default, every tick.
    pub send_rate: u32,
    /// The components and one-per-world values.
    pub components: *const MusterComponentInfo,
    /// How many `components` there are.
    pub component_count: usize,
    /// The type of a player's input, if there is any.
    pub input: MusterType,
    /// Whether guests are sent the input of the players whose entities they predict.
    pub share_input: bool,
    /// The messages.
    pub messages: *const MusterMessageInfo,
    /// How many `messages` there are.
    pub message_count: usize,
    /// The types for `muster_raise`.
    pub effects: *const MusterType,
    /// How many `effects` there are.
    pub effect_count: usize,
    /// The component that says where entities are, so that near ones are sent first.
    pub interest_type: MusterType,
    /// Its field of two or three floats that does so, or NULL if entities have no place.
    pub interest_field: *const c_char,
    /// If above zero, a guest holds everything within this distance,
    pub interest_enter: f32,
    /// and nothing beyond this one.
    pub interest_leave: f32,
    /// Whether only input is sent, and every member runs all of the rules.
    pub rollback: bool,
}

/// A protocol, with the input type that C's calls are checked against.
#[derive(Clone)]
pub(crate) struct Game {
    pub protocol: Protocol,
    pub input: Option<Definition>,
}

pub(crate) static PROTOCOLS: Table<Game> = Table::new("protocol");

pub(crate) fn check_input(input: Option<&Definition>, given: &Layout) -> Outcome {
    match input {
        Some(input) if *input == given.definition => Ok(()),
        _ => Err(MusterBadType.because(format!(
            "`{}` is not the protocol's input",
            given.definition.name()
        ))),
    }
}

fn definition(ty: MusterType) -> Outcome<Definition> {
    Ok(ty.layout()?.definition.clone())
}

impl MusterComponentInfo {
    fn add_to(&self, protocol: Protocol) -> Outcome<Protocol> {
        let sharing = Sharing::new().audience(match chosen(self.audience, "audience")? {
            MusterAudience::Everyone => Audience::Everyone,
            MusterAudience::Owner => Audience::Owner,
            MusterAudience::Team => Audience::Team,
            MusterAudience::Chosen => Audience::Chosen,
            MusterAudience::Host => Audience::Host,
        });
        let sharing = if self.max_rate == 0.0 {
            sharing
        } else {
            sharing.max_rate(self.max_rate)
        };
        let sharing = if self.predicted {
            sharing.predicted()
        } else {
            sharing
        };
        Ok(protocol.component_dynamic(&definition(self.r#type)?, sharing))
    }
}

impl MusterMessageInfo {
    fn add_to(&self, protocol: Protocol) -> Outcome<Protocol> {
        let delivery = match chosen(self.delivery, "delivery")? {
            MusterDelivery::Ordered => Delivery::Ordered,
            MusterDelivery::Reliable => Delivery::Reliable,
            MusterDelivery::Sequenced => Delivery::Sequenced,
            MusterDelivery::Unreliable => Delivery::Unreliable,
        };
        let direction = match chosen(self.direction, "direction")? {
            MusterDirection::Any => Direction::Any,
            MusterDirection::FromHost => Direction::FromHost,
            MusterDirection::ToHost => Direction::ToHost,
        };
        Ok(protocol.message_dynamic(&definition(self.r#type)?, delivery, direction))
    }
}

impl MusterProtocolInfo {
    /// Its pointers are as their comments say.
    unsafe fn read(&self) -> Outcome<Game> {
        // SAFETY: the caller's promise.
        let (name, components, messages, effects, place) = unsafe {
            (
                text(self.name, "name")?,
                array(self.components, self.component_count, "components")?,
                array(self.messages, self.message_count, "messages")?,
                array(self.effects, self.effect_count, "effects")?,
                optional_text(self.interest_field, "interest_field")?,
            )
        };
        let mut protocol = self.with_settings(Protocol::new(name));
        protocol = components
            .iter()
            .try_fold(protocol, |all, it| it.add_to(all))?;
        protocol = messages
            .iter()
            .try_fold(protocol, |all, it| it.add_to(all))?;
        for &effect in effects {
            protocol = protocol.effect_dynamic(&definition(effect)?);
        }
        let has_radius = self.interest_enter != 0.0 || self.interest_leave != 0.0;
        if place.is_some() || has_radius || self.interest_type.id != 0 {
            let interest = Interest::by_field(
                &definition(self.interest_type)?,
                given(place, "interest_field")?,
            )?;
            protocol = protocol.interest(match has_radius {
                true => interest.radius(self.interest_enter, self.interest_leave),
                false => interest,
            });
        }
        let input = (self.input.id != 0)
            .then(|| definition(self.input))
            .transpose()?;
        protocol = input.iter().fold(protocol, Protocol::input_dynamic);
        protocol.hash()?;
        Ok(Game { protocol, input })
    }

    fn with_settings(&self, protocol: Protocol) -> Protocol {
        let settings: [Setting<'_, Protocol>; _] = [
            (self.accepts != 0, &|it| it.accepts(self.accepts..)),
            (self.tick_rate != 0, &|it| it.tick_rate(self.tick_rate)),
            (self.send_rate != 0, &|it| it.send_rate(self.send_rate)),
            (self.share_input, &Protocol::share_input),
            (self.rollback, &|it| it.rollback(Rollback::new())),
        ];
        apply(protocol.version(self.version), &settings)
    }
}

/// Makes a protocol, if a session could use it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_protocol_create(
    info: Option<&MusterProtocolInfo>,
    out: Option<&mut MaybeUninit<MusterProtocol>>,
) -> MusterResult {
    guard(|| {
        let (info, out) = (given(info, "info")?, given(out, "out")?);
        // SAFETY: the caller's promise.
        let id = PROTOCOLS.insert(unsafe { info.read() }?);
        out.write(MusterProtocol { id });
        Ok(())
    })
}

/// The number that builds must have in common to play together, whatever their language.
#[unsafe(no_mangle)]
pub extern "C" fn muster_protocol_hash(
    protocol: MusterProtocol,
    out: Option<&mut MaybeUninit<u64>>,
) -> MusterResult {
    guard(|| {
        given(out, "out")?.write(PROTOCOLS.cloned(protocol.id)?.protocol.hash()?);
        Ok(())
    })
}

/// Frees a protocol. The sessions and searches that use it are not affected.
#[unsafe(no_mangle)]
pub extern "C" fn muster_protocol_destroy(protocol: MusterProtocol) -> MusterResult {
    guard(|| PROTOCOLS.remove(protocol.id).map(drop))
}
