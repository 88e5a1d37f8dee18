//! A path that some of the selected kinds do not have, so that the statement means nothing for them.

use super::subject::Subject;
use crate::compile::kinds::schemas_of;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{KindPattern, Rule};
use crate::object::Path;
use crate::wording::listed;

pub fn check(subject: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let mut schemas: Vec<_> = rule.selection.kinds.iter().flat_map(|kind| schemas_of(kind, subject.catalog)).collect();
    schemas.sort_by_key(|schema| &schema.kind);
    let has_variants = subject.rules.rules.iter().any(|other| other.name == rule.name && other.variant > 0);
    let kinds: Vec<_> = schemas.chunk_by(|a, b| a.kind == b.kind).collect();
    if kinds.len() < 2 && !has_variants {
        return;
    }
    for (paths, site) in rule.subject_paths() {
        for path in &paths {
            let mut lacking = Vec::new();
            for versions in &kinds {
                let has = |path: &Path| versions.iter().any(|schema| schema.shape().at(&path.0).is_some());
                if !paths.iter().any(|other| is_alternative(path, other) && has(other)) {
                    lacking.push(KindPattern::exactly(&versions[0].kind));
                }
            }
            if !lacking.is_empty() {
                diagnostics
                    .add(
                        Code::PartialPath,
                        site.clone(),
                        format!("there is no `{path}` in {}", listed(&lacking, 3, "or")),
                    )
                    .help("give each kind a rule of its own, or start the path at an alias such as `@pod`");
                break;
            }
        }
    }
}

/// Whether `other` is `path`, or may be how another kind spells it, as `data` and `binaryData` are.
fn is_alternative(path: &Path, other: &Path) -> bool {
    path.0.last() == other.0.last() || (path.0.len() == 1 && other.0.len() == 1)
}
