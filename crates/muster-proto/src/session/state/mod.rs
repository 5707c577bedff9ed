//! A session's own state beyond its roster, which heirs copy and saves keep.

mod log;
mod migration;
mod play_time;
mod privacy;
mod snapshot;

pub(crate) use log::MigrationLog;
pub(crate) use migration::{
    Access, BanRecord, MAX_BANS, MAX_POTENTIAL_HOSTS, MigrationReplica, MigrationState,
    MigrationUpdate, PotentialHost, SeatDetails, SeatRecord,
};
pub(crate) use play_time::{Attendance, HistoryPoint, PlayTime};
pub(crate) use privacy::AccessChecks;
pub use privacy::Privacy;
pub(crate) use snapshot::{SessionSnapshot, Takeover};
