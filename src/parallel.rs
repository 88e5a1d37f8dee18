//! Work on many objects, spread over the cores.

use rayon::prelude::*;

/// Below this many items, starting threads costs more than it saves.
const LEAST_ITEMS: usize = 64;

/// The result of `work` for each item, in their order.
pub fn map<'i, T: Sync, R: Send>(items: &'i [T], work: impl Fn(&'i T) -> R + Sync) -> Vec<R> {
    if items.len() < LEAST_ITEMS { items.iter().map(work).collect() } else { items.par_iter().map(&work).collect() }
}
