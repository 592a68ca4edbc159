package api

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
)

const csvType = "text/csv"

// Tabular is an answer that can also be given as CSV.
type Tabular interface {
	// Table returns the column names, and a slice whose elements have those keys in JSON.
	Table() (columns []string, rows any)
}

// partial is an answer that may have been cut short. Headers repeat that, since CSV has no place for it.
type partial interface {
	continuation() (cursor string, cut bool)
}

// columnsOf lists the JSON keys of a row type, in the order of its fields.
func columnsOf[Row any]([]Row) (columns []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			columns = append(columns, key)
		}
	}
	return columns
}

// writeCSV takes its cells from the rows' JSON, so that both forms of an answer always agree.
func writeCSV(w io.Writer, answer any) error {
	columns, rows := answer.(Tabular).Table()
	encoded, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	var objects []map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &objects); err != nil {
		return fmt.Errorf("read rows for CSV: %w", err)
	}
	records := make([][]string, 1+len(objects))
	for _, column := range columns {
		records[0] = append(records[0], textCell(column))
		for i, object := range objects {
			records[1+i] = append(records[1+i], cell(object[column]))
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

func cell(value json.RawMessage) string {
	var text string
	if len(value) == 0 || json.Unmarshal(value, &text) == nil { // null leaves it empty
		return textCell(text)
	}
	if number, err := strconv.ParseFloat(string(value), 64); err == nil && strings.Contains(string(value), "e") {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return string(value)
}

// textCell puts an apostrophe before text that a spreadsheet would run as a formula.
func textCell(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
