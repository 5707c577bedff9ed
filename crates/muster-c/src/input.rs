//! A player's input: given in each frame, and read in each tick.

use std::ffi::c_void;

use muster::PlayerId;

use crate::protocol::check_input;
use crate::result::{MusterResult, guard};
use crate::session::{MusterPlayer, MusterSession, SESSIONS, rules_of};
use crate::types::MusterType;

/// Sets the local player's input. Call it once a frame, after `muster_update`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_set_input(
    session: MusterSession,
    r#type: MusterType,
    value: *const c_void,
) -> MusterResult {
    guard(|| {
        let layout = r#type.layout()?;
        // SAFETY: the caller's promise.
        let value = unsafe { layout.one(value) }?;
        SESSIONS.with(session.id, |member| {
            check_input(member.input.as_ref(), &layout)?;
            member.session.set_input(value);
            Ok(())
        })
    })
}

/// A player's input for the open tick. It is the default for a player who is away.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_input(
    session: MusterSession,
    player: MusterPlayer,
    r#type: MusterType,
    value: *mut c_void,
) -> MusterResult {
    guard(|| {
        let layout = r#type.layout()?;
        // SAFETY: the caller's promise.
        let value = unsafe { layout.room_for_one(value) }?;
        SESSIONS.with(session.id, |member| {
            check_input(member.input.as_ref(), &layout)?;
            rules_of(&mut member.session, |world| {
                world.input_dynamic(PlayerId::new(player), &value);
                Ok(())
            })
        })
    })
}
