rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: a Rollout follows its configuration
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {k: dg==}}
      - &config {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {k: v}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: a}
        spec: {template: {spec: {containers: [{name: web, envFrom: [{configMapRef: {name: conf}}]}], volumes: [{name: v,
          secret: {secretName: creds}}]}}}
    expect:
      fields:
        - {object: Rollout/a, path: "spec.template.spec.containers[0].envFrom[0].configMapRef.name", value: conf-8fa2a06a93}
        - {object: Rollout/a, path: "spec.template.spec.volumes[0].secret.secretName", value: creds-287ce4424a}

  - name: a live template moves, and a run does not
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: AnalysisTemplate
        metadata: {name: a}
        spec: {args: [{name: t, valueFrom: {secretKeyRef: {name: creds, key: k}}}], metrics: [{name: m,
          provider: {job: {spec: {template: {spec: {containers: [{name: web, envFrom: [{configMapRef: {name: conf}}]}],
          volumes: [{name: v, secret: {secretName: creds}}]}}}}}}]}
      - apiVersion: argoproj.io/v1alpha1
        kind: AnalysisRun
        metadata: {name: a}
        spec: {args: [{name: t, valueFrom: {secretKeyRef: {name: creds, key: k}}}], metrics: [{name: m,
          provider: {job: {spec: {template: {spec: {containers: [{name: web, envFrom: [{configMapRef: {name: conf}}]}],
          volumes: [{name: v, secret: {secretName: creds}}]}}}}}}]}
    desired:
      - *secret
    expect:
      fields:
        - {object: AnalysisTemplate/a, path: "spec.args[0].valueFrom.secretKeyRef.name", value: creds-287ce4424a}
        - {object: AnalysisTemplate/a, path: "spec.metrics[0].provider.job.spec.template.spec.volumes[0].secret.secretName", value: creds-287ce4424a}
        - {object: AnalysisRun/a, path: "spec.args[0].valueFrom.secretKeyRef.name", value: creds}

  - name: only a namespaced Datadog Secret is in the template's namespace
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: AnalysisTemplate
        metadata: {name: a}
        spec: {metrics: [{name: a, provider: {datadog: {secretRef: {name: creds, namespaced: true}}}}, {name: b,
          provider: {datadog: {secretRef: {name: creds}}}}, {name: c, provider: {newRelic: {profile: creds}}}]}
    desired:
      - *secret
    expect:
      fields:
        - {object: AnalysisTemplate/a, path: "spec.metrics[0].provider.datadog.secretRef.name", value: creds-287ce4424a}
        - {object: AnalysisTemplate/a, path: "spec.metrics[1].provider.datadog.secretRef.name", value: creds}
        - {object: AnalysisTemplate/a, path: "spec.metrics[2].provider.newRelic.profile", value: creds}

  - name: the others are in the controller's
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: creds, namespace: argo-rollouts}, data: {k: dg==}}
      - apiVersion: argoproj.io/v1alpha1
        kind: AnalysisTemplate
        metadata: {name: a}
        spec: {metrics: [{name: a, provider: {datadog: {secretRef: {name: creds, namespaced: true}}}}, {name: b,
          provider: {datadog: {secretRef: {name: creds}}}}, {name: c, provider: {newRelic: {profile: creds}}}]}
    expect:
      fields:
        - {object: AnalysisTemplate/a, path: "spec.metrics[0].provider.datadog.secretRef.name", value: creds}
        - {object: AnalysisTemplate/a, path: "spec.metrics[1].provider.datadog.secretRef.name", value: creds-287ce4424a}
        - {object: AnalysisTemplate/a, path: "spec.metrics[2].provider.newRelic.profile", value: creds-287ce4424a}

  - name: a provider with no profile holds the default Secret
    rules: "# nothing rotates\n"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: newrelic, namespace: ops, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: influxdb, namespace: ops, labels: {kmolt.dev/owner: me}}}
      - apiVersion: argoproj.io/v1alpha1
        kind: AnalysisTemplate
        metadata: {name: a}
        spec: {metrics: [{name: a, provider: {newRelic: {query: q}}}, {name: b,
          provider: {influxdb: {profile: other}}}]}
    expect:
      findings:
        - {rule: kmolt, object: Secret/ops/newrelic, message: refers to it}
      steps:
        - {action: prune, object: Secret/ops/influxdb}

  - name: a template is namespaced by default
    rules: |
      rule rotated for argoproj.io/AnalysisTemplate { rotate on spec change }
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: a}
        spec: {strategy: {canary: {steps: [{analysis: {templates: [{templateName: t}]}}]}}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: b}
        spec: {strategy: {canary: {steps: [{analysis: {templates: [{templateName: t, clusterScope: true}]}}]}}}
    desired:
      - {apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: t}, spec: {metrics: []}}
    expect:
      steps:
        - {action: create, object: "AnalysisTemplate/t-*"}
        - {action: repoint, object: Rollout/a}

  - name: clusterScope names a ClusterAnalysisTemplate
    rules: |
      rule rotated for argoproj.io/ClusterAnalysisTemplate { rotate on spec change }
    live:
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: a}
        spec: {strategy: {canary: {steps: [{analysis: {templates: [{templateName: t}]}}]}}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: b}
        spec: {strategy: {canary: {steps: [{analysis: {templates: [{templateName: t, clusterScope: true}]}}]}}}
    desired:
      - {apiVersion: argoproj.io/v1alpha1, kind: ClusterAnalysisTemplate, metadata: {name: t}, spec: {metrics: []}}
    expect:
      steps:
        - {action: create, object: "ClusterAnalysisTemplate/t-*"}
        - {action: repoint, object: Rollout/b}

  - name: a Rollout holds its Services and its workload
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Service, metadata: {name: stable, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: api, labels: {kmolt.dev/owner: me}}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: a}
        spec: {workloadRef: {kind: Deployment, name: web}, strategy: {canary: {stableService: stable}}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: b}
        spec: {workloadRef: {kind: ReplicaSet, name: api}}
    expect:
      findings:
        - {rule: kmolt, object: Service/stable, message: refers to it}
        - {rule: kmolt, object: Deployment/web, message: refers to it}
      steps:
        - {action: prune, object: Deployment/api}

  - name: a VirtualService may be NAME.NAMESPACE
    owner: me
    prune: true
    live:
      - apiVersion: networking.istio.io/v1
        kind: VirtualService
        metadata: {name: web, namespace: mesh, labels: {kmolt.dev/owner: me}}
      - apiVersion: networking.istio.io/v1
        kind: VirtualService
        metadata: {name: web, namespace: default, labels: {kmolt.dev/owner: me}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: a}
        spec: {strategy: {canary: {trafficRouting: {istio: {virtualService: {name: web.mesh}}}}}}
    expect:
      findings:
        - {rule: kmolt, object: VirtualService/mesh/web, message: refers to it}
      steps:
        - {action: prune, object: VirtualService/default/web}

  - name: a Rollout has a pod template
    rules: |
      rule accounts for argoproj.io/Rollout { require @pod.spec.serviceAccountName }
    desired:
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: a}
        spec: {template: {spec: {containers: [{name: web, envFrom: [{configMapRef: {name: conf}}]}], volumes: [{name: v,
          secret: {secretName: creds}}]}}}
    expect:
      findings:
        - {rule: accounts, paths: [spec.template.spec.serviceAccountName]}
