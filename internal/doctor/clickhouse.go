package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/database"
)

const (
	oldestMajor, oldestMinor = 25, 8
	maxClockSkew             = 5 * time.Second
)

var neededGrants = []string{"SELECT", "INSERT", "ALTER", "CREATE TABLE", "CREATE VIEW", "DROP TABLE", "DROP VIEW"}

func (r *Report) checkClickHouse(ctx context.Context, config database.Config) {
	const name = "ClickHouse"
	if config.DSN == "" {
		r.add(Skipped, name, "no DSN is set, so the embedded engine would be used", "")
		return
	}
	options, err := config.Options()
	if err != nil {
		r.add(Failure, name, err.Error(), "correct --clickhouse or clickhouse.tls")
		return
	}
	// The database need not exist, so the login names none. A read-only user may not pass settings.
	target := options.Auth.Database
	options.Auth.Database, options.Settings = "", nil
	ctx, cancel := context.WithCancel(ctx) // A deadline would be sent as a setting.
	defer cancel()
	defer time.AfterFunc(patience, cancel).Stop()

	var server serverFacts
	conn, err := clickhouse.Open(options)
	if err == nil {
		defer func() { _ = conn.Close() }()
		server, err = askServer(ctx, conn)
	}
	address := strings.Join(options.Addr, ", ")
	if err != nil {
		r.add(Failure, name, fmt.Sprintf("cannot use %s: %s", address, firstLine(err)),
			"check the DSN's host, user and password; clickhouse:// needs the native port, 9000, or 9440 with ?secure=true")
		return
	}
	r.ok(name, "reached %s as %s", address, server.user)
	r.checkClock(server.skew)
	if r.checkVersion(server.version) {
		r.checkGrants(ctx, conn, target, server)
	}
}

type serverFacts struct {
	version, user string
	readOnly      bool
	skew          time.Duration
}

func askServer(ctx context.Context, conn driver.Conn) (facts serverFacts, err error) {
	var now time.Time
	err = conn.QueryRow(ctx, "SELECT version(), currentUser(), toBool(getSetting('readonly') != 0), now64(3)").
		Scan(&facts.version, &facts.user, &facts.readOnly, &now)
	facts.skew = time.Since(now).Abs()
	return facts, err
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func (r *Report) checkClock(skew time.Duration) {
	if skew > maxClockSkew {
		r.add(Warning, "ClickHouse clock", fmt.Sprintf("it differs from this machine's by %s", skew.Round(time.Second)),
			"run NTP on both: retention and alert windows go by the clock")
	}
}

func (r *Report) checkVersion(version string) bool {
	const name = "ClickHouse version"
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil ||
		slices.Compare([]int{major, minor}, []int{oldestMajor, oldestMinor}) < 0 {
		r.add(Failure, name, version+" is too old", fmt.Sprintf("upgrade to %d.%d or later", oldestMajor, oldestMinor))
		return false
	}
	r.ok(name, "%s", version)
	return true
}

func (r *Report) checkGrants(ctx context.Context, conn driver.Conn, target string, server serverFacts) {
	const name = "ClickHouse grants"
	missing, exists, err := missingGrants(ctx, conn, target)
	switch {
	case err != nil:
		r.add(Warning, name, "cannot be checked: "+firstLine(err), grantStatement(neededGrants, target, server.user))
	case len(missing) > 0:
		r.add(Failure, name, fmt.Sprintf("%s lacks %s on %s", server.user, strings.Join(missing, ", "), target),
			grantStatement(missing, target, server.user))
	case exists:
		r.ok(name, "sufficient on database %s", target)
	default:
		r.ok(name, "sufficient on database %s, which the first start will create", target)
	}
	if server.readOnly {
		r.add(Failure, "ClickHouse profile", server.user+" is read-only", "use a user whose profile has readonly = 0")
	}
}

func missingGrants(ctx context.Context, conn driver.Conn, target string) (missing []string, exists bool, err error) {
	var found uint64
	if err := conn.QueryRow(ctx, "SELECT count() FROM system.databases WHERE name = ?", target).Scan(&found); err != nil {
		return nil, false, err
	}
	needed := neededGrants
	if found == 0 {
		needed = append([]string{"CREATE DATABASE"}, needed...)
	}
	for _, grant := range needed {
		var held uint8
		if err := conn.QueryRow(ctx, "CHECK GRANT "+grant+" ON "+quote(target)+".*").Scan(&held); err != nil {
			return nil, false, err
		}
		if held == 0 {
			missing = append(missing, grant)
		}
	}
	return missing, found > 0, nil
}

func grantStatement(grants []string, target, user string) string {
	return fmt.Sprintf("GRANT %s ON %s.* TO %s", strings.Join(grants, ", "), quote(target), quote(user))
}

// quote makes an identifier, where ClickHouse takes no parameter.
func quote(name string) string {
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(name) + "`"
}
