//! The Action's scripts, against a server that stands for GitHub.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::repository::{DEPLOYMENT, Repository};
use super::server::Server;
use crate::support::{KMOLT, Output, in_repository, read, run, text, tool};

/// It has a page of other comments, the first of which imitates the Action's.
fn github(comments: &Arc<Mutex<Vec<Value>>>) -> Server {
    let imitation = json!({"id": 0, "user": {"type": "User", "login": "someone"}, "body": "<!-- kmolt: kmolt -->"});
    let comments = comments.clone();
    Server::start(move |request, body| {
        let mut comments = comments.lock().unwrap();
        let comment = || json!({"id": 1, "user": {"type": "Bot"}, "body": serde_json::from_slice::<Value>(body).unwrap()["body"]});
        let answer = match request.replace("/repos/team/fleet/issues", "").as_str() {
            "GET /7/comments?per_page=100&page=1" => json!(vec![&imitation; 100]),
            "GET /7/comments?per_page=100&page=2" => json!(*comments),
            "POST /7/comments" => {
                comments.push(comment());
                json!({})
            }
            "PATCH /comments/1" => {
                comments[0] = comment();
                json!({})
            }
            _ => return None,
        };
        Some(answer.to_string().into())
    })
}

/// Runs the two steps. Returns the output of each.
fn run_action(repository: &Repository, api: &str) -> (Output, Output) {
    let temporary = repository.home.path("");
    let step = |script: &str| {
        let mut command = repository.folder.command(in_repository(&format!("packaging/action/{script}")));
        command.env("PATH", format!("{}:{}", tool("jq").parent().unwrap().display(), std::env::var("PATH").unwrap()));
        command
            .env("RUNNER_TEMP", &temporary)
            .env("GITHUB_PATH", temporary.join("path"))
            .env("GITHUB_STEP_SUMMARY", temporary.join("summary"));
        command
            .env("KMOLT_COMMAND", "plan --since 'HEAD' -o github")
            .env("KMOLT_FOLDER", ".")
            .env("KMOLT_COMMENT", "true");
        command.env("GITHUB_API_URL", api).env("GITHUB_REPOSITORY", "team/fleet").env("KMOLT_PULL_REQUEST", "7");
        run(
            command.env("KMOLT_TOKEN", "token").env("KMOLT_COMMENT_ID", "kmolt").arg(temporary.join("kmolt-report.md")),
            "",
        )
    };
    (step("run"), step("comment"))
}

#[test]
fn one_comment_is_posted_and_then_kept_up_to_date() {
    let repository = Repository::new("targets:\n  app: {manifests: web.yaml}\n");
    std::fs::create_dir_all(repository.home.path("kmolt/bin")).unwrap();
    std::os::unix::fs::symlink(KMOLT, repository.home.path("kmolt/bin/kmolt")).unwrap();
    repository.write("web.yaml", DEPLOYMENT);
    repository.commit();
    let comments = Arc::default();
    let server = github(&comments);

    for (from, to, status, said) in [
        ("web:1", "web:2", 0, "1 to patch"),
        ("app: web", "app: next", 1, "1 denial"),
        ("apiVersion", "{{ a", 2, "1 error"),
    ] {
        repository.edit("web.yaml", from, to);
        let (plan, comment) = run_action(&repository, &server.url);
        plan.exits(status);
        assert_eq!(comment.exits(0).stdout, "");
        let comments = comments.lock().unwrap();
        assert!(comments.len() == 1 && text(&comments[0]["body"]).contains(said), "{comments:?}");
    }
    assert!(read(repository.home.path("summary")).contains("1 denial"));

    repository.write("kmolt.yaml", "targets: 1");
    run_action(&repository, &server.url).0.exits(2);
    assert!(text(&comments.lock().unwrap()[0]["body"]).contains("could not run"));
    run_action(&repository, &format!("{}/refusing", server.url)).1.exits(0).says("::warning::kmolt could not comment");
}
