//! `init`: a starter folder.

use std::path::Path;

use super::arguments::Init;
use super::config::FILE_NAME;
use super::{Exit, Status, terminal};
use crate::failure::Failure;
use crate::files;
use crate::manifest::to_yaml;
use crate::object::{self, Value, api_version, value};
use crate::schema::{Shape, Type, from_crd};

const CONFIG: &str = "rules: [rules]\nmanifests: [manifests]\n";
/// How far below `spec` a field to protect is looked for.
const SEARCH_DEPTH: usize = 6;

struct Starter {
    rules: String,
    tests: String,
    manifest: String,
    crd: Option<String>,
}

pub fn init(arguments: Init) -> Exit {
    let starter = match &arguments.from {
        Some(crd) => from_definition(crd)?,
        None => Starter {
            rules: include_str!("starter/rules.molt").into(),
            tests: include_str!("starter/tests.yaml").into(),
            manifest: include_str!("starter/manifest.yaml").into(),
            crd: None,
        },
    };
    let mut contents = vec![
        (FILE_NAME, format!("{CONFIG}{}", if starter.crd.is_some() { "schemas: [schemas]\n" } else { "" })),
        ("rules/starter.molt", starter.rules),
        ("rules/starter.test.yaml", starter.tests),
        ("manifests/example.yaml", starter.manifest),
        (".github/workflows/kmolt.yml", include_str!("starter/workflow.yaml").into()),
    ];
    contents.extend(starter.crd.map(|crd| ("schemas/crd.yaml", crd)));
    let folder = arguments.folder.unwrap_or_default();
    if let Some(taken) = contents.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok())
    {
        return Err(Failure::new(format!("`{}` is already there, so nothing was written", taken.display()))
            .help("name an empty folder: `kmolt init FOLDER`"));
    }
    for (name, text) in &contents {
        let path = folder.join(name);
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(|error| files::cannot("write", &path, &error))?;
        terminal::write_file(&path, text, false)?;
        terminal::print(&format!("Wrote {}\n", path.display()))?;
    }
    terminal::print("\nIn that folder, try `kmolt lint`, `kmolt test` and `kmolt check`.\n").map(|()| Status::Fine)
}

/// The first field below `shape` that holds a single value, with two values for it.
fn first_scalar(shape: Shape<'_>, path: object::Path) -> Option<(object::Path, [Value; 2])> {
    let values = match (shape.ty, shape.choices.as_slice()) {
        (Type::String, [one, other, ..]) => [one.clone().into(), other.clone().into()],
        (Type::String | Type::Any, _) => ["one".into(), "another".into()],
        (Type::Int | Type::Number | Type::IntOrString | Type::Quantity, _) => [Value::Int(1), Value::Int(2)],
        (Type::Bool, _) => [false.into(), true.into()],
        (Type::List | Type::Map, _) => return None,
        (Type::Struct, _) => {
            let mut fields: Vec<_> =
                shape.declared_fields().filter(|(_, field)| !field.frozen && path.0.len() < SEARCH_DEPTH).collect();
            fields.sort_by_key(|(name, field)| {
                (field.ty == Type::Struct, !shape.required.contains(name), *name == "replicas")
            });
            return fields.into_iter().find_map(|(name, field)| first_scalar(field, path.child(name)));
        }
    };
    Some((path, values))
}

fn from_definition(file: &Path) -> Result<Starter, Failure> {
    let objects = files::read_manifests(&[file.to_owned()])?.objects;
    let crd = objects.iter().find(|object| object.kind().is_crd());
    let schema = crd.and_then(|crd| from_crd(crd.value()).into_iter().max_by_key(|schema| schema.storage));
    let (crd, schema) = crd.zip(schema).ok_or_else(|| {
        Failure::new(format!("`{}` holds no CustomResourceDefinition that serves a version", file.display()))
    })?;
    let in_spec = schema
        .shape()
        .field("spec")
        .filter(|spec| spec.ty == Type::Struct && !spec.frozen)
        .and_then(|spec| first_scalar(spec, object::Path::of(&["spec"])));
    let (path, values) =
        in_spec.unwrap_or((object::Path::of(&["metadata", "labels", "owner"]), ["one".into(), "another".into()]));
    let [before, after] = values.map(|value| {
        let mut example = value!({"apiVersion": api_version(&schema.kind.group, &schema.version), "kind": schema.kind.kind, "metadata": {"name": "example"}});
        path.set(&mut example, value);
        example
    });
    let (name, example) = (
        format!(
            "fixed-{}",
            schema.kind.kind.to_lowercase().chars().filter(char::is_ascii_alphanumeric).take(50).collect::<String>()
        ),
        "../manifests/example.yaml",
    );
    let tests = value!({"rules": "starter.molt", "tests": [
        {"name": "no change is allowed", "live": example, "desired": example, "expect": {"findings": [], "steps": []}},
        {"name": "a change is denied", "live": example, "desired": after, "expect": {"findings": [{"rule": name, "severity": "deny"}]}},
    ]});
    Ok(Starter {
        rules: format!("# This field is chosen once.\nrule {name} for {} {{\n  immutable {path}\n}}\n", schema.kind),
        tests: to_yaml(&tests),
        manifest: to_yaml(&before),
        crd: Some(to_yaml(crd.value())),
    })
}
