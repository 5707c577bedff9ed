//! The format of a recording: its blocks, and the items in them. Integers are little-endian.
//!
//! ```text
//! recording = "MUSTRECD" version:u32 block*
//! block     = marker:4 kind:u8 sequence:u32 position:u64 tick:u64 ticks:u32
//!             length:u32 body_crc:u32 head_crc:u32 body
//! body      = (1 1 number(tick - first) bytes(rows inputs) | 1 0 bytes(event))* 0
//! ```

use super::event::{RecordedEvent, Timestamp};
use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::ids::TickNumber;
use crate::schema::{from_bytes, to_bytes};
use crate::world::history::MAX_TICK;

/// The first bytes of every recording.
pub const MAGIC: &[u8; 8] = b"MUSTRECD";
pub(super) const VERSION: u32 = 2;
pub(super) const MARKER: &[u8; 4] = b"\xb1BLK";
pub(super) const HEADER_BYTES: usize = 41;

/// Counts ticks from the start of a recording. It never runs backwards, as the tick number can when
/// the host changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position(pub u64);

/// One recorded tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RecordedTick {
    pub position: Position,
    pub tick: TickNumber,
}

impl RecordedTick {
    pub fn later(self, ticks: u64) -> Self {
        Self {
            position: Position(self.position.0 + ticks),
            tick: self.tick + ticks,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BlockKind {
    Catalog,
    /// Its first tick holds the whole world.
    Key,
    /// It carries on from the block before.
    Delta,
    /// The recording was stopped cleanly.
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct BlockHeader {
    pub kind: BlockKind,
    pub sequence: u32,
    pub first: RecordedTick,
    /// The number of ticks from its first to its last, both included. Zero if it holds only events.
    pub ticks: u32,
}

/// The length and checksum of a block's body.
#[derive(Clone, Copy, Debug)]
pub(super) struct BodyCheck {
    pub length: u32,
    pub crc: u32,
}

impl BlockHeader {
    /// The whole block, unless `body` is too long for one.
    pub fn wrap(self, body: &[u8]) -> Option<Vec<u8>> {
        let mut block = Vec::with_capacity(HEADER_BYTES + body.len());
        block.extend(MARKER);
        block.push(self.kind as u8);
        block.extend(self.sequence.to_le_bytes());
        block.extend(self.first.position.0.to_le_bytes());
        block.extend(self.first.tick.0.to_le_bytes());
        block.extend(self.ticks.to_le_bytes());
        block.extend(u32::try_from(body.len()).ok()?.to_le_bytes());
        block.extend(crc32fast::hash(body).to_le_bytes());
        block.extend(crc32fast::hash(&block).to_le_bytes());
        block.extend(body);
        Some(block)
    }

    /// The header at the start of `bytes`, if a valid one is there.
    pub fn read(bytes: &[u8]) -> Option<(Self, BodyCheck)> {
        let (header, crc) = bytes.get(..HEADER_BYTES)?.split_last_chunk()?;
        let bits = &mut BitReader::new(header.strip_prefix(MARKER)?);
        let wide = |bits: &mut BitReader<'_>| bits.bits(32) | bits.bits(32) << 32;
        let kinds = [
            BlockKind::Catalog,
            BlockKind::Key,
            BlockKind::Delta,
            BlockKind::End,
        ];
        let this = Self {
            kind: *kinds.get(bits.bits(8) as usize)?,
            sequence: bits.bits(32) as u32,
            first: RecordedTick {
                position: Position(wide(bits)),
                tick: TickNumber(wide(bits)),
            },
            ticks: bits.bits(32) as u32,
        };
        let [length, body_crc] = [(); 2].map(|()| bits.bits(32) as u32);
        let is_valid = crc32fast::hash(header) == u32::from_le_bytes(*crc)
            && this.first.position.0.max(this.first.tick.0) <= MAX_TICK / 2;
        let check = BodyCheck {
            length,
            crc: body_crc,
        };
        is_valid.then_some((this, check))
    }

    pub fn last(self) -> Option<RecordedTick> {
        Some(self.first.later(self.ticks.checked_sub(1)?.into()))
    }
}

pub(super) enum BlockItem {
    Tick(RecordedTick, Vec<u8>),
    RecordedEvent(Timestamp, RecordedEvent),
}

impl BlockItem {
    pub fn write_tick(offset: u64, bytes: &[u8], body: &mut BitWriter) {
        body.bits(0b11, 2);
        body.number(offset);
        body.prefixed_bytes(bytes);
    }

    pub fn write_event(at: Timestamp, event: RecordedEvent, body: &mut BitWriter) {
        // Only a message near the limit of 64 MiB fails to pack, and it is left out.
        if let Ok(bytes) = to_bytes(&(at, event)) {
            body.bits(0b01, 2);
            body.prefixed_bytes(&bytes);
        }
    }

    pub fn read_all(header: BlockHeader, body: &[u8]) -> Result<Vec<Self>, Malformed> {
        let (bits, mut items) = (&mut BitReader::new(body), Vec::new());
        while bits.bit() {
            items.push(if bits.bit() {
                let offset = bits.number_up_to(header.ticks.saturating_sub(1).into());
                Self::Tick(header.first.later(offset), bits.prefixed_bytes()?)
            } else {
                let (at, event) = from_bytes(&bits.prefixed_bytes()?)?;
                Self::RecordedEvent(at, event)
            });
        }
        bits.check().map(|()| items)
    }
}
