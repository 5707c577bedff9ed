//! A transport with a record of what happened to it.

use std::time::{Duration, Instant};

use muster::transport::{
    Address, ChannelBinding, CloseReason, ConnectionId, Fingerprint, Quic, QuicConfig, Transport,
    TransportEvent,
};

pub struct End {
    pub transport: Box<dyn Transport>,
    pub opened: Vec<(ConnectionId, ChannelBinding, Option<Fingerprint>)>,
    pub datagrams: Vec<Vec<u8>>,
    pub moved: Vec<Address>,
    pub closed: Vec<CloseReason>,
}

impl End {
    pub fn new(transport: impl Transport) -> Self {
        Self {
            transport: Box::new(transport),
            opened: Vec::new(),
            datagrams: Vec::new(),
            moved: Vec::new(),
            closed: Vec::new(),
        }
    }

    pub fn bind(config: QuicConfig) -> Self {
        Self::new(Quic::bind(config).unwrap())
    }

    pub fn guest() -> Self {
        Self::bind(QuicConfig::loopback())
    }

    pub fn host() -> Self {
        Self::guest().listening()
    }

    pub fn listening(mut self) -> Self {
        self.transport.listen().unwrap();
        self
    }

    pub fn address(&self) -> Address {
        self.transport.addresses().remove(0)
    }

    pub fn dial(&mut self, host: &Self) {
        let fingerprint = host.transport.fingerprint();
        self.transport
            .connect(&host.address(), fingerprint)
            .unwrap();
    }

    /// Dials `host`, and waits until both ends have the connection.
    pub fn join(&mut self, host: &mut Self) {
        let before = (self.opened.len(), host.opened.len());
        self.dial(host);
        until([self, host], |[a, b]| {
            a.opened.len() > before.0 && b.opened.len() > before.1
        });
    }

    /// The connection that opened last.
    pub fn connection(&self) -> ConnectionId {
        self.opened.last().unwrap().0
    }

    pub fn send(&mut self, datagram: &[u8]) {
        self.transport.send(self.connection(), datagram);
    }

    pub fn update(&mut self) {
        self.transport.flush();
        self.transport.receive(&mut |event| match event {
            TransportEvent::Connected {
                connection,
                binding,
                fingerprint,
                ..
            } => {
                self.opened.push((connection, binding, fingerprint));
            }
            TransportEvent::Datagram { bytes, .. } => self.datagrams.push(bytes.into()),
            TransportEvent::Moved { address, .. } => self.moved.push(address),
            TransportEvent::Closed { reason, .. } => self.closed.push(reason),
            other => panic!("{other:?}"),
        });
    }
}

/// Updates the ends until `done`. The deadline only turns a hang into a failure.
#[track_caller]
pub fn until<const N: usize>(
    mut ends: [&mut End; N],
    mut done: impl FnMut(&mut [&mut End; N]) -> bool,
) {
    let began = Instant::now();
    while !done(&mut ends) {
        assert!(
            began.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(1));
        ends.iter_mut().for_each(|end| end.update());
    }
}
