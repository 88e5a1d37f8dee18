//! The commands that need no cluster. Times are of the whole process.

use std::path::Path;
use std::time::Instant;

use crate::support::{Folder, Output, entries, read, run, tool};
use crate::{KMOLT, binaries, quantile, workload};

/// The median of `runs` times in seconds, and the last output.
pub fn timed(folder: &Folder, program: impl AsRef<Path>, line: &str, runs: usize) -> (f64, Output) {
    let once = |_| {
        let start = Instant::now();
        let output = run(folder.command(program.as_ref()).args(line.split(' ')), "");
        (start.elapsed().as_secs_f64(), output)
    };
    let (times, mut outputs): (Vec<f64>, Vec<Output>) = (0..runs).map(once).unzip();
    (quantile(times, 0.5), outputs.pop().unwrap())
}

/// One run under GNU time: seconds, peak MiB, and the output.
fn with_memory(folder: &Folder, program: &Path, line: &str) -> (f64, f64, Output) {
    let (seconds, output) = timed(folder, tool("time"), &format!("-f %M -o peak {} {line}", program.display()), 1);
    (seconds, read(folder.path("peak")).lines().last().unwrap().parse::<f64>().unwrap() / 1024.0, output)
}

/// The median of each figure over the rounds.
fn medians<const N: usize>(rounds: Vec<[f64; N]>) -> [f64; N] {
    std::array::from_fn(|figure| quantile(rounds.iter().map(|round| round[figure]).collect(), 0.5))
}

pub fn check() {
    let folder = workload::folder(10_000);
    let line = "check -r checks.molt manifests -o json";
    // They take turns, so that a slow minute hits both.
    let round = |_| {
        let (ours, (_, memory, report)) =
            (timed(&folder, KMOLT, line, 7).0, with_memory(&folder, KMOLT.as_ref(), line));
        let (theirs, their_memory, their_report) = with_memory(&folder, &tool("conftest"), "test --no-color manifests");
        let findings =
            (report.json()["findings"].as_array().unwrap().len(), their_report.stdout.matches("FAIL").count());
        assert_eq!(findings, (1000, 1000));
        [ours, memory, theirs, their_memory]
    };
    let [ours, memory, theirs, their_memory] = medians((0..5).map(round).collect());
    println!(
        "check, 30,000 objects: {ours:.3} s, {memory:.0} MiB; conftest {theirs:.1} s, {their_memory:.0} MiB; {:.0}x",
        theirs / ours
    );
}

pub fn render() {
    let folder = workload::folder(1000);
    let seconds = |program: &Path, line: &str| {
        let (seconds, output) = timed(&folder, program, line, 1);
        assert_eq!(output.exits(0).stdout.matches("\nkind: ").count(), 3000);
        seconds
    };
    let binaries = binaries();
    let mut times = vec![Vec::new(); binaries.len()];
    for _ in 0..51 {
        for (binary, times) in binaries.iter().zip(&mut times) {
            times.push(seconds(binary.as_ref(), "render -r rotate.molt manifests"));
        }
    }
    let theirs = seconds(&tool("kustomize"), "build kustomized");
    for (binary, times) in binaries.iter().zip(times) {
        let ours = quantile(times, 0.5);
        println!("{binary} render, 3,000 objects: {ours:.3} s; kustomize {theirs:.1} s; {:.0}x", theirs / ours);
    }
}

pub fn start() {
    let (folder, [_, old, _]) = (workload::folder(1), workload::application(0));
    folder.write("old.json", old.to_string());
    folder.write("new.json", old.to_string().replace("3.2.1", "3.2.2"));
    for line in ["lint checks.molt", "plan -r checks.molt --live old.json new.json"] {
        let (seconds, output) = timed(&folder, KMOLT, line, 51);
        output.exits(0);
        println!("{line}: {:.1} ms", seconds * 1000.0);
    }
}

/// Times `line` in a folder and in one with ten times the objects. They take turns, so that a slow minute hits both.
fn compare_sizes(folders: &[Folder; 2], objects: &str, line: &str) {
    let rounds: Vec<[f64; 2]> = (0..5)
        .map(|_| {
            [(0, 3), (1, 1)].map(|(size, runs)| {
                let (seconds, output) = timed(&folders[size], KMOLT, line, runs);
                assert!(output.code <= 1, "{}", output.stderr);
                seconds
            })
        })
        .collect();
    let [small, large] = medians(rounds);
    println!("{line}: {small:.2} s for {objects}, {large:.2} s for ten times as many; {:.1}x", large / small);
}

pub fn scale() {
    let folders = [10_000, 100_000].map(workload::folder);
    for line in [
        "check -r checks.molt manifests",
        "plan -r rotate.molt --live manifests manifests",
        "render -r rotate.molt manifests",
    ] {
        compare_sizes(&folders, "30,000 objects", line);
    }
    let line = "plan -r rotate.molt --owner bench --prune --live live.yaml desired.yaml";
    compare_sizes(&[1000, 10_000].map(workload::tenants), "1,000 namespaces with the same names", line);
}

pub fn validate() {
    let folder = workload::folder(10_000);
    folder.write("none.yaml", "");
    for file in entries(folder.path("manifests")) {
        let name = file.file_name().unwrap().to_string_lossy();
        folder.write(&format!("earlier/{name}"), read(&file).replace("3.2.1", "3.2.0"));
    }
    for (work, live) in [("unchanged", "manifests"), ("new images", "earlier"), ("all new", "none.yaml")] {
        let time = |flag| {
            let (seconds, output) =
                timed(&folder, KMOLT, &format!("plan --validate={flag} --live {live} manifests"), 1);
            output.exits(0);
            seconds
        };
        let [with, without] = medians((0..5).map(|_| [time(true), time(false)]).collect());
        println!(
            "plan, 30,000 objects, {work}: {with:.2} s; without validation {without:.2} s; {:.2}x",
            with / without
        );
    }
}

/// One run under GNU time: seconds, CPU seconds and peak MiB.
fn usage(folder: &Folder, program: &str, line: &str) -> [f64; 3] {
    let (seconds, output) = timed(folder, tool("time"), &format!("-f %U,%S,%M -o usage {program} {line}"), 1);
    assert!(output.code <= 1, "{}", output.stderr);
    let figures: Vec<f64> =
        read(folder.path("usage")).lines().last().unwrap().split(',').map(|figure| figure.parse().unwrap()).collect();
    [seconds, figures[0] + figures[1], figures[2] / 1024.0]
}

pub fn plan() {
    let large = workload::folder(10_000);
    let small = workload::folder(6667);
    for file in entries(small.path("manifests")) {
        let name = file.file_name().unwrap().to_string_lossy();
        small.write(&format!("few/{name}"), read(&file).replacen("north", "south", 1));
        small.write(&format!("all/{name}"), read(&file).replace("north", "south"));
    }
    let works = [
        (&large, "check -r checks.molt manifests"),
        (&large, "plan -r checks.molt --live manifests manifests"),
        (&small, "plan -r rotate.molt --live manifests few"),
        (&small, "plan -r rotate.molt --live manifests all"),
    ];
    for (folder, line) in works {
        let mut commands = vec![(KMOLT.to_owned(), format!("{line} --validate=true"))];
        commands.push((KMOLT.into(), format!("{line} --validate=false")));
        // The first release has no such flag.
        commands.extend(binaries().into_iter().skip(1).map(|baseline| (baseline, line.to_owned())));
        let mut rounds = vec![Vec::new(); commands.len()];
        for _ in 0..5 {
            for ((program, line), figures) in commands.iter().zip(&mut rounds) {
                figures.push(usage(folder, program, line));
            }
        }
        for ((program, line), figures) in commands.iter().zip(rounds) {
            let [seconds, cpu, memory] = medians(figures);
            println!("{program} {line}: {seconds:.2} s, {cpu:.2} CPU s, {memory:.0} MiB");
        }
    }
}
