package platforms

import (
	"testing"
	"testing/fstest"
)

func TestUnreadTools(t *testing.T) {
	const service = "resource \"aws_ecs_service\" \"api\" {}\n"
	const in = "a container service is declared in "
	for name, test := range map[string]struct {
		repo files
		want string
	}{
		"once":           {files{"b.tf": service, "a.tf": "\n" + service + service, "c.yaml": "Resources: {A: {Type: AWS::ECS::Service}}"}, "skip a.tf:2: " + in + "Terraform"},
		"a module":       {files{"a.tf": "module \"a\" {\n  source = \"terraform-aws-modules/ecs/aws//modules/service\"\n}"}, "skip a.tf:2: " + in + "Terraform"},
		"in JSON":        {files{"a.tf.json": `{"resource": {"google_cloud_run_v2_service": {}}}`}, "skip a.tf.json:1: " + in + "Terraform"},
		"comments":       {files{"a.tf": "# " + service + "/*\n" + service + "*/", "a.yaml": "Resources:\n  # Type: AWS::ECS::Service"}, ""},
		"no container":   {files{"a.tf": `resource "aws_s3_bucket" "a" {}` + "\n" + `data "aws_ecs_service" "a" {}`, "a.yml": "Resources: {A: {Type: AWS::ECS::Cluster}}"}, ""},
		"CloudFormation": {files{"a.yml": "Resources:\n  A:\n    Type: 'AWS::ECS::TaskDefinition'\n    Properties: {Cpu: !Ref Cpu}"}, "skip a.yml:3: " + in + "CloudFormation"},
		"bare labels":    {files{"a.tofu": "resource aws_ecs_service api {}"}, "skip a.tofu:1: " + in + "Terraform"},
		"Nomad's JSON":   {files{"a.json": `{"Job": {"TaskGroups": []}}`}, "skip a.json:1: " + in + "Nomad's JSON"},
		"its JSON":       {files{"a.template": `{"Resources": {"A": {"Type": "AWS::ECS::Service"}}}`}, "skip a.template:1: " + in + "CloudFormation"},
	} {
		if reading := read(t, test.repo); !matches(describe(reading), test.want) || len(reading.Skipped) > 1 {
			t.Errorf("%s: got %q, want %q", name, describe(reading), test.want)
		}
	}
}

func TestUnreadToolIsListedAtTheFirstFileGiven(t *testing.T) {
	service := &fstest.MapFile{Data: []byte(`resource "nomad_job" "a" {}`)}
	reading, err := Read(t.Context(), Input{FS: fstest.MapFS{"a.tf": service, "b.tf": service}, Files: []string{"b.tf", "a.tf"}})
	if err != nil || !matches(describe(reading), "skip b.tf:1") {
		t.Errorf("got %q, %v", describe(reading), err)
	}
}

func FuzzTerraform(f *testing.F) {
	fuzz(f, "main.tf", []readTest{{text: "/* a */\nresource \"nomad_job\" \"a\" {}"}})
}
