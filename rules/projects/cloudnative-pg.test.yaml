rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: a cluster, a pooler and an object store follow their Secrets and ConfigMaps
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {a: Yg==}}
      - &config {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: b}}
      - &cluster
        apiVersion: postgresql.cnpg.io/v1
        kind: Cluster
        metadata: {name: db}
        spec:
          superuserSecret: {name: creds}
          certificates: {serverCASecret: creds}
          envFrom: [{configMapRef: {name: conf}}]
          bootstrap: {initdb: {secret: {name: creds}, postInitSQLRefs: {configMapRefs: [{name: conf, key: a}]}}}
          externalClusters: [{name: creds, barmanObjectStore: {s3Credentials: {accessKeyId: {name: creds, key: a}}}}]
          monitoring: {customQueriesConfigMap: [{name: conf, key: a}]}
      - {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {name: pool}, spec: {pgbouncer: {authQuerySecret: {name: creds}}}}
      - {apiVersion: barmancloud.cnpg.io/v1, kind: ObjectStore, metadata: {name: s3}, spec: {configuration: {endpointCA: {name: creds, key: a}}}}
    expect:
      fields:
        - {object: Cluster/db, path: spec.superuserSecret.name, value: creds-372ad84792}
        - {object: Cluster/db, path: spec.certificates.serverCASecret, value: creds-372ad84792}
        - {object: Cluster/db, path: "spec.envFrom[0].configMapRef.name", value: conf-d9f74a99ee}
        - {object: Cluster/db, path: spec.bootstrap.initdb.secret.name, value: creds-372ad84792}
        - {object: Cluster/db, path: "spec.bootstrap.initdb.postInitSQLRefs.configMapRefs[0].name", value: conf-d9f74a99ee}
        - {object: Cluster/db, path: "spec.externalClusters[0].barmanObjectStore.s3Credentials.accessKeyId.name", value: creds-372ad84792}
        - {object: Cluster/db, path: "spec.externalClusters[0].name", value: creds}
        - {object: Cluster/db, path: "spec.monitoring.customQueriesConfigMap[0].name", value: conf-d9f74a99ee}
        - {object: Pooler/pool, path: spec.pgbouncer.authQuerySecret.name, value: creds-372ad84792}
        - {object: ObjectStore/s3, path: spec.configuration.endpointCA.name, value: creds-372ad84792}

  - name: a plugin's Service follows its certificate
    desired: [*secret, {apiVersion: v1, kind: Service, metadata: {name: plugin, annotations: {cnpg.io/pluginClientSecret: creds}}}]
    expect:
      fields: [{object: Service/plugin, path: 'metadata.annotations["cnpg.io/pluginClientSecret"]', value: creds-372ad84792}]

  - name: a cluster keeps the Secrets and Services that it generates, and no others
    rules: &unrotated "rule named for Secret { require metadata.name }"
    owner: me
    prune: true
    live:
      - {<<: *cluster, spec: {certificates: {serverTLSSecret: own}, managed: {services: {disabledDefaultServices: [ro]}}}}
      - {<<: *secret, metadata: &free {name: db-app, labels: {kmolt.dev/owner: me}, annotations: {kmolt.dev/allow-delete: "true"}}}
      - {<<: *secret, metadata: {<<: *free, name: db-ca}}
      - {<<: *secret, metadata: {<<: *free, name: db-server}}
      - {<<: *secret, metadata: {<<: *free, name: db-superuser}}
      - &service {apiVersion: v1, kind: Service, metadata: {<<: *free, name: db-rw}}
      - {<<: *service, metadata: {<<: *free, name: db-ro}}
    expect:
      steps: [{action: prune, object: Secret/db-server}, {action: prune, object: Secret/db-superuser}, {action: prune, object: Service/db-ro}]

  - name: a Secret that the cluster names moves, even if it has the generated name
    desired: [{<<: *secret, metadata: {name: db-app}}, {<<: *cluster, spec: {bootstrap: {initdb: {secret: {name: db-app}}}}}]
    expect:
      fields: [{object: Cluster/db, path: spec.bootstrap.initdb.secret.name, value: db-app-d285107567}]

  - name: a catalog is followed only under its own kind
    rules: rule rotated for postgresql.cnpg.io/ImageCatalog { rotate on spec change }
    desired:
      - {apiVersion: postgresql.cnpg.io/v1, kind: ImageCatalog, metadata: {name: pg}, spec: {images: [{major: 17, image: "pg:17"}]}}
      - {<<: *cluster, spec: {imageCatalogRef: {kind: ImageCatalog, name: pg, major: 17}}}
      - {<<: *cluster, metadata: {name: other}, spec: {imageCatalogRef: {kind: ClusterImageCatalog, name: pg, major: 17}}}
    expect:
      fields:
        - {object: Cluster/db, path: spec.imageCatalogRef.name, value: pg-e53506f24d}
        - {object: Cluster/other, path: spec.imageCatalogRef.name, value: pg}

  - name: volumes do not shrink
    live: &sized
      <<: *cluster
      spec:
        storage: {size: 2Gi}
        walStorage: {pvcTemplate: {resources: {requests: {storage: 2Gi}}}}
        tablespaces: [{name: a, storage: {size: 2Gi}}, {name: b, storage: {size: 1Gi}}]
    desired:
      <<: *cluster
      spec: &smaller
        storage: {size: 1Gi}
        walStorage: {pvcTemplate: {resources: {requests: {storage: 1Gi}}}}
        tablespaces: [{name: a, storage: {size: 1Gi}}, {name: b, storage: {size: 1Gi}}]
    expect:
      findings:
        - {rule: server, severity: deny, message: spec.storage.size}
        - {rule: server, severity: deny, message: spec.walStorage.pvcTemplate}
        - {rule: server, severity: deny, message: spec.tablespaces}

  - name: unless validation is off
    live: *sized
    desired: {<<: *cluster, metadata: {name: db, annotations: {cnpg.io/validation: disabled}}, spec: *smaller}
    expect: {findings: []}

  - name: a size may grow or move between its two fields, and tablespaces may be reordered and added
    live: *sized
    desired:
      <<: *cluster
      spec:
        storage: {pvcTemplate: {resources: {requests: {storage: 2048Mi}}}}
        walStorage: {size: 3Gi}
        tablespaces: [{name: c, storage: {size: 1Mi}}, {name: b, storage: {size: 1Gi}}, {name: a, storage: {size: 2Gi}}]
    expect: {findings: []}

  - name: a new size does not undercut the template
    live: {<<: *cluster, spec: {storage: &template {pvcTemplate: {resources: {requests: {storage: 2Gi}}}}}}
    desired: {<<: *cluster, spec: {storage: {<<: *template, size: 1Gi}}}
    expect: {findings: [{rule: server, severity: deny, message: pvcTemplate requested}]}

  - name: the WAL volume and tablespaces stay
    live: *sized
    desired: {<<: *cluster, spec: {storage: {size: 2Gi}, tablespaces: [{name: a, storage: {size: 2Gi}}]}}
    expect:
      findings: [{rule: server, message: walStorage cannot be removed}, {rule: server, message: tablespace cannot be removed}]

  - name: the IDs, the slot prefix and a full WAL stay
    live: &plain {<<: *cluster, spec: {instances: 1}}
    desired:
      <<: *cluster
      spec:
        postgresUID: 999
        postgresGID: 999
        replicationSlots: {highAvailability: {slotPrefix: x_}}
        postgresql: {parameters: {wal_level: minimal}}
    expect:
      findings:
        - {rule: server, paths: [spec.postgresGID, spec.postgresUID, spec.replicationSlots.highAvailability.slotPrefix]}
        - {rule: server, message: wal_level}

  - name: their defaults may be spelt out, and a WAL volume added
    live: *plain
    desired:
      <<: *cluster
      spec:
        postgresUID: 26
        postgresGID: 26
        replicationSlots: {highAvailability: {slotPrefix: _cnpg_}}
        postgresql: {parameters: {wal_level: replica}}
        walStorage: {size: 1Gi}
    expect: {findings: []}

  - name: the prefix of disabled slots may change
    live: {<<: *cluster, spec: {replicationSlots: {highAvailability: {enabled: false}}}}
    desired: {<<: *cluster, spec: {replicationSlots: {highAvailability: {enabled: true, slotPrefix: x_}}}}
    expect: {findings: []}

  - name: a major version does not go back
    live: &v17 {<<: *cluster, spec: {imageName: "registry:5000/pg:17.2-bookworm@sha256:00"}}
    desired: &v16 {<<: *cluster, spec: {imageCatalogRef: {kind: ImageCatalog, name: pg, major: 16}}}
    expect: {findings: [{rule: server, message: from PostgreSQL 17 to 16}]}

  - name: an upgrade that never reached the data may be taken back
    live: {<<: *v17, status: {pgDataImageInfo: {image: "pg:16.4", majorVersion: 16}}}
    desired: *v16
    expect: {findings: []}

  - name: an upgrade does not stop below 16
    live: &v14 {<<: *cluster, spec: {imageName: "pg:14.9"}, status: {pgDataImageInfo: {image: "pg:14.9", majorVersion: 14}}}
    desired: {<<: *cluster, spec: {imageName: "pg:15.1"}}
    expect: {findings: [{rule: server, message: 16 or later}]}

  - name: it may go to 16, and a minor version may go back
    live: [*v14, {<<: *v14, metadata: {name: minor}}]
    desired: [*v16, {<<: *cluster, metadata: {name: minor}, spec: {imageName: "pg:14.2"}}]
    expect: {findings: []}

  - name: the image and a parameter change together only without a switchover
    live:
      - &tuned {<<: *cluster, spec: {imageName: "pg:17.1", postgresql: {parameters: {work_mem: 4MB}}}}
      - {<<: *tuned, metadata: {name: restarts}}
    desired:
      - {<<: *cluster, spec: {<<: &retuned {imageName: "pg:17.2", postgresql: {parameters: {work_mem: 8MB}}}, primaryUpdateMethod: switchover}}
      - {<<: *cluster, metadata: {name: restarts}, spec: *retuned}
    expect: {findings: [{rule: server, object: Cluster/db, message: cannot change together}]}

  - name: a demotion is not reversed while it runs
    live:
      - &demoted {<<: *cluster, spec: {replica: {primary: far, source: far}}, status: {switchReplicaClusterStatus: {inProgress: true}}}
      - {<<: *demoted, metadata: {name: settled}, status: {switchReplicaClusterStatus: {}}}
    desired:
      - {<<: *cluster, spec: {replica: {primary: db, source: far}}}
      - {<<: *cluster, metadata: {name: settled}, spec: {replica: {primary: settled, source: far}}}
    expect: {findings: [{rule: server, object: Cluster/db, message: spec.replica}]}

  - name: a cluster is not pruned, nor a database that would be dropped
    owner: me
    prune: true
    live:
      - {<<: *plain, metadata: &mine {name: old, labels: {kmolt.dev/owner: me}}}
      - &database {apiVersion: postgresql.cnpg.io/v1, kind: Database, metadata: *mine, spec: {databaseReclaimPolicy: delete}}
      - {<<: *database, metadata: {<<: *mine, name: retained}, spec: {name: app}}
    expect:
      findings: [{rule: kmolt, object: Cluster/old}, {rule: kmolt, object: Database/old}]
      steps: [{action: prune, object: Database/retained}]
