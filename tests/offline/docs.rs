//! The README and the docs are run: rule blocks are linted, and console blocks executed.

use std::path::{Path, PathBuf};

use crate::support::{Folder, KMOLT, entries, in_repository, read, run};

/// The heading above each fenced block, its info string and its text.
pub fn blocks(markdown: &str) -> Vec<(String, String, String)> {
    let (mut blocks, mut heading, mut lines) = (Vec::new(), "", markdown.lines());
    while let Some(line) = lines.next() {
        heading = line.strip_prefix("## ").unwrap_or(heading);
        if let Some(info) = line.strip_prefix("```") {
            blocks.push((
                heading.into(),
                info.into(),
                lines.by_ref().take_while(|line| *line != "```").map(|line| format!("{line}\n")).collect(),
            ));
        }
    }
    blocks
}

/// `current` is the folder that the reader is in, which a `cd` changes for the rest of the page.
fn run_console(folder: &Folder, current: &mut PathBuf, page: &Path, block: &str) {
    for entry in format!("\n{block}").split("\n$ ").skip(1) {
        let entry = entry.replace("\\\n", "");
        let (command, shown) = entry.split_once('\n').unwrap_or((&entry, ""));
        let code = command.rsplit_once("# exit ").map_or(0, |(_, code)| code.trim().parse().unwrap());
        let identity = ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"]
            .map(|name| (name, "test"));
        let output = run(
            folder
                .command("bash")
                .current_dir(&current)
                .envs(identity)
                .args(["-c", &format!("exec 2>&1; {}", command.replace("cargo run --", "kmolt"))]),
            "",
        );
        assert_eq!(output.code, code, "{}: {command}\n{}", page.display(), output.stdout);
        for target in command.split(" && ").filter_map(|part| part.strip_prefix("cd ")) {
            current.push(target);
        }
        let mut printed = output.stdout.lines();
        for line in shown.lines().map(str::trim).filter(|line| !line.is_empty()) {
            assert!(
                printed.any(|real| real.trim() == line),
                "{}: `{command}` does not print\n{line}\nbut\n{}",
                page.display(),
                output.stdout
            );
        }
    }
}

#[test]
fn every_snippet_and_offline_command_works() {
    let examples = entries(in_repository("examples"))
        .into_iter()
        .filter(|example| example.is_dir())
        .map(|example| example.join("README.md"));
    for page in
        entries(in_repository("docs")).into_iter().chain(examples).chain([PathBuf::from(in_repository("README.md"))])
    {
        let folder = Folder::new();
        std::os::unix::fs::symlink(in_repository("examples"), folder.path("examples")).unwrap();
        let mut current = folder.path("");
        for (heading, info, text) in blocks(&read(&page)) {
            let (language, file) =
                info.split_once(" file=").map_or((info.as_str(), None), |(language, file)| (language, Some(file)));
            if let Some(file) = &file {
                folder.write(current.join(file).to_str().unwrap(), &text);
            }
            let lint = || {
                run(
                    folder.command(KMOLT).current_dir(&current).args(["lint", "-o", "json", file.unwrap_or("-")]),
                    &text,
                )
            };
            match language {
                "molt" => drop(lint().exits(0)),
                "molt,invalid" => drop(lint().says(&if page.ends_with("lints.md") {
                    format!("\"rule\": \"{heading}\"")
                } else {
                    "\"rule\"".into()
                })),
                "console" => run_console(&folder, &mut current, &page, &text),
                _ => {}
            }
        }
    }
}

#[test]
fn every_lint_has_a_page() {
    let folder = Folder::new();
    for code in folder.kmolt("explain").exits(0).stdout.lines() {
        assert!(folder.kmolt(&format!("explain {code}")).exits(0).stdout.lines().count() > 3, "{code}");
    }
}
