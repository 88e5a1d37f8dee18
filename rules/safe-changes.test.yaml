rules: 'import "std/safe-changes"'
tests:
  - name: a claim does not shrink, even where the server would let it
    live: &claim
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec: {storageClassName: fast, resources: {requests: {storage: 2Gi}}}
      status: {capacity: {storage: 500Mi}}
    desired: &smaller {<<: *claim, spec: {storageClassName: fast, resources: {requests: {storage: 1Gi}}}}
    expect:
      findings: [{rule: safe-claim-size, message: 'from "2Gi" to "1Gi"'}]

  - name: it may grow
    live: *smaller
    desired: *claim
    expect: {findings: []}

  - name: an unprotected namespace is left alone
    params: {unprotectedNamespaces: [default]}
    live: *claim
    desired: *smaller
    expect: {findings: []}

  - name: a volume does not shrink
    live: &volume {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 2Gi}}}
    desired: {<<: *volume, spec: {capacity: {storage: 1Gi}}}
    expect:
      findings: [{rule: safe-volume-size}]

  - name: a claim template does not shrink
    live:
      - &set {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {volumeClaimTemplates: [*claim]}}
    desired: {<<: *set, spec: {volumeClaimTemplates: [*smaller]}}
    expect:
      findings: [{rule: safe-template-size}, {rule: server}]

  - name: what holds data is not pruned
    owner: me
    prune: true
    live:
      - {<<: *claim, metadata: &owned {name: old, labels: {kmolt.dev/owner: me}}}
      - {<<: *volume, metadata: *owned}
      - {apiVersion: v1, kind: Namespace, metadata: *owned}
      - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: *owned}
      - <<: *set
        metadata: *owned
        spec: {volumeClaimTemplates: [*claim], persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}
    expect:
      findings:
        - {rule: safe-claims, severity: deny}
        - {rule: safe-volumes, severity: deny}
        - {rule: safe-containers, object: Namespace/old}
        - {rule: safe-containers, object: CustomResourceDefinition/old}
        - {rule: safe-stateful-sets, severity: deny}
      steps: []

  - name: an annotated claim is pruned, and so is a StatefulSet that leaves its claims
    owner: me
    prune: true
    live:
      - {<<: *claim, metadata: {<<: *owned, annotations: {kmolt.dev/allow-delete: "true"}}}
      - {<<: *set, metadata: *owned}
    expect:
      findings: []
      steps: [{action: prune}, {action: prune}]

  - name: a version goes to the next minor
    live: &v15 {<<: *set, metadata: {name: db, labels: {app.kubernetes.io/version: v1.5.3}}}
    desired: &v16 {<<: *set, metadata: {name: db, labels: {app.kubernetes.io/version: "1.6"}}}
    expect: {findings: []}

  - name: or to the start of the next major
    live: *v15
    desired: {<<: *set, metadata: {name: db, labels: {app.kubernetes.io/version: 2.0.4}}}
    expect: {findings: []}

  - name: but not back
    live: *v16
    desired: *v15
    expect:
      findings: [{rule: safe-versions, severity: deny, message: back from 1.6 to v1.5.3}]

  - name: skipping a minor warns
    live: *v15
    desired: &v17 {<<: *set, metadata: {name: db, labels: {app.kubernetes.io/version: 1.7.0}}}
    expect:
      findings: [{rule: safe-versions, severity: warn}]

  - name: unless larger steps are allowed
    params: {maxMinorSteps: 2}
    live: *v15
    desired: *v17
    expect: {findings: []}

  - name: a protective label stays
    live: {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}
    desired: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
    expect:
      findings: [{rule: safe-namespace-labels, message: pod-security.kubernetes.io/enforce}]

  - name: so does one on a workload
    params: {protectiveLabels: [app.kubernetes.io/version]}
    live: *v15
    desired: *set
    expect:
      findings: [{rule: safe-labels}, {rule: safe-versions, severity: warn, message: no longer holds a version}]

  - name: a Pod security level is not lowered
    live: &restricted {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}
    desired: &baseline {<<: *restricted, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}
    expect:
      findings: [{rule: safe-namespace-labels, message: may not be lowered}]

  - name: unless the Namespace is unprotected
    params: {unprotectedNamespaces: [shop]}
    live: *restricted
    desired: *baseline
    expect: {findings: []}

  - name: a publisher's suffix is not compared
    live: {<<: *set, metadata: {name: db, labels: {app.kubernetes.io/version: 8.0.36-r9}}}
    desired: {<<: *set, metadata: {name: db, labels: {app.kubernetes.io/version: 8.0.36-r10}}}
    expect: {findings: []}

  - name: a version of four numbers does not go back
    live: {<<: *set, metadata: {name: db, labels: {app.kubernetes.io/version: 24.8.4.13}}}
    desired: {<<: *set, metadata: {name: db, labels: {app.kubernetes.io/version: 23.1.1.1}}}
    expect:
      findings: [{rule: safe-versions, severity: deny}]

  - name: claim templates are paired by name
    live: *set
    desired: {<<: *set, spec: {volumeClaimTemplates: [{<<: *claim, metadata: {name: logs}}, *smaller]}}
    expect:
      findings: [{rule: safe-template-size, message: template data may only grow}, {rule: server}]

  - name: a StatefulSet does not begin to delete its claims
    live: *set
    desired: {<<: *set, spec: {volumeClaimTemplates: [*claim], persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}
    expect:
      findings: [{rule: safe-stateful-sets, message: lets its claims be deleted}]
