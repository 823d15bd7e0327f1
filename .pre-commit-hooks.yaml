# devgate judges commits, so its hooks run before a push.
- id: devgate
  name: devgate (tests are not weakened)
  description: The guard's static rules, with devgate built from this repository
  entry: devgate check --static
  language: rust
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
- id: devgate-installed
  name: devgate (tests are not weakened)
  description: The guard's static rules, with the devgate on PATH
  entry: devgate check --static
  language: system
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
