//! A field of a CRD's schema, with the fields around it.

use crate::object::{Path, Segment, Value};

pub struct Field<'f> {
    /// A list's items, and a map's values, have the name of the list or map.
    pub name: &'f str,
    pub path: Path,
    pub schema: &'f Value,
    /// In lower case, on one line, with that of the list or map that it is in.
    pub description: String,
    /// The object that has it.
    pub parent: Option<&'f Field<'f>>,
}

impl<'f> Field<'f> {
    /// Calls `visit` for every field outside `metadata` and `status`. For a list or a map that is its item.
    pub fn walk(root: &'f Value, visit: &mut dyn FnMut(&Field<'_>)) {
        let root = Field { name: "", path: Path::default(), schema: root, description: String::new(), parent: None };
        root.walk_children(visit);
    }

    fn walk_children(&self, visit: &mut dyn FnMut(&Field<'_>)) {
        for (name, schema) in self.schema.entries_at(&["properties"]) {
            if name == "metadata" || (self.parent.is_none() && name == "status") {
                continue;
            }
            let mut field = Field {
                name,
                path: self.path.child(name),
                schema,
                description: description_of(schema),
                parent: Some(self),
            };
            while let Some(item) = item_of(field.schema) {
                field.path.0.push(Segment::Each);
                field.schema = item;
                field.description = format!("{} {}", field.description, description_of(item));
            }
            visit(&field);
            field.walk_children(visit);
        }
    }

    pub fn is_string(&self) -> bool {
        self.schema.str_at(&["type"]) == Some("string")
    }

    pub fn property(&self, name: &str) -> Option<&'f Value> {
        self.schema.at(&["properties", name])
    }

    pub fn property_names(&self) -> impl Iterator<Item = &'f str> {
        self.schema.entries_at(&["properties"]).iter().map(|(name, _)| name.as_str())
    }

    /// Whether it is an object whose fields the CRD does not declare.
    pub fn is_schemaless(&self) -> bool {
        self.schema.is_true_at(&["x-kubernetes-preserve-unknown-fields"]) && self.property_names().next().is_none()
    }
}

fn item_of(schema: &Value) -> Option<&Value> {
    schema.get("items").or(schema.get("additionalProperties")).filter(|item| item.as_map().is_some())
}

fn description_of(schema: &Value) -> String {
    let words = schema.str_at(&["description"]).unwrap_or_default().split_whitespace();
    words.collect::<Vec<_>>().join(" ").to_lowercase().replace("config map", "configmap").replace('`', "")
}
