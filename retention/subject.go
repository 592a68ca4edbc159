package retention

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"spanledger/pipeline"
	"spanledger/pipeline/dialect"
	"spanledger/pipeline/facts"
	"spanledger/pipeline/otlp"
	"spanledger/pipeline/redact"
	"spanledger/schema"
	"spanledger/store"
)

// Kind is what an erasure is asked for by. The names are stored.
type Kind string

// The kinds of erasure.
const (
	ByUser    Kind = "user"
	BySession Kind = "session"
	ByTrace   Kind = "trace"
)

// Subject is whose data to erase.
type Subject struct {
	Project string
	Kind    Kind
	// ID is as senders write it, or its pseudonym.
	ID string
}

// target is a subject as it is stored.
type target struct {
	Subject
	db          *store.Store
	interpreter *dialect.Interpreter
	// forms is the id as it is stored under today's redaction and, if that differs, as it was without any.
	forms []string
	// trace is set for ByTrace, which has no forms.
	trace schema.TraceID
}

func newTarget(db *store.Store, rules pipeline.Rules, subject Subject) (t *target, err error) {
	subject.ID = strings.TrimSpace(subject.ID)
	t = &target{Subject: subject, db: db}
	if subject.Kind == ByTrace {
		if t.trace, err = schema.ParseTraceID(subject.ID); err == nil && t.trace.IsZero() {
			err = errors.New("no trace has the id zero")
		}
		return t, err
	}
	redactor, err := redact.New(rules.Redaction, rules.Key)
	if err != nil {
		return nil, err
	}
	if t.interpreter, err = dialect.New(rules.Dialects); err != nil {
		return nil, err
	}
	pseudonym, _ := redactor.Text(subject.ID)
	if t.forms = slices.Compact([]string{t.asLabel(pseudonym), t.asLabel(subject.ID)}); t.forms[0] == "" {
		return nil, fmt.Errorf("the %s's id is empty", subject.Kind)
	}
	return t, nil
}

// asLabel reads an id as ingestion does, which cuts a long one short.
func (t *target) asLabel(id string) string {
	var read facts.Span
	t.interpreter.Span(&schema.Span{Origin: &schema.Origin{}, Attrs: []schema.Attr{{Key: "user.id", Value: schema.String(id)}}}, &read)
	return read.UserID
}

// column is the name that the id has in tables and in alerts' labels.
func (t *target) column() string { return string(t.Kind) + "_id" }

func (t *target) is(userID, sessionID string) bool {
	return t.Kind == ByUser && slices.Contains(t.forms, userID) || t.Kind == BySession && slices.Contains(t.forms, sessionID)
}

func (t *target) isOn(span facts.Span) bool {
	return t.is(span.UserID, span.SessionID) || span.Origin != nil && t.is(span.Origin.UserID, span.Origin.SessionID)
}

// find lists the traces in which anything names the subject: any span or log record, any copy of one, or a resource.
func (t *target) find(ctx context.Context) (ids []schema.TraceID, err error) {
	if t.Kind == ByTrace {
		return []schema.TraceID{t.trace}, nil
	}
	for _, form := range t.forms {
		for _, search := range []func(context.Context, string) ([]schema.TraceID, error){t.inFacts, t.inHeldSpans, t.inSummaries} {
			found, err := search(ctx, form)
			if err != nil {
				return nil, fmt.Errorf("find the %s's traces: %w", t.Kind, err)
			}
			ids = append(ids, found...)
		}
	}
	slices.SortFunc(ids, func(a, b schema.TraceID) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(ids), nil
}

func (t *target) inSummaries(ctx context.Context, form string) ([]schema.TraceID, error) {
	return t.db.SummariesNaming(ctx, t.Project, t.column(), form)
}

func (t *target) inFacts(ctx context.Context, form string) (ids []schema.TraceID, err error) {
	var codec facts.Codec
	var set facts.Set
	err = t.db.FragmentsHolding(ctx, t.Project, form, func(id schema.TraceID, encoded string) error {
		set.Reset()
		err := codec.Decode([]byte(encoded), &set)
		if slices.ContainsFunc(set.Spans, t.isOn) || slices.ContainsFunc(set.Events, func(e facts.Event) bool { return t.is(e.UserID, e.SessionID) }) {
			ids = append(ids, id)
		}
		return err
	})
	return ids, err
}

func (t *target) inHeldSpans(ctx context.Context, form string) (ids []schema.TraceID, err error) {
	if _, err := strconv.ParseFloat(form, 64); err == nil {
		// An id that was sent as a number is not held as its digits.
		form = ""
	}
	var decoder otlp.Decoder
	err = t.db.HeldSpansHolding(ctx, t.Project, form, func(id schema.TraceID, origin, wire string) error {
		span, err := decoder.Span([]byte(origin), []byte(wire))
		if err != nil {
			return err
		}
		var read facts.Span
		if t.interpreter.Span(span, &read); t.isOn(read) {
			ids = append(ids, id)
		}
		return nil
	})
	return ids, err
}
