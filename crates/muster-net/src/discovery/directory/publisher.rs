//! Keeps a host's listing in the directory.
//!
//! Every renewal sends the whole listing, so a directory that has lost its store recovers.

use std::sync::Arc;
use std::time::Duration;

use muster_proto::__private::directory::{
    Hex, HostKey, KEY_HEADER, MAX_HEIRS, Problem, Publish, SIGNATURE_HEADER, UnixMillis, Withdraw,
    request_text,
};

use super::convert;
use super::http::{Failure, HttpWorker, Outcome, Request, Server};
use crate::PlayerKey;
use crate::discovery::source::Outage;
use crate::discovery::{JoinCode, Listing, ListingSigner};
use crate::platform::{clock, random};
use crate::transport::Time;

/// A listing lasts 10 s, so it survives two lost renewals.
const RENEWAL: Duration = Duration::from_secs(3);
/// The least time between requests, however often the listing changes.
const SPACING: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(1);
const WITHDRAW_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Publisher {
    pub unlisted: bool,
    /// A random one is made if the host gives none.
    signer: Option<ListingSigner>,
    heirs: Vec<HostKey>,
    wanted: Option<Listing>,
    /// The listing that the directory may hold.
    sent: Option<JoinCode>,
    has_changed: bool,
    earliest: Time,
    renew_at: Time,
    clock: DirectoryClock,
    /// Whether the request in flight is the second try, with the clock corrected.
    is_corrected: bool,
    worker: HttpWorker,
    /// Whether it lists one of a server's rooms, which must not hold up the others as it closes.
    is_fork: bool,
    outage: Outage,
}

impl Publisher {
    #[cfg(not(target_family = "wasm"))]
    pub fn fork(&self, worker: HttpWorker) -> Self {
        Self {
            unlisted: self.unlisted,
            worker,
            is_fork: true,
            ..Self::default()
        }
    }

    pub fn set_keys(&mut self, signer: &ListingSigner, heirs: &[PlayerKey]) {
        let heirs = heirs.iter().take(MAX_HEIRS).map(|key| Hex(key.to_bytes()));
        let is_new = self.signer.as_ref().map(ListingSigner::key) != Some(signer.key());
        if is_new || !heirs.clone().eq(self.heirs.iter().copied()) {
            (self.signer, self.heirs) = (Some(signer.clone()), heirs.collect());
            self.has_changed = true;
        }
    }

    pub fn announce(&mut self, listing: Option<&Listing>) {
        if self.wanted.as_ref() != listing {
            self.wanted = listing.cloned();
            self.has_changed = true;
        }
    }

    pub fn update(&mut self, server: &Arc<Server>, now: Time) -> Result<(), Failure> {
        let result = self
            .worker
            .poll()
            .map_or(Ok(()), |it| self.handle_reply(it, now));
        if self.worker.is_busy() {
            return result;
        }
        let wanted = self.wanted.as_ref().map(|it| JoinCode::of(it.session));
        if let Some(unwanted) = self.sent.take_if(|sent| Some(*sent) != wanted) {
            self.withdraw(server, unwanted);
        } else if now >= self.earliest && (self.has_changed || now >= self.renew_at) {
            self.publish(server, now);
        }
        result
    }

    /// Withdraws the listing, and waits a moment for that.
    pub fn finish(&mut self, server: &Arc<Server>) {
        if let Some(code) = self.sent.take() {
            self.withdraw(server, code);
        }
        if !self.is_fork {
            self.worker.wait(WITHDRAW_TIMEOUT);
        }
    }

    fn handle_reply(&mut self, outcome: Outcome, now: Time) -> Result<(), Failure> {
        if self.sent.is_none() {
            // The reply to a withdrawal. After a failure, an heir holds the listing or it expires.
            return Ok(());
        }
        if let Err(failure) = &outcome {
            self.has_changed = true;
            if let Some(problem) = failure.refusal(Problem::STALE)
                && !std::mem::replace(&mut self.is_corrected, true)
            {
                self.clock.correct(problem.now);
                return Ok(());
            }
            self.earliest = now + RETRY;
        }
        self.is_corrected = false;
        self.outage.note(outcome.map(drop))
    }

    fn publish(&mut self, server: &Arc<Server>, now: Time) {
        let Some(listing) = &self.wanted else {
            return;
        };
        let code = JoinCode::of(listing.session);
        let body = Publish {
            issued_at: self.clock.stamp(),
            heirs: self.heirs.clone(),
            unlisted: self.unlisted || listing.unlisted,
            listing: convert::listed(listing),
        };
        self.send(server, "PUT", code, serde_json::json!(body).to_string());
        (self.sent, self.has_changed) = (Some(code), false);
        (self.earliest, self.renew_at) = (now + SPACING, now + RENEWAL);
    }

    fn withdraw(&mut self, server: &Arc<Server>, code: JoinCode) {
        let body = Withdraw {
            issued_at: self.clock.stamp(),
            heirs: self.heirs.clone(),
        };
        self.send(server, "DELETE", code, serde_json::json!(body).to_string());
    }

    fn send(&mut self, server: &Arc<Server>, method: &'static str, code: JoinCode, body: String) {
        let signer = (self.signer).get_or_insert_with(|| ListingSigner::new(&random::bytes()));
        let signature = signer.sign(&request_text(method, code, body.as_bytes()));
        let headers = vec![
            (KEY_HEADER, signer.key().to_string()),
            (SIGNATURE_HEADER, Hex(signature).to_string()),
        ];
        let request = Request {
            method,
            path: format!("/v1/listings/{code}"),
            headers,
            body,
        };
        self.worker.start(server, request);
    }
}

/// An estimate of the directory's clock, so that requests are accepted when the local one is wrong.
#[derive(Default)]
struct DirectoryClock {
    /// Added with wrapping, so it may stand for a negative number.
    offset: u64,
    last: UnixMillis,
}

impl DirectoryClock {
    fn local() -> UnixMillis {
        UnixMillis(0) + clock::since_1970()
    }

    /// The current time, strictly later than any earlier stamp.
    fn stamp(&mut self) -> UnixMillis {
        let now = UnixMillis(Self::local().0.wrapping_add(self.offset));
        self.last = now.max(self.last + Duration::from_millis(1));
        self.last
    }

    fn correct(&mut self, now: UnixMillis) {
        (self.offset, self.last) = (now.0.wrapping_sub(Self::local().0), now);
    }
}
