//! The system's clocks. WebAssembly has them only through the browser's bindings.

#[cfg(not(target_family = "wasm"))]
pub use native::*;
#[cfg(all(
    target_family = "wasm",
    any(feature = "directory", feature = "iroh", feature = "webtransport")
))]
pub use web::*;

#[cfg(not(target_family = "wasm"))]
mod native {
    use std::sync::LazyLock;
    use std::time::Duration;
    pub use std::time::Instant;

    use muster_proto::Time;

    /// The time since this function was first called, with any that the machine slept for.
    pub fn now() -> Time {
        static ORIGIN: LazyLock<Duration> = LazyLock::new(read);
        Time::at(read().saturating_sub(*ORIGIN))
    }

    /// `Instant` stops while these systems sleep, and a host that woke would not know that it had.
    #[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
    fn read() -> Duration {
        #[cfg(not(target_vendor = "apple"))]
        use rustix::time::ClockId::Boottime as RunsInSleep;
        #[cfg(target_vendor = "apple")]
        use rustix::time::ClockId::Monotonic as RunsInSleep;

        (rustix::time::clock_gettime(RunsInSleep).try_into()).unwrap_or_default()
    }

    /// On Windows `Instant` runs on in sleep.
    #[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
    fn read() -> Duration {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        ORIGIN.elapsed()
    }

    /// The calendar's time, which may jump.
    pub fn since_1970() -> Duration {
        std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    /// The `namespaces` suite runs this as on a machine that has slept for a day.
    #[cfg(target_os = "linux")]
    #[test]
    fn the_clock_counts_sleep_as_the_kernels_uptime_does() {
        let uptime = || {
            let text = std::fs::read_to_string("/proc/uptime").unwrap();
            text.split(' ').next().unwrap().parse::<f64>().unwrap()
        };
        let (before, reading, after) = (uptime(), read().as_secs_f64(), uptime());
        assert!(
            (before - 1.0..after + 1.0).contains(&reading),
            "{reading} is not {before}"
        );
    }
}

#[cfg(all(
    target_family = "wasm",
    any(feature = "directory", feature = "iroh", feature = "webtransport")
))]
mod web {
    use std::time::Duration;

    #[cfg(feature = "iroh")]
    pub use n0_future::time::Instant;

    /// The time since the page was opened, with any that the machine slept for.
    ///
    /// Outside Windows a page's steady clock stops in sleep. The calendar does not, so where that
    /// has run further by more than the two can drift, its step is taken.
    #[cfg(any(feature = "iroh", feature = "webtransport"))]
    pub fn now() -> muster_proto::Time {
        use std::cell::Cell;

        const LEAST_SLEEP: Duration = Duration::from_secs(1);
        thread_local! {
            /// How far the calendar was ahead at the last reading, and the sleep so far.
            static LAST: Cell<Option<(Duration, Duration)>> = const { Cell::new(None) };
        }
        let steady = Duration::from_secs_f64(crate::platform::browser::performance_now() / 1000.0);
        let lead = since_1970().saturating_sub(steady);
        let (last_lead, mut slept) = LAST.get().unwrap_or((lead, Duration::ZERO));
        if lead > last_lead + LEAST_SLEEP {
            slept += lead - last_lead;
        }
        LAST.set(Some((lead, slept)));
        muster_proto::Time::at(steady + slept)
    }

    /// The calendar's time, which may jump.
    pub fn since_1970() -> Duration {
        Duration::from_millis(js_sys::Date::now() as u64)
    }
}
