//! Brings two hosts of one session together again after a partition, and settles which one stays.
//!
//! Each host dials the former hosts and heirs that are away. Whoever takes the call decides: it
//! welcomes the caller as a guest, or asks the caller for a seat on the same connection. A host
//! stops only once it has been welcomed, and one that welcomes another hangs up its own calls
//! first. So they never both stop.

use std::time::Duration;

use super::Hosting;
use crate::member::Endpoint;
use crate::member::call::{Call, Callee, Open};
use crate::member::common::{Common, Life};
use crate::member::door::Caller;
use crate::member::signal::{Purpose, Referral, Signal, Standby, Strength};

/// A new host's guests take this long to be counted.
const SETTLING: Duration = Duration::from_secs(2);
/// How long a host that was only heard of, or that won, is called.
const CALL_FOR: Duration = Duration::from_secs(10);

impl Hosting {
    fn strength(&self, common: &Common) -> Strength {
        Strength {
            present: self.present().try_into().unwrap_or(u16::MAX),
            epoch: common.roster.epoch(),
        }
    }

    /// Whether this host knows who is with it. One that was stopped still counts those who left.
    fn is_settled(&self, common: &Common) -> bool {
        common.life == Life::Open
            && !common.clock.is_waking()
            && common.clock.since(self.began) >= SETTLING
    }

    pub(super) fn look_for_rivals(&mut self, common: &mut Common) {
        let (settled, now) = (self.is_settled(common), common.clock.awake);
        common
            .dialer
            .retain(&mut common.outbox, |call| match call.callee {
                Callee::Rival(key) => {
                    settled && self.seats.with_key(key).is_some_and(|seat| seat.away)
                }
                _ => now.since(call.began) < CALL_FOR,
            });
        let mut away = self.seats.iter().filter(|(_, seat)| seat.away).peekable();
        if !settled || away.peek().is_none() {
            return;
        }
        let purpose = Purpose::Rival(common.roster.session(), self.strength(common));
        for (_, seat) in away {
            if let Some(endpoint) = self
                .register
                .seats
                .get(&seat.key)
                .and_then(|seat| seat.endpoint.as_ref())
            {
                common
                    .dialer
                    .call(Callee::Rival(seat.key), endpoint, purpose, now);
            }
        }
        for call in common
            .dialer
            .calls
            .iter_mut()
            .filter(|call| call.callee != Callee::Winner)
        {
            call.purpose = purpose;
        }
    }

    /// Dials the host that a former heir has turned out to follow.
    pub fn referred(&mut self, common: &mut Common, referral: Referral) {
        let session = common.roster.session();
        if referral.session == session
            && self.is_settled(common)
            && !referral.endpoint.is_same_member(&self.endpoint)
        {
            let purpose = Purpose::Rival(session, self.strength(common));
            let call = Call::new(
                Callee::Referral(session),
                referral.endpoint,
                purpose,
                common.clock.awake,
            );
            common.dialer.follow(call, &mut common.outbox);
        }
    }

    /// Answers a caller that is a rival and is not to be seated, and tells whether it was one.
    pub(super) fn defers_to(&mut self, common: &mut Common, caller: &Caller) -> bool {
        let (Purpose::Rival(session, theirs), key) = (caller.hello.purpose, caller.hello.key)
        else {
            return false;
        };
        if !self.is_settled(common) {
            common
                .outbox
                .signal(caller.connection, &Signal::Standby(Standby::default()));
            return true;
        }
        // Any guest can claim a crowd, so only one that was trusted with the session is believed.
        let trusted = self
            .register
            .seats
            .get(&key)
            .and_then(|seat| seat.endpoint.clone());
        let Some(endpoint) =
            trusted.filter(|_| (theirs, key) > (self.strength(common), common.identity.key))
        else {
            return false;
        };
        common.door.take(caller.connection);
        common
            .dialer
            .retain(&mut common.outbox, |call| call.callee != Callee::Winner);
        let call = Call::new(
            Callee::Winner,
            endpoint,
            Purpose::Yield(Some(session)),
            common.clock.awake,
        );
        let open = Open {
            connection: caller.connection,
            address: caller.address.clone(),
            binding: caller.binding,
            fingerprint: None,
        };
        common.greet_on(open, Some(call));
        true
    }

    /// Asks the host of another session for seats, to give this one up if it gets them.
    pub fn yield_to(&self, common: &mut Common, endpoint: Option<&Endpoint>) {
        let stays = |call: &Call| {
            call.purpose != Purpose::Yield(None)
                || endpoint.is_some_and(|to| to.is_same_member(&call.endpoint))
        };
        common.dialer.retain(&mut common.outbox, stays);
        if let Some(endpoint) = endpoint {
            common.dialer.call(
                Callee::Winner,
                endpoint,
                Purpose::Yield(None),
                common.clock.awake,
            );
        }
    }
}
