rules: rules.molt
schemas: crds.yaml
tests:
  - name: a CRD that falls short of the contract is denied
    desired: incomplete-crd.yaml
    expect:
      findings:
        - rule: control-plane-contract
          paths: [status.selector, status.readyReplicas, status.updatedReplicas, status.unavailableReplicas]
        - {rule: control-plane-contract, message: scale subresource}

  - name: a complete one passes
    desired: crds.yaml
    expect:
      findings: []

  - name: the status follows an upgrade
    live: [control-plane.yaml, machines.yaml]
    desired: control-plane.yaml
    expect:
      findings: []
      fields:
        - object: K0sControlPlane/demo
          path: status.selector
          value: cluster.x-k8s.io/cluster-name=demo,cluster.x-k8s.io/control-plane
        - {object: K0sControlPlane/demo, path: status.replicas, value: 3}
        - {object: K0sControlPlane/demo, path: status.readyReplicas, value: 2}
        - {object: K0sControlPlane/demo, path: status.updatedReplicas, value: 2}
        - {object: K0sControlPlane/demo, path: status.unavailableReplicas, value: 1}
        - {object: K0sControlPlane/demo, path: status.version, value: v1.30.6+k0s.0}
        - {object: K0sControlPlane/demo, path: "status.conditions[0].status", value: "True"}

  - name: with a worker, Provisioned is not ready
    live: machines.yaml
    desired:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta1
      kind: K0sControlPlane
      metadata: {name: demo, labels: {cluster.x-k8s.io/cluster-name: demo}}
      spec: {replicas: 3, version: v1.31.2, k0sConfigSpec: {args: [--enable-worker]}}
    expect:
      fields:
        - {object: K0sControlPlane/demo, path: status.readyReplicas, value: 1}
        - {object: K0sControlPlane/demo, path: status.unavailableReplicas, value: 2}

  - name: workers, other clusters' machines and machines being deleted do not count
    live:
      - &machine
        apiVersion: cluster.x-k8s.io/v1beta1
        kind: Machine
        metadata: {name: worker, labels: {cluster.x-k8s.io/cluster-name: demo}}
        spec: {version: v1.31.2}
        status: {phase: Running}
      - <<: *machine
        metadata: {name: other, labels: {cluster.x-k8s.io/cluster-name: other, cluster.x-k8s.io/control-plane: "true"}}
      - <<: *machine
        metadata:
          name: leaving
          labels: {cluster.x-k8s.io/cluster-name: demo, cluster.x-k8s.io/control-plane: "true"}
          deletionTimestamp: "2029-12-31T23:59:00Z"
    desired: control-plane.yaml
    expect:
      fields:
        - {object: K0sControlPlane/demo, path: status.replicas, value: 0}
        - {object: K0sControlPlane/demo, path: status.unavailableReplicas, value: 3}
        - {object: K0sControlPlane/demo, path: "status.conditions[0].status", value: "False"}
        - {object: K0sControlPlane/demo, path: "status.conditions[0].message", value: no control-plane machine is ready}
