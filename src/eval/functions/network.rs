//! URLs, IP addresses and CIDRs.

use std::net::IpAddr;

use super::convert::converted;
use super::outcome::{Outcome, ok};
use crate::ir::Function as F;
use crate::object::network::{Cidr, parse_ip};
use crate::object::{Special, Url, Value};

pub fn call(function: F, arguments: &[Value]) -> Outcome {
    let (first, rest) = arguments.split_first()?;
    if let Some(text) = first.as_str() {
        return of_text(function, text, first);
    }
    match first.as_special()? {
        Special::Url(url) => of_url(function, url),
        Special::Ip(address) => of_ip(function, *address),
        Special::Cidr(cidr) => of_cidr(function, *cidr, rest),
        _ => None,
    }
}

fn of_text(function: F, text: &str, given: &Value) -> Outcome {
    match function {
        F::Url => converted(Url::parse(text).map(Special::Url), given, "a URL"),
        F::IsUrl => ok(Url::is_valid(text)),
        F::Ip => converted(parse_ip(text).map(Special::Ip), given, "an IP address"),
        F::IsIp => ok(parse_ip(text).is_some()),
        F::IsCanonical => converted(parse_ip(text).map(|address| address.to_string() == text), given, "an IP address"),
        F::Cidr => converted(Cidr::parse(text).map(Special::Cidr), given, "a CIDR"),
        F::IsCidr => ok(Cidr::parse(text).is_some()),
        _ => None,
    }
}

fn of_url(function: F, url: &Url) -> Outcome {
    match function {
        F::GetScheme => ok(url.scheme.clone()),
        F::GetHost => ok(url.host.clone()),
        F::GetHostname => ok(url.hostname()),
        F::GetPort => ok(url.port()),
        F::GetEscapedPath => ok(url.escaped_path()),
        F::GetQuery => {
            let mut query = Value::empty_map();
            for (key, values) in url.query() {
                query.set_at(&[&key], values.into_iter().map(Value::from).collect::<Value>());
            }
            ok(query)
        }
        _ => None,
    }
}

fn of_ip(function: F, address: IpAddr) -> Outcome {
    let is_link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    match (function, address) {
        (F::Family, _) => ok(if address.is_ipv4() { 4 } else { 6 }),
        (F::IsUnspecified, _) => ok(address.is_unspecified()),
        (F::IsLoopback, _) => ok(address.is_loopback()),
        (F::IsLinkLocalUnicast, _) => ok(is_link_local),
        (F::IsLinkLocalMulticast, IpAddr::V4(address)) => ok(address.octets().starts_with(&[224, 0, 0])),
        (F::IsLinkLocalMulticast, IpAddr::V6(address)) => ok(address.segments()[0] & 0xff0f == 0xff02),
        (F::IsGlobalUnicast, IpAddr::V4(address)) if address.is_broadcast() => ok(false),
        (F::IsGlobalUnicast, _) => {
            ok(!(address.is_unspecified() || address.is_loopback() || address.is_multicast() || is_link_local))
        }
        _ => None,
    }
}

fn of_cidr(function: F, cidr: Cidr, rest: &[Value]) -> Outcome {
    match (function, rest) {
        (F::IpOfCidr, []) => ok(Special::Ip(cidr.address)),
        (F::Masked, []) => ok(Special::Cidr(cidr.masked())),
        (F::PrefixLength, []) => ok(i64::from(cidr.prefix_length)),
        (F::ContainsIp, [given @ Value::String(text)]) => {
            converted(parse_ip(text).map(|address| cidr.contains_ip(address)), given, "an IP address")
        }
        (F::ContainsCidr, [given @ Value::String(text)]) => {
            converted(Cidr::parse(text).map(|other| cidr.contains(other)), given, "a CIDR")
        }
        (_, [other]) => match (function, other.as_special()?) {
            (F::ContainsIp, Special::Ip(address)) => ok(cidr.contains_ip(*address)),
            (F::ContainsCidr, Special::Cidr(other)) => ok(cidr.contains(*other)),
            _ => None,
        },
        _ => None,
    }
}
