//! The games that one process announces: its own, or the rooms of its server.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::SessionId;
use crate::discovery::{Discovery, DiscoveryError, Filter, Listing};
use crate::transport::Time;

#[derive(Default)]
pub struct Board {
    pub listings: BTreeMap<SessionId, Listing>,
    /// The games that have been taken down since this was last emptied.
    pub withdrawn: Vec<SessionId>,
    /// Whether a game has come with addresses that the sockets may not cover.
    pub has_new_addresses: bool,
}

/// One game's place on a board.
#[derive(Default)]
pub struct Notice {
    board: Arc<Mutex<Board>>,
    session: Option<SessionId>,
    is_room: bool,
}

impl Notice {
    pub fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Another place on the same board.
    pub fn beside(&self) -> Self {
        Self {
            board: self.board.clone(),
            session: None,
            is_room: true,
        }
    }
}

impl Discovery for Notice {
    fn search(&mut self, _: Option<&Filter>) {}

    fn hides_unlisted(&self) -> bool {
        true
    }

    fn announce(&mut self, listing: Option<&Listing>) {
        let old = std::mem::replace(&mut self.session, listing.map(|it| it.session));
        let mut board = self.board();
        if let Some(old) = old.filter(|it| Some(*it) != self.session) {
            // A goodbye goes to every recent searcher, and a session's id holds its join code.
            let is_secret =
                board.listings.remove(&old).is_some_and(|it| it.unlisted) && self.is_room;
            board.withdrawn.extend((!is_secret).then_some(old));
        }
        if let Some(listing) = listing {
            let old = board.listings.insert(listing.session, listing.clone());
            board.has_new_addresses |= old.is_none_or(|it| it.addresses != listing.addresses);
        }
    }

    fn update(&mut self, _: Time) -> Result<(), DiscoveryError> {
        Ok(())
    }

    fn listings(&self) -> &[Listing] {
        &[]
    }

    fn is_settled(&self) -> bool {
        true
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        self.announce(None);
    }
}
