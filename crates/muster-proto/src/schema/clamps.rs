//! Remembers which fields were given values that they cannot hold.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// Counts the clamped values of each field, and warns about the first.
#[derive(Debug, Default)]
pub struct Clamps {
    counts: Mutex<BTreeMap<&'static str, u64>>,
}

impl Clamps {
    #[cold]
    pub(crate) fn note(&self, field: &'static str, value: &dyn std::fmt::Debug) {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        let count = counts.entry(field).or_default();
        *count += 1;
        if *count == 1 {
            tracing::warn!(
                "`{field}` cannot hold {value:?}, so it was clamped; fix the value or widen the field's range"
            );
        }
    }

    /// Each field that was clamped, with how often.
    pub fn counts(&self) -> Vec<(&'static str, u64)> {
        let counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        counts
            .iter()
            .map(|(&field, &count)| (field, count))
            .collect()
    }
}
