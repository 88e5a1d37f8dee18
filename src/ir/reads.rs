//! The fields that expressions can read, so that nothing else need be cached or defaulted.

use std::collections::BTreeMap;

pub use super::mask::Mask;
use super::mask::is_known_list;
use super::{Binding, Check, Expr, Fold, Function, Let, Loop, Node, Referrers, Root, Rule, Test};
use crate::object::{Path, Text};

/// Nested choices multiply the traces of an expression. Past this many their fields are kept whole, which is always safe.
const MAX_TRACES: usize = 16;

/// What is read of the selected object, and of the objects of each `all`, by its id.
#[derive(Debug, Default)]
pub struct Reads {
    pub this: Mask,
    pub others: BTreeMap<usize, Mask>,
}

impl Reads {
    pub fn of_rule(rule: &Rule) -> Reads {
        let mut reads = Reads::of(rule.expressions(), &rule.lets);
        for check in &rule.checks {
            reads.add_paths(check);
        }
        for path in rule.restart.iter().flat_map(|restart| &restart.paths) {
            reads.this.keep_path(path);
        }
        reads
    }

    /// What the check's test reads, its message aside.
    pub fn of_check(check: &Check, lets: &[Let]) -> Reads {
        let mut reads = Reads::of(check.test.expression(), lets);
        reads.add_paths(check);
        reads
    }

    /// What a fact reads of a referrer: the names, and what says whose they are.
    pub fn of_referrers(referrers: &Referrers) -> Mask {
        const HOLDER: usize = 0;
        let mut tracer =
            Tracer { lets: &[], traced: Vec::new(), locals: Vec::new(), it: Some(HOLDER), reads: Reads::default() };
        for expression in referrers.expressions() {
            tracer.consume(expression);
        }
        let Reads { this: mut fields, others } = tracer.reads;
        let beside_name = others.get(&HOLDER).map(Mask::ends).unwrap_or_default();
        for path in &referrers.paths {
            fields.keep_path(path);
            for rest in &beside_name {
                fields.keep_path(&Path([&path.0[..Referrers::holder_depth(path)], &rest.0].concat()));
            }
        }
        fields
    }

    fn add_paths(&mut self, check: &Check) {
        if matches!(&check.test, Test::Immutable(immutable) if immutable.fact_fields) {
            self.this.keep(&[]);
        }
        for path in check.test.paths() {
            self.this.keep_path(path);
        }
        if let Test::Immutable(immutable) = &check.test {
            // An exception needs the key that it picks an item by.
            for except in
                immutable.except.iter().filter(|except| except.0.iter().any(|segment| segment.key_field().is_some()))
            {
                self.this.keep_path(except);
            }
        }
    }

    pub fn of<'e>(expressions: impl IntoIterator<Item = &'e Expr>, lets: &[Let]) -> Reads {
        let mut tracer =
            Tracer { lets, traced: vec![None; lets.len()], locals: Vec::new(), it: None, reads: Reads::default() };
        for expression in expressions {
            tracer.consume(expression);
        }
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

/// Follows parts of objects through an expression, and adds to `reads` those that it looks at.
struct Tracer<'r> {
    lets: &'r [Let],
    /// The traces of each `let`, once it has been read.
    traced: Vec<Option<Vec<Trace>>>,
    /// The traces of each loop variable, as `Node::Local` counts.
    locals: Vec<Vec<Trace>>,
    /// The id of the `all` whose `where` is being traced.
    it: Option<usize>,
    reads: Reads,
}

impl Tracer<'_> {
    /// The mask at `trace`. Asking for it keeps the field, though nothing below it yet.
    fn mask(&mut self, trace: &Trace) -> &mut Mask {
        let root = match trace.from {
            None => &mut self.reads.this,
            Some(id) => self.reads.others.entry(id).or_default(),
        };
        root.reach(trace.fields.iter().map(Text::as_str))
    }

    /// Keeps all of what `expression` stands for, because its whole value is used.
    fn consume(&mut self, expression: &Expr) {
        for trace in self.trace(expression) {
            self.mask(&trace).keep_whole();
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
                self.mask(trace).keep_whole();
            }
            trace.wrapped = trace.wrapped.saturating_sub(1);
        }
        traces
    }

    /// The parts of objects that `expression` may stand for.
    fn trace(&mut self, expression: &Expr) -> Vec<Trace> {
        let object = |from| vec![Trace { from, fields: Vec::new(), wrapped: 0 }];
        let mut traces = match &expression.node {
            Node::Root(Root::This | Root::Old) => object(None),
            Node::Root(Root::It) => self.it.map(|id| object(Some(id))).unwrap_or_default(),
            Node::Root(Root::Request) | Node::Literal(_) => Vec::new(),
            Node::Let(index, _) => self.binding(*index),
            Node::Local(index, _) => self.locals.get(*index).cloned().unwrap_or_default(),
            Node::Select { operand, field, .. } => self.select(operand, field),
            Node::Has { operand, field } => {
                self.select(operand, field);
                Vec::new()
            }
            Node::Index { operand, index, .. } => match index.as_text() {
                Some(field) => self.select(operand, field),
                None => {
                    self.consume(index);
                    self.items(operand)
                }
            },
            Node::Call { function, arguments, .. } => self.call(*function, arguments),
            Node::Choice(parts) => {
                let [test, then, otherwise] = parts.as_ref();
                self.consume(test);
                [self.trace(then), self.trace(otherwise)].concat()
            }
            Node::Loop(each) => self.each(each),
            Node::And(..) | Node::Or(..) | Node::List(_) | Node::Map(_) => {
                for child in expression.children() {
                    self.consume(child);
                }
                Vec::new()
            }
        };
        traces.sort();
        traces.dedup();
        if traces.len() > MAX_TRACES {
            for trace in traces.drain(..) {
                self.mask(&trace).keep_whole();
            }
        }
        traces
    }

    fn call(&mut self, function: Function, arguments: &[Expr]) -> Vec<Trace> {
        match (function, arguments) {
            (Function::OrValue | Function::Or | Function::Value | Function::Dyn, _) => {
                return arguments.iter().flat_map(|argument| self.trace(argument)).collect();
            }
            (Function::Size, [list]) => {
                self.items(list);
            }
            (Function::HasValue, [optional]) => {
                self.trace(optional);
            }
            (Function::Label | Function::Annotation, [object, key]) => {
                self.consume(key);
                let section = if function == Function::Label { "labels" } else { "annotations" };
                for trace in self.trace(object) {
                    self.mask(&trace).reach(["metadata", section].into_iter().chain(key.as_text())).keep_whole();
                }
            }
            _ => {
                for argument in arguments {
                    self.consume(argument);
                }
            }
        }
        Vec::new()
    }

    fn each(&mut self, each: &Loop) -> Vec<Trace> {
        let is_optional = matches!(each.fold, Fold::OptMap | Fold::OptFlatMap);
        let items = if is_optional { self.trace(&each.range) } else { self.items(&each.range) };
        let outer = self.locals.len();
        self.locals.resize(outer + each.variables.len() - 1, Vec::new());
        self.locals.push(items.clone());
        if let Some(filter) = &each.filter {
            self.consume(filter);
        }
        let mut result = match each.fold {
            Fold::Map | Fold::OptMap | Fold::OptFlatMap => self.trace(&each.body),
            Fold::Filter | Fold::SortBy => {
                self.consume(&each.body);
                items
            }
            Fold::All | Fold::Exists | Fold::ExistsOne | Fold::TransformMap => {
                self.consume(&each.body);
                Vec::new()
            }
        };
        self.locals.truncate(outer);
        if !is_optional {
            for trace in &mut result {
                trace.wrapped += 1;
            }
        }
        result
    }

    fn binding(&mut self, index: usize) -> Vec<Trace> {
        let Some(binding) = self.lets.get(index) else { return Vec::new() };
        if let Some(traces) = &self.traced[index] {
            return traces.clone();
        }
        // A `let` sees neither the loop variables nor the `it` of the place that reads it.
        let outer_locals = std::mem::take(&mut self.locals);
        let outer_it = self.it;
        let traces = match &binding.value {
            Binding::Value(value) => self.trace(value),
            Binding::All(others) => {
                self.it = Some(others.id);
                self.reads.others.entry(others.id).or_default();
                if let Some(filter) = &others.selection.filter {
                    self.consume(filter);
                }
                vec![Trace { from: Some(others.id), fields: Vec::new(), wrapped: 1 }]
            }
        };
        self.locals = outer_locals;
        self.it = outer_it;
        self.traced[index] = Some(traces.clone());
        traces
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::{NoImports, compile, compile_expression};
    use crate::object::value;
    use crate::schema::{Catalog, KubernetesVersion};
    use crate::source::Source;

    fn paths(mask: &Mask) -> Vec<String> {
        mask.ends().iter().map(ToString::to_string).collect()
    }

    fn mask_of(expression: &str) -> Mask {
        Reads::of([&compile_expression(&Source::new("test", expression)).unwrap()], &[]).this
    }

    fn reads_of_rule(text: &str) -> Reads {
        let compiled = compile(
            &[Source::new("test", text)],
            &NoImports,
            &Catalog::new(KubernetesVersion::NEWEST),
            &[],
            Default::default(),
        );
        assert!(!compiled.has_errors(), "{:?}", compiled.diagnostics);
        Reads::of_rule(&compiled.rules.rules[0])
    }

    #[test]
    fn fields_are_followed_through_optionals_and_choices() {
        assert_eq!(paths(&mask_of("self.?spec.orValue({})['size'] > 1")), ["spec.size"]);
        assert_eq!(paths(&mask_of("(self.test ? self.a : self.b).x")), ["a.x", "b.x", "test"]);
    }

    #[test]
    fn has_needs_a_field_but_not_its_content() {
        let object = value!({"spec": {"replicas": 2}, "status": {}});
        assert_eq!(mask_of("has(self.spec)").apply(&object).to_string(), r#"{"spec":{}}"#);
    }

    #[test]
    fn a_loop_over_what_may_be_a_map_needs_all_of_it() {
        assert_eq!(paths(&mask_of("self.containers.all(c, c.image != '')")), ["containers.image"]);
        assert_eq!(paths(&mask_of("self.things.all(t, t.image != '')")), ["things"]);
    }

    #[test]
    fn a_label_is_read_alone_only_if_its_key_is_literal() {
        assert_eq!(paths(&mask_of("self.label('app')")), ["metadata.labels.app"]);
        assert_eq!(paths(&mask_of("self.label(self.key)")), ["key", "metadata.labels"]);
    }

    #[test]
    fn a_rule_reads_the_paths_of_its_checks() {
        let reads = reads_of_rule("rule r for Service {\n immutable spec.clusterIP\n require spec.ports[*].name\n}");
        assert_eq!(paths(&reads.this), ["spec.clusterIP", "spec.ports[*].name"]);
    }

    #[test]
    fn other_objects_have_a_mask_of_their_own() {
        let reads = reads_of_rule(
            "rule r for Node {
           let pods = all Pod where it.spec.nodeName == self.metadata.name
           assert pods.all(pod, pod.status.phase == 'Running')
         }",
        );
        assert_eq!(paths(&reads.this), ["metadata.name"]);
        assert_eq!(reads.others.values().map(paths).collect::<Vec<_>>(), [["spec.nodeName", "status.phase"]]);
    }
}
