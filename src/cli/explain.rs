//! `explain`: a lint's page, or what the rules make of each object.

use std::fmt::Write;

use super::arguments::Explain;
use super::config::Config;
use super::inputs::{Project, read_desired};
use super::{Exit, Status, terminal};
use crate::diagnostic::Code;
use crate::eval::{Inputs, Scope, selects};
use crate::failure::Failure;
use crate::ir::{Binding, Rule};
use crate::object::{Object, Value};
use crate::plan::{Context, Options, World};
use crate::report::printable;
use crate::wording::{listed, nearest, shortened};

const LONGEST_VALUE: usize = 400;

pub fn explain(arguments: Explain) -> Exit {
    let names = || Code::ALL.iter().map(|code| code.name());
    let text = match arguments.subjects.as_slice() {
        [] => names().map(|name| format!("{name}\n")).collect(),
        [word]
            if arguments.rules.rules.is_empty()
                && !word.is_file()
                && !word.to_string_lossy().contains(['/', '.'])
                && word.as_os_str() != "-" =>
        {
            let word = word.to_string_lossy();
            match Code::from_name(&word).and_then(Code::page) {
                Some(page) => format!("# {page}\n"),
                None if std::path::Path::new(&*word).is_dir() => explain_objects(&arguments)?,
                None => {
                    let help = nearest(&word, names())
                        .map_or("`kmolt explain` lists the codes".into(), |near| format!("did you mean `{near}`?"));
                    return Err(Failure::new(format!("`{word}` is neither a lint's code nor a file")).help(help));
                }
            }
        }
        _ => explain_objects(&arguments)?,
    };
    terminal::print(&text).map(|()| Status::Fine)
}

fn explain_objects(arguments: &Explain) -> Result<String, Failure> {
    let objects = read_desired(&arguments.subjects, false)?.objects;
    let project = Project::offline(&Config::with_flags(&arguments.rules)?.require_rules()?, &objects)?;
    let objects = project.place(objects, arguments.access.offline_namespace())?;
    let options = Options { caller: Some(arguments.access.caller()), ..Options::default() };
    let context = project.context(&options, None);
    let world = World::new(context, objects.iter().cloned());
    let mut text = String::new();
    for object in &objects {
        let _ = writeln!(text, "{}{}", if text.is_empty() { "" } else { "\n" }, printable(&object.key().to_string()));
        for line in
            context.rules.rules.iter().flat_map(|rule| explain_rule(context, &world, rule, &context.seen(object)))
        {
            let _ = writeln!(text, "  {}", printable(&line));
        }
    }
    Ok(text)
}

fn explain_rule(context: Context<'_>, world: &World, rule: &Rule, object: &Object) -> Vec<String> {
    if let Some(reason) = why_not(rule, object) {
        return vec![format!("{}: not selected: {reason}", rule.name)];
    }
    let inputs =
        Inputs { caller: context.options.caller.as_ref(), joins: Some(&world.joins), ..Inputs::of(object.value()) };
    let scope = Scope::new(&rule.lets, inputs).redacting();
    let lets = rule.lets.iter().enumerate().map(|(index, binding)| {
        let key = |other: &Value| Object::new(other.clone(), None).key().to_string();
        let shown = match (scope.named(index), &binding.value) {
            (Err(fault), _) => format!("error: {}", fault.message),
            (Ok(others), Binding::All(_)) => {
                format!("[{}]", others.items_at(&[]).iter().map(key).collect::<Vec<_>>().join(", "))
            }
            (Ok(value), Binding::Value(_)) => value.to_string(),
        };
        format!("  {} = {}", binding.name, shortened(&shown, LONGEST_VALUE))
    });
    [format!("{}: selected", rule.name)].into_iter().chain(lets).collect()
}

fn why_not(rule: &Rule, object: &Object) -> Option<String> {
    let selection = &rule.selection;
    if !selection.admits_kind(object) {
        return Some(format!(
            "it is `{}/{}`, not {}",
            object.api_version(),
            object.kind().kind,
            listed(&selection.kinds, 4, "or")
        ));
    } else if !selection.admits_namespace(object) {
        return Some(format!(
            "its namespace is `{}`, not {}",
            object.namespace(),
            listed(selection.namespaces.iter().map(|glob| glob.as_str()), 4, "or")
        ));
    } else if !selection.admits_name(object) {
        return Some(format!("its name is not `{}`", selection.name.as_ref()?.as_str()));
    } else if !selection.admits_labels(object) {
        return Some(format!(
            "its labels do not meet {}",
            listed(selection.labels.0.iter().filter(|requirement| !requirement.matches(object.value())), 4, "or")
        ));
    }
    match selects(selection, object) {
        Ok(true) => None,
        Ok(false) => Some(format!("`where {}` is false", selection.filter.as_ref()?)),
        Err(fault) => Some(format!("its `where` fails: {}", fault.message)),
    }
}
