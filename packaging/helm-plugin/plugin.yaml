# A post-renderer for Helm 4. kmolt must be on PATH.
#
#   helm plugin install packaging/helm-plugin
#   helm upgrade --install web ./chart --post-renderer kmolt --post-renderer-args --rules=rules.molt
apiVersion: v1
type: postrenderer/v1
name: kmolt
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: kmolt
      args: [render]
