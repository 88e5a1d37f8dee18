rules: |
  rule rotated for ConfigMap, Secret { rotate on data change }
tests:
  - name: an Issuer's Secrets move, and a Vault role of the same name stays
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: cert-manager.io/v1
        kind: Issuer
        metadata: {name: dns}
        spec: {acme: {server: "https://acme.example", privateKeySecretRef: {name: key},
          solvers: [{dns01: {cloudflare: {apiTokenSecretRef: {name: s, key: k}}}}]}}
      - apiVersion: cert-manager.io/v1
        kind: Issuer
        metadata: {name: vault}
        spec: {vault: {server: v, path: p, auth: {clientCertificate: {name: s, secretName: s}}}}
    expect:
      fields:
        - object: Issuer/dns
          path: 'spec.acme.solvers[0].dns01.cloudflare.apiTokenSecretRef.name'
          value: s-e8fe6a3ead
        - {object: Issuer/vault, path: spec.vault.auth.clientCertificate.secretName, value: s-e8fe6a3ead}
        - {object: Issuer/vault, path: spec.vault.auth.clientCertificate.name, value: s}

  - name: a live ClusterIssuer follows a Secret in cert-manager's namespace
    live:
      - {apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: ca}, spec: {ca: {secretName: s}}}
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: cert-manager}, data: {k: dg==}}
    expect:
      fields:
        - {object: ClusterIssuer/ca, path: spec.ca.secretName, value: s-e8fe6a3ead}

  - name: a live ClusterIssuer does not follow one elsewhere
    live:
      - {apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: ca}, spec: {ca: {secretName: s}}}
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, data: {k: dg==}}
    expect:
      steps: [{action: create, object: Secret/shop/s-*}]

  - name: a keystore's password moves
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: c}
        spec: {dnsNames: [a.example], secretName: tls, issuerRef: {name: ca}, keystores: {pkcs12: {create: true,
          passwordSecretRef: {name: s, key: k}}}}
    expect:
      fields:
        - {object: Certificate/c, path: spec.keystores.pkcs12.passwordSecretRef.name, value: s-e8fe6a3ead}

  - name: a Certificate's own Secret stays
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: c}
        spec: {dnsNames: [a.example], secretName: s, issuerRef: {name: ca}}
    expect:
      fields:
        - {object: Certificate/c, path: spec.secretName, value: s}

  - name: a generated account key stays
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: cert-manager.io/v1
        kind: Issuer
        metadata: {name: i}
        spec: {acme: {server: "https://acme.example", privateKeySecretRef: {name: s}}}
    expect:
      fields:
        - {object: Issuer/i, path: spec.acme.privateKeySecretRef.name, value: s}

  - name: a supplied account key moves
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: cert-manager.io/v1
        kind: Issuer
        metadata: {name: i}
        spec: {acme: {server: "https://acme.example", privateKeySecretRef: {name: s},
          disableAccountKeyGeneration: true}}
    expect:
      fields:
        - {object: Issuer/i, path: spec.acme.privateKeySecretRef.name, value: s-e8fe6a3ead}

  - name: an Ingress with an issuer keeps its Secret's name
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: web, annotations: {cert-manager.io/cluster-issuer: ca}}
        spec: {tls: [{hosts: [a.example], secretName: s}]}
    expect:
      fields:
        - {object: Ingress/web, path: 'spec.tls[0].secretName', value: s}

  - name: one without an issuer, or without hosts, moves
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: plain}
        spec: {tls: [{hosts: [a.example], secretName: s}]}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: hostless, annotations: {cert-manager.io/cluster-issuer: ca}}
        spec: {tls: [{secretName: s}]}
    expect:
      fields:
        - {object: Ingress/plain, path: 'spec.tls[0].secretName', value: s-e8fe6a3ead}
        - {object: Ingress/hostless, path: 'spec.tls[0].secretName', value: s-e8fe6a3ead}

  - name: a Gateway with an issuer keeps its Secret's name
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: web, annotations: {cert-manager.io/cluster-issuer: ca}}
        spec: {gatewayClassName: g, listeners: [{name: web, port: 443, protocol: HTTPS, hostname: a.example,
          tls: {certificateRefs: [{name: s}]}}]}
    expect:
      fields:
        - {object: Gateway/web, path: 'spec.listeners[0].tls.certificateRefs[0].name', value: s}

  - name: a listener that cert-manager passes over moves
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: certs}, data: {k: dg==}}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: ignored, annotations: {cert-manager.io/cluster-issuer: ca,
          cert-manager.io/ignore-tls-listeners: "other, web"}}
        spec: {gatewayClassName: g, listeners: [{name: web, port: 443, protocol: HTTPS, hostname: a.example,
          tls: {certificateRefs: [{name: s}]}}]}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: hostless, annotations: {cert-manager.io/cluster-issuer: ca}}
        spec: {gatewayClassName: g, listeners: [{name: web, port: 443, protocol: HTTPS,
          tls: {certificateRefs: [{name: s}]}}]}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: far, annotations: {cert-manager.io/cluster-issuer: ca}}
        spec: {gatewayClassName: g, listeners: [{name: web, port: 443, protocol: HTTPS, hostname: a.example,
          tls: {certificateRefs: [{name: s, namespace: certs}]}}]}
    expect:
      fields:
        - {object: Gateway/ignored, path: 'spec.listeners[0].tls.certificateRefs[0].name', value: s-e8fe6a3ead}
        - {object: Gateway/hostless, path: 'spec.listeners[0].tls.certificateRefs[0].name', value: s-e8fe6a3ead}
        - {object: Gateway/far, path: 'spec.listeners[0].tls.certificateRefs[0].name', value: s-e8fe6a3ead}

  - name: the injector's Secret moves
    desired:
      - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, data: {k: dg==}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: w, annotations: {cert-manager.io/inject-ca-from-secret: shop/s}}
    expect:
      fields:
        - object: ValidatingWebhookConfiguration/w
          path: 'metadata.annotations["cert-manager.io/inject-ca-from-secret"]'
          value: shop/s-e8fe6a3ead

  - name: an issuer is named by kind and group
    rules: |
      rule rotated for cert-manager.io/Issuer { rotate on spec change }
    desired:
      - {apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: ca}, spec: {selfSigned: {}}}
      - apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: own}
        spec: {dnsNames: [a.example], secretName: a, issuerRef: {name: ca}}
      - apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: cluster}
        spec: {dnsNames: [a.example], secretName: b, issuerRef: {name: ca, kind: ClusterIssuer}}
      - apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: foreign}
        spec: {dnsNames: [a.example], secretName: c, issuerRef: {name: ca, kind: Issuer, group: example.com}}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: own, annotations: {cert-manager.io/issuer: ca}}
        spec: {tls: [{hosts: [a.example], secretName: s}]}
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: foreign, annotations: {cert-manager.io/issuer: ca, cert-manager.io/issuer-group: example.com}}
        spec: {tls: [{hosts: [a.example], secretName: s}]}
    expect:
      fields:
        - {object: Certificate/own, path: spec.issuerRef.name, value: ca-3a033c59c5}
        - {object: Certificate/cluster, path: spec.issuerRef.name, value: ca}
        - {object: Certificate/foreign, path: spec.issuerRef.name, value: ca}
        - {object: Ingress/own, path: 'metadata.annotations["cert-manager.io/issuer"]', value: ca-3a033c59c5}
        - {object: Ingress/foreign, path: 'metadata.annotations["cert-manager.io/issuer"]', value: ca}

  - name: a request cannot change
    live:
      - apiVersion: cert-manager.io/v1
        kind: CertificateRequest
        metadata: {name: r}
        spec: {request: b2xk, issuerRef: {name: ca}}
    desired:
      - apiVersion: cert-manager.io/v1
        kind: CertificateRequest
        metadata: {name: r}
        spec: {request: bmV3, issuerRef: {name: ca}}
    expect:
      findings: [{rule: server, severity: deny}]

  - name: nor can what it asks for
    live:
      - apiVersion: cert-manager.io/v1
        kind: CertificateRequest
        metadata: {name: r}
        spec: {request: b2xk, issuerRef: {name: ca}}
    desired:
      - apiVersion: cert-manager.io/v1
        kind: CertificateRequest
        metadata: {name: r}
        spec: {request: b2xk, issuerRef: {name: ca}, isCA: true}
    expect:
      findings: [{rule: server, severity: deny}]

  - name: a request may spell out a default and leave its requester out
    live:
      - apiVersion: cert-manager.io/v1
        kind: CertificateRequest
        metadata: {name: r}
        spec: {request: b2xk, issuerRef: {name: ca}, duration: 1h0m0s, username: me}
    desired:
      - apiVersion: cert-manager.io/v1
        kind: CertificateRequest
        metadata: {name: r}
        spec: {request: b2xk, issuerRef: {name: ca}, isCA: false, duration: 60m}
    expect:
      findings: []

  - name: an Order's request and a Challenge's token are fixed
    live:
      - apiVersion: acme.cert-manager.io/v1
        kind: Order
        metadata: {name: o}
        spec: {issuerRef: {name: ca}, request: b2xk}
      - apiVersion: acme.cert-manager.io/v1
        kind: Challenge
        metadata: {name: c}
        spec: {url: u, authorizationURL: a, dnsName: a.example, type: DNS-01, key: k, token: old,
          issuerRef: {name: ca}, solver: {}}
    desired:
      - apiVersion: acme.cert-manager.io/v1
        kind: Order
        metadata: {name: o}
        spec: {issuerRef: {name: ca}, request: bmV3}
      - apiVersion: acme.cert-manager.io/v1
        kind: Challenge
        metadata: {name: c}
        spec: {url: u, authorizationURL: a, dnsName: a.example, type: DNS-01, key: k, token: new,
          issuerRef: {name: ca}, solver: {}}
    expect:
      findings: [{rule: server, object: Order/o}, {rule: server, object: Challenge/c}]

  - name: an Order's other fields and a Challenge's labels are not
    live:
      - apiVersion: acme.cert-manager.io/v1
        kind: Order
        metadata: {name: o}
        spec: {issuerRef: {name: ca}, request: b2xk}
      - apiVersion: acme.cert-manager.io/v1
        kind: Challenge
        metadata: {name: c}
        spec: {url: u, authorizationURL: a, dnsName: a.example, type: DNS-01, key: k, token: old,
          issuerRef: {name: ca}, solver: {}}
    desired:
      - apiVersion: acme.cert-manager.io/v1
        kind: Order
        metadata: {name: o}
        spec: {issuerRef: {name: ca}, request: b2xk, commonName: a}
      - apiVersion: acme.cert-manager.io/v1
        kind: Challenge
        metadata: {name: c, labels: {a: b}}
        spec: {url: u, authorizationURL: a, dnsName: a.example, type: DNS-01, key: k, token: old,
          issuerRef: {name: ca}, solver: {}}
    expect:
      findings: []
