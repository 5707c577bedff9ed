//! File permissions, and renaming a file that another program has open.

use std::fs::{self, OpenOptions};
use std::path::Path;
use std::time::Duration;
use std::{io, thread};

/// Who may read a file that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Whoever could read the file that it replaces.
    AsBefore,
    /// Its owner alone.
    OwnerOnly,
}

/// Options for writing a file. One that they create gets `access`, on systems with Unix modes.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn write_options(access: Access) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    if access == Access::OwnerOnly {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    options
}

/// The pauses between tries double from 1 ms up to this, and so come to 4 s.
const LONGEST_PAUSE_MS: u64 = 2048;

/// Whether a rename failed as it does on Windows while a scanner or a backup has either file open.
pub fn is_held(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows)
        && matches!(
            error.raw_os_error(),
            Some(ACCESS_DENIED | SHARING_VIOLATION)
        )
}

/// Renames a file, and waits a few seconds for another program to let go of either name.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let mut pause = 1;
    loop {
        match fs::rename(from, to) {
            Err(error) if is_held(&error) && pause <= LONGEST_PAUSE_MS && !to.is_dir() => {}
            outcome => return outcome,
        }
        thread::sleep(Duration::from_millis(pause));
        pause *= 2;
    }
}
