//! The `voxel` workload: chunks of layered terrain, in which random blocks change.

use crate::simulation::SplitMix64;

/// The blocks along each edge of a chunk.
const EDGE: usize = 16;
/// The kinds of block that an edit chooses from.
const KINDS: usize = 16;
const AIR: u8 = 0;
const GRASS: u8 = 1;
const SOIL: u8 = 2;
const STONE: u8 = 3;
/// One stone in this many is an ore of some kind.
const ORE_RARITY: usize = 50;

/// One block that has changed.
#[derive(Clone, Copy, Debug)]
pub struct BlockEdit {
    /// Its chunk's index.
    pub chunk: usize,
    /// Its index within that.
    pub block: usize,
    /// What it is now.
    pub kind: u8,
}

/// The world as it should be.
#[derive(Debug)]
pub struct Terrain {
    /// The blocks of each chunk, layer by layer from the bottom.
    pub chunks: Vec<Vec<u8>>,
    random: SplitMix64,
}

impl Terrain {
    /// How many guests watch.
    pub const GUESTS: usize = 32;
    /// How many chunks there are.
    pub const CHUNKS: usize = 1000;
    /// How many blocks change in a tick.
    pub const EDITS_PER_TICK: usize = 100;

    /// Rolling ground runs through every chunk: stone with ores, soil, grass and air.
    pub fn new(seed: u64) -> Self {
        let mut random = SplitMix64(seed);
        let chunks = (0..Self::CHUNKS).map(|_| {
            let phases = [(); 2].map(|()| random.range(0.0, std::f32::consts::TAU));
            let block = |at: usize| {
                let (x, z, y) = (at % EDGE, at / EDGE % EDGE, at / (EDGE * EDGE));
                let hills = (x as f32 / 5.0 + phases[0]).sin() + (z as f32 / 7.0 + phases[1]).sin();
                match ((9.0 + 2.0 * hills) as usize).checked_sub(y) {
                    None => AIR,
                    Some(0) => GRASS,
                    Some(1..4) => SOIL,
                    Some(_) if random.below(ORE_RARITY) == 0 => STONE + 1 + random.below(4) as u8,
                    Some(_) => STONE,
                }
            };
            (0..EDGE.pow(3)).map(block).collect()
        });
        Self {
            chunks: chunks.collect(),
            random,
        }
    }

    /// Makes one tick's edits. Each gives its block another kind.
    pub fn step(&mut self) -> Vec<BlockEdit> {
        let edit = |_| {
            let [chunk, block, step] =
                [Self::CHUNKS, EDGE.pow(3), KINDS - 1].map(|it| self.random.below(it));
            let kind = &mut self.chunks[chunk][block];
            *kind = ((usize::from(*kind) + 1 + step) % KINDS) as u8;
            BlockEdit {
                chunk,
                block,
                kind: *kind,
            }
        };
        (0..Self::EDITS_PER_TICK).map(edit).collect()
    }
}
