# Containers. `pod` is the spec that they are in.

container:
  as: container
  required: [name, image]
  fields:
    name: dns-label
    imagePullPolicy: choice
    terminationMessagePolicy: choice
    ports:
      unique: name
      each:
        fields: {name: port-name, containerPort: port, hostPort: port, protocol: protocol}
    env: {each: env-var}
    envFrom:
      each:
        exactlyOne: [configMapRef, secretRef]
        fields:
          prefix: env-name
          configMapRef: env-source
          secretRef: env-source
    resources: resources
    volumeMounts: {each: volume-mount}
    volumeDevices:
      unique: name
      each: volume-device
    livenessProbe: restarting-probe
    startupProbe: restarting-probe
    readinessProbe: {is: probe, forbidden: [terminationGracePeriodSeconds]}
    lifecycle:
      fields: {postStart: hook, preStop: hook}
    securityContext: container-security
  cases:
    - since: "1.33"
      fields:
        resizePolicy:
          unique: resourceName
          each:
            required: [resourceName, restartPolicy]
            fields:
              resourceName: {enum: [cpu, memory]}
              restartPolicy: {enum: [NotRequired, RestartContainer]}
            cases:
              - if: pod.restartPolicy == 'Never'
                when: the pod's `restartPolicy` is `Never`
                fields: {restartPolicy: {enum: [NotRequired]}}

init-container:
  is: container
  cases:
    - unless: {restartPolicy: [Always]}
      forbidden: [lifecycle, livenessProbe, readinessProbe, startupProbe]
    - before: "1.34"
      fields: {restartPolicy: {enum: [Always]}}

env-name:
  cases:
    - before: "1.32"
      pattern: '^([-_a-zA-Z]|\.[-_a-zA-Z0-9])[-._a-zA-Z0-9]*$'
      means: letters, digits, `-`, `_` and `.`, and not start with a digit
    - since: "1.32"
      pattern: '^[ -<>-~]+$'
      means: printable ASCII without `=`

env-source:
  required: [name]
  fields:
    name:
      rules:
        - rule: "!format.dns1123SubdomainPrefix().validate(self).hasValue()"
          message: must be at most 253 small letters, digits, `-` and `.`

key-reference:
  required: [name, key]
  fields: {name: dns-subdomain, key: data-key}

env-var:
  required: [name]
  atMostOne: [value, valueFrom]
  fields:
    name: env-name
    valueFrom:
      exactlyOne: [fieldRef, resourceFieldRef, configMapKeyRef, secretKeyRef, fileKeyRef]
      fields:
        configMapKeyRef: key-reference
        secretKeyRef: key-reference
        resourceFieldRef: resource-reference
        fieldRef:
          is: field-reference
          fields:
            fieldPath:
              cases:
                - if: "!self.endsWith(']')"
                  enum: [metadata.name, metadata.namespace, metadata.uid, spec.nodeName, spec.serviceAccountName,
                    status.hostIP, status.hostIPs, status.podIP, status.podIPs, spec.host]

field-reference:
  required: [fieldPath]
  fields:
    apiVersion: {enum: [v1]}
    fieldPath:
      rules:
        - rule: >-
            !self.endsWith(']') || self.endsWith("']") && self.split("['").size() == 2
              && self.split("['")[0] in ['metadata.labels', 'metadata.annotations']
              && [self.split("['")[1].replace("']", '')].all(key, !format.qualifiedName()
                .validate(self.startsWith('metadata.labels') ? key : key.lowerAscii()).hasValue())
          message: must name one key, as `metadata.labels['app']` or `metadata.annotations['note']` do

resource-reference:
  required: [resource]
  fields:
    resource:
      pattern: '^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.*)$'
      means: "`limits.` or `requests.`, then `cpu`, `memory`, `ephemeral-storage` or `hugepages-SIZE`"
  cases:
    - where: {resource: [limits.cpu, requests.cpu]}
      fields: {divisor: {enum: ["0", 1m, "1"]}}
    - unless: {resource: [limits.cpu, requests.cpu]}
      fields: {divisor: {enum: ["0", "1", 1k, 1M, 1G, 1T, 1P, 1E, 1Ki, 1Mi, 1Gi, 1Ti, 1Pi, 1Ei]}}

resource-name:
  is: qualified-name
  rules:
    - rule: self in ['cpu', 'memory', 'ephemeral-storage'] || self.startsWith('hugepages-') || self.contains('/')
      message: must be `cpu`, `memory`, `ephemeral-storage`, `hugepages-SIZE` or a name with a domain

resource-amounts:
  keys: resource-name
  each: count
  rules:
    - rule: >-
        self.all(name, amount, !name.contains('/') || name.contains('kubernetes.io/') || quantity(amount).isInteger())
      message: must give whole numbers for extended resources

resources:
  fields:
    limits: resource-amounts
    requests: resource-amounts
  cases:
    - since: "1.34"
      fields:
        claims:
          each:
            required: [name]
            fields:
              name:
                rules:
                  - rule: pod.?resourceClaims.orValue([]).exists(claim, claim.name == self)
                    message: must be among the pod's `resourceClaims`
  rules:
    - rule: >-
        !has(self.limits) || self.?requests.orValue({}).all(name, request,
          !(name in self.limits) || !quantity(request).isGreaterThan(quantity(self.limits[name])))
      fieldPath: .requests
      message: may not exceed the limits
      messageExpression: >-
        'may not exceed the limits, but asks for ' + self.requests.transformList(name, request,
          name in self.limits && quantity(request).isGreaterThan(quantity(self.limits[name])),
          request + ' of ' + name + ' with a limit of ' + self.limits[name]).join(', and ')
    - rule: >-
        self.?requests.orValue({}).all(name, request,
          !(name.startsWith('hugepages-') || name.contains('/') && !name.contains('kubernetes.io/'))
          || self.?limits[?name].hasValue() && quantity(self.limits[name]).compareTo(quantity(request)) == 0)
      fieldPath: .requests
      message: must equal the limits for huge pages and extended resources
    - rule: >-
        !self.?limits.orValue({}).exists(name, name.startsWith('hugepages-'))
        || ['cpu', 'memory'].exists(name, name in self.limits || self.?requests[?name].hasValue())
      message: needs `cpu` or `memory` beside huge pages

volume-name:
  rules:
    - rule: >-
        pod.?volumes.orValue([]).exists(volume, volume.name == self)
        || object.?spec.?volumeClaimTemplates.orValue([]).exists(claim, claim.?metadata.?name.orValue('') == self)
      message: must name one of the pod's volumes

volume-mount:
  required: [name, mountPath]
  atMostOne: [subPath, subPathExpr]
  fields:
    name: volume-name
    subPath: relative-path
    subPathExpr: relative-path
    mountPropagation: {enum: [Bidirectional, HostToContainer, None]}
  cases:
    - where: {mountPropagation: [Bidirectional]}
      rules:
        - rule: container.?securityContext.?privileged.orValue(false)
          message: needs a privileged container
    - since: "1.31"
      fields: {recursiveReadOnly: {enum: [Disabled, IfPossible, Enabled]}}
    - since: "1.31"
      where: {recursiveReadOnly: [IfPossible, Enabled]}
      required: [readOnly]
      fields: {mountPropagation: {enum: [None]}}

volume-device:
  required: [name, devicePath]
  fields: {name: volume-name, devicePath: path-without-backsteps}
  rules:
    - rule: >-
        pod.?volumes.orValue([]).all(volume,
          volume.name != self.name || has(volume.persistentVolumeClaim) || has(volume.ephemeral))
      message: needs a volume that is a claim
    - rule: >-
        container.?volumeMounts.orValue([]).all(mount, mount.name != self.name && mount.mountPath != self.devicePath)
      message: may not share its name or its path with one of the `volumeMounts`

http-get:
  required: [port]
  fields:
    port: port-or-name
    scheme: choice
    httpHeaders:
      each:
        required: [name]
        fields:
          name: {pattern: '^[-A-Za-z0-9]+$', means: "letters, digits and `-`"}

probe:
  exactlyOne: [exec, httpGet, tcpSocket, grpc]
  fields:
    exec: {required: [command]}
    httpGet: http-get
    tcpSocket: {required: [port], fields: {port: port-or-name}}
    grpc: {fields: {port: port}}
    initialDelaySeconds: count
    timeoutSeconds: count
    periodSeconds: count
    successThreshold: count
    failureThreshold: count
    terminationGracePeriodSeconds: positive

restarting-probe:
  is: probe
  fields: {successThreshold: {maximum: 1}}

hook:
  exactlyOne: [exec, httpGet, tcpSocket, sleep]
  fields:
    exec: {required: [command]}
    httpGet: http-get
    tcpSocket: {required: [port], fields: {port: port-or-name}}
    sleep:
      fields:
        seconds:
          is: count
          cases:
            - {before: "1.33", is: positive}
          rules:
            - rule: self <= pod.terminationGracePeriodSeconds
              message: may not exceed the pod's `terminationGracePeriodSeconds`

# Of seccomp or AppArmor.
profile:
  required: [type]
  fields: {type: choice}
  cases:
    - {where: {type: [RuntimeDefault, Unconfined]}, forbidden: [localhostProfile]}
    - where: {type: [Localhost]}
      rules:
        - {rule: has(self.localhostProfile), fieldPath: .localhostProfile, message: is required}

security:
  fields:
    runAsUser: id
    runAsGroup: id
    appArmorProfile:
      is: profile
      fields: {localhostProfile: {minLength: 1}}
    seccompProfile:
      is: profile
      fields: {localhostProfile: relative-path}
    windowsOptions:
      fields: {gmsaCredentialSpecName: dns-subdomain, runAsUserName: {minLength: 1}}
      cases:
        - where: {hostProcess: [true]}
          rules:
            - {rule: has(pod.hostNetwork), message: needs `hostNetwork`}

container-security:
  is: security
  cases:
    - where: {allowPrivilegeEscalation: [false]}
      rules:
        - {rule: "!self.?privileged.orValue(false)", message: may not be `privileged`}
        - {rule: "!('CAP_SYS_ADMIN' in self.?capabilities.?add.orValue([]))", message: may not add `CAP_SYS_ADMIN`}
    - since: "1.33"
      fields: {procMount: choice}
    - since: "1.33"
      where: {procMount: [Unmasked]}
      rules:
        - {rule: "!pod.?hostUsers.orValue(true)", message: "needs a pod with `hostUsers: false`"}
