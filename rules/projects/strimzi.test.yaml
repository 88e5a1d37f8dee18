rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: a cluster, a pool and a user follow their Secrets and ConfigMaps
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {a: Yg==}}
      - &config {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: b}}
      - &kafka
        apiVersion: kafka.strimzi.io/v1
        kind: Kafka
        metadata: {name: bus}
        spec:
          kafka:
            listeners: [{name: creds, configuration: {brokerCertChainAndKey: {secretName: creds}}}]
            metricsConfig: {valueFrom: {configMapKeyRef: {name: conf, key: a}}}
      - &pool
        apiVersion: kafka.strimzi.io/v1
        kind: KafkaNodePool
        metadata: {name: brokers, labels: {strimzi.io/cluster: bus}}
        spec: {template: {pod: {templatedVolumes: [{name: v, secret: {secretName: creds}}]}}}
      - &user
        apiVersion: kafka.strimzi.io/v1
        kind: KafkaUser
        metadata: {name: app}
        spec: {authentication: {type: scram-sha-512, password: {valueFrom: {secretKeyRef: {name: creds, key: a}}}}}
    expect:
      fields:
        - {object: Kafka/bus, path: "spec.kafka.listeners[0].configuration.brokerCertChainAndKey.secretName", value: creds-372ad84792}
        - {object: Kafka/bus, path: "spec.kafka.listeners[0].name", value: creds}
        - {object: Kafka/bus, path: spec.kafka.metricsConfig.valueFrom.configMapKeyRef.name, value: conf-d9f74a99ee}
        - {object: KafkaNodePool/brokers, path: "spec.template.pod.templatedVolumes[0].secret.secretName", value: creds-372ad84792}
        - {object: KafkaUser/app, path: spec.authentication.password.valueFrom.secretKeyRef.name, value: creds-372ad84792}

  - name: so do the clients
    desired:
      - *secret
      - *config
      - &connect {apiVersion: kafka.strimzi.io/v1, kind: KafkaConnect, metadata: {name: c}, spec: {build: {output: {pushSecret: creds}}}}
      - {<<: *connect, kind: KafkaMirrorMaker2, spec: {mirrors: [{source: {tls: {trustedCertificates: [{secretName: creds}]}}}]}}
      - {<<: *connect, kind: KafkaBridge, spec: {authentication: {passwordSecret: {secretName: creds}}}}
      - {<<: *connect, kind: KafkaConnector, spec: {alterOffsets: {fromConfigMap: {name: conf}}}}
    expect:
      fields:
        - {object: KafkaConnect/c, path: spec.build.output.pushSecret, value: creds-372ad84792}
        - {object: KafkaMirrorMaker2/c, path: "spec.mirrors[0].source.tls.trustedCertificates[0].secretName", value: creds-372ad84792}
        - {object: KafkaBridge/c, path: spec.authentication.passwordSecret.secretName, value: creds-372ad84792}
        - {object: KafkaConnector/c, path: spec.alterOffsets.fromConfigMap.name, value: conf-d9f74a99ee}

  - name: the ConfigMap that offsets are listed into stays
    rules: &unrotated "rule named for Secret { require metadata.name }"
    owner: me
    prune: true
    live:
      - {<<: *config, metadata: &free {name: conf, labels: {kmolt.dev/owner: me}, annotations: {kmolt.dev/allow-delete: "true"}}}
      - {<<: *connect, kind: KafkaConnector, spec: {listOffsets: {toConfigMap: {name: conf}}}}
    expect:
      steps: []

  - name: so do the certificate authorities, whoever made them
    rules: *unrotated
    owner: me
    prune: true
    live:
      - {<<: *kafka, spec: {clientsCa: {generateCertificateAuthority: false}}}
      - {<<: *secret, metadata: {<<: *free, name: bus-clients-ca}}
      - {<<: *secret, metadata: {<<: *free, name: bus-clients-ca-cert}}
      - {<<: *secret, metadata: {<<: *free, name: bus-cluster-ca-cert}}
      - {<<: *secret, metadata: {<<: *free, name: other-cluster-ca}}
    expect:
      steps: [{action: prune, object: Secret/other-cluster-ca}]

  - name: a user has a Secret, unless its certificate is external
    rules: *unrotated
    owner: me
    prune: true
    live:
      - *user
      - {<<: *user, metadata: {name: external}, spec: {authentication: {type: tls-external}}}
      - {<<: *secret, metadata: {<<: *free, name: app}}
      - {<<: *secret, metadata: {<<: *free, name: external}}
    expect:
      steps: [{action: prune, object: Secret/external}]

  - name: a templated volume holds the Secret of each node, and no other
    rules: *unrotated
    owner: me
    prune: true
    live:
      - {<<: *pool, spec: {template: {pod: {templatedVolumes: [{name: v, secret: {secretName: "{nodePodName}-tls"}}]}}}, status: {nodeIds: [3]}}
      - {<<: *connect, spec: {replicas: 2, template: {pod: {templatedVolumes: [{name: v, secret: {secretName: "key-{nodeId}"}}]}}}}
      - {<<: *secret, metadata: &mine {name: bus-brokers-3-tls, labels: {kmolt.dev/owner: me}}}
      - {<<: *secret, metadata: {<<: *mine, name: bus-brokers-0-tls}}
      - {<<: *secret, metadata: {<<: *mine, name: key-1}}
      - {<<: *secret, metadata: {<<: *mine, name: key-2}}
    expect:
      steps: [{action: prune, object: Secret/bus-brokers-0-tls}, {action: prune, object: Secret/key-2}]

  - name: a pod set holds its pods' Secrets
    rules: *unrotated
    owner: me
    prune: true
    live:
      - {<<: *secret, metadata: {<<: *free, name: creds}}
      - {apiVersion: core.strimzi.io/v1, kind: StrimziPodSet, metadata: {name: p}, spec: {pods: [{spec: {volumes: [{secret: {secretName: creds}}]}}]}}
    expect: {steps: []}

  - name: what would take its data along is not pruned
    owner: me
    prune: true
    live:
      - {<<: *kafka, metadata: &old {<<: *mine, name: old}}
      - {<<: *pool, metadata: *old, spec: {storage: {type: jbod, volumes: [{type: persistent-claim, deleteClaim: true}]}}}
      - {<<: *pool, metadata: {<<: *mine, name: retained}, spec: {storage: {type: persistent-claim}}}
      - &topic {apiVersion: kafka.strimzi.io/v1, kind: KafkaTopic, metadata: *old}
      - {<<: *topic, metadata: {<<: *mine, name: unmanaged, annotations: {strimzi.io/managed: "false"}}}
    expect:
      findings: [{rule: kmolt, object: Kafka/old}, {rule: kmolt, object: KafkaNodePool/old}, {rule: kmolt, object: KafkaTopic/old}]
      steps: [{action: prune, object: KafkaNodePool/retained}, {action: prune, object: KafkaTopic/unmanaged}]
