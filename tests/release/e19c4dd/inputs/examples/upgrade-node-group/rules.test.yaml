rules: rules.molt
schemas: crds.yaml
tests:
  - name: a new spec gives a new template, and only the MachineDeployment moves to it
    live: live.yaml
    desired: desired.yaml
    expect:
      findings: []
      steps:
        - {action: rotate, object: KubevirtMachineTemplate/workers-4b7ed9b69c, source: workers}
        - {action: repoint, object: MachineDeployment/workers}
      fields:
        - {object: MachineDeployment/workers, path: spec.template.spec.infrastructureRef.name, value: workers-4b7ed9b69c}
        - {object: MachineSet/workers-7d9f4, path: spec.template.spec.infrastructureRef.name, value: workers}

  - name: the old template goes once nothing has named it for five minutes
    now: 2030-01-01T00:05:00Z
    live:
      - &old
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: KubevirtMachineTemplate
        metadata:
          name: workers-08832f9c72
          labels: {kmolt.dev/revision: "08832f9c72"}
          annotations: {kmolt.dev/revision-of: workers, kmolt.dev/unreferenced-since: "2030-01-01T00:00:00Z"}
        spec: {template: {spec: {virtualMachineTemplate: {spec: {template: {spec: {domain: {cpu: {cores: 2}, devices: {}}}}}}}}}
      - &current
        <<: *old
        metadata:
          name: workers-4b7ed9b69c
          labels: {kmolt.dev/revision: "4b7ed9b69c"}
          annotations: {kmolt.dev/revision-of: workers}
        spec: {template: {spec: {virtualMachineTemplate: {spec: {template: {spec: {domain: {cpu: {cores: 4}, devices: {}}}}}}}}}
    desired: &workers
      <<: *current
      metadata: {name: workers}
    expect:
      steps:
        - {action: collect, object: KubevirtMachineTemplate/workers-08832f9c72}

  - name: and no sooner
    now: 2030-01-01T00:04:59Z
    live: [*old, *current]
    desired: *workers
    expect:
      steps: []

  - name: a MachineSet at zero replicas keeps it
    now: 2030-06-01T00:00:00Z
    live:
      - *old
      - *current
      - apiVersion: cluster.x-k8s.io/v1beta1
        kind: MachineSet
        metadata: {name: workers-7d9f4}
        spec:
          replicas: 0
          template: {spec: {infrastructureRef: {kind: KubevirtMachineTemplate, name: workers-08832f9c72}}}
    desired: *workers
    expect:
      steps: []

  - name: pool gpu does not claim the templates of gpu-large
    now: 2030-06-01T00:00:00Z
    live:
      <<: *old
      metadata:
        name: gpu-large-3acc486cfc
        labels: {kmolt.dev/revision: "3acc486cfc"}
        annotations: {kmolt.dev/revision-of: gpu-large, kmolt.dev/unreferenced-since: "2030-01-01T00:00:00Z"}
    desired: {<<: *workers, metadata: {name: gpu}}
    expect:
      steps:
        - {action: create, object: KubevirtMachineTemplate/gpu-f5d23e5bf4}

  - name: one release does not claim another's templates
    owner: blue
    prune: true
    now: 2030-06-01T00:00:00Z
    live:
      <<: *old
      metadata:
        name: green-workers-67c6398831
        labels: {kmolt.dev/revision: "67c6398831", kmolt.dev/owner: green}
        annotations: {kmolt.dev/revision-of: green-workers, kmolt.dev/unreferenced-since: "2030-01-01T00:00:00Z"}
    desired: {<<: *workers, metadata: {name: blue-workers}}
    expect:
      steps:
        - {action: create, object: KubevirtMachineTemplate/blue-workers-*}

  - name: the autoscaler's replicas stay
    live:
      - {<<: *old, metadata: {name: workers}}
      - apiVersion: cluster.x-k8s.io/v1beta1
        kind: MachineDeployment
        metadata:
          name: workers
          uid: "1"
          managedFields:
            - {manager: kmolt, operation: Apply, fieldsV1: {"f:spec": {"f:template": {"f:spec": {"f:infrastructureRef": {"f:name": {}}}}}}}
            - {manager: autoscaler, operation: Update, subresource: scale, fieldsV1: {"f:spec": {"f:replicas": {}}}}
        spec:
          replicas: 7
          template: &machines {spec: {infrastructureRef: {kind: KubevirtMachineTemplate, name: workers}}}
    desired:
      - *workers
      - apiVersion: cluster.x-k8s.io/v1beta1
        kind: MachineDeployment
        metadata: {name: workers}
        spec: {replicas: 1, template: *machines}
    expect:
      steps:
        - {action: rotate}
        - {action: repoint, paths: [spec.template.spec.infrastructureRef.name]}
      fields:
        - {object: MachineDeployment/workers, path: spec.replicas, value: 7}

  - name: a long name is cut, not its hash
    desired: {<<: *workers, metadata: {name: workers-of-a-cluster-whose-name-is-far-too-long-for-a-hash-to-f}}
    expect:
      steps:
        - {action: create, object: KubevirtMachineTemplate/workers-of-a-cluster-whose-name-is-far-too-long-for-74d9a6d287}
