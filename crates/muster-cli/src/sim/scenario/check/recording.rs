//! Records a host into memory, and checks the playback against what its rules wrote.

use std::io::{self, Write};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use muster::{Error, Playback, Protocol, Session, TickNumber};

use super::record::{Record, Records};
use super::snapshot::difference;
use super::{Checked, Promise, Snapshot, Violation, require};

const MAX_TICKS: usize = 150;

/// Bytes that the recording's own thread writes.
#[derive(Clone, Default)]
pub struct Sink(Arc<Mutex<Vec<u8>>>);

impl Sink {
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.0.lock().unwrap_or_else(PoisonError::into_inner)).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Recording {
    sink: Sink,
    ticks: Vec<(TickNumber, Rc<Records>)>,
}

fn failed(error: Error) -> Violation {
    Promise::Durability.broken(format!("could not record or play back: {error}"))
}

impl Recording {
    pub fn start(session: &mut Session) -> Result<Self, Violation> {
        let sink = Sink::default();
        session.record_to(sink.clone()).map_err(failed)?;
        Ok(Self {
            sink,
            ticks: Vec::new(),
        })
    }

    /// Adds the world as a tick left it.
    pub fn add(&mut self, world: &Snapshot) {
        self.ticks.push((world.tick, world.records.clone()));
    }

    pub fn is_long_enough(&self) -> bool {
        self.ticks.len() >= MAX_TICKS
    }

    /// Stops it, and checks that it plays back every tick exactly.
    pub fn finish(self, session: &mut Session, protocol: &Protocol) -> Checked {
        session.stop_recording().map_err(failed)?;
        let Some(&(first, _)) = self.ticks.first() else {
            return Ok(());
        };
        let bytes = self.sink.take();
        let mut playback = Playback::from_bytes(protocol, bytes).map_err(failed)?;
        playback.seek_tick(first);
        for (tick, written) in &self.ticks {
            let view = playback.latest();
            require!(Durability, view.tick() == *tick, "recorded no tick {tick}");
            if let Some(difference) = difference(&Record::read_all(&view), written) {
                require!(
                    Durability,
                    false,
                    "recorded a tick {tick} that {difference}"
                );
            }
            // The ticks of a pause all have the number of the one before it.
            while playback.step() && playback.latest().tick() == *tick {}
        }
        let problem = playback.problems().next();
        require!(Durability, problem.is_none(), "recorded with {problem:?}");
        Ok(())
    }
}
