//! What replication tells its member about effects, as host or as guest.

use crate::world::effects::Occurrence;

/// Names one showing of an effect on this machine, so that its withdrawal can refer to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EffectId(u64);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Verdict {
    /// The local players are to be shown it. On a guest it may be only predicted.
    Show(EffectId),
    /// They were shown it, and it did not happen.
    Withdraw(EffectId),
    /// The host's rules raised it, so it belongs in a recording.
    Happened,
}

#[derive(Debug)]
pub(crate) struct EffectNotice {
    pub verdict: Verdict,
    pub occurrence: Occurrence,
}

/// Notices that the member has yet to take, which it does in every frame. They are handed on when
/// the member changes its role or its world, so that no id comes twice.
#[derive(Debug, Default)]
pub(super) struct EffectNotices {
    unread: Vec<EffectNotice>,
    last: EffectId,
}

impl EffectNotices {
    pub fn push(&mut self, verdict: Verdict, occurrence: Occurrence) {
        self.unread.push(EffectNotice {
            verdict,
            occurrence,
        });
    }

    pub fn show(&mut self, occurrence: Occurrence) -> EffectId {
        self.last.0 += 1;
        self.push(Verdict::Show(self.last), occurrence);
        self.last
    }

    #[inline]
    pub fn take(&mut self) -> Vec<EffectNotice> {
        std::mem::take(&mut self.unread)
    }
}
