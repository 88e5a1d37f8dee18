//! Reads kubeconfigs as kubectl does, where kube would read them otherwise.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

/// The files that `KUBECONFIG` names.
pub fn paths_in_environment() -> Vec<PathBuf> {
    let paths = std::env::var_os("KUBECONFIG").unwrap_or_default();
    std::env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()).collect()
}

pub async fn load(path: Option<&Path>, context: Option<&str>) -> Result<kube::Config, KubeconfigError> {
    let paths = paths_in_environment();
    let kubeconfig = match path {
        Some(path) => read(path)?,
        None if paths.is_empty() => Kubeconfig::read()?,
        None => merged(&paths)?,
    };
    let context = context.filter(|name| !name.is_empty()).or(kubeconfig.current_context.as_deref());
    let has_own_proxy = context.is_some_and(|context| names_a_proxy(&kubeconfig, context));
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await?;
    // A proxy in the environment is not for this machine's own addresses.
    if !has_own_proxy && config.cluster_url.host().is_some_and(is_loopback) {
        config.proxy_url = None;
    }
    Ok(config)
}

fn read(path: &Path) -> Result<Kubeconfig, KubeconfigError> {
    let mut kubeconfig = Kubeconfig::read_from(path)?;
    // `kubectl config` writes an empty one, which must not hide that of a later file.
    kubeconfig.current_context.take_if(|name| name.is_empty());
    Ok(kubeconfig)
}

/// A missing file is left out, unless all are missing.
fn merged(paths: &[PathBuf]) -> Result<Kubeconfig, KubeconfigError> {
    let is_there = |path: &Path| path.try_exists().unwrap_or(true);
    let has_any = paths.iter().any(|path| is_there(path));
    let mut kubeconfig = Kubeconfig::default();
    for path in paths.iter().filter(|path| is_there(path) || !has_any) {
        kubeconfig = kubeconfig.merge(read(path)?)?;
    }
    Ok(kubeconfig)
}

fn names_a_proxy(kubeconfig: &Kubeconfig, context: &str) -> bool {
    let context = kubeconfig.contexts.iter().find(|named| named.name == context);
    let Some(context) = context.and_then(|named| named.context.as_ref()) else { return false };
    let cluster = kubeconfig.clusters.iter().find(|named| named.name == context.cluster);
    cluster.and_then(|named| named.cluster.as_ref()?.proxy_url.as_ref()).is_some_and(|url| !url.is_empty())
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
