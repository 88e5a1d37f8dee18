//! Reads kubeconfigs as kubectl does, where kube would read them otherwise.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::ClusterError;
use crate::wording::listed;

/// The files that `KUBECONFIG` names.
pub fn paths_in_environment() -> Vec<PathBuf> {
    let paths = std::env::var_os("KUBECONFIG").unwrap_or_default();
    std::env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()).collect()
}

pub async fn load(path: Option<&Path>, context: Option<&str>) -> Result<kube::Config, ClusterError> {
    let paths = paths_in_environment();
    let read = match path {
        Some(path) => read(path),
        None if paths.is_empty() => Kubeconfig::read(),
        None => merged(&paths),
    };
    let mut kubeconfig = read.map_err(ClusterError::unusable_kubeconfig)?;
    unset_empty_fields(&mut kubeconfig).map_err(ClusterError::unusable_kubeconfig)?;
    let context = chosen_context(&kubeconfig, context).map_err(ClusterError::unusable_kubeconfig)?;
    let has_own_proxy = names_a_proxy(&kubeconfig, &context);
    let options = KubeConfigOptions { context: Some(context), ..KubeConfigOptions::default() };
    let mut config =
        kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(ClusterError::unusable_kubeconfig)?;
    // kube would panic on it.
    if config.cluster_url.scheme().is_none() {
        let cause = format!("its server `{}` does not start with `https://`", config.cluster_url);
        return Err(ClusterError::unusable_kubeconfig(cause));
    }
    // A proxy in the environment is not for this machine's own addresses.
    if !has_own_proxy && config.cluster_url.host().is_some_and(is_loopback) {
        config.proxy_url = None;
    }
    Ok(config)
}

fn chosen_context(kubeconfig: &Kubeconfig, flag: Option<&str>) -> Result<String, String> {
    let is_named = |name: &&str| !name.is_empty();
    let chosen = flag.filter(is_named).or(kubeconfig.current_context.as_deref().filter(is_named));
    let names: Vec<&str> = kubeconfig.contexts.iter().map(|named| named.name.as_str()).collect();
    let choices = listed(&names, 5, "or");
    match chosen {
        Some(name) if names.contains(&name) => Ok(name.into()),
        _ if names.is_empty() => Err("it has no contexts".into()),
        Some(name) => Err(format!("it has no context `{name}`; `--context` can be {choices}")),
        None => Err(format!("it has no current context; `--context` can be {choices}")),
    }
}

/// To kubectl an empty field is not set, and the tools that write kubeconfigs rely on that.
fn unset_empty_fields(kubeconfig: &mut Kubeconfig) -> serde_json::Result<()> {
    // kube has joined each path to the folder of its kubeconfig by now.
    let was_empty = |path: &mut String| path.ends_with(std::path::MAIN_SEPARATOR);
    for context in kubeconfig.contexts.iter_mut().filter_map(|named| named.context.as_mut()) {
        context.namespace.take_if(|namespace| namespace.is_empty());
    }
    for cluster in kubeconfig.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        cluster.certificate_authority.take_if(was_empty);
        *cluster = without_empty_strings(cluster)?;
    }
    for user in kubeconfig.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()) {
        for path in [&mut user.client_certificate, &mut user.client_key, &mut user.token_file] {
            path.take_if(was_empty);
        }
        *user = without_empty_strings(user)?;
    }
    Ok(())
}

fn without_empty_strings<T: Serialize + DeserializeOwned>(section: &T) -> serde_json::Result<T> {
    let mut value = serde_json::to_value(section)?;
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| field != "");
    }
    serde_json::from_value(value)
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
    cluster.and_then(|named| named.cluster.as_ref()).is_some_and(|cluster| cluster.proxy_url.is_some())
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
