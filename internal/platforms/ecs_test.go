package platforms

import (
	"strings"
	"testing"
	"time"
)

func task(launchType string, containers ...string) string {
	return `{"requiresCompatibilities": [` + launchType + `], "containerDefinitions": [` + "\n" + strings.Join(containers, ",\n") + "]}"
}

func fargate(containers ...string) string { return task(`"FARGATE"`, containers...) }

var ecsReads = []readTest{
	{"default", fargate(`{"name": "api", "image": "shop\/api"}`), "api default:30s image=shop/api"},
	{"all fields", fargate(`{"name": "api", "entryPoint": ["/api"], "command": ["-v", "${FLAG}"], "portMappings": [{}],
		"stopTimeout": 45, "environment": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}], "secrets": [{"name": "B"}], "environmentFiles": [{}]}`),
		"api 45s@3 entrypoint=[/api] args=[-v|?${FLAG}] A=1 B=? more-env after:0s"},
	{"a shell's variables are its own", fargate(`{"name": "api", "command": ["sh", "-c", "exec api $PORT"]}`), "api default:30s args=[sh|-c|exec api $PORT]"},
	{"as described", `{"taskDefinition": ` + fargate(`{"name": "api", "stopTimeout": null}`) + `, "tags": []}`, "api default:30s"},
	{"a bare list", `[{"name": "api", "image": "${image}", "cpu": ${cpu}, "secrets": ${jsonencode({a = 1})}, "stopTimeout": 20}]`, "api 20s@1 image=?${image} more-env"},
	{"a placeholder for the period", fargate(`{"name": "api", "stopTimeout": ${stop}}`), "api unknown\nskip task.json:2: stopTimeout has no value"},
	{"0 is unset", fargate(`{"name": "api", "stopTimeout": 0}`), "api default:30s"},
	{"Fargate's maximum", fargate(`{"name": "api", "stopTimeout": 300}`), "api 2m0s@2 capped"},
	{"EC2 has none", task(`"EC2"`, `{"name": "api", "stopTimeout": 300}`), "api 5m0s@2"},
	{"order", fargate(
		`{"name": "api", "dependsOn": [{"containerName": "envoy", "condition": "HEALTHY"}, {"containerName": "migrate", "condition": "SUCCESS"}]}`,
		`{"name": "envoy", "links": ["pool:db"]}`, `{"name": "pool"}`, `{"name": "migrate", "dependsOn": [{"containerName": "migrate"}]}`),
		"api default:30s\nenvoy default:30s beside:api beside:migrate\npool default:30s beside:api beside:envoy beside:migrate\n" +
			"migrate default:30s once beside:api beside:envoy beside:pool"},

	{"a period in quotes", fargate(`{"name": "api", "stopTimeout": "30"}`), "api unknown\nerror task.json:2: ECS refuses"},
	{"a command as a string", fargate(`{"name": "api", "command": "serve"}`), "api default:30s args=[?]\nerror task.json:2: ECS refuses"},
	{"broken", fargate(`{"name": "${name}", "cpu": ${cpu}}`, `{"name": "a"}`, `{"name": "b" "image": "b"}`), "error task.json:4: invalid JSON"},
	{"cut off", `{"containerDefinitions": [` + "\n{", "error task.json:2: invalid JSON"},
	{"a template with a loop", fargate("%{ for c in all }\n" + `{"name": "api"}` + "\n%{ endfor }"), "skip task.json:3: this file is another tool's template"},
	{"a template with quotes in an action", fargate(`{"name": "{{ env "NAME" }}"}`), "skip task.json:2: this file is another tool's template"},
	{"too deep", fargate(strings.Repeat("[", 300) + strings.Repeat("]", 300)), "skip task.json:2: values nest deeper"},
	{"too many", fargate(strings.Repeat("{},", MaxContainers) + "{}"), "skip task.json:1: the task has more containers"},

	{"another list", `[{"name": "shirt", "image": "shirt.png"}]`, ""},
	{"other JSON, broken", `{"image": `, ""},
	{"a task inside something else", `{"example": {"containerDefinitions": [{"name": "api"}]}}`, ""},
}

var ecsFixes = []readTest{
	{"set", fargate(`{"name": "api", "stopTimeout": 5}`), fargate(`{"name": "api", "stopTimeout": 25}`)},
	{"null", fargate(`{"name": "api", "stopTimeout": null}`), fargate(`{"name": "api", "stopTimeout": 25}`)},
	{"on one line", fargate(`{"name": "api", "image": "a"}`), fargate(`{"name": "api", "stopTimeout": 25, "image": "a"}`)},
	{"indented", fargate("{\n\t\"name\": \"api\"\n}"), fargate("{\n\t\"stopTimeout\": 25,\n\t\"name\": \"api\"\n}")},
	{"a placeholder", fargate(`{"name": "api", "stopTimeout": ${stop}}`), ""},
}

func TestECS(t *testing.T) {
	runReadTests(t, "task.json", nil, ecsReads)
	runFixTests(t, "task.json", ecsFixes)
	runReadTests(t, "task.json.tpl", nil, ecsReads[:1])
}

func TestNoFixPastTheMaximum(t *testing.T) {
	for _, test := range []struct {
		name, text string
		most       time.Duration
	}{
		{"task.json", fargate(`{"name": "api"}`), 120 * time.Second},
		{"task.json", task("", `{"name": "api"}`), 120 * time.Second},
		{"fly.toml", `app = "api"`, 300 * time.Second},
		{"api.nomad", job(docker), 30 * time.Second},
	} {
		if withGrace(t, test.name, test.text, test.most) == "" || withGrace(t, test.name, test.text, test.most+time.Second) != "" {
			t.Errorf("%s: fixes should stop at %s", test.name, test.most)
		}
	}
	if withGrace(t, "task.json", task(`"EC2"`, `{"name": "api"}`), time.Hour) == "" {
		t.Error("no fix on EC2, which has no maximum")
	}
}

func FuzzECS(f *testing.F) { fuzz(f, "task.json", ecsReads, ecsFixes) }
