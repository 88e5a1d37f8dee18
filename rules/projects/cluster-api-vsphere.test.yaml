rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: an identity is a Secret if it says so
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereCluster, metadata: {name: a},
          spec: {identityRef: {kind: Secret, name: s}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereCluster, metadata: {name: b},
          spec: {identityRef: {kind: VSphereClusterIdentity, name: s}}}
    expect:
      fields:
        - {object: VSphereCluster/a, path: spec.identityRef.name, value: s-33d8b43a0b}
        - {object: VSphereCluster/b, path: spec.identityRef.name, value: s}

  - name: a cluster identity reads the controller's namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: capv-system}, data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereClusterIdentity, metadata: {
            name: a}, spec: {secretName: s}}
    expect:
      fields:
        - {object: VSphereClusterIdentity/a, path: spec.secretName, value: s-33d8b43a0b}

  - name: a supervisor's machine template is told by its group
    rules: "rule rotated for vmware.infrastructure.cluster.x-k8s.io/VSphereMachineTemplate { rotate on spec change }"
    desired:
      - {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachineTemplate, metadata: {
            name: t}, spec: {template: {spec: {className: a}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: a}, spec: {template: {
              spec: {infrastructureRef: {apiGroup: vmware.infrastructure.cluster.x-k8s.io, kind: VSphereMachineTemplate,
                  name: t}}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: b}, spec: {template: {
              spec: {infrastructureRef: {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachineTemplate,
                  name: t}}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: c}, spec: {template: {
              spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereMachineTemplate,
                  name: t}}}}}
    expect:
      fields:
        - {object: MachineDeployment/a, path: spec.template.spec.infrastructureRef.name, value: t-cadd7de3a4}
        - {object: MachineDeployment/b, path: spec.template.spec.infrastructureRef.name, value: t-cadd7de3a4}
        - {object: MachineDeployment/c, path: spec.template.spec.infrastructureRef.name, value: t}

  - name: a class's cluster template
    rules: "rule rotated for infrastructure.cluster.x-k8s.io/VSphereClusterTemplate { rotate on spec change }"
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereClusterTemplate, metadata: {
            name: t}, spec: {template: {spec: {server: a}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: a}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereClusterTemplate,
                name: t}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: other}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: OtherTemplate,
                name: t}}}}
    expect:
      fields:
        - {object: ClusterClass/a, path: spec.infrastructure.templateRef.name, value: t-bdda324ce3}
        - {object: ClusterClass/other, path: spec.infrastructure.templateRef.name, value: t}

  - name: a machine template is fixed but for empty values
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {numCPUs: 2, folder: '', network: {devices: [{networkName: n}]}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {numCPUs: 2, folder: '', network: {devices: [{networkName: n}]}}}}}
      - {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachineTemplate, metadata: {
            name: refused-2}, spec: {template: {spec: {className: a}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {numCPUs: 4, network: {devices: [{networkName: n}]}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {numCPUs: 2, network: {devices: [{networkName: n,
                      dhcp6: false}]}}}}}
      - {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachineTemplate, metadata: {
            name: refused-2}, spec: {template: {spec: {className: b}}}}
    expect:
      findings:
        - {rule: server, object: VSphereMachineTemplate/refused-1}
        - {rule: server, object: VSphereMachineTemplate/refused-2}

  - name: only v1beta1 has a default power-off mode
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {numCPUs: 2}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {numCPUs: 2}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachineTemplate, metadata: {
            name: refused-2}, spec: {template: {spec: {numCPUs: 2}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {numCPUs: 2, powerOffMode: soft}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereMachineTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {numCPUs: 2, powerOffMode: hard}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachineTemplate, metadata: {
            name: refused-2}, spec: {template: {spec: {numCPUs: 2, powerOffMode: hard}}}}
    expect:
      findings:
        - {rule: server, object: VSphereMachineTemplate/refused-1}
        - {rule: server, object: VSphereMachineTemplate/refused-2}

  - name: what the other kinds cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachine, metadata: {name: refused-1},
          spec: {numCPUs: 2}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachine, metadata: {name: allowed-1},
          spec: {numCPUs: 2}}
      - {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachine, metadata: {
            name: refused-2}, spec: {className: a}}
      - {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachine, metadata: {
            name: allowed-2}, spec: {className: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereClusterTemplate, metadata: {
            name: refused-3}, spec: {template: {spec: {server: a}}}}
      - {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereClusterTemplate, metadata: {
            name: allowed-4}, spec: {template: {spec: {}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereFailureDomain, metadata: {
            name: refused-5}, spec: {zone: {name: a}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachine, metadata: {name: refused-1},
          spec: {numCPUs: 4}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachine, metadata: {name: allowed-1},
          spec: {numCPUs: 2, powerOffMode: soft}}
      - {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachine, metadata: {
            name: refused-2}, spec: {className: b}}
      - {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereMachine, metadata: {
            name: allowed-2}, spec: {className: a, providerID: p}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereClusterTemplate, metadata: {
            name: refused-3}, spec: {template: {spec: {server: b}}}}
      - {apiVersion: vmware.infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereClusterTemplate, metadata: {
            name: allowed-4}, spec: {template: {spec: {controlPlaneEndpoint: {host: a}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereFailureDomain, metadata: {
            name: refused-5}, spec: {zone: {name: b}}}
    expect:
      findings:
        - {rule: server, object: VSphereMachine/refused-1}
        - {rule: server, object: VSphereMachine/refused-2}
        - {rule: server, object: VSphereClusterTemplate/refused-3}
        - {rule: server, object: VSphereFailureDomain/refused-5}
