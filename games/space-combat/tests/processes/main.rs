//! The `space-combat` command as real processes, which talk only over loopback.
//!
//! The slow tests are ignored here and run by `.ci/suites/processes` and `.ci/suites/window`.

mod commands;
mod process;
mod recording;
#[cfg(unix)]
mod serving;
#[cfg(unix)]
mod sessions;
#[cfg(target_os = "linux")]
mod window;
