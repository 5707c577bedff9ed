//! Small sums that the benchmarks and simulations share.

use std::time::Duration;

/// The least value that at least `percent` of them do not exceed; 0 if there are none.
pub fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let rank = (values.len() * percent).div_ceil(100);
    values.get(rank.saturating_sub(1)).copied().unwrap_or(0.0)
}

/// To four decimal places, which is more than any figure means.
pub fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

/// The most memory that this process has had resident. Only Linux tells.
pub fn peak_rss_mb() -> Option<u64> {
    Some(kilobytes("VmHWM:")? / 1024)
}

/// The memory that this process has resident now, leaving out its code. Only Linux tells.
pub fn resident_kb() -> Option<u64> {
    kilobytes("RssAnon:")
}

fn kilobytes(label: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|l| l.strip_prefix(label))?;
    line.trim().strip_suffix(" kB")?.parse().ok()
}

/// The processor time that all of this process's threads but the caller have used, in user and in
/// kernel mode. Only Linux tells.
pub fn cpu_time_of_other_threads() -> Option<Duration> {
    let hundredths = |of: &str| -> Option<u64> {
        let stat = std::fs::read_to_string(format!("/proc/{of}/stat")).ok()?;
        // The name in brackets may hold spaces. `utime` and `stime` are the 12th and 13th after it.
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        times.map(|it| it.parse::<u64>().ok()).sum()
    };
    let others = hundredths("self")?.saturating_sub(hundredths("thread-self")?);
    Some(Duration::from_millis(10 * others))
}
