//! Kind tokens and selections.

use super::kind_sets::KindWord;
use super::load::File;
use super::scope::{Scope, Target};
use crate::diagnostic::Code;
use crate::ir::{KindPattern, Selection};
use crate::object::Glob;
use crate::object::labels::Selector;
use crate::schema::{Catalog, Schema, Shape};
use crate::syntax::tree::{self, KindEntry, Word};
use crate::wording::{listed, nearest};

/// Whether `text` is like `v1` or `v2beta1`.
fn is_version(text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let Some(rest) = text.strip_prefix('v') else { return false };
    rest.starts_with(is_digit) && ["", "alpha", "beta"].contains(&rest.trim_matches(is_digit))
}

/// Reads `Kind`, `version/Kind`, `group/Kind` or `group/version/Kind`. Only the Kind may hold a `*`.
pub fn parse(token: &str) -> Option<KindPattern> {
    let (group, version, kind) = match token.split('/').collect::<Vec<_>>()[..] {
        [kind] => ("", None, kind),
        [version, kind] if is_version(version) => ("", Some(version), kind),
        [group, kind] => (group, None, kind),
        [group, version, kind] if !version.is_empty() && !version.contains('*') => (group, Some(version), kind),
        _ => return None,
    };
    // A CRD's kind need not be capitalised.
    let can_start = |c: char| c.is_ascii_uppercase() || c == '*' || (c.is_ascii_lowercase() && group.contains('.'));
    let is_kind = kind.starts_with(can_start) && !kind.contains('.');
    let is_group = !group.contains(|c: char| c == '*' || c.is_ascii_uppercase());
    if !is_kind || !is_group {
        return None;
    }
    Some(KindPattern { group: group.into(), version: version.map(Into::into), kind: Glob::new(kind) })
}

/// The schema of each kind and version that `pattern` selects.
pub(super) fn schemas_of<'c>(pattern: &KindPattern, catalog: &'c Catalog) -> Vec<&'c Schema> {
    catalog.matching(&pattern.group, pattern.version.as_deref(), &pattern.kind)
}

/// The shape of each of those schemas, or that of an unknown kind.
pub(super) fn shapes_of<'c>(pattern: &KindPattern, catalog: &'c Catalog) -> Vec<Shape<'c>> {
    let schemas = schemas_of(pattern, catalog);
    if schemas.is_empty() { vec![Catalog::unknown_kind()] } else { schemas.into_iter().map(Schema::shape).collect() }
}

/// A known kind that an unknown one may have been meant as.
struct LikelyKind {
    name: String,
    /// The two differ only in case, number or group.
    is_certain: bool,
}

fn likely_kind(token: &str, catalog: &Catalog) -> Option<LikelyKind> {
    let name = token.rsplit('/').next()?.split('.').next()?;
    let group = token.split_once('/').map_or("", |(group, _)| group);
    let is_spelling =
        |schema: &&Schema| name.eq_ignore_ascii_case(&schema.kind.kind) || name.eq_ignore_ascii_case(&schema.plural);
    if let Some(schema) = catalog.all().filter(is_spelling).min_by_key(|schema| schema.kind.group != group) {
        return Some(LikelyKind { name: schema.kind.to_string(), is_certain: true });
    }
    let near = nearest(name, catalog.all().map(|schema| schema.kind.kind.as_str()))?;
    let schema = catalog.all().find(|schema| schema.kind.kind == near)?;
    Some(LikelyKind { name: schema.kind.to_string(), is_certain: false })
}

impl<'c> Scope<'_, 'c> {
    pub fn target_of(&mut self, file: &'c File, entries: &'c [KindEntry]) -> Target<'c> {
        let words = self.context.expand_kinds(file, entries);
        let mut target =
            Target { kinds: words.iter().filter_map(|kind| parse(&kind.word.text)).collect(), ..Target::default() };
        if !self.checked || words.is_empty() {
            return target;
        }
        target.shapes.clear();
        for KindWord { file, word } in words {
            let schemas = self.in_file(file, |scope| scope.checked_schemas(word));
            if schemas.is_empty() {
                target.shapes.push(Catalog::unknown_kind());
            }
            target.custom |= schemas.is_empty() || schemas.iter().any(|schema| schema.custom);
            target.shapes.extend(schemas.into_iter().map(Schema::shape));
        }
        target
    }

    /// The schemas that `word` selects. Reports it if there are none.
    fn checked_schemas(&mut self, word: &Word) -> Vec<&'c Schema> {
        let Some(pattern) = parse(&word.text) else {
            self.report_no_such_kind(word, format!("`{}` is not a kind", word.text));
            return Vec::new();
        };
        let schemas = schemas_of(&pattern, self.context.catalog);
        if schemas.is_empty() {
            self.report_unknown(word, &pattern);
        }
        schemas
    }

    /// Reports a well-formed kind that has no schema: with a warning if a cluster may have it, else with an error.
    fn report_unknown(&mut self, word: &Word, pattern: &KindPattern) {
        let token = &word.text;
        let catalog = self.context.catalog;
        let is_built_in = catalog.is_built_in_group(&pattern.group);
        let versions = catalog.matching(&pattern.group, None, &pattern.kind);
        if is_built_in && !versions.is_empty() {
            let served = listed(versions.iter().map(|schema| &schema.version), 4, "or");
            self.report(Code::UnknownKind, word.span, format!("Kubernetes does not serve `{token}`"))
                .help(format!("write {served}, or leave the version out"));
            return;
        }
        if pattern.group.is_empty() {
            self.report_no_such_kind(word, format!("there is no `{}` in the core group", pattern.kind.as_str()));
            return;
        }
        // Without its CRD, a kind in lower case is more likely a resource's name.
        if pattern.kind.as_str().starts_with(|c: char| c.is_ascii_lowercase()) {
            self.report_no_such_kind(
                word,
                format!("`{token}` is not a kind, unless a CRD that kmolt was not given says so"),
            );
            return;
        }
        let likely = likely_kind(token, catalog);
        // A built-in group may have gained kinds since the schemas were taken. A CRD's group has a dot.
        let may_exist = if is_built_in { likely.is_none() } else { pattern.group.contains('.') };
        if !may_exist {
            self.report_no_such_kind(word, format!("`{token}` is not a kind"));
            return;
        }
        let question = match likely {
            Some(LikelyKind { name, .. })
                if versions.is_empty() && name.starts_with(&format!("{}/", pattern.group)) =>
            {
                format!("did you mean `{name}`? If not, ")
            }
            _ => String::new(),
        };
        let message = format!("no schema is known for `{token}`, so its paths are not checked");
        self.report(Code::NoSchema, word.span, message).help(format!(
            "{question}pass its CRD with `--schemas FILE`, or save a cluster's with `kmolt schemas pull`"
        ));
    }

    fn report_no_such_kind(&mut self, word: &Word, message: String) {
        let likely = likely_kind(&word.text, self.context.catalog);
        let is_meant = |name: &&str| [*name, &format!("{name}s")].contains(&word.text.as_str());
        let set = self.context.kind_sets.names().find(is_meant);
        let diagnostic = self.report(Code::UnknownKind, word.span, message);
        if let Some(set) = set {
            diagnostic.help(format!("did you mean `{set} kinds`?"));
            return;
        }
        match likely {
            Some(LikelyKind { name, is_certain: true }) if !word.text.contains('.') => {
                diagnostic.help(format!("write `{name}`")).fix(word.span, name);
            }
            Some(LikelyKind { name, .. }) => {
                diagnostic.help(format!("did you mean `{name}`?"));
            }
            None => {
                diagnostic.help(
                    "write `group/Kind`, singular and capitalised, as in `cluster.x-k8s.io/Machine`; `*` goes only in the Kind",
                );
            }
        }
    }

    /// Everything but `where`, which the caller lowers with its own names in scope.
    pub fn selection(&mut self, written: &tree::Selection, kinds: Vec<KindPattern>) -> Selection {
        let glob = |word: &Word| Glob::new(&word.text);
        Selection {
            kinds,
            namespaces: written.namespaces.iter().map(glob).collect(),
            excluded_namespaces: written.excluded_namespaces.iter().map(glob).collect(),
            names: written.names.iter().map(glob).collect(),
            labels: self.label_selector(written.labels.as_ref()),
            filter: None,
        }
    }

    fn label_selector(&mut self, written: Option<&Word>) -> Selector {
        let Some(word) = written else { return Selector::default() };
        match Selector::parse(&word.text) {
            Ok(selector) => selector,
            Err(cause) => {
                self.report(Code::InvalidValue, word.span, format!("invalid label selector: {cause}"))
                    .help("write it as for `kubectl -l`: `app=web,tier in (a,b),!legacy`");
                Selector::default()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn pattern(group: &str, version: Option<&str>, kind: &str) -> Option<KindPattern> {
        Some(KindPattern { group: group.into(), version: version.map(Into::into), kind: Glob::new(kind) })
    }

    #[test]
    fn a_kind_has_four_forms() {
        assert_eq!(parse("Pod"), pattern("", None, "Pod"));
        assert_eq!(parse("v1/Pod"), pattern("", Some("v1"), "Pod"));
        assert_eq!(parse("apps/Deployment"), pattern("apps", None, "Deployment"));
        assert_eq!(parse("apps/v1/Deployment"), pattern("apps", Some("v1"), "Deployment"));
    }

    #[test]
    fn the_first_of_two_parts_is_a_version_only_if_it_looks_like_one() {
        assert_eq!(parse("v2beta1/Thing"), pattern("", Some("v2beta1"), "Thing"));
        assert_eq!(parse("velero.io/Backup"), pattern("velero.io", None, "Backup"));
        assert_eq!(parse("v1.example.com/Thing"), pattern("v1.example.com", None, "Thing"));
        assert_eq!(parse("v/Thing"), pattern("v", None, "Thing"));
    }

    #[test]
    fn only_the_kind_takes_a_wildcard() {
        assert_eq!(parse("cluster.x-k8s.io/*Template"), pattern("cluster.x-k8s.io", None, "*Template"));
        assert_eq!(parse("*/Deployment"), None);
        assert_eq!(parse("apps/*/Deployment"), None);
    }

    #[test]
    fn other_spellings_are_refused() {
        for token in ["", "pod", "apps/", "Apps/Deployment", "Deployment.apps", "apps//Deployment", "a/b/v1/Thing"] {
            assert_eq!(parse(token), None, "{token}");
        }
    }

    fn fixed_seed() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
    }

    proptest! {
        #![proptest_config(fixed_seed())]

        #[test]
        fn a_kind_prints_as_it_was_written(token in r"([a-z]{1,5}(\.io)?/)?(v[1-9](beta[1-9])?/)?[A-Z*][a-z*]{0,5}") {
            prop_assert_eq!(parse(&token).unwrap().to_string(), token);
        }
    }
}
