//! kmolt beside its peers. `benches/run [PART…]` runs it; `docs/benchmarks.md` has the figures.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::disallowed_methods, reason = "a benchmark")]

mod cluster;
mod files;
mod pods;
mod suggest;
#[path = "../../tests/support/mod.rs"]
mod support;
mod workload;

/// The release binary, as users build it: without the features that test dependencies switch on.
const KMOLT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/release/kmolt");

const PARTS: [(&str, fn()); 12] = [
    ("check", files::check),
    ("render", files::render),
    ("start", files::start),
    ("scale", files::scale),
    ("validate", files::validate),
    ("plan", files::plan),
    ("suggest", suggest::measure),
    ("apply", cluster::apply),
    ("admission", cluster::admission),
    ("reaction", cluster::reaction),
    ("memory", cluster::memory),
    ("pods", pods::memory),
];

/// This build and, if `KMOLT_BASELINE` names one, another to compare it with.
fn binaries() -> Vec<String> {
    [KMOLT.into()].into_iter().chain(std::env::var("KMOLT_BASELINE").ok()).collect()
}

fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let Some(unknown) = named.iter().find(|name| PARTS.iter().all(|(part, _)| part != name)) {
        eprintln!("there is no part `{unknown}`; the parts are {}", PARTS.map(|(part, _)| part).join(", "));
        std::process::exit(2);
    }
    for (_, measure) in PARTS.iter().filter(|(part, _)| named.is_empty() || named.iter().any(|name| name == part)) {
        measure();
    }
}

/// The value that `share` of `samples` are at or below.
fn quantile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}
