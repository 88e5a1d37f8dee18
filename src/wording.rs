//! The small pieces that messages are put together from.

/// The candidate that `written` is most likely a slip for.
pub fn nearest<'c>(written: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    if written.len() > 200 {
        return None;
    }
    let fold = |word: &str| word.to_lowercase().replace(['_', '-'], "");
    let written = fold(written);
    let distances =
        candidates.into_iter().map(|candidate| (strsim::osa_distance(&written, &fold(candidate)), candidate));
    distances.filter(|(distance, _)| *distance <= (written.len() / 3).clamp(1, 3)).min().map(|(_, candidate)| candidate)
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
