# `allow-delete` turns the search for a name off, so that only a fact can hold an object.
rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: a route's certificate moves in both groups
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: tls}, stringData: {a: b}}
      - {apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: new},
          spec: {routes: [], tls: {secretName: tls, certResolver: tls}}}
      - {apiVersion: traefik.containo.us/v1alpha1, kind: IngressRouteTCP, metadata: {name: old},
          spec: {routes: [], tls: {secretName: tls}}}
    expect:
      fields:
        - {object: IngressRoute/new, path: spec.tls.secretName, value: tls-8e56850070}
        - {object: IngressRoute/new, path: spec.tls.certResolver, value: tls}
        - {object: IngressRouteTCP/old, path: spec.tls.secretName, value: tls-8e56850070}

  - name: a middleware's Secrets move
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: auth}, stringData: {a: b}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: m},
          spec: {basicAuth: {secret: auth}, forwardAuth: {tls: {caSecret: auth}}, rateLimit: {redis: {secret: auth}}}}
    expect:
      fields:
        - {object: Middleware/m, path: spec.basicAuth.secret, value: auth-745ab60505}
        - {object: Middleware/m, path: spec.forwardAuth.tls.caSecret, value: auth-745ab60505}
        - {object: Middleware/m, path: spec.rateLimit.redis.secret, value: auth-745ab60505}

  - name: transports, options and stores move
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: ca}, stringData: {a: b}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: ca}, data: {a: b}}
      - {apiVersion: traefik.io/v1alpha1, kind: ServersTransport, metadata: {name: t},
          spec: {rootCAs: [{secret: ca}, {configMap: ca}], certificatesSecrets: [ca]}}
      - {apiVersion: traefik.io/v1alpha1, kind: TLSOption, metadata: {name: o},
          spec: {clientAuth: {secretNames: [ca]}}}
      - {apiVersion: traefik.io/v1alpha1, kind: TLSStore, metadata: {name: default},
          spec: {defaultCertificate: {secretName: ca}}}
    expect:
      fields:
        - {object: ServersTransport/t, path: 'spec.rootCAs[0].secret', value: ca-dc2dfc220d}
        - {object: ServersTransport/t, path: 'spec.rootCAs[1].configMap', value: ca-dacc9a83bc}
        - {object: ServersTransport/t, path: 'spec.certificatesSecrets[0]', value: ca-dc2dfc220d}
        - {object: TLSOption/o, path: 'spec.clientAuth.secretNames[0]', value: ca-dc2dfc220d}
        - {object: TLSStore/default, path: spec.defaultCertificate.secretName, value: ca-dc2dfc220d}

  - name: a plugin holds the Secrets of its URNs
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: Secret, metadata: {name: token, namespace: default, labels: {kmolt.dev/owner: me}, annotations: &free {kmolt.dev/allow-delete: "true"}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: token, namespace: other, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: m, namespace: default},
          spec: {plugin: {auth: {users: [{password: "urn:k8s:secret:token:key"}]}}}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Secret/other/token}

  - name: a backend is a Service unless it says otherwise
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: Service, metadata: {name: a, namespace: apps, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: a, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: TraefikService, metadata: {name: b, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: b, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: web, namespace: default},
          spec: {routes: [{match: Host(`a`), services: [{name: a, namespace: apps}, {name: b, kind: TraefikService}]}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Service/default/a}
        - {action: prune, object: Service/default/b}

  - name: an HTTP transport is in the Service's namespace
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: traefik.io/v1alpha1, kind: ServersTransport, metadata: {name: t, namespace: apps, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: ServersTransport, metadata: {name: t, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: web, namespace: default},
          spec: {routes: [{match: Host(`a`), services: [{name: a, namespace: apps, serversTransport: t}]}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: ServersTransport/default/t}

  - name: a TCP transport is in the route's namespace
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: traefik.io/v1alpha1, kind: ServersTransportTCP, metadata: {name: t, namespace: apps, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: ServersTransportTCP, metadata: {name: t, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: IngressRouteTCP, metadata: {name: web, namespace: default},
          spec: {routes: [{match: Host(`a`), services: [{name: a, namespace: apps, serversTransport: t}]}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: ServersTransportTCP/apps/t}

  - name: a backend's middleware is in the backend's namespace
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: far, namespace: apps, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: far, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: near, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: near, namespace: apps, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: web, namespace: default},
          spec: {routes: [{match: Host(`a`), services: [{name: a, namespace: apps, middlewares: [{name: far}]},
            {name: b, middlewares: [{name: near}]}]}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Middleware/default/far}
        - {action: prune, object: Middleware/apps/near}

  - name: a qualified name holds an object of this provider only
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: auth, namespace: apps, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: gzip, namespace: apps, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: web, namespace: default},
          spec: {routes: [{match: Host(`a`), middlewares: [{name: apps-auth@kubernetescrd}, {name: apps-gzip@file}]}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Middleware/apps/gzip}

  - name: an Ingress's annotations hold middlewares and TLS options
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: strip-prefix, namespace: team-a, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: auth, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: auth, namespace: team-a, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: TLSOption, metadata: {name: strict, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: default, annotations: {traefik.ingress.kubernetes.io/router.middlewares: 'team-a-strip-prefix@kubernetescrd, default-auth@kubernetescrd', traefik.ingress.kubernetes.io/router.tls.options: default-strict@kubernetescrd}},
          spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Middleware/team-a/auth}

  - name: a Service's annotations hold its transport and middlewares
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: traefik.containo.us/v1alpha1, kind: ServersTransport, metadata: {name: mtls, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: retry, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: unused, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default, annotations: {traefik.ingress.kubernetes.io/service.serverstransport: default-mtls@kubernetescrd, traefik.ingress.kubernetes.io/service.middlewares: default-retry@kubernetescrd}}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Middleware/unused}

  - name: an HTTPRoute's extension holds a middleware
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: auth, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: auth, namespace: other, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: r, namespace: default},
          spec: {rules: [{filters: [{type: ExtensionRef, extensionRef: {group: traefik.io, kind: Middleware, name: auth}}]}]}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Middleware/other/auth}
