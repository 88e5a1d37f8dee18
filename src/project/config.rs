//! `kmolt.yaml`: the paths and settings that commands use when none are given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::disk::read_text;
use super::file::RULES;
use super::params::{made_optional, params_in};
use super::schema_files::read_schemas;
use super::schemas::Schemas;
use super::settings::{one_or_many, parsed};
use super::targets::Target;
use crate::compile::ParamValue;
use crate::failure::Failure;
use crate::manifest;
use crate::object::{Segment, Value};
use crate::plan::Deployer;
use crate::schema::KubernetesVersion;
use crate::source::Source;

pub const FILE_NAME: &str = "kmolt.yaml";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The folder that holds the file.
    #[serde(skip)]
    pub root: PathBuf,
    #[serde(deserialize_with = "one_or_many")]
    pub rules: Vec<PathBuf>,
    #[serde(deserialize_with = "one_or_many")]
    pub schemas: Vec<PathBuf>,
    #[serde(deserialize_with = "one_or_many")]
    pub manifests: Vec<PathBuf>,
    #[serde(deserialize_with = "one_or_many")]
    pub tests: Vec<PathBuf>,
    #[serde(deserialize_with = "parsed")]
    pub kubernetes: Option<KubernetesVersion>,
    #[serde(deserialize_with = "parsed")]
    pub deployer: Option<Deployer>,
    pub targets: BTreeMap<String, Target>,

    /// `None` leaves it to each command.
    pub validate: Option<bool>,

    #[serde(skip)]
    pub params: Vec<ParamValue>,
    /// The values come from the manifest reader, which knows where each is.
    #[serde(rename = "params")]
    pub _params: Option<BTreeMap<String, IgnoredAny>>,
}

impl Config {
    /// The nearest one in `start` or above it, up to the root of the repository.
    pub fn find(start: &Path) -> Result<Config, Failure> {
        // Going up by `..` keeps the paths in messages relative.
        let levels = std::path::absolute(start.join(".")).map_or(1, |folder| folder.ancestors().count());
        let mut folder = start.to_owned();
        for _ in 0..levels {
            if folder.join(FILE_NAME).is_file() {
                return Config::read(folder);
            }
            if folder.join(".git").exists() {
                break;
            }
            folder.push("..");
        }
        Ok(Config::default())
    }

    fn read(root: PathBuf) -> Result<Config, Failure> {
        let file = root.join(FILE_NAME);
        let source = Source::new(&file.to_string_lossy(), read_text(&file, RULES)?);
        Config::parse(root, &source)
    }

    /// `source` is the file in the folder `root`, now or at some commit.
    pub fn parse(root: PathBuf, source: &Arc<Source>) -> Result<Config, Failure> {
        let invalid = |error| Failure::new(format!("{}: {error}", source.name));
        let mut config = serde_yaml::from_str::<Option<Config>>(&source.text).map_err(invalid)?.unwrap_or_default();
        if !config.targets.is_empty() {
            // Only this refuses a name that comes twice.
            serde_yaml::from_str::<serde_yaml::Value>(&source.text).map_err(invalid)?;
        }
        if (config._params.is_some() || !config.targets.is_empty())
            && let Some((document, origin)) = manifest::read_documents(&source.name, source.text.clone())?.first()
        {
            config.params = params_in(document, origin, source);
            for (name, target) in &mut config.targets {
                let origin = origin.below(&[Segment::field("targets"), Segment::field(name)]);
                target.name = name.clone();
                target.folder = root.clone();
                target.place = origin.locate(&Default::default());
                target.deployer = target.deployer.or(config.deployer);
                target.params = params_in(document.at(&["targets", name]).unwrap_or(&Value::Null), &origin, source);
            }
        }
        for paths in [&mut config.rules, &mut config.schemas, &mut config.manifests, &mut config.tests] {
            for path in paths {
                *path = root.join(&path);
            }
        }
        Ok(Config { root, ..config })
    }

    /// The same, with each list replaced by the one given, unless that is empty.
    pub fn overridden(self, rules: &[PathBuf], schemas: &[PathBuf]) -> Config {
        let params = if rules.is_empty() || rules == self.rules { self.params } else { made_optional(&self.params) };
        Config { params, rules: given_or(rules, &self.rules), schemas: given_or(schemas, &self.schemas), ..self }
    }

    /// The same, with what `target` adds and replaces.
    pub fn for_target(&self, target: &Target) -> Config {
        let mut config = self.clone();
        config.rules.extend(target.rules.iter().map(|path| self.root.join(path)));
        config.schemas.extend(target.schemas.iter().map(|path| self.root.join(path)));
        // A default may be for a param that only some target's own rules declare.
        if self.targets.values().any(|target| !target.rules.is_empty()) {
            config.params = made_optional(&self.params);
        }
        config.params.extend_from_slice(&target.params);
        config.kubernetes = target.kubernetes.or(self.kubernetes);
        config.validate = target.validate.or(self.validate);
        config
    }

    pub fn require_rules(self) -> Result<Config, Failure> {
        if self.rules.is_empty() {
            let help = format!("pass `-r RULES`, or list them under `rules:` in {FILE_NAME}");
            return Err(Failure::new("no rules were given").help(help));
        }
        Ok(self)
    }

    pub fn read_schemas(&self) -> Result<Schemas, Failure> {
        let given = read_schemas(&self.schemas)?;
        Ok(Schemas::new(self.kubernetes.or(given.kubernetes).unwrap_or(KubernetesVersion::NEWEST), given.schemas))
    }
}

pub fn given_or(given: &[PathBuf], otherwise: &[PathBuf]) -> Vec<PathBuf> {
    if given.is_empty() { otherwise.to_vec() } else { given.to_vec() }
}
