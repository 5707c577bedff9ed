//! Small sums that the benchmarks and simulations share.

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
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|l| l.strip_prefix("VmHWM:"))?;
    let kilobytes: u64 = line.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kilobytes / 1024)
}
