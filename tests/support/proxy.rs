//! Stands between kmolt and the API server, to record requests and to inject faults.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::plane::{Plane, agent};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    None,
    /// Answers with this status, and does not pass the request on.
    Fail(u16),
    /// Answers with this body, and does not pass the request on.
    Answer(&'static str),

    /// Passes the request on, then closes the connection without an answer.
    Cut,
    Stall(Duration),
    /// Passes a request for `/apis` on, and leaves this API group out of the answer.
    Hide(&'static str),
}

#[derive(Clone, Debug)]
pub struct Exchange {
    pub method: String,
    pub path: String,
    /// 0 until it has been answered.
    pub code: u16,
    pub time: Instant,
}

impl Exchange {
    pub fn is_watch(&self) -> bool {
        self.path.contains("watch=true")
    }

    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }
}

type Policy = Box<dyn FnMut(&Exchange) -> Fault + Send>;

#[derive(Clone)]
pub struct Proxy {
    pub url: String,
    log: Arc<Mutex<Vec<Exchange>>>,
    policy: Arc<Mutex<Policy>>,
    watches: Arc<Mutex<Vec<TcpStream>>>,
    /// While it is set, connections stay open and carry nothing.
    pub is_silent: Arc<AtomicBool>,
    /// How far the server's clock seems to be ahead.
    pub skew: Arc<Mutex<jiff::SignedDuration>>,
}

impl Proxy {
    pub fn start(plane: &Plane) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Proxy {
            url: format!("http://{}", listener.local_addr().unwrap()),
            log: Arc::default(),
            skew: Arc::default(),
            watches: Arc::default(),
            is_silent: Arc::default(),
            policy: Arc::new(Mutex::new(Box::new(|_| Fault::None))),
        };
        let serving = proxy.clone();
        let upstream = plane.url.clone();
        let agent = agent();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let proxy = serving.clone();
                let upstream = upstream.clone();
                let agent = agent.clone();
                std::thread::spawn(move || {
                    proxy.relay(&stream, &upstream, &agent);
                    // `watches` may hold it open.
                    stream.shutdown(Shutdown::Both)
                });
            }
        });
        proxy
    }

    pub fn inject(&self, policy: impl FnMut(&Exchange) -> Fault + Send + 'static) {
        *self.policy.lock().unwrap() = Box::new(policy);
    }

    pub fn cut_watches(&self) {
        for stream in self.watches.lock().unwrap().drain(..) {
            // It may have ended already.
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    fn await_end_of_silence(&self) {
        while self.is_silent.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    pub fn exchanges(&self) -> Vec<Exchange> {
        self.log.lock().unwrap().clone()
    }

    /// The writes that have been asked for since `time`, the lease's aside.
    pub fn writes_since(&self, time: Instant) -> Vec<String> {
        let writes = self
            .exchanges()
            .into_iter()
            .filter(|exchange| exchange.is_write() && exchange.time >= time && !exchange.path.contains("/leases"));
        writes.map(|exchange| format!("{} {}", exchange.method, exchange.path)).collect()
    }

    fn relay(&self, mut stream: &TcpStream, upstream: &str, agent: &ureq::Agent) -> Option<()> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let head: Vec<String> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut words = head.first()?.split(' ');
        let exchange =
            Exchange { method: words.next()?.into(), path: words.next()?.into(), code: 0, time: Instant::now() };
        let (mut request, mut body) = (
            http::Request::builder().method(exchange.method.as_str()).uri(format!("{upstream}{}", exchange.path)),
            Vec::new(),
        );
        for (name, value) in head[1..].iter().filter_map(|line| line.split_once(": ")) {
            match name.to_lowercase().as_str() {
                "content-length" => body.resize(value.parse().ok()?, 0),
                "host" | "accept-encoding" => {}
                _ => request = request.header(name, value),
            }
        }
        reader.read_exact(&mut body).ok()?;
        self.await_end_of_silence();
        if exchange.is_watch() {
            let mut watches = self.watches.lock().unwrap();
            watches.retain(|watch| watch.peer_addr().is_ok());
            watches.push(stream.try_clone().ok()?);
        }
        let fault = (self.policy.lock().unwrap())(&exchange);
        let index = {
            let mut log = self.log.lock().unwrap();
            log.push(exchange);
            log.len() - 1
        };
        match fault {
            Fault::Fail(code) => {
                let pause = if code == 429 { "Retry-After: 1\r\n" } else { "" };
                return write!(
                    stream,
                    "HTTP/1.1 {code} Injected\r\n{pause}Connection: close\r\n\r\n{{\"message\":\"injected fault\"}}"
                )
                .ok();
            }
            Fault::Answer(body) => {
                return write!(stream, "HTTP/1.1 200 Injected\r\nConnection: close\r\n\r\n{body}").ok();
            }
            Fault::Stall(pause) => std::thread::sleep(pause),
            Fault::None | Fault::Cut | Fault::Hide(_) => {}
        }
        let mut response =
            if body.is_empty() { agent.run(request.body(()).ok()?) } else { agent.run(request.body(body).ok()?) }
                .ok()?;
        self.log.lock().unwrap()[index].code = response.status().as_u16();
        (fault != Fault::Cut).then_some(())?;
        let now = jiff::Timestamp::now() + *self.skew.lock().unwrap();
        let date = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&now).ok()?;
        stream.set_nodelay(true).ok()?;
        stream
            .write_all(
                format!(
                    "HTTP/1.1 {} Relayed\r\nDate: {date}\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n",
                    response.status().as_u16()
                )
                .as_bytes(),
            )
            .ok()?;
        if let Fault::Hide(group) = fault {
            let mut list: serde_json::Value = serde_json::from_reader(response.body_mut().as_reader()).ok()?;
            list["groups"].as_array_mut()?.retain(|listed| listed["name"] != group);
            return serde_json::to_writer(stream, &list).ok();
        }
        let mut body = response.body_mut().as_reader();
        let mut buffer = [0; 16384];
        loop {
            let length = body.read(&mut buffer);
            self.await_end_of_silence();
            stream.write_all(&buffer[..length.ok().filter(|length| *length > 0)?]).ok()?;
        }
    }
}
