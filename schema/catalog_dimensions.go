package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// FieldType is the type of a dimension or of a filter's field.
type FieldType string

// The types of field. Missing text is the empty string.
const (
	FieldText    FieldType = "text"
	FieldNumber  FieldType = "number"
	FieldBoolean FieldType = "boolean"
	// FieldTexts holds any number of texts at once.
	FieldTexts FieldType = "texts"
)

// AttrDimension is the catalog's name for the dimensions that business attributes make.
const AttrDimension = `attr["…"]`

// AttrKeySQL stands for the attribute's key in the SQL of an attribute dimension.
const AttrKeySQL = "$key"

// Dimension is something that measures are grouped or filtered by.
type Dimension struct {
	Name, Description string
	Type              FieldType
	// Subjects lists what has this dimension. Nil means everything.
	Subjects []Subject
	// TraceSQL is a trace's own value and CallSQL a call's. A call with no CallSQL has its trace's value.
	TraceSQL, CallSQL string
	// ScoreSQL is a score's own value. A score with none has its trace's.
	ScoreSQL string
	// Inherited says that calls have their trace's value, unless the trace has mixed_context.
	Inherited bool
	// AttrKey is the key of a business attribute.
	AttrKey string
}

// AppliesTo reports whether measures of the subject can be grouped by the dimension.
func (d Dimension) AppliesTo(subject Subject) bool {
	return d.Subjects == nil || slices.Contains(d.Subjects, subject)
}

// SQL is the dimension's value for one call or trace.
func (d Dimension) SQL(grain Grain) string {
	if grain == GrainCall && d.CallSQL != "" {
		return d.CallSQL
	}
	if grain == GrainScore && d.ScoreSQL != "" {
		return d.ScoreSQL
	}
	return d.TraceSQL
}

// Dimensions lists what measures can be grouped by. Filters can use these, and TraceFields.
var Dimensions = []Dimension{
	sharedLabel("service", "The service.name of the sender."),
	sharedLabel("environment", "The deployment environment."),
	sharedLabel("version", "The version of the service."),
	sharedLabel("agent", "The nearest agent above a call, or a trace's outermost agent."),
	sharedLabel("workflow", "The nearest workflow above a call, or a trace's outermost workflow."),
	sharedLabel("provider", "Who served the model.", SubjectModel, SubjectGuardrail, SubjectTrace, SubjectScore),
	sharedLabel("model", "A call's model, or the model with most of a trace's tokens.", SubjectModel, SubjectGuardrail, SubjectTrace, SubjectScore),
	callLabel("instrumentation", "The instrumentation scope that described the call.", SubjectModel, SubjectTool, SubjectGuardrail),
	callLabel("finish_reason", "Why the model stopped.", SubjectModel),
	callLabel("tool", "The tool's name.", SubjectTool),
	sharedLabel("error_type", "The type of a call's failure, or of a trace's outermost failure."),
	callLabel("guardrail", "The guardrail's name.", SubjectGuardrail),
	callLabel("guardrail_phase", "What the guardrail checked, such as input or output.", SubjectGuardrail),
	{
		Name: "step", Description: "A call's position in its run, from 1. What is no step has the number of the step before it.",
		Type: FieldNumber, Subjects: []Subject{SubjectModel, SubjectTool, SubjectGuardrail}, CallSQL: "toUInt64(c_step)",
	},
	traceField("steps", FieldNumber, "toUInt64(t.steps)", "The number of steps in the trace, for a histogram."),
	traceField("finding", FieldTexts, "t.findings", "A fault in the trace's behaviour, such as tool_loop. A trace is in the group of each finding that it has."),
	inherited("user_id", "The end user.", "t.user_id", "'user_id'"),
	inherited("session_id", "The conversation or session.", "t.session_id", "'session_id'"),
	scoreLabel("score_name", packedName, "A score's name. A trace is in the group of each score that it has."),
	scoreLabel("score_source", packedSource, "Who gave the score.", SubjectScore),
	// AND true makes a Bool of it, and unlike a cast leaves the test in sight of the index.
	traceField("eval", FieldBoolean, "(t.eval_run_id != '' AND true)", "The trace belongs to an evaluation run."),
	traceField("eval_run_id", FieldText, "t.eval_run_id", "The evaluation run that the trace belongs to."),
	traceField("eval_scenario", FieldText, "t.attrs['"+ScenarioAttr+"']", "The scenario that a trace of an evaluation run plays."),
	inherited(AttrDimension, `A business attribute, such as attr["plan"].`, "t.attrs["+AttrKeySQL+"]", "'attrs', "+AttrKeySQL),
}

// TraceFields lists what filters can test besides dimensions. Each is the whole trace's value.
var TraceFields = slices.Concat([]Dimension{
	traceField("trace_id", FieldText, "lower(hex(t.trace_id))", "The trace's id, as 32 hex digits."),
	traceField("name", FieldText, "t.name", "The name of the outermost AI span."),
	traceField("error", FieldBoolean, "t.error", "Some span really failed."),
	traceField("failed", FieldBoolean, "t.failed", "The run as a whole failed."),
	traceField("running", FieldBoolean, "t.running", "The root span has not arrived."),
	traceField("truncated", FieldBoolean, "t.truncated", "The trace has more spans than a summary covers."),
	traceField("duration_ms", FieldNumber, UnitMilliseconds.scaled(traceMicros), "From the earliest start to the latest end of any span."),
	traceField("spans", FieldNumber, "t.spans", "Distinct span ids."),
}, scoreFields(), traceTotals())

// traceTotals offers each sum, rate and ratio of calls as a field, worked out over one trace.
func traceTotals() (fields []Dimension) {
	for _, m := range Measures {
		if m.Grain() != GrainCall || m.Numerator == "" || m.Name == "steps" {
			continue
		}
		sql := mustFind(FindColumn, m.Numerator).TraceTotal
		if sql == "" {
			continue
		}
		if m.Denominator != "" {
			sql = fmt.Sprintf("(%s) / nullIf(%s, 0)", sql, mustFind(FindColumn, m.Denominator).TraceTotal)
		}
		fields = append(fields, traceField(m.Name, FieldNumber, m.Unit.scaled(sql), m.Description))
	}
	return fields
}

// FindDimension looks a dimension up by name. It reads attr["key"], attr['key'] and attr.key.
func FindDimension(name string) (Dimension, bool) {
	if key, ok := attrKey(name); ok {
		return Attribute(key), true
	}
	return findBy(Dimensions, func(d Dimension) bool { return d.Name == name })
}

// FindField looks up what a filter can test: a dimension or a trace field.
func FindField(name string) (Dimension, bool) {
	if d, ok := FindDimension(name); ok {
		return d, true
	}
	return findBy(TraceFields, func(d Dimension) bool { return d.Name == name })
}

// Attribute is the dimension that a business attribute makes.
func Attribute(key string) Dimension {
	d, _ := findBy(Dimensions, func(d Dimension) bool { return d.Name == AttrDimension })
	d.Name, d.AttrKey = "attr["+strconv.Quote(key)+"]", key
	return d
}

// DimensionNames lists the names of dimensions or fields.
func DimensionNames(dimensions []Dimension) (names []string) {
	for _, d := range dimensions {
		names = append(names, d.Name)
	}
	return names
}

func attrKey(name string) (key string, ok bool) {
	for _, form := range [][2]string{{`attr["`, `"]`}, {"attr['", "']"}, {"attr.", ""}} {
		rest, opens := strings.CutPrefix(name, form[0])
		if key, closes := strings.CutSuffix(rest, form[1]); opens && closes && key != "" {
			if unquoted, err := strconv.Unquote(`"` + key + `"`); err == nil {
				return unquoted, true
			}
			return key, true
		}
	}
	return "", false
}

// callLabel unpacks a label with functions that ClickHouse runs on the column's dictionary, not on each row.
func callLabel(name, description string, subjects ...Subject) Dimension {
	sql := fmt.Sprintf(`substringIndex(substringIndex(c_labels, '\x%[1]x', %[2]d), '\x%[1]x', -1)`,
		LabelSeparator, slices.Index(CallLabelNames, name)+1)
	return Dimension{Name: name, Description: description, Type: FieldText, Subjects: subjects, CallSQL: sql}
}

func sharedLabel(name, description string, subjects ...Subject) Dimension {
	d := callLabel(name, description, subjects...)
	d.TraceSQL = "t." + name
	return d
}

func traceField(name string, typ FieldType, sql, description string) Dimension {
	return Dimension{Name: name, Description: description, Type: typ, TraceSQL: sql}
}

func inherited(name, description, traceSQL, contextPath string) Dimension {
	d := traceField(name, FieldText, traceSQL, description)
	d.Inherited = true
	d.CallSQL = fmt.Sprintf("if(c_context = '', %s, JSONExtractString(c_context, %s))", traceSQL, contextPath)
	return d
}
