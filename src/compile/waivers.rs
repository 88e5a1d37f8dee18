//! A `waive` item.

use jiff::civil::Date;

use super::context::Context;
use super::load::File;
use super::scope::Scope;
use crate::diagnostic::Code;
use crate::ir::Waiver;
use crate::syntax::tree::{self, Item, Word};

pub fn lower<'c>(context: &mut Context<'c>, files: &[File], file: &'c File, written: &'c tree::Waiver) -> Vec<Waiver> {
    let mut scope = Scope::of_file(context, file);
    let tree::Waiver { rule, selection, until, reason } = written;
    let is_the_rule = |item: &Item| matches!(item, Item::Rule(own) if own.name.text == rule.text);
    if ["kmolt", "bundle"].contains(&rule.text.as_str())
        && !files.iter().flat_map(|file| file.items.iter()).any(is_the_rule)
    {
        scope
            .report(Code::Name, rule.span, "kmolt's own safeguards cannot be waived")
            .help("the help of each such finding says how to release the object");
    }
    if reason.text.trim().is_empty() {
        scope
            .report(Code::InvalidValue, reason.span, "the reason is empty")
            .help("say why these objects may break the rule");
    }
    let until = until.as_ref().and_then(|word| scope.date(word));
    let target = scope.target_of(file, &selection.kinds);
    scope.for_each_variant(target, |scope| Waiver {
        rule: rule.text.clone(),
        selection: scope.selection_of_target(selection),
        until,
        reason: reason.text.clone(),
        site: scope.site(rule.span),
    })
}

impl Scope<'_, '_> {
    fn date(&mut self, word: &Word) -> Option<Date> {
        match word.text.parse::<Date>() {
            Ok(date) if date.to_string() == word.text => Some(date),
            _ => {
                self.report(Code::InvalidValue, word.span, format!("`{}` is not a date", word.text))
                    .help("write the year, the month and the day, as in `2030-01-31`");
                None
            }
        }
    }
}
