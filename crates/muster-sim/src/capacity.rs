//! Recorded link capacity, in the format of the Mahimahi emulator.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// A day. A later time is taken for a mistake, such as a date.
const MAX_MILLIS: u32 = 24 * 60 * 60 * 1000;

/// Why a link trace cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CapacityTraceError {
    /// The file cannot be read.
    #[error("cannot read the file: {0}")]
    Read(#[from] std::io::Error),
    /// A line is wrong or missing.
    #[error("line {line}: {problem}")]
    Line {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },
}

/// The times at which a link could carry something.
///
/// Each line of the file is a time in milliseconds at which 1,500 bytes may leave the queue. Blank
/// lines, and lines that start with `#`, are skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CapacityTrace {
    /// Sorted, and the last is above zero.
    millis: Arc<[u32]>,
}

impl CapacityTrace {
    /// The bytes that may leave at each of the trace's times.
    pub const BYTES_PER_TIME: usize = 1500;

    /// Reads a file. The error does not repeat the path.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, CapacityTraceError> {
        let bytes = std::fs::read(path)?;
        let (pairs, _) = bytes.as_chunks();
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            String::from_utf16_lossy(&pairs.iter().copied().map(unit).collect::<Vec<_>>())
        };
        Self::parse(&match pairs.first() {
            Some([0xff, 0xfe]) => utf16(u16::from_le_bytes),
            Some([0xfe, 0xff]) => utf16(u16::from_be_bytes),
            _ => String::from_utf8_lossy(&bytes).into_owned(),
        })
    }

    /// Reads a file's contents.
    pub fn parse(text: &str) -> Result<Self, CapacityTraceError> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_padding = |c: char| c.is_whitespace() || "\u{feff}\u{200b}\u{1a}".contains(c);
        let mut millis = Vec::new();
        let mut last_line = 1;
        for (line, text) in (1..).zip(text.lines()) {
            let text = text.trim_matches(is_padding);
            if !text.is_empty() && !text.starts_with('#') {
                let time = parse_time(text, millis.last().copied().unwrap_or(0));
                millis.push(time.map_err(|problem| CapacityTraceError::Line { line, problem })?);
                last_line = line;
            }
        }
        let problem = match millis.last() {
            None => "the trace is empty; expected one time in milliseconds on each line",
            Some(0) => "the trace ends at 0 ms; it must last at least 1 ms",
            Some(_) => {
                let millis = millis.into();
                return Ok(Self { millis });
            }
        };
        Err(CapacityTraceError::Line {
            line: last_line,
            problem: problem.into(),
        })
    }

    /// How long the trace lasts.
    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.period())
    }

    /// The times in the trace, in order.
    pub fn times(&self) -> impl ExactSizeIterator<Item = Duration> {
        let times = self.millis.iter();
        times.map(|&millis| Duration::from_millis(millis.into()))
    }

    fn period(&self) -> u64 {
        self.millis[self.millis.len() - 1].into()
    }

    /// The time at `index` in the endlessly repeated trace.
    pub(crate) fn time(&self, index: u64) -> Duration {
        let len = self.millis.len() as u64;
        let within = u64::from(self.millis[(index % len) as usize]);
        Duration::from_millis(index / len * self.period() + within)
    }

    /// The first index in the endlessly repeated trace whose time is not before `time`.
    pub(crate) fn first_from(&self, time: Duration) -> u64 {
        let millis = time.as_nanos().div_ceil(1_000_000) as u64;
        let laps = millis.saturating_sub(1) / self.period();
        let within = millis - laps * self.period();
        let index = self.millis.partition_point(|&m| u64::from(m) < within);
        laps * self.millis.len() as u64 + index as u64
    }
}

fn parse_time(text: &str, previous: u32) -> Result<u32, String> {
    let Ok(time) = text.strip_suffix(".0").unwrap_or(text).parse::<u64>() else {
        let found: String = text.chars().take(40).collect();
        return Err(format!(
            "expected a whole number of milliseconds, found {found:?}"
        ));
    };
    match u32::try_from(time) {
        Ok(time) if time < previous => Err(format!(
            "{time} ms comes after {previous} ms; sort the times"
        )),
        Ok(time) if time <= MAX_MILLIS => Ok(time),
        _ => Err(format!(
            "{time} ms is more than a day; count from the start of the trace"
        )),
    }
}
