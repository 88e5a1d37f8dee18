//! `version()` in the API server's CEL, which has no type with its order.
//!
//! A version is written as a string that sorts as the version does, so comparisons, `min` and `max` need nothing more.

use super::cel::bind;

/// Enough digits for any number in a version.
const WIDTH: usize = 20;
const IDENTIFIERS: &str = "[0-9A-Za-z-]+([.][0-9A-Za-z-]+)*";

/// A test that `value`, which may be of any type, is the text of a version.
pub fn is_version(value: &str) -> String {
    format!(
        "(type({value}) == string && {value}.matches('^v?[0-9]{{1,19}}([.][0-9]{{1,19}}){{2}}(-{IDENTIFIERS})?([+]{IDENTIFIERS})?$'))"
    )
}

pub fn sort_key(text: &str) -> String {
    let release = format!("s.find('[0-9.]+').split('.').map(n, {}).join('')", padded("n"));
    // With no prerelease a version sorts last, and with no build suffix first.
    let prerelease = identifiers("s.split('+')[0].find('-.*')", "~");
    let build = identifiers("s.find('[+].*')", " ");
    bind("s", &format!("string({text})"), &format!("{release} + {prerelease} + {build}"))
}

/// The major, minor or patch number, by its position.
pub fn number_in(key: &str, position: usize) -> String {
    format!("int({key}.substring({}, {}))", position * WIDTH, (position + 1) * WIDTH)
}

fn padded(digits: &str) -> String {
    format!("('{}' + {digits}).substring(size({digits}))", "0".repeat(WIDTH))
}

/// `suffix` starts with its `-` or `+`. Numbers sort before words, and a shorter list before a longer one.
fn identifiers(suffix: &str, if_empty: &str) -> String {
    let each = format!("(n.matches('^[0-9]{{1,19}}$') ? '0' + {} : '1' + n) + ','", padded("n"));
    bind("t", suffix, &format!("t == '' ? '{if_empty}' : t.substring(1).split('.').map(n, {each}).join('') + ' '"))
}
