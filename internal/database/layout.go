package database

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// LocalSuffix ends the name of the table that holds a shard's share of a table.
const LocalSuffix = "_local"

// Layout is the servers that hold the tables.
type Layout struct {
	// Cluster is empty for a single node.
	Cluster string
	// Shards has the way to each replica of each shard, in the cluster's order.
	Shards [][]*clickhouse.Options
}

// Sharded reports whether tables are Distributed over local ones. One shard needs no such layer.
func (l Layout) Sharded() bool { return len(l.Shards) > 1 }

// Replicated reports whether some shard has more than one replica.
func (l Layout) Replicated() bool {
	return slices.ContainsFunc(l.Shards, func(replicas []*clickhouse.Options) bool { return len(replicas) > 1 })
}

// Local names the table that holds a node's rows of a table.
func (l Layout) Local(table string) string {
	if l.Sharded() {
		return table + LocalSuffix
	}
	return table
}

// String says all that cannot change once the tables exist. It is stored with them.
func (l Layout) String() string {
	switch {
	case l.Cluster == "":
		return "a single node"
	case l.Replicated():
		return fmt.Sprintf("cluster %s (shards: %d, replicated)", l.Cluster, len(l.Shards))
	default:
		return fmt.Sprintf("cluster %s (shards: %d, not replicated)", l.Cluster, len(l.Shards))
	}
}

// Discover asks the DSN's server for the cluster's nodes. They are reached with the DSN's credentials and TLS settings.
func Discover(ctx context.Context, config Config) (Layout, error) {
	options, err := config.Options()
	if err != nil || config.Cluster == "" {
		return Layout{Shards: [][]*clickhouse.Options{{options}}}, err
	}
	members, err := readMembers(ctx, *options, config.Cluster)
	if err != nil {
		return Layout{}, cannotUse(options, err)
	}
	if len(members) == 0 {
		return Layout{}, fmt.Errorf("clickhouse.cluster is %q, which system.clusters does not list", config.Cluster)
	}
	layout := Layout{Cluster: config.Cluster, Shards: make([][]*clickhouse.Options, members[len(members)-1].Shard)}
	for _, m := range members {
		if layout.Sharded() && m.Replica > 1 && !m.InternalReplication {
			return Layout{}, fmt.Errorf("shard %d of cluster %s needs internal_replication set to true", m.Shard, config.Cluster)
		}
		node := *options
		node.Addr = []string{net.JoinHostPort(m.Host, strconv.Itoa(int(m.Port)))}
		layout.Shards[m.Shard-1] = append(layout.Shards[m.Shard-1], &node)
	}
	return layout, nil
}

type member struct {
	Shard, Replica      uint32
	Host                string
	Port                uint16
	InternalReplication bool
}

func readMembers(ctx context.Context, options clickhouse.Options, cluster string) (members []member, err error) {
	options.Auth.Database = ""
	conn, err := connect(ctx, &options)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	const query = `SELECT shard_num AS Shard, replica_num AS Replica, host_name AS Host, port AS Port,
  toBool(internal_replication) AS InternalReplication
FROM system.clusters WHERE cluster = ? ORDER BY Shard, Replica`
	err = conn.Select(ctx, &members, query, cluster)
	return members, err
}
