//! Reads the world at one of its instants.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use muster::{Change, EntityId, PlayerId, View};

use crate::args::{array, choices, chosen, fill, given, offer, room};
use crate::result::{MusterResult, Outcome, found, guard};
use crate::session::{MusterPlayer, MusterSession, SESSIONS, number_of};
use crate::types::{MusterType, Structs};

/// Names an entity, and never another. Zero is none.
pub type MusterEntity = u64;

/// Which instant a view shows.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum MusterInstant {
    /// See `muster_view`.
    Drawn,
    /// See `muster_latest`.
    Latest,
    /// See `muster_rules`.
    Rules,
    /// See `muster_as_seen_by`.
    SeenBy,
}

choices!(MusterInstant::SeenBy);

/// Says which world a call reads. It holds nothing, and needs no freeing.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MusterView {
    /// Whose world.
    pub session: MusterSession,
    /// When.
    pub instant: MaybeUninit<MusterInstant>,
    /// Whose screen, for `MUSTER_INSTANT_SEEN_BY`.
    pub player: MusterPlayer,
}

impl MusterView {
    fn read<R>(self, call: impl FnOnce(View<'_>) -> Outcome<R>) -> Outcome<R> {
        let session = self.session;
        match chosen(self.instant, "instant")? {
            MusterInstant::Drawn => session.with(|it| call(it.view())),
            MusterInstant::Latest => session.with(|it| call(it.latest())),
            MusterInstant::Rules => session.in_rules(|world| call(world.view())),
            MusterInstant::SeenBy => {
                session.as_host(|host| call(host.as_seen_by(PlayerId::new(self.player))))
            }
        }
    }
}

/// What an entity is, besides its components.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MusterEntityInfo {
    /// The player who owns it.
    pub owner: MusterPlayer,
    /// The entity that it is attached to.
    pub parent: MusterEntity,
    /// On a guest, the id that it had as a predicted spawn.
    pub provisional: MusterEntity,
}

/// What has happened to an entity in the view.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MusterChange {
    /// It is drawn now, and was not.
    Appeared,
    /// It may look different.
    Changed,
    /// It is no longer drawn.
    Vanished,
}

/// The world as it should be drawn: interpolated, with predicted entities ahead of the rest.
#[unsafe(no_mangle)]
pub extern "C" fn muster_view(session: MusterSession) -> MusterView {
    MusterView {
        session,
        instant: MaybeUninit::new(MusterInstant::Drawn),
        player: 0,
    }
}

/// The newest state from the host, with no blending and no prediction.
#[unsafe(no_mangle)]
pub extern "C" fn muster_latest(session: MusterSession) -> MusterView {
    MusterView {
        session,
        instant: MaybeUninit::new(MusterInstant::Latest),
        player: 0,
    }
}

/// The world as the rules have it: in the open tick, or on the host also between ticks.
#[unsafe(no_mangle)]
pub extern "C" fn muster_rules(session: MusterSession) -> MusterView {
    MusterView {
        session,
        instant: MaybeUninit::new(MusterInstant::Rules),
        player: 0,
    }
}

/// On the host, the world as a player's screen showed it when it gave this tick's input. Judge hits by it.
#[unsafe(no_mangle)]
pub extern "C" fn muster_as_seen_by(session: MusterSession, player: MusterPlayer) -> MusterView {
    MusterView {
        session,
        instant: MaybeUninit::new(MusterInstant::SeenBy),
        player,
    }
}

/// Every entity that has a component, with its value. `count` gets how many there are, even if that is more
/// than `capacity`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_query(
    view: MusterView,
    r#type: MusterType,
    entities: *mut MusterEntity,
    values: *mut c_void,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> MusterResult {
    let read = |entities: &mut _, values: &Structs<'_>, count: &mut _| {
        view.read(|view| {
            fill(
                entities,
                view.iter_dynamic(values).map(|(id, ())| id.to_bits()),
                count,
            )
        })
    };
    // SAFETY: the caller's promise.
    unsafe { list(r#type, entities, values, capacity, count, read) }
}

/// The same for the entities that the rules move here: all on the host, and on a guest those that it predicts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_simulated(
    session: MusterSession,
    r#type: MusterType,
    entities: *mut MusterEntity,
    values: *mut c_void,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> MusterResult {
    let read = |entities: &mut _, values: &Structs<'_>, count: &mut _| {
        session.in_rules(|world| {
            let simulated = world.simulated_dynamic(values);
            fill(
                entities,
                simulated.into_iter().map(|(id, ())| id.to_bits()),
                count,
            )
        })
    };
    // SAFETY: the caller's promise.
    unsafe { list(r#type, entities, values, capacity, count, read) }
}

/// Checks a query's arguments, and has `read` fill them in. Each array has room for `capacity`, and `values`
/// may be NULL.
unsafe fn list(
    r#type: MusterType,
    entities: *mut MusterEntity,
    values: *mut c_void,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
    read: impl FnOnce(
        &mut [MaybeUninit<MusterEntity>],
        &Structs<'_>,
        &mut MaybeUninit<usize>,
    ) -> Outcome,
) -> MusterResult {
    guard(|| {
        let (layout, count) = (r#type.layout()?, given(count, "count")?);
        // SAFETY: the caller's promise.
        let (entities, values) = unsafe {
            (
                room(entities, capacity, "entities")?,
                layout.room(values, capacity)?,
            )
        };
        read(entities, &values, count)?;
        values.finish()
    })
}

/// One component of each of `count` entities. It gives `MUSTER_NONE` if any lacks it, and leaves those
/// structs as they were. `has` may be NULL, and otherwise gets whether each has it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_get(
    view: MusterView,
    r#type: MusterType,
    entities: *const MusterEntity,
    values: *mut c_void,
    has: *mut bool,
    count: usize,
) -> MusterResult {
    guard(|| {
        let (layout, flags) = (r#type.layout()?, if has.is_null() { 0 } else { count });
        // SAFETY: the caller's promise.
        let (entities, values, has) = unsafe {
            (
                array(entities, count, "entities")?,
                layout.room(values, count)?,
                room(has, flags, "has")?,
            )
        };
        let mut all = true;
        view.read(|view| {
            for (index, &id) in entities.iter().enumerate() {
                let is_there = view.get_dynamic(EntityId::from_bits(id), &values).is_some();
                if !is_there {
                    values.skip();
                }
                offer(has.get_mut(index), is_there);
                all &= is_there;
            }
            Ok(())
        })?;
        values.finish().and(found(all.then_some(())))
    })
}

/// A one-per-world value, once the host has set it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_get_value(
    view: MusterView,
    r#type: MusterType,
    value: *mut c_void,
) -> MusterResult {
    guard(|| {
        let layout = r#type.layout()?;
        // SAFETY: the caller's promise.
        let value = unsafe { layout.room_for_one(value) }?;
        view.read(|view| found(view.value_dynamic(&value)))?;
        value.finish()
    })
}

/// An entity's owner and parent, if it is in the view. `out` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn muster_entity_info(
    view: MusterView,
    entity: MusterEntity,
    out: Option<&mut MaybeUninit<MusterEntityInfo>>,
) -> MusterResult {
    guard(|| {
        view.read(|view| {
            let id = found(Some(EntityId::from_bits(entity)).filter(|&it| view.contains(it)))?;
            let info = MusterEntityInfo {
                owner: number_of(view.owner(id)),
                parent: view.parent(id).unwrap_or_default().to_bits(),
                provisional: view.provisional_id(id).unwrap_or_default().to_bits(),
            };
            offer(out, info);
            Ok(())
        })
    })
}

/// The entities that a player owns. `count` gets how many there are, even if that is more than `capacity`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_owned_by(
    view: MusterView,
    player: MusterPlayer,
    entities: *mut MusterEntity,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let (entities, count) = (
            unsafe { room(entities, capacity, "entities") }?,
            given(count, "count")?,
        );
        view.read(|view| {
            fill(
                entities,
                view.owned_by(PlayerId::new(player)).map(EntityId::to_bits),
                count,
            )
        })
    })
}

/// The entity that has a key from `muster_set_key`.
#[unsafe(no_mangle)]
pub extern "C" fn muster_find(
    view: MusterView,
    key: u64,
    out: Option<&mut MaybeUninit<MusterEntity>>,
) -> MusterResult {
    guard(|| {
        let out = given(out, "out")?;
        out.write(view.read(|view| found(view.find(key)))?.to_bits());
        Ok(())
    })
}

/// The next difference between `muster_view` and what it was in the last frame. Call it after a frame's
/// ticks, until it gives `MUSTER_NONE`. The first frame lists all that is in view.
#[unsafe(no_mangle)]
pub extern "C" fn muster_next_change(
    session: MusterSession,
    entity: Option<&mut MaybeUninit<MusterEntity>>,
    change: Option<&mut MaybeUninit<MusterChange>>,
) -> MusterResult {
    guard(|| {
        let (entity, change) = (given(entity, "entity")?, given(change, "change")?);
        let next = SESSIONS.with(session.id, |member| {
            if member.changes.is_empty() && !std::mem::replace(&mut member.has_changes, true) {
                member.changes.extend(member.session.view_changes());
                member.changes.reverse();
            }
            found(
                std::iter::from_fn(|| member.changes.pop()).find_map(|it| match it {
                    Change::Spawned(id) => Some((id, MusterChange::Appeared)),
                    Change::Changed(id, _) => Some((id, MusterChange::Changed)),
                    Change::Despawned(id) | Change::LeftView(id) => {
                        Some((id, MusterChange::Vanished))
                    }
                    _ => None,
                }),
            )
        })?;
        entity.write(next.0.to_bits());
        change.write(next.1);
        Ok(())
    })
}
