//! The codec for the frames of a packet.
//!
//! ```text
//! frames = ( 1:1 channel:2 ( 3:2 read:number | reliability:2 data ) )* 0:1
//! data   = 0:1 [ serial:14 if ordered ] len:number bytes          a whole message
//!        | 1:1 serial:14 len:number index:number bytes            one fragment
//! ```

use std::ops::Range;

use super::{Channel, MAX_MESSAGE};
use crate::base::bits::{BitReader, BitWriter, Malformed, low_mask};

/// The longest message that travels whole, and the size of every fragment but the last.
pub const FRAGMENT: usize = 960;
pub const SERIAL_BITS: u32 = 14;
/// The most bits in a frame before its bytes.
pub const MAX_HEADER_BITS: usize = 136;
pub const MAX_FRAME_BITS: usize = MAX_HEADER_BITS + FRAGMENT * 8;
const CREDIT_CODE: u64 = 3;

/// The guarantee that a frame carries. Packets keep their order, so a sequenced message is sent as
/// unreliable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reliability {
    Unreliable,
    Reliable,
    Ordered,
}

/// The header of a frame that carries a message or a fragment of one.
#[derive(Clone, Copy, Debug)]
pub struct FragmentHeader {
    pub reliability: Reliability,
    /// Counts the channel's messages of this reliability. Only the low [`SERIAL_BITS`] bits are
    /// sent.
    pub serial: u64,
    /// The length of the whole message.
    pub len: usize,
    pub index: usize,
}

/// How many frames a message takes.
pub fn fragments(len: usize) -> usize {
    len.div_ceil(FRAGMENT).max(1)
}

impl FragmentHeader {
    pub fn is_split(&self) -> bool {
        self.len > FRAGMENT
    }

    /// Which of the message's bytes follow.
    pub fn range(&self) -> Range<usize> {
        self.index * FRAGMENT..self.len.min((self.index + 1) * FRAGMENT)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum MessageFrame {
    Fragment(FragmentHeader),
    /// Flow control: the total cost of the channel's reliable messages that have been read.
    Credit(u64),
}

impl MessageFrame {
    /// Writes the frame up to its bytes.
    pub fn write(&self, channel: Channel, out: &mut BitWriter) {
        out.bit(true);
        out.bits(channel as u64, 2);
        match *self {
            Self::Credit(read) => {
                out.bits(CREDIT_CODE, 2);
                out.number(read);
            }
            Self::Fragment(header) => {
                out.bits(header.reliability as u64, 2);
                out.bit(header.is_split());
                if header.is_split() || header.reliability == Reliability::Ordered {
                    out.bits(header.serial & low_mask(SERIAL_BITS), SERIAL_BITS);
                }
                out.number(header.len as u64);
                if header.is_split() {
                    out.number(header.index as u64);
                }
            }
        }
    }

    /// Reads the next frame up to its bytes, or the end of the list.
    pub fn read(reader: &mut BitReader<'_>) -> Result<Option<(Channel, Self)>, Malformed> {
        if !reader.bit() {
            return reader.check().map(|()| None);
        }
        let channel = Channel::ALL[reader.bits(2) as usize];
        let reliability = match reader.bits(2) {
            0 => Reliability::Unreliable,
            1 => Reliability::Reliable,
            2 => Reliability::Ordered,
            _ => return Ok(Some((channel, Self::Credit(reader.number())))),
        };
        let split = reader.bit();
        let has_serial = split || reliability == Reliability::Ordered;
        let serial = reader.bits(if has_serial { SERIAL_BITS } else { 0 });
        let len = reader.number_up_to(MAX_MESSAGE as u64) as usize;
        let mut header = FragmentHeader {
            reliability,
            serial,
            len,
            index: 0,
        };
        if split != header.is_split() {
            return Err(Malformed("a message is split wrongly for its length"));
        }
        if split {
            header.index = reader.number_up_to(fragments(len) as u64 - 1) as usize;
        }
        reader.check()?;
        Ok(Some((channel, Self::Fragment(header))))
    }
}

/// Moves past a list of frames, and fails if it is malformed.
pub fn skip_frames(reader: &mut BitReader<'_>) -> Result<(), Malformed> {
    while let Some((_, frame)) = MessageFrame::read(reader)? {
        if let MessageFrame::Fragment(header) = frame {
            reader.skip(header.range().len() * 8);
        }
    }
    Ok(())
}
