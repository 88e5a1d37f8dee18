# Configuration, namespaces, limits and the smaller kinds.

ConfigMap:
  is: core-object
  fields:
    data: {keys: data-key}
    binaryData: {keys: data-key}
  rules:
    - rule: self.?binaryData.orValue({}).all(key, !(key in self.?data.orValue({})))
      fieldPath: .binaryData
      message: may not share a key with `data`
    - rule: >-
        self.?data.orValue({}).transformList(key, value, size(value)).sum()
        + self.?binaryData.orValue({}).transformList(key, value, size(value) / 4 * 3 - 2).sum() <= 1048576
      message: may hold at most 1 MiB of data

Secret:
  is: core-object
  fields:
    data:
      keys: data-key
      rules:
        - rule: self.transformList(key, value, size(value) / 4 * 3 - 2).sum() <= 1048576
          message: may hold at most 1 MiB
  cases:
    - where: {type: [kubernetes.io/tls]}
      rules:
        - rule: "['tls.crt', 'tls.key'].all(key, self.?data[?key].hasValue())"
          fieldPath: .data
          message: needs `tls.crt` and `tls.key`
    - where: {type: [kubernetes.io/basic-auth]}
      rules:
        - rule: "['username', 'password'].exists(key, self.?data[?key].hasValue())"
          fieldPath: .data
          message: needs `username` or `password`
    - where: {type: [kubernetes.io/ssh-auth]}
      required: [data]
      fields: {data: {required: [ssh-privatekey]}}
    - where: {type: [kubernetes.io/dockerconfigjson]}
      required: [data]
      fields: {data: {required: [.dockerconfigjson], fields: {.dockerconfigjson: {format: base64-json}}}}
    - where: {type: [kubernetes.io/dockercfg]}
      required: [data]
      fields: {data: {required: [.dockercfg], fields: {.dockercfg: {format: base64-json}}}}
    - where: {type: [kubernetes.io/service-account-token]}
      fields:
        metadata:
          required: [annotations]
          fields: {annotations: {required: [kubernetes.io/service-account.name]}}

Namespace:
  is: core-object
  fields:
    metadata:
      fields:
        name: dns-label
        # The PodSecurity admission plugin checks these.
        labels:
          fields:
            pod-security.kubernetes.io/enforce: security-level
            pod-security.kubernetes.io/audit: security-level
            pod-security.kubernetes.io/warn: security-level
            pod-security.kubernetes.io/enforce-version: security-version
            pod-security.kubernetes.io/audit-version: security-version
            pod-security.kubernetes.io/warn-version: security-version

security-level: {enum: [privileged, baseline, restricted]}
security-version: {pattern: '^(latest|v1\.(0|[1-9][0-9]*))$', means: "`latest` or a version such as `v1.30`"}

ServiceAccount: core-object

quota-amounts:
  keys:
    is: qualified-name
    pattern: >-
      /|^(requests\.)?hugepages-|^((requests|limits)\.)?(cpu|memory|ephemeral-storage)$|^(requests\.storage|pods|services|services\.nodeports|services\.loadbalancers|secrets|configmaps|persistentvolumeclaims|replicationcontrollers|resourcequotas)$
    means: a standard resource such as `requests.cpu` or `pods`, or a name with a `/`
  each: count

ResourceQuota:
  is: core-object
  fields:
    spec:
      fields:
        hard: quota-amounts
        scopes: {each: choice}
        scopeSelector:
          fields:
            matchExpressions:
              each:
                required: [scopeName, operator]
                fields: {scopeName: choice, operator: choice}
                cases:
                  - {where: {operator: [In, NotIn]}, required: [values]}
                  - {where: {operator: [Exists, DoesNotExist]}, forbidden: [values]}
                  - unless: {scopeName: [PriorityClass, VolumeAttributesClass]}
                    fields: {operator: {enum: [Exists]}}

limit-amounts:
  keys:
    is: qualified-name
    pattern: '/|^hugepages-|^(cpu|memory|storage|ephemeral-storage)$'
    means: a standard resource such as `cpu` or `storage`, or a name with a domain

LimitRange:
  is: core-object
  fields:
    spec:
      fields:
        limits:
          unique: type
          each:
            required: [type]
            fields:
              type:
                pattern: '/|^(Pod|Container|PersistentVolumeClaim)$'
                means: "`Pod`, `Container`, `PersistentVolumeClaim` or a name with a domain"
              min: limit-amounts
              max: limit-amounts
              default: limit-amounts
              defaultRequest: limit-amounts
              maxLimitRequestRatio: {is: limit-amounts, each: positive}
            cases:
              - {where: {type: [Pod]}, forbidden: [default, defaultRequest]}
              - where: {type: [PersistentVolumeClaim]}
                rules:
                  - rule: self.?min.?storage.hasValue() || self.?max.?storage.hasValue()
                    message: needs a `min` or a `max` for `storage`
            rules:
              - rule: >-
                  [['min', 'defaultRequest'], ['min', 'default'], ['min', 'max'], ['defaultRequest', 'default'],
                    ['defaultRequest', 'max'], ['default', 'max']]
                  .all(pair, self[?pair[0]].orValue({}).all(name, low,
                    !self[?pair[1]][?name].hasValue() || !quantity(low).isGreaterThan(quantity(self[pair[1]][name]))))
                message: must have `min`, `defaultRequest`, `default` and `max` in rising order

scheduling.k8s.io/PriorityClass:
  is: object
  fields: {preemptionPolicy: choice}
  cases:
    - if: "!(self.metadata.?name.orValue('') in ['system-cluster-critical', 'system-node-critical'])"
      fields:
        value: {maximum: 1000000000}
        metadata:
          fields:
            name:
              rules:
                - {rule: "!self.startsWith('system-')", message: may not start with `system-`}

node.k8s.io/RuntimeClass:
  is: object
  required: [handler]
  fields:
    handler: dns-label
    overhead: {fields: {podFixed: resource-amounts}}
    scheduling:
      fields: {nodeSelector: labels, tolerations: {unique: self, each: toleration}}

coordination.k8s.io/Lease:
  is: object
  fields:
    spec: {fields: {leaseDurationSeconds: positive, leaseTransitions: count}}
