//! A game's side of one room, and the frame that a server runs it for.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use muster_proto::__private::AdvertRevision;

use crate::transport::Time;
use crate::{PlayerKey, RoomName, Session, Settings, Status};

/// A report is made anew this often even if the roster has not changed, since seats lapse with time.
const REPORT_EVERY: Duration = Duration::from_secs(1);

/// One match on a [`Server`](super::Server): a session, and whatever else the game keeps for it.
///
/// A pair of a [`Session`] and a closure that runs its frame is one already.
pub trait Room: Send + 'static {
    /// The session, which was hosted with the settings that the server gave.
    fn session(&mut self) -> &mut Session;

    /// Runs one turn of the usual loop: `update`, the events, and `next_tick` until there is none.
    /// The server does the waiting.
    fn frame(&mut self);

    /// Whether time passes while nobody has a seat. By default the room then sleeps: its clock
    /// stops, and it gets no frames.
    fn runs_when_empty(&self) -> bool {
        false
    }

    /// The server has begun to [drain](super::Server::drain), and the room takes no newcomers. A game
    /// may warn its players, transfer them, or leave once the match is over.
    fn draining(&mut self) {}
}

impl<F: FnMut(&mut Session) + Send + 'static> Room for (Session, F) {
    fn session(&mut self) -> &mut Session {
        &mut self.0
    }

    fn frame(&mut self) {
        (self.1)(&mut self.0);
    }
}

/// Why the game could not open a room.
pub type OpenError = Box<dyn std::error::Error + Send + Sync>;
pub(super) type Opener<R> = dyn Fn(&RoomName, Settings) -> Result<R, OpenError> + Send + Sync;

/// What the server has a room do before its next frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    /// It is about to sleep, and so to miss its autosaves.
    Save,
    Drain,
    Leave,
    Restart(Duration),
    /// It has taken too long to leave.
    Drop,
}

/// Why a room has no more frames.
#[derive(Debug)]
pub(super) enum End {
    Closed,
    NotOpened(String),
    Panicked(String),
}

/// What the server knows of a room, as of its last frame.
#[derive(Clone, Default)]
pub(super) struct Report {
    /// Those who have a seat, present or away, spectators included.
    pub players: usize,
    pub free_seats: usize,
    pub free_in_teams: Vec<usize>,
    pub applications: usize,
    pub has_password: bool,
    pub is_announced: bool,
    /// The keys that it has players for.
    pub keys: Vec<PlayerKey>,
    pub joins: u64,
    pub refusals: u64,
    pub runs_when_empty: bool,
}

/// A room with all that a frame needs, so that it can be handed to another thread.
pub(super) struct Runner<R> {
    name: RoomName,
    span: tracing::Span,
    /// What the first frame opens it with.
    opening: Option<(Arc<Opener<R>>, Box<Settings>)>,
    pub room: Option<R>,
    pub orders: Vec<Order>,
    /// The room's time at which this frame starts, and at which it wants the next.
    pub now: Time,
    pub deadline: Time,
    /// How long the last frame took.
    pub took: Duration,
    pub new_report: Option<Report>,
    /// Where it autosaves, after the frame that opened it.
    pub new_autosave: Option<PathBuf>,
    reported: Option<(Time, AdvertRevision, u64)>,
    pub end: Option<End>,
}

fn message_of(panic: Box<dyn Any + Send>) -> String {
    let text = panic.downcast_ref::<&str>().map(|it| it.to_string());
    text.or_else(|| panic.downcast_ref::<String>().cloned())
        .unwrap_or_else(|| "a panic".into())
}

impl<R: Room> Runner<R> {
    pub fn new(name: RoomName, opener: Arc<Opener<R>>, settings: Settings) -> Self {
        Self {
            span: tracing::info_span!("room", room = name.as_str()),
            name,
            opening: Some((opener, settings.into())),
            room: None,
            orders: Vec::new(),
            now: Time::ZERO,
            deadline: Time::ZERO,
            took: Duration::ZERO,
            new_report: None,
            new_autosave: None,
            reported: None,
            end: None,
        }
    }

    /// Runs one frame. A room that has ended is dropped here, since that may wait for a disk.
    pub fn run(&mut self) {
        let (began, _span) = (Instant::now(), self.span.clone().entered());
        let outcome = catch_unwind(AssertUnwindSafe(|| self.frame()));
        if let Err(end) = outcome.unwrap_or_else(|panic| Err(End::Panicked(message_of(panic)))) {
            self.end_with(end);
        }
        self.took = began.elapsed();
    }

    /// Drops the room. Only one that has closed in good order is saved.
    pub fn end_with(&mut self, end: End) {
        if let Some(mut room) = self.room.take() {
            // The game's own code runs in both steps, and a panic in either has been printed.
            let is_abandoned = !matches!(end, End::Closed);
            let _ = catch_unwind(AssertUnwindSafe(|| {
                room.session().is_abandoned = is_abandoned
            }));
            let _ = catch_unwind(AssertUnwindSafe(|| drop(room)));
        }
        self.end = Some(end);
    }

    fn frame(&mut self) -> Result<(), End> {
        if let Some((opener, settings)) = self.opening.take() {
            let room =
                opener(&self.name, *settings).map_err(|it| End::NotOpened(it.to_string()))?;
            let session = self.room.insert(room).session();
            if session.room() != Some(&self.name) {
                return Err(End::NotOpened(
                    "its session must be hosted with the settings that it is given".into(),
                ));
            }
            let autosaver = session.autosaver.as_ref();
            self.new_autosave = autosaver.and_then(|it| std::path::absolute(it.path()).ok());
            tracing::info!("opened");
        }
        let room = self.room.as_mut().ok_or(End::Closed)?;
        for order in self.orders.drain(..) {
            match order {
                Order::Save => room.session().autosave(),
                Order::Drain => {
                    room.session()
                        .as_host()
                        .into_iter()
                        .for_each(|mut it| it.set_open(false));
                    room.draining();
                }
                Order::Leave => room.session().leave(),
                Order::Restart(within) => room.session().leave_to_restart(within),
                Order::Drop => return Err(End::Closed),
            }
        }
        room.frame();
        let runs_when_empty = room.runs_when_empty();
        let session = room.session();
        // This sends what a frame that took no ticks has left waiting.
        session.wait(Duration::ZERO);
        let (layer, stats) = (&session.member.session, session.member.session.admissions());
        self.deadline = layer.next_deadline();
        let (revision, answered) = (layer.advert_revision(), stats.0 + stats.1);
        let is_current = |(at, old, count)| {
            (old, count) == (revision, answered) && self.now.since(at) < REPORT_EVERY
        };
        if !self.reported.is_some_and(is_current) {
            self.reported = Some((self.now, revision, answered));
            let advert = layer.advert().unwrap_or_default();
            self.new_report = Some(Report {
                players: session
                    .roster()
                    .players()
                    .filter(|it| it.has_seat())
                    .count(),
                free_seats: advert.free_seats,
                free_in_teams: layer.free_in_teams(),
                applications: advert.applications,
                has_password: advert.has_password,
                is_announced: layer.privacy().is_some_and(|it| !it.unannounced),
                keys: layer.known_keys(),
                joins: stats.0,
                refusals: stats.1,
                runs_when_empty,
            });
        }
        match session.status() {
            Status::Closed => Err(End::Closed),
            _ => Ok(()),
        }
    }
}
