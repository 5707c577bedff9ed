//! What must come to hold once the network has healed and the world is at rest.

use muster::{PlayerId, Session, Status, View};

use super::record::{Fact, Record, check_keys, distance};
use super::relevancy::{Expectation, Identity, Relevancy};
use super::{Checked, Promise, Snapshot, require};
use crate::sim::scenario::game::{Glide, POSITION_TOLERANCE, ROTATION_TOLERANCE};
use crate::sim::scenario::member::Member;
use crate::sim::scenario::recipe::Recipe;
use crate::sim::scenario::simulation::Context;

/// `departed` are those whose seats must be gone.
pub fn check(members: &[Member], departed: &[Identity], context: &Context) -> Checked {
    let recipe = &context.recipe;
    let hosts: Vec<_> = members.iter().filter(|it| it.session.is_host()).collect();
    let names: Vec<_> = hosts.iter().map(|it| it.identity.to_string()).collect();
    if hosts.is_empty() {
        let heirs = members.iter().filter(|it| it.session.is_heir());
        let heirs: Vec<_> = heirs.map(|it| it.identity.to_string()).collect();
        require!(OneHost, false, "nobody hosts, and the heirs are {heirs:?}");
    }
    require!(OneHost, hosts.len() == 1, "the hosts are {names:?}");
    let host = hosts[0];
    let Some(world) = host.hosting.as_ref().map(|it| &it.world) else {
        return Err(Promise::OneHost.broken("the host has run no tick".into()));
    };
    let seats = check_seats(members, departed, &host.session, context);
    seats.map_err(|violation| violation.by(host.identity))?;
    for member in members {
        let checked = check_member(member, &host.session, world, recipe);
        let checked = checked.and_then(|()| member.effects.check(&context.effects));
        checked.map_err(|violation| violation.by(member.identity))?;
    }
    let heirs = members.iter().filter(|it| it.session.is_heir()).count();
    let wanted = usize::from(recipe.migration) * recipe.heirs.min(members.len() - 1);
    require!(
        OneHost,
        heirs == wanted,
        "{heirs} of {wanted} heirs could take over"
    );
    Ok(())
}

fn check_seats(
    members: &[Member],
    departed: &[Identity],
    host: &Session,
    context: &Context,
) -> Checked {
    for player in host.roster().players() {
        let (name, identity) = (player.name(), Identity::of_player(player.name()));
        let is_here = |member: &Member| member.session.local_players().contains(&player.id());
        if members.iter().any(is_here) {
            require!(Seats, !player.is_away(), "takes {name} to be away");
            require!(
                Convergence,
                player.is_loaded(),
                "takes {name} to be loading"
            );
        } else {
            require!(Seats, player.is_away(), "takes {name} to be present");
            let has_left = identity.is_some_and(|it| departed.contains(&it));
            // A saved player stays in the roster until it comes, even if its machine has.
            let is_overdue = (has_left || context.recipe.holds_seats_briefly())
                && !context.saved_players.contains(&player.id());
            require!(Departure, !is_overdue, "keeps the seat of {name}");
        }
    }
    for guest in host.guest_stats() {
        let is_seated = |&player: &PlayerId| host.roster().get(player).is_some();
        let is_needed = !guest.players.is_empty() && guest.players.iter().all(is_seated);
        require!(Departure, is_needed, "keeps a link for {:?}", guest.players);
    }
    Ok(())
}

fn check_member(member: &Member, host: &Session, world: &Snapshot, recipe: &Recipe) -> Checked {
    let (session, status) = (&member.session, member.session.status());
    require!(OneHost, status == Status::Live, "is {status:?}");
    require!(Convergence, !session.latest().is_paused(), "is paused");
    let roster = |session: &Session| -> Vec<_> {
        let players = session.roster().players();
        players
            .map(|it| (it.id(), it.name().to_owned(), it.team(), it.is_away()))
            .collect()
    };
    let (ours, theirs) = (roster(session), roster(host));
    require!(
        Convergence,
        ours == theirs,
        "has the roster {ours:?}, not {theirs:?}"
    );
    let is_same_host = session.roster().host() == host.roster().host();
    require!(OneHost, is_same_host, "names another host");
    for (name, now) in member.profile.names.iter().zip(session.local_players()) {
        if let Some(promised) = member.profile.promised_seats.get(name) {
            require!(
                Seats,
                promised == now,
                "was player {promised}, and is {now}"
            );
        }
    }
    require!(
        Convergence,
        !member.awaits_sync,
        "was not told Synced after a reload"
    );
    require!(
        Delivery,
        member.messenger.is_answered(),
        "has a request with no outcome"
    );
    if session.local_players().is_empty() {
        return Ok(());
    }
    let relevancy = Relevancy::new(member.identity, recipe, world);
    member.view_checker.audit_mirror(&session.latest())?;
    check_view(&session.latest(), "holds", &relevancy, world)?;
    check_view(&session.view(), "draws", &relevancy, world)
}

fn check_view(view: &View<'_>, verb: &str, relevancy: &Relevancy<'_>, world: &Snapshot) -> Checked {
    let held = Record::read_all(view);
    let ghost = held.keys().find(|id| !world.records.contains_key(id));
    require!(
        Convergence,
        ghost.is_none(),
        "{verb} {ghost:?}, which does not exist"
    );
    for (&id, truth) in world.records.iter() {
        let of_entity = relevancy.judge(id, truth);
        let expected = of_entity.entity();
        let Some(held) = held.get(&id) else {
            require!(
                Convergence,
                expected != Expectation::Required,
                "{verb} no {id}"
            );
            continue;
        };
        require!(
            Secrecy,
            expected != Expectation::Forbidden,
            "{verb} {id}, which it may not see"
        );
        for fact in Fact::exact() {
            let expected = of_entity.fact(fact);
            if expected == Expectation::Required
                || (expected == Expectation::Optional && held.fact(fact).is_some())
            {
                let is_current = held.fact(fact) == truth.fact(fact);
                require!(Convergence, is_current, "{verb} a stale {fact:?} of {id}");
            } else {
                let is_absent = held.fact(fact).is_none();
                require!(
                    Secrecy,
                    is_absent,
                    "{verb} {fact:?} of {id}, which it may not see"
                );
            }
        }
        if let Some((ours, theirs)) = held.glide.zip(truth.glide) {
            let is_close = is_within_tolerance(&ours, &theirs);
            require!(
                Convergence,
                is_close,
                "{verb} {id} at {ours:?}, not {theirs:?}"
            );
        }
    }
    check_keys(&held, view)
}

fn is_within_tolerance(a: &Glide, b: &Glide) -> bool {
    const ROUNDING: f32 = 1e-3;
    let cosine: f32 = (0..4).map(|i| a.rotation[i] * b.rotation[i]).sum();
    distance(a.position, b.position) <= POSITION_TOLERANCE + ROUNDING
        && 2.0 * cosine.abs().min(1.0).acos() <= ROTATION_TOLERANCE + ROUNDING
}
