//! Writes a file's entities into a world, converting each component to this build's type.

use std::sync::Arc;

use super::catalog::{Catalog, is_builtin};
use super::entity_table::{StoredComponent, StoredEntity};
use crate::base::file_error::FileProblem;
use crate::base::ids::{Slot, TickNumber};
use crate::schema::layout::TypeInfo;
use crate::schema::protocol::{ComponentId, Registry};
use crate::schema::type_codec::is_same;
use crate::world::blob::Blob;
use crate::world::component::ValueError;
use crate::world::{HostWorld, World};

/// How a stored component type compares with this build's type of the same name.
#[derive(Clone, Copy, Debug)]
enum TypeMatch {
    /// Its lanes and blobs can be copied.
    Same(ComponentId),
    /// Its values must be converted.
    Changed(ComponentId),
    Unknown,
    Skipped,
}

#[derive(Debug)]
pub(super) struct Loader {
    pub world: HostWorld,
    /// By the type's index in the catalog.
    matches: Vec<TypeMatch>,
    /// The first problem with each type. A component that has one is left out.
    pub problems: Vec<FileProblem>,
    /// If set, a stored field that this build lacks is a problem, unless its path is listed here.
    pub dropped_fields: Option<Vec<String>>,
}

impl Loader {
    /// A loader with an empty world. It leaves out the types that are named in `skipped`.
    pub fn new(
        catalog: &Catalog,
        registry: Arc<Registry>,
        skipped: &[String],
    ) -> Result<Self, FileProblem> {
        catalog.check_game(&registry)?;
        let compare = |stored: &TypeInfo| match registry.component_named(&stored.name) {
            _ if skipped.contains(&stored.name) => TypeMatch::Skipped,
            Some(id) if is_same(&registry.component(id).ty, &stored.ty) => TypeMatch::Same(id),
            Some(id) => TypeMatch::Changed(id),
            None if is_builtin(stored) => TypeMatch::Skipped,
            None => TypeMatch::Unknown,
        };
        Ok(Self {
            matches: catalog.components.iter().map(compare).collect(),
            world: HostWorld(World::for_loading(registry)),
            problems: Vec::new(),
            dropped_fields: None,
        })
    }

    /// Whether the file's component types are just this build's.
    pub fn has_same_types(&self) -> bool {
        let is_same =
            |(found, id): (&TypeMatch, u16)| matches!(found, TypeMatch::Same(it) if it.0 == id);
        self.matches.iter().zip(0..).all(is_same)
    }

    /// Empties the world.
    pub fn clear(&mut self) {
        self.world.0 = World::for_loading(self.world.registry.clone());
    }

    /// Puts `entity`, or nothing, in `slot` from the world's `now` on. `previous` is the tick that
    /// was loaded last.
    pub fn put(
        &mut self,
        catalog: &Catalog,
        slot: Slot,
        entity: Option<&StoredEntity>,
        previous: TickNumber,
    ) {
        self.world.unload(slot, entity.map(|it| it.id), previous);
        let Some(entity) = entity else { return };
        self.world.builder.clear();
        for stored in &entity.components {
            if let Err(reason) = self.add(catalog, stored) {
                self.report(catalog.components[stored.component].name.clone(), reason);
            }
        }
        if let Err(error) = self.world.load(entity.id, previous)
            && self.problems.is_empty()
        {
            self.problems.push(FileProblem::Limit(error.to_string()));
        }
    }

    fn report(&mut self, name: String, reason: String) {
        let is_reported = self.problems.iter().any(|problem| {
            matches!(problem, FileProblem::Incompatible { name: other, .. } if *other == name)
        });
        if !is_reported {
            (self.problems).push(FileProblem::Incompatible { name, reason });
        }
    }

    /// Adds a component to the world's builder, or says why it cannot be loaded.
    fn add(&mut self, catalog: &Catalog, stored: &StoredComponent) -> Result<(), String> {
        let world = &mut self.world.0;
        let id = match self.matches[stored.component] {
            TypeMatch::Skipped => return Ok(()),
            TypeMatch::Unknown => return Err("the protocol has no component of that name".into()),
            TypeMatch::Same(id) => {
                let blob = stored.blob.clone().map(|bits| Blob::new(bits, world.now));
                world.builder.add_raw(id, &stored.lanes, blob);
                return Ok(());
            }
            TypeMatch::Changed(id) => id,
        };
        let ((value, is_whole), component) = (stored.value(catalog), world.registry.component(id));
        if !is_whole {
            return Err("it is damaged, or has too many items to convert to a changed type".into());
        }
        let added = (world.builder).add_by_id(&world.registry, id, &value, world.now);
        if !matches!(added, Err(ValueError::Conversion(_)))
            && let Some(dropped) = &self.dropped_fields
            && let Some(path) = value.dropped_field(&component.ty, &component.name, dropped)
        {
            return Err(format!(
                "the field `{path}` is gone; keep its name with `#[net(name = \"...\")]`, or drop it with `Save::without_field({path:?})`"
            ));
        }
        added.map_err(|error| error.to_string())
    }
}
