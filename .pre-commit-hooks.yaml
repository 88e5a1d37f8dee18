# Rules are judged together, so all hooks but kmolt-fmt take their paths from kmolt.yaml, or from `args`.
- id: kmolt-lint
  name: kmolt lint
  description: Compile the rule files and report every problem.
  language: script
  entry: packaging/pre-commit lint
  files: (\.molt|(^|/)kmolt\.yaml)$
  pass_filenames: false

- id: kmolt-fmt
  name: kmolt fmt
  description: Put rule files in the canonical layout.
  language: script
  entry: packaging/pre-commit fmt
  files: \.molt$
  # Or each batch of files would install kmolt.
  require_serial: true

- id: kmolt-test
  name: kmolt test
  description: Run the *.test.yaml files.
  language: script
  entry: packaging/pre-commit test
  files: \.(molt|ya?ml|json)$
  pass_filenames: false

- id: kmolt-check
  name: kmolt check
  description: Judge the manifests against the rules.
  language: script
  entry: packaging/pre-commit check
  files: \.(molt|ya?ml|json)$
  pass_filenames: false
