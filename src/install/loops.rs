//! Loops over the keys and values of a list or a map, in CEL that the server accepts.
//!
//! Before Kubernetes 1.33 a macro binds one variable, and nothing gives the positions of a list.

use super::cel::bind;
use crate::schema::KubernetesVersion;

/// Positions are counted with three digits of this base. A loop over more items would exceed the server's cost limit.
const BASE: usize = 32;

/// A macro's range and its two variables.
pub struct Entries<'e> {
    pub range: &'e str,

    /// A position or a key.
    pub key: &'e str,
    pub value: &'e str,
    pub kubernetes: KubernetesVersion,
}

impl Entries<'_> {
    pub fn all(&self, test: &str) -> String {
        self.call("all", &[test])
    }

    /// `name` is `all`, `exists`, `existsOne` or `transformList`, and `arguments` follow the variables.
    pub fn call(&self, name: &str, arguments: &[&str]) -> String {
        let Entries { range, key, value, kubernetes } = *self;
        if kubernetes >= KubernetesVersion::V1_33 {
            return format!("{range}.{name}({key}, {value}, {})", arguments.join(", "));
        }
        let name = match name {
            "existsOne" => "exists_one",
            "transformList" => "map",
            other => other,
        };
        let holder = format!("of_{key}");
        let arguments: Vec<String> =
            arguments.iter().map(|argument| bind(value, &format!("{holder}[{key}]"), argument)).collect();
        let keys = format!("(type({holder}) == list ? dyn({}) : {holder})", positions(&format!("size({holder})")));
        bind(&holder, &format!("dyn({range})"), &format!("{keys}.{name}({key}, {})", arguments.join(", ")))
    }
}

/// The list of the numbers below `count`. There is no `flatten` either, so a long one is put together as text.
fn positions(count: &str) -> String {
    let digits: Vec<usize> = (0..BASE).collect();
    let mut text = "string(p0)".to_owned();
    for place in 0..3 {
        let start = if place == 2 { "0".into() } else { format!("p{}", place + 1) };
        let starts = format!("digits.map(d, {start} + d * {})", BASE.pow(place));
        text = format!("{starts}.map(p{place}, p{place} < {count}, {text}).join(',')");
    }
    let list = format!("{count} <= {BASE} ? digits.filter(d, d < {count}) : {text}.split(',').map(p, int(p))");
    bind("digits", &format!("{digits:?}"), &list)
}
