rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: an identity is a Secret unless it says otherwise
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: a},
          spec: {identityRef: {name: s, cloudName: s}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: b},
          spec: {identityRef: {name: s, type: ClusterIdentity}}}
    expect:
      fields:
        - {object: OpenStackCluster/a, path: spec.identityRef.name, value: s-33d8b43a0b}
        - {object: OpenStackCluster/a, path: spec.identityRef.cloudName, value: s}
        - {object: OpenStackCluster/b, path: spec.identityRef.name, value: s}

  - name: a cluster identity's Secret has a namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ops}, data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: OpenStackClusterIdentity, metadata: {
            name: a}, spec: {secretRef: {name: s, namespace: ops}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: OpenStackClusterIdentity, metadata: {
            name: b}, spec: {secretRef: {name: s, namespace: other}}}
    expect:
      fields:
        - {object: OpenStackClusterIdentity/a, path: spec.secretRef.name, value: s-33d8b43a0b}
        - {object: OpenStackClusterIdentity/b, path: spec.secretRef.name, value: s}

  - name: a machine template keeps its Secret
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: idle, namespace: default, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachineTemplate, metadata: {
            name: a}, spec: {template: {spec: {identityRef: {name: s}}}}}
    expect:
      findings:
        - {rule: kmolt, object: Secret/default/s, message: refers to it}
      steps:
        - {action: prune, object: Secret/default/idle}

  - name: a class's cluster template
    rules: "rule rotated for infrastructure.cluster.x-k8s.io/OpenStackClusterTemplate { rotate on spec change }"
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackClusterTemplate, metadata: {
            name: t}, spec: {template: {spec: {tags: [a]}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: a}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackClusterTemplate,
                name: t}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: other}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OtherTemplate,
                name: t}}}}
    expect:
      fields:
        - {object: ClusterClass/a, path: spec.infrastructure.templateRef.name, value: t-63bf5cb45d}
        - {object: ClusterClass/other, path: spec.infrastructure.templateRef.name, value: t}

  - name: a machine template is fixed, its identity too
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachineTemplate, metadata: {
            name: refused}, spec: {template: {spec: {identityRef: {name: a}, sshKeyName: ''}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachineTemplate, metadata: {
            name: allowed}, spec: {template: {spec: {identityRef: {name: a}, sshKeyName: ''}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachineTemplate, metadata: {
            name: refused}, spec: {template: {spec: {identityRef: {name: b}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachineTemplate, metadata: {
            name: allowed}, spec: {template: {spec: {identityRef: {name: a, type: Secret}, trunk: false}}}}
    expect:
      findings:
        - {rule: server, object: OpenStackMachineTemplate/refused}

  - name: a machine's identity may change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachine, metadata: {name: refused},
          spec: {flavor: a, identityRef: {name: a}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachine, metadata: {name: allowed},
          spec: {flavor: a, identityRef: {name: a}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachine, metadata: {name: refused},
          spec: {flavor: b, identityRef: {name: a}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachine, metadata: {name: allowed},
          spec: {flavor: a, identityRef: {name: b}}}
    expect:
      findings:
        - {rule: server, object: OpenStackMachine/refused}

  - name: a cluster template is fixed but for defaults
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackClusterTemplate, metadata: {
            name: refused}, spec: {template: {spec: {bastion: {}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackClusterTemplate, metadata: {
            name: allowed}, spec: {template: {spec: {bastion: {}}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackClusterTemplate, metadata: {
            name: refused}, spec: {template: {spec: {bastion: {enabled: false}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackClusterTemplate, metadata: {
            name: allowed}, spec: {template: {spec: {bastion: {enabled: true}}}}}
    expect:
      findings:
        - {rule: server, object: OpenStackClusterTemplate/refused}

  - name: what a cluster cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-1},
          spec: {managedSubnets: [{cidr: 10.0.0.0/24}]}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-1},
          spec: {managedSubnets: [{cidr: 10.0.0.0/24}]}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-2},
          spec: {apiServerLoadBalancer: {}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-2},
          spec: {apiServerLoadBalancer: {}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-3},
          spec: {bastion: {}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-3},
          spec: {bastion: {}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-4},
          spec: {bastion: {enabled: false}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-5},
          spec: {managedSecurityGroups: {}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-5},
          spec: {managedSecurityGroups: {}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-6},
          spec: {controlPlaneEndpoint: {host: a}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-1},
          spec: {managedSubnets: [{cidr: 10.0.1.0/24}]}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-1},
          spec: {managedSubnets: [{cidr: 10.0.0.0/24, dnsNameservers: [10.0.0.2]}]}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-2},
          spec: {apiServerLoadBalancer: {enabled: false}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-2},
          spec: {apiServerLoadBalancer: {enabled: true, allowedCIDRs: [10.0.0.0/8]}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-3},
          spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-3},
          spec: {bastion: {enabled: false}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-4},
          spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-5},
          spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: allowed-5},
          spec: {managedSecurityGroups: {allowAllInClusterTraffic: true}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackCluster, metadata: {name: refused-6},
          spec: {controlPlaneEndpoint: {host: b}}}
    expect:
      findings:
        - {rule: server, object: OpenStackCluster/refused-1}
        - {rule: server, object: OpenStackCluster/refused-2}
        - {rule: server, object: OpenStackCluster/refused-3}
        - {rule: server, object: OpenStackCluster/refused-5}
        - {rule: server, object: OpenStackCluster/refused-6}
