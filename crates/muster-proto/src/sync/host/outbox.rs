//! The datagrams that a round has made for one guest, until they are flushed.

use crate::wire::BitWriter;

#[derive(Debug, Default)]
pub(super) struct Outbox {
    datagrams: Vec<BitWriter>,
    ready: usize,
}

impl Outbox {
    /// The datagram that is being written.
    #[inline]
    pub fn next(&mut self) -> &mut BitWriter {
        if self.ready == self.datagrams.len() {
            self.datagrams.push(BitWriter::new());
        }
        &mut self.datagrams[self.ready]
    }

    #[inline]
    pub fn commit(&mut self) {
        self.ready += 1;
    }

    #[inline]
    pub fn prefetch(&self) {
        self.datagrams
            .first()
            .into_iter()
            .for_each(crate::prefetch::prefetch);
    }

    /// Hands out what is ready, and lets go of the memory that a burst took.
    #[inline]
    pub fn drain(&mut self, mut send: impl FnMut(&[u8])) {
        let ready = std::mem::take(&mut self.ready);
        self.datagrams[..ready]
            .iter()
            .for_each(|datagram| send(datagram.as_bytes()));
        if ready > 0 {
            self.datagrams.truncate(8 + 4 * ready);
        }
    }
}
