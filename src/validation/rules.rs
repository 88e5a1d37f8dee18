//! The CEL rules of one value.

use super::constraints::{Dialect, Rule};
use super::problem::{Problem, Verdict};
use super::programs::{Program, RegexBudget};
use crate::eval::{Budget, Cause, RuleInputs};
use crate::object::{Path, Value};
use crate::wording::shortened;

const LONGEST_RULE_SHOWN: usize = 200;

/// The server falls back on `message` if a `messageExpression` gives more than this.
const LONGEST_MESSAGE: usize = 5 << 10;

/// Runs rules on one value.
pub struct RuleRunner<'r> {
    pub inputs: RuleInputs<'r>,
    pub path: &'r Path,
    pub dialect: Dialect,
    pub budget: &'r Budget,
    pub regex_budget: &'r RegexBudget,

    /// The update leaves the value as it is, so only a rule that compares it with the old one can refuse it.
    pub is_ratcheted: bool,
}

impl RuleRunner<'_> {
    pub fn problem(&self, rule: &Rule) -> Option<Problem> {
        let compiled = match rule.test.compiled(self.regex_budget) {
            Ok(compiled) => compiled,
            Err(cause) => return Some(self.unchecked(&rule.test, cause)),
        };
        if compiled.is_transition && self.inputs.old.is_none() && !rule.has_optional_old {
            return None;
        }
        let result = if rule.has_optional_old {
            let old = Value::optional(self.inputs.old.cloned());
            RuleInputs { old: Some(&old), ..self.inputs }.evaluate(&compiled.expression, self.budget)
        } else {
            self.inputs.evaluate(&compiled.expression, self.budget)
        };
        match result {
            Ok(Value::Bool(true)) => None,
            Ok(_) if self.is_ratcheted && !compiled.is_transition => None,
            Ok(_) => Some(self.violation(rule)),
            Err(fault) => match fault.cause {
                Cause::Unavailable => None,
                Cause::Invalid | Cause::Missing => {
                    let text = format!("makes the rule `{}` fail: {}", shown(&rule.test), fault.message);
                    Some(Problem::new(Verdict::RuleFailed, self.path.clone(), text))
                }
                Cause::WrongType | Cause::TooCostly => Some(self.unchecked(&rule.test, &fault.message)),
            },
        }
    }

    /// `None` if it does not compile or evaluate.
    pub fn value_of(&self, program: &Program) -> Option<Value> {
        self.inputs.evaluate(&program.compiled(self.regex_budget).ok()?.expression, self.budget).ok()
    }

    fn unchecked(&self, test: &Program, cause: &str) -> Problem {
        let text = format!("is unchecked: kmolt cannot evaluate the rule `{}`: {cause}", shown(test));
        Problem::new(Verdict::Unchecked, self.path.clone(), text)
    }

    fn violation(&self, rule: &Rule) -> Problem {
        let path = self.path.join(&rule.field_path.0);
        let message = self.computed_message(rule).or(rule.message.as_ref().map(ToString::to_string));
        let message = message.unwrap_or_else(|| format!("`{}`", shown(&rule.test)));
        if self.dialect == Dialect::Crd {
            return Problem::refused(path, format!("breaks a rule of its CRD: {message}"));
        }
        let problem = Problem::new(if rule.only_warns { Verdict::Doubtful } else { Verdict::Refused }, path, message);
        match rule.field_path.get(self.inputs.this) {
            Some(found) => problem.found(found),
            None => problem,
        }
    }

    fn computed_message(&self, rule: &Rule) -> Option<String> {
        let value = self.value_of(rule.message_expression.as_ref()?)?;
        let message = value.as_str()?.trim();
        let is_usable = !message.is_empty() && !message.contains('\n') && message.len() <= LONGEST_MESSAGE;
        is_usable.then(|| message.into())
    }
}

fn shown(program: &Program) -> String {
    shortened(&program.one_line(), LONGEST_RULE_SHOWN)
}
