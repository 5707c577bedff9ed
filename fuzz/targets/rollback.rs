#![no_main]

use muster_fuzz::{rollback, sow};

libfuzzer_sys::fuzz_target!(init: sow("rollback", rollback::seeds()), |input: &[u8]| rollback::run(input));
