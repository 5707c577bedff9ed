//! A host's guests. A seat outlives its links, and a link outlives its connections.

mod admission;
mod applications;
mod capacity;
mod dismissals;
mod meters;
mod parties;
mod seat;
mod table;

pub(crate) use admission::{Admission, Admitted, Denial};
pub(crate) use applications::{APPLICATION_TIMEOUT, Applications, Entrant};
pub(crate) use capacity::{Capacity, Placement, match_names};
pub(crate) use dismissals::Dismissals;
pub(crate) use seat::{GuestLink, Seat};
pub(crate) use table::{SeatId, Seats};
