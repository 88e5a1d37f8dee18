//! The rules in force, with the cluster's kinds and schemas.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::settings::Settings;
use super::{bundle, reports};
use crate::cluster::{self, Api, Clock, ClusterError, Discovery, ServerVersion};
use crate::compile::projects::{ProjectSet, project_groups};
use crate::failure::Failure;
use crate::ir::{KindPattern, RuleSet};
use crate::needs::{asks_for_referrers, kinds_of};
use crate::object::{GroupKind, Text};
use crate::plan::{Context, Options};
use crate::project::{Draft, Project, RuleFiles, Schemas, read_draft};
use crate::schema::{Catalog, Schema};
use crate::source::Source;

/// Rule files that compile on their own, held in memory so that they outlive their files.
pub struct RuleText {
    draft: Draft<RuleFiles>,
    /// Imported files included.
    pub sources: Vec<Arc<Source>>,
    kinds: Vec<KindPattern>,
    looks_for_projects: bool,
}

impl RuleText {
    pub fn read(settings: &Settings) -> Result<RuleText, Failure> {
        let draft = read_draft(&settings.config)?;
        let compiled = draft.first_pass()?;
        let looks_for_projects = asks_for_referrers(&compiled.rules) || !settings.bundles.is_empty();
        Ok(RuleText { draft, looks_for_projects, kinds: kinds_of(&compiled.rules), sources: compiled.sources })
    }

    fn project_groups(&self) -> Vec<Text> {
        if self.looks_for_projects { project_groups().map(Text::from).collect() } else { Vec::new() }
    }

    /// The kinds of the groups that matter to these rules.
    pub async fn discover(&self, api: &Api, earlier: &Discovery) -> Result<Discovery, ClusterError> {
        let mut groups: BTreeSet<Text> = self.kinds.iter().map(|kind| kind.group.clone()).collect();
        groups.extend(reports::groups().map(Text::from));
        groups.extend([bundle::GROUP.into(), GroupKind::crd().group]);
        groups.extend(self.project_groups());
        let mut discovery = Discovery::of_groups(api, &groups).await?;
        discovery.keep_until_gone(api, earlier, &groups).await;
        Ok(discovery)
    }
}

pub struct Setup {
    pub rules: Arc<RuleSet>,
    /// Those whose facts are among the rules.
    pub projects: ProjectSet,
    /// The groups in which a CRD may bring a project. None, if nothing depends on references.
    pub project_groups: Vec<Text>,
    pub catalog: Catalog,
    /// What `catalog` was made from. A Bundle makes its own from more.
    pub schemas: Schemas,
    pub cluster_schemas: Vec<Schema>,
    pub discovery: Discovery,
    /// The kinds that the rules are about.
    pub kinds: Vec<KindPattern>,
    pub server: ServerVersion,
    pub clock: Clock,
    /// Why the rules do not fit the cluster's schemas, if they do not.
    pub rule_errors: Option<Failure>,
}

impl Setup {
    pub async fn load(api: &Api, text: &RuleText, earlier: Option<&Setup>) -> Result<Setup, Failure> {
        // The control plane may have been upgraded since the last load.
        let server = ServerVersion::read(api).await?;
        let mut draft = text.draft.clone().for_kubernetes(server.nearest());
        let kinds = &text.kinds;
        let no_kinds = Discovery::default();
        let earlier_kinds = earlier.map_or(&no_kinds, |earlier| &earlier.discovery);
        let discovery = text.discover(api, earlier_kinds).await?;
        if text.looks_for_projects {
            draft.projects.add_cluster(discovery.kinds(), |group| discovery.failed.contains_key(group));
        }
        // A group that does not answer has no schemas to give, and must not hold up the others.
        let served_before = earlier_kinds.kinds();
        let is_kept = |kind: &GroupKind| discovery.failed.contains_key(&kind.group) && served_before.contains(kind);
        let is_wanted = |kind: &GroupKind| kinds.iter().any(|pattern| pattern.matches_kind(kind)) && !is_kept(kind);
        let mut cluster_schemas = cluster::schemas::load(api, &discovery, &server, is_wanted).await?;
        let earlier_schemas = earlier.iter().flat_map(|earlier| &earlier.cluster_schemas);
        cluster_schemas.extend(earlier_schemas.filter(|schema| is_kept(&schema.kind)).cloned());
        let Project { compiled, catalog } = draft.compile_with(&cluster_schemas);
        Ok(Setup {
            rule_errors: compiled.has_errors().then(|| Failure::of_rules(&compiled.diagnostics)),
            rules: Arc::new(compiled.rules),
            projects: compiled.projects,
            project_groups: text.project_groups(),
            catalog,
            schemas: draft.schemas,
            cluster_schemas,
            discovery,
            kinds: kinds.clone(),
            server,
            clock: api.clock().clone(),
        })
    }

    pub fn context<'c>(&'c self, options: &'c Options) -> Context<'c> {
        Context { rules: &self.rules, catalog: &self.catalog, now: self.clock.now(), options }
    }

    pub fn serves(&self, pattern: &KindPattern) -> bool {
        !self.discovery.matching(pattern, &self.catalog).is_empty()
    }

    pub fn has_rules_about(&self, kind: &GroupKind) -> bool {
        self.kinds.iter().any(|pattern| pattern.matches_kind(kind))
    }

    /// Whether the evaluator has to know when a CRD of this kind comes, changes or goes.
    pub fn cares_about(&self, kind: &GroupKind) -> bool {
        reports::groups().any(|group| kind.group == group)
            || kind.group == bundle::GROUP
            || self.has_rules_about(kind)
            || self.project_groups.contains(&kind.group)
    }
}
