//! The trait that every source of listings implements.

use super::{DiscoveryError, Filter, Listing, ListingSigner};
use crate::PlayerKey;
use crate::transport::{MaybeSend, Time};

/// A place where games are listed, such as the local network or a directory. No method blocks.
pub trait Discovery: MaybeSend + 'static {
    /// Starts or changes the search, or with `None` ends it.
    ///
    /// The filter lets a source fetch less. It need not apply it: the caller does.
    fn search(&mut self, filter: Option<&Filter>);

    /// Starts a search by a player who will take `filter.free_seats` seats in the best game found,
    /// or else host one for `max_players`. A source that makes matches answers with one game.
    fn search_for_seats(&mut self, filter: &Filter, max_players: u16) {
        let _ = max_players;
        self.search(Some(filter));
    }

    /// Gives a source that signs listings the host's signer, and the keys of the heirs who may take
    /// its listing over. A host calls it before it announces, and when its heirs change.
    fn set_keys(&mut self, signer: &ListingSigner, heirs: &[PlayerKey]) {
        let _ = (signer, heirs);
    }

    /// Whether it gives an [`unlisted`](Listing::unlisted) game only to a search for that game's
    /// [`code`](Filter::code). A source that does not is never told of such a game.
    fn hides_unlisted(&self) -> bool {
        false
    }

    /// Whether the game asked this source to keep it unlisted. It then is so in every source.
    fn wants_unlisted(&self) -> bool {
        false
    }

    /// Whether it lists games for the whole internet. An heir announces in such a source only if
    /// the first host used one.
    fn is_directory(&self) -> bool {
        false
    }

    /// Lists this member's game, or replaces its listing, or with `None` withdraws it.
    fn announce(&mut self, listing: Option<&Listing>);

    /// A source that announces one more game in the same place, for one of a server's rooms. Both are
    /// updated from then on. A source that gives `None` cannot be a server's.
    fn fork(&mut self) -> Option<Box<dyn Discovery>> {
        None
    }

    /// Does the source's work; call it every frame. After an error it keeps trying, and does not
    /// report the same trouble again until it has recovered.
    fn update(&mut self, now: Time) -> Result<(), DiscoveryError>;

    /// The games that the search knows of now, each once.
    fn listings(&self) -> &[Listing];

    /// Whether the search has had time to find what there is.
    fn is_settled(&self) -> bool;
}

/// Whether a source's last attempt failed, so that one outage is reported once.
#[derive(Default)]
#[cfg(any(not(target_family = "wasm"), feature = "directory"))]
pub struct Outage(bool);

#[cfg(any(not(target_family = "wasm"), feature = "directory"))]
impl Outage {
    /// Passes on the first failure of an outage, and swallows the rest.
    pub fn note<E>(&mut self, outcome: Result<(), E>) -> Result<(), E> {
        let is_known = std::mem::replace(&mut self.0, outcome.is_err());
        if is_known { Ok(()) } else { outcome }
    }
}
