tests:
  - name: a Prometheus moves to new revisions
    rules: &rotated "rule rotated for ConfigMap, Secret { rotate on data change }"
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {a: YQ==}}
      - &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: k8s},
         spec: {additionalScrapeConfigs: {name: creds, key: a}, thanos: {objectStorageConfig: {name: creds, key: a}},
         remoteWrite: [{url: "https://example.com", basicAuth: {password: {name: creds, key: a}},
         tlsConfig: {ca: {configMap: {name: settings, key: a}}}}], volumes: [{name: v, configMap: {name: settings}}]}}
    expect:
      fields:
        - {object: Prometheus/k8s, path: spec.additionalScrapeConfigs.name, value: creds-e0252780a6}
        - {object: Prometheus/k8s, path: spec.thanos.objectStorageConfig.name, value: creds-e0252780a6}
        - {object: Prometheus/k8s, path: "spec.remoteWrite[0].basicAuth.password.name", value: creds-e0252780a6}
        - {object: Prometheus/k8s, path: "spec.remoteWrite[0].tlsConfig.ca.configMap.name", value: settings-52bada8c65}
        - {object: Prometheus/k8s, path: "spec.volumes[0].configMap.name", value: settings-52bada8c65}

  - name: live monitors and scrape configurations move
    rules: *rotated
    live:
      - {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: web}, spec: {selector: {},
         endpoints: [{proxyConnectHeader: {Authorization: [{name: creds, key: a}]}}]}}
      - {apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, metadata: {name: web}, spec: {selector: {},
         podMetricsEndpoints: [{bearerTokenSecret: {name: creds, key: a}}]}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Probe, metadata: {name: web},
         spec: {tlsConfig: {keySecret: {name: creds, key: a}}}}
      - {apiVersion: monitoring.coreos.com/v1alpha1, kind: ScrapeConfig, metadata: {name: web},
         spec: {consulSDConfigs: [{server: consul, tokenRef: {name: creds, key: a}}]}}
    desired:
      - *secret
    expect:
      fields:
        - {object: ServiceMonitor/web, path: "spec.endpoints[0].proxyConnectHeader.Authorization[0].name", value: creds-e0252780a6}
        - {object: PodMonitor/web, path: "spec.podMetricsEndpoints[0].bearerTokenSecret.name", value: creds-e0252780a6}
        - {object: Probe/web, path: spec.tlsConfig.keySecret.name, value: creds-e0252780a6}
        - {object: ScrapeConfig/web, path: "spec.consulSDConfigs[0].tokenRef.name", value: creds-e0252780a6}

  - name: a receiver's credentials move, and its own name does not
    rules: *rotated
    desired:
      - *secret
      - {apiVersion: monitoring.coreos.com/v1alpha1, kind: AlertmanagerConfig, metadata: {name: team},
         spec: {receivers: [{name: creds, slackConfigs: [{apiURL: {name: creds, key: a}}]}]}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Alertmanager, metadata: {name: main},
         spec: {configSecret: creds}}
      - {apiVersion: monitoring.coreos.com/v1, kind: ThanosRuler, metadata: {name: main},
         spec: {queryConfig: {name: creds, key: a}}}
    expect:
      fields:
        - {object: AlertmanagerConfig/team, path: "spec.receivers[0].slackConfigs[0].apiURL.name", value: creds-e0252780a6}
        - {object: AlertmanagerConfig/team, path: "spec.receivers[0].name", value: creds}
        - {object: Alertmanager/main, path: spec.configSecret, value: creds-e0252780a6}
        - {object: ThanosRuler/main, path: spec.queryConfig.name, value: creds-e0252780a6}

  - name: a name that is part of a mount path is not rewritten
    rules: *rotated
    live:
      - *secret
      - *settings
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: k8s}, spec: {secrets: [creds],
         configMaps: [settings]}}
    desired:
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: k8s}, spec: {secrets: [creds],
         configMaps: [settings]}}
    expect:
      fields:
        - {object: Prometheus/k8s, path: "spec.secrets[0]", value: creds}
        - {object: Prometheus/k8s, path: "spec.configMaps[0]", value: settings}

  - name: what is mounted by name is not pruned
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: creds, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: other, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: k8s}, spec: {secrets: [creds],
         configMaps: [settings]}}
    expect:
      steps: [{action: prune, object: Secret/other}]

  - name: an Alertmanager holds its default Secret unless it names another
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: alertmanager-a, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: alertmanager-b, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Alertmanager, metadata: {name: a}, spec: {}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Alertmanager, metadata: {name: b}, spec: {configSecret: other}}
    expect:
      steps: [{action: prune, object: Secret/alertmanager-b}]

  - name: a Prometheus with no selector holds its configuration
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: prometheus-a, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: prometheus-b, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: a}, spec: {}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: b}, spec: {probeSelector: {}}}
    expect:
      steps: [{action: prune, object: Secret/prometheus-b}]

  - name: an Alertmanager's Service is held in the namespace given
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Service, metadata: {name: alerts, labels: {kmolt.dev/owner: me}, namespace: ops}}
      - {apiVersion: v1, kind: Service, metadata: {name: alerts, labels: {kmolt.dev/owner: me}, namespace: shop}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: k8s},
         spec: {alerting: {alertmanagers: [{name: alerts, namespace: ops, port: web}]}}}
    expect:
      steps: [{action: prune, object: Service/shop/alerts}]

  - name: an exemption follows only the resource and namespace that it names
    rules: "rule rotated for monitoring.coreos.com/PrometheusRule { rotate on spec change }"
    desired:
      - {apiVersion: monitoring.coreos.com/v1, kind: PrometheusRule, metadata: {name: web, namespace: shop},
         spec: {groups: []}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: k8s},
         spec: {excludedFromEnforcement: [{resource: prometheusrules, namespace: shop, name: web}, {resource: probes,
         namespace: shop, name: web}, {resource: prometheusrules, namespace: ops, name: web}]}}
    expect:
      fields:
        - {object: Prometheus/k8s, path: "spec.excludedFromEnforcement[0].name", value: web-99fcd6fb44}
        - {object: Prometheus/k8s, path: "spec.excludedFromEnforcement[1].name", value: web}
        - {object: Prometheus/k8s, path: "spec.excludedFromEnforcement[2].name", value: web}

  - name: a server that takes its claims along is not pruned
    owner: me
    prune: true
    live:
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: a, labels: {kmolt.dev/owner: me}},
         spec: {storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}},
         persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: b, labels: {kmolt.dev/owner: me}},
         spec: {storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}}}}
    expect:
      steps: [{action: prune, object: Prometheus/b}]
