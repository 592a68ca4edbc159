//go:build interop

package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spanledger/internal/testrig"
	"spanledger/internal/teststack"
	"spanledger/migrations"
	"spanledger/query"
)

// zooKeeperJar comes with Debian's libzookeeper-java.
const zooKeeperJar = "/usr/share/java/zookeeper.jar"

// startZooKeeper returns the settings that point ClickHouse at a new server.
func startZooKeeper(t *testing.T) string {
	if _, err := os.Stat(zooKeeperJar); err != nil {
		t.Skip("install libzookeeper-java:", err)
	}
	dir, port := t.TempDir(), teststack.Ports(t, 1)[0]
	config := fmt.Sprintf("dataDir=data\nclientPortAddress=127.0.0.1\nclientPort=%d\nadmin.enableServer=false\nforceSync=no\n", port)
	must(t, os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte(config), 0o600))
	server, err := testrig.Start(dir, nil, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true",
		"-cp", zooKeeperJar, "org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg")
	must(t, err)
	t.Cleanup(server.Kill)
	must(t, server.Await(t.Context(), func(ctx context.Context) error { return serving(ctx, port) }))
	return fmt.Sprintf("<zookeeper><node><host>127.0.0.1</host><port>%d</port></node></zookeeper>", port)
}

// serving asks ZooKeeper for its state, since it listens some time before it takes sessions.
func serving(ctx context.Context, port int) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(5 * time.Second)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return err
	}
	if state, err := io.ReadAll(conn); !strings.Contains(string(state), "Mode: standalone") {
		return errors.Join(fmt.Errorf("ZooKeeper answers %q", state), err)
	}
	return nil
}

// The embedded engine has no interserver port, so its replicas register and then stay read-only. That proves the
// DDL and the settings, and nothing about the copying of parts.
func TestReplicasRegisterEveryTable(t *testing.T) {
	for _, shards := range []int{1, 2} {
		t.Run(fmt.Sprint(shards, " shards"), func(t *testing.T) {
			nodes := startCluster(t, shards, 2, startZooKeeper(t))
			must(t, migrations.Migrate(t.Context(), through(nodes[0]), query.Views()...))
			for i, node := range nodes {
				conn := teststack.Connect(t, through(node))
				const stored = `SELECT count() FROM system.tables
WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND name != 'schema_migrations'`
				tables := teststack.Count(t, conn, stored)
				keepRepeats := teststack.Count(t, conn, stored+" AND engine_full LIKE '%replicated_deduplication_window = 0%'")
				paired := teststack.Count(t, conn, `SELECT count() FROM system.replicas
WHERE total_replicas = 2 AND zookeeper_path = concat(?, replaceOne(table, '_local', ''))`,
					fmt.Sprintf("/clickhouse/spanledger/main/spanledger/s%d/", i/2))
				if tables == 0 || keepRepeats != tables || paired != tables {
					t.Errorf("of %d tables on node %d, %d keep repeated blocks and %d have both replicas", tables, i, keepRepeats, paired)
				}
			}
		})
	}
}
