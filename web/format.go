package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"spanledger/query"
	"spanledger/schema"
)

// missing stands for a number that there is none of.
const missing = "–"

// oneLine is the longest JSON that is not indented.
const oneLine = 36

func formats() template.FuncMap {
	return template.FuncMap{
		"usd": usd, "cost": cost, "gaps": gaps, "count": humanize.Comma, "millis": millis, "plural": plural, "label": label,
		"stamp": stamp, "ago": humanize.Time, "clip": clip, "pretty": pretty, "valueText": valueText, "isFault": isFault,
		"short": func(id any) string { return fmt.Sprintf("%.8s", id) },
		"pct":   func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
	}
}

// usd keeps enough digits that a cheap call never looks free.
func usd(dollars float64) string {
	switch {
	case dollars == 0:
		return "$0"
	case dollars < 0.0001:
		return "<$0.0001"
	case dollars < 1:
		return fmt.Sprintf("$%.4f", dollars)
	default:
		return "$" + humanize.FormatFloat("#,###.##", dollars)
	}
}

// cost marks a sum that leaves out calls.
func cost(s query.Spend) string {
	switch {
	case gaps(s) == "":
		return usd(s.CostUSD)
	case s.CostUSD == 0:
		return "unknown"
	default:
		return usd(s.CostUSD) + "+"
	}
}

// gaps names the calls that a cost leaves out.
func gaps(s query.Spend) string {
	var all []string
	if s.UnpricedCalls > 0 {
		all = append(all, plural(s.UnpricedCalls, "unpriced call"))
	}
	if s.CallsWithoutUsage > 0 {
		all = append(all, plural(s.CallsWithoutUsage, "call")+" without usage")
	}
	return strings.Join(all, ", ")
}

func millis(ms float64) string {
	seconds := int64(math.Round(ms / 1000))
	switch {
	case ms < 9.95:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 999.5:
		return fmt.Sprintf("%.0f ms", ms)
	case ms < 59950:
		return fmt.Sprintf("%.1f s", ms/1000)
	case seconds < 3600:
		return fmt.Sprintf("%dm %02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh %02dm", seconds/3600, seconds/60%60)
	}
}

func number(n float64) string { return humanize.Commaf(math.Round(n*10) / 10) }

// percent never rounds a rare event away, to 0% or to 100%.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share < 1 && share > 0.999:
		return ">99.9%"
	default:
		return number(100*share) + "%"
	}
}

func plural(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// label turns a name such as tool_loop into words.
func label(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") }

func stamp(t time.Time) string { return t.UTC().Format("Jan 2 15:04:05") }

// clip keeps a text's first characters, and says how much it left out.
func clip(limit int, text string) string {
	for at := range text {
		if limit--; limit < 0 {
			return fmt.Sprintf("%s… (%s more)", text[:at], humanize.Bytes(uint64(len(text)-at)))
		}
	}
	return text
}

// pretty indents a text that is JSON, unless it nests so deep that it would be mostly spaces.
func pretty(text string) string {
	var indented bytes.Buffer
	if len(text) <= oneLine || json.Indent(&indented, []byte(text), "", "  ") != nil || indented.Len() > 8*len(text) {
		return text
	}
	return indented.String()
}

func valueText(v schema.Value) string {
	if v.Type == schema.TypeBytes {
		return fmt.Sprintf("%x", v.Text)
	}
	return string(v.AppendText(nil))
}
