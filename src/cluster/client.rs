//! kube's client, which is made again when the server refuses a credential that can be renewed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use kube::client::AuthError;
use kube::config::ExecConfig;

use super::error::ClusterError;

/// A plugin may be slow or ask the user, so it is not run again for each request that is refused.
const SHORTEST_RENEWAL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Client {
    current: Arc<Mutex<Current>>,
    /// What a new one is made from, if its credential comes from a plugin or a file.
    config: Option<Arc<kube::Config>>,
}

struct Current {
    client: kube::Client,
    renewed: Option<Instant>,
}

impl From<kube::Client> for Client {
    fn from(client: kube::Client) -> Client {
        Client { current: Arc::new(Mutex::new(Current { client, renewed: None })), config: None }
    }
}

impl Client {
    pub fn new(config: kube::Config) -> Result<Client, ClusterError> {
        let client = Client::from(build(config.clone())?);
        let can_renew = config.auth_info.exec.is_some() || config.auth_info.token_file.is_some();
        Ok(Client { config: can_renew.then(|| Arc::new(config)), ..client })
    }

    pub fn current(&self) -> kube::Client {
        self.lock().client.clone()
    }

    /// Call it after a 401 for a request that was `sent` then. Returns whether there is a newer credential to try.
    pub fn renew(&self, sent: Instant) -> Result<bool, ClusterError> {
        let Some(config) = &self.config else { return Ok(false) };
        let mut current = self.lock();
        match current.renewed {
            Some(renewed) if renewed > sent => Ok(true),
            Some(renewed) if renewed.elapsed() < SHORTEST_RENEWAL => Ok(false),
            _ => {
                let client = build(kube::Config::clone(config));
                current.renewed = Some(Instant::now());
                current.client = client?;
                Ok(true)
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Current> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn build(mut config: kube::Config) -> Result<kube::Client, ClusterError> {
    // As in kubectl, the file wins over an inline token. If there is neither to use, kube says so.
    if let Some(path) = &config.auth_info.token_file
        && let Ok(token) = std::fs::read_to_string(path)
    {
        // kube can keep reading the file, but would send the newline that ends it.
        config.auth_info.token = if token.trim() == token { None } else { Some(token.trim().into()) };
    }
    let plugin = config.auth_info.exec.clone();
    kube::Client::try_from(config).map_err(|error| ClusterError::unusable_kubeconfig(cause(&error, plugin.as_ref())))
}

fn cause(error: &kube::Error, plugin: Option<&ExecConfig>) -> String {
    match (error, plugin) {
        (kube::Error::Auth(AuthError::AuthExecStart(error)), Some(plugin)) => {
            let command = plugin.command.as_deref().unwrap_or_default();
            with_detail(format!("its plugin `{command}` cannot be run: {error}"), plugin.install_hint.as_deref())
        }
        // kube's message has the plugin's standard output, which may hold a credential.
        (kube::Error::Auth(AuthError::AuthExecRun { cmd, out }), _) => with_detail(
            format!("its plugin `{cmd}` failed with {}", out.status),
            Some(&String::from_utf8_lossy(&out.stderr)),
        ),
        // rustls has no variant for it.
        _ if error.to_string().contains("UnsupportedCertVersion") => "its client certificate is X.509 version 1, and \
            kmolt needs version 3; have it signed again with an extension, such as `extendedKeyUsage = clientAuth`"
            .into(),
        _ => error.to_string(),
    }
}

/// Keeps the message to one line.
fn with_detail(message: String, detail: Option<&str>) -> String {
    let words: Vec<&str> = detail.unwrap_or_default().split_whitespace().collect();
    if words.is_empty() { message } else { format!("{message}; {}", words.join(" ")) }
}
