//! A running session, and the nodes that stand for its entities.
//!
//! On the host the nodes are the truth, and each tick copies them to the world. On a guest the world
//! is, and each physics frame copies its view to the nodes.

mod contacts;
mod events;
mod hosting;
mod links;
mod mirror;
mod packets;
mod rewind;
mod spawning;
mod ticks;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use godot::prelude::*;
use muster::dynamic::Value;
use muster::{Session, Status, World};

pub use events::phase_number;
pub use links::Link;
pub use packets::address;

use crate::schema::{Catalog, InputState, InputType, Problem, SharedSpec};
use links::Links;
use packets::Packets;

/// What a game needs of the classes, which are built on it.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// What a node shares, if it has a `MusterShared`.
    pub spec_of: fn(&Gd<Node>) -> Result<Option<SharedSpec>, Problem>,
    /// Tells that `MusterShared` of its link.
    pub attach: fn(&Rc<Link>),
    /// The `MusterInput` for one tick's input.
    pub input: fn(Option<(Rc<InputType>, Value)>) -> Variant,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Host,
    Guest,
}

pub struct Game {
    pub session: RefCell<Session>,
    pub catalog: Catalog,
    pub input: RefCell<InputState>,
    /// The `MusterSession`, which has the signals.
    pub facade: Gd<Node>,
    /// Spawned scenes are its children, and placed nodes are known by their paths from it.
    pub root: Gd<Node>,
    player_scene: Option<Gd<PackedScene>>,
    hooks: Hooks,
    links: RefCell<Links>,
    /// Shared nodes that have entered the tree, and those that have left it, since the last look.
    entered: RefCell<Vec<Gd<Node>>>,
    exited: RefCell<Vec<Rc<Link>>>,
    /// What the nodes were last made for. `None` has them made afresh.
    role: Cell<Option<Role>>,
    packets: Packets,
    reported: RefCell<BTreeSet<Problem>>,
}

impl Game {
    pub fn new(
        session: Session,
        catalog: Catalog,
        [facade, root]: [Gd<Node>; 2],
        player_scene: Option<Gd<PackedScene>>,
        hooks: Hooks,
    ) -> Rc<Self> {
        Rc::new(Self {
            session: session.into(),
            catalog,
            input: RefCell::default(),
            facade,
            root,
            player_scene,
            hooks,
            links: RefCell::default(),
            entered: RefCell::default(),
            exited: RefCell::default(),
            role: Cell::new(None),
            packets: Packets::default(),
            reported: RefCell::default(),
        })
    }

    /// Takes the shared nodes that are in the tree already. A host's have their entities on return.
    pub fn begin(self: &Rc<Self>, placed: Vec<SharedSpec>) {
        placed.into_iter().for_each(|it| self.node_entered(it.node));
        // A root whose children are getting ready can take no more, such as those of a save.
        if self.root.is_node_ready() {
            self.follow_role();
            self.follow_tree();
        }
    }

    /// One physics frame.
    pub fn frame(self: &Rc<Self>, step: Duration) {
        self.session.borrow_mut().update_by(step);
        let input =
            (self.catalog.input.as_ref()).and_then(|it| it.sample(&mut self.input.borrow_mut()));
        if let Some(input) = input {
            self.session.borrow_mut().set_input(input);
        }
        let events = self.take_events();
        self.follow_role();
        self.follow_tree();
        let predicted = self.run_ticks();
        if self.role.get() == Some(Role::Guest) {
            self.draw(predicted);
        }
        self.follow_tree();
        self.open_peer();
        self.emit_events(events);
        self.emit_messages();
        self.emit_packets();
    }

    /// Why the game is over, if it is. That is nothing if the player has left.
    pub fn closure(&self) -> Option<String> {
        let session = self.session.borrow();
        match session.status() {
            _ if !self.root.is_instance_valid() => {
                Some("the session's `spawn_root` has been freed".into())
            }
            Status::Closed => Some(session.error().map(ToString::to_string).unwrap_or_default()),
            _ => None,
        }
    }

    /// Frees the nodes that were spawned, and lets the others go.
    pub fn end(&self) {
        self.close_peer();
        self.drop_links();
    }

    pub fn node_entered(&self, node: Gd<Node>) {
        self.entered.borrow_mut().push(node);
    }

    pub fn node_exited(&self, link: Rc<Link>) {
        self.exited.borrow_mut().push(link);
    }

    /// Lends the world that the rules change: that of the open tick, or the host's between ticks.
    pub fn in_rules<R>(&self, call: impl FnOnce(&mut World) -> R) -> Option<R> {
        let session = &mut *self.session.borrow_mut();
        if let Some(mut tick) = session.current_tick() {
            return Some(call(&mut tick));
        }
        session.as_host().map(|mut host| call(&mut host))
    }

    /// Shows a problem once, as it would otherwise come in every tick.
    pub fn report(&self, problem: impl ToString) {
        let problem = problem.to_string();
        if self.reported.borrow_mut().insert(problem.clone()) {
            godot::global::push_error(&[format!("Muster: {problem}").to_variant()]);
        }
    }

    fn emit(&self, signal: &str, arguments: &[Variant]) {
        if self.facade.is_instance_valid() {
            self.facade.clone().emit_signal(signal, arguments);
        }
    }
}
