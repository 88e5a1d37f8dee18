//! Why a request, or a step, failed.

use crate::object::Value;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    pub reason: String,
    pub message: String,
}

impl ApiError {
    /// The reason when something has yet to go.
    pub const TERMINATING: &str = "Terminating";
    /// The reason when a plan is for a desired state that no longer holds.
    pub const SUPERSEDED: &str = "Superseded";

    pub fn local(message: impl Into<String>) -> ApiError {
        ApiError { code: 0, reason: String::new(), message: message.into() }
    }

    /// The world has moved on since the plan was made, so planning again is the cure.
    pub fn stale(message: impl Into<String>) -> ApiError {
        ApiError { code: 409, reason: "Conflict".into(), message: message.into() }
    }

    pub fn of_status(code: u16, status: &Value) -> ApiError {
        let message = status.str_at(&["message"]).map_or_else(|| format!("the server answered {code}"), str::to_owned);
        // The server answers 500 to an apply that does not fit the schema, though trying again cannot help.
        let code = if message.contains("failed to create typed patch") { 422 } else { code };
        ApiError { code, reason: status.str_at(&["reason"]).unwrap_or_default().into(), message }
    }

    pub(super) fn of_transport(error: &dyn std::error::Error) -> ApiError {
        let root = std::iter::successors(Some(error), |error| error.source()).last();
        ApiError::local(format!("cannot reach the cluster: {}", root.unwrap_or(error)))
    }

    pub fn is_not_found(&self) -> bool {
        self.code == 404
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == 403
    }

    pub fn is_conflict(&self) -> bool {
        self.code == 409
    }

    /// The server understood the request and said no.
    pub fn is_refusal(&self) -> bool {
        matches!(self.code, 400 | 403 | 413 | 422)
    }

    pub fn during(self, what: impl std::fmt::Display) -> ApiError {
        ApiError { message: format!("{what}: {}", self.message), ..self }
    }
}

impl From<ApiError> for crate::failure::Failure {
    fn from(error: ApiError) -> Self {
        Self::new(error.message)
    }
}
