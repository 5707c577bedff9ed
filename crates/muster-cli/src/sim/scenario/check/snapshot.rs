//! A host's whole world at one moment, and what may happen to it between two ticks.

use std::rc::Rc;

use muster::{EntityId, Host, PlayerId, Roster, TickNumber, Visibility};

use super::record::{
    Digest, Fact, Record, Records, ancestry, check_keys, check_structure, values_id,
};
use super::relevancy::{Identity, Seat, seats};
use super::{Checked, Promise, require};
use crate::sim::scenario::game::Pad;
use crate::sim::scenario::recipe::Recipe;
use crate::sim::scenario::rules::Viewpoints;

/// Which entities the rules may have written in a tick, besides those that players steer.
#[derive(Default)]
pub struct Writes {
    pub ids: Vec<EntityId>,
    pub has_moved_props: bool,
    pub is_anywhere: bool,
}

impl Writes {
    fn include(&self, id: EntityId, old: &Record) -> bool {
        let velocities = [
            old.place.map(|it| it.velocity),
            old.glide.map(|it| it.velocity),
        ];
        let moves = velocities.into_iter().flatten().any(|it| it != [0.0; 3]);
        let is_steered = old.fact(Fact::Pawn).or(old.fact(Fact::Fuse)).is_some();
        self.is_anywhere
            || is_steered
            || (moves && self.has_moved_props)
            || id == values_id()
            || self.ids.contains(&id)
    }
}

#[derive(Clone)]
pub struct Snapshot {
    pub(super) host: Identity,
    pub(super) tick: TickNumber,
    pub(super) records: Rc<Records>,
    pub(super) seats: Vec<Seat>,
    pub(super) viewpoints: Viewpoints,
}

impl Snapshot {
    pub fn take(host: &Host<'_>, identity: Identity, viewpoints: &Viewpoints) -> Self {
        Self {
            host: identity,
            tick: host.tick(),
            records: Rc::new(Record::read_all(&host.view())),
            seats: seats(host.roster()).collect(),
            viewpoints: viewpoints.clone(),
        }
    }

    /// The same host's world, all of it read anew.
    pub fn read_again(&self, host: &Host<'_>) -> Self {
        Self::take(host, self.host, &self.viewpoints)
    }

    /// The players who have a seat, with their machines.
    pub fn players(&self) -> impl Iterator<Item = (PlayerId, Identity)> {
        (self.seats.iter()).filter_map(|seat| Some((seat.player, seat.identity?)))
    }

    /// This world with a tick's `writes` made. Everything else is carried over unread, so a change
    /// that no rule made shows in the next [`check_follows`](Self::check_follows).
    pub fn after(&self, writes: &Writes, host: &Host<'_>, viewpoints: &Viewpoints) -> Self {
        let (view, mut records, mut count) = (host.view(), self.records.clone(), 0);
        for id in view.iter::<()>().map(|(id, ())| id).chain([values_id()]) {
            count += 1;
            let old = self.records.get(&id);
            if old.is_none_or(|old| writes.include(id, old)) {
                let new = Record::read(&view, id);
                if old.is_none_or(|old| !old.is_same(&new)) {
                    Rc::make_mut(&mut records).insert(id, Rc::new(new));
                }
            }
        }
        if records.len() > count {
            Rc::make_mut(&mut records).retain(|&id, _| id == values_id() || view.contains(id));
        }
        Self {
            host: self.host,
            tick: host.tick(),
            records,
            seats: seats(host.roster()).collect(),
            viewpoints: viewpoints.clone(),
        }
    }

    /// What this world must be once its roster has become `roster`, with no rules run.
    pub fn with_roster(&self, roster: &Roster) -> Self {
        self.with_seats(seats(roster).collect())
    }

    /// The same for a host that is leaving. Its own players' entities stay until an heir takes over.
    pub fn with_guests(&self, roster: &Roster) -> Self {
        let mut seats: Vec<_> = seats(roster).collect();
        let own = self
            .seats
            .iter()
            .filter(|it| it.identity == Some(self.host));
        seats.extend(own.filter(|it| roster.get(it.player).is_none()));
        self.with_seats(seats)
    }

    fn with_seats(&self, seats: Vec<Seat>) -> Self {
        let has_left =
            |player| self.is_seated(player) && seats.iter().all(|it| it.player != player);
        Self {
            records: Rc::new(without_leavers(&self.records, &has_left)),
            seats,
            ..self.clone()
        }
    }

    pub fn host(&self) -> Identity {
        self.host
    }

    pub fn tick(&self) -> TickNumber {
        self.tick
    }

    /// At least as many bytes as it takes to send.
    pub fn size(&self) -> usize {
        self.records.values().map(|record| record.size).sum()
    }

    pub fn has_same_seats(&self, roster: &Roster) -> bool {
        seats(roster).eq(self.seats.iter().copied())
    }

    /// Whether everyone looks at both worlds from the same places, with the same rights.
    pub(super) fn has_same_viewers(&self, other: &Self, recipe: &Recipe) -> bool {
        fn owned(world: &Snapshot) -> impl Iterator<Item = *const Record> {
            let ids = world.records.iter().filter(|it| it.1.owner.is_some());
            ids.flat_map(|(&id, _)| ancestry(&world.records, id).map(std::ptr::from_ref))
        }
        let has_radius = recipe.horizon.is_some_and(|it| it.radii.is_some());
        let has_fog = || {
            self.records
                .values()
                .any(|it| it.papers.visibility == Visibility::InSight)
        };
        (&self.seats, &self.viewpoints) == (&other.seats, &other.viewpoints)
            && (Rc::ptr_eq(&self.records, &other.records) || !has_fog())
            && (!has_radius
                || Rc::ptr_eq(&self.records, &other.records)
                || owned(self).eq(owned(other)))
    }

    /// Whether an entity has this key. An heir may have heard of a key's next holder and not yet of
    /// the last one's new key, and must then take over with that one keyless.
    pub(super) fn has_key(&self, key: Digest) -> bool {
        key.is_some() && self.records.values().any(|it| it.fact(Fact::Key) == key)
    }

    pub(super) fn is_seated(&self, player: PlayerId) -> bool {
        self.seats.iter().any(|seat| seat.player == player)
    }

    /// Checks the world in itself.
    pub fn check(&self, earlier: Option<&Self>) -> Checked {
        if earlier.is_some_and(|it| Rc::ptr_eq(&it.records, &self.records)) {
            return Ok(());
        }
        for (id, record) in self.records.iter() {
            let is_orphan = (record.owner).is_some_and(|it| !self.is_seated(it));
            require!(Departure, !is_orphan, "hosts {id}, whose owner has left");
        }
        check_structure(&self.records, "the host's world")
    }

    /// Checks that the host finds each entity by its key.
    pub fn check_keys(&self, host: &Host<'_>) -> Checked {
        check_keys(&self.records, &host.view())
    }

    /// Checks that nothing but players' departures has changed the world since `earlier`.
    pub fn check_follows(&self, earlier: &Self) -> Checked {
        let has_left = |player| earlier.is_seated(player) && !self.is_seated(player);
        let promise = match earlier.seats.iter().any(|seat| has_left(seat.player)) {
            true => Promise::Departure,
            false => Promise::Authority,
        };
        match difference(&self.records, &without_leavers(&earlier.records, &has_left)) {
            Some(difference) => Err(promise.broken(format!("hosts a world that {difference}"))),
            None => Ok(()),
        }
    }

    /// Checks that the host keeps no input of those who have left since this snapshot.
    pub fn check_leavers_input(&self, host: &Host<'_>) -> Checked {
        for &Seat { player, .. } in &self.seats {
            let is_live = host.has_input(player) || host.input::<Pad>(player).push != [0; 2];
            let is_seated = host.roster().get(player).is_some();
            require!(
                Departure,
                is_seated || !is_live,
                "has input of player {player}, who left"
            );
        }
        Ok(())
    }
}

/// The documented rule for a departure: a leaver's entity is despawned with all below it, unless it
/// stays. Then it loses its owner, and so does all that the leaver had below it.
pub fn without_leavers(records: &Records, has_left: &dyn Fn(PlayerId) -> bool) -> Records {
    let is_despawned = |id: EntityId| {
        let leavers = ancestry(records, id).filter_map(|it| it.owner.filter(|&it| has_left(it)));
        let topmost = |leaver| {
            ancestry(records, id)
                .filter(|it| it.owner == Some(leaver))
                .last()
        };
        leavers.filter_map(topmost).any(|it| !it.papers.stays)
    };
    let kept = records.iter().filter(|(id, _)| !is_despawned(**id));
    kept.map(|(&id, record)| match record.owner.is_some_and(has_left) {
        true => (id, Rc::new(record.disowned())),
        false => (id, record.clone()),
    })
    .collect()
}

/// The first way in which `found` is not exactly `written`, as the end of a sentence.
pub fn difference(found: &Records, written: &Records) -> Option<String> {
    let mut missing = written.keys().filter(|id| !found.contains_key(id));
    if let Some(id) = missing.next() {
        let (count, all) = (1 + missing.count(), written.len() - 1);
        return Some(format!("lacks {count} of {all} entities, such as {id}"));
    }
    found.iter().find_map(|(id, record)| match written.get(id) {
        None => Some(format!("has {id}, which should not exist")),
        Some(written) => (record.differences(written).next())
            .map(|fact| format!("has another {fact:?} of {id} than the rules wrote")),
    })
}
