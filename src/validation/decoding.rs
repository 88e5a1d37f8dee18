//! What the server refuses in a manifest before it merges it: unknown fields, wrong types and repeated keys.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::problem::{Problem, Verdict};
use crate::object::{Path, Quantity, Segment, Text, Value, placeholder, time};
use crate::schema::stored::{Misfit, Storage, misfits};
use crate::schema::{Encoding, Merge, Shape, Type};
use crate::wording::{listed, nearest};

/// Go ignores the unused bits of the last character.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub fn manifest_problems(manifest: &Value, shape: Shape<'_>, storage: Storage) -> Vec<Problem> {
    let mut manifest = manifest.clone();
    if placeholder::is_encrypted(&manifest) {
        manifest.remove_at(&[placeholder::SOPS_FIELD]);
    }
    let mut problems: Vec<Problem> =
        misfits(&manifest, shape).into_iter().filter_map(|misfit| problem_of(misfit, &manifest, shape)).collect();
    if storage == Storage::GoTypes {
        find_undecodable(&manifest, shape, &mut Path::default(), &mut problems);
    }
    problems
}

/// The fields of a custom resource that are written as null. `kmolt apply` leaves them out, but other deployers may not.
pub fn null_problems(value: &Value, shape: Shape<'_>, at: &Path) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (segment, child) in value.children() {
        let Some(field) = shape.child(&segment).filter(|field| field.ty != Type::Any) else { continue };
        let is_dropped = segment.as_field().is_some_and(|name| !field.nullable && !shape.defaults.contains_key(name));
        let path = at.join(&[segment]);
        if child.is_null() && is_dropped {
            let text = "is null, which the server refuses from a server-side apply";
            problems.push(Problem::new(Verdict::Doubtful, path, text).help("leave it out"));
        } else if !path.starts_at("metadata") {
            problems.extend(null_problems(child, field, &path));
        }
    }
    problems
}

pub fn problem_of(misfit: Misfit, manifest: &Value, shape: Shape<'_>) -> Option<Problem> {
    match misfit {
        Misfit::Undeclared { path, declared } => {
            let help = help_for_undeclared(&path, &declared);
            // Below a part that keeps unknown fields, an apply refuses none, and they are pruned later.
            let is_pruned = (0..path.0.len()).any(|depth| shape.at(&path.0[..depth]).is_some_and(|above| above.open));
            if is_pruned && !path.starts_at("metadata") {
                return Some(
                    Problem::new(Verdict::Doubtful, path, "is not a field of this kind, so the server drops it")
                        .help(help),
                );
            }
            Some(Problem::refused(path, "is not a field of this kind").help(help))
        }
        Misfit::WrongType { path, expected, found } => {
            let value = path.get(manifest)?;
            if value.is_placeholder() {
                return None;
            }
            let problem = Problem::wrong_type(path, expected.name(), found);
            let is_unquoted = expected == Type::String && !matches!(value, Value::List(_) | Value::Map(_));
            Some(if is_unquoted { problem.help("quote it") } else { problem })
        }
        Misfit::Repeated { path } => {
            let list = shape.at(&path.0[..path.0.len() - 1])?;
            let identity = list.identity_of(path.get(manifest)?)?;
            let text = format!("repeats {}, which a server-side apply refuses", describe_identity(&identity));
            Some(Problem::refused(path, text).help("remove one of the two"))
        }
    }
}

fn describe_identity(identity: &Value) -> String {
    let Some(keys) = identity.as_map() else { return format!("the item {identity}") };
    let keys: Vec<String> = keys.iter().map(|(key, value)| format!("`{key}` {value}")).collect();
    format!("the {} of an earlier item", if keys.is_empty() { "missing key".into() } else { keys.join(" and ") })
}

pub fn help_for_undeclared(path: &Path, declared: &[Text]) -> String {
    let name = path.0.last().and_then(Segment::as_field);
    match name.and_then(|name| nearest(name, declared.iter().map(Text::as_str))) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "if the cluster is newer, pass its schemas with `--schemas`".into(),
    }
}

/// Finds the values that fit their JSON type, and not their Go type.
fn find_undecodable(value: &Value, shape: Shape<'_>, at: &mut Path, problems: &mut Vec<Problem>) {
    if matches!(value, Value::List(_) | Value::Map(_)) {
        for (segment, child) in value.children() {
            if let Some(child_shape) = shape.child(&segment) {
                at.0.push(segment);
                if let Merge::Keys(keys) = &shape.merge
                    && child.as_map().is_some()
                    && shape.identity_of(child).is_some_and(|identity| identity.is_empty_collection())
                {
                    problems.push(Problem::refused(at.clone(), format!("needs {}", listed(keys, 3, "and"))));
                }
                find_undecodable(child, child_shape, at, problems);
                at.0.pop();
            }
        }
    } else if let Some(wanted) = wanted_form(value, shape)
        && !value.is_placeholder()
    {
        problems.push(Problem::refused(at.clone(), format!("must be {wanted}")).found(value));
    } else if let Value::Int(number) = *value
        && shape.encoding == Some(Encoding::Int32)
        && i32::try_from(number).is_err()
    {
        let text = format!("does not fit 32 bits, so the server reads it as {}", number as i32);
        problems.push(Problem::new(Verdict::Doubtful, at.clone(), text));
    }
}

/// What a scalar should be, if it is not.
fn wanted_form(value: &Value, shape: Shape<'_>) -> Option<&'static str> {
    match value {
        Value::String(text) if shape.ty == Type::Quantity && Quantity::parse(text.trim()).is_none() => {
            Some("a quantity such as `500m` or `2Gi`")
        }
        Value::String(text) if shape.base64 && BASE64.decode(text.replace(['\r', '\n'], "")).is_err() => Some("base64"),
        Value::String(text) if shape.encoding == Some(Encoding::Time) && time::parse_timestamp(text).is_none() => {
            Some("a time such as `2030-01-31T12:00:00Z`")
        }
        Value::Int(number) if shape.ty == Type::IntOrString && i32::try_from(*number).is_err() => {
            Some("a number that fits 32 bits")
        }
        _ => None,
    }
}
