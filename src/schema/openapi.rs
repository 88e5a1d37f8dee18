//! The kinds of an OpenAPI v3 document, as the API server publishes one for each group and version.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Schema;
use super::convert::{Converter, is_built_in};
use super::kind::Definition;
use crate::object::{GroupKind, Text, Value};

const KIND_EXTENSION: &str = "x-kubernetes-group-version-kind";

pub fn from_openapi(document: &Value) -> Vec<Schema> {
    let definitions = document.at(&["components", "schemas"]);
    let paths: BTreeSet<&str> = document.entries_at(&["paths"]).iter().map(|(path, _)| path.as_str()).collect();
    let mut converter = Converter::new(definitions);
    let mut schemas = Vec::new();
    for (name, definition) in document.entries_at(&["components", "schemas"]) {
        // Types that many groups share, such as `DeleteOptions`, are not objects.
        let [named] = definition.items_at(&[KIND_EXTENSION]) else { continue };
        let path = object_path(document, named);
        if path.is_none() && !paths.is_empty() {
            continue;
        }
        let part = |field| named.str_at(&[field]).unwrap_or_default();
        let serves = |subresource| path.is_some_and(|path| paths.contains(format!("{path}/{subresource}").as_str()));
        schemas.push(Schema {
            kind: GroupKind::new(part("group"), part("kind")),
            version: part("version").into(),
            plural: path.and_then(|path| path.rsplit('/').nth(1)).map(Text::from).unwrap_or_default(),
            namespaced: path.is_none_or(|path| path.contains("{namespace}")),
            status: serves("status"),
            scale: serves("scale"),
            custom: !is_built_in(name),
            storage: false,
            definition: (!is_built_in(name))
                .then(|| Definition { schema: definition.clone(), ..Definition::default() }.into()),
            replicas: Vec::new(),
            root: converter.definition(name),
            nodes: Arc::default(),
        });
    }
    let nodes: Arc<[_]> = converter.nodes.into();
    schemas.into_iter().map(|schema| Schema { nodes: nodes.clone(), ..schema }).collect()
}

/// The path at which one object of the kind is read.
fn object_path<'d>(document: &'d Value, kind: &Value) -> Option<&'d str> {
    let reads_one = |(path, item): &&(Text, Value)| {
        path.ends_with("/{name}") && !path.contains("/watch/") && item.at(&["get", KIND_EXTENSION]) == Some(kind)
    };
    document.entries_at(&["paths"]).iter().find(reads_one).map(|(path, _)| path.as_str())
}
