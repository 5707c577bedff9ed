//! What Muster's own crates share. They pin this crate's version, so it may change in any release.

pub use muster_proto::__private::{data, derive};

pub use crate::discovery::invite::is_invite_code;
pub use crate::transport::combined::Combined;
pub use crate::transport::conditioner::Conditioner;
use crate::{Session, Settings, TickNumber};

/// Starts a host's ticks and packets at these numbers, to test what happens as they wrap.
pub fn first_numbers(mut settings: Settings, tick: TickNumber, sequence: u64) -> Settings {
    settings.config.replication.first_tick = tick;
    settings.config.session.link.first_sequence = sequence;
    settings
}

/// Whether the host has changes that its heirs have not received.
pub fn heirs_lag(session: &Session) -> bool {
    session.member.session.heirs_lag()
}

/// Marks a session that a panic has interrupted, so that dropping it neither runs nor saves it.
pub fn abandon(session: &mut Session) {
    session.is_abandoned = true;
}

/// The parsers that a program otherwise reaches only through a socket.
#[cfg(fuzzing)]
pub mod fuzzing {
    pub use crate::discovery::lan::packet::{CodeProof, MAX_PACKET, Nonce, Packet};
    pub use crate::discovery::lan::table::AnswerTable;
    pub use crate::transport::quic::resolve::Remote;
}
