//! HTTP requests that are started in one frame and finished in a later one.

#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod native;

use std::fmt;
use std::time::Duration;

#[cfg(target_family = "wasm")]
pub use browser::{HttpWorker, Server};
use muster_proto::__private::directory::Problem;
#[cfg(not(target_family = "wasm"))]
pub use native::{HttpWorker, LANES, Server};
use serde::de::DeserializeOwned;

/// How long a request may take before the directory counts as down.
const TIMEOUT: Duration = Duration::from_secs(4);
/// A full page of the largest listings fits.
const MAX_REPLY: u64 = 4 << 20;
/// How many characters of a directory's message an error quotes.
const MAX_QUOTE: usize = 200;

pub struct Request {
    pub method: &'static str,
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

/// The body of a successful reply.
pub type Outcome = Result<Vec<u8>, Failure>;

/// Why a request failed. It reads as the rest of a sentence that begins "the directory".
pub enum Failure {
    Unreachable(String),
    Slow,
    Refused(Problem),
    Unreadable(String),
}

impl Failure {
    /// The directory's reply, if this is a refusal of that kind.
    pub fn refusal(&self, error: &str) -> Option<&Problem> {
        match self {
            Self::Refused(problem) if problem.error == error => Some(problem),
            _ => None,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, detail) = match self {
            Self::Slow => return write!(f, "did not answer in {} s", TIMEOUT.as_secs()),
            Self::Unreachable(cause) => ("cannot be reached", cause),
            Self::Refused(problem) => ("refused", &problem.message),
            Self::Unreadable(cause) => ("did not answer as a directory does", cause),
        };
        let detail = detail.chars().filter(|c| !c.is_control()).take(MAX_QUOTE);
        write!(f, "{what}: {}", detail.collect::<String>())
    }
}

pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(body).map_err(|error| Failure::Unreadable(error.to_string()))
}

fn outcome(status: u16, body: Vec<u8>) -> Outcome {
    if (200..300).contains(&status) {
        return Ok(body);
    }
    let unreadable = Failure::Unreadable(format!("HTTP status {status}"));
    Err(parse(&body).map_or(unreadable, Failure::Refused))
}

/// The URL to which a route's path is appended.
fn base_url(url: &str) -> Result<String, String> {
    let url = url.trim();
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let (scheme, rest) = (scheme.to_ascii_lowercase(), rest.trim_end_matches('/'));
    if scheme != "https" && scheme != "http" {
        return Err("its URL must start with https:// or http://".into());
    }
    if rest.is_empty() || rest.contains(|c: char| c.is_whitespace() || "?#@".contains(c)) {
        return Err("its URL must be a host, with at most a port and a path".into());
    }
    Ok(format!("{scheme}://{rest}"))
}
