//! A game in which every input leaves a lasting mark, and whose rules note each of their runs.

use std::hash::{DefaultHasher, Hash, Hasher};

use muster::{
    EntityId, Error, Host, OwnState, PlayerId, Protocol, Replicate, Rollback, TickNumber, View,
};

/// The ticks for which a shot lives.
const SHOT_LIFE: u8 = 7;
const TRAIL_LENGTH: usize = 12;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pad {
    pub step: i8,
    #[net(press)]
    pub fire: bool,
    #[net(sum)]
    pub turn: i16,
}

#[derive(Replicate, Clone, Debug, Default, Hash)]
pub struct Pawn {
    pub x: i32,
    pub shots: u32,
    pub heading: i32,
}

/// Where a pawn has fired.
#[derive(Replicate, Clone, Debug, Default, Hash)]
struct Trail(Vec<i32>);

#[derive(Replicate, Clone, Debug, Hash)]
struct Shot {
    life: u8,
}

/// What a host spawns between ticks. A pawn that fires takes the first.
#[derive(Replicate, Clone, Debug, Hash)]
pub struct Gift(pub String);

/// An effect: a pawn has fired its shot of this number.
#[derive(Replicate, Clone, Debug)]
pub struct Bang(pub u32);

/// Set by each new host before its first tick. Only ticks of one term must be alike.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub u32);

/// Counts the times that a host has changed the world between ticks. While the game is paused, only
/// this tells one world from the next.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edition(u32);

/// Begins the next [`Edition`], for a host that changes the world between ticks.
pub fn note_edit(host: &mut Host<'_>) -> Result<(), Error> {
    let Edition(last) = host.value().unwrap_or_default();
    Ok(host.set_value(Edition(last + 1))?)
}

/// A hash of every tick so far, which tells a run that was confirmed from one that was taken back.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Chain(u64);

/// State outside the world, as an emulator has it.
#[derive(Replicate, Clone, Debug, Default, Hash)]
pub struct Memory(Vec<u8>);

impl OwnState for Memory {
    type Saved = Self;

    fn save(&self) -> Self {
        self.clone()
    }

    fn load(&mut self, saved: Option<Self>) {
        *self = saved.unwrap_or(Self(vec![0; 64]));
    }
}

pub fn protocol(tick_rate: u32, rollback: Rollback) -> Protocol {
    Protocol::new("muster-rollback")
        .tick_rate(tick_rate)
        .rollback(rollback)
        .input::<Pad>()
        .component::<Pawn>()
        .component::<Trail>()
        .component::<Shot>()
        .component::<Gift>()
        .value::<Term>()
        .value::<Edition>()
        .value::<Chain>()
        .value::<Memory>()
        .effect::<Bang>()
        .message::<Gift>()
}

/// One run of the rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub term: Term,
    pub tick: TickNumber,
    pub edition: Edition,
    /// With whether each was given in time.
    pub inputs: Vec<(PlayerId, Pad, bool)>,
    /// The [`fingerprint`] of the world that it left.
    pub world: u64,
    pub before: Chain,
    pub after: Chain,
}

/// A hash of all that a view shows but the [`Chain`].
pub fn fingerprint(view: View<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (id, ()) in view.iter::<()>() {
        (
            id,
            view.owner(id),
            view.parent(id),
            view.children(id).count(),
        )
            .hash(&mut hasher);
        (
            view.get::<(Pawn, Trail)>(id),
            view.get::<Shot>(id),
            view.get::<Gift>(id),
        )
            .hash(&mut hasher);
    }
    (view.value::<Term>(), view.value::<Edition>()).hash(&mut hasher);
    view.value::<Memory>().hash(&mut hasher);
    hasher.finish()
}

fn fire(host: &mut Host<'_>, player: PlayerId, id: EntityId, pawn: &Pawn) -> Result<(), Error> {
    let shot = Shot { life: SHOT_LIFE };
    match pawn.shots.is_multiple_of(2) {
        true => host.spawn_under(id, shot)?,
        false => host.spawn_for(player, shot)?,
    };
    host.modify(id, |Trail(places): &mut Trail| {
        places.insert(0, pawn.x);
        places.truncate(TRAIL_LENGTH);
    })?;
    let gift = host.iter::<Gift>().next();
    if let Some((gift, _)) = gift {
        host.despawn(gift);
    }
    Ok(host.raise(id, Bang(pawn.shots))?)
}

pub fn pawn_of(view: View<'_>, player: PlayerId) -> Option<(EntityId, Pawn)> {
    (view.owned_by(player)).find_map(|id| Some((id, view.get(id)?)))
}

pub fn rules(host: &mut Host<'_>, memory: &mut Memory) -> Result<Run, Error> {
    for (id, Shot { life }) in Vec::from_iter(host.iter()) {
        match life.checked_sub(1) {
            Some(life) => host.set(id, Shot { life })?,
            None => drop(host.despawn(id)),
        }
    }
    let mut inputs = Vec::new();
    for player in host.players() {
        let pad: Pad = host.input(player);
        inputs.push((player, pad, host.has_input(player)));
        let (id, mut pawn) = match pawn_of(host.view(), player) {
            Some(found) => found,
            None => (
                host.spawn_for(player, (Pawn::default(), Trail::default()))?,
                Pawn::default(),
            ),
        };
        pawn.x += i32::from(pad.step);
        pawn.heading += i32::from(pad.turn);
        pawn.shots += u32::from(pad.fire);
        if pad.fire {
            fire(host, player, id, &pawn)?;
        }
        host.set(id, pawn)?;
    }
    host.with_state(memory, |Memory(cells), _| {
        for (_, pad, _) in &inputs {
            if let Some(cell) = cells.get_mut(pad.step as u8 as usize % 64) {
                *cell = cell.wrapping_mul(3).wrapping_add(1);
            }
        }
    })?;
    let (before, world) = (host.value().unwrap_or_default(), fingerprint(host.view()));
    let mut hasher = DefaultHasher::new();
    let seats = host
        .roster()
        .players()
        .map(|it| (it.id(), it.name(), it.is_away()));
    (
        before,
        world,
        &inputs,
        Vec::from_iter(seats),
        host.phase() as u8,
    )
        .hash(&mut hasher);
    let after = Chain(hasher.finish());
    host.set_value(after)?;
    Ok(Run {
        term: host.value().unwrap_or_default(),
        tick: host.tick(),
        edition: host.value().unwrap_or_default(),
        inputs,
        world,
        before,
        after,
    })
}
