//! Limits connections and handshakes, in total and for each initiator.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use crate::platform::clock::Instant;

/// Whoever opened a connection, as far as it can be identified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Initiator {
    /// Made by [`Initiator::at`].
    Address(IpAddr),
    /// A public key that a relay has authenticated.
    #[cfg(feature = "iroh")]
    Key([u8; 32]),
    /// Everyone whose address has not passed QUIC's address validation.
    #[cfg(feature = "iroh")]
    Unvalidated,
    /// This transport itself.
    #[cfg(feature = "iroh")]
    Own,
}

impl Initiator {
    /// One subscriber usually has a whole IPv6 /64, so that counts as one address.
    pub fn at(ip: IpAddr) -> Self {
        Self::Address(match ip.to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
            ip => ip,
        })
    }
}

/// Hands out up to `capacity` permits. One initiator may hold at most `per_initiator`, and acquire
/// at most that many in a second.
pub struct ConnectionLimiter {
    capacity: usize,
    per_initiator: u32,
    taken: usize,
    usage: HashMap<Initiator, Usage>,
    second_began: Instant,
}

#[derive(Default)]
struct Usage {
    held: u32,
    this_second: u32,
}

impl ConnectionLimiter {
    pub fn new(capacity: usize, per_initiator: u32, now: Instant) -> Self {
        Self {
            capacity,
            per_initiator,
            taken: 0,
            usage: HashMap::new(),
            second_began: now,
        }
    }

    /// Whether `initiator` gets a permit. If so, [`release`](Self::release) must follow.
    pub fn try_acquire(&mut self, initiator: Initiator, now: Instant) -> bool {
        if now - self.second_began >= Duration::from_secs(1) {
            self.second_began = now;
            self.usage.retain(|_, usage| {
                usage.this_second = 0;
                usage.held > 0
            });
        }
        if self.taken >= self.capacity {
            return false;
        }
        let usage = self.usage.entry(initiator).or_default();
        if usage.held.max(usage.this_second) >= self.per_initiator {
            return false;
        }
        usage.held += 1;
        usage.this_second += 1;
        self.taken += 1;
        true
    }

    pub fn release(&mut self, initiator: Initiator) {
        if let Some(usage) = self.usage.get_mut(&initiator) {
            usage.held -= 1;
            self.taken -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_use_up_the_permits_of_the_others() {
        let now = Instant::now();
        let [eager, other, third] = [1, 2, 3].map(|last| Initiator::at([127, 0, 0, last].into()));
        let mut limiter = ConnectionLimiter::new(3, 2, now);
        assert!(limiter.try_acquire(eager, now) && limiter.try_acquire(eager, now));
        assert!(!limiter.try_acquire(eager, now));
        assert!(limiter.try_acquire(other, now));
        assert!(!limiter.try_acquire(third, now), "three are taken");

        limiter.release(eager);
        assert!(
            !limiter.try_acquire(eager, now),
            "it took two in this second"
        );
        assert!(limiter.try_acquire(eager, now + Duration::from_secs(1)));
    }

    #[test]
    fn an_ipv6_prefix_is_one_initiator_but_ipv4_on_a_dual_socket_is_not() {
        let at = |text: &str| Initiator::at(text.parse().unwrap());
        assert_eq!(at("fd00::1"), at("fd00::ffff:2"));
        assert_ne!(at("fd00::1"), at("fd00:0:0:1::1"));
        assert_eq!(at("::ffff:127.0.0.1"), at("127.0.0.1"));
        assert_ne!(at("::ffff:127.0.0.1"), at("::ffff:127.0.0.2"));
    }
}
