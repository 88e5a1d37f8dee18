rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: locations follow their Secrets
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {a: Yg==}}
      - &location
        apiVersion: velero.io/v1
        kind: BackupStorageLocation
        metadata: {name: s3}
        spec: {credential: {name: creds, key: a}, objectStorage: {bucket: creds, caCertRef: {name: creds, key: a}}}
      - {<<: *location, kind: VolumeSnapshotLocation, spec: {credential: {name: creds, key: a}}}
    expect:
      fields:
        - {object: BackupStorageLocation/s3, path: spec.credential.name, value: creds-372ad84792}
        - {object: BackupStorageLocation/s3, path: spec.objectStorage.caCertRef.name, value: creds-372ad84792}
        - {object: BackupStorageLocation/s3, path: spec.objectStorage.bucket, value: creds}
        - {object: VolumeSnapshotLocation/s3, path: spec.credential.name, value: creds-372ad84792}

  - name: a schedule follows its policy, however the kind is spelt
    desired:
      - &config {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: b}}
      - &schedule {apiVersion: velero.io/v1, kind: Schedule, metadata: {name: a}, spec: {template: {resourcePolicy: {kind: configmap, name: conf}}}}
      - {<<: *schedule, metadata: {name: b}, spec: {template: {resourcePolicy: {kind: ConfigMap, name: conf}}}}
      - {<<: *schedule, metadata: {name: c}, spec: {template: {resourcePolicy: {kind: Other, name: conf}}}}
    expect:
      fields:
        - {object: Schedule/a, path: spec.template.resourcePolicy.name, value: conf-d9f74a99ee}
        - {object: Schedule/b, path: spec.template.resourcePolicy.name, value: conf-d9f74a99ee}
        - {object: Schedule/c, path: spec.template.resourcePolicy.name, value: conf}

  - name: a live backup is not patched
    live: [*config, &backup {apiVersion: velero.io/v1, kind: Backup, metadata: {name: b}, spec: {resourcePolicy: {kind: configmap, name: conf}}}]
    desired: *config
    expect:
      fields: [{object: Backup/b, path: spec.resourcePolicy.name, value: conf}]

  - name: a location holds the repositories' password
    rules: &unrotated "rule named for Secret { require metadata.name }"
    owner: me
    prune: true
    live:
      - *location
      - {<<: *secret, metadata: &free {name: velero-repo-credentials, labels: {kmolt.dev/owner: me}, annotations: {kmolt.dev/allow-delete: "true"}}}
      - {<<: *secret, metadata: {<<: *free, name: velero-repo-credentials, namespace: other}}
    expect:
      steps: [{action: prune, object: Secret/other/velero-repo-credentials}]

  - name: a restore holds its backup until it is over
    owner: me
    prune: true
    live:
      - {<<: *backup, metadata: &mine {<<: *free, name: needed}}
      - {<<: *backup, metadata: {<<: *mine, name: restored}}
      - {<<: *backup, kind: Restore, metadata: {name: a}, spec: {backupName: needed}, status: {phase: InProgress}}
      - {<<: *backup, kind: Restore, metadata: {name: b}, spec: {backupName: restored}, status: {phase: Completed}}
    expect: {steps: [{action: prune, object: Backup/restored}]}

  - name: a claim's annotation holds a snapshot class
    owner: me
    prune: true
    live:
      - {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, metadata: *mine}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {velero.io/csi-volumesnapshot-class: needed}}}
    expect: {steps: []}
