//! JUnit XML, which most CI systems show as test results.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Entry, Report, printable};

pub fn render(report: &Report<'_>) -> String {
    let name = format!("kmolt {}", report.command);
    let mut suite = TestSuite::new(&name);
    suite.add_test_cases(report.entries.iter().map(case_of));
    suite.add_test_cases(report.passed.iter().map(|passed| passing_case(passed, &name)));
    // Many readers take a report without a single case for a broken one.
    if suite.test_cases.is_empty() {
        suite.add_test_case(passing_case(&name, &name));
    }
    let mut document = quick_junit::Report::unnamed();
    document.add_test_suite(suite);
    // Writing to a string cannot fail.
    document.to_string().unwrap_or_default()
}

fn passing_case(name: &str, class: &str) -> TestCase {
    let mut case = TestCase::new(visible(name), TestCaseStatus::success());
    case.set_classname(class);
    case
}

fn case_of(entry: &Entry) -> TestCase {
    let name = match (&entry.object, &entry.place) {
        (Some(object), _) => object.key().to_string(),
        (None, Some(place)) => place.to_string(),
        (None, None) => String::new(),
    };
    let name = match &entry.target {
        Some(target) => format!("{target}: {name}"),
        None => name,
    };
    let mut case = passing_case(&name, &entry.rule);
    if let Some(place) = &entry.place {
        case.extra.insert("file".into(), visible(&place.file).into());
        case.extra.insert("line".into(), place.position.line.to_string().into());
    }
    let text = entry.lines().iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n");
    if entry.severity.fails() {
        case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        case.status.set_type(entry.severity.name()).set_message(visible(&entry.message)).set_description(text);
    } else {
        case.set_system_out(format!("warning: {text}"));
    }
    case
}

/// `text` on one line, since this may be printed into a CI log, and with what XML cannot hold spelled out.
fn visible(text: &str) -> String {
    printable(text).replace('\u{fffe}', "\\u{fffe}").replace('\u{ffff}', "\\u{ffff}")
}
