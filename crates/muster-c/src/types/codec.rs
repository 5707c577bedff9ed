//! Moves values between C structs and Muster's encodings, making the calls that derived code would.
//!
//! A struct's padding and unshared members may never have been written, so its bytes are
//! `MaybeUninit`, and only those of shared members are read.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::MaybeUninit;

use muster::__private::data::{Decode, Encode, Identify, Identity, Size};
use muster::__private::derive::{Sink, Source, Span};
use muster::EntityId;
use muster::dynamic::{Data, Reader};

use super::layout::{Codec, Layout, Member};
use crate::args::{array, room, terminated};
use crate::result::{MusterBadArgument, MusterTooSmall, Outcome};

type Bytes = [MaybeUninit<u8>];

/// The first bytes of a shared member.
#[inline(always)]
fn load<const LEN: usize>(bytes: &Bytes) -> [u8; LEN] {
    // SAFETY: C has given each shared member a value.
    unsafe { bytes[..LEN].as_ptr().cast::<[u8; LEN]>().read() }
}

#[inline(always)]
fn store<const LEN: usize>(bytes: &mut Bytes, value: [u8; LEN]) {
    bytes[..LEN].write_copy_of_slice(&value);
}

/// The integer that takes all of `bytes`.
#[inline(always)]
fn load_integer(bytes: &Bytes, signed: bool) -> i128 {
    match (bytes.len(), signed) {
        (1, false) => u8::from_ne_bytes(load(bytes)).into(),
        (1, true) => i8::from_ne_bytes(load(bytes)).into(),
        (2, false) => u16::from_ne_bytes(load(bytes)).into(),
        (2, true) => i16::from_ne_bytes(load(bytes)).into(),
        (4, false) => u32::from_ne_bytes(load(bytes)).into(),
        (4, true) => i32::from_ne_bytes(load(bytes)).into(),
        (_, false) => u64::from_ne_bytes(load(bytes)).into(),
        (_, true) => i64::from_ne_bytes(load(bytes)).into(),
    }
}

#[inline(always)]
fn store_integer(bytes: &mut Bytes, value: i64) {
    match bytes.len() {
        1 => store(bytes, (value as u8).to_ne_bytes()),
        2 => store(bytes, (value as u16).to_ne_bytes()),
        4 => store(bytes, (value as u32).to_ne_bytes()),
        _ => store(bytes, value.to_ne_bytes()),
    }
}

/// The text in an array of chars, or what is wrong with it.
fn load_text(bytes: &Bytes) -> Result<&str, &'static str> {
    let len = (0..bytes.len()).find(|&at| load(&bytes[at..]) == [0]);
    let text = &bytes[..len.ok_or("does not end in NUL")?];
    // SAFETY: these bytes have just been read.
    str::from_utf8(unsafe { text.assume_init_ref() }).or(Err("is not UTF-8"))
}

impl Member {
    /// How many items the struct `bytes` holds.
    #[inline(always)]
    fn len_in(&self, bytes: &Bytes) -> usize {
        (self.length_at).map_or(self.count, |at| {
            u32::from_ne_bytes(load(&bytes[at..])) as usize
        })
    }

    #[inline(always)]
    fn items<'a>(&self, bytes: &'a Bytes) -> impl Iterator<Item = &'a Bytes> {
        (0..self.len_in(bytes))
            .map(move |index| &bytes[self.offset + index * self.stride..][..self.stride])
    }

    fn check(&self, bytes: &Bytes) -> Outcome {
        let fail = |problem: &str| MusterBadArgument.because(format!("`{}` {problem}", self.name));
        match self.len_in(bytes) {
            len if len > self.count => Err(fail(&format!(
                "has a length of {len}, and room for {}",
                self.count
            ))),
            _ => self.items(bytes).try_for_each(|item| match &self.codec {
                Codec::Text => load_text(item).map(drop).map_err(fail),
                Codec::Struct(inner) => inner.check(item),
                _ => Ok(()),
            }),
        }
    }

    /// The choice of codec is made once for all of the items.
    #[inline(always)]
    fn write<S: Sink>(&self, bytes: &Bytes, sink: &mut S) {
        if self.length_at.is_some() {
            sink.length(self.len_in(bytes), self.stride, self.max_len, self.name);
        }
        let (items, float) = (self.items(bytes), |it: &Bytes| f32::from_ne_bytes(load(it)));
        match &self.codec {
            Codec::Bool => items.for_each(|it| sink.lane((load(it) != [0]).into(), Span::up_to(1))),
            &Codec::Narrow { span, signed } => {
                items.for_each(|it| sink.lane(load_integer(it, signed) as i32, span))
            }
            Codec::Wide | Codec::Double => {
                items.for_each(|it| sink.wide(i64::from_ne_bytes(load(it))))
            }
            &Codec::Bounded { range, signed } => items.for_each(|it| {
                let value = load_integer(it, signed);
                let kept = value.clamp(range.low, range.high);
                if kept != value {
                    sink.clamped(self.name, &value);
                }
                sink.lane((kept - range.origin()) as i32, range.span());
            }),
            Codec::Float => {
                items.for_each(|it| sink.lane(i32::from_ne_bytes(load(it)), Span::FULL))
            }
            Codec::ScaledFloat(attrs) => items.for_each(|it| sink.scaled(float(it).into(), attrs)),
            Codec::ScaledDouble(attrs) => {
                items.for_each(|it| sink.scaled(f64::from_ne_bytes(load(it)), attrs))
            }
            Codec::Rotation(attrs) => {
                items.for_each(|it| sink.rotation([0, 4, 8, 12].map(|at| float(&it[at..])), attrs))
            }
            Codec::Entity => {
                items.for_each(|it| sink.entity(EntityId::from_bits(u64::from_ne_bytes(load(it)))))
            }
            Codec::Text => items.for_each(|it| {
                sink.text(load_text(it).unwrap_or_default(), self.max_len, self.name)
            }),
            Codec::Struct(inner) => items.for_each(|it| inner.write(it, sink)),
        }
    }

    /// Fills the member in the struct `bytes`. `cut` gets its name if it is too small.
    #[inline(always)]
    fn read<S: Source>(&self, bytes: &mut Bytes, source: &mut S, cut: &Cut) {
        let mut len = self.count;
        if let Some(at) = self.length_at {
            len = source.length(self.stride, self.max_len);
            store(&mut bytes[at..], (len.min(self.count) as u32).to_ne_bytes());
        }
        for index in 0..len.min(self.count) {
            self.read_item(
                &mut bytes[self.offset + index * self.stride..][..self.stride],
                source,
                cut,
            );
        }
        if len > self.count {
            cut.set(Some(self.name));
            self.skip(len - self.count, source, cut);
        }
    }

    #[cold]
    fn skip<S: Source>(&self, items: usize, source: &mut S, cut: &Cut) {
        let mut nowhere = vec![MaybeUninit::uninit(); self.stride];
        (0..items).for_each(|_| self.read_item(&mut nowhere, source, cut));
    }

    #[inline(always)]
    fn read_item<S: Source>(&self, out: &mut Bytes, source: &mut S, cut: &Cut) {
        match &self.codec {
            Codec::Bool => store(out, [source.lane(Span::up_to(1)) as u8]),
            &Codec::Narrow { span, .. } => store_integer(out, source.lane(span).into()),
            Codec::Wide => store_integer(out, source.wide()),
            Codec::Bounded { range, .. } => {
                store_integer(
                    out,
                    (range.origin() + i128::from(source.lane(range.span()))) as i64,
                );
            }
            Codec::Float => store(out, source.float().to_ne_bytes()),
            Codec::Double => store(out, source.double().to_ne_bytes()),
            Codec::ScaledFloat(attrs) => {
                store(out, (source.scaled(&attrs.numbers) as f32).to_ne_bytes())
            }
            Codec::ScaledDouble(attrs) => store(out, source.scaled(&attrs.numbers).to_ne_bytes()),
            Codec::Rotation(attrs) => {
                out.write_copy_of_slice(
                    source
                        .rotation(attrs.numbers)
                        .map(f32::to_ne_bytes)
                        .as_flattened(),
                );
            }
            Codec::Entity => store(out, source.entity().to_bits().to_ne_bytes()),
            Codec::Text => {
                let text = source.text(self.max_len);
                if text.len() >= out.len() {
                    cut.set(Some(self.name));
                }
                for (out, byte) in out.iter_mut().zip(terminated(&text, self.stride)) {
                    out.write(byte);
                }
            }
            Codec::Struct(inner) => inner.read(out, source, cut),
        }
    }
}

/// The name of a member that was too small for what was read into it.
type Cut = Cell<Option<&'static str>>;

impl Layout {
    fn check(&self, bytes: &Bytes) -> Outcome {
        self.members.iter().try_for_each(|it| it.check(bytes))
    }

    fn write<S: Sink>(&self, bytes: &Bytes, sink: &mut S) {
        for member in &self.members {
            match member.is_packed {
                false => member.write(bytes, sink),
                true => member.write(bytes, sink.packed()),
            }
        }
    }

    fn read<S: Source>(&self, bytes: &mut Bytes, source: &mut S, cut: &Cut) {
        for member in &self.members {
            match member.is_packed {
                false => member.read(bytes, source, cut),
                true => member.read(bytes, source.packed(), cut),
            }
        }
    }

    /// The structs to write. `values` is NULL, or has `count` of them.
    pub(crate) unsafe fn many(
        &self,
        values: *const c_void,
        count: usize,
    ) -> Outcome<impl Iterator<Item = Struct<'_>>> {
        // SAFETY: the caller's promise.
        let bytes: &Bytes =
            unsafe { array(values.cast(), count.saturating_mul(self.size), "values") }?;
        if self.needs_checks {
            bytes
                .chunks_exact(self.size)
                .try_for_each(|it| self.check(it))?;
        }
        Ok(bytes.chunks_exact(self.size).map(|bytes| Struct {
            layout: self,
            bytes,
        }))
    }

    /// The struct to write. `value` is NULL, or has one.
    pub(crate) unsafe fn one(&self, value: *const c_void) -> Outcome<Struct<'_>> {
        // SAFETY: the caller's promise.
        let bytes = unsafe { array(value.cast(), self.size, "value") }?;
        self.check(bytes).map(|()| Struct {
            layout: self,
            bytes,
        })
    }

    /// The struct to read into, again after any message that turns out to be malformed. `value` is
    /// NULL, or has room for one.
    pub(crate) unsafe fn room_for_one(&self, value: *mut c_void) -> Outcome<Structs<'_>> {
        // SAFETY: the caller's promise.
        unsafe { self.room(value, 1) }.map(|it| Structs { stride: 0, ..it })
    }

    /// The structs to read into. `values` is NULL, or has room for `count` of them.
    pub(crate) unsafe fn room(&self, values: *mut c_void, count: usize) -> Outcome<Structs<'_>> {
        // SAFETY: the caller's promise.
        let bytes = unsafe {
            room(
                values.cast::<u8>(),
                count.saturating_mul(self.size),
                "values",
            )
        }?;
        Ok(Structs {
            layout: self,
            bytes: RefCell::new(bytes),
            next: Cell::new(0),
            stride: self.size,
            cut: Cut::default(),
        })
    }
}

/// One C struct, whose text and lists have been checked.
#[derive(Clone, Copy)]
pub(crate) struct Struct<'a> {
    layout: &'a Layout,
    bytes: &'a Bytes,
}

impl Data for Struct<'_> {}

impl Identify for Struct<'_> {
    #[inline]
    fn identity(&self) -> Identity {
        self.layout.definition.identity()
    }
}

impl Encode for Struct<'_> {
    #[inline]
    fn size(&self) -> Size {
        self.layout.definition.size()
    }

    #[inline]
    fn encode(&self, sink: &mut impl Sink) {
        self.layout.write(self.bytes, sink);
    }
}

/// An array of C structs. Each value that is read goes into the next, while there is one.
pub(crate) struct Structs<'a> {
    layout: &'a Layout,
    bytes: RefCell<&'a mut Bytes>,
    next: Cell<usize>,
    /// Zero for one struct, which each value overwrites.
    stride: usize,
    cut: Cut,
}

impl Structs<'_> {
    /// Leaves the next struct as it is.
    pub fn skip(&self) {
        self.next.update(|it| it + self.stride);
    }

    /// Fails if anything was cut short.
    pub fn finish(&self) -> Outcome {
        self.cut.get().map_or(Ok(()), |name| {
            Err(MusterTooSmall.because(format!(
                "`{name}` has no room for all that was sent, and is cut short"
            )))
        })
    }
}

impl Reader for Structs<'_> {}

impl Identify for Structs<'_> {
    #[inline]
    fn identity(&self) -> Identity {
        self.layout.definition.identity()
    }
}

impl Decode for Structs<'_> {
    type Output = ();

    #[inline]
    fn size(&self) -> Size {
        self.layout.definition.size()
    }

    #[inline]
    fn decode(&self, source: &mut impl Source) {
        if let Some(rest) = self
            .bytes
            .borrow_mut()
            .get_mut(self.next.get()..)
            .filter(|it| !it.is_empty())
        {
            self.layout.read(rest, source, &self.cut);
        }
        self.skip();
    }
}
