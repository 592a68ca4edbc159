package schema

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A trace's row holds each of its scores as one packed string, so that scores cost other traces a single empty array.

// ScoreScale is how many stored integers make a score of 1.
const ScoreScale = 1_000_000

// The parts of a packed score, in order.
const (
	packedName = iota + 1
	packedSource
	packedLabel
	packedValue
	packedPassed
	packedSeconds
)

// AppendPacked appends the score as the catalog's SQL reads it. Its texts may not hold the separator.
func (s *Score) AppendPacked(dst []byte) []byte {
	var value, passed string
	if s.Value != nil {
		value = strconv.FormatFloat(*s.Value, 'g', -1, 64)
	}
	if s.Passed != nil {
		passed = strconv.FormatBool(*s.Passed)
	}
	seconds := strconv.FormatInt(s.Time/int64(time.Second), 10)
	return append(dst, strings.Join([]string{s.Name, s.Source, s.Label, value, passed, seconds}, LabelSeparator)...)
}

// ScoresSQL is a trace's packed scores, and oneScore one element of them.
const (
	ScoresSQL = "t.packed_scores"
	oneScore  = "s_packed_scores"
)

func scorePart(part int) string {
	return fmt.Sprintf(`splitByChar('\x%x', %s)[%d]`, LabelSeparator, oneScore, part)
}

// eachScore applies an array function to SQL for one score. The lambda hides the element of an enclosing ARRAY JOIN.
func eachScore(function, sql, scores string) string {
	return fmt.Sprintf("%s(packed -> %s, %s)", function, strings.ReplaceAll(sql, oneScore, "packed"), scores)
}

func scoresNamed(nameSQL string) string {
	return eachScore("arrayFilter", scorePart(packedName)+" = "+nameSQL, ScoresSQL)
}

// ScoreField is score["name"]. It holds the value, label and verdict of each of a trace's scores of that name,
// which are compared as attributes are: with a number, with text, or with true or false.
func ScoreField(name string) Dimension {
	readings := "[" + scorePart(packedValue) + ", " + scorePart(packedLabel) + ", " + scorePart(packedPassed) + "]"
	return Dimension{
		Name: "score[" + strconv.Quote(name) + "]", Type: FieldTexts, AttrKey: name,
		TraceSQL: "arrayFlatten(" + eachScore("arrayMap", readings, scoresNamed(AttrKeySQL)) + ")",
	}
}

// ScoreReadings lists what one score says, as fields of a row of scores.
func ScoreReadings() []Dimension {
	return []Dimension{
		{Name: "value", ScoreSQL: "toFloat64OrNull(" + scorePart(packedValue) + ")"},
		{Name: "label", ScoreSQL: scorePart(packedLabel)},
		{Name: "passed", ScoreSQL: "CAST(nullIf(" + scorePart(packedPassed) + ", ''), 'Nullable(Bool)')"},
	}
}

// ReadsScores reports whether the field's value can change when a score arrives.
func (d Dimension) ReadsScores() bool { return strings.Contains(d.TraceSQL, ScoresSQL) }

// LastScoredSQL is the time, in Unix microseconds, of a trace's latest score that the field reads. It is 0 with none.
func (d Dimension) LastScoredSQL() string {
	scores := ScoresSQL
	if d.AttrKey != "" {
		scores = scoresNamed(AttrKeySQL)
	}
	return eachScore("arrayMax", "toInt64OrZero("+scorePart(packedSeconds)+") * 1000000", scores)
}

// ScoreDelaySQL is, in a row of GrainScore, the score's name and the seconds from the start of its trace to its time.
func ScoreDelaySQL() (name, seconds string) {
	return scorePart(packedName), "toInt64OrZero(" + scorePart(packedSeconds) + ") - toInt64(toUnixTimestamp(t.start))"
}

// scoreLabel is a part of which a trace has many values, and a score one.
func scoreLabel(name string, part int, description string, subjects ...Subject) Dimension {
	return Dimension{
		Name: name, Description: description, Type: FieldTexts, Subjects: subjects, ScoreSQL: "[" + scorePart(part) + "]",
		TraceSQL: "arraySort(arrayDistinct(" + eachScore("arrayMap", scorePart(part), ScoresSQL) + "))",
	}
}

func scoreColumns() []Column {
	value := "toFloat64OrZero(" + scorePart(packedValue) + ")"
	hasValue := fmt.Sprintf("%s != '' AND abs(%s) <= %d", scorePart(packedValue), value, MaxScoreValue)
	sum := func(name, value string) Column {
		return Column{Name: name, Subject: SubjectScore, Merge: MergeSum, Value: value, Population: "scores"}
	}
	millionths := sum("score_millionths", fmt.Sprintf("round(%s * %d)", value, ScoreScale))
	millionths.When, millionths.Signed = hasValue, true
	// Coverage has a denominator of its own, since the traces of a group by score_name are only those that have the score.
	eligible, scored := traceSum("eligible_traces", "1"), traceSum("scored_traces", "notEmpty("+ScoresSQL+")")
	eligible.Population, scored.Population = eligible.Name, eligible.Name
	return []Column{
		sum("scores", "1"), sum("score_values", hasValue), millionths,
		sum("score_verdicts", scorePart(packedPassed)+" != ''"), sum("score_passes", scorePart(packedPassed)+" = 'true'"),
		eligible, scored,
	}
}

// CoverageMeasure is the name of the share of traces that have a score.
const CoverageMeasure = "eval_coverage"

func scoreMeasures() []Measure {
	return []Measure{
		count("scores", "Scores, each the latest of its trace, span, name and source."),
		ratio("score", UnitScore, "score_millionths", "score_values", "Mean value of the scores that have one."),
		ratio("eval_pass_rate", UnitRatio, "score_passes", "score_verdicts", "Share of the scores with a verdict that passed."),
		ratio(CoverageMeasure, UnitRatio, "scored_traces", "eligible_traces",
			"Share of traces that have a score. By score_name, the share of all traces that have that score."),
	}
}

// scoreFields offers each measure of scores as a field, worked out over one trace.
func scoreFields() (fields []Dimension) {
	overTrace := func(column string) string {
		c := mustFind(FindColumn, column)
		if c.Subject == SubjectTrace {
			return c.SQL()
		}
		return eachScore("arraySum", c.SQL(), ScoresSQL)
	}
	for _, m := range scoreMeasures() {
		sql := overTrace(m.Numerator)
		if m.Denominator != "" {
			sql = fmt.Sprintf("%s / nullIf(%s, 0)", sql, overTrace(m.Denominator))
		}
		fields = append(fields, traceField(m.Name, FieldNumber, m.Unit.scaled(sql), "The measure of that name, over the one trace."))
	}
	return fields
}
