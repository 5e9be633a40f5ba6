package baseline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var conflictMarker = regexp.MustCompile(`(?m)^<{7}`)

// Parse reads a baseline file of any format up to the current one.
func Parse(data []byte) (Baseline, error) {
	var b Baseline
	err := json.Unmarshal(data, &b)
	switch {
	case b.Version > version:
		return Baseline{}, fmt.Errorf("the baseline has version %d, and this gracelint reads version %d; upgrade it", b.Version, version)
	case err != nil:
		err = inPlainWords(err, data)
	case b.Version < firstVersion:
		err = errors.New("it has no version")
	default:
		err = b.validate()
	}
	if err != nil {
		return Baseline{}, fmt.Errorf("not a baseline: %w; restore the file, or write it again with --write-baseline", err)
	}
	b.sort()
	return b, nil
}

func (b Baseline) validate() error {
	if i := slices.IndexFunc(b.Findings, func(e Entry) bool { return e.File == "" || e.Rule == "" }); i >= 0 {
		return fmt.Errorf("entry %d has no file or no rule", i+1)
	}
	if i := slices.IndexFunc(b.Findings, func(e Entry) bool { return e.Severity == 0 }); i >= 0 && b.HoldsSkips() {
		return fmt.Errorf("entry %d has no severity", i+1)
	}
	return nil
}

// inPlainWords restates an error of encoding/json with its line, and with no name from Go.
func inPlainWords(err error, data []byte) error {
	lineAt := func(offset int) int { return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n")) }
	if at := conflictMarker.FindIndex(data); at != nil {
		return fmt.Errorf("line %d starts a merge conflict", lineAt(at[0]))
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("it is empty")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", lineAt(int(syntax.Offset)), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		return fmt.Errorf("line %d: unexpected %s for %s", lineAt(int(mismatch.Offset)), mismatch.Value, cmp.Or(key, "the whole file"))
	}
	return err
}
