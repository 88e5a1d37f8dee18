//! The webhook's certificate: made here, shared between replicas in a Secret and renewed; or read from files.

use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::{SignedDuration, Timestamp};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::cluster::{Api, Patch, Resource, crypto_provider};
use crate::failure::Failure;
use crate::files;
use crate::object::{Key, Value, time, value};
use crate::plan::ownership::MANAGER;

/// The name of the Secret, the Service and the MutatingWebhookConfiguration.
pub const NAME: &str = "kmolt-webhook";
const RENEW_AT: &str = "kmolt.dev/renew-at";
const LIFETIME: SignedDuration = SignedDuration::from_hours(24 * 365);

#[derive(Clone)]
pub enum Supply {
    /// A certificate chain and its key, in PEM.
    Files(PathBuf, PathBuf),
    /// Our own, in this namespace.
    Secret(String),
}

fn unusable(error: impl std::fmt::Display) -> Failure {
    Failure::new(format!("the webhook's certificate is unusable: {error}"))
}

fn server_config(chain: &str, key: &str) -> Result<Arc<ServerConfig>, Failure> {
    let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<_, _>>().map_err(unusable)?;
    let key =
        PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| unusable("there is no private key in PEM form"))?;
    let builder = ServerConfig::builder_with_provider(crypto_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(unusable)?;
    Ok(builder.with_no_client_auth().with_single_cert(chain, key).map_err(unusable)?.into())
}

/// A self-signed certificate and its key.
fn generate(namespace: &str, now: Timestamp) -> Result<(String, String), rcgen::Error> {
    let service = format!("{NAME}.{namespace}.svc");
    let mut parameters = rcgen::CertificateParams::new([
        format!("{service}.cluster.local"),
        service,
        "localhost".into(),
        "127.0.0.1".into(),
    ])?;
    let day = |time: Timestamp| {
        let date = jiff::tz::Offset::UTC.to_datetime(time).date();
        rcgen::date_time_ymd(date.year().into(), date.month().unsigned_abs(), date.day().unsigned_abs())
    };
    (parameters.not_before, parameters.not_after) = (day(now - SignedDuration::from_hours(24)), day(now + LIFETIME));
    parameters.distinguished_name.push(rcgen::DnType::CommonName, format!("{NAME} {}", now.as_millisecond()));
    let key = rcgen::KeyPair::generate()?;
    Ok((parameters.self_signed(&key)?.pem(), key.serialize_pem()))
}

impl Supply {
    /// The certificate to serve now. Every replica calls this again and again; conflicts decide which of them renews.
    pub async fn current(&self, api: &Api) -> Result<Arc<ServerConfig>, Failure> {
        let namespace = match self {
            Supply::Files(chain, key) => return server_config(&files::read_text(chain)?, &files::read_text(key)?),
            Supply::Secret(namespace) => namespace,
        };
        let secrets = Resource::well_known("", "Secret", "secrets", true);
        let (key, now) = (Key::new(secrets.kind.clone(), namespace, NAME), Timestamp::now());
        let missing = || {
            Failure::new(format!("there is no {key} to keep the webhook's certificate in"))
                .help("`kmolt install --webhook` makes it; or pass `--tls-cert` and `--tls-key`")
        };
        let mut secret = api.get(&secrets, &key).await?.ok_or_else(missing)?;
        let field = |secret: &crate::object::Object, name| {
            String::from_utf8(
                STANDARD.decode(secret.value().str_at(&["data", name]).unwrap_or_default()).unwrap_or_default(),
            )
            .unwrap_or_default()
        };
        let is_fresh =
            secret.annotation(RENEW_AT).and_then(|time| time.parse::<Timestamp>().ok()).is_some_and(|time| time > now);
        if !is_fresh || server_config(&field(&secret, "tls.crt"), &field(&secret, "tls.key")).is_err() {
            let (certificate, private_key) = generate(namespace, now).map_err(unusable)?;
            // The other replicas serve the old certificate until they next look, so it stays trusted.
            let trusted = certificate.clone() + &field(&secret, "tls.crt");
            let patch = value!({
                "metadata": {"resourceVersion": secret.resource_version(), "annotations": {RENEW_AT: time::format_time(now + LIFETIME * 2 / 3)}},
                "data": {"tls.crt": STANDARD.encode(certificate), "tls.key": STANDARD.encode(private_key), "ca.crt": STANDARD.encode(trusted)},
            });
            secret = match api.patch(secrets.url(namespace, NAME), Patch::Merge, &patch, "kmolt-webhook").await {
                Err(error) if error.is_conflict() => api.get(&secrets, &key).await?.ok_or_else(missing)?,
                reply => reply?,
            };
        }
        trust(api, secret.value().str_at(&["data", "ca.crt"]).unwrap_or_default()).await?;
        server_config(&field(&secret, "tls.crt"), &field(&secret, "tls.key"))
    }
}

/// Has the API server trust `bundle`, which is base64.
async fn trust(api: &Api, bundle: &str) -> Result<(), Failure> {
    let configurations = Resource::well_known(
        "admissionregistration.k8s.io",
        "MutatingWebhookConfiguration",
        "mutatingwebhookconfigurations",
        false,
    );
    let Some(configuration) = api.get(&configurations, &Key::new(configurations.kind.clone(), "", NAME)).await? else {
        return Ok(());
    };
    let stale = configuration
        .value()
        .items_at(&["webhooks"])
        .iter()
        .enumerate()
        .filter(|(_, webhook)| webhook.str_at(&["clientConfig", "caBundle"]) != Some(bundle));
    let patch: Value = stale.map(|(index, _)| value!({"op": "add", "path": format!("/webhooks/{index}/clientConfig/caBundle"), "value": bundle})).collect();
    if !patch.is_empty_collection() {
        api.patch(configurations.url("", NAME), Patch::Json, &patch, &format!("{MANAGER}-webhook")).await?;
    }
    Ok(())
}
