package migrations

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	migratedb "github.com/golang-migrate/migrate/v4/database"

	"spanledger/internal/database"
)

var (
	comments  = regexp.MustCompile(`--.*`)
	tableName = regexp.MustCompile(`^(CREATE TABLE IF NOT EXISTS|ALTER TABLE) (\w+)`)
	engine    = regexp.MustCompile(`ENGINE = (\w*MergeTree)(?:\(([^)]*)\))?`)
	settings  = regexp.MustCompile(`(?s)ENGINE = .*\sSETTINGS\s`)
)

// clusterDriver runs each statement of a migration in its cluster form.
type clusterDriver struct {
	migratedb.Driver
	run  func(statement string) error
	away error
}

// SetVersion comes before each migration, so refusing it changes nothing.
func (d clusterDriver) SetVersion(version int, dirty bool) error {
	if d.away != nil {
		return fmt.Errorf("every node of the cluster must be up for the schema to change: %w", d.away)
	}
	return d.Driver.SetVersion(version, dirty)
}

func (d clusterDriver) Run(migration io.Reader) error {
	text, err := io.ReadAll(migration)
	if err != nil {
		return err
	}
	for statement := range strings.SplitSeq(comments.ReplaceAllString(string(text), ""), ";") {
		if statement = strings.TrimSpace(statement); statement != "" {
			if err := d.run(statement); err != nil {
				return err
			}
		}
	}
	return nil
}

// runDerived is the one place where a statement for a single node becomes those for a node of a cluster.
func (n node) runDerived(ctx context.Context, statement string) error {
	match := tableName.FindStringSubmatch(statement)
	if match == nil {
		return fmt.Errorf("only CREATE TABLE IF NOT EXISTS and ALTER TABLE have a cluster form, not %.60q", statement)
	}
	table := match[2]
	statement = match[1] + " " + n.layout.Local(table) + statement[len(match[0]):]
	if n.layout.Replicated() && engine.MatchString(statement) {
		statement = replicate(statement, "/clickhouse/spanledger/"+n.layout.Cluster+"/{database}/{shard}/"+table)
	}
	if err := n.conn.Exec(ctx, statement); err != nil {
		return fmt.Errorf("table %s: %w", table, err)
	}
	if n.layout.Sharded() {
		return n.distribute(ctx, table)
	}
	return nil
}

// replicate turns block deduplication off too: it would drop an hour's mark as a repeat of the one before.
func replicate(create, path string) string {
	found := engine.FindStringSubmatch(create)
	arguments := strings.TrimSuffix("'"+path+"', '{replica}', "+found[2], ", ")
	create = strings.Replace(create, found[0], "ENGINE = Replicated"+found[1]+"("+arguments+")", 1)
	if settings.MatchString(create) {
		return create + ", replicated_deduplication_window = 0"
	}
	return create + " SETTINGS replicated_deduplication_window = 0"
}

// distribute gives the table's name to a Distributed table with the local one's present columns. Rows that replace
// each other must meet on one shard: by trace id where the sort key has it, and else on the first shard.
func (n node) distribute(ctx context.Context, table string) error {
	var key string
	const query = `SELECT if(has(splitByString(', ', sorting_key), 'trace_id'), 'cityHash64(trace_id)', 'toUInt8(0)')
FROM system.tables WHERE database = currentDatabase() AND name = ?`
	local := table + database.LocalSuffix
	if err := n.conn.QueryRow(ctx, query, local).Scan(&key); err != nil {
		return err
	}
	return n.conn.Exec(ctx, fmt.Sprintf("CREATE OR REPLACE TABLE %s AS %s ENGINE = Distributed('%s', currentDatabase(), '%[2]s', %[4]s)",
		table, local, n.layout.Cluster, key))
}
