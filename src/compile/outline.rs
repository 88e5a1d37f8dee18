//! The named items of all files, for an editor to offer and to find.

use super::context::Context;
use super::kinds;
use super::load::{File, Library};
use crate::ir::KindPattern;
use crate::source::{Site, Span};
use crate::syntax::tree::{Item, Word};

#[derive(Debug, PartialEq)]
pub enum Sort {
    FieldSet,
    /// With its kinds written out.
    KindSet(Vec<KindPattern>),
    Function,
    Param,
    Rule,
}

#[derive(Debug)]
pub struct Definition {
    pub sort: Sort,
    pub name: Site,
    pub whole: Span,
    pub is_standard: bool,
}

/// The user's come last.
pub fn definitions<'c>(context: &mut Context<'c>, files: &'c [File]) -> Vec<Definition> {
    let mut definitions = Vec::new();
    for file in files.iter().filter(|file| file.library != Library::Project) {
        let definition = |sort, name: &Word, whole| Definition {
            sort,
            name: Site::new(&file.source, name.span),
            whole,
            is_standard: file.is_standard(),
        };
        for item in file.items.iter() {
            definitions.push(match item {
                Item::Fields(set) => definition(Sort::FieldSet, &set.name, set.span),
                Item::Kinds(set) => {
                    let words = context.expand_kinds(file, &set.entries);
                    definition(
                        Sort::KindSet(words.iter().filter_map(|kind| kinds::parse(&kind.word.text)).collect()),
                        &set.name,
                        set.span,
                    )
                }
                Item::Function(function) => definition(Sort::Function, &function.name, function.span),
                Item::Param(param) => definition(Sort::Param, &param.name, param.span),
                Item::Rule(rule) => definition(Sort::Rule, &rule.name, rule.span),
                Item::Import { .. } | Item::Kind { .. } | Item::Waiver(_) => continue,
            });
        }
    }
    definitions
}
