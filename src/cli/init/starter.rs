//! A starter folder: a rule, a test, a manifest and a workflow.

use std::path::Path;

use crate::failure::Failure;
use crate::manifest::to_yaml;
use crate::object::{self, Object, Value, api_version, value};
use crate::project::config::FILE_NAME;
use crate::project::read_manifests;
use crate::schema::{Schema, Shape, Type, from_crd};

const CONFIG: &str = "rules: [rules]\nmanifests: [manifests]\n";
/// How far below `spec` a field to protect is looked for.
const SEARCH_DEPTH: usize = 6;

pub struct Starter {
    rules: String,
    tests: String,
    manifest: String,
    crd: Option<String>,
}

impl Starter {
    pub fn built_in() -> Starter {
        Starter {
            rules: include_str!("../starter/rules.molt").into(),
            tests: include_str!("../starter/tests.yaml").into(),
            manifest: include_str!("../starter/manifest.yaml").into(),
            crd: None,
        }
    }

    pub fn from_file(file: &Path) -> Result<Starter, Failure> {
        let objects = read_manifests(&[file.to_owned()])?.objects;
        if let Some(crd) = objects.iter().find(|object| object.kind().is_crd())
            && let Some(schema) = from_crd(crd.value()).into_iter().max_by_key(|schema| schema.storage)
        {
            return Ok(Starter::from_crd(crd, &schema));
        }
        Err(Failure::new(format!("`{}` holds no CustomResourceDefinition that serves a version", file.display())))
    }

    fn from_crd(crd: &Object, schema: &Schema) -> Starter {
        let SampleField { path, values } = field_to_protect(schema);
        let [before, after] = values.map(|value| {
            let api_version = api_version(&schema.kind.group, &schema.version);
            let mut example =
                value!({"apiVersion": api_version, "kind": schema.kind.kind, "metadata": {"name": "example"}});
            path.set(&mut example, value);
            example
        });
        let kind: String =
            schema.kind.kind.to_lowercase().chars().filter(char::is_ascii_alphanumeric).take(50).collect();
        let name = format!("fixed-{kind}");
        let example = "../manifests/example.yaml";
        let allowed = value!({"findings": [], "steps": []});
        let denied = value!({"findings": [{"rule": name, "severity": "deny"}]});
        let tests = value!({"rules": "starter.molt", "tests": [
            {"name": "no change is allowed", "live": example, "desired": example, "expect": allowed},
            {"name": "a change is denied", "live": example, "desired": after, "expect": denied},
        ]});
        Starter {
            rules: format!(
                "# This field is chosen once.\nrule {name} for {} {{\n  immutable {path}\n}}\n",
                schema.kind
            ),
            tests: to_yaml(&tests),
            manifest: to_yaml(&before),
            crd: Some(to_yaml(crd.value())),
        }
    }

    pub fn files(self) -> Vec<(&'static str, String)> {
        let schemas = if self.crd.is_some() { "schemas: [schemas]\n" } else { "" };
        let mut files = vec![
            (FILE_NAME, format!("{CONFIG}{schemas}")),
            ("rules/starter.molt", self.rules),
            ("rules/starter.test.yaml", self.tests),
            ("manifests/example.yaml", self.manifest),
            (".github/workflows/kmolt.yml", include_str!("../starter/workflow.yaml").into()),
        ];
        if let Some(crd) = self.crd {
            files.push(("schemas/crd.yaml", crd));
        }
        files
    }
}

/// A field that holds a single value, with two values for it.
struct SampleField {
    path: object::Path,
    values: [Value; 2],
}

fn field_to_protect(schema: &Schema) -> SampleField {
    if let Some(spec) = schema.shape().field("spec")
        && spec.ty == Type::Struct
        && !spec.frozen
        && let Some(field) = first_scalar(spec, object::Path::of(&["spec"]))
    {
        return field;
    }
    SampleField { path: object::Path::of(&["metadata", "labels", "owner"]), values: ["one".into(), "another".into()] }
}

fn first_scalar(shape: Shape<'_>, path: object::Path) -> Option<SampleField> {
    let values = match (shape.ty, shape.choices.as_slice()) {
        (Type::String, [one, other, ..]) => [one.clone().into(), other.clone().into()],
        (Type::String | Type::Any, _) => ["one".into(), "another".into()],
        (Type::Int | Type::Number | Type::IntOrString | Type::Quantity, _) => [Value::Int(1), Value::Int(2)],
        (Type::Bool, _) => [false.into(), true.into()],
        (Type::List | Type::Map, _) => return None,
        (Type::Struct, _) if path.0.len() >= SEARCH_DEPTH => return None,
        (Type::Struct, _) => {
            let mut fields: Vec<_> = shape.declared_fields().filter(|(_, field)| !field.frozen).collect();
            // Shallow and required fields first. Nobody wants `replicas` immutable.
            fields.sort_by_key(|(name, field)| {
                (field.ty == Type::Struct, !shape.required.contains(name), *name == "replicas")
            });
            return fields.into_iter().find_map(|(name, field)| first_scalar(field, path.child(name)));
        }
    };
    Some(SampleField { path, values })
}
