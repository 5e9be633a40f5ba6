package analyzers

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/known"
)

// fill gives a value to each field that a configuration can set.
func fill(v reflect.Value, name string) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				fill(value, field.Name)
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), name)
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetString(name)
	}
}

func TestLibraryHasEveryKeyOfTheConfiguration(t *testing.T) {
	var want known.Library
	fill(reflect.ValueOf(&want).Elem(), "")
	text, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	var library Library
	if err := json.Unmarshal(text, &library); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, library.entry()); diff != "" {
		t.Error(diff)
	}
}
