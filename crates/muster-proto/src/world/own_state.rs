//! State that a game keeps outside the world, and that the world holds a copy of.

use super::component::id_of;
use super::{HostWorld, WorldError};
use crate::schema::{Identity, Replicate};

/// State that the rules keep for themselves, such as an emulator's or a physics engine's, and that
/// they can save and load.
///
/// [`HostWorld::with_state`] keeps the saved form in the world. So it goes back with each rollback,
/// is checked for desyncs, and reaches late joiners, heirs, saves and recordings.
///
/// ```standalone_crate
/// # extern crate muster_proto as muster;
/// use muster::{HostWorld, OwnState, Replicate, WorldError};
///
/// struct Emulator { memory: Vec<u8> }
///
/// /// Register it with `Protocol::value`.
/// #[derive(Replicate)]
/// struct Memory(Vec<u8>);
///
/// impl OwnState for Emulator {
///     type Saved = Memory;
///
///     fn save(&self) -> Memory {
///         Memory(self.memory.clone())
///     }
///
///     fn load(&mut self, saved: Option<Memory>) {
///         self.memory = saved.map_or(vec![0; 2048], |it| it.0);
///     }
/// }
///
/// fn rules(world: &mut HostWorld, emulator: &mut Emulator) -> Result<(), WorldError> {
///     world.with_state(emulator, |emulator, _world| emulator.memory[0] ^= 1)
/// }
/// ```
pub trait OwnState {
    /// All of it, as a one-per-world value of at most 16 MiB.
    type Saved: Replicate;

    /// Its state now.
    fn save(&self) -> Self::Saved;

    /// Takes on a saved state, or with `None` the one that a game begins in.
    fn load(&mut self, saved: Option<Self::Saved>);
}

impl HostWorld {
    /// Runs rules that use `state`. It is loaded first if it does not hold what the world does, as
    /// after a rollback, and it is saved afterwards. Removing the saved value resets it.
    pub fn with_state<S: OwnState, R>(
        &mut self,
        state: &mut S,
        rules: impl FnOnce(&mut S, &mut Self) -> R,
    ) -> Result<R, WorldError> {
        let id = id_of(&self.registry, Identity::of::<S::Saved>())?.id;
        let was_loaded = self.0.loaded_states.extract_if(.., |it| *it == id).count() > 0;
        let values = self.store.live(super::VALUES);
        if !was_loaded || values.is_none_or(|row| self.archetypes.lanes(row, id).is_none()) {
            state.load(self.value());
        }
        let outcome = rules(state, self);
        self.set_value(state.save())?;
        self.0.loaded_states.push(id);
        Ok(outcome)
    }
}
