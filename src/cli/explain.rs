//! `explain`: a lint's page, or what the rules make of each object.

use std::path::Path;

use jiff::Timestamp;

use super::arguments::Explain;
use super::exit::{Exit, Status};
use super::inputs::{compile_offline, read_desired};
use super::terminal;
use crate::diagnostic::Code;
use crate::eval::{Inputs, Scope, selects};
use crate::failure::Failure;
use crate::ir::{Binding, Rule, Selection};
use crate::object::{Glob, Object, Value};
use crate::plan::{Context, Options, World};
use crate::project::file::is_standard_input;
use crate::report::printable;
use crate::wording::{listed, nearest, shortened};

const LONGEST_VALUE: usize = 400;

pub fn explain(arguments: Explain) -> Exit {
    let text = match arguments.subjects.as_slice() {
        [] => code_names().map(|name| format!("{name}\n")).collect(),
        [word] if arguments.rules.rules.is_empty() && may_be_code(word) => explain_word(&arguments, word)?,
        _ => explain_objects(&arguments)?,
    };
    terminal::print(&text)?;
    Ok(Status::Fine)
}

fn code_names() -> impl Iterator<Item = &'static str> {
    Code::ALL.iter().map(|code| code.name())
}

fn may_be_code(word: &Path) -> bool {
    !word.is_file() && !is_standard_input(word) && !word.to_string_lossy().contains(['/', '.'])
}

/// A code wins over a folder of the same name.
fn explain_word(arguments: &Explain, word: &Path) -> Result<String, Failure> {
    let name = word.to_string_lossy();
    if let Some(page) = Code::from_name(&name).and_then(Code::page) {
        return Ok(format!("# {page}\n"));
    }
    if word.is_dir() {
        return explain_objects(arguments);
    }
    let help = match nearest(&name, code_names()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`kmolt explain` lists the codes".into(),
    };
    Err(Failure::new(format!("`{name}` is neither a lint's code nor a file")).help(help))
}

fn explain_objects(arguments: &Explain) -> Result<String, Failure> {
    let objects = read_desired(&arguments.subjects)?.objects;
    let project = compile_offline(&arguments.rules.config()?.require_rules()?, &objects)?;
    let objects = project.place(objects, arguments.access.offline_namespace())?;
    let options = Options::offline(arguments.access.caller());
    let context = project.context(&options, Timestamp::now());
    let world = World::new(context, objects.iter().cloned());
    let paragraphs: Vec<String> = objects.iter().map(|object| explain_object(context, &world, object)).collect();
    Ok(paragraphs.join("\n"))
}

fn explain_object(context: Context<'_>, world: &World, object: &Object) -> String {
    let seen = context.seen(object);
    let mut lines = vec![object.key().to_string()];
    let rules = &context.rules.rules;
    for variants in rules.chunk_by(|a, b| a.name == b.name) {
        let rule = variants.iter().find(|rule| rule.selection.admits_kind(&seen)).unwrap_or(&variants[0]);
        if let Some(reason) = why_not_selected(&rule.selection, &seen) {
            lines.push(format!("  {}: not selected: {reason}", rule.name));
        } else {
            lines.push(format!("  {}: selected", rule.name));
            if let Some(waiver) = context.waiver(&rule.name, &seen) {
                lines.push(format!("    its checks are waived at {}: {}", waiver.site.place(), waiver.reason));
            }
            lines.extend(let_lines(context, world, rule, &seen));
        }
    }
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

fn let_lines(context: Context<'_>, world: &World, rule: &Rule, object: &Object) -> Vec<String> {
    let inputs =
        Inputs { caller: context.options.caller.as_ref(), joins: Some(&world.joins), ..Inputs::of(object.value()) };
    let scope = Scope::new(&rule.lets, inputs).redacting();
    let mut lines = Vec::new();
    for (index, binding) in rule.lets.iter().enumerate() {
        let shown = match (scope.named(index), &binding.value) {
            (Err(fault), _) => format!("error: {}", fault.message),
            (Ok(others), Binding::All(_)) => keys_of(others.items_at(&[])),
            (Ok(value), Binding::Value(_)) => value.to_string(),
        };
        lines.push(format!("    {} = {}", binding.name, shortened(&shown, LONGEST_VALUE)));
    }
    lines
}

fn keys_of(objects: &[Value]) -> String {
    let keys: Vec<String> = objects.iter().map(|object| Object::new(object.clone(), None).key().to_string()).collect();
    format!("[{}]", keys.join(", "))
}

fn why_not_selected(selection: &Selection, object: &Object) -> Option<String> {
    if !selection.admits_kind(object) {
        let kinds = listed(&selection.kinds, 4, "or");
        return Some(format!("it is `{}/{}`, not {kinds}", object.api_version(), object.kind().kind));
    }
    if selection.excludes_all(&[Glob::new(object.namespace())]) && !selection.admits_namespace(object) {
        return Some(format!("`not in` leaves out its namespace, `{}`", object.namespace()));
    }
    if !selection.admits_namespace(object) {
        let namespaces = listed(selection.namespaces.iter().map(|glob| glob.as_str()), 4, "or");
        return Some(format!("its namespace is `{}`, not {namespaces}", object.namespace()));
    }
    if !selection.admits_name(object) {
        return Some(format!("its name is not {}", listed(selection.names.iter().map(Glob::as_str), 4, "or")));
    }
    if !selection.admits_labels(object) {
        let unmet = selection.labels.0.iter().filter(|requirement| !requirement.matches(object.value()));
        return Some(format!("its labels do not meet {}", listed(unmet, 4, "or")));
    }
    match selects(selection, object) {
        Ok(true) => None,
        Ok(false) => Some(format!("`where {}` is false", selection.filter.as_ref()?)),
        Err(fault) => Some(format!("its `where` fails: {}", fault.message)),
    }
}
