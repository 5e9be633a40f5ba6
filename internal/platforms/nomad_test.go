package platforms

import (
	"fmt"
	"strings"
	"testing"
)

const docker = "driver = \"docker\"\n"

// job returns a job whose task api starts on line 3.
func job(body string, after ...string) string {
	return "job \"shop\" {\ngroup \"web\" {\ntask \"api\" {\n" + body + "\n}\n}\n}\n" + strings.Join(after, "\n")
}

func doubling(n int) string {
	text := "locals {\nv0 = \"0123456789\"\n"
	for i := range n {
		text += fmt.Sprintf("v%d = \"${local.v%d}${local.v%[2]d}\"\n", i+1, i)
	}
	return text + "}"
}

var nomadReads = []readTest{
	{"docker", job(docker + `config {
		image = "shop/api"
		entrypoint = ["/init"]
		command = "/api"
		args = ["-wait", 5, "-port=${NOMAD_PORT_http}", "-drain=${DRAIN}"]
	}
	env = { DRAIN = "5s", "a.b" = true }`), "api default:5s image=shop/api entrypoint=[/init] args=[/api|-wait|5|?-port=${NOMAD_PORT_http}|-drain=5s] DRAIN=5s a.b=true"},
	{"exec", job("driver = \"raw_exec\"\nconfig { command = \"local/api\" }\ntemplate { env = true }"), "api default:5s entrypoint=[local/api] more-env default:SIGINT main-only"},
	{"the task's folders", job("driver = \"exec\"\nconfig { command = \"${NOMAD_TASK_DIR}/api\" }"), "api default:5s entrypoint=[/local/api] default:SIGINT main-only"},
	{"a template of variables", job(docker + "env { A = 1 }\ntemplate {\nenv = true\ndata = <<-END\n  # why\n  A=\"2\" # why\n  B={{ key \"b\" }}\n" +
		"  {{ if key \"c\" }}\n  C=3\n  {{ end }}\n  export D=4\n  END\n}"), `api default:5s A=2 B=?{{ key "b" }} C=?3 D=4`},
	{"variables from a loop", job(docker + "template {\nenv = true\ndata = \"{{ range ls .x }}{{ .Key }}={{ .Value }}{{ end }}\"\n}"), "api default:5s more-env"},
	{"files", job(docker + "config { volumes = [\"local:/etc/api:ro\", \"/local:/host\"] }\ntemplate {\ndestination = \"local/a\"\ndata = <<END\none\ntwo\nEND\n}\n" +
		"template {\ndestination = \"local/b\"\ndata = \"{{ now }}\"\n}"), "api default:5s /local/a@10:one|two /etc/api/a@10:one|two"},
	{"set", job(docker + "kill_timeout = \"20s\"\nkill_signal = \"SIGQUIT\"\nshutdown_delay = \"3s\""), "api 20s@5 SIGQUIT@6 after:3s"},
	{"the client's cap", job(docker + `kill_timeout = "2m"`), "api 30s@5 capped"},
	{"a bare number", job(docker + `kill_timeout = 30`), "api 30ns@5 overlooked@5"},
	{"variables", job(docker+"kill_timeout = local.kill\nconfig { image = \"${var.images[\"api\"]}:${var.tag}\" }\nenv { A = var.on ? var.list[1] : upper(\"x\") }",
		`variable "seconds" { default = 20 }`, `variable "tag" {}`, "variables {\nimages = { api = \"shop/api\" }\non = true\nlist = [1, 2]\n}", `locals { kill = "${var.seconds}s" }`),
		"api 20s@5 image=?shop/api:${var.tag} A=2"},
	{"a variable with no default", job(docker+`kill_timeout = var.kill`, `variable "kill" {}`), "api unknown\nskip api.nomad:5: kill_timeout has no value"},
	{"a local that needs itself", job(docker+`env { A = local.a }`, `locals { a = "x${local.a}" }`), "api default:5s A=?x${local.a}"},
	{"order", job(docker + "}\ntask \"leader\" {\n" + docker + "leader = true\n}\ntask \"proxy\" {\n" + docker + "lifecycle { sidecar = true }\n}\ntask \"init\" {\n" + docker + "lifecycle { hook = \"prestart\" }"),
		"api default:5s beside:leader beside:init\nleader default:5s\nproxy default:5s beside:api beside:leader beside:init\ninit default:5s once beside:api beside:leader"},
	{"batch", "job \"a\" {\ntype = \"batch\"\ntask \"api\" {\n" + docker + "}\n}", "api default:5s once"},
	{"another driver", job(`driver = "qemu"`), ""},
	{"other HCL", "target \"api\" {\n", ""},

	{"no unit", job(docker + `kill_timeout = "30"`), "api unknown\nerror api.nomad:5: Nomad refuses"},
	{"broken", job(docker + `kill_timeout "30s"` + "\nenv { A = \"${B}\" }"), "error api.nomad:5: invalid HCL"},
	{"HCL 1", job(docker + "env {\n\"A\" = 1\n}"), "skip api.nomad:6: this line is HCL 1"},
	{"a dotted name of HCL 1", job(docker + "env {\na.b = 1\n}"), "skip api.nomad:6: this line is HCL 1"},
	{"broken in both versions", job(docker + "env {\n\"A\" = 1"), "error api.nomad:6: invalid HCL"},
	{"an open string", job(docker + "# for $TEAM\nuser = \"a${var.b}"), "error api.nomad:6: invalid HCL"},
	{"Terraform's template", job(docker + "env {\n%{ for k, v in all ~}\n${k} = \"${v}\"\n%{ endfor ~}\n}"), "skip api.nomad:7: this file is another tool's template"},
	{"a template", job(docker + "%{ if slow }\nkill_timeout = ${kill}\n%{ endif }"), "skip api.nomad:6: this file is another tool's template"},
	{"dynamic", "job \"a\" {\ndynamic \"group\" {}\n}", "skip api.nomad:2: a dynamic group"},
	{"too deep", job("a = " + strings.Repeat("(", 300)), "skip api.nomad: values nest deeper"},
}

var nomadFixes = []readTest{
	{"set", job(docker + `kill_timeout = "5s"`), job(docker + `kill_timeout = "25s"`)},
	{"a bare number", job(docker + `kill_timeout = 30`), job(docker + `kill_timeout = "25s"`)},
	{"added", job("  " + docker), job("  kill_timeout = \"25s\"\n\n  " + docker)},
	{"a variable", job(docker+`kill_timeout = var.kill`, `variable "kill" { default = "5s" }`), job(docker+`kill_timeout = var.kill`, `variable "kill" { default = "25s" }`)},
	{"a variable with another use", job(docker+"kill_timeout = var.kill\nenv { DRAIN = var.kill }", `variable "kill" { default = "5s" }`), ""},
}

func TestNomad(t *testing.T) {
	runReadTests(t, "api.nomad", nil, nomadReads)
	runFixTests(t, "api.nomad", nomadFixes)
	runReadTests(t, "api.nomad", files{"setup.sh": "cat <<END\n  # max_kill_timeout = \"1h\"\n  max_kill_timeout = \"90s\"\nEND"}, []readTest{
		{"a cap in the repository", job(docker + `kill_timeout = "2m"`), "api 1m30s@5 capped"},
	})
}

func TestLimits(t *testing.T) {
	for want, repo := range map[string]files{
		"the file is larger than the limit": {"fly.toml": flyHead + strings.Repeat("#\n", MaxFileSize)},
		"more tokens than the limit":        {"api.nomad": job("a = " + strings.Repeat("!", MaxHCLTokens) + "b")},
		"variables expand past the limit":   {"api.nomad": job(docker+"config { image = local.v60 }", doubling(60))},
		"is not text":                       {"api.service": "[\x00S\x00"},
	} {
		if skipped := read(t, repo).Skipped; len(skipped) != 1 || !strings.Contains(skipped[0].Reason, want) {
			t.Errorf("got %v, want one skip with %q", skipped, want)
		}
	}
}

func FuzzNomad(f *testing.F) { fuzz(f, "api.nomad", nomadReads, nomadFixes) }
