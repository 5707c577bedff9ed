//! Turns a session's events and messages into signals.

use godot::global::push_warning;
use godot::prelude::*;
use muster::{Event, Phase, PlayerId};

use super::Game;

/// `MusterSession.Phase`.
pub fn phase_number(phase: Phase) -> i64 {
    match phase {
        Phase::Lobby => 0,
        Phase::Playing => 1,
        _ => 2,
    }
}

impl Game {
    /// Acts on the events that concern the nodes. Scripts hear of them once the nodes are up to date.
    pub(super) fn take_events(&self) -> Vec<Event> {
        let events = Vec::from_iter(std::iter::from_fn(|| {
            self.session.borrow_mut().next_event()
        }));
        for event in &events {
            // A host's nodes are the truth, and may be ahead of its world.
            if matches!(event, Event::Connected | Event::Synced) && !self.session.borrow().is_host()
            {
                self.role.set(None);
            }
            if matches!(
                event,
                Event::Connected | Event::Hosting | Event::HostChanged { .. } | Event::MessagesLost
            ) {
                self.packets.renew_peer();
            }
        }
        events
    }

    pub(super) fn emit_events(&self, events: Vec<Event>) {
        let mut roster_changed = false;
        for event in events {
            let mut of_player = |signal, player: PlayerId, name: String| {
                roster_changed = true;
                self.emit(signal, vslice![player.number(), name]);
            };
            let warn = |words: String| push_warning(vslice![format!("Muster: {words}")]);
            match event {
                Event::Connected => self.emit("connected", &[]),
                Event::Hosting => self.emit("hosting", &[]),
                Event::Synced => self.emit("synced", &[]),
                Event::Joined { player, name } => of_player("player_joined", player, name),
                Event::Left { player, name, .. } => of_player("player_left", player, name),
                Event::Away { player, name } => of_player("player_away", player, name),
                Event::Back { player, name } => of_player("player_back", player, name),
                Event::HostChanged { player, name } => of_player("host_changed", player, name),
                Event::PlayerChanged { .. } | Event::Loaded { .. } => roster_changed = true,
                Event::PhaseChanged(phase) => {
                    self.emit("phase_changed", vslice![phase_number(phase)])
                }
                Event::HostAway | Event::HostRestarting(_) => self.emit("host_away", &[]),
                Event::HostBack => self.emit("host_back", &[]),
                Event::MessagesLost => self.emit("messages_lost", &[]),
                Event::Clamped { field, value } => {
                    warn(format!("`{field}` cannot hold {value}; widen its range"))
                }
                Event::ListingFailed(error) => warn(error.to_string()),
                Event::PermissionNeeded(permission) => warn(permission.to_string()),
                Event::RecordingStopped(error) | Event::AutosaveFailed(error) => {
                    warn(error.to_string())
                }
                _ => {}
            }
        }
        if roster_changed {
            self.emit("roster_changed", &[]);
        }
    }

    pub(super) fn emit_messages(&self) {
        for ty in &self.catalog.messages {
            // Those that a handler sends to itself wait for the next frame.
            let next = || {
                self.session
                    .borrow_mut()
                    .next_message_dynamic(&ty.definition)
            };
            for received in Vec::from_iter(std::iter::from_fn(next)) {
                let from = received.from.map_or(0, PlayerId::number);
                self.emit(
                    "message_received",
                    vslice![ty.name, ty.unwrap(&received.message), from],
                );
            }
        }
    }
}
