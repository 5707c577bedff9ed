//! What a session is searching the listings for, if anything.

use std::time::Duration;

use muster_proto::__private::Member;

use super::discovery_set::DiscoverySet;
use super::network::Network;
use super::quick_match::QuickMatch;
use crate::discovery::{Filter, JoinCode};
use crate::transport::Time;
use crate::{Error, Status};

const SUGGEST_EVERY: Duration = Duration::from_secs(1);

pub(super) enum SearchState {
    None,
    Quick(Box<QuickMatch>),
    /// Quick match has finished, but its filter still applies if the game merges into another. The
    /// second field is the search that runs meanwhile.
    Matched(Box<QuickMatch>, Box<SearchState>),
    /// Looking for the game with this code, until this deadline.
    Code(JoinCode, Time),
    /// Looking for this session's lost host, which may have a new address or be an unknown heir.
    /// Holds when the listings were last checked.
    OwnSession(Time),
}

fn of_this_game(member: &Member) -> Filter {
    Filter::new().game(member.session.registry().name())
}

impl SearchState {
    pub fn code(
        code: JoinCode,
        member: &Member,
        discovery: &mut DiscoverySet,
        until: Time,
    ) -> Self {
        // Another version is found too, so that joining it can say what differs.
        discovery.search(Some(&of_this_game(member).code(code)));
        Self::Code(code, until)
    }

    pub fn update(
        &mut self,
        member: &mut Member,
        discovery: &mut DiscoverySet,
        network: &mut Network,
        now: Time,
    ) {
        let was_left = member.session.status() == Status::Leaving
            || (member.session.status() == Status::Closed && member.session.error().is_none());
        let continues = match self {
            Self::None => {
                if member.session.seeks_host() {
                    let code = JoinCode::of(member.session.roster().session());
                    discovery.search(Some(&of_this_game(member).code(code)));
                    *self = Self::OwnSession(now);
                }
                return;
            }
            _ if was_left => false,
            Self::Matched(_, other) if member.session.held_redirect().is_none() => {
                return other.update(member, discovery, network, now);
            }
            Self::Matched(..) => {
                if let Self::Matched(quick, _) = std::mem::replace(self, Self::None) {
                    *self = Self::Quick(quick);
                }
                return;
            }
            Self::Quick(quick) => quick.update(member, discovery, network, now),
            Self::Code(code, until) => find(*code, member, discovery, network, now >= *until),
            Self::OwnSession(checked_at) => {
                if now.since(*checked_at) >= SUGGEST_EVERY {
                    *checked_at = now;
                    let session = member.session.roster().session();
                    for listing in discovery.listings().filter(|it| it.session == session) {
                        member.session.suggest(listing.endpoint());
                    }
                }
                member.session.seeks_host()
            }
        };
        if !continues {
            discovery.search(None);
            *self = match std::mem::replace(self, Self::None) {
                Self::Quick(quick) if quick.has_conditions() => {
                    Self::Matched(quick, Self::None.into())
                }
                _ => Self::None,
            };
        }
    }
}

/// Joins the game with `code` once it is listed. Returns whether to go on looking.
fn find(
    code: JoinCode,
    member: &mut Member,
    discovery: &DiscoverySet,
    network: &mut Network,
    timed_out: bool,
) -> bool {
    let found = discovery
        .listings()
        .filter(|listing| JoinCode::of(listing.session) == code);
    let outcome = match found.max_by_key(|listing| listing.epoch) {
        Some(listing) => {
            if listing.has_password {
                member.session.expect_password();
            }
            member.session.join(listing.endpoint(), network)
        }
        None if timed_out || discovery.is_settled() => Err(Error::UnknownCode(code.to_string())),
        None => return true,
    };
    if let Err(error) = outcome {
        member.session.give_up(error);
    }
    false
}
