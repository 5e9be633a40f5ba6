# "golangci-lint custom" reads this file and builds ./custom-gcl, a
# golangci-lint with the gracelint plugin. See docs/golangci-lint.md.
version: v2.15.0
plugins:
  - module: github.com/gracelint/gracelint
    import: github.com/gracelint/gracelint/plugin
    # In another repository, give the path of your clone of gracelint.
    path: .
