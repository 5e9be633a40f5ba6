apiVersion: skaffold/v4beta13
kind: Config
build:
  artifacts:
    - image: registry.example.com/faulty
manifests:
  rawYaml:
    - deploy.yaml
