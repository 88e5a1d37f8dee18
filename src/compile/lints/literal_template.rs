//! A placeholder that nothing fills in.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{MessagePart, Root, Rule};

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    // Only our own names count: `${HOME}` may well be meant for a shell.
    let is_ours = |rest: &str| {
        let name = rest.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
        Root::ALL.iter().any(|root| root.name() == name) || rule.lets.iter().any(|binding| binding.name == name)
    };
    for expression in rule.expressions_and_lets() {
        expression.walk(&mut |inner| {
            if inner.as_text().is_some_and(|text| text.split("${").skip(1).any(is_ours)) {
                diagnostics
                    .add(
                        Code::LiteralTemplate,
                        inner.site.clone(),
                        "only messages interpolate, so this `${…}` stays as it is",
                    )
                    .help("join the parts with `+`, as in `\"for-\" + self.metadata.name`");
            }
        });
    }
    let has_braces = |part: &MessagePart| match part {
        MessagePart::Text(text) => text.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}")),
        MessagePart::Value(_) => false,
    };
    for (_, site) in rule.messages().filter(|(message, _)| message.0.iter().any(has_braces)) {
        diagnostics
            .add(Code::LiteralTemplate, site.clone(), "the `{{ … }}` in this message stays as it is")
            .help("write `${EXPR}`, as in `${self.metadata.name}`");
    }
}
