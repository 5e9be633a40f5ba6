// Package link ties a container to the Dockerfile that builds its image, and
// that to the main package that it starts. Each step keeps its evidence.
package link
