//! Paths inside a repository: from its root, with `/`, and empty for the root itself.

use globset::{GlobBuilder, GlobMatcher};

use super::problem::Problem;

/// Where `relative` leads from `folder`, without looking at any file.
pub fn join(folder: &str, relative: &str) -> Result<String, Problem> {
    let outside = || Problem::broken(format!("`{relative}`, in `{}`, is outside the repository", shown(folder)));
    if relative.starts_with('/') {
        return Err(outside());
    }
    let mut names: Vec<&str> = components(folder).collect();
    for name in components(relative) {
        if name != ".." {
            names.push(name);
        } else if names.pop().is_none() {
            return Err(outside());
        }
    }
    Ok(names.join("/"))
}

/// For paths that Flux and Argo CD take from the root, with or without a leading `/`.
pub fn from_root(path: &str) -> Result<String, Problem> {
    join("", path.trim_start_matches('/'))
}

pub fn components(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|name| !name.is_empty() && *name != ".")
}

pub fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The rest of `path`, if it is `folder` or lies below it.
pub fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// The way from `folder` to `path`.
pub fn relative(folder: &str, path: &str) -> String {
    let shared = components(folder).zip(components(path)).take_while(|(a, b)| a == b).count();
    let up = components(folder).skip(shared).map(|_| "..");
    shown(&up.chain(components(path).skip(shared)).collect::<Vec<_>>().join("/")).into()
}

pub fn shown(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

/// Its `*` matches within one name.
pub fn glob(pattern: &str) -> Result<GlobMatcher, Problem> {
    compiled(GlobBuilder::new(pattern).literal_separator(true))
}

/// Its `*` also matches `/`.
pub fn deep_glob(pattern: &str) -> Result<GlobMatcher, Problem> {
    compiled(&GlobBuilder::new(pattern))
}

fn compiled(builder: &GlobBuilder<'_>) -> Result<GlobMatcher, Problem> {
    builder.build().map(|glob| glob.compile_matcher()).map_err(|error| Problem::broken(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_may_not_leave_the_repository_even_for_a_moment() {
        assert_eq!(join("a/b", "./../c//d/").unwrap(), "a/c/d");
        assert_eq!(join("a", "..").unwrap(), "");
        for outside in ["../..", "../../repo/a", "/etc/passwd"] {
            assert!(join("a", outside).is_err(), "{outside}");
        }
    }

    #[test]
    fn a_relative_path_leads_back() {
        for (folder, path) in [("a/b", "a/c/d"), ("", "a"), ("a", ""), ("a", "a"), ("ab", "a")] {
            assert_eq!(join(folder, &relative(folder, path)).unwrap(), path);
        }
    }

    #[test]
    fn a_folder_holds_only_whole_names() {
        assert_eq!(below("apps/web", "apps"), Some("web"));
        assert_eq!(below("apps-old/web", "apps"), None);
        assert_eq!(below("apps", ""), Some("apps"));
    }
}
