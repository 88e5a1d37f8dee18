//! `immutable` and `require` as CEL. Values travel as optionals, so that nothing here can fail.

use super::cel::{FALSE, NEW, OLD, TRUE, and, has_key, items_where, iterable, key_of, not, opt_map, or, quoted, step};
use super::loops::Entries;
use crate::ir::{Field, FieldType};
use crate::object::diff::Additions;
use crate::object::{Path, Segment, marks};
use crate::schema::KubernetesVersion;

fn key_literal(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Field(name) => Some(quoted(name)),
        Segment::Index(index) => Some(index.to_string()),
        Segment::Each | Segment::Item(_) | Segment::ByKey(_) => None,
    }
}

/// What `immutable` ignores in `metadata`.
fn ignored() -> Vec<Path> {
    let fields =
        marks::SERVER_SET.iter().chain(&["finalizers", "ownerReferences"]).map(|field| Path::of(&["metadata", field]));
    fields.chain(marks::BOOKKEEPING.iter().map(|mark| marks::path(mark))).collect()
}

/// A test that nothing at `paths` differs between the old object and the new, `except` aside.
pub fn unchanged(paths: &[Path], except: &[Path], additions: Additions, kubernetes: KubernetesVersion) -> String {
    let except = [except, &ignored()].concat();
    let except: Vec<&[Segment]> = except.iter().map(|path| path.0.as_slice()).collect();
    let root = Pair { old: OLD.into(), new: NEW.into(), at: Path::default(), except, kubernetes };
    and(paths.iter().map(|path| root.follow(&path.0, additions)))
}

/// What is asked of the children of a list or map.
#[derive(Clone, Copy)]
struct Descent<'s> {
    /// The part of the path that is still to be followed in each child.
    rest: &'s [Segment],
    additions: Additions,
    /// Under a `[*]` every child must be on both sides. Elsewhere only a list's items must.
    is_wildcard: bool,
}

/// One place in both objects.
#[derive(Clone)]
struct Pair<'p> {
    old: String,
    new: String,
    at: Path,
    /// What is left of the exceptions that lead through here.
    except: Vec<&'p [Segment]>,
    kubernetes: KubernetesVersion,
}

impl<'p> Pair<'p> {
    fn child(&self, segment: &Segment, old: String, new: String) -> Pair<'p> {
        let leads_here = |first: &Segment| first.admits(segment) || (first.is_wildcard() && segment.is_wildcard());
        let except = self.except.iter().filter(|except| leads_here(&except[0])).map(|except| &except[1..]).collect();
        Pair { old, new, at: self.at.join(std::slice::from_ref(segment)), except, kubernetes: self.kubernetes }
    }

    fn named(&self, segment: &Segment) -> Pair<'p> {
        self.child(segment, step(&self.old, segment), step(&self.new, segment))
    }

    fn is_excepted(&self) -> bool {
        self.except.iter().any(|except| except.is_empty())
    }

    fn follow(&self, rest: &[Segment], additions: Additions) -> String {
        if self.is_excepted() {
            return TRUE.into();
        }
        // Comparing whole values is cheap, and nearly always enough, so it comes before any loop.
        let is_equal = format!("{} == {}", self.old, self.new);
        match rest.split_first() {
            Some((Segment::Each, rest)) => {
                or([is_equal, self.children(Descent { rest, additions, is_wildcard: true })])
            }
            Some((segment @ (Segment::Item(_) | Segment::ByKey(_)), rest)) => {
                or([is_equal, self.keyed_items(segment, rest, additions)])
            }
            Some((segment, rest)) => self.test_child(&self.named(segment), &|child| child.follow(rest, additions)),
            None => {
                let mut tests = Vec::new();
                if additions == Additions::Ignored {
                    tests.push(format!("!{}.hasValue()", self.old));
                }
                tests.push(is_equal);
                if !self.except.is_empty() {
                    tests.push(self.children(Descent {
                        rest: &[],
                        additions: Additions::Reported,
                        is_wildcard: false,
                    }));
                }
                or(tests)
            }
        }
    }

    /// `test` of `child`, or of it with the further exceptions that its key brings.
    fn test_child(&self, child: &Pair<'p>, test: &dyn Fn(&Pair<'p>) -> String) -> String {
        let mut tests = vec![test(child)];
        let mut firsts: Vec<&Segment> = self.except.iter().map(|except| &except[0]).collect();
        firsts.sort();
        firsts.dedup();
        for first in firsts {
            let Segment::Item(key) = first else { continue };
            let mut excepted = child.clone();
            excepted.except.extend(self.except.iter().filter(|except| except[0] == *first).map(|except| &except[1..]));
            let is_the_item = |side: &String| opt_map(side, "item", &has_key("item", key)) + ".orValue(true)";
            tests.push(and([is_the_item(&child.old), is_the_item(&child.new), test(&excepted)]));
        }
        or(tests)
    }

    /// Compares the items that `segment` picks or pairs. Those with one key pair in their order.
    fn keyed_items(&self, segment: &Segment, rest: &[Segment], additions: Additions) -> String {
        let depth = self.at.0.len();
        let child = self.child(&Segment::Each, format!("a{depth}[?k{depth}]"), format!("b{depth}[?k{depth}]"));
        // An item that comes or goes is a change, even if all of its fields are excepted.
        let whole = Descent { rest, additions, is_wildcard: true };
        let same = self.test_child(&child, &|child| {
            if rest.is_empty() { child.is_unchanged_child(whole, TRUE) } else { child.follow(rest, additions) }
        });
        let compare = |has_the_key: String, is_skipped: String| {
            let longer = Entries {
                range: &format!("(size(a{depth}) > size(b{depth}) ? a{depth} : b{depth})"),
                key: &format!("k{depth}"),
                value: &format!("x{depth}"),
                kubernetes: self.kubernetes,
            };
            let all_pairs = longer.all(&same);
            format!(
                "[{}].all(a{depth}, [{}].all(b{depth}, {}))",
                items_where(&self.old, &has_the_key),
                items_where(&self.new, &has_the_key),
                or([is_skipped, all_pairs])
            )
        };
        match (segment, segment.key_field()) {
            (Segment::Item(key), _) => compare(has_key("item", key), FALSE.into()),
            (_, Some(field)) => {
                let has_the_key = format!("{} == {}", key_of("item", field), key_of(&format!("o{depth}"), field));
                format!(
                    "{}.all(o{depth}, {})",
                    items_where(&self.old, TRUE),
                    compare(has_the_key, format!("size(b{depth}) == 0"))
                )
            }
            (_, None) => TRUE.into(),
        }
    }

    /// Compares the items or fields: in a loop, but one by one those that an exception names.
    fn children(&self, descent: Descent<'_>) -> String {
        let named = self.named_by_exceptions();
        let key = format!("k{}", self.at.0.len());
        let is_skipped = self.is_skipped_in_loop(&key, &named);
        let child = self.child(&Segment::Each, format!("{}[?{key}]", self.old), format!("{}[?{key}]", self.new));
        let is_unchanged =
            self.test_child(&child, &|child| child.is_unchanged_child(descent, &format!("type({key}) == int")));
        let was_there = format!("{}.hasValue()", child.old);
        let for_all = |value: &str, test: String| {
            Entries { range: &iterable(value), key: &key, value: &format!("x{key}"), kubernetes: self.kubernetes }
                .all(&test)
        };
        let mut tests = vec![
            for_all(&self.old, or([is_skipped.clone(), is_unchanged.clone()])),
            for_all(&self.new, or([is_skipped, was_there, is_unchanged])),
        ];
        for segment in named {
            let is_list_item = if matches!(segment, Segment::Index(_)) { TRUE } else { FALSE };
            tests.push(self.test_child(&self.named(segment), &|child| child.is_unchanged_child(descent, is_list_item)));
        }
        and(tests)
    }

    fn named_by_exceptions(&self) -> Vec<&'p Segment> {
        let mut named: Vec<&Segment> =
            self.except.iter().map(|except| &except[0]).filter(|segment| !segment.is_pattern()).collect();
        named.sort();
        named.dedup();
        named
    }

    /// A test that the loop variable `key` is one of `named`, or one of kmolt's timer annotations.
    fn is_skipped_in_loop(&self, key: &str, named: &[&Segment]) -> String {
        let literals = named.iter().filter_map(|segment| key_literal(segment));
        let mut tests: Vec<String> = literals.map(|literal| format!("dyn({key}) == {literal}")).collect();
        if self.at == Path::of(&["metadata", "annotations"]) {
            for prefix in marks::BOOKKEEPING_PREFIXES {
                tests.push(format!("{key}.startsWith({})", quoted(prefix)));
            }
        }
        or(tests)
    }

    /// The test for this pair as one child of its parent. `is_list_item` is itself a CEL test.
    fn is_unchanged_child(&self, descent: Descent<'_>, is_list_item: &str) -> String {
        if self.is_excepted() {
            return TRUE.into();
        }
        let Pair { old, new, .. } = self;
        let below = self.follow(descent.rest, descent.additions);
        match descent.additions {
            Additions::Ignored => or([format!("!{old}.hasValue()"), and([format!("{new}.hasValue()"), below])]),
            Additions::Reported => {
                let may_be_on_one_side = if descent.is_wildcard { FALSE.into() } else { not(is_list_item) };
                and([or([may_be_on_one_side, format!("{old}.hasValue() == {new}.hasValue()")]), below])
            }
        }
    }
}

/// A test that `object` has `field`.
pub fn is_present(object: &str, field: &Field, kubernetes: KubernetesVersion) -> String {
    present(object.into(), &field.path.0, field, kubernetes)
}

fn present(value: String, rest: &[Segment], field: &Field, kubernetes: KubernetesVersion) -> String {
    match rest.split_first() {
        Some((Segment::Item(key), rest)) => {
            let item = format!("x{}", rest.len());
            let items = items_where(&value, &has_key("item", key));
            let may_be_absent = field.optional || rest.iter().any(Segment::is_wildcard);
            let is_there = or([may_be_absent.to_string(), format!("size({items}) > 0")]);
            and([
                is_there,
                format!("{items}.all({item}, {})", present(format!("optional.of({item})"), rest, field, kubernetes)),
            ])
        }
        Some((Segment::Each | Segment::ByKey(_), rest)) => {
            let item = format!("x{}", rest.len());
            let test = present(format!("optional.of({item})"), rest, field, kubernetes);
            Entries { range: &iterable(&value), key: &format!("k{item}"), value: &item, kubernetes }.all(&test)
        }
        Some((segment, rest)) => present(step(&value, segment), rest, field, kubernetes),
        None => match field.ty {
            Some(ty) => format!("{}.orValue({})", opt_map(&value, "x", &has_type(ty)), field.optional),
            None => or([field.optional.to_string(), format!("{value}.hasValue()")]),
        },
    }
}

fn has_type(ty: FieldType) -> String {
    match ty {
        FieldType::Number => "type(x) == int || type(x) == double".into(),
        FieldType::Quantity => "type(x) == int || type(x) == double || (type(x) == string && isQuantity(x))".into(),
        FieldType::Int | FieldType::String | FieldType::Bool | FieldType::List | FieldType::Map => {
            format!("type(x) == {}", ty.name())
        }
    }
}
