//! The `kustomize` settings of an Application, which Argo CD edits into the kustomization itself.

use super::environment::Environment;
use crate::object::{Object, Value, value};
use crate::target::kustomize::{Build, append, wanted_components};
use crate::target::problem::Problem;
use crate::target::tree::Tree;
use crate::target::work::Work;

pub fn render(
    work: &mut Work<'_>,
    tree: &Tree,
    folder: &str,
    environment: Environment<'_>,
) -> Result<Vec<Object>, Problem> {
    let settings = environment.source.get("kustomize").unwrap_or(&Value::Null);
    let edit = |kustomization: &mut Value| {
        for field in ["namePrefix", "nameSuffix", "namespace"] {
            if let Some(text) = settings.str_at(&[field]).filter(|text| !text.is_empty()) {
                kustomization.set_at(&[field], text);
            }
        }
        for image in settings.items_at(&["images"]).iter().filter_map(Value::as_str) {
            replace_named(kustomization, "images", image_entry(&environment.expand(image)));
        }
        for replicas in settings.items_at(&["replicas"]) {
            let count = replicas.get("count").and_then(|count| count.to_message().parse::<i64>().ok());
            replace_named(kustomization, "replicas", value!({"name": replicas.get("name"), "count": count}));
        }
        add_metadata(kustomization, settings, environment);
        append(kustomization, "patches", settings.items_at(&["patches"]).to_vec());
        let mut components = wanted_components(tree, folder, settings);
        components.retain(|component| !kustomization.items_at(&["components"]).contains(component));
        append(kustomization, "components", components);
    };
    Build::of_folder(work, tree, folder, edit)?.objects(work)
}

fn replace_named(kustomization: &mut Value, field: &str, item: Value) {
    let others = kustomization.items_at(&[field]).iter().filter(|other| other.get("name") != item.get("name"));
    let items: Vec<Value> = others.cloned().chain([item.clone()]).collect();
    kustomization.set_at(&[field], items);
}

/// `[NAME=]IMAGE[:TAG][@DIGEST]`, as `kustomize edit set image` takes it.
fn image_entry(argument: &str) -> Value {
    let (name, image) = argument.split_once('=').map_or((None, argument), |(name, image)| (Some(name), image));
    let (image, digest) = image.split_once('@').map_or((image, None), |(image, digest)| (image, Some(digest)));
    let (image, tag) = match image.rsplit_once(':') {
        Some((image, tag)) if !tag.contains('/') => (image, Some(tag)),
        _ => (image, None),
    };
    let new_name = name.and(Some(image));
    value!({"name": name.unwrap_or(image), "newName": new_name, "newTag": tag, "digest": digest}).without_nulls()
}

fn add_metadata(kustomization: &mut Value, settings: &Value, environment: Environment<'_>) {
    let labels = settings.entries_at(&["commonLabels"]).iter();
    let labels: Value =
        labels.map(|(key, text)| (key.clone(), Value::from(environment.expand(&text.to_message())))).collect();
    if !settings.is_true_at(&["labelWithoutSelector"]) {
        for (key, text) in labels.entries_at(&[]) {
            kustomization.set_at(&["commonLabels", key], text.clone());
        }
    } else if !labels.is_empty_collection() {
        let entry = value!({"pairs": labels, "includeTemplates": settings.is_true_at(&["labelIncludeTemplates"])});
        append(kustomization, "labels", [entry]);
    }
    for (key, text) in settings.entries_at(&["commonAnnotations"]) {
        let text = text.to_message();
        let text = if settings.is_true_at(&["commonAnnotationsEnvsubst"]) { environment.expand(&text) } else { text };
        kustomization.set_at(&["commonAnnotations", key], text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_split_as_kustomize_splits_it() {
        assert_eq!(image_entry("host:5000/web:1"), value!({"name": "host:5000/web", "newTag": "1"}));
        assert_eq!(image_entry("web=host:5000/web"), value!({"name": "web", "newName": "host:5000/web"}));
        assert_eq!(
            image_entry("web=other@sha256:a"),
            value!({"name": "web", "newName": "other", "digest": "sha256:a"})
        );
    }
}
