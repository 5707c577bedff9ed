//! The objects that C holds by number. No number is used twice, so a stale one finds nothing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::result::{Failure, MusterBadHandle, MusterPanicked, Outcome};

/// All tables count together, so a handle of one kind is never that of another.
static LAST: AtomicU64 = AtomicU64::new(0);

/// Empty once it has been destroyed, for a call on another thread that was waiting its turn.
type Slot<T> = Arc<Mutex<Option<T>>>;

pub(crate) struct Table<T> {
    kind: &'static str,
    slots: Mutex<BTreeMap<u64, Slot<T>>>,
}

/// An object that has been taken out of its table.
pub(crate) struct Removed<T> {
    pub object: T,
    /// Whether a panic has left it half updated.
    pub is_poisoned: bool,
}

impl<T> Table<T> {
    pub const fn new(kind: &'static str) -> Self {
        let slots = Mutex::new(BTreeMap::new());
        Self { kind, slots }
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<u64, Slot<T>>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unknown(&self, id: u64) -> Failure {
        let problem = if id == 0 {
            "is zero"
        } else {
            "has been destroyed, or never was one"
        };
        MusterBadHandle.because(format!("the {} {problem}", self.kind))
    }

    pub fn insert(&self, object: T) -> u64 {
        let id = LAST.fetch_add(1, Ordering::Relaxed) + 1;
        self.slots().insert(id, Arc::new(Mutex::new(Some(object))));
        id
    }

    /// Lends an object. The table is free meanwhile, so a call that waits holds up no other object.
    pub fn with<R>(&self, id: u64, call: impl FnOnce(&mut T) -> Outcome<R>) -> Outcome<R> {
        let slot = self
            .slots()
            .get(&id)
            .cloned()
            .ok_or_else(|| self.unknown(id))?;
        let mut object = slot.lock().map_err(|_| {
            MusterPanicked.because(format!(
                "Muster panicked in an earlier call on this {}; destroy it",
                self.kind
            ))
        })?;
        call(object.as_mut().ok_or_else(|| self.unknown(id))?)
    }

    pub fn cloned(&self, id: u64) -> Outcome<T>
    where
        T: Clone,
    {
        self.with(id, |object| Ok(object.clone()))
    }

    pub fn remove(&self, id: u64) -> Outcome<Removed<T>> {
        let slot = self.slots().remove(&id).ok_or_else(|| self.unknown(id))?;
        let object = slot.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok(Removed {
            object: object.ok_or_else(|| self.unknown(id))?,
            is_poisoned: slot.is_poisoned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;
    use crate::result::{MusterOk, guard, muster_error};

    #[test]
    fn a_panic_is_a_failure_and_spoils_only_its_own_object() {
        let table = Table::new("thing");
        let (spoilt, sound) = (table.insert(()), table.insert(()));
        assert_eq!(
            guard(|| table.with(spoilt, |()| panic!("a fault"))),
            MusterPanicked
        );
        // SAFETY: it is never NULL, and nothing fails meanwhile.
        let message = unsafe { CStr::from_ptr(muster_error()) };
        assert_eq!(message, c"Muster panicked: a fault");
        assert_eq!(guard(|| table.cloned(spoilt)), MusterPanicked);
        assert_eq!(guard(|| table.cloned(sound)), MusterOk);
        assert!(table.remove(spoilt).is_ok_and(|it| it.is_poisoned));
        assert_eq!(guard(|| table.cloned(spoilt)), MusterBadHandle);
    }
}
