//! Item and statement pairs to trees.

use super::builder::Builder;
use super::grammar::{Pair, Rule, alias_word, part, parts, span_of, word};
use super::literal::{self, InvalidLiteral};
use super::tree::{
    self, Block, Condition, Entry, Expr, FieldSet, Function, Grow, Immutable, Item, KindEntry, KindSet, Measure,
    Message, MessagePart, Outcome, OutcomeKind, Referrers, Relation, Selection, Set, Statement, StatementKind, Waiver,
    Word, WrittenPath,
};
use crate::diagnostic::Code;
use crate::source::Span;

fn word_of(pair: &Pair<'_>, rule: Rule) -> Option<Word> {
    part(pair, rule).map(|part| word(&part))
}

fn kinds(pair: &Pair<'_>) -> Vec<KindEntry> {
    parts(pair, Rule::kinds).flat_map(|kinds| kind_entries(&kinds)).collect()
}

fn kind_entries(list: &Pair<'_>) -> Vec<KindEntry> {
    let entries = list.clone().into_inner().filter_map(|entry| match entry.as_rule() {
        Rule::kind => Some(KindEntry::Kind(word(&entry))),
        Rule::kinds_use => word_of(&entry, Rule::name).map(KindEntry::Set),
        _ => None,
    });
    entries.collect()
}

fn measure(statement: &Pair<'_>) -> Option<Measure> {
    let clause = part(statement, Rule::measure)?;
    Some(if part(&clause, Rule::kw_version).is_some() { Measure::Version } else { Measure::Quantity })
}

fn relation(statement: &Pair<'_>) -> Option<Relation> {
    match part(statement, Rule::relation)?.as_str() {
        "used" => Some(Relation::Used),
        "held" => Some(Relation::Held),
        "written" => Some(Relation::Written),
        "owned" => Some(Relation::Owned),
        _ => None,
    }
}

impl Builder<'_> {
    pub(super) fn item(&mut self, pair: Pair<'_>) -> Option<Item> {
        let span = span_of(&pair);
        match pair.as_rule() {
            Rule::import => Some(Item::Import { path: self.string(&part(&pair, Rule::string)?), span }),
            Rule::field_set => {
                self.report_broken(&pair);
                let entries = parts(&pair, Rule::field).filter_map(|field| self.field(&field)).collect();
                Some(Item::Fields(FieldSet { name: word_of(&pair, Rule::name)?, entries, span }))
            }
            Rule::kind_facts => Some(Item::Kind { kinds: kinds(&pair), body: self.block(&part(&pair, Rule::block)?) }),
            Rule::policy => Some(Item::Rule(Box::new(tree::Rule {
                name: word_of(&pair, Rule::name)?,
                selection: self.selection(&part(&pair, Rule::selection)?),
                body: self.block(&part(&pair, Rule::block)?),
                span,
            }))),
            Rule::kind_set => {
                self.report_broken(&pair);
                Some(Item::Kinds(KindSet { name: word_of(&pair, Rule::name)?, entries: kind_entries(&pair), span }))
            }
            Rule::function => self.function(&pair).map(Item::Function),
            Rule::param => self.function(&pair).map(Item::Param),
            Rule::waiver => Some(Item::Waiver(Box::new(Waiver {
                rule: word_of(&pair, Rule::name)?,
                selection: self.selection(&part(&pair, Rule::selection)?),
                until: part(&pair, Rule::until).and_then(|until| word_of(&until, Rule::date)),
                reason: self.string(&part(&pair, Rule::string)?),
            }))),
            Rule::broken_head | Rule::broken_item => {
                self.mistake(Rule::lone_item, span);
                None
            }
            // The body of a rule whose head is broken may have mistakes of its own.
            Rule::block => {
                self.block(&pair);
                None
            }
            _ => None,
        }
    }

    fn function(&mut self, pair: &Pair<'_>) -> Option<Function> {
        let parameters = parts(pair, Rule::parameters).flat_map(|list| parts(&list, Rule::field_name));
        Some(Function {
            name: word_of(pair, Rule::field_name)?,
            parameters: parameters.map(|name| word(&name)).collect(),
            body: self.value(pair)?,
            span: span_of(pair),
        })
    }

    /// Reports what did not parse inside a pair of braces, and says whether there was any.
    fn report_broken(&mut self, braces: &Pair<'_>) -> bool {
        let before = self.diagnostics.0.len();
        for inner in braces.clone().into_inner() {
            match inner.as_rule() {
                Rule::broken_statement => self.mistake(Rule::lone_statement, span_of(&inner)),
                Rule::broken_kind => self.mistake(Rule::lone_kind, span_of(&inner)),
                Rule::broken_field => self.mistake(Rule::lone_field, span_of(&inner)),
                // The body of a `when` whose head is broken may have mistakes of its own.
                Rule::inner_block => {
                    self.block(&inner);
                }
                Rule::unclosed => {
                    let brace = part(braces, Rule::open_brace).map_or(Span::default(), |brace| span_of(&brace));
                    self.error(Code::Syntax, brace, "this `{` is never closed")
                        .help("add a `}` after the block's last line");
                }
                _ => {}
            }
        }
        self.diagnostics.0.len() > before
    }

    fn block(&mut self, pair: &Pair<'_>) -> Block {
        let incomplete = self.report_broken(pair);
        let mut statements = Vec::new();
        for inner in pair.clone().into_inner() {
            if let Some(kind) = self.statement(&inner) {
                statements.push(Statement { kind, span: span_of(&inner) });
            }
        }
        Block { statements, incomplete }
    }

    fn statement(&mut self, pair: &Pair<'_>) -> Option<StatementKind> {
        use StatementKind as Kind;
        Some(match pair.as_rule() {
            Rule::immutable => Kind::Immutable(Immutable {
                paths: self.paths(pair),
                except: part(pair, Rule::except).map(|except| self.paths(&except)).unwrap_or_default(),
                once_set: part(pair, Rule::once_set).is_some(),
                guard: self.clause(pair, Rule::guard),
                outcome: self.outcome(pair),
            }),
            Rule::rotate => Kind::Rotate(self.paths(pair)),
            Rule::collect => Kind::Collect(word_of(pair, Rule::duration)?),
            Rule::subresource => Kind::Subresource(word_of(pair, Rule::field_name)?, self.outcome(pair)),
            Rule::grow => Kind::Grow(Grow {
                paths: self.paths(pair),
                measure: measure(pair),
                guard: self.clause(pair, Rule::guard),
                outcome: self.outcome(pair),
            }),
            Rule::undeletable => {
                Kind::Undeletable { guard: self.clause(pair, Rule::guard), outcome: self.outcome(pair) }
            }
            Rule::restart => Kind::Restart(self.paths(pair)),
            Rule::expand => Kind::ExpandClaims,
            Rule::alias => Kind::Alias { name: alias_word(&part(pair, Rule::alias_name)?), path: self.path_in(pair)? },
            Rule::require if part(pair, Rule::once_set).is_some() => {
                Kind::RequireOnceSet(self.paths(pair), self.outcome(pair))
            }
            Rule::require => Kind::Require(self.paths(pair), self.outcome(pair)),
            Rule::assert => Kind::Assert(self.value(pair)?, self.outcome(pair)),
            Rule::let_all => {
                Kind::LetAll(word_of(pair, Rule::field_name)?, self.selection(&part(pair, Rule::selection)?))
            }
            Rule::let_value => Kind::Let(word_of(pair, Rule::field_name)?, self.value(pair)?),
            Rule::set => Kind::Set(Set {
                path: self.path_in(pair)?,
                value: self.value(pair)?,
                force: part(pair, Rule::kw_force).is_some(),
                guard: self.clause(pair, Rule::guard),
            }),
            Rule::condition => Kind::Condition(Condition {
                name: word_of(pair, Rule::condition_type)?,
                value: self.value(pair)?,
                reason: self.clause(pair, Rule::reason),
                message: self.message(pair),
            }),
            Rule::when => Kind::When {
                condition: self.value(pair)?,
                hold: word_of(pair, Rule::duration),
                actions: self.block(&part(pair, Rule::inner_block)?),
            },
            Rule::warn => Kind::Warn(self.message(pair)?),
            Rule::delete => Kind::Delete,
            Rule::run => {
                Kind::Run { cron_job: self.string(&part(pair, Rule::string)?), most: word_of(pair, Rule::position) }
            }
            Rule::default_set | Rule::default => Kind::Default(self.field(pair)?),
            Rule::unused => Kind::UsedByNothing,
            Rule::referrers => Kind::Referrers(Referrers {
                relation: relation(pair)?,
                kinds: kinds(pair),
                paths: self.paths(pair),
                namespace: self.clause(pair, Rule::in_namespace),
                name: self.clause(pair, Rule::computed_name),
                guard: self.clause(pair, Rule::guard),
            }),
            Rule::ready => Kind::Ready(self.clause(pair, Rule::guard)?),
            Rule::failed => Kind::Failed(self.clause(pair, Rule::guard)?),
            Rule::opaque => Kind::Opaque(self.paths(pair)),
            Rule::holds_data => Kind::HoldsData {
                in_dependents: part(pair, Rule::dependents).is_some(),
                guard: self.clause(pair, Rule::guard),
            },
            _ => return None,
        })
    }

    fn value(&mut self, pair: &Pair<'_>) -> Option<Expr> {
        part(pair, Rule::expression).or_else(|| part(pair, Rule::field_expression)).map(|inner| self.expression(inner))
    }

    fn clause(&mut self, pair: &Pair<'_>, rule: Rule) -> Option<Expr> {
        self.value(&part(pair, rule)?)
    }

    fn selection(&mut self, pair: &Pair<'_>) -> Selection {
        Selection {
            kinds: kinds(pair),
            namespaces: self.strings_of(pair, Rule::namespaces),
            excluded_namespaces: self.strings_of(pair, Rule::excluded),
            names: self.strings_of(pair, Rule::named),
            labels: self.strings_of(pair, Rule::labelled).pop(),
            filter: self.clause(pair, Rule::filter),
        }
    }

    /// The strings in one clause of a selection.
    fn strings_of(&mut self, selection: &Pair<'_>, rule: Rule) -> Vec<Word> {
        let Some(clause) = part(selection, rule) else { return Vec::new() };
        parts(&clause, Rule::string).map(|string| self.string(&string)).collect()
    }

    fn outcome(&mut self, statement: &Pair<'_>) -> Option<Outcome> {
        let pair = part(statement, Rule::outcome)?;
        let keyword = pair.clone().into_inner().next()?;
        let kind = match keyword.as_rule() {
            Rule::kw_deny => OutcomeKind::Deny,
            Rule::kw_warn => OutcomeKind::Warn,
            _ => OutcomeKind::Recreate { orphan: part(&pair, Rule::kw_orphan).is_some() },
        };
        Some(Outcome { kind, message: self.message(&pair), span: span_of(&keyword).to(span_of(&pair)) })
    }

    fn message(&mut self, holder: &Pair<'_>) -> Option<Message> {
        let message = part(holder, Rule::message)?.into_inner().filter_map(|inner| match inner.as_rule() {
            Rule::expression => Some(MessagePart::Value(self.expression(inner))),
            Rule::message_text => {
                Some(MessagePart::Text(self.text(literal::message_text(inner.as_str()), span_of(&inner))))
            }
            _ => None,
        });
        Some(message.collect())
    }

    pub(super) fn string(&mut self, pair: &Pair<'_>) -> Word {
        Word { text: self.text(literal::string(pair.as_str()), span_of(pair)).into(), span: span_of(pair) }
    }

    /// An invalid literal is reported and taken as empty, so that the rest of its statement is still checked.
    fn text(&mut self, decoded: Result<String, InvalidLiteral>, span: Span) -> String {
        match decoded {
            Ok(text) => text,
            Err(problem) => {
                self.invalid_literal(span, &problem);
                String::new()
            }
        }
    }

    fn paths(&mut self, holder: &Pair<'_>) -> Vec<Entry> {
        let entries = parts(holder, Rule::paths).flat_map(Pair::into_inner).filter_map(|entry| match entry.as_rule() {
            Rule::set_use => self.set_use(&entry),
            Rule::fact_fields => Some(Entry::FactFields(span_of(&entry))),
            Rule::path => {
                Some(Entry::Field { path: self.path(entry)?, optional: false, type_name: None, default: None })
            }
            _ => None,
        });
        entries.collect()
    }

    fn set_use(&mut self, pair: &Pair<'_>) -> Option<Entry> {
        Some(Entry::Set { name: word_of(pair, Rule::name)?, under: self.path_in(pair) })
    }

    fn field(&mut self, pair: &Pair<'_>) -> Option<Entry> {
        if let Some(set) = part(pair, Rule::set_use_line).or_else(|| part(pair, Rule::set_use)) {
            return self.set_use(&set);
        }
        Some(Entry::Field {
            path: self.path_in(pair)?,
            optional: part(pair, Rule::optional).is_some(),
            type_name: word_of(pair, Rule::type_name),
            default: self.value(pair),
        })
    }

    fn path_in(&mut self, holder: &Pair<'_>) -> Option<WrittenPath> {
        self.path(part(holder, Rule::path)?)
    }
}
