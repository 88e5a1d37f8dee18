rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: credentials have a namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: a}, spec: {
            credentialsRef: {name: s, namespace: ops}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: b}, spec: {
            credentialsRef: {name: s, namespace: other}}}
    expect:
      fields:
        - {object: GCPCluster/a, path: spec.credentialsRef.name, value: s-33d8b43a0b}
        - {object: GCPCluster/b, path: spec.credentialsRef.name, value: s}

  - name: a class's cluster template
    rules: "rule rotated for infrastructure.cluster.x-k8s.io/GCPClusterTemplate { rotate on spec change }"
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPClusterTemplate, metadata: {name: t},
          spec: {template: {spec: {region: a}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: a}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPClusterTemplate,
                name: t}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: other}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedClusterTemplate,
                name: t}}}}
    expect:
      fields:
        - {object: ClusterClass/a, path: spec.infrastructure.templateRef.name, value: t-2a419e491b}
        - {object: ClusterClass/other, path: spec.infrastructure.templateRef.name, value: t}

  - name: a machine template is fixed, labels too
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachineTemplate, metadata: {name: refused-1},
          spec: {template: {spec: {instanceType: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachineTemplate, metadata: {name: allowed-1},
          spec: {template: {spec: {instanceType: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachineTemplate, metadata: {name: refused-2},
          spec: {template: {spec: {instanceType: a}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachineTemplate, metadata: {name: refused-1},
          spec: {template: {spec: {instanceType: a, additionalLabels: {a: b}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachineTemplate, metadata: {name: allowed-1},
          spec: {template: {spec: {instanceType: a, ipForwarding: Enabled, preemptible: false}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachineTemplate, metadata: {name: refused-2},
          spec: {template: {metadata: {labels: {a: b}}, spec: {instanceType: a}}}}
    expect:
      findings:
        - {rule: server, object: GCPMachineTemplate/refused-1}
        - {rule: server, object: GCPMachineTemplate/refused-2}

  - name: a machine's labels may change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachine, metadata: {name: refused},
          spec: {instanceType: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachine, metadata: {name: allowed},
          spec: {instanceType: a}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachine, metadata: {name: refused},
          spec: {instanceType: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachine, metadata: {name: allowed},
          spec: {instanceType: a, additionalLabels: {a: b}}}
    expect:
      findings:
        - {rule: server, object: GCPMachine/refused}

  - name: what a cluster and its template cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: refused-1},
          spec: {region: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: allowed-1},
          spec: {region: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: refused-2},
          spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: allowed-2},
          spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPClusterTemplate, metadata: {name: refused-3},
          spec: {template: {spec: {network: {name: a}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPClusterTemplate, metadata: {name: allowed-3},
          spec: {template: {spec: {network: {name: a}}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: refused-1},
          spec: {region: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: allowed-1},
          spec: {region: a, additionalLabels: {a: b}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: refused-2},
          spec: {loadBalancer: {loadBalancerType: Internal}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPCluster, metadata: {name: allowed-2},
          spec: {loadBalancer: {}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPClusterTemplate, metadata: {name: refused-3},
          spec: {template: {spec: {network: {name: a, mtu: 1500}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPClusterTemplate, metadata: {name: allowed-3},
          spec: {template: {spec: {network: {name: a, mtu: 1460}}}}}
    expect:
      findings:
        - {rule: server, object: GCPCluster/refused-1}
        - {rule: server, object: GCPCluster/refused-2}
        - {rule: server, object: GCPClusterTemplate/refused-3}

  - name: what GKE cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlane, metadata: {
            name: refused-1}, spec: {location: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlane, metadata: {
            name: allowed-1}, spec: {location: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlane, metadata: {
            name: refused-2}, spec: {clusterName: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlaneTemplate, metadata: {
            name: refused-3}, spec: {template: {spec: {project: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedMachinePool, metadata: {
            name: refused-4}, spec: {machineType: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedMachinePool, metadata: {
            name: allowed-4}, spec: {machineType: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedMachinePool, metadata: {
            name: refused-5}, spec: {nodePoolName: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedMachinePoolTemplate, metadata: {
            name: allowed-6}, spec: {template: {spec: {machineType: a}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlane, metadata: {
            name: refused-1}, spec: {location: a, enableAutopilot: true}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlane, metadata: {
            name: allowed-1}, spec: {location: a, enableAutopilot: false, clusterName: c}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlane, metadata: {
            name: refused-2}, spec: {clusterName: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlaneTemplate, metadata: {
            name: refused-3}, spec: {template: {spec: {project: b}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedMachinePool, metadata: {
            name: refused-4}, spec: {machineType: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedMachinePool, metadata: {
            name: allowed-4}, spec: {machineType: a, scaling: {minCount: 1}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedMachinePool, metadata: {
            name: refused-5}, spec: {nodePoolName: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedMachinePoolTemplate, metadata: {
            name: allowed-6}, spec: {template: {spec: {machineType: b}}}}
    expect:
      findings:
        - {rule: server, object: GCPManagedControlPlane/refused-1}
        - {rule: server, object: GCPManagedControlPlane/refused-2}
        - {rule: server, object: GCPManagedControlPlaneTemplate/refused-3}
        - {rule: server, object: GCPManagedMachinePool/refused-4}
        - {rule: server, object: GCPManagedMachinePool/refused-5}

  - name: a managed control plane is not pruned
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlane, metadata: {
            name: a, labels: {kmolt.dev/owner: me}}, spec: {location: l}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPMachineTemplate, metadata: {name: t,
            labels: {kmolt.dev/owner: me}}, spec: {template: {spec: {instanceType: a}}}}
    expect:
      findings:
        - {rule: kmolt, object: GCPManagedControlPlane/a, message: data}
      steps:
        - {action: prune, object: GCPMachineTemplate/t}
