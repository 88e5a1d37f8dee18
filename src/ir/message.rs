//! Text with expressions in it.

use serde::Serialize;

use super::expr::Expr;

#[derive(Debug, Serialize)]
pub struct Message(pub Vec<MessagePart>);

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MessagePart {
    Text(String),
    Value(Expr),
}

impl Message {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.0.iter().filter_map(|part| match part {
            MessagePart::Value(expression) => Some(expression),
            MessagePart::Text(_) => None,
        })
    }
}
