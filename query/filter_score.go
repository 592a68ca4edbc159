package query

import (
	"strconv"

	"spanledger/schema"
)

// scoreField is score["name"]. It holds the value, label and verdict of each of a trace's scores of that name,
// which are compared as attributes are: with a number, with text, or with true or false.
func scoreField(name string) schema.Dimension {
	const readings = "[JSONExtractRaw(score, 'value'), JSONExtractString(score, 'label'), JSONExtractRaw(score, 'passed')]"
	const named = "arrayFilter(score -> JSONExtractString(score, 'name') = " + schema.AttrKeySQL + ", JSONExtractArrayRaw(t.details, 'scores'))"
	return schema.Dimension{
		Name: "score[" + strconv.Quote(name) + "]", Type: schema.FieldTexts, AttrKey: name,
		TraceSQL: "arrayFlatten(arrayMap(score -> " + readings + ", " + named + "))",
	}
}
