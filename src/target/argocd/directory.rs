//! An Application's source that is a folder of manifests.

use globset::GlobMatcher;

use crate::manifest;
use crate::object::{Object, Value};
use crate::target::origin::SourceFile;
use crate::target::paths;
use crate::target::problem::{Gap, Problem};
use crate::target::tree::{Entry, Tree};
use crate::target::work::Work;

const ENDINGS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
const OPT_OUT: &str = "+argocd:skip-file-rendering";

/// `settings` is the source's `directory`.
pub fn render(work: &mut Work<'_>, tree: &Tree, folder: &str, settings: &Value) -> Result<Vec<Object>, Problem> {
    let include = matcher(settings, "include")?;
    let exclude = matcher(settings, "exclude")?;
    let entries = if settings.is_true_at(&["recurse"]) { tree.entries_below(folder) } else { tree.children(folder) };
    let mut objects = Vec::new();
    for (path, entry) in entries {
        let within = paths::relative(folder, &path);
        let is_wanted = ENDINGS.iter().any(|ending| path.ends_with(ending))
            && include.as_ref().is_none_or(|glob| glob.is_match(&within))
            && !exclude.as_ref().is_some_and(|glob| glob.is_match(&within));
        if !is_wanted || matches!(entry, Entry::Folder) {
            continue;
        }
        let Some(file) = tree.file(&path)? else { continue };
        let file = work.read(tree, &file)?;
        if path.ends_with(".jsonnet") {
            work.note_folder(tree, paths::parent(&path))?;
            work.leave_out(Gap::new("kmolt does not evaluate Jsonnet", path));
        } else {
            objects.extend(objects_in(&file)?);
        }
    }
    Ok(objects)
}

fn matcher(settings: &Value, field: &str) -> Result<Option<GlobMatcher>, Problem> {
    let Some(pattern) = settings.str_at(&[field]).filter(|pattern| !pattern.is_empty()) else { return Ok(None) };
    paths::deep_glob(&pattern.replace("**", "*"))
        .map(Some)
        .map_err(|problem| problem.during(&format!("`directory.{field}`")))
}

/// Argo CD passes over a file that it cannot read, unless that looks like a manifest.
pub fn objects_in(file: &SourceFile) -> Result<Vec<Object>, Problem> {
    let text = file.text()?;
    if text.contains(OPT_OUT) {
        return Ok(Vec::new());
    }
    let looks_like_manifest = ["apiVersion", "kind", "metadata"].iter().all(|field| text.contains(field));
    match manifest::read(&file.name, text) {
        Ok(manifests) => Ok(manifests.objects),
        Err(error) if looks_like_manifest => Err(error.into()),
        Err(_) => Ok(Vec::new()),
    }
}
