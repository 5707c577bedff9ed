//! Runs HTTP requests with `ureq`, on a worker thread.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::{Failure, MAX_REPLY, Outcome, Request, TIMEOUT};
use crate::transport::service_host;

/// Less than the time after which a directory closes an idle connection.
const MAX_IDLE: Duration = Duration::from_secs(8);

/// How many requests for the rooms of one server are on their way at once.
pub const LANES: usize = 16;

pub struct Server {
    pub url: String,
    agent: ureq::Agent,
}

impl Server {
    pub fn new(url: &str) -> Result<Self, String> {
        Self::with_roots(super::base_url(url)?, RootCerts::WebPki)
    }

    pub fn trusting(&self, pem: &str) -> Result<Self, String> {
        let roots = service_host::authorities(pem)?;
        let roots = roots.iter().map(|it| Certificate::from_der(it).to_owned());
        Self::with_roots(self.url.clone(), roots.into())
    }

    fn with_roots(url: String, roots: RootCerts) -> Result<Self, String> {
        let uri: Uri = url.parse().map_err(|error| format!("{error}"))?;
        let host = uri.host().unwrap_or_default();
        let has_port = uri.authority().is_some_and(|it| it.as_str() != host);
        if host.is_empty() || (has_port && uri.port().is_none()) {
            return Err("its URL needs a host, and any port must be at most 65535".into());
        }
        service_host::check_permitted(host)?;
        let provider = crate::transport::crypto::provider();
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        let mut config = ureq::Agent::config_builder()
            .tls_config(tls.root_certs(roots).build())
            .user_agent(concat!("muster/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(TIMEOUT))
            .max_idle_age(MAX_IDLE)
            .max_idle_connections(LANES + 2)
            .max_idle_connections_per_host(LANES + 2)
            .max_redirects(0)
            .http_status_as_error(false);
        if service_host::is_loopback(host) {
            config = config.proxy(None);
        }
        let agent = config.build().into();
        Ok(Self { url, agent })
    }

    fn call(&self, request: Request) -> Result<Outcome, ureq::Error> {
        let mut builder = ureq::http::Request::builder()
            .method(request.method)
            .uri(format!("{}{}", self.url, request.path))
            .header("content-type", "application/json");
        for (name, value) in request.headers {
            builder = builder.header(name, value);
        }
        let mut reply = match request.body.is_empty() {
            true => self.agent.run(builder.body(())?)?,
            false => self.agent.run(builder.body(request.body)?)?,
        };
        let body = reply.body_mut().with_config().limit(MAX_REPLY);
        let body = body.read_to_vec();
        Ok(super::outcome(reply.status().as_u16(), body?))
    }
}

type Job = (Arc<Server>, Request, Sender<Outcome>);

/// Runs requests in order. Only the outcome of the latest is kept.
#[derive(Default)]
pub struct HttpWorker {
    jobs: Option<Sender<Job>>,
    pending: Option<Receiver<Outcome>>,
}

impl HttpWorker {
    pub fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    fn start_thread(&mut self) {
        if self.jobs.is_none() {
            let (worker, jobs) = channel();
            let thread = thread::Builder::new().name("muster-directory".into());
            self.jobs = thread.spawn(|| work(jobs)).ok().map(|_| worker);
        }
    }

    /// A worker whose requests take turns with this one's, on the same thread.
    pub fn share(&mut self) -> Self {
        self.start_thread();
        Self {
            jobs: self.jobs.clone(),
            pending: None,
        }
    }

    pub fn start(&mut self, server: &Arc<Server>, request: Request) {
        let (reply, pending) = channel();
        self.pending = Some(pending);
        self.start_thread();
        // If there is no thread, the reply's sender is dropped here, which `wait` reports.
        let job = (server.clone(), request, reply);
        self.jobs.take_if(|worker| worker.send(job).is_err());
    }

    pub fn poll(&mut self) -> Option<Outcome> {
        self.wait(Duration::ZERO)
    }

    pub fn wait(&mut self, timeout: Duration) -> Option<Outcome> {
        use std::sync::mpsc::RecvTimeoutError::{Disconnected, Timeout};
        let outcome = match self.pending.as_ref()?.recv_timeout(timeout) {
            Ok(outcome) => outcome,
            Err(Timeout) => return None,
            Err(Disconnected) => Err(Failure::Unreachable("no thread could be started".into())),
        };
        self.pending = None;
        Some(outcome)
    }
}

fn work(jobs: Receiver<Job>) {
    for (server, request, reply) in jobs {
        let outcome = server.call(request).unwrap_or_else(|error| {
            Err(match error {
                ureq::Error::Timeout(_) => Failure::Slow,
                ureq::Error::Io(error) => Failure::Unreachable(error.to_string()),
                ureq::Error::BodyExceedsLimit(_) => Failure::Unreadable(error.to_string()),
                error => Failure::Unreachable(error.to_string()),
            })
        });
        let _ = reply.send(outcome);
    }
}
