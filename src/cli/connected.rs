//! The cluster that one command works on.

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;

use super::flags::ClusterFlags;
use super::terminal;
use crate::cluster::{self, Api, ClusterError, Discovery, Reader, Resource, decode};
use crate::compile::projects::project_groups;
use crate::eval::Caller;
use crate::failure::Failure;
use crate::ir::Rule;
use crate::needs::{asks_for_referrers, kinds_of, kinds_of_projects};
use crate::object::{GroupKind, Object, Path, Text, value};
use crate::plan::server::MANAGER;
use crate::plan::{Context, Options, Pruning};
use crate::project::config::Config;
use crate::project::{Project, read_draft};
use crate::schema::{KubernetesVersion, Schema, from_crd};
use crate::validation::is_removed;

/// Which API groups are discovered.
#[derive(Clone, Copy, PartialEq)]
pub enum Groups {
    /// Those of the rules and the desired objects and, if references matter, of the known projects.
    InUse,
    All,
    /// All, and the schemas of the projects' kinds are read too, for their plurals and scopes.
    AllForRoles,
}

impl Groups {
    /// An owner's objects may be of any kind.
    pub fn for_pruning(pruning: &Pruning) -> Groups {
        if *pruning == Pruning::Off { Groups::InUse } else { Groups::All }
    }
}

pub struct Cluster {
    pub api: Api,
    pub discovery: Discovery,
    pub kubernetes: KubernetesVersion,
    /// Of objects that name none.
    pub namespace: String,
}

impl Cluster {
    /// Connects, and compiles the rules against the cluster's schemas.
    pub async fn open(
        config: &Config,
        access: &ClusterFlags,
        desired: &[Object],
        groups: Groups,
    ) -> Result<(Cluster, Project), Failure> {
        let mut draft = read_draft(config)?.for_objects(desired);
        let rules = draft.first_pass()?.rules;
        let mut patterns = kinds_of(&rules);
        let kinds: BTreeSet<&GroupKind> = desired.iter().map(Object::kind).collect();

        let (api, server) = access.connection().open().await?;
        if let Some(caveat) = server.caveat() {
            terminal::warn(&caveat);
        } else if let Some(named) = config.kubernetes
            && named != server.nearest()
        {
            terminal::warn(&format!(
                "the cluster runs Kubernetes {}, which is used instead of {named}",
                server.nearest()
            ));
        }
        let has_any_project = groups != Groups::InUse || asks_for_referrers(&rules);
        let discovery = if groups == Groups::InUse {
            let mut wanted: Vec<Text> = patterns.iter().map(|pattern| pattern.group.clone()).collect();
            wanted.extend(kinds.iter().map(|kind| kind.group.clone()));
            if has_any_project {
                wanted.extend(project_groups().map(Text::from));
            }
            Discovery::of_groups(&api, &wanted).await?
        } else {
            Discovery::of_all_groups(&api).await?
        };
        if has_any_project {
            draft.projects.add_cluster(discovery.kinds(), |group| discovery.failed.contains_key(group));
        }
        if groups == Groups::AllForRoles {
            patterns.extend(kinds_of_projects(&draft.first_pass()?.rules));
        }
        let is_wanted =
            |kind: &GroupKind| kinds.contains(kind) || patterns.iter().any(|pattern| pattern.matches_kind(kind));
        let schemas = cluster::schemas::load(&api, &discovery, &server, is_wanted).await?;
        let project = draft.for_kubernetes(server.nearest()).compile_with(&schemas).checked()?;
        let namespace = access.named_namespace().unwrap_or(api.default_namespace()).to_owned();
        Ok((Cluster { api, discovery, kubernetes: server.nearest(), namespace }, project))
    }

    /// The time of `--now`, or else the API server's.
    pub fn time_or_now(&self, flag: Option<Timestamp>) -> Timestamp {
        flag.unwrap_or_else(|| self.api.clock().now())
    }

    pub fn reader<'r>(&'r self, context: Context<'r>) -> Reader<'r> {
        Reader { api: &self.api, discovery: &self.discovery, context, inventory: None }
    }

    /// Refuses an object of a kind that is neither served nor defined among `desired`, unless the plan will deny it.
    pub fn check_served(&self, desired: &[Object], options: &Options) -> Result<(), Failure> {
        let crds = desired.iter().filter(|object| object.kind().is_crd());
        let defined: Vec<Schema> = crds.flat_map(|crd| from_crd(crd.value())).collect();
        let may_be_served = |object: &Object| {
            self.discovery.at(object.kind(), object.version()).is_some()
                || defined.iter().any(|schema| schema.kind == *object.kind() && schema.version == object.version())
                || self.discovery.why_unknown(&object.kind().group).is_some()
                || (options.validator.is_some() && is_removed(object, self.kubernetes))
        };
        let Some(object) = desired.iter().find(|object| !may_be_served(object)) else { return Ok(()) };
        let mut error = ClusterError::not_served(object);
        if let Some(place) = object.locate(&Path::of(&["apiVersion"])) {
            error = error.during(place);
        }
        Err(Failure::from(error).help("install its CRD, or add that to the manifests"))
    }

    /// Who the server takes us for. It is asked only if a check wants to know.
    pub async fn caller(&self, project: &Project) -> Result<Option<Caller>, Failure> {
        let reads_request = |rule: &Rule| {
            rule.checks.iter().any(|check| check.uses.request)
                || rule.undeletables.iter().any(|check| check.uses.request)
        };
        if !project.compiled.rules.rules.iter().any(reads_request) {
            return Ok(None);
        }
        let request = value!(SelfSubjectReview::default());
        let reply = self.api.create(&Resource::of::<SelfSubjectReview>(), "", &request, MANAGER).await?;
        let review: SelfSubjectReview = decode(reply.value())?;
        let user = review.status.and_then(|status| status.user_info).unwrap_or_default();
        Ok(Some(Caller { username: user.username.unwrap_or_default(), groups: user.groups.unwrap_or_default() }))
    }
}
