//! Describes a C struct by its fields' offsets, as a type that Muster can share.

mod codec;
mod field;
mod layout;

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use muster::__private::data::with_default;
use muster::dynamic::Definition;

pub(crate) use codec::Structs;
pub use field::{MusterField, MusterKind, MusterType};
pub(crate) use layout::Layout;

use crate::args::{array, given, text};
use crate::result::{MusterBadType, MusterResult, guard};
use field::TYPES;

/// A struct to share.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MusterTypeInfo {
    /// Its name in the protocol and in saves.
    pub name: *const c_char,
    /// Its `sizeof`.
    pub size: usize,
    /// The members that are shared, in order. Muster reads and writes no others.
    pub fields: *const MusterField,
    /// How many `fields` there are. A marker has none.
    pub field_count: usize,
    /// One such struct: the input of a player who is away, and what fills the fields that a save or
    /// another version lacks. With NULL those are zero.
    pub default_value: *const c_void,
}

/// Makes a type. It is the same to other members as a Rust type with its name, fields and attributes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_type_create(
    info: Option<&MusterTypeInfo>,
    out: Option<&mut MaybeUninit<MusterType>>,
) -> MusterResult {
    guard(|| {
        let (info, out) = (given(info, "info")?, given(out, "out")?);
        // SAFETY: the caller's promise.
        let (name, fields) = unsafe {
            (
                text(info.name, "name")?,
                array(info.fields, info.field_count, "fields")?,
            )
        };
        if info.size == 0 {
            return Err(MusterBadType.because(format!("`{name}` needs a `size`")));
        }
        // SAFETY: the caller's promise.
        let fields = fields.iter().map(|it| unsafe { it.read(name, info.size) });
        let (fields, storage): (Vec<_>, Vec<_>) = fields.collect::<Result<_, _>>()?;
        let mut layout = Layout::new(Definition::record(name, fields)?, info.size, storage);
        if !info.default_value.is_null() {
            // SAFETY: the caller's promise.
            let default = unsafe { layout.one(info.default_value) }?;
            layout.definition = with_default(layout.definition.clone(), &default)?;
        }
        let id = TYPES.insert(Arc::new(layout));
        out.write(MusterType { id });
        Ok(())
    })
}

/// Frees a type's handle. The protocols, sessions and types that use it are not affected.
#[unsafe(no_mangle)]
pub extern "C" fn muster_type_destroy(r#type: MusterType) -> MusterResult {
    guard(|| TYPES.remove(r#type.id).map(drop))
}
