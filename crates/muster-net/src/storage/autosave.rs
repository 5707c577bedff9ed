//! Saves a host's world at intervals, on a thread of its own, and keeps a few generations.

use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use muster_proto::__private::file_error;

use crate::platform::files::{Access, rename};
use crate::storage::atomic_file::replace;
use crate::transport::Time;
use crate::{Error, FileError, FileProblem, Save};

const MAX_GENERATIONS: usize = 100;

/// Where and how often a host saves by itself. Give it to [`Settings::autosave`](crate::Settings::autosave).
///
/// ```
/// # use std::time::Duration;
/// # use muster::{Autosave, Settings};
/// let autosave = Autosave::to("camp.save").every(Duration::from_secs(300)).keep(5);
/// let settings = Settings::new().autosave(autosave);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Autosave {
    path: PathBuf,
    interval: Duration,
    generations: usize,
}

impl Autosave {
    /// Saves to `path` once a minute, and keeps three generations: `camp.save` is the newest, then
    /// `camp.1.save`, then `camp.2.save`.
    pub fn to(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            interval: Duration::from_secs(60),
            generations: 3,
        }
    }

    /// The time between two saves. The next also waits until the last has been written.
    pub fn every(mut self, interval: Duration) -> Self {
        self.interval = interval;
        self
    }

    /// How many saves to keep, the newest included: from 1 to 100.
    pub fn keep(mut self, generations: usize) -> Self {
        self.generations = generations;
        self
    }

    /// `camp.save` with a `label` is `camp.label.save`.
    fn labelled(&self, label: impl ToString) -> PathBuf {
        let extension = self.path.extension().unwrap_or_default();
        (self
            .path
            .with_extension("")
            .with_added_extension(label.to_string()))
        .with_added_extension(extension)
    }

    /// Makes `save` the newest generation. At each step `path` holds a whole save.
    fn write(&self, save: &Save) -> Result<(), FileError> {
        let older: Vec<_> = (1..self.generations)
            .map(|age| self.labelled(age))
            .collect();
        let at = |path: &Path, done: std::io::Result<()>| {
            done.map_err(|it| file_error(it.into(), Some(path)))
        };
        if let Some(last) = save.replaceable_at(&self.path)? {
            // It is of a game that has gone further, which a new or a reloaded one must not push out.
            if last.tick() > save.tick() {
                let labels = (0..).map(|count| format!("kept{count}"));
                let unused = labels.map(|it| self.labelled(it)).find(|it| !it.exists());
                unused.map_or(Ok(()), |path| last.write(path))?;
            }
            let exists = older
                .iter()
                .map(|path| Ok(save.replaceable_at(path)?.is_some()));
            let exists = exists.collect::<Result<Vec<_>, FileError>>()?;
            for (pair, _) in older.windows(2).zip(exists).rev().filter(|it| it.1) {
                at(&pair[0], rename(&pair[0], &pair[1]))?;
            }
            if let Some(first) = older.first() {
                at(first, replace(first, last.as_bytes(), Access::AsBefore))?;
            }
        }
        at(
            &self.path,
            replace(&self.path, save.as_bytes(), Access::AsBefore),
        )
    }
}

/// One session's autosaves.
pub(crate) struct Autosaver {
    config: Autosave,
    /// When this member last saved, or began to host.
    since: Option<Time>,
    /// Each waits for the one before it.
    writer: Option<JoinHandle<Result<(), FileError>>>,
}

impl Autosaver {
    pub fn new(config: Autosave) -> Result<Self, Error> {
        if !(1..=MAX_GENERATIONS).contains(&config.generations) {
            let problem = format!("must be from 1 to {MAX_GENERATIONS}");
            return Err(Error::Setting {
                name: "Autosave::keep",
                problem,
            });
        }
        Ok(Self {
            config,
            since: None,
            writer: None,
        })
    }

    #[cfg(feature = "server")]
    pub fn path(&self) -> &Path {
        &self.config.path
    }

    pub fn is_due(&mut self, now: Time, is_host: bool) -> bool {
        self.since = self.since.or(Some(now)).filter(|_| is_host);
        self.since
            .is_some_and(|since| now.since(since) >= self.config.interval)
            && self.writer.is_none()
    }

    /// Starts to write a save, or gives why it cannot.
    pub fn start(&mut self, save: Result<Save, Error>) -> Result<(), FileError> {
        self.since = None;
        let save = save.map_err(|error| self.error(FileProblem::Limit(error.to_string())))?;
        let (config, earlier) = (self.config.clone(), self.writer.take());
        let writer = thread::Builder::new()
            .name("muster-autosave".into())
            .spawn(move || {
                // Its outcome no longer matters, since this save takes its place.
                drop(earlier.map(JoinHandle::join));
                config.write(&save)
            });
        self.writer = Some(writer.map_err(|error| self.error(error.into()))?);
        Ok(())
    }

    pub fn is_writing(&self) -> bool {
        self.writer.as_ref().is_some_and(|it| !it.is_finished())
    }

    /// Waits for the save that is being written, if any is.
    pub fn finish(&mut self) -> Result<(), FileError> {
        let outcome = self.writer.take().map_or(Ok(Ok(())), JoinHandle::join);
        outcome.unwrap_or_else(|_| Err(self.error(FileProblem::Io("its writer panicked".into()))))
    }

    fn error(&self, problem: FileProblem) -> FileError {
        file_error(problem, Some(&self.config.path))
    }
}
