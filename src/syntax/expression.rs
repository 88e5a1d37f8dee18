//! Expression pairs to trees, with CEL's precedence.

use std::iter::Peekable;

use pest::iterators::Pairs;

use super::builder::Builder;
use super::grammar::{Pair, Rule, alias_word, parts, span_of, word};
use super::literal::{self, InvalidLiteral};
use super::tree::{Element, Expr, ExprKind, MapEntry, Word};
use crate::diagnostic::Code;
use crate::object::Value;
use crate::source::Span;

/// Bounds the recursion of everything that walks an expression.
pub const MAX_DEPTH: usize = 150;

type Tokens<'t> = Peekable<Pairs<'t, Rule>>;

/// The expression cannot be built, and a diagnostic says why.
struct Reported;

fn precedence(operator: &str) -> u8 {
    match operator {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" => 3,
        "+" | "-" => 4,
        "*" | "/" | "%" => 5,
        _ => 0,
    }
}

/// The depth of the deepest operand, or 0 if there is none.
fn operand_depth(kind: &ExprKind) -> usize {
    let deepest = match kind {
        ExprKind::Literal(_) | ExprKind::Name(_) | ExprKind::Invalid => None,
        ExprKind::Select { operand, .. } | ExprKind::Alias { operand, .. } => Some(operand.depth),
        ExprKind::Index { operand, index, .. } => Some(operand.depth.max(index.depth)),
        ExprKind::Call { target, arguments, .. } => {
            arguments.iter().chain(target.as_deref()).map(|argument| argument.depth).max()
        }
        ExprKind::Operator(_, operands) => operands.iter().map(|operand| operand.depth).max(),
        ExprKind::List(items) => items.iter().map(|item| item.value.depth).max(),
        ExprKind::Map(entries) => entries.iter().map(|entry| entry.key.depth.max(entry.element.value.depth)).max(),
    };
    deepest.unwrap_or(0)
}

/// Takes the next token if `rule` matched it.
fn take<'t>(tokens: &mut Tokens<'t>, rule: Rule) -> Option<Pair<'t>> {
    tokens.next_if(|token| token.as_rule() == rule)
}

impl Builder<'_> {
    pub(super) fn expression(&mut self, pair: Pair<'_>) -> Expr {
        let span = span_of(&pair);
        self.whole(pair).unwrap_or(Expr { kind: ExprKind::Invalid, span, depth: 1 })
    }

    fn whole(&mut self, pair: Pair<'_>) -> Result<Expr, Reported> {
        let mut tokens = pair.into_inner().peekable();
        let expression = self.conditional(&mut tokens, 0)?;
        self.expect_end(&mut tokens)?;
        Ok(expression)
    }

    fn expect_end(&mut self, tokens: &mut Tokens<'_>) -> Result<(), Reported> {
        let Some(stray) = tokens.next() else { return Ok(()) };
        self.error(Code::Syntax, span_of(&stray), "this `:` belongs to no `?`")
            .help("compare with `==`; a choice is written `test ? one : other`");
        Err(Reported)
    }

    fn node(&mut self, kind: ExprKind, span: Span) -> Result<Expr, Reported> {
        let depth = operand_depth(&kind) + 1;
        self.check_depth(depth, span)?;
        Ok(Expr { kind, span, depth })
    }

    fn check_depth(&mut self, depth: usize, span: Span) -> Result<(), Reported> {
        if depth <= MAX_DEPTH {
            return Ok(());
        }
        self.error(Code::Limit, span, format!("the expression is deeper than the limit of {MAX_DEPTH} levels"))
            .help("split it into several checks, or test against a list with `in`");
        Err(Reported)
    }

    /// `depth` counts the choices that this one is an arm of.
    fn conditional(&mut self, tokens: &mut Tokens<'_>, depth: usize) -> Result<Expr, Reported> {
        let test = self.binary(tokens, 1)?;
        let Some(question) = tokens.next_if(|token| token.as_str() == "?") else { return Ok(test) };
        self.check_depth(depth, test.span)?;
        let then = self.conditional(tokens, depth + 1)?;
        if tokens.next_if(|token| token.as_str() == ":").is_none() {
            self.error(Code::Syntax, span_of(&question), "this `?` has no `:`")
                .help("a choice is written `test ? one : other`, and an optional field `object.?field`");
            return Err(Reported);
        }
        let otherwise = self.conditional(tokens, depth + 1)?;
        let span = test.span.to(otherwise.span);
        self.node(ExprKind::Operator(word(&question), vec![test, then, otherwise]), span)
    }

    fn binary(&mut self, tokens: &mut Tokens<'_>, weakest: u8) -> Result<Expr, Reported> {
        let mut left = self.operand(tokens)?;
        while let Some(operator) = tokens.next_if(|token| precedence(token.as_str()) >= weakest) {
            let right = self.binary(tokens, precedence(operator.as_str()) + 1)?;
            let span = left.span.to(right.span);
            left = self.node(ExprKind::Operator(word(&operator), vec![left, right]), span)?;
        }
        Ok(left)
    }

    fn operand(&mut self, tokens: &mut Tokens<'_>) -> Result<Expr, Reported> {
        let mut prefixes = Vec::new();
        while let Some(prefix) = take(tokens, Rule::prefix) {
            prefixes.push(word(&prefix));
        }
        let first = tokens.next().ok_or(Reported)?;
        // The smallest int is out of range without its sign, so the sign is part of the literal.
        let sign = prefixes.pop_if(|prefix| prefix.text == "-" && first.as_rule() == Rule::number);
        let mut operand = self.primary(first, sign, tokens)?;
        while let Some(suffix) = tokens.next_if(|token| matches!(token.as_rule(), Rule::member | Rule::index)) {
            operand = self.suffix(operand, suffix)?;
        }
        for prefix in prefixes.into_iter().rev() {
            let span = prefix.span.to(operand.span);
            operand = self.node(ExprKind::Operator(prefix, vec![operand]), span)?;
        }
        Ok(operand)
    }

    fn primary(&mut self, pair: Pair<'_>, sign: Option<Word>, tokens: &mut Tokens<'_>) -> Result<Expr, Reported> {
        let mut span = sign.as_ref().map_or(span_of(&pair), |sign| sign.span.to(span_of(&pair)));
        let kind = match (pair.as_rule(), pair.as_str()) {
            (Rule::string, text) => self.literal(literal::string(text).map(Value::from), span)?,
            (Rule::number, digits) if sign.is_some() => self.literal(literal::number(&format!("-{digits}")), span)?,
            (Rule::number, digits) => self.literal(literal::number(digits), span)?,
            (Rule::group, _) => {
                let inner = self.whole(pair.into_inner().next().ok_or(Reported)?)?;
                return Ok(Expr { span, ..inner });
            }
            (Rule::list, _) => self.list(pair)?,
            (Rule::map, _) => self.map(pair)?,
            (_, "true") => ExprKind::Literal(true.into()),
            (_, "false") => ExprKind::Literal(false.into()),
            (_, "null") => ExprKind::Literal(Value::Null),
            (_, name) => match take(tokens, Rule::arguments) {
                Some(arguments) => {
                    span = span.to(span_of(&arguments));
                    ExprKind::Call { target: None, name: word(&pair), arguments: self.arguments(arguments)? }
                }
                None => ExprKind::Name(name.into()),
            },
        };
        self.node(kind, span)
    }

    fn literal(&mut self, value: Result<Value, InvalidLiteral>, span: Span) -> Result<ExprKind, Reported> {
        match value {
            Ok(value) => Ok(ExprKind::Literal(value)),
            Err(problem) => {
                self.invalid_literal(span, &problem);
                Err(Reported)
            }
        }
    }

    fn suffix(&mut self, operand: Expr, pair: Pair<'_>) -> Result<Expr, Reported> {
        let span = operand.span.to(span_of(&pair));
        let operand = Box::new(operand);
        let mut parts = pair.into_inner().peekable();
        let optional = take(&mut parts, Rule::optional).is_some();
        let first = parts.next().ok_or(Reported)?;
        let kind = match (first.as_rule(), parts.next()) {
            (Rule::expression, _) => ExprKind::Index { operand, index: self.whole(first)?.into(), optional },
            (Rule::alias_name, _) => ExprKind::Alias { operand, name: alias_word(&first), optional },
            (_, Some(_)) if optional => {
                self.error(Code::Syntax, span_of(&first), "`.?` selects a field, and cannot call")
                    .help("leave out the `?`");
                return Err(Reported);
            }
            (_, Some(arguments)) => {
                ExprKind::Call { target: Some(operand), name: word(&first), arguments: self.arguments(arguments)? }
            }
            (_, None) => {
                let field = Word { text: first.as_str().trim_matches('`').into(), span: span_of(&first) };
                ExprKind::Select { operand, field, optional }
            }
        };
        self.node(kind, span)
    }

    fn arguments(&mut self, pair: Pair<'_>) -> Result<Vec<Expr>, Reported> {
        parts(&pair, Rule::expression).map(|argument| self.whole(argument)).collect()
    }

    fn list(&mut self, pair: Pair<'_>) -> Result<ExprKind, Reported> {
        let mut items = Vec::new();
        for element in parts(&pair, Rule::element) {
            let mut parts = element.into_inner().peekable();
            let optional = take(&mut parts, Rule::optional).is_some();
            let value = self.whole(parts.next().ok_or(Reported)?)?;
            items.push(Element { value, optional });
        }
        Ok(ExprKind::List(items))
    }

    fn map(&mut self, pair: Pair<'_>) -> Result<ExprKind, Reported> {
        let entries = parts(&pair, Rule::entry).map(|entry| self.map_entry(entry));
        Ok(ExprKind::Map(entries.collect::<Result<_, _>>()?))
    }

    /// The grammar reads `key: value` as one expression. The key ends at the first `:` that belongs to no `?`.
    fn map_entry(&mut self, pair: Pair<'_>) -> Result<MapEntry, Reported> {
        let mut parts = pair.into_inner().peekable();
        let optional = take(&mut parts, Rule::optional).is_some();
        let mut tokens = parts.next().ok_or(Reported)?.into_inner().peekable();
        let key = self.conditional(&mut tokens, 0)?;
        let Some(_colon) = tokens.next() else {
            self.error(Code::Syntax, key.span, "this key has no value")
                .help("a map is written `{\"key\": value}`, and a list `[one, other]`");
            return Err(Reported);
        };
        let value = self.conditional(&mut tokens, 0)?;
        self.expect_end(&mut tokens)?;
        Ok(MapEntry { key, element: Element { value, optional } })
    }
}
