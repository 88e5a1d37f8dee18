//! The formats of `-o`.

use super::content::Report;
use super::style::Palette;
use super::waivers;
use super::{github, gitlab, json, junit, markdown, sarif, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Junit,
    /// Annotations for GitHub Actions
    Github,
    /// GitLab's code quality report
    #[value(alias = "codequality")]
    Gitlab,
    /// For a comment on a pull request
    Markdown,
    /// A rule file that waives the findings; only for `check`
    Waivers,
}

impl Format {
    /// Whether a forge reads it, and so looks for files from the root of the repository.
    pub fn annotates_repository(self) -> bool {
        matches!(self, Format::Sarif | Format::Github | Format::Gitlab)
    }
}

impl Report<'_> {
    pub fn render(&self, format: Format, palette: Palette) -> String {
        match format {
            Format::Text => text::render(self, palette),
            Format::Json => json::render(self),
            Format::Sarif => sarif::render(self),
            Format::Junit => junit::render(self),
            Format::Github => github::render(self),
            Format::Gitlab => gitlab::render(self),
            Format::Markdown => markdown::render(self),
            Format::Waivers => waivers::render(self),
        }
    }
}
