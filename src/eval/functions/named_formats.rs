//! `format.dns1123Label().validate(…)` and the like.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use super::outcome::{Outcome, ok};
use crate::ir::Function as F;
use crate::object::{Special, Url, Value, names};

struct Patterns {
    uuid: Regex,
    base64: Regex,
    date: Regex,
    time: Regex,
}

static PATTERNS: LazyLock<Option<Patterns>> = LazyLock::new(|| {
    let whole = |pattern: &str| Regex::new(&format!("^(?:{pattern})$")).ok();
    Some(Patterns {
        uuid: whole("[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")?,
        base64: whole("([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(==|[A-Za-z0-9+/][A-Za-z0-9+/=])")?,
        date: whole("[0-9]{4}-[0-9]{2}-[0-9]{2}")?,
        time: whole("([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](.[0-9]+)?([zZ]|[+-][0-9]{2}:[0-9]{2})")?,
    })
});

pub fn call(function: F, arguments: &[Value]) -> Outcome {
    match (function, arguments) {
        (_, []) => ok(Special::Format(format_of(function)?)),
        (F::FormatNamed, [Value::String(name)]) => {
            let format = F::ALL.iter().copied().filter_map(format_of).find(|known| known == name);
            ok(Value::optional(format.map(|format| Special::Format(format).into())))
        }
        (F::Validate, [format, Value::String(text)]) => {
            let Special::Format(name) = format.as_special()? else { return None };
            if has_named_format(name, text)? {
                return ok(Value::optional(None));
            }
            ok(Value::optional(Some(vec![Value::from(format!("does not have the format {name}"))].into())))
        }
        _ => None,
    }
}

/// Whether `text` is valid for `format.NAME()`. `None` if there is no such format.
pub fn has_named_format(name: &str, text: &str) -> Option<bool> {
    PATTERNS.as_ref()?.is_valid(name, text)
}

fn format_of(function: F) -> Option<&'static str> {
    if function == F::FormatNamed { None } else { function.name().strip_prefix("format.") }
}

impl Patterns {
    /// `None` if there is no such format.
    fn is_valid(&self, format: &str, text: &str) -> Option<bool> {
        if let Some(format) = format.strip_suffix("Prefix") {
            return self.is_valid(format, &without_trailing_dash(text));
        }
        Some(match format {
            "dns1123Label" => names::is_dns_label(text),
            "dns1035Label" => names::is_dns_1035_label(text),
            "dns1123Subdomain" => names::is_dns_subdomain(text),
            "qualifiedName" => names::is_qualified_name(text),
            "labelValue" => names::is_label_value(text),
            "uri" => Url::is_valid(text),
            "uuid" => self.uuid.is_match(text),
            "byte" => self.base64.is_match(text),
            "date" => self.date.is_match(text) && text.parse::<Date>().is_ok(),
            "datetime" => {
                let mut parts = text.split(['t', 'T']);
                self.is_valid("date", parts.next()?)? && parts.next().is_some_and(|time| self.time.is_match(time))
            }
            _ => return None,
        })
    }
}

/// A prefix for `generateName` may end in a dash. Kubernetes replaces that, and the byte before it, with a letter.
fn without_trailing_dash(prefix: &str) -> String {
    match prefix.get(..prefix.len().saturating_sub(2)) {
        Some(start) if prefix.len() > 1 && prefix.ends_with('-') => format!("{start}a"),
        _ => prefix.into(),
    }
}
