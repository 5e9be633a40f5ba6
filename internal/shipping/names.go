package shipping

import (
	"regexp"
	"strings"
)

// The words that say what a folder is for.
const (
	// purposes mark a folder alone, or joined with fillers: "testserver" and "load-tests", but not "test-results" or "latest".
	purposes = `examples?|samples?|demos?|tutorials?|quickstarts?|playground|` +
		`tests?|testing|e2e|fixtures?|snapshots|conformance|fuzz|bench|benches|benchmarks?|benchmarking|` +
		`mocks?|fakes?|stubs?|dummy|hack|dev|devel|development|localdev|tilt|minikube`
	fillers = `integration|acceptance|functional|system|unit|smoke|load|stress|soak|perf|performance|local|` +
		`apps?|servers?|services?|backends?|clients?|images?|manifests?|configs?|data|suites?|infra|` +
		`env|environment|setup|stack|cluster|tools?|utils?|helpers?|lib|support|harness|scripts?|container|docker|compose|k8s|grpc|http|\d+`
	// sure mark a folder whatever they are joined with: "mock-payments". So does a plural at the end: "payments-tests".
	sure = `examples?|e2e|mocks?|fakes?|stubs?`
)

var (
	auxiliaryName = regexp.MustCompile(`^((` + fillers + `|` + purposes + `)[-_.]?)*(` + purposes + `)([-_.]?(` + fillers + `|` + purposes + `))*$` +
		`|(^|[-_.])(` + sure + `)($|[-_.])|^(mock|fake)[a-z]+$|[-_.](tests|testdata|fixtures|benchmarks)$`)
	// plainWord has the words that only start like a mock's name, such as "mockoidc".
	plainWord = regexp.MustCompile(`^(mock(ing|er|up)|faker)`)
	// topAuxiliaryName has the names that mean something else further down, as in services/docs.
	topAuxiliaryName = regexp.MustCompile(`^(integration|tools|docs?|local|perf|sandbox)$`)
	// auxiliaryFile matches a Dockerfile or Compose file such as Dockerfile.dev and compose.e2e.yaml.
	auxiliaryFile = regexp.MustCompile(`(^|[-_.])(` + purposes + `|local|debug|ci|integration|devcontainer)($|[-_.])`)

	// environmentName has the auxiliary names that an environment may have too.
	environmentName = regexp.MustCompile(`^(dev|devel|development|test|testing|demo|local|sandbox|integration|perf|e2e)[-_]?\d*$`)
	// environmentsName is that of a folder which holds environments.
	environmentsName = regexp.MustCompile(`^(overlays?|envs?|environments?|clusters?|stages|values)$`)
	// environmentSibling shows that the folders beside it are environments.
	environmentSibling = regexp.MustCompile(`^(prod|production|prd|live|staging|stage|stg|preprod|uat|bases?)($|[-_\d])`)
	// deploymentName is that of a folder which holds manifests.
	deploymentName = regexp.MustCompile(`^(deploy|deploys|deployments?|k8s|kube|kubernetes|kustomize|manifests|helm|gitops|docker|compose)$`)
	// variantFile is a kustomization or a values file.
	variantFile = regexp.MustCompile(`^kustomization(\.ya?ml)?$|(^|[-_.])values([-_.].*)?\.ya?ml$`)
)

// plain returns a name without its letter case, and the marks that hide it from tools: "_examples", "__tests__".
func plain(name string) string { return strings.Trim(strings.ToLower(name), "._") }
