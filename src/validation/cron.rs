//! The schedules that a CronJob takes.

use crate::object::time;

const SHORTHANDS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

/// One of a schedule's five fields.
struct Field {
    least: u32,
    most: u32,

    /// For the values from `least` on.
    names: &'static [&'static str],
}

const FIELDS: [Field; 5] = [
    Field { least: 0, most: 59, names: &[] },
    Field { least: 0, most: 23, names: &[] },
    Field { least: 1, most: 31, names: &[] },
    Field {
        least: 1,
        most: 12,
        names: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    },
    Field { least: 0, most: 6, names: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"] },
];

pub fn is_schedule(text: &str) -> bool {
    if let Some(interval) = text.strip_prefix("@every ") {
        return time::parse_duration(interval).is_some();
    }
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_valid = |(word, field): (&&str, &Field)| word.split(',').all(|range| range.is_empty() || field.takes(range));
    SHORTHANDS.contains(&text) || (words.len() == FIELDS.len() && words.iter().zip(&FIELDS).all(is_valid))
}

impl Field {
    /// Whether `text` is like `*`, `5`, `1-5` or any of them with `/2`.
    fn takes(&self, text: &str) -> bool {
        let (range, step) = text.split_once('/').unwrap_or((text, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let is_range = match (self.value(first), self.value(last)) {
            (Some(first), Some(last)) => self.least <= first && first <= last && last <= self.most,
            _ => first == "*" || first == "?",
        };
        is_range && step.parse::<u32>().is_ok_and(|step| step > 0)
    }

    fn value(&self, word: &str) -> Option<u32> {
        let named = (self.least..).zip(self.names).find(|(_, name)| name.eq_ignore_ascii_case(word));
        named.map(|(value, _)| value).or(word.parse().ok())
    }
}

#[cfg(test)]
mod tests {
    use super::is_schedule;

    #[test]
    fn schedules_are_read_as_the_server_reads_them() {
        for valid in ["* * * * *", "*/15 0-6,23 1 JAN-mar Sun", "5/10 * ? * 6", "@daily", "@every 90m"] {
            assert!(is_schedule(valid), "{valid}");
        }
        for invalid in [
            "* * * *",
            "0 * * * * *",
            "60 * * * *",
            "* * 0 * *",
            "* * * * 7",
            "*/0 * * * *",
            "5-1 * * * *",
            "@Daily",
            "TZ=UTC * * * * *",
        ] {
            assert!(!is_schedule(invalid), "{invalid}");
        }
    }
}
