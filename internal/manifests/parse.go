package manifests

import (
	"regexp"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Read reads the workloads of one file of plain manifests, and checks them.
func Read(name string, data []byte) ([]*Workload, finding.Report) {
	file, err := yamltree.NewFile(name, data)
	if err != nil {
		return nil, yamltree.AsError(name, err).Report()
	}
	objects, report := Parse(file)
	workloads, more := Workloads(objects, Variant{})
	report.Add(more)
	report.Findings = Check(workloads)
	return workloads, report
}

var (
	// These match at the top level of a YAML document, or anywhere in JSON and flow style.
	apiVersionKey = regexp.MustCompile(`(?m)(?:^[ \t]*|[{,]\s*)["']?apiVersion["']?\s*:`)
	topLevelKind  = regexp.MustCompile(`(?m)^["']?kind["']?[ \t]*:[ \t]*["']?(\S*?)["']?\s*(?:#.*)?$`)
	workloadKind  = regexp.MustCompile(`\bkind["']?\s*:\s*["']?(?:` + strings.Join(workloadKindNames(), "|") + `)\b`)
)

// MayHoldObjects is a quick test that rules out most files that are no manifests.
func MayHoldObjects(text string) bool {
	return strings.Contains(text, "kind") && (strings.Contains(text, "apiVersion") || strings.Contains(text, "apiversion") || strings.Contains(text, "ApiVersion"))
}

// Parse returns the Kubernetes objects of a plain manifest that bear on shutdown.
// Another tool's template is skipped, and unrelated YAML is passed over even if it is broken.
func Parse(file *yamltree.File) ([]*yamltree.Node, finding.Report) {
	if !MayHoldObjects(file.Text) {
		return nil, finding.Report{}
	}
	return parse(file, looksLikeObject)
}

// ParseStream is Parse for input that is meant to be manifests, so that any broken document is an error.
func ParseStream(file *yamltree.File) ([]*yamltree.Node, finding.Report) {
	return parse(file, func(string) bool { return true })
}

func parse(file *yamltree.File, isManifest func(document string) bool) ([]*yamltree.Node, finding.Report) {
	var objects []*yamltree.Node
	var report finding.Report
	if at, ok := templateDirective(file); ok {
		return nil, templateSkip(file.Text, at)
	}
	for _, doc := range file.Documents() {
		if !MayMatter(doc.Text) {
			continue
		}
		root, err := doc.Parse(yamltree.Kubectl)
		switch {
		case err == nil && root.Str("kind") == "Template" && root.Get("objects") != nil:
			report.Add(templateSkip(doc.Text, root.Field("kind").At))
		case err == nil:
			report.Add(Refusals(root))
			objects = append(objects, Objects(root)...)
		case !isManifest(doc.Text):
		case IsTemplate(doc.Text):
			report.Add(templateSkip(doc.Text, doc.Start()))
		default:
			report.Add(yamltree.AsError(file.Name, err).Report())
		}
	}
	return objects, report
}

// MayMatter reports whether a document is worth parsing. Custom resource
// definitions are not, and are most of the bytes in many repositories.
func MayMatter(document string) bool {
	return !strings.Contains(document, "\nkind: CustomResourceDefinition")
}

// looksLikeObject tells a broken manifest from other broken YAML.
func looksLikeObject(text string) bool {
	if !apiVersionKey.MatchString(text) {
		return false
	}
	return topLevelKind.MatchString(text) || strings.HasPrefix(strings.TrimSpace(text), "{") && workloadKind.MatchString(text)
}

// Objects returns the objects in a document that bear on shutdown: itself, or the items of a list.
func Objects(root *yamltree.Node) []*yamltree.Node {
	if root.Str("apiVersion") == "" {
		return nil
	}
	if strings.HasSuffix(root.Str("kind"), "List") {
		var objects []*yamltree.Node
		for _, item := range root.Get("items").Elements() {
			objects = append(objects, Objects(item)...)
		}
		return objects
	}
	if _, ok := kindOf(root); ok || isCore(root, "Service") || isCore(root, "ConfigMap") || isCore(root, "Secret") || IsContext(root) || IsRelease(root) {
		return []*yamltree.Node{root}
	}
	return nil
}

// templateSkip names a template, unless it holds nothing that would be checked.
func templateSkip(text string, at yamltree.Place) finding.Report {
	if !MentionsInstaller(text) && (!workloadKind.MatchString(text) || !strings.Contains(text, "containers")) {
		return finding.Report{}
	}
	return finding.Report{Skipped: []finding.Skip{{
		Pos:    at.Position,
		Reason: "this manifest is another tool's template",
		Remedy: "render it, and pipe the result to `gracelint -`",
	}}}
}
