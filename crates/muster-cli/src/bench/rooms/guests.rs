//! The guests, which take turns on one thread.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use muster::{Event, Invite, Session, Settings, Status};
use muster_motion::TICK;

use super::shared_socket::SharedSocket;
use super::{GUESTS_PER_ROOM, protocol};
use crate::arena::game::Controls;

/// The guests take their turns in this many groups, which are spread over a tick.
const GROUPS: usize = 8;
const JOINING_AT_ONCE: usize = 100;
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Guests {
    groups: Vec<(SharedSocket, Vec<Session>)>,
    ticks: usize,
    next_turn: Instant,
    /// Whether any has lost touch with its room, or been missed by it.
    pub has_faltered: bool,
}

impl Guests {
    /// Fills one room after another, until there are `count` guests.
    pub fn join(invites: &[Invite], count: usize) -> Result<Self> {
        let groups = (0..GROUPS).map(|_| Ok((SharedSocket::bind()?, Vec::new())));
        let mut guests = Self {
            groups: groups.collect::<Result<_>>()?,
            ticks: 0,
            next_turn: Instant::now(),
            has_faltered: false,
        };
        for index in 0..count {
            let room = index / GUESTS_PER_ROOM;
            let (socket, sessions) = &mut guests.groups[room * GROUPS / invites.len()];
            let settings = Settings::new()
                .transport(socket.add_guest())
                .prediction(false)
                .connect_timeout(PATIENCE);
            sessions.push(Session::join(&protocol(), &invites[room], settings)?);
            // One thread could not keep up with all of the handshakes at once.
            if (index + 1).is_multiple_of(JOINING_AT_ONCE) {
                guests.until(Status::Live)?;
            }
        }
        guests.until(Status::Live).map(|()| guests)
    }

    /// In the order in which they joined.
    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.groups.iter().flat_map(|it| &it.1)
    }

    pub fn bytes_received(&self) -> u64 {
        self.groups
            .iter()
            .map(|it| it.0.stats().bytes_received)
            .sum()
    }

    pub fn tick(&mut self) {
        self.ticks += 1;
        self.next_turn = self.next_turn.max(Instant::now() - 3 * TICK);
        for (socket, sessions) in &mut self.groups {
            thread::sleep(self.next_turn.saturating_duration_since(Instant::now()));
            self.next_turn += TICK / GROUPS as u32;
            socket.serve(|| {
                for session in sessions {
                    session.update();
                    while let Some(event) = session.next_event() {
                        self.has_faltered |= matches!(
                            event,
                            Event::HostAway | Event::Away { .. } | Event::Closed(_)
                        );
                    }
                    session.set_input(Controls::at(self.ticks));
                    while session.next_tick().is_some() {}
                }
            });
        }
    }

    pub fn until(&mut self, status: Status) -> Result<()> {
        let began = Instant::now();
        loop {
            let Some(late) = self
                .sessions()
                .map(Session::status)
                .find(|&it| it != status)
            else {
                return Ok(());
            };
            ensure!(
                began.elapsed() < PATIENCE,
                "a guest is {late:?}, not {status:?}"
            );
            self.tick();
        }
    }
}
