//! HTTP: the probes and metrics, and the plumbing that the webhook shares.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode, header};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

use super::metrics::Metrics;
use crate::failure::Failure;

pub type Reply = Response<Full<Bytes>>;

pub fn reply(status: StatusCode, content_type: &'static str, body: String) -> Reply {
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// Hands each connection to `accept`, in a task of its own.
pub async fn listen<F: Future<Output = ()> + Send + 'static>(
    what: &str,
    address: SocketAddr,
    accept: impl Fn(TcpStream) -> F + Send + 'static,
) -> Result<(), Failure> {
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| Failure::new(format!("cannot listen on {address}: {error}")))?;
    tracing::info!(address = %listener.local_addr().unwrap_or(address), "serving {what}");
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    tokio::spawn(accept(stream));
                }
                // Out of file descriptors, most likely.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    });
    Ok(())
}

pub async fn serve_connection<F: Future<Output = Reply>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    answer: impl Fn(Request<Incoming>) -> F,
) {
    let service = hyper::service::service_fn(|request| {
        let answer = answer(request);
        async { Ok::<_, std::convert::Infallible>(answer.await) }
    });
    let connection = http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service);
    // A client that goes away is not worth reporting.
    let _ = connection.await;
}

pub async fn serve_probes(address: SocketAddr, metrics: Arc<Metrics>) -> Result<(), Failure> {
    listen("probes and metrics", address, move |stream| {
        let metrics = metrics.clone();
        serve_connection(stream, move |request| std::future::ready(probe(&metrics, request.uri().path())))
    })
    .await
}

fn probe(metrics: &Metrics, path: &str) -> Reply {
    let text = |status, body: &str| reply(status, "text/plain; charset=utf-8", format!("{body}\n"));
    match path {
        "/metrics" => {
            reply(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", metrics.encode())
        }
        "/readyz" if !metrics.is_ready.load(Ordering::Relaxed) => {
            text(StatusCode::SERVICE_UNAVAILABLE, "the watches are starting")
        }
        "/readyz" if metrics.cache_stale.get() != 0 => {
            text(StatusCode::SERVICE_UNAVAILABLE, "a watch cannot reach the API server")
        }
        "/healthz" | "/readyz" => text(StatusCode::OK, "ok"),
        _ => text(StatusCode::NOT_FOUND, "there are /healthz, /readyz and /metrics"),
    }
}
