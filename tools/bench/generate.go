//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"testing/fstest"
)

// A generator makes a repository with n of something. Its services drain, so
// that every step of the analysis runs to its end.
type generator struct {
	name string
	fill func(r repository, n int)
	// flags are given to gracelint.
	flags []string
}

var (
	workloads  = generator{name: "workloads", fill: fillWorkloads}
	generators = []generator{
		{name: "programs", fill: fillPrograms},
		{name: "packages", fill: fillPackages},
		workloads,
		{name: "containers", fill: fillContainers},
		{name: "variants", fill: fillVariants},
		{name: "findings to fix", fill: fillFaults, flags: []string{"--diff"}},
	}
)

// write writes the repository into a new folder in parent.
func (g generator) write(parent string, n int) (dir string, err error) {
	if dir, err = os.MkdirTemp(parent, g.name+"-"); err != nil {
		return "", err
	}
	r := repository{}
	g.fill(r, n)
	return dir, os.CopyFS(dir, fstest.MapFS(r))
}

type repository fstest.MapFS

func (r repository) add(name, format string, args ...any) {
	r[name] = &fstest.MapFile{Data: fmt.Appendf(nil, format, args...)}
}

func (r repository) replace(name, old, replacement string) {
	r[name].Data = bytes.Replace(r[name].Data, []byte(old), []byte(replacement), 1)
}

func (r repository) addService(name, server string) {
	r.add("go.mod", "module example.com/shop\n\ngo 1.24\n")
	r.add("internal/"+server+"/server.go", serverText, server)
	r.add("cmd/"+name+"/main.go", mainText, server)
	r.add("cmd/"+name+"/Dockerfile", dockerfileText, name)
	r.add("deploy/"+name+".yaml", workloadText, name)
}

// fillPrograms makes programs that each have a package, an image and a workload.
func fillPrograms(r repository, n int) {
	for i := range n {
		r.addService(fmt.Sprintf("service%d", i), fmt.Sprintf("web%d", i))
	}
}

// fillPackages makes one program that calls into a binary tree of packages.
func fillPackages(r repository, n int) {
	r.addService("api", "web")
	r.add("cmd/api/routes.go", "package main\n\nimport \"example.com/shop/internal/part0\"\n\nfunc init() { part0.Register(mux) }\n")
	for i := range n {
		var imports, calls string
		for child := 2*i + 1; child <= 2*i+2 && child < n; child++ {
			imports += fmt.Sprintf("\t\"example.com/shop/internal/part%d\"\n", child)
			calls += fmt.Sprintf("\tpart%d.Register(mux)\n", child)
		}
		r.add(fmt.Sprintf("internal/part%d/part.go", i), partText, i, imports, calls)
	}
}

func fillWorkloads(r repository, n int) {
	for i := range n {
		name := fmt.Sprintf("service%d", i)
		r.add("deploy/"+name+".yaml", workloadText, name)
	}
}

// fillContainers makes workloads that run one program, each with a drain of its own length.
func fillContainers(r repository, n int) {
	r.addService("api", "web")
	delete(r, "deploy/api.yaml")
	for i := range n {
		name := fmt.Sprintf("api%d", i)
		r.add("deploy/"+name+".yaml", workloadText, name)
		r.replace("deploy/"+name+".yaml", name+":1.0\n", fmt.Sprintf("api:1.0\n          env: [{name: DRAIN, value: %dms}]\n", 10_000+i))
	}
}

// fillFaults makes programs that lack SIGTERM, and whose workloads lack a preStop hook.
func fillFaults(r repository, n int) {
	fillPrograms(r, n)
	for i := range n {
		r.replace(fmt.Sprintf("cmd/service%d/main.go", i), "syscall.SIGTERM", "syscall.SIGHUP")
		r.replace(fmt.Sprintf("deploy/service%d.yaml", i), "          lifecycle:\n            preStop:\n              sleep: {seconds: 5}\n", "")
	}
}

// fillVariants makes overlays of one program's workload.
func fillVariants(r repository, n int) {
	r.addService("api", "web")
	delete(r, "deploy/api.yaml")
	r.add("base/api.yaml", workloadText, "api")
	r.add("base/kustomization.yaml", "resources: [api.yaml]\n")
	for i := range n {
		r.add(fmt.Sprintf("overlays/site%d/kustomization.yaml", i), overlayText, i, 40+i)
	}
}

const mainText = `package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"example.com/shop/internal/%[1]s"
)

var mux = http.NewServeMux()

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	mux.HandleFunc("/orders", http.NotFound)
	if err := %[1]s.Run(ctx, mux); err != nil {
		log.Print(err)
	}
}
`

const serverText = `package %s

import (
	"context"
	"net/http"
	"os"
	"time"
)

func Run(ctx context.Context, handler http.Handler) error {
	server := &http.Server{Addr: ":8080", Handler: handler}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, err := time.ParseDuration(os.Getenv("DRAIN"))
	if err != nil {
		drain = 15 * time.Second
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drain)
	defer cancel()
	return server.Shutdown(ctx)
}
`

const partText = `package part%[1]d

import (
	"encoding/json"
	"net/http"
	"sync"

%[2]s)

type store struct {
	mu    sync.Mutex
	items map[string]int
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items[r.URL.Path]++
	if err := json.NewEncoder(w).Encode(s.items); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func Register(mux *http.ServeMux) {
	mux.Handle("/part%[1]d/", &store{items: map[string]int{}})
%[3]s}
`

const dockerfileText = `FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /%[1]s ./cmd/%[1]s

FROM scratch
COPY --from=build /%[1]s /%[1]s
ENTRYPOINT ["/%[1]s"]
`

const workloadText = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  selector:
    matchLabels: {app: %[1]s}
  template:
    metadata:
      labels: {app: %[1]s}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: %[1]s
          image: registry.example.com/shop/%[1]s:1.0
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket: {port: 8080}
          lifecycle:
            preStop:
              sleep: {seconds: 5}
---
apiVersion: v1
kind: Service
metadata:
  name: %[1]s
spec:
  selector: {app: %[1]s}
  ports:
    - port: 80
      targetPort: 8080
`

const overlayText = `namespace: site%d
resources: [../../base]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: api
      spec:
        template:
          spec:
            terminationGracePeriodSeconds: %d
`
