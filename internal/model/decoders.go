package model

import (
	"strings"

	"github.com/gracelint/gracelint/internal/document"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/shutdown"
)

func init() {
	// These turn YAML into JSON first.
	viaJSON := jsonDialect
	viaJSON.format = document.YAML
	goccy := yamlDialect
	goccy.tags = []string{"yaml", "json"}
	for pkg, d := range map[string]dialect{
		"encoding/json": jsonDialect, "github.com/goccy/go-json": jsonDialect, "github.com/json-iterator/go": jsonDialect,
		"gopkg.in/yaml.v2": yamlDialect, "gopkg.in/yaml.v3": yamlDialect, "go.yaml.in/yaml": yamlDialect, "github.com/goccy/go-yaml": goccy,
		"sigs.k8s.io/yaml": viaJSON, "github.com/ghodss/yaml": viaJSON, "k8s.io/apimachinery/pkg/util/yaml": viaJSON,
		"github.com/BurntSushi/toml": tomlDialect, "github.com/pelletier/go-toml": tomlDialect,
	} {
		byPackage[pkg] = d.follow
	}
	byPackage["github.com/mitchellh/mapstructure"] = mapstructure
	byPackage["github.com/go-viper/mapstructure"] = mapstructure
}

// follow is the family of a package that decodes text.
func (d dialect) follow(c *call, name string) (interp.Value, bool) {
	var f file
	source, target, isFile := c.arg(0), c.arg(1), true
	switch name {
	case "Unmarshal", "UnmarshalStrict", "UnmarshalWithOptions", "API.Unmarshal", "Decode":
	case "Node.Decode":
		source, target = c.recv, c.arg(0)
	case "Decoder.Decode":
		made := madeBy(c.recv, "NewDecoder")
		if made == nil || len(made.Args) == 0 {
			return c.byTable(), true
		}
		source, target = made.Args[0], c.arg(0)
		if made.Struct().Extra != nil {
			// Only the first document is followed.
			return c.byTable(), true
		}
		made.Struct().Extra = d
	case "YAMLToJSON", "YAMLToJSONStrict", "ToJSON":
		if f, isFile = c.fileBehind(source); !isFile {
			return c.byTable(), true
		}
		t, loss := c.parseFile(f, document.YAML)
		if t == nil {
			return c.asContent(file{loss: loss}), true
		}
		return interp.Tuple{t.carrier(bytesType), interp.Success()}, true
	case "DecodeFile":
		source, f = nil, c.readFile(c.arg(0))
	case "DecodeFS":
		source, target, f = nil, c.arg(2), c.readFrom(c.arg(0), c.arg(1))
	default:
		return c.byTable(), true
	}
	if t := carried(source); t != nil {
		return c.withError(decoder{c, d}.intoOrFail(target, t)), true
	}
	if !strings.HasPrefix(name, "DecodeF") {
		f, isFile = c.fileBehind(source)
	} else if f.presence == shutdown.Absent {
		return c.withError(f.err()), true
	}
	if !isFile {
		return c.byTable(), true
	}
	return c.withError(decoder{c, d}.file(target, f)), true
}

// file decodes a file into what target points to, and returns the error.
func (d decoder) file(target interp.Value, f file) interp.Value {
	t, loss := d.parseFile(f, d.format)
	if t == nil {
		d.noteUnread(loss)
		d.forget(target, loss)
		return interp.Success()
	}
	return d.intoOrFail(target, t)
}

// madeBy returns the result of a library's function of that name that v is, or was chained on. It returns nil if there is none.
func madeBy(v interp.Value, name string) *interp.Unknown {
	for range maxNesting {
		u, ok := interp.Unwrap(v).(*interp.Unknown)
		if !ok {
			break
		}
		if strings.HasSuffix(u.Callee, "."+name) {
			return u
		}
		v = u.Receiver
	}
	return nil
}

// structDialect returns that of mapstructure, as a DecoderConfig changes it. Config may be nil.
func structDialect(tag string, config *interp.Struct) dialect {
	d := dialect{tags: []string{tag}, weak: true, inlines: isTrue(config.Get("Squash")), hooked: holdsOwnCode(config.Get("DecodeHook"))}
	if name := textField(config, "TagName"); name != "" {
		d.tags = strings.Split(name, ",")
	}
	return d
}

func holdsOwnCode(v interp.Value) (holds bool) {
	interp.Search(v, func(v interp.Value) bool {
		_, holds = v.(*interp.Closure)
		return holds
	})
	return holds
}

func mapstructure(c *call, name string) (interp.Value, bool) {
	var config *interp.Struct
	target := c.arg(1)
	switch made := madeBy(c.recv, "NewDecoder"); {
	case name == "Decoder.Decode" && made != nil && len(made.Args) > 0:
		config = interp.StructOf(made.Args[0])
		target = config.Get("Result")
	case name == "NewDecoder", strings.HasSuffix(name, "HookFunc"):
		return c.results(), true
	case name != "Decode" && name != "WeakDecode":
		return nil, false
	}
	if t := c.treeOf(c.arg(0), 0); t.shape == mapping {
		decoder{c, structDialect("mapstructure", config)}.into(target, t)
	} else {
		c.forget(target, c.unfollowedFile())
	}
	return c.results(), true
}
