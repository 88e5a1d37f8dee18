//! `apply` and the evaluator over seeded random histories, in a cluster that kmolt does not fully know.
//!
//! The planner, the reads and the executor are the real ones. The server is in memory and time is simulated, which is
//! what allows a million histories. `KMOLT_CASES` sets how many are run, and `KMOLT_FIRST_CASE` where they start.
//! `benches/mutations` takes each safeguard out in turn, to show that the oracle notices.

#![allow(clippy::disallowed_methods, reason = "a test")]

mod cluster;
mod history;
mod manifests;
mod oracle;
mod others;
mod ownership;
mod process;
mod server;

use rayon::prelude::*;
use tokio::runtime::{Builder, Runtime};

use self::history::{Beginnings, Totals};

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |number| number.parse().unwrap())
}

#[test]
fn the_invariants_hold_over_random_histories() {
    let beginnings = runtime().block_on(Beginnings::new());
    let first = setting("KMOLT_FIRST_CASE", 0);
    let count = setting("KMOLT_CASES", 2000);
    let run = |runtime: &mut Runtime, seed| runtime.block_on(beginnings.run(seed, None));
    let totals =
        (first..first + count).into_par_iter().panic_fuse().map_init(runtime, run).reduce(Totals::default, Totals::add);
    println!("{count} histories: {totals:?}");
    assert!(totals.deletions >= count / 8);
}

#[test]
fn the_invariants_hold_with_a_kill_at_every_request() {
    let beginnings = runtime().block_on(Beginnings::new());
    let kill_at_each = |runtime: &mut Runtime, seed| {
        (0..).take_while(|request| runtime.block_on(beginnings.run(seed, Some(*request))).reached_kill).count()
    };
    let seeds = 0..setting("KMOLT_CASES", 2000).div_ceil(150);
    let kills: usize = seeds.into_par_iter().map_init(runtime, kill_at_each).sum();
    println!("{kills} kills");
    assert!(kills > 0);
}
