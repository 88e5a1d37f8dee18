//! Values, paths and the identity of Kubernetes objects. Nothing here knows about rules.

pub mod aligned_diff;
#[cfg(test)]
pub mod arbitrary;
pub mod argocd;
pub mod canonical;
pub mod diff;
mod glob;
pub mod helm;
mod identity;
mod json;
pub mod labels;
pub mod marks;
pub mod names;
pub mod network;
pub mod origin;
pub mod pairing;
mod path;
pub mod placeholder;
mod quantity;
pub mod secret;
mod segment;
pub mod shown;
mod special;
mod store;
pub mod text;
pub mod time;
mod url;
mod value;
mod version;

pub use glob::Glob;
pub use identity::{GroupKind, Key, Object, api_version, split_api_version};
pub(crate) use json::value;
pub use path::{Path, is_identifier};
pub use quantity::Quantity;
pub use segment::{ItemKey, KeyValue, Segment};
pub use store::Store;
pub use text::Text;
pub use url::Url;
pub use value::{Map, Special, Value};
pub use version::Version;
