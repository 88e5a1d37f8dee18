//! Keywords, kinds, names and field paths.

use std::collections::BTreeMap;

use lsp_types::{CompletionItem, CompletionItemKind as Sort, TextEdit};

use super::cursor::Cursor;
use super::positions;
use crate::compile::importable_files;
use crate::ir::{Function, Style};
use crate::schema::Type;
use crate::source::Span;
use crate::syntax::{ITEM_WORDS, STATEMENT_WORDS};

const CLAUSES: [&str; 9] = ["else", "deny", "warn", "recreate", "orphan", "except", "once set", "if", "change"];
const MACROS: [&str; 5] = ["all", "exists", "exists_one", "filter", "map"];

/// Each label, with its sort and a word about it.
type Offers = BTreeMap<String, (Sort, String)>;

fn offer<L: ToString, D: ToString>(sort: Sort, labels: impl IntoIterator<Item = (L, D)>) -> Offers {
    labels.into_iter().map(|(label, detail)| (label.to_string(), (sort, detail.to_string()))).collect()
}

fn functions(is_wanted: impl Fn(Style) -> bool) -> Offers {
    let wanted =
        Function::ALL.iter().filter(|function| function.style() == Style::Either || is_wanted(function.style()));
    offer(Sort::FUNCTION, wanted.map(|function| (function.name(), function.signature_text())))
}

pub fn complete(cursor: &Cursor<'_>) -> Vec<CompletionItem> {
    let line = cursor.line();
    let token = &line[line.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "./*-".contains(c)).len()..];
    let lead = line[..line.len() - token.len()].trim_end();
    let is_head = line.starts_with("rule ") || line.starts_with("kind ");
    let lists_kinds = (is_head && !line.contains('"') && !line.contains(" where "))
        || (line.contains(" by ") && !line.contains(" at "));
    let wants_kind = lead == "kind"
        || lead.ends_with("= all")
        || (lists_kinds && (lead.ends_with(" for") || lead.ends_with(" by") || lead.ends_with(',')));
    let word = &line[line.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len()..];
    let (replaced, offers) = match cursor.item() {
        _ if line.starts_with('#') => (word, Offers::new()),
        _ if line.starts_with("import \"") => (token, offer(Sort::MODULE, importable_files().map(|name| (name, "")))),
        _ if wants_kind => {
            (token, offer(Sort::CLASS, cursor.analysis.catalog.all().map(|schema| (&schema.kind, &schema.version))))
        }
        None => (word, offer(Sort::KEYWORD, ITEM_WORDS)),
        Some(item) if line == word && item.contains('{') && !item.starts_with("fields") => {
            (word, offer(Sort::KEYWORD, STATEMENT_WORDS))
        }
        Some(item) if !item.contains('{') && !item.contains("where") => {
            (word, offer(Sort::KEYWORD, ["for", "in", "named", "labelled", "where"].map(|word| (word, ""))))
        }
        Some(item) => (word, in_statement(cursor, item)),
    };
    let range =
        positions::range(&cursor.analysis.source.text, Span::new(cursor.offset - replaced.len(), cursor.offset));
    let item = |(label, (sort, detail)): (String, (Sort, String))| CompletionItem {
        text_edit: Some(TextEdit::new(range, label.clone()).into()),
        kind: Some(sort),
        detail: Some(detail).filter(|detail| !detail.is_empty()),
        label,
        ..CompletionItem::default()
    };
    offers.into_iter().map(item).collect()
}

fn in_statement(cursor: &Cursor<'_>, item: &str) -> Offers {
    let holder = cursor.chain().rsplit_once('.').map(|(holder, _)| holder);
    let shapes =
        if holder.is_some() || cursor.is_in_path() { cursor.resolve(holder.unwrap_or_default()) } else { Vec::new() };
    let mut offers = offer(
        Sort::FIELD,
        shapes.iter().flat_map(|shape| shape.declared_fields()).map(|(name, field)| (name, field.ty.name())),
    );
    match (holder, cursor.is_in_path()) {
        (Some(_), true) => {}
        (Some(_), false) if shapes.iter().any(|shape| shape.ty == Type::Struct) => {
            let is_object = offers.contains_key("apiVersion") && offers.contains_key("metadata");
            offers.extend(offer(
                Sort::METHOD,
                ["label", "annotation"].into_iter().filter(|_| is_object).map(|name| (name, "a string or null")),
            ));
        }
        (Some(_), false) => offers.extend(
            functions(|style| style == Style::Method)
                .into_iter()
                .chain(offer(Sort::METHOD, MACROS.map(|name| (name, "item, EXPR")))),
        ),
        (None, true) => offers.extend(offer(Sort::KEYWORD, CLAUSES.map(|word| (word, "")))),
        (None, false) => {
            let lets = item.lines().filter_map(|line| line.trim().strip_prefix("let ")?.split([' ', '=']).next());
            offers.extend(offer(
                Sort::VARIABLE,
                lets.chain(["self", "oldSelf", "request", "has"]).map(|name| (name, "")),
            ));
            offers.extend(
                functions(|style| style == Style::Global)
                    .into_iter()
                    .chain(offer(Sort::KEYWORD, CLAUSES[..3].iter().map(|word| (word, "")))),
            );
        }
    }
    offers
}
