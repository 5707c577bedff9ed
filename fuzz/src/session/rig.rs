//! The subject and its connections. It keeps the rules of a transport, whatever the steps say.

use std::mem;
use std::sync::LazyLock;
use std::time::Duration;

use muster::transport::{
    Address, ChannelBinding, CloseReason, ConnectionId, Transport, TransportEvent,
};
use muster::{Save, Session};
use muster_proto::__private::fuzzing::is_link_datagram;
use muster_sim::Network;

use super::carrier::{Carrier, Load};
use super::socket::{Inbound, Outbound, Socket};
use super::step::{Deed, Line, Step};
use crate::game::{self, Game, Score, Way};

/// Those of any network's first two machines: the subject's, and that of the host of a guest.
static ADDRESSES: LazyLock<[Address; 2]> = LazyLock::new(|| {
    let network = Network::new(0);
    [(); 2].map(|()| network.machine().address())
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Host,
    Guest,
}

enum State {
    Dialled(Address),
    Open(Box<Far>),
    Closed,
}

/// The other end of an open connection.
struct Far {
    carrier: Carrier,
    loses_inbound: bool,
    loses_outbound: bool,
}

/// What the subject did in a frame.
pub enum Output {
    Raw(Outbound),
    Unwrapped(ConnectionId, Load),
}

pub struct Rig {
    pub game: Game,
    pub outputs: Vec<Output>,
    pub way: Way,
    role: Role,
    socket: Socket,
    /// By connection.
    states: Vec<State>,
}

fn address(bytes: &[u8]) -> Address {
    let text = String::from_utf8_lossy(bytes);
    Address::new(&text[..text.floor_char_boundary(Address::MAX_LEN)])
}

impl Rig {
    pub fn new(role: Role, way: Way) -> Self {
        let socket = Socket::at(ADDRESSES[0].clone());
        let (protocol, settings) = (game::protocol(way), game::settings("Ada"));
        let settings = settings.transport(socket.clone());
        let session = match role {
            Role::Host => Session::host(&protocol, settings),
            Role::Guest => Session::join(&protocol, &ADDRESSES[1], settings),
        };
        let mut rig = Self {
            game: Game::new(session.unwrap()),
            outputs: Vec::new(),
            way,
            role,
            socket,
            states: Vec::new(),
        };
        rig.collect();
        rig
    }

    /// How many connections have begun.
    pub fn lines(&self) -> usize {
        self.states.len()
    }

    fn connection(&self, Line(line): Line) -> ConnectionId {
        ConnectionId(u64::from(line) % self.states.len().max(1) as u64)
    }

    fn far(&mut self, connection: ConnectionId) -> Option<&mut Far> {
        match self.states.get_mut(connection.0 as usize)? {
            State::Open(far) => Some(far),
            State::Dialled(_) | State::Closed => None,
        }
    }

    fn report(&self, event: TransportEvent<'static>) {
        self.socket.queues().inbound.push(Inbound::Event(event));
    }

    pub fn apply(&mut self, step: Step<'_>) {
        match step {
            Step::Frame(wait) => self.frame(wait.into()),
            Step::Call(binding, from) => {
                let connection = self.socket.queues().new_connection();
                self.states.push(State::Dialled(address(from)));
                self.open(connection, binding);
            }
            Step::Answer(line, binding) => self.open(self.connection(line), binding),
            Step::Close(line) => {
                let (connection, reason) = (self.connection(line), CloseReason::TimedOut);
                if let Some(state) = self.states.get_mut(connection.0 as usize)
                    && !matches!(mem::replace(state, State::Closed), State::Closed)
                {
                    self.report(TransportEvent::Closed { connection, reason });
                }
            }
            Step::Move(line, to) => {
                let (connection, address) = (self.connection(line), address(to));
                if self.far(connection).is_some() {
                    self.report(TransportEvent::Moved {
                        connection,
                        address,
                    });
                }
            }
            Step::Datagram(line, bytes) => self.deliver(self.connection(line), bytes.into()),
            Step::Payload(line, bytes) => {
                self.carry(self.connection(line), Some(Load::Payload(bytes.into())));
            }
            Step::Message(line, channel, delivery, bytes) => {
                let load = Load::Message(channel, delivery, bytes.into());
                self.carry(self.connection(line), Some(load));
            }
            Step::LoseInbound(line) => {
                (self.far(self.connection(line)).into_iter())
                    .for_each(|it| it.loses_inbound = true);
            }
            Step::LoseOutbound(line) => {
                (self.far(self.connection(line)).into_iter())
                    .for_each(|it| it.loses_outbound = true);
            }
            Step::Do(deed) => {
                perform(deed, &mut self.game.session);
                self.collect();
            }
        }
    }

    fn open(&mut self, connection: ConnectionId, binding: ChannelBinding) {
        let Some(State::Dialled(address)) = self.states.get(connection.0 as usize) else {
            return;
        };
        self.report(TransportEvent::Connected {
            connection,
            address: address.clone(),
            binding,
            fingerprint: None,
        });
        self.states[connection.0 as usize] = State::Open(Box::new(Far {
            carrier: Carrier::new(self.socket.now()),
            loses_inbound: false,
            loses_outbound: false,
        }));
    }

    fn deliver(&mut self, connection: ConnectionId, datagram: Vec<u8>) {
        if (self.far(connection)).is_some_and(|far| !mem::take(&mut far.loses_inbound)) {
            (self.socket.queues().inbound).push(Inbound::Datagram(connection, datagram));
        }
    }

    fn carry(&mut self, connection: ConnectionId, load: Option<Load>) {
        let now = self.socket.now();
        let datagrams = self.far(connection).map(|far| far.carrier.wrap(load, now));
        for datagram in datagrams.into_iter().flatten() {
            self.deliver(connection, datagram);
        }
    }

    fn frame(&mut self, time: Duration) {
        self.outputs.clear();
        self.socket.queues().elapsed += time;
        (0..self.states.len() as u64).for_each(|line| self.carry(ConnectionId(line), None));
        self.game.frame();
        self.collect();
    }

    fn collect(&mut self) {
        let (now, sent) = (
            self.socket.now(),
            mem::take(&mut self.socket.queues().outbound),
        );
        for outbound in sent {
            match &outbound {
                Outbound::Dial(_, address) => self.states.push(State::Dialled(address.clone())),
                Outbound::Close(connection) => self.states[connection.0 as usize] = State::Closed,
                &Outbound::Datagram(connection, ref bytes) => {
                    if let Some(far) = self.far(connection)
                        && is_link_datagram(bytes)
                        && !mem::take(&mut far.loses_outbound)
                    {
                        let loads = far.carrier.unwrap(bytes, now).into_iter();
                        (self.outputs).extend(loads.map(|it| Output::Unwrapped(connection, it)));
                    }
                }
            }
            self.outputs.push(Output::Raw(outbound));
        }
    }

    /// Lets the subject read its last datagrams, and checks what must hold whatever they were.
    pub fn finish(mut self) {
        self.frame(game::FRAME);
        let session = &self.game.session;
        game::look(session.latest());
        std::hint::black_box((session.stats(), session.guest_stats(), session.invite()));
        if let Ok(save) = session.save() {
            Save::from_bytes(save.as_bytes()).expect("a save that was just made opens");
        }
        // One that gave way to a rival holds that host's world.
        let has_always_hosted = session.is_host() && session.roster().epoch() == Default::default();
        if self.role == Role::Host && has_always_hosted {
            game::assert_landmark_stands(session.latest());
        }
    }
}

pub fn perform(deed: Deed, session: &mut Session) {
    let newest = session.roster().players().last().map(|it| it.id());
    match (deed, session.as_host().zip(newest)) {
        (Deed::Leave, _) => session.leave(),
        (Deed::Kick, Some((mut host, player))) => _ = host.kick(player, "rude"),
        (Deed::Ban, Some((mut host, player))) => _ = host.ban(player, "ruder"),
        (Deed::EndMatch, Some((mut host, _))) => host.end(),
        (Deed::Block, Some((mut host, _))) => host.announce_block(Duration::from_secs(1)),
        (Deed::Reload, Some((mut host, _))) => host.reload(),
        (Deed::Edit, Some((mut host, _))) => _ = host.set_value(Score::default()),
        (_, None) => {}
    }
}
