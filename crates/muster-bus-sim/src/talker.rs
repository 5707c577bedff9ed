//! A controller that says whatever it is told to.

use std::collections::VecDeque;

use muster_bus::twi::Twi;
use muster_bus::{Bus, Signal};

use crate::{Device, Port};

/// A device that writes arbitrary bytes, to show a game what else may be on its bus.
pub struct Talker {
    bus: Twi<Port>,
    messages: VecDeque<Vec<u8>>,
    position: usize,
}

impl Talker {
    /// A talker with nothing to say yet. It acknowledges no address.
    pub fn new(port: Port) -> Self {
        let mut bus = Twi::new(port);
        bus.reset();
        Self {
            bus,
            messages: VecDeque::new(),
            position: 0,
        }
    }

    /// Queues one transfer, of which the first byte is the address byte. One goes out each frame.
    pub fn say(&mut self, bytes: &[u8]) {
        self.messages.push_back(bytes.to_vec());
    }

    /// How many transfers are still to be sent.
    pub fn pending(&self) -> usize {
        self.messages.len()
    }
}

impl Device for Talker {
    fn frame(&mut self, _: u32) {
        if self.position > 0 {
            // A whole frame later the transfer is not over, so the bus cannot carry it.
            self.bus.reset();
            self.messages.pop_front();
            self.position = 0;
        } else if !self.messages.is_empty() {
            self.bus.request();
        }
    }

    fn interrupt(&mut self) {
        match self.bus.poll() {
            Some(Signal::Started) => self.position = 0,
            Some(Signal::Sent { .. }) => {}
            Some(_) => return self.bus.resume(false),
            None => return,
        }
        if let Some(&byte) = self
            .messages
            .front()
            .and_then(|bytes| bytes.get(self.position))
        {
            self.bus.write(byte);
            self.position += 1;
        } else {
            self.bus.stop(false);
            self.messages.pop_front();
            self.position = 0;
        }
    }
}
