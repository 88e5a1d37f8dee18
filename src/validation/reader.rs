//! Reads constraints from a CRD's schema, or from a fact, which has the same keywords and some more.

use std::collections::HashMap;
use std::sync::Arc;

use super::constraints::{Bound, Case, Constraints, Dialect, FieldTest, Rule, Size};
use super::formats::Format;
use super::programs::{Pattern, Program, VARIABLES};
use crate::object::{Path, Text, Value};
use crate::schema::{KubernetesVersion, Type, is_freeze};

/// A text that stands in many places of one schema is compiled once.
pub struct Reader {
    dialect: Dialect,
    kubernetes: KubernetesVersion,
    patterns: HashMap<Text, Arc<Pattern>>,
    programs: HashMap<Text, Arc<Program>>,
}

impl Reader {
    pub fn new(dialect: Dialect, kubernetes: KubernetesVersion) -> Reader {
        Reader { dialect, kubernetes, patterns: HashMap::new(), programs: HashMap::new() }
    }

    pub fn read(&mut self, schema: &Value) -> Constraints {
        let common = Constraints {
            required: texts(schema.get("required")),
            choices: schema.get("enum").and_then(Value::as_list).map(<[Value]>::to_vec),
            minimum: bound(schema, "minimum", "exclusiveMinimum"),
            maximum: bound(schema, "maximum", "exclusiveMaximum"),
            length: size(schema, "minLength", "maxLength"),
            items: size(schema, "minItems", "maxItems"),
            entries: size(schema, "minProperties", "maxProperties"),
            pattern: schema.str_at(&["pattern"]).map(|text| self.pattern(text)),

            ..Constraints::default()
        };
        match self.dialect {
            Dialect::Crd => self.with_crd_keywords(common, schema),
            Dialect::Facts => self.with_fact_keywords(common, schema),
        }
    }

    fn with_crd_keywords(&mut self, common: Constraints, schema: &Value) -> Constraints {
        // A change to a frozen field is judged with the immutable ones, where a rule can have the object replaced.
        let rules = schema.items_at(&["x-kubernetes-validations"]).iter().filter(|rule| !is_freeze(rule));
        Constraints {
            is_map: schema.str_at(&["type"]) == Some("object"),
            is_embedded_object: schema.is_true_at(&["x-kubernetes-embedded-resource"]),
            multiple_of: schema.get("multipleOf").and_then(Value::as_number),
            format: schema.str_at(&["format"]).and_then(|name| Format::of_crd(name, self.kubernetes)),
            all_of: self.read_all(schema, "allOf"),
            any_of: self.read_all(schema, "anyOf"),
            one_of: self.read_all(schema, "oneOf"),
            not: self.read_one(schema.get("not")),
            rules: rules.filter_map(|rule| self.rule(rule)).collect(),
            fields: self.read_fields(schema, "properties"),
            each: self.read_one(schema.get("items").or(schema.get("additionalProperties"))),
            ..common
        }
    }

    fn with_fact_keywords(&mut self, common: Constraints, fact: &Value) -> Constraints {
        let exactly_one = fact.get("exactlyOne");
        Constraints {
            types: texts(if fact.as_map().is_some() { fact.get("is") } else { Some(fact) }),
            ty: [Type::Bool, Type::Int, Type::Number, Type::String, Type::List, Type::Map]
                .into_iter()
                .find(|ty| Some(ty.name()) == fact.str_at(&["type"])),
            format: fact.str_at(&["format"]).and_then(Format::of_fact),
            forbidden: texts(fact.get("forbidden")),
            at_least_one: texts(fact.get("atLeastOne").or(exactly_one)),
            at_most_one: texts(fact.get("atMostOne").or(exactly_one)),
            unique: texts(fact.get("unique")),
            means: fact.str_at(&["means"]).map(Text::from),
            variable: fact.str_at(&["as"]).and_then(|name| VARIABLES.iter().position(|known| *known == name)),
            rules: fact.items_at(&["rules"]).iter().filter_map(|rule| self.rule(rule)).collect(),
            cases: fact.items_at(&["cases"]).iter().map(|case| self.case(case)).collect(),
            fields: self.read_fields(fact, "fields"),
            each: self.read_one(fact.get("each")),
            keys: self.read_one(fact.get("keys")),
            ..common
        }
    }

    fn read_one(&mut self, schema: Option<&Value>) -> Option<Box<Constraints>> {
        schema.map(|schema| Box::new(self.read(schema)))
    }

    fn read_all(&mut self, schema: &Value, keyword: &str) -> Vec<Constraints> {
        schema.items_at(&[keyword]).iter().map(|branch| self.read(branch)).collect()
    }

    fn read_fields(&mut self, schema: &Value, keyword: &str) -> std::collections::BTreeMap<Text, Constraints> {
        schema.entries_at(&[keyword]).iter().map(|(name, field)| (name.clone(), self.read(field))).collect()
    }

    fn pattern(&mut self, text: &str) -> Arc<Pattern> {
        self.patterns.entry(text.into()).or_insert_with(|| Pattern::new(text).into()).clone()
    }

    fn program(&mut self, text: &str) -> Arc<Program> {
        self.programs.entry(text.into()).or_insert_with(|| Program::new(text).into()).clone()
    }

    fn rule(&mut self, rule: &Value) -> Option<Rule> {
        Some(Rule {
            test: self.program(rule.str_at(&["rule"])?),
            message: rule.str_at(&["message"]).map(|message| message.trim().into()),
            message_expression: rule.str_at(&["messageExpression"]).map(|text| self.program(text)),
            field_path: field_path(rule.str_at(&["fieldPath"]).unwrap_or_default()),
            has_optional_old: rule.is_true_at(&["optionalOldSelf"]),
            only_warns: self.dialect == Dialect::Facts && rule.is_true_at(&["warn"]),
        })
    }

    fn case(&mut self, case: &Value) -> Case {
        let version = |keyword| case.str_at(&[keyword]).and_then(|name| name.parse().ok());
        let mut tests = Vec::new();
        for (keyword, is_negated) in [("where", false), ("unless", true)] {
            for (field, values) in case.entries_at(&[keyword]) {
                tests.push(FieldTest { field: field.clone(), values: values.items_at(&[]).to_vec(), is_negated });
            }
        }
        let meaning = case.str_at(&["when"]).unwrap_or_default();
        Case {
            since: version("since"),
            before: version("before"),
            tests,
            condition: case.str_at(&["if"]).map(|text| (self.program(text), meaning.into())),
            constraints: self.read(case),
        }
    }
}

/// One text, or a list of them.
fn texts(value: Option<&Value>) -> Vec<Text> {
    let Some(value) = value else { return Vec::new() };
    value.as_list().unwrap_or(std::slice::from_ref(value)).iter().filter_map(Value::as_str).map(Text::from).collect()
}

fn bound(schema: &Value, keyword: &str, exclusive: &str) -> Option<Bound> {
    Some(Bound { limit: schema.get(keyword)?.as_number()?, is_exclusive: schema.is_true_at(&[exclusive]) })
}

fn size(schema: &Value, least: &str, most: &str) -> Size {
    Size { least: schema.get(least).and_then(Value::as_int), most: schema.get(most).and_then(Value::as_int) }
}

/// A rule's `fieldPath`, such as `.spec['a.b']`.
fn field_path(mut text: &str) -> Path {
    let mut fields = Vec::new();
    while !text.is_empty() {
        let (field, rest) = match (text.strip_prefix("['"), text.strip_prefix('.')) {
            (Some(quoted), _) => quoted.split_once("']").unwrap_or((quoted, "")),
            (_, Some(plain)) => plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len())),
            (None, None) => break,
        };
        fields.push(field);
        text = rest;
    }
    Path::of(&fields)
}
