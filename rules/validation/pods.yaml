# Pods and their templates.

Pod:
  is: core-object
  fields:
    metadata: pod-metadata
    spec:
      is: pod-spec
      fields:
        containers: {each: running-container}
        initContainers: {each: running-container}
      cases:
        - where: {hostNetwork: [true]}
          fields: {containers: {each: host-network-container}}
  rules:
    - rule: has(self.spec.ephemeralContainers) == oldSelf.optMap(old, has(old.spec.ephemeralContainers)).orValue(false)
      optionalOldSelf: true
      fieldPath: .spec.ephemeralContainers
      message: can be set only through its subresource

running-container:
  fields:
    image:
      rules:
        - {rule: self == self.trim(), message: may not start or end with white space}

host-network-container:
  fields:
    ports:
      each:
        rules:
          - rule: self.?hostPort.orValue(self.containerPort) == self.containerPort
            fieldPath: .hostPort
            message: must equal `containerPort`

PodTemplate:
  is: core-object
  fields: {template: pod-template}

pod-metadata:
  fields:
    annotations:
      fields:
        controller.kubernetes.io/pod-deletion-cost: {pattern: '^(-[0-9]+|0|[1-9][0-9]*)$', means: a whole number}

pod-template:
  required: [spec]
  fields:
    metadata: [template-metadata, pod-metadata]
    spec:
      is: pod-spec
      forbidden: [ephemeralContainers]
      cases:
        - where: {hostNetwork: [true]}
          fields: {containers: {each: host-network-container}}

pod-spec:
  as: pod
  required: [containers]
  fields:
    containers:
      each:
        is: container
        cases:
          - {before: "1.34", forbidden: [restartPolicy]}
    initContainers:
      each:
        is: init-container
        fields:
          name:
            rules:
              - rule: pod.?containers.orValue([]).all(other, other.name != self)
                message: must differ from the names of the `containers`
    volumes: {each: volume}
    restartPolicy: choice
    activeDeadlineSeconds: {minimum: 1, maximum: 2147483647}
    dnsPolicy: choice
    dnsConfig:
      fields:
        nameservers: {maxItems: 3, each: ip}
        options: {each: {required: [name]}}
        searches:
          maxItems: 32
          each:
            maxLength: 254
            cases:
              - before: "1.33"
                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\.?$'
                means: a domain in small letters
              - since: "1.33"
                pattern: '^(\.|_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?(\._?[a-z0-9]([-_a-z0-9]*[a-z0-9])?)*\.?)$'
                means: a domain in small letters
    hostname: dns-label
    subdomain: dns-label
    hostAliases:
      each:
        required: [ip]
        fields: {ip: ip, hostnames: {each: dns-subdomain}}
    nodeName: dns-subdomain
    nodeSelector: labels
    serviceAccountName: dns-subdomain
    priorityClassName: dns-subdomain
    preemptionPolicy: choice
    runtimeClassName: dns-subdomain
    os: {required: [name], fields: {name: {enum: [linux, windows]}}}
    overhead: resource-amounts
    readinessGates:
      each: {required: [conditionType], fields: {conditionType: qualified-name}}
    schedulingGates:
      each: {required: [name], fields: {name: qualified-name}}
    securityContext: pod-security
    tolerations: {each: toleration}
    topologySpreadConstraints: {each: spread-constraint}
    affinity:
      fields: {nodeAffinity: node-affinity, podAffinity: pod-affinity, podAntiAffinity: pod-affinity}
  cases:
    - where: {dnsPolicy: [None]}
      required: [dnsConfig]
      fields: {dnsConfig: {required: [nameservers]}}
    - {where: {shareProcessNamespace: [true]}, forbidden: [hostPID]}
    - {since: "1.33", where: {hostUsers: [false]}, forbidden: [hostNetwork, hostPID, hostIPC]}
    - since: "1.34"
      fields:
        resources: {is: resources, forbidden: [claims]}
        resourceClaims:
          each:
            required: [name]
            exactlyOne: [resourceClaimName, resourceClaimTemplateName]
            fields: {name: dns-label, resourceClaimName: dns-subdomain, resourceClaimTemplateName: dns-subdomain}
    - where: {os: [{name: windows}]}
      forbidden: [hostPID, hostIPC, shareProcessNamespace]
      fields:
        securityContext:
          forbidden: [appArmorProfile, seLinuxOptions, seccompProfile, fsGroup, fsGroupChangePolicy, sysctls,
            runAsUser, runAsGroup, supplementalGroups]
        containers:
          each:
            fields:
              securityContext:
                forbidden: [appArmorProfile, seLinuxOptions, seccompProfile, capabilities, readOnlyRootFilesystem,
                  privileged, allowPrivilegeEscalation, runAsUser, runAsGroup]
    - where: {os: [{name: linux}]}
      fields:
        securityContext: {forbidden: [windowsOptions]}
        containers: {each: {fields: {securityContext: {forbidden: [windowsOptions]}}}}
  rules:
    - rule: >-
        [self.?containers.orValue([]).map(container, container.?ports.orValue([]).map(port,
          has(port.hostPort) || has(self.hostNetwork),
          [port.?hostIP.orValue(''), port.?hostPort.orValue(port.containerPort), port.protocol])).flatten()]
        .all(taken, size(taken.distinct()) == size(taken))
      fieldPath: .containers
      message: may not use one port of the host twice

pod-security:
  is: security
  fields:
    fsGroup: id
    fsGroupChangePolicy: choice
    supplementalGroups: {each: id}
    sysctls:
      unique: name
      each:
        required: [name]
        fields:
          name:
            maxLength: 253
            pattern: '^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$'
            means: the name of a kernel parameter, such as `net.core.somaxconn`
            rules:
              - rule: "!has(pod.hostNetwork) || !(self.startsWith('net.') || self.startsWith('net/'))"
                message: may not be a network parameter in a pod with `hostNetwork`
  cases:
    - since: "1.33"
      fields:
        supplementalGroupsPolicy: choice
        seLinuxChangePolicy: {enum: [Recursive, MountOption]}

toleration:
  fields: {key: qualified-name, operator: choice, effect: choice}
  cases:
    - {where: {operator: [Exists]}, forbidden: [value]}
    - unless: {operator: [Exists]}
      required: [key]
      fields: {value: label-value}
    - where: {tolerationSeconds: set}
      required: [effect]
      fields: {effect: {enum: [NoExecute]}}

spread-constraint:
  required: [topologyKey, whenUnsatisfiable]
  fields:
    maxSkew: positive
    minDomains: positive
    whenUnsatisfiable: choice
    nodeAffinityPolicy: choice
    nodeTaintsPolicy: choice
    labelSelector: label-selector
    matchLabelKeys: {each: qualified-name}
  cases:
    - {where: {whenUnsatisfiable: [ScheduleAnyway]}, forbidden: [minDomains]}
    - {where: {matchLabelKeys: set}, required: [labelSelector]}
    - before: "1.34"
      where: {matchLabelKeys: set}
      rules:
        - rule: >-
            self.matchLabelKeys.all(key, !self.?labelSelector.?matchLabels[?key].hasValue()
              && self.?labelSelector.?matchExpressions.orValue([]).all(test, test.key != key))
          fieldPath: .matchLabelKeys
          message: may not repeat a key of the `labelSelector`

weight: {minimum: 1, maximum: 100}

node-affinity:
  fields:
    requiredDuringSchedulingIgnoredDuringExecution: node-selector
    preferredDuringSchedulingIgnoredDuringExecution:
      each:
        fields: {weight: weight, preference: node-selector-term}

pod-affinity:
  fields:
    requiredDuringSchedulingIgnoredDuringExecution: {each: pod-affinity-term}
    preferredDuringSchedulingIgnoredDuringExecution:
      each:
        fields: {weight: weight, podAffinityTerm: pod-affinity-term}

pod-affinity-term:
  required: [topologyKey]
  fields:
    topologyKey: qualified-name
    labelSelector: label-selector
    namespaceSelector: label-selector
    namespaces: {each: dns-label}
  cases:
    - since: "1.31"
      fields: {matchLabelKeys: {each: qualified-name}, mismatchLabelKeys: {each: qualified-name}}
    - {since: "1.31", where: {matchLabelKeys: set}, required: [labelSelector]}
    - {since: "1.31", where: {mismatchLabelKeys: set}, required: [labelSelector]}
