- id: gracelint
  name: gracelint
  description: Finds why a Go service drops requests or gets SIGKILLed on deploy.
  entry: gracelint
  language: golang
  # A change to one file can break the shutdown in another, and a script can
  # have any name. So the whole repository is checked on each commit.
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.0.0
