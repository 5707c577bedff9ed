//! What a benchmark reports.

use std::fmt;

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde::Serialize;

use super::{Link, Mode, Name};

#[derive(Serialize)]
pub struct Figures {
    pub workload: Name,
    pub mode: Mode,
    pub link: Link,
    pub threads: usize,
    pub seed: u64,
    pub clients: usize,
    pub entities: usize,
    pub ticks: usize,
    pub server_us_per_tick: f64,
    pub server_us_p99: f64,
    pub client_us_per_tick: f64,
    /// With a read of every body from the view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_frame_us: Option<f64>,
    pub bytes_per_client_tick: f64,
    pub packets_per_client_tick: f64,
    pub changes_per_client_tick: f64,
    pub bytes_per_changed_entity: f64,
    /// `None` where the system does not tell.
    pub peak_rss_mb: Option<u64>,
    #[serde(flatten)]
    pub join: Option<Join>,
    #[serde(flatten)]
    pub errors: Option<Errors>,
    pub verified: bool,
    /// Why it is not verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

#[derive(Serialize)]
pub struct Join {
    pub join_bytes: u64,
    pub join_ticks: usize,
}

#[derive(Serialize)]
pub struct Errors {
    pub max_position_error_m: f64,
    pub max_rotation_error_deg: f64,
}

impl Figures {
    pub fn verdict(&self) -> Result<()> {
        match &self.fault {
            Some(fault) => bail!("not verified: {fault}"),
            None => Ok(()),
        }
    }
}

fn word(value: impl ValueEnum) -> String {
    let value = value.to_possible_value();
    value.map_or_else(String::new, |value| value.get_name().into())
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (workload, mode, link) = (word(self.workload), word(self.mode), word(self.link));
        let (guests, entities, ticks) = (self.clients, self.entities, self.ticks);
        let plural = if guests == 1 { "" } else { "s" };
        write!(f, "{workload}, {mode} mode, {link} link: ")?;
        writeln!(
            f,
            "{guests} guest{plural}, {entities} entities, {ticks} ticks"
        )?;
        let (median, p99) = (self.server_us_per_tick, self.server_us_p99);
        writeln!(
            f,
            "  host's tick    {median:.1} µs, 99th percentile {p99:.1} µs"
        )?;
        writeln!(f, "  guest's tick   {:.1} µs", self.client_us_per_tick)?;
        if let Some(frame) = self.client_frame_us {
            writeln!(
                f,
                "  guest's frame  {frame:.1} µs, with a read of every body"
            )?;
        }
        let (tick, change) = (self.bytes_per_client_tick, self.bytes_per_changed_entity);
        writeln!(
            f,
            "  bytes          {tick:.1} a guest a tick, {change:.2} a change"
        )?;
        if let Some(join) = &self.join {
            let (bytes, ticks) = (join.join_bytes, join.join_ticks);
            writeln!(f, "  joining        {bytes} bytes in {ticks} ticks")?;
        }
        if let Some(errors) = &self.errors {
            let (metres, degrees) = (errors.max_position_error_m, errors.max_rotation_error_deg);
            writeln!(f, "  worst error    {metres:.3} m, {degrees:.2}°")?;
        }
        if let Some(megabytes) = self.peak_rss_mb {
            writeln!(f, "  peak memory    {megabytes} MB")?;
        }
        let verified = if self.verified { "yes" } else { "no" };
        write!(f, "  verified       {verified}")
    }
}
