//! Many sessions on one port.

#[cfg(feature = "agones")]
mod agones;
mod placement;
mod rooms;
mod shutdown;
mod threads;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::time::{Duration, Instant};

use muster::server::{OpenError, Room, Server, ServerSettings};
use muster::transport::{Quic, QuicConfig};
use muster::{Departure, Event, RoomName, Session, Settings, Status};
use muster_sim::Machine;

use crate::game::{self, Chat, Label};
use crate::table::{Peer, Table};

/// A room that holds an entity with its name, and does what its guests say.
pub struct Arena {
    session: Session,
    frames: usize,
    departures: Vec<Departure>,
    is_draining: bool,
}

impl Arena {
    fn open(name: &RoomName, settings: Settings) -> Result<Self, OpenError> {
        if name.as_str() == "forbidden" {
            return Err("not this one".into());
        }
        let mut session = Session::host(&game::protocol(), settings)?;
        let mut host = session.as_host().unwrap();
        if host.view().is_empty() {
            host.spawn(Label(name.to_string()))?;
        }
        Ok(Self {
            session,
            frames: 0,
            departures: Vec::new(),
            is_draining: false,
        })
    }
}

impl Room for Arena {
    fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    fn frame(&mut self) {
        self.frames += 1;
        self.session.update();
        while let Some(event) = self.session.next_event() {
            if let Event::Leaving(leaver) = event {
                self.departures.push(leaver.reason);
            }
        }
        while let Some(mut tick) = self.session.next_tick() {
            tick.as_host().into_iter().for_each(game::rules);
        }
        while let Some(said) = self.session.next_message::<Chat>() {
            match &said.message.0[..] {
                "panic" => {
                    self.session
                        .as_host()
                        .unwrap()
                        .spawn(Label("half done".into()))
                        .unwrap();
                    // Unlike `panic!`, it prints nothing.
                    std::panic::resume_unwind(Box::new("the rules have a fault"));
                }
                "hang" => threads::hang(),
                "end" => self.session.leave(),
                _ => {}
            }
        }
    }

    fn draining(&mut self) {
        self.is_draining = true;
    }
}

/// A server on a simulated network, which runs whenever its table does.
pub struct Farm {
    table: Table,
    machine: Machine,
    server: Rc<RefCell<Option<Server<Arena>>>>,
}

impl Farm {
    /// `rules` adds to the settings of each room.
    fn new(
        settings: ServerSettings,
        rules: impl Fn(&RoomName, Settings) -> Settings + Send + Sync + 'static,
    ) -> Self {
        let mut table = Table::new();
        let (machine, server) = (table.network.machine(), Rc::new(RefCell::new(None)));
        let running = server.clone();
        table.listings = true;
        table.each_frame =
            Box::new(move || running.borrow_mut().iter_mut().for_each(Server::update));
        let mut farm = Self {
            table,
            machine,
            server,
        };
        farm.start(settings, rules);
        farm
    }

    /// Starts a process with the same secret, killing any that runs.
    fn start(
        &mut self,
        settings: ServerSettings,
        rules: impl Fn(&RoomName, Settings) -> Settings + Send + Sync + 'static,
    ) {
        let settings = settings
            .secret([9; 32])
            .transport(self.machine.transport())
            .discovery(self.machine.discovery());
        let server = Server::bind(settings, move |name, settings| {
            Arena::open(name, rules(name, settings))
        });
        self.server.replace(Some(server.unwrap()));
    }

    fn server(&self) -> RefMut<'_, Server<Arena>> {
        RefMut::map(self.server.borrow_mut(), |it| it.as_mut().unwrap())
    }

    fn room(&self, name: &str) -> RefMut<'_, Arena> {
        RefMut::map(self.server(), |it| it.room(&name.parse().unwrap()).unwrap())
    }

    fn rooms(&self) -> Vec<String> {
        self.server().rooms().map(RoomName::to_string).collect()
    }

    /// Dials `room`, or with an empty name the server as a whole.
    fn knock(&mut self, room: &str, settings: Settings) -> Peer {
        let hash = if room.is_empty() { "" } else { "#" };
        self.table
            .dial(format!("{}{hash}{room}", self.machine.address()), settings)
    }

    #[track_caller]
    fn join(&mut self, room: &str, settings: Settings) -> Peer {
        let guest = self.knock(room, settings);
        self.table.until_live(guest);
        guest
    }

    /// The room that a guest is in, by both its session and its world.
    #[track_caller]
    fn room_of(&self, guest: Peer) -> String {
        let session = &self.table[guest];
        assert_eq!((session.status(), session.error()), (Status::Live, None));
        let room = session.room().unwrap().to_string();
        assert_eq!(labels(session), [room.as_str()]);
        room
    }
}

fn labels(session: &Session) -> Vec<String> {
    session.latest().iter::<Label>().map(|it| it.1.0).collect()
}

fn metric(text: &str, name: &str) -> f64 {
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix(&format!("muster_server_{name} ")));
    value
        .unwrap_or_else(|| panic!("no {name} in {text}"))
        .parse()
        .unwrap()
}

/// A server and its guests on loopback sockets, in real time.
struct Live {
    server: Server<Arena>,
    guests: Vec<Session>,
}

impl Live {
    fn new(settings: ServerSettings) -> Self {
        let settings = settings.transport(Quic::bind(QuicConfig::loopback()).unwrap());
        Self {
            server: Server::bind(settings, Arena::open).unwrap(),
            guests: Vec::new(),
        }
    }

    fn join(&mut self, room: &str) -> usize {
        let settings = Settings::new().transport(Quic::bind(QuicConfig::loopback()).unwrap());
        let mut invite = self.server.invite(&room.parse().unwrap());
        // Any address before the last is a public one, which leads nowhere here.
        invite.addresses.drain(..invite.addresses.len() - 1);
        self.guests
            .push(Session::join(&game::protocol(), invite, settings).unwrap());
        self.until(|it| it.guests.last().unwrap().status() == Status::Live);
        self.guests.len() - 1
    }

    /// The limit is only for a test that has failed.
    #[track_caller]
    fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        while !done(self) {
            assert!(
                began.elapsed() < Duration::from_secs(60),
                "{:?}",
                self.guests
            );
            self.server.update();
            for guest in &mut self.guests {
                guest.update();
                while guest.next_tick().is_some() {}
            }
            self.server.wait(Duration::from_millis(5));
        }
    }

    fn stop(&mut self) {
        self.server.stop();
        self.until(|it| {
            it.server.is_finished() && it.guests.iter().all(|it| it.status() == Status::Closed)
        });
    }
}
