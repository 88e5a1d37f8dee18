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
    let (mut findings, mut asking) = (Vec::new(), Vec::new());
    for schema in if concerned.is_empty() { Vec::new() } else { from_crd(crd.value()) } {
        for rule in concerned
            .iter()
            .filter(|rule| rule.selection.kinds.iter().any(|kind| kind.matches_version(&schema.kind, &schema.version)))
        {
            if rule.checks.iter().any(|check| matches!(check.test, Test::Require(_) | Test::Subresource(_)))
                && !asking.contains(&rule.name)
            {
                asking.push(rule.name.clone());
            }
            findings.extend(rule.checks.iter().filter_map(|check| shortfall(rule, check, &schema, crd)));
        }
    }
    (findings, asking)
}

fn shortfall(rule: &Rule, check: &Check, schema: &Schema, crd: &Object) -> Option<Finding> {
    let (paths, problems): (Vec<Path>, Vec<String>) = match &check.test {
        Test::Require(fields) => {
            let fields = || fields.iter().filter(|field| !field.path.starts_at("metadata"));
            let missing: Vec<Path> =
                fields().map(|field| field.path.clone()).filter(|path| schema.shape().at(&path.0).is_none()).collect();
            let lack =
                (!missing.is_empty()).then(|| format!("does not declare {}", listed(&missing, missing.len(), "or")));
            let (others, mistypings): (Vec<Path>, Vec<String>) =
                fields().filter_map(|field| Some((field.path.clone(), mistyping(field, schema)?))).unzip();
            ([missing, others].concat(), lack.into_iter().chain(mistypings).collect())
        }
        Test::Subresource(Subresource::Status) if !schema.status => {
            (Vec::new(), vec!["does not serve the status subresource".into()])
        }
        Test::Subresource(Subresource::Scale) if !schema.scale => {
            (Vec::new(), vec!["does not serve the scale subresource".into()])
        }
        Test::Subresource(_) | Test::Immutable(_) | Test::Assert(_) => return None,
    };
    // A message that interpolates is about an object, not about its CRD.
    let own_words = check.message.as_ref().and_then(|message| match message.0.as_slice() {
        [MessagePart::Text(text)] => Some(format!("{text}: ")),
        _ => None,
    });
    let message =
        format!("{}{} {} {}", own_words.unwrap_or_default(), schema.kind.kind, schema.version, problems.join(" and "));
    (!problems.is_empty()).then(|| Finding::new(rule, check.severity, crd, message).at(paths).by(&check.site))
}

fn mistyping(field: &Field, schema: &Schema) -> Option<String> {
    let (declared, wanted) = (schema.shape().at(&field.path.0)?.ty, field.ty?);
    (declared != Type::Any && !wanted.is_declared_by(declared)).then(|| {
        format!("declares `{}` as {}, not {}", field.path, with_article(declared.name()), with_article(wanted.name()))
    })
}
