//! `packaging/install`, which the Action and the pre-commit hooks use, against a server that has a release.
//! `.ci/installed` has it build.

use super::server::Server;
use crate::support::{Folder, Output, in_repository, read, run};

const BINARY: &str = "#!/bin/sh\necho released\n";
const TARGETS: [&str; 4] =
    ["x86_64-unknown-linux-musl", "aarch64-unknown-linux-musl", "x86_64-apple-darwin", "aarch64-apple-darwin"];

/// The files that the release workflow publishes for this source.
fn release() -> Folder {
    let folder = Folder::with(&[("kmolt", BINARY)]);
    let archives = TARGETS.map(|target| format!("kmolt-v{}-{target}.tar.gz", env!("CARGO_PKG_VERSION")));
    for archive in &archives {
        folder.tool("tar", &format!("-czf {archive} kmolt"), "").exits(0);
    }
    folder.write("SHA256SUMS", folder.tool("shasum", &format!("-a 256 {}", archives.join(" ")), "").exits(0).stdout);
    folder.write("SOURCE_HASH", run(&mut folder.command(in_repository("packaging/source-hash")), "").exits(0).stdout);
    folder
}

/// The `cargo` on the path prints its arguments, and fails with 9.
fn install_from(release: &Folder) -> Output {
    let files = release.path("");
    let server = Server::start(move |request, _| {
        let name = request.strip_prefix(concat!("GET /team/kmolt/releases/download/v", env!("CARGO_PKG_VERSION"), "/"));
        std::fs::read(files.join(name?)).ok()
    });
    release.write("tools/cargo", "#!/bin/sh\necho \"cargo $*\" >&2\nexit 9\n");
    release.tool("chmod", "+x tools/cargo", "").exits(0);
    let mut command = release.command(in_repository("packaging/install"));
    command.env("PATH", format!("{}:{}", release.path("tools").display(), std::env::var("PATH").unwrap()));
    run(command.arg("installed").arg(format!("{}/team/kmolt.git", server.url)), "")
}

#[test]
fn a_release_of_the_same_source_is_used() {
    let release = release();
    install_from(&release).exits(0);
    assert_eq!(read(release.path("installed/bin/kmolt")), BINARY);
}

#[test]
fn a_release_of_another_source_is_passed_over_for_a_locked_build() {
    let release = release();
    release.write("SOURCE_HASH", "0\n");
    install_from(&release).exits(9).says("cargo install --quiet --locked");
    assert!(!release.path("installed/bin/kmolt").exists());
}

#[test]
fn an_archive_with_another_checksum_is_refused() {
    let release = release();
    let sums = read(release.path("SHA256SUMS"));
    release.write("SHA256SUMS", sums.replace(&sums[..64], &"0".repeat(64)));
    install_from(&release).exits(2).says("does not have the checksum");
    assert!(!release.path("installed/bin/kmolt").exists());
}
