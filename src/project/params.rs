//! Values for params, from a flag or from `params:` in one of kmolt's YAML files.

use std::sync::Arc;

use crate::compile::ParamValue;
use crate::failure::Failure;
use crate::manifest;
use crate::object::origin::Origin;
use crate::object::{Path, Value};
use crate::source::{Site, Source, Span};

/// `flag` is `NAME=VALUE`. The value is YAML, unless its param is a string.
pub fn param_of_flag(flag: &str) -> Result<ParamValue, Failure> {
    let Some((name, text)) = flag.split_once('=') else {
        return Err(Failure::new(format!("`--param {flag}` gives no value")).help("write `--param NAME=VALUE`"));
    };
    let source = Source::new("--param", flag);
    let parsed = match manifest::read_documents(&source.name, format!("value: {text}")).as_deref() {
        Ok([(document, _)]) if !text.trim().is_empty() => document.get("value").cloned(),
        _ => None,
    };
    let is_quoted = text.starts_with(['"', '\'']) && parsed.as_ref().is_some_and(|value| value.as_str().is_some());
    Ok(ParamValue {
        name: name.into(),
        value: parsed.unwrap_or(text.into()),
        unquoted: if is_quoted { None } else { Some(text.into()) },
        is_optional: false,
        site: Site::new(&source, Span::new(0, flag.len())),
    })
}

/// The `params:` of `holder`, which was read from `source` at `origin`.
pub fn params_in(holder: &Value, origin: &Origin, source: &Arc<Source>) -> Vec<ParamValue> {
    let mut params = Vec::new();
    for (name, value) in holder.entries_at(&["params"]) {
        let position = origin.locate(&Path::of(&["params", name])).position;
        let line_start: usize =
            source.text.split_inclusive('\n').take(position.line.saturating_sub(1)).map(str::len).sum();
        let start = line_start
            + source.text[line_start..]
                .chars()
                .take(position.column.saturating_sub(1))
                .map(char::len_utf8)
                .sum::<usize>();
        let end = source.text.floor_char_boundary(start + name.len());
        params.push(ParamValue {
            name: name.clone(),
            value: value.clone(),
            unquoted: None,
            is_optional: false,
            site: Site::new(source, Span::new(start, end)),
        });
    }
    params
}

/// The same values, for rules other than those that they were given for.
pub fn made_optional(params: &[ParamValue]) -> Vec<ParamValue> {
    params.iter().map(|param| ParamValue { is_optional: true, ..param.clone() }).collect()
}
