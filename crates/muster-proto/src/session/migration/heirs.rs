//! How a host chooses the guests that take over if it is lost.

use std::cell::LazyCell;
use std::time::Duration;

use super::potential_hosts::absent_hosts;
use crate::session::clock::RunningTime;
use crate::session::endpoint::{Endpoint, loopback_ip};
use crate::session::options::{HeirRule, MAX_HEIRS};
use crate::session::roster::Heir;
use crate::session::roster::membership::Membership;
use crate::session::seats::{Seat, Seats};
use crate::session::state::{MAX_POTENTIAL_HOSTS, MigrationState};

/// An heir that has been away this long gives way to a guest that is present. Each new heir is
/// shown the hidden world, so a short absence changes nothing.
const REPLACE_AFTER: Duration = Duration::from_secs(5);

fn as_heir(seat: &Seat) -> Option<Heir> {
    let (key, endpoint) = (seat.key, seat.offer()?);
    Some(Heir { key, endpoint })
}

fn is_allowed(
    seat: &Seat,
    membership: &Membership,
    state: &MigrationState,
    rule: Option<&mut HeirRule>,
) -> bool {
    let player = membership.roster().get(seat.players[0]);
    player.is_some_and(|player| match rule {
        Some(allows) => allows(player),
        // An earlier host had a rule, so only those who passed it will do.
        None => !state.access.checks.heir_rule || state.potential_hosts.contains_key(&seat.key),
    })
}

/// The guests that are away, and that a former host or heir who is away too could make its heirs.
/// Once those have all left the game, only these lead to the other history.
pub(crate) fn heirs_of_the_absent(
    membership: &Membership,
    seats: &Seats,
    state: &MigrationState,
    mut rule: Option<&mut HeirRule>,
) -> Vec<Heir> {
    let known = &state.potential_hosts;
    if absent_hosts(membership, seats, state).next().is_none() {
        return Vec::new();
    }
    // Half of the list is left for those who hold the world, so that these push none of them out.
    let room = (MAX_POTENTIAL_HOSTS / 2).saturating_sub(known.len());
    (seats.iter().map(|it| it.1))
        .filter(|seat| seat.away && !known.contains_key(&seat.key))
        .filter_map(|seat| {
            let (key, endpoint) = (seat.key, state.offers.get(&seat.key)?.clone());
            is_allowed(seat, membership, state, rule.as_deref_mut())
                .then_some(Heir { key, endpoint })
        })
        .take(room)
        .collect()
}

/// Keeps the present heirs in their order and drops unreachable ones. Guests that `rule` allows
/// fill the vacancies, and replace heirs that have been away too long.
pub(crate) fn choose_heirs(
    membership: &Membership,
    seats: &Seats,
    state: &MigrationState,
    mut rule: Option<&mut HeirRule>,
    now: RunningTime,
) -> Vec<Heir> {
    let roster = membership.roster();
    let refresh =
        |heir: &Heir| Some(as_heir(seats.with_key(heir.key)?).unwrap_or_else(|| heir.clone()));
    let mut heirs: Vec<Heir> = roster.heirs.iter().filter_map(refresh).collect();
    // Guests on other machines could not follow an heir that listens only on loopback.
    let has_remote_guests = LazyCell::new(|| {
        let mut links = seats.iter().filter_map(|(_, seat)| seat.link.as_ref());
        links.any(|link| loopback_ip(&link.address).is_none())
    });
    let is_reachable =
        |endpoint: &Endpoint| endpoint.only_loopback().is_none() || !*has_remote_guests;
    heirs.retain(|heir| is_reachable(&heir.endpoint));
    // A host that is leaving cannot wait for an heir to come back, or for a guest to load.
    let is_leaving = !membership.is_open();
    let is_lapsed = |heir: &Heir| {
        let is_long_silent = |seat: &Seat| now.since(seat.heard) >= REPLACE_AFTER;
        (seats.with_key(heir.key))
            .is_some_and(|seat| seat.away && (is_leaving || is_long_silent(seat)))
    };
    let wanted = usize::from(roster.config.heirs).min(MAX_HEIRS);
    for (_, seat) in seats.iter() {
        let lapsed = heirs.iter().rposition(is_lapsed);
        if heirs.len() >= wanted && lapsed.is_none() {
            break;
        }
        if seat.heir_endpoint.as_ref().is_some_and(is_reachable)
            && seat
                .live_link()
                .is_some_and(|link| link.loaded || is_leaving)
            && heirs.iter().all(|heir| heir.key != seat.key)
            && is_allowed(seat, membership, state, rule.as_deref_mut())
        {
            if let Some(lapsed) = lapsed.filter(|_| heirs.len() >= wanted) {
                heirs.remove(lapsed);
            }
            heirs.extend(as_heir(seat));
        }
    }
    heirs
}
