//! Says in the user's words why a stretch of text does not parse.

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

use super::habits::{self, Stumble};
use super::{Builder, Grammar, Rule};
use crate::diagnostic::Code;
use crate::source::Span;

/// One less than the depth at which the grammar's `enter` fails.
const MAX_BRACKETS: usize = 48;
/// Past this many, more messages help nobody and only take time.
const MAX_MISTAKES: usize = 100;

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
        let (offset, expected) = match Grammar::parse(goal, &attempt).map_err(|error| (error.location, error.variant)) {
            Err((InputLocation::Pos(offset), ErrorVariant::ParsingError { positives, .. })) => (offset, positives),
            _ => (0, Vec::new()),
        };
        let offset = text.floor_char_boundary(offset);
        let offset = text.len() - text[offset..].trim_start_matches([' ', '\t']).len();
        let found = first_token(&text[offset..]);
        let here = match found {
            "" => {
                Span::new(span.start + text.floor_char_boundary(text.len().saturating_sub(1)), span.start + text.len())
            }
            _ => Span::new(span.start + offset, span.start + offset + found.len()),
        };
        if deepest_nesting(text) > MAX_BRACKETS {
            self.error(Code::Limit, here, format!("brackets nest deeper than the limit of {MAX_BRACKETS} levels"))
                .help("name the inner part with `let`");
            return;
        }
        let stumble = Stumble { goal, before: &text[..offset], rest: &text[offset..], found };
        if let Some(advice) = habits::recognise(&stumble) {
            let diagnostic = self.error(Code::Syntax, here, advice.message).help(advice.help);
            if let Some(replacement) = advice.replacement {
                diagnostic.fix(here, replacement);
            }
            return;
        }
        let found = if found.is_empty() {
            "the end of the line".into()
        } else {
            format!("`{}`", found.escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'"))
        };
        let message = match describe(&expected) {
            Some(expected) => format!("expected {expected}, found {found}"),
            None => format!("did not expect {found} here"),
        };
        self.error(Code::Syntax, here, message).help(habits::usage(goal, text));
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
    &text[..text.floor_char_boundary(length.min(60))]
}

fn deepest_nesting(text: &str) -> usize {
    let depths = text.chars().scan(0_usize, |depth, c| {
        *depth = (*depth + usize::from("([{".contains(c))).saturating_sub(usize::from(")]}".contains(c)));
        Some(*depth)
    });
    depths.max().unwrap_or_default()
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
