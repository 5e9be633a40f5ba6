package config

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
)

const schemaFile = "../../gracelint.schema.json"

var update = flag.Bool("update", false, "rewrite the JSON Schema")

type schema struct {
	Dialect       string             `json:"$schema,omitempty"`
	Title         string             `json:"title,omitempty"`
	Description   string             `json:"description,omitempty"`
	Type          string             `json:"type,omitempty"`
	AnyOf         []*schema          `json:"anyOf,omitempty"`
	Enum          []string           `json:"enum,omitempty"`
	Pattern       string             `json:"pattern,omitempty"`
	Items         *schema            `json:"items,omitempty"`
	Properties    map[string]*schema `json:"properties,omitempty"`
	Required      []string           `json:"required,omitempty"`
	MinProperties int                `json:"minProperties,omitempty"`
	PropertyNames *schema            `json:"propertyNames,omitempty"`
	Additional    any                `json:"additionalProperties,omitempty"`
}

// schemaOf describes a type as the decoder reads it. comments holds the fields' documentation, by "Type.Field".
func schemaOf(t reflect.Type, comments map[string]string) *schema {
	switch t {
	case reflect.TypeFor[Rule]():
		s := &schema{}
		for _, rule := range finding.Rules() {
			s.Enum = append(s.Enum, string(rule))
		}
		return s
	case reflect.TypeFor[Level]():
		return &schema{Enum: slices.Sorted(maps.Keys(levels))}
	case reflect.TypeFor[Placed[Folder]](), reflect.TypeFor[Placed[Signal]]():
		return &schema{Type: "string"}
	case reflect.TypeFor[Placed[Text]]():
		return &schema{AnyOf: []*schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}}
	case reflect.TypeFor[Duration](), reflect.TypeFor[*Duration](), reflect.TypeFor[Placed[Duration]]():
		return &schema{Type: "string", Pattern: `^(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+$`}
	case reflect.TypeFor[known.Loss]():
		return &schema{Enum: []string{string(known.LosesData), string(known.LosesMessages)}}
	}
	switch t.Kind() {
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Slice:
		return &schema{Type: "array", Items: schemaOf(t.Elem(), comments)}
	case reflect.Map:
		return &schema{Type: "object", PropertyNames: schemaOf(t.Key(), comments), Additional: schemaOf(t.Elem(), comments)}
	case reflect.Struct:
		s := &schema{Type: "object", Properties: map[string]*schema{}, Additional: false}
		for name, k := range keysOf(t) {
			s.Properties[name] = schemaOf(k.Type, comments)
			s.Properties[name].Description = comments[t.Name()+"."+k.Name]
			if k.required {
				s.Required = append(s.Required, name)
			}
		}
		slices.Sort(s.Required)
		if t == reflect.TypeFor[Link]() {
			s.MinProperties = 2
		}
		return s
	}
	return &schema{Type: t.Kind().String()}
}

func fieldComments(t *testing.T, dirs ...string) map[string]string {
	t.Helper()
	comments := map[string]string{}
	for _, dir := range dirs {
		names, _ := filepath.Glob(filepath.Join(dir, "*.go"))
		for _, name := range names {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			var typeName string
			for node := range ast.Preorder(file) {
				if spec, ok := node.(*ast.TypeSpec); ok {
					typeName = spec.Name.Name
				} else if field, ok := node.(*ast.Field); ok && field.Tag != nil && len(field.Names) > 0 {
					comments[typeName+"."+field.Names[0].Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
				}
			}
		}
	}
	return comments
}

func TestSchemaIsCurrent(t *testing.T) {
	s := schemaOf(reflect.TypeFor[Config](), fieldComments(t, ".", "../known"))
	s.Dialect, s.Title = "http://json-schema.org/draft-07/schema#", "gracelint configuration"
	want, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(schemaFile, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), strings.ReplaceAll(string(got), "\r\n", "\n")); diff != "" {
		t.Errorf("the schema is out of date; run go test ./internal/config -update\n%s", diff)
	}
}

func TestSchemaAgreesWithTheCommand(t *testing.T) {
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(document)
	}
	if err := validate(version1(t)); err != nil {
		t.Errorf("the schema refuses a good configuration: %v", err)
	}
	for _, m := range mistakes {
		if !m.commandOnly && validate(m.text) == nil {
			t.Errorf("the schema accepts %q", m.text)
		}
	}
}
