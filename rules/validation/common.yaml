# Names, numbers, metadata and selectors. README.md explains the keywords.

choice: {enum: []}
count: {minimum: 0}
positive: {minimum: 1}
port: {minimum: 1, maximum: 65535}
id: {minimum: 0, maximum: 2147483647}
ip: {format: ip}
cidr: {format: cidr}
cel: {format: cel}
protocol: {enum: [TCP, UDP, SCTP]}

dns-label: {format: k8s-short-name}
dns-subdomain: {format: k8s-long-name}
qualified-name: {format: qualified-name}
label-value: {format: label-value}

# For the few fields in which an empty string is kept, and allowed.
dns-subdomain-or-empty:
  cases:
    - {if: "self != ''", is: dns-subdomain}

wildcard-subdomain:
  maxLength: 253
  pattern: '^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
  means: a host name in small letters, which may start with `*.`

path-segment:
  rules:
    - rule: "!(self in ['.', '..']) && !self.contains('/') && !self.contains('%')"
      message: may not be `.` or `..`, or contain `/` or `%`

domain-prefixed-path:
  pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/[A-Za-z0-9/._~%!$&'()*+,;=:-]+$"
  means: a domain and a path, such as `example.com/name`

port-name:
  is: dns-label
  maxLength: 15
  rules:
    - rule: "!self.contains('--') && self.upperAscii() != self.lowerAscii()"
      message: must have a letter, and no two dashes in a row

port-or-name:
  is: port
  cases:
    - {if: "type(self) == string", is: port-name}

count-or-percent:
  minimum: 0
  pattern: '^[0-9]+%$'
  means: a number without quotes, or a percentage such as `25%`

count-or-percent-up-to-100:
  minimum: 0
  pattern: '^0*([0-9]{1,2}|100)%$'
  means: a number without quotes, or a percentage from `0%` to `100%`

data-key:
  maxLength: 253
  pattern: '^(\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*)$'
  means: letters, digits, `-`, `_` and `.`, and not start with `..`

path-without-backsteps:
  rules:
    - {rule: "!('..' in self.split('/'))", message: may not contain `..`}

relative-path:
  is: path-without-backsteps
  rules:
    - {rule: "!self.startsWith('/')", message: must be a relative path}

labels:
  keys: qualified-name
  each: label-value

annotations:
  keys:
    cases:
      - {if: "self == self.lowerAscii()", is: qualified-name}
      - if: "self != self.lowerAscii()"
        rules:
          - rule: "!format.qualifiedName().validate(self.lowerAscii()).hasValue()"
            message: must be a name of at most 63 letters, digits, `-`, `_` and `.`, after an optional `domain/`
  rules:
    - rule: self.transformList(key, value, size(key) + size(value)).sum() <= 262144
      message: may hold at most 256 KiB in all

template-metadata:
  fields: {labels: labels, annotations: annotations}

metadata:
  is: template-metadata
  fields:
    namespace: dns-label
    finalizers: {each: qualified-name}
    ownerReferences:
      each: {required: [apiVersion, kind, name, uid]}
      rules:
        - rule: size(self.filter(owner, owner.?controller.orValue(false))) <= 1
          message: may name only one controller

# An object whose kind has its own rules for names.
any-object:
  fields:
    metadata:
      is: metadata
      fields: {name: path-segment}

# A custom resource, or one of most built-in kinds.
object:
  fields:
    metadata:
      is: metadata
      fields:
        name: dns-subdomain
        generateName:
          rules:
            - rule: "!format.dns1123SubdomainPrefix().validate(self).hasValue()"
              message: must be the start of a name of small letters, digits, `-` and `.`

# The older groups also restrict the names of finalizers.
core-object:
  is: object
  fields:
    metadata:
      fields:
        finalizers:
          each:
            pattern: '/|^(kubernetes|orphan|foregroundDeletion)$'
            means: a name with a domain, such as `example.com/cleanup`

embedded-object:
  is: any-object
  required: [apiVersion, kind]
  fields:
    apiVersion: {pattern: '^[^/]*(/[^/]*)?$', means: a version or `group/version`}
    kind: {pattern: '^[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?$', means: a name that starts with a letter}

requirement:
  required: [key, operator]
  fields: {key: qualified-name}
  cases:
    - {where: {operator: [In, NotIn]}, required: [values]}
    - {where: {operator: [Exists, DoesNotExist]}, forbidden: [values]}

label-selector:
  fields:
    matchLabels: labels
    matchExpressions:
      each:
        is: requirement
        fields:
          operator: {enum: [In, NotIn, Exists, DoesNotExist]}
          values: {each: label-value}

node-selector-term:
  fields:
    matchExpressions:
      each:
        is: requirement
        fields: {operator: choice}
        cases:
          - where: {operator: [Gt, Lt]}
            required: [values]
            fields: {values: {maxItems: 1}}
    matchFields:
      each:
        required: [key, operator, values]
        fields:
          key: {enum: [metadata.name]}
          operator: {enum: [In, NotIn]}
          values: {maxItems: 1, each: dns-subdomain}

node-selector:
  required: [nodeSelectorTerms]
  fields:
    nodeSelectorTerms:
      each:
        is: node-selector-term
        cases:
          - since: "1.33"
            fields: {matchExpressions: {each: {fields: {values: {each: label-value}}}}}

typed-reference:
  required: [kind, name]
  fields: {apiGroup: dns-subdomain, kind: path-segment, name: path-segment}
