# gracelint checks its own repository. The faulty example fails on purpose; a
# pattern that names it, such as ./examples/faulty/..., still checks it.
exclude:
  - examples/faulty/**
