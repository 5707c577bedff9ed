//! Brings two hosts of one session together again after a partition, and settles which one stays.
//!
//! Each host dials the former hosts and heirs that are away. Whoever takes the call decides: it
//! welcomes the caller as a guest, or asks the caller for a seat on the same connection. A host
//! stops only once it has been welcomed, and one that welcomes another hangs up its own calls
//! first. So they never both stop.

use std::time::Duration;

use super::Hosting;
use crate::member::call::{Call, Callee, Open};
use crate::member::common::{Common, Life};
use crate::member::door::Caller;
use crate::member::signal::{Purpose, Referral, Signal, Standby, Strength};
use crate::member::{Awake, Endpoint, PlayerKey};

/// A new host's guests take this long to be counted.
const SETTLING: Duration = Duration::from_secs(2);
/// How long a host that was only heard of, or that won, is called.
const CALL_FOR: Duration = Duration::from_secs(10);
/// How long after losing its seat a former host or heir is still looked for, and how many are.
const ESTRANGED_FOR: Duration = Duration::from_secs(60 * 60);
const MAX_ESTRANGED: usize = 8;

/// A former host or heir that lost its seat while it was away, perhaps hosting the other side.
pub(super) struct Estranged {
    key: PlayerKey,
    endpoint: Endpoint,
    since: Awake,
}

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

    /// The former hosts and heirs that are not here, and so may be hosting elsewhere.
    fn suspects(&self) -> impl Iterator<Item = (PlayerKey, &Endpoint)> {
        let away = self.seats.iter().filter(|(_, seat)| seat.away);
        let seated = away.filter_map(|(_, seat)| Some((seat.key, self.trusted(seat.key)?)));
        seated.chain(self.estranged.iter().map(|it| (it.key, &it.endpoint)))
    }

    /// Where the member with `key` listens, if it has been host or heir.
    fn trusted(&self, key: PlayerKey) -> Option<&Endpoint> {
        match self.register.seats.get(&key) {
            Some(seat) => seat.endpoint.as_ref(),
            None => self
                .estranged
                .iter()
                .find(|it| it.key == key)
                .map(|it| &it.endpoint),
        }
    }

    /// Goes on looking for a former host or heir that is about to lose its seat while away.
    pub(super) fn estrange(&mut self, key: PlayerKey, now: Awake) {
        if let Some(endpoint) = self.trusted(key).cloned() {
            self.estranged
                .drain(..self.estranged.len().saturating_sub(MAX_ESTRANGED - 1));
            self.estranged.push(Estranged {
                key,
                endpoint,
                since: now,
            });
        }
    }

    pub(super) fn look_for_rivals(&mut self, common: &mut Common) {
        let (settled, now) = (self.is_settled(common), common.clock.awake);
        self.estranged.retain(|it| {
            now.since(it.since) < ESTRANGED_FOR && self.seats.of_key(it.key).is_none()
        });
        common
            .dialer
            .retain(&mut common.outbox, |call| match call.callee {
                Callee::Rival(key) => settled && self.suspects().any(|suspect| suspect.0 == key),
                _ => now.since(call.began) < CALL_FOR,
            });
        if !settled || self.suspects().next().is_none() {
            return;
        }
        let purpose = Purpose::Rival(common.roster.session(), self.strength(common));
        for (key, endpoint) in self.suspects() {
            common
                .dialer
                .call(Callee::Rival(key), endpoint, purpose, now);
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
        let trusted = self.trusted(key).cloned();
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
