//! The files that a `repoURL` and a revision stand for.

use std::sync::Arc;

use crate::target::own_repository::{OwnRepository, another_repository};
use crate::target::problem::Problem;
use crate::target::tree::Tree;
use crate::target::work::Scope;

#[derive(Clone, Copy)]
pub struct Repositories<'r> {
    pub scope: Scope<'r>,
    pub own: &'r OwnRepository,
}

impl Repositories<'_> {
    /// A branch is taken to be the one that the change will reach.
    pub fn tree(self, url: &str, revision: &str) -> Result<Arc<Tree>, Problem> {
        if !self.own.is(url) {
            return Err(another_repository(url));
        }
        let is_commit = revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_version = revision.contains('.')
            && revision.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
        if revision.contains(['*', '^', '~', '<', '>']) {
            Err(Problem::unexamined("it follows a range of tags", revision))
        } else if is_commit
            || is_version
            || revision.starts_with("refs/tags/")
            || self.scope.tree.repository.has_tag(revision)
        {
            self.scope.pinned(revision)
        } else {
            Ok(self.scope.tree.clone())
        }
    }
}
