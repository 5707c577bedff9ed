//! Types described at run time, their values, the conversions between them, and the registry.
//!
//! A value is encoded in one of two forms. In the world it is a row of *lanes*, one `i32` for each
//! number, plus a *blob* for whatever has no fixed size; replication works on those and never sees
//! the type. In a message, and inside a blob, it is *packed* into bits, one field after another.
//!
//! A Rust type reaches either form through its derived [`Net`] code. A [`Value`] reaches the same
//! forms through a [`Type`], with no Rust type.

mod attrs;
mod base_types;
pub(crate) mod blend;
pub(crate) mod blend_blob;
pub(crate) mod blob_reader;
pub(crate) mod bridge;
mod clamps;
mod codec;
mod containers;
mod convert;
mod data;
mod default_value;
mod derivable;
pub(crate) mod dynamic;
mod glam;
pub(crate) mod lanes;
pub(crate) mod layout;
mod names;
mod packed;
pub(crate) mod protocol;
mod quantise;
pub(crate) mod rotation;
mod scalars;
pub(crate) mod type_codec;
mod types;
mod value;

pub use attrs::{Attrs, Plain, Summed, UNBOUNDED};
pub use clamps::Clamps;
pub(crate) use codec::widen;
pub use codec::{Net, Pressable, Sink, Source, stays_inline};
pub(crate) use convert::ConversionError;
pub(crate) use data::TypeKey;
pub use data::{Data, Decode, Encode, Identify, Identity, Reader, Size, Typed};
pub use default_value::{DefaultProbe, DefaultValue, NoDefault};
pub use names::intern;
pub use packed::{CodecError, PackedSink, PackedSource, from_bytes, to_bytes};
pub(crate) use packed::{CollectionProbe, MAX_MEMORY, unpack};
pub use quantise::{FloatRange, IntRange, Scale, Span};
pub use rotation::SmallestThree;
pub use types::{FieldType, InputRole, Record, Type, TypeStack, generic_name, name_of};
pub use value::Value;

pub use muster_derive::Replicate;

/// A type that can be a component, a one-per-world value, an input or a message. Derive it:
/// it cannot be implemented by hand.
///
/// Fields may be integers, floats, `bool`, `char`, `Option`, arrays, tuples, `Box`, `String`,
/// `Vec`, `VecDeque`, sets, maps, other `Replicate` types, ids, and `glam` vectors and
/// quaternions. A field with no attribute travels losslessly. An attribute on a container applies
/// to its items.
///
/// | `#[net(...)]` | On | Meaning |
/// |---|---|---|
/// | `range = a..b, step = s` | floats, vectors | Rounded to a multiple of `s`. `..=` includes `b` |
/// | `range = a..b, bits = n` | floats, vectors | The same, with the step that fits `n` bits |
/// | `range = a..=b` | integers | Only the bits that the range needs |
/// | `bits = n` | `Quat`, `[f32; 4]` | A rotation, `x, y, z, w`, in `3n + 2` bits |
/// | `rate = field` | quantised floats | That field is this one's change per second, which predicts it |
/// | `tolerance = t` | quantised floats, rotations | Smooth mode: sent only when a guest's curve would be off by more than `t` (a distance, or radians) |
/// | `wrap` | quantised floats | The range is a circle, as for an angle |
/// | `snap` | floats | Views never blend between two values |
/// | `max_len = n` | strings, collections | At most `n` characters or items |
/// | `with = Proxy` | any `Clone` type | Travels as `Proxy`, through `From` in both directions |
/// | `press` | an input's `bool` | Each `true` counts once |
/// | `sum` | an input's numbers | Adds up between ticks, like mouse movement |
/// | `name = "..."` | the type, a variant, a field | Its name in the protocol and in saved worlds |
///
/// A number outside its range is clamped to it, NaN becomes the value in range that is nearest to
/// zero, and a rotation with no length becomes the identity. The game gets one `Event::Clamped`
/// for each such field.
///
/// ```standalone_crate
/// # extern crate muster_proto as muster;
/// #[derive(muster::Replicate, Clone)]
/// struct Ship {
///     #[net(range = -4096.0..4096.0, step = 1.0 / 64.0, rate = velocity)]
///     position: [f32; 2],
///     #[net(range = -256.0..256.0, step = 1.0 / 16.0)]
///     velocity: [f32; 2],
///     #[net(max_len = 24)]
///     name: String,
/// }
/// # muster::Protocol::new("my-game").component::<Ship>().hash().unwrap();
/// ```
#[diagnostic::on_unimplemented(note = "add `#[derive(Replicate)]` to `{Self}`")]
pub trait Replicate: Net<Plain> {}

/// The description of `T`.
pub fn describe<T: Net<Plain>>() -> Type {
    T::describe(&Attrs::PLAIN, &mut TypeStack::default())
}
