# CustomResourceDefinitions.

resource-word: {format: dns-1035-label}
kind-name: {pattern: '^[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?$', means: a name that starts with a letter}

apiextensions.k8s.io/CustomResourceDefinition:
  is: object
  fields:
    spec:
      required: [group, scope, versions]
      forbidden: [preserveUnknownFields]
      fields:
        group:
          is: dns-subdomain
          rules:
            - {rule: "self.contains('.')", message: must have a dot}
            - rule: >-
                !['.k8s.io', '.kubernetes.io'].exists(suffix, ('.' + self).endsWith(suffix))
                || object.metadata.?annotations[?'api-approved.kubernetes.io']
                  .optMap(approval, approval.startsWith('unapproved') || isURL(approval) && approval.contains('://'))
                  .orValue(false)
              message: >-
                needs a URL or `unapproved` in the annotation `api-approved.kubernetes.io`,
                as a group of Kubernetes' own
        scope: {enum: [Namespaced, Cluster]}
        names:
          required: [kind, plural]
          fields:
            plural: resource-word
            singular: resource-word
            kind: kind-name
            listKind: kind-name
            shortNames: {each: resource-word}
            categories: {each: resource-word}
          rules:
            - {rule: self.kind != self.listKind, fieldPath: .listKind, message: must differ from `kind`}
        versions:
          unique: name
          each: definition-version
          rules:
            - rule: self.exists_one(version, version.?storage.orValue(false))
              message: "must have exactly one with `storage: true`"
        conversion: conversion
  rules:
    - rule: self.metadata.name == self.spec.names.plural + '.' + self.spec.group
      fieldPath: .metadata.name
      message: must be `PLURAL.GROUP`
    # The removal of a version that is known to be stored is refused in `rules/kubernetes/cluster.molt`.
    - rule: >-
        oldSelf.?status.?storedVersions.hasValue() || oldSelf.spec.versions.all(old,
          old.?storage.orValue(false) || self.spec.versions.exists(version, version.name == old.name))
      warn: true
      fieldPath: .spec.versions
      message: loses a version, which the server refuses if objects were ever stored at it
      messageExpression: >-
        'loses `' + oldSelf.spec.versions.map(old, !self.spec.versions.exists(version, version.name == old.name),
          old.name)
          .join('` and `') + '`, which the server refuses while `status.storedVersions` lists it'
    # A bundle that is wrong from the start is let through, since an injector usually fills it in later.
    # The three strings are the start of a PEM certificate in base64, at each offset that it can have.
    - rule: >-
        [oldSelf, self].map(side, side.spec.?conversion.?webhook.?clientConfig.?caBundle.orValue(''))
        .map(bundle, bundle == ''
          || ['LS0tLS1CRUdJTiBD', 'LS0tQkVHSU4gQ0VS', 'LS0tLUJFR0lOIENF'].exists(start, bundle.contains(start)))
        != [true, false] || !oldSelf.spec.?conversion.?webhook.?clientConfig.?caBundle.hasValue()
      fieldPath: .spec.conversion.webhook.clientConfig.caBundle
      message: must hold a certificate in PEM, as the one that it replaces does

conversion:
  required: [strategy]
  fields:
    strategy: {enum: [None, Webhook]}
    webhook:
      required: [clientConfig, conversionReviewVersions]
      fields: {clientConfig: webhook-client, conversionReviewVersions: review-versions}
  cases:
    - {where: {strategy: [Webhook]}, required: [webhook]}
    - {where: {strategy: [None]}, fields: {webhook: {forbidden: [clientConfig, conversionReviewVersions]}}}

definition-version:
  required: [name, schema]
  fields:
    name: resource-word
    deprecationWarning: {minLength: 1, maxLength: 256}
    additionalPrinterColumns:
      each:
        required: [name, type, jsonPath]
        fields:
          type: {enum: [string, integer, number, boolean, date]}
          format: {enum: [int32, int64, float, double, byte, date, date-time, password]}
          jsonPath: {pattern: '^\.', means: a path that starts with `.`}
    subresources:
      fields:
        scale:
          required: [specReplicasPath, statusReplicasPath]
          fields:
            specReplicasPath: {pattern: '^\.spec\.', means: a path under `.spec`}
            statusReplicasPath: {pattern: '^\.status\.', means: a path under `.status`}
            labelSelectorPath: {pattern: '^\.(spec|status)\.', means: a path under `.spec` or `.status`}
    schema:
      required: [openAPIV3Schema]
      fields:
        openAPIV3Schema:
          is: structural-schema
          forbidden: [additionalProperties, nullable]
          fields:
            type: {enum: [object]}
            properties:
              fields:
                apiVersion: {fields: {type: {enum: [string]}}}
                kind: {fields: {type: {enum: [string]}}}
                metadata:
                  forbidden: [required, default, description]
                  fields:
                    type: {enum: [object]}
                    properties: {keys: {enum: [name, generateName]}}
  cases:
    - {unless: {deprecated: [true]}, forbidden: [deprecationWarning]}
    - since: "1.31"
      fields:
        selectableFields: {unique: jsonPath, each: {required: [jsonPath]}}

schema-keywords:
  forbidden: [$ref, id, definitions, dependencies, patternProperties, additionalItems]
  fields:
    uniqueItems: {enum: [false]}
    # Below `items` and `additionalProperties` the schema of this kind takes anything.
    description: {type: string}
    format: {type: string}
    pattern: {type: string, format: regex}
    enum: {type: list}
    required: {type: list, each: {type: string}}
    nullable: {type: bool}
    minimum: {type: number}
    maximum: {type: number}
    minLength: {type: int}
    maxLength: {type: int}
    minItems: {type: int}
    maxItems: {type: int}
    minProperties: {type: int}
    maxProperties: {type: int}
    properties: {type: map, each: {type: map}}
    items: {type: map}
    allOf: schema-branches
    anyOf: schema-branches
    oneOf: schema-branches
    not: schema-branch

schema-branches: {type: list, each: schema-branch}

# A schema under `allOf`, `anyOf`, `oneOf` or `not`, which may only narrow values.
schema-branch:
  is: schema-keywords
  type: map
  forbidden: [default, description, title, x-kubernetes-list-type, x-kubernetes-map-type]
  fields:
    type: {enum: [integer, string]}
    properties: {each: {is: schema-branch, forbidden: [type]}}
    items: {is: schema-branch, forbidden: [type]}

structural-schema:
  is: [schema-keywords, schema-list]
  fields:
    type: {enum: [object, array, string, integer, number, boolean]}
    properties: {each: structural-schema}
    items: structural-schema
    additionalProperties: structural-schema
    x-kubernetes-preserve-unknown-fields: {enum: [true]}
    x-kubernetes-map-type: {enum: [atomic, granular]}
    x-kubernetes-int-or-string: {type: bool}
    x-kubernetes-validations:
      type: list
      each:
        type: map
        required: [rule]
        fields:
          rule: {is: cel, type: string}
          messageExpression: cel
          reason: {enum: [FieldValueDuplicate, FieldValueForbidden, FieldValueInvalid, FieldValueRequired]}
          message:
            type: string
            rules:
              - {rule: "!self.trim().contains('\\n')", message: must be one line}
  cases:
    - unless: {x-kubernetes-int-or-string: [true], x-kubernetes-preserve-unknown-fields: [true]}
      required: [type]
    - {where: {type: [array]}, required: [items]}
    - {unless: {type: [object]}, forbidden: [x-kubernetes-map-type]}
    - where: {x-kubernetes-embedded-resource: [true]}
      required: [type]
      atLeastOne: [properties, x-kubernetes-preserve-unknown-fields]
      fields: {type: {enum: [object]}}
    - where: {properties: set, additionalProperties: set}
      fields: {additionalProperties: {enum: [true]}}

schema-list:
  fields:
    x-kubernetes-list-type: {enum: [atomic, set, map]}
    x-kubernetes-list-map-keys: {type: list, unique: self}
  cases:
    - {unless: {type: [array]}, forbidden: [x-kubernetes-list-type]}
    - {unless: {x-kubernetes-list-type: [map]}, forbidden: [x-kubernetes-list-map-keys]}
    - where: {x-kubernetes-list-type: [set]}
      rules:
        - rule: self.items.?type.orValue('') != 'object' || self.items[?'x-kubernetes-map-type'].orValue('') == 'atomic'
          fieldPath: .items
          message: "needs `x-kubernetes-map-type: atomic`"
    - where: {x-kubernetes-list-type: [map]}
      required: [x-kubernetes-list-map-keys]
      fields: {x-kubernetes-list-map-keys: {minItems: 1}}
      rules:
        - rule: >-
            self['x-kubernetes-list-map-keys'].all(key, self.items.?properties[?key].hasValue()
              && !(self.items.properties[key].?type.orValue('') in ['object', 'array'])
              && (key in self.items.?required.orValue([]) || has(self.items.properties[key].default)))
          fieldPath: "['x-kubernetes-list-map-keys']"
          message: must be scalar fields of the items, each required or with a default
