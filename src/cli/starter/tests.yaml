rules: starter.molt
tests:
  - name: the example passes
    desired: ../manifests/example.yaml
    expect:
      findings: []

  - name: a lone replica with no owner is denied
    desired:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: lone}
      spec: {replicas: 1}
    expect:
      findings:
        - {rule: workloads, severity: deny, paths: [metadata.labels.owner]}
        - {rule: workloads, severity: deny, message: at least two replicas}
