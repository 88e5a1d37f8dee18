//! A check's message as the `message` and `messageExpression` of a validation.

use k8s_openapi::api::admissionregistration::v1::Validation;

use super::cel::{NEW, quoted};
use super::growth::losses;
use super::statements::Translator;
use crate::eval::describe_failure;
use crate::ir::reads::Reads;
use crate::ir::{self, Check, Expr, MessagePart, Rule, Test, Uses};
use crate::object::{GroupKind, Path, secret};

pub struct Message {
    /// With `…` for each value. The server falls back on it if the expression fails.
    pub text: String,
    /// Only a message that interpolates has one.
    pub expression: Option<String>,
}

impl Message {
    pub fn plain(text: String) -> Message {
        Message { text, expression: None }
    }

    pub fn of_check(check: &Check, translator: &mut Translator<'_>) -> Message {
        if let Some(message) = &check.message {
            return Message::of_written(message, translator);
        }
        let mut message = Message::plain(describe_failure(&check.test));
        if let Test::Kept(kept) = &check.test
            && !may_hold_secret(translator, &check.test.paths())
        {
            message.expression = Some(losses(&kept.fields, translator.rule.kubernetes));
        }
        message
    }

    pub fn of_written(message: &ir::Message, translator: &mut Translator<'_>) -> Message {
        let rule = translator.rule;
        let mut text = String::new();
        let mut pieces = Vec::new();
        let mut interpolates = false;
        for part in &message.0 {
            let fixed = match part {
                MessagePart::Text(text) => text.replace(['\n', '\r'], " "),
                MessagePart::Value(value) if !can_be_shown(rule, value) => "…".into(),
                MessagePart::Value(value) if may_show_secret(rule, value) => secret::HIDDEN.into(),
                MessagePart::Value(value) => {
                    pieces.push(interpolated(value, translator));
                    text += "…";
                    interpolates = true;
                    continue;
                }
            };
            pieces.push(quoted(&fixed));
            text += &fixed;
        }
        Message { text, expression: interpolates.then(|| pieces.join(" + ")) }
    }

    /// The text as the server wants it: on one line, and not empty.
    pub fn one_line(&self) -> String {
        let words: Vec<&str> = self.text.split_whitespace().collect();
        if words.is_empty() { "refused".into() } else { words.join(" ") }
    }
}

/// With `force`, Flux deletes an object whose update is refused with the words "is immutable" or "immutable field".
pub fn avoid_force_phrases(validation: &mut Validation) {
    if let Some(message) = &mut validation.message {
        *message = message.replace("is immutable", "is unchangeable").replace("immutable field", "unchangeable field");
    }
    // A value can complete either phrase, and there is no regular expression to replace by.
    if let Some(expression) = &mut validation.message_expression {
        *expression = format!("({expression}).replace('immutable', 'unchangeable')");
    }
}

/// A message refuses nothing, so it may read the status.
fn can_be_shown(rule: &Rule, value: &Expr) -> bool {
    Uses { status: false, ..value.uses(&rule.lets) }.admission_obstacle(rule.kubernetes).is_none()
        && !value.may_hold_version(&rule.lets)
}

fn may_hold_secret(translator: &Translator<'_>, paths: &[&Path]) -> bool {
    let kinds = &translator.rule.selection.kinds;
    let is_secret = kinds.iter().any(|kind| kind.matches_kind(&GroupKind::new("", "Secret")));
    let sharing = translator
        .rules
        .rules
        .iter()
        .filter(|rule| rule.selection.kinds.iter().any(|theirs| kinds.iter().any(|ours| ours.overlaps(theirs))));
    let copies: Vec<&Path> =
        sharing.flat_map(Rule::all_sets).filter(|set| set.is_secret).map(|set| &set.path).collect();
    paths.iter().any(|path| (is_secret && secret::holds_values(path)) || copies.iter().any(|copy| copy.overlaps(path)))
}

fn may_show_secret(rule: &Rule, value: &Expr) -> bool {
    rule.selection.kinds.iter().any(|kind| kind.matches_kind(&GroupKind::new("", "Secret")))
        && Reads::of([value], &rule.lets).this.ends().iter().any(secret::holds_values)
}

/// CEL for the text of `value`, or `?` if it cannot be evaluated.
fn interpolated(value: &Expr, translator: &mut Translator<'_>) -> String {
    let mut writer = translator.writer(translator.rule, NEW);
    format!("({} ? '%s'.format([dyn({})]) : '?')", writer.evaluates(value), writer.value(value))
}
