//! `uninstall`.

use std::collections::HashSet;

use super::cluster_arguments::Uninstall;
use super::exit::{Exit, Status};
use super::inputs::compile_offline;
use super::terminal::{self, Answer};
use crate::cluster::{Api, Audit, ClusterError, Discovery, Permit};
use crate::failure::Failure;
use crate::install::{cached_kinds, find_installed};
use crate::object::Object;
use crate::plan::deletion::Obstacle;
use crate::plan::deletion::gate::Deletion;
use crate::plan::model::evidence::may_have_users;
use crate::plan::{Context, Grounds, Mode, Options};
use crate::project::config::Config;
use crate::report::printable;
use crate::wording::counted;

pub async fn uninstall(arguments: Uninstall) -> Exit {
    let (api, _) = arguments.access.connection().open().await?;
    let without_rules = compile_offline(&Config::default(), [])?;
    let options = Options::new(Mode::Install);
    let discovery = Discovery::of_all_groups(&api).await?;
    let removal =
        Removal { api: &api, discovery: &discovery, context: without_rules.context(&options, api.clock().now()) };

    let mut judged = removal.judge(|_| true).await?;
    if !arguments.yes && judged.iter().any(|(_, answer)| answer.is_ok()) {
        confirm(&judged)?;
        // The question may have been open for a long time.
        let agreed: HashSet<&str> =
            judged.iter().filter(|(_, answer)| answer.is_ok()).filter_map(|(object, _)| object.uid()).collect();
        let mut again = removal.judge(|object| object.uid().is_some_and(|uid| agreed.contains(uid))).await?;
        again.extend(judged.into_iter().filter(|(_, answer)| answer.is_err()));
        judged = again;
    }
    judged.sort_by_key(|(_, answer)| answer.as_ref().map_or(usize::MAX, |permit| permit.wave));

    let mut removed = 0;
    for (object, answer) in &judged {
        match answer {
            Ok(permit) => {
                removal.delete(object, permit).await?;
                terminal::print(&format!("  - deleted  {}\n", printable(&object.key().to_string())))?;
                removed += 1;
            }
            Err(Obstacle { reason, help, .. }) => terminal::warn(&format!("{} stays: {reason}; {help}", object.key())),
        }
    }
    if let Some(kinds) = cached_kinds(judged.iter().map(|(object, _)| object), &without_rules.catalog) {
        terminal::warn(&format!(
            "the API server may now stop updating its cache of {kinds}; restart it before you install rules on \
             scaling or evicting them again"
        ));
    }
    for (group, cause) in discovery.failed.iter().filter(|(group, _)| may_have_users(group)) {
        terminal::warn(&format!("the API group `{group}` does not answer, so nothing of it was removed: {cause}"));
    }
    if removed == 0 {
        terminal::print("There is nothing to remove.\n")?;
    } else {
        terminal::print(&format!("Removed {}.\n", counted(removed, "object")))?;
    }
    Ok(Status::Fine)
}

type Judged = Vec<(Object, Result<Permit, Obstacle>)>;

struct Removal<'r> {
    api: &'r Api,
    discovery: &'r Discovery,
    context: Context<'r>,
}

impl Removal<'_> {
    async fn judge(&self, is_meant: impl Fn(&Object) -> bool) -> Result<Judged, ClusterError> {
        let mut objects = find_installed(self.api, self.discovery, self.context.catalog).await?;
        objects.retain(is_meant);
        let deletions: Vec<Deletion<'_>> =
            objects.iter().map(|object| Deletion { object, grounds: Grounds::Uninstall }).collect();
        let answers =
            Permit::request(Audit { auditor: self.api, actor: self.api, context: self.context }, &deletions).await?;
        Ok(objects.into_iter().zip(answers).collect())
    }

    async fn delete(&self, object: &Object, permit: &Permit) -> Result<(), ClusterError> {
        let resource =
            self.discovery.at(object.kind(), object.version()).ok_or_else(|| ClusterError::not_served(object))?;
        match self.api.delete(resource, permit).await {
            Err(error) if error.is_not_found() => Ok(()),
            reply => reply,
        }
    }
}

fn confirm(judged: &Judged) -> Result<(), Failure> {
    let going: Vec<&Object> = judged.iter().filter(|(_, answer)| answer.is_ok()).map(|(object, _)| object).collect();
    for object in &going {
        terminal::note(&format!("  - {}", printable(&object.key().to_string())));
    }
    let count = counted(going.len(), "object");
    match terminal::confirm(&format!("This deletes {count}. Go ahead?")) {
        Answer::Yes => Ok(()),
        Answer::No => Err(Failure::new("cancelled; nothing was deleted")),
        Answer::NoTerminal => {
            Err(Failure::new(format!("this deletes {count}, and there is no terminal to ask on; pass `--yes`")))
        }
    }
}
