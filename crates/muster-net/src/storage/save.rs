//! Saving a world, and hosting from it later.

use std::fmt;
use std::fs;
use std::path::Path;

use muster_proto::__private::file_error;
use muster_proto::__private::storage::SavedWorld;

use crate::platform::files::Access;
use crate::storage::atomic_file::replace;
use crate::{FileError, FileProblem, Properties, TickNumber};

/// A host's world at one moment, with its players, bans, reservations and privacy.
///
/// ```
/// # use muster::{Protocol, Save, Session};
/// # let (protocol, folder) = (Protocol::new("my-game"), tempfile::tempdir().unwrap());
/// # let (path, machine) = (folder.path().join("camp.save"), muster_sim::Network::new(1).machine());
/// # let session = Session::host(&protocol, machine.settings().property("map", "moon"))?;
/// session.save()?.write(&path)?;
///
/// // Another day, perhaps with a newer build:
/// # let settings = machine.settings();
/// let save = Save::open(&path)?;
/// assert_eq!(save.properties().text("map"), Some("moon"));
/// let session = Session::host(&protocol, settings.player("Ada").world(save))?;
/// # Ok::<(), muster::Error>(())
/// ```
///
/// Components and their fields are matched by name. A field that the save lacks takes its value
/// from the struct's `Default`, or is zero if there is none. Hosting from a save fails rather than
/// lose any of its values.
#[derive(Clone)]
pub struct Save(pub(crate) SavedWorld);

impl Save {
    /// Reads and checks a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        let bytes =
            fs::read(path).map_err(|error| file_error(FileProblem::from(error), Some(path)))?;
        SavedWorld::read(&bytes, Some(path)).map(Self)
    }

    /// Checks what [`as_bytes`](Self::as_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        SavedWorld::read(bytes, None).map(Self)
    }

    /// The file's contents, for a game that keeps its saves somewhere else. The first call
    /// encodes the world.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// Writes the file, and its folder if need be. After a crash it holds the old save or the new.
    ///
    /// It replaces only a sound save of the same game. It encodes the world and waits for the disk, so a
    /// game that cannot wait calls it on another thread.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        let path = path.as_ref();
        self.replaceable_at(path)?;
        replace(path, self.as_bytes(), Access::AsBefore)
            .map_err(|error| file_error(error.into(), Some(path)))
    }

    /// The earlier save at `path`, if there is one. It fails if something else is in the way.
    pub(super) fn replaceable_at(&self, path: &Path) -> Result<Option<Self>, FileError> {
        let obstacle = match Self::open(path).map_err(|error| error.problem) {
            Ok(old) if old.0.game() != self.0.game() => FileProblem::OtherGame(old.0.game().into()),
            Ok(old) => return Ok(Some(old)),
            Err(FileProblem::NotFound) => return Ok(None),
            Err(_) if fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() == 0) => {
                return Ok(None);
            }
            Err(problem @ FileProblem::Io(_)) => return Err(file_error(problem, Some(path))),
            Err(problem) => problem,
        };
        Err(file_error(
            FileProblem::InTheWay(Box::new(obstacle)),
            Some(path),
        ))
    }

    /// The last tick that was run. A host that starts from the save goes on from there.
    pub fn tick(&self) -> TickNumber {
        self.0.game_tick()
    }

    /// The session's properties, such as the level to load.
    pub fn properties(&self) -> Properties {
        self.0.properties()
    }

    /// Has a host treat the saved players as having left: their entities are despawned, but for
    /// those that stay. The bytes of the save do not change.
    #[must_use]
    pub fn without_players(mut self) -> Self {
        self.0.forget_players();
        self
    }

    /// Has a host open the game to all whom its own settings let in, though the saved one was
    /// unlisted or had a password or an admission rule. Bans hold. The bytes of the save do not change.
    #[must_use]
    pub fn without_privacy(mut self) -> Self {
        self.0.forget_privacy();
        self
    }

    /// Has a host leave out the saved components of the type with this name, which the game has
    /// dropped or can no longer read. The bytes of the save do not change.
    #[must_use]
    pub fn without_component(mut self, name: &str) -> Self {
        self.0.forget_component(name);
        self
    }

    /// Has a host drop the saved values of a field that the game has removed. `path` is the
    /// component's name and then each field or variant on the way, as in `"Cargo.hold.mass"`. The
    /// bytes of the save do not change.
    #[must_use]
    pub fn without_field(mut self, path: &str) -> Self {
        self.0.forget_field(path);
        self
    }
}

impl fmt::Debug for Save {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Save")
            .field("game", &self.0.game())
            .field("tick", &self.tick())
            .finish_non_exhaustive()
    }
}
