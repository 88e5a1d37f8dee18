//! `schemas pull`.

use super::arguments::Schemas;
use super::{Exit, Status, terminal};
use crate::cluster::{self, Api, Discovery};
use crate::schema::snapshot;
use crate::wording::counted;

pub async fn schemas(Schemas::Pull { file, output, access }: Schemas) -> Exit {
    let (api, version) = Api::connect(&access.connection()).await?;
    let discovery = Discovery::load(&api, None).await?;
    discovery
        .failed
        .iter()
        .for_each(|(group, cause)| terminal::warn(&format!("the API group `{group}` is left out: {cause}")));
    let schemas = cluster::schemas::pull(&api, &discovery).await?;
    let release = version.str_at(&["gitVersion"]).unwrap_or_default();
    let text = snapshot::write(release.split(['-', '+']).next().unwrap_or_default(), &schemas);
    match file.or(output).filter(|file| file.as_os_str() != "-") {
        Some(file) => {
            terminal::write_file(&file, &text, false)?;
            terminal::note(&format!("Wrote {} to {}.", counted(schemas.len(), "schema"), file.display()));
        }
        None => terminal::print(&text)?,
    }
    Ok(Status::Fine)
}
