//! The receive path: reads packets, accepts connections and runs timers.

use std::time::Instant;

use bytes::BytesMut;
use quinn_proto::{ConnectionHandle, DatagramEvent, EndpointEvent, Incoming};
use quinn_udp::RecvMeta;

use super::meter::Work;
use super::peer::{PIGGYBACK_WINDOW, Peer, PeerState};
use super::{Quic, outbound};
use crate::transport::limiter::Initiator;
use crate::transport::{MAX_DATAGRAM, TransportEvent};

/// The most system calls on one socket in one frame, so that a flood cannot stall the game.
const MAX_READS: usize = 16_384 / quinn_udp::BATCH_SIZE;
/// No QUIC packet of ours is longer.
const MAX_PACKET: usize = 1500;
/// The bit of a first byte that marks the packets of a handshake.
const LONG_HEADER: u8 = 0x80;

type Handler<'a> = &'a mut dyn FnMut(TransportEvent<'_>);

impl Quic {
    pub(super) fn receive_at(&mut self, now: Instant, handler: Handler<'_>) {
        self.finish_lookups(now, handler);
        self.report_forbidden(handler);
        self.read_sockets(now, handler);
        self.send_probes(now, handler);
        self.run_timers(now, handler);
        self.transmit_due(now);
        self.stopwatch.switch(None);
    }

    fn read_sockets(&mut self, now: Instant, handler: Handler<'_>) {
        let mut batch = std::mem::take(&mut self.batch);
        for socket in 0..self.sockets.len() {
            for _ in 0..MAX_READS {
                self.stopwatch.switch(Some(Work::SystemCalls));
                let more = self.sockets[socket].receive(&mut batch);
                self.stopwatch.switch(Some(Work::Encryption));
                for (meta, packet) in batch.packets() {
                    self.stats.packets_received += 1;
                    self.stats.bytes_received += packet.len() as u64;
                    let taken = self.take_packet(socket, meta, packet, now, handler);
                    self.stats.dropped += u64::from(!taken);
                }
                if !more {
                    break;
                }
            }
        }
        self.batch = batch;
    }

    /// Returns whether the packet was of any use.
    fn take_packet(
        &mut self,
        socket: usize,
        meta: &RecvMeta,
        packet: &[u8],
        now: Instant,
        handler: Handler<'_>,
    ) -> bool {
        if packet.len() > MAX_PACKET {
            return false;
        }
        // quinn may retain part of a handshake packet, which would pin a whole shared block.
        let from_block = packet.first().is_some_and(|byte| byte & LONG_HEADER == 0);
        let owned = match from_block {
            true => outbound::copy_to_block(&mut self.inbound, packet),
            false => BytesMut::from(packet),
        };
        self.scratch.clear();
        let endpoint = &mut self.endpoint;
        let event = endpoint.handle(now, meta.addr, meta.dst_ip, None, owned, &mut self.scratch);
        if !matches!(event, Some(DatagramEvent::ConnectionEvent(..))) {
            self.probes.heard(meta.addr);
        }
        match event {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                let Some(Some(peer)) = self.peers.get_mut(handle.0) else {
                    return false;
                };
                if peer.state != PeerState::Open {
                    self.probes.heard(meta.addr);
                }
                peer.quic.handle_event(event);
                let taken = peer.took_frames(from_block);
                self.report(handle, now, handler);
                taken
            }
            Some(DatagramEvent::NewConnection(incoming)) => self.answer(socket, incoming, now),
            Some(DatagramEvent::Response(response)) => {
                if response.size <= packet.len() {
                    self.queue_packet(socket, &response);
                }
                false
            }
            None => false,
        }
    }

    /// Handles the first packet of a new connection. Returns false if the connection is refused.
    fn answer(&mut self, socket: usize, incoming: Incoming, now: Instant) -> bool {
        let initiator = Initiator::at(incoming.remote_address().ip());
        // Keep no state until a Retry has validated the address.
        if !incoming.remote_address_validated() {
            match self.endpoint.retry(incoming, &mut self.scratch) {
                Ok(retry) => self.queue_packet(socket, &retry),
                Err(error) => self.endpoint.ignore(error.into_incoming()),
            }
            return true;
        }
        if self.handles.len() >= self.config.max_connections
            || !self.limiter.try_acquire(initiator, now)
        {
            let refusal = self.endpoint.refuse(incoming, &mut self.scratch);
            self.queue_packet(socket, &refusal);
            return false;
        }
        match self.endpoint.accept(incoming, now, &mut self.scratch, None) {
            Ok((handle, quic)) => {
                let (id, state) = (self.next_id(), PeerState::Accepting(initiator));
                let peer = Peer::new(id, quic, socket, state, now, self.config.timeout);
                self.add_peer(handle, peer);
                true
            }
            Err(error) => {
                self.limiter.release(initiator);
                if let Some(response) = error.response {
                    self.queue_packet(socket, &response);
                }
                false
            }
        }
    }

    /// Hands a connection's events to the session and to the endpoint, and frees it once it has
    /// ended.
    fn report(&mut self, handle: ConnectionHandle, now: Instant, handler: Handler<'_>) {
        let Some(peer) = &mut self.peers[handle.0] else {
            return;
        };
        let state = peer.state;

        loop {
            // Datagrams come after the event that opens a connection, and before the one that ends it.
            while peer.state == PeerState::Open
                && let Some(bytes) = peer.quic.datagrams().recv()
            {
                if bytes.len() > MAX_DATAGRAM {
                    self.stats.dropped += 1;
                    continue;
                }
                let (connection, bytes) = (peer.id, &bytes[..]);
                self.stopwatch.switch(None);
                handler(TransportEvent::Datagram { connection, bytes });
                self.stopwatch.switch(Some(Work::Encryption));
            }
            let Some(event) = peer.next_event(now) else {
                break;
            };

            handler(event);
        }
        if let PeerState::Accepting(initiator) = state
            && peer.state != state
        {
            self.limiter.release(initiator);
        }
        while let Some(event) = peer.quic.poll_endpoint_events() {
            if let Some(answer) = self.endpoint.handle_event(handle, event) {
                peer.quic.handle_event(answer);
            }
        }
        if peer.quic.is_drained() || peer.is_expired(now) {
            if !peer.quic.is_drained() {
                self.endpoint.handle_event(handle, EndpointEvent::drained());
            }
            self.handles.remove(&peer.id);
            self.peers[handle.0] = None;
        } else if !peer.is_carrying(now) {
            self.schedule(handle);
        }
    }

    /// Runs the timers of idle connections. Those that carry datagrams run theirs as they send, and
    /// a periodic sweep finds the ones that have gone idle.
    fn run_timers(&mut self, now: Instant, handler: Handler<'_>) {
        if now >= self.next_sweep {
            self.next_sweep = now + PIGGYBACK_WINDOW;
            for handle in (0..self.peers.len()).map(ConnectionHandle) {
                self.report(handle, now, handler);
            }
        }
        let mut index = 0;
        while let Some(&handle) = self.watched.get(index) {
            match &mut self.peers[handle.0] {
                Some(peer) if peer.watched && !peer.is_carrying(now) => {
                    if peer.quic.poll_timeout().is_some_and(|at| at <= now) {
                        peer.quic.handle_timeout(now);
                        self.report(handle, now, handler);
                    }
                    index += 1;
                }
                gone => {
                    gone.iter_mut().for_each(|peer| peer.watched = false);
                    self.watched.swap_remove(index);
                }
            }
        }
    }
}
