//! The versions of Kubernetes that kmolt knows.

use std::fmt;
use std::str::FromStr;

/// A minor version of Kubernetes whose schemas are embedded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KubernetesVersion {
    V1_30,
    V1_31,
    V1_32,
    V1_33,
    V1_34,
}

impl KubernetesVersion {
    pub const OLDEST: KubernetesVersion = KubernetesVersion::V1_30;
    pub const NEWEST: KubernetesVersion = KubernetesVersion::V1_34;
    pub const ALL: [KubernetesVersion; 5] = [Self::V1_30, Self::V1_31, Self::V1_32, Self::V1_33, Self::V1_34];

    /// The 34 of 1.34.
    pub fn minor(self) -> u32 {
        30 + self as u32
    }

    /// The version that is closest to 1.`minor`.
    pub fn nearest(minor: u32) -> KubernetesVersion {
        Self::ALL.into_iter().find(|version| version.minor() >= minor).unwrap_or(Self::NEWEST)
    }
}

/// The minor version in a name such as `1.33`, `v1.33.4` or `1.33.4-eks-1`.
pub fn minor_version(name: &str) -> Option<u32> {
    let rest = name.strip_prefix('v').unwrap_or(name).strip_prefix("1.")?;
    rest.split(['.', '+', '-']).next()?.parse().ok()
}

impl FromStr for KubernetesVersion {
    type Err = String;

    fn from_str(name: &str) -> Result<KubernetesVersion, String> {
        let minor = minor_version(name);
        if let Some(version) = Self::ALL.into_iter().find(|version| Some(version.minor()) == minor) {
            return Ok(version);
        }
        Err(format!(
            "kmolt knows Kubernetes {} to {}, not `{name}`; for another version, name the nearest and pass the \
             output of `kmolt schemas pull` with `--schemas`",
            Self::OLDEST,
            Self::NEWEST
        ))
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor())
    }
}
