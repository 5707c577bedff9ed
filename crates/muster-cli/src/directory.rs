//! `muster directory`: runs the listing service.

use std::io::{self, IsTerminal};
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroU32;

use anyhow::Result;
use clap::builder::{StringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use muster_directory::{Config, ProxyAddress, Server, StoreLocation};
use tracing_subscriber::filter::LevelFilter;

use crate::output;

/// Run a directory, in which hosts list their games and players find them.
///
/// It prints its URL, then serves plain HTTP until Ctrl-C or SIGTERM.
#[derive(clap::Args)]
pub struct Args {
    /// Where to serve: HOST:PORT, or a port alone for this machine only. Port 0 picks a free one.
    #[arg(long, value_name = "ADDR", default_value_t = Config::DEFAULT_LISTEN)]
    #[arg(value_parser = listen_address)]
    listen: SocketAddr,
    /// Where listings are kept: `memory`, or a redis:// URL that any number of copies share.
    #[arg(long, default_value = "memory", value_parser = StoreParser)]
    #[arg(env = "MUSTER_STORE", hide_env_values = true)]
    store: StoreLocation,
    /// Take each client's address from X-Forwarded-For. Only the proxy may be able to connect.
    #[arg(long)]
    behind_proxy: bool,
    /// A load balancer whose own address follows the client's in X-Forwarded-For: an address or a
    /// range, or several with commas. It implies --behind-proxy.
    #[arg(long, value_name = "ADDR", value_delimiter = ',')]
    proxy: Vec<ProxyAddress>,
    /// Requests a second, and new games a minute, from one address.
    #[arg(long, value_name = "N", default_value_t = Config::DEFAULT_RATE)]
    #[arg(value_parser = rate, allow_negative_numbers = true)]
    rate: NonZeroU32,
    /// The most games that are listed, or remembered in case their host returns.
    #[arg(long, value_name = "N", default_value_t = Config::DEFAULT_MAX_GAMES)]
    max_games: usize,
    /// What to log: off, error, warn, info, debug (each refusal) or trace (each request).
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
}

fn listen_address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.parse() {
        return Ok(SocketAddr::new(Config::DEFAULT_LISTEN.ip(), port));
    }
    let forms = "give a port up to 65535, or a host and a port such as 0.0.0.0:7780";
    let found = text.to_socket_addrs();
    let found = found.map_err(|error| format!("{error}; {forms}"))?;
    // More clients can reach a name's IPv4 address.
    found.min_by_key(SocketAddr::is_ipv6).ok_or(forms.into())
}

fn rate(text: &str) -> Result<NonZeroU32, String> {
    let allowed = |_| format!("give a whole number from 1 to {}", u32::MAX);
    text.parse().map_err(allowed)
}

/// Unlike clap's own parsers, it does not repeat a wrong value, which may hold a password.
#[derive(Clone)]
struct StoreParser;

impl TypedValueParser for StoreParser {
    type Value = StoreLocation;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<StoreLocation, clap::Error> {
        let text = StringValueParser::new().parse_ref(command, argument, value)?;
        (text.parse()).map_err(|error| command.clone().error(ErrorKind::InvalidValue, error))
    }
}

pub fn run(args: &Args) -> Result<()> {
    tracing_subscriber::fmt()
        .with_max_level(args.log)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .log_internal_errors(false)
        .init();
    let config = Config::new()
        .listen(args.listen)
        .store(args.store.clone())
        .behind_proxy(args.behind_proxy)
        .rate(args.rate)
        .max_games(args.max_games);
    let config = args.proxy.iter().copied().fold(config, Config::proxy);
    let server = Server::start(config)?;
    let url = format!("http://{}", server.address());
    // The service outlives whoever was reading its URL.
    Ok(server.run_until_signal(|| drop(output::print(url)))?)
}
