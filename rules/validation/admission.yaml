# Webhook configurations, admission policies and APIServices.

admissionregistration.k8s.io/ValidatingWebhookConfiguration:
  is: object
  fields: {webhooks: {each: webhook}}

admissionregistration.k8s.io/MutatingWebhookConfiguration:
  is: object
  fields:
    webhooks:
      each:
        is: webhook
        fields: {reinvocationPolicy: {enum: [Never, IfNeeded]}}

webhook:
  is: admission-match
  required: [name, sideEffects, admissionReviewVersions]
  fields:
    name:
      is: dns-subdomain
      rules:
        - {rule: "size(self.split('.')) >= 3", message: "must have three or more parts, as `check.example.com` does"}
    sideEffects: {enum: [None, NoneOnDryRun]}
    failurePolicy: choice
    timeoutSeconds: {minimum: 1, maximum: 30}
    admissionReviewVersions: review-versions
    clientConfig: webhook-client
    rules: {each: admission-rule}
    matchConditions: match-conditions

admission-match:
  fields: {matchPolicy: choice, namespaceSelector: label-selector, objectSelector: label-selector}

review-versions:
  unique: self
  each: {format: dns-1035-label}
  rules:
    - {rule: "'v1' in self || 'v1beta1' in self", message: must include `v1` or `v1beta1`}

webhook-client:
  exactlyOne: [service, url]
  fields:
    url:
      pattern: '^(?i:https)://[^/?#@ ]+(/[^?#]*)?\??#?$'
      means: an `https` URL with no user, query or fragment
    service:
      required: [name, namespace]
      fields:
        port: port
        path:
          pattern: '^$|^/([a-z0-9]([-a-z0-9]*[a-z0-9])?([./][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/?)?$'
          means: a path that starts with `/`, with parts of small letters, digits, `-` and `.`

alone-if-wildcard:
  rules:
    - {rule: "size(self) == 1 || !('*' in self)", message: may have nothing beside `*`}

admission-rule:
  required: [apiGroups, apiVersions, operations, resources]
  fields:
    apiGroups: alone-if-wildcard
    apiVersions: {is: alone-if-wildcard, each: {minLength: 1}}
    operations: {is: alone-if-wildcard, each: {enum: ["*", CREATE, UPDATE, DELETE, CONNECT]}}
    scope: {enum: ["*", Cluster, Namespaced]}
    resources:
      each: {minLength: 1}
      rules:
        - {rule: "size(self) == 1 || !('*/*' in self)", message: may have nothing beside `*/*`}
        - rule: "!('*' in self) || self.filter(name, !name.contains('/')).last().value() == '*'"
          message: may have only subresources beside `*`

match-conditions:
  maxItems: 64
  each:
    required: [name, expression]
    fields: {name: qualified-name, expression: cel}

policy-match:
  is: admission-match
  fields:
    resourceRules: {each: named-admission-rule}
    excludeResourceRules: {each: named-admission-rule}

named-admission-rule:
  is: admission-rule
  fields: {resourceNames: {unique: self, each: path-segment}}

admissionregistration.k8s.io/ValidatingAdmissionPolicy:
  is: object
  fields:
    spec:
      required: [matchConstraints]
      atLeastOne: [validations, auditAnnotations]
      fields:
        failurePolicy: choice
        matchConstraints: {is: policy-match, required: [resourceRules]}
        matchConditions: match-conditions
        paramKind: {required: [apiVersion, kind], fields: {kind: kind-name}}
        validations:
          each:
            required: [expression]
            fields:
              expression: cel
              messageExpression: cel
              reason: {enum: [Forbidden, Invalid, RequestEntityTooLarge]}
        auditAnnotations:
          unique: key
          each:
            required: [key, valueExpression]
            fields: {key: qualified-name, valueExpression: cel}
        variables:
          each:
            required: [name, expression]
            fields:
              name: {pattern: '^[_a-zA-Z][_a-zA-Z0-9]*$', means: a CEL identifier}
              expression: cel

admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding:
  is: object
  fields:
    spec:
      required: [policyName, validationActions]
      fields:
        policyName: dns-subdomain
        matchResources: policy-match
        paramRef:
          required: [parameterNotFoundAction]
          exactlyOne: [name, selector]
          fields: {name: path-segment, selector: label-selector, parameterNotFoundAction: {enum: [Allow, Deny]}}
        validationActions:
          each: {enum: [Deny, Warn, Audit]}
          rules:
            - {rule: "!('Deny' in self && 'Warn' in self)", message: may not have both `Deny` and `Warn`}

apiregistration.k8s.io/APIService:
  is: any-object
  fields:
    spec:
      required: [version]
      fields:
        group: dns-subdomain
        version: {format: dns-1035-label}
        groupPriorityMinimum: {minimum: 1, maximum: 20000}
        versionPriority: {minimum: 1, maximum: 1000}
        service: {required: [name, namespace], fields: {port: port}}
      cases:
        - {unless: {service: set}, forbidden: [caBundle, insecureSkipTLSVerify]}
        - {where: {insecureSkipTLSVerify: [true]}, forbidden: [caBundle]}
  rules:
    - rule: self.metadata.name == self.spec.version + '.' + self.spec.?group.orValue('')
      fieldPath: .metadata.name
      message: must be `VERSION.GROUP`
