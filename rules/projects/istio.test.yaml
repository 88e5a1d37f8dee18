# `allow-delete` turns the search for a name off, so that only a fact can hold an object.
rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: a credential moves in the Gateway's namespace and in istio-system
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: rsa}, stringData: {a: b}}
      - {apiVersion: v1, kind: Secret, metadata: {name: ecdsa, namespace: istio-system}, stringData: {a: b}}
      - {apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: edge, namespace: default},
          spec: {servers: [{hosts: ["*"], port: {name: https, number: 443, protocol: HTTPS},
            tls: {mode: SIMPLE, credentialNames: [rsa, ecdsa]}}]}}
    expect:
      fields:
        - {object: Gateway/edge, path: 'spec.servers[0].tls.credentialNames[0]', value: rsa-50b59c2fa0}
        - {object: Gateway/edge, path: 'spec.servers[0].tls.credentialNames[1]', value: ecdsa-0f7bbd6379}

  - name: a CA that is named moves with the certificate
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: tls}, stringData: {a: b}}
      - {apiVersion: v1, kind: Secret, metadata: {name: ca}, stringData: {a: b}}
      - {apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: edge, namespace: default},
          spec: {servers: [{hosts: ["*"], port: {name: https, number: 443, protocol: HTTPS},
            tls: {mode: MUTUAL, credentialName: tls, caCertCredentialName: ca}}]}}
    expect:
      fields:
        - {object: Gateway/edge, path: 'spec.servers[0].tls.credentialName', value: tls-8e56850070}
        - {object: Gateway/edge, path: 'spec.servers[0].tls.caCertCredentialName', value: ca-dc2dfc220d}

  - name: a credential and its companion are held in any namespace
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: ingress, labels: {kmolt.dev/owner: me}, annotations: &free {kmolt.dev/allow-delete: "true"}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: tls-cacert, namespace: ingress, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Secret, metadata: {name: unused, namespace: ingress, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: edge, namespace: default},
          spec: {servers: [{hosts: ["*"], port: {name: https, number: 443, protocol: HTTPS},
            tls: {mode: MUTUAL, credentialName: tls}}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Secret/ingress/unused}

  - name: a server that asks for no client certificate has no companion
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: tls-cacert, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: edge, namespace: default},
          spec: {servers: [{hosts: ["*"], port: {name: https, number: 443, protocol: HTTPS},
            tls: {mode: SIMPLE, credentialName: tls}}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Secret/tls-cacert}

  - name: a workloadSelector confines a credential to its namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: client, namespace: istio-system}, stringData: {a: b}}
      - {apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: egress, namespace: default},
          spec: {host: api.example, trafficPolicy: {tls: {mode: MUTUAL, credentialName: "client"}}}}
      - {apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: sidecar, namespace: default},
          spec: {host: api.example, workloadSelector: {matchLabels: {app: a}},
            trafficPolicy: {tls: {mode: MUTUAL, credentialName: "client"}}}}
    expect:
      fields:
        - {object: DestinationRule/egress, path: spec.trafficPolicy.tls.credentialName, value: client-9657e1bba1}
        - {object: DestinationRule/sidecar, path: spec.trafficPolicy.tls.credentialName, value: client}

  - name: a URI holds what its scheme says
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: ca, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Secret, metadata: {name: ca, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Secret, metadata: {name: client, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: a, namespace: default},
          spec: {host: api.example, workloadSelector: {matchLabels: {app: a}},
            trafficPolicy: {tls: {mode: MUTUAL, credentialName: "configmap://default/ca"}}}}
      - {apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: b, namespace: default},
          spec: {host: api.example, workloadSelector: {matchLabels: {app: a}},
            trafficPolicy: {tls: {mode: MUTUAL, credentialName: "kubernetes://client"}}}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Secret/ca}

  - name: a plugin's pull secret moves
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: pull}, stringData: {a: b}}
      - {apiVersion: extensions.istio.io/v1alpha1, kind: WasmPlugin, metadata: {name: p},
          spec: {url: "oci://r.example/p", imagePullSecret: pull}}
    expect:
      fields:
        - {object: WasmPlugin/p, path: spec.imagePullSecret, value: pull-a72a48aa10}

  - name: a bootstrap override moves
    desired:
      - {apiVersion: security.istio.io/v1, kind: PeerAuthentication, metadata: {name: default, namespace: default},
          spec: {}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: boot}, data: {a: b}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default},
          spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: web, image: web}]},
            metadata: {labels: {app: web}, annotations: {sidecar.istio.io/bootstrapOverride: boot}}}}}
    expect:
      fields:
        - {object: Deployment/web, path: 'spec.template.metadata.annotations["sidecar.istio.io/bootstrapOverride"]', value: boot-b2b9639ef1}

  - name: a sidecar's volumes are held
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: certs, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: lua, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: certs, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: security.istio.io/v1, kind: PeerAuthentication, metadata: {name: default, namespace: default},
          spec: {}}
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default},
          spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: web, image: web}]},
            metadata: {labels: {app: web}, annotations: {sidecar.istio.io/userVolume: '{"a": {"secret": {"secretName": "certs"}}, "b": {"configMap": {"items": [{"key": "k", "path": "p"}], "name": "lua"}}}'}}}}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: ConfigMap/certs}

  - name: a destination holds a Service by its short or full name
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: Service, metadata: {name: a, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: b, namespace: apps, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: b, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: v, namespace: default},
          spec: {http: [{route: [{destination: {host: a}}, {destination: {host: b.apps.svc.cluster.local}}]}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Service/default/b}

  - name: a VirtualService holds its gateways and delegates
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: a, namespace: infra, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: b, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: c, namespace: infra, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: a, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: d, namespace: apps, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: v, namespace: default},
          spec: {gateways: [infra/a, ./b, c.infra.svc.cluster.local], http: [{delegate: {name: d, namespace: apps}}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Gateway/default/a}

  - name: a Gateway of the class istio owns its Service
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: Service, metadata: {name: edge-istio, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: other-istio, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: security.istio.io/v1, kind: PeerAuthentication, metadata: {name: default, namespace: default},
          spec: {}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: default},
          spec: {gatewayClassName: istio}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: other, namespace: default},
          spec: {gatewayClassName: other}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Service/other-istio}

  - name: a policy holds the kind that it targets
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: web, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: security.istio.io/v1, kind: AuthorizationPolicy, metadata: {name: p, namespace: default},
          spec: {targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: web}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Service/web}
