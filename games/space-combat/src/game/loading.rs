//! Loads what a session's properties name, checks it against the host's, and reports ready.

use muster::Session;

use super::GameError;
use crate::content::{Content, Folder, Loader};
use crate::options::MatchOptions;

/// The property in which the host gives its content's fingerprint.
pub(super) const FINGERPRINT: &str = "content";

pub(super) struct Loading {
    folder: Folder,
    plan: Option<(MatchOptions, Stage)>,
    /// Whether the session has been told that this machine is ready for the world.
    reported: bool,
}

enum Stage {
    Reading(Box<Loader>),
    Loaded(Box<Content>),
}

impl Loading {
    pub fn new(folder: Folder) -> Self {
        Self {
            folder,
            plan: None,
            reported: false,
        }
    }

    /// Starts to load for `options`, keeping what is there if the scenario is the same.
    pub fn begin(&mut self, options: MatchOptions) -> Result<(), GameError> {
        self.reported = false;
        let scenario = &options.scenario;
        let stage = match self.plan.take() {
            Some((before, stage)) if before.scenario == *scenario => stage,
            _ => Loader::new(self.folder.clone(), scenario)
                .map(|loader| Stage::Reading(Box::new(loader)))
                .map_err(|cause| GameError::Content {
                    scenario: scenario.clone(),
                    cause,
                })?,
        };
        self.plan = Some((options, stage));
        Ok(())
    }

    /// Loads one file, so that a frame is drawn between any two.
    pub fn advance(&mut self, session: &mut Session) -> Result<(), GameError> {
        let Some((MatchOptions { scenario, .. }, stage)) = &mut self.plan else {
            return Ok(());
        };
        match stage {
            Stage::Reading(loader) => {
                let step = loader.step().map_err(|cause| GameError::Content {
                    scenario: scenario.clone(),
                    cause,
                })?;
                session.set_progress(loader.progress());
                if let Some(content) = step {
                    *stage = Stage::Loaded(Box::new(content));
                }
            }
            Stage::Loaded(content) if !self.reported => {
                let ours = content.fingerprint.to_string();
                if let Some(mut host) = session.as_host()
                    && host.roster().properties().text(FINGERPRINT).is_none()
                {
                    host.set_property(FINGERPRINT, ours.as_str())?;
                }
                match session.roster().properties().text(FINGERPRINT) {
                    Some(hosts) if hosts != ours => {
                        return Err(GameError::ContentDiffers(scenario.clone()));
                    }
                    Some(_) => {
                        session.finish_loading();
                        self.reported = true;
                    }
                    None => {}
                }
            }
            Stage::Loaded(_) => {}
        }
        Ok(())
    }

    pub fn options(&self) -> Option<&MatchOptions> {
        self.plan.as_ref().map(|(options, _)| options)
    }

    pub fn loaded(&self) -> Option<(&Content, &MatchOptions)> {
        match &self.plan {
            Some((options, Stage::Loaded(content))) => Some((content, options)),
            _ => None,
        }
    }

    pub fn progress(&self) -> (f32, Option<&str>) {
        match &self.plan {
            None => (0.0, None),
            Some((_, Stage::Reading(loader))) => (loader.progress(), loader.next_file()),
            Some((_, Stage::Loaded(_))) => (1.0, None),
        }
    }
}
