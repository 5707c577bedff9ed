//! One visit to one session, with no screen: both front ends and the tests drive this.

mod loading;
mod news;
mod replay;
mod transfer;

use std::collections::VecDeque;

use muster::discovery::Listing;
use muster::{Event, PlayerId, Save, Session, Settings, Target, To};

pub use news::{News, Who};
pub use replay::Replay;
pub use transfer::TransferError;

use self::loading::Loading;
use self::news::Reporter;
use self::replay::ContentRecorder;
use crate::content::{AssetName, Content, ContentError, Folder};
use crate::options::{Hosting, MatchOptions};
use crate::rules::{self, Chat, Contact, Controls, Mind, contacts};

/// Why a game could not begin, or could not go on.
#[derive(Clone, Debug, thiserror::Error)]
pub enum GameError {
    /// The session failed or was closed.
    #[error(transparent)]
    Session(#[from] muster::Error),
    /// The rules asked too much of the world.
    #[error(transparent)]
    World(#[from] muster::WorldError),
    /// The scenario is missing here, or has a mistake.
    #[error("cannot load the scenario `{scenario}`: {cause}")]
    Content {
        /// The scenario that the game uses.
        scenario: AssetName,
        /// What is wrong with it.
        cause: ContentError,
    },
    /// The scenario here is missing or is not the host's, and the host's could not be had.
    #[error("cannot get the scenario `{scenario}` from the host: {cause}")]
    Transfer {
        /// The scenario that the game uses.
        scenario: AssetName,
        /// What went wrong.
        cause: TransferError,
    },
    /// A recording does not hold its scenario, and the one here is not the same.
    #[error(
        "your copy of the scenario `{0}` differs from the recording's; get the host's content folder and pass it with --content"
    )]
    ContentDiffers(AssetName),
    /// The host's properties do not describe a match.
    #[error("the host does not say which scenario it plays")]
    NoScenario,
    /// A recording ends before its match is described.
    #[error("the recording holds no match")]
    EmptyRecording,
}

/// Who flies the local player's ship.
#[derive(Clone, Copy, Debug)]
pub enum Helm {
    /// Whoever gave these controls.
    Manual(Controls),
    /// The computer.
    Automatic,
}

/// A session and the content that it plays. Dropping it leaves the one and frees the other.
pub struct Game {
    session: Session,
    loading: Loading,
    recorder: ContentRecorder,
    reporter: Reporter,
    news: VecDeque<News>,
    autopilot: Mind,
}

impl Game {
    /// Opens a game.
    pub fn host(folder: Folder, hosting: &Hosting, settings: Settings) -> Result<Self, GameError> {
        let session = Session::host(&rules::protocol(), hosting.apply(with_rules(settings)))?;
        Ok(Self::new(session, folder))
    }

    /// Whether a match can go on from `save` with this content.
    pub fn can_resume(save: &Save, content: &Content) -> bool {
        save.properties().text(loading::FINGERPRINT) == Some(&content.fingerprint.to_string())
    }

    /// Joins the game at an address or invite.
    pub fn join(
        folder: Folder,
        target: impl Into<Target>,
        settings: Settings,
    ) -> Result<Self, GameError> {
        Ok(Self::new(
            Session::join(&rules::protocol(), target, with_rules(settings))?,
            folder,
        ))
    }

    /// Joins a listed game, and loads what its listing names while the host is yet to answer.
    pub fn join_listed(
        folder: Folder,
        listing: &Listing,
        settings: Settings,
    ) -> Result<Self, GameError> {
        let mut game = Self::join(folder, listing, settings)?;
        if let Some(options) = MatchOptions::from_properties(&listing.properties) {
            game.loading.begin(options, &game.session);
        }
        Ok(game)
    }

    /// Joins a game on this network, or opens one.
    pub fn quick(folder: Folder, hosting: &Hosting, settings: Settings) -> Result<Self, GameError> {
        let session = Session::quick(&rules::protocol(), hosting.apply(with_rules(settings)))?;
        Ok(Self::new(session, folder))
    }

    fn new(session: Session, folder: Folder) -> Self {
        Self {
            session,
            loading: Loading::new(folder),
            recorder: ContentRecorder::default(),
            reporter: Reporter::default(),
            news: VecDeque::new(),
            autopilot: Mind::default(),
        }
    }

    /// Does one frame's work. After an error the game is over, and only its news is worth reading.
    pub fn update(&mut self, helm: Helm) -> Result<(), GameError> {
        self.session.update();
        while let Some(event) = self.session.next_event() {
            if matches!(event, Event::Connected | Event::Reload) {
                let options = MatchOptions::from_properties(self.session.roster().properties());
                let options = options.ok_or(GameError::NoScenario)?;
                self.loading.begin(options, &self.session);
            }
            self.reporter.hear(&self.session, event, &mut self.news);
        }
        if let Some(error) = self.session.error() {
            return Err(error.clone().into());
        }
        self.loading.advance(&mut self.session)?;
        if let Some((content, _)) = self.loading.loaded() {
            self.recorder.update(&mut self.session, content)?;
        }

        let controls = match helm {
            Helm::Manual(controls) => controls,
            Helm::Automatic => self.ask_autopilot().unwrap_or_default(),
        };
        self.session.set_input(controls);
        while let Some(mut tick) = self.session.next_tick() {
            if let Some((content, options)) = self.loading.loaded() {
                rules::run(&mut tick, content, options)?;
            }
        }
        self.reporter.observe(&mut self.session, &mut self.news);
        Ok(())
    }

    fn ask_autopilot(&mut self) -> Option<Controls> {
        let (content, _) = self.loading.loaded()?;
        let view = self.session.view();
        let me = own_ship(&view, self.session.player()?)?;
        Some(self.autopilot.fly(&view, content, &me, &contacts(&view)))
    }

    /// The next thing that happened.
    pub fn next_news(&mut self) -> Option<News> {
        self.news.pop_front()
    }

    /// Says a line to everyone.
    pub fn say(&mut self, text: &str) -> Result<(), GameError> {
        let text = text.trim().chars().take(Chat::MAX_LENGTH).collect();
        Ok(self.session.send(To::Everyone, &Chat { text })?)
    }

    /// The content, once it is loaded.
    pub fn content(&self) -> Option<&Content> {
        self.loading.loaded().map(|(content, _)| content)
    }

    /// The settings of the match, once they are known.
    pub fn options(&self) -> Option<&MatchOptions> {
        self.loading.options()
    }

    /// Whether files are being read, so that the next update should follow without a wait.
    pub fn is_reading(&self) -> bool {
        self.loading.is_reading()
    }

    /// The share of the content that is loaded, and what is being loaded now.
    pub fn progress(&self) -> (f32, Option<&str>) {
        self.loading.progress()
    }

    /// Frees the content and begins to leave. Updating the session until it closes says goodbye.
    pub fn leave(mut self) -> Session {
        self.session.leave();
        self.session
    }

    /// The session, for its roster, view and statistics.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The session, for its lobby and for leaving.
    pub fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }
}

/// What every session of this game has: it loads content first, and the rankings lead to a rematch.
fn with_rules(settings: Settings) -> Settings {
    settings.manual_loading(true).rematches(true)
}

/// The ship that `player` flies, unless they are watching.
pub fn own_ship(view: &muster::View<'_>, player: PlayerId) -> Option<Contact> {
    view.owned_by(player).find_map(|id| Contact::read(view, id))
}
