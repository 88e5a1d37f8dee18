# `allow-delete` turns the search for a name off, so that only a fact can hold an object.
rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: a listener's certificate moves, unless it is of another kind, group or namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: tls}, stringData: {a: b}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
          spec: {gatewayClassName: c, listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: tls}, {kind: Vault, name: tls}, {group: example.com, name: tls}, {name: tls, namespace: other}]}}]}}
    expect:
      fields:
        - {object: Gateway/edge, path: 'spec.listeners[0].tls.certificateRefs[0].name', value: tls-8e56850070}
        - {object: Gateway/edge, path: 'spec.listeners[0].tls.certificateRefs[1].name', value: tls}
        - {object: Gateway/edge, path: 'spec.listeners[0].tls.certificateRefs[2].name', value: tls}
        - {object: Gateway/edge, path: 'spec.listeners[0].tls.certificateRefs[3].name', value: tls}

  - name: a certificate in another namespace moves with its grant
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: certs}, stringData: {a: b}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
          spec: {gatewayClassName: c, listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: tls, namespace: certs}]}}]}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: edge, namespace: certs},
          spec: {from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}],
            to: [{group: "", kind: Secret, name: tls}, {group: "", kind: Service, name: tls}]}}
    expect:
      fields:
        - {object: Gateway/edge, path: 'spec.listeners[0].tls.certificateRefs[0].name', value: tls-8e56850070}
        - {object: ReferenceGrant/certs/edge, path: 'spec.to[0].name', value: tls-8e56850070}
        - {object: ReferenceGrant/certs/edge, path: 'spec.to[1].name', value: tls}

  - name: both kinds of listener set move
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: tls}, stringData: {a: b}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: ListenerSet, metadata: {name: new},
          spec: {parentRef: {name: edge}, listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: tls}]}}]}}
      - {apiVersion: gateway.networking.x-k8s.io/v1alpha1, kind: XListenerSet, metadata: {name: old},
          spec: {parentRef: {name: edge}, listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: tls}]}}]}}
    expect:
      fields:
        - {object: ListenerSet/new, path: 'spec.listeners[0].tls.certificateRefs[0].name', value: tls-8e56850070}
        - {object: XListenerSet/old, path: 'spec.listeners[0].tls.certificateRefs[0].name', value: tls-8e56850070}

  - name: a Gateway's other references go by their kind
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: ca}, stringData: {a: b}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: ca}, data: {a: b}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
          spec: {gatewayClassName: c, listeners: [{name: http, port: 80, protocol: HTTP}],
            infrastructure: {parametersRef: {group: example.com, kind: ConfigMap, name: ca}},
            tls: {backend: {clientCertificateRef: {name: ca}}, frontend: {default: {validation: {caCertificateRefs: [
              {group: "", kind: ConfigMap, name: ca}, {group: "", kind: Secret, name: ca}]}}}}}}
    expect:
      fields:
        - {object: Gateway/edge, path: spec.infrastructure.parametersRef.name, value: ca}
        - {object: Gateway/edge, path: spec.tls.backend.clientCertificateRef.name, value: ca-dc2dfc220d}
        - {object: Gateway/edge, path: 'spec.tls.frontend.default.validation.caCertificateRefs[0].name', value: ca-dacc9a83bc}
        - {object: Gateway/edge, path: 'spec.tls.frontend.default.validation.caCertificateRefs[1].name', value: ca-dc2dfc220d}

  - name: a class's parameters move in the namespace that it gives
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: params, namespace: infra}, data: {a: b}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: infra},
          spec: {controllerName: example.com/c, parametersRef: {group: "", kind: ConfigMap, name: params, namespace: infra}}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: other},
          spec: {controllerName: example.com/c, parametersRef: {group: "", kind: ConfigMap, name: params, namespace: other}}}
    expect:
      fields:
        - {object: GatewayClass/infra, path: spec.parametersRef.name, value: params-420b73d4e6}
        - {object: GatewayClass/other, path: spec.parametersRef.name, value: params}

  - name: a backend's CA and client certificate move
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: ca}, data: {a: b}}
      - {apiVersion: v1, kind: Secret, metadata: {name: client}, stringData: {a: b}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: BackendTLSPolicy, metadata: {name: web},
          spec: {targetRefs: [{group: "", kind: Service, name: ca}],
            validation: {hostname: web.example, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}}}
      - {apiVersion: gateway.networking.x-k8s.io/v1alpha1, kind: XBackend, metadata: {name: api},
          spec: {tls: {clientCertificateRef: {name: client},
            validation: {hostname: api.example, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}}}}
    expect:
      fields:
        - {object: BackendTLSPolicy/web, path: 'spec.validation.caCertificateRefs[0].name', value: ca-dacc9a83bc}
        - {object: BackendTLSPolicy/web, path: 'spec.targetRefs[0].name', value: ca}
        - {object: XBackend/api, path: spec.tls.clientCertificateRef.name, value: client-9657e1bba1}
        - {object: XBackend/api, path: 'spec.tls.validation.caCertificateRefs[0].name', value: ca-dacc9a83bc}

  - name: a route holds its backends, its mirror and a Service that is its parent
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default, labels: {kmolt.dev/owner: me}, annotations: &free {kmolt.dev/allow-delete: "true"}}}
      - {apiVersion: v1, kind: Service, metadata: {name: copy, namespace: shadow, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: copy, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: meshed, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: r, namespace: default},
          spec: {parentRefs: [{group: "", kind: Service, name: meshed}], rules: [{backendRefs: [{name: web}],
            filters: [{type: RequestMirror, requestMirror: {backendRef: {name: copy, namespace: shadow}}}]}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Service/default/copy}

  - name: a route holds its Gateway, and a Gateway its class
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: infra, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: c, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: TCPRoute, metadata: {name: r, namespace: default},
          spec: {parentRefs: [{name: edge, namespace: infra}]}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: inner, namespace: default},
          spec: {gatewayClassName: c}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Gateway/default/edge}
