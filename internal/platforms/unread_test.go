package platforms

import "testing"

func TestUnreadTools(t *testing.T) {
	const service = "resource \"aws_ecs_service\" \"api\" {}\n"
	for name, test := range map[string]struct {
		repo files
		want string
	}{
		"once":           {files{"b.tf": service, "a.tf": "\n" + service + service, "c.yaml": "Resources: {A: {Type: AWS::ECS::Service}}"}, "skip a.tf:2: Terraform"},
		"a module":       {files{"a.tf": "module \"a\" {\n  source = \"terraform-aws-modules/ecs/aws//modules/service\"\n}"}, "skip a.tf:2: Terraform"},
		"in JSON":        {files{"a.tf.json": `{"resource": {"google_cloud_run_v2_service": {}}}`}, "skip a.tf.json:1: Terraform"},
		"comments":       {files{"a.tf": "# " + service + "/*\n" + service + "*/", "a.yaml": "Resources:\n  # Type: AWS::ECS::Service"}, ""},
		"no container":   {files{"a.tf": `resource "aws_s3_bucket" "a" {}` + "\n" + `data "aws_ecs_service" "a" {}`, "a.yml": "Resources: {A: {Type: AWS::ECS::Cluster}}"}, ""},
		"CloudFormation": {files{"a.yml": "Resources:\n  A:\n    Type: 'AWS::ECS::TaskDefinition'\n    Properties: {Cpu: !Ref Cpu}"}, "skip a.yml:3: CloudFormation"},
		"its JSON":       {files{"a.template": `{"Resources": {"A": {"Type": "AWS::ECS::Service"}}}`}, "skip a.template:1: CloudFormation"},
	} {
		if reading := read(t, test.repo); !matches(describe(reading), test.want) || len(reading.Skipped) > 1 {
			t.Errorf("%s: got %q, want %q", name, describe(reading), test.want)
		}
	}
}

func FuzzTerraform(f *testing.F) {
	fuzz(f, "main.tf", []readTest{{text: "/* a */\nresource \"nomad_job\" \"a\" {}"}})
}
