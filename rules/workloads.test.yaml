rules: 'import "std/workloads"'
tests:
  - name: a well-made Deployment passes
    desired: &web
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: &spec
        replicas: 2
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers:
              - &main {name: main, image: "registry.example:5000/web:1.0", resources: {requests: {cpu: 1}, limits: {memory: 1Gi}}}
    expect: {findings: []}

  - name: a tag is not enough where digests are required
    params: {requireDigests: true}
    desired: *web
    expect:
      findings: [{rule: workload-images, message: the image of main}]

  - name: latest, no tag and a registry's port pin nothing, in any kind
    desired:
      - {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{<<: *main, image: "web:latest"}]}}
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: b}
        spec:
          jobTemplate:
            spec:
              template:
                spec: {containers: [*main], initContainers: [{<<: *main, name: init, image: "registry.example:5000/web"}]}
    expect:
      findings:
        - {rule: workload-images, object: Pod/a}
        - {rule: workload-images, object: CronJob/b, message: the image of init}

  - name: a container needs resources
    desired: &bare {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: main, image: "web:1"}]}}
    expect:
      findings: [{rule: workload-resources, severity: deny}]

  - name: the Pod's own resources will do
    desired: {<<: *bare, spec: {containers: [{name: main, image: "web:1"}], resources: {limits: {cpu: 1, memory: 1Gi}}}}
    expect: {findings: []}

  - name: what a controller makes, and an exempt namespace, are left alone
    desired:
      - {<<: *bare, metadata: {name: a, ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: "1", controller: true}]}}
      - {<<: *bare, metadata: {name: a, namespace: kube-system}}
    expect: {findings: []}

  - name: a port needs a readiness probe, and one replica is too few
    desired:
      <<: *web
      spec:
        <<: *spec
        replicas: 1
        template: {metadata: {labels: {app: web}}, spec: {containers: [{<<: *main, ports: [{containerPort: 80}]}]}}
    expect:
      findings: [{rule: workload-probes, severity: warn}, {rule: workload-replicas, severity: warn}]

  - name: a budget has to allow an eviction
    desired:
      - *web
      - &budget
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: all}
        spec: {minAvailable: 51%, selector: {matchLabels: {app: web}}}
      - {<<: *budget, metadata: {name: none}, spec: {maxUnavailable: 0, selector: {matchExpressions: [{key: app, operator: Exists}]}}}
      - {<<: *budget, metadata: {name: half}, spec: {minAvailable: 50%, selector: {}}}
      - <<: *budget
        metadata: {name: others}
        spec: {minAvailable: 9, selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}}
    expect:
      findings: [{rule: workload-budgets, message: "the budget all, none allows"}]
