//! What is said of a manifest that does not fit its schema when validation is off.

use super::target::Target;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Path, marks};
use crate::plan::model::Context;
use crate::schema::Catalog;
use crate::schema::stored::{Misfit, misfits};
use crate::validation::help_for_undeclared;
use crate::wording::with_article;

pub fn misfit_findings(context: Context<'_>, target: &Target<'_>) -> Vec<Finding> {
    let written = &target.written;
    let misfits = misfits(&marks::without_server_fields(written.value()), context.catalog.shape_of(written));
    let of_fields = misfits.into_iter().map(|misfit| finding_of(target, misfit));
    unknown_type(context.catalog, target).into_iter().chain(of_fields).collect()
}

/// Kubernetes' own groups are known whole, so any other kind in them is misspelt, removed or newer than the schemas.
fn unknown_type(catalog: &Catalog, target: &Target<'_>) -> Option<Finding> {
    let written = &target.written;
    let kind = written.kind();
    if catalog.of(written).is_some() {
        return None;
    }
    // A CRD's group has a dot.
    let has_wrong_group =
        !kind.group.contains('.') && catalog.all().any(|schema| !schema.custom && schema.kind.kind == kind.kind);
    if !catalog.is_built_in_group(&kind.group) && !has_wrong_group {
        return None;
    }
    let message = format!("no `{}` is known in `{}`", kind.kind, written.api_version());
    let finding = target.finding(FindingOrigin::Server, Severity::Warn, message).at([Path::of(&["kind"])]);
    Some(finding.help("check `apiVersion` and `kind`, or pass the cluster's `--schemas`"))
}

/// The cluster may be newer than the schemas, so most of these only warn.
fn finding_of(target: &Target<'_>, misfit: Misfit) -> Finding {
    match misfit {
        Misfit::Undeclared { path, declared } => {
            let message = format!("the schema has no `{path}`, so the server may refuse it");
            let help = help_for_undeclared(&path, &declared);
            target.finding(FindingOrigin::Server, Severity::Warn, message).at([path]).help(help)
        }
        Misfit::Repeated { path } => {
            // Only a server-side apply is sure to refuse it, and another deployer may not use one.
            let severity = if target.is_applied_by_kmolt { Severity::Deny } else { Severity::Warn };
            let message = format!("`{path}` repeats an earlier item, which a server-side apply refuses");
            target.finding(FindingOrigin::Server, severity, message).at([path]).help("remove one of the two")
        }
        Misfit::WrongType { path, expected, found } => {
            let message = format!("`{path}` must be {}, not {}", with_article(expected.name()), with_article(found));
            target.finding(FindingOrigin::Server, Severity::Warn, message).at([path])
        }
    }
}
