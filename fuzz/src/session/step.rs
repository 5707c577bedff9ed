//! What an input can do to the subject. Any bytes are some step: a kind, a number and the rest.

use std::time::Duration;

use muster::transport::ChannelBinding;
use muster_proto::__private::fuzzing::Channel;
use muster_proto::Delivery;

use crate::sections::take;

pub const CHANNELS: [Channel; 4] = [
    Channel::Control,
    Channel::Game,
    Channel::World,
    Channel::Request,
];
const DELIVERIES: [Delivery; 3] = [Delivery::Ordered, Delivery::Reliable, Delivery::Unreliable];

/// One of the subject's connections, counted in the order in which they began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line(pub u8);

/// Milliseconds, or from 128 on, tenths of a second.
#[derive(Clone, Copy)]
pub struct Wait(pub u8);

impl From<Wait> for Duration {
    fn from(Wait(code): Wait) -> Self {
        Self::from_millis(match u64::from(code) {
            millis @ ..128 => millis,
            long => (long - 127) * 100,
        })
    }
}

/// Something that the subject's own game does.
#[derive(Clone, Copy)]
pub enum Deed {
    Leave,
    Kick,
    Ban,
    EndMatch,
    Block,
    Reload,
    /// Writes to the world between ticks.
    Edit,
}

const DEEDS: [Deed; 7] = {
    use Deed::{Ban, Block, Edit, EndMatch, Kick, Leave, Reload};
    [Leave, Kick, Ban, EndMatch, Block, Reload, Edit]
};

#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// Time passes, and the subject has a turn.
    Frame(Wait),
    /// Someone dials the subject from this address.
    Call(ChannelBinding, &'a [u8]),
    /// A connection that the subject dialled opens.
    Answer(Line, ChannelBinding),
    Close(Line),
    Move(Line, &'a [u8]),
    Datagram(Line, &'a [u8]),
    Payload(Line, &'a [u8]),
    Message(Line, Channel, Delivery, &'a [u8]),
    /// The link's next datagram to the subject is lost.
    LoseInbound(Line),
    /// The subject's next datagram is lost.
    LoseOutbound(Line),
    Do(Deed),
}

fn nth<T: Copy>(all: &[T], index: u8) -> T {
    all[usize::from(index) % all.len()]
}

fn place<T: PartialEq>(all: &[T], item: T) -> u8 {
    all.iter().position(|it| *it == item).unwrap() as u8
}

impl<'a> Step<'a> {
    pub fn read(mut bytes: &'a [u8]) -> Self {
        let [kind, number] = take(&mut bytes);
        let line = Line(number);
        match kind % 11 {
            0 => Self::Frame(Wait(number)),
            1 => Self::Call(ChannelBinding(take(&mut bytes)), bytes),
            2 => Self::Answer(line, ChannelBinding(take(&mut bytes))),
            3 => Self::Close(line),
            4 => Self::Move(line, bytes),
            5 => Self::Datagram(line, bytes),
            6 => Self::Payload(line, bytes),
            7 => {
                let [way] = take(&mut bytes);
                Self::Message(line, nth(&CHANNELS, way), nth(&DELIVERIES, way / 4), bytes)
            }
            8 => Self::LoseInbound(line),
            9 => Self::LoseOutbound(line),
            _ => Self::Do(nth(&DEEDS, number)),
        }
    }

    pub fn write(self) -> Vec<u8> {
        match self {
            Self::Frame(Wait(code)) => vec![0, code],
            Self::Call(binding, address) => [&[1, 0], &binding.0[..], address].concat(),
            Self::Answer(Line(line), binding) => [&[2, line], &binding.0[..]].concat(),
            Self::Close(Line(line)) => vec![3, line],
            Self::Move(Line(line), address) => [&[4, line], address].concat(),
            Self::Datagram(Line(line), bytes) => [&[5, line], bytes].concat(),
            Self::Payload(Line(line), bytes) => [&[6, line], bytes].concat(),
            Self::Message(Line(line), channel, delivery, bytes) => {
                let way = place(&CHANNELS, channel) + 4 * place(&DELIVERIES, delivery);
                [&[7, line, way], bytes].concat()
            }
            Self::LoseInbound(Line(line)) => vec![8, line],
            Self::LoseOutbound(Line(line)) => vec![9, line],
            Self::Do(deed) => vec![10, deed as u8],
        }
    }
}
