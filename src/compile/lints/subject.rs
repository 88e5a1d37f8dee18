//! What a lint can look at.

use std::collections::HashSet;

use crate::compile::load::File;
use crate::ir::RuleSet;
use crate::object::Text;
use crate::schema::Catalog;
use crate::source::Site;

pub struct Subject<'s> {
    pub rules: &'s RuleSet,
    pub files: &'s [File],
    pub used_sets: &'s HashSet<Text>,
    pub used_params: &'s HashSet<Text>,
    /// Where an expression depends on a param.
    pub param_uses: &'s [Site],
    pub catalog: &'s Catalog,
}
