//! Says in the user's words why a stretch of text does not parse.

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

use super::builder::Builder;
use super::grammar::{Grammar, Rule};
use super::habits::{self, ParseFailure};
use crate::diagnostic::Code;
use crate::source::Span;
use crate::wording::cut;

/// One less than the depth at which the grammar's `enter` fails.
const MAX_BRACKETS: usize = 48;
/// Each mistake costs a second parse, and nobody reads more than this many.
const MAX_MISTAKES: usize = 100;
/// A longer token is cut short in messages.
const MAX_TOKEN_BYTES: usize = 60;

impl Builder<'_> {
    /// Reports the text at `span`, which is not what `goal` parses.
    pub(super) fn mistake(&mut self, goal: Rule, span: Span) {
        if self.diagnostics.0.len() > MAX_MISTAKES {
            return;
        }
        let source = self.source;
        let text = source.text[span.range()].trim_end();
        let opens_block = source.text[span.end..].starts_with('{');
        let attempt = if opens_block { format!("{text} {{}}") } else { text.to_owned() };
        let (offset, expected) = where_parsing_stops(goal, &attempt);
        let failure = failure_at(goal, text, offset);
        let here = blamed_span(&failure, text, span.start);
        if deepest_nesting(text) > MAX_BRACKETS {
            self.error(Code::Limit, here, format!("brackets nest deeper than the limit of {MAX_BRACKETS} levels"))
                .help("name the inner part with `let`");
            return;
        }
        let Some(advice) = habits::recognise(&failure) else {
            self.error(Code::Syntax, here, unexpected(failure.found, &expected)).help(habits::usage(goal, text));
            return;
        };
        let diagnostic = self.error(Code::Syntax, here, advice.message).help(advice.help);
        if let Some(replacement) = advice.replacement {
            diagnostic.fix(here, replacement);
        }
    }
}

/// The offset at which `text` stops being a `goal`, and the rules that could have matched there.
fn where_parsing_stops(goal: Rule, text: &str) -> (usize, Vec<Rule>) {
    if let Err(error) = Grammar::parse(goal, text)
        && let InputLocation::Pos(offset) = error.location
        && let ErrorVariant::ParsingError { positives, .. } = error.variant
    {
        return (offset, positives);
    }
    (0, Vec::new())
}

/// Splits `text` at the first token from `offset` on.
fn failure_at(goal: Rule, text: &str, offset: usize) -> ParseFailure<'_> {
    let rest = text[text.floor_char_boundary(offset)..].trim_start_matches([' ', '\t']);
    ParseFailure { goal, before: &text[..text.len() - rest.len()], rest, found: first_token(rest) }
}

/// The token that was found, or the last character of `text` if there is none. `text` is at `start` in its source.
fn blamed_span(failure: &ParseFailure<'_>, text: &str, start: usize) -> Span {
    if failure.found.is_empty() {
        let last_character = text.floor_char_boundary(text.len().saturating_sub(1));
        return Span::new(start + last_character, start + text.len());
    }
    let token_start = start + failure.before.len();
    Span::new(token_start, token_start + failure.found.len())
}

/// The message for a mistake that `habits.rs` does not recognise.
fn unexpected(found: &str, expected: &[Rule]) -> String {
    let found = if found.is_empty() {
        "the end of the line".into()
    } else {
        format!("`{}`", found.escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'"))
    };
    match describe(expected) {
        Some(expected) => format!("expected {expected}, found {found}"),
        None => format!("did not expect {found} here"),
    }
}

fn first_token(text: &str) -> &str {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_operator = |c: char| "=!<>&|:~/".contains(c);
    let length = match text.chars().next() {
        None | Some('\n' | '\r' | '#') => 0,
        Some(first) if is_word(first) => text.find(|c| !is_word(c)).unwrap_or(text.len()),
        Some(first) if is_operator(first) => text.find(|c| !is_operator(c)).unwrap_or(text.len()),
        Some(first) => first.len_utf8(),
    };
    cut(text, length.min(MAX_TOKEN_BYTES))
}

fn deepest_nesting(text: &str) -> usize {
    let mut depth: usize = 0;
    let mut deepest = 0;
    for character in text.chars() {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// What would have fitted, leaving out whatever is merely allowed to follow.
fn describe(expected: &[Rule]) -> Option<String> {
    let mut words: Vec<&str> = expected.iter().filter_map(|rule| words_for(*rule)).collect();
    words.sort_unstable();
    words.dedup();
    let (last, others) = words.split_last()?;
    Some(if others.is_empty() { (*last).into() } else { format!("{} or {last}", others.join(", ")) })
}

fn words_for(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::expression | Rule::field_expression | Rule::identifier | Rule::element | Rule::entry => "an expression",
        Rule::paths | Rule::path | Rule::field => "a path",
        Rule::selection | Rule::kinds | Rule::kind => "a kind",
        Rule::name => "a name",
        Rule::field_name => "a field name",
        Rule::string | Rule::message => "a quoted string",
        Rule::duration => "a duration",
        Rule::type_name => "a type",
        Rule::condition_type => "a condition type",
        Rule::position => "a number",
        Rule::each => "`*`",
        Rule::kw_for => "`for`",
        Rule::kw_on => "`on`",
        Rule::kw_change => "`change`",
        Rule::kw_after => "`after`",
        Rule::kw_at => "`at`",
        Rule::kw_deny => "`deny`",
        Rule::kw_warn => "`warn`",
        Rule::kw_recreate => "`recreate`",
        Rule::kw_only => "`only`",
        Rule::kw_quantity => "`quantity`",
        Rule::kw_version => "`version`",
        Rule::kw_users => "`users`",
        Rule::kw_claims => "`claims`",
        Rule::kw_because => "`because`",
        Rule::date => "a date",
        Rule::open_paren | Rule::parameters => "`(`",
        Rule::equals => "`=`",
        Rule::open_brace | Rule::block | Rule::inner_block => "`{`",
        Rule::close_brace => "`}`",
        Rule::close_paren => "`)`",
        Rule::close_bracket => "`]`",
        Rule::close_quote => "a closing `\"`",
        Rule::end_of_line => "the end of the line",
        _ => return None,
    })
}
