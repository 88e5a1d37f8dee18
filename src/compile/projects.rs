//! The files of `rules/projects/`, and which of them an input or a cluster calls for.
//!
//! Only their headers are read to decide that, so a project that is not there costs no parsing.

use std::collections::BTreeSet;

use crate::object::{GroupKind, Object};

const TITLE: &str = "# Project: ";
const SOURCE: &str = "# Source: ";

/// Whether `text` starts as a project's file does.
pub fn has_project_header(text: &str) -> bool {
    text.starts_with(TITLE) && text.lines().nth(1).is_some_and(|line| line.starts_with(SOURCE))
}

/// One project's file.
#[derive(Clone, Copy, Debug)]
pub struct KnownProject {
    /// As a standard file: `std/projects/flux`.
    pub file_name: &'static str,
    pub text: &'static str,
}

macro_rules! known_projects {
    ($($name:literal),*) => {
        pub const KNOWN_PROJECTS: &[KnownProject] = &[$(KnownProject {
            file_name: concat!("std/projects/", $name),
            text: include_str!(concat!("../../rules/projects/", $name, ".molt")),
        }),*];
    };
}

known_projects!(
    "argo-cd",
    "argo-rollouts",
    "argo-workflows",
    "cert-manager",
    "cloudnative-pg",
    "cluster-api",
    "cluster-api-aws",
    "cluster-api-azure",
    "cluster-api-gcp",
    "cluster-api-openstack",
    "cluster-api-vsphere",
    "crossplane",
    "external-secrets",
    "flux",
    "gateway-api",
    "grafana-operator",
    "ingress-nginx",
    "istio",
    "karpenter",
    "keda",
    "knative-serving",
    "kubevirt",
    "prometheus-operator",
    "rook",
    "sealed-secrets",
    "strimzi",
    "tekton",
    "traefik",
    "velero",
    "volume-snapshots"
);

impl KnownProject {
    /// The rest of each line of the header that starts with `start`.
    fn header(self, start: &'static str) -> impl Iterator<Item = &'static str> {
        self.text.lines().take_while(|line| line.starts_with('#')).filter_map(move |line| line.strip_prefix(start))
    }

    pub fn title(self) -> &'static str {
        self.header(TITLE).next().unwrap_or(self.file_name)
    }

    /// Each repository with the tag that the facts were checked against.
    pub fn releases(self) -> Vec<String> {
        let repository_and_tag = |line: &str| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        let mut releases: Vec<String> = self.header(SOURCE).map(repository_and_tag).collect();
        releases.dedup();
        releases
    }

    pub fn groups(self) -> impl Iterator<Item = &'static str> {
        self.header("# Groups: ").flat_map(str::split_whitespace)
    }

    /// The prefixes of its annotations on other kinds.
    pub fn annotations(self) -> impl Iterator<Item = &'static str> {
        self.header("# Annotations: ").flat_map(str::split_whitespace)
    }
}

/// The API groups of all known projects.
pub fn project_groups() -> impl Iterator<Item = &'static str> {
    KNOWN_PROJECTS.iter().flat_map(|project| project.groups())
}

/// The projects that are there, by their positions in `KNOWN_PROJECTS`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProjectSet(BTreeSet<usize>);

impl ProjectSet {
    pub fn all() -> ProjectSet {
        ProjectSet((0..KNOWN_PROJECTS.len()).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = KnownProject> {
        self.0.iter().map(|position| KNOWN_PROJECTS[*position])
    }

    fn add_where(&mut self, is_there: impl Fn(KnownProject) -> bool) {
        self.0.extend((0..KNOWN_PROJECTS.len()).filter(|position| is_there(KNOWN_PROJECTS[*position])));
    }

    /// Several projects can share a group, as Argo's do. Then it adds those that name the kind, or else the first.
    pub fn add_kind(&mut self, group: &str, kind: &str) {
        // Most kinds are built in, and this spares reading the headers for them.
        if !group.contains('.') {
            return;
        }
        let has_group = |position: &usize| KNOWN_PROJECTS[*position].groups().any(|own| own == group);
        let sharing: Vec<usize> = (0..KNOWN_PROJECTS.len()).filter(has_group).collect();
        if sharing.iter().all(|position| self.0.contains(position)) {
            return;
        }
        let token = format!("{group}/{kind}");
        let names_kind = |position: &usize| kind_tokens(KNOWN_PROJECTS[*position].text).any(|own| own == token);
        let naming: Vec<usize> =
            if sharing.len() > 1 { sharing.iter().copied().filter(names_kind).collect() } else { Vec::new() };
        self.0.extend(if naming.is_empty() { &sharing[..1] } else { &naming });
    }

    /// Adds those that a cluster has. A group that does not answer may have any kind, and a project without groups
    /// leaves no sign in discovery.
    pub fn add_cluster<'k>(
        &mut self,
        served: impl IntoIterator<Item = &'k GroupKind>,
        has_failed: impl Fn(&str) -> bool,
    ) {
        for kind in served {
            self.add_kind(&kind.group, &kind.kind);
        }
        self.add_where(|project| project.groups().next().is_none() || project.groups().any(&has_failed));
    }

    /// Adds those whose kinds or annotations are among `objects`.
    pub fn add_objects<'o>(&mut self, objects: impl IntoIterator<Item = &'o Object>) {
        let mut kinds = BTreeSet::new();
        let mut prefixes = BTreeSet::new();
        for object in objects {
            kinds.insert(object.kind());
            let annotations = object.value().entries_at(&["metadata", "annotations"]);
            prefixes.extend(annotations.iter().filter_map(|(key, _)| Some(key.split_once('/')?.0)));
        }
        for kind in kinds {
            self.add_kind(&kind.group, &kind.kind);
        }
        if !prefixes.is_empty() {
            self.add_where(|project| project.annotations().any(|prefix| prefixes.contains(prefix)));
        }
    }

    /// Adds those whose kinds a rule file may name.
    pub fn add_named_in(&mut self, rules: &str) {
        for token in kind_tokens(rules).collect::<BTreeSet<_>>() {
            if let (Some((group, _)), Some((_, kind))) = (token.split_once('/'), token.rsplit_once('/')) {
                self.add_kind(group, kind);
            }
        }
    }
}

/// The words of `text` that look like `group/Kind`.
fn kind_tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_ascii_alphanumeric() || "./-*".contains(c))).filter(|word| word.contains('/'))
}
