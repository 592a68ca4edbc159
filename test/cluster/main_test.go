//go:build interop

// Package cluster tests several ClickHouse servers as one, and backups.
package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spanledger/internal/database"
	"spanledger/internal/engine"
	"spanledger/internal/teststack"
)

func TestMain(m *testing.M) { teststack.Main(m) }

const clusterName = "main"

var must = teststack.Must

// startCluster runs shards of equally many replicas, which share their users as a cluster's nodes do.
func startCluster(t *testing.T, shards, replicas int, extra string) (nodes []*teststack.ClickHouse) {
	t.Helper()
	ports := teststack.Ports(t, shards*replicas)
	var members strings.Builder
	for shard := range shards {
		members.WriteString("<shard><internal_replication>true</internal_replication>")
		for _, port := range ports[shard*replicas:][:replicas] {
			fmt.Fprintf(&members, "<replica><host>127.0.0.1</host><port>%d</port><user>spanledger</user><password>owner</password></replica>", port)
		}
		members.WriteString("</shard>")
	}
	for i, port := range ports {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "access.json"), []byte(`{"password": "owner", "reader_password": "reader"}`), 0o600))
		nodes = append(nodes, teststack.StartClickHouse(t, engine.Options{Dir: dir, Port: port, ExtraConfig: fmt.Sprintf(
			"<remote_servers><%[1]s>%[2]s</%[1]s></remote_servers><macros><shard>s%[3]d</shard><replica>r%d</replica></macros>%s",
			clusterName, members.String(), i/replicas, i%replicas, extra)}))
	}
	return nodes
}

func through(node *teststack.ClickHouse) database.Config {
	return database.Config{DSN: node.DSN(), Cluster: clusterName}
}

func settings(config database.Config) string {
	return fmt.Sprintf("clickhouse: {dsn: %q, cluster: %q}\nrollups: {quiet: 200ms}\n", config.DSN, config.Cluster)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, not an error with %q", err, text)
	}
}
