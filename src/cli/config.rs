//! `kmolt.yaml`: the paths that commands use when none are given.

use std::path::PathBuf;

use serde::Deserialize;

use super::arguments::RuleFlags;
use crate::failure::Failure;
use crate::files;

pub const FILE_NAME: &str = "kmolt.yaml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The folder that holds the file.
    #[serde(skip)]
    pub root: PathBuf,
    #[serde(deserialize_with = "files::one_or_many")]
    pub rules: Vec<PathBuf>,
    #[serde(deserialize_with = "files::one_or_many")]
    pub schemas: Vec<PathBuf>,
    #[serde(deserialize_with = "files::one_or_many")]
    pub manifests: Vec<PathBuf>,
    #[serde(deserialize_with = "files::one_or_many")]
    pub tests: Vec<PathBuf>,
}

impl Config {
    /// The nearest one in `start` or above it, up to the root of the repository.
    pub fn find(start: PathBuf) -> Result<Config, Failure> {
        let levels = std::path::absolute(start.join(".")).map_or(1, |folder| folder.ancestors().count());
        for folder in std::iter::successors(Some(start), |folder| Some(folder.join(".."))).take(levels) {
            let path = folder.join(FILE_NAME);
            if path.is_file() {
                let parsed: Option<Config> = serde_yaml::from_str(&files::read_rule_text(&path)?)
                    .map_err(|error| Failure::new(format!("{}: {error}", path.display())))?;
                let mut config = parsed.unwrap_or_default();
                [&mut config.rules, &mut config.schemas, &mut config.manifests, &mut config.tests]
                    .into_iter()
                    .flatten()
                    .for_each(|path| *path = folder.join(&path));
                return Ok(Config { root: folder, ..config });
            } else if folder.join(".git").exists() {
                break;
            }
        }
        Ok(Config::default())
    }

    /// The project's paths, each list replaced by the flags if they give one.
    pub fn with_flags(flags: &RuleFlags) -> Result<Config, Failure> {
        let config = Config::find(PathBuf::new())?;
        Ok(Config {
            rules: given_or(&flags.rules, config.rules),
            schemas: given_or(&flags.schemas, config.schemas),
            ..config
        })
    }

    /// For the commands that also take rule files as their arguments.
    pub fn with_rule_paths(flags: &RuleFlags, paths: &[PathBuf]) -> Result<Config, Failure> {
        let config =
            Config::with_flags(&RuleFlags { rules: [paths, &flags.rules].concat(), schemas: flags.schemas.clone() })?;
        Ok(Config { rules: given_or(&config.rules, vec![".".into()]), ..config })
    }

    pub fn require_rules(self) -> Result<Config, Failure> {
        match self.rules.is_empty() {
            true => Err(Failure::new("no rules were given")
                .help(format!("pass `-r RULES`, or list them under `rules:` in {FILE_NAME}"))),
            false => Ok(self),
        }
    }
}

pub fn given_or(given: &[PathBuf], otherwise: Vec<PathBuf>) -> Vec<PathBuf> {
    if given.is_empty() { otherwise } else { given.to_vec() }
}
