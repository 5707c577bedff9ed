//! How a call ends: a code for C, and a message that the thread can ask for.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use muster::{CodecError, Error, WorldError};

/// How a call ended. Failures are negative.
///
/// cbindgen:rename-all=ScreamingSnakeCase
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum MusterResult {
    /// It was done.
    MusterOk = 0,
    /// There is nothing to give: the queue is empty, or the entity lacks the component.
    MusterNone = 1,
    /// A pointer is NULL, text is not UTF-8, or a value is out of range.
    MusterBadArgument = -1,
    /// A handle is zero, has been destroyed, or is of another kind.
    MusterBadHandle = -2,
    /// A type or a protocol cannot be used, or a type is not in the protocol for this use.
    MusterBadType = -3,
    /// An array or a text buffer is too small. It holds as much as fits.
    MusterTooSmall = -4,
    /// The call needs an open tick, the host's powers or a seat, or the session's rules forbid it.
    MusterNotAllowed = -5,
    /// The world refused the change, and is as it was.
    MusterWorldRefused = -6,
    /// Too many messages are waiting. Send this one later.
    MusterQueueFull = -7,
    /// A port cannot be bound, or the game cannot be found or reached.
    MusterNetworkFailed = -8,
    /// The host turned this machine away, or removed it.
    MusterRefused = -9,
    /// The host has gone, or the seat has been lost.
    MusterDisconnected = -10,
    /// A save, a recording or a profile cannot be read or written.
    MusterFileFailed = -11,
    /// Muster has a fault. The object that the call used can only be destroyed.
    MusterPanicked = -12,
}

pub(crate) use MusterResult::*;

/// Any end of a call but [`MusterOk`].
pub(crate) struct Failure {
    pub code: MusterResult,
    pub message: String,
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl MusterResult {
    pub(crate) fn because(self, message: impl ToString) -> Failure {
        Failure {
            code: self,
            message: message.to_string(),
        }
    }
}

/// What there is, or else [`MusterNone`].
pub(crate) fn found<T>(value: Option<T>) -> Outcome<T> {
    value.ok_or_else(|| MusterNone.because(""))
}

fn code_of(error: &Error) -> MusterResult {
    use Error::*;
    match error {
        Protocol(_) | Definition(_) | Unregistered(_) => MusterBadType,
        Codec(codec) | World(WorldError::Codec(codec)) => match codec {
            CodecError::Unregistered { .. } | CodecError::NotInSession { .. } => MusterBadType,
            _ => MusterBadArgument,
        },
        World(_) => MusterWorldRefused,
        QueueFull { .. } => MusterQueueFull,
        NotAllowed(_) | NotConnected => MusterNotAllowed,
        Transport(_)
        | Discovery(_)
        | NoAnswer { .. }
        | Unreachable { .. }
        | UnknownCode(_)
        | NoGame => MusterNetworkFailed,
        Refused(_) | Kicked { .. } | Banned { .. } => MusterRefused,
        HostLeft | HostLost | SeatLost | SeatTakenOver => MusterDisconnected,
        File(_) | Profile(_) => MusterFileFailed,
        _ => MusterBadArgument,
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        code_of(&error).because(error)
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs one call from C.
pub(crate) fn guard(call: impl FnOnce() -> Outcome) -> MusterResult {
    let failure = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return MusterOk,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let words = (panic.downcast_ref::<String>().map(String::as_str))
                .or(panic.downcast_ref::<&str>().copied());
            MusterPanicked.because(format!(
                "Muster panicked: {}",
                words.unwrap_or("it gave no reason")
            ))
        }
    };
    if failure.code != MusterNone {
        let message = CString::new(failure.message.replace('\0', "\u{fffd}")).unwrap_or_default();
        // A call from a thread's last destructors has nowhere to leave it.
        _ = MESSAGE.try_with(|it| it.replace(message));
    }
    failure.code
}

/// Why this thread's last failing call failed. It is never NULL, and lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn muster_error() -> *const c_char {
    MESSAGE
        .try_with(|it| it.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}
