//! The canonical layout. It settles spacing, indentation and blank lines, and keeps the author's line breaks.

use std::collections::BTreeMap;
use std::sync::Arc;

use pest::Parser;

use super::grammar::{Grammar, Pair, Rule, span_of};
use super::parser::parse;
use crate::diagnostic::Diagnostics;
use crate::source::{Source, Span};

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

/// What starts at an offset.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Import,
    /// Or a function.
    Param,
    Waiver,
    /// Any other item.
    Definition,
    /// A statement, or a line of a field set.
    Statement,
}

#[derive(Clone, Copy)]
struct Token<'t> {
    text: &'t str,
    role: Role,
}

struct Line<'t> {
    tokens: Vec<Token<'t>>,
    blank_before: bool,
    /// `None` for a comment, a closing brace, or a line that continues another.
    start: Option<Start>,
}

impl Line<'_> {
    fn first_role(&self) -> Option<Role> {
        self.tokens.first().map(|token| token.role)
    }

    fn is_comment(&self) -> bool {
        matches!(self.tokens.as_slice(), [Token { role: Role::Comment, .. }])
    }

    fn ends_in_comment(&self) -> bool {
        self.tokens.last().is_some_and(|token| token.role == Role::Comment)
    }

    fn starts_clause(&self) -> bool {
        let clauses = [
            "in", "not", "named", "labelled", "where", "except", "once", "as", "if", "reason", "else", "for", "at",
            "under", "until", "because",
        ];
        self.tokens.first().is_some_and(|token| clauses.contains(&token.text))
    }
}

/// The source in the canonical layout, or why it does not parse.
pub fn format(source: &Arc<Source>) -> Result<String, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    parse(source, &mut diagnostics);
    if !diagnostics.0.is_empty() {
        return Err(diagnostics);
    }
    let Ok(pairs) = Grammar::parse(Rule::file, &source.text) else { return Err(diagnostics) };
    let mut structure = Structure { text: &source.text, tokens: BTreeMap::new(), starts: BTreeMap::new() };
    for pair in pairs {
        structure.record(pair, Rule::file);
    }
    let mut lines = split_lines(&structure);
    separate_items(&mut lines);
    Ok(print(&lines))
}

/// What the parse says about the text at each offset.
struct Structure<'t> {
    text: &'t str,
    /// The tokens that lexing alone would get wrong.
    tokens: BTreeMap<usize, Token<'t>>,
    starts: BTreeMap<usize, Start>,
}

impl<'t> Structure<'t> {
    fn record(&mut self, pair: Pair<'t>, parent: Rule) {
        let rule = pair.as_rule();
        let span = span_of(&pair);
        if let Some(start) = start_of(rule, parent) {
            self.starts.insert(span.start, start);
        }
        if let Some(role) = role_as_one_token(rule, parent) {
            self.tokens.insert(span.start, Token { text: pair.as_str(), role });
            return;
        }
        match rule {
            _ if is_block(rule) => self.record_character(span.end - 1, Role::CloseBlock),
            Rule::group | Rule::list | Rule::map => self.record_character(span.start, Role::Open),
            Rule::path if pair.as_str().starts_with('[') => self.record_character(span.start, Role::Open),
            Rule::entry => {
                if let Some(colon) = colon_after_key(&pair) {
                    self.record_character(colon.start, Role::Suffix);
                }
            }
            // The colon after a key is an operator to the grammar, and has been recorded with its entry.
            Rule::operator => {
                self.tokens.entry(span.start).or_insert(Token { text: pair.as_str(), role: Role::Word });
            }
            _ => {}
        }
        for inner in pair.into_inner() {
            self.record(inner, rule);
        }
    }

    fn record_character(&mut self, offset: usize, role: Role) {
        if let Some(text) = self.text.get(offset..=offset) {
            self.tokens.insert(offset, Token { text, role });
        }
    }

    fn token_at(&self, offset: usize) -> Token<'t> {
        self.tokens.get(&offset).copied().unwrap_or_else(|| first_token(&self.text[offset..]))
    }
}

fn is_block(rule: Rule) -> bool {
    matches!(rule, Rule::block | Rule::inner_block | Rule::field_set | Rule::kind_set)
}

fn start_of(rule: Rule, parent: Rule) -> Option<Start> {
    match (parent, rule) {
        (_, Rule::file | Rule::open_brace | Rule::name) => None,
        (Rule::file, Rule::import) => Some(Start::Import),
        (Rule::file, Rule::param | Rule::function) => Some(Start::Param),
        (Rule::file, Rule::waiver) => Some(Start::Waiver),
        (Rule::file, _) => Some(Start::Definition),
        _ if is_block(parent) => Some(Start::Statement),
        _ => None,
    }
}

/// The role of a pair that is printed whole, as it was written.
fn role_as_one_token(rule: Rule, parent: Rule) -> Option<Role> {
    match rule {
        Rule::kind
        | Rule::name
        | Rule::duration
        | Rule::condition_type
        | Rule::message
        | Rule::type_name
        | Rule::alias_name
        | Rule::integer
        | Rule::date => Some(Role::Word),
        Rule::equals if parent == Rule::item_key => Some(Role::Glue),
        Rule::optional if parent == Rule::field => Some(Role::Suffix),
        Rule::optional | Rule::prefix => Some(Role::Prefix),
        Rule::open_brace => Some(Role::OpenBlock),
        _ => None,
    }
}

/// The first `:` of a map's entry that belongs to no `?`.
fn colon_after_key(entry: &Pair<'_>) -> Option<Span> {
    let tokens = entry.clone().into_inner().flat_map(Pair::into_inner);
    let mut open_choices = 0;
    for operator in tokens.filter(|token| token.as_rule() == Rule::operator) {
        match operator.as_str() {
            "?" => open_choices += 1,
            ":" if open_choices == 0 => return Some(span_of(&operator)),
            ":" => open_choices -= 1,
            _ => {}
        }
    }
    None
}

fn first_token(text: &str) -> Token<'_> {
    if text.starts_with('#') || text.starts_with("//") {
        let line_end = text.find(['\n', '\r']).unwrap_or(text.len());
        return Token { text: &text[..line_end], role: Role::Comment };
    }
    let text = Grammar::parse(Rule::token, text).map_or(text, |pairs| pairs.as_str());
    let role = match text {
        "," | ":" => Role::Suffix,
        "." => Role::Glue,
        "(" | "[" => Role::OpenSuffix,
        ")" | "]" | "}" => Role::Close,
        _ => Role::Word,
    };
    Token { text, role }
}

fn split_lines<'t>(structure: &Structure<'t>) -> Vec<Line<'t>> {
    let text = structure.text;
    let mut lines: Vec<Line<'t>> = Vec::new();
    let mut offset = 0;
    // The last token opened a block, or is a comment on the same line as one that did.
    let mut after_brace = false;
    while let Some(skipped) = text[offset..].find(|c| !" \t\r\n".contains(c)) {
        let space = &text[offset..offset + skipped];
        let newlines = space.matches('\n').count().max(space.matches('\r').count());
        offset += skipped;
        let token = structure.token_at(offset);
        let start = structure.starts.get(&offset).copied();
        let starts_line = match token.role {
            _ if lines.last().is_none_or(Line::ends_in_comment) => true,
            Role::OpenBlock => false,
            Role::CloseBlock => !after_brace,
            _ => newlines > 0 || start.is_some(),
        };
        if starts_line {
            let blank_before = newlines > 1 && !after_brace && token.role != Role::CloseBlock && !lines.is_empty();
            lines.push(Line { tokens: Vec::new(), blank_before, start });
        }
        if let Some(line) = lines.last_mut() {
            line.tokens.push(Token { text: token.text.trim_end(), ..token });
        }
        after_brace = token.role == Role::OpenBlock || (after_brace && !starts_line && token.role == Role::Comment);
        offset += token.text.len();
    }
    lines
}

/// Puts a blank line between items, except within a run of imports, of params and functions, or of waivers.
/// A comment stays with the item below it.
fn separate_items(lines: &mut [Line<'_>]) {
    let mut previous = None;
    for index in 0..lines.len() {
        let Some(item @ (Start::Import | Start::Param | Start::Waiver | Start::Definition)) = lines[index].start else {
            continue;
        };
        let mut first = index;
        while first > 0 && !lines[first].blank_before && lines[first - 1].is_comment() {
            first -= 1;
        }
        let continues_run = previous == Some(item) && item != Start::Definition;
        if previous.is_some() && !continues_run {
            lines[first].blank_before = true;
        }
        previous = Some(item);
    }
}

fn print(lines: &[Line<'_>]) -> String {
    let mut text = String::new();
    let mut nesting = Nesting::default();
    for (index, line) in lines.iter().enumerate() {
        let next_code = lines[index..].iter().find(|line| !line.is_comment()).unwrap_or(line);
        let indent = nesting.indent_of(line, next_code);
        nesting.advance(line, indent);
        print_line(&mut text, line, indent);
    }
    text
}

/// What the lines so far have left open.
#[derive(Default)]
struct Nesting {
    blocks: usize,
    /// For each open bracket, the indentation of the line that opened it.
    brackets: Vec<usize>,
    /// The current statement has a clause on a line of its own.
    in_clause: bool,
}

impl Nesting {
    /// `code` is `line` itself or, if that is a comment, the next line that is not. The two are indented alike.
    fn indent_of(&self, line: &Line<'_>, code: &Line<'_>) -> usize {
        if let Some(&opener) = self.brackets.last() {
            return if line.first_role() == Some(Role::Close) { opener } else { opener + 1 };
        }
        if line.first_role() == Some(Role::CloseBlock) {
            return self.blocks.saturating_sub(1);
        }
        if code.start.is_some() || matches!(code.first_role(), Some(Role::Comment | Role::CloseBlock | Role::OpenBlock))
        {
            return self.blocks;
        }
        // A clause on a line of its own is indented once, and the lines that continue it twice.
        if self.in_clause && !code.starts_clause() { self.blocks + 2 } else { self.blocks + 1 }
    }

    fn advance(&mut self, line: &Line<'_>, indent: usize) {
        if self.brackets.is_empty() && !line.is_comment() {
            self.in_clause = line.start.is_none() && (self.in_clause || line.starts_clause());
        }
        for token in &line.tokens {
            match token.role {
                Role::Open | Role::OpenSuffix => self.brackets.push(indent),
                Role::Close => {
                    self.brackets.pop();
                }
                Role::OpenBlock => self.blocks += 1,
                Role::CloseBlock => self.blocks = self.blocks.saturating_sub(1),
                Role::Word | Role::Comment | Role::Suffix | Role::Prefix | Role::Glue => {}
            }
        }
    }
}

fn print_line(text: &mut String, line: &Line<'_>, indent: usize) {
    if line.blank_before {
        text.push('\n');
    }
    text.push_str(&"  ".repeat(indent));
    let mut previous = None;
    for token in &line.tokens {
        if previous.is_some_and(|previous| has_space_between(previous, token.role)) {
            text.push(' ');
        }
        text.push_str(&token.text.replace("\r\n", "\n"));
        previous = Some(token.role);
    }
    text.push('\n');
}

fn has_space_between(left: Role, right: Role) -> bool {
    let joins_next = matches!(left, Role::Prefix | Role::Glue | Role::Open | Role::OpenSuffix | Role::OpenBlock);
    let joins_previous = matches!(right, Role::Suffix | Role::Glue | Role::OpenSuffix | Role::Close);
    right == Role::Comment || !(joins_next || joins_previous)
}
