//! The names of items: each well formed, and used once.

use std::collections::{HashMap, HashSet};

use super::load::{ALWAYS_LOADED, File, Library};
use crate::diagnostic::{Code, Diagnostics};
use crate::source::Site;
use crate::syntax::tree::{Function, Item};

/// A rule's name is stored as the value of a label.
const MAX_RULE_NAME: usize = 63;

/// What a name names. Items of different sorts may share a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Named {
    Rule,
    FieldSet,
    KindSet,
    Function,
    Param,
}

impl Named {
    fn noun(self) -> &'static str {
        match self {
            Named::Rule => "rule",
            Named::FieldSet => "field set",
            Named::KindSet => "kind set",
            Named::Function => "function",
            Named::Param => "param",
        }
    }
}

pub fn check(files: &[File], diagnostics: &mut Diagnostics) {
    let mut seen = HashMap::new();
    for file in files {
        // Users may reuse the names of what needs no import, so that it can gain sets without breaking anyone.
        if file.library == Library::Project || (file.is_standard() && file.source.name.starts_with(ALWAYS_LOADED)) {
            continue;
        }
        for item in file.items.iter() {
            let (named, word) = match item {
                Item::Fields(set) => (Named::FieldSet, &set.name),
                Item::Rule(rule) => (Named::Rule, &rule.name),
                // A user's takes the place of a standard one.
                Item::Kinds(_) | Item::Function(_) | Item::Param(_) if file.is_standard() => continue,
                Item::Kinds(set) => (Named::KindSet, &set.name),
                Item::Function(function) => {
                    check_parameters(file, function, diagnostics);
                    (Named::Function, &function.name)
                }
                Item::Param(param) => (Named::Param, &param.name),
                Item::Import { .. } | Item::Kind { .. } | Item::Waiver(_) => continue,
            };
            let name = word.text.as_str();
            let site = Site::new(&file.source, word.span);
            if let Some(earlier) = seen.insert((named, name), site.clone()) {
                diagnostics
                    .add(Code::Name, site, format!("there is already a {} named `{name}`", named.noun()))
                    .help(format!("rename this one or the one at {}", earlier.place()));
            } else if matches!(named, Named::Function | Named::Param) {
                check_not_taken(name, site, diagnostics);
            } else if !is_kebab_case(name) {
                diagnostics
                    .add(Code::Name, site, format!("`{name}` is not lower-case letters and digits joined by `-`"))
                    .help(format!("write `{}`", kebab_case(name)));
            } else if named == Named::Rule {
                check_rule_name(name, site, diagnostics);
            }
        }
    }
}

fn check_not_taken(name: &str, site: Site, diagnostics: &mut Diagnostics) {
    if ["self", "oldSelf", "it", "request", "true", "false", "null", "has", "if", "else", "for", "in"].contains(&name) {
        diagnostics.add(Code::Name, site, format!("the name `{name}` is taken")).help("choose another");
    }
}

fn check_parameters(file: &File, function: &Function, diagnostics: &mut Diagnostics) {
    let mut seen = HashSet::from(["true", "false", "null"]);
    for parameter in &function.parameters {
        if !seen.insert(&parameter.text) {
            diagnostics
                .add(
                    Code::Name,
                    Site::new(&file.source, parameter.span),
                    format!("the name `{}` is taken", parameter.text),
                )
                .help("choose another");
        }
    }
}

fn check_rule_name(name: &str, site: Site, diagnostics: &mut Diagnostics) {
    if name.len() > MAX_RULE_NAME {
        diagnostics
            .add(Code::Limit, site, format!("the name is longer than the limit of {MAX_RULE_NAME} characters"))
            .help("shorten it: it has to fit in a label");
    } else if name == "server" {
        diagnostics
            .add(Code::Name, site, "`server` is the name of the API server's own refusals")
            .help("choose another name");
    }
}

fn is_kebab_case(name: &str) -> bool {
    name.split('-').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit()))
}

fn kebab_case(name: &str) -> String {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_ascii_uppercase() && spaced.ends_with(|c: char| c.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(if character.is_ascii_alphanumeric() { character } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-")
}
