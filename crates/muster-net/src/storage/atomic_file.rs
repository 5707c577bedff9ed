//! Replaces a file in one step, so that a crash leaves the old contents or the new.
//!
//! The new contents go into a temporary file, the draft, which is synced and then renamed. A writer
//! keeps its draft locked, so one that can be locked was left by a process that died.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::platform::files::{Access, is_held, rename, write_options};

/// A draft's name is `PREFIX`, the writer's process id, a dash, random letters and `SUFFIX`.
const PREFIX: &str = ".muster-";
const SUFFIX: &str = ".draft";

/// Writes the file, and its folder if need be. It first clears that folder of abandoned drafts, so
/// however often a writer is killed, it leaves at most one.
pub fn replace(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    // Follow a symbolic link, so that its target is replaced and the link stays.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    remove_abandoned_drafts(folder);
    let mut draft = create_draft(folder, access)?;
    let file = draft.as_file_mut();
    if access == Access::AsBefore
        && let Ok(old) = fs::metadata(&path)
    {
        file.set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    match rename(draft.path(), &path) {
        Ok(()) => draft.disable_cleanup(true),
        Err(error) if is_held(&error) && path.is_file() => {
            return Err(keep_beside(draft, &path, error));
        }
        Err(error) => return Err(error),
    }
    // Not every system can open a folder, and the file is whole either way.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Keeps new contents that cannot take their place, and gives an error that says where.
fn keep_beside(mut draft: NamedTempFile, path: &Path, error: io::Error) -> io::Error {
    let beside = path.with_added_extension("new");
    let kept = rename(draft.path(), &beside).map_or(draft.path(), |()| &beside);
    let text = format!(
        "another program has it open, or it is read-only ({error}); the new contents are in {}",
        kept.display()
    );
    draft.disable_cleanup(true);
    io::Error::new(error.kind(), text)
}

fn create_draft(folder: &Path, access: Access) -> io::Result<NamedTempFile> {
    let prefix = format!("{PREFIX}{}-", std::process::id());
    let mut builder = tempfile::Builder::new();
    builder.prefix(&prefix).suffix(SUFFIX);
    builder.make_in(folder, |draft| {
        let file = write_options(access).create_new(true).open(draft)?;
        // Where there are no locks, no other writer can take one to remove the draft.
        let _ = file.lock();
        // Another writer may have removed it before it was locked. If so, try a new name.
        (fs::exists(draft)?.then_some(file)).ok_or(ErrorKind::AlreadyExists.into())
    })
}

fn remove_abandoned_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_draft)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock_shared().is_ok()
        {
            // One that stays does not keep the new file from being written.
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn is_draft(name: &str) -> bool {
    let middle = name
        .strip_prefix(PREFIX)
        .and_then(|it| it.strip_suffix(SUFFIX));
    let parts = middle.and_then(|it| it.split_once('-'));
    parts.is_some_and(|(id, rest)| {
        id.parse::<u32>().is_ok() && rest.chars().all(char::is_alphanumeric)
    })
}

#[cfg(all(test, windows))]
mod tests {
    use std::os::windows::fs::OpenOptionsExt;

    use super::*;

    /// Opens a file as a virus scanner does: others may read it, but not rename or replace it.
    fn scan(path: &Path) -> File {
        const SHARE_READ: u32 = 1;
        let mut options = File::options();
        options
            .read(true)
            .share_mode(SHARE_READ)
            .open(path)
            .unwrap()
    }

    #[test]
    fn a_write_outwaits_a_scanner_and_loses_nothing_to_one_that_stays() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("world.save");
        let write = |bytes| replace(&path, bytes, Access::AsBefore);
        write(b"first").unwrap();

        let scanner = scan(&path);
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(300));
            drop(scanner);
        });
        write(b"second").unwrap();

        let _scanner = scan(&path);
        let error = write(b"third").unwrap_err().to_string();
        assert!(error.contains("world.save.new"), "{error}");
        assert_eq!(fs::read(&path).unwrap(), b"second");
        assert_eq!(
            fs::read(path.with_added_extension("new")).unwrap(),
            b"third"
        );
    }
}
