//! The public API: compile, check and plan. What is public is promised, so this is all of it.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use crate::compile::{NoImports, compile};
use crate::failure::Failure;
use crate::ir::RuleSet;
use crate::manifest;
use crate::object::Object;
use crate::plan::{self, Context, Options, Plan, World};
use crate::report::{self, Entry, Format, Palette};
use crate::schema::{Catalog, KubernetesVersion};
use crate::source::Source;

/// Rules that do not compile, or manifests that cannot be read. It displays as the CLI would print it.
#[derive(Debug)]
pub struct Error(Failure);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.0.diagnostics.iter().map(Entry::from).collect();
        write!(
            f,
            "{}{}",
            report::Report { entries, ..report::Report::default() }.render(Format::Text, Palette::default()),
            self.0
        )
    }
}

impl std::error::Error for Error {}

fn objects(name: &str, bytes: &[u8]) -> Result<Vec<Object>, Failure> {
    let name: Arc<str> = name.into();
    Ok(crate::files::parse_manifests(&name, manifest::decode(&name, bytes)?, false)?.objects)
}

/// Compiled rules, with the facts of `std/kubernetes`.
#[derive(Debug)]
pub struct Rules {
    rules: RuleSet,
    catalog: Catalog,
}

impl Rules {
    /// Compiles the text of a rule file, which may import `std/…` files. `crds` is a YAML stream, and may be empty.
    pub fn compile(text: &str, crds: impl AsRef<[u8]>) -> Result<Rules, Error> {
        let mut catalog = Catalog::new(KubernetesVersion::NEWEST);
        catalog.add_crds(&objects("crds", crds.as_ref()).map_err(Error)?);
        Ok(Rules {
            rules: compile(&[Source::new("rules", text)], &NoImports, &catalog).checked().map_err(Error)?.rules,
            catalog,
        })
    }

    /// Judges manifests, as `kmolt check` does.
    pub fn check(&self, manifests: impl AsRef<[u8]>) -> Result<Report, Error> {
        let (options, desired) = (Rules::options(), self.read("manifests", manifests.as_ref())?);
        Ok(Report(plan::check(
            Context { rules: &self.rules, catalog: &self.catalog, now: jiff::Timestamp::UNIX_EPOCH, options: &options },
            &desired,
        )))
    }

    /// Plans `desired` against `live` at the time `now`, as `kmolt plan --live` does.
    pub fn plan(&self, live: impl AsRef<[u8]>, desired: impl AsRef<[u8]>, now: SystemTime) -> Result<Report, Error> {
        let now = now.try_into().map_err(|_| Error(Failure::new("the time is out of range")))?;
        let context = Context { rules: &self.rules, catalog: &self.catalog, now, options: &Rules::options() };
        let mut world = World::new(context, self.read("live", live.as_ref())?);
        Ok(Report(plan::plan(context, &self.read("desired", desired.as_ref())?, &mut world)))
    }

    fn options() -> Options {
        Options { caller: Some(Default::default()), ..Options::default() }
    }

    fn read(&self, name: &str, bytes: &[u8]) -> Result<Vec<Object>, Error> {
        objects(name, bytes)
            .and_then(|objects| Ok(manifest::placed(objects, |object| self.catalog.place(object, "default"))?))
            .map_err(Error)
    }
}

/// Findings and steps. It displays as a text plan.
#[derive(Debug)]
pub struct Report(Plan);

impl Report {
    /// Whether there is a `deny` or an `error` finding.
    pub fn fails(&self) -> bool {
        self.0.fails()
    }

    /// Whether applying would write anything.
    pub fn has_steps(&self) -> bool {
        !self.0.steps.is_empty()
    }

    /// The report as `-o json` prints it.
    pub fn to_json(&self) -> String {
        self.render(Format::Json)
    }

    fn render(&self, format: Format) -> String {
        let entries = Entry::of_findings(&self.0.findings);
        report::Report { entries, plan: Some(&self.0), ..report::Report::default() }.render(format, Palette::default())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Format::Text))
    }
}
