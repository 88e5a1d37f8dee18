//! Random inputs for property tests.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Text, Value};

/// The same cases on every run, and no files written.
pub fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// A map without nulls. There are few keys and scalars, so that two of them have much in common.
pub fn document() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        any::<bool>().prop_map(Value::Bool),
        (0..3_i64).prop_map(Value::Int),
        "[xy]?".prop_map(Value::from)
    ];
    let nested = scalar
        .prop_recursive(3, 16, 3, |inner| prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), map_of(inner)]);
    map_of(nested)
}

fn map_of(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    btree_map("[abc]".prop_map(Text::from), values, 0..4).prop_map(Value::from_iter)
}
