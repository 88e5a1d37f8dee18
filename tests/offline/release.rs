//! What each release offered still works. `tests/release/README.md` says how the fixtures were recorded.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Folder, KMOLT, Output, read, releases, run, text};

/// The wording of messages is no promise.
const WORDING: [&str; 6] = ["message", "help", "notes", "details", "reason", "version"];

fn kmolt_in(folder: PathBuf, line: &str) -> Output {
    run(Folder::new().command(KMOLT).current_dir(folder).args(line.split_whitespace()), "")
}

fn lines_of(release: &Path, file: &str) -> Vec<String> {
    let lines: Vec<String> = read(release.join(file)).lines().map(Into::into).collect();
    assert!(!lines.is_empty(), "{file} is empty");
    lines
}

/// Keys may be added to objects. Nothing else may differ.
#[track_caller]
fn assert_holds(now: &Value, released: &Value, at: &str) {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => {
            for (key, member) in released {
                let kept = now.get(key).unwrap_or_else(|| panic!("{at}.{key} is gone"));
                if !WORDING.contains(&key.as_str()) || member.is_number() {
                    assert_holds(kept, member, &format!("{at}.{key}"));
                }
            }
        }
        (Value::Array(now), Value::Array(released)) if now.len() == released.len() => {
            for (index, (now, released)) in now.iter().zip(released).enumerate() {
                assert_holds(now, released, &format!("{at}[{index}]"));
            }
        }
        _ => assert_eq!(now, released, "{at}"),
    }
}

#[test]
fn every_flag_and_lint_code_is_still_there() {
    let folder = Folder::new();
    let codes = folder.kmolt("explain").exits(0).stdout;
    for release in releases() {
        for line in lines_of(&release, "flags.txt") {
            let (command, flag) = line.rsplit_once(' ').unwrap();
            let help = folder.kmolt(&format!("{command} -h")).exits(0).stdout;
            let starts_with_flag = |line: &str| {
                line.split([' ', ',', '[']).filter(|word| !word.is_empty()).take(2).any(|word| word == flag)
            };
            assert!(help.lines().any(starts_with_flag), "`kmolt {line}` is gone");
        }
        for code in lines_of(&release, "lints.txt") {
            assert!(codes.lines().any(|known| known == code), "the lint `{code}` is gone");
        }
    }
    // These two are not in the help.
    folder.kmolt("lsp --stdio -h").exits(0);
    folder.kmolt("compile -o json -h").exits(0);
}

#[test]
fn the_examples_give_the_same_reports() {
    for release in releases() {
        // Inside this repository, SARIF would name the files from its root.
        let copy = Folder::new();
        run(copy.command("cp").arg("-R").arg(release.join("inputs")).arg("."), "").exits(0);
        for line in lines_of(&release, "inputs/commands.txt") {
            let (name, command) = line.split_once(' ').unwrap();
            let released: Value = serde_json::from_str(&read(release.join(format!("reports/{name}.json")))).unwrap();
            let output = kmolt_in(copy.path("inputs"), command).exits(released["exit"].as_i64().unwrap() as i32);
            assert_holds(&output.json(), &released["output"], name);
        }
    }
}

#[test]
fn every_kind_of_expression_keeps_its_timer() {
    for release in releases() {
        let compiled = kmolt_in(release.join("inputs"), "compile expressions.molt").exits(0).json();
        let whens = compiled["rules"].as_array().unwrap().iter().flat_map(|rule| rule["whens"].as_array().unwrap());
        let ids: Vec<String> = whens.map(|when| text(&when["id"])).collect();
        let released = lines_of(&release, "timers.txt");
        assert_eq!(ids.len(), released.len());
        for (id, line) in ids.iter().zip(released) {
            assert!(line.starts_with(&format!("{id} ")), "{id} was {line}");
        }
    }
}

#[test]
fn the_schema_snapshot_opens() {
    let folder = Folder::with(&[("rules.molt", "rule a for kmolt.dev/Bundle { immutable spec.serviceAcountName }")]);
    for release in releases() {
        let snapshot = release.join("schemas.json");
        folder.kmolt(&format!("lint --schemas {}", snapshot.display())).exits(1).says("`serviceAccountName`?");
    }
}
