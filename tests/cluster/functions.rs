//! Kubernetes' CEL libraries, as kmolt and the API server evaluate them.

use serde_json::json;

use crate::lab::Lab;
use crate::support::plane::Plane;
use crate::support::{cases, text};

const FORMATS: [&str; 13] = [
    "dns1123Label",
    "dns1123Subdomain",
    "dns1035Label",
    "qualifiedName",
    "dns1123LabelPrefix",
    "dns1123SubdomainPrefix",
    "dns1035LabelPrefix",
    "labelValue",
    "uri",
    "uuid",
    "byte",
    "date",
    "datetime",
];

/// Each is about the strings `s` and `t`, and gives a string.
const EXPRESSIONS: [&str; 9] = [
    r#"!isURL(s) || s.contains('#') || s.matches('^//[^/]*[: ]') ? "-" : [url(s).getScheme(), url(s).getHost(), url(s).getHostname(), url(s).getPort(), url(s).getEscapedPath(), string(size(url(s).getQuery())), url(s).getQuery()[?"a"].orValue([]).join("|")].join(" ")"#,
    r#"string(isURL(s)) + (s.endsWith("/p?a=1#top") && isURL(s) ? url(s).getEscapedPath() : "")"#,
    r#"!isIP(s) ? "-" : string(ip(s)) + string(ip(s).family()) + [ip.isCanonical(s), ip(s).isUnspecified(), ip(s).isLoopback(), ip(s).isLinkLocalMulticast(), ip(s).isLinkLocalUnicast(), ip(s).isGlobalUnicast()].map(b, string(b)).join()"#,
    r#"!isCIDR(s) ? "-" : string(cidr(s)) + string(cidr(s).masked()) + string(cidr(s).ip()) + string(cidr(s).prefixLength()) + string(cidr(s) == cidr(s).masked())"#,
    r#"!isCIDR(s) ? "-" : (isIP(t) ? string(cidr(s).containsIP(t)) + string(cidr(s).containsIP(ip(t))) : "") + (isCIDR(t) ? string(cidr(s).containsCIDR(t)) + string(cidr(s).containsCIDR(cidr(t))) : "")"#,
    r#"string(isSemver(s)) + (isSemver(s, true) ? [semver(s, true).major(), semver(s, true).minor(), semver(s, true).patch()].map(n, string(n)).join(".") : "-")"#,
    r#"isSemver(s, true) && isSemver(t, true) ? string(semver(s, true).compareTo(semver(t, true))) + string(semver(s, true) == semver(t, true)) + string(semver(s, true).isLessThan(semver(t, true))) : "-""#,
    r#"isSemver(s) && isSemver(t) ? string(version(s).compareTo(version("v" + t))) + string(version(s).patch()) : "-""#,
    r#"string(format.named(s).hasValue())"#,
];

/// Inputs that are compared with each other, and edited at random.
const FAMILIES: [&[&str]; 4] = [
    &[
        "https://user:pw@Example.com:8443/a b/c%2Fd?a=1&a=x+y&b;c=2&d=%zz",
        "HTTP://[::1]:80/",
        "/p?a=1#top",
        "//host/p",
        "mailto:a@b",
        "http://h/é?a",
        "https://h/p?a=1#top",
        "example.com",
        "*",
        "file:///x",
    ],
    &[
        "10.0.0.1",
        "10.0.0.0/8",
        "10.1.2.3/16",
        "0.0.0.0/0",
        "127.0.0.1",
        "169.254.1.1",
        "224.0.0.9",
        "255.255.255.255",
        "::",
        "::1",
        "fe80::1",
        "ff02::1",
        "2001:DB8:0:0::1",
        "2001:db8::/32",
        "::ffff:1.2.3.4",
        "::1.2.3.4",
        "fe80::1%eth0",
        "1:0:0:2:0:0:0:3",
    ],
    &[
        "1.2.3",
        "v1.2",
        "01.02.03",
        "1",
        "1.2.3-rc.1",
        "1.2.3-rc.10",
        "1.2.3-rc.01",
        "1.2.3-0",
        "1.2.3--a",
        "1.2.3+b.1",
        "1.2.3+b.02",
        "1.2.0-a+b",
        "1.10.0",
    ],
    &[
        "my-name",
        "my-name-",
        "a.b-c",
        "1a",
        "example.com/Key_1",
        "",
        "uuid",
        "123e4567-e89b-12d3-a456-426614174000",
        "aGVsbG8=",
        "aGk",
        "2024-02-29",
        "2023-02-29",
        "2024-01-02T03:04:05.5+02:00",
        "2024-01-02t23:59:59z",
        "a-very-long-name-of-exactly-sixty-three-characters-0123456789ab",
    ],
];

fn input(random: &mut fastrand::Rng, family: &[&str]) -> String {
    let mut characters: Vec<char> = random.choice(family).unwrap().chars().collect();
    for _ in 0..random.usize(..3) {
        let place = random.usize(..=characters.len());
        if random.bool() && place < characters.len() {
            characters.remove(place);
        } else {
            characters.insert(place, random.choice("01av.-+:/@?=_ ".chars().collect::<Vec<_>>()).unwrap());
        }
    }
    characters.into_iter().collect()
}

#[test]
fn the_libraries_give_the_servers_answers() {
    let formats = FORMATS.map(|name| format!("string(format.{name}().validate(s).hasValue())"));
    let parts: Vec<String> =
        formats.iter().map(String::as_str).chain(EXPRESSIONS).map(|expression| format!("${{{expression}}}")).collect();
    let rules = format!(
        "rule show for ConfigMap {{\n let s = self.data.s\n let t = self.data.t\n assert s == \"never\" else deny \"<{}>\"\n}}",
        parts.join(", ")
    );
    let plane = Plane::start();
    let lab = Lab::on(&plane, &rules);
    lab.install_policies("");
    let offline = kmolt::Rules::compile(&rules, "").unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    let mut differences = Vec::new();
    for _ in 0..cases(2000) {
        let family = random.choice(FAMILIES).unwrap();
        let data = json!({"s": input(&mut random, family), "t": input(&mut random, family)});
        // Releases of Go disagree about a host with text before its `[`.
        if text(&data["s"]).split_once('[').is_some_and(|(before, _)| !before.ends_with("//")) {
            continue;
        }
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data});
        let ours = offline.check(object.to_string()).unwrap().findings()[0].message.clone();
        let theirs =
            text(&plane.send("POST", &(lab.path("configmaps/") + "?dryRun=All"), "json", &object).body["message"]);
        if !theirs.ends_with(&ours) {
            differences.push(format!("{data}\n{ours}\n{}", &theirs[theirs.find('<').unwrap_or(0)..]));
        }
    }
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(12)].join("\n\n")
    );
}
