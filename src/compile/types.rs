//! Gradual types: where a schema is silent, anything goes until the expression runs.

use std::rc::Rc;

use crate::ir::Function;
use crate::object::{Segment, Value};
use crate::schema::{Shape, Type};

#[derive(Clone)]
pub enum Ty<'c> {
    Dyn,
    Null,
    /// Named as in signatures: `int`, `string`, `duration`.
    Scalar(&'static str),
    /// A field that holds a quantity, as a string or a number.
    Amount,
    List(Rc<Ty<'c>>),
    Map(Rc<Ty<'c>>),
    Optional(Rc<Ty<'c>>),
    /// One shape for each selected kind and version.
    Object(Vec<Shape<'c>>),
}

pub const BOOL: Ty<'static> = Ty::Scalar("bool");
pub const INT: Ty<'static> = Ty::Scalar("int");
pub const STRING: Ty<'static> = Ty::Scalar("string");

const MAX_NESTING: usize = 8;

impl<'c> Ty<'c> {
    pub fn list(item: Ty<'c>) -> Ty<'c> {
        Ty::List(Rc::new(item))
    }

    pub fn optional(inner: Ty<'c>) -> Ty<'c> {
        Ty::Optional(Rc::new(inner))
    }

    pub fn of_literal(value: &Value) -> Ty<'c> {
        if value.is_null() { Ty::Null } else { Ty::Scalar(value.type_name()) }
    }

    pub fn of_shapes(shapes: &[Shape<'c>]) -> Ty<'c> {
        Ty::of_nested(shapes, 0)
    }

    fn of_nested(shapes: &[Shape<'c>], depth: usize) -> Ty<'c> {
        let common = shapes
            .first()
            .map(|first| first.ty)
            .filter(|ty| depth < MAX_NESTING && shapes.iter().all(|shape| shape.ty == *ty));
        let each = || {
            Rc::new(Ty::of_nested(
                &shapes.iter().filter_map(|shape| shape.child(&Segment::Each)).collect::<Vec<_>>(),
                depth + 1,
            ))
        };
        match common {
            None | Some(Type::Any | Type::Number | Type::IntOrString) => Ty::Dyn,
            Some(ty @ (Type::Bool | Type::Int | Type::String)) => Ty::Scalar(ty.name()),
            Some(Type::Quantity) => Ty::Amount,
            Some(Type::List) => Ty::List(each()),
            Some(Type::Map) => Ty::Map(each()),
            Some(Type::Struct) => Ty::Object(shapes.to_vec()),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Ty::Dyn => "value",
            Ty::Null => "null",
            Ty::Scalar(name) => name,
            Ty::Amount => "quantity field",
            Ty::List(_) => "list",
            Ty::Map(_) | Ty::Object(_) => "map",
            Ty::Optional(_) => "optional",
        }
    }

    fn is_number(&self) -> bool {
        matches!(self, Ty::Scalar("int" | "double"))
    }

    /// Whether a value of this type can equal one of `other`.
    pub fn can_equal(&self, other: &Ty<'_>) -> bool {
        match (self, other) {
            (Ty::Dyn | Ty::Null, _) | (_, Ty::Dyn | Ty::Null) => true,
            (Ty::Amount, Ty::Scalar(name)) | (Ty::Scalar(name), Ty::Amount) => {
                ["string", "int", "double"].contains(name)
            }
            (Ty::List(a), Ty::List(b)) | (Ty::Optional(a), Ty::Optional(b)) => a.can_equal(b),
            _ => self.name() == other.name() || (self.is_number() && other.is_number()),
        }
    }

    /// The type of a value that is one or the other.
    pub fn or(self, other: Ty<'c>) -> Ty<'c> {
        match (self, other) {
            (Ty::Null, only) | (only, Ty::Null) => only,
            // `[]` and `{}` say nothing about their items.
            (Ty::List(a), Ty::List(b)) => Ty::list((*a).clone().or((*b).clone())),
            (Ty::Map(a), Ty::Map(b)) => Ty::Map(Rc::new((*a).clone().or((*b).clone()))),
            (Ty::Optional(a), Ty::Optional(b)) => Ty::optional((*a).clone().or((*b).clone())),
            (Ty::Object(shapes), Ty::Map(values)) if matches!(*values, Ty::Null) => Ty::Object(shapes),
            (Ty::Object(a), Ty::Object(b)) if a.len() + b.len() <= 64 => Ty::Object([a, b].concat()),
            (Ty::Scalar(a), Ty::Scalar(b)) if a == b => Ty::Scalar(a),
            (Ty::Amount, Ty::Amount | Ty::Scalar("string")) => Ty::Amount,
            _ => Ty::Dyn,
        }
    }
}

/// The types that a signature's `T`, `U` and `O` stand for.
#[derive(Default)]
struct Bindings<'c>(Vec<(&'static str, Ty<'c>)>);

impl<'c> Bindings<'c> {
    fn accept(&mut self, parameter: &'static str, argument: &Ty<'c>, must_agree: bool) -> bool {
        match (parameter.as_bytes()[0], argument) {
            (b'[', Ty::List(item)) => self.accept(&parameter[1..parameter.len() - 1], item, must_agree),
            (b'?', Ty::Optional(inner)) => self.accept(&parameter[1..], inner, must_agree),
            (b'[' | b'?', Ty::Dyn | Ty::Null) => {
                self.accept(parameter.trim_matches(['[', ']', '?']), &Ty::Dyn, must_agree)
            }
            (
                b'O',
                Ty::Amount
                | Ty::List(_)
                | Ty::Map(_)
                | Ty::Object(_)
                | Ty::Optional(_)
                | Ty::Scalar("quantity" | "type"),
            ) => false,
            (b'T' | b'U' | b'O', _) => {
                let agrees = self.0.iter().all(|(name, bound)| *name != parameter || bound.can_equal(argument));
                self.0.push((parameter, argument.clone()));
                agrees || !must_agree
            }
            (_, Ty::Dyn | Ty::Null) => true,
            (_, Ty::Amount) => ["string", "number"].contains(&parameter),
            _ => parameter == argument.name() || (parameter == "number" && argument.is_number()),
        }
    }

    fn result(&self, written: &'static str) -> Ty<'c> {
        match written.as_bytes()[0] {
            b'[' => Ty::list(self.result(&written[1..written.len() - 1])),
            b'?' => Ty::optional(self.result(&written[1..])),
            b'T' | b'O' => self.0.iter().map(|(_, ty)| ty.clone()).reduce(Ty::or).unwrap_or(Ty::Dyn),
            _ if written == "any" => Ty::Dyn,
            _ => Ty::Scalar(written),
        }
    }
}

/// The type of a call, or `None` if no overload takes these arguments.
pub fn result_of<'c>(function: Function, arguments: &[Ty<'c>]) -> Option<Ty<'c>> {
    if function == Function::String && matches!(arguments, [Ty::Amount]) {
        return Some(STRING);
    }
    let results = function.signatures().filter_map(|(parameters, result)| {
        let mut bindings = Bindings::default();
        let fits = parameters.clone().count() == arguments.len()
            && parameters
                .zip(arguments)
                .all(|(parameter, argument)| bindings.accept(parameter, argument, function != Function::Add));
        fits.then(|| bindings.result(result))
    });
    results.reduce(Ty::or)
}
