//! Carries the packets of `MusterPeer`, which is a script, and gives the tree a new one when it is due.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use godot::classes::GDScript;
use godot::prelude::*;
use muster::{EntityId, Error, PlayerId, Status, To};

use super::Game;
use crate::schema::Packet;

const PEER_SCRIPT: &str = "res://addons/muster/peer.gd";
/// A packet waits for this many of the newest spawns, if they are this recent.
const AWAITED_SPAWNS: (usize, Duration) = (16, Duration::from_secs(1));

/// Who a script means: `MusterSession.EVERYONE`, `MusterSession.HOST` or a player.
pub fn address(to: i64) -> To {
    match to {
        0 => To::Everyone,
        -1 => To::Host,
        player => To::Player(PlayerId::new(player.try_into().unwrap_or_default())),
    }
}

#[derive(Default)]
pub struct Packets {
    peer: RefCell<Option<Gd<RefCounted>>>,
    is_due: Cell<bool>,
    spawns: RefCell<VecDeque<(Instant, EntityId)>>,
}

impl Packets {
    pub fn renew_peer(&self) {
        self.is_due.set(true);
    }

    pub fn note_spawn(&self, id: EntityId) {
        let spawns = &mut *self.spawns.borrow_mut();
        spawns.truncate(AWAITED_SPAWNS.0 - 1);
        spawns.push_front((Instant::now(), id));
    }

    fn recent_spawns(&self) -> Vec<EntityId> {
        let spawns = self.spawns.borrow();
        spawns
            .iter()
            .take_while(|it| it.0.elapsed() < AWAITED_SPAWNS.1)
            .map(|it| it.1)
            .collect()
    }
}

impl Game {
    /// `mode` is a `MultiplayerPeer.TransferMode`.
    pub fn send_packet(&self, to: To, mode: i64, bytes: Vec<u8>) -> Result<(), Error> {
        match mode {
            0 => self.send_as::<0>(to, bytes),
            1 => self.send_as::<1>(to, bytes),
            _ => self.send_as::<2>(to, bytes),
        }
    }

    /// The host's packets are read when their tick is drawn, so that a call finds its node as it was.
    fn send_as<const MODE: u8>(&self, to: To, bytes: Vec<u8>) -> Result<(), Error> {
        let session = &mut *self.session.borrow_mut();
        match session.as_host() {
            Some(mut host) => host.send_timed(
                to,
                &Packet::<MODE> {
                    bytes,
                    after: self.packets.recent_spawns(),
                },
            ),
            None => session.send(
                to,
                &Packet::<MODE> {
                    bytes,
                    after: Vec::new(),
                },
            ),
        }
    }

    pub(super) fn emit_packets(&self) {
        if self.packets.peer.borrow().is_some() && !self.packets.is_due.get() {
            self.emit_packets_of::<2>();
            self.emit_packets_of::<1>();
            self.emit_packets_of::<0>();
        }
    }

    fn emit_packets_of<const MODE: u8>(&self) {
        let next = || self.session.borrow_mut().next_message::<Packet<MODE>>();
        for received in Vec::from_iter(std::iter::from_fn(next)) {
            let (from, bytes) = (
                received.from.map_or(0, PlayerId::number),
                PackedByteArray::from(received.message.bytes),
            );
            self.emit("packet_received", vslice![from, MODE, bytes]);
        }
    }

    fn multiplayer(&self) -> Option<Gd<Object>> {
        self.facade
            .is_instance_valid()
            .then(|| self.facade.get("multiplayer").try_to().ok())?
    }

    pub(super) fn open_peer(&self) {
        let is_live = self.session.borrow().status() == Status::Live;
        if !(self.catalog.carries_rpc && is_live && self.packets.is_due.take()) {
            return;
        }
        self.close_peer();
        let script = try_load::<GDScript>(PEER_SCRIPT).ok();
        let peer = script.and_then(|mut it| it.instantiate(vslice![self.facade]).try_to().ok());
        let Some((peer, mut multiplayer)): Option<(Gd<RefCounted>, _)> =
            peer.zip(self.multiplayer())
        else {
            return self.report(format!("`@rpc` calls need {PEER_SCRIPT}"));
        };
        multiplayer.set("multiplayer_peer", &peer.to_variant());
        self.packets.peer.replace(Some(peer));
    }

    pub(super) fn close_peer(&self) {
        let Some(mut peer) = self.packets.peer.take() else {
            return;
        };
        peer.call("close", &[]);
        // Godot's own default, with which `is_server` and `rpc` work alone.
        let offline = godot::classes::ClassDb::singleton().instantiate("OfflineMultiplayerPeer");
        if let Some(mut multiplayer) = self
            .multiplayer()
            .filter(|it| it.get("multiplayer_peer") == peer.to_variant())
        {
            multiplayer.set("multiplayer_peer", &offline);
        }
    }
}
