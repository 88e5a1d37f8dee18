//! The values that replace the defaults of params.

use std::collections::BTreeMap;

use super::context::Context;
use super::inlining::type_of;
use super::load::Library;
use super::scope::Scope;
use super::types::Ty;
use crate::diagnostic::Code;
use crate::ir::{Expr, Function, Node};
use crate::object::{Text, Value};
use crate::source::Site;
use crate::wording::with_article;

#[derive(Clone, Debug)]
pub struct ParamValue {
    pub name: Text,
    pub value: Value,
    /// As it was typed after `=`, without quotes around it. A string param takes this, so `1.10` stays `1.10`.
    pub unquoted: Option<Text>,
    /// It is meant for the project's rules, and others are being loaded, which need not have the param.
    pub is_optional: bool,
    pub site: Site,
}

/// Puts `given` in force, a later value over an earlier. Returns those that fit a param.
pub fn replace_defaults(context: &mut Context<'_>, given: &[ParamValue]) -> BTreeMap<Text, Value> {
    let mut taken = BTreeMap::new();
    for ParamValue { name, value, unquoted, is_optional, site } in given {
        let Some(param) = context.params.find(Library::User, name) else {
            if !is_optional {
                let help = format!("declare it with `param {name} = VALUE`, or `import` the file that does");
                context.diagnostics.add(Code::Name, site.clone(), format!("there is no param named `{name}`")).suggest(
                    name,
                    context.params.names(),
                    help,
                );
            }
            continue;
        };
        let ty = type_of(context, param);
        let value = match unquoted {
            Some(text) if is_written_as_text(&ty) => text.clone().into(),
            _ => value.clone(),
        };
        let Some(expression) = Scope::unchecked(context, &site.source).constant(&value, &ty, site) else {
            let declared = Site::new(&param.file.source, param.item.body.span);
            let advice = if is_written_as_text(&ty) { "quote it" } else { "give it a value of the same type" };
            context
                .diagnostics
                .add(Code::Type, site.clone(), format!("`{name}` is {}, and cannot be {value}", describe(&ty)))
                .help(format!("{advice}; its default is `{}`, at {}", declared.text(), declared.place()));
            continue;
        };
        context.param_values.insert(name.clone(), (expression, ty));
        taken.insert(name.clone(), value);
    }
    taken
}

fn describe(ty: &Ty<'_>) -> String {
    match ty {
        Ty::List(inner) | Ty::Map(inner) if !matches!(**inner, Ty::Dyn | Ty::Null) => {
            format!("a {} of {} values", ty.name(), inner.name())
        }
        _ => with_article(ty.name()),
    }
}

/// The function that makes a value of type `ty` from a string, such as `quantity`.
fn conversion_to(ty: &Ty<'_>) -> Option<Function> {
    use Function::{Cidr, Duration, Ip, Quantity, Semver, Timestamp, Url, Version};
    [Cidr, Duration, Ip, Quantity, Semver, Timestamp, Url, Version]
        .into_iter()
        .find(|function| function.name() == ty.name())
}

fn is_written_as_text(ty: &Ty<'_>) -> bool {
    ty.name() == "string" || conversion_to(ty).is_some()
}

impl Scope<'_, '_> {
    /// `value` as an expression of type `ty`. `None` if it has another type.
    fn constant(&mut self, value: &Value, ty: &Ty<'_>, site: &Site) -> Option<Expr> {
        let is_untyped = matches!(ty, Ty::Dyn | Ty::Null);
        let inner = if let Ty::List(inner) | Ty::Map(inner) = ty { inner } else { &Ty::Dyn };
        let at_site = |node| Expr { node, site: site.clone() };
        let node = match (value, conversion_to(ty)) {
            (Value::String(_), Some(function))
            | (Value::Int(_) | Value::Double(_), Some(function @ Function::Quantity)) => {
                let arguments = vec![at_site(Node::Literal(value.clone()))];
                self.check_literal_conversion(function, &arguments);
                Node::Call { function, arguments, regex: None }
            }
            (Value::Int(number), _) if ty.name() == "double" => Node::Literal((*number as f64).into()),
            _ if !is_untyped && ty.name() != value.type_name() => return None,
            (Value::List(items), _) => Node::List(
                items.iter().map(|item| Some((self.constant(item, inner, site)?, false))).collect::<Option<_>>()?,
            ),
            (Value::Map(map), _) => {
                let mut entries = Vec::new();
                for (key, member) in map.iter() {
                    entries.push((
                        at_site(Node::Literal(key.clone().into())),
                        self.constant(member, inner, site)?,
                        false,
                    ));
                }
                Node::Map(entries)
            }
            _ => Node::Literal(value.clone()),
        };
        Some(at_site(node))
    }
}
