//! Keywords, kinds, names and field paths.

use std::collections::{BTreeMap, BTreeSet};

use lsp_types::{CompletionItem, CompletionItemKind as Sort, TextEdit};

use super::cursor::{Cursor, is_braceless};
use super::positions;
use crate::compile::{importable_files, outline};
use crate::ir::{Function, Style};
use crate::schema::{Shape, Type};
use crate::source::Span;
use crate::syntax::{ITEM_WORDS, STATEMENT_WORDS};

const CLAUSES: [&str; 11] =
    ["as quantity", "as version", "else", "deny", "warn", "recreate", "orphan", "except", "once set", "if", "change"];
const MACROS: [&str; 5] = ["all", "exists", "exists_one", "filter", "map"];

/// Each label, with its sort and a word about it.
type Offers = BTreeMap<String, (Sort, String)>;

fn offer<L: ToString, D: ToString>(sort: Sort, labels: impl IntoIterator<Item = (L, D)>) -> Offers {
    labels.into_iter().map(|(label, detail)| (label.to_string(), (sort, detail.to_string()))).collect()
}

fn keywords(words: &[&str]) -> Offers {
    offer(Sort::KEYWORD, words.iter().map(|word| (word, "")))
}

fn functions(style: Style) -> Offers {
    let wanted = Function::ALL.iter().filter(|function| [Style::Either, style].contains(&function.style()));
    offer(Sort::FUNCTION, wanted.map(|function| (function.name(), function.signature_text())))
}

/// The end of `line` that is made of letters, digits and `others`.
fn last_word<'l>(line: &'l str, others: &str) -> &'l str {
    &line[line.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || others.contains(c)).len()..]
}

pub fn complete(cursor: &Cursor<'_>) -> Vec<CompletionItem> {
    let (replaced, offers) = offers_at(cursor);
    let span = Span::new(cursor.offset - replaced.len(), cursor.offset);
    let range = positions::range(&cursor.analysis.source.text, span);
    let item = |(label, (sort, detail)): (String, (Sort, String))| CompletionItem {
        text_edit: Some(TextEdit::new(range, label.clone()).into()),
        kind: Some(sort),
        detail: if detail.is_empty() { None } else { Some(detail) },
        label,
        ..CompletionItem::default()
    };
    offers.into_iter().map(item).collect()
}

/// The text before the cursor that an offer replaces, and the offers.
fn offers_at<'c>(cursor: &Cursor<'c>) -> (&'c str, Offers) {
    let line = cursor.line();
    let word = last_word(line, "_@");
    let path = last_word(line, "./*-");
    if line.starts_with('#') {
        return (word, Offers::new());
    }
    if line.starts_with("import \"") {
        return (path, offer(Sort::MODULE, importable_files().map(|name| (name, ""))));
    }
    let is_in_kind_set = cursor.item().is_some_and(|item| item.starts_with("kinds ") && item.contains('{'));
    if is_in_kind_set || expects_kind(line, path) {
        let mut offers =
            offer(Sort::CLASS, cursor.analysis.catalog.all().map(|schema| (&schema.kind, &schema.version)));
        let sets = defined(cursor, |sort| matches!(sort, outline::Sort::KindSet(_)));
        offers.extend(offer(Sort::CLASS, sets.into_iter().map(|name| (format!("{name} kinds"), ""))));
        return (path, offers);
    }
    if line.strip_suffix(path) == Some("waive ") {
        let rules = cursor.analysis.compiled.rules.names().into_iter().chain(["server"]);
        return (path, offer(Sort::REFERENCE, rules.map(|name| (name, ""))));
    }
    let offers = match cursor.item() {
        None => offer(Sort::KEYWORD, ITEM_WORDS),
        Some(item) if line == word && item.contains('{') && !item.starts_with("fields") => {
            offer(Sort::KEYWORD, STATEMENT_WORDS)
        }
        Some(item) if item.starts_with("waive") && !item.contains("where") => {
            keywords(&["for", "in", "not in", "named", "labelled", "where", "until", "because"])
        }
        Some(item) if !is_braceless(item) && !item.contains('{') && !item.contains("where") => {
            keywords(&["for", "in", "not in", "named", "labelled", "where"])
        }
        Some(item) => in_statement(cursor, item),
    };
    (word, offers)
}

/// `begun` is what has been typed of the kind.
fn expects_kind(line: &str, begun: &str) -> bool {
    let lead = line[..line.len() - begun.len()].trim_end();
    let is_head = ["rule ", "kind ", "waive "].iter().any(|start| line.starts_with(start));
    let lists_selected = is_head && !line.contains('"') && !line.contains(" where ");
    let lists_referrers = (line.starts_with("used by ") || line.starts_with("held by ")) && !line.contains(" at ");
    let starts_entry = [" for", " by", ","].iter().any(|ending| lead.ends_with(ending));
    lead == "kind" || lead.ends_with("= all") || ((lists_selected || lists_referrers) && starts_entry)
}

fn in_statement(cursor: &Cursor<'_>, item: &str) -> Offers {
    if let Some((holder, _)) = cursor.chain().rsplit_once('.') {
        let shapes = cursor.resolve(holder);
        let mut offers = fields(&shapes);
        if !cursor.is_in_path() {
            offers.extend(methods(&shapes, &offers));
            offers.extend(aliases(cursor, &format!("{holder}.")));
        }
        offers
    } else if cursor.is_in_path() {
        let mut offers = fields(&cursor.resolve(""));
        offers.extend(aliases(cursor, ""));
        offers.extend(keywords(&CLAUSES));
        offers
    } else {
        let lets = item.lines().filter_map(|line| line.trim().strip_prefix("let ")?.split([' ', '=']).next());
        let mut offers =
            offer(Sort::VARIABLE, lets.chain(["self", "oldSelf", "request", "has"]).map(|name| (name, "")));
        offers.extend(functions(Style::Global));
        offers.extend(offer(
            Sort::FUNCTION,
            defined(cursor, |sort| *sort == outline::Sort::Function).into_iter().map(|name| (name, "fn")),
        ));
        offers.extend(offer(
            Sort::CONSTANT,
            defined(cursor, |sort| *sort == outline::Sort::Param).into_iter().map(|name| (name, "param")),
        ));
        offers.extend(keywords(&["else", "deny", "warn", "if", "reason"]));
        offers
    }
}

/// The names of the items whose sort `is_wanted`.
fn defined<'c>(cursor: &Cursor<'c>, is_wanted: fn(&outline::Sort) -> bool) -> Vec<&'c str> {
    let definitions = cursor.analysis.compiled.definitions.iter();
    definitions.filter(|definition| is_wanted(&definition.sort)).map(|definition| definition.name.text()).collect()
}

/// The aliases that can follow `chain`.
fn aliases(cursor: &Cursor<'_>, chain: &str) -> Offers {
    let all = cursor.analysis.compiled.rules.facts.iter().flat_map(|facts| &facts.aliases);
    let names: BTreeSet<String> = all.map(|alias| format!("@{}", alias.name)).collect();
    let fits = |name: &String| cursor.resolve(&format!("{chain}{name}")).iter().any(|shape| shape.ty != Type::Any);
    offer(Sort::FIELD, names.into_iter().filter(fits).map(|name| (name, "alias")))
}

fn fields(shapes: &[Shape<'_>]) -> Offers {
    let declared = shapes.iter().flat_map(|shape| shape.declared_fields());
    offer(Sort::FIELD, declared.map(|(name, field)| (name, field.ty.name())))
}

fn methods(shapes: &[Shape<'_>], fields: &Offers) -> Offers {
    if shapes.iter().all(|shape| shape.ty != Type::Struct) {
        let mut offers = functions(Style::Method);
        offers.extend(offer(Sort::METHOD, MACROS.map(|name| (name, "item, EXPR"))));
        offers
    } else if fields.contains_key("apiVersion") && fields.contains_key("metadata") {
        offer(Sort::METHOD, ["label", "annotation"].map(|name| (name, "a string or null")))
    } else {
        Offers::new()
    }
}
