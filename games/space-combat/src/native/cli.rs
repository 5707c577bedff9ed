//! The command line.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedI64ValueParser;
use clap::{Args, Parser, Subcommand, value_parser};

use super::internet::Internet;
use crate::options::{MAX_BOTS, USUAL_SCENARIO};

/// A dogfight in space for people and bots.
///
/// With no command it opens the menu, or plays `demo` if there is no display.
#[derive(Debug, Parser)]
#[command(name = "space-combat", version, propagate_version = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A folder of scenarios, ships, weapons and models to use beside the built-in ones
    #[arg(long, global = true, value_name = "DIR")]
    pub content: Option<PathBuf>,
    /// The most frames that the window draws in a second
    #[arg(long, global = true, value_name = "N", default_value_t = 240, value_parser = value_parser!(u16).range(1..))]
    pub fps: u16,
    /// Draw without anti-aliasing, for slow graphics
    #[arg(long, global = true)]
    pub plain: bool,
    #[command(flatten)]
    pub internet: Internet,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Open the menu
    Menu {
        /// Print what happens as one JSON object a line
        #[arg(long)]
        log_json: bool,
    },
    /// Play a short match between a host and three guests on this machine, with no window
    Demo {
        /// How long it lasts
        #[arg(long, value_name = "N", default_value = "25", value_parser = seconds)]
        seconds: Duration,
        /// Print what happens as one JSON object a line
        #[arg(long)]
        log_json: bool,
    },
    /// Open a game
    Host(Host),
    /// Run a dedicated server of many matches on one port
    Serve(Serve),
    /// Join a game
    Join {
        /// The host's address, ADDR#ROOM for a server's room, an invite code, or a join code
        #[arg(value_name = "ADDR")]
        address: String,
        #[command(flatten)]
        common: Common,
    },
    /// Join a game on this network, or host one
    Quick(Common),
    /// List the games on this network
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Watch a recording
    Replay(Replay),
    /// Validate a scenario and print what it resolves to
    Check {
        /// A scenario's file, or the name of a built-in one
        #[arg(value_name = "FILE")]
        scenario: String,
    },
}

#[derive(Debug, Args)]
pub struct Listen {
    /// The address to listen on [default: every interface]
    #[arg(long, value_name = "ADDR", value_parser = bind_address)]
    pub bind: Option<(IpAddr, u16)>,
    /// The UDP port to listen on; 0 picks a free one [default: 0]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
}

impl Listen {
    pub fn ip(&self) -> Option<IpAddr> {
        self.bind.map(|(ip, _)| ip)
    }

    pub fn port(&self) -> u16 {
        self.port.or(self.bind.map(|(_, port)| port)).unwrap_or(0)
    }
}

#[derive(Debug, Args)]
pub struct Match {
    /// The scenario to play: skirmish, squadrons, assault, or your own
    #[arg(long, value_name = "NAME|FILE", default_value = USUAL_SCENARIO)]
    pub scenario: String,
    /// Seats
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u16).range(1..=2048))]
    pub max_players: u16,
    /// The kills that win, or 0 for no limit [default: the scenario's]
    #[arg(long, value_name = "N")]
    pub score_limit: Option<u16>,
    /// The seconds that a match lasts, or 0 for no limit [default: the scenario's]
    #[arg(long, value_name = "N")]
    pub time_limit: Option<u16>,
}

#[derive(Debug, Args)]
pub struct Host {
    #[command(flatten)]
    pub listen: Listen,
    #[command(flatten)]
    pub rules: Match,
    /// Bots, which fill free seats and give them up to people
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = bots())]
    pub bots: u8,
    /// Skip the lobby
    #[arg(long)]
    pub start: bool,

    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Args)]
pub struct Serve {
    #[command(flatten)]
    pub listen: Listen,
    /// How many matches to run
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=4096))]
    pub rooms: u16,
    #[command(flatten)]
    pub rules: Match,
    /// Bots in each room, which give up their seats to people
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = bots())]
    pub bots: u8,
    /// The password of every room
    #[arg(long)]
    pub password: Option<String>,
    /// Serve GET /health and GET /metrics at this address
    #[arg(long, value_name = "ADDR", value_parser = admin_address)]
    pub admin: Option<SocketAddr>,
    /// Report to the Agones sidecar whose port is in AGONES_SDK_HTTP_PORT
    #[arg(long)]
    pub agones: bool,
    /// What players should dial, such as a forwarded port [default: this machine's addresses]
    #[arg(long, value_name = "HOST:PORT")]
    pub public_address: Option<String>,
    /// The folder for the server's key and its saves [default: in the user's data folder]
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// Stop after this long
    #[arg(long, value_name = "N", value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Print what happens as one JSON object a line
    #[arg(long)]
    pub log_json: bool,
}

#[derive(Debug, Args)]
pub struct Replay {
    /// A file written with --record
    pub file: PathBuf,
    /// Open no window, and print the scores at the end of the recording
    #[arg(long)]
    pub headless: bool,
    /// Close the window after this long
    #[arg(long, value_name = "N", value_parser = seconds)]
    pub seconds: Option<Duration>,
}

#[derive(Debug, Default, Args)]
pub struct Common {
    /// Run with no window. A host without --bot is then a dedicated server, with no player
    #[arg(long)]
    pub headless: bool,
    /// Let the computer fly your ship
    #[arg(long)]
    pub bot: bool,
    /// Your name [default: your profile's]
    #[arg(long)]
    pub name: Option<String>,
    /// The game's password
    #[arg(long)]
    pub password: Option<String>,
    /// As host, have guests wait out a silence and not take over; as guest, never take over
    #[arg(long)]
    pub no_migration: bool,
    /// Record the match, for `replay` and `muster inspect`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Leave cleanly after this long
    #[arg(long, value_name = "N", value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Print what happens as one JSON object a line
    #[arg(long)]
    pub log_json: bool,
}

fn bots() -> RangedI64ValueParser<u8> {
    value_parser!(u8).range(..=i64::from(MAX_BOTS))
}

fn admin_address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = bind_address(text)
        .ok()
        .filter(|(_, port)| *port > 0 || text.trim().ends_with(":0"));
    address
        .map(Into::into)
        .ok_or("give an IP address of this machine and a port, such as 127.0.0.1:9100")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("give a number of seconds, such as 30")
}

/// An IP address, with a port or without.
fn bind_address(text: &str) -> Result<(IpAddr, u16), &'static str> {
    let text = text.trim().replace("localhost", "127.0.0.1");
    let with_port = text
        .parse()
        .map(|socket: SocketAddr| (socket.ip(), socket.port()));
    let without = |_| text.trim_matches(['[', ']']).parse().map(|ip| (ip, 0));
    with_port
        .or_else(without)
        .map_err(|_| "give an IP address of this machine, such as 127.0.0.1 or ::1")
}
