// Package grafanatest expands variables and macros as Grafana and its ClickHouse plugin do, for tests and benchmarks.
package grafanatest

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// Macros is the state of a dashboard.
type Macros struct {
	From, To time.Time
	Interval time.Duration
	// Variables holds each variable's values. A list with none is All.
	Variables map[string][]string
}

var (
	formatted    = regexp.MustCompile(`\$\{([\w.]+):percentencode\}`)
	timeInterval = regexp.MustCompile(`\$__timeInterval\(([\w.]+)\)`)
)

// Expand turns a panel's or a variable's query into the SQL that ClickHouse gets.
func (m Macros) Expand(sql string) (string, error) {
	for {
		before, rest, found := strings.Cut(sql, "$__conditionalAll(")
		if !found {
			break
		}
		args, after := macroArguments(rest)
		if len(args) != 2 {
			return "", fmt.Errorf("conditionalAll has the arguments %q", args)
		}
		if strings.Join(m.Variables[strings.TrimPrefix(args[1], "$")], "") == "" {
			args[0] = "1=1"
		}
		sql = before + args[0] + after
	}
	seconds := fmt.Sprint(m.Interval.Seconds())
	sql = strings.NewReplacer("$__fromTime", fmt.Sprintf("toDateTime(%d)", m.From.Unix()), "$__toTime", fmt.Sprintf("toDateTime(%d)", m.To.Unix()),
		"$__interval_s", seconds).Replace(m.Interpolate(sql))
	sql = timeInterval.ReplaceAllString(sql, "toStartOfInterval(toDateTime($1), INTERVAL "+seconds+" second)")
	if strings.Contains(sql, "$") {
		return "", fmt.Errorf("a macro is unknown, or a variable is pasted in without encoding:\n%s", sql)
	}
	return sql, nil
}

// Interpolate fills in the variables alone, as Grafana does in a link.
func (m Macros) Interpolate(text string) string {
	return formatted.ReplaceAllStringFunc(text, func(match string) string {
		values := m.Variables[formatted.FindStringSubmatch(match)[1]]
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
