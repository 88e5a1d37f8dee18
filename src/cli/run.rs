//! `run`.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::cluster_arguments::Run;
use super::config::Config;
use super::{Exit, Status, terminal};
use crate::runtime::certificate::Supply;
use crate::runtime::needs::Shard;
use crate::runtime::{self, Settings, webhook};

pub async fn run(arguments: Run) -> Exit {
    let config = Config::with_flags(&arguments.rules)?.require_rules()?;
    let logs =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let logs = match arguments.log_format.as_str() {
        "json" => logs.json().flatten_event(true).boxed(),
        _ => logs.with_ansi(terminal::palette(&std::io::stderr()).coloured).boxed(),
    };
    tracing_subscriber::registry().with(logs).with(Targets::new().with_target("kmolt", arguments.log_level)).init();
    let namespaces = arguments.shard_namespaces.iter().chain(&arguments.access.namespace).map(Into::into).collect();
    let certificate = arguments.tls_cert.zip(arguments.tls_key).map(|(chain, key)| Supply::Files(chain, key));
    let own_namespace = arguments.lease_namespace.clone().unwrap_or_else(|| crate::install::NAMESPACE.into());
    runtime::run(Settings {
        connection: arguments.access.connection(),
        rules: config.rules,
        schemas: config.schemas,
        dry_run: arguments.dry_run,
        bundles: arguments.bundles,
        shard: Shard { namespaces, labels: arguments.shard_selector.unwrap_or_default() },
        lease: arguments.leader_elect.then_some((arguments.lease_namespace, arguments.lease_duration)),
        deletions_per_minute: arguments.max_deletions_per_minute,
        listen: arguments.listen,
        webhook: arguments.webhook.then(|| webhook::Settings {
            address: arguments.webhook_listen,
            certificate: certificate.unwrap_or(Supply::Secret(own_namespace)),
        }),
    })
    .await
    .map(|()| Status::Fine)
}
