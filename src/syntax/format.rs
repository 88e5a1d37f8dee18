//! The canonical layout. It settles spacing, indentation and blank lines, and keeps the author's line breaks.

use std::collections::BTreeMap;
use std::sync::Arc;

use pest::Parser;

use super::{Grammar, Pair, Rule, parse, span_of};
use crate::diagnostic::Diagnostics;
use crate::source::Source;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Word,
    Comment,
    /// Takes no space before it.
    Suffix,
    /// Takes no space after it.
    Prefix,
    /// Takes no space on either side.
    Glue,
    /// A bracket that opens a group or a literal.
    Open,
    /// A bracket that opens arguments or an index.
    OpenSuffix,
    Close,
    OpenBlock,
    CloseBlock,
}

/// What the parse says about the text at each offset.
#[derive(Default)]
struct Structure {
    /// The end and role of each token that lexing alone would get wrong.
    tokens: BTreeMap<usize, (usize, Role)>,
    /// Where statements start, and where items do, with whether each is an import.
    starts: BTreeMap<usize, Option<bool>>,
}

#[derive(Default)]
struct Line<'t> {
    tokens: Vec<(&'t str, Role)>,
    blank_before: bool,
    starts_statement: bool,
    /// Set if the line starts an item: whether that is an import.
    starts_item: Option<bool>,
}

/// The source in the canonical layout, or why it does not parse.
pub fn format(source: &Arc<Source>) -> Result<String, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    parse(source, &mut diagnostics);
    match Grammar::parse(Rule::file, &source.text) {
        Ok(pairs) if diagnostics.0.is_empty() => {
            let mut structure = Structure::default();
            pairs.for_each(|pair| structure.learn(pair, Rule::file));
            let mut lines = split_lines(&source.text, &structure);
            separate_items(&mut lines);
            Ok(print(&lines))
        }
        _ => Err(diagnostics),
    }
}

impl Structure {
    fn learn(&mut self, pair: Pair<'_>, parent: Rule) {
        let (rule, span) = (pair.as_rule(), span_of(&pair));
        let is_block = |rule| matches!(rule, Rule::block | Rule::inner_block | Rule::field_set);
        if rule != Rule::file
            && rule != Rule::open_brace
            && (parent == Rule::file || is_block(parent))
            && rule != Rule::name
        {
            self.starts.insert(span.start, (parent == Rule::file).then_some(rule == Rule::import));
        }
        let whole = match rule {
            Rule::kind | Rule::name | Rule::duration | Rule::condition_type | Rule::message | Rule::type_name => {
                Some(Role::Word)
            }
            Rule::prefix => Some(Role::Prefix),
            Rule::optional if parent == Rule::field => Some(Role::Suffix),
            Rule::optional => Some(Role::Prefix),
            Rule::open_brace => Some(Role::OpenBlock),
            _ => None,
        };
        if let Some(role) = whole {
            self.tokens.insert(span.start, (span.end, role));
            return;
        }
        let mut single = |offset: usize, role| self.tokens.insert(offset, (offset + 1, role));
        match rule {
            _ if is_block(rule) => drop(single(span.end - 1, Role::CloseBlock)),
            Rule::group | Rule::list | Rule::map => drop(single(span.start, Role::Open)),
            Rule::path if pair.as_str().starts_with('[') => drop(single(span.start, Role::Open)),
            Rule::entry => {
                let operators =
                    pair.clone().into_inner().flat_map(Pair::into_inner).filter(|p| p.as_rule() == Rule::operator);
                let mut open_choices = 0;
                for operator in operators {
                    open_choices += i32::from(operator.as_str() == "?") - i32::from(operator.as_str() == ":");
                    if open_choices < 0 {
                        single(span_of(&operator).start, Role::Suffix);
                        break;
                    }
                }
            }
            Rule::operator => drop(self.tokens.entry(span.start).or_insert((span.end, Role::Word))),
            _ => {}
        }
        pair.into_inner().for_each(|inner| self.learn(inner, rule));
    }
}

fn next_token(text: &str) -> (usize, Role) {
    let length = Grammar::parse(Rule::token, text).map_or(text.len(), |pairs| pairs.as_str().len());
    match &text[..length] {
        _ if text.starts_with('#') || text.starts_with("//") => {
            (text.find(['\n', '\r']).unwrap_or(text.len()), Role::Comment)
        }
        "," | ":" => (length, Role::Suffix),
        "." => (length, Role::Glue),
        "(" | "[" => (length, Role::OpenSuffix),
        ")" | "]" | "}" => (length, Role::Close),
        _ => (length, Role::Word),
    }
}

fn split_lines<'t>(text: &'t str, structure: &Structure) -> Vec<Line<'t>> {
    let mut lines: Vec<Line<'t>> = Vec::new();
    let (mut offset, mut after_brace) = (0, false);
    while let Some(skipped) = text[offset..].find(|c| !" \t\r\n".contains(c)) {
        let space = &text[offset..offset + skipped];
        let newlines = space.matches('\n').count().max(space.matches('\r').count());
        offset += skipped;
        let (end, role) = structure.tokens.get(&offset).copied().unwrap_or_else(|| {
            let (length, role) = next_token(&text[offset..]);
            (offset + length, role)
        });
        let after_comment =
            lines.last().and_then(|line| line.tokens.last()).is_none_or(|(_, role)| *role == Role::Comment);
        let start = structure.starts.get(&offset);
        let breaks = match role {
            _ if after_comment => true,
            Role::OpenBlock => false,
            Role::CloseBlock => !after_brace,
            _ => newlines > 0 || start.is_some(),
        };
        if breaks {
            let blank_before = newlines > 1 && !after_brace && role != Role::CloseBlock && !lines.is_empty();
            lines.push(Line {
                blank_before,
                starts_statement: start.is_some(),
                starts_item: start.copied().flatten(),
                ..Line::default()
            });
        }
        if let Some(line) = lines.last_mut() {
            line.tokens.push((text[offset..end].trim_end(), role));
        }
        after_brace = role == Role::OpenBlock || (after_brace && !breaks && role == Role::Comment);
        offset = end;
    }
    lines
}

impl Line<'_> {
    fn is_comment(&self) -> bool {
        matches!(self.tokens.as_slice(), [(_, Role::Comment)])
    }
}

/// Puts a blank line between items, except between imports. A comment stays with the item below it.
fn separate_items(lines: &mut [Line<'_>]) {
    let mut previous = None;
    for index in 0..lines.len() {
        let Some(is_import) = lines[index].starts_item else { continue };
        let mut first = index;
        while first > 0 && !lines[first].blank_before && lines[first - 1].is_comment() {
            first -= 1;
        }
        lines[first].blank_before |= previous.is_some_and(|was_import| !(was_import && is_import));
        previous = Some(is_import);
    }
}

/// A clause on a line of its own is indented once, and the lines that continue it twice.
fn starts_clause(line: &Line<'_>) -> bool {
    let clauses = ["in", "named", "labelled", "where", "except", "once", "if", "else", "for", "at", "under"];
    line.tokens.first().is_some_and(|(word, _)| clauses.contains(word))
}

fn print(lines: &[Line<'_>]) -> String {
    let mut text = String::new();
    let (mut blocks, mut is_in_clause) = (0_usize, false);
    // For each open bracket, the indentation of the line that opened it.
    let mut brackets: Vec<usize> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let code = lines[index..].iter().find(|line| !line.is_comment()).unwrap_or(line);
        let first_role = |line: &Line<'_>| line.tokens.first().map(|(_, role)| *role);
        let indent = match (brackets.last(), first_role(line)) {
            (Some(opener), Some(Role::Close)) => *opener,
            (Some(opener), _) => opener + 1,
            (None, Some(Role::CloseBlock)) => blocks.saturating_sub(1),
            _ if code.starts_statement
                || matches!(first_role(code), Some(Role::Comment | Role::CloseBlock | Role::OpenBlock)) =>
            {
                blocks
            }
            _ => blocks + 1 + usize::from(is_in_clause && !starts_clause(code)),
        };
        if brackets.is_empty() && !line.is_comment() {
            is_in_clause = !line.starts_statement && (is_in_clause || starts_clause(line));
        }
        text.push_str(if line.blank_before { "\n" } else { "" });
        text.push_str(&"  ".repeat(indent));
        let mut previous = None;
        for &(token, role) in &line.tokens {
            let is_spaced = match (previous, role) {
                (None, _) => false,
                (_, Role::Comment) => true,
                (Some(Role::Prefix | Role::Glue | Role::Open | Role::OpenSuffix | Role::OpenBlock), _) => false,
                (_, role) => !matches!(role, Role::Suffix | Role::Glue | Role::OpenSuffix | Role::Close),
            };
            text.push_str(if is_spaced { " " } else { "" });
            text.push_str(&token.replace("\r\n", "\n"));
            match role {
                Role::Open | Role::OpenSuffix => brackets.push(indent),
                Role::Close => drop(brackets.pop()),
                Role::OpenBlock => blocks += 1,
                Role::CloseBlock => blocks = blocks.saturating_sub(1),
                Role::Word | Role::Comment | Role::Suffix | Role::Prefix | Role::Glue => {}
            }
            previous = Some(role);
        }
        text.push('\n');
    }
    text
}
