//! The paths that rules `require`. They are gathered before any rule is lowered, because a CRD may lack them.

use super::context::Context;
use super::kinds;
use super::load::File;
use crate::ir::KindPattern;
use crate::object::Path;
use crate::syntax::tree::{Item, Rule, StatementKind};

/// What every `require` names, by kind.
pub fn paths<'c>(context: &mut Context<'c>, files: &'c [File]) -> Vec<(KindPattern, Path)> {
    let mut required = Vec::new();
    for file in files {
        for item in file.items.iter() {
            let Item::Rule(rule) = item else { continue };
            for path in paths_of_rule(context, file, rule) {
                let words = context.expand_kinds(file, &rule.selection.kinds);
                let kinds = words.iter().filter_map(|kind| kinds::parse(&kind.word.text));
                required.extend(kinds.map(|kind| (kind, path.clone())));
            }
        }
    }
    required
}

fn paths_of_rule<'c>(context: &mut Context<'c>, file: &'c File, rule: &'c Rule) -> Vec<Path> {
    let mut paths = Vec::new();
    for statement in &rule.body.statements {
        if let StatementKind::Require(entries, _) = &statement.kind {
            paths.extend(
                context
                    .expand(file, entries)
                    .fields
                    .into_iter()
                    .filter(|field| field.alias.is_none())
                    .map(|field| field.path),
            );
        }
    }
    paths
}
