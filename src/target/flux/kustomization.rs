//! Renders a Flux Kustomization as its controller does.

use regex::Regex;

use super::scan;
use super::source::{Artifact, Reference, Sources};
use super::variables::substitute;
use crate::object::labels::Selector;
use crate::object::placeholder::is_placeholder;
use crate::object::{Object, Value, value};
use crate::plan::{Deployer, IgnoredFields, Unit};
use crate::target::ignored::pointer_path;
use crate::target::kustomize::{Build, append, inline_patch, wanted_components};
use crate::target::problem::Problem;
use crate::target::work::Work;

pub fn is_kustomization(object: &Object) -> bool {
    object.kind().is("kustomize.toolkit.fluxcd.io", "Kustomization")
}

pub fn spec_of(object: &Object) -> &Value {
    object.value().get("spec").unwrap_or(&Value::Null)
}

/// The kubeconfig's namespace and name, if it deploys to another cluster.
pub fn remote_cluster(definition: &Object) -> Option<String> {
    let name = |reference| spec_of(definition).str_at(&["kubeConfig", reference, "name"]);
    name("secretRef").or(name("configMapRef")).map(|name| format!("{}/{name}", definition.namespace()))
}

pub fn unit_of(kustomization: &Object) -> Unit {
    let spec = spec_of(kustomization);
    // It is required, so something that kmolt does not see must set it.
    let prunes = spec.get("prune") != Some(&false.into());
    let is_suspended = spec.is_true_at(&["suspend"]);
    let deletes = match spec.str_at(&["deletionPolicy"]) {
        None | Some("MirrorPrune") => prunes,
        Some(policy) => policy != "Orphan",
    };
    let dependency = |dependency| {
        let reference = Reference::new(Some(dependency), kustomization);
        format!("Kustomization {}/{}", reference.namespace, reference.name)
    };
    Unit {
        cluster: remote_cluster(kustomization),
        prunes,
        cascades: deletes && !is_suspended,
        is_suspended,
        depends_on: spec.items_at(&["dependsOn"]).iter().map(dependency).collect(),
        forces: spec.is_true_at(&["force"]),
        ..Unit::of(Deployer::Flux)
    }
}

pub fn render(work: &mut Work<'_>, sources: Sources<'_>, kustomization: &Object) -> Result<Vec<Object>, Problem> {
    let spec = spec_of(kustomization);
    let path = spec.str_at(&["path"]).unwrap_or_default();
    let artifact = sources.artifact(Reference::new(spec.get("sourceRef"), kustomization), path)?;
    if is_placeholder(path) {
        return Err(Problem::unexamined("its path has a variable that is not known", path));
    }
    let mut build = build(work, &artifact, &artifact.locate(path)?, spec)?;
    build.output = substitute(work, sources.lookup, kustomization, build.output)?;
    let objects: Vec<Object> = build.objects(work)?.iter().map(|object| with_common_metadata(object, spec)).collect();
    for rule in spec.items_at(&["ignore"]) {
        for object in objects.iter().filter(|object| is_selected(rule.get("target").unwrap_or(&Value::Null), object)) {
            let pointers = rule.items_at(&["paths"]).iter().filter_map(Value::as_str);
            let paths = pointers.map(|pointer| pointer_path(pointer, object.value())).collect();
            work.rendered.unit.ignored.push(IgnoredFields { object: object.key().clone(), paths, is_respected: true });
        }
    }
    Ok(objects)
}

/// Flux edits the folder's own kustomization. It makes no overlay, so its prefix replaces that of the file.
pub fn build(work: &mut Work<'_>, artifact: &Artifact, folder: &str, spec: &Value) -> Result<Build, Problem> {
    let tree = &artifact.tree;
    Build::of_generated(work, tree, folder, |written| {
        let mut kustomization = match written {
            Some(written) => written,
            None => value!({"resources": scan::resources(tree, &tree.folder(folder)?, artifact.ignore.as_deref())?}),
        };
        for (field, setting) in
            [("namespace", "targetNamespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
        {
            if let Some(text) = spec.str_at(&[setting]).filter(|text| !text.is_empty()) {
                kustomization.set_at(&[field], text);
            }
        }
        append(&mut kustomization, "patches", spec.items_at(&["patches"]).iter().map(inline_patch));
        append(&mut kustomization, "components", wanted_components(tree, folder, spec));
        for image in spec.items_at(&["images"]) {
            set_image(&mut kustomization, image);
        }
        Ok(kustomization)
    })
}

/// What it does not give stays as the file has it. The tag and the digest go together.
fn set_image(kustomization: &mut Value, image: &Value) {
    let mut images = kustomization.items_at(&["images"]).to_vec();
    match images.iter_mut().find(|written| written.get("name") == image.get("name")) {
        Some(written) => {
            if image.get("newTag").is_some() || image.get("digest").is_some() {
                written.remove_at(&["newTag"]);
                written.remove_at(&["digest"]);
            }
            for (field, value) in image.entries_at(&[]) {
                written.set_at(&[field], value.clone());
            }
        }
        None => images.push(image.clone()),
    }
    kustomization.set_at(&["images"], images);
}

/// It reaches only the object's own metadata, and no selector or template.
pub fn with_common_metadata(object: &Object, spec: &Value) -> Object {
    let Some(common) = spec.get("commonMetadata") else { return object.clone() };
    object.edited(|value| {
        for section in ["labels", "annotations"] {
            for (key, text) in common.entries_at(&[section]) {
                value.set_at(&["metadata", section, key], text.clone());
            }
        }
    })
}

/// As the `target` of a kustomize patch selects.
fn is_selected(target: &Value, object: &Object) -> bool {
    let key = object.key();
    let parts = [
        ("group", key.kind.group.as_str()),
        ("version", object.version()),
        ("kind", &key.kind.kind),
        ("namespace", &key.namespace),
        ("name", &key.name),
    ];
    let matches = |(field, text): (&str, &str)| {
        target
            .str_at(&[field])
            .is_none_or(|pattern| Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|pattern| pattern.is_match(text)))
    };
    let has = |field, section| {
        let holder = value!({"metadata": {"labels": object.value().at(&["metadata", section])}});
        target
            .str_at(&[field])
            .is_none_or(|selector| Selector::parse(selector).is_ok_and(|selector| selector.matches(&holder)))
    };
    parts.into_iter().all(matches) && has("labelSelector", "labels") && has("annotationSelector", "annotations")
}
