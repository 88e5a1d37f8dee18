//! kube's client, which is made again when the server refuses a credential that can be renewed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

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
    // kube would send the newline that ends the file. If the file cannot be read, kube says so.
    if let Some(path) = config.auth_info.token_file.as_ref().filter(|_| config.auth_info.token.is_none())
        && let Ok(token) = std::fs::read_to_string(path)
        && token.trim() != token
    {
        config.auth_info.token = Some(token.trim().into());
    }
    kube::Client::try_from(config).map_err(|error| {
        // rustls has no variant for it.
        if error.to_string().contains("UnsupportedCertVersion") {
            return ClusterError::unusable_kubeconfig(
                "its client certificate is X.509 version 1, and kmolt needs version 3; \
                 have it signed again with an extension, such as `extendedKeyUsage = clientAuth`",
            );
        }
        ClusterError::unusable_kubeconfig(error)
    })
}
