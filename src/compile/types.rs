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
    QuantityField,
    List(Rc<Ty<'c>>),
    Map(Rc<Ty<'c>>),
    Optional(Rc<Ty<'c>>),
    /// One shape for each selected kind and version.
    Object(Vec<Shape<'c>>),
}

pub const BOOL: Ty<'static> = Ty::Scalar("bool");
pub const INT: Ty<'static> = Ty::Scalar("int");
pub const STRING: Ty<'static> = Ty::Scalar("string");

/// Lists and maps that nest deeper than this hold `Dyn`, since a schema can be recursive.
const MAX_NESTING: usize = 8;
/// An object that can have more shapes than this is `Dyn`, since each choice can double their number.
const MAX_SHAPES: usize = 64;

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
        let Some(first) = shapes.first() else { return Ty::Dyn };
        if depth >= MAX_NESTING || shapes.iter().any(|shape| shape.ty != first.ty) {
            return Ty::Dyn;
        }
        let each = || {
            let children: Vec<Shape<'c>> = shapes.iter().filter_map(|shape| shape.child(&Segment::Each)).collect();
            Rc::new(Ty::of_nested(&children, depth + 1))
        };
        match first.ty {
            Type::Any | Type::Number | Type::IntOrString => Ty::Dyn,
            Type::Bool | Type::Int | Type::String => Ty::Scalar(first.ty.name()),
            Type::Quantity => Ty::QuantityField,
            Type::List => Ty::List(each()),
            Type::Map => Ty::Map(each()),
            Type::Struct => Ty::Object(shapes.to_vec()),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Ty::Dyn => "value",
            Ty::Null => "null",
            Ty::Scalar(name) => name,
            Ty::QuantityField => "quantity field",
            Ty::List(_) => "list",
            Ty::Map(_) | Ty::Object(_) => "map",
            Ty::Optional(_) => "optional",
        }
    }

    fn is_number(&self) -> bool {
        matches!(self, Ty::Scalar("int" | "double"))
    }

    /// Whether `<` may work on values of this type.
    fn may_be_ordered(&self) -> bool {
        match self {
            Ty::Dyn | Ty::Null => true,
            Ty::Scalar(name) => !["quantity", "type", "semver", "url", "ip", "cidr", "format"].contains(name),
            Ty::QuantityField | Ty::List(_) | Ty::Map(_) | Ty::Object(_) | Ty::Optional(_) => false,
        }
    }

    /// Whether a value of this type can equal one of `other`.
    pub fn can_equal(&self, other: &Ty<'_>) -> bool {
        match (self, other) {
            (Ty::Dyn | Ty::Null, _) | (_, Ty::Dyn | Ty::Null) => true,
            (Ty::QuantityField, Ty::Scalar(name)) | (Ty::Scalar(name), Ty::QuantityField) => {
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
            (Ty::Object(a), Ty::Object(b)) if a.len() + b.len() <= MAX_SHAPES => Ty::Object([a, b].concat()),
            (Ty::Scalar(a), Ty::Scalar(b)) if a == b => Ty::Scalar(a),
            (Ty::QuantityField, Ty::QuantityField | Ty::Scalar("string")) => Ty::QuantityField,
            _ => Ty::Dyn,
        }
    }
}

/// The types that a signature's `T`, `U` and `O` stand for in one call.
struct TypeVariables<'c> {
    function: Function,
    /// Each use of a variable so far, with the type of its argument.
    bound: Vec<(&'static str, Ty<'c>)>,
}

impl<'c> TypeVariables<'c> {
    /// Whether `argument` fits `parameter`, which is written as in `ir/function.rs`.
    fn accept(&mut self, parameter: &'static str, argument: &Ty<'c>) -> bool {
        match (parameter.as_bytes()[0], argument) {
            (b'[', Ty::List(item)) => self.accept(&parameter[1..parameter.len() - 1], item),
            (b'?', Ty::Optional(inner)) => self.accept(&parameter[1..], inner),
            (b'[' | b'?', Ty::Dyn | Ty::Null) => self.accept(parameter.trim_matches(['[', ']', '?']), &Ty::Dyn),
            (b'O', _) => argument.may_be_ordered() && self.bind(parameter, argument),
            (b'T' | b'U', _) => self.bind(parameter, argument),
            (_, Ty::Dyn | Ty::Null) => true,
            (_, Ty::QuantityField) => ["string", "number"].contains(&parameter),
            _ => parameter == argument.name() || (parameter == "number" && argument.is_number()),
        }
    }

    /// Records a use of `variable`, and says whether it agrees with the earlier ones.
    fn bind(&mut self, variable: &'static str, ty: &Ty<'c>) -> bool {
        let agrees = self.bound.iter().all(|(name, earlier)| *name != variable || earlier.can_equal(ty));
        self.bound.push((variable, ty.clone()));
        // `+` joins lists whatever their items are.
        agrees || self.function == Function::Add
    }

    fn result(&self, written: &'static str) -> Ty<'c> {
        match written.as_bytes()[0] {
            b'[' => Ty::list(self.result(&written[1..written.len() - 1])),
            b'?' => Ty::optional(self.result(&written[1..])),
            b'T' | b'O' => self.bound.iter().map(|(_, ty)| ty.clone()).reduce(Ty::or).unwrap_or(Ty::Dyn),
            _ if written == "any" => Ty::Dyn,
            _ => Ty::Scalar(written),
        }
    }
}

/// The type of a call, or `None` if no overload takes these arguments.
pub fn result_of<'c>(function: Function, arguments: &[Ty<'c>]) -> Option<Ty<'c>> {
    if function == Function::String && matches!(arguments, [Ty::QuantityField]) {
        return Some(STRING);
    }
    let mut results = Vec::new();
    for (parameters, result) in function.signatures() {
        if parameters.clone().count() != arguments.len() {
            continue;
        }
        let mut variables = TypeVariables { function, bound: Vec::new() };
        if parameters.zip(arguments).all(|(parameter, argument)| variables.accept(parameter, argument)) {
            results.push(variables.result(result));
        }
    }
    results.into_iter().reduce(Ty::or)
}
