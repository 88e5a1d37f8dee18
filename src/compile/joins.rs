//! Which part of an `all`'s `where` an index can answer.

use crate::ir::{Expr, Fold, Function, Join, JoinTest, Let, Loop, Node};

/// The part of `filter` that makes the best key for an index.
pub fn best_join(filter: &Expr, lets: &[Let]) -> Option<Join> {
    let conjuncts = filter.conjuncts();
    let joins = conjuncts.iter().flat_map(|conjunct| readings(conjunct));
    let joins = joins.filter(|join| reads_only_it(&join.theirs, lets) && !join.ours.uses(lets).it);
    // A key that differs from object to object splits the index best. Many objects share a namespace.
    let is_namespace = |side: &Expr| side.as_chain().is_some_and(|(_, fields)| fields == ["metadata", "namespace"]);
    let best = joins.min_by_key(|join| (join.ours.uses(lets).is_constant(), is_namespace(&join.theirs), join.test))?;
    let guards = conjuncts.into_iter().filter(|conjunct| reads_only_it(conjunct, lets)).cloned().collect();
    Some(Join { guards, ..best })
}

/// Each join that has to hold for `conjunct` to be true, whatever its sides read.
fn readings(conjunct: &Expr) -> Vec<Join> {
    if let Node::Loop(each) = &conjunct.node {
        return readings_of_exists(conjunct, each);
    }
    let Node::Call { function, arguments, .. } = &conjunct.node else { return Vec::new() };
    match (function, arguments.as_slice()) {
        (Function::Equal, [left, right]) => {
            vec![join(left, JoinTest::Equal, right), join(right, JoinTest::Equal, left)]
        }
        (Function::In, [item, collection]) => memberships(item, collection),
        (Function::StartsWith, [text, start]) => vec![join(text, JoinTest::StartsWith, start)],
        (Function::EndsWith, [text, end]) => vec![join(text, JoinTest::EndsWith, end)],
        _ => Vec::new(),
    }
}

/// `list.exists(x, x.uid == item)` can be true only if `item in list.map(x, x.uid)` is.
fn readings_of_exists(whole: &Expr, each: &Loop) -> Vec<Join> {
    let mut joins = Vec::new();
    if each.fold != Fold::Exists {
        return joins;
    }
    for equality in each.body.conjuncts().into_iter().flat_map(readings).filter(|join| join.test.is_equality()) {
        if has_loop_variable(&equality.theirs) && !has_loop_variable(&equality.ours) {
            let keys = Loop { fold: Fold::Map, body: equality.theirs, ..each.clone() };
            let collection = Expr { node: Node::Loop(keys.into()), site: whole.site.clone() };
            joins.extend(memberships(&equality.ours, &collection));
        }
    }
    joins
}

fn memberships(item: &Expr, collection: &Expr) -> Vec<Join> {
    vec![join(collection, JoinTest::OursInTheirs, item), join(item, JoinTest::TheirsInOurs, collection)]
}

fn join(theirs: &Expr, test: JoinTest, ours: &Expr) -> Join {
    Join { theirs: theirs.clone(), ours: ours.clone(), test, guards: Vec::new() }
}

fn has_loop_variable(expression: &Expr) -> bool {
    let mut found = false;
    expression.walk(&mut |inner| found |= matches!(inner.node, Node::Local(..) | Node::Loop(_)));
    found
}

fn reads_only_it(expression: &Expr, lets: &[Let]) -> bool {
    let mut reads_let = false;
    expression.walk(&mut |inner| reads_let |= matches!(inner.node, Node::Let(..)));
    let uses = expression.uses(lets);
    uses.it && !reads_let && uses.is_constant_but_for_it()
}
