//! Which zero values the server drops, which OpenAPI does not say.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::Type;

/// The definitions and fields that differ from the rule: an empty string is dropped, `0` and `false` are kept.
static EXCEPTIONS: LazyLock<HashSet<(&str, &str)>> = LazyLock::new(|| {
    let lines = include_str!("zero_values.txt").lines().filter(|line| !line.starts_with('#'));
    let mut exceptions = HashSet::new();
    for line in lines {
        let mut words = line.split_whitespace().skip(1);
        if let Some(definition) = words.next() {
            exceptions.extend(words.map(|field| (definition, field)));
        }
    }
    exceptions
});

/// Whether the server stores an empty `field` of the built-in type `definition` as absent.
pub fn is_dropped(definition: &str, field: &str, ty: Type) -> bool {
    let is_exception = EXCEPTIONS.contains(&(definition, field));
    match ty {
        Type::List | Type::Map => true,
        Type::String => !is_exception,
        Type::Bool | Type::Int | Type::Number | Type::IntOrString => is_exception,
        Type::Any | Type::Quantity | Type::Struct => false,
    }
}
