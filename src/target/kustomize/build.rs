//! `kustomize build`, with the edits that Flux or Argo CD make first.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::fields::append;
use super::inputs::Inputs;
use crate::failure::Failure;
use crate::manifest::{self, to_stream, to_yaml};
use crate::object::origin::LazyPlace;
use crate::object::{Object, Value, value};
use crate::target::command::whole_tree;
use crate::target::job::{Job, JobFiles};
use crate::target::origin::{SourceFile, Sources};
use crate::target::paths;
use crate::target::problem::Problem;
use crate::target::repository::Content;
use crate::target::tools::Tool;
use crate::target::tree::Tree;
use crate::target::work::Work;

const ORIGIN: [&str; 3] = ["metadata", "annotations", "config.kubernetes.io/origin"];

/// What kustomize has printed, and what it was made from.
pub struct Build {
    pub output: Arc<str>,
    folder: String,
    sources: BTreeMap<String, SourceFile>,
    overlays: Vec<SourceFile>,
    /// The kustomization itself asks for origins.
    keeps_origins: bool,
}

impl Build {
    /// Builds the kustomization that `folder` has to have.
    pub fn of_folder(
        work: &mut Work<'_>,
        tree: &Tree,
        folder: &str,
        edit: impl FnOnce(&mut Value),
    ) -> Result<Build, Problem> {
        Build::run(work, tree, folder, |inputs, written| {
            let mut kustomization = written.ok_or_else(|| inputs.no_kustomization(folder))?;
            edit(&mut kustomization);
            Ok(kustomization)
        })
    }

    /// Builds what `make` gives for the kustomization of `folder`, which may have none.
    pub fn of_generated(
        work: &mut Work<'_>,
        tree: &Tree,
        folder: &str,
        make: impl FnOnce(Option<Value>) -> Result<Value, Problem>,
    ) -> Result<Build, Problem> {
        Build::run(work, tree, folder, |_, written| make(written))
    }

    fn run(
        work: &mut Work<'_>,
        tree: &Tree,
        folder: &str,
        make: impl FnOnce(&Inputs<'_, '_>, Option<Value>) -> Result<Value, Problem>,
    ) -> Result<Build, Problem> {
        let folder = tree.folder(folder)?;
        let mut inputs = Inputs::new(work, tree);
        let written = inputs.read_kustomization(&folder)?;
        let mut kustomization = make(&inputs, written)?;
        let keeps_origins = kustomization.items_at(&["buildMetadata"]).contains(&"originAnnotations".into());
        if !keeps_origins {
            append(&mut kustomization, "buildMetadata", ["originAnnotations".into()]);
        }
        inputs.add(&folder, kustomization)?;
        let Inputs { mut files, sources, overlays, runs_plugins, has_left_out, .. } = inputs;

        // Every file has been checked to be in the repository, and Flux allows any of those.
        let mut arguments = vec![format!("./{folder}"), "--load-restrictor=LoadRestrictionsNone".into()];
        if runs_plugins {
            arguments.extend(["--enable-alpha-plugins".into(), "--enable-exec".into()]);
            let others = whole_tree(work, tree)?.into_iter();
            files
                .extend(others.filter(|(path, _)| !paths::file_name(path).to_lowercase().starts_with("kustomization")));
        }
        let job = Job { tool: Tool::Kustomize, arguments, files, runs_plugins };
        match work.output(&job, &tree.name_of(&folder)) {
            Ok(output) => Ok(Build { output, folder, sources, overlays, keeps_origins }),
            Err(problem) if has_left_out => Err(problem.excused("the rest does not build without what was left out")),
            Err(Problem::Broken(failure)) => Err(Problem::Broken(explained(failure, &sources))),
            Err(problem) => Err(problem),
        }
    }

    pub fn objects(self, work: &Work<'_>) -> Result<Vec<Object>, Problem> {
        let Build { output, folder, sources, overlays, keeps_origins } = self;
        let fallback = overlays.first().map_or_else(|| work.rendered.fallback(), |file| LazyPlace::Known(file.start()));
        work.objects_in(output, Sources { overlays, fallback }, |document| {
            let mut value = document.value.clone();
            let origin = value.str_at(&ORIGIN).and_then(origin_path).and_then(|path| paths::join(&folder, path).ok());
            if !keeps_origins && value.remove_at(&ORIGIN).is_some() && value.entries_at(&ORIGIN[..2]).is_empty() {
                value.remove_at(&ORIGIN[..2]);
            }
            (value, origin.and_then(|path| sources.get(&path)).cloned())
        })
    }

    /// `objects` after the `patches` and `images` of `settings`, as a HelmRelease's post-renderer makes them.
    pub fn post_render(work: &mut Work<'_>, objects: &[Object], settings: &Value) -> Result<Vec<Object>, Problem> {
        let mut kustomization = value!({"resources": ["resources.yaml"]});
        append(&mut kustomization, "patches", settings.items_at(&["patches"]).iter().map(inline_patch));
        append(&mut kustomization, "images", settings.items_at(&["images"]).to_vec());
        let files = JobFiles::from([
            ("kustomization.yaml".into(), Content::new(to_yaml(&kustomization)).into()),
            ("resources.yaml".into(), Content::new(to_stream(objects.iter().map(Object::value))).into()),
        ]);
        let job = Job { tool: Tool::Kustomize, arguments: vec![".".into()], files, runs_plugins: false };
        let output = work.output(&job, "a post-renderer")?;
        let sources = Sources { overlays: Vec::new(), fallback: work.rendered.fallback() };
        let patched = work.objects_in(output, sources, |document| (document.value.clone(), None))?;
        let originals: HashMap<_, _> = objects.iter().map(|object| (object.key(), object)).collect();
        let with_origin = |object: Object| match originals.get(object.key()) {
            Some(original) => original.with_value(object.value().clone()),
            None => object,
        };
        Ok(patched.into_iter().map(with_origin).collect())
    }
}

/// kustomize tries each resource as a file and then as a folder, and reports both at every level. If a manifest cannot
/// be read, kmolt's own reader says where. Otherwise the innermost cause is the one that counts.
fn explained(failure: Failure, sources: &BTreeMap<String, SourceFile>) -> Failure {
    let Some((_, innermost)) = failure.message.rsplit_once("accumulating resources") else { return failure };
    for (_, file) in sources.iter().filter(|(path, _)| innermost.contains(paths::file_name(path))) {
        if let Err(error) = file.text().and_then(|text| manifest::read(&file.name, text)) {
            return error.into();
        }
    }
    let cause = innermost.split(": must build at directory").next().unwrap_or(innermost);
    Failure::new(format!("kustomize cannot take the resources{cause}"))
}

/// The `components` of a Flux Kustomization or of an Application, which both have `ignoreMissingComponents`.
pub fn wanted_components(tree: &Tree, folder: &str, settings: &Value) -> Vec<Value> {
    let mut components = settings.items_at(&["components"]).to_vec();
    if settings.is_true_at(&["ignoreMissingComponents"]) {
        components.retain(|component| paths::join(folder, &component.to_message()).is_ok_and(|path| tree.has(&path)));
    }
    components
}

/// The fields of a patch that Flux takes, none of which names a file.
pub fn inline_patch(patch: &Value) -> Value {
    patch.entries_at(&[]).iter().filter(|(key, _)| *key == "patch" || *key == "target").cloned().collect()
}

/// The annotation is a little YAML, with the path of a manifest or of the kustomization that generates the object.
fn origin_path(annotation: &str) -> Option<&str> {
    let mut lines = annotation.lines();
    lines
        .find_map(|line| line.strip_prefix("path: ").or(line.strip_prefix("configuredIn: ")))
        .map(|path| path.trim_matches(['"', '\'']))
}
