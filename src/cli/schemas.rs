//! `schemas pull`.

use std::path::Path;

use super::arguments::Schemas;
use super::exit::{Exit, Status};
use super::output_file::{Readers, write_file};
use super::terminal;
use crate::cluster::{self, Discovery};
use crate::schema::snapshot;
use crate::wording::counted;

pub async fn schemas(Schemas::Pull { file, output, access }: Schemas) -> Exit {
    let (api, server) = access.connection().open().await?;
    let discovery = Discovery::of_all_groups(&api).await?;
    for (group, cause) in &discovery.failed {
        terminal::warn(&format!("the API group `{group}` is left out: {cause}"));
    }
    let schemas = cluster::schemas::pull(&api, &discovery).await?;
    let text = snapshot::write(&server.release, &schemas);
    match file.or(output) {
        Some(file) if file != Path::new("-") => {
            write_file(&file, &text, Readers::Usual)?;
            terminal::note(&format!("Wrote {} to {}.", counted(schemas.len(), "schema"), file.display()));
        }
        _ => terminal::print(&text)?,
    }
    Ok(Status::Fine)
}
