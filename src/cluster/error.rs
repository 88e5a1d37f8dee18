//! Why a request, or a step, failed. The server's replies are classified here and nowhere else.

use crate::failure::Failure;
use crate::object::{Object, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// There was no reply, or none in time.
    Unreachable,
    /// The server asks for fewer requests.
    Throttled,
    /// The server failed, and may not the next time.
    ServerFailure,
    NotFound,
    /// RBAC does not allow the verb.
    NoPermission,
    QuotaExceeded,
    /// Refused by admission, for another reason than quota.
    Forbidden,
    /// The server does not accept the object.
    Invalid,
    /// A webhook with side effects, or an aggregated API, takes no dry runs.
    NoDryRun,

    /// A `test` of a JSON Patch failed, or the patch does not fit the object.
    PatchRejected,
    AlreadyExists,
    /// The cluster has moved on since the plan was made, so planning again is the cure.
    Conflict,
    /// The history that a list or a watch asked for has been compacted away.
    Expired,
    /// An object has yet to go.
    Terminating,
    /// The plan is for a desired state that no longer holds.
    Superseded,
    DeletionBudget,
    /// The deletion gate holds the object.
    Protected,
    Other,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ClusterError {
    pub cause: Cause,
    /// The HTTP status, if the message is the server's.
    pub status: Option<u16>,
    pub message: String,
}

impl ClusterError {
    pub fn new(cause: Cause, message: impl Into<String>) -> ClusterError {
        ClusterError { cause, status: None, message: message.into() }
    }

    pub fn other(message: impl Into<String>) -> ClusterError {
        ClusterError::new(Cause::Other, message)
    }

    pub fn conflict(message: impl Into<String>) -> ClusterError {
        ClusterError::new(Cause::Conflict, message)
    }

    pub(super) fn unusable_kubeconfig(cause: impl std::fmt::Display) -> ClusterError {
        ClusterError::other(format!("cannot use the kubeconfig: {cause}"))
    }

    pub fn timeout() -> ClusterError {
        ClusterError::new(Cause::Unreachable, "the cluster did not answer in time")
    }

    pub fn not_served(object: &Object) -> ClusterError {
        ClusterError::other(format!("the cluster does not serve `{}` {}", object.api_version(), object.kind().kind))
    }

    /// `body` is a `Status`, or null if the reply held none.
    pub fn of_status(code: u16, body: &Value) -> ClusterError {
        let message = body.str_at(&["message"]).map_or_else(|| format!("the server answered {code}"), str::to_owned);
        ClusterError { cause: classify(code, body), status: Some(code), message }
    }

    pub(super) fn of_transport(error: &dyn std::error::Error) -> ClusterError {
        let mut root = error;
        while let Some(source) = root.source() {
            root = source;
        }
        ClusterError::new(Cause::Unreachable, format!("cannot reach the cluster: {root}"))
    }

    pub fn is_not_found(&self) -> bool {
        self.cause == Cause::NotFound
    }

    pub fn is_forbidden(&self) -> bool {
        matches!(self.cause, Cause::NoPermission | Cause::QuotaExceeded | Cause::Forbidden)
    }

    pub fn is_conflict(&self) -> bool {
        matches!(self.cause, Cause::Conflict | Cause::AlreadyExists)
    }

    /// The step was understood and is not allowed, so trying again will not help.
    pub fn is_refusal(&self) -> bool {
        self.is_forbidden()
            || matches!(self.cause, Cause::Invalid | Cause::NoDryRun | Cause::PatchRejected | Cause::Protected)
    }

    /// Whether the server, or a webhook, says that an object called `name` is not there.
    pub fn says_missing(&self, name: &str) -> bool {
        let is_part_of_name = |c: char| c.is_alphanumeric() || c == '-';
        let is_whole = |(start, _): (usize, &str)| {
            !self.message[..start].ends_with(is_part_of_name)
                && !self.message[start + name.len()..].starts_with(is_part_of_name)
        };
        let phrases = ["not found", "was found", "not be found", "not find", "not exist", "n't exist", "no such"];
        phrases.iter().any(|phrase| self.message.contains(phrase)) && self.message.match_indices(name).any(is_whole)
    }

    /// Whether a webhook that is served from `namespace` could not be called.
    pub fn is_about_webhook_in(&self, namespace: &str) -> bool {
        self.message.contains("failed calling webhook") && self.message.contains(&format!(".{namespace}.svc"))
    }

    /// The binding of the admission policy that refuses the request, if one does.
    pub fn refusing_binding(&self) -> Option<&str> {
        let (_, rest) = self.message.split_once("ValidatingAdmissionPolicy '")?.1.split_once("' with binding '")?;
        Some(rest.split_once('\'')?.0)
    }

    /// Whether another Service holds the port or the address.
    pub fn is_about_allocation(&self) -> bool {
        self.message.contains("is already allocated")
    }

    /// The message, if only this read failed. If no other request could succeed either, the error is returned.
    pub(super) fn about_one_read(self) -> Result<String, ClusterError> {
        if self.cause == Cause::Unreachable || self.status == Some(401) { Err(self) } else { Ok(self.message) }
    }

    pub fn during(self, what: impl std::fmt::Display) -> ClusterError {
        ClusterError { message: format!("{what}: {}", self.message), ..self }
    }
}

/// A `Status` has no field for some of these, so its message has to do.
fn classify(code: u16, body: &Value) -> Cause {
    let message = body.str_at(&["message"]).unwrap_or_default();
    match code {
        // The server answers 500 to an apply that does not fit the schema, though trying again cannot help.
        _ if message.contains("failed to create typed patch") => Cause::Invalid,
        400 | 405 if message.contains("not support dry run") || message.contains("dryRun is not supported") => {
            Cause::NoDryRun
        }
        403 if message.contains("exceeded quota") => Cause::QuotaExceeded,
        403 if message.contains(" cannot ") && message.contains(" resource \"") => Cause::NoPermission,
        403 => Cause::Forbidden,
        404 => Cause::NotFound,
        409 if body.str_at(&["reason"]) == Some("AlreadyExists") => Cause::AlreadyExists,
        409 => Cause::Conflict,
        410 => Cause::Expired,
        422 if message.starts_with("the server rejected our request") => Cause::PatchRejected,
        400 | 413 | 422 => Cause::Invalid,
        429 => Cause::Throttled,
        500.. => Cause::ServerFailure,
        _ => Cause::Other,
    }
}

impl From<ClusterError> for Failure {
    fn from(error: ClusterError) -> Failure {
        Failure::new(error.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    #[test]
    fn replies_with_one_status_are_told_apart() {
        let replies = [
            (
                403,
                r#"jobs.batch "a" is forbidden: User "u" cannot patch resource "jobs" in API group "batch""#,
                Cause::NoPermission,
            ),
            (403, r#"pods "a" is forbidden: exceeded quota: small, requested: pods=1"#, Cause::QuotaExceeded),
            (403, r#"pods "a" is forbidden: ValidatingAdmissionPolicy 'p' denied request"#, Cause::Forbidden),
            (422, "the server rejected our request due to an error in our request", Cause::PatchRejected),
            (422, r#"Job.batch "a" is invalid: spec.template: field is immutable"#, Cause::Invalid),
            (
                500,
                "failed to create typed patch object (a; /v1, Kind=Pod): .spec.x: field not declared",
                Cause::Invalid,
            ),
            (500, "etcdserver: request timed out", Cause::ServerFailure),
        ];
        for (code, message, cause) in replies {
            assert_eq!(ClusterError::of_status(code, &value!({"message": message})).cause, cause, "{message}");
        }
    }
}
