//! Problems in rule files: what is wrong, where, and how to mend it.

use crate::source::{Site, Span};
use crate::wording::nearest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    Warn,
    Deny,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Warn => "warn",
            Severity::Deny => "deny",
            Severity::Error => "error",
        }
    }

    pub fn fails(self) -> bool {
        self != Severity::Warn
    }
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident,)*) => {
        /// A sort of problem. The names are stable, and each has a page in `docs/lints.md`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($variant),* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name),* }
            }

            pub fn severity(self) -> Severity {
                match self { $(Code::$variant => Severity::$severity),* }
            }
        }
    };
}

codes! {
    Syntax "syntax" Error,
    Import "import" Error,
    Limit "limit" Error,
    Name "name" Error,
    UnknownKind "unknown-kind" Error,
    UnknownField "unknown-field" Error,
    Type "type" Error,
    InvalidValue "invalid-value" Error,
    Misplaced "misplaced" Error,
    NoReferrers "no-referrers" Error,
    ConflictingRules "conflicting-rules" Error,
    NoSchema "no-schema" Warn,
    UndeclaredField "undeclared-field" Warn,
    UnusedLet "unused-let" Warn,
    UnusedFields "unused-fields" Warn,
    UnusedImport "unused-import" Warn,
    ConstantCondition "constant-condition" Warn,
    DuplicateRule "duplicate-rule" Warn,
    EmptySelection "empty-selection" Warn,
    EmptyRule "empty-rule" Warn,
    ReplaceOnMetadata "replace-on-metadata" Warn,
    SetFeedsItself "set-feeds-itself" Warn,
    RecreateHoldsData "recreate-holds-data" Warn,
    UnguardedField "unguarded-field" Warn,
    UnindexedJoin "unindexed-join" Warn,
    DenyNotAdmissible "deny-not-admissible" Warn,
    LiteralTemplate "literal-template" Warn,
    StringData "string-data" Warn,
    WildcardKey "wildcard-key" Warn,
    CoreGroupOnly "core-group-only" Warn,
    PartialPath "partial-path" Warn,
    IdleWaiver "idle-waiver" Warn,
    ExpiredWaiver "expired-waiver" Warn,
}

impl Code {
    pub fn from_name(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// The code's manual page, as Markdown.
    pub fn page(self) -> Option<&'static str> {
        let pages = include_str!("../docs/lints.md").split("\n## ");
        pages.map(str::trim).find(|page| page.lines().next() == Some(self.name()))
    }
}

/// A replacement that is certain to be what the author meant.
#[derive(Clone, Debug)]
pub struct Fix {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub message: String,
    pub site: Site,
    pub help: Option<String>,
    pub fix: Option<Fix>,
}

impl Diagnostic {
    pub fn new(code: Code, site: Site, message: impl Into<String>) -> Diagnostic {
        Diagnostic { code, message: message.into(), site, help: None, fix: None }
    }

    pub fn help(&mut self, help: impl Into<String>) -> &mut Diagnostic {
        self.help = Some(help.into());
        self
    }

    pub fn fix(&mut self, span: Span, text: impl Into<String>) -> &mut Diagnostic {
        self.fix = Some(Fix { span, text: text.into() });
        self
    }

    /// Suggests the candidate nearest to `written`, or else gives `otherwise` as the help.
    pub fn suggest<'c>(
        &mut self,
        written: &str,
        candidates: impl IntoIterator<Item = &'c str>,
        otherwise: impl Into<String>,
    ) -> &mut Diagnostic {
        match nearest(written, candidates) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None => self.help(otherwise),
        }
    }

    pub fn is_error(&self) -> bool {
        self.code.severity().fails()
    }
}

#[derive(Debug, Default)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn add(&mut self, code: Code, site: Site, message: impl Into<String>) -> &mut Diagnostic {
        let index = self.0.len();
        self.0.push(Diagnostic::new(code, site, message));
        &mut self.0[index]
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }
}
