//! Runs the `voxel` workload against a library that can send edits, and prints a line of JSON.

use std::process::ExitCode;

use muster_motion::{BlockEdit, DEFAULT_SEED, MEASURED_TICKS, Terrain, WARM_UP_TICKS};

use crate::driver::{Peer, percentile, time};

/// Ticks for the handshake, for the world to arrive, and for the last edits to.
const QUIET_TICKS: usize = 20;

/// A [`Peer`] that also replicates chunks.
pub trait VoxelPeer: Peer {
    /// Creates a server with no clients, on which and on whose clients chunks are registered.
    fn for_voxels() -> Self;
    fn spawn_chunks(&mut self, chunks: &[Vec<u8>]);
    /// Timed, with the [`Peer::server_tick`] that follows.
    fn edit(&mut self, edits: &[BlockEdit]);
    /// The blocks of every chunk that a client holds, in any order.
    fn client_chunks(&mut self, client: usize) -> Vec<Vec<u8>>;
}

/// Gives the server's median tick, and the bytes that it sent.
fn play(
    peer: &mut impl VoxelPeer,
    ticks: usize,
    mut step: impl FnMut() -> Vec<BlockEdit>,
) -> (f64, usize) {
    let (mut micros, mut bytes) = (Vec::new(), 0);
    for _ in 0..ticks {
        let edits = step();
        micros.push(time(|| {
            peer.edit(&edits);
            peer.server_tick(&[]);
        }));
        bytes += peer.deliver().iter().sum::<usize>();
        (0..Terrain::GUESTS).for_each(|client| peer.client_tick(client));
        bytes += peer.deliver().iter().sum::<usize>();
    }
    (percentile(&mut micros, 50), bytes)
}

/// Fails if the clients end out of sync.
pub fn main<P: VoxelPeer>() -> ExitCode {
    let (mut peer, mut terrain) = (P::for_voxels(), Terrain::new(DEFAULT_SEED));
    (0..Terrain::GUESTS).for_each(|_| peer.add_client());
    peer.spawn_chunks(&terrain.chunks);
    let join_bytes = play(&mut peer, QUIET_TICKS, Vec::new).1 / Terrain::GUESTS;
    play(&mut peer, WARM_UP_TICKS, || terrain.step());
    let (micros, bytes) = play(&mut peer, MEASURED_TICKS, || terrain.step());
    play(&mut peer, QUIET_TICKS, Vec::new);
    terrain.chunks.sort_unstable();
    let verified = (0..Terrain::GUESTS).all(|client| {
        let mut chunks = peer.client_chunks(client);
        chunks.sort_unstable();
        chunks == terrain.chunks
    });
    let per_edit =
        bytes as f64 / (Terrain::GUESTS * MEASURED_TICKS * Terrain::EDITS_PER_TICK) as f64;
    println!(
        r#"{{"peer":"{}","version":"{}","workload":"voxel","server_us_per_tick":{micros:.1},"bytes_per_edit":{per_edit:.2},"join_bytes":{join_bytes},"verified":{verified}}}"#,
        P::NAME,
        P::VERSION,
    );
    ExitCode::from(u8::from(!verified))
}
