rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: kubeadm's files move, and what the workload cluster resolves does not
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, metadata: {name: a},
          spec: {template: {spec: {files: [{path: /a, contentFrom: {secret: {name: s, key: a}}}]}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: a},
          spec: {kubeadmConfigSpec: {files: [{path: /a, contentFrom: {secret: {name: s, key: a}}}], clusterConfiguration: {
                apiServer: {extraEnvs: [{name: A, valueFrom: {secretKeyRef: {name: s, key: a}}}]}}}}}
    expect:
      fields:
        - {object: KubeadmConfigTemplate/a, path: 'spec.template.spec.files[0].contentFrom.secret.name',
            value: s-33d8b43a0b}
        - {object: KubeadmControlPlane/a, path: 'spec.kubeadmConfigSpec.files[0].contentFrom.secret.name',
            value: s-33d8b43a0b}
        - {object: KubeadmControlPlane/a, path: 'spec.kubeadmConfigSpec.clusterConfiguration.apiServer.extraEnvs[0].valueFrom.secretKeyRef.name',
            value: s}

  - name: a live template that was made from a class is not patched
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, metadata: {name: own},
          spec: {template: {spec: {files: [{path: /a, contentFrom: {secret: {name: s, key: a}}}]}}}}
      - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, metadata: {name: cloned,
            labels: {topology.cluster.x-k8s.io/owned: ''}}, spec: {template: {spec: {files: [{path: /a,
                    contentFrom: {secret: {name: s, key: a}}}]}}}}
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yw==}}
    expect:
      steps:
        - {action: rotate, object: Secret/s-*}
        - {action: repoint, object: KubeadmConfigTemplate/own}

  - name: a resource set tells a ConfigMap from a Secret
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSet, metadata: {name: a}, spec: {
            resources: [{kind: ConfigMap, name: s}, {kind: Secret, name: s}]}}
    expect:
      fields:
        - {object: ClusterResourceSet/a, path: 'spec.resources[0].name', value: s-33d8b43a0b}
        - {object: ClusterResourceSet/a, path: 'spec.resources[1].name', value: s}

  - name: an extension's annotation has a namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, data: {a: Yg==}}
      - {apiVersion: runtime.cluster.x-k8s.io/v1beta2, kind: ExtensionConfig, metadata: {name: a, annotations: {
              runtime.cluster.x-k8s.io/inject-ca-from-secret: ops/s}}, spec: {}}
    expect:
      fields:
        - {object: ExtensionConfig/a, path: 'metadata.annotations["runtime.cluster.x-k8s.io/inject-ca-from-secret"]',
            value: ops/s-33d8b43a0b}

  - name: a cluster keeps its keys and its infrastructure
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: a-ca, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerCluster, metadata: {name: infra,
            labels: {kmolt.dev/owner: me}}, spec: {}}
      - {apiVersion: v1, kind: Secret, metadata: {name: b-ca, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a}, spec: {infrastructureRef: {
              kind: DockerCluster, name: infra}}}
    expect:
      findings:
        - {rule: kmolt, object: Secret/default/a-ca, message: refers to it}
        - {rule: kmolt, object: DockerCluster/infra, message: refers to it}
      steps:
        - {action: prune, object: Secret/default/b-ca}

  - name: a class is in the namespace that the cluster gives
    rules: "rule rotated for cluster.x-k8s.io/ClusterClass { rotate on spec change }"
    desired:
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: t}, spec: {variables: [
              {name: a}]}}
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: a, namespace: shop}, spec: {
            topology: {class: t, classNamespace: default}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: b}, spec: {topology: {
              classRef: {name: t}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: c}, spec: {topology: {
              classRef: {name: t, namespace: other}}}}
    expect:
      fields:
        - {object: Cluster/shop/a, path: spec.topology.class, value: t-10aba4ed7a}
        - {object: Cluster/b, path: spec.topology.classRef.name, value: t-10aba4ed7a}
        - {object: Cluster/c, path: spec.topology.classRef.name, value: t}

  - name: a class's control plane template
    rules: "rule rotated for controlplane.cluster.x-k8s.io/KubeadmControlPlaneTemplate { rotate on spec change }"
    desired:
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, metadata: {
            name: t}, spec: {template: {spec: {kubeadmConfigSpec: {}}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: a}, spec: {controlPlane: {
              templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate,
                name: t}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: other}, spec: {controlPlane: {
              templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: OtherTemplate, name: t}}}}
    expect:
      fields:
        - {object: ClusterClass/a, path: spec.controlPlane.templateRef.name, value: t-142a823b9b}
        - {object: ClusterClass/other, path: spec.controlPlane.templateRef.name, value: t}

  - name: a class's cluster template
    rules: "rule rotated for infrastructure.cluster.x-k8s.io/DockerClusterTemplate { rotate on spec change }"
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerClusterTemplate, metadata: {
            name: t}, spec: {template: {spec: {}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: a}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerClusterTemplate,
                name: t}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: other}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevClusterTemplate,
                name: t}}}}
    expect:
      fields:
        - {object: ClusterClass/a, path: spec.infrastructure.templateRef.name, value: t-9c55266283}
        - {object: ClusterClass/other, path: spec.infrastructure.templateRef.name, value: t}

  - name: a cluster keeps its references, and gets no topology later
    live:
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: refused-1}, spec: {controlPlaneRef: {
              name: a}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: allowed-1}, spec: {controlPlaneRef: {
              name: a}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: refused-2}, spec: {controlPlaneRef: {
              name: a}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: allowed-2}, spec: {controlPlaneRef: {
              name: a}}}
    desired:
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: refused-1}, spec: {paused: true}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: allowed-1}, spec: {controlPlaneRef: {
              name: b}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: refused-2}, spec: {controlPlaneRef: {
              name: a}, topology: {classRef: {name: c}, version: v1.33.0}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: allowed-2, annotations: {
              unsafe.topology.cluster.x-k8s.io/disable-update-class-name-check: ''}}, spec: {controlPlaneRef: {
              name: a}, topology: {classRef: {name: c}, version: v1.33.0}}}
    expect:
      findings:
        - {rule: server, object: Cluster/refused-1}
        - {rule: server, object: Cluster/refused-2}

  - name: a topology's version does not go down
    live:
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: refused-1}, spec: {topology: {
              classRef: {name: c}, version: v1.33.1}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: allowed-1}, spec: {topology: {
              classRef: {name: c}, version: v1.33.1}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: allowed-2}, spec: {topology: {
              classRef: {name: c}, version: v1.33.1}}}
    desired:
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: refused-1}, spec: {topology: {
              classRef: {name: c}, version: v1.33.0}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: allowed-1}, spec: {topology: {
              classRef: {name: c}, version: v1.33.1-rc.1}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: allowed-2, annotations: {
              unsafe.topology.cluster.x-k8s.io/disable-update-version-check: ''}}, spec: {topology: {
              classRef: {name: c}, version: v1.32.0}}}
    expect:
      findings:
        - {rule: server, object: Cluster/refused-1}

  - name: what a control plane cannot change
    live:
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: refused-1},
          spec: {version: v1.32.5}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: allowed-1},
          spec: {version: v1.32.5}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: refused-2},
          spec: {kubeadmConfigSpec: {clusterConfiguration: {certificatesDir: /a}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: allowed-2},
          spec: {kubeadmConfigSpec: {clusterConfiguration: {certificatesDir: /a}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: refused-3},
          spec: {kubeadmConfigSpec: {clusterConfiguration: {etcd: {local: {}}}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: allowed-3},
          spec: {kubeadmConfigSpec: {clusterConfiguration: {etcd: {local: {}}}}}}
    desired:
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: refused-1},
          spec: {version: v1.34.0}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: allowed-1},
          spec: {version: v1.33.9}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: refused-2},
          spec: {kubeadmConfigSpec: {clusterConfiguration: {certificatesDir: /b}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: allowed-2},
          spec: {kubeadmConfigSpec: {clusterConfiguration: {certificatesDir: /a, imageRepository: r.example}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: refused-3},
          spec: {kubeadmConfigSpec: {clusterConfiguration: {etcd: {external: {endpoints: [a]}}}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: allowed-3},
          spec: {kubeadmConfigSpec: {clusterConfiguration: {etcd: {local: {dataDir: /a}}}}}}
    expect:
      findings:
        - {rule: server, object: KubeadmControlPlane/refused-1}
        - {rule: server, object: KubeadmControlPlane/refused-2}
        - {rule: server, object: KubeadmControlPlane/refused-3}

  - name: a control plane template is fixed but for defaults
    live:
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {kubeadmConfigSpec: {verbosity: 1}}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {kubeadmConfigSpec: {verbosity: 1}}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlaneTemplate, metadata: {
            name: allowed-2}, spec: {template: {spec: {machineTemplate: {nodeDrainTimeout: 1m0s}}}}}
    desired:
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {kubeadmConfigSpec: {verbosity: 1, format: ignition}}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {kubeadmConfigSpec: {verbosity: 1, format: cloud-config,
                  joinConfiguration: {nodeRegistration: {imagePullPolicy: IfNotPresent}}}}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlaneTemplate, metadata: {
            name: allowed-2}, spec: {template: {spec: {machineTemplate: {nodeDrainTimeout: 1m}}}}}
    expect:
      findings:
        - {rule: server, object: KubeadmControlPlaneTemplate/refused-1}

  - name: fixed fields of the other core kinds
    live:
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: refused-1}, spec: {
            clusterName: a}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: allowed-1}, spec: {
            clusterName: a}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: refused-2}, spec: {
            infrastructure: {templateRef: {kind: A, name: a}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: allowed-2}, spec: {
            infrastructure: {templateRef: {kind: A, name: a}}}}
      - {apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSet, metadata: {name: refused-3},
          spec: {clusterSelector: {matchLabels: {a: b}}}}
      - {apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSet, metadata: {name: allowed-3},
          spec: {clusterSelector: {matchLabels: {a: b}}}}
      - {apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSet, metadata: {name: refused-4},
          spec: {clusterSelector: {matchLabels: {a: b}}}}
      - {apiVersion: ipam.cluster.x-k8s.io/v1beta2, kind: IPAddressClaim, metadata: {name: refused-5},
          spec: {poolRef: {name: a}}}
    desired:
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: refused-1}, spec: {
            clusterName: b}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: allowed-1}, spec: {
            clusterName: a, replicas: 2}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: refused-2}, spec: {
            infrastructure: {templateRef: {kind: B, name: a}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: allowed-2}, spec: {
            infrastructure: {templateRef: {kind: A, name: b}}}}
      - {apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSet, metadata: {name: refused-3},
          spec: {clusterSelector: {matchLabels: {a: b}}, strategy: Reconcile}}
      - {apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSet, metadata: {name: allowed-3},
          spec: {clusterSelector: {matchLabels: {a: b}}, strategy: ApplyOnce}}
      - {apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSet, metadata: {name: refused-4},
          spec: {clusterSelector: {matchLabels: {a: c}}}}
      - {apiVersion: ipam.cluster.x-k8s.io/v1beta2, kind: IPAddressClaim, metadata: {name: refused-5},
          spec: {poolRef: {name: b}}}
    expect:
      findings:
        - {rule: server, object: MachineDeployment/refused-1}
        - {rule: server, object: ClusterClass/refused-2}
        - {rule: server, object: ClusterResourceSet/refused-3}
        - {rule: server, object: ClusterResourceSet/refused-4}
        - {rule: server, object: IPAddressClaim/refused-5}

  - name: Docker's templates
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachineTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {extraMounts: [{hostPath: /a}]}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachineTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {extraMounts: [{hostPath: /a}]}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerClusterTemplate, metadata: {
            name: refused-2}, spec: {template: {spec: {}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerClusterTemplate, metadata: {
            name: allowed-2}, spec: {template: {spec: {}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevClusterTemplate, metadata: {name: refused-3},
          spec: {template: {spec: {}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachine, metadata: {name: refused-4},
          spec: {customImage: a}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachineTemplate, metadata: {
            name: refused-1}, spec: {template: {spec: {extraMounts: [{hostPath: /a, readOnly: true}]}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachineTemplate, metadata: {
            name: allowed-1}, spec: {template: {spec: {extraMounts: [{hostPath: /a, readOnly: false}]}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerClusterTemplate, metadata: {
            name: refused-2}, spec: {template: {spec: {controlPlaneEndpoint: {port: 443}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerClusterTemplate, metadata: {
            name: allowed-2}, spec: {template: {spec: {controlPlaneEndpoint: {port: 6443}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevClusterTemplate, metadata: {name: refused-3},
          spec: {template: {spec: {controlPlaneEndpoint: {port: 443}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachine, metadata: {name: refused-4},
          spec: {customImage: b}}
    expect:
      findings:
        - {rule: server, object: DockerMachineTemplate/refused-1}
        - {rule: server, object: DockerClusterTemplate/refused-2}
        - {rule: server, object: DevClusterTemplate/refused-3}
        - {rule: server, object: DockerMachine/refused-4}

  - name: a bootstrap template can be edited
    live:
      - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, metadata: {name: allowed},
          spec: {template: {spec: {verbosity: 1}}}}
    desired:
      - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, metadata: {name: allowed},
          spec: {template: {spec: {verbosity: 2}}}}
    expect:
      findings: []

  - name: a cluster and its etcd are not pruned
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a, labels: {kmolt.dev/owner: me}},
          spec: {paused: false}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: stacked,
            labels: {kmolt.dev/owner: me}}, spec: {version: v1.33.0}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: external,
            labels: {kmolt.dev/owner: me}}, spec: {kubeadmConfigSpec: {clusterConfiguration: {etcd: {
                  external: {endpoints: [x]}}}}}}
    expect:
      findings:
        - {rule: kmolt, object: Cluster/a, message: data}
        - {rule: kmolt, object: KubeadmControlPlane/stacked, message: data}
      steps:
        - {action: prune, object: KubeadmControlPlane/external}
