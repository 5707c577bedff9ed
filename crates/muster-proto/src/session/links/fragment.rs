//! Splits a *transfer* of any size into reliable messages, and joins them again.
//!
//! ```text
//! fragment = last:8 bytes
//! ```

use std::collections::VecDeque;
use std::sync::Arc;

use super::SyncLink;
use crate::link::MessageId;

/// With its first byte, a fragment is the longest message that the link sends whole.
pub(crate) const FRAGMENT_BYTES: usize = 959;
/// No more transfers are queued while this many bytes are, so that none is stale when it is sent.
const WINDOW: usize = 256 << 10;

/// The host's end. In both queues, a transfer's last fragment carries its name.
#[derive(Debug)]
pub(crate) struct Fragmenter<T> {
    unsent: VecDeque<(Arc<[u8]>, Option<T>)>,
    unacked: VecDeque<(MessageId, Option<T>)>,
    acked: u64,
}

impl<T> Default for Fragmenter<T> {
    fn default() -> Self {
        Self {
            unsent: VecDeque::new(),
            unacked: VecDeque::new(),
            acked: 0,
        }
    }
}

impl<T: Copy> Fragmenter<T> {
    /// Whether all that was pushed has been acknowledged.
    pub fn is_idle(&self) -> bool {
        self.unsent.is_empty() && self.unacked.is_empty()
    }

    pub fn has_room(&self) -> bool {
        (self.unsent.len() + self.unacked.len()) * FRAGMENT_BYTES < WINDOW
    }

    pub fn push(&mut self, transfer: T, bytes: &[u8]) {
        let count = bytes.len().div_ceil(FRAGMENT_BYTES);
        for (index, part) in bytes.chunks(FRAGMENT_BYTES).enumerate() {
            let last = index + 1 == count;
            let fragment = [&[u8::from(last)], part].concat().into();
            self.unsent.push_back((fragment, last.then_some(transfer)));
        }
    }

    /// Whether any fragment has yet to be handed to the link.
    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// How many fragments have been acknowledged so far.
    pub fn acked(&self) -> u64 {
        self.acked
    }

    /// Hands the link as many fragments as it takes, up to `most`, and gives their bytes.
    #[inline]
    pub fn send(&mut self, link: &mut SyncLink, most: usize) -> usize {
        let (before, mut bytes) = (self.unacked.len(), 0);
        while self.unacked.len() - before < most
            && let Some((fragment, transfer)) = self.unsent.front()
            && let Some(id) = link.send(fragment.clone())
        {
            self.unacked.push_back((id, *transfer));
            bytes += fragment.len();
            self.unsent.pop_front();
        }
        bytes
    }

    /// The next transfer whose fragments have all been acknowledged.
    #[inline]
    pub fn next_acked(&mut self, link: &SyncLink) -> Option<T> {
        loop {
            let (_, transfer) = self.unacked.pop_front_if(|it| link.is_delivered(it.0))?;
            self.acked += 1;
            if transfer.is_some() {
                return transfer;
            }
        }
    }
}

/// The guest's end.
#[derive(Debug)]
pub(crate) struct Reassembler {
    /// The start of the next transfer, or `None` while one that is too long is being skipped.
    joined: Option<Vec<u8>>,
    max_bytes: usize,
}

impl Reassembler {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            joined: Some(Vec::new()),
            max_bytes,
        }
    }

    /// The next transfer whose fragments have all arrived. One that is too large is skipped.
    #[inline]
    pub fn next(&mut self, link: &mut SyncLink) -> Option<Vec<u8>> {
        loop {
            if let Some(transfer) = self.add(&link.next_message()?) {
                return Some(transfer);
            }
        }
    }

    fn add(&mut self, fragment: &[u8]) -> Option<Vec<u8>> {
        let (&last, bytes) = fragment.split_first().unwrap_or((&1, &[]));
        (self.joined).take_if(|joined| joined.len() + bytes.len() > self.max_bytes);
        (self.joined.iter_mut()).for_each(|joined| joined.extend_from_slice(bytes));
        (last != 0).then(|| self.joined.replace(Vec::new()))?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transfer_past_the_limit_is_skipped_whole_and_the_next_arrives() {
        let mut guest = Reassembler::new(3);
        let fragments: [&[u8]; 5] = [&[0, 1, 2], &[0, 3, 4], &[1, 5], &[0, 6, 7], &[1, 8]];
        let joined = Vec::from_iter(fragments.into_iter().filter_map(|it| guest.add(it)));
        assert_eq!(joined, [[6, 7, 8]]);
    }
}
