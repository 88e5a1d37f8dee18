//! Content that a deployer decrypts or fills in after kmolt has seen it, so that a hash of it would not follow it.

use super::naming::rotated_paths;
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::ir::Rule;
use crate::object::placeholder::{find_text, first_variable, is_encrypted};
use crate::object::{Object, Path, Value, secret};
use crate::plan::model::{Context, Variables};

/// By this label or annotation Flux is told to leave an object's text alone.
const SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";
const LONGEST_SETTING: usize = 200;
const USE_A_SOURCE: &str = "label it `kmolt.dev/source: \"true\"`, so that the evaluator rotates it in the cluster";

/// The denial of a rotation on ciphertext, or on a setting with a variable in it.
pub fn refuse_unknown_content(context: Context<'_>, rule: &Rule, written: &Object) -> Option<Finding> {
    let paths = rotated_paths(rule, written);
    if is_encrypted(written.value())
        && let Some(at) = find_under(written, &paths, &|text| text.starts_with("ENC["))
    {
        let message = format!("`{at}` is encrypted with SOPS, so a revision's name cannot follow its content");
        let help = format!("decrypt it first, or {USE_A_SOURCE}");
        return Some(Finding::new(rule, Severity::Deny, written, message).at([at]).help(help));
    }
    let at = find_variable(context, written, &paths, is_setting)?;
    let message =
        format!("`{at}` has a placeholder that is filled in later, so a revision's name cannot follow its content");
    Some(Finding::new(rule, Severity::Deny, written, message).at([at]).help(advice()))
}

/// The warning for a variable where it may well be literal, as in a script, or where no name depends on it.
pub fn warn_of_variables(context: Context<'_>, rule: &Rule, written: &Object, paths: &[Path]) -> Option<Finding> {
    let at = find_variable(context, written, paths, |_| true)?;
    let message = format!("`{at}` may have a placeholder; if a deployer fills it in, a new value will roll nothing");
    Some(Finding::new(rule, Severity::Warn, written, message).at([at]).help(advice()))
}

/// As opposed to a script or a whole file, which often has variables of its own.
fn is_setting(text: &str) -> bool {
    text.len() <= LONGEST_SETTING && !text.trim_end().contains('\n')
}

fn advice() -> String {
    format!("substitute it first, or {USE_A_SOURCE}; if the text is literal, annotate it `{SUBSTITUTE}: disabled`")
}

fn find_variable(context: Context<'_>, written: &Object, paths: &[Path], counts: fn(&str) -> bool) -> Option<Path> {
    let is_disabled = written.annotation(SUBSTITUTE).or(written.label(SUBSTITUTE)) == Some("disabled");
    if context.options.variables == Variables::Literal || is_disabled || !written.value().holds_placeholder() {
        return None;
    }
    find_under(written, paths, &|text| counts(text) && (first_variable(text).is_some() || text.contains("<path:")))
}

/// The place of the first such text at or below `paths`. A Secret's `data` may be written as `stringData`.
fn find_under(written: &Object, paths: &[Path], is_wanted: &dyn Fn(&str) -> bool) -> Option<Path> {
    let mut places: Vec<(Path, &Value)> = Vec::new();
    for path in paths {
        let mut spellings = vec![path.clone()];
        if secret::is_secret(written.value()) && path.starts_at("data") {
            spellings.push(Path::of(&["stringData"]).join(&path.0[1..]));
        }
        for spelling in spellings {
            spelling.visit(written.value(), &mut |at, value| places.push((at.clone(), value)));
        }
    }
    places.into_iter().find_map(|(at, value)| Some(at.join(&find_text(value, is_wanted)?.0.0)))
}
