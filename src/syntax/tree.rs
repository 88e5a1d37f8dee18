//! The syntax tree: what was written, and where.

use crate::object::{Path, Text, Value};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Word {
    pub text: Text,
    pub span: Span,
}

#[derive(Debug)]
pub enum Item {
    Import {
        path: Word,
        span: Span,
    },
    Fields(FieldSet),
    Kinds(KindSet),
    Kind {
        kinds: Vec<KindEntry>,
        body: Block,
    },
    Rule(Box<Rule>),
    Function(Function),
    /// It has no parameters.
    Param(Function),
    Waiver(Box<Waiver>),
}

#[derive(Debug)]
pub struct KindSet {
    pub name: Word,
    pub entries: Vec<KindEntry>,
    pub span: Span,
}

#[derive(Debug)]
pub enum KindEntry {
    Kind(Word),
    /// `NAME kinds`.
    Set(Word),
}

impl KindEntry {
    pub fn span(&self) -> Span {
        match self {
            KindEntry::Kind(word) | KindEntry::Set(word) => word.span,
        }
    }
}

#[derive(Debug)]
pub struct Function {
    pub name: Word,
    pub parameters: Vec<Word>,
    pub body: Expr,
    pub span: Span,
}

#[derive(Debug)]
pub struct Waiver {
    pub rule: Word,
    pub selection: Selection,
    pub until: Option<Word>,
    pub reason: Word,
}

#[derive(Debug)]
pub struct FieldSet {
    pub name: Word,
    pub entries: Vec<Entry>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Rule {
    pub name: Word,
    pub selection: Selection,
    pub body: Block,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    /// A statement did not parse, so a name that it would define may be missing.
    pub incomplete: bool,
}

#[derive(Debug, Default)]
pub struct Selection {
    pub kinds: Vec<KindEntry>,
    pub namespaces: Vec<Word>,
    pub excluded_namespaces: Vec<Word>,
    pub names: Vec<Word>,
    pub labels: Option<Word>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, Default)]
pub struct WrittenPath {
    /// The alias that `path` goes on from, without its `@`.
    pub alias: Option<Word>,
    pub path: Path,
    /// One for each segment.
    pub spans: Vec<Span>,
    pub span: Span,
}

/// An entry of a list of paths, or a line of a field set.
#[derive(Debug)]
pub enum Entry {
    Field {
        path: WrittenPath,
        optional: bool,
        type_name: Option<Word>,
        default: Option<Expr>,
    },
    Set {
        name: Word,
        under: Option<WrittenPath>,
    },
    /// A bare `fields`.
    FactFields(Span),
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Immutable(Immutable),
    Rotate(Vec<Entry>),
    Collect(Word),
    Require(Vec<Entry>, Option<Outcome>),
    RequireOnceSet(Vec<Entry>, Option<Outcome>),
    Grow(Grow),
    Undeletable { guard: Option<Expr>, outcome: Option<Outcome> },
    Restart(Vec<Entry>),
    ExpandClaims,
    Subresource(Word, Option<Outcome>),
    Assert(Expr, Option<Outcome>),
    Let(Word, Expr),
    LetAll(Word, Selection),
    Set(Set),
    Condition(Condition),
    When { condition: Expr, hold: Option<Word>, actions: Block },
    Warn(Message),
    Delete,
    Run { cron_job: Word, most: Option<Word> },
    Default(Entry),
    UsedByNothing,
    Referrers(Referrers),
    HoldsData { in_dependents: bool, guard: Option<Expr> },
    Alias { name: Word, path: WrittenPath },
    Ready(Expr),
    Failed(Expr),
    Opaque(Vec<Entry>),
}

#[derive(Debug)]
pub struct Immutable {
    pub paths: Vec<Entry>,
    pub except: Vec<Entry>,
    pub once_set: bool,
    pub guard: Option<Expr>,
    pub outcome: Option<Outcome>,
}

#[derive(Debug)]
pub struct Referrers {
    pub relation: Relation,
    pub kinds: Vec<KindEntry>,
    pub paths: Vec<Entry>,
    pub namespace: Option<Expr>,
    pub name: Option<Expr>,
    pub guard: Option<Expr>,
}

/// The word before `by`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Used,
    Held,
    Written,
    Owned,
}

#[derive(Debug)]
pub struct Set {
    pub path: WrittenPath,
    pub value: Expr,
    pub force: bool,
    pub guard: Option<Expr>,
}

#[derive(Debug)]
pub struct Condition {
    pub name: Word,
    pub value: Expr,
    pub reason: Option<Expr>,
    pub message: Option<Message>,
}

#[derive(Debug)]
pub struct Grow {
    pub paths: Vec<Entry>,
    pub measure: Option<Measure>,
    pub guard: Option<Expr>,
    pub outcome: Option<Outcome>,
}

/// What follows `as`.
#[derive(Clone, Copy, Debug)]
pub enum Measure {
    Quantity,
    Version,
}

#[derive(Debug)]
pub struct Outcome {
    pub kind: OutcomeKind,
    pub message: Option<Message>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutcomeKind {
    Deny,
    Warn,
    Recreate { orphan: bool },
}

pub type Message = Vec<MessagePart>;

#[derive(Debug)]
pub enum MessagePart {
    Text(String),
    Value(Expr),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    pub depth: usize,
}

#[derive(Debug)]
pub enum ExprKind {
    Literal(Value),
    Name(Text),
    Select {
        operand: Box<Expr>,
        field: Word,
        optional: bool,
    },
    /// `operand.@name`.
    Alias {
        operand: Box<Expr>,
        name: Word,
        optional: bool,
    },
    Index {
        operand: Box<Expr>,
        index: Box<Expr>,
        optional: bool,
    },
    Call {
        target: Option<Box<Expr>>,
        name: Word,
        arguments: Vec<Expr>,
    },
    /// One operand for `!` and `-`, three for `?`, else two.
    Operator(Word, Vec<Expr>),
    List(Vec<Element>),
    Map(Vec<MapEntry>),
    /// Already reported.
    Invalid,
}

/// An item of a list literal, or a value of a map literal.
#[derive(Debug)]
pub struct Element {
    pub value: Expr,
    /// Written with `?`: the value is an optional, and is left out if it is empty.
    pub optional: bool,
}

#[derive(Debug)]
pub struct MapEntry {
    pub key: Expr,
    pub element: Element,
}
