//! Codes a blob as the edits that a guest lacks, or whole.
//!
//! ```text
//! blob  = 0                          held: the guest's newest version is the one
//!       | 1 1 (edit 1)* edit 0
//!       | 1 0 1 rope                 whole
//!       | 1 0 0                      behind: the component travels beside its entity
//! edit  = number(tick - its tick) patch
//! ```
//!
//! Edits build on the guest's newest version, and not on a baseline. The host sends all since the
//! last that was acknowledged, and the guest skips those that it has had.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::metered::MeteredWriter;
use crate::base::bits::{BitReader, Malformed, number_len};
use crate::base::ids::TickNumber;
use crate::base::rope::{Patch, Rope};
use crate::schema::protocol::ComponentId;
use crate::schema::protocol::plan::FieldId;
use crate::world::blob::Blob;

/// How a blob changed up to one tick, since the edit before.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub tick: TickNumber,
    pub patch: Patch,
}

impl Edit {
    /// About how many bits it takes, if it is sent at `tick`.
    pub fn written_len(&self, tick: TickNumber) -> usize {
        number_len(tick.since(self.tick)) + self.patch.written_len() + 1
    }
}

/// What one guest is sent of a blob.
#[derive(Debug)]
pub(crate) enum BlobForm<'a> {
    Held,
    /// Oldest first, and at least one.
    Edits(SmallVec<[Cow<'a, Edit>; 1]>),
    Whole(&'a Rope),
    /// The guest is to keep the whole component as it has it, or to go without, until it arrives.
    Behind,
}

#[derive(Debug)]
pub(crate) struct SentBlob<'a> {
    pub component: ComponentId,
    pub field: FieldId,
    pub form: BlobForm<'a>,
}

/// One for each blob that a viewer is sent of an entity, in the order of their components.
pub(crate) type SentBlobs<'a> = SmallVec<[SentBlob<'a>; 2]>;

impl BlobForm<'_> {
    /// About how many bits it takes at `tick`, or `limit` if that is less.
    pub fn written_len(&self, tick: TickNumber, limit: usize) -> usize {
        match self {
            Self::Held | Self::Behind => 3,
            Self::Edits(edits) => 2 + edits.iter().map(|it| it.written_len(tick)).sum::<usize>(),
            Self::Whole(bits) => bits.written_len(limit).map_or(limit, |len| 3 + len),
        }
        .min(limit)
    }
}

/// The same for all of an entity's blobs.
pub(crate) fn written_len(blobs: &[SentBlob<'_>], tick: TickNumber, limit: usize) -> usize {
    let lens = blobs.iter().map(|it| it.form.written_len(tick, limit));
    lens.sum::<usize>().min(limit)
}

impl SentBlob<'_> {
    pub fn is_held(&self) -> bool {
        matches!(self.form, BlobForm::Held)
    }

    pub fn write(&self, tick: TickNumber, meter: &mut MeteredWriter<'_>) {
        meter.out.bit(!self.is_held());
        meter.field(self.field, |out| match &self.form {
            BlobForm::Held => {}
            BlobForm::Edits(edits) => {
                for edit in edits {
                    out.bit(true);
                    out.number(tick.since(edit.tick));
                    edit.patch.write(out);
                }
                out.bit(false);
            }
            BlobForm::Whole(bits) => {
                out.bits(0b10, 2);
                bits.write(out);
            }
            BlobForm::Behind => out.bits(0, 2),
        });
    }
}

/// Reads a blob that was sent at `tick`, for a guest whose newest version is `held`. `None` if it is
/// behind.
pub(crate) fn read(
    held: Option<&Blob>,
    tick: TickNumber,
    bits: &mut BitReader<'_>,
) -> Result<Option<Blob>, Malformed> {
    let held = held.ok_or(Malformed("a blob that was never sent"));
    if !bits.bit() {
        return held.cloned().map(Some);
    }
    if !bits.bit() {
        let whole = bits.bit().then(|| Rope::read(bits)).transpose()?;
        return Ok(whole.map(|whole| Blob::new(whole, tick)));
    }
    let (held, mut edited) = (held?, None);
    loop {
        let (age, patch) = (bits.number(), Patch::read(bits)?);
        if tick - age > held.changed {
            let next = patch.apply(edited.as_ref().unwrap_or(&held.bits));
            edited = Some(next.ok_or(Malformed("an edit that does not fit its blob"))?);
        }
        if !bits.bit() {
            return Ok(Some(
                edited.map_or_else(|| held.clone(), |it| Blob::new(it, tick)),
            ));
        }
    }
}
