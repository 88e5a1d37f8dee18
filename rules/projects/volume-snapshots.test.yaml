rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: a class follows the Secret in the namespace that it gives
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {a: Yg==}}
      - &class
        apiVersion: snapshot.storage.k8s.io/v1
        kind: VolumeSnapshotClass
        metadata: {name: here}
        parameters: {csi.storage.k8s.io/snapshotter-secret-name: creds, csi.storage.k8s.io/snapshotter-secret-namespace: default}
      - <<: *class
        metadata: {name: there}
        parameters: {csi.storage.k8s.io/snapshotter-secret-name: creds, csi.storage.k8s.io/snapshotter-secret-namespace: other}
    expect:
      fields:
        - {object: VolumeSnapshotClass/here, path: &name 'parameters["csi.storage.k8s.io/snapshotter-secret-name"]', value: creds-372ad84792}
        - {object: VolumeSnapshotClass/there, path: *name, value: creds}

  - name: a class that leaves the namespace to the snapshot holds its Secret in each
    rules: &unrotated "rule named for Secret { require metadata.name }"
    owner: me
    prune: true
    live:
      - {<<: *secret, metadata: &free {name: creds, labels: {kmolt.dev/owner: me}, annotations: {kmolt.dev/allow-delete: "true"}}}
      - {<<: *secret, metadata: {<<: *free, name: creds, namespace: other}}
      - <<: *class
        parameters:
          csi.storage.k8s.io/snapshotter-secret-name: creds
          csi.storage.k8s.io/snapshotter-secret-namespace: ${volumesnapshot.namespace}
    expect:
      steps: []

  - name: a content holds the Secret that will delete it
    rules: *unrotated
    owner: me
    prune: true
    live:
      - {<<: *secret, metadata: &old {<<: *free, name: old}}
      - {<<: *secret, metadata: {<<: *old, namespace: csi}}
      - &content
        apiVersion: snapshot.storage.k8s.io/v1
        kind: VolumeSnapshotContent
        metadata:
          name: c
          annotations:
            snapshot.storage.kubernetes.io/deletion-secret-name: old
            snapshot.storage.kubernetes.io/deletion-secret-namespace: csi
        spec: {deletionPolicy: Delete}
    expect: {steps: [{action: prune, object: Secret/default/old}]}

  - name: claims hold the snapshots that they are filled from
    owner: me
    prune: true
    live:
      - &snapshot
        apiVersion: snapshot.storage.k8s.io/v1
        kind: VolumeSnapshot
        metadata: *old
      - {<<: *snapshot, metadata: {<<: *free, name: far, namespace: other}}
      - {<<: *snapshot, metadata: {<<: *free, name: far}}
      - {<<: *snapshot, metadata: {<<: *free, name: seed}}
      - {<<: *snapshot, metadata: {<<: *free, name: clone}}
      - &claim
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: a}
        spec: {dataSource: &source {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: old}}
      - {<<: *claim, metadata: {name: b}, spec: {dataSourceRef: {<<: *source, name: far, namespace: other}}}
      - {<<: *claim, metadata: {name: c}, spec: {dataSource: {kind: PersistentVolumeClaim, name: clone}}}
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: s}, spec: {volumeClaimTemplates: [{spec: {dataSource: {<<: *source, name: seed}}}]}}
    expect:
      steps: [{action: prune, object: VolumeSnapshot/default/far}, {action: prune, object: VolumeSnapshot/clone}]

  - name: a snapshot holds its claim until it is ready
    owner: me
    prune: true
    live:
      - {<<: *claim, metadata: *old, spec: {}}
      - {<<: *claim, metadata: {<<: *free, name: copied}, spec: {}}
      - {<<: *snapshot, metadata: {name: a}, spec: {source: {persistentVolumeClaimName: old}}}
      - {<<: *snapshot, metadata: {name: b}, spec: {source: {persistentVolumeClaimName: copied}}, status: {readyToUse: true}}
    expect: {steps: [{action: prune, object: PersistentVolumeClaim/copied}]}

  - name: a snapshot is not pruned, nor a content that would delete one
    owner: me
    prune: true
    live:
      - {<<: *snapshot, metadata: &mine {name: old, labels: {kmolt.dev/owner: me}}}
      - {<<: *content, metadata: *mine}
      - {<<: *content, metadata: {<<: *mine, name: retained}, spec: {deletionPolicy: Retain}}
    expect:
      findings: [{rule: kmolt, object: VolumeSnapshot/old}, {rule: kmolt, object: VolumeSnapshotContent/old}]
      steps: [{action: prune, object: VolumeSnapshotContent/retained}]
