//! From kubectl's flags to a client.

use std::path::PathBuf;
use std::time::Duration;

use super::api::{Api, Call};
use super::client::Client;
use super::clock::Clock;
use super::error::ClusterError;
use super::kubeconfig;
use crate::object::Value;
use crate::schema::{KubernetesVersion, minor_version};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A cluster that is not there at all should be reported soon.
const FIRST_REQUEST_ATTEMPTS: u32 = 3;

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds statically with only a C compiler")]
pub fn crypto_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// kubectl's flags.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub user: Option<String>,
    pub groups: Vec<String>,
}

/// What the server says of itself.
#[derive(Clone, Debug)]
pub struct ServerVersion {
    /// Like `v1.34.3`.
    pub release: String,
    /// The 34 of 1.34.
    minor: u32,
}

impl ServerVersion {
    pub async fn read(api: &Api) -> Result<ServerVersion, ClusterError> {
        let mut call = Call::get("/version");
        call.attempts = FIRST_REQUEST_ATTEMPTS;
        Ok(ServerVersion::of(&api.send(call).await?))
    }

    fn of(reply: &Value) -> ServerVersion {
        // Managed clusters add suffixes.
        let release = reply.str_at(&["gitVersion"]).and_then(|version| version.split(['-', '+']).next());
        let release = release.unwrap_or_default();
        // A server that emulates an earlier version serves that one's APIs.
        let emulated = reply.str_at(&["emulationMinor"]).and_then(|minor| minor.trim_end_matches('+').parse().ok());
        ServerVersion { release: release.into(), minor: emulated.or(minor_version(release)).unwrap_or(u32::MAX) }
    }

    /// The version whose facts fit the server best.
    pub fn nearest(&self) -> KubernetesVersion {
        KubernetesVersion::nearest(self.minor)
    }

    pub fn has_embedded_schemas(&self) -> bool {
        self.nearest().minor() == self.minor
    }

    /// What to tell the user of a version that kmolt does not know.
    pub fn caveat(&self) -> Option<String> {
        if self.has_embedded_schemas() {
            return None;
        }
        Some(format!(
            "kmolt does not know Kubernetes {}, so it uses the server's own schemas, with the defaults and checks of {}",
            self.release,
            self.nearest()
        ))
    }
}

impl Connection {
    pub async fn open(&self) -> Result<(Api, ServerVersion), ClusterError> {
        if self.user.is_none() && !self.groups.is_empty() {
            return Err(ClusterError::other("against a cluster, `--as-group` needs `--as`"));
        }
        // rustls will not choose if another crate has enabled a second provider. One that is there already stays.
        let _ = crypto_provider().install_default();
        let mut config = match kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref()).await {
            Ok(config) => config,
            // A kubeconfig that was asked for by name must not silently give way to the pod's own cluster.
            Err(error) if self.names_a_kubeconfig() => return Err(error),
            Err(error) => kube::Config::incluster().map_err(|_| error)?,
        };
        config.default_retry = false;
        config.read_timeout = None;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        if self.user.is_some() {
            config.auth_info.impersonate.clone_from(&self.user);
            config.auth_info.impersonate_groups = Some(self.groups.clone());
        }
        let address = config.cluster_url.to_string();
        let api = Api::over(Client::new(config)?, Clock::over(jiff::Timestamp::now));
        let version = ServerVersion::read(&api).await.map_err(|error| error.during(address))?;
        Ok((api, version))
    }

    fn names_a_kubeconfig(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some() || !kubeconfig::paths_in_environment().is_empty()
    }
}
