//! `require` against a CRD: does the kind declare what the rules ask of it?

use super::Finding;
use crate::ir::{Check, Field, MessagePart, Rule, RuleSet, Subresource, Test};
use crate::object::{Object, Path, Text};
use crate::schema::{Schema, Type, from_crd};
use crate::wording::{listed, with_article};

/// One finding for each check and served version that falls short, and the rules that ask something of the CRD.
pub fn judge_crd(rules: &RuleSet, crd: &Object) -> (Vec<Finding>, Vec<Text>) {
    let group = crd.value().str_at(&["spec", "group"]).unwrap_or_default();
    let concerned: Vec<&Rule> =
        rules.rules.iter().filter(|rule| rule.selection.kinds.iter().any(|kind| kind.group == group)).collect();
    let mut findings = Vec::new();
    let mut asking = Vec::new();
    // Converting the schemas is the expensive part.
    if concerned.is_empty() {
        return (findings, asking);
    }
    for schema in from_crd(crd.value()) {
        for rule in concerned.iter().filter(|rule| selects_version(rule, &schema)) {
            if asks_of_crds(rule) && !asking.contains(&rule.name) {
                asking.push(rule.name.clone());
            }
            findings.extend(rule.checks.iter().filter_map(|check| judge_check(rule, check, &schema, crd)));
        }
    }
    (findings, asking)
}

fn selects_version(rule: &Rule, schema: &Schema) -> bool {
    rule.selection.kinds.iter().any(|kind| kind.matches_version(&schema.kind, &schema.version))
}

fn asks_of_crds(rule: &Rule) -> bool {
    rule.checks.iter().any(|check| matches!(check.test, Test::Require(_) | Test::Subresource(_)))
}

/// What a CRD lacks for one check.
#[derive(Default)]
struct Gaps {
    paths: Vec<Path>,
    /// Each continues a sentence that starts with the kind and version.
    clauses: Vec<String>,
}

fn judge_check(rule: &Rule, check: &Check, schema: &Schema, crd: &Object) -> Option<Finding> {
    let gaps = match &check.test {
        Test::Require(fields) => field_gaps(fields, schema),
        Test::Subresource(Subresource::Status) if !schema.status => subresource_gap("status"),
        Test::Subresource(Subresource::Scale) if !schema.scale => subresource_gap("scale"),
        Test::Subresource(_) | Test::Kept(_) | Test::Immutable(_) | Test::Assert(_) => return None,
    };
    if gaps.clauses.is_empty() {
        return None;
    }
    let mut message = format!("{} {} {}", schema.kind.kind, schema.version, gaps.clauses.join(" and "));
    // A message that interpolates is about an object, not about its CRD.
    if let Some(own) = &check.message
        && let [MessagePart::Text(text)] = own.0.as_slice()
    {
        message = format!("{text}: {message}");
    }
    Some(Finding::new(rule, check.severity, crd, message).at(gaps.paths).by(&check.site).waivable())
}

fn subresource_gap(name: &str) -> Gaps {
    Gaps { paths: Vec::new(), clauses: vec![format!("does not serve the {name} subresource")] }
}

/// The undeclared fields, then those declared with another type.
fn field_gaps(fields: &[Field], schema: &Schema) -> Gaps {
    let fields = || fields.iter().filter(|field| !field.path.starts_at("metadata"));
    let mut gaps = Gaps::default();
    for field in fields().filter(|field| schema.shape().at(&field.path.0).is_none()) {
        gaps.paths.push(field.path.clone());
    }
    if !gaps.paths.is_empty() {
        gaps.clauses.push(format!("does not declare {}", listed(&gaps.paths, gaps.paths.len(), "or")));
    }
    for field in fields() {
        if let Some(clause) = type_mismatch(field, schema) {
            gaps.paths.push(field.path.clone());
            gaps.clauses.push(clause);
        }
    }
    gaps
}

fn type_mismatch(field: &Field, schema: &Schema) -> Option<String> {
    let declared = schema.shape().at(&field.path.0)?.ty;
    let wanted = field.ty?;
    if declared == Type::Any || wanted.is_declared_by(declared) {
        return None;
    }
    Some(format!("declares `{}` as {}, not {}", field.path, with_article(declared.name()), with_article(wanted.name())))
}
