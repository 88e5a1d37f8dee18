//! `eval`.

use std::path::Path;

use super::arguments::Eval;
use super::exit::{Exit, Status};
use super::inputs::compile_offline;
use super::terminal;
use crate::compile::compile_expression;
use crate::diagnostic::Severity;
use crate::eval::{Inputs, Scope, with_defaults};
use crate::failure::Failure;
use crate::manifest;
use crate::object::{Object, Value};
use crate::project::disk::read_text;
use crate::project::file::{MANIFESTS, name_of};
use crate::report::Entry;
use crate::source::Source;

pub fn eval(arguments: Eval) -> Exit {
    let this = match &arguments.file {
        Some(file) => read_self(&arguments, file)?,
        None => Value::Null,
    };
    let expression = match compile_expression(&Source::new("<expression>", arguments.expression.as_str())) {
        Ok(expression) => expression,
        Err(diagnostics) => {
            terminal::note_entries(diagnostics.iter().map(Entry::from).collect());
            return Ok(Status::Findings);
        }
    };
    match Scope::new(&[], Inputs::of(&this)).evaluate(&expression) {
        Ok(value) => {
            terminal::print(&format!("{value}\n"))?;
            Ok(Status::Fine)
        }
        Err(fault) => {
            let mut entry = Entry::new("eval", Severity::Error, fault.message, None);
            entry.excerpt = Some(fault.site);
            if arguments.file.is_none() && expression.uses(&[]).this {
                entry.help = Some("name the file that `self` is after the expression".into());
            }
            terminal::note_entries(vec![entry]);
            Ok(Status::Findings)
        }
    }
}

/// The one document of `file`, with its defaults if it is an object.
fn read_self(arguments: &Eval, file: &Path) -> Result<Value, Failure> {
    let name = name_of(file);
    let documents = manifest::read_documents(&name, read_text(file, MANIFESTS)?)?;
    let [(document, _)] = documents.as_slice() else {
        return Err(Failure::new(format!("`{name}` holds {} documents, and `self` is one", documents.len())));
    };
    let object = Object::new(document.clone(), None);
    if object.api_version().is_empty() || object.kind().kind.is_empty() {
        return Ok(document.clone());
    }
    let project = compile_offline(&arguments.rules.config()?, [])?;
    Ok(with_defaults(&project.compiled.rules, &project.catalog, &object, None).value().clone())
}
