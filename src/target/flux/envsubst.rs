//! Flux's `${VAR}`. It looks like a shell's, and differs: a bare `$VAR` stays, and `:+` and `:?` give defaults.

use std::collections::{BTreeMap, BTreeSet};

use globset::Glob;

const MAX_NESTING: usize = 32;
const DEFAULT_OPERATORS: [&str; 5] = [":=", ":-", ":?", ":+", "="];
const TRIM_OPERATORS: [&str; 4] = ["##", "#", "%%", "%"];
const CASE_OPERATORS: [&str; 4] = ["^^", "^", ",,", ","];
const REPLACE_OPERATORS: [&str; 4] = ["//", "/#", "/%", "/"];

#[derive(Default)]
pub struct Variables {
    /// `None` for a value that is encrypted.
    pub values: BTreeMap<String, Option<String>>,
    /// Some come from an object that is not in the repository, so any name may be defined.
    pub is_open: bool,
}

/// Substitutes one text after another. An expression whose value is not known stays as it is written.
pub struct Substitution<'v> {
    variables: &'v Variables,
    pub unknown: BTreeSet<String>,
    /// They have no default either, and come out empty.
    pub undefined: BTreeSet<String>,
}

/// It cannot be parsed, which fails Flux's build.
#[derive(Debug)]
pub struct BadExpression {
    pub start: String,
}

/// `None` if it is not known.
type Outcome = Result<Option<String>, ()>;

impl<'v> Substitution<'v> {
    pub fn new(variables: &'v Variables) -> Substitution<'v> {
        Substitution { variables, unknown: BTreeSet::new(), undefined: BTreeSet::new() }
    }

    pub fn apply(&mut self, text: &str) -> Result<String, BadExpression> {
        let mut result = String::new();
        let mut rest = text;
        while let Some(dollar) = rest.find('$') {
            result += &rest[..dollar];
            rest = &rest[dollar..];
            let written = rest;
            if take(&mut rest, &["${"]).is_none() {
                take(&mut rest, &["$$", "$"]);
                result.push('$');
                continue;
            }
            let bad = |()| BadExpression {
                start: written.chars().take_while(|c| !c.is_whitespace() && *c != '}').take(40).collect(),
            };
            match self.expression(&mut rest, 0).map_err(bad)? {
                Some(value) => result += &value,
                None => result += &written[..written.len() - rest.len()],
            }
        }
        Ok(result + rest)
    }

    /// `rest` starts after the `${`, and is left after the `}`.
    fn expression(&mut self, rest: &mut &str, depth: usize) -> Outcome {
        let is_length = take(rest, &["#"]).is_some();
        let end = rest.find(|c: char| !c.is_alphanumeric() && c != '_').ok_or(())?;
        let name = &rest[..end];
        *rest = &rest[end..];
        if name.is_empty() || depth == MAX_NESTING {
            return Err(());
        }
        let has_default = DEFAULT_OPERATORS.iter().any(|operator| rest.starts_with(operator));
        let value = self.value_of(name, has_default);
        let result =
            if is_length { value.map(|value| value.len().to_string()) } else { self.operation(value, rest, depth)? };
        take(rest, &["}"]).ok_or(())?;
        Ok(result)
    }

    fn value_of(&mut self, name: &str, has_default: bool) -> Option<String> {
        match self.variables.values.get(name) {
            Some(Some(value)) => return Some(value.clone()),
            None if !self.variables.is_open => {
                if !has_default {
                    self.undefined.insert(name.into());
                }
                return Some(String::new());
            }
            Some(None) | None => self.unknown.insert(name.into()),
        };
        None
    }

    fn operation(&mut self, value: Option<String>, rest: &mut &str, depth: usize) -> Outcome {
        if take(rest, &DEFAULT_OPERATORS).is_some() {
            let default = self.argument(rest, &['}'], depth)?;
            return Ok(if value.as_deref() == Some("") { default } else { value });
        }
        if let Some(operator) = take(rest, &CASE_OPERATORS) {
            return Ok(value.map(|value| with_case(&value, operator)));
        }
        if let Some(operator) = take(rest, &TRIM_OPERATORS) {
            let pattern = self.argument(rest, &['}'], depth)?;
            return Ok(value.zip(pattern).map(|(value, pattern)| trimmed(&value, operator, &pattern).into()));
        }
        if let Some(operator) = take(rest, &REPLACE_OPERATORS) {
            let from = self.argument(rest, &['/'], depth)?;
            *rest = rest.trim_start_matches('/');
            let to = self.argument(rest, &['}'], depth)?;
            let unescaped = |text: String| text.replace("\\/", "/").replace("\\\\", "\\");
            let texts = from.map(unescaped).zip(to.map(unescaped));
            return Ok(value.zip(texts).map(|(value, (from, to))| replaced(&value, operator, &from, &to)));
        }
        if take(rest, &[":"]).is_some() {
            let start = self.argument(rest, &[':', '}'], depth)?;
            let length = if take(rest, &[":"]).is_some() {
                self.argument(rest, &['}'], depth)?
            } else {
                Some(usize::MAX.to_string())
            };
            return Ok(value.zip(start.zip(length)).map(|(value, (start, length))| substring(&value, &start, &length)));
        }
        Ok(value)
    }

    /// Text and nested expressions, up to one of `ends`.
    fn argument(&mut self, rest: &mut &str, ends: &[char], depth: usize) -> Outcome {
        let mut argument = Some(String::new());
        while !rest.starts_with(ends) {
            let part = if take(rest, &["${"]).is_some() {
                self.expression(rest, depth + 1)?
            } else if let Some(escape) = take(rest, &["\\/"]) {
                Some(escape.into())
            } else {
                let mut characters = rest.chars();
                let character = characters.next().ok_or(())?;
                *rest = characters.as_str();
                Some(character.into())
            };
            argument = argument.zip(part).map(|(argument, part)| argument + &part);
        }
        Ok(argument)
    }
}

/// Takes the first of `prefixes` that `rest` starts with.
fn take(rest: &mut &str, prefixes: &[&'static str]) -> Option<&'static str> {
    let prefix = prefixes.iter().find(|prefix| rest.starts_with(**prefix))?;
    *rest = &rest[prefix.len()..];
    Some(prefix)
}

fn with_case(value: &str, operator: &str) -> String {
    let end = if operator.len() == 2 { value.len() } else { value.chars().next().map_or(0, char::len_utf8) };
    let (changed, kept) = value.split_at(end);
    (if operator.starts_with('^') { changed.to_uppercase() } else { changed.to_lowercase() }) + kept
}

fn trimmed<'v>(value: &'v str, operator: &str, pattern: &str) -> &'v str {
    let Ok(pattern) = Glob::new(pattern).map(|glob| glob.compile_matcher()) else { return value };
    let mut cuts = (0..=value.len()).filter(|cut| value.is_char_boundary(*cut)).map(|cut| value.split_at(cut));
    let matches = |part: &str| !part.is_empty() && pattern.is_match(part);
    let kept = match operator {
        "#" => cuts.find(|(start, _)| matches(start)).map(|(_, end)| end),
        "##" => cuts.rfind(|(start, _)| matches(start)).map(|(_, end)| end),
        "%" => cuts.rfind(|(_, end)| matches(end)).map(|(start, _)| start),
        _ => cuts.find(|(_, end)| matches(end)).map(|(start, _)| start),
    };
    kept.unwrap_or(value)
}

fn replaced(value: &str, operator: &str, from: &str, to: &str) -> String {
    match operator {
        "/" => value.replacen(from, to, 1),
        "//" => value.replace(from, to),
        _ if to.is_empty() => value.into(),
        "/#" => value.strip_prefix(from).map_or(value.into(), |end| format!("{to}{end}")),
        _ => value.strip_suffix(from).map_or(value.into(), |start| format!("{start}{to}")),
    }
}

fn substring(value: &str, start: &str, length: &str) -> String {
    let (Ok(start), Ok(length)) = (start.parse::<usize>(), length.parse::<usize>()) else { return value.into() };
    let bytes: Vec<u8> = value.bytes().skip(start).take(length).collect();
    String::from_utf8_lossy(&bytes).into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::object::arbitrary;

    fn variables() -> Variables {
        let values = [("host", Some("web.shop.example")), ("empty", Some("")), ("secret", None)];
        Variables { values: values.map(|(name, value)| (name.into(), value.map(String::from))).into(), is_open: false }
    }

    #[test]
    fn each_form_gives_what_fluxs_does() {
        for (text, expected) in [
            ("$host $(host) $$ $${host} $$${host}", "$host $(host) $ ${host} $web.shop.example"),
            ("${empty:=a} ${none:-b} ${none:+c} ${none=${host}:80}", "a b c web.shop.example:80"),
            ("${#host} ${host^} ${host^^}", "16 Web.shop.example WEB.SHOP.EXAMPLE"),
            ("${host:4} ${host:4:4} ${host:99}.", "shop.example shop ."),
            ("${host#*.} ${host##*.} ${host%.*} ${host%%.*}", "shop.example example web.shop web"),
            (
                "${host/./-} ${host//./\\/} ${host/#web/api} ${host/%example/test}",
                "web-shop.example web/shop/example api.shop.example web.shop.test",
            ),
        ] {
            assert_eq!(Substitution::new(&variables()).apply(text).unwrap(), expected);
        }
    }

    #[test]
    fn what_is_not_known_stays_and_what_is_not_defined_goes() {
        let variables = variables();
        let mut substitution = Substitution::new(&variables);
        assert_eq!(
            substitution.apply("${secret:=a}/${none}/${empty:=${secret}}").unwrap(),
            "${secret:=a}//${empty:=${secret}}"
        );
        assert_eq!(Vec::from_iter(&substitution.unknown), ["secret"]);
        assert_eq!(Vec::from_iter(&substitution.undefined), ["none"]);
    }

    #[test]
    fn what_flux_cannot_parse_is_refused() {
        for text in ["${}", "${ a}", "${a.b}", "${a-b}", "${a[0]}", "${{ a }}", "${open"] {
            assert!(Substitution::new(&variables()).apply(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(arbitrary::config())]

        #[test]
        fn doubling_every_dollar_keeps_a_text_as_it_is(text in "[${}:=#%/é*a-c\\\\]{0,16}") {
            let variables = variables();
            let mut substitution = Substitution::new(&variables);
            // Whatever it is, it is substituted or refused.
            let _ = substitution.apply(&text.replace('a', "${host"));
            prop_assert_eq!(substitution.apply(&text.replace('$', "$$")).unwrap(), text);
        }
    }
}
