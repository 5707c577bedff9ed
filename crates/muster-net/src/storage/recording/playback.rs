//! A recording with a player's controls: pause, speed and seek.

use std::fs::File;
use std::path::Path;
use std::time::Duration;
use std::{fmt, io};

use muster_proto::__private::compile;
use muster_proto::__private::data::Typed;
use muster_proto::__private::file_error;
use muster_proto::__private::storage::{RecordingSource, Replay, next_replayed_tick};

use crate::dynamic::Reader;
use crate::{
    Change, Effect, Error, Event, FileProblem, PlayerId, Protocol, Received, Replicate, Roster,
    Tick, TickNumber, View,
};

const MAX_SPEED: f64 = 64.0;

/// Plays what [`Session::record`](crate::Session::record) wrote, through the same [`View`] as a
/// live session.
///
/// ```
/// # use muster::{Playback, Protocol, Session};
/// # let (protocol, frame_time) = (Protocol::new("my-game"), std::time::Duration::from_millis(16));
/// # let (folder, network) = (tempfile::tempdir().unwrap(), muster_sim::Network::new(1));
/// # let path = folder.path().join("match.rec");
/// # let mut session = Session::host(&protocol, network.machine().settings())?;
/// session.record(&path)?;
/// # for _ in 0..60 {
/// #     network.advance(frame_time);
/// #     session.update();
/// #     while session.next_tick().is_some() {}
/// # }
/// // The match is played.
/// session.stop_recording()?;
///
/// let mut playback = Playback::open(&protocol, &path)?;
/// while !playback.is_finished() {
///     playback.advance(frame_time);
///     let view = playback.view(); // Draw it as you draw `session.view()`.
/// }
/// # assert!(playback.position() > frame_time);
/// # Ok::<(), muster::Error>(())
/// ```
///
/// Types are matched by name, as in a [`Save`](crate::Save), so a later build can play it. Its
/// time counts ticks at the tick rate, whatever speed the game had, and leaves out any stretch in which the host stood still.
pub struct Playback {
    replay: Replay,
    speed: f64,
    paused: bool,
}

impl Playback {
    /// Opens a file at its first tick, playing.
    pub fn open(protocol: &Protocol, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file =
            File::open(path).map_err(|error| file_error(FileProblem::from(error), Some(path)))?;
        Self::new(protocol, Box::new(file), Some(path))
    }

    /// Opens a recording that is in memory.
    pub fn from_bytes(protocol: &Protocol, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        Self::new(protocol, Box::new(io::Cursor::new(bytes.into())), None)
    }

    fn new(
        protocol: &Protocol,
        source: Box<dyn RecordingSource>,
        path: Option<&Path>,
    ) -> Result<Self, Error> {
        Ok(Self {
            replay: Replay::open(compile(protocol)?, source).map_err(|it| file_error(it, path))?,
            speed: 1.0,
            paused: false,
        })
    }

    fn ticks_in(&self, time: Duration) -> f64 {
        time.as_secs_f64() * f64::from(self.replay.tick_rate())
    }

    fn time_of(&self, ticks: f64) -> Duration {
        Duration::from_secs_f64(ticks / f64::from(self.replay.tick_rate()))
    }

    /// Plays on by the time that a frame took, times the speed, unless it is paused.
    pub fn advance(&mut self, elapsed: Duration) {
        if !self.paused {
            let ticks = self.ticks_in(elapsed) * self.speed * f64::from(self.latest().speed());
            self.replay.play_to(self.replay.instant() + ticks);
        }
    }

    /// The next tick for the game's rules to run. A [rollback](Protocol::rollback) game's recording
    /// holds little but input, so call this until it gives `None` after each `advance`, `step` and
    /// seek, with the rules of the live game. For any other recording it gives no ticks.
    pub fn next_tick(&mut self) -> Option<Tick<'_>> {
        next_replayed_tick(&mut self.replay)
    }

    /// Plays on to the next whole tick, paused or not. False if there is none.
    pub fn step(&mut self) -> bool {
        let before = self.replay.instant();
        self.replay.play_to(before.floor() + 1.0);
        self.replay.play_to(self.replay.newest());
        self.replay.instant() > before
    }

    /// Jumps to a time. Events and messages that lie between are not reported.
    pub fn seek(&mut self, position: Duration) {
        self.replay.seek(self.ticks_in(position));
    }

    /// Jumps to a tick. If that was not recorded, it goes to the next or the last, and gives false.
    pub fn seek_tick(&mut self, tick: TickNumber) -> bool {
        let mut earliest = self.replay.instant_of(tick).unwrap_or(f64::INFINITY);
        let mut latest = self.replay.end();
        if self.replay.needs_rules() {
            self.replay.seek_tick(tick, earliest);
            return earliest <= latest && self.latest().tick() <= tick;
        }
        // A game's pauses are recorded too, but its tick numbers leave them out. So after a pause
        // the tick lies further on, and is found by bisection.
        if self.tick_at(earliest) < tick {
            while latest - earliest > 1.0 {
                let middle = earliest.midpoint(latest).floor();
                match self.tick_at(middle) < tick {
                    true => earliest = middle,
                    false => latest = middle,
                }
            }
            self.tick_at(latest);
        }
        self.latest().tick() == tick
    }

    /// Jumps to the first whole tick from an instant on.
    fn tick_at(&mut self, instant: f64) -> TickNumber {
        self.replay.seek(instant);
        self.replay.play_to(self.replay.newest());
        self.latest().tick()
    }

    /// Pauses, or plays on.
    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    /// Whether it is paused.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Sets how fast it plays: 1 is as it happened. It is kept within 0 to 64.
    pub fn set_speed(&mut self, speed: f64) {
        if !speed.is_nan() {
            self.speed = speed.clamp(0.0, MAX_SPEED);
        }
    }

    /// How fast it plays.
    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// How far it has played.
    pub fn position(&self) -> Duration {
        self.time_of(self.replay.instant())
    }

    /// The time from its first tick to its last.
    pub fn duration(&self) -> Duration {
        self.time_of(self.replay.end())
    }

    /// Whether it has reached its last tick.
    pub fn is_finished(&self) -> bool {
        self.replay.instant() >= self.replay.end()
    }

    /// Whether the recording was stopped in good order, and not cut short by a crash or a disk.
    pub fn is_complete(&self) -> bool {
        self.replay.is_complete()
    }

    /// The world as it should be drawn, blended between ticks. A host's recording shows all of it.
    pub fn view(&self) -> View<'_> {
        self.replay.view()
    }

    /// The exact world of the first tick that is not before the [`position`](Self::position).
    pub fn latest(&self) -> View<'_> {
        self.replay.latest()
    }

    /// How [`latest`](Self::latest) differs from what it was at the last call, through play or a
    /// seek. The first call gives everything that exists. A recording does not tell why an entity
    /// went, so one that left a guest's view is `Despawned`.
    pub fn changes(&mut self) -> impl Iterator<Item = Change> {
        self.replay.changes().into_iter()
    }

    /// Who was in the session at that tick, with its phase and properties.
    pub fn roster(&self) -> &Roster {
        self.replay.roster()
    }

    /// The input that the host's rules had from a player in that tick. A guest records none.
    ///
    /// # Panics
    /// If `I` is not the protocol's input type.
    pub fn input<I: Replicate>(&self, player: PlayerId) -> Option<I> {
        self.replay.input(player, &Typed::NEW)
    }

    /// [`input`](Self::input), for a type that is defined at run time.
    pub fn input_dynamic<R: Reader>(&self, player: PlayerId, input: &R) -> Option<R::Output> {
        self.replay.input(player, input)
    }

    /// The next change of the roster, phase or host that has been played.
    pub fn next_event(&mut self) -> Option<Event> {
        self.replay.next_event()
    }

    /// The next message or request of this type that has been played. The newest 1,024 are kept.
    pub fn next_message<M: Replicate>(&mut self) -> Option<Received<M>> {
        self.replay.next_message(&Typed::NEW)
    }

    /// [`next_message`](Self::next_message), for a type that is defined at run time.
    pub fn next_message_dynamic<R: Reader>(&mut self, message: &R) -> Option<Received<R::Output>> {
        self.replay.next_message(message)
    }

    /// The next effect of this type that has been played. None is ever withdrawn.
    pub fn next_effect<E: Replicate>(&mut self) -> Option<Effect<E>> {
        self.replay.next_effect(&Typed::NEW)
    }

    /// [`next_effect`](Self::next_effect), for a type that is defined at run time.
    pub fn next_effect_dynamic<R: Reader>(&mut self, effect: &R) -> Option<Effect<R::Output>> {
        self.replay.next_effect(effect)
    }

    /// What has been skipped so far: damaged blocks, and components that this build cannot read. It
    /// also says if the rules make something else of a rollback game's input than they did.
    pub fn problems(&self) -> impl Iterator<Item = &FileProblem> {
        self.replay.problems()
    }
}

impl fmt::Debug for Playback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Playback")
            .field("position", &self.position())
            .field("duration", &self.duration())
            .finish_non_exhaustive()
    }
}
