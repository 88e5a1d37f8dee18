//! Semantic versions whose build suffix counts: `v1.30.0` < `v1.30.0+k0s.9` < `v1.30.0+k0s.10`.

use std::cmp::Ordering;

use super::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(Text),
}

impl Identifier {
    fn parse(text: &str) -> Option<Identifier> {
        if text.is_empty() || !text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-') {
            return None;
        }
        Some(text.parse().map_or_else(|_| Identifier::Word(text.into()), Identifier::Number))
    }
}

#[derive(Clone, Debug)]
pub struct Version {
    written: Text,
    release: [u64; 3],
    prerelease: Vec<Identifier>,
    build: Vec<Identifier>,
}

impl Version {
    pub fn parse(text: &str) -> Option<Version> {
        let (rest, build) = split_identifiers(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (rest, prerelease) = split_identifiers(rest, '-')?;
        let numbers: Vec<u64> = rest.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        Some(Version { written: text.into(), release: numbers.try_into().ok()?, prerelease, build })
    }

    /// As Kubernetes' `semver` reads it: with no `v` and no leading zeros. The build suffix does not count.
    pub fn parse_strict(text: &str) -> Option<Version> {
        let version = Version::parse(text)?;
        let without_build = text.split('+').next()?;
        let (release, prerelease) = without_build.split_once('-').unwrap_or((without_build, "a"));
        let is_valid = |part: &str| {
            let is_number = part.bytes().all(|b| b.is_ascii_digit());
            !is_number || part.parse::<u64>().is_ok_and(|number| number.to_string() == part)
        };
        if text.starts_with('v') || !release.split('.').chain(prerelease.split('.')).all(is_valid) {
            return None;
        }
        Some(Version { build: Vec::new(), ..version })
    }

    /// The same, after dropping a `v` and leading zeros, and filling in a missing minor and patch.
    pub fn parse_normalized(text: &str) -> Option<Version> {
        let mut parts = Vec::new();
        for part in text.strip_prefix('v').unwrap_or(text).splitn(3, '.') {
            let trimmed = part.trim_start_matches('0');
            parts.push(match part.len() {
                0 | 1 => part.to_owned(),
                _ if trimmed.starts_with(|c: char| c.is_ascii_digit()) => trimmed.to_owned(),
                _ => format!("0{trimmed}"),
            });
        }
        if parts.len() < 3 && parts.last()?.contains(['+', '-']) {
            return None;
        }
        parts.resize(3, "0".into());
        Version::parse_strict(&parts.join("."))
    }

    /// The major, minor and patch numbers.
    pub fn release(&self) -> [u64; 3] {
        self.release
    }

    pub fn as_written(&self) -> &str {
        &self.written
    }

    pub fn compare(&self, other: &Version) -> Ordering {
        self.release
            .cmp(&other.release)
            // A prerelease comes before its release.
            .then_with(|| self.prerelease.is_empty().cmp(&other.prerelease.is_empty()))
            .then_with(|| self.prerelease.cmp(&other.prerelease))
            .then_with(|| self.build.cmp(&other.build))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Version) -> bool {
        self.compare(other).is_eq()
    }
}

/// The text before `mark`, and the identifiers after it.
fn split_identifiers(text: &str, mark: char) -> Option<(&str, Vec<Identifier>)> {
    let Some((rest, suffix)) = text.split_once(mark) else { return Some((text, Vec::new())) };
    Some((rest, suffix.split('.').map(Identifier::parse).collect::<Option<_>>()?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::object::arbitrary;

    fn version(text: &str) -> Version {
        Version::parse(text).unwrap()
    }

    #[test]
    fn versions_sort_as_semver_and_then_by_build() {
        let ascending = [
            "1.9.0",
            "1.30.0-2",
            "1.30.0-alpha",
            "1.30.0-alpha.1",
            "1.30.0-beta.2",
            "1.30.0-beta.11",
            "v1.30.0",
            "v1.30.0+k0s.9",
            "v1.30.0+k0s.10",
            "1.30.1",
        ];
        for (i, a) in ascending.iter().enumerate() {
            for (j, b) in ascending.iter().enumerate() {
                assert_eq!(version(a).compare(&version(b)), i.cmp(&j), "{a} and {b}");
            }
        }
    }

    #[test]
    fn the_v_is_kept_but_does_not_count() {
        assert_eq!(version("v1.2.3"), version("1.2.3"));
        assert_eq!(version("v1.2.3").as_written(), "v1.2.3");
    }

    #[test]
    fn incomplete_versions_are_refused() {
        for text in ["", "1.2", "1.2.3.4", "1.2.x", "1.2.3-", "1.2.3+a..b", "1.2.3-a_b"] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(arbitrary::config())]

        #[test]
        fn releases_compare_as_numbers(a in [0..12_u64, 0..12, 0..12], b in [0..12_u64, 0..12, 0..12]) {
            let release = |[major, minor, patch]: [u64; 3]| version(&format!("{major}.{minor}.{patch}"));
            prop_assert_eq!(release(a).compare(&release(b)), a.cmp(&b));
        }
    }
}
