//! `plan`.

mod after;
mod paths;
mod planner;
mod targets;

use super::annotations::drop_revision;
use super::arguments;
use super::exit::{Exit, Status};
use super::inputs::unvalidated_note;
use super::terminal;
use crate::plan::Plan;
use crate::report::{Detail, Report};

pub fn plan(arguments: arguments::Plan) -> Exit {
    let config = arguments.rules.config()?;
    let selected = arguments.targets.select(&config, &arguments.paths, &arguments.access)?;
    let mut notes = Vec::new();
    let plans;
    let status = if selected.is_empty() {
        plans = vec![paths::plan(&arguments, &config, &mut notes)?];
        terminal::finish(report(&arguments, &plans, notes), &arguments.output)?
    } else {
        let rendered = targets::render(&arguments, &config, selected)?;
        plans = targets::plan(&arguments, &rendered, &mut notes)?;
        let status = rendered.finish(report(&arguments, &plans, notes), &arguments.output)?;
        // The process is about to end, and freeing each object would take a good part of the run.
        std::mem::forget(rendered);
        status
    };
    let status = match status {
        _ if plans.iter().any(|plan| plan.is_partial) => Status::CouldNotRun,
        Status::Fine if arguments.exit_code && plans.iter().any(|plan| !plan.steps.is_empty()) => Status::HasSteps,
        status => status,
    };
    std::mem::forget(plans);
    Ok(status)
}

fn report<'p>(arguments: &arguments::Plan, plans: &'p [Plan], mut notes: Vec<String>) -> Report<'p> {
    notes.extend(unvalidated_note(plans));
    let detail = if arguments.full_diff { Detail::Full } else { Detail::Usual };
    let mut report = Report { notes, detail, ..Report::of_plans("plan", plans) };
    if let Some(revision) = &arguments.since
        && arguments.output.format.annotates_repository()
    {
        drop_revision(&mut report.entries, revision);
    }
    report
}
