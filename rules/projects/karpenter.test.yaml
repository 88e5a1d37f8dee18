tests:
  - name: a pool moves to a new EC2NodeClass, and its claims and other pools stay
    rules: "rule rotated for karpenter.k8s.aws/EC2NodeClass, karpenter.azure.com/AKSNodeClass { rotate on spec change }"
    live:
      - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: a},
         spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: general},
         requirements: []}}}}
      - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: b},
         spec: {template: {spec: {nodeClassRef: {group: karpenter.azure.com, kind: AKSNodeClass, name: general},
         requirements: []}}}}
      - {apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: a-x7k2p},
         spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: general}, requirements: []}}
    desired:
      - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: general}, spec: {role: node}}
    expect:
      fields:
        - {object: NodePool/a, path: spec.template.spec.nodeClassRef.name, value: general-ab707cef7e}
        - {object: NodePool/b, path: spec.template.spec.nodeClassRef.name, value: general}
        - {object: NodeClaim/a-x7k2p, path: spec.nodeClassRef.name, value: general}

  - name: a pool moves to a new AKSNodeClass
    rules: "rule rotated for karpenter.k8s.aws/EC2NodeClass, karpenter.azure.com/AKSNodeClass { rotate on spec change }"
    live:
      - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: a},
         spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: general},
         requirements: []}}}}
      - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: b},
         spec: {template: {spec: {nodeClassRef: {group: karpenter.azure.com, kind: AKSNodeClass, name: general},
         requirements: []}}}}
    desired:
      - {apiVersion: karpenter.azure.com/v1beta1, kind: AKSNodeClass, metadata: {name: general},
         spec: {osDiskSizeGB: 64}}
    expect:
      fields:
        - {object: NodePool/a, path: spec.template.spec.nodeClassRef.name, value: general}
        - {object: NodePool/b, path: spec.template.spec.nodeClassRef.name, value: general-49af65746e}

  - name: a claim holds its class
    owner: me
    prune: true
    live:
      - {apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: a-x7k2p},
         spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: general}, requirements: []}}
      - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: general,
         labels: {kmolt.dev/owner: me}}, spec: {role: node}}
      - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: spare, labels: {kmolt.dev/owner: me}},
         spec: {role: node}}
    expect:
      steps: [{action: prune, object: EC2NodeClass/spare}]

  - name: only an empty pool is pruned
    owner: me
    prune: true
    live:
      - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: a, labels: {kmolt.dev/owner: me}},
         spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: general},
         requirements: []}}}, status: {nodes: 3}}
      - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: b, labels: {kmolt.dev/owner: me}},
         spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: general},
         requirements: []}}}, status: {resources: {nodes: "3"}}}
      - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: c, labels: {kmolt.dev/owner: me}},
         spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: general},
         requirements: []}}}, status: {nodes: 0, resources: {nodes: "0"}}}
    expect:
      steps: [{action: prune, object: NodePool/c}]

  - name: a buffer holds its template
    owner: me
    prune: true
    live:
      - {apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityBuffer, metadata: {name: spare},
         spec: {podTemplateRef: {name: a}, replicas: 1}}
      - {apiVersion: v1, kind: PodTemplate, metadata: {name: a, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: v1, kind: PodTemplate, metadata: {name: b, labels: {kmolt.dev/owner: me}}}
    expect:
      steps: [{action: prune, object: PodTemplate/b}]

  - name: a buffer holds only the kind of workload that it names
    owner: me
    prune: true
    live:
      - {apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityBuffer, metadata: {name: spare},
         spec: {scalableRef: {apiGroup: apps, kind: Deployment, name: web}, percentage: 10}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web, labels: {kmolt.dev/owner: me}}}
    expect:
      steps: [{action: prune, object: StatefulSet/web}]
