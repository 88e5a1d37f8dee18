//! CEL: its definition's corners, and agreement with the `cel` crate.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Folder, KMOLT, cases, run};

const OBJECT: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: web}}}";

const TRUE: &[&str] = &[
    r#"0x1F == 31 && -0x8000000000000000 == -9223372036854775808 && .5 == 0.5 && 1e3 == 1000.0 && --1 == 1"#,
    r#"r'\n' == '\\n' && '''a'b''' == "a'b" && '\x41\101\u0041\U00000041' == 'AAAA' && size('\a\b\f\v\?\`') == 6"#,
    "1 == 1.0 && 1 < 1.5 && [1] == [1.0] && {'a': 1} != {'a': '1'} && null != false && 0.0 / 0.0 != 0.0 / 0.0",
    "int(-1.9) == -1 && int('-7') == -7 && double('1e2') == 100.0 && string(-4.5e-3) == '-0.0045' && bool('T') && string(1e21) == '1e+21'",
    "type(1) == int && type([]) == list && type(null) == null_type && type(type(1)) == type && type(optional.none()) == optional_type",
    "![1, 0].all(x, 1 / x < 0) && [0, 1].exists(x, 1 / x == 1) && [1, 2].exists_one(x, x > 1) && [1, 2, 3].map(x, x > 1, x * 2) == [4, 6]",
    "{'b': 1, 'a': 2}.map(k, k) == ['a', 'b'] && {'a': 1}.transformMap(k, v, v + 1) == {'a': 2} && [5].all(i, v, i == 0 && v == 5)",
    "'ta©o'.charAt(2) == '©' && 'a'.charAt(1) == '' && 'ta©ta'.indexOf('ta', 1) == 3 && 'aaa'.lastIndexOf('a', 1) == 1 && 'a©b'.substring(1, 2) == '©'",
    "'a,b,c'.split(',', 2) == ['a', 'b,c'] && 'ab'.split('') == ['a', 'b'] && 'a'.split(',', 0) == [] && 'aaa'.replace('a', 'b', 2) == 'bba' && ['a', 'b'].join('-') == 'a-b'",
    "'%s %d %.2f %x %b %e'.format([[1, 'a'], 2, 1.0, 255, 5, 1234.5]) == '[1, a] 2 1.00 ff 101 1.234500e+03' && strings.quote('a\"\\n') == '\"a\\\\\"\\\\n\"'",
    r#"'a1b22'.findAll('\\d+') == ['1', '22'] && 'a'.find('b') == '' && !'٣'.matches('\\d') && ' A '.trim().lowerAscii() == 'a'"#,
    "[1, 2].isSorted() && [1, 2].sum() == 3 && [].sum() == 0 && [2, 1].min() == 1 && math.greatest(1, 2.5) == 2.5 && math.least([3, 2]) == 2 && sets.equivalent([1, 1], [1])",
    "quantity('1Gi') == quantity('1024Mi') && quantity('1').add(quantity('500m')).asApproximateFloat() == 1.5 && !isQuantity('1GB') && quantity('2k').asInteger() == 2000",
    "version('v1.30.0') < version('v1.30.0+k0s.0') && version('1.30.0+k0s.9') < version('v1.30.0+k0s.10') && version('1.0.0-rc.1') < version('1.0.0') && string(version('v1.2.3')) == 'v1.2.3'",
    "duration('1h30m') == duration('5400s') && string(duration('1.5s')) == '1.5s' && timestamp('2020-01-01T01:00:00+01:00') + duration('24h') == timestamp('2020-01-02T00:00:00Z')",
    "[?optional.none(), ?optional.of(1)] == [1] && {?'a': {}.?b} == {} && {'a': {'b': 1}}.?a.b.value() == 1 && optional.of(1).orValue(1 / 0) == 1",
    "hash({'b': 1, 'a': [1.0]}) == hash({'a': [1], 'b': 1}) && hash('') == '12ae32cb1e' && self.label('app') == 'web' && self.annotation('app') == null",
];

const ERRORS: &[&str] = &[
    "1u",
    "b'a'",
    "1 + 1.0",
    "int(1e19)",
    "int('1.5')",
    "bool('yes')",
    "{'a': 1, 'a': 2}",
    "{1: 2}",
    "[1][-1]",
    "self.spec",
    "'a'.charAt(2)",
    "'abc'.substring(2, 1)",
    "[].min()",
    "[1, 0].all(x, 1 / x > 0)",
    "[1, 0].exists_one(x, 1 / x > 0)",
    "1 ? 2 : 3",
    "version('1.2')",
    "'\\ud800'",
    "9223372036854775808",
    "[1] < [2]",
];

fn eval(expression: &str) -> crate::support::Output {
    run(Folder::new().command(KMOLT).args(["eval", expression, "-"]), OBJECT)
}

#[test]
fn the_definition_holds() {
    for expression in TRUE {
        assert_eq!(eval(expression).all(), "true\n", "{expression}");
    }
    for expression in ERRORS {
        assert_eq!(eval(expression).code, 1, "{expression}");
    }
}

/// A well-typed expression of type `int`, `bool`, `string` or `list`.
pub fn generate(random: &mut Rng, ty: &str, depth: u32) -> String {
    let (leaves, forms): (&[&str], &[&str]) = match ty {
        "int" => (
            &["0", "1", "2", "7", "(-3)", "9223372036854775807"],
            &[
                "(@int + @int)",
                "(@int - @int * @int)",
                "(@int / @int)",
                "(@int % @int)",
                "size(@list)",
                "@list[@int]",
                "(@bool ? @int : @int)",
                "int(string(@int))",
                "{'a': @int}.a",
            ],
        ),
        "bool" => (
            &["true", "false"],
            &[
                "(@bool && @bool || @bool)",
                "!(@bool)",
                "(@int < @int)",
                "(@int == @int)",
                "(@string >= @string)",
                "(@list != @list)",
                "(@int in @list)",
                "@string.contains(@string)",
                "@string.startsWith(@string)",
                "@list.all(x, x > @int)",
                "@list.exists(x, x == @int)",
                "@list.exists_one(x, x <= @int)",
                "has({'a': @int}.b)",
                "@string.matches('^a.*')",
            ],
        ),
        "string" => {
            (&["''", "'a'", "'ab'", "'B'"], &["(@string + @string)", "string(@int)", "(@bool ? @string : @string)"])
        }
        _ => (
            &["[1]", "[1, 2, 3]", "[0, 7]"],
            &["(@list + @list)", "[@int, @int]", "@list.map(x, x * @int)", "@list.filter(x, x != @int)"],
        ),
    };
    let form = if depth == 0 || random.u8(..5) == 0 { random.choice(leaves) } else { random.choice(forms) }.unwrap();
    let mut parts = form.split('@');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        let (ty, rest) = part.split_at(part.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(part.len()));
        text + &generate(random, ty, depth - 1) + rest
    })
}

fn reference_value(value: &cel::Value) -> Value {
    match value {
        cel::Value::Int(number) => json!(number),
        cel::Value::Bool(flag) => json!(flag),
        cel::Value::String(text) => json!(text.as_str()),
        cel::Value::List(items) => items.iter().map(reference_value).collect(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn it_agrees_with_the_cel_crate() {
    let mut random = Rng::with_seed(5);
    let expressions: Vec<String> = (0..cases(2000))
        .map(|index| generate(&mut random, ["int", "bool", "string", "list"][index as usize % 4], 3))
        .collect();
    for batch in expressions.chunks(500) {
        // Each rule fails, so that its message or its error comes out.
        let rules: String = batch
            .iter()
            .enumerate()
            .map(|(index, text)| {
                format!("rule r{index:03} for ConfigMap {{ assert [{text}] == [] else deny \"${{[{text}]}}\" }}\n")
            })
            .collect();
        let report: Value =
            serde_json::from_str(&kmolt::Rules::compile(&rules, "").unwrap().check(OBJECT).unwrap().to_json()).unwrap();
        assert_eq!(report["findings"].as_array().unwrap().len(), batch.len());
        for (text, finding) in batch.iter().zip(report["findings"].as_array().unwrap()) {
            let ours = (finding["severity"] == "deny")
                .then(|| serde_json::from_str::<Value>(finding["message"].as_str().unwrap()).unwrap()[0].clone());
            let theirs = cel::Program::compile(text).unwrap().execute(&cel::Context::default()).ok();
            assert_eq!(ours, theirs.as_ref().map(reference_value), "{text}");
        }
    }
}
