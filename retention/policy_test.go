package retention_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spanledger/internal/config"
	"spanledger/retention"
)

func load(path string) (retention.Config, error) {
	file := struct {
		Retention retention.Config `yaml:"retention"`
	}{retention.DefaultConfig()}
	if err := config.Load(path, &file, nil); err != nil {
		return file.Retention, err
	}
	return file.Retention, file.Retention.Validate()
}

func loadProjects(t *testing.T, projects string) (retention.Config, error) {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(path, []byte("retention:\n  projects: "+projects+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return load(path)
}

func TestAMistakeInAPolicyIsNamed(t *testing.T) {
	for policy, want := range map[string]string{
		`{content: 0}`:                            "an age above zero",
		`{content: 14}`:                           "an age above zero",
		`{spans: -1h}`:                            "an age above zero",
		`{content: 6m}`:                           "six months as 180d",
		`{summaries: 60m}`:                        "six months as 180d",
		`{spans: 30s}`:                            "whole hours",
		`{content: 30d, summaries: 7d}`:           "projects.shop.content: 30d is longer than the 7d of summaries",
		`{sample: {after: 1d, share: }}`:          "sample.share",
		`{sample: {keep: [error]}}`:               "sample.after",
		`{sample: {after: 1d, share: 10}}`:        "0.1 for 10%",
		`{sample: {after: 1d, keep: [eror]}}`:     `keep[0]: filter`,
		`{sample: {after: 1d, keep: [eval, ""]}}`: "keep[1]: the filter is empty",
		`{sample: {after: 1d, kep: [error]}}`:     `"keep"`,
	} {
		if _, err := loadProjects(t, "{shop: "+policy+"}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, not %q", policy, err, want)
		}
	}
}

func TestAProjectsOwnPolicyReplacesThatOfTheOthers(t *testing.T) {
	loaded, err := loadProjects(t, `{"*": {spans: 30d}, audit: {}, shop: {content: 1w, spans: forever}}`)
	if err != nil {
		t.Fatal(err)
	}
	for project, want := range map[string]string{"other": "forever 30d", "audit": "forever forever", "shop": "7d forever"} {
		if policy := loaded.PolicyOf(project); policy.Content.String()+" "+policy.Spans.String() != want {
			t.Errorf("%s has %v, not %s", project, policy, want)
		}
	}
}
