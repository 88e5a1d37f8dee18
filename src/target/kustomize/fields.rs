//! The fields of a kustomization, or of a built-in plugin's configuration, that name files.

use crate::manifest::read_documents;
use crate::object::{Text, Value};

/// Each field, and the one below it that has the path, if the items are maps.
const FILE_FIELDS: [(&str, Option<&str>); 13] = [
    ("crds", None),
    ("configurations", None),
    ("openapi", Some("path")),
    ("patches", Some("path")),
    ("patchesJson6902", Some("path")),
    ("patchesStrategicMerge", None),
    ("replacements", Some("path")),
    // Those of plugins and generators.
    ("path", None),
    ("paths", None),
    ("targetFilePath", None),
    ("files", None),
    ("envs", None),
    ("env", None),
];

const OTHER_FIELDS: [&str; 12] = [
    "resources",
    "bases",
    "components",
    "generators",
    "transformers",
    "validators",
    "configMapGenerator",
    "secretGenerator",
    "helmCharts",
    "helmGlobals",
    "helmChartInflationGenerator",
    "buildMetadata",
];

/// kustomize reads a key in any case, as Go's JSON does.
fn is_spelling_of(key: &str, field: &str) -> bool {
    if key.is_ascii() {
        key.eq_ignore_ascii_case(field)
    } else {
        key.to_uppercase().to_lowercase() == field.to_lowercase()
    }
}

/// The same kustomization with the usual spelling of the fields that kmolt follows, each once.
pub fn respelled(kustomization: &Value) -> Value {
    let usual = |key: &Text| -> Text {
        let mut fields = FILE_FIELDS.iter().map(|(field, _)| *field).chain(OTHER_FIELDS);
        fields.find(|field| is_spelling_of(key, field)).map_or(key.clone(), Text::from)
    };
    kustomization.entries_at(&[]).iter().map(|(key, value)| (usual(key), value.clone())).collect()
}

/// The value of `field`, or its items.
fn values_of<'v>(holder: &'v Value, field: &'v str) -> impl Iterator<Item = &'v Value> {
    let values = holder.entries_at(&[]).iter().filter(move |(key, _)| is_spelling_of(key, field));
    values.flat_map(|(_, value)| value.as_list().unwrap_or(std::slice::from_ref(value)))
}

/// Every file that it names, other than resources and plugins' configurations.
pub fn named_files(configuration: &Value) -> Vec<&str> {
    let mut files = Vec::new();
    for (field, below) in FILE_FIELDS {
        let mut values: Vec<&Value> = values_of(configuration, field).collect();
        if let Some(below) = below {
            values = values.into_iter().flat_map(|item| values_of(item, below)).collect();
        }
        for text in values.into_iter().filter_map(Value::as_str) {
            match field {
                "files" => files.push(text.split_once('=').map_or(text, |(_, path)| path)),
                "patchesStrategicMerge" | "paths" if is_inline(text) => {}
                _ => files.push(text),
            }
        }
    }
    for generator in
        ["configMapGenerator", "secretGenerator"].into_iter().flat_map(|field| values_of(configuration, field))
    {
        files.extend(named_files(generator));
    }
    files.retain(|path| !path.is_empty());
    files
}

/// kustomize takes an entry for a path unless it reads as objects.
pub fn is_inline(entry: &str) -> bool {
    let documents = read_documents(&"".into(), entry.into());
    documents.is_ok_and(|documents| {
        let is_object =
            |value: &Value| value.str_at(&["kind"]).is_some() && value.str_at(&["metadata", "name"]).is_some();
        !documents.is_empty() && documents.iter().all(|(value, _)| is_object(value))
    })
}

/// Whether kustomize would download or clone it.
pub fn is_remote(entry: &str) -> bool {
    let entry = entry.to_lowercase();
    let entry = entry.trim_start_matches("git::");
    let has_user = entry.split_once('@').is_some_and(|(user, _)| {
        user.starts_with(|first: char| first.is_ascii_alphabetic())
            && user.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    });
    has_user
        || ["https:", "http:", "ssh://", "file://", "github.com/", "github.com:"]
            .iter()
            .any(|start| entry.starts_with(start))
}

/// Adds to the list in `field`.
pub fn append(kustomization: &mut Value, field: &str, items: impl IntoIterator<Item = Value>) {
    let all: Vec<Value> = kustomization.items_at(&[field]).iter().cloned().chain(items).collect();
    if !all.is_empty() {
        kustomization.set_at(&[field], all);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    #[test]
    fn files_are_found_under_any_spelling_of_their_fields() {
        let kustomization = value!({
            "PATCHES": [{"Path": "a"}, {"patch": "inline"}],
            "patchesStrategicMerge": ["b", "kind: Pod\nmetadata: {name: web}"],
            "\u{17f}ecretGenerator": [{"files": ["key=c", "d"], "env": "e"}],
            "openapi": {"path": "f"},
        });
        assert_eq!(named_files(&kustomization), ["f", "a", "b", "c", "d", "e"]);
    }

    #[test]
    fn what_kustomize_would_fetch_is_remote() {
        for entry in
            ["HTTPS://example.org/a.yaml", "github.com/a/b//c?ref=v1", "git@example.org:a/b", "git::ssh://h/a/b"]
        {
            assert!(is_remote(entry), "{entry}");
        }
        for entry in ["../base", "http-server", "apps/user@example.yaml"] {
            assert!(!is_remote(entry), "{entry}");
        }
    }
}
