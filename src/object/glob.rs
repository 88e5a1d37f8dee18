//! Names in which `*` stands for any run of characters.

use super::{Text, text};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(transparent)]
pub struct Glob {
    pattern: Text,
    #[serde(skip)]
    is_literal: bool,
}

impl Glob {
    pub fn new(pattern: &str) -> Glob {
        Glob { pattern: pattern.into(), is_literal: !pattern.contains('*') }
    }

    pub fn as_str(&self) -> &str {
        &self.pattern
    }

    /// The one name that matches, if there is no wildcard.
    pub fn literal(&self) -> Option<&str> {
        self.is_literal.then_some(&self.pattern)
    }

    #[inline]
    pub fn matches(&self, name: &str) -> bool {
        if self.is_literal { text::is_same(&self.pattern, name) } else { self.matches_wildcards(name) }
    }

    fn matches_wildcards(&self, name: &str) -> bool {
        let mut parts = self.pattern.split('*');
        let prefix = parts.next().unwrap_or("");
        let suffix = parts.next_back().unwrap_or("");
        let Some(mut rest) = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix)) else { return false };
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else { return false };
            rest = after;
        }
        true
    }

    /// Whether some name matches both.
    pub fn overlaps(&self, other: &Glob) -> bool {
        if let Some(name) = self.literal() {
            return other.matches(name);
        }
        if let Some(name) = other.literal() {
            return self.matches(name);
        }
        // Each one's `*` can take the other's middle, so only the ends can disagree.
        let prefixes_agree = self.prefix().starts_with(other.prefix()) || other.prefix().starts_with(self.prefix());
        let suffixes_agree = self.suffix().ends_with(other.suffix()) || other.suffix().ends_with(self.suffix());
        prefixes_agree && suffixes_agree
    }

    /// The text before the first `*`.
    fn prefix(&self) -> &str {
        self.pattern.split_once('*').map_or(self.as_str(), |(prefix, _)| prefix)
    }

    /// The text after the last `*`.
    fn suffix(&self) -> &str {
        self.pattern.rsplit_once('*').map_or(self.as_str(), |(_, suffix)| suffix)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::object::arbitrary;

    #[test]
    fn a_star_stands_for_any_run_of_characters() {
        let cases = [
            ("web", "web", true),
            ("web", "web-1", false),
            ("*", "", true),
            ("web-*", "web-", true),
            ("*Template", "MachineTemplate", true),
            ("a*b*c", "a-b-b-c", true),
            ("a*b*c", "a-c", false),
            ("ab*ba", "aba", false),
        ];
        for (pattern, name, matches) in cases {
            assert_eq!(Glob::new(pattern).matches(name), matches, "{pattern} and {name}");
        }
    }

    #[test]
    fn globs_overlap_if_one_name_can_match_both() {
        let cases = [
            ("web-*", "*-prod", true),
            ("web-*", "web-1", true),
            ("a*x*b", "a*y*b", true),
            ("web-*", "db-*", false),
            ("*-prod", "*-test", false),
            ("web", "db", false),
        ];
        for (a, b, overlaps) in cases {
            assert_eq!(Glob::new(a).overlaps(&Glob::new(b)), overlaps, "{a} and {b}");
            assert_eq!(Glob::new(b).overlaps(&Glob::new(a)), overlaps, "{b} and {a}");
        }
    }

    proptest! {
        #![proptest_config(arbitrary::config())]

        #[test]
        fn a_glob_matches_what_its_regex_does(pattern in "[ab*]{0,5}", name in "[ab]{0,5}") {
            let regex = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(Glob::new(&pattern).matches(&name), regex.is_match(&name));
        }
    }
}
