//! Writes a recording on a thread of its own, so that the game never waits for a disk.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use muster_proto::__private::file_error;
use muster_proto::__private::storage::{MAGIC, RecordingSink};

use crate::platform::files::rename;
use crate::{FileError, FileProblem};

/// The recording stops once this many bytes wait for the disk.
const MAX_QUEUED: usize = 16 << 20;
/// The longest that stopping waits for the disk.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub(crate) struct RecordingWriter {
    path: Option<PathBuf>,
    /// `None` once it is closed.
    blocks: Option<Sender<Vec<u8>>>,
    queued: Arc<AtomicUsize>,
    /// The thread's result.
    outcome: Receiver<Result<(), FileProblem>>,
}

/// Whether `path` holds something other than a recording, which must not be overwritten.
fn is_foreign(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0)
        && File::open(path)
            .is_ok_and(|mut it| it.read_exact(&mut start).is_err() || start != *MAGIC)
}

/// Moves the recording at `path`, if there is one, from `match.rec` to `match.1.rec`, or to the
/// number after the highest that is there.
fn set_aside(path: &Path) -> io::Result<()> {
    if !fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0) {
        return Ok(());
    }
    // Follow a symbolic link, so that it goes on pointing to the newest recording.
    let path = fs::canonicalize(path)?;
    let numbered = |number: u64| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!(".{number}"));
        path.with_file_name(name)
            .with_added_extension(path.extension().unwrap_or_default())
    };
    let number_of = |other: PathBuf| {
        let name = other.file_name()?.to_string_lossy();
        let mut numbers = name.rsplit('.').filter_map(|part| part.parse::<u32>().ok());
        numbers.find(|&number| numbered(number.into()) == other)
    };
    let others = fs::read_dir(path.parent().ok_or(ErrorKind::IsADirectory)?)?.flatten();
    let mut number = others
        .filter_map(|it| number_of(it.path()))
        .max()
        .map_or(1, |it| u64::from(it) + 1);
    // A rename replaces what is there, so the name is claimed first.
    while let Err(error) = File::create_new(numbered(number)) {
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(error);
        }
        number += 1;
    }
    rename(&path, &numbered(number)).inspect_err(|_| drop(fs::remove_file(numbered(number))))
}

impl RecordingWriter {
    pub fn create(path: &Path) -> Result<Self, FileError> {
        let create = || {
            if is_foreign(path) {
                let problem = FileProblem::WrongKind("recording");
                return Err(FileProblem::InTheWay(Box::new(problem)));
            }
            path.parent().map(fs::create_dir_all).transpose()?;
            set_aside(path)?;
            Self::start(File::create(path)?, Some(path))
        };
        create().map_err(|problem| file_error(problem, Some(path)))
    }

    pub fn start(
        mut out: impl Write + Send + 'static,
        path: Option<&Path>,
    ) -> Result<Self, FileProblem> {
        let ((blocks, queue), (report, outcome)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let queued = Arc::new(AtomicUsize::new(0));
        let waiting = Arc::clone(&queued);
        thread::Builder::new()
            .name("muster-recording".into())
            .spawn(move || {
                let written = queue.iter().try_for_each(|block| {
                    out.write_all(&block)?;
                    waiting.fetch_sub(block.len(), Ordering::Relaxed);
                    out.flush()
                });
                drop(out);
                // The receiver is gone if the recording was abandoned.
                let _ = report.send(written.map_err(FileProblem::from));
            })?;
        Ok(Self {
            path: path.map(Path::to_owned),
            blocks: Some(blocks),
            queued,
            outcome,
        })
    }
}

impl RecordingSink for RecordingWriter {
    fn put(&mut self, bytes: Vec<u8>) -> Result<(), FileProblem> {
        if self.queued.fetch_add(bytes.len(), Ordering::Relaxed) > MAX_QUEUED {
            return Err(FileProblem::Limit(format!(
                "the disk is too slow: over {} MiB of the recording wait to be written",
                MAX_QUEUED >> 20
            )));
        }
        match &self.blocks {
            Some(blocks) if blocks.send(bytes).is_ok() => Ok(()),
            // The thread has ended, so this does not wait.
            _ => self.close(),
        }
    }

    fn close(&mut self) -> Result<(), FileProblem> {
        self.blocks = None;
        self.outcome.recv_timeout(LONGEST_WAIT).unwrap_or_else(|_| {
            let text = "the end of the recording was not written in time";
            Err(FileProblem::Io(text.into()))
        })
    }

    fn with_path(&self, problem: FileProblem) -> FileError {
        file_error(problem, self.path.as_deref())
    }
}
