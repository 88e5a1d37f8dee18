//! The formats of strings that CRDs and built-in kinds share.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;

use super::cron::is_schedule;
use crate::eval::has_named_format;
use crate::ir::compile_go_regex;
use crate::object::placeholder::is_placeholder;
use crate::object::{Url, Value, names, time};
use crate::schema::KubernetesVersion;
use crate::syntax;

#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Without dashes, as the server compares it.
    pub name: &'static str,

    /// What follows "must be".
    pub description: &'static str,

    /// `None` for a format of the server's that kmolt does not check.
    pub test: Option<fn(&str) -> bool>,
}

const fn format(name: &'static str, description: &'static str, test: fn(&str) -> bool) -> Format {
    Format { name, description, test: Some(test) }
}

const fn unchecked(name: &'static str) -> Format {
    Format { name, description: name, test: None }
}

/// The server ignores any other format in a CRD.
const OF_CRDS: &[Format] = &[
    format("bsonobjectid", "24 hexadecimal digits", |text| text.len() == 24 && is_hexadecimal(text)),
    format("byte", "base64", |text| is_named("byte", text)),
    format("cidr", "an address range such as `10.0.0.0/8`", is_cidr),
    format("date", "a date such as `2030-01-31`", |text| is_named("date", text)),
    format("datetime", "a time such as `2030-01-31T12:00:00Z`", |text| is_named("datetime", text)),
    format("duration", "a duration such as `90s`", |text| parse_duration(text).is_some()),
    format("email", "an email address", is_email),
    format("hexcolor", "a colour such as `#00ff00`", is_hexadecimal_colour),
    format("hostname", "a host name", is_hostname),
    format("ipv4", "an IPv4 address", |text| is_ip(text) && text.contains('.')),
    format("ipv6", "an IPv6 address", |text| text.parse::<Ipv6Addr>().is_ok()),
    format("mac", "a MAC address", is_mac),
    format("uri", "a URL or an absolute path", Url::is_valid),
    format("uuid", "a UUID", |text| is_named("uuid", text)),
    format("uuid3", "a UUID of version 3", |text| is_uuid_of(b'3', text)),
    format("uuid4", "a UUID of version 4", |text| is_uuid_of(b'4', text)),
    format("uuid5", "a UUID of version 5", |text| is_uuid_of(b'5', text)),
    unchecked("creditcard"),
    unchecked("isbn"),
    unchecked("isbn10"),
    unchecked("isbn13"),
    unchecked("rgbcolor"),
    unchecked("ssn"),
];

/// CRDs have these since Kubernetes 1.34.
const OF_NAMES: &[Format] = &[
    format(
        "k8sshortname",
        "at most 63 small letters, digits and `-`, with a letter or digit at each end",
        names::is_dns_label,
    ),
    format(
        "k8slongname",
        "at most 253 small letters, digits, `-` and `.`, with a letter or digit at each end of each part",
        names::is_dns_subdomain,
    ),
];

const OF_FACTS: &[Format] = &[
    format(
        "dns1035label",
        "at most 63 small letters, digits and `-`, with a letter first and a letter or digit last",
        names::is_dns_1035_label,
    ),
    format(
        "qualifiedname",
        "a name of at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end, after an optional `domain/`",
        names::is_qualified_name,
    ),
    format(
        "labelvalue",
        "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
        names::is_label_value,
    ),
    format("base64json", "a JSON object, in base64", is_encoded_json),
    format("cel", "a CEL expression", may_be_cel),
    format("cron", "a schedule such as `0 3 * * *` or `@daily`, with any zone in `timeZone`", is_schedule),
    format("ip", "an IP address", is_ip),
    format("regex", "a regular expression in RE2's syntax", is_regex),
    format("timezone", "a time zone such as `Europe/Paris`", is_time_zone),
];

impl Format {
    pub fn of_crd(name: &str, kubernetes: KubernetesVersion) -> Option<Format> {
        let names = if kubernetes >= KubernetesVersion::V1_34 { OF_NAMES } else { &[] };
        find(name, OF_CRDS.iter().chain(names))
    }

    pub fn of_fact(name: &str) -> Option<Format> {
        find(name, OF_FACTS.iter().chain(OF_NAMES).chain(OF_CRDS))
    }
}

fn find(name: &str, mut formats: impl Iterator<Item = &'static Format>) -> Option<Format> {
    let name = name.replace('-', "");
    formats.find(|format| format.name == name).copied()
}

fn is_named(format: &str, text: &str) -> bool {
    has_named_format(format, text) == Some(true)
}

fn is_hexadecimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_hexadecimal_colour(text: &str) -> bool {
    let digits = text.strip_prefix('#').unwrap_or(text);
    matches!(digits.len(), 3 | 6) && is_hexadecimal(digits)
}

fn is_uuid_of(version: u8, text: &str) -> bool {
    let digits = text.replace('-', "").to_ascii_lowercase().into_bytes();
    is_named("uuid", text) && digits[12] == version && (version == b'3' || b"89ab".contains(&digits[16]))
}

/// The server allows leading zeros here, which `Ipv4Addr` does not.
fn is_ipv4(text: &str) -> bool {
    let is_octet = |part: &str| !part.starts_with('+') && part.parse::<u8>().is_ok();
    text.split('.').count() == 4 && text.split('.').all(is_octet)
}

fn is_ip(text: &str) -> bool {
    is_ipv4(text) || text.parse::<Ipv6Addr>().is_ok()
}

fn is_cidr(text: &str) -> bool {
    let Some((address, length)) = text.split_once('/') else { return false };
    let longest = if is_ipv4(address) { Ipv4Addr::BITS } else { Ipv6Addr::BITS };
    is_ip(address) && !length.starts_with('+') && length.parse::<u32>().is_ok_and(|length| length <= longest)
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let digits = text.split(separator).count() * width;
        matches!(digits, 12 | 16 | 40) && text.split(separator).all(|part| part.len() == width && is_hexadecimal(part))
    })
}

/// It passes some of what Go refuses, since an address may come with a name, quotes and comments.
fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.trim().rsplit_once('@') else { return false };
    let is_bare = !text.contains(['<', '"', '(']);
    let is_atom = |part: &str| part.split('.').all(|word| !word.is_empty() && !word.contains([' ', '@', ',', ';']));
    !is_bare || (is_atom(local) && is_atom(domain.trim_start()))
}

/// A name with no dot may have a dash only as its second character, and the last part of any other is letters.
fn is_hostname(text: &str) -> bool {
    static HOSTNAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let plain = r"[0-9\p{S}\p{L}]";
        Regex::new(&format!(r"^({plain}-?{plain}*|({plain}((-|{plain})*{plain})?\.)+\p{{L}}{{2,}})$")).ok()
    });
    let is_short = text.len() <= 255 && text.split('.').all(|part| part.len() <= 63);
    is_short && HOSTNAME.as_ref().is_some_and(|hostname| hostname.is_match(text))
}

fn is_encoded_json(text: &str) -> bool {
    let Ok(bytes) = STANDARD.decode(text) else { return true };
    let plain = String::from_utf8_lossy(&bytes);
    is_placeholder(&plain)
        || serde_json::from_str::<Value>(&plain).is_ok_and(|json| json.as_map().is_some() || json.is_null())
}

/// Only the syntax is checked. kmolt's grammar limits nesting, and lacks `Type{…}` and names with a leading dot.
fn may_be_cel(text: &str) -> bool {
    static BEYOND_GRAMMAR: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\w\s*\{|(^|[-(\[,!=<>&|?:+*])\s*\.[A-Za-z_]").ok());
    syntax::is_expression(text)
        || text.matches(['(', '[', '{']).count() > 40
        || BEYOND_GRAMMAR.as_ref().is_some_and(|beyond| beyond.is_match(text))
}

/// Only what Go is sure to refuse counts, since the two syntaxes differ in corners.
fn is_regex(text: &str) -> bool {
    let refused = ["look-around", "backreferences", "unclosed", "unopened"];
    compile_go_regex(text).err().is_none_or(|error| !refused.iter().any(|cause| error.contains(cause)))
}

/// Go's names depend on case, where jiff's do not.
fn is_time_zone(text: &str) -> bool {
    jiff::tz::TimeZoneDatabase::bundled().get(text).is_ok_and(|zone| zone.iana_name() == Some(text))
}

/// The nanoseconds of a duration in a CRD: Go's form, or else any numbers with units, such as `2 days`.
pub fn parse_duration(text: &str) -> Option<i64> {
    static AMOUNT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"([0-9]+)\s*([A-Za-zµ]+)").ok());
    if let Some(nanos) = time::parse_duration(text) {
        return Some(nanos);
    }
    let mut total = None;
    for amount in AMOUNT.as_ref()?.captures_iter(text) {
        let count: i64 = amount[1].parse().ok()?;
        if let Some(unit) = nanos_in(&amount[2].to_lowercase()) {
            total = Some(count.wrapping_mul(unit).wrapping_add(total.unwrap_or(0)));
        }
    }
    total
}

fn nanos_in(unit: &str) -> Option<i64> {
    const SECOND: i64 = 1_000_000_000;
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3_600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    UNITS.iter().find(|(short, start, _)| short.contains(&unit) || unit.starts_with(start)).map(|(.., nanos)| *nanos)
}
