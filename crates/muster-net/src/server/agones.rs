//! Reports to the sidecar that Agones runs beside each server, through its REST interface.
//!
//! A server that has players marks itself allocated, so that the fleet does not scale it away, and
//! ready again once it has none.

use std::net::{IpAddr, SocketAddr};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::ServerError;
use super::metrics::Metrics;
use crate::transport::Address;

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Agones by default expects a sign of health every 5 s.
const HEALTH_EVERY: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(2);
const SHUTDOWN_TRIES: usize = 3;

/// The sidecar of an Agones game server, for [`ServerSettings::agones`](super::ServerSettings::agones).
#[derive(Clone, Copy, Debug)]
pub struct Agones {
    port: u16,
}

impl Agones {
    /// The sidecar whose port Agones has put in `AGONES_SDK_HTTP_PORT`.
    pub fn from_env() -> Result<Self, ServerError> {
        let problem = match std::env::var(PORT_VARIABLE) {
            Ok(text) if let Ok(port @ 1..) = text.trim().parse() => return Ok(Self::at(port)),
            Ok(text) => format!("must be a port from 1 to 65535, not {text:?}"),
            Err(_) => "is not set: Agones sets it in the pod of a game server".into(),
        };
        Err(ServerError::setting(PORT_VARIABLE, problem))
    }

    /// The sidecar on this port of the loopback interface.
    pub fn at(port: u16) -> Self {
        Self { port }
    }
}

/// The thread that reports. Dropping it waits for its last report.
pub(super) struct Fleet {
    /// Where Agones says that players reach this server.
    pub address: Arc<OnceLock<Address>>,
    /// Takes the word to report a shutdown. Without that, the thread just ends.
    shutdown: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Fleet {
    pub fn join(
        sidecar: Agones,
        metrics: Arc<Metrics>,
        max_rooms: usize,
    ) -> Result<Self, ServerError> {
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .timeout_global(Some(TIMEOUT));
        let (address, (shutdown, orders)) = (Arc::<OnceLock<_>>::default(), channel());
        let reporter = Reporter {
            agent: config.build().into(),
            url: format!("http://127.0.0.1:{}", sidecar.port),
            metrics,
            max_rooms,
            address: address.clone(),
            state: None,
            counted: None,
            next_health: Instant::now(),
        };
        let thread = thread::Builder::new()
            .name("muster-agones".into())
            .spawn(move || reporter.run(&orders));
        let thread = Some(thread.map_err(ServerError::system)?);
        Ok(Self {
            address,
            shutdown: Some(shutdown),
            thread,
        })
    }

    /// Tells Agones that this server is done, so that it is deleted and replaced.
    pub fn shut_down(&mut self) {
        self.shutdown.take().inspect(|it| _ = it.send(()));
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        self.shutdown = None;
        drop(self.thread.take().map(JoinHandle::join));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    Allocated,
}

struct Reporter {
    agent: ureq::Agent,
    url: String,
    metrics: Arc<Metrics>,
    max_rooms: usize,
    address: Arc<OnceLock<Address>>,
    /// What the sidecar was last told.
    state: Option<State>,
    counted: Option<i64>,
    next_health: Instant,
}

impl Reporter {
    /// The sidecar may start after the server, so whatever fails is tried again.
    fn run(mut self, orders: &Receiver<()>) {
        let mut has_failed = false;
        loop {
            match (self.report(), has_failed) {
                (Ok(()), _) => has_failed = false,
                (Err(error), false) => {
                    tracing::warn!(%error, url = self.url, "Agones' sidecar does not answer yet");
                    has_failed = true;
                }
                (Err(_), true) => {}
            }
            match orders.recv_timeout(LOOK_EVERY) {
                Ok(()) => break,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
        if !(0..SHUTDOWN_TRIES).any(|_| self.post("shutdown").is_ok()) {
            tracing::warn!("Agones was not told of the shutdown");
        }
    }

    fn post(&self, route: &str) -> Result<(), ureq::Error> {
        let request = self.agent.post(format!("{}/{route}", self.url));
        request
            .content_type("application/json")
            .send("{}")?
            .body_mut()
            .read_to_vec()
            .map(drop)
    }

    fn report(&mut self) -> Result<(), ureq::Error> {
        if Instant::now() >= self.next_health && self.metrics.is_healthy() {
            self.post("health")?;
            self.next_health = Instant::now() + HEALTH_EVERY;
        }
        if self.address.get().is_none() {
            let text = self
                .agent
                .get(format!("{}/gameserver", self.url))
                .call()?
                .body_mut()
                .read_to_vec()?;
            if let Some(address) = serde_json::from_slice(&text)
                .ok()
                .as_ref()
                .and_then(address_of)
            {
                tracing::info!(%address, "Agones has assigned an address");
                self.address.get_or_init(|| address);
            }
        }
        let rooms = self.metrics.rooms_in_use.get();
        let (wanted, route) = match self.state {
            Some(_) if rooms > 0 => (State::Allocated, "allocate"),
            _ => (State::Ready, "ready"),
        };
        // One that is draining must not be handed out again.
        if self.state != Some(wanted)
            && (wanted == State::Allocated || self.metrics.draining.get() == 0)
        {
            self.post(route)?;
            self.state = Some(wanted);
        }
        if self.counted != Some(rooms) {
            self.count(rooms)?;
        }
        Ok(())
    }

    fn count(&mut self, rooms: i64) -> Result<(), ureq::Error> {
        let body = json!({ "count": rooms.to_string(), "capacity": self.max_rooms.to_string() });
        let request = self
            .agent
            .patch(format!("{}/v1beta1/counters/rooms", self.url));
        match request
            .content_type("application/json")
            .send(body.to_string())
        {
            Ok(mut reply) => drop(reply.body_mut().read_to_vec()?),
            Err(ureq::Error::StatusCode(404)) if self.counted.is_none() => {
                tracing::warn!(
                    "the fleet declares no counter called `rooms`, so Agones cannot tell how full this server is"
                );
            }
            Err(ureq::Error::StatusCode(404)) => {}
            Err(error) => return Err(error),
        }
        self.counted = Some(rooms);
        Ok(())
    }
}

/// The node's address and the first port of a game server, once it has been given them.
fn address_of(server: &Value) -> Option<Address> {
    let host = server["status"]["address"]
        .as_str()
        .filter(|it| !it.is_empty())?;
    let port = u16::try_from(server["status"]["ports"][0]["port"].as_u64()?).ok()?;
    Some(match host.parse::<IpAddr>() {
        Ok(ip) => SocketAddr::new(ip, port).into(),
        Err(_) => Address::new(format!("{host}:{port}")),
    })
}
