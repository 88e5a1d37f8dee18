//! `kmolt.yaml`: the paths and settings that commands use when none are given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

use super::disk::read_text;
use super::file::RULES;
use super::params::{made_optional, params_in};
use super::schema_files::read_schemas;
use super::schemas::Schemas;
use crate::compile::ParamValue;
use crate::failure::Failure;
use crate::manifest;
use crate::schema::KubernetesVersion;
use crate::source::Source;

pub const FILE_NAME: &str = "kmolt.yaml";

#[derive(Default, Deserialize)]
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
    #[serde(deserialize_with = "kubernetes_version")]
    pub kubernetes: Option<KubernetesVersion>,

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
        let parsed: Option<Config> =
            serde_yaml::from_str(&source.text).map_err(|error| Failure::new(format!("{}: {error}", file.display())))?;
        let mut config = parsed.unwrap_or_default();
        if config._params.is_some()
            && let Some((document, origin)) = manifest::read_documents(&source.name, source.text.clone())?.first()
        {
            config.params = params_in(document, origin, &source);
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

/// It is read as text, since an unquoted `1.30` would be the number 1.3.
fn kubernetes_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<KubernetesVersion>, D::Error> {
    let name = Option::<String>::deserialize(deserializer)?;
    name.map(|name| name.parse().map_err(D::Error::custom)).transpose()
}

/// Reads a list in one of kmolt's own YAML files, where a single item may stand without the brackets.
pub fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let items = match serde_yaml::Value::deserialize(deserializer)? {
        serde_yaml::Value::Sequence(items) => items,
        serde_yaml::Value::Null => Vec::new(),
        single => vec![single],
    };
    items.into_iter().map(|item| serde_yaml::from_value(item).map_err(D::Error::custom)).collect()
}
