//! The threads that commands run on.

use crate::compile;
use crate::failure::Failure;

/// Expressions and manifests are walked recursively, within limits that this much stack covers in any build.
const STACK_BYTES: usize = 16 << 20;

pub fn on_large_stack<T: Send + 'static>(work: fn() -> Result<T, Failure>) -> Result<T, Failure> {
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(cannot_start)?;
    worker.join().map_err(|_| Failure::new("kmolt has a bug; please report the message above"))?
}

/// Parses the standard rule files meanwhile. If no thread can be started, that happens when they are needed.
pub fn preload_in_background() {
    let _ = std::thread::Builder::new().spawn(compile::preload);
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
