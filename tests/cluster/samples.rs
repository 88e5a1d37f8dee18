//! The scripts in the folder that `KMOLT_SHARED` names, each of which shows one loss, leak or hang.

use std::path::Path;

use crate::lab::Lab;
use crate::support::plane::Plane;
use crate::support::{KMOLT, entries, in_shared, run, tool};

/// Such a script installs something for the whole cluster, or measures time.
fn runs_alone(script: &Path) -> bool {
    let name = script.file_name().unwrap().to_string_lossy();
    ["admission-", "bundle-", "expensive-"].iter().any(|prefix| name.starts_with(prefix))
}

fn run_script(plane: &Plane, script: &Path) {
    let lab = Lab::on(plane, "");
    let path = format!("{}:{}", tool("kubectl").parent().unwrap().display(), std::env::var("PATH").unwrap());
    let output = run(lab.folder.command("bash").arg(script).env("KMOLT", KMOLT).env("PATH", path), "");
    assert_eq!(output.code, 0, "{}: {}", script.display(), output.all());
}

#[test]
fn the_fault_scripts_pass() {
    let plane = Plane::start().and_controllers();
    let (alone, together): (Vec<_>, Vec<_>) =
        entries(in_shared("faults")).into_iter().partition(|script| runs_alone(script));
    assert!(!alone.is_empty() && !together.is_empty());
    std::thread::scope(|scope| {
        for share in together.chunks(5) {
            let plane = &plane;
            scope.spawn(move || {
                for script in share {
                    run_script(plane, script);
                }
            });
        }
    });
    for script in &alone {
        run_script(&plane, script);
    }
}
