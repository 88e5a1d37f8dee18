//! Charts, and `helm template`.

mod chart;
mod pull;
mod release;

pub use chart::Chart;
pub use pull::ChartAddress;
pub use release::{Release, merge_values};
