//! What surrounds the cursor. It goes by the text, since the line being written seldom parses.

use regex::Regex;

use super::analysis::Analysis;
use crate::compile::kinds;
use crate::compile::outline::Sort;
use crate::ir::KindPattern;
use crate::schema::{Catalog, Schema, Shape, Type};

/// How many `let`s and loop variables are followed.
const MAX_HOPS: usize = 8;
const CHAIN: &str = r#"[A-Za-z_@][\w.?@]*(?:\[[^\]\n]*\][\w.?]*)*"#;

pub struct Cursor<'c> {
    pub analysis: &'c Analysis,
    pub offset: usize,
}

fn last_capture<'t>(pattern: &str, text: &'t str) -> Option<regex::Match<'t>> {
    Regex::new(pattern).ok()?.captures_iter(text).last()?.get(1)
}

pub fn is_braceless(item: &str) -> bool {
    ["fn ", "param ", "waive "].iter().any(|start| item.starts_with(start))
}

impl<'c> Cursor<'c> {
    pub fn before(&self) -> &'c str {
        &self.analysis.source.text[..self.offset]
    }

    pub fn after(&self) -> &'c str {
        &self.analysis.source.text[self.offset..]
    }

    /// The current line, up to the cursor.
    pub fn line(&self) -> &'c str {
        self.before().rsplit('\n').next().unwrap_or_default().trim_start()
    }

    /// The text from the start of the enclosing item to the cursor; `None` between items.
    pub fn item(&self) -> Option<&'c str> {
        let start = last_capture(r"(?m)^[ \t]*((?:rule|kinds?|fields|fn|param|waive)[ \t])", self.before())?.start();
        let item = &self.before()[start..];
        if is_braceless(item) {
            return (!item.contains('\n') || self.before().rsplit('\n').next()?.starts_with(' ')).then_some(item);
        }
        let opened = item.matches('{').count();
        let closed = item.matches('}').count();
        (opened == 0 || opened > closed).then_some(item)
    }

    /// The cursor moved to the end of the word that it is in, and that word.
    pub fn word(&self, is_part: fn(char) -> bool) -> (Cursor<'c>, &'c str) {
        let text = &self.analysis.source.text;
        let end = text[self.offset..].find(|c| !is_part(c)).map_or(text.len(), |length| self.offset + length);
        (Cursor { analysis: self.analysis, offset: end }, &text[self.before().trim_end_matches(is_part).len()..end])
    }

    /// The path or chain of fields that the cursor is at the end of.
    pub fn chain(&self) -> &'c str {
        last_capture(&format!("({CHAIN})$"), self.line()).map_or("", |chain| chain.as_str())
    }

    /// Whether the cursor is among a statement's paths, rather than in an expression.
    pub fn is_in_path(&self) -> bool {
        let line = self.line();
        let takes_paths = [
            "immutable ",
            "require ",
            "rotate on ",
            "grow only ",
            "restart users on ",
            "set ",
            "default ",
            "except ",
            "used by ",
            "held by ",
        ]
        .iter()
        .any(|start| line.starts_with(start));
        // The `=` of `[name="app"]` has no space before it.
        takes_paths && ![" =", " if ", " else "].iter().any(|end| line.contains(end))
    }

    fn shapes_of(&self, kinds: Option<regex::Match<'_>>) -> Vec<Shape<'c>> {
        let words = kinds.iter().flat_map(|kinds| kinds.as_str().split([',', ' ', '\n']));
        let shapes: Vec<Shape<'c>> = words
            .flat_map(|word| self.kinds_named(word))
            .flat_map(|kind| self.analysis.catalog.matching(&kind.group, kind.version.as_deref(), &kind.kind))
            .map(Schema::shape)
            .collect();
        if shapes.is_empty() { vec![Catalog::unknown_kind()] } else { shapes }
    }

    /// The kind that `word` is, or the kinds of the set that it names.
    fn kinds_named(&self, word: &str) -> Vec<KindPattern> {
        for definition in self.analysis.compiled.definitions.iter().rev() {
            if let Sort::KindSet(kinds) = &definition.sort
                && definition.name.text() == word
            {
                return kinds.clone();
            }
        }
        kinds::parse(word).into_iter().collect()
    }

    /// What `@name` stands for in `root`, if that is the shape of a whole object.
    fn alias(&self, root: Shape<'c>, name: &str) -> Option<Shape<'c>> {
        let schema = self.analysis.catalog.all().find(|schema| schema.shape().is(root))?;
        let aliases = self.analysis.compiled.rules.facts_of_kind(&schema.kind).flat_map(|facts| &facts.aliases);
        root.at(&aliases.filter(|alias| alias.name == name).last()?.path.0)
    }

    fn kinds_after(&self, opening: &str, text: &str) -> Vec<Shape<'c>> {
        self.shapes_of(last_capture(&format!(r"{opening}\s+([\w./*-]+(?:(?: kinds)?\s*,\s*[\w./*-]+)*)"), text))
    }

    /// The shapes that `chain` stands for.
    pub fn resolve(&self, chain: &str) -> Vec<Shape<'c>> {
        let item = self.item().unwrap_or_default();
        if !self.is_in_path() {
            self.resolve_name(chain, item, 0)
        } else if self.line().starts_with("used by ") || self.line().starts_with("held by ") {
            self.descend(self.kinds_after("by", self.line()), chain)
        } else {
            self.resolve_name(&format!("self.{chain}"), item, 0)
        }
    }

    fn resolve_name(&self, chain: &str, item: &str, hops: usize) -> Vec<Shape<'c>> {
        if hops > MAX_HOPS {
            return Vec::new();
        }
        let (root, rest) = chain.split_at(chain.find(['.', '[']).unwrap_or(chain.len()));
        let roots = match root {
            "self" | "oldSelf" => self.kinds_after(r"^(?:(?:rule|waive)\s+\S+\s+for|kind)", item),
            "it" => self.kinds_after(r"=\s*all", item),
            variable => self.resolve_variable(variable, item, hops),
        };
        self.descend(roots, rest)
    }

    /// A macro's variable, or a `let`.
    fn resolve_variable(&self, variable: &str, item: &str, hops: usize) -> Vec<Shape<'c>> {
        let name = regex::escape(variable);
        let in_macro =
            format!(r"({CHAIN})(?:\.orValue\(\[\]\))?\.(?:all|exists|exists_one|filter|map|sortBy)\(\s*{name}\s*,");
        if let Some(range) = last_capture(&in_macro, item) {
            let lists = self.resolve_name(range.as_str(), item, hops + 1);
            return lists.into_iter().map(|list| if list.ty == Type::List { list.item() } else { list }).collect();
        }
        match last_capture(&format!(r"let\s+{name}\s*=\s*({CHAIN})"), item) {
            Some(value) if value.as_str() == "all" => self.kinds_after(&format!(r"let\s+{name}\s*=\s*all"), item),
            Some(value) => self.resolve_name(value.as_str(), item, hops + 1),
            None => Vec::new(),
        }
    }

    fn descend(&self, mut shapes: Vec<Shape<'c>>, chain: &str) -> Vec<Shape<'c>> {
        let Ok(steps) = Regex::new(r"\[[^\]]*\]|@?\w+") else { return Vec::new() };
        for step in steps.find_iter(chain).map(|step| step.as_str()) {
            let child = |shape: Shape<'c>| match shape.ty {
                Type::List | Type::Map if step.starts_with('[') => Some(shape.item()),
                // The result of `all` is known by its items.
                _ if step.starts_with('[') => Some(shape),
                _ if step.starts_with('@') => self.alias(shape, &step[1..]),
                _ => shape.field(step),
            };
            shapes = shapes.into_iter().filter_map(child).collect();
        }
        shapes
    }
}
