//! Kind sets, written out.

use super::context::Context;
use super::load::File;
use crate::diagnostic::Code;
use crate::source::Site;
use crate::syntax::tree::{KindEntry, Word};

const MAX_NESTING: usize = 16;

/// One kind of a list, wherever it was written.
pub struct KindWord<'c> {
    pub file: &'c File,
    pub word: &'c Word,
}

#[derive(Default)]
struct Expansion<'c> {
    kinds: Vec<KindWord<'c>>,
    /// The names of the sets that are being expanded, the outermost first.
    open: Vec<&'c Word>,
    /// The names of those that have been. A set adds nothing the second time.
    done: Vec<&'c Word>,
}

impl<'c> Context<'c> {
    pub fn expand_kinds(&mut self, file: &'c File, entries: &'c [KindEntry]) -> Vec<KindWord<'c>> {
        let mut expansion = Expansion::default();
        self.expand_kinds_into(&mut expansion, file, entries);
        expansion.kinds
    }

    fn expand_kinds_into(&mut self, into: &mut Expansion<'c>, file: &'c File, entries: &'c [KindEntry]) {
        for entry in entries {
            match entry {
                KindEntry::Kind(word)
                    if !into.done.is_empty() && into.kinds.iter().any(|known| known.word.text == word.text) => {}
                KindEntry::Kind(word) => into.kinds.push(KindWord { file, word }),
                KindEntry::Set(name) => self.expand_kind_set(into, file, name),
            }
        }
    }

    fn expand_kind_set(&mut self, into: &mut Expansion<'c>, file: &'c File, name: &'c Word) {
        let site = Site::new(&file.source, name.span);
        let text = name.text.as_str();
        let Some(set) = self.kind_sets.find(file.library, text) else {
            let help = format!("define it with `kinds {text} {{ … }}`, or `import` the file that does");
            self.diagnostics.add(Code::Name, site, format!("there is no kind set named `{text}`")).suggest(
                text,
                self.kind_sets.names(),
                help,
            );
            return;
        };
        let is_this_set = |other: &&Word| std::ptr::eq(*other, &set.item.name);
        if into.open.iter().any(is_this_set) {
            self.diagnostics
                .add(Code::Name, site, format!("the kind set `{text}` contains itself"))
                .help("remove this line");
        } else if into.open.len() >= MAX_NESTING {
            self.diagnostics
                .add(Code::Limit, site, format!("kind sets nest deeper than the limit of {MAX_NESTING} levels"))
                .help("list the kinds themselves");
        } else if set.item.entries.is_empty() {
            self.diagnostics
                .add(Code::InvalidValue, site, format!("the kind set `{text}` is empty"))
                .help("put a kind in it");
        } else if !into.done.iter().any(is_this_set) {
            into.done.push(&set.item.name);
            into.open.push(&set.item.name);
            self.expand_kinds_into(into, set.file, &set.item.entries);
            into.open.pop();
        }
    }
}
