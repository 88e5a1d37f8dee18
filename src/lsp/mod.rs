//! The language server: diagnostics, completion, hover, definitions and formatting, over standard input and output.

#![allow(clippy::disallowed_methods, reason = "this layer faces the editor and its files")]

mod analysis;
mod completion;
mod cursor;
mod navigation;
mod positions;
mod server;

pub use server::serve;
