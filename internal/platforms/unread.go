package platforms

import (
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/gracelint/gracelint/internal/finding"
)

const terraformTypes = `(?:aws_ecs_(?:task_definition|service)|aws_apprunner_service|google_cloud_run_(?:v2_)?service|azurerm_container_app|` +
	`kubernetes_(?:deployment|stateful_set|daemon_?set)(?:_v1)?|nomad_job)`

var (
	terraformService = regexp.MustCompile(`(?m)^[ \t]*(resource)[ \t]*[" \t]` + terraformTypes + `[" \t]` +
		`|^[ \t]*(source)[ \t]*=[ \t]*"(?:terraform-aws-modules/ecs/aws|GoogleCloudPlatform/cloud-run/google)`)
	terraformJSONService  = regexp.MustCompile(`"` + terraformTypes + `"\s*:`)
	cloudFormationService = regexp.MustCompile(`(?m)^[^#\n]*\bType["']?\s*:\s*["']?AWS::(?:ECS::(?:TaskDefinition|Service)|AppRunner::Service)\b`)
	nomadJSONJob          = regexp.MustCompile(`^\s*\{\s*"Job"\s*:`)
)

func (r *reader) noteTerraform(src *source) {
	if r.unread != nil || !terraformService.MatchString(src.Text) {
		return
	}
	// A match counts if it starts at a name, and so is in no comment or string.
	names := map[int]bool{}
	tokens, _ := hclsyntax.LexConfig([]byte(src.Text[:min(len(src.Text), MaxFileSize)]), src.Name, hcl.InitialPos) // Its faults are Terraform's to report.
	for _, token := range tokens {
		names[token.Range.Start.Byte] = token.Type == hclsyntax.TokenIdent
	}
	for _, match := range terraformService.FindAllStringSubmatchIndex(src.Text, -1) {
		if start := max(match[2], match[4]); names[start] || start >= MaxFileSize {
			r.noteUnread("Terraform", src.pos(start))
		}
	}
}

func (r *reader) noteTerraformJSON(src *source) {
	if !strings.HasSuffix(src.Name, ".tf.json") {
		return
	}
	if match := terraformJSONService.FindStringIndex(src.Text); match != nil {
		r.noteUnread("Terraform", src.pos(match[0]))
	}
}

func (r *reader) noteCloudFormation(src *source) {
	if !strings.Contains(src.Text, "AWS::") || !strings.Contains(src.Text, "Resources") {
		return
	}
	if match := cloudFormationService.FindStringIndex(src.Text); match != nil {
		r.noteUnread("CloudFormation", src.pos(match[1]-1))
	}
}

func (r *reader) noteNomadJSON(src *source) {
	if strings.Contains(src.Text, `"TaskGroups"`) && nomadJSONJob.MatchString(src.Text) {
		r.noteUnread("Nomad's JSON", src.pos(0))
	}
}

func (r *reader) noteUnread(tool string, pos finding.Position) {
	if r.unread == nil {
		r.unread = &finding.Skip{
			Pos: pos, Reason: "a container service is declared in " + tool + ", which gracelint does not read",
			Remedy: "state it in .gracelint.yml: deployments: [{program: ./cmd/api, grace: 30s}]",
		}
	}
}
