package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/evals/online"
)

// Evaluators is the answer of /evaluators.
type Evaluators struct {
	Evaluators []online.Evaluator `json:"evaluators" doc:"Rules and then judges, in the order of the settings."`
}

type evaluatorsInput struct {
	Range
}

// EvaluatorRoutes adds the list of online evaluators.
func EvaluatorRoutes(manager *online.Manager) Routes {
	list := func(ctx context.Context, project string, in *evaluatorsInput) (Evaluators, error) {
		scope, err := in.scope(project)
		if err != nil {
			return Evaluators{}, err
		}
		views, err := manager.Views(ctx, scope)
		return Evaluators{views}, err
	}
	return func(r *Router) {
		Route(r, huma.Operation{OperationID: "evaluators", Path: "/evaluators", Summary: "Online evaluators: their state, counts, errors and spend"}, list)
	}
}
