//! What a player must allow before a game may use the network.

/// A permission that only the player can give. Its text says how, and is fit to be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Permission {
    /// macOS, from version 15, asks before a program reaches the local network.
    #[error(
        "macOS keeps this game off the local network: allow it in System Settings, under Privacy & Security, Local Network"
    )]
    LocalNetwork,
    /// A browser asks before a page from the internet reaches a private address.
    #[error(
        "the browser keeps this page off the local network: choose Allow when it asks, or turn on local network access in this site's settings"
    )]
    BrowserLocalNetwork,
}
