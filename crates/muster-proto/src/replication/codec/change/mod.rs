//! Codes an entity's new row as a delta against the rows that the guest has acknowledged.
//!
//! ```text
//! change  = [wake] resting* (moving | resting)* [0 | 1 curve]* blob*
//! moving  = [marker slip:3] residual
//! resting = [0 | 1 residual]
//! ```
//!
//! A *moving* field is coded against an extrapolation. A *resting* field or a blob has a flag that
//! says whether it changed. Mostly none has, so those flags are left out unless the change *wakes*.
//! That is said by an empty marker where the first moving field is expected, and so costs nothing
//! otherwise. If no field is moving, it takes a bit. A row of curves that shows everyone fewer than
//! two exact fields and blobs always counts as woken.

mod read;
mod write;

use super::codebook::Codebook;
use super::curve::CurveCodec;
use super::extrapolate::{BaseRows, Ratio};
use super::prefix_code::Distribution;
use crate::base::ids::TickNumber;
use crate::schema::protocol::plan::Curve;
use crate::world::archetype::Archetype;
pub(crate) use read::read_blobs;

/// What the writer and the reader of one change both know.
#[derive(Clone, Copy)]
pub(crate) struct ChangeCodec<'a> {
    pub archetype: &'a Archetype,
    pub rows: BaseRows<'a>,
    pub tick: TickNumber,
    pub codes: Codebook,
}

/// What the earlier fields of a change tell both sides about the next one.
#[derive(Clone, Copy)]
struct FieldContext {
    expect: Distribution,
    /// The narrowest distribution that a rotation may use.
    floor: Distribution,
    ratio: Ratio,
}

impl FieldContext {
    #[inline(always)]
    fn new(rows: &BaseRows<'_>) -> Self {
        Self {
            expect: rows.distribution(),
            floor: rows.distribution(),
            ratio: rows.ratio(),
        }
    }

    #[inline(always)]
    fn for_rated(self) -> Distribution {
        match self.expect {
            Distribution::Fine | Distribution::Near => Distribution::SteadyRate,
            _ => Distribution::ChangedRate,
        }
    }

    #[inline(always)]
    fn for_rotation(self) -> Distribution {
        self.expect.max(self.floor)
    }

    #[inline(always)]
    fn slip(&mut self, ratio: Ratio) {
        (self.ratio, self.floor) = (ratio, Distribution::Near);
    }
}

/// A resting field has changed, so a change that began without flags must start again.
struct Woke;

impl<'a> ChangeCodec<'a> {
    fn curve_codec(&self, curve: &'a Curve) -> CurveCodec<'a> {
        CurveCodec {
            curve,
            base: self.rows.base,
            tick: self.tick,
            codes: self.codes,
        }
    }
}
