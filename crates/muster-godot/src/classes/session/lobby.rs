//! `MusterSession`'s roster, lobby and status.

use godot::global::Error as Code;
use godot::prelude::*;
use muster::{PlayerId, Session, Team};

use super::MusterSession;
use crate::game::phase_number;

#[godot_api(secondary)]
impl MusterSession {
    /// The players, in the order in which they joined. Each has `id`, `name`, `team` (or -1), `ready` and `away`.
    #[func]
    fn get_players(&self) -> Array<VarDictionary> {
        let describe = |it: &muster::Player| {
            vdict! {
                "id" => it.id().number(), "name" => it.name(), "team" => it.team().map_or(-1, |Team(team)| i32::from(team)),
                "ready" => it.is_ready(), "away" => it.is_away(),
            }
        };
        self.with(|it| it.roster().players().map(describe).collect())
    }

    /// The name of a player, or "" if it has left.
    #[func]
    fn get_name_of(&self, player: u32) -> String {
        self.with(|it| {
            it.roster()
                .get(PlayerId::new(player))
                .map(|it| it.name().to_owned())
                .unwrap_or_default()
        })
    }

    /// The local player's id, or 0 until it has a seat.
    #[func]
    fn get_player(&self) -> u32 {
        self.with(|it| it.player().map_or(0, PlayerId::number))
    }

    /// The id of the host's player, or 0 for a dedicated host.
    #[func]
    fn get_host(&self) -> u32 {
        self.with(|it| it.roster().host().map_or(0, PlayerId::number))
    }

    /// Whether this machine hosts. With `migration`, that can change.
    #[func]
    fn is_host(&self) -> bool {
        self.with(|it| it.is_host())
    }

    /// Whether this guest could take over now.
    #[func]
    fn is_heir(&self) -> bool {
        self.with(|it| it.is_heir())
    }

    /// One of the `PHASE_` constants.
    #[func]
    fn get_phase(&self) -> i64 {
        self.with(|it| phase_number(it.phase()))
    }

    /// The seconds until a ready check starts the match, or 0.
    #[func]
    fn get_time_to_start(&self) -> f64 {
        self.with(|it| it.countdown().unwrap_or_default().as_secs_f64())
    }

    /// Text that leads a friend's `join` to the present host, and to no impostor.
    #[func]
    fn get_invite(&self) -> String {
        self.with(|it| it.invite().map(|it| it.to_string()).unwrap_or_default())
    }

    /// Totals since the session began: `bytes_sent`, `bytes_received`, and a guest's `corrections`.
    #[func]
    fn get_stats(&self) -> VarDictionary {
        let stats = self.with(|it| it.stats());
        vdict! {
            "bytes_sent" => stats.bytes_sent as i64, "bytes_received" => stats.bytes_received as i64,
            "corrections" => stats.prediction.corrections as i64,
        }
    }

    /// Ticks or clears the local player's ready box.
    #[func]
    fn set_ready(&self, ready: bool) {
        self.with(|it| it.set_ready(ready));
    }

    /// Asks to move the local player to a team. It is granted in the lobby, if that team is smaller.
    #[func]
    fn choose_team(&self, team: u8) {
        self.with(|it| it.player().map(|player| it.choose_team(player, Team(team))));
    }

    /// Starts the match from the lobby.
    #[func]
    fn start(&self) -> Code {
        self.attempt(Session::start)
    }

    /// On the host, ends the match.
    #[func]
    fn end_match(&self) -> Code {
        self.as_host(|host| {
            host.end();
            Ok(())
        })
    }

    /// On the host, goes back to the lobby. The nodes stay: free those of the last match.
    #[func]
    fn return_to_lobby(&self) -> Code {
        self.as_host(|host| {
            host.return_to_lobby();
            Ok(())
        })
    }

    /// On the host, removes a player, who is shown the reason.
    #[func]
    fn kick(&self, player: u32, #[opt(default = "")] reason: GString) -> Code {
        self.as_host(|host| host.kick(PlayerId::new(player), &reason.to_string()))
    }
}
