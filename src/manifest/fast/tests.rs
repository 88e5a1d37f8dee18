//! The quick reader against the full one. `KMOLT_CASES` sets how many texts each test generates.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::parse;
use crate::manifest::{assert_readers_agree, to_yaml};
use crate::object::{arbitrary, value};

const MANIFEST: &str = r#"--- # a comment
# Source: shop/templates/web.yaml
kind: Deployment
metadata:
  name: web   # another
  "quoted key": 'it''s'
  annotations: {a: 1, "b": [x y, "z\n"], c: {}}

spec:
  mode: 0644
  empty:
  description: one line,
    the same

    and the next
  containers:
  - name: a#b
    args:
      - --url=http://web:80
      - - yes
        - ~
      -
        café
    script: |
      #!/bin/sh
        indented

      last

  - |-
    stripped
"#;

/// What means something in YAML, or nearly does.
const PIECES: &[&str] = &[
    " ", " ", "  ", "\n", "\n", "\n\n", "\n ", "\n  ", "\n    ", ":", ": ", ":\n", "-", "- ", "#", " #", "'", "\"",
    "\\", "[", "]", "{", "}", ",", ", ", "|", "|-", "|\n", "|+", ">", "?", "? ", "&a ", "*a", "!", "!!str ", "%", "@",
    "`", "<<", "---", "...", "a", "b", "key", "n", "on", "null", "~", "1", "-1", "0x1f", "1e3", "1_0", ".inf", ".",
    "=", "é", "\u{a0}", "\u{85}", "\u{2028}", "\u{feff}", "\u{3000}", "\t", "\r", "\r\n", "\0", "\u{7f}", "😀",
];

#[allow(clippy::disallowed_methods, reason = "a test")]
fn config() -> ProptestConfig {
    let cases = std::env::var("KMOLT_CASES").map_or(3000, |cases| cases.parse().unwrap());
    ProptestConfig { cases, ..arbitrary::config() }
}

fn pieces(most: usize) -> impl Strategy<Value = String> {
    vec(select(PIECES), 0..=most).prop_map(|pieces| pieces.concat())
}

/// A line that often fits after another.
fn line() -> impl Strategy<Value = String> {
    let indent = select(&["", "", " ", "  ", "  ", "   ", "    "][..]);
    let start = select(&["a: ", "b:", "c: |", "d: |-", "- ", "-", "- e: ", "- f:", "- |", "- - ", "g", "", "# "][..]);
    let scalar = select(&["", "", "", "x", "x y", "1", "\"x\"", "'x'", "[x]", "{x: y}", " # x"][..]);
    let end = prop_oneof![4 => scalar.prop_map(String::from), 1 => pieces(4)];
    (indent, start, end).prop_map(|(indent, start, end)| format!("{indent}{start}{end}\n"))
}

fn flow() -> impl Strategy<Value = String> {
    let scalar =
        prop_oneof![3 => select(&["x", "x y", "1", "'x'", "\"x\""][..]).prop_map(String::from), 1 => pieces(3)];
    scalar.prop_recursive(3, 12, 3, |inner| {
        let entry = (inner.clone(), inner.clone()).prop_map(|(key, value)| format!("{key}: {value}"));
        prop_oneof![
            vec(inner, 0..3).prop_map(|items| format!("[{}]", items.join(","))),
            vec(entry, 0..3).prop_map(|entries| format!("{{ {} }}", entries.join(", "))),
        ]
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_readers_agree_on_a_damaged_manifest(edits in vec((any::<Index>(), 0..4_usize, pieces(2)), 1..3)) {
        let mut text: Vec<char> = MANIFEST.chars().collect();
        for (place, removed, added) in edits {
            let start = place.index(text.len());
            text.splice(start..(start + removed).min(text.len()), added.chars());
        }
        assert_readers_agree(&String::from_iter(text));
    }

    #[test]
    fn the_readers_agree_on_random_lines(lines in vec(line(), 1..6), is_cut in any::<bool>()) {
        let text = lines.concat();
        assert_readers_agree(if is_cut { &text[..text.len() - 1] } else { &text });
    }

    #[test]
    fn the_readers_agree_on_random_values(text in prop_oneof![pieces(6), flow()]) {
        for start in ["", "a: ", "- ", "a:\n  - b: "] {
            assert_readers_agree(&format!("{start}{text}\n"));
            assert_readers_agree(&format!("{start}{text}: c\n"));
        }
    }

    #[test]
    fn what_kmolt_writes_is_read_quickly(value in arbitrary::document()) {
        let value = value!({"spec": value});
        prop_assert_eq!(parse(&to_yaml(&value)), Some(value));
    }
}

#[test]
fn a_usual_manifest_is_read_quickly() {
    let metadata = value!({"name": "web", "quoted key": "it's", "annotations": {"a": 1, "b": ["x y", "z\n"], "c": {}}});
    let container = value!({
        "name": "a#b",
        "args": ["--url=http://web:80", [true, null], "café"],
        "script": "#!/bin/sh\n  indented\n\nlast\n",
    });
    let spec = value!({
        "mode": 420,
        "empty": null,
        "description": "one line, the same\nand the next",
        "containers": [container, "stripped"],
    });
    assert_eq!(parse(MANIFEST), Some(value!({"kind": "Deployment", "metadata": metadata, "spec": spec})));
    assert_readers_agree(MANIFEST);
}

#[test]
fn the_limits_are_left_to_the_full_reader() {
    for size in (1..130).chain(995..1030) {
        let nested_maps: String = (0..size).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
        let flow = format!("{}{}", "[".repeat(size.min(51)), "]".repeat(size.min(51)));
        let key = "k".repeat(size);
        for text in [nested_maps, format!("{}{flow}", "- ".repeat(size)), format!("{key}: {{{key}: 1}}")] {
            assert_readers_agree(&text);
        }
    }
}
