package query

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"spanledger/schema"
)

func TestEveryViewGivesItsMeasuresAsTheAPIDoes(t *testing.T) {
	conn, _ := filledLedger(t, 200)
	mustExec(t, conn, Views()...)
	for _, v := range keep(ViewCatalog(), func(v View) bool { return v.Measures != nil }) {
		req := overLedger("", "")
		req.IncludeEvals = true
		req.From, req.To = req.From.Add(90*time.Minute+250*time.Millisecond), req.To.Add(-100*time.Minute)
		got := make([]*float64, len(v.Measures))
		var list []string
		var into []any
		for i, m := range v.Measures {
			req.Metrics, list, into = append(req.Metrics, m.Name), append(list, "CAST("+m.SQL+", 'Nullable(Float64)')"), append(into, &got[i])
		}
		arguments := fmt.Sprintf("project = 'default', since = %d.25, until = %d", req.From.Unix(), req.To.Unix())
		if strings.HasSuffix(v.Parameters, "step") {
			arguments += ", step = 7200"
		}
		condition := "environment = 'prod'"
		if req.Filter = `environment == "prod"`; !every(v.Dimensions, func(d schema.Dimension) bool { return !d.Inherited }) {
			req.Filter, condition = `attr["plan"] == "pro"`, "attrs['plan'] = 'pro'"
		}
		if err := conn.QueryRow(t.Context(), fmt.Sprintf("SELECT %s FROM %s(%s) WHERE %s", strings.Join(list, ", "), v.Name, arguments, condition)).Scan(into...); err != nil {
			t.Fatalf("%s: %.500v", v.Name, err)
		}
		for i, want := range mustAnswer(t, New(conn, Options{}), req).Total.Values[:len(got)] {
			if want.Samples == 0 || got[i] == nil || *got[i] != want.Number {
				t.Errorf("%s differs from the API on %s, which is %+v", v.Name, v.Measures[i].Name, want)
			}
		}
	}
}
