//! `plan --after`.

use std::path::{Path, PathBuf};

use crate::cli::arguments;
use crate::cli::output_file::{Readers, write_file};
use crate::failure::Failure;
use crate::object::{Value, value};
use crate::plan::World;
use crate::project::config::{Config, FILE_NAME};
use crate::project::disk::Disk;
use crate::project::file::{FileSource, OBJECTS, RULES};
use crate::report::json;

pub fn refuse_overwriting_input(
    arguments: &arguments::Plan,
    config: &Config,
    manifests: &[PathBuf],
) -> Result<(), Failure> {
    let Some(after) = &arguments.after else { return Ok(()) };
    let Ok(target) = after.canonicalize() else { return Ok(()) };
    let is_target = |path: &PathBuf| path.canonicalize().is_ok_and(|real| real == target);
    // `--live state.json --after state.json` carries one state from plan to plan.
    let is_state = |path: &&PathBuf| is_target(path) && path.extension().is_some_and(|ending| ending == "json");
    let live = arguments.live.iter().filter(|path| !is_state(path));
    let mut inputs: Vec<PathBuf> =
        manifests.iter().chain(live).chain(&config.schemas).chain(&config.rules).cloned().collect();
    inputs.extend(arguments.access.kubeconfig.clone());
    inputs.push(config.root.join(FILE_NAME));
    // Any rule file may be imported.
    let is_rule_file = RULES.has_ending(&target.to_string_lossy());
    if is_rule_file || Disk.find_all(&inputs, OBJECTS)?.iter().any(|file| is_target(&file.path)) {
        let failure = Failure::new(format!("`--after` would overwrite `{}`, which is an input", after.display()));
        return Err(failure.help("it names a file to write the resulting objects to; choose another"));
    }
    Ok(())
}

pub fn write_after(file: &Path, world: &World) -> Result<(), Failure> {
    let mut list = value!({"apiVersion": "v1", "kind": "List"});
    list.set_at(&["items"], world.objects().iter().map(|object| object.value().clone()).collect::<Value>());
    // It holds whatever Secrets the input does.
    write_file(file, &json::pretty(&list)?, Readers::OnlyOwner)
}
