//! Quick match: joins the best game or hosts one, and merges games that opened at the same moment.

use std::cmp::Reverse;
use std::time::Duration;

use muster_proto::__private::{Endpoint, Member};

use super::discovery_set::DiscoverySet;
use super::network::Network;
use super::party_search::{MeetingPlace, PartySearch};
use super::rejoin::{Probes, Remembered, is_still_wanted};
use crate::SessionId;
use crate::discovery::{Filter, JoinCode, Listing};
use crate::storage::HeldSeatFile;
use crate::transport::Time;
use crate::{Error, Event, Phase, Role, Settings, Status};

/// The longest wait for sources that are slow to settle.
const LONGEST_SEARCH: Duration = Duration::from_secs(10);
/// A listed game that gives no seat in this time is passed over.
const JOIN_TIME: Duration = Duration::from_secs(4);
/// A host merges its game into a better one only this soon after opening it, or while it is alone
/// in the lobby.
const MERGE_TIME: Duration = Duration::from_secs(10);
/// How long to wait, at least, for the listing of the game that a redirect names.
const LISTING_TIME: Duration = Duration::from_secs(1);
/// A refusal after a wait this long is final: the next game would wait as long for the same cause.
const LONG_WAIT: Duration = Duration::from_secs(20);
const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// It looks for the game that its profile remembers, before any other.
    Returning,
    /// It looks for a game in which its party is gathering already.
    SeekingParty,
    Searching,
    /// It asks a closed game, which gives a seat only if it holds one for this key.
    Probing,
    Joining,
    Hosting,
    /// Its host has redirected it to this session, whose listing must pass the filter.
    CheckingRedirect(SessionId),
}

pub(super) struct QuickMatch {
    filter: Filter,
    /// A player who sets a password joins only games that have one.
    wants_password: bool,
    /// The size of the game that it would host.
    max_players: u16,
    /// If it may not host, how long it looks.
    patience: Option<Duration>,
    party: Option<PartySearch>,
    /// Where it is taking the game that it hosts for its party.
    moving_to: Option<Endpoint>,
    tried: Vec<SessionId>,
    /// Why the last of those gave no seat.
    last_error: Option<Error>,
    remembered: Option<Remembered>,
    /// `None` if its key is new, or its profile would remember a seat.
    probes: Option<Probes>,
    /// Whether it has declined a redirect, and must raise `Event::Reload` in its next game.
    owes_reload: bool,
    step: Step,
    /// When the step began.
    since: Time,
    /// When it first searched, and when it last dialled a game.
    began: Time,
    dialled: Time,
    checked_at: Time,
}

impl QuickMatch {
    pub fn new(settings: &Settings) -> Self {
        let (mut filter, config) = (settings.filter.clone(), &settings.config);
        let party = config.session.player.party;
        let wants_password = config.session.access.password().is_some();
        let seats = if config.session.player.role == Role::Player {
            party.map_or(config.session.player.names.len(), |(_, size)| size)
        } else {
            0
        };
        filter.free_seats = filter.free_seats.max(seats.try_into().unwrap_or(u16::MAX));
        filter.without_password |= !wants_password;
        Self {
            filter,
            wants_password,
            max_players: (config.session.lobby.max_players.try_into()).unwrap_or(u16::MAX),
            patience: (settings.never_hosts).then_some(config.session.handshake.connect_timeout),
            party: party.map(|(id, _)| PartySearch {
                tag: id.tag(),
                place: None,
            }),
            moving_to: None,
            tried: Vec::new(),
            last_error: None,
            began: Time::ZERO,
            dialled: Time::ZERO,
            remembered: None,
            probes: (config.session.player.secret).map(|_| Probes::default()),
            owes_reload: false,
            step: Step::Searching,
            since: Time::ZERO,
            checked_at: Time::ZERO,
        }
    }

    pub fn begin(
        &mut self,
        member: &Member,
        seat: Option<&HeldSeatFile>,
        discovery: &mut DiscoverySet,
        now: Time,
    ) {
        self.filter.game = Some(member.session.registry().name().into());
        self.filter.protocol_hash = Some(member.session.protocol_hash());
        self.filter.version = Some(member.session.registry().version());
        self.began = now;
        if let Some(file) = seat {
            (self.remembered, self.probes) = (file.get().map(Remembered::new), None);
        }
        match &self.remembered {
            Some(remembered) => {
                discovery.search(Some(&remembered.filter()));
                (self.step, self.since) = (Step::Returning, now);
            }
            None => self.search_as_newcomer(discovery, now),
        }
    }

    fn search_as_newcomer(&mut self, discovery: &mut DiscoverySet, now: Time) {
        if self.remembered.take().is_some() {
            // The search for one game has settled, and this one must settle by itself.
            discovery.search(None);
        }
        (self.step, self.since) = (Step::Searching, now);
        match &self.party {
            Some(party) => {
                discovery.search(Some(&party.filter(&self.filter)));
                self.step = Step::SeekingParty;
            }
            None => discovery.search_for_seats(&self.filter, self.max_players),
        }
    }

    /// Advances the state machine. Returns false once quick match is over.
    pub fn update(
        &mut self,
        member: &mut Member,
        discovery: &mut DiscoverySet,
        network: &mut Network,
        now: Time,
    ) -> bool {
        if !member.session.players().is_empty()
            && std::mem::take(&mut self.owes_reload)
            && member.session.status() == Status::Loading
        {
            member.session.raise(Event::Reload);
        }
        if let Some(session) = member.session.held_redirect()
            && !matches!(self.step, Step::CheckingRedirect(_))
        {
            discovery.search(Some(&Filter::new().code(JoinCode::of(session))));
            (self.step, self.since) = (Step::CheckingRedirect(session), now);
        }
        let waited = now.since(self.since);
        match self.step {
            Step::CheckingRedirect(session) => self.check_redirect(session, member, discovery, now),
            Step::Searching if discovery.is_settled() || waited >= LONGEST_SEARCH => {
                self.choose(member, discovery, network, now);
                return member.session.status() != Status::Closed;
            }
            Step::SeekingParty if discovery.is_settled() || waited >= LONGEST_SEARCH => {
                if !self.join_party(member, discovery, network, now) {
                    self.search_again(discovery, now);
                }
            }
            Step::Searching | Step::SeekingParty => {}
            Step::Returning => self.go_back(member, discovery, network, now),
            Step::Joining | Step::Probing if !member.session.players().is_empty() => {
                self.remembered = None;
                return false;
            }
            Step::Joining | Step::Probing if member.session.is_kept_waiting() => {
                self.since = now;
                if let Some(party) = &self.party {
                    discovery.search(Some(&party.filter(&self.filter)));
                    self.join_party(member, discovery, network, now);
                }
            }
            Step::Joining | Step::Probing => {
                let is_refused = member.session.status() == Status::Closed;
                if is_refused && self.since.since(self.dialled) >= LONG_WAIT {
                    return false;
                }
                if is_refused || waited >= JOIN_TIME {
                    self.last_error = member.session.error().cloned().or(self.last_error.take());
                    self.party.iter_mut().for_each(|it| it.place = None);
                    member.session.start_over();
                    match self.step {
                        Step::Probing => self.step = Step::Searching,
                        _ if self.remembered.is_some() => self.step = Step::Returning,
                        _ => self.search_again(discovery, now),
                    }
                }
            }
            Step::Hosting if let Some(party) = &self.party => {
                // Once the party is whole it stays, since another game might not take all of it.
                let advert = member.session.advert();
                if !advert.is_some_and(|it| it.parties.contains(&party.tag)) {
                    member.session.yield_to(None);
                    return false;
                }
                // The game that it has dialled may have seated it, and so no longer list the party.
                if self.moving_to.is_none() || now.since(self.dialled) >= JOIN_TIME {
                    let better = party.better(self.untried(discovery), &self.filter);
                    (self.moving_to, self.dialled) = (better.map(Listing::endpoint), now);
                }
                member.session.yield_to(self.moving_to.as_ref());
            }
            Step::Hosting => {
                let waits_alone = member.session.roster().phase() == Phase::Lobby
                    && member.session.roster().len() == member.session.players().len();
                if !member.session.is_host() || (waited >= MERGE_TIME && !waits_alone) {
                    member.session.yield_to(None);
                    return false;
                }
                if now.since(self.checked_at) >= LOOK_EVERY {
                    self.checked_at = now;
                    member.session.yield_to(
                        self.better_game(member, discovery)
                            .map(Listing::endpoint)
                            .as_ref(),
                    );
                }
            }
        }
        true
    }

    /// Whether a game that its host would merge into might not suit this player.
    pub fn has_conditions(&self) -> bool {
        let filter = &self.filter;
        !filter.properties.is_empty() || filter.phase.is_some() || filter.code.is_some()
    }

    fn search_again(&mut self, discovery: &mut DiscoverySet, now: Time) {
        // A matchmaking source gave only the game that failed, so this is a plain search.
        discovery.search(Some(&self.filter));
        (self.step, self.since) = (Step::Searching, now);
    }

    /// Follows a merge into `session` if its listing passes the filter, and else looks elsewhere.
    fn check_redirect(
        &mut self,
        session: SessionId,
        member: &mut Member,
        discovery: &mut DiscoverySet,
        now: Time,
    ) {
        let listings = discovery.listings().filter(|it| it.session == session);
        // Players who were redirected first have taken seats, so free seats are left to the host.
        let filter = self.filter.clone().free_seats(0);
        let waited = now.since(self.since);
        match listings.max_by_key(|it| it.epoch) {
            Some(listing) if filter.matches(listing) => {
                member.session.restrict_redirects(Some(session));
                (self.step, self.since) = (Step::Joining, now);
            }
            None if waited < LISTING_TIME || (waited < JOIN_TIME && !discovery.is_settled()) => {}
            _ => {
                self.owes_reload |= !member.session.players().is_empty();
                // Its old game may be listed for a moment yet.
                self.tried.push(member.session.roster().session());
                member.session.decline_redirect();
                // Restart the search, or it would count as settled and host before a game is found.
                discovery.search(None);
                self.search_again(discovery, now);
            }
        }
    }

    /// Joins the remembered game once it is listed, or else looks for another.
    fn go_back(
        &mut self,
        member: &mut Member,
        discovery: &mut DiscoverySet,
        network: &mut Network,
        now: Time,
    ) {
        let Some(remembered) = &mut self.remembered else {
            return self.search_as_newcomer(discovery, now);
        };
        let waited = now.since(self.since);
        let may_yet_be_listed =
            waited < remembered.patience() || (!discovery.is_settled() && waited < LONGEST_SEARCH);
        match remembered.next_host(discovery) {
            Some(listing)
                if is_still_wanted(listing, &self.filter)
                    && (listing.has_password || !self.wants_password) =>
            {
                self.join(listing, Step::Joining, member, network, now);
            }
            None if may_yet_be_listed => {}
            _ => self.search_as_newcomer(discovery, now),
        }
    }

    fn choose(
        &mut self,
        member: &mut Member,
        discovery: &mut DiscoverySet,
        network: &mut Network,
        now: Time,
    ) {
        let listings = (discovery.listings()).filter(|it| it.has_password == self.wants_password);
        let closed = (self.probes.as_mut()).and_then(|it| it.next(listings, &self.filter));
        if let Some(listing) = closed {
            return self.join(listing, Step::Probing, member, network, now);
        }
        if self.join_party(member, discovery, network, now) {
            return;
        }
        if let Some(listing) = self.candidates(discovery).max_by_key(|it| rank(it)) {
            self.tried.push(listing.session);
            return self.join(listing, Step::Joining, member, network, now);
        }
        match self.patience {
            Some(patience) if now.since(self.began) < patience => return,
            Some(_) => {
                return member
                    .session
                    .give_up(self.last_error.take().unwrap_or(Error::NoGame));
            }
            None => {}
        }
        self.restrict(member, None);
        (self.step, self.since) = (Step::Hosting, now);
        if let Err(error) = member.host(network) {
            member.session.give_up(error);
        }
        match &mut self.party {
            Some(party) => {
                party.place = Some(MeetingPlace::Hosted(member.session.roster().session()));
                discovery.search(Some(&party.filter(&self.filter)));
            }
            None => discovery.search(Some(&self.filter)),
        }
    }

    /// Goes to the best game in which its party is gathering, and tells whether there is one to go to.
    fn join_party(
        &mut self,
        member: &mut Member,
        discovery: &DiscoverySet,
        network: &mut Network,
        now: Time,
    ) -> bool {
        let better =
            (self.party.as_ref()).and_then(|it| it.better(self.untried(discovery), &self.filter));
        let Some(listing) = better else {
            return false;
        };
        if member.session.status() == Status::Connecting {
            // It was not refused where it waited, so the party may yet end up there.
            self.tried.pop();
            member.session.start_over();
        }
        self.tried.push(listing.session);
        self.step = Step::Searching;
        self.join(listing, Step::Joining, member, network, now);
        true
    }

    /// Dials a listed game and goes on to `step`, unless it has no address that can be dialled.
    fn join(
        &mut self,
        listing: &Listing,
        step: Step,
        member: &mut Member,
        network: &mut Network,
        now: Time,
    ) {
        self.restrict(member, Some(listing.session));
        (self.since, self.dialled) = (now, now);
        self.party
            .iter_mut()
            .for_each(|it| it.place = Some(MeetingPlace::of(listing, it.tag)));
        match member.session.join(listing.endpoint(), network) {
            Ok(()) => self.step = step,
            Err(_) => member.session.start_over(),
        }
    }

    /// Has the member take a seat only where this player's password and filter hold.
    fn restrict(&self, member: &mut Member, chosen: Option<SessionId>) {
        // A listing's claim to have a password is unchecked, so the host must prove it.
        member.session.expect_password();
        if self.has_conditions() {
            member.session.restrict_redirects(chosen);
        }
    }

    fn untried<'a>(&self, discovery: &'a DiscoverySet) -> impl Iterator<Item = &'a Listing> {
        (discovery.listings()).filter(|it| {
            it.has_password == self.wants_password && !self.tried.contains(&it.session)
        })
    }

    fn candidates<'a>(&self, discovery: &'a DiscoverySet) -> impl Iterator<Item = &'a Listing> {
        self.untried(discovery).filter(|listing| {
            // A spectator needs no free seat, but only a game with rematches has any once it ends.
            (listing.phase != Phase::Ended || listing.free_seats > 0)
                && self.filter.matches(listing)
        })
    }

    /// A game that this one should merge into. Of two quick games, each host picks the same one.
    fn better_game<'a>(&self, member: &Member, discovery: &'a DiscoverySet) -> Option<&'a Listing> {
        let roster = member.session.roster();
        let (players, session) = (roster.seats_taken(), roster.session());
        let is_better = |other: &&Listing| {
            let wins_tie = !other.quick || other.session < session;
            let larger = (usize::from(other.players), wins_tie) > (players, false);
            other.session != session
                && larger
                && usize::from(other.free_seats) >= players
                && !member.session.is_impostor(&other.endpoint())
        };
        self.candidates(discovery)
            .filter(is_better)
            .max_by_key(|listing| rank(listing))
    }
}

/// The fullest game is the best. The rest of the order is the same for everyone who looks.
fn rank(listing: &Listing) -> impl Ord + use<> {
    (
        listing.players,
        !listing.quick,
        Reverse(listing.session),
        listing.epoch,
    )
}
