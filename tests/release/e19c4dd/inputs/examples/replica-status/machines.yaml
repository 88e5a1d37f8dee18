# Part way through an upgrade.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Machine
metadata:
  name: demo-0
  labels: {cluster.x-k8s.io/cluster-name: demo, cluster.x-k8s.io/control-plane: "true"}
spec:
  clusterName: demo
  version: v1.30.6
  bootstrap: {dataSecretName: join}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ExampleMachine, name: demo-0}
status: {phase: Running}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Machine
metadata:
  name: demo-1
  labels: {cluster.x-k8s.io/cluster-name: demo, cluster.x-k8s.io/control-plane: "true"}
spec:
  clusterName: demo
  version: v1.31.2
  bootstrap: {dataSecretName: join}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ExampleMachine, name: demo-1}
status: {phase: Provisioned}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Machine
metadata:
  name: demo-2
  labels: {cluster.x-k8s.io/cluster-name: demo, cluster.x-k8s.io/control-plane: "true"}
spec:
  clusterName: demo
  version: v1.31.2
  bootstrap: {dataSecretName: join}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ExampleMachine, name: demo-2}
status: {phase: Provisioning}
