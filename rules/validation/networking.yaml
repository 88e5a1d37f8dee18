# Services, Ingresses and network policies.

service-name: {format: dns-1035-label}

Service:
  is: core-object
  fields:
    metadata: {fields: {name: service-name}}
    spec:
      is: [service-addresses, service-of-its-type]
      fields:
        type: choice
        selector: labels
        sessionAffinity: choice
        externalTrafficPolicy: choice
        internalTrafficPolicy: choice
        loadBalancerClass: qualified-name
        healthCheckNodePort: port
        ports:
          unique: name
          each:
            fields:
              name: dns-label
              port: port
              nodePort: port
              protocol: protocol
              targetPort: port-or-name
              appProtocol: qualified-name
          cases:
            - {if: size(self) > 1, when: there are several ports, each: {required: [name]}}
          rules:
            - rule: >-
                [self.map(port, has(port.nodePort), [port.nodePort, port.protocol])]
                .all(taken, size(taken.distinct()) == size(taken))
              message: may not use one `nodePort` twice
      cases:
        - where: {sessionAffinity: [ClientIP]}
          fields:
            sessionAffinityConfig: {fields: {clientIP: {fields: {timeoutSeconds: {minimum: 1, maximum: 86400}}}}}
        - {since: "1.31", before: "1.34", fields: {trafficDistribution: {enum: [PreferClose]}}}
        - since: "1.34"
          fields: {trafficDistribution: {enum: [PreferClose, PreferSameZone, PreferSameNode]}}

service-addresses:
  fields:
    clusterIP: cluster-ip
    clusterIPs: {maxItems: 2, unique: self, each: cluster-ip}
    ipFamilies: {maxItems: 2, unique: self, each: {enum: [IPv4, IPv6]}}
    ipFamilyPolicy: choice
    externalIPs: {each: routable-ip}
    loadBalancerSourceRanges:
      each:
        cases:
          - {if: self == self.trim(), is: cidr}
  rules:
    - rule: >-
        !has(self.clusterIPs) || self.clusterIPs[0] == self.?clusterIP.orValue('')
        || oldSelf.?clusterIPs == self.?clusterIPs
      optionalOldSelf: true
      fieldPath: .clusterIPs
      message: must start with `clusterIP`
    - rule: >-
        oldSelf.hasValue() || self.?ipFamilyPolicy.orValue('') != 'SingleStack'
          || size(self.?ipFamilies.orValue([])) < 2
      optionalOldSelf: true
      fieldPath: .ipFamilies
      message: may have two families only with a dual-stack `ipFamilyPolicy`

cluster-ip:
  cases:
    - {if: self != 'None', is: ip}

routable-ip:
  is: ip
  rules:
    - rule: >-
        !isIP(self) || [ip(self)].all(address, !address.isUnspecified() && !address.isLoopback()
          && !address.isLinkLocalUnicast() && !address.isLinkLocalMulticast())
      message: may not be an unspecified, loopback or link-local address

# When the type changes, the server clears the fields that the new type has no use for, if the update leaves them as
# they were. So those are judged only if they are new.
service-of-its-type:
  cases:
    - unless: {type: [ExternalName], clusterIP: [None]}
      required: [ports]
    - where: {type: [NodePort, LoadBalancer]}
      rules:
        - {rule: "self.?clusterIP.orValue('') != 'None'", fieldPath: .clusterIP, message: may not be `None`}
    - where: {type: [ExternalName]}
      required: [externalName]
      fields:
        externalName:
          maxLength: 254
          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\.?$'
          means: a host name in small letters
      rules:
        - rule: >-
            ['clusterIP', 'ipFamilies', 'ipFamilyPolicy'].all(field, !(field in self)
              || oldSelf[?field] == self[?field])
          optionalOldSelf: true
          message: may not have `clusterIP`, `ipFamilies` or `ipFamilyPolicy`
    - where: {type: [ClusterIP]}
      rules:
        - rule: >-
            self.?ports.orValue([]).all(port, !has(port.nodePort)
              || oldSelf.?ports.orValue([]).exists(old, old.?nodePort == port.?nodePort))
          optionalOldSelf: true
          fieldPath: .ports
          message: may not have a `nodePort`
    - unless: {type: [LoadBalancer]}
      forbidden: [loadBalancerSourceRanges]
      rules:
        - rule: >-
            ['allocateLoadBalancerNodePorts', 'loadBalancerClass', 'healthCheckNodePort']
            .all(field, !(field in self) || oldSelf[?field] == self[?field])
          optionalOldSelf: true
          message: may not have `allocateLoadBalancerNodePorts`, `loadBalancerClass` or `healthCheckNodePort`
    - where: {type: [LoadBalancer]}
      unless: {externalTrafficPolicy: [Local]}
      rules:
        - rule: "!has(self.healthCheckNodePort) || oldSelf.?healthCheckNodePort == self.?healthCheckNodePort"
          optionalOldSelf: true
          fieldPath: .healthCheckNodePort
          message: may not be set
    - unless: {type: [NodePort, LoadBalancer], externalIPs: set}
      rules:
        - rule: "!has(self.externalTrafficPolicy) || oldSelf.?externalTrafficPolicy == self.?externalTrafficPolicy"
          optionalOldSelf: true
          fieldPath: .externalTrafficPolicy
          message: may not be set

Endpoints:
  is: core-object
  fields:
    subsets:
      each:
        atLeastOne: [addresses, notReadyAddresses]
        fields:
          addresses: {each: endpoint-address}
          notReadyAddresses: {each: endpoint-address}
          ports:
            each: endpoint-port
            cases:
              - {if: size(self) > 1, when: there are several ports, each: {required: [name]}}

endpoint-address:
  required: [ip]
  fields: {ip: routable-ip, hostname: dns-label, nodeName: dns-subdomain}

endpoint-port:
  fields: {name: dns-label, port: port, protocol: protocol, appProtocol: qualified-name}

discovery.k8s.io/EndpointSlice:
  is: object
  required: [addressType]
  fields:
    addressType: choice
    ports:
      each:
        fields: {protocol: protocol, appProtocol: qualified-name}
        cases:
          - {where: {name: set}, fields: {name: dns-label}}
      rules:
        - rule: size(self.map(port, port.name).distinct()) == size(self)
          message: must have different names
    endpoints:
      maxItems: 1000
      each:
        required: [addresses]
        fields: {addresses: {maxItems: 100}, hostname: dns-label, nodeName: dns-subdomain}
  cases:
    - where: {addressType: [IPv4]}
      fields: {endpoints: {each: {fields: {addresses: {each: {is: routable-ip, format: ipv4}}}}}}
    - where: {addressType: [IPv6]}
      fields: {endpoints: {each: {fields: {addresses: {each: {is: routable-ip, format: ipv6}}}}}}

networking.k8s.io/Ingress:
  is: core-object
  fields:
    spec:
      atLeastOne: [rules, defaultBackend]
      fields:
        ingressClassName: dns-subdomain
        defaultBackend: ingress-backend
        tls:
          each:
            fields: {hosts: {each: wildcard-subdomain}, secretName: dns-subdomain}
        rules:
          each:
            fields:
              host:
                is: wildcard-subdomain
                rules:
                  - {rule: "!isIP(self)", message: "must be a host name, not an address"}
              http:
                required: [paths]
                fields: {paths: {each: ingress-path}}
  rules:
    - rule: >-
        oldSelf.hasValue() || !self.?spec.?ingressClassName.hasValue()
        || self.annotation('kubernetes.io/ingress.class') in [null, self.spec.ingressClassName]
      optionalOldSelf: true
      fieldPath: .spec.ingressClassName
      message: must agree with the annotation `kubernetes.io/ingress.class`

ingress-path:
  required: [pathType]
  fields:
    pathType: choice
    path: {pattern: '^/', means: a path that starts with `/`}
    backend: ingress-backend
  cases:
    - where: {pathType: [Exact, Prefix]}
      required: [path]
      fields:
        path:
          rules:
            - rule: >-
                !['//', '/./', '/../', '%2f', '%2F'].exists(part, self.contains(part))
                && !self.endsWith('/.') && !self.endsWith('/..')
              message: may not have an empty part, `.`, `..` or `%2f`

ingress-backend:
  exactlyOne: [service, resource]
  fields:
    resource: typed-reference
    service:
      required: [name, port]
      fields:
        name: service-name
        port:
          exactlyOne: [name, number]
          fields: {name: port-name, number: port}

networking.k8s.io/IngressClass:
  is: object
  fields:
    spec:
      required: [controller]
      fields:
        controller: {is: domain-prefixed-path, maxLength: 250}
        parameters:
          is: typed-reference
          fields: {scope: {enum: [Cluster, Namespace]}, namespace: dns-label}
          cases:
            - {where: {scope: [Namespace]}, required: [namespace]}
            - {where: {scope: [Cluster]}, forbidden: [namespace]}

networking.k8s.io/NetworkPolicy:
  is: core-object
  fields:
    spec:
      fields:
        podSelector: label-selector
        policyTypes: {maxItems: 2, each: {enum: [Ingress, Egress]}}
        ingress: {each: {fields: {ports: {each: policy-port}, from: {each: policy-peer}}}}
        egress: {each: {fields: {ports: {each: policy-port}, to: {each: policy-peer}}}}

policy-port:
  fields: {protocol: protocol, port: port-or-name, endPort: port}
  cases:
    - where: {endPort: set}
      rules:
        - rule: has(self.port) && type(self.port) == int && self.port <= self.endPort
          fieldPath: .port
          message: must be a number up to `endPort`

policy-peer:
  atLeastOne: [podSelector, namespaceSelector, ipBlock]
  fields:
    podSelector: label-selector
    namespaceSelector: label-selector
    ipBlock:
      required: [cidr]
      fields: {cidr: cidr, except: {each: cidr}}
      rules:
        - rule: >-
            self.?except.orValue([]).all(part, !isCIDR(part) || !isCIDR(self.cidr)
              || cidr(self.cidr).containsCIDR(part) && cidr(part).prefixLength() > cidr(self.cidr).prefixLength())
          fieldPath: .except
          message: must be smaller ranges inside `cidr`
  cases:
    - {where: {ipBlock: set}, forbidden: [podSelector, namespaceSelector]}
