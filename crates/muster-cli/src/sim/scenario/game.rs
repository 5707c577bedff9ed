//! The simulated game's types, and the one rule that guests predict.

use muster::{Audience, EntityId, PlayerId, Replicate, Request, Visibility, World, WorldError};

/// Positions stay within this on each axis.
pub const EXTENT: f32 = 250.0;
pub const POSITION_TOLERANCE: f32 = 0.25;
pub const ROTATION_TOLERANCE: f32 = 0.05;

/// On every entity, and never changed: tells which entity an id really names.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tag(pub u64);

#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Place {
    #[net(range = -256.0..256.0, step = 1.0 / 32.0, rate = velocity)]
    pub position: [f32; 3],
    #[net(range = -64.0..64.0, step = 1.0 / 8.0)]
    pub velocity: [f32; 3],
    #[net(bits = 9)]
    pub rotation: [f32; 4],
}

/// A [`Place`] in smooth mode, beside a field that stays exact.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Glide {
    #[net(range = -256.0..256.0, step = 1.0 / 32.0, rate = velocity, tolerance = POSITION_TOLERANCE)]
    pub position: [f32; 3],
    #[net(range = -64.0..64.0, step = 1.0 / 8.0)]
    pub velocity: [f32; 3],
    #[net(bits = 10, tolerance = ROTATION_TOLERANCE)]
    pub rotation: [f32; 4],
    pub gear: u8,
}

#[derive(Replicate, Clone, Copy, Debug, PartialEq, Hash)]
pub struct Gauge {
    #[net(range = 0..=100)]
    pub level: u8,
    pub count: i64,
    pub order: Order,
    pub spare: Option<u16>,
}

#[derive(Replicate, Clone, Copy, Debug, PartialEq, Hash)]
pub enum Order {
    Rest,
    Wait(u32),
    Guard { post: [i16; 2], alert: bool },
}

/// Sometimes larger than a packet.
#[derive(Replicate, Clone, Debug, PartialEq, Hash)]
pub struct Cargo {
    #[net(max_len = 64)]
    pub label: String,
    #[net(max_len = 2000)]
    pub items: Vec<u32>,
}

/// A reference, with the tag of what it must resolve to.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Hash)]
pub struct Aim {
    pub target: EntityId,
    pub tag: Tag,
}

/// Takes few values, so it often returns to one that it had.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Hash)]
pub struct Badge(pub u8);

/// Marks the entity that a player steers and looks out from.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Hash)]
pub struct Pawn {
    pub turned: i32,
}

/// Ticks until a predicted spawn is despawned.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Hash)]
pub struct Fuse(pub u8);

/// For the host alone: a copy of what the library was told about who may see the entity. It passes
/// to an heir with the world, so the checkers need no memory of their own.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Papers {
    pub visibility: Visibility,
    pub chosen: Vec<PlayerId>,
    pub hidden_from: Vec<PlayerId>,
    pub shown_to: Vec<PlayerId>,
    pub sight: u8,
    pub stays: bool,
}

pub const VISIBILITIES: [Visibility; 8] = [
    Visibility::Nearby,
    Visibility::Everywhere,
    Visibility::InSight,
    Visibility::Only(Audience::Everyone),
    Visibility::Only(Audience::Owner),
    Visibility::Only(Audience::Team),
    Visibility::Only(Audience::Chosen),
    Visibility::Only(Audience::Host),
];

/// An effect. It names its entity by the tag, as that may be gone when it is shown.
#[derive(Replicate, Clone, Copy, Debug)]
pub struct Flash(pub Tag);

/// One per world.
#[derive(Replicate, Clone, Debug, PartialEq, Hash)]
pub struct Score(pub u32, pub Vec<u16>);

/// One per world, for the host alone.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Hash)]
pub struct Plot(pub u32);

#[derive(Replicate, Clone, Copy, Debug, Default)]
pub struct Pad {
    pub push: [i8; 2],
    #[net(press)]
    pub fire: bool,
    #[net(sum)]
    pub turn: i16,
}

/// Counts the copies of the game that a run has started.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Process(pub u32);

/// Names a message or a request. Each process numbers its own from 1.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Serial {
    pub process: Process,
    pub number: u32,
    checksum: u64,
}

impl Serial {
    pub fn new(process: Process, number: u32) -> Self {
        let seed = u64::from(process.0) << 32 | u64::from(number);
        Self {
            process,
            number,
            checksum: fastrand::Rng::with_seed(seed).u64(..),
        }
    }

    /// False if it was damaged by forgery.
    pub fn is_intact(self) -> bool {
        self == Self::new(self.process, self.number)
    }
}

/// A reliable, ordered message.
#[derive(Replicate, Clone, Debug)]
pub struct Note {
    pub serial: Serial,
    #[net(max_len = 4000)]
    pub padding: Vec<u8>,
}

/// A request, which the rules answer with its own serial.
#[derive(Replicate, Clone, Copy, Debug)]
pub struct Echo(pub Serial);

impl Request for Echo {
    type Reply = Serial;
}

/// Steers pawns and fires their sparks. Gives the flashes that it raised.
pub fn steer(world: &mut World) -> Result<Vec<Flash>, WorldError> {
    let mut flashes = Vec::new();
    for (id, Fuse(left)) in world.simulated::<Fuse>() {
        match left.checked_sub(1) {
            Some(left) if world.contains(id) => world.set(id, Fuse(left))?,
            _ => drop(world.despawn(id)),
        }
    }
    for (id, (pawn, mut place, glide)) in world.simulated::<(Pawn, Place, Option<Glide>)>() {
        let Some(player) = world.owner(id) else {
            continue;
        };
        let pad = world.input::<Pad>(player);
        for axis in 0..2 {
            place.velocity[axis] = f32::from(pad.push[axis]) / 4.0;
            let moved = place.position[axis] + place.velocity[axis] * world.dt();
            place.position[axis] = moved.clamp(-EXTENT, EXTENT);
        }
        let glide = glide.map(|glide| Glide {
            position: place.position,
            velocity: place.velocity,
            ..glide
        });
        let turned = pawn.turned.wrapping_add(pad.turn.into());
        world.set(id, Pawn { turned })?;
        world.set(id, place)?;
        glide.map_or(Ok(()), |glide| world.set(id, glide))?;
        if pad.fire {
            flashes.extend(flash(world, id)?);
            let tag = Tag(u64::from(player.number()) << 32 ^ world.tick().0);
            let spark = (tag, Fuse((world.tick().0 % 12) as u8), place, glide);
            let spawned = match pad.push[0] % 2 {
                0 => world.spawn_for(player, spark),
                _ => world.spawn_under(id, spark),
            };
            unless_full(spawned)?;
        }
    }
    Ok(flashes)
}

/// Raises a flash on an entity, if it exists.
pub fn flash(world: &mut World, id: EntityId) -> Result<Option<Flash>, WorldError> {
    let flash = world.get(id).map(Flash);
    flash.map_or(Ok(()), |flash| world.raise(id, flash))?;
    Ok(flash)
}

/// A small entity limit is meant to be met.
pub fn unless_full(spawned: Result<EntityId, WorldError>) -> Result<Option<EntityId>, WorldError> {
    match spawned {
        Err(WorldError::TooManyEntities(_)) => Ok(None),
        spawned => spawned.map(Some),
    }
}
