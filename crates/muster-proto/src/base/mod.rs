//! Plain types that every layer uses: ids, time, bits, keys, addresses, listings and errors.

pub(crate) mod bits;
pub(crate) mod connection;
pub(crate) mod file_error;
pub(crate) mod hash;
pub(crate) mod ids;
pub(crate) mod join_code;
pub(crate) mod keys;
pub(crate) mod listing;
pub(crate) mod party;
pub(crate) mod permission;
pub(crate) mod prefetch;
pub(crate) mod profile_error;
pub(crate) mod room;
pub(crate) mod rope;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod transport_error;
pub(crate) mod version;
