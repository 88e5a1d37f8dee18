tests:
  - name: a Service moves, and its Configuration and Revision stay
    rules: &rotated "rule rotated for ConfigMap, Secret { rotate on data change }"
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web}, spec: {template: {spec: &pod
         {containers: [{image: web, envFrom: [{secretRef: {name: creds}}]}], volumes: [{name: v,
         configMap: {name: settings}}]}}}}
      - {apiVersion: serving.knative.dev/v1, kind: Configuration, metadata: {name: web,
         ownerReferences: [{apiVersion: serving.knative.dev/v1, kind: Service, name: web, uid: "1",
         controller: true}]}, spec: {template: {spec: *pod}}}
      - {apiVersion: serving.knative.dev/v1, kind: Revision, metadata: {name: web-00001}, spec: *pod}
    desired:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: creds}, data: {a: YQ==}}
      - &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}
    expect:
      fields:
        - {object: Service/web, path: "spec.template.spec.containers[0].envFrom[0].secretRef.name", value: creds-e0252780a6}
        - {object: Service/web, path: "spec.template.spec.volumes[0].configMap.name", value: settings-52bada8c65}
        - {object: Configuration/web, path: "spec.template.spec.containers[0].envFrom[0].secretRef.name", value: creds}
        - {object: Revision/web-00001, path: "spec.containers[0].envFrom[0].secretRef.name", value: creds}

  - name: a Configuration that stands alone moves
    rules: *rotated
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Configuration, metadata: {name: web},
         spec: {template: {spec: *pod}}}
    desired:
      - *secret
    expect:
      fields:
        - {object: Configuration/web, path: "spec.template.spec.containers[0].envFrom[0].secretRef.name", value: creds-e0252780a6}

  - name: a live Service that names its revision is not patched
    rules: *rotated
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {metadata: {name: web-a}, spec: *pod}}}
    desired:
      - *secret
    expect:
      fields:
        - {object: Service/web, path: "spec.template.spec.containers[0].envFrom[0].secretRef.name", value: creds}

  - name: the manifest of one is rewritten
    rules: *rotated
    desired:
      - *secret
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {metadata: {name: web-a}, spec: *pod}}}
    expect:
      fields:
        - {object: Service/web, path: "spec.template.spec.containers[0].envFrom[0].secretRef.name", value: creds-e0252780a6}

  - name: a named template cannot change
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {metadata: {name: web-a}, spec: {containers: [{image: "web:1"}]}}}}
    desired:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {metadata: {name: web-a}, spec: {containers: [{image: "web:2"}]}}}}
    expect:
      findings: [{rule: server, severity: deny}]

  - name: it can with a new name
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {metadata: {name: web-a}, spec: {containers: [{image: "web:1"}]}}}}
    desired:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {metadata: {name: web-b}, spec: {containers: [{image: "web:2"}]}}}}
    expect:
      findings: []

  - name: a template with no name can change
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {spec: {containers: [{image: "web:1"}]}}}}
    desired:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {spec: {containers: [{image: "web:2"}]}}}}
    expect:
      findings: []

  - name: a named template may leave out the webhook's defaults
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {metadata: {name: web-a}, spec: {timeoutSeconds: 300, containerConcurrency: 0,
         containers: [{name: user-container, image: "web:1", readinessProbe: {successThreshold: 1,
         tcpSocket: {port: 0}}}]}}}}
    desired:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {metadata: {name: web-a}, spec: {containers: [{image: "web:1"}]}}}}
    expect:
      findings: []

  - name: a Revision cannot change
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Revision, metadata: {name: web-a},
         spec: {containers: [{image: "web:1"}]}}
    desired:
      - {apiVersion: serving.knative.dev/v1, kind: Revision, metadata: {name: web-a},
         spec: {containers: [{image: "web:2"}]}}
    expect:
      findings: [{rule: server, severity: deny}]

  - name: its labels can
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Revision, metadata: {name: web-a},
         spec: {containers: [{image: "web:1"}]}}
    desired:
      - {apiVersion: serving.knative.dev/v1, kind: Revision, metadata: {name: web-a, labels: {a: b}},
         spec: {containers: [{image: "web:1"}]}}
    expect:
      findings: []

  - name: the creator cannot change
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web,
         annotations: {serving.knative.dev/creator: ann}}, spec: {template: {spec: {containers: [{image: "web:1"}]}}}}
      - {apiVersion: serving.knative.dev/v1, kind: Route, metadata: {name: api,
         annotations: {serving.knative.dev/creator: ann}}, spec: {traffic: [{configurationName: api, percent: 100}]}}
    desired:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web,
         annotations: {serving.knative.dev/creator: bob}}, spec: {template: {spec: {containers: [{image: "web:1"}]}}}}
      - {apiVersion: serving.knative.dev/v1, kind: Route, metadata: {name: api,
         annotations: {serving.knative.dev/creator: bob}}, spec: {traffic: [{configurationName: api, percent: 100}]}}
    expect:
      findings: [{rule: server, severity: deny}, {rule: server, severity: deny}]

  - name: a manifest may leave the creator out
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web,
         annotations: {serving.knative.dev/creator: ann}}, spec: {template: {spec: {containers: [{image: "web:1"}]}}}}
      - {apiVersion: serving.knative.dev/v1, kind: Route, metadata: {name: api,
         annotations: {serving.knative.dev/creator: ann}}, spec: {traffic: [{configurationName: api, percent: 100}]}}
    desired:
      - {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web},
         spec: {template: {spec: {containers: [{image: "web:2"}]}}}}
      - {apiVersion: serving.knative.dev/v1, kind: Route, metadata: {name: api},
         spec: {traffic: [{configurationName: api, percent: 100}]}}
    expect:
      findings: []

  - name: a mapping's certificate moves, and an issued one does not
    rules: *rotated
    live:
      - {apiVersion: serving.knative.dev/v1beta1, kind: DomainMapping, metadata: {name: example.com},
         spec: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: web}, tls: {secretName: creds}}}
      - {apiVersion: networking.internal.knative.dev/v1alpha1, kind: Certificate, metadata: {name: web},
         spec: {dnsNames: [example.com], secretName: creds}}
    desired:
      - *secret
    expect:
      fields:
        - {object: DomainMapping/example.com, path: spec.tls.secretName, value: creds-e0252780a6}
        - {object: Certificate/web, path: spec.secretName, value: creds}

  - name: a mapping holds only the kind that it names
    owner: me
    prune: true
    live:
      - {apiVersion: serving.knative.dev/v1beta1, kind: DomainMapping, metadata: {name: example.com},
         spec: {ref: {apiVersion: v1, kind: Service, name: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, labels: {kmolt.dev/owner: me}}}
      - {apiVersion: serving.knative.dev/v1, kind: Route, spec: {},
         metadata: {name: web, labels: {kmolt.dev/owner: me}, annotations: {kmolt.dev/allow-delete: "true"}}}
    expect:
      steps: [{action: prune, object: Route/web}]

  - name: an Ingress holds a Secret in the namespace given
    owner: me
    prune: true
    live:
      - {apiVersion: networking.internal.knative.dev/v1alpha1, kind: Ingress, metadata: {name: web},
         spec: {tls: [{secretName: creds, secretNamespace: ops}]}}
      - {apiVersion: v1, kind: Secret, metadata: {name: creds, labels: {kmolt.dev/owner: me}, namespace: ops}}
      - {apiVersion: v1, kind: Secret, metadata: {name: creds, labels: {kmolt.dev/owner: me}, namespace: shop}}
    expect:
      steps: [{action: prune, object: Secret/shop/creds}]

  - name: traffic holds a Revision
    owner: me
    prune: true
    live:
      - {apiVersion: serving.knative.dev/v1, kind: Route, metadata: {name: web},
         spec: {traffic: [{revisionName: web-a, percent: 100}]}}
      - {apiVersion: serving.knative.dev/v1, kind: Revision, metadata: {name: web-a, labels: {kmolt.dev/owner: me}},
         spec: {containers: [{image: "web:1"}]}}
      - {apiVersion: serving.knative.dev/v1, kind: Revision, metadata: {name: web-b, labels: {kmolt.dev/owner: me}},
         spec: {containers: [{image: "web:1"}]}}
    expect:
      steps: [{action: prune, object: Revision/web-b}]
