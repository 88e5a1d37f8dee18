//! What the user chose to install.

#[derive(Default)]
pub struct Settings {
    pub image: String,
    pub bundles: Vec<String>,
    pub webhook: bool,
    /// Policies only warn, and the evaluator only reports.
    pub audit: bool,
    pub admission_only: bool,
    pub deletions_per_minute: Option<usize>,
}
