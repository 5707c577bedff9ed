//! What a server counts, for its admin routes and its fleet.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use super::lock;

/// A server that has not been updated for this long is not healthy.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

pub(super) struct Metrics {
    registry: Registry,
    last_update: Mutex<Instant>,
    pub rooms: Gauge,
    pub rooms_in_use: Gauge,
    pub rooms_asleep: Gauge,
    pub rooms_stuck: Gauge,
    pub players: Gauge,
    pub applications: Gauge,
    pub connections: Gauge,
    pub draining: Gauge,
    pub joins: Counter,
    pub refusals: Counter,
    pub panics: Counter,
    pub bytes_sent: Counter,
    pub bytes_received: Counter,
    pub dropped: Counter,
    pub frame_seconds: Histogram,
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("muster_server");
        let frame_seconds = Histogram::new(exponential_buckets(0.000_064, 4.0, 8));
        registry.register(
            "frame_seconds",
            "Time that one frame of one room took",
            frame_seconds.clone(),
        );
        let it = &mut registry;
        Self {
            rooms: add(it, "rooms", "Rooms that are open"),
            rooms_in_use: add(it, "rooms_in_use", "Rooms in which someone has a seat"),
            rooms_asleep: add(it, "rooms_asleep", "Empty rooms that get no frames"),
            rooms_stuck: add(
                it,
                "rooms_stuck",
                "Rooms that have been in one frame for seconds",
            ),
            players: add(
                it,
                "players",
                "Players and spectators with a seat, present or away",
            ),
            applications: add(
                it,
                "applications",
                "Applicants that wait for the game or their party",
            ),
            connections: add(it, "connections", "Open connections"),
            draining: add(it, "draining", "Whether the server is shutting down"),
            joins: add(it, "joins", "Machines given a seat"),
            refusals: add(it, "refusals", "Machines turned away"),
            panics: add(it, "panics", "Rooms that have panicked"),
            bytes_sent: add(it, "sent_bytes", "Bytes sent"),
            bytes_received: add(it, "received_bytes", "Bytes received"),
            dropped: add(
                it,
                "dropped_datagrams",
                "Datagrams thrown away before they reached a room",
            ),
            frame_seconds,
            last_update: Mutex::new(Instant::now()),
            registry,
        }
    }

    pub fn note_update(&self) {
        *lock(&self.last_update) = Instant::now();
    }

    /// Whether the server's loop is running.
    pub fn is_healthy(&self) -> bool {
        lock(&self.last_update).elapsed() < LONGEST_SILENCE
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &self.registry);
        text
    }
}

/// Brings a counter up to a total that is kept elsewhere.
pub(super) fn raise_to(counter: &Counter, total: u64) {
    counter.inc_by(total.saturating_sub(counter.get()));
}
