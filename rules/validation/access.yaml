# RBAC.

policy-rule:
  required: [verbs]
  cases:
    - {where: {nonResourceURLs: set}, forbidden: [apiGroups, resources, resourceNames]}
    - {unless: {nonResourceURLs: set}, required: [apiGroups, resources]}

rbac.authorization.k8s.io/Role:
  is: any-object
  fields:
    rules: {each: {is: policy-rule, forbidden: [nonResourceURLs]}}

rbac.authorization.k8s.io/ClusterRole:
  is: any-object
  fields:
    rules: {each: policy-rule}
    aggregationRule:
      required: [clusterRoleSelectors]
      fields: {clusterRoleSelectors: {each: label-selector}}

binding:
  is: any-object
  fields:
    roleRef:
      required: [kind, name]
      fields: {apiGroup: {enum: [rbac.authorization.k8s.io]}, name: path-segment}
    subjects:
      each:
        required: [kind, name]
        fields: {kind: {enum: [ServiceAccount, User, Group]}}
        cases:
          - where: {kind: [ServiceAccount]}
            forbidden: [apiGroup]
            fields: {name: dns-subdomain}
          - where: {kind: [User, Group]}
            fields: {apiGroup: {enum: [rbac.authorization.k8s.io]}}

rbac.authorization.k8s.io/RoleBinding:
  is: binding
  fields:
    roleRef: {fields: {kind: {enum: [Role, ClusterRole]}}}

rbac.authorization.k8s.io/ClusterRoleBinding:
  is: binding
  fields:
    roleRef: {fields: {kind: {enum: [ClusterRole]}}}
    subjects:
      each:
        cases:
          - {where: {kind: [ServiceAccount]}, required: [namespace]}
