//! The formats of `-o`.

use super::content::Report;
use super::style::Palette;
use super::waivers;
use super::{github, json, junit, markdown, sarif, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Junit,
    /// Annotations for GitHub Actions
    Github,
    /// For a comment on a pull request
    Markdown,
    /// A rule file that waives the findings; only for `check`
    Waivers,
}

impl Report<'_> {
    pub fn render(&self, format: Format, palette: Palette) -> String {
        match format {
            Format::Text => text::render(self, palette),
            Format::Json => json::render(self),
            Format::Sarif => sarif::render(self),
            Format::Junit => junit::render(self),
            Format::Github => github::render(self),
            Format::Markdown => markdown::render(self),
            Format::Waivers => waivers::render(self),
        }
    }
}
