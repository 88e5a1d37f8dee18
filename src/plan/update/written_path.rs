//! From a place in the object that the server would store to the same place in its manifest.

use crate::object::{Path, Segment, Value};
use crate::schema::Shape;
use crate::schema::stored::counterpart;

/// A merge can put the items of a keyed list in another order, and a Secret's `stringData` is stored as `data`.
pub fn written_path(path: &Path, stored: &Value, written: &Value, shape: Shape<'_>) -> Path {
    if let [Segment::Field(data), Segment::Field(key)] = path.0.as_slice()
        && data == "data"
        && written.at(&["stringData", key]).is_some()
    {
        return Path::of(&["stringData", key]);
    }
    let mut result = Path::default();
    for (depth, segment) in path.0.iter().enumerate() {
        let position = position_in_manifest(&path.0[..=depth], stored, result.get(written), shape);
        result.0.push(position.map_or_else(|| segment.clone(), Segment::Index));
    }
    result
}

/// The position in `written_list` of the item that `stored` has at `path`.
fn position_in_manifest(
    path: &[Segment],
    stored: &Value,
    written_list: Option<&Value>,
    shape: Shape<'_>,
) -> Option<usize> {
    let (Segment::Index(index), list_path) = path.split_last()? else { return None };
    let item = Path(path.to_vec()).get(stored)?;
    let written = counterpart(item, *index, written_list?, shape.at(list_path)?)?;
    written_list?.as_list()?.iter().position(|other| std::ptr::eq(other, written))
}
