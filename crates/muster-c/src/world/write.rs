//! Changes the world: in a tick, or on the host also between ticks.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use muster::{EntityId, PlayerId, Prediction};

use super::read::MusterEntity;
use crate::args::{array, offer};
use crate::result::{Failure, MusterResult, Outcome, found, guard};
use crate::session::{MusterPlayer, MusterSession, player_of};
use crate::types::MusterType;

/// A component of a new entity.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MusterComponent {
    /// Its type.
    pub r#type: MusterType,
    /// One struct of that type.
    pub value: *const c_void,
}

/// Spawns an entity with `count` components. `out` may be NULL.
///
/// Only the host spawns one with no `owner`. The owner's guest may make the same call in its tick, and then
/// sees the entity at once, under a provisional id. On any other guest the id is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_spawn(
    session: MusterSession,
    owner: MusterPlayer,
    components: *const MusterComponent,
    count: usize,
    out: Option<&mut MaybeUninit<MusterEntity>>,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let components = unsafe { array(components, count, "components") }?;
        let layouts = components
            .iter()
            .map(|it| it.r#type.layout())
            .collect::<Outcome<Vec<_>>>()?;
        // SAFETY: the caller's promise.
        let values =
            (layouts.iter().zip(components)).map(|(layout, it)| unsafe { layout.one(it.value) });
        let values = values.collect::<Outcome<Vec<_>>>()?;
        let id = match player_of(owner) {
            Some(owner) => session.in_rules(|world| Ok(world.spawn_for(owner, &values[..])?)),
            None => session.as_host(|host| Ok(host.spawn(&values[..])?)),
        };
        offer(out, id?.to_bits());
        Ok(())
    })
}

/// Despawns an entity and all below it. It gives `MUSTER_NONE` if that is gone, or is not simulated here.
#[unsafe(no_mangle)]
pub extern "C" fn muster_despawn(session: MusterSession, entity: MusterEntity) -> MusterResult {
    guard(|| {
        session.in_rules(|world| found(world.despawn(EntityId::from_bits(entity)).then_some(())))
    })
}

/// Gives each of `count` entities a component, or replaces the one that it has. On a guest it does nothing
/// to those that are not predicted. One that is refused does not stop the rest, and the error names the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_set(
    session: MusterSession,
    r#type: MusterType,
    entities: *const MusterEntity,
    values: *const c_void,
    count: usize,
) -> MusterResult {
    guard(|| {
        let layout = r#type.layout()?;
        // SAFETY: the caller's promise.
        let (entities, values) = unsafe {
            (
                array(entities, count, "entities")?,
                layout.many(values, count)?,
            )
        };
        session.in_rules(|world| {
            let mut refusal = None;
            for (index, (&id, value)) in entities.iter().zip(values).enumerate() {
                if let Err(error) = world.set(EntityId::from_bits(id), value) {
                    refusal.get_or_insert((index, error));
                }
            }
            refusal.map_or(Ok(()), |(index, error)| {
                let Failure { code, message } = error.into();
                Err(code.because(format!("item {index}: {message}")))
            })
        })
    })
}

/// Takes a component from an entity, if it has one.
#[unsafe(no_mangle)]
pub extern "C" fn muster_remove(
    session: MusterSession,
    entity: MusterEntity,
    r#type: MusterType,
) -> MusterResult {
    guard(|| {
        let layout = r#type.layout()?;
        session.in_rules(|world| {
            Ok(world.remove_dynamic(EntityId::from_bits(entity), &layout.definition)?)
        })
    })
}

/// Says that an entity's move in this tick is a jump, so that nobody draws it on its way.
#[unsafe(no_mangle)]
pub extern "C" fn muster_teleport(session: MusterSession, entity: MusterEntity) -> MusterResult {
    guard(|| session.in_rules(|world| Ok(world.teleport(EntityId::from_bits(entity))?)))
}

/// The host sets a one-per-world value, or with NULL removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_set_value(
    session: MusterSession,
    r#type: MusterType,
    value: *const c_void,
) -> MusterResult {
    guard(|| {
        let layout = r#type.layout()?;
        if value.is_null() {
            return session.as_host(|host| Ok(host.remove_value_dynamic(&layout.definition)?));
        }
        // SAFETY: the caller's promise.
        let value = unsafe { layout.one(value) }?;
        session.as_host(|host| Ok(host.set_value(value)?))
    })
}

/// The host gives an entity and all below it to a player, or to nobody.
#[unsafe(no_mangle)]
pub extern "C" fn muster_set_owner(
    session: MusterSession,
    entity: MusterEntity,
    owner: MusterPlayer,
) -> MusterResult {
    guard(|| {
        session.as_host(|host| Ok(host.set_owner(EntityId::from_bits(entity), player_of(owner))?))
    })
}

/// The host attaches an entity to a parent, or with zero detaches it.
#[unsafe(no_mangle)]
pub extern "C" fn muster_set_parent(
    session: MusterSession,
    entity: MusterEntity,
    parent: MusterEntity,
) -> MusterResult {
    let parent = (parent != 0).then_some(EntityId::from_bits(parent));
    guard(|| session.as_host(|host| Ok(host.set_parent(EntityId::from_bits(entity), parent)?)))
}

/// The host gives an entity a key of the game's own, such as its place in a level file.
#[unsafe(no_mangle)]
pub extern "C" fn muster_set_key(
    session: MusterSession,
    entity: MusterEntity,
    key: u64,
) -> MusterResult {
    guard(|| session.as_host(|host| Ok(host.set_key(EntityId::from_bits(entity), key)?)))
}

/// The host says whether an entity stays, with no owner, when its owner leaves.
#[unsafe(no_mangle)]
pub extern "C" fn muster_set_stays(
    session: MusterSession,
    entity: MusterEntity,
    stays: bool,
) -> MusterResult {
    guard(|| session.as_host(|host| Ok(host.set_stays(EntityId::from_bits(entity), stays)?)))
}

/// The host hides an entity from one player, or ends that.
#[unsafe(no_mangle)]
pub extern "C" fn muster_set_hidden(
    session: MusterSession,
    entity: MusterEntity,
    player: MusterPlayer,
    hidden: bool,
) -> MusterResult {
    guard(|| {
        session.as_host(|host| {
            Ok(host.set_hidden(EntityId::from_bits(entity), PlayerId::new(player), hidden)?)
        })
    })
}

/// The host chooses the players who get an entity's components for `MUSTER_AUDIENCE_CHOSEN`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_set_chosen(
    session: MusterSession,
    entity: MusterEntity,
    players: *const MusterPlayer,
    count: usize,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let players = unsafe { array(players, count, "players") }?;
        let players = Vec::from_iter(players.iter().copied().map(PlayerId::new));
        session.as_host(|host| Ok(host.set_chosen(EntityId::from_bits(entity), &players)?))
    })
}

/// The host says which guests predict an entity besides its owner: those `within` a distance, all with
/// INFINITY, and none with zero.
#[unsafe(no_mangle)]
pub extern "C" fn muster_set_predicted(
    session: MusterSession,
    entity: MusterEntity,
    within: f32,
) -> MusterResult {
    let rule = match within {
        0.0 => Prediction::Owner,
        f32::INFINITY => Prediction::Everyone,
        distance => Prediction::Within(distance),
    };
    guard(|| session.as_host(|host| Ok(host.set_predicted(EntityId::from_bits(entity), rule)?)))
}
