//! Semantic versions whose build suffix counts: `v1.30.0` < `v1.30.0+k0s.9` < `v1.30.0+k0s.10`.

use std::cmp::Ordering;

use super::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(Text),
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

    pub fn as_written(&self) -> &str {
        &self.written
    }

    pub fn compare(&self, other: &Version) -> Ordering {
        let rank = |version: &Version| (version.release, version.prerelease.is_empty());
        (rank(self), &self.prerelease, &self.build).cmp(&(rank(other), &other.prerelease, &other.build))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Version) -> bool {
        self.compare(other).is_eq()
    }
}

fn split_identifiers(text: &str, mark: char) -> Option<(&str, Vec<Identifier>)> {
    let Some((rest, suffix)) = text.split_once(mark) else { return Some((text, Vec::new())) };
    let identifier = |part: &str| {
        let valid = !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        valid.then(|| part.parse().map_or_else(|_| Identifier::Word(part.into()), Identifier::Number))
    };
    Some((rest, suffix.split('.').map(identifier).collect::<Option<_>>()?))
}
