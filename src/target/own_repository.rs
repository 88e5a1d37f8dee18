//! Which git URL in Flux's and Argo CD's objects means this repository.

use std::collections::{BTreeMap, BTreeSet};

use super::paths;
use super::problem::Problem;
use super::tree::Tree;

pub struct OwnRepository {
    addresses: BTreeSet<String>,
    /// Some object has been seen to name it, so there is no more to guess.
    is_named: bool,
}

impl OwnRepository {
    pub fn of_remotes(tree: &Tree) -> OwnRepository {
        OwnRepository { addresses: tree.repository.remotes().iter().map(|url| address(url)).collect(), is_named: false }
    }

    pub fn is(&self, url: &str) -> bool {
        self.addresses.contains(&address(url))
    }

    pub fn add(&mut self, url: &str) {
        self.addresses.insert(address(url));
        self.is_named = true;
    }

    /// A fork or a mirror has other remotes than the URL in its objects. So if none of `sources`, each a URL and a
    /// path, names a remote, the URL with the most paths that exist here is taken. Where a remote has a host, the two
    /// must also end in the same name.
    pub fn learn(&mut self, tree: &Tree, sources: &[(String, String)]) {
        self.is_named |= sources.iter().any(|(url, _)| self.is(url));
        if self.is_named {
            return;
        }
        let hosted: Vec<&String> = self.addresses.iter().filter(|address| !address.starts_with(['/', '.'])).collect();
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for (url, path) in sources {
            let address = address(url);
            let has_name =
                hosted.is_empty() || hosted.iter().any(|remote| paths::file_name(remote) == paths::file_name(&address));
            if has_name && paths::from_root(path).is_ok_and(|path| !path.is_empty() && tree.has(&path)) {
                *counts.entry(address).or_default() += 1;
            }
        }
        if let Some((address, _)) = counts.into_iter().rev().max_by_key(|(_, count)| *count) {
            self.add(&address);
        }
    }
}

/// A branch is taken to be the one that the change will reach, unless it is a side branch with other content.
pub fn check_branch(tree: &Tree, branch: &str, path: &str) -> Result<(), Problem> {
    if ["", "HEAD", "main", "master"].contains(&branch) || tree.has(path) {
        return Ok(());
    }
    Err(Problem::unexamined(
        "it follows another branch, and this one lacks its path",
        format!("`{path}` of `{branch}`"),
    ))
}

pub fn another_repository(url: &str) -> Problem {
    Problem::unexamined(
        "it comes from another repository, or from one that is no git remote of this clone",
        without_credentials(url),
    )
}

pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let host_start = rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}

/// `host/owner/name`, however the URL is spelt.
fn address(url: &str) -> String {
    let url = without_credentials(url.trim()).to_lowercase();
    let rest = match url.split_once("://") {
        Some((_, rest)) => match rest.split_once('/') {
            Some((host, path)) => format!("{}/{path}", host.split(':').next().unwrap_or(host)),
            None => rest.into(),
        },
        None => url.split_once('@').map_or(url.as_str(), |(_, rest)| rest).replacen(':', "/", 1),
    };
    rest.trim_end_matches('/').trim_end_matches(".git").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_url_has_one_address() {
        for url in [
            "https://git.example/Team/fleet",
            "https://token:secret@git.example/team/fleet.git/",
            "ssh://git@git.example:2222/team/fleet.git",
            "git@git.example:team/fleet.git",
        ] {
            assert_eq!(address(url), "git.example/team/fleet", "{url}");
        }
    }
}
