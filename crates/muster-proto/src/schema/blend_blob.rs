//! Blends the floats and rotations that lie in a blob only because there are too many for lanes.
//!
//! Those in a collection are not blended: its items may have moved to other places.

use super::blob_reader::{BlobField, BlobReader, blob_fields, spans, tag_span};
use super::clamps::Clamps;
use super::codec::Sink;
use super::codec::widen;
use super::packed::PackedSink;
use super::quantise::Span;
use super::rotation::Quaternion;
use super::types::{Record, Type};
use crate::base::bits::BitWriter;
use crate::base::rope::Rope;

fn is_blended(ty: &Type) -> bool {
    let any = |it: &Record| it.fields.iter().any(|it| !it.snap && is_blended(&it.ty));
    match ty {
        Type::Float | Type::Double | Type::Scaled(_) | Type::Rotation(_) => true,
        Type::Array(item, _) | Type::Option(item) => is_blended(item),
        Type::Struct(record) => any(record),
        Type::Enum(_, variants) => variants.iter().any(any),
        _ => false,
    }
}

pub(crate) fn has_blended_blob(ty: &Type) -> bool {
    (blob_fields(ty).iter()).any(|field| !field.snap && is_blended(field.ty))
}

/// The blob of a component that is `share` of the way from one to another.
pub(crate) fn blend_blob(ty: &Type, ends: [&Rope; 2], share: f64) -> Vec<u8> {
    let (ends, out) = (ends.map(BlobReader::new), BitWriter::new());
    let mut blender = Blender { ends, share, out };
    blob_fields(ty)
        .into_iter()
        .for_each(|field| blender.field(field));
    blender.out.into_bytes()
}

struct Blender<'a> {
    ends: [BlobReader<'a>; 2],
    share: f64,
    out: BitWriter,
}

impl Blender<'_> {
    fn field(&mut self, BlobField { ty, snap }: BlobField<'_>) {
        match !snap && is_blended(ty) && self.ends[0].is_good() {
            true => self.blend(ty),
            false => self.hold(ty),
        }
    }

    fn record(&mut self, record: &Record) {
        for field in &record.fields {
            self.field(BlobField {
                ty: &field.ty,
                snap: field.snap,
            });
        }
    }

    /// Keeps the earlier value.
    fn hold(&mut self, ty: &Type) {
        let start = self.ends[0].position;
        self.ends.iter_mut().for_each(|end| end.skip(ty));
        (self.ends[0].blob).copy_to(start..self.ends[0].position, &mut self.out);
    }

    /// Reads which variant follows, if that is the same at both ends. If not, the value is held.
    fn same_tag(&mut self, ty: &Type, span: Span) -> Option<usize> {
        let tags = (self.ends.each_ref()).map(|end| BlobReader { ..*end }.lane(span));
        if tags[0] != tags[1] {
            self.hold(ty);
            return None;
        }
        self.ends.iter_mut().for_each(|end| _ = end.lane(span));
        span.write(tags[0], &mut self.out);
        Some(tags[0] as usize)
    }

    fn blend(&mut self, ty: &Type) {
        match ty {
            Type::Array(item, len) => (0..*len).for_each(|_| self.blend(item)),
            Type::Struct(record) => self.record(record),
            Type::Option(item) => {
                if self.same_tag(ty, Span::up_to(1)) == Some(1) {
                    self.blend(item);
                }
            }
            Type::Enum(_, variants) => {
                if let Some(tag) = self.same_tag(ty, tag_span(variants)) {
                    self.record(&variants[tag]);
                }
            }
            _ => self.number(ty),
        }
    }

    fn number(&mut self, ty: &Type) {
        let (spans, share) = (spans(ty), self.share);
        let [from, to] = self.ends.each_mut().map(|end| {
            std::array::from_fn::<_, 4, _>(|lane| spans.get(lane).map_or(0, |&span| end.lane(span)))
        });
        let lossless = |[from, to]: [f64; 2]| match (to - from).is_finite() {
            true => from + (to - from) * share,
            false => from,
        };
        let mut lanes = from;
        match ty {
            _ if from == to => {}
            Type::Float => {
                let value = lossless([from, to].map(|it| f32::from_bits(it[0] as u32).into()));
                lanes[0] = (value as f32).to_bits() as i32;
            }
            Type::Double => {
                let value =
                    lossless([from, to].map(|it| f64::from_bits(widen(it[0], it[1]) as u64)));
                return PackedSink::new(&mut self.out, &Clamps::default())
                    .wide(value.to_bits() as i64);
            }
            Type::Scaled(scale) => {
                lanes[0] =
                    scale.lane(scale.value(scale.between(from[0].into(), to[0].into(), share)));
            }
            Type::Rotation(codec) => {
                let rotation = Quaternion(codec.between(from, to, share).map(f64::from));
                lanes = codec.lanes(rotation).unwrap_or(from);
            }
            _ => {}
        }
        (spans.into_iter().zip(lanes)).for_each(|(span, lane)| span.write(lane, &mut self.out));
    }
}
