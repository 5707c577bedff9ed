//! Saving a session's world, and recording it.

#[cfg(not(target_family = "wasm"))]
use std::{io::Write, path::Path};

use super::Session;
use crate::dynamic::Data;
#[cfg(not(target_family = "wasm"))]
use crate::storage::RecordingWriter;
use crate::{Error, Save};
#[cfg(not(target_family = "wasm"))]
use muster_proto::__private::file_error;

/// Saves and recordings.
impl Session {
    /// The host's whole world as it is now, to [`write`](Save::write) and to host from later.
    ///
    /// It copies only what has changed since the last save, and leaves the encoding to `write`.
    pub fn save(&self) -> Result<Save, Error> {
        self.member.save().map(Save)
    }

    /// Records the session from now on, for [`Playback`](crate::Playback) and `muster inspect`.
    ///
    /// A host records its whole world at every tick, with input, messages, the roster and each
    /// guest's traffic. A guest records what it is sent. In a rollback game each records the input,
    /// and the world every ten seconds. An earlier recording at `path` is kept:
    /// `match.rec` becomes `match.1.rec`, the next one `match.2.rec`. Any other file is refused.
    ///
    /// If the disk is full or too slow the game goes on,
    /// and [`Event::RecordingStopped`](crate::Event::RecordingStopped) says why.
    #[cfg(not(target_family = "wasm"))]
    pub fn record(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.check_not_recording()?;
        let writer = RecordingWriter::create(path.as_ref())?;
        Ok(self.member.record(Box::new(writer))?)
    }

    /// Records as [`record`](Self::record) does, into `out`, which another thread writes to.
    #[cfg(not(target_family = "wasm"))]
    pub fn record_to(&mut self, out: impl Write + Send + 'static) -> Result<(), Error> {
        self.check_not_recording()?;
        let writer =
            RecordingWriter::start(out, None).map_err(|problem| file_error(problem, None))?;
        Ok(self.member.record(Box::new(writer))?)
    }

    #[cfg(not(target_family = "wasm"))]
    fn check_not_recording(&self) -> Result<(), Error> {
        let busy = Error::NotAllowed("the session is being recorded: call stop_recording first");
        (!self.is_recording()).then_some(()).ok_or(busy)
    }

    /// Writes a message into the recording, if there is one, and sends it to nobody. It is for
    /// what a replay needs and the world does not hold, such as a custom level.
    ///
    /// [`Playback::next_message`](crate::Playback::next_message) gives it, with no sender, once it
    /// has played past this tick, or past the first if none has been recorded yet.
    /// [`max_message`](crate::Settings::max_message) does not apply.
    pub fn record_message<M: Data>(&mut self, message: &M) -> Result<(), Error> {
        self.member.record_message(message)
    }

    /// Whether the session is being recorded.
    pub fn is_recording(&self) -> bool {
        self.member.is_recording()
    }

    /// Completes the recording, if there is one, and waits up to 3 s for it to be written.
    /// Dropping the session does the same.
    pub fn stop_recording(&mut self) -> Result<(), Error> {
        Ok(self.member.stop_recording()?)
    }
}

/// Autosaves.
#[cfg(not(target_family = "wasm"))]
impl Session {
    pub(super) fn autosave_if_due(&mut self) {
        let Some(autosaver) = &mut self.autosaver else {
            return;
        };
        if !autosaver.is_writing()
            && let Err(error) = autosaver.finish()
        {
            self.member
                .session
                .raise(crate::Event::AutosaveFailed(error));
        }
        if autosaver.is_due(self.network.now(), self.member.session.is_host()) {
            self.autosave();
        }
    }

    /// A host that has begun to leave has no players of its own, and one that panics may be in the
    /// middle of a tick. Neither saves.
    pub(crate) fn autosave(&mut self) {
        if self.autosaver.is_some() && !std::thread::panicking() && self.member.is_hosting() {
            let save = self.save();
            if let Some(Err(error)) = self.autosaver.as_mut().map(|it| it.start(save)) {
                self.member
                    .session
                    .raise(crate::Event::AutosaveFailed(error));
            }
        }
    }
}
