rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: an identity's Secret has a namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterIdentity, metadata: {
            name: a}, spec: {clientSecret: {name: s, namespace: ops}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterIdentity, metadata: {
            name: b, namespace: ops}, spec: {clientSecret: {name: s, namespace: other}}}
    expect:
      fields:
        - {object: AzureClusterIdentity/a, path: spec.clientSecret.name, value: s-33d8b43a0b}
        - {object: AzureClusterIdentity/ops/b, path: spec.clientSecret.name, value: s}

  - name: a cluster keeps its identity
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterIdentity, metadata: {
            name: x, namespace: ops, labels: {kmolt.dev/owner: me}}, spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterIdentity, metadata: {
            name: x, namespace: default, labels: {kmolt.dev/owner: me}}, spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: a},
          spec: {identityRef: {name: x, namespace: ops}}}
    expect:
      findings:
        - {rule: kmolt, object: AzureClusterIdentity/ops/x, message: refers to it}
      steps:
        - {action: prune, object: AzureClusterIdentity/default/x}

  - name: a template's generated Secret is known by its name
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: t-azure-json, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: u-azure-json, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: t}, spec: {template: {spec: {vmSize: v}}}}
    expect:
      findings:
        - {rule: kmolt, object: Secret/default/t-azure-json, message: AzureMachineTemplate}
      steps:
        - {action: prune, object: Secret/default/u-azure-json}

  - name: a bootstrap template that names that Secret keeps the template
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: t, labels: {kmolt.dev/owner: me}}, spec: {template: {spec: {vmSize: v}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: u, labels: {kmolt.dev/owner: me}}, spec: {template: {spec: {vmSize: v}}}}
      - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, metadata: {name: a},
          spec: {template: {spec: {files: [{contentFrom: {secret: {name: t-azure-json}}}, {contentFrom: {
                      secret: {name: u}}}]}}}}
    expect:
      findings:
        - {rule: kmolt, object: AzureMachineTemplate/t, message: refers to it}
      steps:
        - {action: prune, object: AzureMachineTemplate/u}

  - name: a class's pool template
    rules: "rule rotated for infrastructure.cluster.x-k8s.io/AzureManagedMachinePoolTemplate { rotate on spec change }"
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePoolTemplate, metadata: {
            name: t}, spec: {template: {spec: {sku: a}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: a}, spec: {workers: {
              machinePools: [{class: p, infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1,
                      kind: AzureManagedMachinePoolTemplate, name: t}}}]}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: other}, spec: {workers: {
              machinePools: [{class: p, infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1,
                      kind: OtherTemplate, name: t}}}]}}}
    expect:
      fields:
        - {object: ClusterClass/a, path: 'spec.workers.machinePools[0].infrastructure.templateRef.name',
            value: t-ba0c44809e}
        - {object: ClusterClass/other, path: 'spec.workers.machinePools[0].infrastructure.templateRef.name',
            value: t}

  - name: a machine template is fixed but for defaults
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {vmSize: a, dataDisks: [{nameSuffix: d, lun: 0,
                    cachingType: ReadWrite}], sshPublicKey: k}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {vmSize: a, dataDisks: [{nameSuffix: d, lun: 0,
                    cachingType: ReadWrite}], sshPublicKey: k}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-2}, spec: {template: {spec: {networkInterfaces: [{subnetName: a, privateIPConfigs: 1}]}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: allowed-2}, spec: {template: {spec: {networkInterfaces: [{subnetName: a, privateIPConfigs: 1}]}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-3}, spec: {template: {spec: {sshPublicKey: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-4}, spec: {template: {spec: {}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-5}, spec: {template: {spec: {osDisk: {}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: allowed-5}, spec: {template: {spec: {osDisk: {}}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {vmSize: b, dataDisks: [{nameSuffix: d}]}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {vmSize: a, dataDisks: [{nameSuffix: d}], sshPublicKey: ''}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-2}, spec: {template: {spec: {subnetName: b}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: allowed-2}, spec: {template: {spec: {subnetName: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-3}, spec: {template: {spec: {sshPublicKey: b}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-4}, spec: {template: {spec: {spotVMOptions: {}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: refused-5}, spec: {template: {spec: {osDisk: {cachingType: ReadWrite}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: allowed-5}, spec: {template: {spec: {osDisk: {cachingType: None, osType: Linux}}}}}
    expect:
      findings:
        - {rule: server, object: AzureMachineTemplate/refused-1}
        - {rule: server, object: AzureMachineTemplate/refused-2}
        - {rule: server, object: AzureMachineTemplate/refused-3}
        - {rule: server, object: AzureMachineTemplate/refused-4}
        - {rule: server, object: AzureMachineTemplate/refused-5}

  - name: what a machine cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachine, metadata: {name: refused},
          spec: {osDisk: {diskSizeGB: 1}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachine, metadata: {name: allowed},
          spec: {osDisk: {diskSizeGB: 1}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachine, metadata: {name: refused},
          spec: {osDisk: {diskSizeGB: 2}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachine, metadata: {name: allowed},
          spec: {osDisk: {diskSizeGB: 1}, additionalTags: {a: b}, identity: None}}
    expect:
      findings:
        - {rule: server, object: AzureMachine/refused}

  - name: what a cluster and its template cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: refused-1},
          spec: {location: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: allowed-1},
          spec: {location: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: refused-2},
          spec: {resourceGroup: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: refused-3},
          spec: {bastionSpec: {azureBastion: {}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, metadata: {
            name: refused-4}, spec: {template: {spec: {location: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, metadata: {
            name: allowed-4}, spec: {template: {spec: {location: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterIdentity, metadata: {
            name: refused-5}, spec: {type: ServicePrincipal}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterIdentity, metadata: {
            name: allowed-5}, spec: {type: ServicePrincipal}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: refused-1},
          spec: {location: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: allowed-1},
          spec: {location: a, azureEnvironment: AzurePublicCloud, resourceGroup: g}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: refused-2},
          spec: {resourceGroup: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: refused-3},
          spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, metadata: {
            name: refused-4}, spec: {template: {spec: {location: b}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterTemplate, metadata: {
            name: allowed-4}, spec: {template: {spec: {location: a, azureEnvironment: AzurePublicCloud}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterIdentity, metadata: {
            name: refused-5}, spec: {type: WorkloadIdentity}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureClusterIdentity, metadata: {
            name: allowed-5}, spec: {type: ServicePrincipal, clientID: c}}
    expect:
      findings:
        - {rule: server, object: AzureCluster/refused-1}
        - {rule: server, object: AzureCluster/refused-2}
        - {rule: server, object: AzureCluster/refused-3}
        - {rule: server, object: AzureClusterTemplate/refused-4}
        - {rule: server, object: AzureClusterIdentity/refused-5}

  - name: what an AKS control plane cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlane, metadata: {
            name: refused-1}, spec: {version: v1.33.2}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlane, metadata: {
            name: allowed-1}, spec: {version: v1.33.2}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlane, metadata: {
            name: refused-2}, spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlane, metadata: {
            name: refused-3}, spec: {aadProfile: {managed: true}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlaneTemplate,
          metadata: {name: refused-4}, spec: {template: {spec: {location: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlaneTemplate,
          metadata: {name: allowed-4}, spec: {template: {spec: {location: a}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlane, metadata: {
            name: refused-1}, spec: {version: v1.33.1}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlane, metadata: {
            name: allowed-1}, spec: {version: v1.34.0, networkPlugin: azure}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlane, metadata: {
            name: refused-2}, spec: {networkPlugin: kubenet}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlane, metadata: {
            name: refused-3}, spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlaneTemplate,
          metadata: {name: refused-4}, spec: {template: {spec: {location: b}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedControlPlaneTemplate,
          metadata: {name: allowed-4}, spec: {template: {spec: {location: a, loadBalancerSKU: Standard}}}}
    expect:
      findings:
        - {rule: server, object: AzureManagedControlPlane/refused-1}
        - {rule: server, object: AzureManagedControlPlane/refused-2}
        - {rule: server, object: AzureManagedControlPlane/refused-3}
        - {rule: server, object: AzureManagedControlPlaneTemplate/refused-4}

  - name: what an AKS pool cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePool, metadata: {
            name: refused-1}, spec: {sku: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePool, metadata: {
            name: allowed-1}, spec: {sku: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePool, metadata: {
            name: refused-2}, spec: {availabilityZones: ['1', '2']}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePool, metadata: {
            name: allowed-2}, spec: {availabilityZones: ['1', '2']}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePoolTemplate, metadata: {
            name: refused-3}, spec: {template: {spec: {maxPods: 30}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePoolTemplate, metadata: {
            name: allowed-3}, spec: {template: {spec: {maxPods: 30}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePool, metadata: {
            name: refused-1}, spec: {sku: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePool, metadata: {
            name: allowed-1}, spec: {sku: a, subnetName: n, osType: Linux}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePool, metadata: {
            name: refused-2}, spec: {availabilityZones: ['1']}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePool, metadata: {
            name: allowed-2}, spec: {availabilityZones: ['2', '1']}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePoolTemplate, metadata: {
            name: refused-3}, spec: {template: {spec: {maxPods: 50}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureManagedMachinePoolTemplate, metadata: {
            name: allowed-3}, spec: {template: {spec: {maxPods: 30, nodeLabels: {a: b}}}}}
    expect:
      findings:
        - {rule: server, object: AzureManagedMachinePool/refused-1}
        - {rule: server, object: AzureManagedMachinePool/refused-2}
        - {rule: server, object: AzureManagedMachinePoolTemplate/refused-3}

  - name: what owns a resource group is not pruned
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, metadata: {name: a,
            labels: {kmolt.dev/owner: me}}, spec: {location: l}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, metadata: {
            name: t, labels: {kmolt.dev/owner: me}}, spec: {template: {spec: {vmSize: v}}}}
    expect:
      findings:
        - {rule: kmolt, object: AzureCluster/a, message: data}
      steps:
        - {action: prune, object: AzureMachineTemplate/t}
