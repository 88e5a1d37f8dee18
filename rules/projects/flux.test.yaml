rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: sources follow their credentials
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {k: dg==}}
      - apiVersion: source.toolkit.fluxcd.io/v1
        kind: GitRepository
        metadata: {name: a}
        spec: {secretRef: {name: creds}, verify: {secretRef: {name: creds}}}
      - apiVersion: source.toolkit.fluxcd.io/v1
        kind: OCIRepository
        metadata: {name: a}
        spec: {certSecretRef: {name: creds}, verify: {trustedRootSecretRef: {name: creds}}}
      - apiVersion: source.toolkit.fluxcd.io/v1
        kind: Bucket
        metadata: {name: a}
        spec: {bucketName: creds, sts: {secretRef: {name: creds}}}
    expect:
      fields:
        - {object: GitRepository/a, path: spec.secretRef.name, value: creds-287ce4424a}
        - {object: GitRepository/a, path: spec.verify.secretRef.name, value: creds-287ce4424a}
        - {object: OCIRepository/a, path: spec.certSecretRef.name, value: creds-287ce4424a}
        - {object: OCIRepository/a, path: spec.verify.trustedRootSecretRef.name, value: creds-287ce4424a}
        - {object: Bucket/a, path: spec.sts.secretRef.name, value: creds-287ce4424a}
        - {object: Bucket/a, path: spec.bucketName, value: creds}

  - name: so do notifications and image automation
    desired:
      - *secret
      - apiVersion: notification.toolkit.fluxcd.io/v1beta3
        kind: Provider
        metadata: {name: a}
        spec: {proxySecretRef: {name: creds}}
      - apiVersion: notification.toolkit.fluxcd.io/v1
        kind: Receiver
        metadata: {name: a}
        spec: {secretRef: {name: creds}}
      - apiVersion: image.toolkit.fluxcd.io/v1
        kind: ImageUpdateAutomation
        metadata: {name: a}
        spec: {git: {commit: {signingKey: {secretRef: {name: creds}}}}}
    expect:
      fields:
        - {object: Provider/a, path: spec.proxySecretRef.name, value: creds-287ce4424a}
        - {object: Receiver/a, path: spec.secretRef.name, value: creds-287ce4424a}
        - {object: ImageUpdateAutomation/a, path: spec.git.commit.signingKey.secretRef.name, value: creds-287ce4424a}

  - name: valuesFrom goes by kind
    desired:
      - *secret
      - &config {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {k: v}}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: a}
        spec: {valuesFrom: [{kind: Secret, name: creds}, {kind: ConfigMap, name: creds}, {kind: ConfigMap, name: conf},
          {kind: Secret, name: conf}]}
    expect:
      fields:
        - {object: HelmRelease/a, path: "spec.valuesFrom[0].name", value: creds-287ce4424a}
        - {object: HelmRelease/a, path: "spec.valuesFrom[1].name", value: creds}
        - {object: HelmRelease/a, path: "spec.valuesFrom[2].name", value: conf-8fa2a06a93}
        - {object: HelmRelease/a, path: "spec.valuesFrom[3].name", value: conf}

  - name: substituteFrom goes by kind
    desired:
      - *secret
      - *config
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: a}
        spec: {decryption: {secretRef: {name: creds}}, postBuild: {substituteFrom: [{kind: Secret, name: creds},
          {kind: ConfigMap, name: creds}, {kind: ConfigMap, name: conf}, {kind: Secret, name: conf}]}}
    expect:
      fields:
        - {object: Kustomization/a, path: spec.decryption.secretRef.name, value: creds-287ce4424a}
        - {object: Kustomization/a, path: "spec.postBuild.substituteFrom[0].name", value: creds-287ce4424a}
        - {object: Kustomization/a, path: "spec.postBuild.substituteFrom[1].name", value: creds}
        - {object: Kustomization/a, path: "spec.postBuild.substituteFrom[2].name", value: conf-8fa2a06a93}
        - {object: Kustomization/a, path: "spec.postBuild.substituteFrom[3].name", value: conf}

  - name: a chart's key is beside its source
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: creds, namespace: flux-system}, data: {k: dg==}}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: a, namespace: shop}
        spec: {chart: {spec: {sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system},
          verify: {secretRef: {name: creds}}}}}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: b, namespace: flux-system}
        spec: {chart: {spec: {sourceRef: {kind: HelmRepository, name: charts, namespace: shop},
          verify: {secretRef: {name: creds}}}}}
    expect:
      fields:
        - {object: HelmRelease/shop/a, path: spec.chart.spec.verify.secretRef.name, value: creds-287ce4424a}
        - {object: HelmRelease/flux-system/b, path: spec.chart.spec.verify.secretRef.name, value: creds}

  - name: a sourceRef goes by kind and namespace
    rules: |
      rule rotated for source.toolkit.fluxcd.io/GitRepository { rotate on spec change }
    live:
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: a, namespace: shop}
        spec: {sourceRef: {kind: GitRepository, name: t, namespace: default}}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: b, namespace: shop}
        spec: {sourceRef: {kind: GitRepository, name: t}}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: c}
        spec: {sourceRef: {kind: Bucket, name: t}}
    desired:
      - apiVersion: source.toolkit.fluxcd.io/v1
        kind: GitRepository
        metadata: {name: t}
        spec: {url: "https://git.example/a"}
    expect:
      steps:
        - {action: create, object: "GitRepository/t-*"}
        - {action: repoint, object: Kustomization/shop/a}

  - name: a Kustomization holds data if its deletion prunes
    owner: me
    prune: true
    live:
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: prunes, labels: {kmolt.dev/owner: me}}
        spec: {prune: true}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: deletes, labels: {kmolt.dev/owner: me}}
        spec: {prune: false, deletionPolicy: Delete}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: leaves, labels: {kmolt.dev/owner: me}}
        spec: {prune: false}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: orphans, labels: {kmolt.dev/owner: me}}
        spec: {prune: true, deletionPolicy: Orphan}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: suspended, labels: {kmolt.dev/owner: me}}
        spec: {prune: true, suspend: true}
    expect:
      findings:
        - {rule: kmolt, object: Kustomization/prunes}
        - {rule: kmolt, object: Kustomization/deletes}
      steps:
        - {action: prune, object: Kustomization/leaves}
        - {action: prune, object: Kustomization/orphans}
        - {action: prune, object: Kustomization/suspended}

  - name: a HelmRelease holds data unless it is suspended
    owner: me
    prune: true
    live:
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: a, labels: {kmolt.dev/owner: me}}
        spec: {}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: b, labels: {kmolt.dev/owner: me}}
        spec: {suspend: true}
    expect:
      findings:
        - {rule: kmolt, object: HelmRelease/a}
      steps:
        - {action: prune, object: HelmRelease/b}

  - name: a health check holds a Deployment
    owner: me
    prune: true
    live:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: api, labels: {kmolt.dev/owner: me}}}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: a}
        spec: {healthChecks: [{kind: Deployment, name: web, namespace: default}]}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: b}
        spec: {healthChecks: [{kind: StatefulSet, name: api, namespace: default}]}
    expect:
      findings:
        - {rule: kmolt, object: Deployment/web, message: refers to it}
      steps:
        - {action: prune, object: Deployment/api}

  - name: a check of another cluster is no reference, though the search finds it
    owner: me
    prune: true
    live:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: api, labels: {kmolt.dev/owner: me}}}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: a}
        spec: {kubeConfig: {secretRef: {name: creds}}, healthChecks: [{kind: Deployment, name: api,
          namespace: default}]}
    expect:
      findings:
        - {rule: kmolt, message: has its name at}

  - name: a release's HelmChart is named after its namespace and name
    owner: me
    prune: true
    live:
      - apiVersion: source.toolkit.fluxcd.io/v1
        kind: HelmChart
        metadata: {name: shop-a, namespace: flux-system, labels: {kmolt.dev/owner: me}}
      - apiVersion: source.toolkit.fluxcd.io/v1
        kind: HelmChart
        metadata: {name: shop-a, namespace: shop, labels: {kmolt.dev/owner: me}}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: a, namespace: shop}
        spec: {chart: {spec: {sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system},
          verify: {secretRef: {name: creds}}}}}
    expect:
      findings:
        - {rule: kmolt, object: HelmChart/flux-system/shop-a, message: refers to it}
      steps:
        - {action: prune, object: HelmChart/shop/shop-a}
