//! Any bytes end in objects that can be planned, or in an error.
#![no_main]

use std::sync::LazyLock;

const RULES: &str = "rule a for ConfigMap, Secret { rotate on data change }\nrule b for *, apps/* { require metadata.labels.a else warn }";
static COMPILED: LazyLock<kmolt::Rules> = LazyLock::new(|| kmolt::Rules::compile(RULES, "").unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A `~` parts the live objects from the desired ones.
    let (live, desired) = bytes.iter().position(|byte| *byte == b'~').map_or((bytes, bytes), |at| (&bytes[..at], &bytes[at + 1..]));
    if let Ok(report) = COMPILED.plan(live, desired, std::time::UNIX_EPOCH) {
        assert!(!report.to_string().is_empty() && !report.to_json().is_empty());
    }
});
