//! Makes seeds: real sessions play with the subject through a relay, which notes its steps.

use std::collections::BTreeMap;
use std::time::Duration;

use muster::transport::{ConnectionId, Transport, TransportEvent};
use muster::{Session, Status};
use muster_proto::__private::fuzzing::is_link_datagram;
use muster_sim::{Conditions, Machine, Network, SimTransport};

use super::carrier::{Carrier, Load};
use super::rig::{Output, Rig, Role, perform};
use super::socket::Outbound;
use super::step::{Deed, Line, Step, Wait};
use crate::game::{self, Game, Way};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Story {
    /// One guest, briefly.
    Visit,
    /// Two guests, for long enough that the rules do all that they can.
    Match,
    Loss,
    /// The other machines' rules differ from the subject's for a moment.
    Desync,
    /// Guests come with another version of the game.
    Mismatch,
    Ban,
    HandOver,
    HostCrash,
    /// The host is cut off until an heir has taken over, and then the two meet.
    Split,
}

impl Story {
    pub const ALL: [Self; 9] = {
        use Story::{Ban, Desync, HandOver, HostCrash, Loss, Match, Mismatch, Split, Visit};
        [
            Visit, Match, Loss, Desync, Mismatch, Ban, HandOver, HostCrash, Split,
        ]
    };
}

/// How a link's datagrams are noted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carriage {
    Raw,
    /// As the payloads and messages in them.
    Unwrapped,
}

/// Stands on the network in the subject's place.
struct Relay {
    rig: Rig,
    transport: SimTransport,
    carriage: Carriage,
    /// By the subject's connection: the network's, and this end of its link.
    lines: BTreeMap<Line, (ConnectionId, Carrier)>,
    steps: Vec<Vec<u8>>,
}

impl Relay {
    fn note(&mut self, step: Step<'_>) {
        self.steps.push(step.write());
        self.rig.apply(step);
    }

    fn line_of(&self, outer: ConnectionId) -> Option<Line> {
        let found = self.lines.iter().find(|(_, line)| line.0 == outer);
        found.map(|(&line, _)| line)
    }

    fn frame(&mut self, wait: Wait) {
        let mut arrivals = Vec::new();
        self.transport.receive(&mut |event| {
            arrivals.push(match event {
                TransportEvent::Datagram { connection, bytes } => (connection, Err(bytes.to_vec())),
                TransportEvent::Connected {
                    connection,
                    address,
                    binding,
                    ..
                } => (connection, Ok(Some((address, binding)))),
                TransportEvent::Closed { connection, .. } => (connection, Ok(None)),
                _ => return,
            });
        });
        let now = self.transport.now();
        for (outer, arrival) in arrivals {
            match (self.line_of(outer), arrival) {
                (Some(line), Err(datagram)) => self.pass_in(line, &datagram),
                (Some(line), Ok(Some((_, binding)))) => self.note(Step::Answer(line, binding)),
                (Some(line), Ok(None)) => self.note(Step::Close(line)),
                (None, Ok(Some((address, binding)))) => {
                    let line = Line(self.rig.lines() as u8);
                    self.lines.insert(line, (outer, Carrier::new(now)));
                    self.note(Step::Call(binding, address.as_str().as_bytes()));
                }
                (None, _) => {}
            }
        }
        self.note(Step::Frame(wait));
        self.pass_out();
    }

    fn pass_in(&mut self, line: Line, datagram: &[u8]) {
        if self.carriage == Carriage::Raw || !is_link_datagram(datagram) {
            return self.note(Step::Datagram(line, datagram));
        }
        let (_, carrier) = self.lines.get_mut(&line).unwrap();
        for load in carrier.unwrap(datagram, self.transport.now()) {
            self.note(match &load {
                Load::Payload(bytes) => Step::Payload(line, bytes),
                Load::Message(channel, way, bytes) => Step::Message(line, *channel, *way, bytes),
            });
        }
    }

    fn pass_out(&mut self) {
        let (now, transport) = (self.transport.now(), &mut self.transport);
        let is_raw = self.carriage == Carriage::Raw;
        let line = |inner: ConnectionId| Line(inner.0 as u8);
        for output in self.rig.outputs.drain(..) {
            match output {
                Output::Raw(Outbound::Dial(inner, address)) => {
                    let outer = transport.connect(&address, None).unwrap();
                    self.lines.insert(line(inner), (outer, Carrier::new(now)));
                }
                Output::Raw(Outbound::Close(inner)) => transport.close(self.lines[&line(inner)].0),
                Output::Raw(Outbound::Datagram(inner, bytes)) => {
                    if is_raw || !is_link_datagram(&bytes) {
                        transport.send(self.lines[&line(inner)].0, &bytes);
                    }
                }
                Output::Unwrapped(inner, load) if !is_raw => {
                    let (outer, carrier) = self.lines.get_mut(&line(inner)).unwrap();
                    let datagrams = carrier.wrap(Some(load), now);
                    datagrams.iter().for_each(|it| transport.send(*outer, it));
                }
                Output::Unwrapped(..) => {}
            }
        }
        for (outer, carrier) in self.lines.values_mut() {
            let datagrams = carrier.wrap(None, now);
            datagrams.iter().for_each(|it| transport.send(*outer, it));
        }
    }
}

struct Stage {
    network: Network,
    relay: Relay,
    others: Vec<Game>,
    /// The host's machine.
    desk: Machine,
}

impl Stage {
    fn play(&mut self, frames: usize, wait: Wait) {
        for _ in 0..frames {
            self.network.advance(wait.into());
            self.others.iter_mut().for_each(Game::frame);
            self.relay.frame(wait);
        }
    }

    fn add_guest(&mut self, story: Story) {
        let protocol = game::protocol(self.relay.rig.way);
        let protocol = match story {
            Story::Mismatch => protocol.version(2),
            _ => protocol,
        };
        let settings = game::settings("Bo").player("Cy").credentials([1, 2]);
        let settings = settings.transport(self.network.machine().transport());
        let session = Session::join(&protocol, self.desk.address(), settings);
        self.others.push(Game::new(session.unwrap()));
    }

    fn have_host(&mut self, role: Role, deed: Deed) {
        match role {
            Role::Host => {
                self.relay.note(Step::Do(deed));
                self.relay.pass_out();
            }
            Role::Guest => perform(deed, &mut self.others[0].session),
        }
    }
}

const QUICK: Wait = Wait(game::FRAME.as_millis() as u8);
/// 200 ms, which gets through timeouts in few steps.
const SLOW: Wait = Wait(129);

fn open(story: Story, (role, way): (Role, Way), carriage: Carriage) -> Stage {
    let network = Network::new(story as u64);
    let (own, other) = (network.machine(), network.machine());
    let mut transport = own.transport();
    transport.listen().unwrap();
    let mut stage = Stage {
        relay: Relay {
            rig: Rig::new(role, way),
            transport,
            carriage,
            lines: BTreeMap::new(),
            steps: Vec::new(),
        },
        others: Vec::new(),
        desk: if role == Role::Host { own } else { other },
        network,
    };
    if role == Role::Guest {
        let protocol = match story {
            Story::Mismatch => game::protocol(way).version(2),
            _ => game::protocol(way),
        };
        let settings = game::settings("Di").transport(stage.desk.transport());
        let host = Session::host(&protocol, settings);
        stage.others.push(Game::new(host.unwrap()));
    } else {
        stage.add_guest(story);
    }
    stage.relay.pass_out();
    stage
}

/// The steps of a story, in which the subject plays `role`.
pub fn tell(story: Story, (role, way): (Role, Way), carriage: Carriage) -> Vec<Vec<u8>> {
    let mut stage = open(story, (role, way), carriage);
    stage.play(14, QUICK);
    // A seed that does not get this far would leave the fuzzer at the door, and nobody would know.
    let guest = match role {
        Role::Host => &stage.others[0].session,
        Role::Guest => &stage.relay.rig.game.session,
    };
    let is_playing = guest.status() == Status::Live && guest.latest().len() > 2;
    assert_eq!(is_playing, story != Story::Mismatch, "{story:?}: {guest:?}");
    if !matches!(story, Story::Visit | Story::HostCrash) {
        stage.add_guest(story);
        stage.play(8, QUICK);
    }
    match story {
        Story::Visit | Story::Mismatch => {}
        Story::Match => {
            stage.have_host(role, Deed::Edit);
            stage.play(20, QUICK);
            stage.have_host(role, Deed::Block);
            stage.have_host(role, Deed::EndMatch);
            stage.have_host(role, Deed::Reload);
            stage.play(4, QUICK);
        }
        Story::Loss => {
            let bad = Conditions::new().loss(0.3).duplication(0.1);
            (stage.network).set_conditions(bad.reordering(0.2, Duration::from_millis(80)));
            stage.play(20, QUICK);
        }
        Story::Desync => {
            for is_faulty in [true, false] {
                stage.others[0].is_faulty = is_faulty;
                stage.play(14, QUICK);
            }
        }
        Story::Ban => {
            for deed in [Deed::Ban, Deed::Kick] {
                stage.have_host(role, deed);
                stage.play(3, QUICK);
            }
        }
        Story::HandOver => {
            stage.have_host(role, Deed::Leave);
            stage.play(28, QUICK);
        }
        Story::HostCrash | Story::Split => {
            stage.network.partition([&stage.desk]);
            stage.play(24, SLOW);
            if story == Story::Split {
                stage.network.heal();
                stage.play(24, SLOW);
            }
        }
    }
    let has_inherited = role == Role::Guest && matches!(story, Story::HandOver | Story::HostCrash);
    let subject = &stage.relay.rig.game.session;
    assert!(
        !has_inherited || subject.is_host(),
        "{story:?}: {subject:?}"
    );
    stage.relay.steps
}
