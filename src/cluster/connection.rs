//! From kubectl's flags to a client.

use std::path::PathBuf;
use std::time::Duration;

use http::Method;
use kube::config::{KubeConfigOptions, Kubeconfig};

use super::{Api, ApiError};
use crate::object::Value;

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

impl Api {
    /// Connects, and returns the server's version too.
    pub async fn connect(connection: &Connection) -> Result<(Api, Value), ApiError> {
        if connection.user.is_none() && !connection.groups.is_empty() {
            return Err(ApiError::local("against a cluster, `--as-group` needs `--as`"));
        }
        // rustls will not choose if another crate has enabled a second provider. One that is there already stays.
        drop(crypto_provider().install_default());
        let unusable = |error: &dyn std::error::Error| ApiError::local(format!("cannot use the kubeconfig: {error}"));
        let options = KubeConfigOptions { context: connection.context.clone(), ..KubeConfigOptions::default() };
        let is_named =
            connection.context.is_some() || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
        let mut config = match &connection.kubeconfig {
            Some(path) => {
                kube::Config::from_custom_kubeconfig(
                    Kubeconfig::read_from(path).map_err(|error| unusable(&error))?,
                    &options,
                )
                .await
            }
            None => kube::Config::from_kubeconfig(&options).await,
        }
        // A kubeconfig that was asked for by name must not silently give way to the pod's own cluster.
        .or_else(|error| {
            kube::Config::incluster()
                .ok()
                .filter(|_| !is_named && connection.kubeconfig.is_none())
                .ok_or_else(|| unusable(&error))
        })?;
        (config.default_retry, config.read_timeout, config.connect_timeout) =
            (false, None, Some(Duration::from_secs(10)));
        if connection.user.is_some() {
            config.auth_info.impersonate.clone_from(&connection.user);
            config.auth_info.impersonate_groups = Some(connection.groups.clone());
        }
        let address = config.cluster_url.to_string();
        let api = Api::over(kube::Client::try_from(config).map_err(|error| unusable(&error))?);
        let version = api.request(Method::GET, "/version", None, 3).await.map_err(|error| error.during(address))?;
        Ok((api, version))
    }
}
