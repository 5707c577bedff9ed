//! Serves `GET /health` and `GET /metrics`, on a thread of its own.

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;

use tiny_http::{Header, Method, Request, Response};

use super::ServerError;
use super::metrics::Metrics;
use crate::platform::interfaces::InterfaceFilter;
use crate::transport::bind_config::BindConfig;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const PLAIN: &str = "text/plain; charset=utf-8";

pub(super) struct Admin {
    pub address: SocketAddr,
    http: Arc<tiny_http::Server>,
}

impl Admin {
    pub fn bind(address: SocketAddr, metrics: Arc<Metrics>) -> Result<Self, ServerError> {
        let failed = |cause: String| ServerError::Admin { address, cause };
        let (mut local, permitted) = (address, InterfaceFilter::default());
        if permitted.is_confined() {
            let wanted = BindConfig {
                ip: Some(address.ip()),
                port: address.port(),
            };
            local.set_ip(
                wanted
                    .addresses(&permitted)
                    .map_err(|it| failed(it.to_string()))?[0]
                    .0,
            );
        }
        let http = Arc::new(tiny_http::Server::http(local).map_err(|it| failed(it.to_string()))?);
        let admin = Self {
            address: http.server_addr().to_ip().unwrap_or(local),
            http: http.clone(),
        };
        let serve = move || http.incoming_requests().for_each(|it| answer(it, &metrics));
        (thread::Builder::new()
            .name("muster-admin".into())
            .spawn(serve))
        .map_err(ServerError::system)?;
        Ok(admin)
    }
}

fn answer(request: Request, metrics: &Metrics) {
    let is_read = matches!(request.method(), Method::Get | Method::Head);
    let (status, kind, body) = match request.url().split('?').next() {
        Some("/health" | "/metrics") if !is_read => (405, PLAIN, "use GET\n".into()),
        Some("/health") if !metrics.is_healthy() => {
            (503, PLAIN, "the server's loop has stopped\n".into())
        }
        Some("/health") if metrics.draining.get() > 0 => (200, PLAIN, "draining\n".into()),
        Some("/health") => (200, PLAIN, "ok\n".into()),
        Some("/metrics") => (200, OPEN_METRICS, metrics.text()),
        _ => (404, PLAIN, "the routes are /health and /metrics\n".into()),
    };
    let response = Response::from_data(body).with_status_code(status);
    let response = Header::from_bytes("content-type", kind)
        .into_iter()
        .fold(response, Response::with_header);
    // A client that has gone needs no answer.
    let _ = request.respond(response);
}

impl Drop for Admin {
    fn drop(&mut self) {
        self.http.unblock();
    }
}
