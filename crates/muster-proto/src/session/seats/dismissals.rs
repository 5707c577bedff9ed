//! Remembers why guests lost their seats, for those that could not hear it at the time.

use std::collections::VecDeque;

use crate::base::keys::PlayerKey;
use crate::session::auth::Instance;
use crate::session::ids::LinkToken;
use crate::session::packets::{DisconnectReason, Hello, Purpose};

const KEPT: usize = 256;

struct Dismissal {
    key: PlayerKey,
    instance: Instance,
    link: Option<LinkToken>,
    reason: DisconnectReason,
}

impl Dismissal {
    fn is_of(&self, hello: &Hello) -> bool {
        (self.key, self.instance) == (hello.key, hello.instance)
    }

    /// A guest whose seat only lapsed because it was on the other side of a partition may join anew,
    /// and so may one that was transferred and has been sent back.
    fn is_waived_for(&self, hello: &Hello) -> bool {
        let was_elsewhere = match hello.purpose {
            Purpose::Resume { link, .. } => self.link != Some(link),
            purpose => purpose.is_from_host(),
        };
        match self.reason {
            DisconnectReason::SeatLost => was_elsewhere,
            DisconnectReason::Transferred(_) => hello.purpose == Purpose::Join,
            _ => false,
        }
    }
}

/// The newest few, oldest first.
#[derive(Default)]
pub(crate) struct Dismissals(VecDeque<Dismissal>);

impl Dismissals {
    pub fn add(
        &mut self,
        key: PlayerKey,
        instance: Instance,
        link: Option<LinkToken>,
        reason: DisconnectReason,
    ) {
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        self.0.push_back(Dismissal {
            key,
            instance,
            link,
            reason,
        });
    }

    /// What to answer `hello` with, if it is from a run of a program that was dismissed.
    pub fn answer(&self, hello: &Hello) -> Option<&DisconnectReason> {
        let found = (self.0.iter()).find(|it| it.is_of(hello) && !it.is_waived_for(hello));
        found.map(|it| &it.reason)
    }

    /// Forgets the sender of `hello`, which has a seat again.
    pub fn forget(&mut self, hello: &Hello) {
        self.0.retain(|it| !it.is_of(hello));
    }

    pub fn has(&self, key: PlayerKey) -> bool {
        self.0.iter().any(|it| it.key == key)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}
