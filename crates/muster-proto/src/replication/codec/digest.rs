//! Codes a hashed summary of an heir's replica, from which a host works out what that heir lacks.
//!
//! ```text
//! digest = number(stream) number(tick) (1 number(gap between blocks) held:mask stable:mask hash:64)* 0
//! mask   = 1 | 0 bits:64        1: every slot, or for `stable` all that are held
//! ```

use sha2::{Digest as _, Sha256};

use super::header::StreamId;
use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::ids::TickNumber;
use crate::replication::hierarchy::lineage;
use crate::world::slot_set::{Block, Mask, SlotSet};
use crate::world::{MAX_DEPTH, MAX_ENTITIES, World};

/// What an heir held when a new stream began.
#[derive(Debug)]
pub(crate) struct Digest {
    pub stream: StreamId,
    /// The newest tick that the replica has received.
    pub tick: TickNumber,
    pub blocks: Vec<BlockDigest>,
}

#[derive(Debug)]
pub(crate) struct BlockDigest {
    pub block: Block,
    pub held: Mask,
    /// The entities that had not changed lately. Only they are hashed, since a moving one would
    /// make the whole block differ.
    pub stable: Mask,
    pub hash: u64,
}

/// Hashes the newest rows of some entities, or gives `None` if one of the slots is empty.
///
/// Each entity's ancestors count as part of it, because removing one of them would remove it.
pub(crate) fn hash(world: &World, block: Block, mask: Mask) -> Option<u64> {
    let mut hash = Sha256::new();
    for slot in block.slots(mask) {
        let entry = world.store.at(slot)?;
        let row = entry.history.live()?;
        let archetype = &world.archetypes[row.archetype()];
        for id in lineage(world, entry.id).take(MAX_DEPTH + 1) {
            hash.update(id.to_bits().to_le_bytes());
        }
        for part in &archetype.parts {
            hash.update(part.component.0.to_le_bytes());
            hash.update(&*row.blob(part));
        }
        for lane in &row.lanes[..archetype.plan.lanes] {
            hash.update(lane.to_le_bytes());
        }
    }
    Some(u64::from_le_bytes(*hash.finalize().first_chunk()?))
}

fn write_word(word: u64, out: &mut BitWriter) {
    out.bits(word & 0xffff_ffff, 32);
    out.bits(word >> 32, 32);
}

fn read_word(bits: &mut BitReader<'_>) -> u64 {
    bits.bits(32) | bits.bits(32) << 32
}

impl Digest {
    /// The digest of `replica`, whose newest tick is `tick`.
    pub fn of(replica: &World, stream: StreamId, tick: TickNumber) -> Self {
        let (mut held, mut stable) = (SlotSet::default(), SlotSet::default());
        let quiet_since = tick - replica.registry.horizon();
        for (id, row) in replica.store.living() {
            held.insert(id.slot);
            stable.set(id.slot, row.tick() <= quiet_since);
        }
        let blocks = held.blocks().map(|(block, held)| BlockDigest {
            block,
            held,
            stable: stable.mask(block),
            hash: hash(replica, block, stable.mask(block)).unwrap_or_default(),
        });
        Self {
            stream,
            tick,
            blocks: blocks.collect(),
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let (mut out, mut next) = (BitWriter::new(), 0);
        out.number(self.stream.0);
        out.number(self.tick.0);
        for digest in &self.blocks {
            out.bit(true);
            out.number((digest.block.0 - next).into());
            next = digest.block.0 + 1;
            for (mask, usual) in [(digest.held, Mask::MAX), (digest.stable, digest.held)] {
                out.bit(mask == usual);
                if mask != usual {
                    write_word(mask, &mut out);
                }
            }
            write_word(digest.hash, &mut out);
        }
        out.bit(false);
        out.as_bytes().to_vec()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        const LAST_BLOCK: u64 = MAX_ENTITIES as u64 / 64;
        let bits = &mut BitReader::new(bytes);
        let (stream, tick) = (StreamId(bits.number()), TickNumber(bits.number()));
        let (mut blocks, mut next) = (Vec::new(), 0);
        while bits.bit() {
            let block = next + bits.number_up_to(LAST_BLOCK);
            if block > LAST_BLOCK {
                return Err(Malformed("a block beyond the last slot"));
            }
            next = block + 1;
            let mut mask = |usual| if bits.bit() { usual } else { read_word(bits) };
            let held = mask(Mask::MAX);
            blocks.push(BlockDigest {
                block: Block(block as u32),
                held,
                stable: held & mask(held),
                hash: read_word(bits),
            });
        }
        bits.check()?;
        Ok(Self {
            stream,
            tick,
            blocks,
        })
    }
}
