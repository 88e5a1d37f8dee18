rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: credentials move, and a vault's secret of the same name stays
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {k: v}}
      - apiVersion: keda.sh/v1alpha1
        kind: TriggerAuthentication
        metadata: {name: a}
        spec: {secretTargetRef: [{parameter: p, name: s, key: k}], configMapTargetRef: [{parameter: q, name: s,
          key: k}], azureKeyVault: {vaultUri: u, secrets: [{parameter: r, name: s}]}}
    expect:
      fields:
        - {object: TriggerAuthentication/a, path: 'spec.secretTargetRef[0].name', value: s-e8fe6a3ead}
        - {object: TriggerAuthentication/a, path: 'spec.configMapTargetRef[0].name', value: s-ba09bdd7b2}
        - {object: TriggerAuthentication/a, path: 'spec.azureKeyVault.secrets[0].name', value: s}

  - name: a live ClusterTriggerAuthentication follows a Secret in KEDA's namespace
    live:
      - apiVersion: keda.sh/v1alpha1
        kind: ClusterTriggerAuthentication
        metadata: {name: a}
        spec: {secretTargetRef: [{parameter: p, name: s, key: k}]}
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: keda}, data: {k: dg==}}
    expect:
      fields:
        - {object: ClusterTriggerAuthentication/a, path: 'spec.secretTargetRef[0].name', value: s-e8fe6a3ead}

  - name: it does not follow one elsewhere
    live:
      - apiVersion: keda.sh/v1alpha1
        kind: ClusterTriggerAuthentication
        metadata: {name: a}
        spec: {secretTargetRef: [{parameter: p, name: s, key: k}]}
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, data: {k: dg==}}
    expect:
      steps: [{action: create, object: Secret/shop/s-*}]

  - name: a ScaledJob's pod moves
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {k: v}}
      - apiVersion: keda.sh/v1alpha1
        kind: ScaledJob
        metadata: {name: j}
        spec: {triggers: [], jobTargetRef: {template: {spec: {containers: [{name: a, image: a,
          envFrom: [{secretRef: {name: s}}, {configMapRef: {name: s}}]}]}}}}
    expect:
      fields:
        - object: ScaledJob/j
          path: 'spec.jobTargetRef.template.spec.containers[0].envFrom[0].secretRef.name'
          value: s-e8fe6a3ead
        - object: ScaledJob/j
          path: 'spec.jobTargetRef.template.spec.containers[0].envFrom[1].configMapRef.name'
          value: s-ba09bdd7b2

  - name: a ScaledJob has a pod template
    rules: |
      rule accounts for keda.sh/ScaledJob { require @pod.spec.serviceAccountName }
    desired:
      - apiVersion: keda.sh/v1alpha1
        kind: ScaledJob
        metadata: {name: j}
        spec: {triggers: [], jobTargetRef: {template: {spec: {containers: [{name: a, image: a,
          envFrom: [{secretRef: {name: s}}, {configMapRef: {name: s}}]}]}}}}
    expect:
      findings: [{rule: accounts}]

  - name: a trigger names a resource by its type and kind
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {k: v}}
      - apiVersion: keda.sh/v1alpha1
        kind: ScaledObject
        metadata: {name: o}
        spec: {scaleTargetRef: {name: web}, triggers: [{type: kubernetes-resource, metadata: {resourceKind: ConfigMap,
          resourceName: s, key: k}}, {type: kubernetes-resource, metadata: {resourceKind: Secret, resourceName: s,
          key: k}}, {type: external, metadata: {resourceKind: ConfigMap, resourceName: s}}]}
    expect:
      fields:
        - {object: ScaledObject/o, path: 'spec.triggers[0].metadata.resourceName', value: s-ba09bdd7b2}
        - {object: ScaledObject/o, path: 'spec.triggers[1].metadata.resourceName', value: s}
        - {object: ScaledObject/o, path: 'spec.triggers[2].metadata.resourceName', value: s}

  - name: an authentication is named by kind
    rules: |
      rule rotated for keda.sh/TriggerAuthentication { rotate on spec change }
    desired:
      - apiVersion: keda.sh/v1alpha1
        kind: TriggerAuthentication
        metadata: {name: a}
        spec: {secretTargetRef: [{parameter: p, name: s, key: k}]}
      - apiVersion: keda.sh/v1alpha1
        kind: ScaledObject
        metadata: {name: o}
        spec: {scaleTargetRef: {name: web}, triggers: [{type: kafka, metadata: {}, authenticationRef: {name: a}},
          {type: kafka, metadata: {}, authenticationRef: {name: a, kind: ClusterTriggerAuthentication}}]}
    expect:
      fields:
        - {object: ScaledObject/o, path: 'spec.triggers[0].authenticationRef.name', value: a-99654458a9}
        - {object: ScaledObject/o, path: 'spec.triggers[1].authenticationRef.name', value: a}

  - name: a scaled Deployment is not pruned
    rules: |
      rule named for ConfigMap { require metadata.name }
    owner: me
    prune: true
    live:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, labels: {kmolt.dev/owner: me}}
        spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a,
          image: a, envFrom: [{secretRef: {name: s}}]}]}}}
    desired:
      - apiVersion: keda.sh/v1alpha1
        kind: ScaledObject
        metadata: {name: o}
        spec: {scaleTargetRef: {name: web}, triggers: [{type: cron, metadata: {}}]}
    expect:
      steps: [{action: create, object: ScaledObject/o}]

  - name: one that only shares the target's name is
    rules: |
      rule named for ConfigMap { require metadata.name }
    owner: me
    prune: true
    live:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, labels: {kmolt.dev/owner: me}}
        spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a,
          image: a, envFrom: [{secretRef: {name: s}}]}]}}}
    desired:
      - apiVersion: keda.sh/v1alpha1
        kind: ScaledObject
        metadata: {name: o}
        spec: {scaleTargetRef: {name: web, kind: StatefulSet}, triggers: [{type: cron, metadata: {}}]}
    expect:
      steps: [{action: create, object: ScaledObject/o}, {action: prune, object: Deployment/web}]
