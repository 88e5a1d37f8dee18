//! Any expression that compiles ends in a value or a finding. Each line is one, which shares out the cost of compiling.
#![no_main]

const OBJECT: &str = "{apiVersion: a.example/v1, kind: A, metadata: {name: a}, n: -9223372036854775808, s: é1Gi, l: [1, 2.5, '', [], {}]}";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let checks: String = text.lines().map(|line| format!("assert dyn({line}) == 0 else warn \"${{{line}}}\"\n")).collect();
    if let Ok(rules) = kmolt::Rules::compile(&format!("rule a for a.example/A {{\n{checks}}}"), "") {
        assert!(rules.check(OBJECT).is_ok_and(|report| !report.to_string().is_empty()));
    }
});
