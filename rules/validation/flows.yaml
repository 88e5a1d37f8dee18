# API priority and fairness.

flowcontrol.apiserver.k8s.io/FlowSchema:
  is: object
  fields:
    spec:
      fields:
        matchingPrecedence: {minimum: 1, maximum: 10000}
        priorityLevelConfiguration: {required: [name], fields: {name: dns-subdomain}}
        distinguisherMethod: {required: [type], fields: {type: {enum: [ByUser, ByNamespace]}}}
        rules:
          each:
            required: [subjects]
            atLeastOne: [resourceRules, nonResourceRules]
            fields:
              subjects: {each: flow-subject}
              resourceRules:
                each:
                  required: [verbs, apiGroups, resources]
                  atLeastOne: [namespaces, clusterScope]
                  fields: {verbs: flow-verbs, apiGroups: alone-if-wildcard, resources: alone-if-wildcard}
              nonResourceRules:
                each:
                  required: [verbs, nonResourceURLs]
                  fields:
                    verbs: flow-verbs
                    nonResourceURLs:
                      is: alone-if-wildcard
                      each: {pattern: '^(\*$|/)', means: "`*` or a path that starts with `/`"}

flow-verbs:
  is: alone-if-wildcard
  each: {enum: ["*", get, list, watch, create, update, patch, delete, deletecollection, proxy]}

flow-subject:
  required: [kind]
  atMostOne: [user, group, serviceAccount]
  fields:
    kind: {enum: [User, Group, ServiceAccount]}
    user: {required: [name]}
    group: {required: [name]}
    serviceAccount: {required: [name, namespace], fields: {namespace: dns-label}}
  cases:
    - {where: {kind: [User]}, required: [user]}
    - {where: {kind: [Group]}, required: [group]}
    - {where: {kind: [ServiceAccount]}, required: [serviceAccount]}

flowcontrol.apiserver.k8s.io/PriorityLevelConfiguration:
  is: object
  fields:
    spec:
      required: [type]
      fields:
        type: {enum: [Limited, Exempt]}
        limited:
          fields:
            nominalConcurrencyShares: count
            borrowingLimitPercent: count
            lendablePercent: {minimum: 0, maximum: 100}
            limitResponse:
              required: [type]
              fields:
                type: {enum: [Queue, Reject]}
                queuing: {fields: {queues: positive, handSize: positive, queueLengthLimit: positive}}
              cases:
                - {where: {type: [Queue]}, required: [queuing]}
                - {where: {type: [Reject]}, forbidden: [queuing]}
      cases:
        - {where: {type: [Limited]}, required: [limited], forbidden: [exempt]}
        - {where: {type: [Exempt]}, forbidden: [limited]}
