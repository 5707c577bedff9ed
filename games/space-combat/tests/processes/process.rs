//! A running `space-combat`, and the events that it has logged.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// One user account: its processes share a folder of profiles.
pub struct Account(TempDir);

impl Account {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The command with these arguments, confined to loopback and with no display.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_space-combat"));
        command
            .args(arguments.split_whitespace())
            .current_dir(env!("CARGO_MANIFEST_DIR"));
        command
            .env("MUSTER_INTERFACES", "lo")
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command
            .env("HOME", self.0.path())
            .env("XDG_DATA_HOME", self.0.path());
        command
    }

    /// Starts a headless player that the computer flies.
    pub fn bot(&self, name: &str, arguments: &str) -> Process {
        Process::start(
            name,
            self.command(&format!(
                "{arguments} --headless --bot --log-json --name {name}"
            )),
        )
    }
}

/// It is killed when dropped.
pub struct Process {
    pub name: String,
    child: Child,
    events: Arc<Mutex<Vec<Value>>>,
    reader: Option<JoinHandle<()>>,
}

impl Process {
    pub fn start(name: &str, mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let events = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&events);
        let reader = thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                log.lock()
                    .unwrap()
                    .push(serde_json::from_str(&line).expect("a line of JSON"));
            }
        });
        Self {
            name: name.to_owned(),
            child,
            events,
            reader: Some(reader),
        }
    }

    /// The events of one kind so far.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.events
            .lock()
            .unwrap()
            .iter()
            .filter(|event| event["event"] == kind)
            .cloned()
            .collect()
    }

    /// The events of one kind about one player.
    pub fn about(&self, kind: &str, name: &str) -> Vec<Value> {
        self.events(kind)
            .into_iter()
            .filter(|event| event["name"] == name)
            .collect()
    }

    /// Waits until `found` gives something, and fails with the log if `deadline` passes first.
    #[track_caller]
    pub fn wait<T>(&self, what: &str, deadline: Instant, found: impl Fn(&Self) -> Option<T>) -> T {
        loop {
            if let Some(thing) = found(self) {
                return thing;
            }
            let log = || {
                self.events
                    .lock()
                    .unwrap()
                    .iter()
                    .map(|event| format!("\n{event}"))
                    .collect::<String>()
            };
            assert!(
                Instant::now() < deadline,
                "{} never saw {what}:{}",
                self.name,
                log()
            );
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Waits for the first event of a kind.
    #[track_caller]
    pub fn expect(&self, kind: &str) -> Value {
        self.wait(kind, within(60), |it| it.events(kind).into_iter().next())
    }

    /// Waits for the first event of a kind about a player.
    #[track_caller]
    pub fn expect_about(&self, kind: &str, name: &str) -> Value {
        self.wait(&format!("{kind} {name}"), within(30), |it| {
            it.about(kind, name).into_iter().next()
        })
    }

    /// Where it accepts players.
    #[track_caller]
    pub fn address(&self) -> String {
        self.expect("listening")["address"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Waits for it to exit, and tells whether that was with success.
    #[cfg(unix)]
    pub fn exits_cleanly(&mut self) -> bool {
        self.child.wait().unwrap().success()
    }

    /// Waits for a clean exit, and gives the summary, which must be the last line.
    #[track_caller]
    pub fn summary(&mut self) -> Value {
        let summary = self.expect("summary");
        assert!(self.child.wait().unwrap().success(), "{} failed", self.name);
        self.reader.take().unwrap().join().unwrap();
        assert_eq!(self.events.lock().unwrap().last(), Some(&summary));
        summary
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn within(seconds: u64) -> Instant {
    Instant::now() + Duration::from_secs(seconds)
}
