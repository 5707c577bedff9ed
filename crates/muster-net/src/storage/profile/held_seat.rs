//! Which game holds a seat for a profile, kept beside it so that it outlasts a crash.
//!
//! The file is there only while the profile has a seat. It is one line: the session's id, and then
//! the epoch if this machine is the host.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use super::Profile;
use crate::platform::files::{Access, write_options};
use crate::{Epoch, SessionId};

/// A seat that its game would go on holding if this process died.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HeldSeat {
    pub session: SessionId,
    /// The epoch, if this machine is the host, whose seat an heir would hold.
    pub hosting: Option<Epoch>,
}

/// Keeps a stored profile's [`HeldSeat`] up to date on disk.
pub(crate) struct HeldSeatFile {
    path: PathBuf,
    seat: Option<HeldSeat>,
    /// A disk or a virus scanner may hold a write up, so each has a thread, which waits for the last.
    writer: Option<JoinHandle<()>>,
}

impl HeldSeatFile {
    /// `None` if the profile is not stored. A file that cannot be read names no seat.
    pub fn of(profile: &Profile) -> Option<Self> {
        let path = profile.path()?.with_extension("seat");
        let seat = fs::read_to_string(&path).ok().and_then(|it| parse(&it));
        Some(Self {
            path,
            seat,
            writer: None,
        })
    }

    pub fn get(&self) -> Option<HeldSeat> {
        self.seat
    }

    /// Writes only if the seat has changed. The game goes on if that fails.
    pub fn set(&mut self, seat: Option<HeldSeat>) {
        if std::mem::replace(&mut self.seat, seat) == seat {
            return;
        }
        let (path, earlier) = (self.path.clone(), self.writer.take());
        let update = move || {
            drop(earlier.map(JoinHandle::join));
            let outcome = match seat {
                Some(seat) => write(&path, seat),
                None => fs::remove_file(&path),
            };
            if let Err(error) = outcome {
                tracing::warn!("cannot update {}: {error}", path.display());
            }
        };
        let writer = thread::Builder::new()
            .name("muster-seat".into())
            .spawn(update);
        let warn = |error: &_| tracing::warn!("cannot update {}: {error}", self.path.display());
        self.writer = writer.inspect_err(warn).ok();
    }
}

impl Drop for HeldSeatFile {
    fn drop(&mut self) {
        drop(self.writer.take().map(JoinHandle::join));
    }
}

fn parse(text: &str) -> Option<HeldSeat> {
    let mut words = text.split_whitespace();
    Some(HeldSeat {
        session: SessionId(words.next()?.parse().ok()?),
        hosting: words.next().and_then(|it| it.parse().ok()).map(Epoch),
    })
}

/// Only the owner can read the file, because a session's id gives its join code.
fn write(path: &Path, HeldSeat { session, hosting }: HeldSeat) -> io::Result<()> {
    let epoch = hosting.map(|it| format!(" {}", it.0)).unwrap_or_default();
    let mut options = write_options(Access::OwnerOnly);
    let mut file = options.create(true).truncate(true).open(path)?;
    file.write_all(format!("{}{epoch}\n", session.0).as_bytes())
}
