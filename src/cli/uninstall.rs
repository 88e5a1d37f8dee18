//! `uninstall`.

use kube::api::PropagationPolicy;

use super::cluster_arguments::Uninstall;
use super::exit::{Exit, Status};
use super::terminal::{self, Answer};
use crate::failure::Failure;
use crate::install::{Removal, find_installed};
use crate::report::printable;
use crate::wording::counted;

pub async fn uninstall(arguments: Uninstall) -> Exit {
    let (api, _) = arguments.access.connection().open().await?;
    let removal = find_installed(&api).await?;
    if !arguments.yes && !removal.deletions.is_empty() {
        confirm(&removal)?;
    }
    for (resource, object) in &removal.deletions {
        // Their controllers keep writing status, so only the UID is a precondition.
        let any_version = object.edited(|value| {
            value.remove_at(&["metadata", "resourceVersion"]);
        });
        api.delete(resource, &any_version, PropagationPolicy::Background).await?;
        terminal::print(&format!("  - deleted  {}\n", printable(&object.key().to_string())))?;
    }
    for note in &removal.kept {
        terminal::warn(note);
    }
    if removal.deletions.is_empty() {
        terminal::print("There is nothing to remove.\n")?;
    } else {
        terminal::print(&format!("Removed {}.\n", counted(removal.deletions.len(), "object")))?;
    }
    Ok(Status::Fine)
}

fn confirm(removal: &Removal) -> Result<(), Failure> {
    for (_, object) in &removal.deletions {
        terminal::note(&format!("  - {}", printable(&object.key().to_string())));
    }
    let count = counted(removal.deletions.len(), "object");
    match terminal::confirm(&format!("This deletes {count}. Go ahead?")) {
        Answer::Yes => Ok(()),
        Answer::No => Err(Failure::new("cancelled; nothing was deleted")),
        Answer::NoTerminal => {
            Err(Failure::new(format!("this deletes {count}, and there is no terminal to ask on; pass `--yes`")))
        }
    }
}
