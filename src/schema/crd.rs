//! The kinds that a CustomResourceDefinition serves.

use super::built_in::object_meta;
use super::convert::Converter;
use super::kind::Definition;
use super::shape::Node;
use super::{Schema, Shape, Type};
use crate::object::{GroupKind, Text, Value};

/// One schema for each served version.
pub fn from_crd(crd: &Value) -> Vec<Schema> {
    served_versions(crd).map(|version| from_version(crd, version)).collect()
}

fn served_versions(crd: &Value) -> impl Iterator<Item = &Value> {
    crd.items_at(&["spec", "versions"]).iter().filter(|version| version.get("served") != Some(&false.into()))
}

fn definition_of(crd: &Value, version: &Value) -> Definition {
    let warning = version.str_at(&["deprecationWarning"]).unwrap_or_default();
    Definition {
        schema: version.at(&["schema", "openAPIV3Schema"]).cloned().unwrap_or_default(),
        served: served_versions(crd).filter_map(|served| served.str_at(&["name"])).map(Text::from).collect(),
        deprecation: version.is_true_at(&["deprecated"]).then(|| warning.into()),
    }
}

fn from_version(crd: &Value, version: &Value) -> Schema {
    let mut converter = Converter::new(None);
    let root = match version.at(&["schema", "openAPIV3Schema"]) {
        Some(schema) => converter.convert(schema),
        None => converter.add(Node::default()),
    };
    add_standard_fields(root, &mut converter);
    let text = |keys: &[&str]| crd.str_at(keys).unwrap_or_default();
    let serves = |subresource| version.at(&["subresources", subresource]).is_some_and(|value| !value.is_null());
    Schema {
        kind: GroupKind::new(text(&["spec", "group"]), text(&["spec", "names", "kind"])),
        version: version.str_at(&["name"]).unwrap_or_default().into(),
        plural: text(&["spec", "names", "plural"]).into(),
        namespaced: text(&["spec", "scope"]) != "Cluster",
        status: serves("status"),
        scale: serves("scale"),
        replicas: replicas_fields(version),
        custom: true,
        storage: version.is_true_at(&["storage"]),
        definition: Some(definition_of(crd, version).into()),
        root,
        nodes: converter.nodes.into(),
    }
}

fn replicas_fields(version: &Value) -> Vec<Text> {
    match version.str_at(&["subresources", "scale", "specReplicasPath"]) {
        None | Some(".spec.replicas") => Vec::new(),
        Some(path) => path.split('.').skip(1).map(Text::from).collect(),
    }
}

/// The server supplies `apiVersion`, `kind` and `metadata`, whatever the CRD says about them.
fn add_standard_fields(root: usize, converter: &mut Converter<'_>) {
    let string = converter.add(Node { ty: Type::String, ..Node::default() });
    let metadata = copy(object_meta(), converter);
    let node = &mut converter.nodes[root];
    node.open |= node.ty != Type::Struct;
    node.ty = Type::Struct;
    node.fields.extend([("apiVersion".into(), string), ("kind".into(), string), ("metadata".into(), metadata)]);
}

/// Copies `shape` and all below it into the converter's nodes. Returns the index of the copy.
fn copy(shape: Shape<'_>, converter: &mut Converter<'_>) -> usize {
    let node = Node {
        fields: shape.declared_fields().map(|(name, field)| (name.clone(), copy(field, converter))).collect(),
        each: if shape.each.is_some() { Some(copy(shape.item(), converter)) } else { None },
        ..(*shape).clone()
    };
    converter.add(node)
}
