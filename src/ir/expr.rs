//! Expressions with every name resolved and every macro expanded.

use regex::Regex;

use super::function::Function;
use crate::object::{Text, Value};
use crate::source::Site;

/// Whether the API server's CEL refuses `word` after a dot.
pub fn is_reserved(word: &str) -> bool {
    let reserved = "as break const continue else false for function if import in let loop namespace null package return true var void while";
    reserved.split(' ').any(|known| known == word)
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub node: Node,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    This,
    Old,
    It,
    Request,
}

impl Root {
    pub const ALL: [Root; 4] = [Root::This, Root::Old, Root::It, Root::Request];

    pub fn name(self) -> &'static str {
        match self {
            Root::This => "self",
            Root::Old => "oldSelf",
            Root::It => "it",
            Root::Request => "request",
        }
    }
}

#[derive(Clone, Debug)]
pub enum Node {
    Literal(Value),
    Root(Root),
    /// An index into the rule's `let`s.
    Let(usize, Text),
    /// A loop variable, counted from the outermost.
    Local(usize, Text),
    Select {
        operand: Box<Expr>,
        field: Text,
        optional: bool,
    },
    Has {
        operand: Box<Expr>,
        field: Text,
    },
    Index {
        operand: Box<Expr>,
        index: Box<Expr>,
        optional: bool,
    },
    /// A method's target is its first argument. `regex` is the second, compiled, if that is a literal pattern.
    Call {
        function: Function,
        arguments: Vec<Expr>,
        regex: Option<Regex>,
    },
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Choice(Box<[Expr; 3]>),
    /// Each item, and whether it is `?optional`.
    List(Vec<(Expr, bool)>),
    Map(Vec<(Expr, Expr, bool)>),
    Loop(Box<Loop>),
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub fold: Fold,
    pub range: Expr,
    /// The range is a map, or its type is not known.
    pub may_be_over_map: bool,
    /// The item or key; or the position or key, and the value.
    pub variables: Vec<Text>,
    /// The number of the first of them, as `Node::Local` counts.
    pub first_local: usize,
    pub filter: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    All,
    Exists,
    ExistsOne,
    Filter,
    Map,
    TransformMap,
    SortBy,
    OptMap,
    OptFlatMap,
}

impl Loop {
    pub fn name(&self) -> &'static str {
        match (self.fold, self.variables.len()) {
            (Fold::All, _) => "all",
            (Fold::Exists, _) => "exists",
            (Fold::ExistsOne, 1) => "exists_one",
            (Fold::ExistsOne, _) => "existsOne",
            (Fold::Filter, _) => "filter",
            (Fold::Map, 1) => "map",
            (Fold::Map, _) => "transformList",
            (Fold::TransformMap, _) => "transformMap",
            (Fold::SortBy, _) => "sortBy",
            (Fold::OptMap, _) => "optMap",
            (Fold::OptFlatMap, _) => "optFlatMap",
        }
    }
}

impl Expr {
    pub fn children(&self) -> Vec<&Expr> {
        match &self.node {
            Node::Literal(_) | Node::Root(_) | Node::Let(..) | Node::Local(..) => Vec::new(),
            Node::Select { operand, .. } | Node::Has { operand, .. } => vec![operand],
            Node::Index { operand: left, index: right, .. } | Node::And(left, right) | Node::Or(left, right) => {
                vec![left, right]
            }
            Node::Call { arguments, .. } => arguments.iter().collect(),
            Node::Choice(parts) => parts.iter().collect(),
            Node::List(items) => items.iter().map(|(item, _)| item).collect(),
            Node::Map(entries) => entries.iter().flat_map(|(key, value, _)| [key, value]).collect(),
            Node::Loop(each) => [&each.range, &each.body].into_iter().chain(&each.filter).collect(),
        }
    }

    fn children_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.node {
            Node::Literal(_) | Node::Root(_) | Node::Let(..) | Node::Local(..) => Vec::new(),
            Node::Select { operand, .. } | Node::Has { operand, .. } => vec![operand],
            Node::Index { operand: left, index: right, .. } | Node::And(left, right) | Node::Or(left, right) => {
                vec![left, right]
            }
            Node::Call { arguments, .. } => arguments.iter_mut().collect(),
            Node::Choice(parts) => parts.iter_mut().collect(),
            Node::List(items) => items.iter_mut().map(|(item, _)| item).collect(),
            Node::Map(entries) => entries.iter_mut().flat_map(|(key, value, _)| [key, value]).collect(),
            Node::Loop(each) => [&mut each.range, &mut each.body].into_iter().chain(&mut each.filter).collect(),
        }
    }

    /// Renumbers the loop variables from `first` on, for a place that is inside `count` more of them.
    pub fn shift_locals(&mut self, first: usize, count: usize) {
        if let Node::Local(index, _) = &mut self.node
            && *index >= first
        {
            *index += count;
        }
        if let Node::Loop(each) = &mut self.node {
            each.first_local += count;
        }
        for child in self.children_mut() {
            child.shift_locals(first, count);
        }
    }

    pub fn depth(&self) -> usize {
        1 + self.children().into_iter().map(Expr::depth).max().unwrap_or(0)
    }

    /// How many nodes it has.
    pub fn size(&self) -> usize {
        1 + self.children().into_iter().map(Expr::size).sum::<usize>()
    }

    /// Calls `visit` on this expression and on every one inside it.
    pub fn walk<'e>(&'e self, visit: &mut dyn FnMut(&'e Expr)) {
        visit(self);
        for child in self.children() {
            child.walk(visit);
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Node::Literal(value) = &self.node { value.as_str() } else { None }
    }

    /// The operand and the field, if this reads a field that is named outright.
    pub fn as_field_access(&self) -> Option<(&Expr, &str)> {
        if let Node::Select { operand, field, .. } | Node::Has { operand, field } = &self.node {
            return Some((operand, field));
        }
        if let Node::Index { operand, index, .. } = &self.node { Some((operand, index.as_text()?)) } else { None }
    }

    /// The root and the fields, if this is a chain such as `self.spec.replicas`.
    pub fn as_chain(&self) -> Option<(Root, Vec<&str>)> {
        if let Node::Root(root) = self.node {
            return Some((root, Vec::new()));
        }
        let (operand, field) = self.as_field_access()?;
        let (root, mut fields) = operand.as_chain()?;
        fields.push(field);
        Some((root, fields))
    }

    /// The parts of `a && b && c`.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        if let Node::And(left, right) = &self.node {
            [left.conjuncts(), right.conjuncts()].concat()
        } else {
            vec![self]
        }
    }
}
