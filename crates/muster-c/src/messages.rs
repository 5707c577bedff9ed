//! Messages, and the effects that rules raise.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use muster::{Effect, EntityId, PlayerId, Team, To};

use crate::args::{choices, chosen, given, offer};
use crate::result::{MusterBadArgument, MusterResult, Outcome, found, guard};
use crate::session::{MusterPlayer, MusterSession, number_of};
use crate::types::MusterType;
use crate::world::MusterEntity;

/// Who a message is for.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum MusterTo {
    /// Everyone, the sender included.
    Everyone,
    /// The host.
    Host,
    /// The player that `which` names.
    Player,
    /// The team that `which` names.
    Team,
    /// The players who can see the entity that `which` names.
    Viewers,
}

choices!(MusterTo::Viewers);

fn address(to: MaybeUninit<MusterTo>, which: u64) -> Outcome<To> {
    let too_large =
        |_| MusterBadArgument.because(format!("`which` is {which}, which names no player or team"));
    Ok(match chosen(to, "to")? {
        MusterTo::Everyone => To::Everyone,
        MusterTo::Host => To::Host,
        MusterTo::Player => To::Player(PlayerId::new(which.try_into().map_err(too_large)?)),
        MusterTo::Team => To::Team(Team(which.try_into().map_err(too_large)?)),
        MusterTo::Viewers => To::Viewers(EntityId::from_bits(which)),
    })
}

/// News of an effect.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MusterEffect {
    /// Names this showing.
    pub id: u64,
    /// What it happened to, which may be gone by now.
    pub entity: MusterEntity,
    /// Whether the showing with this `id` was predicted and did not happen. There is then no value.
    pub is_withdrawn: bool,
}

/// Sends a message. In a tick with the host's powers it is from the rules, and otherwise from the local
/// player.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_send(
    session: MusterSession,
    to: MaybeUninit<MusterTo>,
    which: u64,
    r#type: MusterType,
    value: *const c_void,
) -> MusterResult {
    guard(|| {
        let to = address(to, which)?;
        let layout = r#type.layout()?;
        // SAFETY: the caller's promise.
        let value = unsafe { layout.one(value) }?;
        session.with(|it| {
            if let Some(mut tick) = it.current_tick()
                && let Some(mut host) = tick.as_host()
            {
                return Ok(host.send(to, &value)?);
            }
            Ok(it.send(to, &value)?)
        })
    })
}

/// The next message of a type. `from` may be NULL. It gets the sender, which the host has checked, or zero
/// for the host's rules.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_next_message(
    session: MusterSession,
    r#type: MusterType,
    value: *mut c_void,
    from: Option<&mut MaybeUninit<MusterPlayer>>,
) -> MusterResult {
    guard(|| {
        let layout = r#type.layout()?;
        // SAFETY: the caller's promise.
        let value = unsafe { layout.room_for_one(value) }?;
        let received = session.with(|it| found(it.next_message_dynamic(&value)))?;
        offer(from, number_of(received.from));
        value.finish()
    })
}

/// Says that something happened to an entity in this tick, such as a sound. Each member who sees the
/// entity is shown it once, however often the tick is replayed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_raise(
    session: MusterSession,
    entity: MusterEntity,
    r#type: MusterType,
    value: *const c_void,
) -> MusterResult {
    guard(|| {
        let layout = r#type.layout()?;
        // SAFETY: the caller's promise.
        let value = unsafe { layout.one(value) }?;
        session.in_rules(|world| Ok(world.raise(EntityId::from_bits(entity), value)?))
    })
}

/// The next news of an effect of a type. Read them after a frame's ticks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_next_effect(
    session: MusterSession,
    r#type: MusterType,
    value: *mut c_void,
    out: Option<&mut MaybeUninit<MusterEffect>>,
) -> MusterResult {
    guard(|| {
        let out = given(out, "out")?;
        let layout = r#type.layout()?;
        // SAFETY: the caller's promise.
        let value = unsafe { layout.room_for_one(value) }?;
        let (id, entity) = match session.with(|it| found(it.next_effect_dynamic(&value)))? {
            Effect::Shown { id, entity, .. } => (id, Some(entity.to_bits())),
            Effect::Withdrawn(id) => (id, None),
        };
        out.write(MusterEffect {
            id: id.number(),
            entity: entity.unwrap_or(0),
            is_withdrawn: entity.is_none(),
        });
        value.finish()
    })
}
