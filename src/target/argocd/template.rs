//! Fills parameters into each string of an ApplicationSet's template.
//!
//! A Go template that does more than name a parameter is left to Helm, which has the same engine and the same Sprig.

use std::cell::RefCell;

use crate::manifest::to_yaml;
use crate::object::{Text, Value, value};
use crate::target::helm::{Chart, Release};
use crate::target::job::JobFiles;
use crate::target::problem::Problem;
use crate::target::repository::Content;
use crate::target::work::Work;

const ONLY_IN_ARGO_CD: [&str; 2] = ["normalize", "slugify"];
const CHART: &str = "apiVersion: v2\nname: applicationset\nversion: 1.0.0\n";
/// The inputs are a file, because Helm would drop the nulls of values.
const TEMPLATE: &str = r#"{{- $inputs := .Files.Get "inputs.yaml" | fromYaml }}
{{- $results := list }}
{{- range $inputs.texts }}{{ $results = append $results (tpl . $inputs.parameters) }}{{ end }}
results: {{ toJson $results }}
"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// `{{ path.basename }}`, with flat parameters.
    Plain,
    Go,
    /// With `missingkey=error`.
    StrictGo,
}

pub fn fill(work: &mut Work<'_>, syntax: Syntax, template: &Value, parameters: &Value) -> Result<Value, Problem> {
    if syntax == Syntax::Plain {
        let look_up = |name: &str| Some(parameters.get(name).and_then(Value::as_str).map(str::to_owned));
        return Ok(map_texts(template, &mut |text| with_names(text, &look_up).unwrap_or(text.into())));
    }
    let missing = RefCell::new(None);
    let look_up = |action: &str| {
        let plain = action
            .strip_prefix("normalize ")
            .or(action.strip_suffix("normalize").and_then(|rest| rest.trim_end().strip_suffix('|')));
        let name = plain.unwrap_or(action).trim().strip_prefix('.')?;
        if name.is_empty() || name.contains(|c: char| !c.is_alphanumeric() && c != '_' && c != '.') {
            return None;
        }
        let text = match parameters.at(&name.split('.').collect::<Vec<_>>()) {
            Some(value @ (Value::String(_) | Value::Bool(_))) => value.to_message(),
            Some(_) => return None,
            None => {
                missing.replace(Some(name.to_owned()));
                "<no value>".into()
            }
        };
        Some(Some(if plain.is_some() { normalized(&text) } else { text }))
    };
    let mut for_helm = Vec::new();
    let filled = map_texts(template, &mut |text| {
        // Inside a `range` or a `with`, a name is not one of the parameters.
        let missing_before = missing.borrow().clone();
        with_names(text, &look_up).unwrap_or_else(|| {
            missing.replace(missing_before);
            for_helm.push(text.to_owned());
            String::new()
        })
    });
    if let Some(name) = missing.take().filter(|_| syntax == Syntax::StrictGo) {
        return Err(Problem::broken(format!("its template names `.{name}`, which is no parameter of the generator")));
    }
    if for_helm.is_empty() {
        return Ok(filled);
    }
    let results = run_helm(work, &for_helm, parameters).map_err(explained)?;
    let mut results = results.items_at(&["results"]).iter().map(Value::to_message);
    Ok(map_texts(template, &mut |text| with_names(text, &look_up).or_else(|| results.next()).unwrap_or_default()))
}

/// Helm's message starts with the place in kmolt's own template.
fn explained(problem: Problem) -> Problem {
    let Problem::Broken(failure) = problem else { return problem };
    if let Some(function) = ONLY_IN_ARGO_CD
        .iter()
        .find(|function| failure.message.contains(&format!("function \"{function}\" not defined")))
    {
        return Problem::unexamined("its Go template uses a function that only Argo CD has", *function);
    }
    Problem::broken(format!("its Go template fails: {}", failure.message.rsplit(": ").next().unwrap_or_default()))
}

/// A name as Kubernetes takes it.
pub fn normalized(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-").trim_matches(['-', '.']).into()
}

/// `look_up` gives the text for what is between braces, an inner `None` to keep that, or `None` to give up.
fn with_names(text: &str, look_up: &dyn Fn(&str) -> Option<Option<String>>) -> Option<String> {
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("{{")
        && let Some((action, after)) = after.split_once("}}")
    {
        result += before;
        result += &look_up(action.trim())?.unwrap_or(format!("{{{{{action}}}}}"));
        rest = after;
    }
    Some(result + rest)
}

/// Keys are templates too.
fn map_texts(value: &Value, map: &mut dyn FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) => map(text).into(),
        Value::List(items) => items.iter().map(|item| map_texts(item, map)).collect(),
        Value::Map(entries) => {
            entries.iter().map(|(key, value)| (Text::from(map(key)), map_texts(value, map))).collect()
        }
        other => other.clone(),
    }
}

fn run_helm(work: &mut Work<'_>, texts: &[String], parameters: &Value) -> Result<Value, Problem> {
    let inputs = to_yaml(&value!({"texts": texts, "parameters": parameters}));
    let files = [("Chart.yaml", CHART), ("templates/results.yaml", TEMPLATE), ("inputs.yaml", &inputs)];
    let files: JobFiles = files.into_iter().map(|(path, text)| (path.into(), Content::new(text).into())).collect();
    let output = Release::new("applicationset", "default").output(work, &Chart { files, ..Chart::default() })?;
    let documents = work.scope.renderer.documents("the template's results", output)?;
    Ok(documents.first().map(|document| document.value.clone()).unwrap_or_default())
}
