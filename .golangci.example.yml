# Copy this file to .golangci.yml, or merge it into yours, and run the
# golangci-lint that .custom-gcl.yml builds. See docs/golangci-lint.md.
#
# The plugin checks Go code only. The gracelint command also checks Dockerfiles
# and manifests, and reads the real grace period from them.
version: "2"

linters:
  enable:
    - gracelint
  settings:
    custom:
      gracelint:
        type: module
        description: Finds why a service drops requests or gets SIGKILLed on deploy.
        # Every setting is optional.
        settings:
          # Run only these rules. An empty list runs all the Go rules.
          rules: []
          # Do not run these, for example [resource-not-closed].
          disable: []
          # Notes are advice, but golangci-lint fails on any issue.
          notes: false
          # Report where a program's shutdown could not be followed.
          skips: true

          # With a grace period, the waits after the signal are added up and
          # held against it. Copy terminationGracePeriodSeconds, which is 30 if
          # your manifest does not set it, and the sleep of the preStop hook.
          grace-period: 30s
          pre-stop: 0s
          # The time to keep spare. The default is 5s or a fifth of the grace
          # period, whichever is less.
          # margin: 5s

          # Servers, pools and loggers whose source does not show what they do,
          # such as [{packages: [example.com/platform/log], exits: [Die]}].
          # See docs/configuration.md.
          libraries: []

issues:
  # By default golangci-lint shows one issue for each line, so that another
  # linter can hide a finding, and only three that have the same text.
  uniq-by-line: false
  max-same-issues: 0
