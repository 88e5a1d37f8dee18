//! The webhook's certificate: made here, shared between replicas in a Secret and renewed; or read from files.

use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::cluster::{Api, Patch, Resource, crypto_provider, json_patch};
use crate::failure::Failure;
use crate::object::{Object, Path, Segment, time, value};
use crate::project::disk::read_text;
use crate::project::file::MANIFESTS;

/// The name of the Secret, the Service and the MutatingWebhookConfiguration.
pub const NAME: &str = "kmolt-webhook";
const MANAGER: &str = "kmolt-webhook";
const RENEW_AT: &str = "kmolt.dev/renew-at";
const LIFETIME: SignedDuration = SignedDuration::from_hours(24 * 365);

#[derive(Clone)]
pub enum CertificateSource {
    /// Both in PEM.
    Files { chain: PathBuf, key: PathBuf },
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
    parameters.not_before = day(now - SignedDuration::from_hours(24));
    parameters.not_after = day(now + LIFETIME);
    parameters.distinguished_name.push(rcgen::DnType::CommonName, format!("{NAME} {}", now.as_millisecond()));
    let key = rcgen::KeyPair::generate()?;
    Ok((parameters.self_signed(&key)?.pem(), key.serialize_pem()))
}

impl CertificateSource {
    /// The certificate to serve now. Every replica calls this again and again; conflicts decide which of them renews.
    pub async fn current(&self, api: &Api) -> Result<Arc<ServerConfig>, Failure> {
        match self {
            CertificateSource::Files { chain, key } => {
                server_config(&read_text(chain, MANIFESTS)?, &read_text(key, MANIFESTS)?)
            }
            CertificateSource::Secret(namespace) => {
                let mut secret = read_secret(api, namespace).await?;
                if !is_fresh(&secret) || served_from(&secret).is_err() {
                    secret = renew(api, &secret).await?;
                }
                trust(api, secret.value().str_at(&["data", "ca.crt"]).unwrap_or_default()).await?;
                served_from(&secret)
            }
        }
    }
}

async fn read_secret(api: &Api, namespace: &str) -> Result<Object, Failure> {
    let secrets = Resource::of::<Secret>();
    let key = secrets.key(namespace, NAME);
    api.get(&secrets, &key).await?.ok_or_else(|| {
        Failure::new(format!("there is no {key} to keep the webhook's certificate in"))
            .help("`kmolt install --webhook` makes it; or pass `--tls-cert` and `--tls-key`")
    })
}

/// Empty if the key is missing or damaged, which calls for a renewal.
fn pem_in(secret: &Object, key: &str) -> String {
    let bytes = secret.value().str_at(&["data", key]).and_then(|encoded| STANDARD.decode(encoded).ok());
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default()
}

fn served_from(secret: &Object) -> Result<Arc<ServerConfig>, Failure> {
    server_config(&pem_in(secret, "tls.crt"), &pem_in(secret, "tls.key"))
}

fn is_fresh(secret: &Object) -> bool {
    let renew_at = secret.annotation(RENEW_AT).and_then(|time| time.parse::<Timestamp>().ok());
    renew_at.is_some_and(|time| time > Timestamp::now())
}

/// The Secret with a new certificate: ours, or that of a replica that was quicker.
async fn renew(api: &Api, secret: &Object) -> Result<Object, Failure> {
    let now = Timestamp::now();
    let (certificate, private_key) = generate(secret.namespace(), now).map_err(unusable)?;
    // The other replicas serve the old certificate until they next look, so it stays trusted.
    let trusted = certificate.clone() + &pem_in(secret, "tls.crt");
    let patch = value!({
        "metadata": {
            "resourceVersion": secret.resource_version(),
            "annotations": {RENEW_AT: time::format_time(now + LIFETIME * 2 / 3)},
        },
        "data": {
            "tls.crt": STANDARD.encode(certificate),
            "tls.key": STANDARD.encode(private_key),
            "ca.crt": STANDARD.encode(trusted),
        },
    });
    match api.patch(Resource::of::<Secret>().url_of(secret), Patch::Merge, &patch, MANAGER).await {
        Err(error) if error.is_conflict() => read_secret(api, secret.namespace()).await,
        reply => Ok(reply?),
    }
}

/// Has the API server trust `bundle`, which is base64.
async fn trust(api: &Api, bundle: &str) -> Result<(), Failure> {
    let configurations = Resource::of::<MutatingWebhookConfiguration>();
    let Some(configuration) = api.get(&configurations, &configurations.key("", NAME)).await? else { return Ok(()) };
    let mut operations = Vec::new();
    for index in 0..configuration.value().items_at(&["webhooks"]).len() {
        let path = Path::of(&["webhooks"]).join(&[Segment::Index(index)]).child("clientConfig").child("caBundle");
        if path.get(configuration.value()) != Some(&bundle.into()) {
            operations.push(json_patch::add(&path, bundle));
        }
    }
    if !operations.is_empty() {
        api.patch(configurations.url_of(&configuration), Patch::Json, &value!(operations), MANAGER).await?;
    }
    Ok(())
}
