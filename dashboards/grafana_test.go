package dashboards

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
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

var (
	formatted    = regexp.MustCompile(`\$\{([\w.]+):percentencode\}`)
	timeInterval = regexp.MustCompile(`\$__timeInterval\(([\w.]+)\)`)
)

func (g grafana) expand(t *testing.T, sql string) string {
	t.Helper()
	for {
		before, rest, found := strings.Cut(sql, "$__conditionalAll(")
		if !found {
			break
		}
		args, after := macroArguments(rest)
		if len(args) != 2 {
			t.Fatalf("conditionalAll has the arguments %q", args)
		}
		if strings.Join(g.variables[strings.TrimPrefix(args[1], "$")], "") == "" {
			args[0] = "1=1"
		}
		sql = before + args[0] + after
	}
	seconds := fmt.Sprint(g.interval.Seconds())
	sql = strings.NewReplacer("$__fromTime", fmt.Sprintf("toDateTime(%d)", g.from.Unix()), "$__toTime", fmt.Sprintf("toDateTime(%d)", g.to.Unix()),
		"$__interval_s", seconds).Replace(g.interpolate(sql))
	sql = timeInterval.ReplaceAllString(sql, "toStartOfInterval(toDateTime($1), INTERVAL "+seconds+" second)")
	if strings.Contains(sql, "$") {
		t.Fatalf("a macro is unknown, or a variable is pasted in without encoding:\n%s", sql)
	}
	return sql
}

func (g grafana) interpolate(text string) string {
	return formatted.ReplaceAllStringFunc(text, func(match string) string {
		values := g.variables[formatted.FindStringSubmatch(match)[1]]
		value := strings.Join(values, ",")
		if len(values) > 1 {
			value = "{" + value + "}"
		}
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	})
}

// macroArguments splits at the commas outside parentheses. Like the plugin, it knows nothing of quotes.
func macroArguments(text string) (args []string, after string) {
	depth, start := 1, 0
	for i, char := range text {
		depth += map[rune]int{'(': 1, ')': -1}[char]
		if depth == 0 || depth == 1 && char == ',' {
			args, start = append(args, strings.TrimSpace(text[start:i])), i+1
		}
		if depth == 0 {
			break
		}
	}
	return args, text[start:]
}

// frame is a query's answer. Numbers are float64, and nulls nil.
type frame struct {
	names, types []string
	rows         [][]any
}

func (g grafana) run(t *testing.T, sql string) (f frame) {
	t.Helper()
	sql = g.expand(t, sql)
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
