package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"spanledger/query"
	"spanledger/schema"
)

const (
	// maxReadAtOnce is the most spans in a run whose conversation is read without being asked for.
	maxReadAtOnce = 2000
	maxFailures   = 5
	maxFindings   = 20
)

type runView struct {
	links
	*query.Trace
	// Zoomed is the span that the waterfall and the conversation are narrowed to, if any.
	Zoomed    *query.TreeSpan
	Failures  []*query.TreeSpan
	StepCosts []stepCost
	Waterfall waterfall
	// Story is nil until the conversation of a large run is asked for.
	Story    *story
	Selected *spanView
}

// spanView is one span in full.
type spanView struct {
	links
	TraceID schema.TraceID
	*query.TreeSpan
}

func traceID(text string) (schema.TraceID, error) {
	id, err := schema.ParseTraceID(strings.TrimSpace(text))
	if err != nil {
		return id, &problem{http.StatusBadRequest, "That is not a trace id", "A trace id has 32 hexadecimal digits."}
	}
	return id, nil
}

func (s *site) run(r request) (page, error) {
	id, err := traceID(r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	view := runView{links: r.links}
	if view.Selected, err = s.selectedSpan(r, id); err != nil {
		return page{}, err
	}
	if view.Selected != nil && r.Header.Get("Spanledger-Part") == "span" {
		return page{template: "run", part: "span", View: view.Selected}, nil
	}
	var withStory bool
	if view.Trace, withStory, err = s.readRun(r, id); err != nil {
		return page{}, err
	}
	view.lay(r, withStory)
	return page{template: "run", Title: view.Name, Section: "traces", View: view}, nil
}

func (s *site) setPin(pinned bool) handler {
	return func(r request) (page, error) {
		id, err := traceID(r.PathValue("id"))
		if err != nil {
			return page{}, err
		}
		_, err = s.Keeper.Pin(r.Context(), r.Project, id, pinned)
		return page{redirect: r.Run(id)}, err
	}
}

// CanPin reports whether a pin would keep anything.
func (v runView) CanPin() bool { return v.Removed == nil || v.Removed.What != "spans" }

func (s *site) selectedSpan(r request, id schema.TraceID) (*spanView, error) {
	if r.param("span") == "" {
		return nil, nil
	}
	var spanID schema.SpanID
	if spanID.UnmarshalText([]byte(r.param("span"))) != nil {
		return nil, &problem{http.StatusBadRequest, "That is not a span id", "A span id has 16 hexadecimal digits."}
	}
	span, err := s.Reader.Span(r.Context(), r.Project, id, spanID)
	return &spanView{r.links, id, span}, err
}

// readRun stops at the outline of a large run, unless a turn of its conversation is asked for.
func (s *site) readRun(r request, id schema.TraceID) (run *query.Trace, withStory bool, err error) {
	if r.param("turn") == "" {
		if run, err = s.Reader.Trace(r.Context(), r.Project, id, query.TreeOutline); err != nil || run.Spans > maxReadAtOnce {
			return run, false, err
		}
	}
	run, err = s.Reader.Trace(r.Context(), r.Project, id, query.TreeConversation)
	return run, true, err
}

func (v *runView) lay(r request, withStory bool) {
	spans := v.Tree
	if i := slices.IndexFunc(spans, func(span *query.TreeSpan) bool { return span.SpanID.String() == r.param("zoom") }); i >= 0 {
		v.Zoomed, spans = spans[i], spans[i:i+1+descendants(spans, i)]
	}
	flags := flagsOf(v.Findings)
	v.Findings = v.Findings[:min(len(v.Findings), maxFindings)]
	v.Failures = failuresOf(v.Tree)
	v.StepCosts = stepCostsOf(v.Tree)
	v.Waterfall = waterfallOf(spans, flags, offset(r, "row"))
	if withStory {
		v.Story = storyOf(spans, flags, offset(r, "turn"))
	}
}

func offset(r request, name string) int {
	n, _ := strconv.Atoi(r.param(name))
	return max(n, 0)
}

// isFault tells a run that went wrong from one that could only have been cheaper, as every run of an agent may be.
func isFault(finding string) bool {
	return finding != schema.FindingUncachedPrompt && finding != schema.FindingContextGrowth
}

// flags names a fault on each span that has any.
type flags map[schema.SpanID]string

func flagsOf(findings []schema.Finding) flags {
	all := flags{}
	for _, finding := range findings {
		if !isFault(finding.Type) {
			continue
		}
		for _, span := range finding.Spans {
			all[span] = cmp.Or(all[span], finding.Type)
		}
	}
	return all
}

// failuresOf lists the first spans that failed with no failure beneath them, which are the causes.
func failuresOf(tree []*query.TreeSpan) (causes []*query.TreeSpan) {
	var candidate *query.TreeSpan
	for _, span := range tree {
		if candidate != nil && span.Depth <= candidate.Depth {
			causes, candidate = append(causes, candidate), nil
		}
		if span.Failed {
			candidate = span
		}
	}
	if candidate != nil {
		causes = append(causes, candidate)
	}
	return causes[:min(len(causes), maxFailures)]
}

// window is the part of a long list that a page shows.
type window struct {
	// First counts from 1. Previous and Next are offsets.
	First, Last, Total, Previous, Next int
}

func windowOf[T any](all []T, offset, size int) ([]T, window) {
	if offset >= len(all) {
		offset = 0
	}
	end := min(offset+size, len(all))
	return all[offset:end], window{offset + 1, end, len(all), max(offset-size, 0), end}
}

// Partial reports whether some of the list is left out.
func (w window) Partial() bool { return w.First > 1 || w.Last < w.Total }
