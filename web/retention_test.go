package web_test

import (
	"log/slog"
	"net/http"
	"regexp"
	"testing"
	"time"

	"spanledger/query"
	"spanledger/retention"
	"spanledger/schema"
	"spanledger/store"
)

// sweep applies a policy as it would be ten days from now.
func (s *site) sweep(policy retention.Policy) {
	s.Helper()
	keeper := retention.New(retention.Options{
		Config: retention.Config{Projects: map[string]retention.Policy{schema.DefaultProject: policy}},
		Store:  store.New(s.conn), Reader: query.New(s.conn, query.Options{}), Logger: slog.New(slog.DiscardHandler),
	})
	if err := keeper.Sweep(s.Context(), time.Now().AddDate(0, 0, 10)); err != nil {
		s.Fatal(err)
	}
}

func (d document) pinAction() string {
	return d.resolve(regexp.MustCompile(`action="([^"]*pin[^"]*)"`).FindStringSubmatch(d.source)[1])
}

func TestAPinKeepsARunAndOthersSayWhatTheyLost(t *testing.T) {
	const day = retention.Age(24 * time.Hour)
	s := newSite(t)
	kept, thinned := newRun(1, "support").poll("gpt-4o", "queued"), newRun(2, "support").poll("gpt-4o", "queued")
	s.Spans(append(kept.spans, thinned.spans...)...)

	pin := s.get(kept.path()).shows("Pin").pinAction()
	s.post(pin, "cross-site", nil, http.StatusForbidden)
	unpin := s.post(pin, "same-origin", nil, http.StatusOK).shows("Unpin").pinAction()
	s.post(s.base+newRun(3, "unsent").path()+"/pin", "same-origin", nil, http.StatusNotFound)

	s.sweep(retention.Policy{Sample: retention.Sampling{After: day, Share: new(0.0)}})
	s.get(thinned.path()).shows("Sampling did not keep").lacks("Pin")
	s.get(kept.path()).shows("queued").lacks("Sampling did not keep")

	s.sweep(retention.Policy{Content: day})
	s.get(kept.path()).shows("deleted at the project's age limit").lacks("only when told to")
	s.post(unpin, "same-origin", nil, http.StatusOK).shows("Pin").lacks("Unpin")
}
