# `allow-delete` turns the search for a name off, so that only a fact can hold an object.
rules: "rule rotated for ConfigMap, Secret { rotate on data change }"
tests:
  - name: the password file moves, and a realm of the same name does not
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: users}, stringData: {a: b}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: default, annotations: {nginx.ingress.kubernetes.io/auth-secret: users, nginx.ingress.kubernetes.io/auth-realm: users}},
          spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    expect:
      fields:
        - {object: Ingress/web, path: 'metadata.annotations["nginx.ingress.kubernetes.io/auth-secret"]', value: users-b276606472}
        - {object: Ingress/web, path: 'metadata.annotations["nginx.ingress.kubernetes.io/auth-realm"]', value: users}

  - name: a value keeps its namespace
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: ca, namespace: certs}, stringData: {a: b}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: default, annotations: {nginx.ingress.kubernetes.io/auth-tls-secret: certs/ca, nginx.ingress.kubernetes.io/proxy-ssl-secret: certs/ca}},
          spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    expect:
      fields:
        - {object: Ingress/web, path: 'metadata.annotations["nginx.ingress.kubernetes.io/auth-tls-secret"]', value: certs/ca-dc2dfc220d}
        - {object: Ingress/web, path: 'metadata.annotations["nginx.ingress.kubernetes.io/proxy-ssl-secret"]', value: certs/ca-dc2dfc220d}

  - name: a Secret of that name in another namespace is not meant
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: ca}, stringData: {a: b}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: default, annotations: {nginx.ingress.kubernetes.io/auth-tls-secret: certs/ca}},
          spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    expect:
      fields:
        - {object: Ingress/web, path: 'metadata.annotations["nginx.ingress.kubernetes.io/auth-tls-secret"]', value: certs/ca}

  - name: headers and FastCGI parameters move
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {a: b}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: default, annotations: {nginx.ingress.kubernetes.io/custom-headers: default/extra, nginx.ingress.kubernetes.io/auth-proxy-set-headers: default/extra, nginx.ingress.kubernetes.io/fastcgi-params-configmap: extra}},
          spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    expect:
      fields:
        - {object: Ingress/web, path: 'metadata.annotations["nginx.ingress.kubernetes.io/custom-headers"]', value: default/extra-6a9b6b6b96}
        - {object: Ingress/web, path: 'metadata.annotations["nginx.ingress.kubernetes.io/auth-proxy-set-headers"]', value: default/extra-6a9b6b6b96}
        - {object: Ingress/web, path: 'metadata.annotations["nginx.ingress.kubernetes.io/fastcgi-params-configmap"]', value: extra-6a9b6b6b96}

  - name: FastCGI parameters are never those of another namespace
    desired:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: params, namespace: other}, data: {a: b}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: default, annotations: {nginx.ingress.kubernetes.io/fastcgi-params-configmap: other/params}},
          spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    expect:
      fields:
        - {object: Ingress/web, path: 'metadata.annotations["nginx.ingress.kubernetes.io/fastcgi-params-configmap"]', value: other/params}

  - name: FastCGI parameters are held in the Ingress's namespace
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: params, namespace: default, labels: {kmolt.dev/owner: me}, annotations: &free {kmolt.dev/allow-delete: "true"}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: unused, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: default, annotations: {nginx.ingress.kubernetes.io/fastcgi-params-configmap: other/params}},
          spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: ConfigMap/unused}

  - name: the default backend is held
    rules: "import \"std/kubernetes\""
    owner: me
    prune: true
    desired: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
    live:
      - {apiVersion: v1, kind: Service, metadata: {name: errors, namespace: default, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: v1, kind: Service, metadata: {name: errors, namespace: other, labels: {kmolt.dev/owner: me}, annotations: *free}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: default, annotations: {nginx.ingress.kubernetes.io/default-backend: errors}},
          spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    expect:
      steps:
        - {action: create, object: ServiceAccount/app}
        - {action: prune, object: Service/other/errors}
