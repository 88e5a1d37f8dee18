mod cli;
mod cluster;
mod compile;
mod diagnostic;
mod eval;
mod failure;
mod files;
mod ir;
mod manifest;
mod object;
mod plan;
mod report;
mod schema;
mod syntax;

#[doc(hidden)]
pub use cli::main;
