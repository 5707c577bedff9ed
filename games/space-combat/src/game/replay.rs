//! A recorded match, with the content that it was played with.

use std::path::Path;
use std::time::Duration;

use muster::Playback;

use super::GameError;
use super::loading::FINGERPRINT;
use crate::content::{Content, Folder, Loader};
use crate::options::MatchOptions;
use crate::rules;

/// A recording, ready to be watched.
pub struct Replay {
    /// The recording, at its start.
    pub playback: Playback,
    /// What its scenario resolves to.
    pub content: Content,
    /// The settings of its match.
    pub options: MatchOptions,
}

impl Replay {
    /// Opens a recording, and loads the scenario that it names.
    pub fn open(folder: Folder, path: &Path) -> Result<Self, GameError> {
        let mut playback = Playback::open(&rules::protocol(), path)?;
        // The host gives its content's fingerprint only once it has loaded.
        playback.seek(playback.duration());
        let properties = playback.roster().properties().clone();
        playback.seek(Duration::ZERO);
        let options =
            MatchOptions::from_properties(&properties).ok_or(GameError::EmptyRecording)?;
        let scenario = options.scenario.clone();
        let content = Loader::load(folder, &scenario).map_err(|cause| GameError::Content {
            scenario: scenario.clone(),
            cause,
        })?;
        match properties.text(FINGERPRINT) {
            Some(hosts) if hosts != content.fingerprint.to_string() => {
                Err(GameError::ContentDiffers(scenario))
            }
            _ => Ok(Self {
                playback,
                content,
                options,
            }),
        }
    }
}
