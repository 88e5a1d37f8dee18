//! Field sets, written out.

use super::context::Context;
use super::definitions::Defined;
use super::load::File;
use crate::diagnostic::Code;
use crate::object::Path;
use crate::source::{Site, Span};
use crate::syntax::tree::{Entry, Expr, FieldSet, Word, WrittenPath};

const MAX_ENTRIES: usize = 10_000;
const MAX_NESTING: usize = 16;

/// One path of a list, wherever it was written.
pub struct Expanded<'c> {
    /// The alias that `path` goes on from, until `Scope::expand` has put its path in.
    pub alias: Option<&'c Word>,
    pub path: Path,
    pub file: &'c File,
    pub written: &'c WrittenPath,
    pub optional: bool,
    pub type_name: Option<&'c Word>,
    pub default: Option<&'c Expr>,
    /// The name of the set that brought it into the statement.
    pub through: Option<&'c Word>,
}

#[derive(Default)]
pub struct Expansion<'c> {
    pub fields: Vec<Expanded<'c>>,
    /// Where a bare `fields` stands.
    pub fact_fields: Option<Span>,
    /// How many entries have been looked at, uses of sets included.
    visited: usize,
    /// The uses of sets that are being expanded, the outermost first.
    open: Vec<&'c Word>,
}

/// What the `under`s so far add up to.
#[derive(Clone, Default)]
struct Prefix<'c> {
    alias: Option<&'c Word>,
    path: Path,
}

impl<'c> Context<'c> {
    pub fn expand(&mut self, file: &'c File, entries: &'c [Entry]) -> Expansion<'c> {
        let mut expansion = Expansion::default();
        self.expand_into(&mut expansion, file, entries, &Prefix::default());
        expansion
    }

    fn expand_into(&mut self, into: &mut Expansion<'c>, file: &'c File, entries: &'c [Entry], prefix: &Prefix<'c>) {
        for entry in entries {
            into.visited += 1;
            match entry {
                Entry::FactFields(span) => into.fact_fields = Some(*span),
                Entry::Field { path: written, optional, type_name, default } => {
                    let Prefix { alias, path } = self.join(prefix, file, written);
                    into.fields.push(Expanded {
                        alias,
                        path,
                        file,
                        written,
                        optional: *optional,
                        type_name: type_name.as_ref(),
                        default: default.as_ref(),
                        through: into.open.first().copied(),
                    });
                }
                Entry::Set { name, under } => {
                    let Some(defined) = self.find_set(file, name) else { continue };
                    let site = || Site::new(&file.source, name.span);
                    if into.open.iter().any(|outer| std::ptr::eq(*outer, name)) {
                        self.diagnostics
                            .add(Code::Name, site(), format!("the field set `{}` contains itself", name.text))
                            .help("remove this line");
                        continue;
                    }
                    if into.open.len() >= MAX_NESTING || into.visited > MAX_ENTRIES {
                        let message = format!(
                            "field sets expand beyond the limit of {MAX_ENTRIES} paths or {MAX_NESTING} levels"
                        );
                        self.diagnostics.add(Code::Limit, site(), message);
                        return;
                    }
                    if !file.is_standard() {
                        self.used_sets.insert(name.text.clone());
                    }
                    let prefix = match under {
                        Some(under) => self.join(prefix, file, under),
                        None => prefix.clone(),
                    };
                    into.open.push(name);
                    self.expand_into(into, defined.file, &defined.item.entries, &prefix);
                    into.open.pop();
                }
            }
        }
    }

    fn join(&mut self, prefix: &Prefix<'c>, file: &File, written: &'c WrittenPath) -> Prefix<'c> {
        if let Some(alias) = &written.alias
            && (prefix.alias.is_some() || !prefix.path.0.is_empty())
        {
            self.diagnostics
                .add(Code::Misplaced, Site::new(&file.source, alias.span), "an alias stands at the start of a path")
                .help("use this set without `under`");
        }
        Prefix { alias: prefix.alias.or(written.alias.as_ref()), path: prefix.path.join(&written.path.0) }
    }

    /// The set that `name` means in `file`. Reports it if there is none.
    fn find_set(&mut self, file: &File, name: &Word) -> Option<Defined<'c, FieldSet>> {
        let text = name.text.as_str();
        if let Some(defined) = self.field_sets.find(file.library, text) {
            return Some(defined);
        }
        let known = self.field_sets.names();
        let help = format!("define it with `fields {text} {{ … }}`, or `import` the file that does");
        self.diagnostics
            .add(Code::Name, Site::new(&file.source, name.span), format!("there is no field set named `{text}`"))
            .suggest(text, known, help);
        None
    }
}
