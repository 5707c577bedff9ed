//! Drop-in multiplayer for Bevy.
//!
//! Add [`MusterPlugin`], register components with [`AppExt`], mark entities [`Replicated`], and
//! open a session through the [`Muster`] system parameter. Rules go in `FixedUpdate`, which then
//! runs once for each tick: on the host, and on a guest for the entities that it predicts.
//!
//! ```no_run
//! use bevy_app::prelude::*;
//! use bevy_ecs::prelude::*;
//! use muster_bevy::prelude::*;
//!
//! #[derive(Component, Replicate, Clone, PartialEq)]
//! struct Score(u32);
//!
//! fn join(mut muster: Muster) -> Result {
//!     Ok(muster.quick(Settings::new().player("Ada"))?)
//! }
//!
//! fn give_out_scores(mut commands: Commands, players: Res<Players>, owners: Query<&Owner>) {
//!     for player in players.playing() {
//!         if !owners.iter().any(|owner| owner.0 == player) {
//!             commands.spawn((Replicated, Owner(player), Score(0)));
//!         }
//!     }
//! }
//!
//! App::new()
//!     .add_plugins(MusterPlugin::new(Protocol::new("my-game")))
//!     .replicate::<Score>()
//!     .add_systems(Startup, join)
//!     .add_systems(FixedUpdate, give_out_scores.run_if(is_host));
//! ```

mod app;
mod control;
mod effects;
mod entities;
mod frame;
mod games;
mod input;
mod link;
mod lobby;
mod messages;
mod mirror;
mod plugin;
mod references;
mod rewind;
mod shared_tick;
mod states;
mod ticks;
mod transform;

pub use app::AppExt;
pub use control::Muster;
pub use effects::NetEffect;
pub use entities::{NetEntities, NetId, Owner, Replicated, ShareError, Simulated};
pub use frame::SessionEvent;
pub use games::Games;
pub use input::Inputs;
pub use lobby::Players;
pub use messages::Received;
pub use plugin::{MusterPlugin, MusterSystems};
pub use references::{NetRef, NetRefs};
pub use states::{SessionPhase, SessionRole, SessionState, is_guest, is_host, is_replay};
pub use ticks::NetTick;
pub use transform::NetTransform;

/// What most games name. None of it clashes with Bevy's prelude.
pub mod prelude {
    pub use muster::{PlayerId, Protocol, Replicate, Settings, Sharing, To};

    pub use crate::{
        AppExt as _, Games, Inputs, Muster, MusterPlugin, MusterSystems, NetEffect, NetId, NetRef,
        NetRefs, NetTick, NetTransform, Owner, Players, Received, Replicated, SessionEvent,
        SessionPhase, SessionRole, SessionState, Simulated, is_guest, is_host, is_replay,
    };
}
