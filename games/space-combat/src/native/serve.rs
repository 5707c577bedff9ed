//! `space-combat serve`: many matches on one port, which go on after a crash or a restart.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::Result;
use muster::server::{Agones, OpenError, Room, Server, ServerSettings};
use muster::{Autosave, Player, Profile, RoomName, Save, Session, Settings};
use serde::Serialize;
use tracing_subscriber::filter::LevelFilter;

use super::cli::{Cli, Serve};
use super::log::{Log, note};
use crate::content::{Content, Folder};
use crate::game::{Game, Helm, News};
use crate::options::Hosting;
use crate::rules::Controls;

const PROFILES: &str = "space-combat-server";
const SAVE_EVERY: Duration = Duration::from_secs(5);
/// Guests wait no longer than this for a server, so an older save is of a match that nobody is in.
const SAVE_LIFE: Duration = Duration::from_secs(15 * 60);
/// Once a match has gone on for this long after a restart, the ships of those who are not back are removed.
const TIME_TO_RETURN: Duration = Duration::from_secs(60);

/// A line of the log about one room.
#[derive(Serialize)]
struct InRoom<'a> {
    #[serde(flatten)]
    news: &'a News,
    room: &'a str,
}

impl Display for InRoom<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.room, self.news)
    }
}

struct Match {
    name: RoomName,
    game: Game,
    /// Where its news goes. People get the library's lines instead.
    log: Option<Log>,
    /// When the first player came.
    resumed: Option<Instant>,
}

impl Room for Match {
    fn session(&mut self) -> &mut Session {
        self.game.session_mut()
    }

    fn frame(&mut self) {
        if let Err(error) = self.game.update(Helm::Manual(Controls::default())) {
            note(format_args!("error: {}: {error}", self.name));
            self.session().leave();
        }
        while let Some(news) = self.game.next_news() {
            if let Some(log) = self.log.filter(|_| !matches!(news, News::Listening { .. })) {
                // The matches matter more than a reader of the log that has gone.
                let _ = log.write(&InRoom {
                    news: &news,
                    room: self.name.as_str(),
                });
            }
        }
        self.remove_absentees();
    }

    fn runs_when_empty(&self) -> bool {
        self.game.content().is_none()
    }
}

impl Match {
    fn remove_absentees(&mut self) {
        let Some(mut host) = self
            .game
            .session_mut()
            .as_host()
            .filter(|it| it.roster().seats_taken() > 0)
        else {
            return;
        };
        if self.resumed.get_or_insert_with(Instant::now).elapsed() >= TIME_TO_RETURN {
            let absent = host
                .roster()
                .players()
                .filter(|it| !it.has_seat())
                .map(Player::id);
            for player in absent.collect::<Vec<_>>() {
                // It fails only for a player who has gone already.
                let _ = host.kick(player, "");
            }
        }
    }
}

/// What every room is opened from.
struct Template {
    folder: Folder,
    hosting: Hosting,
    content: Content,
    password: String,
    saves: Option<PathBuf>,
    log: Option<Log>,
}

impl Template {
    fn open(&self, name: &RoomName, settings: Settings) -> Result<Match, OpenError> {
        let mut settings = settings.password(&self.password);
        if let Some(path) = self
            .saves
            .as_ref()
            .map(|it| it.join(format!("{name}.save")))
        {
            settings = self
                .last_save(&path)?
                .into_iter()
                .fold(settings, Settings::world);
            settings = settings.autosave(Autosave::to(path).every(SAVE_EVERY).keep(1));
        }
        Ok(Match {
            name: name.clone(),
            game: Game::host(self.folder.clone(), &self.hosting, settings)?,
            log: self.log,
            resumed: None,
        })
    }

    /// The save of a match that can go on. Any other is set aside, in place of the last such.
    fn last_save(&self, path: &Path) -> io::Result<Option<Save>> {
        let Ok(written) = fs::metadata(path).and_then(|it| it.modified()) else {
            return Ok(None);
        };
        let is_recent = written.elapsed().unwrap_or_default() < SAVE_LIFE;
        match Save::open(path) {
            Ok(save) if is_recent && Game::can_resume(&save, &self.content) => {
                return Ok(Some(save));
            }
            Ok(_) => {}
            Err(error) => note(format_args!("warning: {error}; its match starts afresh")),
        }
        fs::rename(path, path.with_extension("unused")).map(|()| None)
    }
}

fn settings(cli: &Cli, arguments: &Serve, profile: &Profile) -> Result<ServerSettings> {
    let settings = ServerSettings::new()
        .profile(profile)
        .max_rooms(arguments.rooms.into())
        .spare_rooms(0);
    let mut settings = match (arguments.listen.ip(), arguments.listen.port()) {
        (Some(ip), port) => settings.bind((ip, port).into()),
        (None, port) => settings.port(port),
    };
    settings = arguments
        .admin
        .into_iter()
        .fold(settings, ServerSettings::admin);
    settings =
        (arguments.public_address.as_deref().into_iter()).fold(settings, ServerSettings::advertise);
    if arguments.agones {
        settings = settings.agones(Agones::from_env()?);
    }
    cli.internet.extend_server(settings, arguments.listen.ip())
}

pub fn run(cli: &Cli, folder: Folder, arguments: &Serve) -> Result<()> {
    let (began, log) = (Instant::now(), Log::new(arguments.log_json));
    let (folder, mut hosting, content) = super::prepare(folder, &arguments.rules, arguments.bots)?;
    hosting.lobby = false;
    let stored = match &arguments.state {
        Some(folder) => Ok(Profile::sign_in_at(folder, Some("server"))?),
        None => Profile::sign_in_as(PROFILES, "server"),
    };
    let profile = super::or_ephemeral(stored, "server", "its guests cannot come back")?;
    let saves = profile.path().map(|it| it.with_extension("saves"));
    saves.iter().try_for_each(fs::create_dir_all)?;
    let template = Template {
        folder,
        hosting,
        content,
        password: arguments.password.clone().unwrap_or_default(),
        saves,
        log: arguments.log_json.then_some(log),
    };

    let level = if arguments.log_json {
        LevelFilter::WARN
    } else {
        LevelFilter::INFO
    };
    let lines = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        .with_ansi(false);
    lines.with_writer(io::stderr).init();
    let open = move |name: &RoomName, settings| template.open(name, settings);
    let mut server = Server::bind(settings(cli, arguments, &profile)?, open)?;
    server.watch_signals()?;
    if let Some(address) = server.admin_address() {
        note(format_args!("Health and metrics are at http://{address}"));
    }
    for number in 1..=arguments.rooms {
        let room = server.open(&format!("room-{number}"))?;
        let news = News::Listening {
            address: server
                .address()
                .map(ToString::to_string)
                .unwrap_or_default(),
            code: server.join_code(&room).to_string(),
            invite: server.invite(&room).to_string(),
        };
        log.write(&InRoom {
            news: &news,
            room: room.as_str(),
        })?;
    }
    while !server.is_finished() {
        if arguments
            .seconds
            .is_some_and(|limit| began.elapsed() >= limit)
        {
            server.stop();
        }
        server.update();
        server.wait(Duration::from_millis(100));
    }
    Ok(())
}
