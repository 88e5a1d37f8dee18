//! The fields that expressions can read, so that nothing else need be cached or defaulted.

use std::collections::BTreeMap;

use super::{Binding, Check, Expr, Fold, Function, Let, Node, Root, Rule, Test};
use crate::object::{Path, Segment, Text, Value};

/// A tree of field names. Lists are looked through: the fields apply to each item.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    whole: bool,
    fields: BTreeMap<Text, Mask>,
}

impl Mask {
    fn reach<'f>(&mut self, fields: impl IntoIterator<Item = &'f str>) -> &mut Mask {
        fields.into_iter().fold(self, |mask, field| mask.fields.entry(field.into()).or_default())
    }

    /// Keeps everything at and below `fields`.
    pub fn keep(&mut self, fields: &[&str]) {
        self.reach(fields.iter().copied()).whole = true;
    }

    pub fn keep_path(&mut self, path: &Path) {
        self.reach(path.0.iter().map(|segment| segment.as_field().unwrap_or(EACH))).whole = true;
    }

    pub fn add(&mut self, other: &Mask) {
        self.whole |= other.whole;
        other.fields.iter().for_each(|(field, mask)| self.reach([field.as_str()]).add(mask));
    }

    /// Whether anything at, above or below `path` is kept.
    pub fn touches(&self, path: &[Segment]) -> bool {
        let Some((first, rest)) = path.split_first().filter(|_| !self.whole) else { return true };
        match first.as_field() {
            // Below a list the names are its items' fields, not keys that `[*]` might stand for.
            Some(field) if is_known_list(field) && rest.first() == Some(&Segment::Each) => {
                self.fields.get(field).is_some_and(|list| list.touches_in_items(&rest[1..]))
                    || self.fields.get(EACH).is_some_and(|any| any.touches(&rest[1..]))
            }
            Some(field) => {
                [field, EACH].iter().filter_map(|name| self.fields.get(*name)).any(|mask| mask.touches(rest))
            }
            None => self.touches(rest) || self.fields.values().any(|mask| mask.touches(rest)),
        }
    }

    /// The same for a path into the items of this list, whose `[*]` stands for those and not for their fields.
    fn touches_in_items(&self, path: &[Segment]) -> bool {
        let Some((Segment::Field(name), rest)) = path.split_first().filter(|_| !self.whole) else {
            return self.touches(path);
        };
        self.fields.get(name).is_some_and(|field| field.touches(rest))
            || self.fields.get(EACH).is_some_and(|item| item.touches(path))
    }

    /// The deepest places that are kept.
    pub fn ends(&self) -> Vec<Path> {
        let below = self.fields.iter().flat_map(|(field, mask)| {
            let first = Path(vec![if field == EACH { Segment::Each } else { Segment::field(field) }]);
            let rests = if mask.fields.is_empty() { vec![Path::default()] } else { mask.ends() };
            rests.into_iter().map(move |rest| first.join(&rest.0))
        });
        if self.whole { vec![Path::default()] } else { below.collect() }
    }

    /// `value` cut down to this mask.
    pub fn apply(&self, value: &Value) -> Value {
        cut(&[self], value)
    }
}

/// The field that stands for every item or value.
const EACH: &str = "*";

fn cut(masks: &[&Mask], value: &Value) -> Value {
    let below = |field: &str| {
        masks.iter().flat_map(|mask| [mask.fields.get(field), mask.fields.get(EACH)]).flatten().collect::<Vec<_>>()
    };
    match value {
        _ if masks.iter().any(|mask| mask.whole) => value.clone(),
        Value::List(items) => {
            let masks = [masks, &below(EACH)].concat();
            items.iter().map(|item| cut(&masks, item)).collect()
        }
        Value::Map(map) => map
            .iter()
            .filter_map(|(field, member)| {
                Some(below(field)).filter(|masks| !masks.is_empty()).map(|masks| (field.clone(), cut(&masks, member)))
            })
            .collect(),
        other => other.clone(),
    }
}

/// What is read of the selected object, and of the objects of each `all`, by its id.
#[derive(Debug, Default)]
pub struct Reads {
    pub this: Mask,
    pub others: BTreeMap<usize, Mask>,
}

impl Reads {
    pub fn of_rule(rule: &Rule) -> Reads {
        let mut reads = Reads::of(rule.expressions(), &rule.lets);
        rule.checks.iter().for_each(|check| reads.add_paths(check));
        reads
    }

    /// What the check's test reads, its message aside.
    pub fn of_check(check: &Check, lets: &[Let]) -> Reads {
        let mut reads = Reads::of(check.test.expression(), lets);
        reads.add_paths(check);
        reads
    }

    fn add_paths(&mut self, check: &Check) {
        match &check.test {
            Test::Immutable(immutable) if immutable.fact_fields => self.this.keep(&[]),
            Test::Immutable(immutable) => immutable.paths.iter().for_each(|path| self.this.keep_path(path)),
            Test::Require(fields) => fields.iter().for_each(|field| self.this.keep_path(&field.path)),
            Test::Subresource(_) | Test::Assert(_) => {}
        }
    }

    pub fn of<'e>(expressions: impl IntoIterator<Item = &'e Expr>, lets: &[Let]) -> Reads {
        let mut tracer =
            Tracer { lets, traced: vec![None; lets.len()], locals: Vec::new(), it: None, reads: Reads::default() };
        expressions.into_iter().for_each(|expression| tracer.consume(expression));
        tracer.reads
    }
}

/// A value that is part of an object, or a list or optional of such parts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Trace {
    /// The id of the `all` that the object comes from; `None` for the selected one.
    from: Option<usize>,
    fields: Vec<Text>,
    /// How many lists of the expression's own making are around it.
    wrapped: usize,
}

struct Tracer<'r> {
    lets: &'r [Let],
    traced: Vec<Option<Vec<Trace>>>,
    locals: Vec<Vec<Trace>>,
    it: Option<usize>,
    reads: Reads,
}

/// Names under which Kubernetes keeps lists, not maps. A loop over anything else may be over keys, and needs them all.
fn is_known_list(field: &str) -> bool {
    ["containers", "initContainers", "env", "ports", "volumes", "volumeMounts", "conditions", "ownerReferences"]
        .contains(&field)
}

impl Tracer<'_> {
    fn mask(&mut self, trace: &Trace) -> &mut Mask {
        let root = match trace.from {
            None => &mut self.reads.this,
            Some(id) => self.reads.others.entry(id).or_default(),
        };
        root.reach(trace.fields.iter().map(Text::as_str))
    }

    fn consume(&mut self, expression: &Expr) {
        for trace in self.trace(expression) {
            self.mask(&trace).whole = true;
        }
    }

    fn select(&mut self, operand: &Expr, field: &str) -> Vec<Trace> {
        let mut traces = self.trace(operand);
        for trace in &mut traces {
            trace.fields.push(field.into());
            self.mask(trace);
        }
        traces
    }

    /// The items of `range`.
    fn items(&mut self, range: &Expr) -> Vec<Trace> {
        let mut traces = self.trace(range);
        for trace in &mut traces {
            if trace.wrapped == 0 && !trace.fields.last().is_some_and(|field| is_known_list(field)) {
                self.mask(trace).whole = true;
            }
            trace.wrapped = trace.wrapped.saturating_sub(1);
        }
        traces
    }

    fn trace(&mut self, expression: &Expr) -> Vec<Trace> {
        let object = |from| vec![Trace { from, fields: Vec::new(), wrapped: 0 }];
        let mut traces = match &expression.node {
            Node::Root(Root::This | Root::Old) => object(None),
            Node::Root(Root::It) => self.it.map(|id| object(Some(id))).unwrap_or_default(),
            Node::Root(Root::Request) | Node::Literal(_) => Vec::new(),
            Node::Let(index, _) => self.binding(*index),
            Node::Local(index, _) => self.locals.get(*index).cloned().unwrap_or_default(),
            Node::Select { operand, field, .. } => self.select(operand, field),
            Node::Has { operand, field } => self.select(operand, field).into_iter().take(0).collect(),
            Node::Index { operand, index, .. } => match index.as_text() {
                Some(field) => self.select(operand, field),
                None => {
                    self.consume(index);
                    self.items(operand)
                }
            },
            Node::Call { function, arguments, .. } => self.call(*function, arguments),
            Node::Choice(parts) => {
                self.consume(&parts[0]);
                [self.trace(&parts[1]), self.trace(&parts[2])].concat()
            }
            Node::Loop(each) => self.each(each),
            Node::And(..) | Node::Or(..) | Node::List(_) | Node::Map(_) => {
                expression.children().into_iter().for_each(|child| self.consume(child));
                Vec::new()
            }
        };
        traces.sort();
        traces.dedup();
        // Choices between choices multiply; keeping those parts whole is always safe.
        if traces.len() > 16 {
            traces.drain(..).for_each(|trace| self.mask(&trace).whole = true);
        }
        traces
    }

    fn call(&mut self, function: Function, arguments: &[Expr]) -> Vec<Trace> {
        match (function, arguments) {
            (Function::OrValue | Function::Or | Function::Value | Function::Dyn, _) => {
                return arguments.iter().flat_map(|argument| self.trace(argument)).collect();
            }
            (Function::Size, [list]) => drop(self.items(list)),
            (Function::HasValue, [optional]) => drop(self.trace(optional)),
            (Function::Label | Function::Annotation, [object, key]) => {
                self.consume(key);
                let section = if function == Function::Label { "labels" } else { "annotations" };
                for trace in self.trace(object) {
                    self.mask(&trace).reach(["metadata", section].into_iter().chain(key.as_text())).whole = true;
                }
            }
            _ => arguments.iter().for_each(|argument| self.consume(argument)),
        }
        Vec::new()
    }

    fn each(&mut self, each: &super::Loop) -> Vec<Trace> {
        let is_optional = matches!(each.fold, Fold::OptMap | Fold::OptFlatMap);
        let items = if is_optional { self.trace(&each.range) } else { self.items(&each.range) };
        let outer = self.locals.len();
        self.locals.resize(outer + each.variables.len() - 1, Vec::new());
        self.locals.push(items.clone());
        each.filter.iter().for_each(|filter| self.consume(filter));
        let mut result = match each.fold {
            Fold::Map | Fold::OptMap | Fold::OptFlatMap => self.trace(&each.body),
            Fold::All | Fold::Exists | Fold::ExistsOne | Fold::TransformMap | Fold::Filter | Fold::SortBy => {
                self.consume(&each.body);
                if matches!(each.fold, Fold::Filter | Fold::SortBy) { items } else { Vec::new() }
            }
        };
        self.locals.truncate(outer);
        result.iter_mut().for_each(|trace| trace.wrapped += usize::from(!is_optional));
        result
    }

    fn binding(&mut self, index: usize) -> Vec<Trace> {
        let (Some(binding), Some(None)) = (self.lets.get(index), self.traced.get(index)) else {
            return self.traced.get(index).cloned().flatten().unwrap_or_default();
        };
        let outer = (std::mem::take(&mut self.locals), self.it);
        let traces = match &binding.value {
            Binding::Value(value) => self.trace(value),
            Binding::All(others) => {
                self.it = Some(others.id);
                self.reads.others.entry(others.id).or_default();
                others.selection.filter.iter().for_each(|filter| self.consume(filter));
                vec![Trace { from: Some(others.id), fields: Vec::new(), wrapped: 1 }]
            }
        };
        (self.locals, self.it) = outer;
        self.traced[index] = Some(traces.clone());
        traces
    }
}
