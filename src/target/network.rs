//! Finds out quickly whether a chart's host answers. Helm itself would take minutes over each that does not.

use std::collections::HashMap;
use std::net::{IpAddr, TcpStream, ToSocketAddrs};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use http::Uri;

const TIMEOUT: Duration = Duration::from_secs(3);
/// If this many hosts stay silent and none has answered, there is taken to be no network.
const MOST_SILENT_HOSTS: usize = 2;
const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Accepted,
    Refused,
    Silent,
}

#[derive(Default)]
pub struct Network {
    answers: Mutex<HashMap<(String, u16), Answer>>,
}

impl Network {
    pub fn reaches(&self, url: &str) -> bool {
        let Some(host) = host_and_port(url) else { return false };
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = answers.get(&host) {
            return *answer == Answer::Accepted;
        }
        let count = |wanted| answers.values().filter(|answer| **answer == wanted).count();
        if count(Answer::Silent) >= MOST_SILENT_HOSTS && count(Answer::Accepted) == 0 {
            return false;
        }
        let has_proxy =
            PROXY_VARIABLES.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
        let answer = if has_proxy { Answer::Accepted } else { probe(host.clone()) };
        answers.insert(host, answer);
        answer == Answer::Accepted
    }

    /// The host has let a pull time out, and is not tried again.
    pub fn give_up_on(&self, url: &str) {
        if let Some(host) = host_and_port(url) {
            self.answers.lock().unwrap_or_else(PoisonError::into_inner).insert(host, Answer::Silent);
        }
    }
}

fn host_and_port(url: &str) -> Option<(String, u16)> {
    let uri: Uri = url.parse().ok()?;
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("http") { 80 } else { 443 });
    Some((uri.host()?.trim_matches(['[', ']']).to_owned(), port))
}

/// Looking up a name has no timeout of its own, so that is left to a thread.
fn probe(host: (String, u16)) -> Answer {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut addresses = host.to_socket_addrs().into_iter().flatten().filter(|address| !is_link_local(address.ip()));
        sender.send(addresses.any(|address| TcpStream::connect_timeout(&address, TIMEOUT / 2).is_ok()))
    });
    let start = std::time::Instant::now();
    match receiver.recv_timeout(TIMEOUT) {
        Ok(true) => Answer::Accepted,
        Ok(false) if start.elapsed() < TIMEOUT / 2 => Answer::Refused,
        Ok(false) | Err(_) => Answer::Silent,
    }
}

/// That is where clouds serve a machine's credentials, and where no charts are.
fn is_link_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_without_a_port_has_that_of_its_scheme() {
        assert_eq!(host_and_port("oci://registry.example/charts/web"), Some(("registry.example".into(), 443)));
        assert_eq!(host_and_port("http://[::1]/charts"), Some(("::1".into(), 80)));
        assert_eq!(host_and_port("https://user@charts.example:8443"), Some(("charts.example".into(), 8443)));
        assert_eq!(host_and_port("https://${HOST}/charts"), None);
    }
}
