//! The ways in which Flux and Argo CD name fields whose differences they ignore.

use crate::object::{Path, Segment, Value};

/// A JSON pointer into `object`, which tells a position from a key.
pub fn pointer_path(pointer: &str, object: &Value) -> Path {
    let mut path = Path::default();
    for token in pointer.split('/').skip(1) {
        let is_list = path.get(object).is_some_and(|holder| holder.as_list().is_some());
        path.0.push(match token.parse() {
            Ok(index) if is_list => Segment::Index(index),
            _ => Segment::field(&token.replace("~1", "/").replace("~0", "~")),
        });
    }
    path
}

/// `None` for an expression that is more than a path, such as one with `select`.
pub fn jq_path(expression: &str) -> Option<Path> {
    let mut path = Path::default();
    let mut rest = expression.trim();
    while !rest.is_empty() {
        rest = rest.trim_start_matches('.');
        let (segment, after) = if let Some(inside) = rest.strip_prefix("[\"") {
            inside.split_once("\"]").map(|(key, after)| (Segment::field(key), after))?
        } else if let Some(inside) = rest.strip_prefix('"') {
            inside.split_once('"').map(|(key, after)| (Segment::field(key), after))?
        } else if let Some(inside) = rest.strip_prefix('[') {
            let (index, after) = inside.split_once(']')?;
            (if index.is_empty() { Segment::Each } else { Segment::Index(index.parse().ok()?) }, after)
        } else {
            let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
            if end == 0 {
                return None;
            }
            (Segment::field(&rest[..end]), &rest[end..])
        };
        path.0.push(segment);
        rest = after.trim_start_matches('?');
    }
    Some(path).filter(|path| !path.0.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    #[test]
    fn a_number_in_a_pointer_is_a_position_only_in_a_list() {
        let object = value!({"list": [{"a/b": 1}], "map": {"0": 1}});
        assert_eq!(pointer_path("/list/0/a~1b", &object).to_string(), r#"list[0]["a/b"]"#);
        assert_eq!(pointer_path("/map/0", &object).to_string(), r#"map["0"]"#);
    }

    #[test]
    fn only_plain_paths_of_jq_are_understood() {
        assert_eq!(jq_path(r#".webhooks[]?.config["ca.crt"]"#).unwrap().to_string(), r#"webhooks[*].config["ca.crt"]"#);
        assert_eq!(jq_path(r#".items[] | select(.name == "a")"#), None);
    }
}
