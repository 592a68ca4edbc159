//go:build interop

package cluster

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"spanledger/internal/database"
	"spanledger/internal/engine"
	"spanledger/internal/testrig"
	"spanledger/internal/teststack"
	"spanledger/internal/tracetest"
)

// Both tests follow docs/cluster.md, and cut the traffic inside traces.

func TestAnArchiveOfTheDataDirectoryRestores(t *testing.T) {
	traffic := teststack.Generate(t, 2, 3000)
	half, data, restored := len(traffic.Requests)/2, t.TempDir(), t.TempDir()
	service := teststack.Start(t, "up", fmt.Sprintf("data: %q", data))
	teststack.Send(t, traffic.Requests[:half], service)
	must(t, service.Stop())

	archive := filepath.Join(t.TempDir(), "spanledger.tar")
	must(t, testrig.Run(t.Context(), data, "tar", "-cf", archive, "."))
	must(t, testrig.Run(t.Context(), restored, "tar", "-xf", archive))
	service = teststack.Start(t, "up", fmt.Sprintf("data: %q", restored))
	teststack.Send(t, traffic.Requests[half:], service)
	must(t, service.Exact(traffic.Totals))
	must(t, service.Stop())
}

func TestABackupTakenDuringIngestionIsExactAfterAReplay(t *testing.T) {
	traffic := teststack.Generate(t, 3, 6000)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "otlp_spans"))
	must(t, err)
	t.Cleanup(broker.Close)
	backups := t.TempDir()
	start := func() database.Config {
		allowed := "<backups><allowed_path>" + backups + "</allowed_path></backups>"
		return database.Config{DSN: teststack.StartClickHouse(t, engine.Options{ExtraConfig: allowed}).DSN()}
	}
	up := func(server database.Config, group string) *teststack.Service {
		return teststack.Start(t, "up", settings(server)+fmt.Sprintf("kafka: {brokers: [%q], group: %s}\n", broker.ListenAddrs()[0], group))
	}

	lost := start()
	service, conn, third := up(lost, "before"), teststack.Connect(t, lost), len(traffic.Requests)/3
	teststack.Send(t, traffic.Requests[:third], service)
	teststack.Eventually(t, func() error {
		if teststack.Count(t, conn, "SELECT count() FROM traces") == 0 {
			return errors.New("nothing is stored")
		}
		return nil
	})
	tracetest.RollUp(t, conn)
	teststack.Send(t, traffic.Requests[third:2*third], service)
	must(t, conn.Exec(t.Context(), "BACKUP DATABASE spanledger TO File(?)", filepath.Join(backups, "monday")))
	teststack.Send(t, traffic.Requests[2*third:], service)
	service.Kill()

	fresh := start()
	conn = teststack.Connect(t, fresh)
	must(t, conn.Exec(t.Context(), "RESTORE DATABASE spanledger FROM File(?)", filepath.Join(backups, "monday")))
	must(t, conn.Exec(t.Context(), "TRUNCATE TABLE spanledger.rollups"))
	if restored := teststack.Count(t, conn, "SELECT count() FROM traces FINAL"); restored == 0 || restored >= uint64(traffic.Traces) {
		t.Fatalf("the backup has %d of %d traces", restored, traffic.Traces)
	}
	service = up(fresh, "after")
	teststack.Eventually(t, func() error { return service.Exact(traffic.Totals) })
	tracetest.RollUp(t, conn)
	must(t, service.Exact(traffic.Totals))
}
