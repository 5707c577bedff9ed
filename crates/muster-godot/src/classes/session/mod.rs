//! `MusterSession`: its properties and signals, and opening and leaving a game.

mod games;
mod lobby;
mod play;
mod settings;

use std::rc::Rc;
use std::time::Duration;

use godot::classes::Engine;
use godot::classes::node::ProcessMode;
use godot::global::{Error as Code, push_error};
use godot::prelude::*;
use muster::discovery::{Listing, Search};
use muster::{Error, Host, Protocol, Save, Session, Settings, Status, Target};

use super::input::MusterInput;
use super::shared::{attach, spec_of, specs_in};
use super::warnings::{Watch, as_warnings, in_editor};
use crate::game::{Game, Hooks};
use crate::schema::Problem;
use games::code_of;
use settings::project;

pub const SESSIONS_GROUP: &str = "_muster_sessions";

#[derive(GodotConvert, Var, Export, Clone, Copy, Default)]
#[godot(via = i64)]
pub enum StartRule {
    #[default]
    AtOnce,
    Host,
    Anyone,
    ReadyCheck,
}

/// This machine's part in a multiplayer game, as host or guest.
///
/// Call `quick`, `host` or `join`. From then on it shares each node that has a `MusterShared` child, with one
/// tick in each physics frame. Its properties are read at that call. It leaves when it exits the tree, so keep
/// it out of any scene that is changed during a game.
#[derive(GodotClass)]
#[class(tool, init, base = Node)]
pub struct MusterSession {
    /// The local player's name.
    #[export]
    player_name: GString,
    /// The scene that each player is given while the match runs. Its root needs a `MusterShared`.
    #[export]
    player_scene: Option<Gd<PackedScene>>,
    /// The other scenes that have shared nodes: those that are spawned, and levels that are loaded later.
    #[export]
    scenes: Array<Option<Gd<PackedScene>>>,
    /// The node below which nodes are shared, and whose children spawned scenes become. By default it is this
    /// node's parent.
    #[export]
    spawn_root: Option<Gd<Node>>,
    /// The actions of the input map that are sent to the host, for `MusterInput` to read.
    #[export]
    actions: PackedStringArray,
    /// Further input by name, each with its default, such as `"aim": Vector2()`. See `set_input`.
    #[export]
    input_values: VarDictionary,
    /// The messages by name, each with a value of its type, such as `"Chat": ""`. Null allows any type.
    #[export]
    messages: VarDictionary,
    /// Whether `@rpc` calls run over this session, through a `MusterPeer`.
    #[export]
    #[init(val = true)]
    carries_rpc: bool,
    /// When the match begins: at once, when the host or anyone calls `start`, or when all are ready.
    #[export]
    #[export_group(name = "Lobby")]
    start_rule: StartRule,
    /// For a ready check, the seconds for which all must stay ready.
    #[export]
    #[init(val = 3.0)]
    countdown: f64,
    /// For a ready check, the fewest players.
    #[export]
    #[init(val = 2)]
    min_players: u16,
    /// The number of players' seats.
    #[export]
    #[init(val = 16)]
    max_players: u16,
    /// The number of teams. Each newcomer joins the smallest.
    #[export]
    teams: u8,
    /// Whether players can join a running match.
    #[export]
    #[init(val = true)]
    late_join: bool,
    /// The game's name in lists. By default it is made from the host's.
    #[export]
    session_name: GString,
    /// The password that a host requires, or that a guest proves. It is never sent.
    #[export]
    password: GString,
    /// Whether a guest takes over when the host is lost. Such a guest is sent hidden properties too.
    #[export]
    #[export_group(name = "Network")]
    migration: bool,
    /// Whether the player's key is kept in `user://`, so that its seat survives a restart.
    #[export]
    keeps_profile: bool,
    /// Whether this machine hosts with no player of its own.
    #[export]
    dedicated: bool,
    /// The UDP port. With 0 a free one is picked.
    #[export]
    port: u16,
    /// The IP address to use. By default it is every interface.
    #[export]
    bind_address: GString,
    /// How many times a second the host sends the world. With 0 it does in every physics tick.
    #[export]
    send_rate: u32,
    /// The most seconds that `as_seen_by` looks back.
    #[export]
    #[init(val = 0.5)]
    max_rewind: f64,
    /// Players find only games with the same name. By default it is the project's.
    #[export]
    #[export_group(name = "Identity")]
    game_name: GString,
    /// Numbers this build, from 1, so that builds with other properties can play together.
    #[export]
    version: u32,
    /// The oldest version that this build plays with. With 0 it is its own.
    #[export]
    oldest_version: u32,
    pub game: Option<Rc<Game>>,
    search: Option<Search>,
    games: Vec<Listing>,
    watch: Watch,
    base: Base<Node>,
}

#[godot_api]
impl INode for MusterSession {
    fn enter_tree(&mut self) {
        if !in_editor() {
            self.base_mut().add_to_group(SESSIONS_GROUP);
            // The others play on while this machine's tree is paused.
            self.base_mut().set_process_mode(ProcessMode::ALWAYS);
        }
    }

    fn ready(&mut self) {
        self.base_mut().set_process(in_editor());
    }

    #[func(gd_self)]
    fn exit_tree(this: Gd<Self>) {
        Self::end(this);
    }

    #[func(gd_self)]
    fn physics_process(mut this: Gd<Self>, _: f64) {
        if this.bind_mut().update_search() {
            this.emit_signal("games_changed", &[]);
        }
        let Some(game) = this
            .is_instance_valid()
            .then(|| this.bind().game.clone())
            .flatten()
        else {
            return;
        };
        if game.root.is_instance_valid() {
            let rate = Engine::singleton().get_physics_ticks_per_second().max(1) as u32;
            game.frame(Duration::from_secs(1) / rate);
        }
        let is_current = |this: &Gd<Self>| {
            this.bind()
                .game
                .as_ref()
                .is_some_and(|it| Rc::ptr_eq(it, &game))
        };
        if let Some(reason) = game
            .closure()
            .filter(|_| this.is_instance_valid() && is_current(&this))
        {
            Self::end(this.clone());
            // A handler may open another session, which needs this one's port and profile.
            drop(game);
            this.emit_signal("closed", vslice![reason]);
        }
    }

    // Finding the warnings instantiates every scene, so it is done only after a change.
    #[func(gd_self)]
    fn process(mut this: Gd<Self>, _: f64) {
        if Watch::is_due() {
            let sources = this.bind().summary();
            if this.bind_mut().watch.changes_to(Some(sources)) {
                this.update_configuration_warnings();
            }
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        as_warnings(Self::catalog(&self.to_gd()).err())
    }
}

#[godot_api]
impl MusterSession {
    /// As `to`: everyone, the sender included.
    #[constant]
    const EVERYONE: i64 = 0;
    /// As `to`: the host.
    #[constant]
    const HOST: i64 = -1;
    /// The match has not begun.
    #[constant]
    const PHASE_LOBBY: i64 = 0;
    /// The match is running.
    #[constant]
    const PHASE_PLAYING: i64 = 1;
    /// The match is over.
    #[constant]
    const PHASE_ENDED: i64 = 2;

    /// This machine has its seat. It comes again if a quick game merges into another.
    #[signal]
    fn connected();
    /// This machine hosts, from the start or in place of a host that was lost.
    #[signal]
    fn hosting();
    /// On a guest, the whole world has arrived.
    #[signal]
    fn synced();
    /// The session is over. `reason` is empty after `leave`, and otherwise has words to show.
    #[signal]
    fn closed(reason: GString);
    /// A player is in the session. It also comes for the local player, and for those already there.
    #[signal]
    fn player_joined(player: u32, name: GString);
    /// A player has given up its seat, or lost it. Its spawned nodes are freed.
    #[signal]
    fn player_left(player: u32, name: GString);
    /// A player has been silent for a second. It keeps its seat and its nodes.
    #[signal]
    fn player_away(player: u32, name: GString);
    /// A player who was away has been heard again.
    #[signal]
    fn player_back(player: u32, name: GString);
    /// What `get_players` gives has changed.
    #[signal]
    fn roster_changed();
    /// The match is in another phase. It also follows `connected`.
    #[signal]
    fn phase_changed(phase: i64);
    /// The host has been silent for a second.
    #[signal]
    fn host_away();
    /// A host has been heard again: the same one, or another.
    #[signal]
    fn host_back();
    /// Another player is now the host.
    #[signal]
    fn host_changed(player: u32, name: GString);
    /// A scene has been spawned, and is in the tree.
    #[signal]
    fn spawned(node: Gd<Node>);
    /// A message has come. `from` is its sender, which the host has checked, or 0 for a dedicated host.
    #[signal]
    fn message_received(name: StringName, value: Variant, from: u32);
    /// Messages or `@rpc` calls to or from this machine may be missing, as when the host has changed.
    #[signal]
    fn messages_lost();
    /// What `get_games` gives has changed.
    #[signal]
    fn games_changed();
    /// For `MusterPeer`: a packet has come from a player, or with 0 from the host.
    #[signal]
    fn packet_received(from: u32, mode: i64, bytes: PackedByteArray);

    /// Joins the fullest game on the local network that has room, or hosts one if there is none.
    /// `connected` or `closed` follows.
    #[func(gd_self)]
    fn quick(this: Gd<Self>) -> Code {
        Self::open(this, Session::quick)
    }

    /// Opens a game and hosts it, from a file that `save` wrote if one is named.
    #[func(gd_self)]
    fn host(this: Gd<Self>, #[opt(default = "")] save_path: GString) -> Code {
        Self::open(this, |protocol, settings| match save_path.is_empty() {
            true => Session::host(protocol, settings),
            false => Session::host(
                protocol,
                settings.world(Save::open(project("globalize_path", &save_path))?),
            ),
        })
    }

    /// Joins one of `get_games`, or an address, an invite or a join code. `connected` or `closed` follows.
    #[func(gd_self)]
    fn join(this: Gd<Self>, game: Variant) -> Code {
        let code = game
            .try_to::<VarDictionary>()
            .map_or(game, |it| it.get_or_nil("code"))
            .to_string();
        let listed = this
            .bind()
            .games
            .iter()
            .find(|it| code_of(it) == code)
            .map(Target::from);
        Self::open(this, |protocol, settings| {
            Session::join(protocol, listed.unwrap_or(code.trim().into()), settings)
        })
    }

    /// Leaves the game. `closed` follows, once the others have heard.
    #[func]
    fn leave(&self) {
        self.with(Session::leave);
    }
}

const NO_GAME: &str = "it is in no game; call `quick`, `host` or `join` first";

impl MusterSession {
    fn complain(&self, problem: impl std::fmt::Display) -> Code {
        push_error(vslice![format!("{}: {problem}", self.base().get_name())]);
        Code::FAILED
    }

    /// Gives the default while there is no game.
    fn with<R: Default>(&self, call: impl FnOnce(&mut Session) -> R) -> R {
        self.game
            .as_ref()
            .map(|it| call(&mut it.session.borrow_mut()))
            .unwrap_or_default()
    }

    fn attempt(&self, call: impl FnOnce(&mut Session) -> Result<(), Error>) -> Code {
        match self.with(|it| Some(call(it))) {
            Some(Ok(())) => Code::OK,
            Some(Err(error)) => self.complain(error),
            None => self.complain(NO_GAME),
        }
    }

    fn as_host(&self, call: impl FnOnce(&mut Host<'_>) -> Result<(), Error>) -> Code {
        self.attempt(|it| {
            call(
                &mut it
                    .as_host()
                    .ok_or(Error::NotAllowed("only the host can do this"))?,
            )
        })
    }

    /// For a call that runs scripts, during which the session must not be bound.
    fn in_game<R>(
        this: &Gd<Self>,
        call: impl FnOnce(&Rc<Game>) -> Result<R, Problem>,
    ) -> Option<R> {
        let game = this.bind().game.clone();
        (game.as_ref().map_or(Err(NO_GAME.into()), call))
            .map_err(|it| this.bind().complain(it))
            .ok()
    }

    fn open(
        mut this: Gd<Self>,
        start: impl FnOnce(&Protocol, Settings) -> Result<Session, Error>,
    ) -> Code {
        if this
            .bind()
            .with(|it| !matches!(it.status(), Status::Leaving | Status::Closed))
        {
            return this
                .bind()
                .complain("it is in a game already; call `leave` first");
        }
        Self::end(this.clone());
        let opened = Self::catalog(&this).and_then(|(catalog, root)| {
            let session =
                start(&catalog.protocol, this.bind().settings()?).map_err(|it| it.to_string())?;
            let (hooks, placed) = (
                Hooks {
                    spec_of,
                    attach,
                    input: MusterInput::variant,
                },
                specs_in(&root)?,
            );
            let game = Game::new(
                session,
                catalog,
                [this.clone().upcast(), root],
                this.bind().player_scene.clone(),
                hooks,
            );
            Ok((game, placed))
        });
        match opened {
            Ok((game, placed)) => {
                this.bind_mut().game = Some(game.clone());
                game.begin(placed);
                Code::OK
            }
            Err(problem) => {
                this.call_deferred("emit_signal", vslice!["closed", problem]);
                this.bind().complain(problem)
            }
        }
    }

    fn end(mut this: Gd<Self>) {
        let game = this.bind_mut().game.take();
        game.inspect(|it| it.end());
    }
}
