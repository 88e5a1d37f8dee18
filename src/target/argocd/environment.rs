//! The build environment, whose variables Argo CD fills into some settings.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::object::{Object, Value};

static VARIABLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\$(?:\$|\{([^}]*)\}|(\w+))").ok());

#[derive(Clone, Copy)]
pub struct Environment<'e> {
    pub application: &'e Object,
    pub source: &'e Value,
}

impl<'e> Environment<'e> {
    pub fn destination_namespace(self) -> Option<&'e str> {
        self.application.value().str_at(&["spec", "destination", "namespace"]).filter(|name| !name.is_empty())
    }

    pub fn expand(self, text: &str) -> String {
        let Some(variable) = VARIABLE.as_ref().filter(|_| text.contains('$')) else { return text.into() };
        let value = |found: &Captures<'_>| match found.get(1).or(found.get(2)) {
            Some(name) => self.value_of(name.as_str()).unwrap_or_default(),
            None => "$".into(),
        };
        variable.replace_all(text, value).into()
    }

    fn value_of(self, name: &str) -> Option<String> {
        let value = match name.strip_prefix("ARGOCD_APP_")? {
            "NAME" => self.application.name(),
            "NAMESPACE" => self.destination_namespace()?,
            "PROJECT_NAME" => self.application.value().str_at(&["spec", "project"])?,
            "SOURCE_REPO_URL" => self.source.str_at(&["repoURL"])?,
            "SOURCE_PATH" => self.source.str_at(&["path"])?,
            "SOURCE_TARGET_REVISION" => self.source.str_at(&["targetRevision"])?,
            // The commit that a merge will make is not known, and would differ in every plan.
            "REVISION" => return Some("0".repeat(39) + "a"),
            "REVISION_SHORT" | "REVISION_SHORT_8" => "000000a",
            _ => return None,
        };
        Some(value.into())
    }
}
