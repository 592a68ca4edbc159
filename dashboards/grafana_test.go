package dashboards

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/grafanatest"
)

// savedBoard is the part of a dashboard's JSON that Grafana acts on.
type savedBoard struct {
	Panels     []savedPanel
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
}

type savedPanel struct {
	Title, Type, Description string
	Datasource               struct{ UID string }
	GridPos                  struct{ X, W int }
	Targets                  []struct {
		RawSQL     string
		Format     int
		Datasource struct{ UID string }
	}
	FieldConfig struct {
		Defaults struct {
			Unit  string
			Links []struct{ URL string }
		}
	}
}

func load(t *testing.T, slug string) (saved savedBoard) {
	t.Helper()
	content, err := os.ReadFile("json/" + slug + ".json")
	if err == nil {
		err = json.Unmarshal(content, &saved)
	}
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

// grafana expands variables and macros as Grafana and its ClickHouse plugin do, and runs the result.
type grafana struct {
	conn     driver.Conn
	from, to time.Time
	interval time.Duration
	// variables holds each variable's values. A list with none is All.
	variables map[string][]string
}

func (g grafana) macros() grafanatest.Macros {
	return grafanatest.Macros{From: g.from, To: g.to, Interval: g.interval, Variables: g.variables}
}

// frame is a query's answer. Numbers are float64, and nulls nil.
type frame struct {
	names, types []string
	rows         [][]any
}

func (g grafana) run(t *testing.T, sql string) (f frame) {
	t.Helper()
	sql, err := g.macros().Expand(sql)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := g.conn.Query(t.Context(), sql)
	if err != nil {
		t.Fatalf("%.600v\n%s", err, sql)
	}
	defer rows.Close()
	for _, column := range rows.ColumnTypes() {
		f.names, f.types = append(f.names, column.Name()), append(f.types, column.DatabaseTypeName())
	}
	for rows.Next() {
		var row []any
		for _, column := range rows.ColumnTypes() {
			row = append(row, reflect.New(column.ScanType()).Interface())
		}
		if err := rows.Scan(row...); err != nil {
			t.Fatal(err)
		}
		for i := range row {
			row[i] = plain(reflect.ValueOf(row[i]))
		}
		f.rows = append(f.rows, row)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return f
}

func plain(value reflect.Value) any {
	switch {
	case value.Kind() == reflect.Pointer && value.IsNil():
		return nil
	case value.Kind() == reflect.Pointer:
		return plain(value.Elem())
	case value.CanInt() || value.CanUint():
		return value.Convert(reflect.TypeFor[float64]()).Interface()
	default:
		return value.Interface()
	}
}

// shape has a letter for each column: t for a time, s for a string, n for a number and ? for anything else.
func (f frame) shape() (letters string) {
	wrappers := strings.NewReplacer("Nullable(", "", "LowCardinality(", "", "UInt", "Int", "Float", "Int")
	for _, typ := range f.types {
		letter := "?"
		for prefix, known := range map[string]string{"DateTime": "t", "String": "s", "Int": "n"} {
			if strings.HasPrefix(wrappers.Replace(typ), prefix) {
				letter = known
			}
		}
		letters += letter
	}
	return letters
}
