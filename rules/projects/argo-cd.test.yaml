rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: a generator follows its token and its CA
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {k: dg==}}
      - &config {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {k: v}}
      - apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: a}
        spec: {generators: [{scmProvider: {github: {organization: creds, tokenRef: {secretName: creds, key: k}}}},
          {pullRequest: {gitlab: {caRef: {configMapName: conf, key: k}}}}]}
    expect:
      fields:
        - {object: ApplicationSet/a, path: "spec.generators[0].scmProvider.github.tokenRef.secretName", value: creds-287ce4424a}
        - {object: ApplicationSet/a, path: "spec.generators[0].scmProvider.github.organization", value: creds}
        - {object: ApplicationSet/a, path: "spec.generators[1].pullRequest.gitlab.caRef.configMapName", value: conf-8fa2a06a93}

  - name: so does a nested one
    desired:
      - *secret
      - apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: a}
        spec: {generators: [{merge: {generators: [{scmProvider: {github: {organization: creds,
          tokenRef: {secretName: creds, key: k}}}}, {matrix: {generators: [{scmProvider: {github: {organization: creds,
          tokenRef: {secretName: creds, key: k}}}}]}}]}}]}
    expect:
      fields:
        - {object: ApplicationSet/a, path: "spec.generators[0].merge.generators[0].scmProvider.github.tokenRef.secretName", value: creds-287ce4424a}
        - {object: ApplicationSet/a, path: "spec.generators[0].merge.generators[1].matrix.generators[0].scmProvider.github.tokenRef.secretName", value: creds-287ce4424a}

  - name: a plugin and a GitHub App are in the controller's namespace
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf, namespace: argocd}, data: {k: v}}
      - {apiVersion: v1, kind: Secret, metadata: {name: creds, namespace: argocd}, data: {k: dg==}}
      - apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: a, namespace: shop}
        spec: {generators: [{plugin: {configMapRef: {name: conf}}}, {pullRequest: {github: {appSecretName: creds}}}]}
    expect:
      fields:
        - {object: ApplicationSet/shop/a, path: "spec.generators[0].plugin.configMapRef.name", value: conf-8fa2a06a93}
        - {object: ApplicationSet/shop/a, path: "spec.generators[1].pullRequest.github.appSecretName", value: creds-287ce4424a}

  - name: a live set does not move to one in its own namespace
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: a, namespace: shop}
        spec: {generators: [{plugin: {configMapRef: {name: conf}}}, {pullRequest: {github: {appSecretName: creds}}}]}
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf, namespace: shop}, data: {k: v}}
      - {apiVersion: v1, kind: Secret, metadata: {name: creds, namespace: shop}, data: {k: dg==}}
    expect:
      fields:
        - {object: ApplicationSet/shop/a, path: "spec.generators[0].plugin.configMapRef.name", value: conf}
        - {object: ApplicationSet/shop/a, path: "spec.generators[1].pullRequest.github.appSecretName", value: creds}

  - name: an Application in any namespace holds its project
    owner: me
    prune: true
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: AppProject
        metadata: {name: shop, namespace: argocd, labels: {kmolt.dev/owner: me}}
      - apiVersion: argoproj.io/v1alpha1
        kind: AppProject
        metadata: {name: idle, namespace: argocd, labels: {kmolt.dev/owner: me}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: a, namespace: team}
        spec: {project: shop}
    expect:
      findings:
        - {rule: kmolt, object: AppProject/argocd/shop, message: refers to it}
      steps:
        - {action: prune, object: AppProject/argocd/idle}

  - name: an Application holds data if its deletion cascades
    owner: me
    prune: true
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: a, labels: {kmolt.dev/owner: me}, finalizers: [resources-finalizer.argocd.argoproj.io]}
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: b, labels: {kmolt.dev/owner: me}, finalizers: [resources-finalizer.argocd.argoproj.io/background]}
      - {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: c, labels: {kmolt.dev/owner: me}}}
    expect:
      findings:
        - {rule: kmolt, object: Application/a}
        - {rule: kmolt, object: Application/b}
      steps:
        - {action: prune, object: Application/c}

  - name: an ApplicationSet holds data if its Applications cascade
    owner: me
    prune: true
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: a, labels: {kmolt.dev/owner: me}}
        spec: {}
      - apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: b, labels: {kmolt.dev/owner: me}}
        spec: {syncPolicy: {preserveResourcesOnDeletion: true}}
      - apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: c, labels: {kmolt.dev/owner: me}}
        spec: {syncPolicy: {preserveResourcesOnDeletion: true},
          template: {metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}}
    expect:
      findings:
        - {rule: kmolt, object: ApplicationSet/a}
        - {rule: kmolt, object: ApplicationSet/c}
      steps:
        - {action: prune, object: ApplicationSet/b}
