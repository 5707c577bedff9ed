//! The flags for play across the internet, and what they add to a session and to a search.

use std::fs;
use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use muster::Settings;
use muster::discovery::{Directory, Filter, Search};
use muster::server::ServerSettings;
use muster::transport::Transport;

use crate::rules::GAME;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Internet")]
pub struct Internet {
    /// List your game in this directory, and look for games there too
    #[arg(long, global = true, value_name = "URL")]
    directory: Option<String>,
    /// Let only your game's join code find it in the directory
    #[arg(long, global = true, requires = "directory")]
    unlisted: bool,
    /// Reach players behind routers, through this iroh relay (a build with --features relay)
    #[arg(long, global = true, value_name = "URL")]
    relay: Option<String>,
    /// Trust the authorities in this PEM file for the directory and the relay
    #[arg(long, global = true, value_name = "FILE")]
    trust: Option<PathBuf>,
    /// Accept guests in browsers (a build with --features browsers)
    #[arg(long, global = true)]
    browsers: bool,
    /// The UDP port for browsers [default: a free one]
    #[arg(long, global = true, value_name = "N", requires = "browsers")]
    browser_port: Option<u16>,
    /// What browsers should dial, such as a forwarded port [default: this machine's addresses]
    #[arg(long, global = true, value_name = "HOST:PORT", requires = "browsers")]
    browser_address: Option<String>,
}

impl Internet {
    /// A search of the local network, and of the directory if there is one.
    pub fn search(&self) -> Result<Search> {
        let lan = Search::lan(Filter::new().game(GAME));
        Ok(self.directory()?.into_iter().fold(lan, Search::source))
    }

    /// Adds to `settings` what the flags ask for. `ip` is the one address to listen on, if any.
    pub fn extend(&self, settings: Settings, ip: Option<IpAddr>) -> Result<Settings> {
        let settings = self
            .directory()?
            .into_iter()
            .fold(settings, Settings::extra_discovery);
        Ok(self
            .transports(ip)?
            .into_iter()
            .fold(settings, Settings::extra_transport))
    }

    /// The same for a server.
    pub fn extend_server(
        &self,
        settings: ServerSettings,
        ip: Option<IpAddr>,
    ) -> Result<ServerSettings> {
        let settings = self
            .directory()?
            .into_iter()
            .fold(settings, ServerSettings::extra_discovery);
        Ok(self
            .transports(ip)?
            .into_iter()
            .fold(settings, ServerSettings::extra_transport))
    }

    fn transports(&self, ip: Option<IpAddr>) -> Result<Vec<Box<dyn Transport>>> {
        let relay = self.relay.iter().map(|relay| self.through_relay(relay));
        relay
            .chain(self.browsers.then(|| self.for_browsers(ip)))
            .collect()
    }

    fn authorities(&self) -> Result<Option<String>> {
        let read = |path: &PathBuf| {
            fs::read_to_string(path)
                .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))
        };
        self.trust.as_ref().map(read).transpose()
    }

    fn directory(&self) -> Result<Option<Directory>> {
        let Some(url) = &self.directory else {
            return Ok(None);
        };
        let directory = Directory::new(url)?.unlisted(self.unlisted);
        Ok(Some(match self.authorities()? {
            Some(pem) => directory.trust(&pem)?,
            None => directory,
        }))
    }

    #[cfg(feature = "relay")]
    fn through_relay(&self, relay: &str) -> Result<Box<dyn Transport>> {
        use muster::transport::{Iroh, IrohConfig};
        let config = self
            .authorities()?
            .into_iter()
            .fold(IrohConfig::new(relay), IrohConfig::trust);
        Ok(Box::new(Iroh::bind(config)?))
    }

    #[cfg(not(feature = "relay"))]
    fn through_relay(&self, _: &str) -> Result<Box<dyn Transport>> {
        Err(anyhow!(
            "--relay needs another build: cargo run --release --features relay"
        ))
    }

    #[cfg(feature = "browsers")]
    fn for_browsers(&self, ip: Option<IpAddr>) -> Result<Box<dyn Transport>> {
        use muster::transport::{WebTransport, WebTransportConfig};
        let config = WebTransportConfig::new().port(self.browser_port.unwrap_or(0));
        let config = ip.into_iter().fold(config, WebTransportConfig::ip);
        let config = self
            .browser_address
            .iter()
            .fold(config, WebTransportConfig::advertise);
        Ok(Box::new(WebTransport::bind(config)?))
    }

    #[cfg(not(feature = "browsers"))]
    fn for_browsers(&self, _: Option<IpAddr>) -> Result<Box<dyn Transport>> {
        Err(anyhow!(
            "--browsers needs another build: cargo run --release --features browsers"
        ))
    }
}
