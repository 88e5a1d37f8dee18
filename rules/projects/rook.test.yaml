rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: a cluster, a store and a server follow their Secrets and ConfigMaps
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {a: Yg==}}
      - &config {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: b}}
      - &cluster
        apiVersion: ceph.rook.io/v1
        kind: CephCluster
        metadata: {name: ceph}
        spec:
          cephConfigFromSecret: {mgr: {password: {name: creds, key: a}}}
          security: {kms: {tokenSecretName: creds, connectionDetails: {VAULT_CACERT: creds, VAULT_BACKEND_PATH: creds}}}
      - &store {<<: *cluster, kind: CephObjectStore, spec: {gateway: {sslCertificateRef: creds}}}
      - &pool {<<: *cluster, kind: CephBlockPool, spec: {mirroring: {peers: {secretNames: [creds]}}}}
      - {<<: *cluster, kind: CephNFS, spec: {security: {kerberos: {configFiles: {volumeSource: {configMap: {name: conf}}}}}}}
    expect:
      fields:
        - {object: CephCluster/ceph, path: spec.cephConfigFromSecret.mgr.password.name, value: creds-372ad84792}
        - {object: CephCluster/ceph, path: spec.security.kms.tokenSecretName, value: creds-372ad84792}
        - {object: CephCluster/ceph, path: spec.security.kms.connectionDetails.VAULT_CACERT, value: creds-372ad84792}
        - {object: CephCluster/ceph, path: spec.security.kms.connectionDetails.VAULT_BACKEND_PATH, value: creds}
        - {object: CephObjectStore/ceph, path: spec.gateway.sslCertificateRef, value: creds-372ad84792}
        - {object: CephBlockPool/ceph, path: "spec.mirroring.peers.secretNames[0]", value: creds-372ad84792}
        - {object: CephNFS/ceph, path: spec.security.kerberos.configFiles.volumeSource.configMap.name, value: conf-d9f74a99ee}

  - name: the override is held in the cluster's namespace, and the operator's settings in any
    rules: &unrotated "rule named for Secret { require metadata.name }"
    owner: me
    prune: true
    live:
      - *cluster
      - {<<: *config, metadata: &free {name: rook-config-override, labels: {kmolt.dev/owner: me}, annotations: {kmolt.dev/allow-delete: "true"}}}
      - {<<: *config, metadata: {<<: *free, name: rook-config-override, namespace: other}}
      - {<<: *config, metadata: {<<: *free, name: rook-ceph-operator-config, namespace: other}}
    expect:
      steps: [{action: prune, object: ConfigMap/other/rook-config-override}]

  - name: a client's Secret has the name that it gives, or else a default one
    rules: *unrotated
    owner: me
    prune: true
    live:
      - {<<: *cluster, kind: CephClient, metadata: {name: a}, spec: {secretName: creds}}
      - {<<: *cluster, kind: CephClient, metadata: {name: b}, spec: {caps: {mon: allow r}}}
      - {<<: *secret, metadata: {<<: *free, name: creds}}
      - {<<: *secret, metadata: {<<: *free, name: rook-ceph-client-a}}
      - {<<: *secret, metadata: {<<: *free, name: rook-ceph-client-b}}
    expect:
      steps: [{action: prune, object: Secret/rook-ceph-client-a}]

  - name: a bucket claim has a Secret and a ConfigMap of its own name
    rules: *unrotated
    owner: me
    prune: true
    live:
      - &claim {apiVersion: objectbucket.io/v1alpha1, kind: ObjectBucketClaim, metadata: {name: bucket}}
      - {<<: *secret, metadata: {<<: *free, name: bucket}}
      - {<<: *config, metadata: {<<: *free, name: bucket}}
    expect:
      steps: []

  - name: a user holds the store in its cluster's namespace
    owner: me
    prune: true
    live:
      - {<<: *cluster, kind: CephObjectStoreUser, spec: {store: old, clusterNamespace: rook}}
      - &preserved {<<: *store, metadata: {<<: *free, name: old}, spec: {preservePoolsOnDelete: true}}
      - {<<: *preserved, metadata: {<<: *free, name: old, namespace: rook}}
    expect: {steps: [{action: prune, object: CephObjectStore/default/old}]}

  - name: only Ceph's storage classes hold a filesystem
    owner: me
    prune: true
    live:
      - &class {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a}, provisioner: rook.cephfs.csi.ceph.com, parameters: {clusterID: default, fsName: old}}
      - {<<: *class, metadata: {name: b}, provisioner: example.com/fs, parameters: {clusterID: default, fsName: free}}
      - {<<: *preserved, kind: CephFilesystem}
      - {<<: *preserved, kind: CephFilesystem, metadata: {<<: *free, name: free}}
    expect: {steps: [{action: prune, object: CephFilesystem/free}]}

  - name: what would take its data along is not pruned
    owner: me
    prune: true
    live:
      - {<<: *cluster, metadata: &mine {name: old, labels: {kmolt.dev/owner: me}}}
      - {<<: *cluster, metadata: {<<: *mine, name: external}, spec: {external: {enable: true}}}
      - {<<: *pool, metadata: *mine}
      - {<<: *store, metadata: *mine}
      - {<<: *claim, metadata: *mine}
      - {<<: *cluster, kind: CephFilesystem, metadata: *mine, spec: {dataPools: [{name: a}]}}
      - {<<: *cluster, kind: CephObjectZone, metadata: *mine, spec: {zoneGroup: g}}
    expect:
      findings:
        - {rule: kmolt, object: CephCluster/old}
        - {rule: kmolt, object: CephBlockPool/old}
        - {rule: kmolt, object: CephObjectStore/old}
        - {rule: kmolt, object: ObjectBucketClaim/old}
        - {rule: kmolt, object: CephFilesystem/old}
      steps: [{action: prune, object: CephCluster/external}, {action: prune, object: CephObjectZone/old}]
