package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/internal/access"
	"spanledger/pipeline"
	"spanledger/schema"
)

// The limits on one request.
const (
	maxScores     = 1000
	maxScoreBytes = 8 << 20
)

// ScoreRoutes adds the route that takes scores.
func ScoreRoutes(writer *pipeline.ScoreWriter) Routes {
	return func(r *Router) {
		one := r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[SentScore](), true, "")
		body := &huma.Schema{OneOf: []*huma.Schema{one, {Type: huma.TypeArray, Items: one, MaxItems: new(maxScores)}}}
		Route(r, Needs(access.Ingest, huma.Operation{
			OperationID: "scores", Method: http.MethodPost, Path: "/scores", Summary: "Score traces, or record feedback",
			RequestBody:  &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{jsonType: {Schema: body}}},
			MaxBodyBytes: maxScoreBytes, SkipValidateBody: true,
		}), scoreHandler{writer}.take)
	}
}

type scoreHandler struct {
	writer *pipeline.ScoreWriter
}

// scoresInput is read by hand, so that one bad score does not refuse the list.
type scoresInput struct {
	RawBody []byte `contentType:"application/json"`
}

// ScoreReceipt is the answer of /scores.
type ScoreReceipt struct {
	Accepted int            `json:"accepted" doc:"How many scores are stored."`
	Refused  []RefusedScore `json:"refused" doc:"The others. If there are only these, the answer is a 400."`
}

// RefusedScore is a score that was not stored.
type RefusedScore struct {
	Index  int    `json:"index" doc:"Its position in the list, from 0."`
	Reason string `json:"reason"`
}

func (h scoreHandler) take(ctx context.Context, project string, in *scoresInput) (ScoreReceipt, error) {
	items, err := splitScores(in.RawBody)
	if err != nil {
		return ScoreReceipt{}, err
	}
	var scores []schema.TraceScore
	var positions []int
	refused, now := map[int]error{}, time.Now()
	for i, item := range items {
		if score, err := readScore(item, now); err != nil {
			refused[i] = err
		} else {
			scores, positions = append(scores, score), append(positions, i)
		}
	}
	err = h.writer.Write(ctx, project, scores)
	unwritten, partly := errors.AsType[pipeline.RefusedScores](err)
	if err != nil && !partly {
		return ScoreReceipt{}, err
	}
	for i, reason := range unwritten {
		refused[positions[i]] = reason
	}
	return receiptOf(len(items), refused)
}

func splitScores(body []byte) (items []json.RawMessage, err error) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if bytes.HasPrefix(body, []byte("[")) {
		err = json.Unmarshal(body, &items)
	} else {
		items = make([]json.RawMessage, 1)
		err = json.Unmarshal(body, &items[0])
	}
	if err != nil {
		return nil, problem(http.StatusBadRequest, "the body must be a score or a list of scores, in JSON: "+err.Error())
	}
	if len(items) > maxScores {
		return nil, problem(http.StatusRequestEntityTooLarge, fmt.Sprintf("a request takes up to %d scores, and this has %d", maxScores, len(items)))
	}
	return items, nil
}

func receiptOf(sent int, refused map[int]error) (ScoreReceipt, error) {
	receipt := ScoreReceipt{Accepted: sent - len(refused), Refused: []RefusedScore{}}
	for _, i := range slices.Sorted(maps.Keys(refused)) {
		receipt.Refused = append(receipt.Refused, RefusedScore{i, refused[i].Error()})
	}
	if receipt.Accepted > 0 || sent == 0 {
		return receipt, nil
	}
	refusal := problem(http.StatusBadRequest, "no score was stored: "+receipt.Refused[0].Reason)
	for _, score := range receipt.Refused {
		refusal.Errors = append(refusal.Errors, &huma.ErrorDetail{Location: fmt.Sprintf("body[%d]", score.Index), Message: score.Reason})
	}
	return ScoreReceipt{}, refusal
}
