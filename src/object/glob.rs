//! Names in which `*` stands for any run of characters.

use super::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Glob(Text);

impl Glob {
    pub fn new(pattern: &str) -> Glob {
        Glob(pattern.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The one name that matches, if there is no wildcard.
    pub fn literal(&self) -> Option<&str> {
        (!self.0.as_bytes().contains(&b'*')).then_some(&self.0)
    }

    pub fn matches(&self, name: &str) -> bool {
        if let Some(literal) = self.literal() {
            return literal == name;
        }
        let mut parts = self.0.split('*');
        let (first, last) = (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
        let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        middle.and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))).is_some()
    }

    /// Whether some name matches both.
    pub fn overlaps(&self, other: &Glob) -> bool {
        match (self.literal(), other.literal()) {
            (Some(name), _) => other.matches(name),
            (_, Some(name)) => self.matches(name),
            _ => {
                let ((start, end), (other_start, other_end)) = (self.ends(), other.ends());
                (start.starts_with(other_start) || other_start.starts_with(start))
                    && (end.ends_with(other_end) || other_end.ends_with(end))
            }
        }
    }

    fn ends(&self) -> (&str, &str) {
        (self.0.split('*').next().unwrap_or_default(), self.0.rsplit('*').next().unwrap_or_default())
    }
}
