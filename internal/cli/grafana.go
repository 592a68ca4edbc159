package cli

import (
	"fmt"
	"io"
	"net/url"

	"spanledger/internal/engine"
)

const dataSource = `# Save as provisioning/datasources/spanledger.yaml for a Grafana on this machine.
# This user changes no data, but can read local files through ClickHouse's file() function.
apiVersion: 1
datasources:
  - name: Spanledger
    uid: spanledger
    type: grafana-clickhouse-datasource
    jsonData: {host: %s, port: %s, protocol: native, username: %s, defaultDatabase: %s}
    secureJsonData: {password: %s}
`

// GrafanaCmd is `spanledger grafana`.
type GrafanaCmd struct {
	DataFlags
	ConfigFlags
}

// Run prints the data source of the embedded engine's read-only user.
func (c *GrafanaCmd) Run(out io.Writer) error {
	config, err := c.load(c.DataFlags)
	if err != nil {
		return err
	}
	dir, err := config.DataDir()
	if err != nil {
		return err
	}
	dsn, err := engine.ReaderDSN(dir)
	if err != nil {
		return err
	}
	reader, err := url.Parse(dsn)
	if err != nil {
		return err
	}
	password, _ := reader.User.Password()
	_, err = fmt.Fprintf(out, dataSource, reader.Hostname(), reader.Port(), reader.User.Username(), engine.Database, password)
	return err
}
