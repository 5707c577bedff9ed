//! Chunks that bevy_replicon sends as the edits that the game describes to it.

use bevy::prelude::*;
use bevy_replicon::prelude::*;
use serde::{Deserialize, Serialize};
use workload::BlockEdit;
use workload::voxel::VoxelPeer;

use crate::Replicon;

#[derive(Component, Serialize, Deserialize)]
struct Chunk(Vec<u8>);

impl Diffable for Chunk {
    /// A block's index and kind.
    type Diff = (u16, u8);

    fn apply_diff(&mut self, &(block, kind): &Self::Diff) -> Result<()> {
        self.0[usize::from(block)] = kind;
        Ok(())
    }
}

impl VoxelPeer for Replicon {
    fn for_voxels() -> Self {
        Self::with(|app| _ = app.replicate_diff::<Chunk>())
    }

    fn spawn_chunks(&mut self, chunks: &[Vec<u8>]) {
        let bundles = chunks
            .iter()
            .map(|blocks| (Chunk(blocks.clone()), Replicated));
        self.chunks = self.server.world_mut().spawn_batch(bundles).collect();
    }

    fn edit(&mut self, edits: &[BlockEdit]) {
        for edit in edits {
            let mut chunk = self.server.world_mut().entity_mut(self.chunks[edit.chunk]);
            (chunk.apply_diff::<Chunk>((edit.block as u16, edit.kind))).expect("a chunk");
        }
    }

    fn client_chunks(&mut self, client: usize) -> Vec<Vec<u8>> {
        let world = self.clients[client].world_mut();
        world
            .query::<&Chunk>()
            .iter(world)
            .map(|it| it.0.clone())
            .collect()
    }
}
