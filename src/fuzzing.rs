//! What the targets of `fuzz/` run. Only `cargo fuzz` and the tests build it, so it is no part of the API.
#![allow(clippy::unwrap_used, reason = "a panic is how a target reports")]

use std::sync::{Arc, LazyLock};

use crate::Rules;
use crate::compile::{Loader, NoImports, compile, compile_expression};
use crate::diagnostic::Diagnostic;
use crate::eval::{Inputs, Scope};
use crate::install::{Settings, installation};
use crate::manifest;
use crate::object::{Object, Value, value};
use crate::plan::{self, Context, Mode, Options, World};
use crate::report::{Entry, Format, Palette, Report};
use crate::schema::{Catalog, KubernetesVersion};
use crate::source::Source;
use crate::syntax;

/// Compiling `std/kubernetes` would take a hundred times as long as the input does.
struct NoPrelude;

impl Loader for NoPrelude {
    fn load(&self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        NoImports.load(importer, path)
    }

    fn prelude(&self) -> Option<&'static str> {
        None
    }
}

fn show(diagnostics: &[Diagnostic]) {
    let entries = diagnostics.iter().map(Entry::from).collect();
    let text = Report { entries, ..Report::default() }.render(Format::Text, Palette::default());
    assert_eq!(text.is_empty(), diagnostics.is_empty());
}

fn deployment(replicas: i64) -> Object {
    let metadata = value!({"name": "web", "namespace": "default", "labels": {"app": "web"}});
    let pod = value!({"spec": {"containers": [{"name": "main", "image": format!("web:{replicas}")}]}});
    let spec = value!({"replicas": replicas, "template": pod});
    Object::new(value!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}), None)
}

/// Any text ends in diagnostics, or in rules that can be planned and installed. Formatting it settles at once.
pub fn rules(text: &str) {
    let source = Source::new("rules", text);
    let catalog = Catalog::new(KubernetesVersion::NEWEST);
    if let Ok(formatted) = syntax::format(&source) {
        assert_eq!(syntax::format(&Source::new("rules", formatted.as_str())).ok(), Some(formatted));
    }
    let compiled = compile(&[source], &NoPrelude, &catalog, &[], Default::default());
    show(&compiled.diagnostics);
    if !compiled.has_errors() {
        let options = &Options::new(Mode::Offline);
        let context = Context { rules: &compiled.rules, catalog: &catalog, now: jiff::Timestamp::UNIX_EPOCH, options };
        plan::plan(context, &[deployment(2)], &mut World::new(context, [deployment(1)]));
        installation(&compiled, &catalog, &Settings::default()).unwrap();
    }
}

/// Any text ends in diagnostics, a value or a fault.
pub fn expressions(text: &str) {
    static THIS: LazyLock<Value> = LazyLock::new(
        || value!({"n": i64::MIN, "s": "é1Gi", "l": [1, 2.5, "", [], {}], "metadata": {"labels": {"a": "b"}}}),
    );
    match compile_expression(&Source::new("expression", text)) {
        Err(diagnostics) => show(&diagnostics),
        Ok(expression) => {
            let outcome = Scope::new(&[], Inputs::of(&THIS)).evaluate(&expression);
            assert!(!outcome.map_or_else(|fault| fault.message, |value| value.to_string()).is_empty());
        }
    }
}

/// Any bytes end in an error, or in objects that can be planned and that read back as they are written out.
/// A `~` parts the live objects from the desired ones.
pub fn manifests(bytes: &[u8]) {
    static RULES: LazyLock<Rules> = LazyLock::new(|| {
        let text = "rule a for ConfigMap, Secret { rotate on data change }
            rule b for *, apps/* { require metadata.labels.a else warn }";
        Rules::compile(text, "").unwrap()
    });
    let (live, desired) =
        bytes.iter().position(|byte| *byte == b'~').map_or((bytes, bytes), |at| (&bytes[..at], &bytes[at + 1..]));
    if let Ok(report) = RULES.plan(live, desired, std::time::UNIX_EPOCH) {
        assert!(!report.to_string().is_empty() && !report.to_json().is_empty());
    }
    manifest::assert_readers_agree(&String::from_utf8_lossy(desired));
    let name = "manifests".into();
    let read = |text| {
        let documents = manifest::read_documents(&name, text)?;
        Ok(documents.into_iter().map(|(value, _)| value).collect::<Vec<Value>>())
    };
    if let Ok(values) = manifest::decode(&name, desired).and_then(read) {
        assert_eq!(read(manifest::to_stream(&values)).unwrap(), values);
    }
}

/// Each input of `fuzz/inputs/` is a starting point for the fuzzer, or has crashed it once.
#[test]
#[allow(clippy::disallowed_methods, reason = "a test")]
fn the_kept_inputs_pass() {
    type Target = fn(&[u8]);
    let targets: [(&str, Target); 3] = [
        ("rules", |bytes| rules(str::from_utf8(bytes).unwrap())),
        ("expressions", |bytes| expressions(str::from_utf8(bytes).unwrap())),
        ("manifests", manifests),
    ];
    for (name, target) in targets {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/inputs").join(name);
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            println!("{}", path.display());
            target(&std::fs::read(path).unwrap());
        }
    }
}
