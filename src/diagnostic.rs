//! Problems in rule files: what is wrong, where, and how to mend it.

use std::ops::Range;
use std::sync::Arc;

use crate::object::origin::{Place, Position};

/// The text of a rule file.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub name: Arc<str>,
    pub text: String,
}

impl Source {
    pub fn new(name: &str, text: impl Into<String>) -> Arc<Source> {
        Arc::new(Source { name: name.into(), text: text.into() })
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
    }

    /// The offset just past the line that holds `offset`, newline included.
    pub fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |newline| offset + newline + 1)
    }

    /// The comment lines directly above `offset`, nearest first, without their `#`.
    pub fn comments_above(&self, offset: usize) -> impl Iterator<Item = &str> {
        self.text[..self.line_start(offset)]
            .lines()
            .rev()
            .map_while(|line| line.trim().strip_prefix('#').map(str::trim))
    }
}

/// Byte offsets into a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Span {
        Span { start, end }
    }

    pub fn to(self, last: Span) -> Span {
        Span::new(self.start, last.end)
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A stretch of one source.
#[derive(Clone)]
pub struct Site {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Site {
    pub fn new(source: &Arc<Source>, span: Span) -> Site {
        Site { source: source.clone(), span }
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.span.range()]
    }

    pub fn place(&self) -> Place {
        let before = &self.source.text[..self.span.start];
        let column = before[self.source.line_start(self.span.start)..].chars().count() + 1;
        Place { file: self.source.name.clone(), position: Position { line: before.matches('\n').count() + 1, column } }
    }

    /// What tells this site from every other.
    pub fn id(&self) -> (Arc<str>, Span) {
        (self.source.name.clone(), self.span)
    }
}

impl std::fmt::Debug for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.place())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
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
        self.help(
            nearest(written, candidates).map_or_else(|| otherwise.into(), |near| format!("did you mean `{near}`?")),
        )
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

/// The candidate that `written` is most likely a slip for.
pub fn nearest<'c>(written: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    if written.len() > 200 {
        return None;
    }
    let fold = |word: &str| word.to_lowercase().replace(['_', '-'], "");
    let written = fold(written);
    let distances =
        candidates.into_iter().map(|candidate| (strsim::osa_distance(&written, &fold(candidate)), candidate));
    distances.filter(|(distance, _)| *distance <= (written.len() / 3).clamp(1, 3)).min().map(|(_, candidate)| candidate)
}

/// `a`, `a` and `b`, or `a`, `b` and 3 more: each in backticks.
pub fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, most: usize, conjunction: &str) -> String {
    let mut words: Vec<String> = items.into_iter().map(|item| format!("`{item}`")).collect();
    if words.len() > most + 1 {
        let more = words.split_off(most).len();
        words.push(format!("{more} more"));
    }
    match words.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => words.concat(),
    }
}

/// `1 rule`, `2 rules`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a string`, `an int`.
pub fn with_article(noun: &str) -> String {
    match noun {
        "null" => noun.into(),
        _ if noun.starts_with(['a', 'e', 'i', 'o']) => format!("an {noun}"),
        _ => format!("a {noun}"),
    }
}
