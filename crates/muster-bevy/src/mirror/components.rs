//! Copies one type of component between the two worlds.

use std::any::{TypeId, type_name};
use std::collections::HashSet;

use bevy_app::App;
use bevy_ecs::component::Mutable;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryItem;
use bevy_ecs::system::{SystemChangeTick, SystemParam};
use muster::{Replicate, View, WorldError};

use super::merge::{Merge, Merged, shared_part};
use super::redraw::Redraws;
use super::{Copying, Mirror, Pass, Values};
use crate::link::Link;
use crate::references::{Inward, Outward, names_entities};
use crate::{NetEntities, NetId, ShareError, Simulated};
use bevy_ecs::change_detection::Tick;

/// The components that an entity is spawned with in the session.
pub(super) type Parts = Vec<Box<dyn muster::Bundle>>;

type Gather = fn(EntityRef<'_>, &NetEntities, &mut Parts);

/// The registered component types.
#[derive(Resource, Default)]
pub(super) struct Kinds {
    gatherers: Vec<(TypeId, Gather)>,
    interpolated: HashSet<TypeId>,
}

impl Kinds {
    pub fn parts(&self, entity: EntityRef<'_>, entities: &NetEntities) -> Parts {
        let mut parts = Parts::new();
        for (_, gather) in &self.gatherers {
            gather(entity, entities, &mut parts);
        }
        parts
    }
}

/// A registered component type, by its place in [`Kinds`].
#[derive(Clone, Copy)]
struct Kind(u8);

/// The kinds that an entity has in the session. A guest may add a registered component of its own,
/// as a mesh brings a `Transform`, and that one is not taken away.
#[derive(Component, Clone, Copy, Default)]
#[component(clone_behavior = Ignore)]
pub(super) struct Held([u64; 4]);

impl Held {
    #[inline]
    fn has(&self, kind: Kind) -> bool {
        self.0[usize::from(kind.0 / 64)] >> (kind.0 % 64) & 1 == 1
    }

    /// Says whether the kind was held before.
    #[inline]
    fn replace(&mut self, kind: Kind, held: bool) -> bool {
        let (word, bit) = (&mut self.0[usize::from(kind.0 / 64)], 1 << (kind.0 % 64));
        let was = *word & bit != 0;
        *word = if held { *word | bit } else { *word & !bit };
        was
    }
}

/// A component that travels as `W`.
pub(crate) trait Shared<W>: Component<Mutability = Mutable> + Clone + PartialEq {
    /// Also says whether it names an entity that is not shared.
    fn to_wire(&self, entities: &NetEntities) -> (W, bool);
    fn from_wire(wire: W, entities: &NetEntities) -> Self;
}

impl<C, W> Shared<W> for C
where
    C: Component<Mutability = Mutable> + Clone + PartialEq + From<W>,
    W: From<C>,
{
    #[inline]
    fn to_wire(&self, entities: &NetEntities) -> (W, bool) {
        let (mut value, mut mapper) = (self.clone(), Outward::new(entities));
        C::map_entities(&mut value, &mut mapper);
        (value.into(), mapper.lost)
    }

    #[inline]
    fn from_wire(wire: W, entities: &NetEntities) -> Self {
        let mut value = C::from(wire);
        C::map_entities(&mut value, &mut Inward(entities));
        value
    }
}

pub(crate) fn register<C: Shared<W>, W: Replicate>(app: &mut App, merge: Merge<C, W>) {
    let mut kinds = app.world_mut().resource_mut::<Kinds>();
    let type_id = TypeId::of::<(C, W)>();
    if kinds.gatherers.iter().any(|(known, _)| *known == type_id) {
        return;
    }
    // A session refuses a protocol with more kinds than fit.
    let kind = Kind(kinds.gatherers.len() as u8);
    kinds.gatherers.push((type_id, |entity, entities, parts| {
        if let Some(component) = entity.get::<C>() {
            parts.push(Box::new(component.to_wire(entities).0));
        }
    }));
    let system = move |link: NonSendMut<Link>, column: Column<C>| column.copy(kind, merge, link);
    app.add_systems(Copying, system.in_set(Values));
}

pub(crate) fn interpolate<C: Component>(app: &mut App) {
    let kinds = app.world_mut().get_resource_mut::<Kinds>();
    let mut kinds = kinds.expect("add `MusterPlugin` before registering the types that it shares");
    kinds.interpolated.insert(TypeId::of::<C>());
}

type Edited<C> = (With<Simulated>, Or<(Changed<C>, Added<NetId>)>);
type Present<C> = (Entity, &'static NetId, &'static mut Held, &'static mut C);
type Possible<C> = (
    Entity,
    &'static NetId,
    &'static mut Held,
    Option<&'static mut C>,
    Has<Simulated>,
);
type Item<'w, 's, C> = QueryItem<'w, 's, Possible<C>>;
type Queries<'w, 's, C> = (
    Query<'w, 's, Present<C>, Edited<C>>,
    Query<'w, 's, Possible<C>>,
);

/// The component `C` of every shared entity.
#[derive(SystemParam)]
struct Column<'w, 's, C: Component<Mutability = Mutable>> {
    queries: ParamSet<'w, 's, Queries<'w, 's, C>>,
    removed: RemovedComponents<'w, 's, C>,
    mirror: Res<'w, Mirror>,
    kinds: Res<'w, Kinds>,
    redraws: Res<'w, Redraws>,
    /// When it last drew. What has changed since then, the game has written.
    drawn_at: Local<'s, Tick>,
    entities: Res<'w, NetEntities>,
    errors: MessageWriter<'w, ShareError>,
    /// For components that could not take their quantised value: their shared part when they
    /// were stored, and what the session made of it.
    unrounded: Local<'s, EntityHashMap<(C, C)>>,
    /// Whether the game has been warned that it needs `replicate_onto`.
    warned: Local<'s, bool>,
    now: SystemChangeTick,
    commands: Commands<'w, 's>,
}

impl<C: Component<Mutability = Mutable>> Column<'_, '_, C> {
    fn copy<W: Replicate>(mut self, kind: Kind, merge: Merge<C, W>, mut link: NonSendMut<Link>)
    where
        C: Shared<W>,
    {
        let interpolated = self.kinds.interpolated.contains(&TypeId::of::<C>());
        let is_guest = link.predicts();
        match self.mirror.pass {
            Pass::Store => _ = link.with_rules(|rules| self.store(kind, merge, rules)),
            Pass::Load => _ = link.with_simulated(|view| self.load(kind, merge, view, true)),
            Pass::Restore if interpolated => {
                link.with_rules(|rules| self.blend(merge, rules.view()));
            }
            Pass::Restore => {}
            Pass::Draw => {
                let view = link.mirrored().map(|session| session.view());
                view.filter(|_| interpolated)
                    .into_iter()
                    .for_each(|view| self.blend(merge, view));
                if let Some(view) = view.filter(|_| is_guest) {
                    self.load(kind, merge, view, false);
                    if self.mirror.is_idle {
                        self.load(kind, merge, view, true);
                    }
                    *self.drawn_at = self.now.this_run();
                }
            }
        }
        self.removed.clear();
    }

    fn store<W: Replicate>(&mut self, kind: Kind, merge: Merge<C, W>, rules: &mut muster::World)
    where
        C: Shared<W>,
    {
        let mut all = self.queries.p1();
        self.unrounded.retain(|&entity, _| all.contains(entity));
        for entity in self.removed.read() {
            if let Ok((_, id, mut held, None, true)) = all.get_mut(entity) {
                held.replace(kind, false);
                report(&mut self.errors, entity, rules.remove::<W>(id.0));
            }
        }
        let (began, now) = (self.mirror.rules_began, self.now.this_run());
        for (entity, id, mut held, mut component) in &mut self.queries.p0() {
            if began.is_some_and(|began| !component.last_changed().is_newer_than(began, now)) {
                continue;
            }
            let (wire, names_unshared) = component.to_wire(&self.entities);
            held.replace(kind, true);
            let stored = rules.set(id.0, wire);
            // The next tick must start from what guests get, or their predictions would drift.
            if let (Ok(()), false, Some(wire)) = (&stored, names_unshared, rules.get::<W>(id.0)) {
                match merge.merge(&component, wire, &self.entities) {
                    Merged::Intact(value) => *component.bypass_change_detection() = value,
                    Merged::Rebuilt(rounded) => {
                        let part = shared_part(&*component, &self.entities);
                        self.unrounded.insert(entity, (part, rounded));
                        warn::<C, W>(&mut self.warned);
                    }
                }
            }
            report(&mut self.errors, entity, stored);
        }
    }

    /// Adds, changes and removes the component, on either the simulated entities or the others.
    fn load<W: Replicate>(
        &mut self,
        kind: Kind,
        merge: Merge<C, W>,
        view: View<'_>,
        simulated: bool,
    ) where
        C: Shared<W>,
    {
        let (redraws, drawn_at, now) = (&*self.redraws, *self.drawn_at, self.now.this_run());
        let mut all = self.queries.p1();
        let mut copy = |(entity, id, mut held, component, _): Item<'_, '_, C>| {
            let Some(wire) = view.get::<Option<W>>(id.0) else {
                return;
            };
            let was_held = held.replace(kind, wire.is_some());
            match (wire, component) {
                (Some(wire), Some(mut component)) => {
                    match merge.merge(&component, wire, &self.entities) {
                        Merged::Intact(value) => _ = component.set_if_neq(value),
                        Merged::Rebuilt(value) => {
                            let is_as_stored = |(part, rounded): &(C, C)| {
                                *rounded == value
                                    && *part == shared_part(&*component, &self.entities)
                            };
                            if !self.unrounded.get(&entity).is_some_and(is_as_stored) {
                                *component = value;
                                warn::<C, W>(&mut self.warned);
                            }
                        }
                    }
                }
                (Some(wire), None) => {
                    let component = C::from_wire(wire, &self.entities);
                    self.commands.entity(entity).try_insert(component);
                }
                (None, Some(_)) if was_held => _ = self.commands.entity(entity).try_remove::<C>(),
                (None, _) => {}
            }
        };
        all.iter_mut().for_each(|mut item| {
            let (_, _, held, component, is_simulated) = &mut item;
            // The game may have overwritten or removed it, or an entity that it names may have come.
            let mut is_disturbed = || match component {
                Some(it) => {
                    it.last_changed().is_newer_than(drawn_at, now)
                        || redraws.has_restructured && names_entities(it.bypass_change_detection())
                }
                None => held.has(kind),
            };
            if *is_simulated == simulated && (simulated || is_disturbed()) {
                copy(item);
            }
        });
        if !simulated {
            redraws.of::<W>(view).for_each(|entity| {
                if let Ok(item @ (.., false)) = all.get_mut(entity) {
                    copy(item);
                }
            });
        }
    }

    /// Changes only the values that simulated entities already have.
    fn blend<W: Replicate>(&mut self, merge: Merge<C, W>, view: View<'_>)
    where
        C: Shared<W>,
    {
        for (_, id, _, component, is_simulated) in &mut self.queries.p1() {
            if let Some(mut component) = component.filter(|_| is_simulated)
                && let Some(wire) = view.get::<W>(id.0)
                && let Merged::Intact(value) = merge.merge(&component, wire, &self.entities)
            {
                component.set_if_neq(value);
            }
        }
    }
}

#[cold]
fn warn<C, W>(warned: &mut bool) {
    if !std::mem::replace(warned, true) {
        tracing::warn!(
            "`{}` holds more than `{}` carries, and `From` cannot change one part and keep the other; register it with `replicate_onto`",
            type_name::<C>(),
            type_name::<W>()
        );
    }
}

#[inline]
pub(super) fn report(
    errors: &mut MessageWriter<ShareError>,
    entity: Entity,
    outcome: Result<(), WorldError>,
) {
    match outcome {
        // It went with a player who was kicked in this frame, and Bevy's copy goes in the next.
        Ok(()) | Err(WorldError::NoEntity(_)) => {}
        Err(error) => _ = errors.write(ShareError::logged(Some(entity), error)),
    }
}
