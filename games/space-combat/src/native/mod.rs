//! The `space-combat` command: everything that needs a terminal, a file system or the LAN.

mod cli;
mod demo;
mod desktop;
mod headless;
mod internet;
mod list;
mod log;
mod replay;
mod serve;
mod stop;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use muster::{Profile, ProfileError, Settings};

use self::cli::{Cli, Command, Common};
use self::desktop::Desktop;
use self::log::{Log, note, print};
use self::stop::Stop;
use crate::content::{AssetName, Bundle, Content, Folder, Loader, Report};
use crate::game::{Game, GameError};
use crate::options::Hosting;
use crate::rules::GAME;

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    match run(&Cli::parse()) {
        Err(error) if error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::BrokenPipe) => {
            note(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(cli: &Cli) -> Result<()> {
    let folder = cli
        .content
        .as_deref()
        .map_or(Ok(Folder::built_in()), Folder::at)?;
    let menu = |log_json| {
        // A wrong flag is reported before the window opens.
        drop(cli.internet.extend(Settings::new(), None)?);
        Desktop::new(
            cli,
            &Common {
                log_json,
                ..Common::default()
            },
        )?
        .show(folder.clone(), None)
    };
    match &cli.command {
        None if !desktop::has_display() => {
            note("There is no display, so here is the demo. See --help for more.");
            demo::run(&folder, demo::USUAL_LENGTH, &Log::new(false))
        }
        None => menu(false),
        Some(Command::Menu { log_json }) => menu(*log_json),
        Some(Command::Demo { seconds, log_json }) => {
            demo::run(&folder, *seconds, &Log::new(*log_json))
        }
        Some(Command::Host(arguments)) => host(cli, folder, arguments),
        Some(Command::Serve(arguments)) => serve::run(cli, folder, arguments),
        Some(Command::Join { address, common }) => {
            play(cli, folder, common, true, |folder, settings| {
                Game::join(folder, address.as_str(), settings)
            })
        }
        Some(Command::Quick(common)) => {
            let hosting = Hosting::quick(&folder)?;
            play(cli, folder, common, true, |folder, settings| {
                Game::quick(folder, &hosting, settings)
            })
        }
        Some(Command::Replay(arguments)) => replay::run(cli, folder, arguments),
        Some(Command::List { json }) => list::run(cli.internet.search()?, *json),
        Some(Command::Check { scenario }) => {
            let (folder, name) = folder.choose(scenario)?;
            let content = load(folder, &name)?;
            Ok(print(Report(&content).to_string().trim_end())?)
        }
    }
}

/// Loads a scenario for its author or its host, who should know if guests cannot be sent it.
fn load(folder: Folder, scenario: &AssetName) -> Result<Content> {
    let content = Loader::load(folder, scenario)?;
    if content.bundle().is_none() {
        note(format_args!(
            "warning: the files of `{scenario}` are over {}, so each guest needs its own copy",
            Bundle::LIMIT
        ));
    }
    Ok(content)
}

/// What the flags ask for, with the folder that holds its scenario and that scenario's content.
fn prepare(folder: Folder, arguments: &cli::Match, bots: u8) -> Result<(Folder, Hosting, Content)> {
    let (folder, scenario) = folder.choose(&arguments.scenario)?;
    // A mistake in the content is reported before the game is announced to anyone.
    let content = load(folder.clone(), &scenario)?;
    let mut hosting = Hosting::new(&folder, scenario)?;
    hosting.max_players = arguments.max_players.into();
    let options = &mut hosting.options;
    options.bots = bots;
    options.score_limit = arguments.score_limit.unwrap_or(options.score_limit);
    options.time_limit = arguments.time_limit.unwrap_or(options.time_limit);
    Ok((folder, hosting, content))
}

fn host(cli: &Cli, folder: Folder, arguments: &cli::Host) -> Result<()> {
    let (folder, mut hosting, _) = prepare(folder, &arguments.rules, arguments.bots)?;
    hosting.lobby = !arguments.start;
    let common = &arguments.common;
    let seated = common.bot || !common.headless;
    play(cli, folder, common, seated, |folder, settings| {
        let settings = match (arguments.listen.ip(), arguments.listen.port()) {
            (Some(ip), port) => settings.bind((ip, port).into()),
            (None, port) => settings.port(port),
        };
        let settings = match &common.name {
            Some(name) if !seated => settings.name(name),
            _ => settings,
        };
        Game::host(folder, &hosting, settings)
    })
}

/// Signs in unless this is a dedicated server, enters a game, and hands it to a front end.
fn play(
    cli: &Cli,
    folder: Folder,
    common: &Common,
    seated: bool,
    enter: impl FnOnce(Folder, Settings) -> Result<Game, GameError>,
) -> Result<()> {
    if !common.headless && !desktop::has_display() {
        bail!("there is no display to open a window on; add --headless");
    }
    let profile = seated
        .then(|| sign_in(common.name.as_deref()))
        .transpose()?;
    let settings = settings_for(profile.as_ref()).migration(seated && !common.no_migration);
    let ip = match &cli.command {
        Some(Command::Host(host)) => host.listen.ip(),
        _ => None,
    };
    let mut settings = cli.internet.extend(settings, ip)?;
    if let Some(password) = &common.password {
        settings = settings.password(password);
    }
    let enter = |folder, settings| {
        let mut game = enter(folder, settings)?;
        if let Some(path) = &common.record {
            game.session_mut().record(path)?;
        }
        Ok::<_, GameError>(game)
    };
    if common.headless {
        let stop = Stop::after(common.seconds)?;
        return headless::run(
            enter(folder, settings)?,
            common.bot,
            &stop,
            &Log::new(common.log_json),
        );
    }
    let desktop = Desktop::new(cli, common)?.signed_in(profile);
    desktop.show(folder.clone(), Some(enter(folder, settings)?))
}

fn settings_for(profile: Option<&Profile>) -> Settings {
    let settings = Settings::new().migration(true);
    match profile {
        Some(profile) => settings.profile(profile),
        None => settings,
    }
}

/// A machine that cannot store a profile can still play, but a damaged profile is an error.
fn sign_in(name: Option<&str>) -> Result<Profile, ProfileError> {
    let stored = name.map_or_else(
        || Profile::sign_in(GAME),
        |name| Profile::sign_in_as(GAME, name),
    );
    or_ephemeral(stored, name.unwrap_or("Pilot"), "you will be a new player")
}

fn or_ephemeral(
    stored: Result<Profile, ProfileError>,
    name: &str,
    loss: &str,
) -> Result<Profile, ProfileError> {
    match stored {
        Err(error @ (ProfileError::Unavailable(_) | ProfileError::Io { .. })) => {
            note(format_args!("warning: {error}; after a restart {loss}"));
            Profile::ephemeral(name)
        }
        other => other,
    }
}
