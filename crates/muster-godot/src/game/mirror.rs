//! Makes the nodes match the world: on a guest in each frame, and on a host when it takes a world over.

use std::rc::Rc;

use muster::{Change, EntityId, View};

use super::links::{Key, Link};
use super::{Game, Role};

/// Which world the nodes are to show.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// The session's view.
    Drawn,
    /// That of the rules: the host's, or a guest's open tick.
    Rules,
}

impl Game {
    fn read<R>(&self, source: Source, call: impl FnOnce(View<'_>) -> Option<R>) -> Option<R> {
        match source {
            Source::Drawn => call(self.session.borrow().view()),
            Source::Rules => self.in_rules(|world| call(world.view()))?,
        }
    }

    pub(super) fn source(&self) -> Source {
        match self.role.get() {
            Some(Role::Host) => Source::Rules,
            _ => Source::Drawn,
        }
    }

    /// Makes all nodes afresh if this member has become host or guest, or has a new world.
    pub(super) fn follow_role(self: &Rc<Self>) {
        let role = match self.session.borrow() {
            session if session.is_host() => Role::Host,
            session if session.player().is_some() => Role::Guest,
            _ => return,
        };
        if self.role.replace(Some(role)) == Some(role) {
            return;
        }
        let source = self.source();
        let all = self.read(source, |view| {
            Some(Vec::from_iter(view.iter::<()>().map(|it| it.0)))
        });
        let linked = self
            .bound_links()
            .into_iter()
            .filter_map(|it| it.entity.get());
        for id in all.into_iter().flatten().chain(linked) {
            self.mirror(id, source);
        }
        // Placed nodes that the world lacks are looked at again, as a host must give them entities.
        let links = self.links.borrow();
        let waiting = links.by_key.values().filter(|it| it.entity.get().is_none());
        self.entered
            .borrow_mut()
            .extend(waiting.map(|it| it.node.clone()));
    }

    /// Shows the view. The nodes that were `predicted` in this frame show a tick, and are redrawn too.
    pub(super) fn draw(self: &Rc<Self>, mut predicted: Vec<EntityId>) {
        let (mut shown, mut gone) = (Vec::new(), Vec::new());
        for change in self.session.borrow_mut().view_changes() {
            match change {
                Change::Spawned(id) | Change::Changed(id, _) => shown.push(id),
                Change::Despawned(id) | Change::LeftView(id) => gone.push(id),
                _ => {}
            }
        }
        predicted.sort_unstable();
        predicted.dedup();
        // What has gone comes last, so that a confirmed spawn can take over its predicted node.
        for id in shown.into_iter().chain(predicted).chain(gone) {
            self.mirror(id, Source::Drawn);
        }
    }

    /// Gives an entity its node with its values, or takes the node away. Returns the node's link.
    pub(super) fn mirror(self: &Rc<Self>, id: EntityId, source: Source) -> Option<Rc<Link>> {
        let key = self.read(source, |view| {
            view.contains(id).then(|| view.key(id).map(Key))
        });
        if let Some(link) = self.link_of(id) {
            let is_same = key == Some(link.place.as_ref().map(|it| it.key));
            if is_same && link.is_alive() && self.show(&link, id, source) {
                return Some(link);
            }
            self.release(&link);
        }
        match key? {
            Some(key) => {
                let link = self.links.borrow().by_key.get(&key).cloned()?;
                self.mirror_placed(&link, id, source).then_some(link)
            }
            None => self.mirror_spawned(id, source),
        }
    }

    /// Binds a placed node to the entity with its key, if there is one.
    pub(super) fn find_placed(&self, link: &Rc<Link>, key: Key) -> bool {
        let found = self.read(self.source(), |view| view.find(key.0));
        found
            .inspect(|&id| _ = self.mirror_placed(link, id, self.source()))
            .is_some()
    }

    /// An entity that has a key and no components says that the host has freed the node.
    fn mirror_placed(&self, link: &Rc<Link>, id: EntityId, source: Source) -> bool {
        self.links.borrow_mut().bind(link, Some(id));
        let is_shown = link.is_alive() && self.show(link, id, source);
        if !is_shown {
            self.free(link);
        }
        is_shown
    }

    fn mirror_spawned(self: &Rc<Self>, id: EntityId, source: Source) -> Option<Rc<Link>> {
        let (scene, ty) = self.read(source, |view| {
            self.catalog
                .spawnable
                .iter()
                .find(|it| view.get_dynamic(id, it.1.marker()).is_some())
        })?;
        let twin = self
            .read(source, |view| view.provisional_id(id))
            .and_then(|it| self.link_of(it));
        let twin = twin.filter(|it| it.is_alive() && Rc::ptr_eq(&it.ty, ty));
        let link = match twin {
            Some(twin) => twin,
            None => self.link(scene.instantiate()?, ty.clone(), None),
        };
        self.name_after(&link, id);
        if !link.node.is_inside_tree() {
            // Its `_ready` reads the values, and may then change them as it does on the host.
            self.show(&link, id, source);
            self.add_to_tree(&link);
        }
        self.show(&link, id, source).then_some(link)
    }

    /// Copies an entity to its node. False if it is not of the node's type.
    pub(super) fn show(&self, link: &Link, id: EntityId, source: Source) -> bool {
        let reading = self.read(source, |view| {
            Some((link.ty.read(&view, id)?, view.owner(id)))
        });
        let Some((state, owner)) = reading else {
            return false;
        };
        link.owner.set(owner);
        link.set_frozen(self.role.get() == Some(Role::Guest));
        link.ty.apply(&state, &link.node);
        true
    }
}
