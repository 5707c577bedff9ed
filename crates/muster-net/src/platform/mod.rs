//! What differs between operating systems, and between them and a browser.

#[cfg(all(
    target_family = "wasm",
    any(feature = "directory", feature = "iroh", feature = "webtransport")
))]
pub mod browser;
#[cfg(all(target_family = "wasm", feature = "webtransport"))]
pub mod browser_permission;
pub mod clock;
pub mod files;
#[cfg(all(target_family = "wasm", feature = "iroh"))]
pub mod hidden_tab;
#[cfg(not(target_family = "wasm"))]
pub mod interfaces;
#[cfg(not(target_family = "wasm"))]
pub mod permission;
#[cfg(not(target_family = "wasm"))]
mod polled;
pub mod random;
#[cfg(any(
    feature = "iroh",
    all(not(target_family = "wasm"), feature = "webtransport")
))]
pub mod tasks;
#[cfg(not(target_family = "wasm"))]
pub mod udp;

/// `Send` on native targets. In a browser, whose objects stay on one thread, it asks nothing.
#[cfg(not(target_family = "wasm"))]
pub trait MaybeSend: Send {}
#[cfg(not(target_family = "wasm"))]
impl<T: Send + ?Sized> MaybeSend for T {}

/// `Send` on native targets. In a browser, whose objects stay on one thread, it asks nothing.
#[cfg(target_family = "wasm")]
pub trait MaybeSend {}
#[cfg(target_family = "wasm")]
impl<T: ?Sized> MaybeSend for T {}
