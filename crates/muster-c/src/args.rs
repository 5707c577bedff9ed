//! Checks what C passes in, and fills what it passes for results.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::time::Duration;

use crate::result::{Failure, MusterBadArgument, MusterTooSmall, Outcome};

fn null(name: &str) -> Failure {
    MusterBadArgument.because(format!("`{name}` is NULL"))
}

pub(crate) fn given<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| null(name))
}

/// Writes a result that the caller need not ask for.
pub(crate) fn offer<T>(out: Option<&mut MaybeUninit<T>>, value: T) {
    if let Some(out) = out {
        out.write(value);
    }
}

/// `pointer` is NULL, or text that ends in NUL.
pub(crate) unsafe fn optional_text<'a>(
    pointer: *const c_char,
    name: &str,
) -> Outcome<Option<&'a str>> {
    // SAFETY: the caller's promise.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    (text.transpose())
        .map_err(|error| MusterBadArgument.because(format!("`{name}` is not UTF-8: {error}")))
}

/// `pointer` is NULL, or text that ends in NUL.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    // SAFETY: the caller's promise.
    given(unsafe { optional_text(pointer, name) }?, name)
}

fn check_array<T>(pointer: *const T, len: usize, name: &str) -> Outcome {
    let problem = match len.checked_mul(size_of::<T>()).map(isize::try_from) {
        _ if pointer.is_null() => return Err(null(name)),
        _ if !pointer.is_aligned() => "is not aligned",
        Some(Ok(_)) => return Ok(()),
        _ => "has a count that no array can have",
    };
    Err(MusterBadArgument.because(format!("`{name}` {problem}")))
}

/// `pointer` is NULL, or has `len` items.
pub(crate) unsafe fn array<'a, T>(pointer: *const T, len: usize, name: &str) -> Outcome<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check_array(pointer, len, name)?;
    // SAFETY: the caller's promise, and the checks above.
    Ok(unsafe { std::slice::from_raw_parts(pointer, len) })
}

/// `pointer` is NULL, or has room for `len` items that nothing else uses meanwhile.
pub(crate) unsafe fn room<'a, T>(
    pointer: *mut T,
    len: usize,
    name: &str,
) -> Outcome<&'a mut [MaybeUninit<T>]> {
    if len == 0 {
        return Ok(&mut []);
    }
    check_array(pointer, len, name)?;
    // SAFETY: the caller's promise, and the checks above.
    Ok(unsafe { std::slice::from_raw_parts_mut(pointer.cast(), len) })
}

/// Copies as many `items` as fit, and tells `count` how many there are.
pub(crate) fn fill<T>(
    room: &mut [MaybeUninit<T>],
    items: impl Iterator<Item = T>,
    count: &mut MaybeUninit<usize>,
) -> Outcome {
    let mut all = 0;
    for item in items {
        offer(room.get_mut(all), item);
        all += 1;
    }
    count.write(all);
    match all <= room.len() {
        true => Ok(()),
        false => {
            Err(MusterTooSmall
                .because(format!("there are {all}, and `capacity` is {}", room.len())))
        }
    }
}

/// The whole characters of `text` that fit in `capacity` bytes, and then NUL.
pub(crate) fn terminated(text: &str, capacity: usize) -> impl Iterator<Item = u8> {
    let kept = &text[..text.floor_char_boundary(capacity.saturating_sub(1))];
    kept.bytes().chain([0]).take(capacity)
}

/// Text for a struct whose array is known to be long enough, or may cut it.
pub(crate) fn fixed_text<const LEN: usize>(text: &str) -> [c_char; LEN] {
    let mut bytes = terminated(text, LEN);
    std::array::from_fn(|_| bytes.next().unwrap_or(0) as c_char)
}

/// Copies `text` to the caller's buffer.
pub(crate) fn give_text(text: &str, buffer: &mut [MaybeUninit<c_char>]) -> Outcome {
    let (needed, capacity) = (text.len() + 1, buffer.len());
    for (out, byte) in buffer.iter_mut().zip(terminated(text, capacity)) {
        out.write(byte as c_char);
    }
    match needed <= capacity {
        true => Ok(()),
        false => Err(MusterTooSmall.because(format!(
            "the text takes {needed} bytes, and `capacity` is {capacity}"
        ))),
    }
}

pub(crate) fn duration(seconds: f64, name: &str) -> Outcome<Duration> {
    const YEAR: f64 = 365.0 * 86_400.0;
    (0.0..=YEAR)
        .contains(&seconds)
        .then(|| Duration::from_secs_f64(seconds))
        .ok_or_else(|| {
            MusterBadArgument.because(format!(
                "`{name}` is {seconds}, and must be from zero to a year, in seconds"
            ))
        })
}

/// An enum that C may fill with any number.
///
/// # Safety
/// It is `repr(u32)`, and its variants are all the numbers from zero to `LAST`.
pub(crate) unsafe trait Choice: Copy {
    const LAST: u32;
}

/// The variant that C has chosen, if it is one.
pub(crate) fn chosen<T: Choice>(value: MaybeUninit<T>, name: &str) -> Outcome<T> {
    // SAFETY: a `Choice` is a `u32`, and C has given it a value.
    match unsafe { value.as_ptr().cast::<u32>().read() } {
        // SAFETY: each number up to `LAST` is a variant.
        number if number <= T::LAST => Ok(unsafe { value.assume_init() }),
        number => Err(MusterBadArgument.because(format!(
            "`{name}` is {number}, which is none of its constants"
        ))),
    }
}

/// Implements [`Choice`] for `repr(u32)` enums that give no numbers, each by its last variant.
macro_rules! choices {
    ($($name:ident::$last:ident),*) => {$(
        // SAFETY: the variants are numbered from zero, in order.
        unsafe impl $crate::args::Choice for $name {
            const LAST: u32 = {
                assert!(size_of::<$name>() == size_of::<u32>());
                $name::$last as u32
            };
        }
    )*};
}
pub(crate) use choices;

/// Whether C has changed a setting from its zero, and the builder's call that passes it on.
pub(crate) type Setting<'a, T> = (bool, &'a dyn Fn(T) -> T);

pub(crate) fn apply<T>(builder: T, settings: &[Setting<'_, T>]) -> T {
    (settings.iter().filter(|it| it.0)).fold(builder, |builder, (_, set)| set(builder))
}
