//! How a command ends.

use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Fine = 0,
    Findings = 1,
    CouldNotRun = 2,
    HasSteps = 3,
}

impl Status {
    pub fn failing_if(fails: bool) -> Status {
        if fails { Status::Findings } else { Status::Fine }
    }
}

pub type Exit = Result<Status, Failure>;
