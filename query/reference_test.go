package query

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/testdb"
	"spanledger/schema"
)

var (
	generatedTable = regexp.MustCompile(`(?s)<!-- generated: ([\w ]+) -->\n.*?<!-- end -->`)
	sqlExample     = regexp.MustCompile("(?s)```sql\n(.*?)```")
)

// referenceTables holds Markdown tables by name.
type referenceTables map[string]string

// add appends a row, whose cells alternate with the headings of their columns.
func (r referenceTables) add(table string, headingsAndCells ...string) {
	var headings, rule, cells string
	for i := 0; i < len(headingsAndCells); i += 2 {
		headings, rule, cells = headings+"| "+headingsAndCells[i]+" ", rule+"|---", cells+"| "+headingsAndCells[i+1]+" "
	}
	if r[table] == "" {
		r[table] = headings + "|\n" + rule + "|\n"
	}
	r[table] += cells + "|\n"
}

func inCode(names ...string) string { return "`" + strings.Join(names, "`, `") + "`" }

func (r referenceTables) addCatalog() {
	for _, m := range schema.Measures {
		if m.Distribution == "" {
			r.add("measures", "Measure", inCode(m.Name), "Of", string(m.Subject), "Unit", string(m.Unit), "Sample count", inCode(m.Samples), "Meaning", m.Description)
		} else if m.Kind == schema.KindOfMaximum {
			r.add("distributions", "Name", inCode(m.Distribution), "Of", string(m.Subject), "Unit", string(m.Unit), "Value", strings.Replace(m.Description, "Greatest", "The", 1))
		}
		if m.Kind != schema.KindOfPercentile || strings.HasSuffix(m.Name, "_p95") {
			r.add("measure SQL", "Measure", inCode(m.Name), "SQL", inCode(m.SQL))
		}
	}
	for _, d := range schema.Dimensions {
		var subjects []string
		for _, subject := range d.Subjects {
			subjects = append(subjects, string(subject))
		}
		if subjects == nil {
			subjects = []string{"everything"}
		}
		r.add("dimensions", "Dimension", inCode(d.Name), "For measures of", strings.Join(subjects, ", "), "Meaning", d.Description)
	}
	var totals []string
	for _, d := range schema.TraceFields {
		if m, isMeasure := schema.FindMeasure(d.Name); isMeasure && (m.Grain() == schema.GrainCall || d.ReadsScores()) {
			totals = append(totals, d.Name)
		} else {
			r.add("fields", "Trace field", inCode(d.Name), "Type", string(d.Type), "Meaning", d.Description)
		}
	}
	r.add("fields", "Trace field", inCode(append([]string{"steps"}, totals...)...), "Type", "number", "Meaning", "The measure of that name, over the one trace.")
}

// addViews lists the columns that ClickHouse itself finds in each view.
func (r referenceTables) addViews(t *testing.T, conn driver.Conn) {
	arguments := strings.NewReplacer("project", "project = 'default'", "since", "since = today()", "until", "until = now()", "step", "step = 0", "trace_id", "trace_id = ''")
	for _, v := range ViewCatalog() {
		name := v.Name
		if v.Parameters != "" {
			name += "(" + v.Parameters + ")"
		}
		rows, err := conn.Query(t.Context(), "SELECT * FROM "+v.Name+arguments.Replace(strings.TrimPrefix(name, v.Name)))
		if err != nil {
			t.Fatalf("%s: %.500v", v.Name, err)
		}
		columns := rows.Columns()
		if err := rows.Close(); err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(v.Parameters, "step") {
			r.add("totals views", "View", inCode(v.Name), "Holds", v.Description, "Dimensions", inCode(columns[1:1+len(v.Dimensions)]...))
		} else {
			r.add("row views", "View", inCode(name), "Holds", v.Description, "Columns", inCode(columns...))
		}
	}
}

func TestTheReferenceDocsAreCurrent(t *testing.T) {
	conn, tables := testdb.Open(t, Views()...), referenceTables{}
	tables.addCatalog()
	tables.addViews(t, conn)
	for _, path := range []string{"../docs/metrics.md", "../docs/sql.md"} {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range sqlExample.FindAllSubmatch(page, -1) {
			mustExec(t, conn, string(example[1]))
		}
		want := generatedTable.ReplaceAllStringFunc(string(page), func(old string) string {
			name := generatedTable.FindStringSubmatch(old)[1]
			return "<!-- generated: " + name + " -->\n" + tables[name] + "<!-- end -->"
		})
		if os.Getenv("UPDATE_DOCS") != "" {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if want != string(page) {
			t.Errorf("%s is stale: run `UPDATE_DOCS=1 go test ./query -run ReferenceDocs`", path)
		}
	}
}
