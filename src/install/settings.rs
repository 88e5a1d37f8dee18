//! What the user chose to install.

use crate::object::Text;

#[derive(Default)]
pub struct Settings {
    pub image: String,
    pub bundles: Vec<String>,
    pub webhook: bool,
    /// Policies only warn, and the evaluator only reports.
    pub audit: bool,
    pub admission_only: bool,
    pub deletions_per_minute: Option<usize>,
    /// The API groups that the cluster serves, if there is one.
    pub served_groups: Vec<Text>,
    /// A policy has no clock, so a waiver is in it if it holds at this time.
    pub now: jiff::Timestamp,
}
