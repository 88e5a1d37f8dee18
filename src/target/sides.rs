//! Renders targets as they are in the working tree, and as they were at a commit.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::baseline::Baseline;
use super::command::RunIn;
use super::comparison::Comparison;
use super::paths;
use super::render::render;
use super::renderer::Renderer;
use super::rendering::RenderedUnit;
use super::skipping::{FEWEST_SKIPPED, Reach, Verdict, review};
use super::tree::Tree;
use super::work::Scope;
use crate::failure::Failure;
use crate::project::config::FILE_NAME;
use crate::project::targets::Target;
use crate::schema::KubernetesVersion;

/// Each round renders more units, and takes a walk of both sides.
const MAX_ROUNDS: usize = 8;

pub struct Request {
    pub target: Target,
    /// What it was at the baseline, if there is one.
    pub earlier: Target,
    /// What its charts are told.
    pub kubernetes: KubernetesVersion,
    /// What the change does not reach may be left out.
    pub may_skip: bool,
}

pub fn render_targets(
    renderer: &Renderer,
    requests: &[Request],
    baseline: Option<&Baseline>,
) -> Result<Vec<Comparison>, Failure> {
    let working = Arc::new(Tree::working(&renderer.repository));
    let scope = |request: &Request| Scope { renderer, tree: &working, kubernetes: request.kubernetes, reach: None };
    let Some(baseline) = baseline else {
        let alone = |request| {
            Ok(Comparison::new(
                &renderer.repository,
                None,
                render(scope(request), &request.target, RunIn::WorkingTree)?,
            ))
        };
        return requests.par_iter().map(alone).collect();
    };
    // With no change at all, the user wants to see how things stand.
    let has_change = baseline.tree.changed.iter().any(|path| paths::file_name(path) != FILE_NAME);
    let first = |request: &Request| {
        let pair = Pair { scope: scope(request), request, earlier: &baseline.tree };
        if request.may_skip && has_change { pair.render_reached() } else { pair.render(None) }
    };
    let sides: Vec<Sides> = requests.par_iter().map(first).collect::<Result<_, _>>()?;
    let is_worth_it = sides.iter().map(Sides::skipped).sum::<usize>() >= FEWEST_SKIPPED;
    let finish = |(mut sides, request): (Sides, &Request)| {
        if sides.skipped() > 0 && !is_worth_it {
            sides = Pair { scope: scope(request), request, earlier: &baseline.tree }.render(None)?;
        }
        let mut comparison = Comparison::new(&renderer.repository, Some(sides.earlier), sides.current);
        if has_change {
            comparison.excuse_earlier_failures();
        }
        Ok(comparison)
    };
    sides.into_par_iter().zip(requests).map(finish).collect()
}

struct Sides {
    earlier: Vec<RenderedUnit>,
    current: Vec<RenderedUnit>,
}

impl Sides {
    fn skipped(&self) -> usize {
        self.current.iter().filter(|rendered| rendered.skipped.is_some()).count()
    }
}

/// One target at two commits.
struct Pair<'p> {
    scope: Scope<'p>,
    request: &'p Request,
    earlier: &'p Arc<Tree>,
}

impl Pair<'_> {
    fn render(&self, reach: Option<&Reach<'_>>) -> Result<Sides, Failure> {
        let scope = Scope { reach, ..self.scope };
        let (current, earlier) = rayon::join(
            || render(scope, &self.request.target, RunIn::Copy),
            || render(Scope { tree: self.earlier, ..scope }, &self.request.earlier, RunIn::Copy),
        );
        Ok(Sides { current: current?, earlier: earlier? })
    }

    fn render_reached(&self) -> Result<Sides, Failure> {
        let mut reach = Reach { changed: &self.earlier.changed, wanted: HashSet::new() };
        for _ in 0..MAX_ROUNDS {
            let sides = self.render(Some(&reach))?;
            if sides.earlier.iter().chain(&sides.current).all(|rendered| rendered.skipped.is_none()) {
                return Ok(sides);
            }
            match review(&sides.earlier, &sides.current) {
                Verdict::Enough => return Ok(sides),
                Verdict::More(names) => reach.wanted.extend(names),
                Verdict::Everything => break,
            }
        }
        self.render(None)
    }
}
