//! Indexes a recording's blocks, skipping damage, and reads any one of them.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use super::block::{
    BlockHeader, BlockItem, BlockKind, BodyCheck, HEADER_BYTES, MAGIC, Position, RecordedTick,
    VERSION,
};
use crate::base::file_error::FileProblem;
use crate::base::ids::TickNumber;
use crate::storage::catalog::Catalog;
use crate::storage::entity_table::BlobCoding;

/// Where a recording's bytes come from.
pub trait RecordingSource: Read + Seek + Send {}

impl<T: Read + Seek + Send> RecordingSource for T {}

#[derive(Clone, Copy, Debug)]
pub(super) struct IndexedBlock {
    pub header: BlockHeader,
    check: BodyCheck,
    offset: u64,
    /// Whether no block is missing before it.
    pub follows: bool,
}

pub(super) struct BlockIndex {
    source: Box<dyn RecordingSource>,
    pub catalog: Arc<Catalog>,
    pub coding: BlobCoding,
    pub blocks: Vec<IndexedBlock>,
    /// The indices of the key blocks.
    pub keys: Vec<usize>,
    /// The damage that has been found so far.
    pub problems: Vec<FileProblem>,
}

fn read_at(source: &mut dyn RecordingSource, offset: u64, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len);
    source.seek(SeekFrom::Start(offset))?;
    source.take(len as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_body(
    source: &mut dyn RecordingSource,
    block: &IndexedBlock,
) -> Result<Vec<u8>, FileProblem> {
    let start = block.offset + HEADER_BYTES as u64;
    let body = read_at(source, start, block.check.length as usize)?;
    match crc32fast::hash(&body) == block.check.crc {
        true => Ok(body),
        false => Err(block.damage("fails its checksum")),
    }
}

impl IndexedBlock {
    pub fn damage(&self, what: &str) -> FileProblem {
        let ticks = (self.header.last())
            .map(|last| format!(" (ticks {} to {})", self.header.first.tick, last.tick));
        let (offset, ticks) = (self.offset, ticks.unwrap_or_default());
        FileProblem::Damaged(format!("the block at byte {offset}{ticks} {what}"))
    }
}

/// The first valid header at or after `offset`.
fn find_header(
    source: &mut dyn RecordingSource,
    mut offset: u64,
) -> io::Result<Option<(u64, BlockHeader, BodyCheck)>> {
    let mut len = HEADER_BYTES;
    loop {
        let bytes = read_at(source, offset, len)?;
        let mut places = bytes.windows(HEADER_BYTES).zip(offset..);
        let found =
            places.find_map(|(bytes, at)| BlockHeader::read(bytes).map(|it| (at, it.0, it.1)));
        if found.is_some() || bytes.len() < len {
            return Ok(found);
        }
        offset += (len + 1 - HEADER_BYTES) as u64;
        len = 64 << 10;
    }
}

/// Every whole block from `offset` on.
fn scan(
    source: &mut dyn RecordingSource,
    mut offset: u64,
    problems: &mut Vec<FileProblem>,
) -> io::Result<Vec<IndexedBlock>> {
    let (end, mut blocks) = (source.seek(SeekFrom::End(0))?, Vec::<IndexedBlock>::new());
    let mut skip = |from: u64, to: u64| {
        let what = format!("bytes {from} to {to} hold no block");
        problems.push(FileProblem::Damaged(what));
    };
    while let Some((at, header, check)) = find_header(source, offset)? {
        let next = at + HEADER_BYTES as u64 + u64::from(check.length);
        let due = (blocks.last()).map_or(0, |last| last.header.sequence.wrapping_add(1));
        if next > end {
            return Ok(blocks);
        }
        if at != offset || header.sequence != due {
            skip(offset, at);
        }
        blocks.push(IndexedBlock {
            header,
            check,
            offset: at,
            follows: header.sequence == due,
        });
        offset = next;
    }
    if end.saturating_sub(offset) >= HEADER_BYTES as u64 {
        skip(offset, end);
    }
    Ok(blocks)
}

impl BlockIndex {
    pub fn open(mut source: Box<dyn RecordingSource>) -> Result<Self, FileProblem> {
        let start = read_at(&mut *source, 0, MAGIC.len() + 4)?;
        let version = start.strip_prefix(MAGIC);
        let version = version.ok_or(FileProblem::WrongKind("recording"))?;
        let undescribed =
            || FileProblem::Damaged("the block that describes its types is missing".into());
        let coding = match u32::from_le_bytes(*version.first_chunk().ok_or_else(undescribed)?) {
            newer if newer > VERSION => return Err(FileProblem::Newer(newer)),
            VERSION => BlobCoding::Patches,
            _ => BlobCoding::Bytes,
        };
        let mut problems = Vec::new();
        let mut blocks = scan(&mut *source, start.len() as u64, &mut problems)?;
        let first = blocks
            .first()
            .filter(|it| it.header.kind == BlockKind::Catalog);
        let body = read_body(&mut *source, first.ok_or_else(undescribed)?)?;
        let catalog = Catalog::read(&body).map_err(FileProblem::damaged)?;
        blocks.remove(0);
        let is_key = |&index: &usize| blocks[index].header.kind == BlockKind::Key;
        Ok(Self {
            keys: (0..blocks.len()).filter(is_key).collect(),
            catalog: Arc::new(catalog),
            coding,
            source,
            blocks,
            problems,
        })
    }

    pub fn items(&mut self, block: &IndexedBlock) -> Result<Vec<BlockItem>, FileProblem> {
        let body = read_body(&mut *self.source, block)?;
        BlockItem::read_all(block.header, &body).map_err(|_| block.damage("cannot be read"))
    }

    pub fn report(&mut self, problem: FileProblem) {
        if self.problems.len() < 1000 && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Whether the recording was stopped cleanly, and not cut short.
    pub fn is_complete(&self) -> bool {
        (self.blocks.last()).is_some_and(|last| last.header.kind == BlockKind::End)
    }

    pub fn last(&self) -> Option<RecordedTick> {
        self.blocks.iter().rev().find_map(|it| it.header.last())
    }

    /// Where a tick is, or the first that was recorded after it.
    pub fn position_of(&self, tick: TickNumber) -> Option<Position> {
        let mut headers = self.blocks.iter().map(|block| block.header);
        let header = headers.find(|header| header.last().is_some_and(|last| last.tick >= tick))?;
        Some(header.first.later(tick.since(header.first.tick)).position)
    }
}
