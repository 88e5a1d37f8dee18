//! The small pieces that messages are put together from.

/// Comparing takes time in proportion to the length, and no name is longer than this.
const MAX_COMPARED_BYTES: usize = 200;

/// The candidate that `written` is most likely a misspelling of. Case, `_` and `-` are ignored.
pub fn nearest<'c>(written: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    if written.len() > MAX_COMPARED_BYTES {
        return None;
    }
    let normalised = |word: &str| word.to_lowercase().replace(['_', '-'], "");
    let written = normalised(written);
    let most_edits = (written.len() / 3).clamp(1, 3);
    let by_edits =
        candidates.into_iter().map(|candidate| (strsim::osa_distance(&written, &normalised(candidate)), candidate));
    let (edits, candidate) = by_edits.min()?;
    if edits <= most_edits { Some(candidate) } else { None }
}

/// `a`, `a` and `b`, or `a`, `b` and 3 more: each in backticks.
pub fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, most: usize, conjunction: &str) -> String {
    let mut words: Vec<String> = items.into_iter().map(|item| format!("`{item}`")).collect();
    if words.len() > most + 1 {
        let more = words.split_off(most).len();
        words.push(format!("{more} more"));
    }
    match words.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => words.concat(),
    }
}

/// `1 rule`, `2 rules`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a string`, `an int`.
pub fn with_article(noun: &str) -> String {
    match noun {
        "null" => noun.into(),
        _ if noun.starts_with(['a', 'e', 'i', 'o']) => format!("an {noun}"),
        _ => format!("a {noun}"),
    }
}

/// As much of `text` as fits in `bytes`.
pub fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The same, followed by `…` if that is not all.
pub fn shortened(text: &str, bytes: usize) -> String {
    format!("{}{}", cut(text, bytes), if text.len() > bytes { "…" } else { "" })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn nearest_ignores_case_and_separators() {
        assert_eq!(nearest("service_name", ["selector", "serviceName"]), Some("serviceName"));
        assert_eq!(nearest("SERVICE-NAME", ["selector", "serviceName"]), Some("serviceName"));
    }

    #[test]
    fn nearest_allows_more_edits_in_longer_words() {
        assert_eq!(nearest("sepc", ["spec"]), Some("spec"));
        assert_eq!(nearest("sxxc", ["spec"]), None);
        assert_eq!(nearest("sxxector", ["selector"]), Some("selector"));
        assert_eq!(nearest("xxxminationGracePeriod", ["terminationGracePeriod"]), Some("terminationGracePeriod"));
        assert_eq!(nearest("xxxxinationGracePeriod", ["terminationGracePeriod"]), None);
    }

    #[test]
    fn nearest_breaks_ties_by_name() {
        assert_eq!(nearest("pot", ["port", "pod"]), Some("pod"));
        assert_eq!(nearest("pot", ["pod", "port"]), Some("pod"));
    }

    #[test]
    fn nearest_gives_up_on_very_long_text() {
        let long = "a".repeat(MAX_COMPARED_BYTES + 1);
        assert_eq!(nearest(&long, [long.as_str()]), None);
    }

    #[test]
    fn lists_read_as_sentences() {
        assert_eq!(listed([""; 0], 2, "and"), "");
        assert_eq!(listed(["a"], 2, "and"), "`a`");
        assert_eq!(listed(["a", "b"], 2, "or"), "`a` or `b`");
        assert_eq!(listed(["a", "b", "c", "d"], 2, "and"), "`a`, `b` and 2 more");
    }

    #[test]
    fn a_list_never_ends_in_one_more() {
        assert_eq!(listed(["a", "b", "c"], 2, "and"), "`a`, `b` and `c`");
    }

    #[test]
    fn nouns_take_a_number_or_an_article() {
        assert_eq!([0, 1, 2].map(|count| counted(count, "rule")), ["0 rules", "1 rule", "2 rules"]);
        assert_eq!(["int", "string", "null"].map(with_article), ["an int", "a string", "null"]);
    }

    #[test]
    fn text_is_shortened_between_characters() {
        assert_eq!(shortened("naïve", 3), "na…");
        assert_eq!(shortened("naïve", 4), "naï…");
        assert_eq!(shortened("naïve", 6), "naïve");
    }

    fn fixed_seed() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
    }

    proptest! {
        #![proptest_config(fixed_seed())]

        #[test]
        fn cut_keeps_the_longest_prefix_that_fits(text: String, bytes in 0..40_usize) {
            let kept = cut(&text, bytes);
            prop_assert!(text.starts_with(kept) && kept.len() <= bytes);
            if let Some(next) = text[kept.len()..].chars().next() {
                prop_assert!(kept.len() + next.len_utf8() > bytes);
            }
        }
    }
}
