//! A lossless network in memory, on which each message takes the same number of frames.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use ggrs::{Message, NonBlockingSocket};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address(pub usize);

#[derive(Default)]
pub struct Network {
    pub frame: usize,
    pub one_way: usize,
    pub bytes_sent: usize,
    /// By receiver: the frame in which each arrives, and its sender.
    pub queues: Vec<VecDeque<(usize, Address, Vec<u8>)>>,
}

pub struct Socket(pub Address, pub Rc<RefCell<Network>>);

impl NonBlockingSocket<Address> for Socket {
    fn send_to(&mut self, message: &Message, to: &Address) {
        let network = &mut *self.1.borrow_mut();
        let bytes = bincode::serialize(message).expect("ggrs' messages encode");
        network.bytes_sent += bytes.len();
        network.queues[to.0].push_back((network.frame + network.one_way, self.0, bytes));
    }

    fn receive_all_messages(&mut self) -> Vec<(Address, Message)> {
        let Network { frame, queues, .. } = &mut *self.1.borrow_mut();
        let due = std::iter::from_fn(|| queues[self.0.0].pop_front_if(|it| it.0 <= *frame));
        due.map(|(_, from, bytes)| {
            (
                from,
                bincode::deserialize(&bytes).expect("ggrs' messages decode"),
            )
        })
        .collect()
    }
}
