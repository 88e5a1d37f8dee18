//! Kind tokens and selections.

use super::context::{Scope, Target};
use crate::diagnostic::Code;
use crate::ir::{KindPattern, Selection};
use crate::object::Glob;
use crate::object::labels::Selector;
use crate::schema::{Catalog, Schema};
use crate::syntax::tree::{self, Word};
use crate::wording::{listed, nearest};

fn is_version(text: &str) -> bool {
    let rest = text.strip_prefix('v').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    rest.is_some_and(|rest| ["", "alpha", "beta"].contains(&rest.trim_matches(|c: char| c.is_ascii_digit())))
}

/// `None` if the token has none of the four forms.
pub fn parse(token: &str) -> Option<KindPattern> {
    let (group, version, kind) = match token.split('/').collect::<Vec<_>>()[..] {
        [kind] => ("", None, kind),
        [version, kind] if is_version(version) => ("", Some(version), kind),
        [group, kind] => (group, None, kind),
        [group, version, kind] if !version.is_empty() && !version.contains('*') => (group, Some(version), kind),
        _ => return None,
    };
    let is_kind = kind.starts_with(|c: char| c.is_ascii_uppercase() || c == '*') && !kind.contains('.');
    let is_group = !group.contains(|c: char| c == '*' || c.is_ascii_uppercase());
    (is_kind && is_group).then(|| KindPattern {
        group: group.into(),
        version: version.map(Into::into),
        kind: Glob::new(kind),
    })
}

/// The known kind that `token` most likely means, and whether that is certain.
fn likely_kind(token: &str, catalog: &Catalog) -> Option<(String, bool)> {
    let name = token.rsplit('/').next()?.split('.').next()?;
    let group = token.split_once('/').map_or("", |(group, _)| group);
    let is_spelling =
        |schema: &&Schema| name.eq_ignore_ascii_case(&schema.kind.kind) || name.eq_ignore_ascii_case(&schema.plural);
    if let Some(schema) = catalog.all().filter(is_spelling).min_by_key(|schema| schema.kind.group != group) {
        return Some((schema.kind.to_string(), true));
    }
    let near = nearest(name, catalog.all().map(|schema| schema.kind.kind.as_str()))?;
    catalog.all().find(|schema| schema.kind.kind == near).map(|schema| (schema.kind.to_string(), false))
}

impl<'c> Scope<'_, 'c> {
    pub fn target_of(&mut self, words: &[Word]) -> Target<'c> {
        let mut target =
            Target { kinds: words.iter().filter_map(|word| parse(&word.text)).collect(), ..Target::default() };
        if !self.checked {
            return target;
        }
        target.shapes.clear();
        for word in words {
            let pattern = parse(&word.text);
            let schemas = pattern
                .as_ref()
                .map(|p| self.context.catalog.matching(&p.group, p.version.as_deref(), &p.kind))
                .unwrap_or_default();
            if schemas.is_empty() {
                self.report_unknown(word, pattern.as_ref());
                target.shapes.push(Catalog::unknown_kind());
            }
            target.custom |= schemas.is_empty() || schemas.iter().any(|schema| schema.custom);
            target.shapes.extend(schemas.into_iter().map(Schema::shape));
        }
        target
    }

    fn report_unknown(&mut self, word: &Word, pattern: Option<&KindPattern>) {
        let (token, catalog) = (&word.text, self.context.catalog);
        let likely = likely_kind(token, catalog);
        if let Some(pattern) = pattern {
            let is_built_in = catalog.is_built_in_group(&pattern.group);
            let versions = catalog.matching(&pattern.group, None, &pattern.kind);
            if is_built_in && !versions.is_empty() {
                let help = format!(
                    "write {}, or leave the version out",
                    listed(versions.iter().map(|schema| &schema.version), 4, "or")
                );
                self.report(Code::UnknownKind, word.span, format!("Kubernetes does not serve `{token}`")).help(help);
                return;
            }
            // A CRD's group has a dot. A built-in group may have gained kinds since the schemas were taken.
            if if is_built_in { !pattern.group.is_empty() && likely.is_none() } else { pattern.group.contains('.') } {
                let neighbour =
                    likely.filter(|(kind, _)| versions.is_empty() && kind.starts_with(&format!("{}/", pattern.group)));
                let question =
                    neighbour.map(|(kind, _)| format!("did you mean `{kind}`? If not, ")).unwrap_or_default();
                self.report(
                    Code::NoSchema,
                    word.span,
                    format!("no schema is known for `{token}`, so its paths are not checked"),
                )
                .help(format!(
                    "{question}pass its CRD with `--schemas FILE`, or save a cluster's with `kmolt schemas pull`"
                ));
                return;
            }
        }
        let problem = match pattern {
            Some(pattern) if pattern.group.is_empty() => {
                format!("there is no `{}` in the core group", pattern.kind.as_str())
            }
            _ => format!("`{token}` is not a kind"),
        };
        let diagnostic = self.report(Code::UnknownKind, word.span, problem);
        match likely {
            Some((kind, true)) if !token.contains('.') => diagnostic.help(format!("write `{kind}`")).fix(word.span, kind),
            Some((kind, _)) => diagnostic.help(format!("did you mean `{kind}`?")),
            None => diagnostic.help("write `group/Kind`, singular and capitalised, as in `cluster.x-k8s.io/Machine`; `*` goes only in the Kind"),
        };
    }

    /// Everything but `where`, which the caller lowers with its own names in scope.
    pub fn selection(&mut self, written: &tree::Selection, kinds: Vec<KindPattern>) -> Selection {
        let labels = written.labels.as_ref().and_then(|word| {
            Selector::parse(&word.text)
                .inspect_err(|cause| {
                    self.report(Code::InvalidValue, word.span, format!("invalid label selector: {cause}"))
                        .help("write it as for `kubectl -l`: `app=web,tier in (a,b),!legacy`");
                })
                .ok()
        });
        let glob = |word: &Word| Glob::new(&word.text);
        Selection {
            kinds,
            namespaces: written.namespaces.iter().map(glob).collect(),
            name: written.name.as_ref().map(glob),
            labels: labels.unwrap_or_default(),
            filter: None,
        }
    }
}
