package query

import (
	"fmt"

	"spanledger/internal/suggest"
)

// ParamError says what is wrong with one parameter of a request.
type ParamError struct {
	// Param is the parameter's name in the REST API, such as "group_by".
	Param   string
	Message string
	// Suggestion is the nearest valid spelling, if any is near.
	Suggestion string
}

func (e *ParamError) Error() string {
	if e.Suggestion != "" {
		return fmt.Sprintf("%s: %s (did you mean %q?)", e.Param, e.Message, e.Suggestion)
	}
	return e.Param + ": " + e.Message
}

func badParam(param, format string, args ...any) *ParamError {
	return &ParamError{Param: param, Message: fmt.Sprintf(format, args...)}
}

func unknownName(param, what, name string, known []string) *ParamError {
	err := badParam(param, "unknown %s %.80q", what, name)
	err.Suggestion = suggest.Nearest(name, known)
	return err
}

// LimitError says that a valid query was stopped by one of the limits in Config.
type LimitError struct {
	// Setting names the limit: "timeout", "max_memory_mb" or "max_rows".
	Setting string
	Message string
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s: narrow the range or the grouping, or raise query.%s", e.Message, e.Setting)
}
