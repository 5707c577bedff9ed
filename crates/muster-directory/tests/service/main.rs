//! The directory over HTTP. Tests that take a store run on each; `--ignored` runs those on Redis.

/// Runs each of these functions as one test on the memory store and one on Redis.
macro_rules! on_each_store {
    ($($name:ident),* $(,)?) => {
        mod memory {$(
            #[test]
            fn $name() {
                super::$name(crate::support::Store::Memory);
            }
        )*}

        mod redis {$(
            #[test]
            #[ignore = "needs redis-server"]
            fn $name() {
                super::$name(crate::support::Store::Redis);
            }
        )*}
    };
}

mod bad_input;
mod client;
mod https;
mod operations;
mod ownership;
mod privacy;
mod quick;
mod rooms;
mod search;
mod shared_store;
mod support;
