//! Text that a deployer replaces before the server sees it.

use super::path::Path;
use super::value::Value;

/// The field in which SOPS describes an encrypted file. It goes when the file is decrypted.
pub const SOPS_FIELD: &str = "sops";

/// Whether `text` has a `${VAR}` of Flux or envsubst, is a SOPS value, or has a `<path:…>` of argocd-vault-plugin.
pub fn is_placeholder(text: &str) -> bool {
    // Every string of every object comes by here, and nearly all end at this cheaper test.
    if !text.bytes().any(|byte| matches!(byte, b'$' | b'[' | b'<')) {
        return false;
    }
    let has_variable = text.split_once("${").is_some_and(|(_, rest)| rest.contains('}'));
    has_variable || text.starts_with("ENC[") || text.contains("<path:")
}

impl Value {
    pub fn is_placeholder(&self) -> bool {
        self.as_str().is_some_and(is_placeholder)
    }

    /// Whether there is one at any depth, in a key or a value.
    pub fn holds_placeholder(&self) -> bool {
        match self {
            Value::List(items) => items.iter().any(Value::holds_placeholder),
            Value::Map(map) => map.iter().any(|(key, value)| is_placeholder(key) || value.holds_placeholder()),
            other => other.is_placeholder(),
        }
    }
}

/// The first `${NAME}` in `text` that Flux would replace. `$${NAME}` is its way to write that literally.
pub fn first_variable(text: &str) -> Option<&str> {
    for (start, _) in text.match_indices("${") {
        let rest = &text[start + 2..];
        let after_name = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let is_name = rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if is_name
            && after_name.starts_with(['}', ':', '=', '#', '%', '/', '^', ','])
            && !text[..start].ends_with('$')
            && let Some(end) = rest.find('}')
        {
            return Some(&text[start..start + end + 3]);
        }
    }
    None
}

/// Whether two different values may be the same once their placeholders are filled in.
pub fn may_be_equal(a: &Value, b: &Value) -> bool {
    match (a.as_str().and_then(text_around_placeholders), b.as_str().and_then(text_around_placeholders)) {
        (Some(first), Some(second)) => first == second,
        (Some(parts), None) => fits(&parts, b),
        (None, Some(parts)) => fits(&parts, a),
        (None, None) => false,
    }
}

/// The text before, between and after the placeholders. `None` if there are none.
fn text_around_placeholders(text: &str) -> Option<Vec<&str>> {
    let mut parts = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = first_variable(rest).and_then(|variable| rest.split_once(variable)) {
        parts.push(before);
        rest = after;
    }
    parts.push(rest);
    if text.starts_with("ENC[") || text.starts_with("<path:") {
        return Some(vec!["", ""]);
    }
    (parts.len() > 1).then_some(parts)
}

fn fits(parts: &[&str], value: &Value) -> bool {
    let text = value.to_message();
    let [first, .., last] = parts else { return false };
    text.strip_prefix(first).is_some_and(|rest| rest.ends_with(last))
}

/// The first text at or below `value` that `is_wanted` accepts, with the way to it.
pub fn find_text<'v>(value: &'v Value, is_wanted: &dyn Fn(&str) -> bool) -> Option<(Path, &'v str)> {
    if let Some(text) = value.as_str() {
        return is_wanted(text).then_some((Path::default(), text));
    }
    value.children().find_map(|(segment, child)| {
        let (below, text) = find_text(child, is_wanted)?;
        Some((Path(vec![segment]).join(&below.0), text))
    })
}

pub fn is_encrypted(manifest: &Value) -> bool {
    manifest.at(&[SOPS_FIELD, "mac"]).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    #[test]
    fn a_variable_is_what_flux_would_replace() {
        assert_eq!(first_variable("a.${DOMAIN}/b"), Some("${DOMAIN}"));
        assert_eq!(first_variable("$${HOME} ${size:=1Gi}"), Some("${size:=1Gi}"));
        for text in ["$HOME", "$${HOME}", "${server.port}", "${1}", "${OPEN", "$(HOME)"] {
            assert_eq!(first_variable(text), None, "{text}");
        }
    }

    #[test]
    fn values_may_be_equal_only_if_the_text_around_their_placeholders_agrees() {
        for (a, b) in [
            (value!("${CLASS}"), value!("fast")),
            (value!(3), value!("${COUNT}")),
            (value!("a.${A}"), value!("a.${B:=b}")),
            (value!("ENC[a]"), value!("ENC[b]")),
        ] {
            assert!(may_be_equal(&a, &b), "{a} {b}");
        }
        for (a, b) in [("a", "b"), ("a.${A}", "b.c"), ("echo ${HOME} a", "echo ${HOME} b")] {
            assert!(!may_be_equal(&value!(a), &value!(b)), "{a} {b}");
        }
    }
}
