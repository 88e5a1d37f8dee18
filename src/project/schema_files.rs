//! Schemas from CRDs, OpenAPI v3 documents and snapshots.

use std::path::PathBuf;

use super::disk::Disk;
use super::file::{FileSource, InputFile, MANIFESTS};
use crate::failure::Failure;
use crate::manifest::{self, Manifests};
use crate::schema::snapshot::Snapshot;
use crate::schema::{from_crd, from_openapi, snapshot};

/// All of them together, with the version of Kubernetes of the last snapshot among them.
pub fn read_schemas(paths: &[PathBuf]) -> Result<Snapshot, Failure> {
    let mut schemas = Vec::new();
    let mut kubernetes = None;
    for path in paths {
        let before = schemas.len();
        for file in Disk.find(path, MANIFESTS)? {
            let more = read(&file)?;
            schemas.extend(more.schemas);
            kubernetes = more.kubernetes.or(kubernetes);
        }
        if schemas.len() == before {
            let help = "pass `apiextensions.k8s.io/v1` CRDs, OpenAPI v3 documents, or what `kmolt schemas pull` wrote";
            return Err(Failure::new(format!("`{}` holds no schemas", path.display())).help(help));
        }
    }
    Ok(Snapshot { schemas, kubernetes })
}

fn read(file: &impl InputFile) -> Result<Snapshot, Failure> {
    let name = file.name();
    let text = file.text()?;
    if text.trim_start().starts_with('{') && text.contains(&format!("\"{}\"", snapshot::FORMAT_KEY)) {
        return snapshot::read(&text).map_err(|cause| Failure::new(format!("{name}: {cause}")));
    }
    let mut schemas = Vec::new();
    let mut manifests = Manifests::default();
    for (document, origin) in manifest::read_documents(&name, text)? {
        match document.get("openapi") {
            Some(_) => schemas.extend(from_openapi(&document)),
            None => manifests.add(document, origin)?,
        }
    }
    let crds = manifests.objects.iter().filter(|object| object.kind().is_crd());
    schemas.extend(crds.flat_map(|crd| from_crd(crd.value())));
    Ok(Snapshot { schemas, kubernetes: None })
}
