//! The `targets:` of `kmolt.yaml`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::settings::{one_or_many, parsed};
use crate::compile::ParamValue;
use crate::object::origin::{Place, Position};
use crate::plan::Deployer;
use crate::schema::KubernetesVersion;
use crate::wording::listed;

/// One thing that gets deployed to one cluster.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Target {
    /// Empty for the one that `-k` gives.
    pub name: String,
    /// What its paths are relative to.
    pub folder: PathBuf,
    /// Where it is described.
    pub place: Place,
    pub source: TargetSource,
    pub namespace: Option<String>,
    pub context: Option<String>,
    pub deployer: Option<Deployer>,
    pub kubernetes: Option<KubernetesVersion>,
    pub validate: Option<bool>,
    pub rules: Vec<PathBuf>,
    pub schemas: Vec<PathBuf>,
    pub params: Vec<ParamValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TargetSource {
    Manifests(Vec<String>),
    Kustomize(String),
    Helm(HelmSource),
    Flux(String),
    ArgoCd(Vec<String>),
    Command(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map such as `{chart: charts/shop, release: shop}`")]
pub struct HelmSource {
    pub chart: String,
    pub release: Option<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub values: Vec<String>,
}

impl TargetSource {
    pub fn own_deployer(&self) -> Deployer {
        match self {
            TargetSource::Manifests(_) | TargetSource::Kustomize(_) | TargetSource::Command(_) => Deployer::Kmolt,
            TargetSource::Helm(_) => Deployer::Helm,
            TargetSource::Flux(_) => Deployer::Flux,
            TargetSource::ArgoCd(_) => Deployer::ArgoCd,
        }
    }

    /// Whether it only says where a controller starts, which then renders more.
    pub fn is_followed(&self) -> bool {
        matches!(self, TargetSource::Flux(_) | TargetSource::ArgoCd(_))
    }

    /// The files and folders that it starts from.
    pub fn paths(&self) -> &[String] {
        match self {
            TargetSource::Manifests(paths) | TargetSource::ArgoCd(paths) => paths,
            TargetSource::Kustomize(path) | TargetSource::Flux(path) => std::slice::from_ref(path),
            TargetSource::Helm(helm) => std::slice::from_ref(&helm.chart),
            TargetSource::Command(_) => &[],
        }
    }
}

impl Target {
    pub fn of(source: TargetSource) -> Target {
        Target {
            name: String::new(),
            folder: PathBuf::new(),
            place: Place { file: "kmolt.yaml".into(), position: Position { line: 1, column: 1 } },
            source,
            namespace: None,
            context: None,
            deployer: None,
            kubernetes: None,
            validate: None,
            rules: Vec::new(),
            schemas: Vec::new(),
            params: Vec::new(),
        }
    }

    pub fn deployer(&self) -> Deployer {
        match self.source {
            // Nothing else reads that folder. Applications, on the other hand, may be applied by hand.
            TargetSource::Flux(_) => Deployer::Flux,
            _ => self.deployer.unwrap_or(self.source.own_deployer()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map with a source, such as `{kustomize: overlays/production}`")]
struct Written {
    #[serde(deserialize_with = "one_or_many")]
    manifests: Vec<String>,
    kustomize: Option<String>,
    helm: Option<HelmSource>,
    flux: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    argocd: Vec<String>,
    command: Vec<String>,

    namespace: Option<String>,
    context: Option<String>,
    #[serde(deserialize_with = "parsed")]
    deployer: Option<Deployer>,
    #[serde(deserialize_with = "parsed")]
    kubernetes: Option<KubernetesVersion>,
    validate: Option<bool>,
    #[serde(deserialize_with = "one_or_many")]
    rules: Vec<PathBuf>,
    #[serde(deserialize_with = "one_or_many")]
    schemas: Vec<PathBuf>,
    /// The values come from the manifest reader, which knows where each is.
    #[serde(rename = "params")]
    _params: Option<BTreeMap<String, IgnoredAny>>,
}

impl TryFrom<Written> for Target {
    type Error = String;

    fn try_from(written: Written) -> Result<Target, String> {
        let unless_empty = |list: Vec<String>| if list.is_empty() { None } else { Some(list) };
        let sources = [
            ("manifests", unless_empty(written.manifests).map(TargetSource::Manifests)),
            ("kustomize", written.kustomize.map(TargetSource::Kustomize)),
            ("helm", written.helm.map(TargetSource::Helm)),
            ("flux", written.flux.map(TargetSource::Flux)),
            ("argocd", unless_empty(written.argocd).map(TargetSource::ArgoCd)),
            ("command", unless_empty(written.command).map(TargetSource::Command)),
        ];
        let keys = listed(sources.iter().map(|(key, _)| key), sources.len(), "or");
        let mut given = sources.into_iter().filter_map(|(key, source)| Some((key, source?)));
        let source = match (given.next(), given.next()) {
            (Some((_, source)), None) => source,
            (Some((one, _)), Some((other, _))) => {
                return Err(format!("a target has one source, not both `{one}` and `{other}`"));
            }
            (None, _) => return Err(format!("a target needs a source: {keys}")),
        };
        Ok(Target {
            namespace: written.namespace.filter(|namespace| !namespace.is_empty()),
            context: written.context,
            deployer: written.deployer,
            kubernetes: written.kubernetes,
            validate: written.validate,
            rules: written.rules,
            schemas: written.schemas,
            ..Target::of(source)
        })
    }
}
