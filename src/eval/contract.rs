//! `require` against a CRD: does the kind declare what the rules ask of it?

use super::Finding;
use crate::diagnostic::with_article;
use crate::ir::{Check, Field, MessagePart, Rule, RuleSet, Subresource, Test};
use crate::object::{Object, Path};
use crate::schema::{Schema, Type, from_crd};

/// One finding for each check and served version that falls short.
pub fn judge_crd(rules: &RuleSet, crd: &Object) -> Vec<Finding> {
    let group = crd.value().str_at(&["spec", "group"]).unwrap_or_default();
    let concerned: Vec<&Rule> = rules.rules.iter().filter(|rule| rule.selection.kinds.iter().any(|kind| kind.group == group)).collect();
    let mut findings = Vec::new();
    for schema in if concerned.is_empty() { Vec::new() } else { from_crd(crd.value()) } {
        for rule in concerned.iter().filter(|rule| rule.selection.kinds.iter().any(|kind| kind.matches_version(&schema.kind, &schema.version))) {
            findings.extend(rule.checks.iter().filter_map(|check| shortfall(rule, check, &schema, crd)));
        }
    }
    findings
}

fn shortfall(rule: &Rule, check: &Check, schema: &Schema, crd: &Object) -> Option<Finding> {
    let (paths, problems): (Vec<Path>, Vec<String>) = match &check.test {
        Test::Require(fields) => fields.iter().filter_map(|field| Some((field.path.clone(), undeclared(field, schema)?))).unzip(),
        Test::Subresource(Subresource::Status) if !schema.status => (Vec::new(), vec!["does not serve the status subresource".into()]),
        Test::Subresource(Subresource::Scale) if !schema.scale => (Vec::new(), vec!["does not serve the scale subresource".into()]),
        Test::Subresource(_) | Test::Immutable(_) | Test::Assert(_) => return None,
    };
    // A message that interpolates is about an object, not about its CRD.
    let own_words = check.message.as_ref().and_then(|message| match message.0.as_slice() {
        [MessagePart::Text(text)] => Some(format!("{text}: ")),
        _ => None,
    });
    let message = format!("{}{} {} {}", own_words.unwrap_or_default(), schema.kind.kind, schema.version, problems.join("; "));
    (!problems.is_empty()).then(|| Finding::new(&rule.name, check.severity, crd, message).at(paths).by(&check.site))
}

fn undeclared(field: &Field, schema: &Schema) -> Option<String> {
    match (schema.shape().at(&field.path.0), field.ty) {
        _ if field.path.starts_at("metadata") => None,
        (None, _) => Some(format!("does not declare `{}`", field.path)),
        (Some(shape), Some(ty)) if !ty.is_declared_by(shape.ty) && shape.ty != Type::Any => {
            Some(format!("declares `{}` as {}, not {}", field.path, with_article(shape.ty.name()), with_article(ty.name())))
        }
        (Some(_), _) => None,
    }
}
