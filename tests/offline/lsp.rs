//! The language server, driven over standard input and output.

use std::io::BufReader;
use std::process::Stdio;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::support::{Folder, KMOLT};

const TEXT: &str = "# Größe 😀
fields sizes { spec.replicas }
rule web for apps/Deployment {
  let floor = 2
  assert \"😀é\" != \"\" && self.spec.replicsa >= floor
  require sizes fields
}
";

#[test]
fn it_diagnoses_completes_navigates_and_formats() {
    let folder = Folder::with(&[("größe/rules.molt", "")]);
    let uri = format!("file://{}gr%C3%B6%C3%9Fe/rules.molt", folder.path("").display());
    let mut server = folder.command(KMOLT).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    // Sends a message, and returns the result or the parameters of the one that comes back.
    let mut exchange = |method: &str, params: Value| {
        let is_notice = method.contains("/did") || ["initialized", "exit"].contains(&method);
        let message: Message = if is_notice {
            Notification::new(method.into(), params).into()
        } else {
            Request::new(1.into(), method.into(), params).into()
        };
        message.write(&mut input).unwrap();
        let reply = json!((!is_notice || method.contains("/did")).then(|| Message::read(&mut output).unwrap()));
        reply[if is_notice { "params" } else { "result" }].clone()
    };
    let at = |line: u32, character: usize| json!({"textDocument": {"uri": uri}, "position": {"line": line, "character": character}});
    let change = |text: &str| json!({"textDocument": {"uri": uri, "version": 2}, "contentChanges": [{"text": text}]});
    assert_eq!(exchange("initialize", json!({"capabilities": {}}))["capabilities"]["hoverProvider"], true);
    exchange("initialized", json!({}));

    let published = exchange(
        "textDocument/didOpen",
        json!({"textDocument": {"uri": uri, "languageId": "molt", "version": 1, "text": TEXT}}),
    );
    assert_eq!(
        published["diagnostics"][0]["range"],
        json!({"start": {"line": 4, "character": 34}, "end": {"line": 4, "character": 42}})
    );
    assert_eq!(
        exchange("textDocument/didChange", change(&TEXT.replace("replicsa", "replicas")))["diagnostics"],
        json!([])
    );
    assert_eq!(exchange("textDocument/hover", at(4, 36))["contents"]["value"], "`self.spec.replicas`: int");
    assert_eq!(exchange("textDocument/definition", at(4, 48))["range"]["start"]["line"], 3);
    assert_eq!(exchange("textDocument/definition", at(5, 12))["range"]["start"], json!({"line": 1, "character": 7}));
    assert!(
        exchange("textDocument/formatting", at(0, 0))[0]["newText"]
            .as_str()
            .unwrap()
            .contains("fields sizes {\n  spec.replicas\n}\n\n")
    );

    let reused = "param floor = 2\nfn isLarge(n) = n > floor\nrule web for workload kinds { assert isLarge(size(self.@pod.spec.containers)) }\nwaive web for Pod because \"a\"\n";
    assert_eq!(exchange("textDocument/didChange", change(reused))["diagnostics"], json!([]));
    for (line, character, defined_on) in [(1, 22, 0), (2, 39, 1), (3, 7, 2)] {
        assert_eq!(exchange("textDocument/definition", at(line, character))["range"]["start"]["line"], defined_on);
    }
    assert!(exchange("textDocument/hover", at(2, 15))["contents"]["value"].as_str().unwrap().contains("batch/CronJob"));
    assert_eq!(exchange("textDocument/hover", at(2, 68))["contents"]["value"], "`self.@pod.spec.containers`: list");

    let halves = [
        ("  assert \"😀\" != self.spec.templ", "template"),
        ("  assert self.spec.template.spec.containers.all(c, c.resources.", "limits"),
        ("  immutable spec.template.spec.containers[*].", "image"),
        ("  immu", "immutable"),
        ("  grow only @pod.spec.containers[name=\"app\"].", "resources"),
        ("  immutable @", "@pod"),
        ("  assert self.@pod.spec.containers.all(c, c.", "image"),
        ("  let pods = all work", "workload kinds"),
        ("  let pods = all batch/", "batch/Job"),
    ];
    for (line, wanted) in halves {
        assert_ne!(
            exchange("textDocument/didChange", change(&format!("rule web for apps/Deployment {{\n{line}")))["diagnostics"],
            json!([])
        );
        let offers = exchange("textDocument/completion", at(1, line.encode_utf16().count()));
        assert!(offers.as_array().unwrap().iter().any(|offer| offer["label"] == wanted), "{line}: {offers}");
    }
    exchange("shutdown", Value::Null);
    exchange("exit", Value::Null);
    assert!(server.wait().unwrap().success());
}
