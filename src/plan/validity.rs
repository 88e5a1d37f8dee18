//! Warnings about a manifest that the server may refuse whatever is live.

use super::update::Update;
use crate::diagnostic::Severity;
use crate::eval::FindingOrigin;
use crate::object::{Path, Segment, marks};

use crate::schema::stored::{Misfit, misfits};
use crate::wording::{nearest, with_article};

impl Update<'_> {
    /// Kubernetes' own groups are known whole, so a stranger among them is misspelt, removed or newer than the schemas.
    pub(super) fn warn_of_unknown_type(&mut self) {
        let written = &self.target.written;
        let (catalog, kind) = (self.context.catalog, written.kind());
        // A CRD's group has a dot.
        let is_near_miss =
            || !kind.group.contains('.') && catalog.all().any(|schema| !schema.custom && schema.kind.kind == kind.kind);
        if catalog.of(written).is_none() && (catalog.is_built_in_group(&kind.group) || is_near_miss()) {
            let message = format!("no `{}` is known in `{}`", written.kind().kind, written.api_version());
            let finding = self.finding(FindingOrigin::Server, Severity::Warn, message).at([Path::of(&["kind"])]);
            self.plan.findings.push(finding.help("check `apiVersion` and `kind`, or pass the cluster's `--schemas`"));
        }
    }

    /// The cluster may be newer than the schemas, so most of these only warn.
    pub(super) fn warn_of_misfits(&mut self) {
        let written = &self.target.written;
        for misfit in misfits(&marks::without_server_fields(written.value()), self.context.catalog.shape_of(written)) {
            self.plan.findings.push(match misfit {
                Misfit::Undeclared { path, declared } => {
                    let near = path
                        .0
                        .last()
                        .and_then(Segment::as_field)
                        .and_then(|name| nearest(name, declared.iter().map(|name| name.as_str())));
                    let help = near
                        .map_or("if the cluster is newer, pass its schemas with `--schemas`".into(), |near| {
                            format!("did you mean `{near}`?")
                        });
                    self.finding(
                        FindingOrigin::Server,
                        Severity::Warn,
                        format!("the schema has no `{path}`, so the server may refuse it"),
                    )
                    .at([path])
                    .help(help)
                }
                // Only a server-side apply is sure to refuse it, and another deployer may not use one.
                Misfit::Repeated { path } => {
                    let severity = if self.context.options.applies { Severity::Deny } else { Severity::Warn };
                    let message = format!("`{path}` repeats an earlier item, which a server-side apply refuses");
                    self.finding(FindingOrigin::Server, severity, message).at([path]).help("remove one of the two")
                }
                Misfit::WrongType { path, expected, found } => self
                    .finding(
                        FindingOrigin::Server,
                        Severity::Warn,
                        format!("`{path}` must be {}, not {}", with_article(expected.name()), with_article(found)),
                    )
                    .at([path]),
            });
        }
    }
}
