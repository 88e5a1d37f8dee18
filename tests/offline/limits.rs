//! Hostile input is refused quickly, in little memory, naming the limit.

use std::time::{Duration, Instant};

use crate::support::{Folder, KMOLT, run};

/// A release build has to refuse within a second. A debug build is over ten times slower.
const PATIENCE: Duration = Duration::from_secs(if cfg!(debug_assertions) { 60 } else { 1 });

#[track_caller]
fn assert_refused(folder: &Folder, arguments: &str, limit: &str) {
    let start = Instant::now();
    let cap = if cfg!(target_os = "linux") { "ulimit -v 524288;" } else { "" };
    let output = run(folder.command("sh").args(["-c", &format!("{cap} exec {KMOLT} {arguments}")]), "").says(limit);
    assert!(
        [1, 2].contains(&output.code) && start.elapsed() < PATIENCE,
        "{limit}: exit {} after {:?}",
        output.code,
        start.elapsed()
    );
}

const OBJECT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

#[test]
fn hostile_manifests() {
    let folder = Folder::with(&[("rules.molt", "")]);
    let bomb: String =
        (1..12).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(9))).collect();
    let cases = [
        (format!("{OBJECT}v: {}", "[".repeat(100_000)), "limit of 120 levels"),
        (format!("{}1{}", "{\"a\":".repeat(100_000), "}".repeat(100_000)), "limit of 120 levels"),
        (format!("{OBJECT}v:\n{}", "- ".repeat(100_000)), "limit of 120 levels"),
        (format!("{OBJECT}l0: &l0 x\n{bomb}"), "aliases expand beyond the limit"),
        (
            format!("{OBJECT}a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(5000)),
            "aliases expand beyond the limit",
        ),
        (
            format!("---\n{OBJECT}a: &a {}\nb: [{}]\n", "x".repeat(1000), "*a,".repeat(1000)).repeat(100),
            "bytes in this file",
        ),
        (format!("{OBJECT}v: {}", "x".repeat(100 << 20)), "limit of 8 MiB"),
    ];
    for (text, limit) in cases {
        folder.write("in.yaml", text);
        assert_refused(&folder, "check -r rules.molt in.yaml", limit);
    }
    std::fs::File::create(folder.path("in.yaml")).unwrap().set_len(1 << 30).unwrap();
    assert_refused(&folder, "check -r rules.molt in.yaml", "limit of 128 MiB");
    assert_refused(&folder, "check -r rules.molt - </dev/zero", "limit of 128 MiB");
}

#[test]
fn hostile_rules() {
    let folder = Folder::with(&[("in.yaml", OBJECT), ("other.molt", "import \"./rules.molt\"")]);
    let rule = |body: String| format!("rule a for ConfigMap {{\n{body}\n}}");
    let doubling = |first: &str, next: &str| {
        rule(format!(
            "let v0 = {first}\n{}assert hash(v60) != \"\"",
            (0..60)
                .map(|level| format!("let v{} = {}\n", level + 1, next.replace('v', &format!("v{level}"))))
                .collect::<String>()
        ))
    };
    let sets: String = (0..14)
        .map(|level| format!("fields s{level} {{\n{}}}\n", format!("s{} fields\n", level + 1).repeat(9)))
        .collect();
    let functions = |count: usize, body: &str| {
        let chain: String = (0..count)
            .map(|level| format!("fn f{}(x) = {}\n", level + 1, body.replace('f', &format!("f{level}"))))
            .collect();
        format!("fn f0(x) = x\n{chain}{}", rule(format!("assert f{count}(self.data.a) != \"\"")))
    };
    let cases = [
        (functions(40, "f(x) + f(x)"), "limit of 10000 operations"),
        (functions(40, "f(x + x)"), "limit of 10000 operations"),
        (functions(5000, "f(x)"), "limit of 150 levels"),
        ("#".repeat(3 << 20), "limit of 1 MiB"),
        ("import \"./other.molt\"".into(), "import cycle"),
        (rule(format!("assert {}", "(".repeat(100_000))), "limit of 48 levels"),
        (rule(format!("assert {}true", "!".repeat(100_000))), "limit of 150 levels"),
        (rule(format!("assert 1{} > 0", " + 1".repeat(50_000))), "limit of 150 levels"),
        (
            rule(format!(
                "let v0 = 1\n{}assert v400 > 0",
                (0..400).map(|level| format!("let v{} = v{level} + 1\n", level + 1)).collect::<String>()
            )),
            "limit of 300 levels",
        ),
        (format!("{sets}fields s14 {{ data }}\n{}", rule("require s0 fields".into())), "limit of 10000 paths"),
        (rule("assert self.metadata.name.matches(\"((a{999}){999}){999}\")".into()), "size limit"),
        (rule("let n = lists.range(1000)\nassert n.all(a, n.all(b, n.all(c, a + b + c >= 0)))".into()), "cost limit"),
        (rule("assert size(lists.range(9000000000)) > 0".into()), "cost limit"),
        (
            rule(
                (0..20)
                    .map(|index| format!("let v{index} = lists.range(1000000)\nassert size(v{index}) > 0\n"))
                    .collect(),
            ),
            "cost limit",
        ),
        (rule("assert self.metadata.name.matches(\"\\\\pL{30}\")\n".repeat(500)), "limit of 64 MiB"),
        (rule(format!("assert size(\"{}\".findAll(\"a*b|a\")) > 0", "a".repeat(200_000))), "cost limit"),
        (doubling("\"ab\"", "v + v"), "cost limit"),
        (doubling("[1]", "v + v"), "cost limit"),
        (doubling("[1]", "[v, v]"), "cost limit"),
    ];
    for (text, limit) in cases {
        folder.write("rules.molt", text);
        assert_refused(&folder, "check -r rules.molt in.yaml", limit);
    }
}
