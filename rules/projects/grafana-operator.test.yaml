tests:
  - name: a live dashboard moves
    rules: &rotated "rule rotated for ConfigMap, Secret { rotate on data change }"
    live:
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: GrafanaDashboard, metadata: {name: web},
         spec: {instanceSelector: {}, configMapRef: {name: settings, key: a}, envFrom: [{secretKeyRef: {name: creds,
         key: a}}], envs: [{name: settings, value: x}]}}
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {a: YQ==}}
      - &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}
    expect:
      fields:
        - {object: GrafanaDashboard/web, path: spec.configMapRef.name, value: settings-52bada8c65}
        - {object: GrafanaDashboard/web, path: "spec.envFrom[0].secretKeyRef.name", value: creds-e0252780a6}
        - {object: GrafanaDashboard/web, path: "spec.envs[0].name", value: settings}

  - name: values from a Secret move
    rules: *rotated
    desired:
      - *secret
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: GrafanaDatasource, metadata: {name: db},
         spec: {instanceSelector: {}, datasource: {}, valuesFrom: [{targetPath: url,
         valueFrom: {secretKeyRef: {name: creds, key: a}}}]}}
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: GrafanaContactPoint, metadata: {name: team},
         spec: {instanceSelector: {}, receivers: [{type: slack, settings: {}, valuesFrom: [{targetPath: url,
         valueFrom: {secretKeyRef: {name: creds, key: a}}}]}]}}
    expect:
      fields:
        - {object: GrafanaDatasource/db, path: "spec.valuesFrom[0].valueFrom.secretKeyRef.name", value: creds-e0252780a6}
        - {object: GrafanaContactPoint/team, path: "spec.receivers[0].valuesFrom[0].valueFrom.secretKeyRef.name", value: creds-e0252780a6}

  - name: an instance's pod and ingress move
    rules: *rotated
    desired:
      - *secret
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: Grafana, metadata: {name: main},
         spec: {ingress: {spec: {tls: [{secretName: creds}]}},
         deployment: {spec: {template: {spec: {containers: [{name: grafana,
         envFrom: [{secretRef: {name: creds}}]}]}}}}}}
    expect:
      fields:
        - {object: Grafana/main, path: "spec.ingress.spec.tls[0].secretName", value: creds-e0252780a6}
        - {object: Grafana/main, path: "spec.deployment.spec.template.spec.containers[0].envFrom[0].secretRef.name", value: creds-e0252780a6}

  - name: a client certificate is in the namespace given
    rules: *rotated
    desired:
      - *secret
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: Grafana, metadata: {name: a, namespace: ops},
         spec: {client: {tls: {certSecretRef: {name: creds, namespace: default}}}}}
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: Grafana, metadata: {name: b},
         spec: {client: {tls: {certSecretRef: {name: creds, namespace: ops}}}}}
    expect:
      fields:
        - {object: Grafana/a, path: spec.client.tls.certSecretRef.name, value: creds-e0252780a6}
        - {object: Grafana/b, path: spec.client.tls.certSecretRef.name, value: creds}

  - name: a token's Secret is not rewritten
    rules: *rotated
    live:
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: GrafanaServiceAccount, metadata: {name: ci},
         spec: {instanceName: main, role: Viewer, tokens: [{name: t, secretName: creds}]}}
    desired:
      - *secret
    expect:
      fields:
        - {object: GrafanaServiceAccount/ci, path: "spec.tokens[0].secretName", value: creds}

  - name: a route holds the Service in the namespace given
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Service, metadata: {name: proxy, labels: {kmolt.dev/owner: me}, namespace: ops}}
      - {apiVersion: v1, kind: Service, metadata: {name: proxy, labels: {kmolt.dev/owner: me}, namespace: shop}}
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: Grafana, metadata: {name: main},
         spec: {httpRoute: {spec: {rules: [{backendRefs: [{name: proxy, namespace: ops}, {name: proxy,
         namespace: shop, group: example.com, kind: Bucket}]}]}}}}
    expect:
      steps: [{action: prune, object: Service/shop/proxy}]

  - name: an instance with a claim and a folder are not pruned
    owner: me
    prune: true
    live:
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: Grafana, metadata: {name: a,
         labels: {kmolt.dev/owner: me}}, spec: {persistentVolumeClaim: {spec: {}}}}
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: Grafana, metadata: {name: b,
         labels: {kmolt.dev/owner: me}}, spec: {}}
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: GrafanaFolder, metadata: {name: team,
         labels: {kmolt.dev/owner: me}}, spec: {instanceSelector: {}}}
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: GrafanaDashboard, metadata: {name: web,
         labels: {kmolt.dev/owner: me}}, spec: {instanceSelector: {}, json: "{}"}}
    expect:
      steps: [{action: prune, object: Grafana/b}, {action: prune, object: GrafanaDashboard/web}]

  - name: a service account holds its instance
    owner: me
    prune: true
    live:
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: Grafana, metadata: {name: a,
         labels: {kmolt.dev/owner: me}}, spec: {}}
      - {apiVersion: grafana.integreatly.org/v1beta1, kind: GrafanaServiceAccount, metadata: {name: ci},
         spec: {instanceName: a, role: Viewer}}
    expect:
      steps: []
