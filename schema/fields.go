package schema

import "strings"

// A list of short texts is stored as one string, because ClickHouse merges that faster than an array.
// Each field is followed by fieldEnd. The byte that begins it is never in UTF-8, so it seldom needs an escape.
const (
	fieldMark   = "\xff"
	fieldEnd    = fieldMark + "\x00"
	escapedMark = fieldMark + "\x01"
)

// AppendField adds a field to a stored list.
func AppendField(list []byte, field string) []byte {
	if strings.IndexByte(field, fieldMark[0]) >= 0 {
		field = strings.ReplaceAll(field, fieldMark, escapedMark)
	}
	return append(append(list, field...), fieldEnd...)
}

// SplitFields reads a stored list.
func SplitFields(list string) []string {
	fields := strings.Split(list, fieldEnd)
	for i, field := range fields {
		fields[i] = strings.ReplaceAll(field, escapedMark, fieldMark)
	}
	return fields[:len(fields)-1]
}

// SplitFieldsSQL is SplitFields for an expression.
func SplitFieldsSQL(list string) string {
	return `arrayMap(field -> replaceAll(field, '\xff\x01', '\xff'), arrayPopBack(splitByString('\xff\x00', ` + list + `)))`
}
