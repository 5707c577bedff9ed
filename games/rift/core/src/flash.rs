//! Constant tables that stay in flash. On AVR an ordinary `static` is copied into scarce RAM.

#![allow(unsafe_code)]

/// Bytes that on AVR are in program memory, and so cannot be read through a reference.
#[repr(transparent)]
pub struct Flash<T: ?Sized>(T);

/// A table or a text of any length.
pub type Bytes = &'static Flash<[u8]>;

/// Declares tables in flash.
macro_rules! flash {
    ($($(#[$doc:meta])* $visibility:vis static $name:ident: [u8; $len:expr] = $value:expr;)+) => {$(
        $(#[$doc])*
        #[allow(unsafe_code)]
        #[cfg_attr(target_arch = "avr", unsafe(link_section = ".progmem.data"))]
        $visibility static $name: $crate::flash::Flash<[u8; $len]> = {
            let bytes = $value;
            // SAFETY: the attribute above puts this static in program memory.
            unsafe { $crate::flash::Flash::new(bytes) }
        };
    )+};
}

/// A byte string in flash.
macro_rules! text {
    ($text:literal) => {{
        $crate::flash::flash! { static TEXT: [u8; $text.len()] = *$text; }
        &TEXT as $crate::flash::Bytes
    }};
}

pub(crate) use {flash, text};

impl<const N: usize> Flash<[u8; N]> {
    /// # Safety
    ///
    /// On AVR, the result must be the value of a static in program memory.
    pub const unsafe fn new(bytes: [u8; N]) -> Self {
        Self(bytes)
    }

    #[inline(always)]
    pub fn byte(&self, index: usize) -> u8 {
        self.0.get(index).map_or(0, load)
    }

    /// The entry at `index` of a table of 16-bit words, low byte first.
    #[inline(always)]
    pub fn word(&self, index: usize) -> u16 {
        let word = self.0.as_chunks::<2>().0.get(index);
        word.map_or(0, |[low, high]| u16::from_le_bytes([load(low), load(high)]))
    }
}

impl Flash<[u8]> {
    pub fn iter(&self) -> impl Iterator<Item = u8> {
        self.0.iter().map(load)
    }
}

#[cfg(target_arch = "avr")]
#[inline(always)]
fn load(place: &u8) -> u8 {
    let byte;
    // SAFETY: `place` is inside a `Flash`, so its address is one in program memory.
    unsafe {
        core::arch::asm!("lpm {}, Z", out(reg) byte, in("Z") place, options(pure, nomem, nostack, preserves_flags));
    }
    byte
}

#[cfg(not(target_arch = "avr"))]
fn load(place: &u8) -> u8 {
    *place
}
