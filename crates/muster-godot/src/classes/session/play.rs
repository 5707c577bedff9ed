//! `MusterSession`'s calls for the rules: input, spawns, lag compensation, messages and saves.

use godot::global::Error as Code;
use godot::prelude::*;
use muster::{Error, PlayerId};

use super::settings::project;
use super::{MusterSession, NO_GAME};
use crate::game::address;

#[godot_api(secondary)]
impl MusterSession {
    /// Whether a guest is running this tick again after a correction. Play no sounds then.
    #[func]
    fn is_replay(&self) -> bool {
        self.with(|it| it.current_tick().is_some_and(|tick| tick.is_replay()))
    }

    /// In `_muster_tick` the number of the tick, and otherwise that of the one that is drawn.
    #[func]
    fn get_tick(&self) -> i64 {
        self.with(|it| {
            it.current_tick()
                .map(|tick| tick.tick())
                .unwrap_or_else(|| it.view().tick())
                .0 as i64
        })
    }

    /// On the host, writes every shared node to a file, for `host` to go on from.
    #[func]
    fn save(&self, path: GString) -> Code {
        self.attempt(|it| Ok(it.save()?.write(project("globalize_path", &path))?))
    }

    /// Sets one of `input_values` until it is set again. For one of `actions` it gives the strength in place
    /// of the devices, as a touch control or a bot would. Null takes it back.
    #[func]
    fn set_input(&self, name: GString, value: Variant) {
        let Some(game) = &self.game else { return };
        let given = (game.catalog.input.as_ref())
            .map(|it| it.give(&mut game.input.borrow_mut(), &name.to_string(), &value));
        if let Err(problem) =
            given.unwrap_or_else(|| Err(format!("`{name}` is not in `input_values`")))
        {
            game.report(problem);
        }
    }

    /// Spawns one of `scenes` on every machine, for a player or for nobody, and returns its node. The host can
    /// at any time. In `_muster_tick`, that player's machine spawns it at once too.
    #[func(gd_self)]
    fn spawn(
        this: Gd<Self>,
        scene: Gd<PackedScene>,
        #[opt(default = 0)] player: u32,
    ) -> Option<Gd<Node>> {
        Self::in_game(&this, |game| {
            game.spawn(&scene, (player != 0).then_some(PlayerId::new(player)))
        })
    }

    /// On the host, calls `judge` while the shared nodes stand where that player saw them when it gave this
    /// tick's input, and returns its result. Cast a shot's ray in there.
    #[func(gd_self)]
    fn as_seen_by(this: Gd<Self>, player: u32, judge: Callable) -> Variant {
        Self::in_game(&this, |game| game.as_seen_by(PlayerId::new(player), &judge))
            .unwrap_or_default()
    }

    /// Sends one of `messages` to `EVERYONE`, to the `HOST` or to a player. It arrives once, and in order.
    #[func]
    fn send(&self, name: StringName, value: Variant, #[opt(default = 0)] to: i64) -> Code {
        let ty = self
            .game
            .as_ref()
            .map(|game| game.catalog.messages.iter().find(|it| it.name == name));
        match ty.map(|it| {
            it.ok_or("it is not in `messages`".into())
                .and_then(|it| it.wrap(&value))
        }) {
            Some(Ok(message)) => self.attempt(|it| it.send(address(to), &message)),
            Some(Err(problem)) => self.complain(format!("`{name}` cannot be sent: {problem}")),
            None => self.complain(NO_GAME),
        }
    }

    /// For `MusterPeer`: sends a packet with a `MultiplayerPeer.TransferMode`.
    #[func]
    fn send_packet(&self, to: i64, mode: i64, bytes: PackedByteArray) -> Code {
        match self
            .game
            .as_ref()
            .map(|it| it.send_packet(address(to), mode, bytes.to_vec()))
        {
            // Whoever has left is reported by a signal.
            Some(Ok(()) | Err(Error::UnknownPlayer(_) | Error::NotConnected)) => Code::OK,
            Some(Err(error)) => self.complain(error),
            None => self.complain(NO_GAME),
        }
    }
}
