//! Converts values to and from the packed form of messages and blobs: each field in turn, as bits.

use std::ops::Range;

use super::attrs::{Attrs, Plain};
use super::clamps::Clamps;
use super::codec::{Net, Sink, Source};
use super::data::{Decode, Typed};
use super::quantise::{Scale, Span};
use super::rotation::{Quaternion, SmallestThree};
use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::ids::EntityId;

/// The most memory that the collections of one value may take. A few bits can claim a huge item,
/// so a limit on encoded size alone would not bound what a reader allocates.
pub(crate) const MAX_MEMORY: usize = 64 << 20;

/// The memory that a value's collections take so far.
#[derive(Debug)]
struct MemoryUse(usize);

impl MemoryUse {
    /// Counts a collection, and returns whether the total is still within the limit.
    fn add(&mut self, len: usize, item_size: usize) -> bool {
        self.0 = self.0.saturating_add(len.saturating_mul(item_size.max(1)));
        self.0 <= MAX_MEMORY
    }
}

/// A value cannot be encoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CodecError {
    /// A string or collection is longer than its `max_len`.
    #[error(
        "`{field}` has a length of {len}, over its `max_len` of {max}; shorten it or raise `max_len`"
    )]
    #[non_exhaustive]
    TooLong {
        /// The field, as `Type.field`.
        field: &'static str,
        /// Its length.
        len: usize,
        /// Its limit.
        max: usize,
    },
    /// The value's collections take too much memory.
    #[error("`{field}` takes its value past the limit of 64 MiB in memory; send it in parts")]
    #[non_exhaustive]
    TooLarge {
        /// The field, as `Type.field`.
        field: &'static str,
    },
    /// The session's host has another version of the game, which lacks a type or a variant.
    #[error(
        "`{name}` cannot be sent, because the host's version of the game lacks it or its variant"
    )]
    #[non_exhaustive]
    NotInSession {
        /// The type.
        name: &'static str,
    },
    /// A [`Value`](crate::dynamic::Value) does not follow its definition.
    #[error("`{field}` {problem}")]
    #[non_exhaustive]
    Mismatch {
        /// The path to the part that does not fit, as `Type.field`.
        field: Box<str>,
        /// What is wrong with it.
        problem: Box<str>,
    },
    /// The type was not registered with the protocol.
    #[error("`{name}` is not part of the protocol; register it with `Protocol::{method}`")]
    #[non_exhaustive]
    Unregistered {
        /// The type.
        name: &'static str,
        /// The method that registers it.
        method: &'static str,
    },
}

/// Finds out where in a value's bits one of its collections lies.
#[derive(Debug)]
pub(crate) struct CollectionProbe {
    /// The collection's, in memory.
    pub address: usize,
    /// From its length to the end of its items.
    pub bits: Option<Range<usize>>,
}

/// Packs a value into bits.
#[derive(Debug)]
pub struct PackedSink<'a> {
    out: &'a mut BitWriter,
    clamps: &'a Clamps,
    memory: MemoryUse,
    error: Option<CodecError>,
    entities: Option<&'a mut Vec<EntityId>>,
    probe: Option<&'a mut CollectionProbe>,
}

impl<'a> PackedSink<'a> {
    /// A sink that appends to `out`.
    #[inline]
    pub fn new(out: &'a mut BitWriter, clamps: &'a Clamps) -> Self {
        Self {
            out,
            clamps,
            memory: MemoryUse(0),
            error: None,
            entities: None,
            probe: None,
        }
    }

    /// Also appends each `EntityId` in the value to `entities`.
    pub fn collecting_entities(mut self, entities: &'a mut Vec<EntityId>) -> Self {
        self.entities = Some(entities);
        self
    }

    pub(crate) fn with_probe(mut self, probe: &'a mut CollectionProbe) -> Self {
        self.probe = Some(probe);
        self
    }

    /// The first thing that went wrong, if any did.
    #[inline]
    pub fn finish(self) -> Result<(), CodecError> {
        self.error.map_or(Ok(()), Err)
    }

    fn check_length(&mut self, len: usize, max: usize, field: &'static str) {
        if len > max {
            self.error
                .get_or_insert(CodecError::TooLong { field, len, max });
        }
    }

    #[inline(always)]
    pub(super) fn quantise(&mut self, value: f64, attrs: &Attrs<Scale>) -> i32 {
        if !attrs.numbers.accepts(value) {
            std::hint::cold_path();
            self.clamped(attrs.field, &{ value });
            return attrs.numbers.lane(value);
        }
        attrs.numbers.accepted_lane(value)
    }

    #[inline(always)]
    pub(super) fn quantise_rotation(
        &mut self,
        value: [f32; 4],
        attrs: &Attrs<SmallestThree>,
    ) -> [i32; 4] {
        let lanes = attrs.numbers.lanes(Quaternion(value.map(f64::from)));
        lanes.unwrap_or_else(|| {
            self.clamped(attrs.field, &{ value });
            [3, 0, 0, 0]
        })
    }
}

impl Sink for PackedSink<'_> {
    type Packed = Self;

    #[inline]
    fn lane(&mut self, lane: i32, span: Span) {
        span.write(lane, self.out);
    }

    fn scaled(&mut self, value: f64, attrs: &Attrs<Scale>) {
        let lane = self.quantise(value, attrs);
        self.lane(lane, attrs.numbers.span);
    }

    fn rotation(&mut self, value: [f32; 4], attrs: &Attrs<SmallestThree>) {
        let [axis, others @ ..] = self.quantise_rotation(value, attrs);
        self.lane(axis, SmallestThree::AXIS);
        for lane in others {
            self.lane(lane, attrs.numbers.span());
        }
    }

    #[inline(always)]
    fn clamped(&mut self, field: &'static str, value: &dyn std::fmt::Debug) {
        self.clamps.record(field, value);
    }

    #[inline]
    fn pad(&mut self, _: usize) {}

    #[inline]
    fn packed(&mut self) -> &mut Self {
        self
    }

    fn length(&mut self, len: usize, item_size: usize, max: usize, field: &'static str) {
        self.check_length(len, max, field);
        if !self.memory.add(len, item_size) {
            self.error.get_or_insert(CodecError::TooLarge { field });
        }
        self.out.number(len as u64);
    }

    fn text(&mut self, text: &str, max: usize, field: &'static str) {
        if text.len() > max {
            self.check_length(text.chars().count(), max, field);
        }
        self.out.prefixed_bytes(text.as_bytes());
    }

    #[inline]
    fn collection_edge(&mut self, address: usize) {
        if let Some(probe) = self.probe.as_mut().filter(|it| it.address == address) {
            let position = self.out.len();
            probe.bits.get_or_insert(position..position).end = position;
        }
    }

    fn entity(&mut self, id: EntityId) {
        if let Some(entities) = &mut self.entities {
            entities.push(id);
        }
        self.lane(id.slot.0 as i32, Span::FULL);
        self.lane(id.generation.0 as i32, Span::FULL);
    }
}

/// Unpacks a value from untrusted bits.
#[derive(Debug)]
pub struct PackedSource<'a> {
    bits: BitReader<'a>,
    memory: MemoryUse,
}

impl<'a> PackedSource<'a> {
    /// A source at the start of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bits: BitReader::new(bytes),
            memory: MemoryUse(0),
        }
    }

    /// Fails unless the bytes held exactly one good value.
    pub fn finish(self) -> Result<(), Malformed> {
        self.bits.check()?;
        match self.bits.remaining() {
            0..8 => Ok(()),
            _ => Err(Malformed("bytes follow the value")),
        }
    }
}

impl Source for PackedSource<'_> {
    type Packed = Self;

    #[inline]
    fn lane(&mut self, span: Span) -> i32 {
        span.read(&mut self.bits)
    }

    fn scaled(&mut self, scale: &Scale) -> f64 {
        scale.value(self.lane(scale.span).into())
    }

    fn rotation(&mut self, codec: SmallestThree) -> [f32; 4] {
        let lanes = [
            SmallestThree::AXIS,
            codec.span(),
            codec.span(),
            codec.span(),
        ]
        .map(|span| self.lane(span));
        codec.value(lanes).0.map(|element| element as f32)
    }

    #[inline]
    fn pad(&mut self, _: usize) {}

    #[inline]
    fn packed(&mut self) -> &mut Self {
        self
    }

    fn length(&mut self, item_size: usize, max: usize) -> usize {
        let len = self.bits.number_up_to(max as u64) as usize;
        if !self.memory.add(len, item_size) {
            self.bits.fail();
        }
        if self.is_good() { len } else { 0 }
    }

    fn text(&mut self, max: usize) -> String {
        let len = self.bits.number_up_to(self.bits.remaining() as u64 / 8) as usize;
        let mut bytes = Vec::new();
        let read = self.bits.bytes(len, &mut bytes).ok();
        let text = read.and_then(|()| String::from_utf8(bytes).ok());
        text.filter(|text| text.len() <= max || text.chars().count() <= max)
            .unwrap_or_else(|| {
                self.bits.fail();
                String::new()
            })
    }

    #[inline]
    fn is_good(&self) -> bool {
        self.bits.check().is_ok()
    }
}

/// Packs a value into bytes.
pub fn to_bytes<T: Net<Plain>>(value: &T) -> Result<Vec<u8>, CodecError> {
    let (mut out, clamps) = (BitWriter::new(), Clamps::default());
    let mut sink = PackedSink::new(&mut out, &clamps);
    value.write(&Attrs::PLAIN, &mut sink);
    sink.finish()?;
    Ok(out.as_bytes().to_vec())
}

/// Unpacks a value from untrusted bytes.
pub fn from_bytes<T: Net<Plain>>(bytes: &[u8]) -> Result<T, Malformed> {
    unpack(&Typed::NEW, bytes)
}

/// The same, for any decoder.
pub(crate) fn unpack<D: Decode>(decoder: &D, bytes: &[u8]) -> Result<D::Output, Malformed> {
    let mut source = PackedSource::new(bytes);
    let value = decoder.decode(&mut source);
    source.finish().map(|()| value)
}
