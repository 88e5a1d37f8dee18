rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: a SecretStore reads its own namespace, whatever the reference says
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        metadata: {name: own}
        spec: {provider: {vault: {server: v, auth: {tokenSecretRef: {name: s, key: k}}}}}
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        metadata: {name: far}
        spec: {provider: {vault: {server: v, auth: {tokenSecretRef: {name: s, namespace: shop, key: k}}}}}
    expect:
      fields:
        - {object: SecretStore/own, path: spec.provider.vault.auth.tokenSecretRef.name, value: s-e8fe6a3ead}
        - {object: SecretStore/far, path: spec.provider.vault.auth.tokenSecretRef.name, value: s-e8fe6a3ead}

  - name: a ClusterSecretStore reads the namespace that it gives
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, data: {k: dg==}}
      - apiVersion: external-secrets.io/v1
        kind: ClusterSecretStore
        metadata: {name: shop}
        spec: {provider: {vault: {server: v, auth: {tokenSecretRef: {name: s, namespace: shop, key: k}}}}}
      - apiVersion: external-secrets.io/v1
        kind: ClusterSecretStore
        metadata: {name: bank}
        spec: {provider: {vault: {server: v, auth: {tokenSecretRef: {name: s, namespace: bank, key: k}}}}}
    expect:
      fields:
        - {object: ClusterSecretStore/shop, path: spec.provider.vault.auth.tokenSecretRef.name, value: s-e8fe6a3ead}
        - {object: ClusterSecretStore/bank, path: spec.provider.vault.auth.tokenSecretRef.name, value: s}

  - name: a live one that gives none is not patched
    live:
      - apiVersion: external-secrets.io/v1
        kind: ClusterSecretStore
        metadata: {name: any}
        spec: {provider: {vault: {server: v, auth: {tokenSecretRef: {name: s, key: k}}}}}
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, data: {k: dg==}}
    expect:
      steps: [{action: create, object: Secret/shop/s-*}]

  - name: a CA is named by its type
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {k: v}}
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        metadata: {name: map}
        spec: {provider: {vault: {server: v, caProvider: {type: ConfigMap, name: s}, auth: {tokenSecretRef: {name: t,
          key: k}}}}}
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        metadata: {name: secret}
        spec: {provider: {vault: {server: v, caProvider: {type: Secret, name: s}, auth: {tokenSecretRef: {name: t,
          key: k}}}}}
    expect:
      fields:
        - {object: SecretStore/map, path: spec.provider.vault.caProvider.name, value: s-ba09bdd7b2}
        - {object: SecretStore/secret, path: spec.provider.vault.caProvider.name, value: s}

  - name: a webhook's Secret moves, and its template variable stays
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        metadata: {name: w}
        spec: {provider: {webhook: {url: u, secrets: [{name: s, secretRef: {name: s}}]}}}
    expect:
      fields:
        - {object: SecretStore/w, path: 'spec.provider.webhook.secrets[0].secretRef.name', value: s-e8fe6a3ead}
        - {object: SecretStore/w, path: 'spec.provider.webhook.secrets[0].name', value: s}

  - name: generators' credentials move
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {k: v}}
      - apiVersion: generators.external-secrets.io/v1alpha1
        kind: VaultDynamicSecret
        metadata: {name: v}
        spec: {path: p, provider: {server: v, auth: {tokenSecretRef: {name: s}}}}
      - apiVersion: generators.external-secrets.io/v1alpha1
        kind: GCRAccessToken
        metadata: {name: g}
        spec: {projectID: p, auth: {workloadIdentityFederation: {credConfig: {name: s, key: k}}}}
    expect:
      fields:
        - {object: VaultDynamicSecret/v, path: spec.provider.auth.tokenSecretRef.name, value: s-e8fe6a3ead}
        - {object: GCRAccessToken/g, path: spec.auth.workloadIdentityFederation.credConfig.name, value: s-ba09bdd7b2}

  - name: a template and a pushed Secret move
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {k: v}}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: e}
        spec: {target: {template: {templateFrom: [{configMap: {name: s, items: [{key: k}]}}]}}}
      - apiVersion: external-secrets.io/v1alpha1
        kind: PushSecret
        metadata: {name: p}
        spec: {secretStoreRefs: [{name: v}], selector: {secret: {name: s}}}
    expect:
      fields:
        - {object: ExternalSecret/e, path: 'spec.target.template.templateFrom[0].configMap.name', value: s-ba09bdd7b2}
        - {object: PushSecret/p, path: spec.selector.secret.name, value: s-e8fe6a3ead}

  - name: a target stays
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: e}
        spec: {target: {name: s, creationPolicy: Merge}}
    expect:
      fields:
        - {object: ExternalSecret/e, path: spec.target.name, value: s}

  - name: a store is named by kind
    rules: |
      rule rotated for external-secrets.io/SecretStore { rotate on spec change }
    desired:
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        metadata: {name: v}
        spec: {provider: {fake: {data: []}}}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: own}
        spec: {secretStoreRef: {name: v}}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: cluster}
        spec: {secretStoreRef: {name: v, kind: ClusterSecretStore}}
    expect:
      fields:
        - {object: ExternalSecret/own, path: spec.secretStoreRef.name, value: v-56494beb1e}
        - {object: ExternalSecret/cluster, path: spec.secretStoreRef.name, value: v}

  - name: a generator is named by kind
    rules: |
      rule rotated for generators.external-secrets.io/Password { rotate on spec change }
    desired:
      - apiVersion: generators.external-secrets.io/v1alpha1
        kind: Password
        metadata: {name: p}
        spec: {length: 20, noUpper: false, allowRepeat: true}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: password}
        spec: {dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: p}}}]}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: uuid}
        spec: {dataFrom: [{sourceRef: {generatorRef: {kind: UUID, name: p}}}]}
    expect:
      fields:
        - {object: ExternalSecret/password, path: 'spec.dataFrom[0].sourceRef.generatorRef.name', value: p-c886919cc7}
        - {object: ExternalSecret/uuid, path: 'spec.dataFrom[0].sourceRef.generatorRef.name', value: p}

  - name: a Secret that is merged into is not pruned
    rules: |
      rule named for ConfigMap { require metadata.name }
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, labels: {kmolt.dev/owner: me}}, data: {k: dg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: t, labels: {kmolt.dev/owner: me}}, data: {k: dg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: u, labels: {kmolt.dev/owner: me}}, data: {k: dg==}}
    desired:
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: s}
        spec: {target: {creationPolicy: Merge}}
      - apiVersion: external-secrets.io/v1
        kind: ClusterExternalSecret
        metadata: {name: c}
        spec: {externalSecretName: t, externalSecretSpec: {target: {creationPolicy: Merge}}}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: u}
        spec: {target: {name: other, creationPolicy: Merge}}
    expect:
      steps: [{action: create}, {action: create}, {action: create}, {action: prune, object: Secret/u}]

  - name: what would lose pushed or generated values is not pruned
    rules: |
      rule named for ConfigMap { require metadata.name }
    owner: me
    prune: true
    live:
      - apiVersion: external-secrets.io/v1alpha1
        kind: PushSecret
        metadata: {name: p, labels: {kmolt.dev/owner: me}}
        spec: {deletionPolicy: Delete, secretStoreRefs: [{name: v}], selector: {secret: {name: s}}}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: e, labels: {kmolt.dev/owner: me}}
        spec: {refreshInterval: 0s, dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: p}}}]}
      - apiVersion: external-secrets.io/v1alpha1
        kind: ClusterPushSecret
        metadata: {name: p, labels: {kmolt.dev/owner: me}}
        spec: {pushSecretSpec: {deletionPolicy: Delete}}
      - apiVersion: external-secrets.io/v1
        kind: ClusterExternalSecret
        metadata: {name: e, labels: {kmolt.dev/owner: me}}
        spec: {externalSecretSpec: {refreshPolicy: CreatedOnce, dataFrom: [{sourceRef: {generatorRef: {kind: SSHKey,
          name: p}}}]}}
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {k: v}}
    expect:
      findings: [
        {rule: kmolt, object: PushSecret/p, message: holds data},
        {rule: kmolt, object: ExternalSecret/e, message: holds data},
        {rule: kmolt, object: ClusterPushSecret/p, message: holds data},
        {rule: kmolt, object: ClusterExternalSecret/e, message: holds data}
      ]

  - name: the others are
    rules: |
      rule named for ConfigMap { require metadata.name }
    owner: me
    prune: true
    live:
      - apiVersion: external-secrets.io/v1alpha1
        kind: PushSecret
        metadata: {name: p, labels: {kmolt.dev/owner: me}}
        spec: {secretStoreRefs: [{name: v}], selector: {secret: {name: s}}}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: refreshed, labels: {kmolt.dev/owner: me}}
        spec: {dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: p}}}]}
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: orphaned, labels: {kmolt.dev/owner: me}}
        spec: {refreshInterval: 0s, target: {creationPolicy: Orphan},
          dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: p}}}]}
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {k: v}}
    expect:
      steps: [{action: create}, {action: prune}, {action: prune}, {action: prune}]
