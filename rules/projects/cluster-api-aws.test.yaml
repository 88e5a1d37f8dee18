rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: an EKS template's files move
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: NodeadmConfigTemplate, metadata: {name: a},
          spec: {template: {spec: {files: [{path: /a, contentFrom: {secret: {name: s, key: a}}}]}}}}
    expect:
      fields:
        - {object: NodeadmConfigTemplate/a, path: 'spec.template.spec.files[0].contentFrom.secret.name',
            value: s-33d8b43a0b}

  - name: ROSA's credentials and issuer
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: s, namespace: default}, data: {a: Yg==}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: ROSAControlPlane, metadata: {name: a},
          spec: {credentialsSecretRef: {name: s}, externalAuthProviders: [{name: s, issuer: {issuerCertificateAuthority: {
                    name: s}}}]}}
    expect:
      fields:
        - {object: ROSAControlPlane/a, path: spec.credentialsSecretRef.name, value: s-33d8b43a0b}
        - {object: ROSAControlPlane/a, path: 'spec.externalAuthProviders[0].issuer.issuerCertificateAuthority.name',
            value: s-33d8b43a0b}

  - name: an identity keeps its Secret, and a cluster its identity
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: capa-system, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterRoleIdentity, metadata: {
            name: x, labels: {kmolt.dev/owner: me}}, spec: {roleARN: r}}
      - {apiVersion: v1, kind: Secret, metadata: {name: idle, namespace: capa-system, labels: {kmolt.dev/owner: me}},
          data: {a: Yg==}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterControllerIdentity, metadata: {
            name: x, labels: {kmolt.dev/owner: me}}, spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterStaticIdentity, metadata: {
            name: a}, spec: {secretRef: s}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: a}, spec: {
            identityRef: {kind: AWSClusterRoleIdentity, name: x}}}
    expect:
      findings:
        - {rule: kmolt, object: Secret/capa-system/s, message: refers to it}
        - {rule: kmolt, object: AWSClusterRoleIdentity/x, message: refers to it}
      steps:
        - {action: prune, object: Secret/capa-system/idle}
        - {action: prune, object: AWSClusterControllerIdentity/x}

  - name: a class's cluster template
    rules: "rule rotated for infrastructure.cluster.x-k8s.io/AWSClusterTemplate { rotate on spec change }"
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, metadata: {name: t},
          spec: {template: {spec: {region: a}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: a}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate,
                name: t}}}}
      - {apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: other}, spec: {infrastructure: {
              templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: OtherTemplate,
                name: t}}}}
    expect:
      fields:
        - {object: ClusterClass/a, path: spec.infrastructure.templateRef.name, value: t-2a419e491b}
        - {object: ClusterClass/other, path: spec.infrastructure.templateRef.name, value: t}

  - name: a machine template is fixed but for defaults
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: refused-1},
          spec: {template: {spec: {instanceType: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: allowed-1},
          spec: {template: {spec: {instanceType: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: refused-2},
          spec: {template: {spec: {instanceType: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: refused-3},
          spec: {template: {spec: {instanceType: a}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: refused-1},
          spec: {template: {spec: {instanceType: b}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: allowed-1},
          spec: {template: {spec: {instanceType: a, hostAffinity: default, ami: {}, iamInstanceProfile: ''}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: refused-2},
          spec: {template: {spec: {instanceType: a, spotMarketOptions: {}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: refused-3},
          spec: {template: {spec: {instanceType: a, sshKeyName: ''}}}}
    expect:
      findings:
        - {rule: server, object: AWSMachineTemplate/refused-1}
        - {rule: server, object: AWSMachineTemplate/refused-2}
        - {rule: server, object: AWSMachineTemplate/refused-3}

  - name: its metadata options may be set once
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: allowed-1},
          spec: {template: {spec: {}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: refused-2},
          spec: {template: {spec: {instanceMetadataOptions: {httpTokens: required}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: allowed-2},
          spec: {template: {spec: {instanceMetadataOptions: {httpTokens: required}}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: allowed-1},
          spec: {template: {spec: {instanceMetadataOptions: {httpTokens: required}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: refused-2},
          spec: {template: {spec: {instanceMetadataOptions: {httpTokens: optional}}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: allowed-2},
          spec: {template: {spec: {instanceMetadataOptions: {httpTokens: required, httpEndpoint: enabled}}}}}
    expect:
      findings:
        - {rule: server, object: AWSMachineTemplate/refused-2}

  - name: a cluster template is fixed but for defaults
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, metadata: {name: refused},
          spec: {template: {spec: {region: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, metadata: {name: allowed},
          spec: {template: {spec: {region: a}}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, metadata: {name: refused},
          spec: {template: {spec: {region: b}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, metadata: {name: allowed},
          spec: {template: {spec: {region: a, identityRef: {kind: AWSClusterControllerIdentity, name: default},
                controlPlaneLoadBalancer: {scheme: internet-facing}}}}}
    expect:
      findings:
        - {rule: server, object: AWSClusterTemplate/refused}

  - name: what a cluster cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-1},
          spec: {region: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: allowed-1},
          spec: {region: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-2},
          spec: {network: {vpc: {id: a}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-3},
          spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-4},
          spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-5},
          spec: {controlPlaneEndpoint: {host: a}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-1},
          spec: {region: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: allowed-1},
          spec: {region: a, network: {vpc: {id: v}}, controlPlaneLoadBalancer: {scheme: internet-facing}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-2},
          spec: {network: {vpc: {id: b}}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-3},
          spec: {controlPlaneLoadBalancer: {scheme: internal}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-4},
          spec: {controlPlaneLoadBalancer: {name: a}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: refused-5},
          spec: {controlPlaneEndpoint: {host: b}}}
    expect:
      findings:
        - {rule: server, object: AWSCluster/refused-1}
        - {rule: server, object: AWSCluster/refused-2}
        - {rule: server, object: AWSCluster/refused-3}
        - {rule: server, object: AWSCluster/refused-4}
        - {rule: server, object: AWSCluster/refused-5}

  - name: what an EKS control plane cannot change
    live:
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-1}, spec: {version: '1.33'}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: allowed-1}, spec: {version: '1.33'}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-2}, spec: {eksClusterName: a}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: allowed-2}, spec: {eksClusterName: a}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-3}, spec: {encryptionConfig: {provider: a}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: allowed-3}, spec: {encryptionConfig: {provider: a}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-4}, spec: {accessConfig: {authenticationMode: api_and_config_map}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: allowed-4}, spec: {accessConfig: {authenticationMode: api_and_config_map}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-5}, spec: {}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, metadata: {
            name: refused-6}, spec: {template: {spec: {region: a}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, metadata: {
            name: allowed-6}, spec: {template: {spec: {region: a}}}}
    desired:
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-1}, spec: {version: '1.32'}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: allowed-1}, spec: {version: v1.34.0}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-2}, spec: {eksClusterName: b}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: allowed-2}, spec: {}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-3}, spec: {}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: allowed-3}, spec: {encryptionConfig: {provider: a, resources: [secrets]}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-4}, spec: {accessConfig: {authenticationMode: config_map}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: allowed-4}, spec: {accessConfig: {authenticationMode: api}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: refused-5}, spec: {network: {vpc: {ipv6: {}}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, metadata: {
            name: refused-6}, spec: {template: {spec: {region: b}}}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, metadata: {
            name: allowed-6}, spec: {template: {spec: {region: a, sshKeyName: k}}}}
    expect:
      findings:
        - {rule: server, object: AWSManagedControlPlane/refused-1}
        - {rule: server, object: AWSManagedControlPlane/refused-2}
        - {rule: server, object: AWSManagedControlPlane/refused-3}
        - {rule: server, object: AWSManagedControlPlane/refused-4}
        - {rule: server, object: AWSManagedControlPlane/refused-5}
        - {rule: server, object: AWSManagedControlPlaneTemplate/refused-6}

  - name: what pools cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedMachinePool, metadata: {
            name: refused-1}, spec: {diskSize: 1}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedMachinePool, metadata: {
            name: allowed-1}, spec: {diskSize: 1}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedMachinePool, metadata: {
            name: refused-2}, spec: {subnetIDs: [a]}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedMachinePool, metadata: {
            name: refused-3}, spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSFargateProfile, metadata: {name: refused-4},
          spec: {subnetIDs: [a]}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSFargateProfile, metadata: {name: allowed-4},
          spec: {subnetIDs: [a]}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: ROSAMachinePool, metadata: {name: refused-5},
          spec: {additionalTags: {a: b}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedMachinePool, metadata: {
            name: refused-1}, spec: {diskSize: 2}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedMachinePool, metadata: {
            name: allowed-1}, spec: {diskSize: 1, amiType: AL2_x86_64, roleName: r, subnetIDs: []}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedMachinePool, metadata: {
            name: refused-2}, spec: {subnetIDs: [b]}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedMachinePool, metadata: {
            name: refused-3}, spec: {awsLaunchTemplate: {}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSFargateProfile, metadata: {name: refused-4},
          spec: {subnetIDs: [b]}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSFargateProfile, metadata: {name: allowed-4},
          spec: {subnetIDs: [a], additionalTags: {a: b}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: ROSAMachinePool, metadata: {name: refused-5},
          spec: {additionalTags: {a: c}}}
    expect:
      findings:
        - {rule: server, object: AWSManagedMachinePool/refused-1}
        - {rule: server, object: AWSManagedMachinePool/refused-2}
        - {rule: server, object: AWSManagedMachinePool/refused-3}
        - {rule: server, object: AWSFargateProfile/refused-4}
        - {rule: server, object: ROSAMachinePool/refused-5}

  - name: what machines and identities cannot change
    live:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, metadata: {name: refused-1},
          spec: {instanceType: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, metadata: {name: allowed-1},
          spec: {instanceType: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterStaticIdentity, metadata: {
            name: refused-2}, spec: {secretRef: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterStaticIdentity, metadata: {
            name: allowed-2}, spec: {secretRef: a}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterRoleIdentity, metadata: {
            name: refused-3}, spec: {sourceIdentityRef: {name: a}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterRoleIdentity, metadata: {
            name: allowed-3}, spec: {sourceIdentityRef: {name: a}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterControllerIdentity, metadata: {
            name: refused-4}, spec: {allowedNamespaces: {list: [a]}}}
    desired:
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, metadata: {name: refused-1},
          spec: {instanceType: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, metadata: {name: allowed-1},
          spec: {instanceType: a, providerID: p, additionalTags: {a: b}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterStaticIdentity, metadata: {
            name: refused-2}, spec: {secretRef: b}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterStaticIdentity, metadata: {
            name: allowed-2}, spec: {secretRef: a, allowedNamespaces: {}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterRoleIdentity, metadata: {
            name: refused-3}, spec: {}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterRoleIdentity, metadata: {
            name: allowed-3}, spec: {sourceIdentityRef: {name: b}}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterControllerIdentity, metadata: {
            name: refused-4}, spec: {allowedNamespaces: {list: [b]}}}
    expect:
      findings:
        - {rule: server, object: AWSMachine/refused-1}
        - {rule: server, object: AWSClusterStaticIdentity/refused-2}
        - {rule: server, object: AWSClusterRoleIdentity/refused-3}
        - {rule: server, object: AWSClusterControllerIdentity/refused-4}

  - name: a managed control plane is not pruned
    rules: "kinds unused { Pod }"
    owner: me
    prune: true
    live:
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {
            name: a, labels: {kmolt.dev/owner: me}}, spec: {region: r}}
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: t,
            labels: {kmolt.dev/owner: me}}, spec: {template: {spec: {instanceType: a}}}}
    expect:
      findings:
        - {rule: kmolt, object: AWSManagedControlPlane/a, message: data}
      steps:
        - {action: prune, object: AWSMachineTemplate/t}
