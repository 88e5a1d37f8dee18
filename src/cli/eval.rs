//! `eval`.

use super::arguments::Eval;
use super::config::Config;
use super::inputs::Project;
use super::{Exit, Status, terminal};
use crate::compile::compile_expression;
use crate::diagnostic::Severity;
use crate::eval::{Inputs, Scope, with_defaults};
use crate::failure::Failure;
use crate::files;
use crate::manifest;
use crate::object::{Object, Value};
use crate::report::Entry;
use crate::source::Source;

pub fn eval(arguments: Eval) -> Exit {
    let this = arguments.file.as_ref().map(|file| read_self(&arguments, file)).transpose()?.unwrap_or_default();
    let problems = match compile_expression(&Source::new("<expression>", arguments.expression.as_str())) {
        Err(diagnostics) => diagnostics.iter().map(Entry::from).collect(),
        Ok(expression) => match Scope::new(&[], Inputs::of(&this)).evaluate(&expression) {
            Ok(value) => return terminal::print(&format!("{value}\n")).map(|()| Status::Fine),
            Err(fault) => {
                let help = (arguments.file.is_none() && expression.uses(&[]).this)
                    .then(|| "name the file that `self` is after the expression".into());
                vec![Entry {
                    excerpt: Some(fault.site),
                    help,
                    ..Entry::new("eval", Severity::Error, fault.message, None)
                }]
            }
        },
    };
    terminal::note_entries(problems);
    Ok(Status::Findings)
}

/// The one document of `file`, with its defaults if it is an object.
fn read_self(arguments: &Eval, file: &std::path::Path) -> Result<Value, Failure> {
    let name = files::name_of(file);
    let documents = manifest::read_documents(&name, files::read_text(file)?)?;
    let [(document, _)] = documents.as_slice() else {
        return Err(Failure::new(format!("`{name}` holds {} documents, and `self` is one", documents.len())));
    };
    let object = Object::new(document.clone(), None);
    if object.api_version().is_empty() || object.kind().kind.is_empty() {
        return Ok(document.clone());
    }
    let project = Project::offline(&Config::with_flags(&arguments.rules)?, [])?;
    Ok(with_defaults(&project.compiled.rules, &project.catalog, &object, None).value().clone())
}
