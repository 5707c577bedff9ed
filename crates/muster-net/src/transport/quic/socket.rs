//! One UDP socket, which sends and receives in batches.

use std::io::{self, ErrorKind, IoSliceMut};
use std::net::{IpAddr, SocketAddr, UdpSocket};

use quinn_udp::{BATCH_SIZE, RecvMeta, UdpSocketState};

use crate::Permission;
use crate::platform::interfaces::Interface;
use crate::platform::permission;
use crate::platform::udp::{self, Queued, SEND_BATCH};

/// The requested size of the kernel's buffers. A host gets a packet from every guest at once.
const KERNEL_BUFFER: usize = 4 << 20;
/// With receive offload, one read holds up to this many bytes of one sender's packets.
const SLOT: usize = 1 << 16;
/// The most packets in one transmit.
const MAX_SEGMENTS: usize = 16;

pub struct Socket {
    udp: UdpSocket,
    state: UdpSocketState,
    local: SocketAddr,
    interface: Option<Interface>,
    queue: Vec<Queued>,
    bytes: Vec<u8>,
    /// The addresses that the system has refused packets to, for want of a permission.
    pub forbidden: Vec<(SocketAddr, Permission)>,
}

impl Socket {
    pub fn bind(address: SocketAddr, interface: Option<Interface>) -> io::Result<Self> {
        let domain = socket2::Domain::for_address(address);
        let socket = socket2::Socket::new(domain, socket2::Type::DGRAM, None)?;
        if address.is_ipv6() {
            socket.set_only_v6(true)?;
        }
        // Smaller buffers only cost packets under load.
        let _ = socket.set_recv_buffer_size(KERNEL_BUFFER);
        let _ = socket.set_send_buffer_size(KERNEL_BUFFER);
        socket.bind(&address.into())?;
        let udp = UdpSocket::from(socket);
        Ok(Self {
            state: UdpSocketState::new((&udp).into())?,
            local: udp.local_addr()?,
            udp,
            interface,
            queue: Vec::new(),
            bytes: Vec::new(),
            forbidden: Vec::new(),
        })
    }

    pub fn local(&self) -> SocketAddr {
        self.local
    }

    /// How well placed the socket is to reach `ip`, higher being better, if it can at all.
    pub fn reach(&self, ip: IpAddr) -> Option<u8> {
        let local = self.local.ip();
        if local.is_ipv4() != ip.is_ipv4() {
            return None;
        }
        let near = self
            .interface
            .as_ref()
            .is_some_and(|it| it.is_on_subnet(ip));
        let possible = local.is_unspecified() || local.is_loopback() == ip.is_loopback();
        possible.then_some(near.into())
    }

    pub fn max_segments(&self) -> usize {
        self.state.max_gso_segments().min(MAX_SEGMENTS)
    }

    /// Queues what QUIC wrote into `buffer`, and returns whether the batch is full.
    pub fn queue(&mut self, transmit: &quinn_proto::Transmit, buffer: &[u8]) -> bool {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&buffer[..transmit.size]);
        self.queue.push(Queued {
            destination: transmit.destination,
            // On a socket for every address, an answer must come from the one that was dialled.
            source: transmit.src_ip.filter(|_| self.local.ip().is_unspecified()),
            bytes: start..self.bytes.len(),
            segment: transmit.segment_size,
        });
        self.queue.len() >= SEND_BATCH
    }

    pub fn has_queued(&self) -> bool {
        !self.queue.is_empty()
    }

    /// Sends the batch. A packet that the system refuses counts as lost.
    pub fn flush(&mut self) {
        let mut rest = &self.queue[..];
        while !rest.is_empty() {
            rest = &rest[udp::send_many(&self.udp, rest, &self.bytes)..];
            // The error that stopped the batch may have been another guest's, so try once more.
            if let Some(next) = rest.split_off_first() {
                let transmit = quinn_udp::Transmit {
                    destination: next.destination,
                    ecn: None,
                    contents: &self.bytes[next.bytes.clone()],
                    segment_size: next.segment,
                    src_ip: next.source,
                };
                if let Err(error) = self.state.try_send((&self.udp).into(), &transmit) {
                    tracing::debug!(%error, to = %next.destination, "a packet was not sent");
                    let lacked = permission::lacked(&error, next.destination.ip());
                    self.forbidden
                        .extend(lacked.map(|it| (next.destination, it)));
                }
            }
        }
        self.queue.clear();
        self.bytes.clear();
    }

    /// Fills `batch`, and returns whether there may be more to read.
    pub fn receive(&self, batch: &mut ReceiveBatch) -> bool {
        let mut slots = batch.bytes.chunks_mut(SLOT);
        let mut slots: [_; BATCH_SIZE] =
            std::array::from_fn(|_| IoSliceMut::new(slots.next().unwrap_or_default()));
        let outcome = (self.state).recv((&self.udp).into(), &mut slots, &mut batch.meta);
        batch.count = *outcome.as_ref().unwrap_or(&0);
        match outcome {
            Ok(count) => count == BATCH_SIZE || !udp::READS_IN_BATCHES,
            // Windows reports here that an earlier packet was unreachable. More may be waiting.
            Err(error) => error.kind() != ErrorKind::WouldBlock,
        }
    }

    /// Has the system report a vanished peer as an error on this socket, as Windows always does.
    #[cfg(all(test, target_os = "linux"))]
    pub fn report_resets(&self) {
        (self.state.enable_transport_errors((&self.udp).into())).unwrap();
    }
}

impl AsRef<UdpSocket> for Socket {
    fn as_ref(&self) -> &UdpSocket {
        &self.udp
    }
}

/// The packets of one system call.
#[derive(Default)]
pub struct ReceiveBatch {
    bytes: Vec<u8>,
    meta: Vec<RecvMeta>,
    count: usize,
}

impl ReceiveBatch {
    pub fn new() -> Self {
        Self {
            bytes: vec![0; SLOT * BATCH_SIZE],
            meta: vec![RecvMeta::default(); BATCH_SIZE],
            count: 0,
        }
    }

    pub fn packets(&self) -> impl Iterator<Item = (&RecvMeta, &[u8])> {
        let runs = self.meta.iter().zip(self.bytes.chunks(SLOT));
        runs.take(self.count).flat_map(|(meta, slot)| {
            let run = &slot[..meta.len.min(SLOT)];
            let empty = run.is_empty().then_some(run);
            let packets = run.chunks(meta.stride.max(1)).chain(empty);
            packets.map(move |packet| (meta, packet))
        })
    }
}
