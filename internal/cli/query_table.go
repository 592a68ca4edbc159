package cli

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"spanledger/internal/apiclient"
	"spanledger/schema"
)

// staleAfter is how far ingestion may trail the end of the range before a table says so.
const staleAfter = time.Minute

type metricsAnswer struct {
	Columns []string         `json:"columns"`
	Rows    []map[string]any `json:"rows"`
	Total   map[string]any   `json:"total"`
	Cut     bool             `json:"cut"`
	LeftOut struct {
		EvalCostUSD json.Number `json:"eval_cost_usd"`
	} `json:"left_out"`
	From      time.Time       `json:"from"`
	To        time.Time       `json:"to"`
	Ingestion schema.Progress `json:"ingestion"`
}

func (a *metricsAnswer) table() string {
	grid := table.NewWriter()
	style := table.StyleDefault
	style.Options, style.Format = table.OptionsNoBordersAndSeparators, table.FormatOptions{}
	style.Box.PaddingLeft, style.Box.PaddingRight = "", "  "
	grid.SetStyle(style)
	grid.SuppressTrailingSpaces()

	header, total := make(table.Row, len(a.Columns)), make(table.Row, len(a.Columns))
	rows := make([]table.Row, len(a.Rows))
	var measures []table.ColumnConfig
	for i, name := range a.Columns {
		header[i], total[i] = apiclient.Printable(name), ""
		format := labelCell
		if sum, isMeasure := a.Total[name]; isMeasure {
			format = a.numberCell(name)
			total[i] = format(sum)
			right := text.AlignRight
			measures = append(measures, table.ColumnConfig{Number: i + 1, Align: right, AlignHeader: right, AlignFooter: right})
		}
		for j, row := range a.Rows {
			rows[j] = append(rows[j], format(row[name]))
		}
	}
	grid.SetColumnConfigs(measures)
	grid.AppendHeader(header)
	grid.AppendRows(rows)
	if len(a.Columns) > len(a.Total) {
		total[0] = "(total)"
		grid.AppendFooter(total)
	}
	return grid.Render() + "\n"
}

func labelCell(value any) string {
	if value == nil {
		return "(none)"
	}
	return apiclient.Printable(fmt.Sprint(value))
}

// numberCell gives a whole column as many decimals as its values need: up to nine for dollars, which is exact for
// sums, and up to four for the rest.
func (a *metricsAnswer) numberCell(column string) func(any) string {
	least, most := 0, 4
	if measure, _ := schema.FindMeasure(column); measure.Unit == schema.UnitUSD {
		least, most = 2, 9
	}
	format := func(value any, decimals int) string {
		number, ok := value.(json.Number)
		if !ok {
			return "-"
		}
		float, _ := number.Float64()
		return strconv.FormatFloat(float, 'f', decimals, 64)
	}
	for _, row := range append([]map[string]any{a.Total}, a.Rows...) {
		_, fraction, _ := strings.Cut(format(row[column], most), ".")
		least = max(least, len(strings.TrimRight(fraction, "0")))
	}
	return func(value any) string { return format(value, least) }
}

func (a *metricsAnswer) notes() string {
	notes := fmt.Sprintf("\nFrom %s to %s.\n", a.From.Format(time.RFC3339), a.To.Format(time.RFC3339))
	if a.Cut {
		notes += "There are more groups than these, and the total covers them all. Raise --limit to see them.\n"
	}
	if cost, _ := a.LeftOut.EvalCostUSD.Float64(); cost > 0 {
		notes += fmt.Sprintf("Eval runs that cost $%s are left out. Add --include-evals to count them.\n", strconv.FormatFloat(cost, 'f', -1, 64))
	}
	if seen := a.Ingestion.Watermark; !seen.IsZero() && min(a.To.Sub(seen), time.Since(seen)) > staleAfter {
		notes += fmt.Sprintf("Ingestion is behind: spans that arrived after %s may be missing.\n", seen.Format(time.RFC3339))
	}
	return notes
}
