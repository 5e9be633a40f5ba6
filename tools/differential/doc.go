// Package differential checks gracelint's readers against the plain engines of Helm, Kustomize and Compose.
//
// By default it renders the project's own cases. To render other folders:
//
//	go test -C tools/differential -count=1 -v . -folders '/path/to/repositories/*'
//
// The engines read the real disk with no limits, so name only folders that you trust. Nothing is fetched.
package differential
