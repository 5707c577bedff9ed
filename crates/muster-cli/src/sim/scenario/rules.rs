//! The host's rules: random operations on the world.

use std::collections::BTreeMap;

use fastrand::Rng;
use muster::{EntityId, Host, PlayerId, Team, Visibility, WorldError};

use super::game::{
    Aim, Badge, Cargo, EXTENT, Flash, Gauge, Glide, Order, Papers, Pawn, Place, Plot, Score, Tag,
    VISIBILITIES, flash, unless_full,
};
use super::recipe::{Recipe, draw_prediction, one_in, pick};

/// In items.
const MAX_CARGO: usize = 900;

/// Where the host has told players to look out from.
pub type Viewpoints = BTreeMap<PlayerId, [f32; 3]>;

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Spawn,
    SpawnChild,
    Despawn,
    /// Despawns and spawns in one tick, which reuses the slot when the world is full.
    Replace,
    SetBadge,
    SetGauge,
    SetCargo,
    /// Changes a few of its items, or many.
    EditCargo,
    SetAim,
    Remove,
    Steer,
    Stop,
    Teleport,
    Reparent,
    Give,
    SetKey,
    /// Gives an entity the key of another, which gets a new one.
    PassKey,
    /// Spawns a parent with many children at once, and often gives them to a player.
    Build,
    /// Replaces much of the world, and has everyone load again.
    ChangeLevel,
    SetStays,
    SetPriority,
    SetValues,
    SetPredicted,
    SetVisibility,
    SetHidden,
    SetShown,
    SetSight,
    SetChosen,
    SetTeam,
    SetViewpoint,
    ChangeSides,
}

impl Operation {
    /// Whether it may write to entities that exist, besides the one that it names.
    pub fn reaches_others(self) -> bool {
        matches!(self, Self::Give | Self::SetSight | Self::PassKey)
    }
}

#[rustfmt::skip]
const OPEN: &[Operation] = {
    use Operation::*;
    &[
        Spawn, Spawn, Spawn, SpawnChild, SpawnChild, Despawn, Replace, Replace, SetBadge, SetBadge,
        SetBadge, SetGauge, SetGauge, SetCargo, SetAim, Remove, Steer, Steer, Stop, Teleport,
        Reparent, Reparent, Give, SetKey, PassKey, SetStays, SetPriority, SetValues, SetViewpoint,
        SetPredicted, SetPredicted, EditCargo, EditCargo,
    ]
};

const SECRET: &[Operation] = {
    use Operation::*;
    &[
        SetVisibility,
        SetVisibility,
        SetHidden,
        SetShown,
        SetSight,
        SetChosen,
        SetTeam,
        ChangeSides,
    ]
};

pub struct Rules<'a, 'h> {
    pub host: &'a mut Host<'h>,
    pub recipe: &'a Recipe,
    pub rng: &'a mut Rng,
    pub viewpoints: &'a mut Viewpoints,
    /// The effects that it has raised.
    pub flashes: &'a mut Vec<Flash>,
}

impl Rules<'_, '_> {
    /// Gives a pawn to each player who has none, making room if it must.
    pub fn seat_players(&mut self) -> Result<(), WorldError> {
        for player in self.host.players() {
            if !(self.host.owned_by(player)).any(|id| self.host.has::<Pawn>(id)) {
                let (place, glide) = self.placement();
                let glide = self.recipe.has_smooth_values.then_some(glide);
                let pawn = (Tag(self.rng.u64(..)), Pawn { turned: 0 }, place, glide);
                if let Some(pawn) = unless_full(self.host.spawn(pawn))? {
                    self.host.set_owner(pawn, Some(player))?;
                } else {
                    let mut props = self.ids();
                    props.retain(|&id| !self.is_pawn(id));
                    props.first().map(|&prop| self.host.despawn(prop));
                }
            }
        }
        Ok(())
    }

    /// Moves what has a velocity.
    pub fn drift(&mut self) -> Result<(), WorldError> {
        let dt = self.host.dt();
        for id in self.ids() {
            if self.is_pawn(id) {
                continue;
            }
            if let Some(mut it) = self.host.get::<Place>(id) {
                advance(&mut it.position, &mut it.velocity, &mut it.rotation, dt);
                self.host.set(id, it)?;
            }
            if let Some(mut it) = self.host.get::<Glide>(id) {
                advance(&mut it.position, &mut it.velocity, &mut it.rotation, dt);
                self.host.set(id, it)?;
            }
        }
        Ok(())
    }

    pub fn choose(&mut self) -> Operation {
        let is_secret = self.recipe.has_secrets && one_in(self.rng, 4);
        pick(self.rng, if is_secret { SECRET } else { OPEN })
    }

    /// Does that, or else keeps up the population. Says what it did, and to which entity.
    pub fn operate(&mut self, operation: Operation) -> Result<(Operation, EntityId), WorldError> {
        let ids = self.ids();
        if ids.len() < self.recipe.population.div_ceil(2) {
            return Ok(match self.recipe.is_bulky || one_in(self.rng, 8) {
                true => (Operation::Build, self.build()?),
                false => (Operation::Spawn, self.spawn(None)?),
            });
        }
        // Half of the operations fall on a few entities, so that they pile up within a round trip.
        let busy = if self.rng.bool() { 3 } else { ids.len() };
        let id = pick(self.rng, &ids[ids.len().saturating_sub(busy)..]);
        let other = pick(self.rng, &ids);
        let is_crowded = ids.len() >= self.recipe.population;
        let id = match operation {
            Operation::Spawn | Operation::SpawnChild if is_crowded => {
                self.host.despawn(id);
                return Ok((Operation::Despawn, id));
            }
            Operation::Spawn => self.spawn(None)?,
            Operation::SpawnChild => self.spawn(Some(id))?,
            _ => self.apply(operation, id, other).map(|()| id)?,
        };
        Ok((operation, id))
    }

    /// Swaps about half of the props for new ones, and has everyone load again.
    pub fn change_level(&mut self) -> Result<(Operation, EntityId), WorldError> {
        for id in self.ids() {
            if !self.is_pawn(id) && self.rng.bool() {
                self.host.despawn(id);
            }
        }
        let level = self.build()?;
        self.host.reload();
        Ok((Operation::ChangeLevel, level))
    }

    fn build(&mut self) -> Result<EntityId, WorldError> {
        let root = self.spawn(None)?;
        if !self.host.contains(root) {
            return Ok(root);
        }
        for _ in 0..self.rng.usize(..=self.recipe.population / 2) {
            self.spawn(Some(root))?;
        }
        if self.rng.bool() {
            self.amend_papers(Operation::SetStays, root, None)?;
        }
        let players = self.host.players();
        if self.recipe.has_secrets && one_in(self.rng, 3) {
            for &player in &players {
                self.amend_papers(Operation::SetHidden, root, Some(player))?;
            }
        }
        let owner = self.rng.choice(players).filter(|_| !one_in(self.rng, 4));
        self.host.set_owner(root, owner)?;
        Ok(root)
    }

    fn edit_cargo(&mut self, id: EntityId) -> Result<(), WorldError> {
        let Some(len) = self.host.get::<Cargo>(id).map(|it| it.items.len()) else {
            return self.host.set(id, cargo(self.rng, self.recipe));
        };
        let most = if self.recipe.has_large_entities && one_in(self.rng, 4) {
            200
        } else {
            2
        };
        let start = self.rng.usize(..=len);
        let range = start..len.min(start + self.rng.usize(..=most));
        let count = self.rng.usize(..=most).min(MAX_CARGO - len + range.len());
        let items: Vec<_> = (0..count).map(|_| self.rng.u32(..)).collect();
        self.host
            .splice(id, |it: &mut Cargo| &mut it.items, range, items)
    }

    fn pass_key(&mut self, to: EntityId) -> Result<(), WorldError> {
        let key = self.rng.u64(..self.recipe.keys);
        if let Some(holder) = self.host.find(key).filter(|&holder| holder != to) {
            let spare = self.rng.u64(self.recipe.keys..);
            self.host.set_key(holder, spare)?;
        }
        self.host.set_key(to, key)
    }

    fn apply(&mut self, what: Operation, id: EntityId, other: EntityId) -> Result<(), WorldError> {
        let player = self.rng.choice(self.host.players());
        let team = (self.recipe.teams > 0).then(|| Team(self.rng.u8(..self.recipe.teams)));
        let is_prop = !self.is_pawn(id);
        match what {
            Operation::Despawn => drop(self.host.despawn(id)),
            Operation::Replace => {
                self.flashes.extend(flash(self.host, id)?);
                self.host.despawn(id);
                self.spawn(None)?;
            }
            Operation::SetBadge => self.host.set(id, Badge(self.rng.u8(..3)))?,
            Operation::SetGauge => self.host.set(id, gauge(self.rng))?,
            Operation::SetCargo => self.host.set(id, cargo(self.rng, self.recipe))?,
            Operation::EditCargo => self.edit_cargo(id)?,
            Operation::SetAim => {
                let tag = self.host.get(other).ok_or(WorldError::NoEntity(other))?;
                self.host.set(id, Aim { target: other, tag })?;
            }
            Operation::Remove => match self.rng.u8(..6) {
                0 if is_prop => self.host.remove::<Place>(id)?,
                1 if is_prop => self.host.remove::<Glide>(id)?,
                2 => self.host.remove::<Gauge>(id)?,
                3 => self.host.remove::<Cargo>(id)?,
                _ => self.host.remove::<Badge>(id)?,
            },
            Operation::Steer | Operation::Stop | Operation::Teleport => self.push(what, id)?,
            Operation::Reparent if is_prop => {
                let parent = (!one_in(self.rng, 3)).then_some(other);
                match self.host.set_parent(id, parent) {
                    Err(WorldError::ParentCycle(_) | WorldError::TooDeep) => {}
                    outcome => outcome?,
                }
            }
            Operation::Give if is_prop => {
                let owner = player.filter(|_| !one_in(self.rng, 4));
                self.host.set_owner(id, owner)?;
            }
            Operation::SetKey => match self.host.set_key(id, self.rng.u64(..self.recipe.keys)) {
                Err(WorldError::KeyTaken(..)) => {}
                outcome => outcome?,
            },
            Operation::PassKey => self.pass_key(id)?,
            Operation::SetPriority => {
                let priority = pick(self.rng, &[0.05, 1.0, 20.0]);
                self.host.set_priority(id, priority)?;
            }
            Operation::SetValues => {
                let list = (0..self.rng.u16(..4)).collect();
                self.host.set_value(Score(self.rng.u32(..4), list))?;
                self.host.set_value(Plot(self.rng.u32(..)))?;
            }
            Operation::SetPredicted => {
                let rule = draw_prediction(self.rng, self.recipe.horizon);
                let is_set = self.recipe.predicted_sets.is_some() && !one_in(self.rng, 4);
                self.host.set_predicted(id, is_set.then_some(rule))?;
                self.flashes.extend(flash(self.host, id)?);
            }
            Operation::SetTeam => self.host.set_team(id, team.filter(|_| self.rng.bool()))?,
            Operation::ChangeSides => {
                // A refusal leaves the teams as they were, which is as good a case.
                player.map(|player| self.host.assign_team(player, team));
            }
            Operation::SetViewpoint => {
                if let Some(player) = player {
                    let viewpoint = one_in(self.rng, 3).then(|| position(self.rng));
                    self.host.set_viewpoint(player, viewpoint)?;
                    self.viewpoints.remove(&player);
                    self.viewpoints.extend(viewpoint.map(|at| (player, at)));
                }
            }
            _ if is_prop => self.amend_papers(what, id, player)?,
            _ => {}
        }
        Ok(())
    }

    fn amend_papers(
        &mut self,
        what: Operation,
        id: EntityId,
        player: Option<PlayerId>,
    ) -> Result<(), WorldError> {
        let mut papers = self.host.get::<Papers>(id).unwrap_or_default();
        match (what, player) {
            (Operation::SetStays, _) => {
                papers.stays = !papers.stays;
                self.host.set_stays(id, papers.stays)?;
            }
            (Operation::SetVisibility, _) => {
                let choices = if self.rng.bool() {
                    3
                } else {
                    VISIBILITIES.len()
                };
                papers.visibility = pick(self.rng, &VISIBILITIES[..choices]);
                if papers.visibility == Visibility::InSight && self.recipe.horizon.is_none() {
                    papers.visibility = Visibility::Nearby;
                }
                self.host.set_visibility(id, papers.visibility)?;
            }
            (Operation::SetSight, _) if self.recipe.horizon.is_some() => {
                papers.sight = pick(self.rng, &[0, 60, 150, 250]);
                self.host.set_sight(id, papers.sight.into())?;
                let owner = self.host.owner(id).or(player);
                self.host.set_owner(id, owner)?;
            }
            (Operation::SetShown, Some(player)) => {
                let is_shown = toggle(&mut papers.shown_to, player);
                self.host.set_shown(id, player, is_shown)?;
            }
            (Operation::SetChosen, _) => {
                papers.chosen = self.host.players();
                papers.chosen.retain(|_| self.rng.bool());
                self.host.set_chosen(id, &papers.chosen)?;
            }
            (Operation::SetHidden, Some(player)) => {
                let is_hidden = toggle(&mut papers.hidden_from, player);
                self.host.set_hidden(id, player, is_hidden)?;
            }
            _ => return Ok(()),
        }
        self.host.set(id, papers)
    }

    fn push(&mut self, what: Operation, id: EntityId) -> Result<(), WorldError> {
        let (mut place, mut glide) = self.placement();
        let held = (self.host.get::<Place>(id), self.host.get::<Glide>(id));
        if let Operation::Teleport = what {
            self.host.teleport(id)?;
        } else {
            place.position = held.0.map_or(place.position, |held| held.position);
            glide.position = held.1.map_or(glide.position, |held| held.position);
        }
        if let Operation::Stop = what {
            (place.velocity, glide.velocity) = ([0.0; 3], [0.0; 3]);
        }
        if held.0.is_some() || held.1.is_none() {
            self.host.set(id, place)?;
        }
        match held.1.is_some() || (self.recipe.has_smooth_values && one_in(self.rng, 4)) {
            true => self.host.set(id, glide),
            false => Ok(()),
        }
    }

    /// The default id if the world is full.
    fn spawn(&mut self, parent: Option<EntityId>) -> Result<EntityId, WorldError> {
        let (tag, (place, glide)) = (Tag(self.rng.u64(..)), self.placement());
        let rng = &mut *self.rng;
        let bundle = (
            tag,
            rng.bool().then_some(place),
            (self.recipe.has_smooth_values && rng.bool()).then_some(glide),
            rng.bool().then(|| gauge(rng)),
            rng.bool().then_some(Badge(0)),
            (self.recipe.is_bulky || one_in(rng, 4)).then(|| cargo(rng, self.recipe)),
        );
        let spawned = match parent {
            Some(parent) => self.host.spawn_under(parent, bundle),
            None => self.host.spawn(bundle),
        };
        match spawned {
            Err(WorldError::TooDeep) => Ok(EntityId::default()),
            spawned => Ok(unless_full(spawned)?.unwrap_or_default()),
        }
    }

    fn placement(&mut self) -> (Place, Glide) {
        let rng = &mut *self.rng;
        let speed = pick(rng, &[0.0, 0.0, 5.0, 60.0]);
        let velocity = [(); 3].map(|()| (rng.f32() * 2.0 - 1.0) * speed);
        let rotation = normalised([(); 4].map(|()| rng.f32() - 0.45));
        let (position, gear) = (position(rng), rng.u8(..4));
        let place = Place {
            position,
            velocity,
            rotation,
        };
        let glide = Glide {
            position,
            velocity,
            rotation,
            gear,
        };
        (place, glide)
    }

    fn ids(&self) -> Vec<EntityId> {
        self.host.iter::<()>().map(|(id, ())| id).collect()
    }

    fn is_pawn(&self, id: EntityId) -> bool {
        self.host.has::<Pawn>(id)
    }
}

/// Lists a player or takes it off the list, and says whether it is listed now.
fn toggle(players: &mut Vec<PlayerId>, player: PlayerId) -> bool {
    let is_listed = !players.contains(&player);
    players.retain(|&other| other != player);
    players.extend(is_listed.then_some(player));
    is_listed
}

fn position(rng: &mut Rng) -> [f32; 3] {
    [1.0, 1.0, 0.1].map(|share| (rng.f32() * 2.0 - 1.0) * EXTENT * share)
}

fn normalised(q: [f32; 4]) -> [f32; 4] {
    let length = q.iter().map(|x| x * x).sum::<f32>().sqrt();
    q.map(|x| x / length)
}

fn advance(position: &mut [f32; 3], velocity: &mut [f32; 3], rotation: &mut [f32; 4], dt: f32) {
    if *velocity == [0.0; 3] {
        return;
    }
    for (position, velocity) in position.iter_mut().zip(&mut *velocity) {
        *position += *velocity * dt;
        if position.abs() > EXTENT {
            (*position, *velocity) = (position.clamp(-EXTENT, EXTENT), -*velocity);
        }
    }
    let ([x, y, z, w], turn) = (*rotation, velocity[0] * dt / 30.0);
    *rotation = normalised([x - turn * y, y + turn * x, z + turn * w, w - turn * z]);
}

fn gauge(rng: &mut Rng) -> Gauge {
    let guard = Order::Guard {
        post: [rng.i16(..), rng.i16(-2..2)],
        alert: rng.bool(),
    };
    let (wait, any) = (Order::Wait(rng.u32(..)), rng.i64(..));
    Gauge {
        level: rng.u8(..=100),
        count: pick(rng, &[0, 1, -1, i64::MIN, i64::MAX, any]),
        order: pick(rng, &[Order::Rest, wait, guard]),
        spare: rng.bool().then(|| rng.u16(..)),
    }
}

fn cargo(rng: &mut Rng, recipe: &Recipe) -> Cargo {
    // Around 250 items, an entity just fits in a packet or just does not.
    let len = match rng.u8(..6) {
        2..5 if recipe.is_bulky => 750,
        0 if recipe.has_large_entities => rng.usize(100..300),
        1 if recipe.has_large_entities => rng.usize(300..MAX_CARGO),
        _ => rng.usize(..5),
    };
    Cargo {
        label: pick(rng, &["", "ore", "naïve 🚀"]).into(),
        items: (0..len).map(|_| rng.u32(..)).collect(),
    }
}
