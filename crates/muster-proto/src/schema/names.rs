//! Keeps the names of types and fields that are defined at run time, which errors and events borrow.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// `name`, for as long as the program runs. Each distinct name is stored once.
pub fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.get(name).copied().unwrap_or_else(|| {
        let kept = &*String::from(name).leak();
        names.insert(kept);
        kept
    })
}
