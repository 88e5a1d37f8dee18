//! Runs a program within limits, and with no shell.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::project::file::MANIFESTS;

const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub enum Ending {
    Succeeded(String),
    /// With what it said.
    Failed(String),
    TimedOut,
    TooLarge,
}

pub fn run(command: &mut Command, timeout: Duration) -> io::Result<Ending> {
    // Files never block as pipes do, and their size can be watched.
    let mut output = tempfile::tempfile()?;
    let mut errors = tempfile::tempfile()?;
    let mut child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?).spawn()?;
    let start = Instant::now();
    let ending = loop {
        let status = child.try_wait()?;
        if output.metadata()?.len() + errors.metadata()?.len() > MANIFESTS.max_bytes {
            break Ending::TooLarge;
        } else if let Some(status) = status {
            return ending_of(status, &mut output, &mut errors);
        } else if start.elapsed() > timeout {
            break Ending::TimedOut;
        }
        std::thread::sleep((start.elapsed() / 32).clamp(Duration::from_micros(500), LONGEST_PAUSE));
    };
    child.kill()?;
    child.wait()?;
    Ok(ending)
}

fn ending_of(status: ExitStatus, output: &mut File, errors: &mut File) -> io::Result<Ending> {
    if status.success() {
        return Ok(Ending::Succeeded(text_of(output)?));
    }
    let said = text_of(errors)?;
    Ok(Ending::Failed(if said.trim().is_empty() { status.to_string() } else { said }))
}

fn text_of(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_does_not_end_is_stopped() {
        let ending = run(Command::new("sleep").arg("60"), Duration::from_millis(20));
        assert!(matches!(ending, Ok(Ending::TimedOut)));
    }

    #[test]
    fn a_program_that_does_not_stop_printing_is_stopped() {
        assert!(matches!(run(&mut Command::new("yes"), Duration::from_secs(60)), Ok(Ending::TooLarge)));
    }
}
