//! The trait that every transport implements.

use std::time::Duration;

use super::{
    Address, ConnectionId, Date, Fingerprint, MaybeSend, Time, TransportError, TransportEvent,
};

/// Carries encrypted, authenticated, unreliable datagrams between members of a session.
///
/// A session outlives its connections: when one closes, the session dials another and carries on.
/// Any member may dial, and a guest that is named an heir also listens. Only
/// [`wait`](Self::wait) blocks.
#[auto_impl::auto_impl(Box)]
pub trait Transport: MaybeSend + 'static {
    /// The system's monotonic clock. A simulated network overrides it, and its sessions then run
    /// in virtual time.
    #[cfg(not(target_family = "wasm"))]
    fn now(&self) -> Time {
        crate::platform::clock::now()
    }

    /// Fills `bytes` from the system's randomness. A simulated network overrides it, so that its
    /// sessions are reproducible. On a real network it must be fit for making keys.
    #[cfg(not(target_family = "wasm"))]
    fn random(&mut self, bytes: &mut [u8]) {
        crate::platform::random::fill(bytes);
    }

    /// The time on a clock that never goes back. WebAssembly has no clock of its own.
    #[cfg(target_family = "wasm")]
    fn now(&self) -> Time;

    /// Fills `bytes` with randomness that is fit for making keys. WebAssembly has none of its own.
    #[cfg(target_family = "wasm")]
    fn random(&mut self, bytes: &mut [u8]);

    /// The system's date, by which bans expire. A simulated network overrides it. WebAssembly has
    /// none of its own, and by default counts from the origin of [`now`](Self::now).
    fn date(&self) -> Date {
        cfg_select! {
            any(not(target_family = "wasm"), feature = "iroh") => Date::at(crate::platform::clock::since_1970()),
            _ => Date::at(self.now().since(Time::ZERO)),
        }
    }

    /// Makes the key behind its [`fingerprint`](Self::fingerprint) from a secret `seed`. A session
    /// with a lasting key calls it first, so that invites and waiting guests outlast a restart.
    fn set_key(&mut self, seed: &[u8; 32]) -> Result<(), TransportError> {
        let _ = seed;
        Ok(())
    }

    /// Starts to accept connections. Calling it again does nothing.
    fn listen(&mut self) -> Result<(), TransportError>;

    /// Where others can dial this transport while it listens, best first. The list may change.
    fn addresses(&self) -> Vec<Address>;

    /// What this transport proves to those who dial it. `None` if its addresses name the key
    /// themselves, or if it cannot listen.
    fn fingerprint(&self) -> Option<Fingerprint>;

    /// Starts to dial. [`Connected`](TransportEvent::Connected) or
    /// [`Closed`](TransportEvent::Closed) follows within a bounded time.
    ///
    /// The remote end must prove `expected`, if that is given and the address names no key itself.
    /// An address of another transport is [`TransportError::Unsupported`].
    fn connect(
        &mut self,
        address: &Address,
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError>;

    /// Runs timers, and hands `handle` what has happened since the last call, in order.
    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>));

    /// Queues a datagram of at most [`MAX_DATAGRAM`](super::MAX_DATAGRAM) bytes. One that cannot go
    /// soon, or whose connection is not open, is dropped.
    fn send(&mut self, connection: ConnectionId, datagram: &[u8]);

    /// Puts what is queued on the network.
    fn flush(&mut self);

    /// Ends a connection or an attempt at one, after what is queued on it. The next
    /// [`flush`](Self::flush) tells the remote end. No more events name it.
    fn close(&mut self, connection: ConnectionId);

    /// Sleeps until there may be something to receive, for at most `timeout`. Returns false at
    /// once if the transport cannot sleep, as in virtual time or in a browser.
    fn wait(&mut self, timeout: Duration) -> bool {
        let _ = timeout;
        false
    }

    /// Totals since the transport was made.
    fn stats(&self) -> TransportStats {
        TransportStats::default()
    }
}

/// What a transport has put on the network and taken from it, its own headers included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransportStats {
    /// Bytes sent; on UDP, the payload.
    pub bytes_sent: u64,
    /// Bytes received; on UDP, the payload.
    pub bytes_received: u64,
    /// Packets sent.
    pub packets_sent: u64,
    /// Packets received.
    pub packets_received: u64,
    /// Packets received and thrown away: malformed, forged, replayed, oversized or past a limit.
    pub dropped: u64,
}

impl TransportStats {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            bytes_sent: self.bytes_sent + other.bytes_sent,
            bytes_received: self.bytes_received + other.bytes_received,
            packets_sent: self.packets_sent + other.packets_sent,
            packets_received: self.packets_received + other.packets_received,
            dropped: self.dropped + other.dropped,
        }
    }
}
