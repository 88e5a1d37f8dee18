# Rules are judged together, so all hooks but kmolt-fmt take their paths from kmolt.yaml, or from `args`.
- id: kmolt-lint
  name: kmolt lint
  description: Compile the rule files and report every problem.
  language: rust
  entry: kmolt lint
  files: (\.molt|(^|/)kmolt\.yaml)$
  pass_filenames: false

- id: kmolt-fmt
  name: kmolt fmt
  description: Put rule files in the canonical layout.
  language: rust
  entry: kmolt fmt
  files: \.molt$

- id: kmolt-test
  name: kmolt test
  description: Run the *.test.yaml files.
  language: rust
  entry: kmolt test
  files: \.(molt|ya?ml|json)$
  pass_filenames: false

- id: kmolt-check
  name: kmolt check
  description: Judge the manifests against the rules.
  language: rust
  entry: kmolt check
  files: \.(molt|ya?ml|json)$
  pass_filenames: false
