apiVersion: cdi.kubevirt.io/v1beta1
kind: DataImportCron
metadata:
  name: fedora
  labels: {tier: silver}
spec:
  schedule: "0 */12 * * *"
  managedDataSource: fedora
  template:
    spec:
      source:
        registry: {url: "docker://registry.example/fedora:latest"}
