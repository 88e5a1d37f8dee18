//! What a lint can look at.

use std::collections::HashSet;

use crate::compile::load::File;
use crate::ir::RuleSet;
use crate::object::Text;
use crate::schema::Catalog;

pub struct Subject<'s> {
    pub rules: &'s RuleSet,
    pub files: &'s [File],
    pub used_sets: &'s HashSet<Text>,
    pub catalog: &'s Catalog,
}
