//! Why an expression has no value.

use crate::object::Value;
use crate::source::Site;
use crate::wording::with_article;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cause {
    #[default]
    Invalid,
    /// A field or a key is not there.
    Missing,
    /// An operand is of a type that the operation does not take.
    WrongType,

    /// Nothing may absorb this one, as `||` absorbs the others.
    TooCostly,
    /// Other objects could not be read, or the value is a placeholder.
    Unavailable,
}

/// A problem before it is known where in the expression it arose.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub cause: Cause,
    pub message: String,
    /// The value at fault. It is kept apart because it may come from a Secret.
    pub value: Option<Value>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Problem {
        Problem { message: message.into(), ..Problem::default() }
    }

    pub fn about(message: impl Into<String>, value: &Value) -> Problem {
        Problem { value: Some(value.clone()), ..Problem::new(message) }
    }

    pub fn expected(wanted: &str, found: &Value) -> Problem {
        Problem::new(format!("expected {wanted}, found {}", with_article(found.type_name())))
            .caused_by(Cause::WrongType)
    }

    pub fn caused_by(self, cause: Cause) -> Problem {
        Problem { cause, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: Cause,
    pub message: String,
    /// The subexpression that failed.
    pub site: Site,
}

impl Fault {
    pub fn invalid(message: String, site: &Site) -> Fault {
        Fault { cause: Cause::Invalid, message, site: site.clone() }
    }

    /// Whether the object is to blame, rather than a limit or the cluster.
    pub fn is_about_the_object(&self) -> bool {
        matches!(self.cause, Cause::Invalid | Cause::Missing | Cause::WrongType)
    }

    pub fn is_missing_field(&self) -> bool {
        self.cause == Cause::Missing
    }
}
