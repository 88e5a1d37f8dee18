rules: rules.molt
schemas: crds.yaml
tests:
  - name: labels and annotations are patched, and no machine rolls
    live: live.yaml
    desired: desired.yaml
    expect:
      findings: []
      steps:
        - action: patch
          object: KubevirtMachineTemplate/workers
          paths: [metadata.labels.team, 'metadata.annotations["example.com/ticket"]']

  - name: they go into the current revision
    live:
      - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: KubevirtMachineTemplate
        metadata:
          name: workers-08832f9c72
          labels: {kmolt.dev/revision: "08832f9c72", team: storefront}
          annotations: {kmolt.dev/revision-of: workers}
        spec: {template: {spec: {virtualMachineTemplate: {spec: {template: {spec: {domain: {cpu: {cores: 2}, devices: {}}}}}}}}}
    desired: desired.yaml
    expect:
      steps:
        - {action: patch, object: KubevirtMachineTemplate/workers-08832f9c72}
        - {action: create, object: MachineDeployment/workers}
      fields:
        - {object: KubevirtMachineTemplate/workers-08832f9c72, path: metadata.labels.team, value: checkout}

  - name: metadata under spec rotates
    live: &plain
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: KubevirtMachineTemplate
      metadata: {name: workers}
      spec: {template: {metadata: {labels: {team: storefront}}}}
    desired:
      <<: *plain
      spec: {template: {metadata: {labels: {team: checkout}}}}
    expect:
      steps:
        - {action: rotate, paths: [spec.template.metadata.labels.team]}

  - name: a removed field is a change
    live:
      <<: *plain
      spec: {template: {metadata: {labels: {team: storefront, tier: gold}}}}
    desired: *plain
    expect:
      steps:
        - {action: rotate, paths: [spec.template.metadata.labels.tier]}

  - name: a default that the server filled in is no change
    live:
      <<: *plain
      spec: {template: {spec: {virtualMachineTemplate: {spec: {template: {spec: {domain: {cpu: {cores: 2, sockets: 1}, devices: {}}}}}}}}}
    desired:
      <<: *plain
      spec: {template: {spec: {virtualMachineTemplate: {spec: {template: {spec: {domain: {cpu: {cores: 2}, devices: {}}}}}}}}}
    expect:
      steps: []

  - name: after a failed repoint the old template stays, and the repoint is tried again
    now: 2030-06-01T00:00:00Z
    live:
      - <<: *plain
        metadata:
          name: workers-08832f9c72
          labels: {kmolt.dev/revision: "08832f9c72"}
          annotations: {kmolt.dev/revision-of: workers}
        spec: {template: {spec: {virtualMachineTemplate: {spec: {template: {spec: {domain: {cpu: {cores: 2}, devices: {}}}}}}}}}
      - <<: *plain
        metadata:
          name: workers-4b7ed9b69c
          labels: {kmolt.dev/revision: "4b7ed9b69c"}
          annotations: {kmolt.dev/revision-of: workers}
        spec: &bigger {template: {spec: {virtualMachineTemplate: {spec: {template: {spec: {domain: {cpu: {cores: 4}, devices: {}}}}}}}}}
      - apiVersion: cluster.x-k8s.io/v1beta1
        kind: MachineDeployment
        metadata: {name: workers}
        spec: {template: {spec: {infrastructureRef: {kind: KubevirtMachineTemplate, name: workers-08832f9c72}}}}
    desired: {<<: *plain, spec: *bigger}
    expect:
      steps:
        - {action: repoint, object: MachineDeployment/workers}
      fields:
        - {object: MachineDeployment/workers, path: spec.template.spec.infrastructureRef.name, value: workers-4b7ed9b69c}
