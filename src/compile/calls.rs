//! Operators, functions and macros.

use std::rc::Rc;

use super::context::Scope;
use super::expression::{Typed, invalid};
use super::types::{BOOL, INT, STRING, Ty, result_of};
use crate::diagnostic::Code;
use crate::ir::{Expr, Fold, Function, Loop, Node, Style, compile_regex};
use crate::object::{Quantity, Version, time};
use crate::source::Span;
use crate::syntax::tree::{self, ExprKind, Word};
use crate::wording::{listed, with_article};

const MAX_REGEX_BYTES: usize = 64 << 20;

/// Each macro's name, what it does, how many variables it may bind, and whether it may take a filter.
const MACROS: [(&str, Fold, &[usize], bool); 11] = [
    ("all", Fold::All, &[1, 2], false),
    ("exists", Fold::Exists, &[1, 2], false),
    ("exists_one", Fold::ExistsOne, &[1, 2], false),
    ("existsOne", Fold::ExistsOne, &[1, 2], false),
    ("filter", Fold::Filter, &[1], false),
    ("map", Fold::Map, &[1], true),
    ("transformList", Fold::Map, &[2], true),
    ("transformMap", Fold::TransformMap, &[2], true),
    ("sortBy", Fold::SortBy, &[1], false),
    ("optMap", Fold::OptMap, &[1], false),
    ("optFlatMap", Fold::OptFlatMap, &[1], false),
];

/// What other languages call our functions.
const FOREIGN_NAMES: [(&[&str], &str); 8] = [
    (&["len", "length", "count"], "size"),
    (&["any", "some"], "exists"),
    (&["every", "forEach"], "all"),
    (&["toLowerCase", "toLower", "lower"], "lowerAscii"),
    (&["toUpperCase", "toUpper", "upper"], "upperAscii"),
    (&["includes"], "contains"),
    (&["semver"], "version"),
    (&["toString", "str"], "string"),
];

const UNSUPPORTED: [&str; 7] = ["url", "isURL", "ip", "isIP", "cidr", "isCIDR", "isSemver"];

impl<'c> Scope<'_, 'c> {
    pub(super) fn operator(&mut self, operator: &Word, operands: &[tree::Expr], span: Span) -> (Node, Ty<'c>) {
        match (operator.text.as_str(), operands) {
            ("&&", [left, right]) => (Node::And(self.test(left).into(), self.test(right).into()), BOOL),
            ("||", [left, right]) => (Node::Or(self.test(left).into(), self.test(right).into()), BOOL),
            ("?", [test, then, otherwise]) => {
                let (test, then, otherwise) = (self.test(test), self.lower(then), self.lower(otherwise));
                (Node::Choice(Box::new([test, then.0, otherwise.0])), then.1.or(otherwise.1))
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
        let named = |name: &str| Function::ALL.iter().copied().find(|function| function.name() == name);
        let in_namespace = match target.map(|target| &target.kind) {
            Some(ExprKind::Name(namespace)) => named(&format!("{namespace}.{}", name.text)),
            _ => None,
        };
        let target = target.filter(|_| in_namespace.is_none());
        match (target, MACROS.iter().find(|(known, ..)| *known == name.text)) {
            (None, _) if name.text == "has" => return self.has(arguments, span),
            (Some(range), Some(found)) => return self.each(range, *found, arguments, span),
            _ => {}
        }
        let mut operands: Vec<Typed<'c>> =
            target.into_iter().chain(arguments).map(|operand| self.lower(operand)).collect();
        let Some(function) = in_namespace.or_else(|| named(&name.text)) else {
            self.unknown_function(name);
            return invalid();
        };
        let name = function.name();
        match (function.style(), target) {
            (Style::Method, None) => {
                self.report(Code::Name, span, format!("`{name}` is a method")).help(format!("write `value.{name}(…)`"))
            }
            (Style::Global, Some(_)) => self
                .report(Code::Name, span, format!("`{name}` is not a method"))
                .help(format!("write `{name}(value)`")),
            _ => {
                let is_one_list = matches!(operands.as_slice(), [(_, Ty::List(_) | Ty::Dyn)] | []);
                if matches!(function, Function::Greatest | Function::Least) && !is_one_list {
                    let common = operands.iter().map(|(_, ty)| ty.clone()).fold(Ty::Null, Ty::or);
                    let items = operands.into_iter().map(|(item, _)| (item, false)).collect();
                    operands = vec![(Expr { node: Node::List(items), site: self.site(span) }, Ty::list(common))];
                }
                return self.apply(function, operands, span);
            }
        };
        invalid()
    }

    fn unknown_function(&mut self, name: &Word) {
        let diagnostic = self.report(Code::Name, name.span, format!("unknown function `{}`", name.text));
        if let Some((_, ours)) = FOREIGN_NAMES.iter().find(|(theirs, _)| theirs.contains(&name.text.as_str())) {
            diagnostic.help(format!("it is called `{ours}` here"));
        } else if ["uint", "bytes"].contains(&name.text.as_str()) {
            diagnostic.help("there are no unsigned integers or bytes; use `int` or `string`");
        } else if name.text == "now" {
            diagnostic.help("expressions do not see the clock; to act after a time, write `when EXPR for 10m { … }`");
        } else if UNSUPPORTED.contains(&name.text.as_str()) {
            diagnostic.help("Kubernetes' URL, IP, CIDR and semver libraries are not here; use `matches`, or `version`");
        } else if MACROS.iter().any(|(known, ..)| *known == name.text) {
            diagnostic.help(format!("it is a method: write `list.{}(item, EXPR)`", name.text));
        } else {
            let known = Function::ALL.iter().map(|function| function.name()).chain(MACROS.map(|(name, ..)| name));
            diagnostic.suggest(&name.text, known, "the language reference lists the functions");
        }
    }

    fn apply(&mut self, function: Function, operands: Vec<Typed<'c>>, span: Span) -> (Node, Ty<'c>) {
        let (arguments, types): (Vec<Expr>, Vec<Ty<'c>>) = operands.into_iter().unzip();
        let result =
            if self.checked { result_of(function, &types) } else { function.takes(types.len()).then_some(Ty::Dyn) };
        let Some(ty) = result else {
            self.no_overload(function, &types, span);
            return invalid();
        };
        let mut regex = None;
        let literal = arguments
            .get(usize::from(function.style() != Style::Global))
            .and_then(|argument| Some((argument.as_text()?, argument.site.span)));
        if let Some((text, span)) = literal {
            let problem = match function {
                Function::Matches | Function::Find | Function::FindAll => {
                    self.regex(text, span).map(|compiled| regex = compiled).err().map(|cause| {
                        (
                            format!("invalid regex: {cause}"),
                            "the syntax is RE2's; a literal `*` is `\\\\*`, and any text is `.*`",
                        )
                    })
                }
                _ if !self.checked => None,
                Function::Quantity if Quantity::parse(text).is_none() => {
                    Some((format!("`{text}` is not a quantity"), "write it like `500m` or `2Gi`"))
                }
                Function::Duration if time::parse_duration(text).is_none() => {
                    Some((format!("`{text}` is not a duration"), "write it like `90s` or `36h`; CEL has no days"))
                }
                Function::Timestamp if time::parse_timestamp(text).is_none() => {
                    Some((format!("`{text}` is not a timestamp"), "write it like `2030-01-31T00:00:00Z`"))
                }
                Function::Version if Version::parse(text).is_none() => {
                    Some((format!("`{text}` is not a version"), "write all three numbers, as in `v1.30.0`"))
                }
                _ => None,
            };
            if let Some((message, help)) = problem {
                self.report(Code::InvalidValue, span, message).help(help);
            }
        }
        (Node::Call { function, arguments, regex }, ty)
    }

    /// `None` once the rules have used up their room for regexes.
    fn regex(&mut self, pattern: &str, span: Span) -> Result<Option<regex::Regex>, String> {
        if self.context.regex_bytes > MAX_REGEX_BYTES {
            return Ok(None);
        }
        let (regex, bytes) =
            compile_regex(pattern).inspect_err(|_| self.context.regex_bytes += MAX_REGEX_BYTES / 64)?;
        self.context.regex_bytes += bytes;
        if self.context.regex_bytes > MAX_REGEX_BYTES {
            self.report(Code::Limit, span, "the compiled regexes exceed the limit of 64 MiB together")
                .help("a Unicode class that is repeated, as in `\\pL{30}`, is large; use `+` and test the size apart");
        }
        Ok(Some(regex))
    }

    fn no_overload(&mut self, function: Function, types: &[Ty<'c>], span: Span) {
        let has = |name: &str| types.iter().any(|ty| ty.name() == name);
        let is_operator = function.style() == Style::Operator;
        let help = if has("quantity field") || (is_operator && has("quantity")) {
            "compare amounts as `quantity(field).isLessThan(quantity(\"1Gi\"))`".into()
        } else if has("optional")
            && function.signatures().all(|(mut parameters, _)| !parameters.any(|name| name.starts_with('?')))
        {
            "give the optional a fallback with `.orValue(…)`".into()
        } else if function == Function::Contains && has("list") {
            "write `item in list`".into()
        } else if function == Function::In {
            "the right side is a list of such values, or a map; for text write `text.contains(part)`".into()
        } else if is_operator {
            "give both sides one type: mind the quotes, or convert with `int(…)`, `double(…)` or `string(…)`".into()
        } else {
            let forms =
                function.signatures().map(|(parameters, _)| format!("({})", parameters.collect::<Vec<_>>().join(", ")));
            format!("counting its target, it takes {}", listed(forms, 5, "or"))
        };
        let describe = |ty: &Ty<'_>| match ty {
            Ty::List(item) if !matches!(**item, Ty::Dyn | Ty::Null) => format!("a list of {} values", item.name()),
            _ => with_article(ty.name()),
        };
        let given = if types.is_empty() {
            "nothing".into()
        } else {
            types.iter().map(describe).collect::<Vec<_>>().join(" and ")
        };
        self.report(Code::Type, span, format!("`{}` does not take {given}", function.name())).help(help);
    }

    fn each(
        &mut self,
        range: &tree::Expr,
        (name, fold, counts, may_filter): (&str, Fold, &[usize], bool),
        arguments: &[tree::Expr],
        span: Span,
    ) -> (Node, Ty<'c>) {
        let (range, range_type) = self.lower(range);
        let count = counts
            .iter()
            .copied()
            .find(|count| arguments.len() == count + 1 || (may_filter && arguments.len() == count + 2));
        let variable =
            |argument: &tree::Expr| if let ExprKind::Name(name) = &argument.kind { Some(name.clone()) } else { None };
        let variables = count.and_then(|count| arguments[..count].iter().map(variable).collect::<Option<Vec<_>>>());
        let (Some(variables), Some((body, rest))) = (variables, arguments.split_last()) else {
            let names = if counts[0] == 1 { "item" } else { "key, value" };
            self.report(Code::Type, span, format!("`{name}` takes a variable's name, then an expression"))
                .help(format!("write `.{name}({names}, EXPR)`"));
            return invalid();
        };
        let (key, value) = self.item_types(&range, &range_type, matches!(fold, Fold::OptMap | Fold::OptFlatMap));
        let item = if matches!(range_type, Ty::Map(_) | Ty::Object(_)) { STRING } else { value.clone() };
        let types = if variables.len() == 1 { vec![item.clone()] } else { vec![key, value] };
        let outer = self.locals.len();
        self.locals.extend(variables.iter().cloned().zip(types));
        let filter = rest.get(variables.len()).map(|filter| self.test(filter));
        let body = self.lower(body);
        self.locals.truncate(outer);
        let (body, ty) = match fold {
            Fold::All | Fold::Exists | Fold::ExistsOne => (self.boolean(body), BOOL),
            Fold::Filter => (self.boolean(body), Ty::list(item)),
            Fold::SortBy => (body.0, Ty::list(item)),
            Fold::Map => (body.0, Ty::list(body.1)),
            Fold::TransformMap => (body.0, Ty::Map(Rc::new(body.1))),
            Fold::OptMap => (body.0, Ty::optional(body.1)),
            Fold::OptFlatMap => body,
        };
        (Node::Loop(Box::new(Loop { fold, range, variables, first_local: outer, filter, body })), ty)
    }

    /// The types of the positions or keys, and of the values, that a macro ranges over.
    fn item_types(&mut self, range: &Expr, ty: &Ty<'c>, wants_optional: bool) -> (Ty<'c>, Ty<'c>) {
        match (ty, wants_optional) {
            (Ty::List(item), false) | (Ty::Optional(item), true) => return (INT, (**item).clone()),
            (Ty::Map(values), false) => return (STRING, (**values).clone()),
            (Ty::Dyn | Ty::Null, _) | (Ty::Object(_), false) => {}
            _ if !self.checked => {}
            _ => {
                let (wanted, help) = match wants_optional {
                    true => ("an optional", "select the field with `.?`"),
                    false => ("a list or a map", "an optional list needs `.orValue([])` first"),
                };
                self.report(
                    Code::Type,
                    range.site.span,
                    format!("expected {wanted}, found {}", with_article(ty.name())),
                )
                .help(help);
            }
        }
        (Ty::Dyn, Ty::Dyn)
    }
}
