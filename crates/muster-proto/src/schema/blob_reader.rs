//! Finds its way through a blob by the description of its type, without making any value.

use smallvec::{SmallVec, smallvec};

use super::quantise::Span;
use super::rotation::SmallestThree;
use super::scalars::CHAR;
use super::types::{Record, Type};
use crate::base::bits::{BitReader, MAX_BITS};
use crate::base::rope::Rope;

/// One of the things that a component packs into its blob, one after another.
#[derive(Clone, Copy)]
pub(crate) struct BlobField<'a> {
    pub ty: &'a Type,
    /// Whether views never blend it.
    pub snap: bool,
}

/// The fields of a component, and of the structs in it, that have no fixed size.
pub(crate) fn blob_fields(ty: &Type) -> SmallVec<[BlobField<'_>; 4]> {
    fn add<'a>(field: BlobField<'a>, out: &mut SmallVec<[BlobField<'a>; 4]>) {
        match field.ty {
            Type::Struct(record) => record.fields.iter().for_each(|inner| {
                let (ty, snap) = (&inner.ty, field.snap || inner.snap);
                add(BlobField { ty, snap }, out);
            }),
            ty if ty.is_fixed() => {}
            _ => out.push(field),
        }
    }
    let mut fields = SmallVec::new();
    add(BlobField { ty, snap: false }, &mut fields);
    fields
}

/// The spans of a number's lanes. Anything else has none.
pub(super) fn spans(ty: &Type) -> SmallVec<[Span; 4]> {
    match ty {
        Type::Bool => smallvec![Span::up_to(1)],
        Type::Char => smallvec![CHAR],
        Type::Integer(integer) => smallvec![integer.span(); integer.bits.div_ceil(32) as usize],
        Type::Bounded(bounds) => smallvec![bounds.span()],
        Type::Float => smallvec![Span::FULL],
        Type::Double | Type::Entity => smallvec![Span::FULL; 2],
        Type::Scaled(scale) => smallvec![scale.span],
        Type::Rotation(codec) => smallvec![
            SmallestThree::AXIS,
            codec.span(),
            codec.span(),
            codec.span()
        ],
        _ => SmallVec::new(),
    }
}

/// The span of the lane that says which of these variants follows.
pub(super) fn tag_span(variants: &[Record]) -> Span {
    Span::up_to(variants.len() as i32 - 1)
}

/// How many bits a packed value takes, if all of its type take the same.
fn fixed_bits(ty: &Type) -> Option<usize> {
    match ty {
        Type::Text(_) | Type::List(..) | Type::Option(_) => None,
        Type::Array(item, len) => fixed_bits(item)?.checked_mul(*len),
        Type::Struct(_) => ty.parts().map(fixed_bits).sum(),
        Type::Enum(_, variants) => ty
            .parts()
            .next()
            .is_none()
            .then(|| tag_span(variants).max_bits()),
        _ => (spans(ty).into_iter())
            .map(|span| (span != Span::FULL).then(|| span.max_bits()))
            .sum(),
    }
}

/// A position in a blob that may be malformed. Once it has read past the end it stays there.
pub(crate) struct BlobReader<'a> {
    pub blob: &'a Rope,
    pub position: usize,
}

impl<'a> BlobReader<'a> {
    pub fn new(blob: &'a Rope) -> Self {
        Self { blob, position: 0 }
    }

    pub fn is_good(&self) -> bool {
        self.position <= self.blob.len()
    }

    fn advance(&mut self, bits: usize) {
        self.position = self.position.saturating_add(bits);
    }

    #[inline]
    fn read<T>(&mut self, read: impl FnOnce(&mut BitReader<'_>) -> T) -> T {
        let word = self.blob.peek(self.position).to_le_bytes();
        let mut bits = BitReader::new(&word);
        let value = read(&mut bits);
        self.advance(match bits.position() <= MAX_BITS as usize {
            true => bits.position(),
            false => usize::MAX,
        });
        value
    }

    pub fn lane(&mut self, span: Span) -> i32 {
        self.read(|bits| span.read(bits))
    }

    /// The length of a string or a collection.
    pub fn length(&mut self) -> usize {
        self.read(|bits| bits.number()) as usize
    }

    /// Moves past one packed value.
    pub fn skip(&mut self, ty: &Type) {
        match ty {
            Type::Text(_) => {
                let bytes = self.length();
                self.advance(bytes.saturating_mul(8));
            }
            Type::List(item, _) => {
                let len = self.length();
                self.skip_many(item, len);
            }
            Type::Array(item, len) => self.skip_many(item, *len),
            Type::Option(item) if self.lane(Span::up_to(1)) != 0 => self.skip(item),
            Type::Struct(_) => ty.parts().for_each(|part| self.skip(part)),
            Type::Enum(_, variants) => {
                let variant = &variants[self.lane(tag_span(variants)) as usize];
                variant.fields.iter().for_each(|field| self.skip(&field.ty));
            }
            _ => spans(ty).into_iter().for_each(|span| _ = self.lane(span)),
        }
    }

    /// Moves past `count` values, at once if they all have one size.
    pub fn skip_many(&mut self, ty: &Type, count: usize) {
        if let Some(bits) = fixed_bits(ty) {
            return self.advance(bits.saturating_mul(count));
        }
        for _ in 0..count {
            if !self.is_good() {
                break;
            }
            self.skip(ty);
        }
    }
}

/// The blob of a component of type `ty` in `bytes`, without the bits that pad it to a whole byte.
pub(crate) fn blob_from_bytes(ty: &Type, bytes: &[u8]) -> Rope {
    let padded = Rope::new(bytes, 8 * bytes.len());
    let mut reader = BlobReader::new(&padded);
    blob_fields(ty)
        .iter()
        .for_each(|field| reader.skip(field.ty));
    match reader.position {
        end if end < padded.len() => Rope::new(bytes, end),
        _ => padded,
    }
}
