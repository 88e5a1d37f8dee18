//! `grow only` and `require … once set` as CEL: a test, and a message with the values. `eval/kept.rs` is the same in Rust.

use super::cel::{
    FALSE, NEW, OLD, TRUE, and, bind, has_key, items_where, iterable, key_of, not, opt_flat_map, opt_map, or, quoted,
    step,
};
use super::loops::Entries;
use super::versions::{is_version, sort_key};
use crate::ir::{KeptField, Measure};
use crate::object::{Path, Segment, marks};
use crate::schema::KubernetesVersion;

/// A test that nothing at `fields` has gone or is less.
pub fn is_kept(fields: &[KeptField], kubernetes: KubernetesVersion) -> String {
    and(fields.iter().map(|field| Walk { field, result: Written::Test, kubernetes }.start()))
}

/// The text that names each value that has gone or is less.
pub fn losses(fields: &[KeptField], kubernetes: KubernetesVersion) -> String {
    let parts: Vec<String> =
        fields.iter().map(|field| Walk { field, result: Written::Text, kubernetes }.start()).collect();
    format!("({}).substring(2)", parts.join(" + "))
}

/// What a walk writes an expression for.
#[derive(Clone, Copy, PartialEq)]
enum Written {
    Test,
    /// A clause for each failure, each after `; `.
    Text,
}

/// The optionals at one place of the two objects.
struct Place {
    old: String,
    new: String,
    depth: usize,
    /// CEL for its path as text.
    name: String,
}

struct Walk<'w> {
    field: &'w KeptField,
    result: Written,
    kubernetes: KubernetesVersion,
}

impl Walk<'_> {
    fn start(&self) -> String {
        self.follow(&Place { old: OLD.into(), new: NEW.into(), depth: 0, name: "''".into() })
    }

    /// `result`, unless `is_skipped`.
    fn unless(&self, is_skipped: String, result: String) -> String {
        match self.result {
            Written::Test => or([is_skipped, result]),
            Written::Text => format!("({is_skipped} ? '' : {result})"),
        }
    }

    /// `result` for each position or key `k` and value `x` of `range`.
    fn for_each(&self, range: &str, depth: usize, result: &str) -> String {
        let entries =
            Entries { range, key: &format!("k{depth}"), value: &format!("x{depth}"), kubernetes: self.kubernetes };
        match self.result {
            Written::Test => entries.all(result),
            Written::Text => entries.call("transformList", &[result]) + ".join('')",
        }
    }

    fn follow(&self, place: &Place) -> String {
        let Place { old, new, depth, name } = place;
        let Some(segment) = self.field.path.0.get(*depth) else { return self.compare(place) };
        let is_equal = format!("{old} == {new}");
        match segment {
            Segment::Field(_) | Segment::Index(_) => {
                let written = Path(self.field.path.0[..=*depth].to_vec()).to_string();
                let above = Path(self.field.path.0[..*depth].to_vec());
                let name = if above.0.iter().any(Segment::is_pattern) {
                    format!("{name} + {}", quoted(&written[above.to_string().len()..]))
                } else {
                    quoted(&written)
                };
                self.follow(&Place { old: step(old, segment), new: step(new, segment), depth: depth + 1, name })
            }
            Segment::Each => self.unless(is_equal, self.children(place, |child| self.follow(child))),
            Segment::Item(key) => self.unless(is_equal, self.items(place, &has_key("item", key), &key.field)),
            Segment::ByKey(field) => {
                let has_the_key = format!("{} == {}", key_of("item", field), key_of(&format!("o{depth}"), field));
                let group = self.items(place, &has_the_key, field);
                let all = items_where(old, TRUE);
                self.unless(
                    is_equal,
                    match self.result {
                        Written::Test => format!("{all}.all(o{depth}, {group})"),
                        Written::Text => format!("{all}.map(o{depth}, {group}).join('')"),
                    },
                )
            }
        }
    }

    /// Each key or position of the old value, but for kmolt's own marks.
    fn children(&self, Place { old, new, depth, name }: &Place, result: impl Fn(&Place) -> String) -> String {
        let key = format!("dyn(k{depth})");
        let child = Place {
            old: format!("optional.of(x{depth})"),
            new: format!("{}[?k{depth}]", same_type(new, old)),
            depth: depth + 1,
            name: format!("{name} + (type({key}) == int ? '[%d]'.format([{key}]) : '[\"%s\"]'.format([{key}]))"),
        };
        let is_mark = if *depth == 2 && self.field.path.starts_at("metadata") {
            is_bookkeeping(&format!("string(k{depth})"))
        } else {
            FALSE.into()
        };
        self.for_each(&iterable(old), *depth, &self.unless(is_mark, result(&child)))
    }

    /// The items for which `has_the_key` holds, paired in their order.
    fn items(&self, Place { old, new, depth, name }: &Place, has_the_key: &str, field: &str) -> String {
        let key = key_of(&format!("x{depth}"), field);
        let child = Place {
            old: format!("optional.of(x{depth})"),
            new: format!("{}[?k{depth}]", items_where(new, has_the_key)),
            depth: depth + 1,
            name: format!("{name} + '[{field}=' + {} + ']'", shown(&format!("{key}.orValue(dyn(null))"))),
        };
        self.for_each(&items_where(old, has_the_key), *depth, &self.follow(&child))
    }

    /// The comparison at the end of the path. It binds `a` and `b` to the two values, with null for an absent one.
    fn compare(&self, place: &Place) -> String {
        let mut result = self.scalar(&place.name, TRUE.into());
        if self.field.measure != Measure::Presence {
            let whole = Place {
                old: "optional.of(a)".into(),
                new: "optional.of(b)".into(),
                depth: place.depth,
                name: place.name.clone(),
            };
            let is_measured = if self.field.measure == Measure::Number {
                is_number("a")
            } else {
                or([is_number("a"), "type(a) == string".into()])
            };
            let members = self
                .children(&whole, |member| self.with_values(member, self.scalar(&member.name, is_measured.clone())));
            let items = self.children(&whole, |item| {
                let removed = format!(
                    "'; `' + {} + '` may not be removed, and was ' + {}",
                    item.name,
                    shown(&format!("x{}", place.depth))
                );
                self.unless(format!("(type(b) == list && x{} in b)", place.depth), self.failure(removed))
            });
            result = format!("(type(a) == map ? {members} : type(a) == list ? {items} : {result})");
        }
        self.with_values(place, result)
    }

    fn with_values(&self, Place { old, new, .. }: &Place, result: String) -> String {
        let result = self.unless("a == null || a == b".into(), result);
        bind(
            "p",
            &format!("[{old}.orValue(dyn(null)), {new}.orValue(dyn(null))]"),
            &bind("a", "dyn(p[0])", &bind("b", "dyn(p[1])", &result)),
        )
    }

    fn failure(&self, text: String) -> String {
        if self.result == Written::Test { FALSE.into() } else { text }
    }

    /// `b` is there and, if `is_measured`, no less than `a`.
    fn scalar(&self, name: &str, is_measured: String) -> String {
        let (is_ordered, is_no_less) = match self.field.measure {
            Measure::Presence => (TRUE.into(), TRUE.into()),
            Measure::Number => (and(["a", "b"].map(is_number)), "b >= a".into()),
            Measure::Quantity => {
                (and(["a", "b"].map(is_quantity)), "!quantity(string(b)).isLessThan(quantity(string(a)))".into())
            }
            Measure::Version => (and(["a", "b"].map(is_version)), format!("{} >= {}", sort_key("b"), sort_key("a"))),
        };
        let passes = and(["b != null".into(), or([not(&is_measured), and([is_ordered.clone(), is_no_less])])]);
        let [old, new] = ["a", "b"].map(shown);
        let unordered = format!("{old} + ' and ' + {new} + ' are not both {}'", self.field.measure.plural());
        let text = format!(
            "'; `' + {name} + (b == null ? '` may not be removed, and was ' + {old} : '` may only grow, and ' + ({is_ordered} ? 'goes from ' + {old} + ' to ' + {new} : {unordered}))"
        );
        self.unless(passes, self.failure(text))
    }
}

/// The optional `value`, unless it cannot be indexed as the one in `other` is.
fn same_type(value: &str, other: &str) -> String {
    let is_same = opt_map(other, "o", "type(o) == type(c)");
    opt_flat_map(value, "c", &format!("{is_same}.orValue(false) ? optional.of(c) : optional.none()"))
}

fn is_number(value: &str) -> String {
    format!("(type({value}) == int || type({value}) == double)")
}

fn is_quantity(value: &str) -> String {
    format!("(({} || type({value}) == string) && isQuantity(string({value})))", is_number(value))
}

fn is_bookkeeping(key: &str) -> String {
    let keys: Vec<String> = marks::BOOKKEEPING.iter().map(|mark| quoted(mark)).collect();
    let prefixes = marks::BOOKKEEPING_PREFIXES.iter().map(|prefix| format!("{key}.startsWith({})", quoted(prefix)));
    or(prefixes.chain([format!("{key} in [{}]", keys.join(", "))]))
}

fn shown(value: &str) -> String {
    format!("(type({value}) == string ? strings.quote(string({value})) : '%s'.format([dyn({value})]))")
}
