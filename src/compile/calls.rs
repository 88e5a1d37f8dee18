//! Operators, functions and macros.

use std::rc::Rc;

use super::expression::{Typed, invalid};
use super::scope::{Local, Scope};
use super::types::{BOOL, INT, STRING, Ty, result_of};
use crate::diagnostic::Code;
use crate::ir::{Expr, Fold, Function, Loop, Node, Style};
use crate::object::Text;
use crate::source::Span;
use crate::syntax::tree::{self, ExprKind, Word};
use crate::wording::{listed, with_article};

/// A method that binds variables, such as `list.all(item, EXPR)`.
struct Macro {
    name: &'static str,
    fold: Fold,
    /// How many variables it may bind.
    variable_counts: &'static [usize],
    /// Whether a condition may stand between the variables and the body.
    may_filter: bool,
}

const MACROS: &[Macro] = &[
    Macro { name: "all", fold: Fold::All, variable_counts: &[1, 2], may_filter: false },
    Macro { name: "exists", fold: Fold::Exists, variable_counts: &[1, 2], may_filter: false },
    Macro { name: "exists_one", fold: Fold::ExistsOne, variable_counts: &[1, 2], may_filter: false },
    Macro { name: "existsOne", fold: Fold::ExistsOne, variable_counts: &[1, 2], may_filter: false },
    Macro { name: "filter", fold: Fold::Filter, variable_counts: &[1], may_filter: false },
    Macro { name: "map", fold: Fold::Map, variable_counts: &[1], may_filter: true },
    Macro { name: "transformList", fold: Fold::Map, variable_counts: &[2], may_filter: true },
    Macro { name: "transformMap", fold: Fold::TransformMap, variable_counts: &[2], may_filter: true },
    Macro { name: "sortBy", fold: Fold::SortBy, variable_counts: &[1], may_filter: false },
    Macro { name: "optMap", fold: Fold::OptMap, variable_counts: &[1], may_filter: false },
    Macro { name: "optFlatMap", fold: Fold::OptFlatMap, variable_counts: &[1], may_filter: false },
];

struct MacroArguments<'t> {
    variables: Vec<Text>,
    filter: Option<&'t tree::Expr>,
    body: &'t tree::Expr,
}

impl Macro {
    fn named(name: &str) -> Option<&'static Macro> {
        MACROS.iter().find(|known| known.name == name)
    }

    /// `None` if the arguments are not names, then perhaps a filter, then a body.
    fn split<'t>(&self, arguments: &'t [tree::Expr]) -> Option<MacroArguments<'t>> {
        let (body, rest) = arguments.split_last()?;
        let fits = |count: &usize| rest.len() == *count || (self.may_filter && rest.len() == count + 1);
        let count = self.variable_counts.iter().copied().find(fits)?;
        let mut variables = Vec::new();
        for argument in &rest[..count] {
            let ExprKind::Name(name) = &argument.kind else { return None };
            variables.push(name.clone());
        }
        Some(MacroArguments { variables, filter: rest.get(count), body })
    }
}

/// What other languages call our functions.
const FOREIGN_NAMES: [(&[&str], &str); 7] = [
    (&["len", "length", "count"], "size"),
    (&["any", "some"], "exists"),
    (&["every", "forEach"], "all"),
    (&["toLowerCase", "toLower", "lower"], "lowerAscii"),
    (&["toUpperCase", "toUpper", "upper"], "upperAscii"),
    (&["includes"], "contains"),
    (&["toString", "str"], "string"),
];

/// `ip` is both a function and a method, so the one of `style` is preferred.
fn function_named(name: &str, style: Style) -> Option<Function> {
    Function::ALL
        .iter()
        .copied()
        .filter(|function| function.name() == name)
        .min_by_key(|function| function.style() != style)
}

/// The function that a call such as `sets.contains(…)` names, though it parses as a method of `sets`.
fn namespaced_function(target: &tree::Expr, name: &Word) -> Option<Function> {
    let ExprKind::Name(namespace) = &target.kind else { return None };
    function_named(&format!("{namespace}.{}", name.text), Style::Global)
}

impl<'c> Scope<'_, 'c> {
    pub(super) fn operator(&mut self, operator: &Word, operands: &[tree::Expr], span: Span) -> (Node, Ty<'c>) {
        match (operator.text.as_str(), operands) {
            ("&&", [left, right]) => (Node::And(self.test(left).into(), self.test(right).into()), BOOL),
            ("||", [left, right]) => (Node::Or(self.test(left).into(), self.test(right).into()), BOOL),
            ("?", [test, then, otherwise]) => {
                let test = self.test(test);
                let (then, then_type) = self.lower(then);
                let (otherwise, otherwise_type) = self.lower(otherwise);
                (Node::Choice(Box::new([test, then, otherwise])), then_type.or(otherwise_type))
            }
            (name, _) => {
                let function =
                    Function::ALL.iter().find(|function| function.name() == name && function.takes(operands.len()));
                let operands = operands.iter().map(|operand| self.lower(operand)).collect();
                function.map_or_else(invalid, |function| self.apply(*function, operands, span))
            }
        }
    }

    pub(super) fn call(
        &mut self,
        target: Option<&tree::Expr>,
        name: &Word,
        arguments: &[tree::Expr],
        span: Span,
    ) -> (Node, Ty<'c>) {
        match target {
            None if name.text == "has" => return self.has(arguments, span),
            None => {
                if let Some(function) = self.context.functions.find(self.library, &name.text) {
                    return self.call_function(function, arguments, span);
                }
            }
            Some(target) => {
                if let Some(function) = namespaced_function(target, name) {
                    let operands = arguments.iter().map(|argument| self.lower(argument)).collect();
                    return self.apply(function, operands, span);
                }
                if let Some(known) = Macro::named(&name.text) {
                    return self.macro_call(target, known, arguments, span);
                }
            }
        }
        let operands = target.into_iter().chain(arguments).map(|operand| self.lower(operand)).collect();
        let style = if target.is_some() { Style::Method } else { Style::Global };
        let Some(function) = function_named(&name.text, style) else {
            self.report_unknown_function(name);
            return invalid();
        };
        let name = function.name();
        match (function.style(), target) {
            (Style::Method, None) => {
                self.report(Code::Name, span, format!("`{name}` is a method")).help(format!("write `value.{name}(…)`"));
                invalid()
            }
            (Style::Global, Some(_)) => {
                self.report(Code::Name, span, format!("`{name}` is not a method"))
                    .help(format!("write `{name}(value)`"));
                invalid()
            }
            _ => self.apply(function, operands, span),
        }
    }

    fn report_unknown_function(&mut self, name: &Word) {
        let own: Vec<&str> = self.context.functions.names().collect();
        if own.contains(&name.text.as_str()) {
            self.report(Code::Name, name.span, format!("`{}` is not a method", name.text))
                .help(format!("write `{}(value)`", name.text));
            return;
        }
        let diagnostic = self.report(Code::Name, name.span, format!("unknown function `{}`", name.text));
        if let Some((_, ours)) = FOREIGN_NAMES.iter().find(|(theirs, _)| theirs.contains(&name.text.as_str())) {
            diagnostic.help(format!("it is called `{ours}` here"));
        } else if ["uint", "bytes"].contains(&name.text.as_str()) {
            diagnostic.help("there are no unsigned integers or bytes; use `int` or `string`");
        } else if name.text == "now" {
            diagnostic.help("expressions do not see the clock; to act after a time, write `when EXPR for 10m { … }`");
        } else if Macro::named(&name.text).is_some() {
            diagnostic.help(format!("it is a method: write `list.{}(item, EXPR)`", name.text));
        } else {
            let functions = Function::ALL.iter().map(|function| function.name());
            let known = functions.chain(MACROS.iter().map(|known| known.name)).chain(own);
            diagnostic.suggest(&name.text, known, "the language reference lists the functions");
        }
    }

    fn apply(&mut self, function: Function, operands: Vec<Typed<'c>>, span: Span) -> (Node, Ty<'c>) {
        let operands = match function {
            Function::Greatest | Function::Least => self.as_one_list(operands, span),
            _ => operands,
        };
        let (arguments, types): (Vec<Expr>, Vec<Ty<'c>>) = operands.into_iter().unzip();
        let Some(ty) = self.result_type(function, &types) else {
            let message = format!("`{}` does not take {}", function.name(), describe_arguments(&types));
            self.report(Code::Type, span, message).help(overload_help(function, &types));
            return invalid();
        };
        if self.checked {
            self.check_literal_conversion(function, &arguments);
        }
        let regex = self.literal_regex(function, &arguments);
        (Node::Call { function, arguments, regex }, ty)
    }

    /// Makes `math.greatest(a, b)` into `math.greatest([a, b])`, so that one signature covers any number of operands.
    fn as_one_list(&self, operands: Vec<Typed<'c>>, span: Span) -> Vec<Typed<'c>> {
        if matches!(operands.as_slice(), [] | [(_, Ty::List(_) | Ty::Dyn)]) {
            return operands;
        }
        let common = operands.iter().map(|(_, ty)| ty.clone()).fold(Ty::Null, Ty::or);
        let items = operands.into_iter().map(|(item, _)| (item, false)).collect();
        vec![(Expr { node: Node::List(items), site: self.site(span) }, Ty::list(common))]
    }

    /// `None` if no overload takes such arguments. Where types are not checked, only their number counts.
    fn result_type(&self, function: Function, arguments: &[Ty<'c>]) -> Option<Ty<'c>> {
        if self.checked {
            result_of(function, arguments)
        } else if function.takes(arguments.len()) {
            Some(Ty::Dyn)
        } else {
            None
        }
    }

    fn macro_call(
        &mut self,
        range: &tree::Expr,
        called: &Macro,
        arguments: &[tree::Expr],
        span: Span,
    ) -> (Node, Ty<'c>) {
        let (range, range_type) = self.lower(range);
        let Some(MacroArguments { variables, filter, body }) = called.split(arguments) else {
            let names = if called.variable_counts.contains(&1) { "item" } else { "key, value" };
            self.report(Code::Type, span, format!("`{}` takes a variable's name, then an expression", called.name))
                .help(format!("write `.{}({names}, EXPR)`", called.name));
            return invalid();
        };
        let fold = called.fold;
        let (key, value) = self.item_types(&range, &range_type, fold);
        // A single variable ranges over the keys of a map, and over the items of a list.
        let item = if matches!(range_type, Ty::Map(_) | Ty::Object(_)) { STRING } else { value.clone() };
        let types = if variables.len() == 1 { vec![item.clone()] } else { vec![key, value] };

        let first_local = self.locals.len();
        self.locals.extend(variables.iter().zip(types).map(|(name, ty)| Local { name: name.clone(), ty }));
        let filter = filter.map(|filter| self.test(filter));
        let (body, body_type) = self.lower(body);
        self.locals.truncate(first_local);

        let (body, ty) = match fold {
            Fold::All | Fold::Exists | Fold::ExistsOne => (self.boolean((body, body_type)), BOOL),
            Fold::Filter => (self.boolean((body, body_type)), Ty::list(item)),
            Fold::SortBy => (body, Ty::list(item)),
            Fold::Map => (body, Ty::list(body_type)),
            Fold::TransformMap => (body, Ty::Map(Rc::new(body_type))),
            Fold::OptMap => (body, Ty::optional(body_type)),
            Fold::OptFlatMap => (body, body_type),
        };
        let may_be_over_map = matches!(range_type, Ty::Map(_) | Ty::Object(_) | Ty::Dyn);
        (Node::Loop(Box::new(Loop { fold, range, may_be_over_map, variables, first_local, filter, body })), ty)
    }

    /// The types of the positions or keys, and of the values, that a macro ranges over.
    fn item_types(&mut self, range: &Expr, ty: &Ty<'c>, fold: Fold) -> (Ty<'c>, Ty<'c>) {
        let wants_optional = matches!(fold, Fold::OptMap | Fold::OptFlatMap);
        let (wanted, help) = match ty {
            Ty::Dyn | Ty::Null => return (Ty::Dyn, Ty::Dyn),
            Ty::Optional(inner) if wants_optional => return (INT, (**inner).clone()),
            _ if wants_optional => ("an optional", "select the field with `.?`"),
            Ty::List(item) => return (INT, (**item).clone()),
            Ty::Map(values) => return (STRING, (**values).clone()),
            Ty::Object(_) => return (Ty::Dyn, Ty::Dyn),
            _ => ("a list or a map", "an optional list needs `.orValue([])` first"),
        };
        if self.checked {
            let message = format!("expected {wanted}, found {}", with_article(ty.name()));
            self.report(Code::Type, range.site.span, message).help(help);
        }
        (Ty::Dyn, Ty::Dyn)
    }
}

/// `a string and an int`.
fn describe_arguments(types: &[Ty<'_>]) -> String {
    if types.is_empty() {
        return "nothing".into();
    }
    let describe = |ty: &Ty<'_>| match ty {
        Ty::List(item) if !matches!(**item, Ty::Dyn | Ty::Null) => format!("a list of {} values", item.name()),
        _ => with_article(ty.name()),
    };
    types.iter().map(describe).collect::<Vec<_>>().join(" and ")
}

/// The help for a call whose arguments, of `types`, no overload takes.
fn overload_help(function: Function, types: &[Ty<'_>]) -> String {
    let is_operator = function.style() == Style::Operator;
    let takes_optional = function.signatures().any(|(mut parameters, _)| parameters.any(|name| name.starts_with('?')));
    let has_quantity_field = types.iter().any(|ty| matches!(ty, Ty::QuantityField));
    let has_quantity = types.iter().any(|ty| matches!(ty, Ty::Scalar("quantity")));
    let has_optional = types.iter().any(|ty| matches!(ty, Ty::Optional(_)));
    let has_list = types.iter().any(|ty| matches!(ty, Ty::List(_)));
    if has_quantity_field || (is_operator && has_quantity) {
        "compare amounts as `quantity(field).isLessThan(quantity(\"1Gi\"))`".into()
    } else if is_operator && types.iter().any(|ty| matches!(ty, Ty::Scalar("semver"))) {
        "compare them as `semver(a).isLessThan(semver(b))`".into()
    } else if has_optional && !takes_optional {
        "give the optional a fallback with `.orValue(…)`".into()
    } else if function == Function::Contains && has_list {
        "write `item in list`".into()
    } else if function == Function::In {
        "the right side is a list of such values, or a map; for text write `text.contains(part)`".into()
    } else if is_operator {
        "give both sides one type: mind the quotes, or convert with `int(…)`, `double(…)` or `string(…)`".into()
    } else {
        let forms =
            function.signatures().map(|(parameters, _)| format!("({})", parameters.collect::<Vec<_>>().join(", ")));
        format!("counting its target, it takes {}", listed(forms, 5, "or"))
    }
}
