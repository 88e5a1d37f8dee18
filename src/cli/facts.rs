//! `facts` and `facts suggest`.

use std::path::Path;

use super::arguments::{Facts, FactsCommand, FactsFormat, Suggest};
use super::exit::{Exit, Status};
use super::inputs::compile_offline;
use super::terminal;
use super::threads::block_on;
use crate::cluster::{self, Discovery};
use crate::compile::kinds;
use crate::compile::projects::ProjectSet;
use crate::failure::Failure;
use crate::ir::RuleSet;
use crate::object::{GroupKind, value};
use crate::project::config::{Config, given_or};
use crate::project::{read_draft, read_schemas};
use crate::report::facts::{KindFacts, ProjectSummary, named_kinds, projects_markdown, projects_text};
use crate::report::json;
use crate::schema::Schema;
use crate::suggest::suggestions;
use crate::wording::{counted, nearest};

pub fn facts(arguments: Facts) -> Exit {
    if let Some(FactsCommand::Suggest(arguments)) = &arguments.command {
        return suggest(arguments);
    }
    // The table is of what comes with kmolt, whatever the user's facts overrule.
    let config = if arguments.kinds.is_empty() { Config::default() } else { arguments.rules.config()? };
    let mut draft = read_draft(&config)?;
    draft.projects = ProjectSet::all();
    let rules = draft.compile_offline()?.compiled.rules;
    let text = if arguments.kinds.is_empty() {
        list_projects(&rules, arguments.format)?
    } else {
        list_kinds(&rules, &arguments.kinds, arguments.format)?
    };
    terminal::print(&text)?;
    Ok(Status::Fine)
}

fn list_projects(rules: &RuleSet, format: FactsFormat) -> Result<String, Failure> {
    let projects = ProjectSummary::of_each(rules);
    Ok(match format {
        FactsFormat::Text => projects_text(&projects),
        FactsFormat::Markdown => projects_markdown(&projects),
        FactsFormat::Json => json::pretty(&value!({"version": 1, "projects": projects}))?,
    })
}

fn list_kinds(rules: &RuleSet, words: &[String], format: FactsFormat) -> Result<String, Failure> {
    let mut listed = Vec::new();
    for word in words {
        listed.extend(kinds_meant(rules, word)?.iter().map(|kind| KindFacts::of(rules, kind)));
    }
    let text = || listed.iter().map(KindFacts::to_text).collect::<Vec<_>>().join("\n");
    match format {
        FactsFormat::Text => Ok(text()),
        FactsFormat::Json => Ok(json::pretty(&value!({"version": 1, "kinds": listed}))?),
        FactsFormat::Markdown => {
            Err(Failure::new("only the list of projects can be printed as Markdown").help("leave out KIND, or `-o`"))
        }
    }
}

/// Without a group, it is every known kind of that name.
fn kinds_meant(rules: &RuleSet, word: &str) -> Result<Vec<GroupKind>, Failure> {
    let known = named_kinds(rules);
    let is_meant =
        |kind: &&GroupKind| kind.kind.eq_ignore_ascii_case(word) || kind.to_string().eq_ignore_ascii_case(word);
    let meant: Vec<GroupKind> = known.iter().filter(is_meant).cloned().collect();
    if !meant.is_empty() {
        return Ok(meant);
    }
    if word.contains('/')
        && let Some(kind) = kinds::parse(word).and_then(|pattern| pattern.literal())
    {
        return Ok(vec![kind]);
    }
    let help = match nearest(word, known.iter().map(|kind| kind.kind.as_str())) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "write `group/Kind`; `kmolt facts` lists the known projects".into(),
    };
    Err(Failure::new(format!("no fact names a kind `{word}`")).help(help))
}

fn suggest(arguments: &Suggest) -> Exit {
    let mut schemas = if arguments.cluster { block_on(of_cluster(arguments))? } else { of_files(arguments)? };
    schemas.retain(|schema| schema.custom && schema.definition.is_some());
    if schemas.is_empty() {
        return Err(Failure::new("there are no CRDs to read").help("name files that hold CRDs, or pass `--cluster`"));
    }
    let built_in = compile_offline(&Config::default(), [])?;
    let suggested = suggestions(&schemas, &built_in.compiled.rules);
    terminal::print(&suggested.text)?;
    let kinds = counted(suggested.kinds, "kind");
    terminal::note(&format!(
        "Read {kinds}, and suggested {}. Review each before you use it.",
        counted(suggested.facts, "fact")
    ));
    Ok(Status::Fine)
}

fn of_files(arguments: &Suggest) -> Result<Vec<Schema>, Failure> {
    let given = [arguments.paths.as_slice(), &arguments.schemas].concat();
    Ok(read_schemas(&given_or(&given, &Config::find(Path::new(""))?.schemas))?.schemas)
}

async fn of_cluster(arguments: &Suggest) -> Result<Vec<Schema>, Failure> {
    let (api, _) = arguments.access.connection().open().await?;
    let discovery = Discovery::of_all_groups(&api).await?;
    for (group, cause) in &discovery.failed {
        terminal::warn(&format!("the API group `{group}` may be left out: {cause}"));
    }
    Ok(cluster::schemas::pull(&api, &discovery).await?)
}
