//! OpenAPI schema objects to shapes.

use std::collections::HashMap;

use super::shape::{Encoding, Node};
use super::{Merge, Type, zero_values};
use crate::object::{Text, Value};

/// How controller-gen marks a quantity in a CRD.
const QUANTITY_PATTERN_PART: &str = "[KMGTPE]i";
const MAX_REFERENCE_DEPTH: usize = 200;

pub struct Converter<'d> {
    definitions: Option<&'d Value>,
    converted: HashMap<&'d str, usize>,
    depth: usize,
    pub nodes: Vec<Node>,
}

impl<'d> Converter<'d> {
    /// `definitions` is the map that `$ref`s point into.
    pub fn new(definitions: Option<&'d Value>) -> Converter<'d> {
        Converter { definitions, converted: HashMap::new(), depth: 0, nodes: Vec::new() }
    }

    pub fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn definition(&mut self, name: &'d str) -> usize {
        if let Some(index) = self.converted.get(name) {
            return *index;
        }
        let index = self.add(Node::default());
        self.converted.insert(name, index);
        let schema = self.definitions.and_then(|definitions| definitions.get(name));
        if name.ends_with(".api.resource.Quantity") {
            self.nodes[index].ty = Type::Quantity;
        } else if self.depth < MAX_REFERENCE_DEPTH
            && let Some(schema) = schema
        {
            self.nodes[index] = self.node(schema, is_built_in(name).then_some(name));
            if name.ends_with(".runtime.RawExtension") {
                self.nodes[index].merge = Merge::Atomic;
            } else if name.ends_with(".meta.v1.Time") || name.ends_with(".meta.v1.MicroTime") {
                self.nodes[index].encoding = Some(Encoding::Time);
            }
        }
        index
    }

    pub fn convert(&mut self, schema: &'d Value) -> usize {
        let wrapped = schema.items_at(&["allOf"]).first().and_then(|inner| inner.str_at(&["$ref"]));
        match schema.str_at(&["$ref"]).or(wrapped) {
            Some(reference) => self.definition(reference.rsplit('/').next().unwrap_or(reference)),
            None => {
                let node = self.node(schema, None);
                self.add(node)
            }
        }
    }

    /// `built_in` names the Go type that the schema describes, if there is one.
    fn node(&mut self, schema: &'d Value, built_in: Option<&str>) -> Node {
        self.depth += 1;
        let mut node = Node {
            ty: type_of(schema),
            merge: merge_of(schema),
            required: texts(schema, "required"),
            choices: texts(schema, "enum"),
            open: schema.is_true_at(&["x-kubernetes-preserve-unknown-fields"]),
            nullable: schema.is_true_at(&["nullable"]),
            base64: schema.str_at(&["format"]) == Some("byte"),
            frozen: schema.items_at(&["x-kubernetes-validations"]).iter().any(is_freeze),
            ..Node::default()
        };
        let each = schema.get("items").or(schema.get("additionalProperties")).filter(|each| each.as_map().is_some());
        node.each = each.map(|each| self.convert(each));
        for (name, property) in schema.entries_at(&["properties"]) {
            self.add_field(&mut node, name, property, built_in);
        }
        if node.ty == Type::Struct && schema.is_true_at(&["x-kubernetes-embedded-resource"]) {
            let any = self.add(Node::default());
            node.fields.extend(["apiVersion", "kind", "metadata"].map(|name| (name.into(), any)));
        }
        self.depth -= 1;
        node
    }

    fn add_field(&mut self, node: &mut Node, name: &Text, property: &'d Value, built_in: Option<&str>) {
        let mut index = self.convert(property);
        // A field may merge otherwise than its type does, as a PersistentVolume's `claimRef` does.
        if is_reference(property) && property.get("x-kubernetes-map-type").is_some() {
            index = self.add(Node { merge: merge_of(property), ..self.nodes[index].clone() });
        }
        if built_in.is_some() && property.str_at(&["format"]) == Some("int32") {
            self.nodes[index].encoding = Some(Encoding::Int32);
        }

        let mut default = property.get("default").filter(|default| !default.is_null());
        let ty = self.nodes[index].ty;
        let drops_zero = built_in.is_some_and(|definition| zero_values::is_dropped(definition, name, ty));
        // A string whose default is empty is always written out.
        if drops_zero && default != Some(&"".into()) {
            // Other fields share a definition's node, and may keep their zero values.
            if is_reference(property) {
                index = self.add(self.nodes[index].clone());
            }
            self.nodes[index].omit_empty = true;
            default = default.filter(|default| ![Value::Int(0), false.into()].contains(default));
        }
        node.fields.insert(name.clone(), index);
        if let Some(default) = default {
            node.defaults.insert(name.clone(), default.clone());
        }
    }
}

/// Go types are named by package. Custom resources are named by reversed group, as in `io.k8s.networking.gateway`.
pub fn is_built_in(definition: &str) -> bool {
    let packages = ["api", "apimachinery", "apiextensions-apiserver", "kube-aggregator"];
    definition
        .strip_prefix("io.k8s.")
        .and_then(|rest| rest.split('.').next())
        .is_some_and(|name| packages.contains(&name))
}

fn is_reference(schema: &Value) -> bool {
    schema.get("$ref").is_some() || schema.get("allOf").is_some()
}

fn texts(schema: &Value, field: &str) -> Vec<Text> {
    schema.items_at(&[field]).iter().filter_map(Value::as_str).map(Text::from).collect()
}

fn type_of(schema: &Value) -> Type {
    if schema.is_true_at(&["x-kubernetes-int-or-string"]) || schema.str_at(&["format"]) == Some("int-or-string") {
        let is_quantity = schema.str_at(&["pattern"]).is_some_and(|pattern| pattern.contains(QUANTITY_PATTERN_PART));
        return if is_quantity { Type::Quantity } else { Type::IntOrString };
    }
    match schema.str_at(&["type"]) {
        Some("boolean") => Type::Bool,
        Some("integer") => Type::Int,
        Some("number") => Type::Number,
        Some("string") => Type::String,
        Some("array") => Type::List,
        _ if schema.get("properties").is_some() => Type::Struct,
        Some("object") if schema.get("additionalProperties").is_some() => Type::Map,
        _ => Type::Any,
    }
}

fn merge_of(schema: &Value) -> Merge {
    let merges = schema.str_at(&["x-kubernetes-patch-strategy"]).is_some_and(|strategy| strategy.contains("merge"));
    match (schema.str_at(&["x-kubernetes-list-type"]), schema.str_at(&["x-kubernetes-patch-merge-key"])) {
        (Some("map"), _) => Merge::Keys(texts(schema, "x-kubernetes-list-map-keys")),
        (Some("set"), _) => Merge::Set,
        (None, Some(key)) if merges => Merge::Keys(vec![key.into()]),
        _ if schema.str_at(&["x-kubernetes-map-type"]) == Some("atomic") => Merge::Atomic,
        _ => Merge::Usual,
    }
}

/// Whether the entry of `x-kubernetes-validations` only says `self == oldSelf`.
pub fn is_freeze(validation: &Value) -> bool {
    let rule: String = validation.str_at(&["rule"]).unwrap_or_default().split_whitespace().collect();
    ["self==oldSelf", "oldSelf==self", "(self==oldSelf)"].contains(&rule.as_str())
}
