//! The files of `rules/validation/`, which the binary embeds. Each entry is parsed when it is first needed.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use super::constraints::{Constraints, Dialect};
use super::programs::RegexBudget;
use super::reader::Reader;
use crate::manifest;
use crate::object::{GroupKind, Value};
use crate::schema::KubernetesVersion;

macro_rules! files {
    ($($name:literal),*) => { &[$(include_str!(concat!("../../rules/validation/", $name, ".yaml"))),*] };
}

const FILES: &[&str] = files!(
    "access",
    "admission",
    "common",
    "containers",
    "core",
    "definitions",
    "devices",
    "flows",
    "networking",
    "pods",
    "scaling",
    "storage",
    "volumes",
    "workloads"
);

pub static FACTS: LazyLock<Facts> = LazyLock::new(Facts::index);

/// Constraints by name. A kind's name is `Kind` or `group/Kind`, and any other starts with a small letter.
pub struct Facts {
    entries: HashMap<&'static str, Entry>,
    pub regex_budget: RegexBudget,
}

/// One key at the top of a file.
struct Entry {
    text: &'static str,
    constraints: OnceLock<Constraints>,
}

/// The name and the text of each entry. A line that starts with a letter starts one.
fn entries_of(file: &'static str) -> Vec<(&'static str, &'static str)> {
    let line_starts = file.match_indices('\n').map(|(offset, _)| offset + 1);
    let mut starts: Vec<usize> = line_starts.filter(|start| file[*start..].starts_with(char::is_alphabetic)).collect();
    starts.push(file.len());
    let texts = starts.windows(2).map(|pair| &file[pair[0]..pair[1]]);
    texts.filter_map(|text| Some((text.split_once(':')?.0, text))).collect()
}

impl Facts {
    fn index() -> Facts {
        let entries = FILES.iter().flat_map(|file| entries_of(file));
        let entries = entries.map(|(name, text)| (name, Entry { text, constraints: OnceLock::new() })).collect();
        Facts { entries, regex_budget: RegexBudget::default() }
    }

    pub fn named(&self, name: &str) -> Option<&Constraints> {
        let Entry { text, constraints } = self.entries.get(name)?;
        let read = || {
            Reader::new(Dialect::Facts, KubernetesVersion::NEWEST)
                .read(embedded(text).get(name).unwrap_or(&Value::Null))
        };
        Some(constraints.get_or_init(read))
    }

    pub fn of_kind(&self, kind: &GroupKind) -> Option<&Constraints> {
        self.named(&kind.to_string())
    }
}

/// The one document of an embedded file. The tests read each of them, so none can be damaged in a release.
pub fn embedded(text: &str) -> Value {
    let documents = manifest::read_documents(&"rules/validation".into(), text.into()).unwrap_or_default();
    documents.into_iter().next().map(|(document, _)| document).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::object::Text;
    use crate::schema::{Catalog, Shape, Type};

    const KEYWORDS: &str = "is as type required forbidden exactlyOne atMostOne atLeastOne enum minimum maximum \
        exclusiveMinimum minLength maxLength minItems maxItems maxProperties pattern means format unique fields each \
        keys rules cases where unless if when since before";

    fn all_facts() -> Vec<(Text, Value)> {
        FILES.iter().flat_map(|file| embedded(file).entries_at(&[]).to_vec()).collect()
    }

    /// Calls `visit` on `fact` and on every one inside it.
    fn each_fact(fact: &Value, visit: &mut dyn FnMut(&Value)) {
        visit(fact);
        let fields = fact.entries_at(&["fields"]).iter().map(|(_, field)| field);
        for inner in fields.chain(fact.items_at(&["cases"])).chain(fact.get("each")).chain(fact.get("keys")) {
            each_fact(inner, visit);
        }
    }

    #[test]
    fn every_file_reads_and_no_name_is_defined_twice() {
        for file in FILES {
            manifest::read_documents(&file[..40].into(), (*file).into()).unwrap();
        }
        assert_eq!(all_facts().len(), FACTS.entries.len());
        for (name, fact) in all_facts() {
            assert_eq!(embedded(FACTS.entries[name.as_str()].text).get(&name), Some(&fact));
        }
    }

    #[test]
    fn every_keyword_name_pattern_and_rule_is_understood() {
        let mut used = BTreeSet::from(["embedded-object".into()]);
        for (name, fact) in all_facts() {
            each_fact(&fact, &mut |fact| {
                for (keyword, _) in fact.entries_at(&[]) {
                    assert!(KEYWORDS.split_whitespace().any(|known| known == keyword), "{name}: {keyword}");
                }
                let constraints = Reader::new(Dialect::Facts, KubernetesVersion::NEWEST).read(fact);
                assert_eq!(constraints.ty.is_some(), fact.get("type").is_some(), "{name}");
                assert_eq!(constraints.format.is_some(), fact.get("format").is_some(), "{name}");
                assert_eq!(constraints.rules.len(), fact.items_at(&["rules"]).len(), "{name}");
                for rule in fact.items_at(&["rules"]) {
                    let keys = ["rule", "message", "messageExpression", "fieldPath", "optionalOldSelf", "warn"];
                    assert!(rule.entries_at(&[]).iter().all(|(key, _)| keys.contains(&key.as_str())), "{name}: {rule}");
                }
                let budget = RegexBudget::default();
                let conditions = constraints.cases.iter().filter_map(|case| Some(&case.condition.as_ref()?.0));
                let of_rules =
                    constraints.rules.iter().flat_map(|rule| rule.message_expression.iter().chain([&rule.test]));
                for program in of_rules.chain(conditions) {
                    assert_eq!(program.compiled(&budget).err(), None, "{name}: {}", program.text);
                }
                if let Some(pattern) = &constraints.pattern {
                    assert!(pattern.regex(&budget).is_ok() && constraints.means.is_some(), "{name}: {}", pattern.text);
                }
                used.extend(constraints.types);
            });
        }
        let defined = FACTS.entries.keys().filter(|name| name.starts_with(char::is_lowercase) && !name.contains('/'));
        assert_eq!(used, defined.map(|name| Text::from(*name)).collect());
    }

    /// Adds each field that `constraints` name, with whether `shape` has it. A shared type may fit one of its uses only.
    fn find_fields<'c>(
        constraints: &'c Constraints,
        shape: Shape<'_>,
        depth: usize,
        found: &mut Vec<(&'c Text, bool)>,
    ) {
        if depth > 14 || shape.ty == Type::Any {
            return;
        }
        assert!(constraints.choices.as_ref().is_none_or(|choices| !choices.is_empty() || !shape.choices.is_empty()));
        let Constraints { required, forbidden, at_least_one, at_most_one, fields, cases, .. } = constraints;
        let tested = cases.iter().flat_map(|case| &case.tests).map(|test| &test.field);
        for name in
            [required, forbidden, at_least_one, at_most_one].into_iter().flatten().chain(fields.keys()).chain(tested)
        {
            found.push((name, shape.field(name).is_some()));
        }
        let types = constraints.types.iter().map(|name| FACTS.named(name).unwrap());
        for same in types.chain(cases.iter().map(|case| &case.constraints)) {
            find_fields(same, shape, depth, found);
        }
        for (name, field) in fields {
            find_fields(field, shape.field_or_any(name), depth + 2, found);
        }
        if let Some(each) = &constraints.each {
            find_fields(each, shape.item(), depth, found);
        }
    }

    #[test]
    fn every_kind_and_field_is_in_the_schemas() {
        let catalog = Catalog::new(KubernetesVersion::NEWEST);
        let mut found = Vec::new();
        let mut kinds = BTreeSet::new();
        for schema in catalog.all() {
            if let Some(facts) = FACTS.of_kind(&schema.kind) {
                kinds.insert(schema.kind.to_string());
                find_fields(facts, schema.shape(), 0, &mut found);
            }
        }
        let named = FACTS.entries.keys().filter(|name| name.starts_with(char::is_uppercase) || name.contains('/'));
        assert_eq!(kinds, named.map(ToString::to_string).collect());
        let fitting: BTreeSet<*const Text> =
            found.iter().filter(|(_, fits)| *fits).map(|(name, _)| *name as *const Text).collect();
        let unknown: Vec<_> = found.iter().filter(|(name, _)| !fitting.contains(&(*name as *const Text))).collect();
        assert!(unknown.is_empty(), "{unknown:?}");
    }
}
