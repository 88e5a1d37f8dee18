//! Text that a deployer replaces before the server sees it.

use super::value::Value;

/// The field in which SOPS describes an encrypted file. It goes when the file is decrypted.
pub const SOPS_FIELD: &str = "sops";

/// Whether `text` has a `${VAR}` of Flux or envsubst, is a SOPS value, or has a `<path:…>` of argocd-vault-plugin.
pub fn is_placeholder(text: &str) -> bool {
    // Every string of every object comes by here, and nearly all end at this cheaper test.
    if !text.bytes().any(|byte| matches!(byte, b'$' | b'[' | b'<')) {
        return false;
    }
    let has_variable = text.split_once("${").is_some_and(|(_, rest)| rest.contains('}'));
    has_variable || text.starts_with("ENC[") || text.contains("<path:")
}

impl Value {
    pub fn is_placeholder(&self) -> bool {
        self.as_str().is_some_and(is_placeholder)
    }

    /// Whether there is one at any depth, in a key or a value.
    pub fn holds_placeholder(&self) -> bool {
        match self {
            Value::List(items) => items.iter().any(Value::holds_placeholder),
            Value::Map(map) => map.iter().any(|(key, value)| is_placeholder(key) || value.holds_placeholder()),
            other => other.is_placeholder(),
        }
    }
}

pub fn is_encrypted(manifest: &Value) -> bool {
    manifest.at(&[SOPS_FIELD, "mac"]).is_some()
}
