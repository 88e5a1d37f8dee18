//! kmolt beside its peers. `benches/run [PART…]` runs it; `docs/benchmarks.md` has the figures.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::disallowed_methods, reason = "a benchmark")]

mod cluster;
mod files;
mod suggest;
#[path = "../../tests/support/mod.rs"]
mod support;
mod workload;

/// The release binary, as users build it: without the features that test dependencies switch on.
const KMOLT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/release/kmolt");

const PARTS: [(&str, fn()); 10] = [
    ("check", files::check),
    ("render", files::render),
    ("start", files::start),
    ("scale", files::scale),
    ("validate", files::validate),
    ("suggest", suggest::measure),
    ("apply", cluster::apply),
    ("admission", cluster::admission),
    ("reaction", cluster::reaction),
    ("memory", cluster::memory),
];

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
