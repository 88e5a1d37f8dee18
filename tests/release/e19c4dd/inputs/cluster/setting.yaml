apiVersion: v1
kind: Namespace
metadata: {name: release}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: deployer, namespace: release}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: deployer, namespace: release}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: deployer, namespace: release}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer}
subjects: [{kind: ServiceAccount, name: deployer, namespace: release}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: repair, namespace: release}
spec:
  schedule: "@yearly"
  suspend: true
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: repair}]}}}}
