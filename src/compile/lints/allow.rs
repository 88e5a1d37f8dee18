//! `# kmolt: allow(CODE)` comments, which silence warnings.

use crate::diagnostic::{Code, Diagnostic};
use crate::ir::RuleSet;
use crate::source::Site;

/// Whether such a comment stands on the diagnostic's line, above that line, or above its rule.
pub fn is_allowed(diagnostic: &Diagnostic, rules: &RuleSet) -> bool {
    let source = &diagnostic.site.source;
    let start = diagnostic.site.span.start;
    let allows_it = |comment: &str| allows(comment, diagnostic.code);
    let rest_of_line = &source.text[start..source.line_end(start)];
    rest_of_line.split('#').skip(1).any(allows_it)
        || source.comments_above(start).any(allows_it)
        || start_of_rule_around(&diagnostic.site, rules).is_some_and(|rule| source.comments_above(rule).any(allows_it))
}

fn allows(comment: &str, code: Code) -> bool {
    allowed_codes(comment).is_some_and(|codes| codes.split(',').any(|name| name.trim() == code.name()))
}

/// What stands between the parentheses of `kmolt: allow(…)`.
fn allowed_codes(comment: &str) -> Option<&str> {
    let directive = comment.trim().strip_prefix("kmolt:")?.trim();
    let (codes, _) = directive.strip_prefix("allow(")?.split_once(')')?;
    Some(codes)
}

/// The offset of the name of the rule that `site` is in.
fn start_of_rule_around(site: &Site, rules: &RuleSet) -> Option<usize> {
    let in_file = rules.rules.iter().filter(|rule| rule.site.source.name == site.source.name);
    let start = in_file.map(|rule| rule.site.span.start).filter(|start| *start <= site.span.start).max()?;
    let has_ended = site.source.text[start..site.span.start].contains("\n}");
    if has_ended { None } else { Some(start) }
}
