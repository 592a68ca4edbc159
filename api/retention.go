package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/internal/access"
	"spanledger/query"
	"spanledger/retention"
)

// RetentionRoutes adds pins, and dry runs of retention policies.
func RetentionRoutes(keeper *retention.Keeper) Routes {
	h := retentionHandlers{keeper}
	const pin = "/traces/{id}/pin"
	return func(r *Router) {
		Route(r, huma.Operation{OperationID: "pin", Method: http.MethodPut, Path: pin, Summary: "Make sampling keep a trace"}, h.setPin(true))
		Route(r, huma.Operation{OperationID: "unpin", Method: http.MethodDelete, Path: pin, Summary: "Leave a trace to sampling"}, h.setPin(false))
		Route(r, huma.Operation{OperationID: "pins", Path: "/pins", Summary: "The pinned traces"}, h.pins)
		Route(r, huma.Operation{OperationID: "retention", Path: "/retention", Summary: "The project's policy, and what it keeps"}, h.current)
		Route(r, Needs(access.Read, huma.Operation{
			OperationID: "retention-dry-run", Method: http.MethodPost, Path: "/retention/dry-run", Summary: "What another policy would keep",
		}), h.dryRun)
	}
}

type retentionHandlers struct {
	keeper *retention.Keeper
}

func (h retentionHandlers) setPin(pinned bool) Handler[TracePath, query.Retention] {
	return func(ctx context.Context, project string, in *TracePath) (query.Retention, error) {
		state, err := h.keeper.Pin(ctx, project, in.ID, pinned)
		return state, asNotFound(err)
	}
}

// Pins is the answer of /pins.
type Pins struct {
	Pins []query.Pin `json:"pins" doc:"Latest first."`
	Cut  bool        `json:"cut" doc:"There are more than query.max_rows."`
}

func (h retentionHandlers) pins(ctx context.Context, project string, _ *struct{}) (Pins, error) {
	pins, cut, err := h.keeper.Pins(ctx, project)
	return Pins{pins, cut}, err
}

func (h retentionHandlers) current(ctx context.Context, project string, _ *struct{}) (retention.DryRun, error) {
	return h.keeper.DryRun(ctx, project, h.keeper.Policy(project), time.Now())
}

type policyInput struct {
	Body retention.Policy
}

func (h retentionHandlers) dryRun(ctx context.Context, project string, in *policyInput) (retention.DryRun, error) {
	if err := in.Body.Validate(); err != nil {
		return retention.DryRun{}, problem(http.StatusBadRequest, err.Error())
	}
	return h.keeper.DryRun(ctx, project, in.Body, time.Now())
}
