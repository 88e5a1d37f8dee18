//! The threads that commands run on.

use crate::failure::Failure;

/// Expressions and manifests are walked recursively, within limits that this much stack covers in any build.
const STACK_BYTES: usize = 16 << 20;

/// Runs `work` on a thread of its own, and `meanwhile` on this one.
pub fn on_large_stack<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
    meanwhile: impl FnOnce(),
) -> Result<T, Failure> {
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(cannot_start)?;
    meanwhile();
    worker.join().map_err(|_| Failure::new("kmolt has a bug; please report the message above"))?
}

pub fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime =
        builder.worker_threads(2).thread_stack_size(STACK_BYTES).enable_all().build().map_err(cannot_start)?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

fn cannot_start(error: std::io::Error) -> Failure {
    Failure::new(format!("cannot start: {error}"))
}
