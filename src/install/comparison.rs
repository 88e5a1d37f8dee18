//! `immutable` and `require` as CEL. Values travel as optionals, so that nothing here can fail.

use super::cel::{NEW, OLD, and, member, or, quoted};
use crate::ir::{Field, FieldType};
use crate::object::{Path, Segment, marks};

fn key_literal(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Field(name) => Some(quoted(name)),
        Segment::Index(index) => Some(index.to_string()),
        Segment::Each => None,
    }
}

fn step(value: &str, segment: &Segment) -> String {
    segment.as_field().map_or_else(
        || format!("{value}[?{}]", key_literal(segment).unwrap_or_default()),
        |field| member(value, "?", field),
    )
}

/// The list or map in an optional. Anything else, such as the null that an emptied map can become, has no children.
fn iterable(value: &str) -> String {
    format!("{value}.optMap(c, type(c) == map || type(c) == list ? c : dyn([])).orValue(dyn([]))")
}

/// What `immutable` ignores in `metadata`.
fn ignored() -> Vec<Path> {
    let fields =
        marks::SERVER_SET.iter().chain(&["finalizers", "ownerReferences"]).map(|field| Path::of(&["metadata", field]));
    fields.chain(marks::BOOKKEEPING.iter().map(|mark| marks::path(mark))).collect()
}

/// A test that nothing at `paths` differs between the old object and the new, `except` aside.
pub fn unchanged(paths: &[Path], except: &[Path], once_set: bool) -> String {
    let except = [except, &ignored()].concat();
    let except: Vec<&[Segment]> = except.iter().map(|path| path.0.as_slice()).collect();
    and(paths.iter().map(|path| {
        Pair { old: OLD.into(), new: NEW.into(), at: Path::default(), except: except.clone() }.follow(&path.0, once_set)
    }))
}

/// One place in both objects.
struct Pair<'p> {
    old: String,
    new: String,
    at: Path,
    /// What is left of the exceptions that lead through here.
    except: Vec<&'p [Segment]>,
}

impl<'p> Pair<'p> {
    fn child(&self, segment: &Segment, old: String, new: String) -> Pair<'p> {
        let except = self.except.iter().filter(|except| except[0].admits(segment)).map(|except| &except[1..]).collect();
        Pair { old, new, at: self.at.join(std::slice::from_ref(segment)), except }
    }

    fn named(&self, segment: &Segment) -> Pair<'p> {
        self.child(segment, step(&self.old, segment), step(&self.new, segment))
    }

    fn is_excepted(&self) -> bool {
        self.except.iter().any(|except| except.is_empty())
    }

    fn follow(&self, rest: &[Segment], once_set: bool) -> String {
        let is_new = if once_set { format!("!{}.hasValue()", self.old) } else { "false".into() };
        match rest.split_first() {
            _ if self.is_excepted() => "true".into(),
            None if self.except.is_empty() => or([is_new, format!("{} == {}", self.old, self.new)]),
            // Comparing whole values is cheap, and nearly always enough.
            None => or([is_new, format!("{} == {}", self.old, self.new), self.children(&[], false, false)]),
            Some((Segment::Each, rest)) => {
                or([format!("{} == {}", self.old, self.new), self.children(rest, once_set, true)])
            }
            Some((segment, rest)) => self.named(segment).follow(rest, once_set),
        }
    }

    /// Pairs the items or fields. Under a `[*]` each must have a partner; elsewhere only a list's items must.
    fn children(&self, rest: &[Segment], once_set: bool, is_wildcard: bool) -> String {
        let mut singled: Vec<&Segment> =
            self.except.iter().map(|except| &except[0]).filter(|segment| **segment != Segment::Each).collect();
        singled.sort();
        singled.dedup();
        let paired = |pair: Pair<'p>, key_is_position: String| match (pair.is_excepted(), once_set) {
            (true, _) => "true".into(),
            (false, true) => or([
                format!("!{}.hasValue()", pair.old),
                and([format!("{}.hasValue()", pair.new), pair.follow(rest, true)]),
            ]),
            (false, false) => {
                let may_be_alone = if is_wildcard { "false".into() } else { super::cel::not(&key_is_position) };
                and([
                    or([may_be_alone, format!("{}.hasValue() == {}.hasValue()", pair.old, pair.new)]),
                    pair.follow(rest, false),
                ])
            }
        };
        let key = format!("k{}", self.at.0.len());
        let is_annotations = self.at == Path::of(&["metadata", "annotations"]);
        let timers = marks::BOOKKEEPING_PREFIXES
            .iter()
            .filter(|_| is_annotations)
            .map(|prefix| format!("{key}.startsWith({})", quoted(prefix)));
        let is_singled = or(singled
            .iter()
            .filter_map(|segment| key_literal(segment))
            .map(|literal| format!("dyn({key}) == {literal}"))
            .chain(timers));
        let other = paired(
            self.child(&Segment::Each, format!("{}[?{key}]", self.old), format!("{}[?{key}]", self.new)),
            format!("type({key}) == int"),
        );
        let each_old =
            format!("{}.all({key}, x{key}, {})", iterable(&self.old), or([is_singled.clone(), other.clone()]));
        let each_added = format!(
            "{}.all({key}, x{key}, {})",
            iterable(&self.new),
            or([is_singled, format!("{}[?{key}].hasValue()", self.old), other])
        );
        let named =
            singled.iter().map(|segment| paired(self.named(segment), matches!(segment, Segment::Index(_)).to_string()));
        and([each_old, each_added].into_iter().chain(named))
    }
}

/// A test that `object` has `field`.
pub fn is_present(object: &str, field: &Field) -> String {
    present(object.into(), &field.path.0, field)
}

fn present(value: String, rest: &[Segment], field: &Field) -> String {
    match rest.split_first() {
        Some((Segment::Each, rest)) => {
            let item = format!("x{}", rest.len());
            format!(
                "{}.all(k{item}, {item}, {})",
                iterable(&value),
                present(format!("optional.of({item})"), rest, field)
            )
        }
        Some((segment, rest)) => present(step(&value, segment), rest, field),
        None => match field.ty {
            Some(ty) => format!("{value}.optMap(x, {}).orValue({})", has_type(ty), field.optional),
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
