# gracelint checks its own repository.
exclude:
  # It fails on purpose. A pattern that names it, ./examples/faulty/..., still checks it.
  - examples/faulty/**
  # These modules only pin tools. Loading them would download all that those depend on.
  - tools/**
