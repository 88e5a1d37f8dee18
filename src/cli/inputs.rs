//! From flags to rules, schemas and objects, with or without a cluster.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::arguments::{ChangeFlags, ClusterFlags};
use super::config::Config;
use super::terminal;
use crate::cluster::gather::{Reader, patterns_of};
use crate::cluster::{self, Api, Discovery, Resource};
use crate::compile::{Compiled, compile};
use crate::diagnostic::Code;
use crate::eval::Caller;
use crate::failure::Failure;
use crate::files::{self, RuleFiles};
use crate::manifest::{self, Manifests};
use crate::object::{Object, Text, Value, value};
use crate::plan::{Context, Options};
use crate::schema::{Catalog, KubernetesVersion};
use crate::wording::{counted, listed};

/// Rules that compile, and the schemas that they were checked against.
pub struct Project {
    pub compiled: Compiled,
    pub catalog: Catalog,
}

/// `catalog` with the schemas of `config` and the CRDs among `objects`, which win in that order.
pub fn catalog_of<'o>(
    mut catalog: Catalog,
    config: &Config,
    objects: impl IntoIterator<Item = &'o Object>,
) -> Result<Catalog, Failure> {
    catalog.extend(files::read_schemas(&config.schemas)?);
    catalog.add_crds(objects);
    Ok(catalog)
}

pub fn compile_files(config: &Config, catalog: &Catalog) -> Result<Compiled, Failure> {
    let files = RuleFiles::default();
    Ok(compile(&files.roots(&config.rules)?, &files, catalog))
}

impl Project {
    pub fn offline<'o>(config: &Config, objects: impl IntoIterator<Item = &'o Object>) -> Result<Project, Failure> {
        let catalog = catalog_of(Catalog::new(KubernetesVersion::NEWEST), config, objects)?;
        Ok(Project { compiled: compile_files(config, &catalog)?.checked()?, catalog })
    }

    pub fn context<'c>(&'c self, options: &'c Options, now: Option<Timestamp>) -> Context<'c> {
        Context {
            rules: &self.compiled.rules,
            catalog: &self.catalog,
            now: now.unwrap_or_else(Timestamp::now),
            options,
        }
    }

    /// Gives each object its namespace, and refuses duplicates.
    pub fn place(&self, objects: Vec<Object>, namespace: &str) -> Result<Vec<Object>, Failure> {
        Ok(manifest::placed(objects, |object| self.catalog.place(object, namespace))?)
    }

    /// Says that a misspelt path could go unnoticed. The other warnings are `lint`'s.
    pub fn warn_of_missing_schemas(&self) {
        let kinds: BTreeSet<&str> = self
            .compiled
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.code == Code::NoSchema)
            .map(|diagnostic| diagnostic.site.text())
            .collect();
        if !kinds.is_empty() {
            terminal::warn(&format!(
                "no schema is known for {}, so paths and defaults go unchecked; pass the CRD with `--schemas`",
                listed(kinds, 3, "and")
            ));
        }
    }
}

pub struct Cluster {
    pub api: Api,
    pub discovery: Discovery,
    pub namespace: String,
}

impl Cluster {
    /// Connects, and compiles the rules against the cluster's schemas. Only the API groups in play are discovered,
    /// unless `everything` is asked for.
    pub async fn open(
        config: &Config,
        access: &ClusterFlags,
        desired: &[Object],
        everything: bool,
    ) -> Result<(Cluster, Project), Failure> {
        // A first pass finds the kinds to fetch schemas for. What it cannot check yet is checked by the second.
        let draft = compile_files(config, &catalog_of(Catalog::new(KubernetesVersion::NEWEST), config, desired)?)?;
        let draft = if draft.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::Syntax) {
            draft.checked()?
        } else {
            draft
        };
        let patterns = patterns_of(&draft.rules);
        let (api, version) = Api::connect(&access.connection()).await?;
        let kinds: BTreeSet<_> = desired.iter().map(Object::kind).collect();
        let groups: BTreeSet<Text> = patterns
            .iter()
            .map(|pattern| &pattern.group)
            .chain(kinds.iter().map(|kind| &kind.group))
            .cloned()
            .collect();
        let discovery = Discovery::load(&api, Some(&groups).filter(|_| !everything)).await?;
        let mut catalog = Catalog::new(KubernetesVersion::NEWEST);
        catalog.extend(
            cluster::schemas::load(&api, &discovery, &version, |kind| {
                kinds.contains(kind) || patterns.iter().any(|pattern| pattern.matches_kind(kind))
            })
            .await?,
        );
        let catalog = catalog_of(catalog, config, desired)?;
        let project = Project { compiled: compile_files(config, &catalog)?.checked()?, catalog };
        let namespace = access.namespace.clone().unwrap_or_else(|| api.default_namespace().into());
        Ok((Cluster { api, discovery, namespace }, project))
    }

    pub fn reader<'r>(&'r self, context: Context<'r>) -> Reader<'r> {
        Reader { api: &self.api, discovery: &self.discovery, context, inventory: None }
    }

    /// Refuses an object of a kind that is neither served nor defined among `desired`.
    pub fn check_served(&self, desired: &[Object]) -> Result<(), Failure> {
        let mut defined = Catalog::new(KubernetesVersion::NEWEST);
        defined.add_crds(desired);
        let is_served = |object: &&Object| {
            self.discovery.at(object.kind(), object.version()).is_some()
                || defined.of(object).is_some_and(|schema| schema.custom)
                || self.discovery.failed.contains_key(&object.kind().group)
        };
        let Some(object) = desired.iter().find(|object| !is_served(object)) else { return Ok(()) };
        let place = object
            .locate(&crate::object::Path::of(&["apiVersion"]))
            .map(|place| format!("{place}: "))
            .unwrap_or_default();
        Err(Failure::new(format!(
            "{place}the cluster does not serve `{}` {}",
            object.api_version(),
            object.kind().kind
        ))
        .help("install its CRD, or add that to the manifests"))
    }

    /// Who the server takes us for. It is asked only if a check wants to know.
    pub async fn caller(&self, project: &Project) -> Result<Option<Caller>, Failure> {
        if !project.compiled.rules.rules.iter().flat_map(|rule| &rule.checks).any(|check| check.uses.request) {
            return Ok(None);
        }
        let reviews = Resource::well_known("authentication.k8s.io", "SelfSubjectReview", "selfsubjectreviews", false);
        let review = self.api.create(&reviews, "", reviews.typed(value!({})).value(), "kmolt").await?;
        let user = review.value().at(&["status", "userInfo"]).cloned().unwrap_or_default();
        Ok(Some(Caller {
            username: user.str_at(&["username"]).unwrap_or_default().into(),
            groups: user.items_at(&["groups"]).iter().map(Value::to_message).collect(),
        }))
    }
}

impl ChangeFlags {
    pub fn options(&self, access: &ClusterFlags) -> Options {
        Options {
            namespace: access.namespace.as_deref().map(Text::from),
            owner: self.owner.as_deref().map(Text::from),
            prune: self.prune,
            force_conflicts: self.force_conflicts,
            ..Options::default()
        }
    }
}

/// The manifests at `paths`. That there are none is an error unless `may_be_empty`: it is usually a broken pipeline.
pub fn read_desired(paths: &[PathBuf], may_be_empty: bool) -> Result<Manifests, Failure> {
    if paths.is_empty() && !may_be_empty {
        return Err(Failure::new("no manifests were given")
            .help("name files or folders, `-` for standard input, or list them under `manifests:` in kmolt.yaml"));
    }
    let manifests = files::read_manifests(paths)?;
    if manifests.objects.is_empty() && !may_be_empty {
        return Err(no_objects(paths, &manifests));
    }
    Ok(manifests)
}

pub fn no_objects(paths: &[PathBuf], manifests: &Manifests) -> Failure {
    let names = listed(paths.iter().map(|path| files::name_of(path)), 3, "or");
    Failure::new(format!("there are no Kubernetes objects in {names}")).help(match manifests.skipped.len() {
        0 => "the input is empty; if a command feeds it, that command may have failed".into(),
        skipped => format!(
            "{} with no `apiVersion` and `kind` got skipped; render charts and kustomizations first",
            counted(skipped, "document")
        ),
    })
}

pub fn skipped_note(manifests: &Manifests) -> Option<String> {
    let files: BTreeSet<&str> = manifests.skipped.iter().map(|place| &*place.file).collect();
    (!files.is_empty()).then(|| {
        format!(
            "Skipped {} with no Kubernetes object, in {}.",
            counted(manifests.skipped.len(), "document"),
            listed(files, 3, "and")
        )
    })
}
