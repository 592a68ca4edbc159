package migrations

import (
	"io/fs"
	"strings"
	"testing"
)

func TestEveryStatementHasAClusterForm(t *testing.T) {
	names, _ := fs.Glob(files, "*.sql")
	for _, name := range names {
		text, _ := files.ReadFile(name)
		_ = clusterDriver{run: func(statement string) error {
			if !tableName.MatchString(statement) || strings.HasPrefix(statement, "CREATE") && !engine.MatchString(statement) {
				t.Errorf("%s: %.80s", name, statement)
			}
			return nil
		}}.Run(strings.NewReader(string(text)))
	}
}

func TestReplicateKeepsTheEnginesArguments(t *testing.T) {
	const repeats = "replicated_deduplication_window = 0"
	for single, want := range map[string]string{
		"ENGINE = MergeTree ORDER BY a": "ENGINE = ReplicatedMergeTree('/p', '{replica}') ORDER BY a SETTINGS " + repeats,
		"ENGINE = ReplacingMergeTree(v, d)\nORDER BY (a)\nSETTINGS x = 1": "ENGINE = ReplicatedReplacingMergeTree('/p', '{replica}', v, d)" +
			"\nORDER BY (a)\nSETTINGS x = 1, " + repeats,
	} {
		if got := replicate(single, "/p"); got != want {
			t.Errorf("got %s", got)
		}
	}
}
