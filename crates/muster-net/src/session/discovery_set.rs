//! A session's sources of listings, through which it announces its game and searches.

use std::time::Duration;

use muster_proto::__private::{Advert, AdvertRevision, Member, Privacy};

use super::network::Network;
use crate::discovery::{Discovery, Filter, Listing};
use crate::transport::Time;
use crate::{Event, Player, PlayerKey};

/// The listing is rebuilt this soon after the roster changes, and this often in any case.
const AFTER_CHANGE: Duration = Duration::from_millis(100);
const REFRESH: Duration = Duration::from_secs(1);

pub(super) struct DiscoverySet {
    sources: Vec<Box<dyn Discovery>>,
    /// What is announced, with the keys that may take it over.
    announced: Option<(Listing, Vec<PlayerKey>)>,
    /// When the listing was last built, and from which revision of the session.
    refreshed: (Time, AdvertRevision),
}

impl DiscoverySet {
    /// Also records in `privacy` whether the game is unlisted, and whether it stays off the
    /// internet.
    pub fn new(sources: Vec<Box<dyn Discovery>>, privacy: &mut Privacy) -> Self {
        privacy.unlisted = sources.iter().any(|source| source.wants_unlisted());
        privacy.local = !sources.iter().any(|source| source.is_directory());
        Self {
            sources,
            announced: None,
            refreshed: Default::default(),
        }
    }

    pub fn search(&mut self, filter: Option<&Filter>) {
        for source in &mut self.sources {
            source.search(filter);
        }
    }

    pub fn search_for_seats(&mut self, filter: &Filter, max_players: u16) {
        for source in &mut self.sources {
            source.search_for_seats(filter, max_players);
        }
    }

    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.sources.iter().flat_map(|source| source.listings())
    }

    pub fn is_settled(&self) -> bool {
        self.sources.iter().all(|source| source.is_settled())
    }

    /// `quick` is whether this host would still move to another game.
    pub fn update(&mut self, member: &mut Member, network: &Network, quick: bool, now: Time) {
        if self.sources.is_empty() {
            return;
        }
        if let Some(privacy) = member.session.privacy().filter(|it| !it.unannounced) {
            let pause = if member.session.advert_revision() == self.refreshed.1 {
                REFRESH
            } else {
                AFTER_CHANGE
            };
            if self.announced.is_none() || now.since(self.refreshed.0) >= pause {
                self.refreshed = (now, member.session.advert_revision());
                self.announce(member, network, quick, privacy);
            }
        } else {
            self.withdraw();
        }
        for source in &mut self.sources {
            if let Err(error) = source.update(now) {
                member.session.raise(match error.permission() {
                    Some(permission) => Event::PermissionNeeded(permission),
                    None => Event::ListingFailed(error),
                });
            }
        }
    }

    fn announce(&mut self, member: &Member, network: &Network, quick: bool, privacy: Privacy) {
        let Some(advert) = member.session.advert() else {
            return;
        };
        let listing = Listing {
            addresses: network.transport.addresses(),
            fingerprint: network.transport.fingerprint(),
            room: network.room.clone(),
            quick,
            unlisted: privacy.unlisted,
            ..describe(member, &advert)
        };
        let old = self.announced.take();
        let new_heirs = old.as_ref().is_none_or(|(_, heirs)| *heirs != advert.heirs);
        if new_heirs || old.is_some_and(|(old, _)| old != listing) {
            for source in &mut self.sources {
                if new_heirs {
                    source.set_keys(&member.session.signer(), &advert.heirs);
                }
                let may_know = (!privacy.unlisted || source.hides_unlisted())
                    && !(privacy.local && source.is_directory());
                source.announce(may_know.then_some(&listing));
            }
        }
        self.announced = Some((listing, advert.heirs));
    }

    /// Gives the sources the present heirs, so that one can take the listing over when the host
    /// leaves.
    pub fn name_heirs(&mut self, member: &Member) {
        if let Some(advert) = member.session.advert().filter(|_| self.announced.is_some()) {
            for source in &mut self.sources {
                source.set_keys(&member.session.signer(), &advert.heirs);
            }
        }
    }

    pub fn withdraw(&mut self) {
        if self.announced.take().is_some() {
            for source in &mut self.sources {
                source.announce(None);
            }
        }
    }
}

fn describe(member: &Member, advert: &Advert) -> Listing {
    let roster = member.session.roster();
    let count = |count: usize| u16::try_from(count).unwrap_or(u16::MAX);
    let game = member.session.registry().name();
    let host = roster.host().and_then(|id| roster.get(id));
    Listing {
        epoch: roster.epoch(),
        version: member.session.registry().version(),
        parties: advert.parties.clone(),
        name: roster.name().into(),
        host: host.map(Player::name).unwrap_or_default().into(),
        players: count(roster.seats_taken()),
        present: count(advert.present),
        max_players: count(roster.max_players()),
        free_seats: count(advert.free_seats),
        phase: roster.phase(),
        has_password: advert.has_password,
        properties: roster.properties().clone(),
        ..Listing::new(game, member.session.protocol_hash(), roster.session())
    }
}
