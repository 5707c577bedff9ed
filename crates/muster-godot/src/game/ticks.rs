//! Runs the ticks: the nodes' `_muster_tick`, between copying the world to them and them to the world.

use std::collections::BTreeMap;
use std::rc::Rc;

use godot::prelude::*;
use muster::{EntityId, PlayerId, TickNumber};

use super::Game;
use super::links::{Link, TICK_METHOD};
use super::mirror::Source;

#[derive(Clone, Copy)]
struct OpenTick {
    number: TickNumber,
    is_host: bool,
    rewound: bool,
}

impl Game {
    /// Runs the ticks that are due, and gives the entities that a guest has predicted in them.
    pub(super) fn run_ticks(self: &Rc<Self>) -> Vec<EntityId> {
        let mut predicted = Vec::new();
        while let Some(tick) = self.open_tick() {
            match tick.is_host {
                true => self.run_as_host(),
                false => predicted.extend(self.predict(tick)),
            }
        }
        predicted
    }

    fn open_tick(&self) -> Option<OpenTick> {
        let session = &mut *self.session.borrow_mut();
        let mut tick = session.next_tick()?;
        Some(OpenTick {
            is_host: tick.as_host().is_some(),
            number: tick.tick(),
            rewound: tick.rewound(),
        })
    }

    fn run_as_host(self: &Rc<Self>) {
        // A leaver's entities are despawned or released without any node being told.
        for link in self.bound_links() {
            let owner = |id| self.in_rules(|world| world.contains(id).then(|| world.owner(id)))?;
            match link.entity.get().and_then(owner) {
                Some(owner) => link.owner.set(owner),
                None => self.release(&link),
            }
        }
        self.give_out_players();
        self.follow_tree();
        self.call_ticks(&self.bound_links());
        self.follow_tree();
        for link in self.bound_links() {
            self.capture(&link);
            // A guest predicts from the rounded values, so the host must go on from those too.
            if let Some(id) = link
                .entity
                .get()
                .filter(|_| link.ticks && (link.owner.get().is_some() || link.ty.is_predicted))
            {
                self.show(&link, id, Source::Rules);
            }
        }
    }

    fn predict(self: &Rc<Self>, tick: OpenTick) -> Vec<EntityId> {
        let mut ids = self.predicted_ids();
        let links = Vec::from_iter(ids.iter().filter_map(|&id| self.mirror(id, Source::Rules)));
        for link in links
            .iter()
            .filter(|it| tick.rewound && it.ticks && it.is_alive())
        {
            link.contacts.borrow().restore(&link.node, tick.number - 1);
        }
        self.call_ticks(&links);
        ids.extend(self.predicted_ids());
        ids.sort_unstable();
        ids.dedup();
        for link in ids.iter().filter_map(|&id| self.link_of(id)) {
            if link.ticks && link.is_alive() {
                link.contacts.borrow_mut().note(&link.node, tick.number);
            }
            self.capture(&link);
        }
        ids
    }

    fn predicted_ids(&self) -> Vec<EntityId> {
        let of_types = |world: &mut muster::World| {
            let all = self
                .catalog
                .types()
                .flat_map(|it| world.simulated_dynamic(it.marker()));
            Vec::from_iter(all.map(|it| it.0))
        };
        let mut ids = self.in_rules(of_types).unwrap_or_default();
        ids.sort_unstable();
        ids
    }

    fn call_ticks(&self, links: &[Rc<Link>]) {
        let (mut inputs, method) = (BTreeMap::new(), StringName::from(TICK_METHOD));
        let delta =
            1.0 / f64::from(godot::classes::Engine::singleton().get_physics_ticks_per_second());
        for link in links.iter().filter(|it| it.ticks && it.is_alive()) {
            let owner = link.owner.get();
            let input = inputs.entry(owner).or_insert_with(|| self.input_of(owner));
            if link
                .node
                .clone()
                .try_call(&method, &[delta.to_variant(), input.clone()])
                .is_err()
            {
                let name = &link.ty.name;
                self.report(format!(
                    "a `{name}` must declare `{TICK_METHOD}(delta: float, input: MusterInput)`"
                ));
            }
        }
    }

    /// Nobody's input is the default.
    fn input_of(&self, player: Option<PlayerId>) -> Variant {
        (self.hooks.input)(self.catalog.input.clone().and_then(|ty| {
            let value = self.in_rules(|world| {
                world.input_dynamic(player.unwrap_or_default(), &ty.definition)
            })?;
            Some((ty, value))
        }))
    }

    /// Copies a node to its entity, or removes that if a script has freed the node.
    fn capture(&self, link: &Rc<Link>) {
        let Some(id) = link.entity.get() else { return };
        if !link.is_alive() {
            self.remove_entity(link);
            return match link.node.is_instance_valid() && link.node.is_queued_for_deletion() {
                true => self.free(link),
                false => self.links.borrow_mut().remove(link),
            };
        }
        let written = link.ty.capture(&link.node).and_then(|values| {
            let written = self.in_rules(|world| match world.simulates(id) {
                true => values.into_iter().try_for_each(|it| world.set(id, it)),
                false => Ok(()),
            });
            written
                .transpose()
                .map_err(|error| format!("{} cannot be shared: {error}", link.node.get_name()))
        });
        if let Err(problem) = written {
            self.report(problem);
        }
    }
}
