//! Arguments that are written as string literals, and so can be checked or compiled before the rule runs.

use regex::Regex;

use super::scope::Scope;
use crate::diagnostic::Code;
use crate::ir::{Expr, Function, compile_go_regex, compile_regex};
use crate::object::network::{Cidr, parse_ip};
use crate::object::{Quantity, Url, Version, time};
use crate::source::Span;

const MAX_REGEX_BYTES: usize = 64 << 20;
/// A pattern that fails counts against the limit too, because finding that out can take long.
const FAILED_REGEX_BYTES: usize = MAX_REGEX_BYTES / 64;

impl Scope<'_, '_> {
    /// The compiled pattern of a call that takes one, if it is a literal. `None` too once the limit is reached.
    pub fn literal_regex(&mut self, function: Function, arguments: &[Expr]) -> Option<Regex> {
        if !matches!(function, Function::Matches | Function::Find | Function::FindAll) {
            return None;
        }
        let argument = arguments.get(1)?;
        self.regex(argument.as_text()?, argument.site.span)
    }

    fn regex(&mut self, pattern: &str, span: Span) -> Option<Regex> {
        if self.context.regex_bytes > MAX_REGEX_BYTES {
            return None;
        }
        let compiled = if self.context.has_go_patterns { compile_go_regex(pattern) } else { compile_regex(pattern) };
        let (regex, bytes) = match compiled {
            Ok(compiled) => compiled,
            Err(cause) => {
                self.context.regex_bytes += FAILED_REGEX_BYTES;
                self.report(Code::InvalidValue, span, format!("invalid regex: {cause}"))
                    .help("the syntax is RE2's; a literal `*` is `\\\\*`, and any text is `.*`");
                return None;
            }
        };
        self.context.regex_bytes += bytes;
        if self.context.regex_bytes > MAX_REGEX_BYTES {
            self.report(Code::Limit, span, "the compiled regexes exceed the limit of 64 MiB together")
                .help("a Unicode class that is repeated, as in `\\pL{30}`, is large; use `+` and test the size apart");
        }
        Some(regex)
    }

    /// Reports a conversion such as `quantity("lots")`, which can never succeed.
    pub fn check_literal_conversion(&mut self, function: Function, arguments: &[Expr]) {
        let position = usize::from(matches!(function, Function::ContainsIp | Function::ContainsCidr));
        let Some(argument) = arguments.get(position) else { return };
        let Some(text) = argument.as_text() else { return };
        let (wanted, help) = match function {
            Function::Quantity if Quantity::parse(text).is_none() => ("quantity", "write it like `500m` or `2Gi`"),
            Function::Duration if time::parse_duration(text).is_none() => {
                ("duration", "write it like `90s` or `36h`; CEL has no days")
            }
            Function::Timestamp if time::parse_timestamp(text).is_none() => {
                ("timestamp", "write it like `2030-01-31T00:00:00Z`")
            }
            Function::Version if Version::parse(text).is_none() => {
                ("version", "write all three numbers, as in `v1.30.0`")
            }
            Function::Semver if arguments.len() == 1 && Version::parse_strict(text).is_none() => {
                ("semantic version", "write it like `1.30.0`, or pass `true` after it to allow `v1.30`")
            }
            Function::Semver if arguments.len() == 2 && Version::parse_normalized(text).is_none() => {
                ("semantic version", "write it like `v1.30` or `1.30.0`")
            }
            Function::Url if Url::parse(text).is_none() => {
                ("URL", "write it like `https://example.com/path` or `/path`")
            }
            Function::Ip | Function::IsCanonical | Function::ContainsIp if parse_ip(text).is_none() => {
                ("valid IP address", "write it like `10.0.0.1` or `2001:db8::1`")
            }
            Function::Cidr | Function::ContainsCidr if Cidr::parse(text).is_none() => {
                ("CIDR", "write it like `10.0.0.0/8`")
            }
            _ => return,
        };
        self.report(Code::InvalidValue, argument.site.span, format!("`{text}` is not a {wanted}")).help(help);
    }
}
