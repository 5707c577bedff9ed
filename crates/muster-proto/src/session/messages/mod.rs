//! A game's messages and requests: their envelopes, and the queues that they wait in.
//!
//! `routing` moves them between these queues on the host.

mod address;
mod envelope;
pub(crate) mod inbox;
mod losses;
mod mailbox;
mod relay;
mod reply;
mod requests;
mod seat_queue;

pub use address::{Received, To};
pub(crate) use envelope::{Envelope, EnvelopeHeader, OutgoingMessage};
pub(crate) use inbox::{MessageClass, Sender};
pub(crate) use mailbox::{Intake, Mailbox, encode_message};
pub(crate) use relay::{Relay, RelayedMessage};
pub(crate) use reply::ReturnAddress;
pub use reply::{ReceivedRequest, ReplyTo, RequestId};
pub(crate) use seat_queue::{HeldMessage, SeatQueue};
