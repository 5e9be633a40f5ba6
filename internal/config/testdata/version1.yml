# Every key of the first release. Later ones must still read this file as it is.
rules: {no-readiness-probe: off, grace-margin: error}
margin: 5s
exclude: [examples/**]
ignore: [{rule: no-drain-delay, path: deploy/mesh/**, reason: the mesh drains first}]
links: [{image: registry.example.com/shop/api, dockerfile: build/api.Dockerfile, program: ./cmd/api}]
helm: [{chart: charts/shop, values: [env/prod.yaml]}]
libraries:
  - name: platform
    packages: [example.com/platform/...]
    servers:
      - {type: Server, serve: [Run], drain: [Drain], stop: [Kill], errServerClosed: true}
    resources:
      - {noun: producer, open: [NewProducer], close: [Close], loses: data}
    exits: [Die]
