//! A kustomization's `helmCharts`. kustomize would pass them to Helm unchecked, so kmolt runs Helm itself.

use std::sync::Arc;

use crate::object::Value;
use crate::target::helm::{Chart, ChartAddress, Release, merge_values};
use crate::target::paths;
use crate::target::problem::Problem;
use crate::target::tree::Tree;
use crate::target::work::Work;

/// What Helm prints for one entry of the kustomization in `folder`.
pub fn inflate(
    work: &mut Work<'_>,
    tree: &Tree,
    folder: &str,
    kustomization: &Value,
    entry: &Value,
) -> Result<Arc<str>, Problem> {
    let text = |field| entry.str_at(&[field]).unwrap_or_default();
    let namespace = entry.str_at(&["namespace"]).or(kustomization.str_at(&["namespace"])).unwrap_or("default");
    let mut release = Release::new(entry.str_at(&["releaseName"]).unwrap_or("release-name"), namespace);
    add_values(work, tree, folder, entry, &mut release)?;
    for (field, flag) in [("includeCRDs", "--include-crds"), ("skipHooks", "--no-hooks"), ("skipTests", "--skip-tests")]
    {
        if entry.is_true_at(&[field]) {
            release.add_flag(flag);
        }
    }
    for version in entry.items_at(&["apiVersions"]).iter().filter_map(Value::as_str) {
        release.add_flag(format!("--api-versions={version}"));
    }
    if !text("kubeVersion").is_empty() {
        release.add_flag(format!("--kube-version={}", text("kubeVersion")));
    }

    let home = paths::join(folder, kustomization.str_at(&["helmGlobals", "chartHome"]).unwrap_or("charts"))?;
    let address = ChartAddress {
        repository: text("repo").into(),
        name: text("name").into(),
        version: text("version").into(),
        is_insecure: false,
    };
    let vendored = if address.repository.is_empty() || address.version.is_empty() {
        paths::join(&home, &address.name)?
    } else {
        paths::join(&home, &format!("{0}-{1}/{0}", address.name, address.version))?
    };
    let chart = if address.repository.is_empty() || tree.has(&vendored) {
        Chart::local(work, tree, &vendored)?
    } else {
        Chart::remote(work, &address)?
    };
    release.output(work, &chart)
}

fn add_values(
    work: &mut Work<'_>,
    tree: &Tree,
    folder: &str,
    entry: &Value,
    release: &mut Release,
) -> Result<(), Problem> {
    let mut read = |path: &str| {
        if path.contains("://") {
            return Err(Problem::unexamined("it takes values from a URL", path));
        }
        work.read_path(tree, &paths::join(folder, path)?)
    };
    let first = entry.str_at(&["valuesFile"]).map(&mut read).transpose()?;
    let additional = entry.items_at(&["additionalValuesFiles"]).iter().filter_map(Value::as_str);
    let additional = additional.map(&mut read).collect::<Result<Vec<_>, _>>()?;
    match (entry.get("valuesInline"), entry.str_at(&["valuesMerge"]), first) {
        (Some(inline), Some("replace"), _) | (Some(inline), _, None) => release.add_values(inline),
        (Some(inline), Some("merge"), Some(file)) => {
            let mut values = inline.clone();
            merge_values(&mut values, &work.value_in(&file)?);
            release.add_values(&values);
        }
        (inline, _, Some(file)) => {
            release.add_values_file(file);
            release.add_values(inline.unwrap_or(&Value::Null));
        }
        (None, _, None) => {}
    }
    for file in additional {
        release.add_values_file(file);
    }
    Ok(())
}
