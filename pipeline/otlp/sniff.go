package otlp

import (
	"bytes"
	"strings"

	"github.com/go-faster/jx"
)

// IsJSON tells an OTLP/JSON request from a protobuf one. The first bytes cannot: protobuf starts with a
// newline and then a size, which may be that of a brace.
func IsJSON(data []byte) bool {
	text := bytes.TrimLeft(bytes.TrimPrefix(data, []byte(byteOrderMark)), " \t\r\n")
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return false
	}
	return data[0] != requestGroup || checkFraming(stringOf(data)) != nil || jx.Valid(text)
}

// Contents is a set of signals.
type Contents uint8

// The signals that a request can hold.
const (
	HoldsTraces Contents = 1 << iota
	HoldsLogs
	HoldsMetrics
)

// Sniff says what a request of unknown signal holds, in either encoding. Zero means nothing recognisable.
func Sniff(data []byte) Contents {
	if IsJSON(data) {
		return sniffJSON(stringOf(data))
	}
	var found Contents
	eachField(stringOf(data), requestGroup, func(group string) {
		eachField(group, groupMember, func(scoped string) {
			eachField(scoped, groupMember, func(item string) {
				if found&(HoldsTraces|HoldsLogs) == 0 {
					found = sniffItem(item)
				}
			})
		})
	})
	return found
}

// sniffJSON looks for the top-level keys. Inside a string their closing quote would be escaped.
func sniffJSON(text string) (found Contents) {
	for more := true; more; {
		_, text, more = strings.Cut(text, `"resource`)
		switch key, _, _ := strings.Cut(text[:min(len(text), len(`_metrics"`))], `"`); key {
		case "Spans", "_spans":
			found |= HoldsTraces
		case "Logs", "_logs":
			found |= HoldsLogs
		case "Metrics", "_metrics":
			found |= HoldsMetrics
		}
	}
	return found
}

// sniffItem goes by the times, whose tags no other signal uses. A metric starts with its name where a span has
// its trace id, and a log record has no such field.
func sniffItem(item string) Contents {
	named := false
	for f := (fields{message: item}); f.next(); {
		switch f.tag {
		case spanStart, spanEnd:
			return HoldsTraces
		case logTime, logObserved:
			return HoldsLogs
		case spanTraceID:
			named = true
		}
	}
	if named {
		return HoldsMetrics
	}
	return HoldsLogs
}
