//! Slips and habits from other languages that newcomers bring, each with what to write instead.

use super::grammar::Rule;
use crate::wording::{listed, nearest};

pub const ITEM_WORDS: [(&str, &str); 8] = [
    ("rule", "rule NAME for KIND [[not] in \"NAMESPACE\"] [named \"NAME\"] [labelled \"SELECTOR\"] [where EXPR] { … }"),
    ("kind", "kind KIND { … }"),
    ("fields", "fields NAME { … }"),
    ("import", "import \"./FILE.molt\""),
    ("kinds", "kinds NAME { KIND… }"),
    ("fn", "fn NAME(ARG…) = EXPR"),
    ("param", "param NAME = EXPR"),
    ("waive", "waive RULE for SELECTION [until DATE] because \"REASON\""),
];

/// Each statement's first word, and its form.
pub const STATEMENT_WORDS: [(&str, &str); 21] = [
    (
        "immutable",
        "immutable PATHS [except PATHS] [once set] [if EXPR] [else deny|warn [\"MESSAGE\"] | else recreate [orphan]]",
    ),
    ("require", "require PATHS [once set] [else deny|warn [\"MESSAGE\"]]"),
    ("assert", "assert EXPR [else deny|warn [\"MESSAGE\"]]"),
    ("rotate", "rotate on PATHS change"),
    ("collect", "collect after DURATION"),
    ("let", "let NAME = EXPR | all SELECTION"),
    ("set", "set PATH = EXPR [force] [if EXPR]"),
    ("condition", "condition TYPE = EXPR [reason EXPR] [else \"MESSAGE\"]"),
    ("when", "when EXPR [for DURATION] { ACTION… }"),
    ("warn", "warn \"MESSAGE\""),
    ("delete", "delete"),
    ("run", "run \"NAMESPACE/CRONJOB\" [at most N]"),
    ("default", "default PATH = EXPR"),
    ("used", "used by KINDS at PATHS"),
    ("held", "held by KINDS at PATHS"),
    ("holds", "holds data [in dependents] [if EXPR]"),
    ("grow", "grow only PATHS [as quantity|version] [if EXPR] [else deny|warn [\"MESSAGE\"]]"),
    ("undeletable", "undeletable [if EXPR] [else deny|warn [\"MESSAGE\"]]"),
    ("restart", "restart users on PATHS change"),
    ("expand", "expand claims"),
    ("alias", "alias @NAME = PATH"),
];

/// Where parsing stopped.
pub(super) struct ParseFailure<'t> {
    /// What the text was parsed as: one of the grammar's `lone_*` rules.
    pub goal: Rule,
    /// The text up to the failure.
    pub before: &'t str,
    /// The text from the failure on.
    pub rest: &'t str,
    /// The first token of `rest`.
    pub found: &'t str,
}

pub(super) struct Advice {
    pub message: String,
    pub help: String,
    /// What certainly belongs in place of the token found.
    pub replacement: Option<&'static str>,
}

fn advice(message: impl Into<String>, help: impl Into<String>) -> Option<Advice> {
    Some(Advice { message: message.into(), help: help.into(), replacement: None })
}

fn replace(found: &str, replacement: &'static str, reason: &str) -> Option<Advice> {
    let message = format!("`{found}` {reason}");
    let help = format!("write `{replacement}`");
    Some(Advice { message, help, replacement: Some(replacement) })
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default()
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or("")
}

fn starts_item(word: &str) -> bool {
    ITEM_WORDS.iter().any(|(known, _)| *known == word)
}

fn starts_statement(word: &str) -> bool {
    STATEMENT_WORDS.iter().any(|(known, _)| *known == word)
}

fn looks_like_yaml(text: &str) -> bool {
    text[first_word(text).len()..].starts_with(':') || text.starts_with('-')
}

fn form_of(word: &str) -> Option<&'static str> {
    ITEM_WORDS.iter().chain(&STATEMENT_WORDS).find(|(known, _)| *known == word).map(|(_, form)| *form)
}

/// The form that `text` was probably meant to have.
pub(super) fn usage(goal: Rule, text: &str) -> String {
    match form_of(first_word(text)) {
        _ if goal == Rule::lone_kind => "write one `group/Kind` or `NAME kinds` a line, without commas".into(),
        _ if goal == Rule::lone_field => "write one `PATH[?] [: TYPE] [= EXPR]` a line, without commas".into(),
        Some(form) if goal != Rule::lone_expression => format!("the form is `{form}`"),
        _ => "expressions are CEL, as in `self.spec.replicas >= 2`".into(),
    }
}

pub(super) fn recognise(failure: &ParseFailure<'_>) -> Option<Advice> {
    stray_character(failure)
        .or_else(|| wrong_start(failure))
        .or_else(|| in_selection(failure))
        .or_else(|| in_statement(failure))
        .or_else(|| in_expression(failure))
}

fn stray_character(&ParseFailure { before, rest, found, .. }: &ParseFailure<'_>) -> Option<Advice> {
    match found {
        "“" | "”" | "„" | "‘" | "’" => {
            advice("curly quotes do not delimit a string", "write straight quotes: `\"`")
        }
        "\u{a0}" | "\u{200b}" | "\u{3000}" | "\u{feff}" => {
            advice("this is an invisible character, not a space", "replace it with an ordinary space")
        }
        ";" => advice("statements do not end in `;`", "remove it, and write one statement a line"),
        _ if rest.starts_with("//") || rest.starts_with("/*") || (found == "*" && before.ends_with('/')) => {
            advice("comments start with `#`", "write `# like this`")
        }
        _ => None,
    }
}

/// An item or a statement that starts with the wrong word, or in another language.
fn wrong_start(&ParseFailure { goal, before, rest, found }: &ParseFailure<'_>) -> Option<Advice> {
    let text = format!("{before}{}", first_line(rest));
    let word = first_word(&text);
    match goal {
        Rule::lone_item | Rule::lone_statement if looks_like_yaml(&text) && starts_statement(word) => {
            advice(format!("`{word}` takes no colon: rules are not YAML"), usage(goal, word))
        }
        Rule::lone_item => wrong_item_start(&text, found),
        Rule::lone_statement => wrong_statement_start(&text, found),
        _ => None,
    }
}

fn wrong_item_start(text: &str, found: &str) -> Option<Advice> {
    if looks_like_yaml(text) {
        return advice(
            "this looks like YAML, not a rule file",
            "write `rule NAME for KIND { … }`; manifests go after the rules, not after `-r`",
        );
    }
    match first_word(text) {
        "package" | "deny" | "violation" | "allow" => advice(
            "this looks like Rego, not a rule file",
            "write `rule NAME for KIND { assert EXPR else deny \"MESSAGE\" }`",
        ),
        _ if found == "}" => advice("this `}` closes nothing", "remove it"),
        word if starts_statement(word) => {
            advice(format!("`{word}` stands outside any rule"), "put it inside `rule NAME for KIND { … }`")
        }
        word if starts_item(word) => None,
        "" => unknown_word(found, "an item", &ITEM_WORDS),
        word => unknown_word(word, "an item", &ITEM_WORDS),
    }
}

fn wrong_statement_start(text: &str, found: &str) -> Option<Advice> {
    if looks_like_yaml(text) {
        return advice(
            "this looks like YAML, not a statement",
            "write statements such as `immutable spec.selector, spec.serviceName`, without `-` or `:`",
        );
    }
    let word = first_word(text);
    match word {
        _ if starts_statement(word) => None,
        "deny" | "validate" | "check" | "expect" | "ensure" => {
            advice(format!("`{word}` is not a statement"), "say what must be true: `assert EXPR else deny \"MESSAGE\"`")
        }
        "if" => advice("`if` is not a statement", "narrow the rule with `where`, or write `assert !CONDITION || EXPR`"),
        "self" | "oldSelf" | "input" | "has" => advice("an expression is not a statement", "put `assert` before it"),
        "recreate" => advice("`recreate` is not a statement", "write `immutable PATHS else recreate`"),
        "else" => advice("this `else` follows no check", "only a check, such as `assert`, and `condition` take one"),
        _ if text[word.len()..].trim_start().starts_with([':', '=']) => {
            advice("a value is named with `let`", format!("write `let {word} = EXPR`"))
        }
        "" => unknown_word(found, "a statement", &STATEMENT_WORDS),
        _ => unknown_word(word, "a statement", &STATEMENT_WORDS),
    }
}

fn unknown_word(word: &str, sort: &str, known: &[(&'static str, &'static str)]) -> Option<Advice> {
    let words = || known.iter().map(|(word, _)| *word);
    let help = match nearest(word, words()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("{sort} starts with {}", listed(words().take(9), 9, "or")),
    };
    advice(format!("`{}` does not start {sort}", word.escape_debug()), help)
}

fn in_selection(&ParseFailure { goal, before, rest, found }: &ParseFailure<'_>) -> Option<Advice> {
    let mut words = before.split_whitespace();
    let first = words.next()?;
    let last = words.next_back().unwrap_or("");
    let has_selection = (goal == Rule::lone_item && !["fn", "param"].contains(&first)) || before.contains("= all ");
    if !has_selection || before.contains(" where ") {
        return None;
    }
    match (last, found) {
        (_, "labeled") => replace(found, "labelled", "has two l's here"),
        ("in" | "named" | "labelled", _) => {
            advice(format!("`{last}` takes a quoted string"), format!("write `{last} \"…\"`"))
        }
        ("until", _) => advice("`until` takes a date", "write it like `until 2030-01-31`, without quotes"),
        (_, "not") if !rest[found.len()..].trim_start().starts_with("in") => advice(
            "only `in` can follow `not`",
            "leave objects out with `where`, a selector such as `\"!legacy\"`, or a waiver",
        ),
        (_, "in" | "not" | "named" | "labelled") => advice(
            format!("`{found}` is out of order"),
            "the order is `in`, `not in`, `named`, `labelled`, `where`, each at most once",
        ),
        (_, "if" | "when") => replace(found, "where", "does not narrow a selection"),
        ("", _) if first == "import" => {
            advice("`import` takes a quoted path", "write `import \"./other.molt\"` or `import \"std/cluster-api\"`")
        }
        ("", "\"") => advice("a name takes no quotes", format!("write `{first} my-name`")),
        ("for", "\"") => advice("a kind takes no quotes", "write `for apps/Deployment`"),
        ("for", _) if first == "rule" && words.next().is_none() => {
            advice("the rule has no name", "write `rule my-name for KIND`")
        }
        (_, ":") => advice("a block opens with `{`, not `:`", "write `{` here, and `}` after the last statement"),
        _ => None,
    }
}

fn in_statement(&ParseFailure { before, rest, found, .. }: &ParseFailure<'_>) -> Option<Advice> {
    let first = first_word(before);
    let last = before.split_whitespace().next_back()?;
    let takes_paths = ["immutable", "require", "rotate", "grow", "restart"].contains(&first)
        && !before.contains(" if ")
        && !before.contains(" else");
    let is_adjacent = !before.ends_with(' ');
    match (last, found) {
        ("else", _) if first == "condition" => {
            advice("a condition's `else` takes only a message", "write `else \"MESSAGE\"`")
        }
        ("else", "\"") => {
            advice("`else` needs an outcome before its message", "write `else deny \"…\"` or `else warn \"…\"`")
        }
        ("deny" | "warn", _) if !found.is_empty() => {
            advice("a message goes in double quotes", format!("write `{last} \"MESSAGE\"`"))
        }
        (_, "deny" | "warn" | "recreate") => {
            advice(format!("`{found}` needs an `else` before it"), format!("write `else {found}`"))
        }
        (_, "+") if last.ends_with('"') => {
            advice("messages are not joined with `+`", "interpolate: `\"${self.metadata.name} is …\"`")
        }
        (_, "changes" | "changed") => replace(
            found,
            "change",
            if first == "restart" { "does not end `restart`" } else { "does not end `rotate`" },
        ),
        ("after" | "for", _) if first != "rule" => {
            advice("expected a duration", "write `30s`, `5m`, `1h30m` or `7d`, without quotes or spaces")
        }
        (_, ":=" | "==" | ":") if ["let", "set", "condition", "default"].contains(&first) && !before.contains('=') => {
            replace(found, "=", "does not give a value")
        }
        (_, "-" | "/") if is_adjacent && (takes_paths || (first == "set" && !before.contains('='))) => advice(
            format!("a field name with `{found}` goes in brackets"),
            "write it like `metadata.labels[\"app.kubernetes.io/name\"]`",
        ),
        (_, "-") if first == "let" && !before.contains('=') => {
            advice("the name of a value cannot hold `-`", "write it in camelCase")
        }
        (_, "@") if takes_paths && last.ends_with('.') => {
            advice("an alias stands at the start of a path", "write it like `@pod.spec.containers`")
        }
        (_, "==") if takes_paths && last.contains('[') && !last.ends_with(']') => {
            replace(found, "=", "does not pick an item")
        }
        (_, "]" | "_") if last.ends_with('[') => advice(
            "every item of a list is `[*]`",
            "write `containers[*].image`; in an expression, `containers.all(c, …)`",
        ),
        (_, _) if takes_paths && last.ends_with('.') && rest.starts_with(|c: char| c == '*' || c.is_ascii_digit()) => {
            advice("list items go in brackets", format!("write `[{found}]`, without the dot"))
        }
        (_, ":" | "?") if takes_paths => advice(
            "a type or `?` belongs in a field set",
            "write `fields my-set { PATH: TYPE }`, then `require my-set fields`",
        ),
        (_, "==" | "=" | ">" | ">=" | "<" | "<=" | "!=") if first == "require" => {
            advice("`require` takes paths, not comparisons", "write `assert self.PATH == VALUE`")
        }
        (_, "and") if takes_paths => advice("paths are separated by commas", "write `one.path, another.path`"),
        _ => None,
    }
}

fn in_expression(&ParseFailure { before, rest, found, .. }: &ParseFailure<'_>) -> Option<Advice> {
    let last = before.split_whitespace().next_back().unwrap_or_default();
    let is_unit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit()) && text.ends_with(char::is_alphabetic);
    match found {
        "=" if last.ends_with('=') => advice("`===` and `!==` are not operators", "write `==` or `!=`"),
        "=" if before.rfind('[') > before.rfind(']') => advice(
            "`[key=value]` works in paths, not in expressions",
            "write `list.all(item, item.key != VALUE || EXPR)`; to compare, write `==`",
        ),
        "@" if !last.ends_with('.') => {
            advice("in an expression, an alias follows its object", "write it like `self.@pod.spec`")
        }
        "=" | "is" | "eq" | "equals" => replace(found, "==", "does not compare"),
        "and" | "AND" | "&" => replace(found, "&&", "is not an operator"),
        "or" | "OR" => replace(found, "||", "is not an operator"),
        "|" => advice("`|` is not an operator", "write `||` for \"or\"; there are no pipes"),
        "=>" | "=<" => {
            advice(format!("`{found}` is not an operator"), "write `>=` or `<=`; a predicate is `list.all(item, EXPR)`")
        }
        "=~" | "~=" | "~" | "matches" => {
            advice(format!("`{found}` is not an operator"), "write `text.matches(\"REGEX\")`")
        }
        "contains" | "startsWith" | "endsWith" => {
            advice(format!("`{found}` is a method"), format!("write `text.{found}(\"…\")`"))
        }
        _ if last == "not" || found == "not" => {
            advice("`not` is not an operator", "write `!EXPR`, or `!(item in list)`")
        }
        "*" if last.ends_with('[') => advice(
            "`[*]` works in paths, not in expressions",
            "write `list.all(item, EXPR)` or `list.exists(item, EXPR)`",
        ),
        "." if last.ends_with('?') => {
            advice("an optional field is `.?field`, not `?.field`", "swap the two characters")
        }
        "$" | "{" if rest.starts_with("${") || rest.starts_with("{{") || last.ends_with('{') => {
            advice("only messages interpolate", "write the expression bare, as in `self.metadata.name`")
        }
        "\"" | "'" if !first_line(rest)[1..].contains(found) => {
            advice("this string is never closed", format!("add a `{found}` before the end of the line"))
        }
        _ if is_unit(found) => advice(
            format!("`{found}` is not a number"),
            format!("write `quantity(\"{found}\")` for an amount, or `duration(\"{found}\")` for a time"),
        ),
        _ => None,
    }
}
