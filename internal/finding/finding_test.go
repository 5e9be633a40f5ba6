package finding

import "testing"

func TestInDependency(t *testing.T) {
	for file, want := range map[string]bool{
		"github.com/oklog/run@v1.2.0/group.go":                      true,
		"example.com/kit@v0.0.0-20240101000000-abcdef123456/a/b.go": true,
		"example.com/kit@v12.30.4+incompatible/a.go":                true,
		"std/net/http/server.go":                                    true,
		"std/deploy.yaml":                                           false,
		"cmd/api/main.go":                                           false,
		"units/worker@v1.2.3.service":                               false,
		"api@v1/main.go":                                            false,
		"api@v1.2./main.go":                                         false,
		"@v1.2.3/main.go":                                           false,
		"api@":                                                      false,
		"":                                                          false,
	} {
		if got := (Position{File: file}).InDependency(); got != want {
			t.Errorf("InDependency is %v for %q", got, file)
		}
	}
}
