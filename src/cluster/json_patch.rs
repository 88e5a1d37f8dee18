//! The operations of a JSON Patch, from our paths and values.

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, ReplaceOperation, TestOperation};
use serde::Serialize;
use serde_json::json;

use crate::object::{Path, Segment};

fn pointer(path: &Path) -> PointerBuf {
    PointerBuf::from_tokens(path.0.iter().map(|segment| match segment {
        Segment::Field(name) => name.to_string(),
        Segment::Index(index) => index.to_string(),
        Segment::Each | Segment::Item(_) | Segment::ByKey(_) => "-".to_owned(),
    }))
}

pub fn test(path: &Path, value: impl Serialize) -> PatchOperation {
    PatchOperation::Test(TestOperation { path: pointer(path), value: json!(value) })
}

pub fn add(path: &Path, value: impl Serialize) -> PatchOperation {
    PatchOperation::Add(AddOperation { path: pointer(path), value: json!(value) })
}

pub fn replace(path: &Path, value: impl Serialize) -> PatchOperation {
    PatchOperation::Replace(ReplaceOperation { path: pointer(path), value: json!(value) })
}
