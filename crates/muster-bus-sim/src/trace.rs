//! A recording of the two lines, as a logic analyser would take it.

use std::io::{self, Write};
use std::time::Duration;

use muster_bus::twi::Lines;

use crate::time::Tick;

/// What passed between a START and the next STOP or START.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// When it began.
    pub start: Duration,
    /// How long it kept the bus, with all clock stretching.
    pub duration: Duration,
    /// Its whole bytes, the address byte first.
    pub bytes: Vec<u8>,
    /// Whether anyone acknowledged the address.
    pub answered: bool,
}

/// A recording of the two lines. See [`Cable::record`](crate::Cable::record).
#[derive(Clone, Debug)]
pub struct Trace {
    /// Never empty: the first entry has the levels at the start.
    changes: Vec<(Tick, Lines)>,
    end: Tick,
}

/// `Some(true)` for a START, and `Some(false)` for a STOP.
fn condition(before: Lines, after: Lines) -> Option<bool> {
    (before.scl && after.scl && before.sda != after.sda).then_some(before.sda)
}

impl Trace {
    pub(crate) fn new(now: Tick, lines: Lines) -> Self {
        Self {
            changes: vec![(now, lines)],
            end: now,
        }
    }

    pub(crate) fn sample(&mut self, now: Tick, lines: Lines) {
        if self.changes.last().is_some_and(|&(_, last)| last != lines) {
            self.changes.push((now, lines));
        }
    }

    /// Splits off everything before the START of an unfinished transfer, or else up to `now`.
    pub(crate) fn take(&mut self, now: Tick) -> Self {
        let mut pairs = self.changes.windows(2).enumerate().rev();
        let last = pairs.find_map(|(index, pair)| Some((index, condition(pair[0].1, pair[1].1)?)));
        let (kept, end) = match last {
            Some((index, true)) => (index + 1, Tick(self.changes[index + 1].0.0 - 1)),
            _ => (self.changes.len(), now),
        };
        let mut rest = vec![(end, self.changes[kept - 1].1)];
        rest.extend(self.changes.drain(kept..));
        Self {
            changes: std::mem::replace(&mut self.changes, rest),
            end,
        }
    }

    /// The time that it covers.
    pub fn duration(&self) -> Duration {
        self.end.elapsed() - self.changes[0].0.elapsed()
    }

    /// Decodes the transfers.
    pub fn transfers(&self) -> Vec<Transfer> {
        let mut transfers = Vec::new();
        let mut open: Option<Transfer> = None;
        let (mut byte, mut bits) = (0, 0);
        for pair in self.changes.windows(2) {
            let (before, (now, after)) = (pair[0].1, pair[1]);
            if let Some(is_start) = condition(before, after) {
                if let Some(transfer) = open.take() {
                    transfers.push(Transfer {
                        duration: now.elapsed() - transfer.start,
                        ..transfer
                    });
                }
                open = is_start.then(|| Transfer {
                    start: now.elapsed(),
                    ..Transfer::default()
                });
                bits = 0;
            } else if let Some(transfer) = open.as_mut().filter(|_| after.scl && !before.scl) {
                if bits < 8 {
                    byte = byte << 1 | u8::from(after.sda);
                } else {
                    transfer.answered |= transfer.bytes.is_empty() && !after.sda;
                    transfer.bytes.push(byte);
                }
                bits = (bits + 1) % 9;
            }
        }
        transfers
    }

    /// Writes a Value Change Dump with the signals `SCL` and `SDA`, for PulseView or GTKWave.
    pub fn write_vcd(&self, mut out: impl Write) -> io::Result<()> {
        // PulseView makes a sample of each unit of time, so the unit is the coarsest that fits.
        let time = |tick: Tick| (tick.elapsed() - self.changes[0].0.elapsed()).as_nanos() / 10;
        writeln!(out, "$timescale 10 ns $end")?;
        writeln!(out, "$scope module i2c $end")?;
        writeln!(out, "$var wire 1 c SCL $end")?;
        writeln!(out, "$var wire 1 d SDA $end")?;
        writeln!(out, "$upscope $end")?;
        writeln!(out, "$enddefinitions $end")?;
        for &(tick, Lines { scl, sda }) in &self.changes {
            writeln!(
                out,
                "#{}\n{}c\n{}d",
                time(tick),
                u8::from(scl),
                u8::from(sda)
            )?;
        }
        writeln!(out, "#{}", time(self.end + 1))?;
        out.flush()
    }
}
