//! URLs as Kubernetes' CEL reads them. It follows Go, which normalizes nothing and takes a bare path, so a parser for the
//! WHATWG standard would give other answers.

use std::collections::BTreeMap;
use std::net::Ipv6Addr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::text::Text;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &UNRESERVED
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Url {
    pub written: Text,
    pub scheme: Text,
    /// With the port, and the brackets of an IPv6 address.
    pub host: Text,
    path: Text,
    query: Text,
}

impl Url {
    /// Whether `text` is an absolute URL or an absolute path, as in an HTTP request.
    pub fn is_valid(text: &str) -> bool {
        if text.contains(|c: char| c.is_ascii_control()) {
            return false;
        }
        let (scheme, rest) = split_scheme(text);
        let rest = rest.split_once('?').map_or(rest, |(rest, _)| rest);
        match rest.strip_prefix("//") {
            Some(rest) if !scheme.is_empty() => {
                let (authority, path) = split_authority(rest);
                host_of(authority).is_some() && has_valid_escapes(path)
            }
            _ if rest.starts_with('/') => has_valid_escapes(rest),
            _ => !scheme.is_empty() || text == "*",
        }
    }

    pub fn parse(text: &str) -> Option<Url> {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        if !Url::is_valid(text) || !has_valid_escapes(fragment) {
            return None;
        }
        let (scheme, rest) = split_scheme(rest);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Url {
            written: text.into(),
            scheme: scheme.to_ascii_lowercase().into(),
            query: query.into(),
            ..Url::default()
        };
        match rest.strip_prefix("//") {
            Some(rest) if !scheme.is_empty() || !rest.starts_with('/') => {
                let (authority, path) = split_authority(rest);
                url.host = host_of(authority)?.into();
                url.path = path.into();
            }
            // What follows `mailto:` is no path.
            _ if !scheme.is_empty() && !rest.starts_with('/') => {}
            _ => url.path = rest.into(),
        }
        Some(url)
    }

    pub fn hostname(&self) -> &str {
        let (name, _) = split_port(&self.host);
        name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name)
    }

    pub fn port(&self) -> &str {
        split_port(&self.host).1
    }

    pub fn escaped_path(&self) -> String {
        if is_made_of(&self.path, "!$&'()*+,;=:@[]%/") {
            return self.path.to_string();
        }
        percent_encode(&percent_decode_str(&self.path).collect::<Vec<u8>>(), ESCAPED_IN_PATH).to_string()
    }

    /// A malformed parameter is left out.
    pub fn query(&self) -> BTreeMap<String, Vec<String>> {
        let decoded = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
        let mut values: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for parameter in self.query.split('&') {
            if !parameter.is_empty() && !parameter.contains(';') && has_valid_escapes(parameter) {
                let (key, value) = parameter.split_once('=').unwrap_or((parameter, ""));
                values.entry(decoded(key)).or_default().push(decoded(value));
            }
        }
        values
    }
}

/// Whether each character is unreserved, or one of `others`.
fn is_made_of(text: &str, others: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~".contains(c) || others.contains(c))
}

fn escapes(text: &str) -> impl Iterator<Item = Option<u8>> {
    text.split('%').skip(1).map(|rest| {
        let digits = rest.get(..2)?;
        if digits.starts_with('+') { None } else { u8::from_str_radix(digits, 16).ok() }
    })
}

fn has_valid_escapes(text: &str) -> bool {
    escapes(text).all(|byte| byte.is_some())
}

/// The scheme is empty if there is none.
fn split_scheme(text: &str) -> (&str, &str) {
    let is_scheme = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    match text.split_once(':') {
        Some((scheme, rest)) if is_scheme(scheme) => (scheme, rest),
        _ => ("", text),
    }
}

fn split_authority(text: &str) -> (&str, &str) {
    text.split_at(text.find('/').unwrap_or(text.len()))
}

fn split_port(host: &str) -> (&str, &str) {
    match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|b| b.is_ascii_digit()) => (name, port),
        _ => (host, ""),
    }
}

/// `None` if the user or the host is malformed.
fn host_of(authority: &str) -> Option<String> {
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (name, _) = split_port(host);
    let is_well_formed = match name.strip_prefix('[') {
        Some(rest) => rest.strip_suffix(']').is_some_and(is_ipv6_with_zone),
        None => !name.contains('[') && (name != host || !host.contains(':')),
    };
    let is_valid = is_well_formed
        && is_made_of(user, "!$&'()*+,;=:%@")
        && has_valid_escapes(user)
        && is_made_of(&host.replace(|c: char| !c.is_ascii(), ""), "!$&'()*+,;=:[]<>\"%")
        && escapes(host).all(|byte| byte.is_some_and(|byte| !byte.is_ascii() || byte == b'%'));
    is_valid.then(|| percent_decode_str(host).decode_utf8_lossy().into_owned())
}

fn is_ipv6_with_zone(text: &str) -> bool {
    text.split_once("%25").map_or(text, |(address, _)| address).parse::<Ipv6Addr>().is_ok()
}
